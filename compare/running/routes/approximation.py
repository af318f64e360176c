"""How far an approximate GP is from the exact one, and the check of that figure."""

import numpy as np

from analytic import InputError
from analytic.inputs import EPSILON, Array
from analytic.models.approximate import ApproximateGP, ApproximationError
from analytic.models.base import KnownNoiseModel
from compare.checks.numbers import Gap, allowance
from compare.document.blocks import Findings, Remark
from compare.running.comparison import Comparison
from compare.running.routes.case import ALGEBRA_INPUTS, Case, Inputs
from compare.running.routes.reference import add_numbers
from compare.tables.columns import evenly_spaced
from mcmc.models.base import Rows
from mcmc.models.gp import Conditional, GaussianProcess

_KEY = "approximation_error"
_EXACT_ROWS = 10_000
"""The exact GP is fitted to at most this many rows, which takes some seconds."""
_METHOD = "PyMC fits both the approximation and the exact GP, and the same three differences are taken between them."


def approximation_error(comparison: Comparison, case: Case[KnownNoiseModel, GaussianProcess]) -> list[Findings]:
    """The error as a note and an entry of the record, or nothing for an exact GP."""
    if not isinstance(case.model, ApproximateGP):
        return []
    rows = case.rows.take(evenly_spaced(len(case.rows.y), _EXACT_ROWS))
    at = Inputs.of(case.study, ALGEBRA_INPUTS).x
    try:
        error = case.model.error(rows.x, rows.y, at, noise_sd=rows.noise_sd)
    except InputError as reason:
        return [Findings(notes=[f"The approximation's error is unknown. {reason}"])]
    try:
        with comparison.timed("Algebra"):
            add_numbers(comparison, "Approximation's error", _gaps(case.twin, rows, at, error), _METHOD, _KEY)
    except ArithmeticError as reason:
        comparison.scope.not_checked[_KEY] = str(reason)
    note = (
        f"The verdict is on the approximation itself. Against the exact GP on {len(rows.y):,} rows, its means are off "
        f"by up to {error.mean:.2g} sd, its sds by up to {error.sd:.1%}, and its log evidence by "
        f"{error.log_evidence:+.2g}."
    )
    return [Findings(record={_KEY: {"rows": len(rows.y), **error._asdict()}}, notes=[Remark(note, _KEY)])]


def _gaps(twin: GaussianProcess, rows: Rows, at: Array, error: ApproximationError) -> list[Gap]:
    whole = GaussianProcess(kernel=twin.kernel, noise_sd=twin.noise_sd, mean=twin.mean, mean_sd=twin.mean_sd)
    if len(rows.y) > whole.marginal_rows:
        raise ArithmeticError(f"PyMC fits the exact GP to at most {whole.marginal_rows:,} rows.")
    rough, exact = (side.conditional(rows, at[:1], at[1:]) for side in (twin, whole))
    rough_again, exact_again = (side.conditional_backwards(rows, at[:1], at[1:]) for side in (twin, whole))
    with np.errstate(all="ignore"):
        expected = _differences(rough, exact)
        moved = np.abs(_differences(rough_again, rough)) + np.abs(_differences(exact_again, exact))
        of_level = np.max(np.abs(exact.mean) / np.sqrt(exact.variance))
        of_variance = np.max(whole.prior_variance(at) / exact.variance)
    of_evidence = np.linalg.norm(whole.prior_variance(rows.x) / whole.likelihood_variance(rows))
    unit = 1 + np.abs(expected)
    allowed = allowance(moved[:2].sum() + moved[2] / unit[2] + EPSILON * (of_level + of_variance + of_evidence))
    return [Gap("error", ("the mean", "the sd", "the log evidence").__getitem__, tuple(error), expected, allowed, unit)]


def _differences(rough: Conditional, exact: Conditional) -> Array:
    """The largest in a mean, in sds, and in an sd, as a share; and that in the log evidence."""
    mean = np.max(np.abs(rough.mean - exact.mean) / np.sqrt(exact.variance))
    sd = np.max(np.abs(np.sqrt(rough.variance / exact.variance) - 1))
    return np.array([mean, sd, rough.log_evidence - exact.log_evidence])
