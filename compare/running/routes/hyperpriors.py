"""Hyperpriors: the identity on the integrand, a second quadrature of it, and NUTS."""

import itertools
from collections.abc import Mapping
from dataclasses import replace
from functools import partial
from typing import TypeAlias

import numpy as np

from analytic import HyperpriorModel, InputError, LinearModel
from analytic.inputs import Array
from compare.checks.identity import BLIND
from compare.checks.numbers import Gap, check_numbers
from compare.claims.claim import Claim, Values
from compare.densities.pymc_model import PyMCDensity
from compare.document.blocks import Findings, Remark
from compare.report.compared import Compared
from compare.running.algebra import add_identity
from compare.running.comparison import Comparison
from compare.running.routes import mixtures
from compare.running.routes.case import Case, qualified
from compare.running.routes.linear import on_sampled_rows
from compare.running.routes.margins import DRAWS, LEVEL, count_gap
from compare.running.routes.nuts import add_nuts, draw_inputs
from compare.running.routes.reference import add_numbers
from mcmc.models import hyperpriors as twins
from mcmc.models.linear import Regression

HyperpriorCase: TypeAlias = Case[HyperpriorModel, twins.HyperpriorModel]

IDENTITY_ROWS, SAMPLED_ROWS = 500, 60
"""For a GP, whose every evaluation factorises a matrix of the rows."""
_GP_BAND_DRAWS = 1500
_GRID_POINTS = {1: 81, 2: 29, 3: 15}
"""Along each axis of the second quadrature, by the number of hyperparameters."""
_GRID_END = 3.4
"""Its sinh is how many sds of a hyperparameter's log the grid spans on each side: 15."""
_LEAST_MASS_ERROR = 0.005
_NORMALISATION_METHOD = (
    "The identity proves the hyperparameters' density up to a constant, the log evidence. A plain grid, which shares "
    "nothing with the exact side's quadrature, checks that with this constant the density sums to one."
)


def prove(comparison: Comparison, case: HyperpriorCase) -> None:
    """The identity on the hyperparameters and any weights, and the check that their density is normalised."""
    case = case if case.model.has_weights else case.on_at_most(IDENTITY_ROWS)
    if case.subset is not None:
        comparison.scope.limits.append(f"The identity ran on {case.subset}.")
        comparison.scope.not_checked["log_evidence"] = f"It was checked for {case.subset} only."
    with qualified(comparison, case):
        _add_identity(comparison, case)
        if not comparison.has_failed:
            with comparison.timed("Algebra"):
                gap = _total_mass(case.posterior)
            add_numbers(comparison, "Normalisation", [gap], _NORMALISATION_METHOD, "log_evidence")


def by_algebra(comparison: Comparison, case: HyperpriorCase, shown: Array) -> None:
    """Prove the density, and tie the estimates and intervals to what NUTS will test. Nothing predicts by algebra."""
    prove(comparison, case)
    if comparison.has_failed:
        return
    posterior, inputs, gaps = case.posterior, draw_inputs(case), list[Gap]()
    with comparison.timed("Algebra"):
        add_numbers(comparison, "Estimates", _estimate_gaps(case, comparison.rng), mixtures.METHOD, "estimates")
        for variable, claimed in (("f", posterior.function(inputs.x)), ("new y", posterior.predictive(inputs.x))):
            label = inputs.labels(variable).__getitem__
            gaps += mixtures.interval_gaps(claimed, label) + mixtures.density_gaps(claimed, label, comparison.rng)
    comparison.add(check_numbers("Intervals and densities", gaps, mixtures.METHOD))


def _add_identity(comparison: Comparison, case: HyperpriorCase) -> None:
    posterior, names, (x, y, noise_sd) = case.posterior, case.weight_names, case.rows
    inner = case.model.model
    summary = inner.summarize(x, y, noise_sd=noise_sd) if isinstance(inner, LinearModel) else None

    def log_density(point: Mapping[str, Array] | Array) -> float:
        values = point if isinstance(point, Mapping) else dict.fromkeys(posterior.priors, point)
        scales = {name: float(values[name]) for name in posterior.priors}
        try:
            total, given = posterior.log_density(scales), case.model.given(scales)
            if summary is not None and isinstance(given, LinearModel):
                total += float(given.condition_on(summary).weights.logpdf(values["w"]))
        except InputError:  # A negative scale, or one at which the problem is singular.
            return np.nan
        return total

    def near(count: int, rng: np.random.Generator) -> Values:
        points = {name: law.rvs((count, 1), rng) for name, law in posterior.hyperparameters.items()}
        return points | ({"w": posterior.weights.sample(count, rng)} if names else {})

    shapes = {name: (len(names),) if name == "w" else () for name in posterior.parameter_names}
    comparison.scope.claim = [f"{', '.join(posterior.priors)}: prior times evidence, normalised by quadrature"]
    comparison.scope.claim += ["w and predictions: Gaussians mixed over those" if names else "f: GPs mixed over those"]
    claim = Claim(log_density, shapes)
    first = len(comparison.checks)
    add_identity(comparison, PyMCDensity(case.twin.build(case.rows), {}), claim, case.log_evidence, near=near)
    identity = comparison.checks[first]
    comparison.checks[first] = replace(identity, measures={**identity.measures, "before_quadrature": True})


