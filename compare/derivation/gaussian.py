"""The multivariate normal, read off second differences.

A quadratic's differences are exact at any step, so steps are long and rounding counts for little. Each pass works
along the axes that the last one found, where even an ill-conditioned precision is near the identity.
"""

from dataclasses import replace
from typing import NamedTuple

import numpy as np
from scipy import linalg, stats

from analytic import Gaussian
from analytic.distributions.covariances import Factored, InverseFactored
from analytic.inputs import Array
from compare.claims.adapters import as_law
from compare.claims.laws import Generator
from compare.densities.values import Indices
from compare.derivation.confirming import Derived, confirm_law
from compare.derivation.regression import Rounding, regress, require_resolved
from compare.derivation.slices import FARTHEST, NotDerived, Reason, Slice

MAX_DENSE, MAX_BANDS, MAX_ENTRIES = 1_000, 8, 5_000
"""Up to MAX_DENSE entries may all depend on each other. Of more, each may on its MAX_BANDS neighbours either side."""
_MAX_PASSES = 8
_GRADIENT_PAYS = 100  # Entries. With fewer, building a gradient takes longer than the differences that it saves.
_STEP = 100.0  # In sds, and more where the log density is large.
_SETTLED = 0.01  # A pass that changes the precision by less has left only rounding in it.
_UNCORRELATED = 1e-11
_CHECKS_FAIL = 1e5  # In sds. So far out, rounding can trip a model's own checks, such as that a sum is zero.
_LINES, _LINE_POINTS, _WIDTHS_OUT = 2, 12, 1e8


class Quadratic(NamedTuple):
    """A Gaussian with the precision RᵀR."""

    mean: Array
    upper: Array
    """R, which is upper triangular."""

    def distribution(self, shape: tuple[int, ...], preferred: str = "") -> object:
        """``stats.norm`` if the entries are independent, or else ``analytic.Gaussian``."""
        off_diagonal = np.abs(np.triu(self.upper, 1)).max(axis=1) / self.upper.diagonal()
        if (off_diagonal < _UNCORRELATED).all() and preferred != "MvNormal":
            return stats.norm(self.mean.reshape(shape)[()], 1 / self.upper.diagonal().reshape(shape))
        return Gaussian(mean=self.mean, cov=InverseFactored(self.upper))

    def draws(self, lengths: Array, rng: Generator) -> Array:
        """A draw for each length, with its distance from the mean multiplied by that."""
        white = rng.standard_normal((len(self.mean), len(lengths))) * lengths
        return np.asarray(self.mean + linalg.solve_triangular(self.upper, white, check_finite=False).T)


def derive_gaussian(part: Slice, rng: Generator, preferred: str = "") -> Derived:
    """The Gaussian that the slice is."""
    found = fit_quadratic(part, rng)
    remote = np.vstack([found.draws(np.geomspace(3, 1e6, 12), rng), np.zeros(part.size)])
    return confirm_law(part, as_law(found.distribution(part.variable.shape, preferred), ""), remote, rng)


def derive_singular_gaussian(part: Slice, rng: Generator) -> Derived:
    """The Gaussian on a flat surface, such as effects that sum to zero. A curved surface fails the confirmation."""
    chart = part.variable.chart
    start = chart.to_free(part.point[None])[0]
    if not np.isfinite(start).all():
        raise NotDerived
    in_chart = replace(part, log_density=lambda free: part.height(chart.from_free(free)), point=start, gradient=None)
    found = fit_quadratic(in_chart, rng)
    origin, *ends = chart.from_free(np.vstack([np.zeros(len(start)), np.eye(len(start))]))
    factor = linalg.solve_triangular(found.upper, np.array(ends) - origin, trans="T").T
    if not np.isfinite(factor).all():
        raise NotDerived
    distribution = Gaussian(mean=chart.from_free(found.mean[None])[0], cov=Factored(factor))
    remote = chart.from_free(found.draws(np.geomspace(3, 1e3, 8), rng))
    return confirm_law(part, as_law(distribution, ""), remote, rng)


def fit_quadratic(part: Slice, rng: Generator) -> Quadratic:
    """The quadratic that the slice is along some lines. It is still to be confirmed."""
    if part.size > MAX_ENTRIES:
        raise NotDerived(Reason.TOO_LARGE)
    sds = _conditional_sds(part)
    if part.size > 20:  # The passes would cost far more than this.
        _require_quadratic(part, sds, rng)
    upper, axes = np.diag(1 / sds), np.diag(sds)
    for _ in range(_MAX_PASSES):
        slope, precision = _differences(part, axes, rng)
        factor = _cholesky(precision)
        upper, axes = factor @ upper, linalg.solve_triangular(factor, axes, trans="T")
        move = linalg.solve_triangular(factor, slope, trans="T")
        mean = part.point + move @ axes
        if not (np.abs(mean) < FARTHEST).all():
            raise NotDerived
        if part.height(mean[None])[0] > part.here() - 1:
            part.point = mean
        if np.abs(precision - np.eye(part.size)).max() < _SETTLED and np.abs(move).max() < _STEP:
            require_resolved(_require_quadratic(part, 1 / np.linalg.norm(upper, axis=0), rng).at_peak)
            return Quadratic(mean, upper)
    require_resolved(part.arithmetic_precision * abs(part.here()))
    raise NotDerived


