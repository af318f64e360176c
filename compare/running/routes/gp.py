"""Gaussian processes with fixed hyperparameters: the Marginal route by algebra, the Latent route by sampling."""

from typing import Any

import numpy as np

from analytic import Gaussian, GaussianProcess, InputError, LinearModel, kernels
from analytic.distributions.covariances import Deferred
from analytic.inputs import Array
from analytic.models.approximate import ApproximateGP
from compare.checks.identity import FLOOR, check_evidence
from compare.checks.moments import Moments
from compare.document.blocks import Findings
from compare.plots.bands import Bands
from compare.running.algebra import add_evidence
from compare.running.comparison import Comparison
from compare.running.routes import common
from compare.running.sequential import add_sampled
from compare.studies.fit import Fit
from compare.tables.dataset import Rows
from mcmc.gp import GPTwin

MARGINAL_ROWS = 3000
LATENT_ROWS = 100
_EXACT_ROWS = 10_000
_EPS = float(np.finfo(np.float64).eps)


def compare_gp(comparison: Comparison, fit: Fit) -> common.Compared:
    rows, posterior = common.some_rows(comparison, fit, MARGINAL_ROWS, "The Marginal route")
    at = common.some_places(comparison, fit.study.places, common.ALGEBRA_PLACES, "The Marginal route's predictions")
    twin = GPTwin(**common.twin_arguments(fit.study, rows, at))
    applies = getattr(fit.model, "method", None) != "vfe" or rows.noise_sd is None
    if applies:
        try:
            with comparison.timed("Algebra"):
                _marginal(comparison, fit, posterior, twin)
        except ArithmeticError as reason:
            comparison.leave_open("Marginal", f"{reason} Raise noise_sd.")
            applies = False
    else:
        comparison.skip("Marginal", "PyMC's VFE takes one noise for all rows.")
    findings = _latent(comparison, fit)
    if isinstance(fit.model, ApproximateGP):
        findings.append(_approximation_error(fit, at))

    def bands(x: Array) -> tuple[Bands, Bands]:
        theirs = twin.conditional(x)
        function = Gaussian(
            mean=theirs.mean, cov=Deferred(len(x), lambda: theirs.cov.diagonal().clip(0), lambda: theirs.cov)
        )
        exact = Bands.of(posterior.function(x), posterior.predictive(x))
        return exact, Bands.of(function, function.plus_noise(twin.spec["noise_sd"]))

    return common.Compared(rows=len(rows.y), bands=bands if applies else None, findings=findings)


def _marginal(comparison: Comparison, fit: Fit, posterior: Any, twin: GPTwin) -> None:
    at, model, (x, y, noise_sd) = twin.at, fit.model, (twin.x, twin.y, twin.noise_sd)
    # The same rows backwards round differently, which shows how much of a gap rounding explains.
    backwards = Rows(x[::-1], y[::-1], None if noise_sd is None else noise_sd[::-1])
    theirs, again = twin.conditional(at), GPTwin(**common.twin_arguments(fit.study, backwards, at)).conditional(at)
    prior_sd = np.sqrt(theirs.prior_variance)
    unit = np.where(prior_sd > 0, prior_sd, np.inf)
    mean_noise = np.abs((theirs.mean - again.mean) / unit).max() * prior_sd
    matrix_noise = (np.abs((theirs.cov - again.cov) / np.outer(unit, unit)).max() + _EPS) * np.outer(prior_sd, prior_sd)
    function = Moments(theirs.mean, theirs.cov, mean_noise, matrix_noise)
    noise = twin.spec["noise_sd"]
    common.add_moments(comparison, "Marginal: function", posterior.function(at), function, "f", noise)
    common.add_moments(
        comparison,
        "Marginal: new observations",
        posterior.predictive(at),
        function.plus_noise(noise**2),
        "y_new",
        noise,
    )
    rounding = abs(theirs.log_evidence - again.log_evidence) + theirs.evidence_rounding
    claimed = model.log_evidence(x, y, noise_sd=noise_sd)
    add_evidence(comparison, check_evidence(claimed, theirs.log_evidence, max(FLOOR, 100 * rounding)))
    if isinstance(model, GaussianProcess) and isinstance(kernel := model.kernel, kernels.FromBasis) and not model.mean:
        linear = LinearModel(
            basis=kernel.basis, prior_sd=np.multiply(kernel.prior_sd, kernel.amplitude), noise_sd=noise
        )
        common.add_moments(
            comparison,
            "Weight-space view",
            linear.condition(x, y, noise_sd=noise_sd).function(at),
            function,
            "f",
            noise,
        )


def _latent(comparison: Comparison, fit: Fit) -> list[Findings]:
    rows, posterior = common.some_rows(comparison, fit, LATENT_ROWS, "The Latent route")
    at = common.draw_places(comparison, fit.study)
    twin = GPTwin(**common.twin_arguments(fit.study, rows, at))
    rounding = 3 * twin.rounding_sd
    if 100 * rounding > np.min(posterior.function(at).sd, where=fit.model.function(at).sd > 0, initial=np.inf):
        comparison.skip("Latent", "Somewhere the posterior is as narrow as the rounding in the prior's factor.")
        return []
    drawn = add_sampled(comparison, common.draw_claims(fit, posterior, at, {}, "Latent", rounding), twin.sample)
    psis = common.psis_loo(fit, twin, drawn) if drawn and isinstance(fit.model, GaussianProcess) else []
    return [Findings(record={"latent": {"rows": len(rows.y), "rounding": rounding}}), *psis]


def _approximation_error(fit: Fit, at: Array) -> Findings:
    x, y, noise_sd = fit.data.train.some(_EXACT_ROWS)
    try:
        error = fit.model.error(x, y, at, noise_sd=noise_sd)
    except InputError as reason:
        return Findings(notes=[f"The approximation's error is unknown. {reason}"])
    note = (
        f"The verdict is on the approximation itself. Against the exact GP on {len(y):,} rows, its means are off by up "
        f"to {error.mean:.2g} sd, its sds by up to {error.sd:.1%}, and its log evidence by {error.log_evidence:+.2g}."
    )
    return Findings(record={"approximation_error": {"rows": len(y), **error._asdict()}}, notes=[note])
