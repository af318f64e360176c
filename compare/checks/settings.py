"""The settings of the other variables at which full conditionals are tested."""

from collections.abc import Sequence
from contextlib import suppress
from typing import NamedTuple

import numpy as np

from analytic.inputs import Array
from compare.checks import points
from compare.checks.blocks import Block
from compare.checks.gaps import UNDERFLOW
from compare.claims.claim import Values
from compare.densities.coordinates import Coordinates
from compare.densities.exploring import explore, find_support
from compare.densities.log_density import LogDensity
from compare.densities.values import count_points, joined, repeated, selected

_TYPICAL, _UNUSUAL = 6, 10
_MOST_WARM_UP, _SEARCH_SWEEPS = 20, 6
_SMALL = 80  # In entries.
_TAIL_PAIRS, _STEPS = 4, 200
_LIKELY = 14.0  # In nats below the typical settings.


class Setting(NamedTuple):
    """Values for all the variables."""

    point: Values
    is_likely: bool
    """Whether a sampler could well come here, so that a conditional must be defined."""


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
        moved = point | selected(spare, [index])
        point = _sweep(density, blocks, moved if np.isfinite(density.log_joint(moved)[0]) else point, rng)[0]
        typical.append(point)
    unusual = _unusual(density, joined(*typical), rng)
    depths = np.min(density.log_joint(joined(*typical))) - density.log_joint(unusual)
    kept = rng.permutation(np.flatnonzero(np.isfinite(depths) & (depths < UNDERFLOW)))[:_UNUSUAL]
    return [
        *(Setting(point, True) for point in typical),
        *(Setting(selected(unusual, [index]), bool(depths[index] < _LIKELY)) for index in kept),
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
            moved = point | (draw if draw.keys() <= point.keys() else _split(draw[block.label], block, point))
            if not has_density or np.isfinite(density.log_joint(moved)[0]):
                point = moved
                drawn.update(block.names)
    return point, drawn


def _split(draw: Array, block: Block, point: Values) -> Values:
    ends = np.cumsum([point[name].size for name in block.names])
    return dict(zip(block.names, np.split(draw, ends[:-1], axis=1), strict=True))


def _unusual(density: LogDensity, typical: Values, rng: np.random.Generator) -> Values:
    coordinates, last = Coordinates(density.variables, typical), selected(typical, [-1])
    own = coordinates.of(typical)[::-1]
    found = [coordinates.values(points.tails(own, _TAIL_PAIRS, rng))]
    for name, variable in density.variables.items():
        if not variable.is_discrete:
            found.append(last | {name: -last[name]})
        elif variable.size > 1:
            found += [
                last | {name: np.full_like(last[name], end)} for end in (typical[name].min(), typical[name].max())
            ]
        else:
            values = last[name] + np.arange(-_STEPS, _STEPS + 1)[:, None]
            beyond = repeated(last, len(values)) | {name: values}
            is_possible = np.isfinite(density.log_joint(beyond)) & ~density.leaves_unstated(typical, beyond)
            found += [last | {name: end[None]} for end in values[is_possible][[0, -1]]] if is_possible.any() else []
    return joined(*found)
