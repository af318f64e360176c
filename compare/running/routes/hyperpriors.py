"""Hyperpriors: quadrature of the exact evidence against NUTS."""

from typing import Any

import numpy as np

from analytic import HyperpriorModel, InputError
from analytic.inputs import Array
from compare.claims.claim import Claim, Values
from compare.densities.target import Target
from compare.document.blocks import Findings
from compare.running.algebra import add_identity
from compare.running.comparison import Comparison
from compare.running.routes import common
from compare.running.sequential import add_sampled
from compare.studies.fit import Fit
from compare.tables.dataset import Rows
from mcmc.density import Density
from mcmc.gp import HyperpriorGPTwin
from mcmc.linear import LinearTwin

IDENTITY_ROWS = 500
SAMPLED_ROWS = 60


def compare_hyperpriors(comparison: Comparison, fit: Fit) -> common.Compared:
    names, at = fit.weight_names, common.draw_places(comparison, fit.study)
    everything = len(fit.data.train.y)
    family: Any = LinearTwin if names else HyperpriorGPTwin
    rows, posterior = common.some_rows(comparison, fit, everything if names else IDENTITY_ROWS, "The identity")
    _identity(comparison, fit, posterior, rows, family(**common.twin_arguments(fit.study, rows, at)).model())
    rows, posterior = common.some_rows(
        comparison, fit, everything if names else SAMPLED_ROWS, "NUTS on the hyperparameters"
    )
    twin = family(**common.twin_arguments(fit.study, rows, at))
    parameters: dict[str, Any] = posterior.hyperparameters | ({"w": posterior.weights} if names else {})
    claims = common.draw_claims(fit, posterior, at, parameters)
    sample = add_sampled(comparison, claims, twin.sample)
    findings = [_plug_in_loss(fit.posterior, at)]
    if sample is None:
        return common.Compared(rows=len(rows.y), findings=findings)
    bands = common.sampled_bands(posterior, twin, sample, 4000 if names else 1500)
    return common.Compared(
        rows=len(rows.y), bands=bands, findings=findings + (common.psis_loo(fit, twin, sample) if names else [])
    )


def _identity(comparison: Comparison, fit: Fit, posterior: HyperpriorModel, rows: Rows, model: Any) -> None:
    names, (x, y, noise_sd) = fit.weight_names, rows
    summary = fit.model.model.summarize(x, y, noise_sd=noise_sd) if names else None

    def log_density(point: Any) -> float:
        values = point if isinstance(point, dict) else dict.fromkeys(posterior.priors, point)
        scales = {name: float(values[name]) for name in posterior.priors}
        try:
            weights = fit.model.given(scales).condition_on(summary).weights.logpdf(values["w"]) if names else 0.0
            return float(posterior.log_density(scales) + weights)
        except InputError:  # A negative scale, or one at which the problem is singular.
            return np.nan

    def near(count: int, rng: np.random.Generator) -> Values:
        points = {name: law.rvs((count, 1), rng) for name, law in posterior.hyperparameters.items()}
        return points | ({"w": posterior.weights.sample(count, rng)} if names else {})

    shapes: dict[str, Any] = dict.fromkeys(posterior.priors, ()) | ({"w": (len(names),)} if names else {})
    claim = Claim(log_density, shapes)
    log_evidence = None if fit.log_evidence is None else posterior.quadrature.log_integral
    add_identity(comparison, Target(Density(model), claim), claim, log_evidence, near=near)


def _plug_in_loss(posterior: HyperpriorModel, at: Array) -> Findings:
    full, plugged, quadrature = posterior.predictive(at), posterior.plug_in.predictive(at), posterior.quadrature
    lower, upper = plugged.interval(0.95)
    loss = {
        "mean_shift": float(np.max(np.abs(plugged.mean - full.mean) / full.sd)),
        "sd_ratio": float(np.min(plugged.sd / full.sd)),
        "coverage": float(np.min(full.marginal_cdf(upper) - full.marginal_cdf(lower))),
    }
    integration = {"nodes": len(quadrature.weights), "error": quadrature.error, "edge_mass": quadrature.edge_mass}
    notes = [
        f"Plugging in the best hyperparameters would shift predictions by up to {loss['mean_shift']:.2g} sd and scale "
        f"their sds by as little as {loss['sd_ratio']:.2f}, so a 95% interval would hold as little as "
        f"{loss['coverage']:.1%}.",
        f"Quadrature used {integration['nodes']:,} nodes. Its error in the log evidence is below "
        f"{max(quadrature.error, 1e-9):.0e}, and the mass at its edge is {quadrature.edge_mass:.0e}.",
    ]
    return Findings(record={"plug_in": loss, "quadrature": integration}, notes=notes)
