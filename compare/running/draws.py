"""The check of anyone's own draws."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np

from analytic.inputs import Array, InputError
from compare.checks.draws import HANDED_IN, DrawsResult, compare_draws
from compare.checks.tolerance import Sampling, Tolerance
from compare.claims.claim import Claim, claimed_names
from compare.diagnosis.causes import Diagnosis
from compare.diagnosis.of_draws import explain_draws
from compare.report.report import Report
from compare.running.comparison import Comparison
from compare.tables.draws import Draws, as_draws

_BLAME_THE_SAMPLER = "The algebra holds, so the claim is right and the fault lies with the sampler or its settings."


def check_draws(
    claim: Any,
    draws: Any,
    *,
    names: Mapping[str, str] | None = None,
    tolerance: Tolerance | None = None,
    seed: int = 0,
    title: str = "Draws against a claimed distribution",
) -> Report:
    """Whether ``draws`` from any sampler come from ``claim``, allowing for Monte Carlo error.

    ``draws`` is a dict of arrays with axes (chain, draw, ...), ArviZ data, or the path of a file or a list of
    paths. ``names`` maps a claimed variable to its name in the draws. Raises ``InputError`` if the axes do not
    fit the claim; they are never guessed.
    """
    found = as_draws(draws, list(claim) if isinstance(claim, Mapping) else None, names)
    claimed = claimed_names(claim, list(found.values))
    parsed = Claim(claim, found.shapes(claim if isinstance(claim, Mapping) else {claimed[0]: claim}))
    if parsed.is_bare:
        raise InputError(
            "Draws cannot be held against a claim that has only a density. Claim parts of it that have a CDF, such as "
            "a matrix's diagonal, in compare.Marginals; or use check_calibration."
        )
    comparison = Comparison(Sampling(seed=seed))
    judge_handed_in(comparison, parsed, found, tolerance)
    return comparison.report(title)


def judge_handed_in(
    comparison: Comparison, claim: Claim, draws: Draws, tolerance: Tolerance | None, proven: bool = False
) -> None:
    shapes = draws.shapes(claim.parts)
    for name, shape in claim.shapes.items():
        if np.prod(shapes[name]) != np.prod(shape):
            raise InputError(f'"{name}" has shape {shape}, but each of its draws has shape {shapes[name]}.')
    rules = replace(HANDED_IN, tolerance=tolerance or HANDED_IN.tolerance)
    with comparison.timed("Judging draws"):
        values = {name: draws.values[name] for name in claim.shapes}
        result = compare_draws("Draws", claim, values, rules, diverging=draws.diverging, seed=comparison.sampling.seed)
    add_draws(comparison, [result], draws.diverging, proven=["Draws"] * proven)


def add_draws(
    comparison: Comparison, results: Sequence[DrawsResult], diverging: Array | None, *, proven: Sequence[str] = ()
) -> None:
    """``proven`` names the checks whose claims the algebra so far has covered."""
    proven = proven if comparison.has_passed else ()

    def explain(result: DrawsResult) -> Diagnosis:
        found = explain_draws(result, comparison.noise_sd)
        return found.after(_BLAME_THE_SAMPLER) if result.check.name in proven and not result.stuck else found

    for result in results:
        comparison.add(result.check, partial(explain, result))
        if result.stuck and not comparison.diagnosis:
            comparison.diagnosis = explain(result)
    comparison.keep_draws(results, diverging)
