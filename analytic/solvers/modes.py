"""The search for every mode of a density over one to three real variables.

It scans a line along each variable and a coarse grid across them, climbs from the local maxima that it sees, and
scans again through the best mode. A wide, low plateau can hold more mass than a peak, so it ranks points by their
density times the width of ground that they stand for.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from itertools import product
from typing import NamedTuple, TypeAlias

import numpy as np
from scipy import special

from analytic.inputs import Array, InputError

LogDensity: TypeAlias = Callable[[Array], Array]
"""From points, one a row, to their log densities; −inf where there is none."""

NEGLIGIBLE = 20.0
"""Ground whose log mass is this far below the best's does not count."""
STRETCH = 3.0
"""Spacing is even for about this many units around a centre, and then grows with the distance."""
MAX_CLIMBS = 500
"""From one line or grid."""

_PATIENCE = 4  # Climbs in a row that find nothing new, after which the unpromising starts are dropped.
_ROUNDS = 4  # Of lines through the best mode, if each finds a better one.
_PEAKS_IN_GRID = 3  # Of each variable's line.
_SAME_MODE = 3.0  # In sds.
_MAX_UNFOUND = 2e-3  # The share of the mass that may be left to modes beyond the last one climbed.


@dataclass(frozen=True)
class Scan:
    """Where to look along one variable."""

    typical: float
    """A value at which the other variables' effects can be seen."""
    line: Array
    """Sorted values, so close that a mode cannot hide between two of them."""
    grid: Array
    """A few values, to be crossed with the other variables'."""
    ripple: Callable[[float], float] | None = None
    """The spacing that the density needs near a value, if it oscillates."""

    def width(self, values: Array) -> Array:
        """How much ground a point stands for: a unit near ``typical``, and more with the distance from it."""
        return np.hypot(1.0, (values - self.typical) / STRETCH)

    def spacing(self, value: float) -> float:
        """The size of a climb's first step from ``value``."""
        smooth = float(self.width(np.asarray(value))) / 2
        return smooth if self.ripple is None else min(smooth, self.ripple(value))


class Mode(NamedTuple):
    """A peak, with each variable's sd there given the others, and roughly the log of its mass."""

    point: Array
    scale: Array
    log_mass: float


