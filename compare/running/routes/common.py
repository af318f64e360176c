"""What the routes share."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from analytic import Gaussian, StudentT
from analytic.inputs import Array
from compare.checks.moments import Moments, check_moments
from compare.claims.claim import Claim, Marginals
from compare.diagnosis.of_algebra import explain_moments
from compare.document.blocks import Findings
from compare.plots.bands import Bands
from compare.running.comparison import Comparison
from compare.studies.fit import Fit
from compare.studies.plain_data import to_data
from compare.studies.study import PLACES, Study
from compare.tables.dataset import Rows, spread
from mcmc.sampling import Sample

ALGEBRA_PLACES = 500
_PSIS_ROWS = 1000


@dataclass(frozen=True, kw_only=True)
class Compared:
    """What a route leaves for the report, besides its checks."""

    rows: int
    """How many rows the bands were conditioned on."""
    bands: Callable[[Array], tuple[Bands, Bands]] | None = None
    """The exact bands and PyMC's at some inputs."""
    findings: list[Findings] = field(default_factory=list)


def twin_arguments(study: Study, rows: Rows, at: Array, model: Any = None) -> dict[str, Any]:
    """All that crosses to the PyMC side."""
    return {"spec": to_data(model or study.model), "at": at, "sampler": study.sampling.sampler, **rows._asdict()}


def some_places(comparison: Comparison, places: Array, limit: int, check: str) -> Array:
    if len(places) > limit:
        comparison.notes.append(f"{check} cover {limit} of the {len(places):,} places asked for, evenly spaced.")
    return np.asarray(places[spread(len(places), limit)])


def some_rows(comparison: Comparison, fit: Fit, limit: int, route: str) -> tuple[Rows, Any]:
    """Rows few enough for a route, and the exact posterior given those."""
    rows = fit.data.train
    if len(rows.y) <= limit:
        return rows, fit.posterior
    comparison.notes.append(f"{route} ran on {limit:,} of the {len(rows.y):,} rows, evenly spaced, on both sides.")
    x, y, noise_sd = some = rows.some(limit)
    return some, fit.model.condition(x, y, noise_sd=noise_sd)


def draw_claims(
    fit: Fit, posterior: Any, at: Array, parameters: Mapping[str, Any], route: str = "Draws", rounding: Any = 0.0
) -> dict[str, Claim]:
    """A claim for each check of draws. Each parameter is claimed on its own. ``rounding`` is that in draws of f."""
    shapes = {name: (len(fit.weight_names),) if name == "w" else () for name in parameters}
    claims = (
        {f"{route}: parameters": Claim(Marginals(parameters), shapes, {"w": fit.weight_names})} if parameters else {}
    )
    claims[f"{route}: function"] = function = Claim({"f": posterior.function(at)}, {"f": (len(at),)})
    function.rounding["f"] = rounding
    return claims | {f"{route}: new observations": Claim({"y_new": posterior.predictive(at)}, {"y_new": (len(at),)})}


def draw_places(comparison: Comparison, study: Study) -> Array:
    return some_places(comparison, study.places, PLACES, "The draws")


def thinned(sample: Sample, count: int) -> dict[str, Array]:
    """About ``count`` draws, with the chains run together."""
    step = max(1, sample.diverging.size // count)
    return {name: value[:, ::step].reshape(-1, *value.shape[2:]) for name, value in sample.values.items()}


def sampled_bands(posterior: Any, twin: Any, sample: Sample, count: int) -> Callable[[Array], tuple[Bands, Bands]]:
    def bands(x: Array) -> tuple[Bands, Bands]:
        drawn = twin.predict(thinned(sample, count), x, 0)
        return Bands.of(posterior.function(x), posterior.predictive(x)), Bands.of_draws(*drawn)

    return bands


def psis_loo(fit: Fit, twin: Any, sample: Sample) -> list[Findings]:
    """ArviZ's estimate of the leave-one-out density from the draws, beside the exact one."""
    from arviz_stats.base import array_stats

    if fit.left_out is None or not len(twin.y) == len(fit.left_out.y) <= _PSIS_ROWS:
        return []
    log_likelihood = twin.log_likelihood(thinned(sample, 2000)).T
    try:
        with np.errstate(all="ignore"):
            log_weights, pareto_k = array_stats.psislw(log_likelihood)
    except ValueError:  # A row's likelihood is the same in every draw, so it has no tail to fit.
        return []
    record = {
        "exact": float(fit.left_out.log_density.sum()),
        "psis": float(np.logaddexp.reduce(log_weights + log_likelihood, axis=1).sum()),
        "unreliable_rows": int((pareto_k > 0.7).sum()),
    }
    return [Findings(record={"elpd_loo": record})]


def add_moments(
    comparison: Comparison, name: str, claimed: Gaussian | StudentT, reference: Moments, symbol: str, noise_sd: float
) -> None:
    labels = [f"{symbol}[{i}]" for i in range(len(reference.mean))]
    comparison.add(
        check_moments(name, claimed, reference), lambda: explain_moments(claimed, reference, labels, noise_sd)
    )
