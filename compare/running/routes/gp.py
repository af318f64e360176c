"""Gaussian processes with fixed hyperparameters: the Marginal route by algebra, the Latent route by NUTS."""

from dataclasses import replace
from functools import partial
from typing import TypeAlias

import numpy as np

from analytic import Gaussian, GaussianProcess, LinearModel, kernels
from analytic.distributions.covariances import Diagonal
from analytic.inputs import EPSILON, Array
from analytic.models.approximate import ApproximateGP
from compare.checks.identity import BLIND, check_evidence
from compare.checks.moments import Moments
from compare.checks.numbers import allowance
from compare.checks.outcome import Status
from compare.document.blocks import Findings
from compare.plots.bands import Bands
from compare.report.compared import Compared
from compare.running.algebra import add_evidence
from compare.running.comparison import Comparison
from compare.running.routes import large_gp
from compare.running.routes.approximation import approximation_error
from compare.running.routes.case import ALGEBRA_INPUTS, Case, Inputs, qualified
from compare.running.routes.margins import Margins
from compare.running.routes.nuts import add_nuts, draw_inputs
from compare.running.routes.reference import Reference, add_distributions, add_moments, without_own_row
from compare.tables.columns import evenly_spaced
from mcmc.models import gp as twins

GPCase: TypeAlias = Case[GaussianProcess | ApproximateGP, twins.GaussianProcess]

LATENT_ROWS = 100
"""Each row is a dimension for NUTS."""
_SINGLE_INPUTS = 3000
"""The most inputs, among the rows and again among the others, at which PyMC works out a mean and a variance."""
_ROUNDING_INPUTS = 100
_MARGINAL_METHOD = (
    "The Marginal route is PyMC's own algebra: pm.gp.Marginal, or MarginalApprox for inducing points, integrates the "
    "function out, with PyMC's kernels and no sampling. Its means and covariances must match to rounding."
)
_LATENT_METHOD = (
    "The Latent route uses no formula for conditioning on the data. NUTS, the usual sampler of PyMC models, draws the "
    "function itself under pm.gp.Latent or pm.gp.HSGP, and PyMC carries each draw to new inputs."
)


def prove(comparison: Comparison, case: GPCase) -> None:
    """The evidence and the conditional at the study's inputs."""
    by_algebra(comparison, case, case.rows.x[:0])


def by_algebra(comparison: Comparison, case: GPCase, shown: Array) -> Reference | None:
    """The Marginal route, at the study's inputs, at ``shown`` and at the rows. Too many rows get further checks."""
    inputs = Inputs.of(case.study, ALGEBRA_INPUTS)
    inputs.state_limit(comparison, case.study, "The Marginal route's predictions")
    comparison.scope.claim = ["f | y is the Gaussian process whose mean and covariance the model's formulas give"]
    fitted = case.on_at_most(case.twin.marginal_rows)
    wanted = np.vstack([shown, case.rows.x])
    among_rows = len(shown) + evenly_spaced(len(case.rows.y), _SINGLE_INPUTS)
    index = np.r_[evenly_spaced(len(shown), _SINGLE_INPUTS), among_rows] if fitted is case else among_rows[:0]
    try:
        with comparison.timed("Algebra"), qualified(comparison, fitted):
            theirs, evidence_tolerance = _marginal(comparison, fitted, inputs, wanted[index])
    except ArithmeticError as reason:
        comparison.leave_open("Marginal", f"{reason} Raise noise_sd.")
        return None
    if comparison.has_failed:
        return None
    caveat = None
    with comparison.timed("Algebra"):
        margins = theirs if len(index) == len(wanted) else large_gp.own_margins(case, wanted).overwritten(index, theirs)
        if fitted is not case:
            caveat = large_gp.add_all_rows(comparison, case, fitted, inputs, wanted, margins, evidence_tolerance)
        elif len(index) < len(wanted):
            caveat = f"PyMC gave the function at {len(index):,} of the {len(wanted):,} inputs behind these numbers."
        left_out = _left_out(case, margins[len(shown) :])
    return Reference(function=margins[: len(shown)], left_out=left_out, noise_sd=case.model.noise_sd, caveat=caveat)


def _left_out(case: GPCase, fitted: Margins) -> Margins | None:
    """Each row's predictive given the others. What an approximation leaves unexplained, no row changes."""
    unexplained, in_likelihood = case.twin.unexplained_variance(case.rows.x), case.twin.likelihood_variance(case.rows)
    explained = without_own_row(fitted.plus_noise(-unexplained), case.rows.y, in_likelihood)
    noise = np.square(case.rows.noise(case.model.noise_sd))
    return None if explained is None else explained.plus_noise(unexplained + noise - in_likelihood)


