"""A GP with more rows than PyMC can factorise.

Its posterior mean f is the only solution of f(x) − μ = k(x, X)(y − f(X))/σ², which PyMC's kernel can test at some
inputs x against every row X. The posterior covariance is the prior's less such a mean, for other targets.
"""

from dataclasses import replace

import numpy as np

from analytic import SingularError
from analytic.inputs import EPSILON, Array
from analytic.models.base import KnownNoiseModel
from compare.checks.numbers import Gap, allowance, check_numbers, count_unresolved
from compare.checks.outcome import Status
from compare.running.comparison import Comparison
from compare.running.routes.case import Case, Inputs, described
from compare.running.routes.margins import Margins
from compare.running.routes.reference import without_own_row
from compare.tables.columns import evenly_spaced
from mcmc import standard
from mcmc.models.gp import GaussianProcess

_KERNEL_ENTRIES = 10_000_000
"""About this many entries of the kernel matrix are worked out, which takes PyMC a second."""
_FEWEST_INPUTS, _MOST_INPUTS = 6, 250
"""Of each of three sorts: the study's inputs, the rows, and the others at which numbers are shown."""
_DROWNING = 1e7
"""Noise this many times the function's size leaves a row nothing to say."""
_POSTERIOR_METHOD = (
    "There are too many rows for PyMC to factorise, but the posterior is the only solution of a linear equation. "
    "PyMC's kernel tests that equation at some inputs against every row, for the mean and for the covariance. "
    "And drowning most rows in noise must leave PyMC's posterior for the rest."
)
_EVIDENCE_METHOD = (
    "Two tests of the evidence on all rows. Drowning most rows in noise must leave PyMC's evidence for the rest. "
    "Dropping one row must change it by that row's predictive density."
)

LargeCase = Case[KnownNoiseModel, GaussianProcess]


def own_margins(case: LargeCase, x: Array) -> Margins:
    """The exact side's own function at ``x``, to be relied on once it has been checked at a sample of them."""
    claimed, prior_variance = case.posterior.function(x), case.twin.prior_variance(x)
    # Each mean is a sum over the rows, of covariances times residuals over the noise variance.
    residuals = case.rows.y - case.posterior.function(case.rows.x).mean
    of_rows = np.sqrt(case.twin.prior_variance(case.rows.x)) * residuals / case.twin.likelihood_variance(case.rows)
    prior_sd = np.sqrt(prior_variance)
    mean_rounding = EPSILON * (prior_sd * np.linalg.norm(of_rows) + np.abs(case.rows.y).max())
    variance_rounding = EPSILON * np.sqrt(len(case.rows.y)) * prior_variance
    return Margins(claimed.mean.copy(), claimed.sd**2, mean_rounding, variance_rounding)


def add_all_rows(
    comparison: Comparison, case: LargeCase, fitted: LargeCase, inputs: Inputs, x: Array, own: Margins, tolerance: float
) -> str:
    """Check the posterior and the evidence on all rows.

    Parameters
    ----------
    comparison, case
        Where the outcomes go, and the GP on all rows.
    fitted
        The same GP on the evenly spaced rows that the Marginal route has checked.
    inputs
        The study's inputs.
    x, own
        Other inputs that are shown, followed by the rows, and the exact function at those.
    tolerance
        The gap that rounding allowed in the evidence of ``fitted``.

    Returns
    -------
    str
        What this leaves unchecked, in the numbers that rest on ``own``.
    """
    count = len(case.rows.y)
    shown = len(x) - count
    each = int(np.clip(_KERNEL_ENTRIES / count / 3, _FEWEST_INPUTS, _MOST_INPUTS))
    index = np.r_[evenly_spaced(shown, each), shown + evenly_spaced(count, each)]
    asked = inputs.x[evenly_spaced(len(inputs.x), each)]
    at = np.vstack([asked, x[index]])
    equation = _equation_gaps(case, at, own.mean[shown:], comparison.rng)
    # Those are of a fresh call, which must give what the larger one did.
    repeated = own[index].interval_gaps(case.posterior.function(x[index]), lambda i: described("f", x[index[i]]))
    function, evidence = _drowned_gaps(case, fitted, asked, tolerance)
    outcome = check_numbers("All rows: function", equation + repeated + function, _POSTERIOR_METHOD)
    if outcome.status is Status.PASSED:  # This is the posterior itself, so the headline must claim no finer a test.
        outcome = replace(outcome, measures={**outcome.measures, "resolution": outcome.measures["allowed"]})
    comparison.add(outcome)
    evidence.append(_last_row_gap(case, own[-1:], tolerance))
    comparison.add(check_numbers("All rows: evidence", evidence, _EVIDENCE_METHOD))
    comparison.scope.limits.append(
        f"PyMC's Marginal ran on {fitted.subset}. The posterior on all rows was tested at {len(at)} inputs."
    )
    comparison.scope.not_checked["log_evidence"] = (
        f"PyMC worked it out for {fitted.subset} only. The figure for all rows had two partial tests."
    )
    caveat = f"These rest on the function given all {count:,} rows, which was tested at {len(at)} inputs only."
    if count_unresolved(equation):
        caveat += " Rounding there could hide an error that differs from row to row."
    return caveat


