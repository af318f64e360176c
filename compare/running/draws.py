"""The check of anyone's own draws."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import replace
from functools import partial

from analytic.inputs import Array, InputError
from compare.checks.draws import HANDED_IN, DrawsResult, compare_draws
from compare.checks.tolerance import Sampling, Tolerance, chosen
from compare.claims.adapters import Shapes, is_reshaped
from compare.claims.claim import Claim, claimed_names
from compare.diagnosis.causes import Diagnosis
from compare.diagnosis.of_draws import explain_draws
from compare.report.report import Report
from compare.running.comparison import Comparison
from compare.tables.draws import Draws, as_draws

_BLAME_THE_SAMPLER = "The algebra holds, so the claim is right and the fault lies with the sampler or its settings."


def check_draws(
    claim: object,
    draws: object,
    *,
    names: Mapping[str, str] | None = None,
    tolerance: Tolerance | None = None,
    seed: int = 0,
    title: str = "Draws against a claimed distribution",
) -> Report:
    """Whether draws from any sampler come from a known distribution, allowing for Monte Carlo error.

    Each draw x is mapped to z = Φ⁻¹(F(x)), with F the claim's distribution function, and z must be standard normal.

    Parameters
    ----------
    claim
        F. A distribution, or a dict from variables to distributions or to functions of other variables that return one.
    draws
        x. A dict of arrays with axes (chain, draw, ...), ArviZ data, a data frame, or the path of a file or a list of
        paths. Drop the warm-up first.
    names
        For a claimed variable, its name in the draws.
    tolerance
        The largest errors that "agree" may hide. By default 0.2 sd in a mean, and 10% in an sd.
    seed
        Places counts and rounded numbers at random within their cells.
    title
        The report's heading.

    Returns
    -------
    Report
        Inconclusive if the chains are unhealthy, or too short to bound the errors.

    Raises
    ------
    InputError
        If the axes do not fit the claim (they are never guessed), or the claim is only a log density.

    Examples
    --------
    >>> import numpy as np
    >>> from scipy import stats
    >>> draws = np.random.default_rng(1).beta(7, 13, (4, 1000))
    >>> print(check_draws({"p": stats.beta(7, 13)}, {"p": draws}).verdict)
    agree
    """
    comparison = Comparison(Sampling(seed=seed))
    add_against_claim(comparison, claim, draws, names=names, tolerance=tolerance, blames_sampler=True)
    return comparison.report(title)


def add_against_claim(
    comparison: Comparison,
    claim: object,
    draws: object,
    *,
    names: Mapping[str, str] | None = None,
    tolerance: Tolerance | None = None,
    blames_sampler: bool,
) -> None:
    """Judge draws against a claim where there is no model, and say so in the scope."""
    found = as_draws(draws, list(claim) if isinstance(claim, Mapping) else None, names)
    claimed = claimed_names(claim, list(found.values))
    shapes = found.shapes(claim if isinstance(claim, Mapping) else {claimed[0]: claim})
    parsed = Claim(claim, shapes, found.labels, found.integers)
    if parsed.is_bare:
        raise InputError(
            "Draws cannot be held against a claim that has only a density. Claim parts of it that have a CDF in "
            "compare.Marginals, or use check_step or check_calibration."
        )
    judge_handed_in(comparison, parsed, found, tolerance, blames_sampler=blames_sampler)
    chains, length = found.values[claimed[0]].shape[:2]
    scope = comparison.scope
    scope.compared = f"{chains:,} × {length:,} draws of {', '.join(shapes)} were held against the claim."
    scope.claim = parsed.describe()
    scope.limits.append("No model was given, so whether the claim is the right posterior was not tested.")
    if not parsed.states_dependence:
        scope.limits.append("Only marginals were claimed, so the dependence between them was not tested.")


def judge_handed_in(
    comparison: Comparison,
    claim: Claim,
    draws: Draws,
    tolerance: Tolerance | None,
    proven: bool = False,
    *,
    blames_sampler: bool = False,
    name: str = "Draws",
) -> None:
    """One look at a user's draws, as the check ``name``. ``proven`` says that algebra has covered the claim."""
    _require_shapes(claim.shapes, draws.shapes(claim.parts))
    claim.integers |= draws.integers & claim.shapes.keys()
    rules = replace(HANDED_IN, tolerance=chosen(tolerance, HANDED_IN.tolerance))
    with comparison.timed("Judging draws"):
        values = {variable: draws.values[variable] for variable in claim.shapes}
        result = compare_draws(name, claim, values, rules, diverging=draws.diverging, seed=comparison.sampling.seed)
    add_draws(comparison, [result], draws.diverging, proven=[name] * proven, blames_sampler=blames_sampler)


def _require_shapes(wanted: Shapes, drawn: Shapes) -> None:
    """Flat draws may stand for an array, row by row. Two shapes with several axes must be the same."""
    for name, shape in wanted.items():
        if math.prod(shape) != math.prod(drawn[name]) or is_reshaped(shape, drawn[name]):
            raise InputError(f'"{name}" has shape {shape}, but each of its draws has shape {drawn[name]}.')


def add_draws(
    comparison: Comparison,
    results: Sequence[DrawsResult],
    diverging: Array | None,
    *,
    proven: Sequence[str] = (),
    blames_sampler: bool = False,
) -> None:
    """``proven`` names the checks whose claims the algebra so far has covered. Their sampler is always blamed."""
    proven = proven if comparison.has_passed else ()

    def explain(result: DrawsResult) -> Diagnosis:
        is_proven = result.check.name in proven
        found = explain_draws(result, comparison.noise_sd, blames_sampler=blames_sampler or is_proven)
        return found.after(_BLAME_THE_SAMPLER) if is_proven and not result.stuck else found

    for result in results:
        comparison.add(result.check, partial(explain, result))
        if result.stuck and not comparison.diagnosis:
            comparison.diagnosis = explain(result)
    comparison.keep_draws(results, diverging)
