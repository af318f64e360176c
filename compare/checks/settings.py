"""The settings of the other variables at which full conditionals are tested."""

from collections.abc import Sequence
from contextlib import suppress
from typing import NamedTuple

import numpy as np

from compare.checks import points
from compare.checks.blocks import Block
from compare.checks.gaps import UNDERFLOW
from compare.claims.claim import Values
from compare.densities.coordinates import Coordinates
from compare.densities.exploring import explore, find_support
from compare.densities.log_density import LogDensity
from compare.densities.values import count_points, joined, repeated, selected, split

_TYPICAL = 6
_MOST_WARM_UP, _SEARCH_SWEEPS = 20, 6
_SMALL = 80  # In entries.
_TAIL_PAIRS, _STEPS = 3, 200
_LIKELY = 14.0  # In nats below the typical settings.


class Setting(NamedTuple):
    """Values for all the variables."""

    point: Values
    is_likely: bool
    """Whether a sampler could well come here, so that a conditional must be defined."""


@np.errstate(all="ignore")
def choose_settings(density: LogDensity, blocks: Sequence[Block], rng: np.random.Generator) -> list[Setting]:
    """Typical settings, and unusual ones: in the tails, with signs changed, and with labels at their extremes.

    The conditionals under test carry the typical ones to the posterior's own scale. Wrong ones do no harm there,
    since a right conditional holds at any setting. There are none if no point with a density is found.
    """
    point = _sweep(density, blocks, density.start(), rng)[0]
    point = find_support(density, point)
    if not count_points(point):
        return []
    point, drawn, is_climbing = _warm_up(density, blocks, point, rng)
    spare: Values = {}
    if is_climbing or len(drawn) < len(density.variables):
        # The search moves every entry on its own, so in a large model it leaves out what the conditionals draw.
        is_small = sum(variable.size for variable in density.variables.values()) <= _SMALL
        rest = density.given({} if is_small else {name: point[name] for name in drawn}, point)
        spare = explore(rest, _TYPICAL, rng, sweeps=_SEARCH_SWEEPS).points if rest.variables else {}
    typical = []
    for index in range(_TYPICAL):
        moved = _possible(density, point, point | selected(spare, [index]))
        point = _sweep(density, blocks, moved if count_points(moved) else point, rng)[0]
        typical.append(point)
    unusual = _unusual(density, joined(*typical), rng)
    depths = np.min(density.log_joint(joined(*typical))) - density.log_joint(unusual)
    return [
        *(Setting(point, True) for point in typical),
        *(Setting(selected(unusual, [index]), bool(depth < _LIKELY)) for index, depth in enumerate(depths)),
    ]


def _warm_up(
    density: LogDensity, blocks: Sequence[Block], point: Values, rng: np.random.Generator
) -> tuple[Values, set[str], bool]:
    """Sweep until the log joint stops rising. Returns the point, the variables drawn, and whether it never stopped."""
    heights = []
    for _ in range(_MOST_WARM_UP):
        point, drawn = _sweep(density, blocks, point, rng)
        heights.append(density.log_joint(point)[0])
        if len(heights) > 2 and heights[-1] < heights[-3] + 1:
            return point, drawn, False
    return point, drawn, True


def _sweep(
    density: LogDensity, blocks: Sequence[Block], point: Values, rng: np.random.Generator
) -> tuple[Values, set[str]]:
    """Draw from each conditional that is a distribution of whole variables. Returns the point and those variables."""
    drawn: set[str] = set()
    has_density = np.isfinite(density.log_joint(point)[0])
    for block in blocks:
        if block.indices or set(block.names) & set(block.arguments):
            continue
        # A conditional that raises here will raise again when it is tested, and be reported then.
        with suppress(Exception), np.errstate(all="ignore"):
            update = block.update(density, point)
            draw = update.claim.sample(1, rng)
            moved = point | (draw if draw.keys() <= point.keys() else split(draw[block.label], block.names, point))
            if not has_density or np.isfinite(density.log_joint(moved)[0]):
                point = moved
                drawn.update(block.names)
    return point, drawn


def _unusual(density: LogDensity, typical: Values, rng: np.random.Generator) -> Values:
    """Points in the tails, and for each variable some at which it alone has changed in kind."""
    coordinates, last = Coordinates(density.variables, typical), selected(typical, [-1])
    smooth = [coordinates.values(points.tails(coordinates.of(typical)[::-1], _TAIL_PAIRS, rng))]
    whole = []
    for name, variable in density.variables.items():
        if variable.is_discrete:
            whole.append(_other_labels(density, typical, name, rng))
        else:
            smooth.append(last | {name: -last[name]})
    moved = _possible(density, typical, joined(*smooth))
    # Much further down, the probabilities in a right conditional underflow.
    is_near = density.log_joint(moved) > density.log_joint(last) - UNDERFLOW if count_points(moved) else np.empty(0)
    return joined(selected(moved, np.flatnonzero(is_near)), *whole)


def _other_labels(density: LogDensity, typical: Values, name: str, rng: np.random.Generator) -> Values:
    """One discrete variable at its least and its greatest value, and with a random half of its entries there.

    The typical settings may all have it at one value, which would hide any slip in how it is used.
    """
    last, size = selected(typical, [-1]), density.variables[name].size
    beyond = _STEPS if size == 1 else 1
    levels = np.linspace(typical[name].min() - beyond, typical[name].max() + beyond, 2 * _STEPS + 1)
    levels = np.unique(np.r_[levels.round(), typical[name].min(), typical[name].max()])
    everywhere = _possible(density, typical, repeated(last, len(levels)) | {name: np.outer(levels, np.ones(size))})[
        name
    ]
    ends = everywhere[[0, -1]] if len(everywhere) else everywhere
    halves = np.where(rng.random(ends.shape) < 0.5, ends, last[name])
    one_step = last[name] + np.outer([-1, 1], np.arange(size) == rng.integers(size))
    values = np.unique(np.vstack([ends, halves, one_step]), axis=0)
    return _possible(density, typical, repeated(last, len(values)) | {name: values})


def _possible(density: LogDensity, inside: Values, trials: Values) -> Values:
    """Those ``trials`` that have a density, and lie within the bounds that the model takes for granted."""
    return selected(trials, np.isfinite(density.log_joint(trials)) & ~density.leaves_unstated(inside, trials))