def _equation_gaps(case: LargeCase, at: Array, fitted: Array, rng: np.random.Generator) -> list[Gap]:
    """``fitted`` is the exact mean at every row."""
    twin, rows, level = case.twin, case.rows, case.twin.mean
    cross, noise = twin.kernel_with_rows(at, rows.x), twin.likelihood_variance(rows)
    gain = cross / noise
    amplification = 1 + np.abs(gain).sum(axis=1)

    def implied(targets: Array, at_rows: Array) -> tuple[Array, Array]:
        """The mean at ``at`` that follows from one at the rows, and its rounding error."""
        residuals = targets - at_rows
        of_terms = np.sqrt(np.square(gain) @ np.square(residuals)).max()
        return level + gain @ residuals, EPSILON * amplification * (of_terms + np.abs(at_rows).max())

    def label(index: int) -> str:
        return described("f", at[index])

    claimed = case.posterior.function(at)
    prior = twin.kernel_among(at)
    sd = np.maximum(claimed.sd, np.sqrt(EPSILON * prior.diagonal()) + np.finfo(np.float64).tiny ** 0.2)
    mean, mean_rounding = implied(rows.y, fitted)
    # One random mixture of the inputs tests every entry of the covariance among them.
    mixture = rng.choice([-1.0, 1.0], len(at)) / sd / np.sqrt(len(at)) * (prior.diagonal() > 0)
    targets = level + mixture @ cross
    solved = case.model.condition(rows.x, targets, noise_sd=rows.noise_sd)
    learnt, learnt_rounding = implied(targets, solved.function(rows.x).mean)
    covariance = prior @ mixture - (learnt - level)
    return [
        Gap(
            "left side",
            lambda i: f"the mean's equation at {label(i)}",
            claimed.mean,
            mean,
            allowance(mean_rounding / sd),
            sd,
        ),
        Gap(
            "covariance with the others", label, claimed.cov @ mixture, covariance, allowance(learnt_rounding / sd), sd
        ),
        Gap(
            "variance",
            label,
            claimed.sd**2,
            claimed.cov.diagonal(),
            allowance(EPSILON * prior.diagonal() / sd**2),
            sd**2,
        ),
    ]


def _drowned_gaps(case: LargeCase, fitted: LargeCase, at: Array, tolerance: float) -> tuple[list[Gap], list[Gap]]:
    """The function and the evidence on all rows, when those that ``fitted`` lacks are drowned in noise."""
    model, twin, (x, y, _) = case.model, case.twin, case.rows
    noise_sd = case.rows.noise(model.noise_sd) * np.ones(len(y))
    is_kept = np.isin(np.arange(len(y)), evenly_spaced(len(y), len(fitted.rows.y)))
    loud = _DROWNING * max(np.sqrt(twin.prior_variance(x).max()), np.abs(y - twin.mean).max(), noise_sd.max())
    noise_sd = np.where(is_kept, noise_sd, loud)
    try:
        function = model.condition(x, y, noise_sd=noise_sd).function(at)
        evidence = model.log_evidence(x, y, noise_sd=noise_sd)
    except SingularError:  # Noises so unequal are beyond this solver.
        return [], []
    of_drowned = np.sum(standard.standard_logpdf((y[~is_kept] - twin.mean) / loud, np.inf) - np.log(loud))
    allowed = tolerance + allowance(EPSILON * np.sqrt(len(y)) * abs(of_drowned))
    assert fitted.log_evidence is not None, "A GP's prior is proper."
    return (
        own_margins(fitted, at).interval_gaps(function, lambda i: f"{described('f', at[i])} with most rows drowned"),
        [Gap("log evidence", lambda _: "the rows not drowned", evidence - of_drowned, fitted.log_evidence, allowed)],
    )


def _last_row_gap(case: LargeCase, at_row: Margins, tolerance: float) -> Gap:
    """What the last row adds to the log evidence, against its density given the others."""
    model, twin, last, others = case.model, case.twin, case.rows.take(slice(-1, None)), case.rows.take(slice(-1))
    assert case.log_evidence is not None, "A GP's prior is proper."
    change = case.log_evidence - model.log_evidence(others.x, others.y, noise_sd=others.noise_sd)
    unexplained, variance = twin.unexplained_variance(last.x), twin.likelihood_variance(last)
    row = without_own_row(at_row.plus_noise(-unexplained), last.y, variance)
    assert row is not None
    distance = (last.y - row.mean) / row.unit
    # VFE charges the evidence for the variance that it leaves out of the likelihood.
    charge = (unexplained + np.square(last.noise(model.noise_sd)) - variance) / variance / 2
    density = standard.standard_logpdf(distance, np.inf) - np.log(row.unit) - charge
    # The evidence's rounding grows at most in step with the rows.
    of_evidence = tolerance * len(case.rows.y) / twin.marginal_rows + allowance(EPSILON * abs(case.log_evidence))
    allowed = of_evidence + (1 + np.abs(distance)) * row.allowed(distance)
    return Gap("share of the log evidence", lambda _: "the last row", change, density, allowed)
