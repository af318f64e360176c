"""The identity and the evidence as steps of a comparison, each with its diagnosis."""

from compare.checks.identity import Sampler, check_identity, probe
from compare.checks.outcome import Outcome
from compare.claims.claim import Claim
from compare.densities.target import Target
from compare.diagnosis.causes import Cause, Diagnosis, diagnosis
from compare.diagnosis.of_algebra import explain_identity
from compare.running.comparison import Comparison


def add_identity(
    comparison: Comparison, target: Target, claim: Claim, log_evidence: float | None, *, near: Sampler | None = None
) -> None:
    with comparison.timed("Algebra"):
        probed = probe(target, claim, comparison.rng, near)
        shape, *evidence = check_identity(probed, log_evidence)
    comparison.add(shape, lambda: explain_identity(probed, comparison.rng, comparison.noise_sd))
    for outcome in evidence:
        add_evidence(comparison, outcome)


def add_evidence(comparison: Comparison, outcome: Outcome) -> None:
    def explain() -> Diagnosis:
        gap = outcome.measures["claimed"] - outcome.measures["pymc"]
        line = f"The claimed log evidence is {abs(gap):.6g} too {'high' if gap > 0 else 'low'}."
        return diagnosis([line], [Cause.WRONG_NORMALISER])

    comparison.add(outcome, explain)
