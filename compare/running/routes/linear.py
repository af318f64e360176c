"""Linear models: the identity proves the weights, algebra carries them to predictions, and NUTS checks all three."""

from typing import Any

import numpy as np

from analytic import UnknownNoiseModel
from compare.checks.moments import Moments
from compare.claims.claim import Claim
from compare.densities.target import Target
from compare.running.algebra import add_identity
from compare.running.comparison import Comparison
from compare.running.routes import common
from compare.running.sequential import add_sampled
from compare.studies.fit import Fit
from mcmc.density import Density
from mcmc.linear import LinearTwin

_EPS = float(np.finfo(np.float64).eps)


def compare_linear(comparison: Comparison, fit: Fit) -> common.Compared:
    study, posterior, names = fit.study, fit.posterior, fit.weight_names
    at = common.draw_places(comparison, study)
    twin = LinearTwin(**common.twin_arguments(study, fit.data.train, at))
    claim, parameters = {"w": posterior.weights}, {"w": posterior.weights}
    shapes: dict[str, Any] = {"w": (len(names),)}
    if isinstance(posterior, UnknownNoiseModel):
        claim = {"variance": posterior.noise_variance, "w": lambda variance: posterior.weights_given(variance)}
        parameters["variance"], shapes["variance"] = posterior.noise_variance, ()
    joint = Claim(claim, shapes, {"w": names})
    comparison.noise_sd = getattr(fit.model, "noise_sd", None) if twin.noise_sd is None else None
    add_identity(comparison, Target(Density(twin.model()), joint), joint, fit.log_evidence)
    if fit.log_evidence is None:
        comparison.skip("Evidence", "The prior is improper, so there is none.")
    with comparison.timed("Algebra"):
        _check_predictions(comparison, fit, twin)
    # Large weights that cancel leave their rounding in the function.
    rounding = 10 * _EPS * np.abs(twin.design(at)) @ np.abs(posterior.weights.interval(0.99)).max(axis=0)
    claims = common.draw_claims(fit, posterior, at, parameters, rounding=rounding)
    if twin.regression.folds_rows:
        comparison.notes.append(
            "NUTS ran on a few rows with the same likelihood as all of them; the identity used every row."
        )
    sample = add_sampled(comparison, claims, twin.sample, proven=list(claims))
    if sample is None:
        return common.Compared(rows=len(twin.y))
    bands = common.sampled_bands(posterior, twin, sample, 4000)
    return common.Compared(rows=len(twin.y), bands=bands, findings=common.psis_loo(fit, twin, sample))


def _check_predictions(comparison: Comparison, fit: Fit, twin: LinearTwin) -> None:
    """The weights that the identity tested, pushed through the twin's own design matrix."""
    posterior, df, noise = fit.posterior, np.inf, twin.known_noise
    weights = posterior.weights
    if isinstance(posterior, UnknownNoiseModel):
        # A Gaussian whose variance is InvGamma(a, b) is a t with 2a degrees of freedom and scale b/a.
        (shape,), scale = posterior.noise_variance.args, posterior.noise_variance.kwds["scale"]
        weights, df, noise = posterior.weights_given(scale / shape), 2 * shape, noise * np.sqrt(scale / shape)
        common.add_moments(
            comparison, "Weights", posterior.weights, Moments(weights.mean, weights.cov, df=df), "w", noise
        )
    at = common.some_places(comparison, fit.study.places, common.ALGEBRA_PLACES, "The predictions")
    design, factor = twin.design(at), weights.spread.factor
    rows, sizes = design @ factor, np.abs(design) @ np.abs(factor)
    cancellation = np.abs(rows) @ sizes.T
    mean_noise = _EPS * np.abs(design) @ np.abs(weights.mean)
    function = Moments(design @ weights.mean, rows @ rows.T, mean_noise, _EPS * (cancellation + cancellation.T), df)
    common.add_moments(comparison, "Function", posterior.function(at), function, "f", noise)
    common.add_moments(
        comparison, "New observations", posterior.predictive(at), function.plus_noise(noise**2), "y_new", noise
    )
