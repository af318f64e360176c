"""Whether a model suits its data, which two methods' agreement does not show."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Literal, Self

import numpy as np
from numpy.typing import NDArray
from scipy import special

from analytic import Distribution
from analytic.inputs import EPSILON, Array
from analytic.scales import strongest_period

LEVEL = 0.95
"""The mass inside every interval that is shown."""

_RARE = 0.003  # A remark is made only on what a well-suited model would show this seldom.
_LEAST_ROWS = 10  # Fewer say too little to call a fit poor.
_LOW_COVERAGE = 0.92  # With many rows, a smaller shortfall is significant but harmless; and so for the next two.
_LOW_VARIANCE = 0.5
_CLEAR_CORRELATION = 0.25
_LEAST_GAIN = 1.0  # Nats over the mean's predictions, which chance alone often gives.
_LISTED_ROWS = 10


def marginal_scores(predictive: Distribution, y: Array) -> Array:
    """Three rows: each target's predicted mean, its log density, and its normal score."""
    with np.errstate(all="ignore"):
        z = special.ndtri(predictive.marginal_cdf(y).clip(EPSILON / 2, 1 - EPSILON / 2))
        return np.array([predictive.mean, predictive.marginal_logpdf(y), z])


@dataclass(frozen=True)
class Scores:
    """Predictions of rows that the model had not seen. Every array but ``kept`` has an entry for each scored row."""

    y: Array
    mean: Array
    log_density: Array
    z: Array
    """Each row's place in its predictive, as a normal score."""
    rows: NDArray[np.int64]
    """Each row's number in the file."""
    kept: NDArray[np.bool_]
    """Which of the rows handed in are scored. Those about which the others say nothing are not."""

    @classmethod
    def of(cls, marginals: Array, y: Array, rows: NDArray[np.int64]) -> Self | None:
        """From ``marginal_scores``, the targets and the rows' numbers; ``None`` if no row can be scored."""
        kept = np.isfinite(marginals[1])
        mean, log_density, z = marginals[:, kept]
        return cls(y[kept], mean, log_density, z, rows[kept], kept) if kept.any() else None

    @cached_property
    def summary(self) -> dict[str, float]:
        """The number of rows, the RMSE, the mean log density, and the share inside the 95% interval."""
        return {
            "rows": len(self.y),
            "rmse": float(np.sqrt(np.mean((self.y - self.mean) ** 2))),
            "mean_log_density": float(self.log_density.mean()),
            "coverage": float(np.mean(np.abs(self.z) <= special.ndtri((1 + LEVEL) / 2))),
        }

    @cached_property
    def outlying(self) -> NDArray[np.intp]:
        """The positions of the rows that lie further out than any of so many should."""
        return np.flatnonzero(np.abs(self.z) > -special.ndtri(_RARE / 2 / len(self.z)))

    @property
    def width_fault(self) -> Literal["narrow", "wide"] | None:
        """Whether the 95% intervals cover too few rows, or too many, for chance."""
        count, coverage = len(self.y), self.summary["coverage"]
        if coverage < _LOW_COVERAGE and special.bdtr(round(coverage * count), count, LEVEL) < _RARE:
            return "narrow"
        squares = float(self.z @ self.z)
        return "wide" if squares < _LOW_VARIANCE * count and special.chdtr(count, squares) < _RARE else None


def faults_of(scores: Scores, x: Array) -> Iterator[str]:
    """Each way in which the leave-one-out ``scores`` of rows at ``x`` show a poor fit."""
    count, is_input = len(scores.z), x.shape[1] == 1
    along = x[scores.kept, 0] if is_input else scores.mean
    if count < _LEAST_ROWS:
        return
    if scores.width_fault:
        yield f"its intervals are too {scores.width_fault}"
    error_of_mean = scores.y.std() * count / (count - 1)  # Of each row from the mean of the others.
    if scores.summary["rmse"] >= error_of_mean * math.exp(-_LEAST_GAIN / count):
        yield "it predicts no better than the mean"
    # Ties are shuffled, or a table sorted by its target would show a pattern.
    shuffled = np.random.default_rng(0).permutation(count)
    z = scores.z[shuffled[np.argsort(along[shuffled], kind="stable")]]
    clear = max(_CLEAR_CORRELATION, -special.ndtri(_RARE / 2) / math.sqrt(count))
    if _correlation(z[1:], z[:-1]) > clear:
        yield "the residuals follow a pattern that the model misses"
    elif is_input and (period := cycle_in(along, scores.z)):
        yield f"the residuals repeat with a period of {period:.3g}, which the model misses"
    if abs(_correlation(np.abs(z), np.linspace(0, 1, count))) > clear:
        yield "the noise is not the same size everywhere"
    if far := sorted(scores.rows[scores.outlying].tolist()):
        subject = f"{len(far):,} rows lie" if len(far) > 1 else "1 row lies"
        yield f"{subject} far outside what the noise allows (row{'s' * (len(far) > 1)} {listed(far, _LISTED_ROWS)})"


def cycle_in(t: Array, residuals: Array, level: float = _RARE) -> float | None:
    """The period of a sine wave along ``t`` that explains much of the ``residuals``, with a p-value below ``level``."""
    if len(np.unique(t)) < _LEAST_ROWS or not np.ptp(residuals):
        return None
    period = strongest_period(t, residuals)
    angle = 2 * np.pi * (t - t.min()) / period
    waves = np.column_stack([np.ones(len(t)), np.sin(angle), np.cos(angle)])
    left = np.var(residuals - waves @ np.linalg.lstsq(waves, residuals)[0]) / np.var(residuals)
    # The F test's p-value for one wave, times a generous count of the frequencies that were tried.
    chance = 3 * len(t) * left ** ((len(t) - 3) / 2)
    return period if left < 1 - _CLEAR_CORRELATION**2 and chance < level else None


def listed(rows: Sequence[int], limit: int) -> str:
    """The first rows' numbers, for a sentence. The record must hold them all."""
    return ", ".join(map(str, rows[:limit])) + (", and more listed in the record" if len(rows) > limit else "")


def _correlation(a: Array, b: Array) -> float:
    with np.errstate(all="ignore"):
        return float(np.corrcoef(a, b)[0, 1])
