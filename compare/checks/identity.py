"""The identity: the model's log joint less the claimed log posterior is one constant, the log evidence."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from analytic.inputs import Array
from compare.checks import points
from compare.checks.outcome import Outcome, Status
from compare.claims.claim import Claim, Values
from compare.densities.target import NotApplicable, Target, Terms

_EPS = float(np.finfo(np.float64).eps)
FLOOR = 1e-6
"""Gaps below this pass. The gap is about the error of the mean, in posterior sds."""
BLIND = 0.02
"""Where rounding alone could leave a gap this large, algebra settles nothing."""
_OWN, _WIDENED, _SCATTERED = 24, 12, 16

Sampler = Callable[[int, np.random.Generator], Values]


@dataclass(frozen=True)
class Probe:
    """The model's log density at points from the claim, a widened claim and its edges, and of the model's choosing."""

    target: Target
    claim: Claim
    points: Values
    terms: Terms
    claimed: Array
    noise: Array
    """How much the two log densities move when each point moves by its rounding error."""
    own: int
    """How many of the first points are the claim's own."""

    def _usable(self, claimed: Array, joint: Array) -> NDArray[np.bool_]:
        usable = np.isfinite(claimed) & np.isfinite(joint) & np.isfinite(self.noise)
        # Some log densities are logs of densities, which lose their digits as they underflow.
        remote = [side < np.max(side, where=usable, initial=-np.inf) - 500 for side in (claimed, joint)]
        return np.asarray(usable & ~(remote[0] & remote[1] & (np.arange(len(usable)) >= self.own)))

    def gaps(self, claimed: Array, joint: Array) -> tuple[float, Array, Array]:
        """The constant, each usable point's departure from it, and what rounding allows there."""
        usable = self._usable(claimed, joint)
        if usable.sum() < 8:
            return np.nan, np.array([np.inf]), np.ones(1)
        residual, height = joint[usable] - claimed[usable], joint[usable]
        # Far out in the tails, formulas lose relative precision in ways that moving a point does not show.
        allowed = np.maximum(FLOOR, 100 * self.noise[usable] + 1e-9 * (height.max() - height))
        constant = float(np.median(residual[allowed <= np.quantile(allowed, 0.3)]))
        return constant, residual - constant, allowed + np.quantile(allowed, 0.3) - FLOOR

    def fits(self, claimed: Array, joint: Array | None = None) -> bool:
        """Whether some claimed log density and some log joint differ by a constant here."""
        _, gaps, allowed = self.gaps(claimed, self.terms.joint if joint is None else joint)
        return bool((np.abs(gaps) <= allowed).all())

    def support_mismatch(self) -> tuple[int, str] | None:
        """A point that one side rules out and to which the other gives real weight."""
        sides = {"model": self.terms.joint, "claim": self.claimed}
        for (name, side), other in zip(sides.items(), reversed(sides.values()), strict=True):
            finite = np.isfinite(other)
            typical = other[: self.own][finite[: self.own]]
            level = np.median(typical) if len(typical) else other[finite].max(initial=-np.inf)
            # Deep in a tail, −inf may be underflow, and the mass at stake is nil.
            weighty = finite & (other > level - 14)
            if len(found := np.flatnonzero(np.isneginf(side) & weighty)):
                return int(found[0]), name
        return None


def probe(target: Target, claim: Claim, rng: np.random.Generator, sample: Sampler | None = None) -> Probe:
    """``sample`` gives points near a claim that is only a log density, where some are known."""

    def claimed_at(values: Values) -> Array:
        """A bare log density is a formula for use on the prior's support, and may be anything outside it."""
        if not claim.is_bare:
            return claim.logpdf(values)
        inside, claimed = target.terms(values).prior > -np.inf, np.full(points.count(values), -np.inf)
        claimed[inside] = claim.logpdf(points.some(values, inside))
        return claimed

    scattered = target.scatter(_SCATTERED, rng)
    sample = sample if claim.is_bare else claim.sample
    own = sample(_OWN, rng) if sample else points.near_the_mode(target, _OWN, rng)
    wide = points.widened(own, np.full(min(_WIDENED, points.count(own)), 3.0))
    at = points.joined(own, wide, scattered, points.at_the_edge(claimed_at, own, rng))
    moved = {name: value * (1 + 2 * _EPS * rng.choice([-1, 1], value.shape)) for name, value in at.items()}
    terms, claimed, own_count = target.terms(at), claimed_at(at), points.count(own)
    if np.isnan(terms.prior[:own_count]).any():
        raise NotApplicable("Some of the claim's values could not be traced back to the model's free variables.")
    with np.errstate(all="ignore"):
        noise = np.abs(target.terms(moved).joint - terms.joint) + np.abs(claimed_at(moved) - claimed)
        noise += _EPS * (np.abs(terms.prior) + np.abs(terms.likelihood) + np.abs(claimed))
    if np.isfinite(noise[:own_count]).any():
        # One move can cancel by luck, so no point is trusted beyond the typical one.
        noise = np.maximum(noise, np.median(noise[:own_count][np.isfinite(noise[:own_count])]))
    return Probe(target, claim, at, terms, claimed, noise, own_count)


