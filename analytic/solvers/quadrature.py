"""Adaptive quadrature of a density over one to three real variables.

The trapezoid rule converges geometrically on a smooth density that decays. Its lattice is laid over the modes that
a search finds, and its steps halve until the integral settles.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import product
from typing import Self

import numpy as np
from numpy.typing import NDArray
from scipy import special

from analytic.inputs import Array, ImproperError, InputError
from analytic.solvers.lattice import MAX_NODES, Indices, Lattice
from analytic.solvers.modes import NEGLIGIBLE, LogDensity, Scan, Search

TOLERANCE = 2e-3
"""The most that doubling the step may change the integral. The error that remains is about its square, or less."""

_MOMENT_TOLERANCE = 1e-2  # The same for a moment, whose integrand lies further out, where nodes are sparser.
_MAX_EDGE_MASS = 1e-4
_MAX_NODES_FOR_MOMENTS = 50_000  # Beyond this, a moment that has not settled is given up, and the rest kept.
_THINNING_ERROR = 1e-5
# Ripples that the lattice does not resolve make one alternating sum small by luck, but seldom three.
_NEAR_ALTERNATING = np.pi * np.array([1.0, 0.97, 0.94])
_FINE_POINTS = 200_000  # In a marginal's table.


@dataclass(frozen=True)
class Quadrature:
    """Nodes and weights that stand in for a density.

    Attributes
    ----------
    nodes
        The points, one a row.
    log_weights
        The logs of their weights, which sum to one.
    log_integral
        The log of the density's integral.
    error
        How much that changes when a step is doubled: far more than the error that remains. Where the modes never
        end, it is at least the mass of those left out.
    mode
        Where the density is highest.
    indices, on_edge
        Each node's position in the lattice, and whether it borders on ground not covered.
    """

    nodes: Array
    log_weights: Array
    log_integral: float
    error: float
    mode: Array
    indices: Indices
    on_edge: NDArray[np.bool_]

    @property
    def weights(self) -> Array:
        """The nodes' weights."""
        return np.exp(self.log_weights)

    @property
    def edge_mass(self) -> float:
        """The weight on nodes that border on ground not covered."""
        return float(self.weights[self.on_edge].sum())

    def tilted(self, tilt: Array) -> Array:
        """The weights of the density times exp(tᵀu), for t the ``tilt``."""
        return np.asarray(special.softmax(self.log_weights + self.nodes @ tilt))

    def resolves(self, tilt: Array) -> bool:
        """Whether the nodes are wide enough and fine enough to give E[exp(tᵀu)], for t the ``tilt``."""
        weights = self.tilted(tilt)
        is_contained = weights[self.on_edge].sum() <= _MAX_EDGE_MASS
        return bool(is_contained and max(_doubling_errors(self.indices, weights).values()) <= _MOMENT_TOLERANCE)

    def thinned(self, tilts: Sequence[Array]) -> Self:
        """The same rule on fewer nodes, as far as that costs these ``tilts`` no accuracy that matters."""
        errors = [pair for tilt in tilts for pair in _doubling_errors(self.indices, self.tilted(tilt)).items()]
        along: set[int] = set()
        for axis in range(self.nodes.shape[1]):
            if all(error <= _THINNING_ERROR for axes, error in errors if set(axes) <= along | {axis}):
                along.add(axis)
        if not along:
            return self
        factors = np.array([2 if axis in along else 1 for axis in range(self.nodes.shape[1])])
        kept = (self.indices % factors == 0).all(axis=1)
        return replace(
            self,
            nodes=self.nodes[kept],
            log_weights=special.log_softmax(self.log_weights[kept]),
            indices=self.indices[kept] // factors,
            on_edge=self.on_edge[kept],
        ).thinned(tilts)

    def marginal(self, axis: int) -> tuple[Array, Array, Array]:
        """A fine grid along one variable, with its density and its distribution function there."""
        from scipy import integrate, interpolate

        indices, first, inverse = np.unique(self.indices[:, axis], return_index=True, return_inverse=True)
        values, mass = self.nodes[first, axis], np.bincount(inverse, self.weights)
        log_mass = np.log(np.maximum(mass, mass.max() * np.exp(-NEGLIGIBLE - 5)))
        fineness = int(np.clip(_FINE_POINTS // len(indices), 4, 100))
        pieces, total = [], 0.0
        # Within a run of adjacent nodes, the masses are samples of a smooth density of the index.
        for run in np.split(np.arange(len(indices)), np.flatnonzero(np.diff(indices) > 1) + 1):
            if len(run) > 1:
                fine = np.linspace(run[0], run[-1], fineness * (len(run) - 1) + 1)
                # The values grow exponentially along a tail, where a spline would swing.
                position = interpolate.CubicSpline(run, np.arcsinh(values[run] - self.mode[axis]))
                density = np.exp(interpolate.CubicSpline(run, log_mass[run])(fine))
                cumulative = total + integrate.cumulative_trapezoid(density, fine, initial=0)
                slope = np.cosh(position(fine)) * position(fine, 1)
                pieces.append([self.mode[axis] + np.sinh(position(fine)), density / slope, cumulative])
                total = cumulative[-1]
        grid, density, cumulative = np.hstack(pieces)
        return grid, density / total, cumulative / total


def integrate(log_density: LogDensity, scans: Sequence[Scan], tilts: Sequence[Array] = ()) -> Quadrature:
    """Integrate a density p(u).

    Parameters
    ----------
    log_density
        log p, which need not be normalised.
    scans
        Where to look for modes, for each variable.
    tilts
        Vectors t for which the nodes should also give E[exp(tᵀu)]. ``Quadrature.resolves`` says whether they do.

    Returns
    -------
    Quadrature

    Raises
    ------
    ImproperError
        If the mass reaches ground where the density cannot be computed.
    InputError
        If the density has too many modes, or is too rough, for the integral to settle.
    """
    search = Search(log_density, scans)
    all_tilts = np.array([np.zeros(len(scans)), *tilts])
    # A moment may owe most to ground that is far from any mode.
    tilted = search.log_masses[:, None] + search.points @ all_tilts.T
    is_heavy = (tilted > tilted.max(axis=0) - NEGLIGIBLE).any(axis=1)
    seeds = np.vstack([search.points[is_heavy], *(mode.point for mode in search.modes)])
    lattice = Lattice(log_density, search.modes, np.array([scan.typical for scan in scans]), all_tilts)
    mode = search.highest_point()
    while True:
        lattice.grow(seeds)
        found = _rule(lattice, mode)
        if found.edge_mass > _MAX_EDGE_MASS:
            raise ImproperError(
                f"{found.edge_mass:.2%} of the hyperparameters' posterior borders on values where the model cannot "
                "be solved, so it cannot be integrated. Choose priors that keep away from zero and infinity."
            )
        coarse = _coarse_axes(found, all_tilts[:1], TOLERANCE)
        if coarse and len(found.nodes) * 2 ** len(coarse) > MAX_NODES:
            raise InputError(
                f"The hyperparameters' posterior is too rough to integrate: on {len(found.nodes):,} nodes the "
                f"evidence is still uncertain by {found.error:.1%}. Narrow the priors, or fix one hyperparameter."
            )
        if not coarse:
            coarse = _coarse_axes(found, all_tilts[1:], _MOMENT_TOLERANCE)
            if not coarse or len(found.nodes) * 2 ** len(coarse) > _MAX_NODES_FOR_MOMENTS:
                return replace(found, error=max(found.error, search.unfound))
        lattice.halve(coarse)


def _rule(lattice: Lattice, mode: Array) -> Quadrature:
    log_masses = lattice.log_masses
    log_integral, solved = float(special.logsumexp(log_masses)), np.isfinite(log_masses)
    indices, log_weights = lattice.indices[solved], log_masses[solved] - log_integral
    error = max(_doubling_errors(indices, np.exp(log_weights)).values())
    return Quadrature(lattice.points(indices), log_weights, log_integral, error, mode, indices, lattice.on_edge[solved])


def _doubling_errors(indices: Indices, weights: Array) -> dict[tuple[int, ...], float]:
    """For each set of axes, the relative change from keeping every other node, as on a chessboard.

    Sets of several axes show a ridge that runs diagonally between the nodes.
    """
    errors = {}
    for chosen in product((False, True), repeat=indices.shape[1]):
        if axes := tuple(np.flatnonzero(chosen).tolist()):
            phases = np.outer(_NEAR_ALTERNATING, indices[:, axes].sum(axis=1))
            errors[axes] = float(np.abs(np.exp(1j * phases) @ weights).max())
    return errors


def _coarse_axes(rule: Quadrature, tilts: Array, tolerance: float) -> list[int]:
    """The axes whose steps must halve. Finer steps cannot help an integrand that is cut off at an edge."""
    coarse: set[int] = set()
    for weights in map(rule.tilted, tilts):
        if weights[rule.on_edge].sum() <= _MAX_EDGE_MASS:
            errors = _doubling_errors(rule.indices, weights)
            for axes in sorted(errors, key=len):
                if errors[axes] > tolerance and not coarse.intersection(axes):
                    coarse.update(axes)
    return sorted(coarse)
