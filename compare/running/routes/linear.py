"""Linear models: the identity proves the weights, algebra carries them to predictions, and NUTS checks all three."""

from contextlib import suppress
from typing import TypeAlias, TypeVar

import numpy as np

from analytic import Gaussian, ImproperError, LinearModel, Model, SingularError, UnknownNoiseModel
from analytic.inputs import EPSILON, Array
from compare.checks.moments import Moments
from compare.checks.numbers import Gap
from compare.claims.claim import Claim
from compare.densities.pymc_model import PyMCDensity
from compare.report.compared import Compared
from compare.running.algebra import add_identity
from compare.running.comparison import Comparison
from compare.running.routes.case import ALGEBRA_INPUTS, Case, Inputs
from compare.running.routes.estimates import ESTIMATES_METHOD, noise_sd_gaps, weight_gaps
from compare.running.routes.margins import Margins, joint_density_gap
from compare.running.routes.nuts import add_nuts, draw_inputs
from compare.running.routes.reference import (
    Reference,
    add_distributions,
    add_moments,
    add_numbers,
    distribution_gaps,
    without_own_row,
)
from compare.tables.columns import evenly_spaced
from mcmc.models.base import Twin
from mcmc.models.linear import Regression

LinearCase: TypeAlias = Case[LinearModel | UnknownNoiseModel, Regression]
CaseT = TypeVar("CaseT", bound=Case[Model, Twin])

SAMPLED_ROWS = 1000
"""NUTS gets about this many rows, since each of its steps visits them all."""
_PREDICTIONS_METHOD = (
    "The weights that the identity proved are multiplied into a design matrix that the twin builds for itself. The "
    "exact means and covariances must match to rounding."
)
_SOURCE = "the checked weights give"
_BLOCK_ROWS = 1 << 14


def prove(comparison: Comparison, case: LinearCase) -> None:
    """The identity on all rows, with the evidence as its constant."""
    names, posterior = case.weight_names, case.posterior
    shapes = {name: (len(names),) if name == "w" else () for name in posterior.parameter_names}
    claim = Claim(posterior.parameters, shapes, {"w": names})
    comparison.noise_sd = case.model.known_noise_sd if case.rows.noise_sd is None else None
    comparison.scope.claim = claim.describe()
    add_identity(comparison, PyMCDensity(case.twin.build(case.rows), {}), claim, case.log_evidence)
    if case.log_evidence is None:
        comparison.skip("Evidence", "The prior is improper, so there is none.")


def by_algebra(comparison: Comparison, case: LinearCase, shown: Array) -> Reference:
    """Prove the weights, and carry them to predictions at the study's inputs, at ``shown`` and at the rows."""
    prove(comparison, case)
    posterior, known_noise = case.posterior, case.model.known_noise_sd
    if known_noise is not None:
        weights, df, noise_sd, unit = posterior.parameters["w"], np.inf, known_noise, 1.0
    else:
        # A Gaussian whose variance is InvGamma(a, b) is a t with 2a degrees of freedom and scale b/a.
        variance = posterior.parameters["variance"]
        (shape,), scale = variance.args, variance.kwds["scale"]
        weights, df, noise_sd = posterior.parameters["w"](variance=scale / shape), 2 * shape, 1.0
        unit = float(np.sqrt(scale / shape))
    with comparison.timed("Algebra"):
        _add_estimates(comparison, case, weights, df, unit)
        _add_predictions(comparison, case, weights, df, noise_sd * unit)
        noise_variance = np.square(unit * case.rows.noise(noise_sd)) * np.ones(len(case.rows.y))
        left_out = without_own_row(_margins(case, weights, df, case.rows.x), case.rows.y, noise_variance)
        function = _margins(case, weights, df, shown)
    return Reference(function=function, left_out=left_out, noise_sd=noise_sd, noise_unit=unit)