def check_identity(probed: Probe, log_evidence: float | None) -> list[Outcome]:
    """The check of the posterior's shape and, given a claimed ``log_evidence``, of the constant."""
    if mismatch := probed.support_mismatch():
        index, side = mismatch
        with np.printoptions(precision=4, threshold=6):
            place = ", ".join(
                f"{name} = {np.array2string(value[index].squeeze())}" for name, value in probed.points.items()
            )
        other = "claim" if side == "model" else "model"
        summary = f"At {place} the {side}'s density is zero and the {other}'s is not."
        return [Outcome(name="Identity", status=Status.FAILED, summary=summary), *_no_evidence(log_evidence)]
    constant, gaps, allowed = probed.gaps(probed.claimed, probed.terms.joint)
    if np.isnan(constant):
        summary = (
            "Too few points have a finite density on both sides. Check the claim for NaN, and the model's initval."
        )
        return [Outcome(name="Identity", status=Status.INCONCLUSIVE, summary=summary), *_no_evidence(log_evidence)]
    near = slice(probed.own or None)
    spread, resolution = float(np.std(gaps[near])), float(np.quantile(allowed, 0.3))
    measures = {"points": len(gaps), "gap_sd": spread, "log_evidence": constant}
    if (np.abs(gaps) > allowed).any():
        if (np.abs(gaps[near]) <= allowed[near]).all():
            summary = f"The log densities match near the claim, but part by {np.abs(gaps).max():.2g} further out."
        else:
            summary = (
                f"The gap between the log densities varies with sd {spread:.2g}; rounding allows {resolution:.0e}."
            )
        failure = Outcome(name="Identity", status=Status.FAILED, summary=summary, measures=measures)
        return [failure, *_no_evidence(log_evidence)]
    shape = within_rounding(
        "Identity",
        f"The log densities differ by a constant, to {max(spread, _EPS):.0e}, at {len(gaps)} points.",
        resolution,
        measures,
    )
    return [shape] if log_evidence is None else [shape, check_evidence(log_evidence, constant, resolution)]


def within_rounding(name: str, summary: str, resolution: float, measures: dict[str, float]) -> Outcome:
    """A pass, unless rounding is so coarse that passing says nothing."""
    if resolution > BLIND:
        summary = f"Rounding could hide {min(resolution, 1):.1g} sd or more. Centre and scale, or raise a tiny noise."
        return Outcome(name=name, status=Status.INCONCLUSIVE, summary=summary, measures=measures)
    return Outcome(name=name, status=Status.PASSED, summary=summary, measures=measures | {"resolution": resolution})


def check_evidence(claimed: float, implied: float, tolerance: float) -> Outcome:
    gap = claimed - implied
    measures = {"claimed": claimed, "pymc": implied, "tolerance": tolerance}
    if abs(gap) <= tolerance:
        summary = f"Both sides give a log evidence of {implied:.6f}, to {max(abs(gap), _EPS):.0e}."
        return Outcome(name="Evidence", status=Status.PASSED, summary=summary, measures=measures)
    summary = f"The claimed log evidence is {claimed:.6f}, but the model implies {implied:.6f}."
    return Outcome(name="Evidence", status=Status.FAILED, summary=summary, measures=measures)


def _no_evidence(log_evidence: float | None) -> list[Outcome]:
    skipped = Outcome(
        name="Evidence", status=Status.SKIPPED, summary="It is the identity's constant, and there is none."
    )
    return [] if log_evidence is None else [skipped]
