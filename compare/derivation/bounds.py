"""Finding the interval within which each entry can move, with the others held fixed."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from analytic.inputs import Array
from compare.claims.laws import Mask
from compare.derivation.slices import FARTHEST, Slice

_LARGEST_COUNT = 1e15
_SHARED_BOUNDS = 3  # Entries mostly share their bounds, so this many are found alone and tried on the rest.
_POINTS_A_ROUND = 3


class Bounds(NamedTuple):
    lower: Array
    upper: Array

    @property
    def is_unbounded(self) -> bool:
        return bool(np.isinf(self.lower).all() and np.isinf(self.upper).all())


def find_bounds(part: Slice) -> Bounds:
    """Each entry's bounds, to the last digit."""
    return Bounds(_bound(part, -1.0), _bound(part, 1.0))


def _is_inside(part: Slice, values: Array, which: Mask, *, is_expected: bool) -> Mask:
    """Whether each chosen entry can take its value. If all can at once, one evaluation shows it."""
    if is_expected and which.sum() > 1 and np.isfinite(part.height(np.where(which, values, part.point)[None])[0]):
        return which
    return np.isfinite(part.entrywise(np.where(which, values, np.nan)[None])).ravel()


def _bound(part: Slice, side: float) -> Array:
    bound, is_open = np.full(part.size, np.nan), np.ones(part.size, dtype=bool)

    def attempt(guess: float) -> None:
        inner, outer = _either_side(part, guess, side)
        found = is_open & (side * part.point <= side * guess)
        if found.any():
            found = found & _is_inside(part, np.full(part.size, inner), found, is_expected=True)
        if found.any() and np.isfinite(guess):
            found = found & ~_is_inside(part, np.full(part.size, outer), found, is_expected=False)
        bound[found], is_open[found] = guess, False

    for guess in (side * np.inf, 0.0, 1.0) if side > 0 or (part.point < 0).any() else (0.0, -np.inf, 1.0):
        attempt(guess)
    for _ in range(_SHARED_BOUNDS):
        if is_open.any():
            first = np.flatnonzero(is_open)[:1]
            bound[first], is_open[first] = _bisect(part.part(first), side), False
            attempt(float(bound[first[0]]))
    if is_open.any():
        bound[is_open] = _bisect(part.part(np.flatnonzero(is_open)), side)
    return bound


def _either_side(part: Slice, guess: float, side: float) -> tuple[float, float]:
    """Values just inside and just outside a bound."""
    if np.isinf(guess):
        return side * _farthest(part), guess
    if part.variable.is_discrete:
        return guess, guess + side
    gap = max(1 / FARTHEST, 2 * part.precision * abs(guess))
    return guess - side * gap, guess + side * gap


def _farthest(part: Slice) -> float:
    return _LARGEST_COUNT if part.variable.is_discrete else FARTHEST


def _bisect(part: Slice, side: float) -> Array:
    """Close in on the bound by the floats' ranks, so that any size is reached within 64 halvings."""
    is_discrete = part.variable.is_discrete
    ends = np.array([part.point, np.full(part.size, side * _farthest(part))])
    inner, outer = ends.astype(np.int64) if is_discrete else _ranks(ends)
    # Each call has a cost of its own, so a few entries are worth several points a round.
    pieces, entries = (_POINTS_A_ROUND + 1 if part.size < 10 else 2), np.arange(part.size)
    while (is_open := (inner + int(side) != outer) & (inner != outer)).any():
        stride = int(side) * np.maximum(np.abs(outer // pieces - inner // pieces) - 1, 1)
        ranks = np.cumsum([inner, *[stride] * (pieces - 1)], axis=0)[1:]
        ranks = np.clip(ranks, np.minimum(inner, outer), np.maximum(inner, outer))
        values = np.where(is_open, ranks if is_discrete else _floats(ranks), np.nan)
        is_inside = np.isfinite(part.entrywise(values)) & (ranks != outer)
        passed, in_order = np.cumprod(is_inside, axis=0).sum(axis=0), np.vstack([inner, ranks, outer])
        inner, outer = in_order[passed, entries], np.where(is_open, in_order[passed + 1, entries], outer)
    if is_discrete:
        return np.asarray(inner, dtype=np.float64)
    # The bound may be open or closed. Of the two floats, the one that was typed has the fewer digits.
    bounds = np.array([min(pair, key=lambda x: len(repr(float(x)))) for pair in _floats(np.c_[inner, outer])])
    return np.where(np.abs(bounds) < 1 / FARTHEST, 0.0, bounds)


def _ranks(values: Array) -> NDArray[np.int64]:
    """Integers in the order of the floats, with neighbours one apart."""
    return np.asarray(np.sign(values).astype(np.int64) * np.abs(values).view(np.int64))


def _floats(ranks: NDArray[np.int64]) -> Array:
    return np.asarray(np.sign(ranks) * np.abs(ranks).view(np.float64))
