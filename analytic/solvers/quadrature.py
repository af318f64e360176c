"""Adaptive quadrature of a density over one to three real variables.

The trapezoid rule converges geometrically on a smooth density that decays. The lattice is centred on the
mode, scaled by the curvature there and stretched by sinh to reach long tails. It grows outwards only where
there is mass, and its step halves until the integral settles.
"""

from collections.abc import Callable
from dataclasses import dataclass
from itertools import product

import numpy as np
from scipy import special

from analytic.inputs import Array, ImproperError, InputError

LogDensity = Callable[[Array], Array]
"""From points, one a row, to their log densities; −inf where there is none."""

_NEGLIGIBLE = 20.0  # A node this far below the highest, in log mass, is not grown from.
_STRETCH = 3.0  # The lattice is even for about this many sds, then widens.
_FIRST_STEP = {1: 0.2, 2: 0.35, 3: 0.7}  # In sds, by the number of variables.
_MAX_NODES = 300_000
_MAX_EDGE_MASS = 1e-4


@dataclass(frozen=True)
class Quadrature:
    """Nodes and weights that stand in for a density."""

    nodes: Array
    weights: Array
    """They sum to one."""
    log_integral: float
    error: float
    """How much the log integral changes when the step is doubled: far more than the error that remains."""
    edge_mass: float
    """The weight on nodes that border on ground not covered."""
    mode: Array

    def marginal(self, axis: int) -> tuple[Array, Array]:
        """A fine grid along one variable, and its distribution function there."""
        from scipy import integrate, interpolate

        places, index = np.unique(self.nodes[:, axis], return_inverse=True)
        mass = np.maximum(np.bincount(index, self.weights), 1e-300)
        # In units of the lattice step the masses are samples of a smooth density.
        steps, fine = np.arange(len(places)), np.linspace(0, len(places) - 1, 100 * len(places))
        log_mass = np.log(np.maximum(mass, mass.max() * np.exp(-_NEGLIGIBLE - 5)))
        density = np.exp(interpolate.CubicSpline(steps, log_mass)(fine))
        cumulative = integrate.cumulative_trapezoid(density, initial=0)
        return interpolate.CubicSpline(steps, places)(fine), cumulative / cumulative[-1]


def integrate(log_density: LogDensity, scan: Array, tolerance: float = 2e-3) -> Quadrature:
    """Integrate exp(``log_density``). Each mode must be uphill from one of the best rows of ``scan``."""
    modes, scale = _modes(log_density, scan)
    known: dict[tuple[int, ...], float] = {}
    step = _FIRST_STEP[scan.shape[1]]

    def place(index: Array) -> Array:
        return np.asarray(modes[0] + scale * _STRETCH * np.sinh(index * step / _STRETCH))

    def log_mass(index: Array) -> Array:
        return np.asarray(log_density(place(index)) + np.log(scale * np.cosh(index * step / _STRETCH)).sum(axis=1))

    while True:
        seeds = np.rint(np.arcsinh((modes - modes[0]) / scale / _STRETCH) * _STRETCH / step).astype(int)
        _grow(known, set(map(tuple, seeds.tolist())), log_mass)
        index, values = np.array(list(known)), np.array(list(known.values()))
        weights = special.softmax(values)
        # Every other node along one axis is the same rule at twice the step.
        error = max(abs(2 * weights[index[:, j] % 2 == 0].sum() - 1) for j in range(index.shape[1]))
        if error <= tolerance or len(known) * 2 ** index.shape[1] > _MAX_NODES:
            break
        step, known = step / 2, {tuple(2 * i for i in key): value for key, value in known.items()}
    on_edge = [any(known.get(near, -np.inf) == -np.inf for near in _neighbours(key)) for key in known]
    edge_mass = float(weights[on_edge].sum())
    if edge_mass > _MAX_EDGE_MASS:
        raise ImproperError(
            f"{edge_mass:.2%} of the hyperparameters' posterior borders on values where the model cannot be "
            "solved, so it cannot be integrated. Choose priors that keep away from zero and infinity."
        )
    log_integral = float(special.logsumexp(values) + index.shape[1] * np.log(step))
    kept = weights > 0
    return Quadrature(place(index[kept]), weights[kept], log_integral, float(error), edge_mass, modes[0])


def _neighbours(key: tuple[int, ...]) -> list[tuple[int, ...]]:
    return [(*key[:j], key[j] + move, *key[j + 1 :]) for j, move in product(range(len(key)), (-1, 1))]


def _grow(known: dict[tuple[int, ...], float], seeds: set[tuple[int, ...]], log_mass: LogDensity) -> None:
    """Evaluate nodes outwards from the seeds and the known nodes, until only negligible ones border."""
    frontier, top = seeds | known.keys(), -np.inf
    while frontier:
        if new := sorted(frontier - known.keys()):
            known.update(zip(new, log_mass(np.array(new)).tolist(), strict=True))
        if len(known) > 2 * _MAX_NODES:
            raise InputError("The hyperparameters' posterior is too spread out to integrate. Narrow the priors.")
        top = max(top, *(known[key] for key in frontier))
        heavy = (key for key in frontier if known[key] > top - _NEGLIGIBLE)
        frontier = {near for key in heavy for near in _neighbours(key)} - known.keys()


def _modes(log_density: LogDensity, scan: Array) -> tuple[Array, Array]:
    """The modes that carry mass, highest first, and each variable's conditional sd at the highest."""
    from scipy.optimize import minimize

    heights = log_density(scan)
    if not np.isfinite(heights).any():
        raise InputError("The model cannot be solved anywhere that the priors put their mass.")
    best = np.argsort(-heights)[: 3 * scan.shape[1]]
    climbs = [
        minimize(
            lambda point: -max(log_density(point[None])[0], -1e300),
            start,
            method="Nelder-Mead",
            options={"initial_simplex": start + np.eye(len(start) + 1, len(start), -1) / 2, "xatol": 1e-3},
        )
        for start in scan[best[np.isfinite(heights[best])]]
    ]
    climbs.sort(key=lambda climb: climb.fun)
    modes = np.array([climb.x for climb in climbs if climb.fun < climbs[0].fun + _NEGLIGIBLE])
    scale = np.full(scan.shape[1], 0.01)
    for _ in range(3):
        drop = -2 * climbs[0].fun - log_density(modes[0] + np.diag(scale)) - log_density(modes[0] - np.diag(scale))
        scale = np.minimum(scale / np.sqrt(np.clip(drop, 1e-4, 1e4)), 1.0)
    return modes, scale
