"""Where the identity is evaluated, beyond the posterior's bulk. Steps are measured in its own spread."""

from collections.abc import Callable

import numpy as np

from analytic.inputs import Array
from compare.claims.claim import Values
from compare.claims.laws import Mask
from compare.densities.coordinates import Coordinates
from compare.densities.values import Indices

_MOST_VALUES = 1_000_000  # Points times entries, for moves of one entry at a time.
BOUNDED_ENTRIES = 1000
"""Up to this many, every entry's bounds are tested. The work grows as their square, so of more only a sample's are."""
_FEWEST_BOUNDED = 64
_RAY_LENGTH = 30.0  # In spreads.
_RAY_ROUNDS, _RAY_POINTS = 8, 5  # Together they narrow a ray to a millionth of its length.


def subsets(count: int, size: int, rng: np.random.Generator) -> Array:
    """``count`` rows of 0 and 1, from all ``size`` entries down to one. Moving few keeps a point's density high."""
    ranks = rng.random((count, size)).argsort(axis=1)
    return np.asarray(ranks < np.geomspace(size, 1, count).round()[rng.permutation(count), None], dtype=np.float64)


def tails(own: Array, count: int, rng: np.random.Generator) -> Array:
    """Pairs of opposite points, two to five spreads from the first of the ``own`` coordinates."""
    steps = own[rng.integers(len(own), size=count)] - own[rng.integers(len(own), size=count)]
    steps *= rng.uniform(1.5, 3.5, (count, 1))
    some = subsets(count, own.shape[1], rng) * spreads(own) * rng.uniform(2, 5, steps.shape) * np.sign(steps)
    steps[count // 2 :] = some[count // 2 :]
    return np.vstack([own[0] + steps, own[0] - steps])


def spreads(own: Array) -> Array:
    """About one sd of each coordinate, whatever its tails."""
    low, high = np.quantile(own, [0.16, 0.84], axis=0)
    return np.asarray(np.where(high > low, (high - low) / 2, np.ptp(own, axis=0)))


def far_and_wide(own: Array, landmarks: Array, rng: np.random.Generator) -> Array:
    """Points at other scales, signs and orders, and on the way to the model's ``landmarks``, where other modes hide."""
    anchor, size = own[0], own.shape[1]
    distances = np.geomspace(8, 1e4, 8)[:, None] * rng.normal(size=(8, size))
    with np.errstate(over="ignore"):
        factors = np.exp(np.array([-18, -7, -3, -1, 1, 3, 7, 18])[:, None] * rng.uniform(0.5, 1, (8, size)))
    targets = [
        anchor + distances * spreads(own),
        anchor * factors,
        -own[:4],
        np.sign(own[:4]) * rng.lognormal(size=(4, size)),
    ]
    partly = [anchor + subsets(len(target), size, rng) * (target - anchor) for target in targets]
    shuffled = [rng.permutation(anchor) for _ in range(2 * (size > 1))]
    on_the_way = anchor + np.array([[0.1], [0.5], [0.999]]) * (landmarks[0] - anchor)
    return np.vstack([*partly, -anchor, 1 - anchor, *shuffled, on_the_way, landmarks])


def neighbours(own: Array, coordinates: Coordinates, most_steps: int, rng: np.random.Generator) -> Array:
    """Points at which one whole number differs from the anchor's, or one unit has passed between two.

    A single number, such as a change point, goes ``most_steps`` beyond the own points. Several share them.
    """
    anchor, whole = own[0], np.flatnonzero(coordinates.is_discrete)
    if not len(whole):
        return own[:0]
    beyond = most_steps // len(whole) + 2
    span = min(int(np.ptp(own[:, whole])), most_steps) + beyond
    steps = np.r_[-span:0, 1 : span + 1]
    entries, steps = np.repeat(whole, len(steps)), np.tile(steps, len(whole))
    values = anchor[entries] + steps
    is_near = (own[:, whole].min() - beyond <= values) & (values <= own[:, whole].max() + beyond)
    chosen = rng.permutation(np.flatnonzero(is_near))[: max(most_steps, _MOST_VALUES // len(anchor))]
    changed = np.tile(anchor, (len(chosen), 1))
    changed[np.arange(len(chosen)), entries[chosen]] = values[chosen]
    givers = rng.permutation(whole[anchor[whole] > 0])[:most_steps]
    takers = np.clip(givers + rng.choice([-2, -1, 1, 2], len(givers)), whole[0], whole[-1])
    passed = np.tile(anchor, (len(givers), 1))
    passed[np.arange(len(givers)), givers] -= 1
    passed[np.arange(len(givers)), takers] += 1
    return np.vstack([changed, passed])


def edges(
    claimed: Callable[[Values], Array],
    stated: Array,
    own: Array,
    coordinates: Coordinates,
    precision: float,
    rng: np.random.Generator,
) -> Array:
    """Points just inside and just outside the claim's support, found along each coordinate from the anchor.

    ``stated`` has rows of lower and upper bounds, where the claim gives any. They are a first guess, and not trusted.
    """
    anchor, smooth = own[0], rng.permutation(np.flatnonzero(~coordinates.is_discrete))
    smooth = smooth[: max(_FEWEST_BOUNDED, BOUNDED_ENTRIES**2 // len(anchor))]
    if not len(smooth):
        return own[:0]
    entries = np.tile(smooth, 2)
    lengths = np.repeat([-_RAY_LENGTH, _RAY_LENGTH], len(smooth)) * spreads(own)[entries] * rng.uniform(0.9, 1.1)

    def along(entries: Indices, steps: Array) -> Array:
        points = np.tile(anchor, (steps.size, 1))
        points[np.arange(steps.size), np.repeat(entries, steps.size // max(1, len(entries)))] += steps.ravel()
        return points

    def is_outside(entries: Indices, steps: Array) -> Mask:
        return np.asarray(~(claimed(coordinates.values(along(entries, steps))) > -np.inf)).reshape(steps.shape)

    leaves = is_outside(entries, lengths)
    entries, lengths = entries[leaves], lengths[leaves]
    if not len(entries):
        return own[:0]
    # One look on either side of a guess saves narrowing the ray. Most bounds are at 0, or at 1 above a positive value.
    width = lengths / (_RAY_POINTS + 1) ** _RAY_ROUNDS
    usual = np.where((lengths > 0) & (anchor[entries] > 0), 1.0, 0.0)
    guess = np.where(lengths > 0, stated[1, entries], stated[0, entries])
    inner = np.where(np.isfinite(guess), guess, usual) - anchor[entries] - width / 2
    is_unusual = (is_outside(entries, np.column_stack([inner, inner + width])) != [False, True]).any(axis=1)
    inner[is_unusual] = 0.0
    for rounds_left in reversed(range(_RAY_ROUNDS if is_unusual.any() else 0)):
        stride = width[is_unusual] * (_RAY_POINTS + 1) ** rounds_left
        steps = inner[is_unusual, None] + np.outer(stride, np.arange(1, _RAY_POINTS + 1))
        has_left = is_outside(entries[is_unusual], steps)
        inner[is_unusual] += stride * (np.cumsum(has_left, axis=1) == 0).sum(axis=1)
    # The two sides' bounds may differ by their rounding.
    margin = np.sign(width) * np.maximum(np.abs(width), 100 * precision * np.abs(anchor[entries] + inner))
    return along(entries, np.column_stack([inner - margin, inner + width + margin]))
