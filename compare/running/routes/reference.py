"""What a route by algebra leaves, for every other number of a report to be held against."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from analytic import Gaussian, StudentT, UnknownNoiseModel
from analytic.inputs import EPSILON, Array
from analytic.models.base import KnownNoiseModel
from compare.checks.moments import Moments, check_moments
from compare.checks.numbers import Gap, check_numbers, count_unresolved
from compare.diagnosis.of_algebra import explain_moments
from compare.running.comparison import Comparison
from compare.running.routes.case import Inputs
from compare.running.routes.margins import Margins, joint_density_gap, sample_gap
from compare.tables.columns import evenly_spaced

_DISTRIBUTIONS_METHOD = (
    "Intervals, quantiles, log densities and distribution functions are held against PyMC's own normal or t at the "
    "checked means and covariances. So are the draws that the exact distributions make of themselves."
)
_TESTED_ENTRIES = 12
_WORST_CONDITION = 1e6
"""Beyond this, a Cholesky factor has too few digits to test a joint density by."""


@dataclass(frozen=True, kw_only=True)
class Reference:
    """Predictions by a route that shares no arithmetic with the exact side's, or that was checked by one.

    Parameters
    ----------
    function
        The function at the inputs that were asked for.
    left_out
        Each row's predictive given the other rows, if there is one.
    noise_sd
        The model's noise on a new observation, as its ``predictive`` takes it.
    noise_unit
        What such a noise is multiplied by: one, or the scale of an unknown noise.
    caveat
        Why these cover less than all, if they do.
    """

    function: Margins
    left_out: Margins | None
    noise_sd: float
    noise_unit: float = 1.0
    caveat: str | None = None

    def noise_variance(self, noise_sd: Array | None) -> Array | float:
        """The noise on new observations, which may have their own."""
        return np.square(self.noise_unit * (self.noise_sd if noise_sd is None else noise_sd))


def without_own_row(fitted: Margins, y: Array, noise_variance: Array) -> Margins | None:
    """Each row's predictive given the others: its likelihood, divided out of the posterior at its input.

    Parameters
    ----------
    fitted
        The function at each row, given all the rows.
    y, noise_variance
        The targets, and the variance of each about the function.

    Returns
    -------
    Margins or None
        Nothing, if without a row the noise is unknown. Rounding is large for a row that decides its own fit.
    """
    if fitted.df <= 1:
        return None
    with np.errstate(all="ignore"):
        # The others' share of the precision at the row. Precisions add, and so do precisions times means.
        others = np.maximum(1 - fitted.variance / noise_variance, EPSILON)
        mean = (fitted.mean - (1 - others) * y) / others
        variance = noise_variance + fitted.variance / others
        relative = (EPSILON + fitted.variance_rounding / noise_variance) / others
        mean_rounding = (fitted.mean_rounding + EPSILON * np.abs(y)) / others + np.abs(y - mean) * relative
        if np.isfinite(fitted.df):
            # An unknown noise learnt from the row too: one degree of freedom, and its squared residual.
            squared = (y - mean) ** 2 / variance
            remaining = np.maximum(fitted.df - squared, EPSILON)
            squared_rounding = squared * relative + 2 * np.abs(y - mean) * mean_rounding / variance
            relative = relative + (squared_rounding + EPSILON * fitted.df) / remaining
            variance = variance * remaining / (fitted.df - 1)
    return Margins(mean, variance, mean_rounding, variance * relative, fitted.df - 1)


def add_moments(
    comparison: Comparison,
    name: str,
    claimed: Gaussian | StudentT,
    reference: Moments,
    labels: list[str],
    *,
    method: str,
    noise_sd: float,
    source: str = "PyMC has",
) -> None:
    """Check a mean and a covariance. ``noise_sd`` helps to name a mistake, and ``source`` says whose these are."""
    outcome = check_moments(name, claimed, reference, labels, method)
    comparison.add(outcome, lambda: explain_moments(claimed, reference, labels, noise_sd, source))


def add_numbers(comparison: Comparison, name: str, gaps: Sequence[Gap], method: str, key: str) -> None:
    """Check numbers that stand under ``key`` in the record, and mark them if some could not be resolved."""
    comparison.add(replace(check_numbers(name, gaps, method), covers=(key,)))
    if unresolved := count_unresolved(gaps):
        total = sum(len(gap.errors) for gap in gaps)
        reason = f"{unresolved:,} of the {total:,} numbers behind these are beyond what the independent route resolves."
        comparison.scope.not_checked.setdefault(key, reason)


def add_distributions(
    comparison: Comparison,
    model: KnownNoiseModel | UnknownNoiseModel,
    inputs: Inputs,
    function: Moments,
    noise_variance: float,
) -> None:
    """Check the methods of the function's and new observations' distributions, at some of the inputs."""
    if comparison.has_failed:
        return
    index = evenly_spaced(len(inputs.x), _TESTED_ENTRIES)
    x, gaps = inputs.x[index], list[Gap]()
    some = function.take(index)
    new = some.plus_noise(noise_variance)
    for variable, claimed, reference in (("f", model.function(x), some), ("new y", model.predictive(x), new)):
        labels = np.take(inputs.labels(variable), index).tolist()
        gaps += distribution_gaps(claimed, reference, labels, comparison.rng)
    eigenvalues = np.linalg.eigvalsh(claimed.spread.matrix)  # Under a tiny noise, rounding can make some negative.
    if eigenvalues[-1] < _WORST_CONDITION * eigenvalues[0]:
        factor = np.linalg.cholesky(claimed.spread.matrix)
        gaps.append(joint_density_gap(claimed, factor, "new observations", comparison.rng))
    comparison.add(check_numbers("Intervals and densities", gaps, _DISTRIBUTIONS_METHOD))


def distribution_gaps(
    claimed: Gaussian | StudentT, reference: Moments, labels: list[str], rng: np.random.Generator
) -> list[Gap]:
    """Every method of a claim that speaks of single entries, and its draws."""
    margins, label = Margins.of(reference), labels.__getitem__
    draws = sample_gap(claimed, reference, label, rng)
    return [*margins.interval_gaps(claimed, label), *margins.density_gaps(claimed, label), draws]
