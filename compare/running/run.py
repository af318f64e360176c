"""A model from ``analytic`` against its PyMC twin."""

from contextlib import suppress
from dataclasses import replace
from typing import TYPE_CHECKING

import numpy as np
from numpy.typing import ArrayLike

from analytic import Belief, HyperpriorModel, ImproperError, InputError, Model, SingularError
from analytic.inputs import Array, whole
from analytic.models.observations import Observations
from analytic.pairs import Pair
from compare.checks.tolerance import MAX_DRAWS, SAMPLED_HERE, SamplerName, Sampling, Tolerance, chosen
from compare.document.blocks import Findings
from compare.report.compared import Compared
from compare.report.report import Report
from compare.report.study_sections import closing_sections, opening_sections
from compare.running.comparison import Comparison
from compare.running.routes.marking import mark_unchecked
from compare.running.routes.own_draws import compare_own_draws
from compare.running.twins import twin_of, unchecked_parts
from compare.studies.files import study_files
from compare.studies.fit import Fit
from compare.studies.study import Study
from compare.tables.dataset import Dataset

if TYPE_CHECKING:
    import pymc as pm

    from mcmc.models.base import Rows, Twin


def run(
    model: Belief,
    x: ArrayLike | None,
    y: ArrayLike,
    *,
    at: ArrayLike | None = None,
    noise_sd: ArrayLike | None = None,
    seed: int = 0,
    sampler: SamplerName = "nutpie",
    max_draws: int = MAX_DRAWS,
    tolerance: Tolerance = SAMPLED_HERE,
    title: str | None = None,
) -> Report:
    """Condition a model on data exactly and in PyMC, and report whether the two agree.

    Parameters
    ----------
    model
        A regression or a pair from ``analytic``. A posterior will do, unless it is an approximate GP's.
    x
        The inputs, one row each: an array, or a pandas or Polars frame. ``None`` for a pair.
    y
        The targets.
    at
        Where the function and new observations are compared. By default, across the data.
    noise_sd
        Each row's noise sd, in place of the model's own.
    seed
        The source of every random choice.
    sampler
        Whose NUTS to run: "nutpie" or "pymc".
    max_draws
        The most draws to take before leaving the question open.
    tolerance
        The largest errors in the draws' means and sds that "agree" may hide.
    title
        The report's.

    Returns
    -------
    Report
        It is true if the verdict is "agree". Its ``scope`` lists any number shown that no check reached.

    Raises
    ------
    InputError
        If the data do not fit the model, the posterior is improper, or a part of the model has no twin.

    Examples
    --------
    >>> from analytic import LinearModel, bases
    >>> line = LinearModel(basis=bases.Identity(), prior_sd=1.0, noise_sd=0.5)
    >>> print(run(line, [0, 1, 2, 3], [0.1, 0.9, 2.2, 2.8], at=[4]).verdict)
    agree
    """
    sampling = Sampling(seed=seed, sampler=sampler, max_draws=max_draws, tolerance=chosen(tolerance, SAMPLED_HERE))
    study = _study(model, x, y, at, noise_sd, sampling)
    return run_study(replace(study, title=title or study.title))


def run_study(study: Study) -> Report:
    """The report on a study: its exact fit against its twin, or against the draws that it holds."""
    _require_prior(study.model)
    comparison = Comparison(study.sampling, adjective="exact")
    with comparison.timed("Exact posterior"):
        fit = Fit(study)
        exact = fit.findings()
    compared = None
    if study.draws is None:
        compared = _compare_with_twin(comparison, fit)
    else:
        compare_own_draws(comparison, fit)
        mark_unchecked(comparison.scope, fit, "Your draws took the place of PyMC, which checks these.")
    extra = compared.findings if compared else []
    opening = replace(exact, sections=lambda: opening_sections(fit, compared))
    closing = Findings(sections=lambda: closing_sections(fit, extra), files=lambda: study_files(study))
    return replace(comparison.report(study.title, [opening], [*extra, closing]), description=study.description)


def _compare_with_twin(comparison: Comparison, fit: Fit) -> Compared:
    with comparison.timed("Importing PyMC"):
        from compare.running.routes.pairs import compare_pair
        from compare.running.routes.regression import compare_regression
    (twin, rows), scope = _twin_and_rows(fit.study), comparison.scope
    scope.model = twin.source(rows)
    given = f"{len(rows.y):,} {'observation' if fit.is_pair else 'row'}{'s' * (len(rows.y) > 1)}"
    scope.compared = (
        f"The exact posterior given {given} was held against a PyMC model of the same setup, which shares none of "
        "its arithmetic."
    )
    scope.limits += unchecked_parts(fit.model)
    return (compare_pair if fit.is_pair else compare_regression)(comparison, fit, twin, rows)


def _require_prior(model: Belief) -> None:
    if model.has_seen_data:
        raise InputError("This model has already seen data, which PyMC needs too. Pass the prior, with all the rows.")


def _study(
    model: Belief,
    x: ArrayLike | None,
    y: ArrayLike,
    at: ArrayLike | None,
    noise_sd: ArrayLike | None,
    sampling: Sampling,
) -> Study:
    data = Dataset.from_python(x, y, noise_sd)
    inputs = None if at is None else data.new_inputs(at)
    study = Study(title=f"{type(model).__name__} against PyMC", model=model, data=data, at=inputs, sampling=sampling)
    return study if model.observations is None else _from_the_prior(study, model.observations)


