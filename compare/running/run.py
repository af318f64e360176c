"""A model from ``analytic`` against its PyMC twin."""

from dataclasses import replace
from typing import TYPE_CHECKING, Any

import numpy as np

from analytic import GaussianProcess, HyperpriorModel, InputError
from analytic.inputs import Array, whole
from analytic.models.approximate import ApproximateGP
from analytic.models.observations import Observations
from analytic.pairs import Pair
from compare.checks.tolerance import MAX_DRAWS, SAMPLED_HERE, SamplerName, Sampling, Tolerance
from compare.document.blocks import Findings
from compare.report.report import Report
from compare.report.study_sections import closing_sections, opening_sections
from compare.running.comparison import Comparison
from compare.running.routes.own_draws import compare_own_draws
from compare.studies.files import study_files
from compare.studies.fit import Fit
from compare.studies.plain_data import to_data
from compare.studies.study import Study
from compare.tables.dataset import Dataset

if TYPE_CHECKING:
    from compare.running.routes.common import Compared


def run(
    model: Any,
    x: Any,
    y: Any,
    *,
    at: Any = None,
    noise_sd: Any = None,
    seed: int = 0,
    sampler: SamplerName = "nutpie",
    max_draws: int = MAX_DRAWS,
    tolerance: Tolerance = SAMPLED_HERE,
    title: str | None = None,
) -> Report:
    """Condition ``model`` on the data exactly and in PyMC, and report whether the two agree.

    ``x`` is an array or a pandas or Polars frame, or ``None`` for a scalar pair. The function and new observations
    are compared at ``at``, which defaults to places across the data. ``noise_sd`` gives each row its own noise.
    """
    sampling = Sampling(seed=seed, sampler=sampler, max_draws=max_draws, tolerance=tolerance)
    study = _study(model, x, y, at, noise_sd, sampling)
    return run_study(replace(study, title=title or study.title))


def run_study(study: Study) -> Report:
    if {"observed", "learned"} & study.model.arguments().keys():
        raise InputError("This model has already seen data, which PyMC needs too. Pass the prior, with all the rows.")
    comparison = Comparison(study.sampling, adjective="exact")
    with comparison.timed("Exact posterior"):
        fit = Fit(study)
        exact = fit.findings()
    compared = _compare(comparison, fit)
    if study.has_own_function:
        comparison.notes.append(
            "The basis is your own function. It crossed to PyMC as a matrix, so it is not checked, "
            "and no study file can rerun it."
        )
    extra = compared.findings if compared else []
    opening = replace(exact, sections=lambda: opening_sections(fit, compared))
    closing = Findings(sections=lambda: closing_sections(fit, extra), files=lambda: study_files(study))
    return replace(comparison.report(study.title, [opening], [*extra, closing]), description=study.description)


def _compare(comparison: Comparison, fit: Fit) -> "Compared | None":
    if fit.study.draws is not None:
        compare_own_draws(comparison, fit)
        return None
    with comparison.timed("Importing PyMC"):
        from compare.running.routes import gp, hyperpriors, linear, pairs
    if isinstance(fit.model, Pair):
        return pairs.compare_pair(comparison, fit)
    if isinstance(fit.model, HyperpriorModel):
        return hyperpriors.compare_hyperpriors(comparison, fit)
    if isinstance(fit.model, GaussianProcess | ApproximateGP):
        return gp.compare_gp(comparison, fit)
    return linear.compare_linear(comparison, fit)


def _study(model: Any, x: Any, y: Any, at: Any, noise_sd: Any, sampling: Sampling) -> Study:
    data = Dataset.from_python(x, y, noise_sd)
    if (seen := getattr(model, "observed", None)) is not None:
        return _from_the_prior(model, seen, data, at, sampling)
    title = f"{type(model).__name__} against PyMC"
    return Study(title=title, model=model, data=data, at=None if at is None else data.places(at), sampling=sampling)


def _from_the_prior(model: Any, seen: Observations, data: Dataset, at: Any, sampling: Sampling) -> Study:
    """A posterior that carries its rows is its prior with those rows and the new ones."""
    x, y, noise_sd = data.train
    if noise_sd is None:
        noise_sd = np.full(len(y), model.noise_sd) if hasattr(model, "noise_sd") else np.empty(0)
    rows = Observations(x=x, y=y, noise_sd=noise_sd).after(seen)
    places = None if at is None else data.design.x(data.places(at))
    study = _study(
        model.replace(observed=None), rows.x, rows.y, places, rows.noise_sd if rows.noise_sd.size else None, sampling
    )
    return replace(
        study, choices=[f"The model had seen {len(seen.y):,} rows. Both sides start from its prior, with those too."]
    )


def _twin(study: Study) -> Any:
    from compare.running.routes.common import twin_arguments
    from mcmc import gp, linear, pairs

    model, rows = study.model, study.data.train
    if isinstance(model, Pair):
        return pairs.PairTwin(to_data(model), rows.y, study.sampling.sampler)
    if hasattr(getattr(model, "model", model), "basis"):
        return linear.LinearTwin(**twin_arguments(study, rows, study.places))
    family = gp.HyperpriorGPTwin if isinstance(model, HyperpriorModel) else gp.GPTwin
    return family(**twin_arguments(study, rows, study.places))


def pymc_model(model: Any, x: Any, y: Any, *, noise_sd: Any = None) -> Any:
    """The ``pymc.Model`` that ``run`` holds ``model`` against."""
    return _twin(_study(model, x, y, None, noise_sd, Sampling())).model()


def sample(
    model: Any,
    x: Any,
    y: Any,
    *,
    at: Any = None,
    noise_sd: Any = None,
    draws: int = 1000,
    chains: int = 4,
    tune: int = 400,
    seed: int = 0,
    sampler: SamplerName = "nutpie",
) -> dict[str, Array]:
    """NUTS draws from the PyMC twin, unjudged, with axes (chain, draw, ...).

    They hold the parameters ("w", "variance", any hyperparameters), and "f" and "y_new" at ``at``. Regressions of
    a similar size share one compiled model, so later calls take a fraction of a second.
    """
    from mcmc.sampling import Run

    twin = _twin(_study(model, x, y, at, noise_sd, Sampling(seed=seed, sampler=sampler)))
    sizes = {name: whole(value, name, 1) for name, value in (("chains", chains), ("draws", draws), ("tune", tune))}
    return dict(twin.sample(Run(**sizes, target_accept=0.8, seed=seed)).values)
