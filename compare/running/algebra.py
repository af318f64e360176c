"""The identity and the evidence as steps of a comparison, each with its diagnosis."""

from collections.abc import Callable

import numpy as np

from compare.checks.identity import check_identity, probe
from compare.checks.outcome import Outcome
from compare.checks.points import BOUNDED_ENTRIES
from compare.claims.claim import Claim, Values
from compare.densities.log_density import LogDensity
from compare.diagnosis.causes import Cause, Diagnosis, diagnosis
from compare.diagnosis.of_algebra import explain_identity
from compare.running.comparison import Comparison

Sampler = Callable[[int, np.random.Generator], Values]

_NEAR_POINTS = 24


def add_identity(
    comparison: Comparison,
    density: LogDensity,
    claim: Claim,
    log_evidence: float | None,
    *,
    near: Sampler | None = None,
) -> None:
    """Test a claim, and any claimed evidence, by the identity.

    ``near`` draws points in the posterior, where some are known for a claim that is only a log density.
    """
    with comparison.timed("Algebra"):
        probed = probe(density, claim, comparison.rng, near(_NEAR_POINTS, comparison.rng) if near else None)
        shape, *evidence = check_identity(probed, log_evidence)
    comparison.add(shape, lambda: explain_identity(probed, comparison.rng, comparison.noise_sd))
    for outcome in evidence:
        add_evidence(comparison, outcome)


def limits_of(density: LogDensity) -> list[str]:
    """What algebra on this density leaves untested."""
    entries = sum(variable.size for variable in density.variables.values())
    sampled = [f"Any bounds were tested in only some of the {entries:,} entries."] if entries > BOUNDED_ENTRIES else []
    return [*density.limits(), *sampled]


def add_evidence(comparison: Comparison, outcome: Outcome) -> None:
    """Add the outcome of a check of the evidence."""

    def explain() -> Diagnosis:
        gap = outcome.measures["claimed"] - outcome.measures["pymc"]
        line = f"The claimed log evidence is {abs(gap):.6g} too {'high' if gap > 0 else 'low'}."
        return diagnosis([line], [Cause.WRONG_NORMALISER])

    comparison.add(outcome, explain)