def _add_estimates(comparison: Comparison, case: LinearCase, weights: Gaussian, df: float, noise_unit: float) -> None:
    """The identity tested the log density of ``weights``. This ties their mean and factor, and so the rest, to it."""
    if comparison.has_failed:
        return
    claimed, names, factor, rng = (
        case.posterior.marginals["w"],
        case.weight_names,
        weights.spread.factor,
        comparison.rng,
    )
    reference = Moments(weights.mean, factor @ factor.T, df=df)
    gaps: list[Gap] = [joint_density_gap(weights, factor, "the weights", rng), *reference.gaps(claimed, names)]
    gaps += distribution_gaps(claimed, reference, names, rng)
    estimates = case.posterior.estimates(case.study.data.design.names)
    gaps += weight_gaps(estimates[: len(names)], Margins.of(reference))
    if np.isfinite(df):
        gaps.append(joint_density_gap(claimed, factor, "the weights", rng))
        gaps += noise_sd_gaps(estimates[len(names)], df / 2, noise_unit)
    add_numbers(comparison, "Estimates", gaps, ESTIMATES_METHOD, "estimates")


def _add_predictions(comparison: Comparison, case: LinearCase, weights: Gaussian, df: float, noise_sd: float) -> None:
    inputs = Inputs.of(case.study, ALGEBRA_INPUTS)
    inputs.state_limit(comparison, case.study, "The predictions")
    design, factor = case.twin.basis.design(inputs.x), weights.spread.factor
    rows = design @ factor
    cancellation = np.abs(rows) @ (np.abs(design) @ np.abs(factor)).T
    mean_rounding = EPSILON * np.abs(design) @ np.abs(weights.mean)
    function = Moments(
        design @ weights.mean, rows @ rows.T, mean_rounding, EPSILON * (cancellation + cancellation.T), df
    )
    for name, variable, claimed, reference in (
        ("Function", "f", case.posterior.function(inputs.x), function),
        ("New observations", "new y", case.posterior.predictive(inputs.x), function.plus_noise(noise_sd**2)),
    ):
        labels = inputs.labels(variable)
        add_moments(
            comparison, name, claimed, reference, labels, method=_PREDICTIONS_METHOD, noise_sd=noise_sd, source=_SOURCE
        )
    add_distributions(comparison, case.posterior, inputs, function, noise_sd**2)


def _margins(case: LinearCase, weights: Gaussian, df: float, x: Array) -> Margins:
    """The function at each input, from the weights and the twin's design matrix."""
    factor, parts = weights.spread.factor, np.empty((4, len(x)))
    for start in range(0, len(x), _BLOCK_ROWS):
        block = slice(start, start + _BLOCK_ROWS)
        design = case.twin.basis.design(x[block])
        rows, sizes = design @ factor, np.abs(design) @ np.abs(factor)
        parts[:, block] = (
            design @ weights.mean,
            (rows**2).sum(axis=1),
            EPSILON * np.abs(design) @ np.abs(weights.mean),
            2 * EPSILON * (np.abs(rows) * sizes).sum(axis=1),
        )
    mean, variance, mean_rounding, variance_rounding = parts
    return Margins(mean, variance, mean_rounding, variance_rounding, df)


def by_nuts(comparison: Comparison, case: LinearCase) -> Compared:
    """NUTS on the same twin, given all the rows or enough of them."""
    case = on_sampled_rows(case, case.twin)
    # Large weights that cancel leave their rounding in the function.
    largest = np.abs(case.posterior.weights.interval(0.99)).max(axis=0)
    rounding = 10 * EPSILON * np.abs(case.twin.basis.design(draw_inputs(case).x)) @ largest
    sampled = add_nuts(comparison, case, route="Draws", rounding=rounding, is_proven=True)
    if sampled is None:
        return Compared(rows=len(case.rows.y))
    return Compared(rows=len(case.rows.y), bands=sampled.bands, findings=sampled.psis_loo())


def on_sampled_rows(case: CaseT, regression: Regression) -> CaseT:
    """Evenly spaced rows, and those where a column is least or greatest, so that a rare category is among them."""
    count = len(case.rows.y)
    if count <= SAMPLED_ROWS:
        return case
    design = regression.basis.design(case.rows.x)
    extremes = np.union1d(design.argmin(axis=0), design.argmax(axis=0))
    limit = max(SAMPLED_ROWS, 2 * design.shape[1])
    while limit < count:
        with suppress(ImproperError, SingularError):  # These rows do not determine the weights.
            return case.on(np.union1d(evenly_spaced(count, limit), extremes))
        limit *= 2
    return case