def _marginal(comparison: Comparison, case: GPCase, inputs: Inputs, singly: Array) -> tuple[Margins, float]:
    """Returns PyMC's function at ``singly``, and the gap that rounding allows in the evidence."""
    twin, rows, size, noise_sd = case.twin, case.rows, len(inputs.x), case.model.noise_sd
    theirs = twin.conditional(rows, inputs.x, singly)
    # Working backwards shows how much of a gap rounding explains.
    some = evenly_spaced(len(singly), _ROUNDING_INPUTS)
    again = twin.conditional_backwards(rows, inputs.x, singly[some])
    prior_sd = np.sqrt(twin.prior_variance(np.vstack([inputs.x, singly])))
    unit, both = np.where(prior_sd > 0, prior_sd, np.inf), np.r_[np.arange(size), size + some]
    signal, noise = twin.prior_variance(rows.x), np.square(rows.noise(noise_sd))
    signal_to_noise, misfit = signal / noise, _least_misfit(theirs.log_evidence, signal + noise)
    # Tied inputs round alike in either order, and targets that differ there magnify the kernel's rounding.
    in_mean = np.abs(theirs.mean[both] - again.mean) / unit[both] + EPSILON * np.sqrt(signal_to_noise.max() * misfit)
    in_variance = np.abs(theirs.variance[both] - again.variance) / unit[both] ** 2
    in_cov = EPSILON + np.abs((theirs.cov - again.cov) / np.outer(unit[:size], unit[:size])).max()
    jointly = prior_sd[:size]
    function = Moments(
        theirs.mean[:size], theirs.cov, in_mean[:size].max() * jointly, in_cov * np.outer(jointly, jointly)
    )

    add = partial(add_moments, comparison, method=_MARGINAL_METHOD, noise_sd=noise_sd)
    add("Marginal: function", case.posterior.function(inputs.x), function, inputs.labels("f"))
    new = function.plus_noise(noise_sd**2)
    add("Marginal: new observations", case.posterior.predictive(inputs.x), new, inputs.labels("new y"))
    of_kernel = EPSILON * (np.linalg.norm(signal_to_noise) + signal_to_noise.sum() * misfit)
    of_order = abs(theirs.log_evidence - again.log_evidence) + EPSILON * abs(theirs.log_evidence)
    tolerance = float(allowance(of_order + of_kernel))
    assert case.log_evidence is not None, "A GP's prior is proper."
    evidence = check_evidence(case.log_evidence, theirs.log_evidence, tolerance)
    if evidence.status is Status.PASSED and tolerance > BLIND:
        reason = f"Rounding could hide an error of {tolerance:.1g} in it."
        comparison.skip("Evidence", reason)
        comparison.scope.not_checked["log_evidence"] = reason
    else:
        add_evidence(comparison, replace(evidence, method=_MARGINAL_METHOD))
    if (linear := _as_linear_model(case.model)) is not None:
        weight_space = linear.condition(rows.x, rows.y, noise_sd=rows.noise_sd).function(inputs.x)
        add("Weight-space view", weight_space, function, inputs.labels("f"))
    add_distributions(comparison, case.posterior, inputs, function, noise_sd**2)
    margins = Margins(
        theirs.mean, theirs.variance, in_mean.max() * prior_sd, (in_cov + in_variance.max()) * prior_sd**2
    )
    return margins[size:], tolerance


def _least_misfit(log_evidence: float, diagonal: Array) -> float:
    """A lower bound on yᵀC⁻¹y for each row, since det C is at most the product of its diagonal. A good fit gives 0."""
    return max(0.0, float(-2 * log_evidence / len(diagonal) - np.log(2 * np.pi * diagonal).mean()))


def _as_linear_model(model: GaussianProcess | ApproximateGP) -> LinearModel | None:
    """The linear model whose kernel a GP has, if there is one."""
    match model:
        case GaussianProcess(kernel=kernels.FromBasis() as kernel, mean=0.0, mean_sd=None):
            prior_sd = np.multiply(kernel.prior_sd, kernel.amplitude)
            return LinearModel(basis=kernel.basis, prior_sd=prior_sd, noise_sd=model.noise_sd)
    return None


def by_nuts(comparison: Comparison, case: GPCase) -> Compared:
    """The Latent route. The page's bands come from the Marginal route, which takes more rows."""
    findings = _latent(comparison, case.on_at_most(LATENT_ROWS)) + approximation_error(comparison, case)
    rows = min(len(case.rows.y), case.twin.marginal_rows)
    is_singular = any(check.name == "Marginal" for check in comparison.checks)
    return Compared(rows=rows, bands=None if is_singular else partial(_bands, case), findings=findings)


def _latent(comparison: Comparison, case: GPCase) -> list[Findings]:
    at = draw_inputs(case).x
    prior_variance = case.twin.prior_variance(np.vstack([at, case.rows.x]))
    # PyMC's conditional subtracts covariances, so its draws are uncertain by the root of their rounding.
    rounding = 3 * float(np.sqrt(EPSILON * prior_variance.sum()))
    narrowest = np.min(case.posterior.function(at).sd, where=prior_variance[: len(at)] > 0, initial=np.inf)
    if narrowest < 100 * rounding:
        comparison.skip("Latent", "Somewhere the posterior is as narrow as the rounding in PyMC's draws.")
        comparison.scope.limits.append("NUTS did not run, so the verdict rests on PyMC's algebra alone.")
        return []
    sampled = add_nuts(comparison, case, route="Latent", method=_LATENT_METHOD, rounding=rounding)
    record = {"rows": len(case.rows.y), "rounding": rounding, "jitter": case.twin.jitter_for(case.rows)}
    is_exact = not case.twin.unexplained_variance(case.rows.x).any()
    return [Findings(record={"latent": record}), *(sampled.psis_loo() if sampled and is_exact else [])]


def _bands(case: GPCase, x: Array) -> tuple[Bands, Bands]:
    case = case.on_at_most(case.twin.marginal_rows)
    theirs = case.twin.conditional(case.rows, x[:1], x[1:])
    function = Gaussian(mean=theirs.mean, cov=Diagonal(np.sqrt(theirs.variance.clip(0))))
    exact = Bands.of(case.posterior.function(x), case.posterior.predictive(x))
    return exact, Bands.of(function, function.plus_noise(case.model.noise_sd))
