"""The prior scale and noise of a linear model: a search along one line, after one decomposition."""

import math
from collections.abc import Collection
from typing import TypeVar

import numpy as np
from scipy.linalg import blas, lapack

from analytic.inputs import Array, InputError
from analytic.models.linear import LinearModel
from analytic.solvers.summaries import Summary, stacked

Number = TypeVar("Number", float, Array)

_GRID = np.arange(-24.0, 72.0)  # The log of the largest signal-to-noise variance ratio.
_FINE_GRID = np.arange(-24.0, 72.0, 0.05)  # For a posterior, which many weights make narrow.
_RATIOS = np.exp(_GRID)
_NEWTON_STEPS, _NEWTON_TOLERANCE = 60, 1e-8
_GRAM_RANGE = 1e-6  # Eigenvalues of a Gram matrix that span more than this have too few digits.
_UPPER_QUANTILE = 0.9


class _EvidenceCurve:
    """The evidence along ρ = (prior multiplier/σ)². y has variance σ²(1 + ρs²) in each singular direction s.

    ρ is measured so that the largest s is one. The noise follows ρ, at its best value unless it is fixed.
    """

    def __init__(self, model: LinearModel, summary: Summary, fixed: Collection[str]) -> None:
        self._model = model
        signal, self._along, self._across, self._count = _spectrum(model, summary)
        if self._count < 1 or not (self._across or self._along.any()):
            raise InputError("y does not vary around the prior mean, so there is no noise to estimate.")
        self.largest = float(signal.max())
        self._signal = signal / (self.largest or 1.0)
        self.holds_noise = "noise_sd" in fixed
        self.holds_prior = not self.largest or any(path.startswith("prior_") for path in fixed)
        self._known = (model.noise_sd if summary.log_noise is None else 1.0) ** 2

    def _noise_variance(self, ratio: Number, misfit: Number) -> Number | float:
        if self.holds_noise:
            return self._known
        return self.largest / ratio if self.holds_prior and self.largest else misfit / self._count

    def on_grid(self, ratios: Array) -> tuple[Array, Array | float]:
        """−2 log evidence, less a constant, and the noise variance."""
        growth = 1 + ratios[:, None] * self._signal
        misfits = (1 / growth) @ self._along + self._across
        variances = self._noise_variance(ratios, misfits)
        return self._count * np.log(variances) + np.log(growth).sum(axis=1) + misfits / variances, variances

    def _derivatives(self, log_ratio: float) -> tuple[float, float]:
        """The first two derivatives of −2 log evidence in log ρ."""
        ratio = math.exp(log_ratio)
        unlearned = 1 / (1 + ratio * self._signal)
        learned = 1 - unlearned
        both = learned * unlearned
        misfit = float(unlearned.dot(self._along)) + self._across
        variance = self._noise_variance(ratio, misfit)
        fall, bend = both.dot(self._along) / variance, (both * (learned - unlearned)).dot(self._along) / variance
        slope, curvature = learned.sum() - fall, both.sum() + bend
        if self.holds_prior:
            return slope + misfit / variance - self._count, curvature + misfit / variance - 2 * fall
        return slope, curvature if self.holds_noise else curvature - fall**2 / self._count

    def peak(self) -> float:
        """The best log ρ: the grid's best, refined by Newton's method between its neighbours."""
        best = float(_GRID[self.on_grid(_RATIOS)[0].argmin()])
        low, high = max(best - 1, _GRID[0]), min(best + 1, _GRID[-1])
        for _ in range(_NEWTON_STEPS):
            slope, curvature = self._derivatives(best)
            low, high = (best, high) if slope < 0 else (low, best)
            step = -slope / curvature if curvature > 0 else math.inf
            if not low <= best + step <= high:
                step = (low + high) / 2 - best
            best += step
            if step**2 < _NEWTON_TOLERANCE:
                break
        return best

    def model_at(self, log_ratio: float) -> LinearModel:
        model, ratio = self._model, math.exp(log_ratio)
        misfit = float((self._along / (1 + ratio * self._signal)).sum()) + self._across
        noise_sd = math.sqrt(self._noise_variance(ratio, misfit))
        changes: dict[str, float | Array] = {} if self.holds_noise else {"noise_sd": noise_sd}
        if not self.holds_prior:
            multiplier, given = noise_sd * math.sqrt(ratio / self.largest), model.arguments()
            powers = {"prior_sd": 1, "prior_cov": 2, "prior_precision_factor": -1}
            changes |= {name: given[name] * multiplier**power for name, power in powers.items() if name in given}
        return model.replace(**changes)


def tune_linear(model: LinearModel, summary: Summary, fixed: Collection[str]) -> LinearModel:
    """``model`` with the noise, and the multiplier on its prior's sds, that maximise the evidence."""
    curve = _EvidenceCurve(model, summary, fixed)
    is_settled = curve.holds_prior and (curve.holds_noise or not curve.largest)
    return curve.model_at(0.0 if is_settled else curve.peak())


def widest_likely_prior(model: LinearModel, summary: Summary, fixed: Collection[str]) -> LinearModel:
    """``model`` with its prior's sds times the upper 90% point of that multiplier's posterior.

    The multiplier has a half-Cauchy prior of scale one. The best multiplier is often zero, which would claim
    that every weight is known; the upper point shrinks the weights only as far as the rows demand.
    """
    curve = _EvidenceCurve(model, summary, fixed)
    if curve.holds_prior:
        return tune_linear(model, summary, fixed)
    ratios = np.exp(_FINE_GRID)
    deviance, noise_variance = curve.on_grid(ratios)
    squared_multiplier = ratios * noise_variance / curve.largest
    log_posterior = (np.log(squared_multiplier) - deviance) / 2 - np.log1p(squared_multiplier)
    mass = np.cumsum(np.exp(log_posterior - log_posterior.max()))
    return curve.model_at(float(np.interp(_UPPER_QUANTILE * mass[-1], mass, _FINE_GRID)))


def _spectrum(model: LinearModel, summary: Summary) -> tuple[Array, Array, float, int]:
    """s², y's squared component along each direction and across them all, and the rows that count."""
    size = len(summary.triangle) - 1
    triangle, prior = summary.triangle.copy(), model.prior_rows(size)[:-1, :-1]
    triangle[:, -1] -= (triangle[:, :-1] * np.asarray(model.prior_mean)).sum(axis=1)
    flat = prior.diagonal() == 0
    flat_count = int(np.count_nonzero(flat))
    if flat_count:
        # Putting the flat weights first and dropping their rows integrates them out.
        order = np.r_[np.flatnonzero(flat), np.flatnonzero(~flat), size]
        triangle = stacked(np.zeros_like(triangle), triangle[:, order])[flat_count:, flat_count:]
        prior = prior[np.ix_(~flat, ~flat)]
    count, across = summary.count - flat_count, float(triangle[-1, -1] ** 2)
    if flat_count == size:
        return np.zeros(1), np.zeros(1), across, count
    squares, directions = _left_singular(blas.dtrsm(1.0, prior, triangle[:-1, :-1], side=1))
    return squares, (triangle[:-1, -1] @ directions) ** 2, across, count


def _left_singular(matrix: Array) -> tuple[Array, Array]:
    """Squared singular values and left vectors: from the Gram matrix if that keeps their digits, being quicker."""
    squares, directions, failed = lapack.dsyevd(blas.dsyrk(1.0, matrix))
    if not failed and squares[0] > _GRAM_RANGE * squares[-1]:
        return squares, directions
    directions, values, _, _ = lapack.dgesdd(matrix)
    return values**2, directions
