"""The gap between a model's log joint and a claimed log density, and where it is more than rounding."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Self

import numpy as np

from analytic.inputs import EPSILON, Array
from compare.claims.claim import Claim, Values
from compare.claims.laws import Mask, Space
from compare.densities.log_density import LogDensity, Terms
from compare.densities.values import Indices, count_points, joined, selected

FLOOR = 1e-6
"""Gaps below this pass. The gap is about the error of the mean, in posterior sds."""
MARGIN = 100
"""How many times its measured rounding noise a gap must be."""
FEWEST_POINTS = 6
_FRESH_ROUNDING = 1000 * EPSILON
_WEIGHTY = 14.0  # In nats below a typical point. Further down, a missing tail moves no mean by FLOOR.
TAIL_PRECISION = 1e-9
"""Far out, formulas lose relative precision in ways that moving a point does not show."""
_EXACT_TAIL = 40.0  # In nats. A probability further down is too small to be what rounding leaves of 1 − p.
UNDERFLOW = 500.0
"""More nats down than this, a density that is computed before its log is taken may have lost its digits."""


@dataclass(frozen=True)
class Probe:
    """Both log densities at some points.

    Parameters
    ----------
    density, claim
        The two sides.
    points
        The first ``own`` are in the posterior: the claim's draws or, if it has none, the model's own. The very
        first is a typical one, the anchor, from which depths are measured.
    terms, claimed
        Each side at each point.
    noise
        How far rounding moves the gap at each point.
    is_settled
        Whether the own points are known to be where the posterior has its mass.
    steady
        Points in the far tails whose gap was found to keep its sign nearby, as a rounding error's would not.
    """

    density: LogDensity
    claim: Claim
    points: Values
    terms: Terms
    claimed: Array
    noise: Array
    own: int
    is_settled: bool = True
    steady: tuple[int, ...] = ()

    def with_points(self, points: Values) -> Self:
        """The own points, and these in place of the others. Their noise is taken to be the typical one."""
        return self.only(np.arange(self.own)).plus(points)

    def plus(self, points: Values) -> Self:
        """With more points, whose noise is taken to be the typical one."""
        terms, claimed = evaluate(self.density, self.claim, points)
        parts = zip(_columns(self.terms), _columns(terms), strict=True)
        return replace(
            self,
            points=joined(self.points, points),
            terms=Terms(*map(np.concatenate, parts)),
            claimed=np.r_[self.claimed, claimed],
            noise=np.r_[self.noise, np.full(len(claimed), self.typical_noise)],
        )

    def only(self, index: Indices) -> Self:
        """With some of its points, which must begin with the own ones."""
        terms = Terms(*(column[index] for column in _columns(self.terms)))
        points = selected(self.points, index)
        claimed, noise = self.claimed[index], self.noise[index]
        return replace(self, points=points, terms=terms, claimed=claimed, noise=noise, steady=())

    def with_noise_at(self, index: Indices, rng: np.random.Generator) -> Self:
        """With the noise measured at these points.

        A move as small as a point's own rounding shows how much that matters. A longer move to either side makes
        every term round afresh, which shows in the second difference.
        """
        here, noise = selected(self.points, index), self.noise.copy()
        nudged, ahead, behind = {}, {}, {}
        for name, value in here.items():
            variable = self.density.variables[name]
            is_free = variable.space is Space.BOX
            # The entries of a value on a surface move together, so that it stays there.
            signs = rng.choice([-1.0, 1.0], value.shape if is_free else (len(value), 1)) * (not variable.is_discrete)
            nudged[name] = value * (1 + 2 * signs * (self.density.precision if is_free else EPSILON))
            step = (value + value * signs * rng.uniform(0.5, 1, signs.shape) * _FRESH_ROUNDING) - value
            ahead[name], behind[name] = value + step, value - step
        terms, claimed = evaluate(self.density, self.claim, joined(nudged, ahead, behind))
        change = np.zeros(len(index))
        with np.errstate(all="ignore"):
            for moved, unmoved in (terms.joint, self.terms.joint), (claimed, self.claimed):
                nudge, forwards, backwards = moved.reshape(3, -1) - unmoved[index]
                change += np.maximum(np.abs(nudge), np.abs(forwards + backwards) / 2)
        noise[index] = np.fmax(noise[index], np.where(np.isfinite(change), change, np.nan))
        return replace(self, noise=noise)

    @cached_property
    def typical_noise(self) -> float:
        """The median over the own points at which it was measured."""
        measured = self.noise[: self.own][np.isfinite(self.noise[: self.own])]
        return float(np.median(measured)) if len(measured) else 0.0

    @property
    def is_own(self) -> Mask:
        """Which points are in the posterior."""
        return np.arange(len(self.claimed)) < self.own

    def depths(self, heights: Array) -> Array:
        """How many nats less mass than around the anchor one side has around each point."""
        with np.errstate(invalid="ignore"):
            return np.asarray(heights[:1] - heights - self._log_volumes)

    @cached_property
    def _log_volumes(self) -> Array:
        """Where an entry ranges over orders of magnitude, a low density at a large value still holds mass."""
        if not self.own:
            return np.empty(0)
        values = np.abs(np.hstack(list(self.points.values())))
        own = values[: self.own]
        is_spread = (own.min(axis=0) > 0) & (own.max(axis=0) > 1e4 * own.min(axis=0))
        with np.errstate(all="ignore"):
            return np.asarray(np.nan_to_num(np.log(values[:, is_spread] / own[0, is_spread])).sum(axis=1))

    def gaps(self, claimed: Array, joint: Array) -> tuple[float, Array, Array]:
        """The constant, each point's departure from it (NaN where a side is not finite), and what rounding allows."""
        with np.errstate(all="ignore"):
            residuals = np.where(np.isfinite(joint) & np.isfinite(claimed), joint - claimed, np.nan)
            usable = np.isfinite(residuals) & self.is_own
            if usable.sum() < min(FEWEST_POINTS, self.own) or not self.own:
                return np.nan, np.full(len(joint), np.nan), np.ones(len(joint))
            density, depth = self.density, np.abs(np.median(joint[usable]) - joint)
            sums = np.abs(self.terms.prior) + np.abs(self.terms.likelihood) + np.abs(claimed)
            # One move can cancel by luck, so no point is trusted beyond the typical one.
            noise = np.fmax(self.noise, self.typical_noise) + density.arithmetic_precision * sums
            allowed = MARGIN * (noise + density.precision * (1 + depth)) + TAIL_PRECISION * depth
        steadiest = np.flatnonzero(usable)[np.argsort(allowed[usable])[: 1 + usable.sum() // 3]]
        constant = float(np.median(residuals[steadiest]))
        return constant, residuals - constant, np.fmax(FLOOR, allowed + allowed[steadiest].max())

    def mismatches(self, claimed: Array, joint: Array) -> tuple[Mask, Mask]:
        """Where both sides are finite and differ by more than rounding; and where, of those, it matters.

        A probability that is computed as 1 − p is only good to 1e-16 of the greatest, so a gap in the far tails
        proves nothing by itself.
        """
        _, gaps, allowed = self.gaps(claimed, joint)
        depths = np.fmin(self.depths(claimed), self.depths(joint))
        with np.errstate(all="ignore"):
            differs = np.abs(gaps) > allowed
            is_resolved = np.log(np.minimum(np.abs(gaps), 1) / (MARGIN * self.density.precision)) > depths
        is_exact = self._is_one_step & (depths > _EXACT_TAIL) & (depths < UNDERFLOW)
        is_exact[list(self.steady)] = True
        return differs, differs & (self.is_own | is_resolved | is_exact)

    @cached_property
    def _is_one_step(self) -> Mask:
        """Whether a point differs from the anchor in one whole number alone."""
        changes = {name: (value != value[:1]).sum(axis=1) for name, value in self.points.items()}
        whole = sum(count for name, count in changes.items() if self.density.variables[name].is_discrete)
        return np.asarray((sum(changes.values()) == 1) & (whole == 1))

    @cached_property
    def one_sided(self) -> tuple[Mask, Mask]:
        """Where one side has a density and the other none, or the claim is NaN; and where, of those, it matters."""
        joint, claimed = self.terms.joint, self.claimed
        only_model, only_claim = self._only_model.copy(), np.isfinite(claimed) & np.isneginf(joint)
        depths = np.where(only_model, self.depths(joint), self.depths(claimed))
        is_weighty = self.is_own | (depths < _WEIGHTY)
        only_model[self._past_unstated_bound] = False
        return only_model | only_claim, (only_model | only_claim) & is_weighty

    @cached_property
    def _only_model(self) -> Mask:
        return np.asarray(np.isfinite(self.terms.joint) & (np.isneginf(self.claimed) | np.isnan(self.claimed)))

    @cached_property
    def _past_unstated_bound(self) -> Indices:
        """The points at which the model would have mass and the claim has none, unless a bound was left unsaid."""
        beyond = np.flatnonzero(self._only_model & (self.depths(self.terms.joint) < _WEIGHTY) & ~self.is_own)
        if not len(beyond):
            return beyond
        inside = selected(self.points, slice(self.own))
        return beyond[self.density.leaves_unstated(inside, selected(self.points, beyond))]

    @property
    def unanswered(self) -> Indices:
        """The points at which the claim has mass and the model gives NaN, as it may beyond a bound."""
        return np.flatnonzero(np.isnan(self.terms.joint) & (self.depths(self.claimed) < _WEIGHTY))

    @property
    def past_untested_bound(self) -> Indices:
        """The points past a bound that is the claim's word alone: the model neither states it nor can be assumed to."""
        beyond = self._past_unstated_bound
        if not len(beyond):
            return beyond
        inside = selected(self.points, np.flatnonzero(np.isfinite(self.claimed)))
        return beyond[~self.density.is_past_usual_bound(inside, selected(self.points, beyond))]

    @cached_property
    def differs(self) -> Mask:
        """Where the two sides differ in any way."""
        return self.mismatches(self.claimed, self.terms.joint)[0] | self.one_sided[0]

    @cached_property
    def refutes(self) -> Mask:
        """Where they differ in a way that shows the claim to be wrong."""
        return self.mismatches(self.claimed, self.terms.joint)[1] | self.one_sided[1]

    def fits(self, claimed: Array, joint: Array | None = None) -> bool:
        """Whether some claimed log density and some log joint differ by a constant wherever both are finite."""
        joint = self.terms.joint if joint is None else joint
        return bool(np.isfinite(self.gaps(claimed, joint)[0]) and not self.mismatches(claimed, joint)[1].any())


def evaluate(density: LogDensity, claim: Claim, points: Values) -> tuple[Terms, Array]:
    """Both sides at some points. A bare log density is a formula for the prior's support, and is 0 outside it."""
    if not count_points(points):
        return Terms(np.empty(0), np.empty(0)), np.empty(0)
    terms = density.terms(points)
    is_asked = np.isfinite(np.hstack(list(points.values()))).all(axis=1)
    if claim.is_bare:
        is_asked &= terms.prior > -np.inf
    claimed = np.full(len(is_asked), -np.inf)
    if is_asked.any():
        claimed[is_asked] = claim.logpdf(selected(points, is_asked))
    return terms, claimed


def _columns(terms: Terms) -> tuple[Array, ...]:
    return np.broadcast_arrays(terms.prior, terms.likelihood, terms.change_of_variables)
