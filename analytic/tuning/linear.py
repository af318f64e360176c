"""The best prior scale and noise of a linear model: a search along one line, after one SVD."""

import contextlib
import math
from collections.abc import Collection
from typing import Any

import numpy as np
from scipy.linalg import blas, lapack

from analytic.inputs import Array, InputError
from analytic.models.linear import LinearModel
from analytic.solvers.summaries import Summary, stacked

_GRID = np.arange(-24.0, 72.0)  # log of the largest signal-to-noise variance ratio
_RATIOS = np.exp(_GRID)


def tune_linear(model: LinearModel, summary: Summary, fixed: Collection[str]) -> LinearModel:
    """With ρ = (prior multiplier/σ)², y has variance σ²(1 + ρs²) along each singular direction s."""
    from scipy.optimize import brentq

    signal, along, across, count = _spectrum(model, summary)
    if count < 1 or not (along.any() or across):
        raise InputError("y does not vary around the prior mean, so there is no noise to estimate.")
    hold_noise, hold_prior = "noise_sd" in fixed, any(path.startswith("prior_") for path in fixed)
    known = (model.noise_sd if summary.log_noise is None else 1.0) ** 2
    if not signal.any():
        return model if hold_noise else model.replace(noise_sd=math.sqrt((along.sum() + across) / count))
    if hold_noise and hold_prior:
        return model
    largest = float(signal.max())

    def variance_at(ratio: Any, misfit: Any) -> Any:
        return known if hold_noise else 1 / ratio if hold_prior else misfit / count

    def slope(log_ratio: float) -> float:
        ratio = math.exp(log_ratio) / largest
        shrink = 1 / (1 + ratio * signal)
        explained, misfit = shrink * along, float(shrink.dot(along)) + across
        variance = variance_at(ratio, misfit)
        return float((1 - shrink).dot(1 - explained / variance) + hold_prior * (misfit / variance - count))

    ratios = _RATIOS / largest
    growth = 1 + ratios[:, None] * signal
    misfits = (1 / growth) @ along + across
    variances = variance_at(ratios, misfits)
    best = float(_GRID[np.argmin(count * np.log(variances) + np.log(growth).sum(axis=1) + misfits / variances)])
    with contextlib.suppress(ValueError):  # No root nearby means that the best is at an end of the grid.
        best = brentq(slope, best - 1, best + 1, xtol=1e-8)
    ratio = math.exp(best) / largest
    noise_sd = math.sqrt(variance_at(ratio, (along / (1 + ratio * signal)).sum() + across))
    multiplier = 1.0 if hold_prior else noise_sd * math.sqrt(ratio)
    name, power = next(
        (name, power)
        for name, power in (("prior_sd", 1), ("prior_cov", 2), ("prior_precision_factor", -1))
        if getattr(model, name) is not None
    )
    prior = {name: getattr(model, name) * multiplier**power}
    return model.replace(noise_sd=model.noise_sd if hold_noise else noise_sd, **prior)


def _spectrum(model: LinearModel, summary: Summary) -> tuple[Array, Array, float, int]:
    """s², y's squared component along each direction and across them all, and the rows that count."""
    size = len(summary.triangle) - 1
    triangle, prior = summary.triangle.copy(), model.prior_rows(size)[:-1, :-1]
    triangle[:, -1] -= (triangle[:, :-1] * np.asarray(model.prior_mean)).sum(axis=1)
    flat = prior.diagonal() == 0
    if flat.any():
        # Putting the flat weights first and dropping their rows integrates them out.
        order = np.r_[np.flatnonzero(flat), np.flatnonzero(~flat), size]
        triangle = stacked(np.zeros_like(triangle), triangle[:, order])[flat.sum() :, flat.sum() :]
        prior = prior[np.ix_(~flat, ~flat)]
    count, across = summary.count - int(flat.sum()), float(triangle[-1, -1] ** 2)
    if flat.all():
        return np.zeros(1), np.zeros(1), across, count
    directions, values, _, _ = lapack.dgesdd(blas.dtrsm(1.0, prior, triangle[:-1, :-1], side=1))
    return values**2, (triangle[:-1, -1] @ directions) ** 2, across, count