def _total_mass(posterior: HyperpriorModel) -> Gap:
    """The trapezoid rule on a grid that is fine in the middle and coarse in the tails."""
    marginals = posterior.hyperparameters
    steps = np.linspace(-_GRID_END, _GRID_END, _GRID_POINTS[len(marginals)])
    axes, widths, missed = [], [], 0.0
    for marginal in marginals.values():
        low, middle, high = np.log(marginal.ppf([0.16, 0.5, 0.84]))
        axes.append(np.exp(middle + (high - low) / 2 * np.sinh(steps)))
        widths.append(axes[-1] * (high - low) / 2 * np.cosh(steps) * (steps[1] - steps[0]))
        missed += float(1 - np.ptp(marginal.cdf(axes[-1][[2, -3]])))
        missed += abs(float(marginal.pdf(axes[-1]) @ widths[-1]) - 1)  # A period's modes can lie between the points.
    points = (dict(zip(marginals, point, strict=True)) for point in itertools.product(*axes))
    density = np.exp([posterior.log_density(point) for point in points])
    mass = (density * np.prod(list(itertools.product(*widths)), axis=1)).reshape([len(steps)] * len(axes))
    # Every second point along one axis gives a coarser sum, whose distance bounds the error of the finer one.
    coarser = [2 * np.moveaxis(mass, axis, 0)[::2].sum() for axis in range(len(axes))]
    error = np.abs(np.array(coarser) / mass.sum() - 1).sum() + missed
    return Gap("total mass", lambda _: "the hyperparameters", mass.sum(), 1.0, _LEAST_MASS_ERROR + 2 * error)


def _estimate_gaps(case: HyperpriorCase, rng: np.random.Generator) -> list[Gap]:
    posterior, gaps = case.posterior, list[Gap]()
    estimates = {row.name: row[1:] for row in posterior.estimates(case.study.data.design.names, LEVEL)}
    groups = [([name], marginal.cdf) for name, marginal in posterior.hyperparameters.items()]
    if names := case.weight_names:
        weights = posterior.marginals["w"]
        groups.append((names, weights.marginal_cdf))
        gaps += mixtures.interval_gaps(weights, names.__getitem__)
        gaps += mixtures.density_gaps(weights, names.__getitem__, rng)
    for labels, cdf in groups:
        table = np.array([estimates[label] for label in labels]).T
        gaps += mixtures.summary_gaps(cdf, table[0], table[1], table[2:], labels.__getitem__)
    for name, marginal in posterior.hyperparameters.items():
        # The pages draw this density. Its integral between two quantiles is the mass between them.
        low, high = marginal.ppf([0.1, 0.7])
        grid = np.geomspace(low, high, 400)
        mass = np.trapezoid(marginal.pdf(grid), grid)
        gaps.append(Gap("mass under the density", [name].__getitem__, mass, np.ptp(marginal.cdf(grid)), BLIND / 2))
        share = np.mean(marginal.rvs(DRAWS, rng) < high, keepdims=True)
        gaps.append(count_gap([name].__getitem__, share, marginal.cdf([high])))
    return gaps


def by_nuts(comparison: Comparison, case: HyperpriorCase) -> Compared:
    """NUTS on the hyperparameters, with a linear model's weights or with a GP's function integrated out."""
    findings = [_plug_in_loss(case.posterior, draw_inputs(case).x)]
    comparison.scope.not_checked["plug_in"] = "It compares two exact answers, and PyMC fitted only the full one."
    comparison.scope.not_checked["quadrature"] = "These are the exact side's own estimates of its error."
    inner = case.twin.model
    case = on_sampled_rows(case, inner) if isinstance(inner, Regression) else case.on_at_most(SAMPLED_ROWS)
    if case.subset is not None:
        comparison.scope.not_checked["estimates"] = f"NUTS tested the posterior given {case.subset} only."
    sampled = add_nuts(comparison, case, route="Draws")
    if sampled is None:
        return Compared(rows=len(case.rows.y), findings=findings)
    if case.model.has_weights:
        return Compared(rows=len(case.rows.y), bands=sampled.bands, findings=findings + sampled.psis_loo())
    return Compared(rows=len(case.rows.y), bands=partial(sampled.bands, draws=_GP_BAND_DRAWS), findings=findings)


def _plug_in_loss(posterior: HyperpriorModel, at: Array) -> Findings:
    full, plugged, quadrature = posterior.predictive(at), posterior.plug_in.predictive(at), posterior.quadrature
    lower, upper = plugged.interval(LEVEL)
    loss = {
        "mean_shift": float(np.max(np.abs(plugged.mean - full.mean) / full.sd)),
        "sd_ratio": float(np.min(plugged.sd / full.sd)),
        "coverage": float(np.min(full.marginal_cdf(upper) - full.marginal_cdf(lower))),
    }
    integration = {"nodes": len(quadrature.weights), "error": quadrature.error, "edge_mass": quadrature.edge_mass}
    on_plugging_in = (
        f"Plugging in the best hyperparameters would shift predictions by up to {loss['mean_shift']:.2g} sd and scale "
        f"their sds by as little as {loss['sd_ratio']:.2f}, so a 95% interval would hold as little as "
        f"{loss['coverage']:.1%}."
    )
    on_quadrature = (
        f"Quadrature used {integration['nodes']:,} nodes. Its error in the log evidence is below "
        f"{max(quadrature.error, 1e-9):.0e}, and the mass at its edge is {quadrature.edge_mass:.0e}."
    )
    notes = [Remark(on_plugging_in, "plug_in"), Remark(on_quadrature, "quadrature")]
    return Findings(record={"plug_in": loss, "quadrature": integration}, notes=notes)
