"""Checks of anyone's own derivation or sampler."""

from collections.abc import Mapping
from dataclasses import replace
from itertools import combinations
from typing import TYPE_CHECKING, Any

import numpy as np

from analytic.inputs import InputError, finite
from compare.checks.draws import HANDED_IN, compare_draws
from compare.checks.target import NotApplicable, Target
from compare.claims.claim import Claim, Marginals, claimed_names
from compare.data.draws import Draws, as_draws
from compare.report.report import Report
from compare.settings import MAX_DRAWS, SAMPLED_HERE, SamplerName, Sampling, Tolerance
from compare.setups import refuse_unknown
from compare.trial import Trial

if TYPE_CHECKING:
    from mcmc.density import Density


def check_posterior(
    claim: Any,
    model: Any,
    *,
    log_evidence: float | None = None,
    sample: bool = True,
    draws: Any = None,
    seed: int = 0,
    sampler: SamplerName = "nutpie",
    max_draws: int = MAX_DRAWS,
    tolerance: Tolerance | None = None,
    title: str = "A claimed posterior against its PyMC model",
) -> Report:
    """Whether ``claim`` is the posterior of the PyMC ``model``.

    ``claim`` maps free variables or Deterministics to distributions, or to functions of other claimed variables
    that return one; their product is the claimed joint. A bare log density works too. The identity tests it
    without sampling, and ``log_evidence`` with it. Then NUTS does, unless ``sample`` is false or you hand in
    ``draws`` of your own. Raises ``InputError`` for a claim that does not fit the model's variables.
    """
    import pymc as pm

    from mcmc.density import Density

    if not isinstance(model, pm.Model) or not model.free_RVs:
        raise InputError(f"model must be a pymc.Model with free variables, but got {model!r}. The claim comes first.")
    density = Density(model)
    if density.discrete:
        raise InputError(
            f"{', '.join(density.discrete)} is discrete. Marginalise it, or sample the model and call check_draws."
        )
    names = claimed_names(claim, density.free)
    refuse_unknown(names, density.free + density.deterministics, "The model has no variable")
    parsed = Claim(claim, density.shapes(names))
    trial = Trial(Sampling(seed=seed, sampler=sampler, max_draws=max_draws, tolerance=tolerance or SAMPLED_HERE))
    trial.noise_sd = density.normal_sds()[1]
    proven = _identity(
        trial, density, parsed, None if log_evidence is None else float(finite(log_evidence, "log_evidence"))
    )
    # A Deterministic beside the variables that determine it can only be meant as a marginal.
    extra = [name for name in names if name not in proven] if proven else []
    judged = parsed.about(names, Marginals) if extra and not parsed.is_bare else parsed
    if parsed.is_bare or not (sample or draws is not None):
        reason = "A bare log density has no distribution function to hold draws against."
        reason = reason if parsed.is_bare else "Sampling was switched off."
        if extra or not proven:
            trial.leave_open("Draws", f"Only draws can test {', '.join(extra or names)}. {reason}")
        else:
            trial.skip("Draws", reason)
    elif draws is not None:
        judge_handed_in(trial, judged, as_draws(draws, names), tolerance, proven=proven == names)
    else:
        from mcmc.sampling import Sampler

        derived = [name for name in names if name in density.deterministics]
        with trial.timed("Compiling"):
            nuts = Sampler(model, sampler, derived)
        trial.sampled({"Draws": judged}, nuts, proven=["Draws"] * (proven == names))
    return trial.report(title)


def _identity(trial: Trial, density: "Density", claim: Claim, log_evidence: float | None) -> list[str]:
    """Test the claim, or the largest part of it that is a whole joint. Returns the variables tested."""
    derived, reasons = [name for name in claim.shapes if name in density.deterministics], []
    spare = [] if claim.is_bare or len(derived) > 6 else derived
    for dropped in (some for count in range(len(spare) + 1) for some in combinations(spare, count)):
        names = [name for name in claim.shapes if name not in dropped]
        if not names or any(set(getattr(claim.parts.get(name), "parents", ())) & set(dropped) for name in names):
            continue
        part = claim.about(names) if dropped else claim
        try:
            trial.identity(Target(density, part), part, log_evidence)
        except NotApplicable as reason:
            reasons.append(str(reason))
        else:
            return names
    trial.skip("Identity", reasons[0])
    if log_evidence is not None:
        trial.leave_open("Evidence", "Only the identity can test it. Claim every free variable, or drop log_evidence.")
    return []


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
    trial = Trial(Sampling(seed=seed))
    judge_handed_in(trial, parsed, found, tolerance)
    return trial.report(title)


def judge_handed_in(
    trial: Trial, claim: Claim, draws: Draws, tolerance: Tolerance | None, proven: bool = False
) -> None:
    shapes = draws.shapes(claim.parts)
    for name, shape in claim.shapes.items():
        if np.prod(shapes[name]) != np.prod(shape):
            raise InputError(f'"{name}" has shape {shape}, but each of its draws has shape {shapes[name]}.')
    rules = replace(HANDED_IN, tolerance=tolerance or HANDED_IN.tolerance)
    with trial.timed("Judging draws"):
        values = {name: draws.values[name] for name in claim.shapes}
        result = compare_draws("Draws", claim, values, rules, diverging=draws.diverging, seed=trial.sampling.seed)
    trial.judged([result], draws.diverging, proven=["Draws"] * proven)