def _from_the_prior(study: Study, seen: Observations) -> Study:
    """A posterior that carries its rows is its prior with those rows and the new ones."""
    x, y, noise_sd = study.data.train
    if noise_sd is None:
        # The earlier rows carry a noise each, or none, and the new ones must match.
        noise_sd = np.full(len(y), study.model.known_noise_sd) if seen.noise_sd.size else np.empty(0)
    rows = Observations(x=x, y=y, noise_sd=noise_sd).after(seen)
    at = None if study.at is None else study.x_at
    whole_study = _study(
        study.model.without_data(), rows.x, rows.y, at, rows.noise_sd if rows.noise_sd.size else None, study.sampling
    )
    choice = f"The model had seen {len(seen.y):,} rows. Both sides start from its prior, with those too."
    return replace(whole_study, choices=[choice])


def _twin_and_rows(study: Study) -> "tuple[Twin, Rows]":
    from mcmc.models.base import Rows

    return twin_of(study.model), Rows(*study.data.train)


def _refuse_misfit(study: Study) -> None:
    """Raise the exact side's own errors for a model that does not fit its data. A few rows suffice to show those."""
    _require_prior(study.model)
    x, y, _ = study.data.train
    match study.model:
        case Pair() as pair:
            pair.condition(y)
        case HyperpriorModel(model=model) | (Model() as model):
            extremes = np.union1d(x.argmin(axis=0), x.argmax(axis=0))
            with suppress(ImproperError, SingularError):
                model.condition(x[extremes], y[extremes]).function(study.x_at)


def pymc_model(
    model: Belief, x: ArrayLike | None, y: ArrayLike, *, noise_sd: ArrayLike | None = None, marginal: bool = False
) -> "pm.Model":
    """The PyMC twin of a model: the one that ``run`` samples and tests.

    Parameters
    ----------
    model, x, y, noise_sd
        As for ``run``.
    marginal
        For a Gaussian process: whether to integrate the function out, by ``pm.gp.Marginal`` or ``MarginalApprox``.
        That model has nothing to sample, and its log density is the log evidence.

    Returns
    -------
    pymc.Model
        The targets are "y". The unknowns are "w" and "variance" for a linear model, "f" at the rows for a GP ("u" at
        its inducing points, if it has them), a hyperparameter's path, or the names that a pair gives them.

    Raises
    ------
    InputError
        If the data do not fit the model, or a part of the model has no twin.

    Examples
    --------
    >>> from analytic import LinearModel, bases
    >>> line = LinearModel(basis=bases.Identity(), prior_sd=1.0, noise_sd=0.5)
    >>> twin = pymc_model(line, [0, 1, 2], [0.1, 0.9, 2.2])
    >>> twin.free_RVs, twin.observed_RVs, twin.coords["weight"]
    ([w], [y], ('intercept', 'x'))
    """
    from mcmc.models.gp import GaussianProcess

    study = _study(model, x, y, None, noise_sd, Sampling())
    _refuse_misfit(study)
    twin, rows = _twin_and_rows(study)
    if not marginal:
        names = study.model.weight_names(study.data.design.names)
        return twin.build(rows, {"weight": names} if names else None)
    if not isinstance(twin, GaussianProcess):
        raise InputError(f"marginal=True is for Gaussian processes, and {type(model).__name__} has one twin. Drop it.")
    return twin.build_marginal(rows)


def sample(
    model: Belief,
    x: ArrayLike | None,
    y: ArrayLike,
    *,
    at: ArrayLike | None = None,
    noise_sd: ArrayLike | None = None,
    draws: int = 1000,
    chains: int = 4,
    tune: int = 400,
    seed: int = 0,
    sampler: SamplerName = "nutpie",
) -> dict[str, Array]:
    """NUTS draws from a model's twin, given all the rows, unjudged.

    Regressions with the same form and number of weights share compiled code, so later calls take a fraction of
    a second.

    Parameters
    ----------
    model, x, y, at, noise_sd, seed, sampler
        As for ``run``.
    draws, tune
        The length of each chain, and of its warm-up.
    chains
        How many.

    Returns
    -------
    dict of arrays
        With axes (chain, draw, ...): the parameters ("w", "variance", any hyperparameters), and "f" and "y_new"
        at ``at``.

    Raises
    ------
    InputError
        If the data do not fit the model, or a part of the model has no twin.

    Examples
    --------
    >>> from analytic import LinearModel, bases
    >>> line = LinearModel(basis=bases.Identity(), prior_sd=1.0, noise_sd=0.5)
    >>> drawn = sample(line, [0, 1, 2], [0.1, 0.9, 2.2], at=[3], draws=100)
    >>> {name: values.shape for name, values in drawn.items()}
    {'w': (4, 100, 2), 'f': (4, 100, 1), 'y_new': (4, 100, 1)}
    """
    from mcmc.models.posterior import Posterior
    from mcmc.sampling import Run

    study = _study(model, x, y, at, noise_sd, Sampling(seed=seed, sampler=sampler))
    sizes = {name: whole(value, name, 1) for name, value in (("chains", chains), ("draws", draws), ("tune", tune))}
    _refuse_misfit(study)
    twin, rows = _twin_and_rows(study)
    nuts = Posterior(twin, rows, rows.x if study.model.kind == "pair" else study.x_at, sampler)
    values = nuts.sample(Run(**sizes, target_accept=0.8, seed=seed)).values
    return {name: values[name] for name in (*study.model.parameter_names, "f", "y_new") if name in values}
