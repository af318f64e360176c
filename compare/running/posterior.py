"""Checks of anyone's own derivation or sampler."""

from itertools import combinations
from typing import TYPE_CHECKING, Any

from analytic.inputs import InputError, finite, refuse_unknown
from compare.checks.tolerance import MAX_DRAWS, SAMPLED_HERE, SamplerName, Sampling, Tolerance
from compare.claims.claim import Claim, Marginals, claimed_names
from compare.densities.target import NotApplicable, Target
from compare.report.report import Report
from compare.running.algebra import add_identity
from compare.running.comparison import Comparison
from compare.running.draws import judge_handed_in
from compare.running.sequential import add_sampled
from compare.tables.draws import as_draws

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
    comparison = Comparison(
        Sampling(seed=seed, sampler=sampler, max_draws=max_draws, tolerance=tolerance or SAMPLED_HERE)
    )
    comparison.noise_sd = density.normal_sds()[1]
    proven = _identity(
        comparison, density, parsed, None if log_evidence is None else float(finite(log_evidence, "log_evidence"))
    )
    # A Deterministic beside the variables that determine it can only be meant as a marginal.
    extra = [name for name in names if name not in proven] if proven else []
    judged = parsed.about(names, Marginals) if extra and not parsed.is_bare else parsed
    if parsed.is_bare or not (sample or draws is not None):
        reason = "A bare log density has no distribution function to hold draws against."
        reason = reason if parsed.is_bare else "Sampling was switched off."
        if extra or not proven:
            comparison.leave_open("Draws", f"Only draws can test {', '.join(extra or names)}. {reason}")
        else:
            comparison.skip("Draws", reason)
    elif draws is not None:
        judge_handed_in(comparison, judged, as_draws(draws, names), tolerance, proven=proven == names)
    else:
        from mcmc.sampling import Sampler

        derived = [name for name in names if name in density.deterministics]
        with comparison.timed("Compiling"):
            nuts = Sampler(model, sampler, derived)
        add_sampled(comparison, {"Draws": judged}, nuts, proven=["Draws"] * (proven == names))
    return comparison.report(title)


def _identity(comparison: Comparison, density: "Density", claim: Claim, log_evidence: float | None) -> list[str]:
    """Test the claim, or the largest part of it that is a whole joint. Returns the variables tested."""
    derived, reasons = [name for name in claim.shapes if name in density.deterministics], []
    spare = [] if claim.is_bare or len(derived) > 6 else derived
    for dropped in (some for count in range(len(spare) + 1) for some in combinations(spare, count)):
        names = [name for name in claim.shapes if name not in dropped]
        if not names or any(set(getattr(claim.parts.get(name), "parents", ())) & set(dropped) for name in names):
            continue
        part = claim.about(names) if dropped else claim
        try:
            add_identity(comparison, Target(density, part), part, log_evidence)
        except NotApplicable as reason:
            reasons.append(str(reason))
        else:
            return names
    comparison.skip("Identity", reasons[0])
    if log_evidence is not None:
        comparison.leave_open(
            "Evidence", "Only the identity can test it. Claim every free variable, or drop log_evidence."
        )
    return []
