"""Where the identity is evaluated."""

from collections.abc import Callable
from typing import Any

import numpy as np

from analytic.inputs import Array
from compare.claims.claim import Values
from compare.densities.target import Target

_RAYS, _EDGES, _HALVINGS = 96, 8, 22
_GENERATIONS = 8


def count(values: Values) -> int:
    return len(next(iter(values.values())))


def joined(*batches: Values) -> Values:
    return {name: np.vstack([batch[name] for batch in batches]) for name in batches[-1]}


def some(values: Values, which: Any) -> Values:
    return {name: value[which] for name, value in values.items()}


def widened(values: Values, factors: Array) -> Values:
    """The first points, each moved away from the middle of them all by its factor. They stay on any simplex."""
    if not count(values):
        return values
    middle = {name: value.mean(axis=0) for name, value in values.items()}
    return {
        name: middle[name] + factors[:, None] * (value[: len(factors)] - middle[name]) for name, value in values.items()
    }


def at_the_edge(claimed_at: Callable[[Values], Array], own: Values, rng: np.random.Generator) -> Values:
    """Points just inside and just outside the claim's support, found by bisection along rays from its middle."""
    if not count(own):
        return own
    rays = some(own, np.arange(_RAYS) % count(own))
    far: Array = np.exp(rng.uniform(0, 3, _RAYS)) * rng.choice([-1.0, 1.0], _RAYS)
    leaving = np.flatnonzero(np.isneginf(claimed_at(widened(rays, far))))[:_EDGES]
    inside, outside = np.zeros(_RAYS), far
    for _ in range(_HALVINGS if len(leaving) else 0):
        between = (inside + outside) / 2
        has_left = np.isneginf(claimed_at(some(widened(rays, between), leaving)))
        outside[leaving[has_left]], inside[leaving[~has_left]] = between[leaving[has_left]], between[leaving[~has_left]]
    return joined(*(some(widened(rays, factors), leaving) for factors in (inside, outside)))


def near_the_mode(target: Target, size: int, rng: np.random.Generator) -> Values:
    """Up to ``size`` points where the model has weight, by a few rounds of differential evolution."""

    def fittest(candidates: Values, known: Array) -> tuple[Values, Array]:
        heights = np.r_[known, target.terms(some(candidates, slice(len(known), None))).joint]
        order = np.argsort(-np.nan_to_num(heights, nan=-np.inf))[: min(size, np.isfinite(heights).sum())]
        return some(candidates, order), heights[order]

    best, heights = fittest(target.scatter(2 * size, rng), np.empty(0))
    for _ in range(_GENERATIONS if len(heights) > 2 else 0):
        base, (a, b) = rng.integers(1 + len(heights) // 3, size=size), rng.integers(len(heights), size=(2, size))
        steps = rng.normal(0, 0.7, (size, 1))
        trials = {
            name: value[base] + steps * (value[a] - value[(a + 1 + b % (len(value) - 1)) % len(value)])
            for name, value in best.items()
        }
        best, heights = fittest(joined(best, trials), heights)
    return best