def second_differences(part: Slice, steps: Array) -> Array:
    """How far below the present point the heights lie, in sum, a step to either side along each entry."""
    return np.asarray((part.here() - part.entrywise(part.point + np.outer([-1, 1], steps))).sum(axis=0))


def _conditional_sds(part: Slice) -> Array:
    steps, sds = np.maximum(np.abs(part.point), 1.0), np.full(part.size, np.nan)
    least = 1e6 * part.arithmetic_precision * (1 + abs(part.here()))
    while (is_open := np.isnan(sds)).any():
        falls = second_differences(part, np.where(is_open, steps, np.nan))
        if (steps > FARTHEST).any() or np.isinf(falls).any():
            raise NotDerived
        sds = np.where(falls > least, steps / np.sqrt(falls), sds)
        steps = np.where(is_open, steps * 1e4, steps)
    return sds


def _rounding(part: Slice, direction: Array) -> Rounding:
    near, far = part.point + direction, part.point + 1e4 * direction
    return Rounding.measure(part.height, near, direction, far, part.arithmetic_precision)


def _require_quadratic(part: Slice, sds: Array, rng: Generator) -> Rounding:
    """Near its mode every posterior is quadratic, so the lines run from there to far past the prior's scale."""
    here = part.here()
    for _ in range(_LINES):
        direction = sds * rng.standard_normal(part.size) / np.sqrt(part.size)
        rounding = _rounding(part, direction)
        lengths = _WIDTHS_OUT ** ((np.arange(_LINE_POINTS) + rng.random((2, _LINE_POINTS))) / _LINE_POINTS)
        steps = np.r_[0.0, -lengths[0], lengths[1]]
        heights = part.height(part.point + np.outer(steps, direction)) - here
        heights[np.isinf(heights) & (np.abs(steps) > _CHECKS_FAIL)] = np.nan
        # A step is rounded as the point that it is added to is.
        blur = part.precision * np.abs(part.point / sds).sum() * np.sqrt(1 + np.abs(heights))
        if not regress(np.c_[steps, steps**2][None], heights[None], (rounding.allowed(heights) + blur)[None]).fits[0]:
            raise NotDerived
    return rounding


def _differences(part: Slice, axes: Array, rng: Generator) -> tuple[Array, Array]:
    """The slope and the precision along the rows of ``axes``.

    The precision is filled in band by band, until it accounts for the curvature along random directions.
    """
    size, here = part.size, part.here()
    step = _STEP * float(np.sqrt(1 + abs(here)))

    def rise(first: Indices, second: Indices, weight: float) -> Array:
        def rows(numbers: Indices) -> Array:
            return np.asarray(part.point + step * (axes[first[numbers]] + weight * axes[second[numbers]]))

        return (part.heights_of(rows, len(first)) - here) / step**2

    entries = np.arange(size)
    ahead, behind = rise(entries, entries, 0.0), rise(entries, entries, -2.0)
    precision = np.diag(-(ahead + behind))
    mixes = rng.uniform(0.5, 1.5, (2, size)) * rng.choice([-1, 1], (2, size))
    heights = part.height(part.point + step * np.vstack([mixes, -mixes]) @ axes) - here
    curvatures = -(heights[:2] + heights[2:]) / step**2
    allowed = 3 * _rounding(part, mixes[0] @ axes / np.sqrt(size)).allowed(np.abs(heights).max()) / step**2

    def is_complete() -> bool:
        return bool((np.abs(((mixes @ precision) * mixes).sum(axis=1) - curvatures) <= allowed).all())

    for offsets in np.split(np.arange(1, size), np.arange(1, MAX_BANDS + 1)):
        if not len(offsets) or is_complete():
            break
        if len(offsets) > 1 and size > MAX_DENSE:
            raise NotDerived(Reason.TOO_LARGE)
        if len(offsets) > _GRADIENT_PAYS and (dense := _precision_by_gradients(part, axes, step)) is not None:
            precision = dense
            break
        first = np.concatenate([entries[:-offset] for offset in offsets])
        second = np.concatenate([entries[offset:] for offset in offsets])
        precision[first, second] = precision[second, first] = ahead[first] + ahead[second] - rise(first, second, 1.0)
    if not np.isfinite(precision).all():
        raise NotDerived
    return (ahead - behind) * step / 2, precision


def _precision_by_gradients(part: Slice, axes: Array, step: float) -> Array | None:
    """The precision along ``axes`` from one gradient an axis, where heights would take one a pair."""
    slopes = part.gradient(part.point + step * np.vstack([np.zeros(part.size), axes])) if part.gradient else None
    if slopes is None or not np.isfinite(slopes).all():
        return None
    precision = (slopes[0] - slopes[1:]) @ axes.T / step
    return np.asarray((precision + precision.T) / 2)


def _cholesky(precision: Array) -> Array:
    """An upper factor. A direction that rounding has left flat is widened, for the next pass to measure."""
    for ridge in (0.0, 1e-12, 1e-9, 1e-6, 1e-3):
        factor, failure = linalg.lapack.dpotrf(precision + ridge * np.eye(len(precision)))
        if not failure:
            return np.asarray(factor)
    raise NotDerived
