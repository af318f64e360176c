"""A lattice that is fine at every mode of a density, coarse far from them, and filled in only where there is mass."""

from collections.abc import Sequence
from itertools import product
from typing import TypeAlias

import numpy as np
from numpy.typing import NDArray

from analytic.inputs import Array, InputError
from analytic.solvers.modes import NEGLIGIBLE, STRETCH, LogDensity, Mode

Indices: TypeAlias = NDArray[np.intp]
Key: TypeAlias = tuple[int, ...]

MAX_NODES = 300_000

_FIRST_STEP = {1: 0.2, 2: 0.35, 3: 0.7}  # In sds, by the number of variables.
_FINE_ENOUGH = 0.7  # A mode needs no nodes of its own where the others supply this much of what it asks.
_FARTHEST = 1e13  # No node lies beyond this value. A gamma prior of shape a reaches about 20/a.
_BISECTIONS = 64  # Enough to narrow any bracket to rounding.
_PLACED_AT_ONCE = 128


class Axis:
    """One variable's nodes. They are evenly spaced in a smooth coordinate, a sum of one arcsinh for each mode."""

    def __init__(self, centres: Array, scales: Array, step: float) -> None:
        self.step, self._centres, self._scales = step, centres[:1], scales[:1]
        for centre, scale in zip(centres[1:], scales[1:], strict=True):
            if self.slope(centre[None])[0] * scale < _FINE_ENOUGH:
                self._centres, self._scales = np.append(self._centres, centre), np.append(self._scales, scale)
        self._blocks: dict[tuple[int, float], Array] = {}

    def coordinate(self, values: Array) -> Array:
        """Near a lone mode, the distance from it in sds."""
        distances = (values[:, None] - self._centres) / self._scales
        return np.asarray(STRETCH * np.arcsinh(distances / STRETCH).sum(axis=1))

    def slope(self, values: Array) -> Array:
        """The coordinate's derivative."""
        return np.asarray((1 / np.hypot(self._scales, (values[:, None] - self._centres) / STRETCH)).sum(axis=1))

    def nearest(self, values: Array) -> Indices:
        """The index of the node nearest to each of ``values``."""
        return np.rint(self.coordinate(values) / self.step).astype(np.intp)

    def values(self, indices: Indices) -> Array:
        """Where the nodes with these indices lie."""
        blocks, offsets = np.divmod(indices, _PLACED_AT_ONCE)
        found = np.empty(len(indices))
        for block in np.unique(blocks).tolist():
            if (block, self.step) not in self._blocks:
                members = block * _PLACED_AT_ONCE + np.arange(_PLACED_AT_ONCE)
                self._blocks[block, self.step] = self._inverse(members * self.step)
            found[blocks == block] = self._blocks[block, self.step][offsets[blocks == block]]
        return found

    def _inverse(self, coordinates: Array) -> Array:
        middle, half = np.zeros(len(coordinates)), float(np.arcsinh(2 * _FARTHEST))
        for _ in range(_BISECTIONS):
            half /= 2
            middle += np.where(self.coordinate(np.sinh(middle)) < coordinates, half, -half)
        return np.sinh(middle)


class Lattice:
    """The nodes evaluated so far.

    Parameters
    ----------
    log_density
        It need not be normalised.
    modes
        Its peaks, heaviest first.
    typical
        A point near which the density may change within a unit, however wide its modes are.
    tilts
        One row t for each integrand exp(tᵀu) p(u) that the lattice must cover. The first is zero.
    """

    def __init__(self, log_density: LogDensity, modes: Sequence[Mode], typical: Array, tilts: Array) -> None:
        self._log_density, self._tilts = log_density, tilts
        points, scales = np.array([mode.point for mode in modes]), np.array([mode.scale for mode in modes])
        step = _FIRST_STEP[points.shape[1]]
        self.axes: list[Axis] = []
        for centres, widths, landmark in zip(points.T, scales.T, typical, strict=True):
            if widths.max() > STRETCH:  # A mode so wide lies on a plateau, which ends in a cliff.
                centres, widths = np.append(centres, landmark), np.append(widths, 1.0)
            self.axes.append(Axis(centres, widths, step))
        self._heights: dict[Key, float] = {}
        """Each node's log density, with respect to the axes' coordinates."""

    @property
    def indices(self) -> Indices:
        return np.array(list(self._heights), dtype=np.intp)

    @property
    def log_masses(self) -> Array:
        """Each node's term in the trapezoid rule."""
        return np.asarray(np.array(list(self._heights.values())) + np.log([axis.step for axis in self.axes]).sum())

    @property
    def on_edge(self) -> NDArray[np.bool_]:
        """Whether each node borders on one that was not evaluated, or could not be."""
        heights = self._heights
        return np.array([any(heights.get(near, -np.inf) == -np.inf for near in _neighbours(key)) for key in heights])

    def points(self, indices: Indices) -> Array:
        """Where the nodes with these indices lie, one a row."""
        return np.column_stack([axis.values(column) for axis, column in zip(self.axes, indices.T, strict=True)])

    def halve(self, along: Sequence[int]) -> None:
        """Halve the step of some axes. The new nodes are left for ``grow``."""
        indices = self.indices
        for axis in along:
            self.axes[axis].step /= 2
            indices[:, axis] *= 2
        self._heights = dict(zip(map(tuple, indices.tolist()), self._heights.values(), strict=True))

    def grow(self, seeds: Array) -> None:
        """Evaluate nodes outwards from the points ``seeds`` and the known nodes, until only negligible ones border."""
        nearest = np.column_stack([axis.nearest(column) for axis, column in zip(self.axes, seeds.T, strict=True)])
        frontier: set[Key] = set(map(tuple, nearest.tolist())) | self._heights.keys()
        tops = np.full(len(self._tilts), -np.inf)
        while frontier:
            keys = sorted(frontier)
            points = self.points(np.array(keys))
            is_new = np.array([key not in self._heights for key in keys])
            new_keys = [key for key, new in zip(keys, is_new, strict=True) if new]
            self._heights.update(zip(new_keys, self._height(points[is_new]).tolist(), strict=True))
            if len(self._heights) > 2 * MAX_NODES:
                raise InputError("The hyperparameters' posterior is too spread out to integrate. Narrow the priors.")
            tilted = np.array([self._heights[key] for key in keys])[:, None] + points @ self._tilts.T
            tops = np.maximum(tops, tilted.max(axis=0))
            heavy = np.flatnonzero((tilted > tops - NEGLIGIBLE).any(axis=1))
            frontier = {near for i in heavy for near in _neighbours(keys[i]) if near not in self._heights}

    def _height(self, points: Array) -> Array:
        slopes = [axis.slope(column) for axis, column in zip(self.axes, points.T, strict=True)]
        heights = self._log_density(points) - np.log(slopes).sum(axis=0)
        return np.where((np.abs(points) < _FARTHEST).all(axis=1), heights, -np.inf)


def _neighbours(key: Key) -> list[Key]:
    return [(*key[:j], key[j] + move, *key[j + 1 :]) for j, move in product(range(len(key)), (-1, 1))]
