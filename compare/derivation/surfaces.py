"""Shares and positive definite matrices: one, or an array of independent ones."""

from dataclasses import replace

import numpy as np

from analytic.inputs import Array
from compare.claims.adapters import as_law
from compare.claims.families.base import JointFamily
from compare.claims.families.table import FAMILIES
from compare.claims.laws import Generator, Space
from compare.densities.values import Indices
from compare.densities.variables import Variable
from compare.derivation.bounds import Bounds
from compare.derivation.confirming import Derived, confirm_law
from compare.derivation.peaks import Axes, find_peaks
from compare.derivation.regression import Rounding, regress
from compare.derivation.slices import NotDerived, Reason, Slice

MAX_STATISTICS = 3_000
_SPARE_POINTS, _REMOTE = 16, 24
_FITTED_LOG_SPREAD, _REMOTE_LOG_SPREAD = 2.0, 9.0
_MAX_RESCALINGS = 6
_FAR_BELOW = 100.0  # In nats.
_PER_NAT = 1e-9  # A matrix's rounding grows with its condition number, which differs from point to point.
_LEAST_MARGIN = 1e-7
_LEAST_SHARE = 1e-6  # A smaller one would be lost where a model works it out as one less the others.


def derive_on_surface(part: Slice, rng: Generator, preferred: str = "") -> Derived:
    """Regress each block's log density on the statistics of each family that lives on its space."""
    variable = part.variable
    block = _block_of(variable)
    if block.size > MAX_STATISTICS:
        raise NotDerived(Reason.TOO_LARGE)
    blocks = np.arange(part.size).reshape(-1, block.size)
    for entries in blocks if variable.space is Space.POSITIVE_DEFINITE else ():
        _find_scales(part, entries, block)
    families = [f for f in FAMILIES if isinstance(f, JointFamily) and f.space is variable.space]
    reason = Reason.NO_FAMILY
    for family in sorted(families, key=lambda family: family.name != preferred):
        try:
            each = [_fit(part, entries, block, family, rng) for entries in blocks]
            law = as_law(each if variable.shape != block.shape else each[0], variable.name)
            remote = points_around(part.point, variable, np.geomspace(1, _REMOTE_LOG_SPREAD, _REMOTE), rng)
            return confirm_law(part, law, remote, rng)
        except NotDerived as failure:
            reason = failure.reason if reason is Reason.NO_FAMILY else reason
    raise NotDerived(reason)


def _find_scales(part: Slice, entries: Indices, block: Variable) -> None:
    """Rescale a matrix's rows and columns to the data's units, from however far off they are."""
    order = block.shape[0]
    axes = Axes(Bounds(np.zeros(order), np.full(order, np.inf)), False, part.precision)
    for _ in range(_MAX_RESCALINGS):
        matrix = part.part(entries, block)

        def rescaled(factors: Array, start: Array = matrix.point) -> Array:
            return np.asarray(start * (factors[:, :, None] * factors[:, None, :]).reshape(len(factors), -1))

        def log_density(factors: Array, matrix: Slice = matrix) -> Array:
            return matrix.height(rescaled(factors))

        scales = replace(
            matrix, variable=Variable("", (order,)), log_density=log_density, point=np.ones(order), gradient=None
        )
        factors, before = axes.value(find_peaks(scales, axes).centre), part.here()
        part.move_to(_with(part.point, entries, rescaled(factors[None])[0]))
        if part.here() < before + _FAR_BELOW:
            break


def _with(point: Array, entries: Indices, values: Array) -> Array:
    changed = point.copy()
    changed[entries] = values
    return changed


def _fit(part: Slice, entries: Indices, block: Variable, family: JointFamily, rng: Generator) -> object:
    """One block's distribution. A matrix is fitted again from a draw, so that its narrow directions get digits."""
    for _ in range(2 if block.space is Space.POSITIVE_DEFINITE else 1):
        one = part.part(entries, block)
        if block.space is Space.SIMPLEX:  # The statistics are logs, and as well conditioned here as anywhere.
            one.point = np.full(block.size, 1 / block.size)
        count = family.statistics(one.point.reshape(1, *block.shape)).shape[1]
        spreads = np.geomspace(0.3, _FITTED_LOG_SPREAD, count + count // 4 + _SPARE_POINTS)
        points = points_around(one.point, block, spreads, rng)
        heights = one.heights_of(points.__getitem__, len(points)) - one.here()
        rounding = Rounding.measure(one.height, one.point, points[0] - one.point, points[-1], part.arithmetic_precision)
        allowed = rounding.allowed(heights) + _PER_NAT * np.abs(heights).max()
        found = regress(family.statistics(points.reshape(-1, *block.shape))[None], heights[None], allowed[None])
        if not found.fits[0]:
            raise NotDerived
        natural, margin = found.natural[0], _LEAST_MARGIN * (block.space is Space.SIMPLEX or np.arange(count) == 0)
        try:
            # A concentration that rounding cannot tell from its least value is an improper density.
            *_, distribution = (family.from_natural(natural + change) for change in (margin, -margin, 0.0))
            draw = as_law(distribution, block.name).sample(1, rng)[0]
        except ValueError:
            raise NotDerived from None
        part.move_to(_with(part.point, entries, draw))
    return distribution


def _block_of(variable: Variable) -> Variable:
    """One simplex, or one matrix, of a variable that may hold an array of them."""
    shape = variable.shape[-1:] if variable.space is Space.SIMPLEX else variable.shape[-2:]
    return Variable(variable.name, shape, variable.space)


def points_around(point: Array, variable: Variable, log_spreads: Array, rng: Generator) -> Array:
    """A point of the variable's space for each spread, up to e to that power times larger or smaller in each part."""
    block = _block_of(variable)
    return np.hstack([_around(one, block, log_spreads[:, None], rng) for one in point.reshape(-1, block.size)])


def _around(point: Array, block: Variable, spreads: Array, rng: Generator) -> Array:
    count = len(spreads)
    if block.space is Space.SIMPLEX:
        shares = np.maximum(point, _LEAST_SHARE) * np.exp(spreads * rng.uniform(-1, 1, (count, block.size)))
        return np.asarray(shares / shares.sum(axis=1, keepdims=True))
    order = block.shape[0]
    turns = np.linalg.qr(rng.standard_normal((count, order, order))).Q
    # The axes differ by less than the whole matrix does, so that it stays well conditioned.
    logs = spreads * rng.uniform(-1, 1, (count, 1)) + np.minimum(spreads, 2.0) * rng.uniform(-1, 1, (count, order))
    factors = np.linalg.cholesky(point.reshape(block.shape)) @ (turns * np.exp(logs / 2)[:, None, :])
    matrices = factors @ factors.mT
    return np.reshape((matrices + matrices.mT) / 2, (count, -1))