class Search:
    """The modes of a density, heaviest first, and all the points that were scanned on the way.

    Parameters
    ----------
    log_density
        It need not be normalised.
    scans
        One for each variable.

    Raises
    ------
    InputError
        If the density is zero wherever it was tried, or has too many modes.
    """

    def __init__(self, log_density: LogDensity, scans: Sequence[Scan]) -> None:
        self._log_density, self._scans = log_density, scans
        self.modes: list[Mode] = []
        self.unfound = 0.0
        """Roughly the share of the mass in modes beyond the last one climbed."""
        self.points, self.log_masses = np.empty((0, len(scans))), np.empty(0)

        typical = np.array([scan.typical for scan in scans])
        lines = [self._scan_line(typical, axis) for axis in range(len(scans))]
        if len(scans) > 1:
            best_on_lines = [starts[:_PEAKS_IN_GRID, axis] for axis, (starts, _) in enumerate(lines)]
            self._climb_from(*self._scan_grid(best_on_lines))
        for axis, line in enumerate(lines):
            self._climb_from(*line, along=axis)
        if not self.modes:
            raise InputError("The model cannot be solved anywhere that the priors put their mass.")
        for _ in range(_ROUNDS if len(scans) > 1 else 0):
            best = self.modes[0]
            for axis in range(len(scans)):
                self._climb_from(*self._scan_line(best.point, axis), along=axis)
            if self.modes[0] is best:
                break

    def highest_point(self) -> Array:
        """Where the density itself peaks, found to more digits than the search needs."""
        points = np.array([mode.point for mode in self.modes])
        mode = self.modes[int(np.argmax(self._log_density(points)))]
        return _climb(self._log_density, mode.point, mode.scale / 2, precision=1e-3)

    def _log_mass(self, points: Array) -> Array:
        widths = [scan.width(values) for scan, values in zip(self._scans, points.T, strict=True)]
        return np.asarray(self._log_density(points) + np.log(widths).sum(axis=0))

    def _visit(self, points: Array) -> Array:
        log_masses = self._log_mass(points)
        self.points, self.log_masses = np.vstack([self.points, points]), np.append(self.log_masses, log_masses)
        return log_masses

    def _scan_line(self, through: Array, axis: int) -> tuple[Array, int]:
        """The local maxima along one variable, most promising first, and how many may rival the best."""
        from scipy import ndimage

        scan = self._scans[axis]
        points = np.tile(through, (len(scan.line), 1))
        points[:, axis] = scan.line
        heights = self._visit(points)
        peaks = np.flatnonzero(_is_local_maximum(heights))
        narrowness = np.log([scan.spacing(value) / scan.width(value) for value in scan.line[peaks]])
        # A parabola's top lies above its highest sample by less than a quarter of the fall to the next samples.
        fall = heights[peaks] - ndimage.minimum_filter1d(heights, 5, mode="nearest")[peaks]
        seen = heights[peaks] + narrowness
        may_rival = seen + fall / 4 > seen.max(initial=-np.inf) - NEGLIGIBLE
        return points[peaks[np.lexsort((-seen, ~may_rival))]], int(may_rival.sum())

    def _scan_grid(self, more_values: Sequence[Array]) -> tuple[Array, int]:
        """The same, on the grid that crosses the variables."""
        axes = [np.union1d(scan.grid, more) for scan, more in zip(self._scans, more_values, strict=True)]
        points = np.array(list(product(*axes)))
        heights = self._visit(points)
        peaks = np.flatnonzero(_is_local_maximum(heights.reshape([len(axis) for axis in axes])))
        return points[peaks[np.argsort(-heights[peaks])]], 0

    def _climb_from(self, starts: Array, promising: int, along: int | None = None) -> None:
        """Climb from each of the first ``promising`` starts, and from the later ones while that pays."""
        fruitless = 0
        for index, start in enumerate(starts):
            if index >= promising and fruitless >= _PATIENCE:
                return
            if index == MAX_CLIMBS:
                self._refuse_if_modes_go_on()
                return
            steps = np.array([scan.spacing(value) for scan, value in zip(self._scans, start, strict=True)])
            if along is not None and any(abs(mode.point - start)[along] < steps[along] for mode in self.modes):
                continue
            is_new = self._keep(_climb(self._log_mass, start, steps, precision=0.1), steps)
            fruitless = 0 if is_new else fruitless + 1

    def _keep(self, point: Array, steps: Array) -> bool:
        """Record the mode at ``point``, if it is a new one that carries mass."""
        if any((abs(mode.point - point) < _SAME_MODE * mode.scale).all() for mode in self.modes):
            return False
        scale = self._conditional_sds(point, steps)
        log_mass = float(self._log_density(point[None])[0] + np.log(scale).sum())
        ranked = sorted([*self.modes, Mode(point, scale, log_mass)], key=lambda mode: -mode.log_mass)
        self.modes = [mode for mode in ranked if mode.log_mass > ranked[0].log_mass - NEGLIGIBLE]
        return log_mass > ranked[0].log_mass - NEGLIGIBLE

    def _conditional_sds(self, point: Array, steps: Array) -> Array:
        """How far each variable can move either way before the log mass has fallen by a half, on average."""
        height, scale = self._log_mass(point[None])[0], steps / 50
        for _ in range(4):
            fall = 2 * height - self._log_mass(point + np.diag(scale)) - self._log_mass(point - np.diag(scale))
            scale = np.minimum(scale / np.sqrt(np.clip(fall, 1e-4, 1e4)), 2 * steps)
        return scale

    def _refuse_if_modes_go_on(self) -> None:
        """If the lighter half of the modes found still matters, so do those that were not reached.

        A period's k-th alias has a mass of about 1/k² or, under a wider prior, rather more. What lies beyond the
        last one is then one or two times the lighter half.
        """
        shares = special.softmax([mode.log_mass for mode in self.modes])
        if len(shares) > MAX_CLIMBS // 10:
            self.unfound = 2 * float(shares[len(shares) // 2 :].sum())
        if self.unfound > _MAX_UNFOUND:
            raise InputError(
                f"The hyperparameters' posterior is spread over more than {len(shares)} modes, so it cannot be "
                "integrated. Narrow the priors; for a period, keep it away from values shorter than the rows' spacing."
            )


def _is_local_maximum(heights: Array) -> Array:
    """Whether each entry is finite, and no lower than its neighbours along every axis."""
    from scipy import ndimage

    neighbours = ndimage.generate_binary_structure(heights.ndim, 1)
    highest = ndimage.maximum_filter(heights, footprint=neighbours, mode="nearest")
    return np.asarray(np.isfinite(heights) & (heights == highest))


def _climb(height: LogDensity, start: Array, steps: Array, precision: float) -> Array:
    """The local maximum above ``start``, to ``precision`` in its first ``steps`` and in its own sds."""
    from scipy.optimize import minimize

    def depth(moves: Array) -> float:
        return -max(float(height((start + steps * moves)[None])[0]), -1e300)

    simplex = np.eye(len(start) + 1, len(start), -1)
    options = {"initial_simplex": simplex, "xatol": precision, "fatol": precision**2}
    return np.asarray(start + steps * minimize(depth, simplex[0], method="Nelder-Mead", options=options).x)
