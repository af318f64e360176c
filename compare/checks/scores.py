"""Tests and bounds for series that should be standard normal, allowing for Monte Carlo error."""

from collections.abc import Iterator, Sequence
from functools import cached_property
from typing import NamedTuple

import numpy as np
from scipy import special

from analytic.inputs import Array
from compare.checks import chains
from compare.checks.tolerance import Tolerance

_ROOT = float(np.sqrt(2 / np.pi))
_CANDIDATES = 8  # Of a large family of statistics, only the most extreme few could reject.


class Statistic(NamedTuple):
    """An average that is zero under the claim."""

    kind: str
    label: str
    estimate: float
    error: float
    ess: float

    @property
    def z(self) -> float:
        return self.estimate / self.error

    @property
    def p_value(self) -> float:
        # The standard error is itself uncertain, about as much as from a tenth of the effective draws.
        return float(2 * special.stdtr(self.ess / 10, -abs(self.z)))


class Bound(NamedTuple):
    """An error's estimate and its confidence limits."""

    kind: str
    label: str
    estimate: float
    low: float
    high: float

    @property
    def worst(self) -> float:
        return max(-self.low, self.high)


def estimate(kind: str, labels: Sequence[str], series: Array, null_sd: float) -> list[Statistic]:
    """Each series' mean. NUTS is antithetic, so every statistic needs its own effective sample size."""
    spread = np.maximum(null_sd, series.std(axis=(1, 2)))
    sizes = chains.ess(series)
    rows = zip(labels, series.mean(axis=(1, 2)), spread / np.sqrt(sizes), sizes, strict=True)
    return [Statistic(kind, label, float(mean), float(error), float(size)) for label, mean, error, size in rows]


class ScoreTests:
    """Normal scores with axes (series, chain, draw), of which the first ``independent`` are independent."""

    def __init__(self, scores: Array, labels: Sequence[str], independent: int) -> None:
        self._scores, self._labels, self._independent = scores, labels, independent
        self.means = estimate("mean", labels, scores, 1.0)
        self.squares = estimate("spread", labels, scores**2 - 1, np.sqrt(2))

    @property
    def count(self) -> int:
        """How many statistics share the false-alarm rate."""
        return 4 * len(self._scores) + self._independent * (self._independent - 1) // 2 + 2

    @cached_property
    def statistics(self) -> list[Statistic]:
        """Every statistic that could reject, the most significant first."""
        return sorted(
            [*self.means, *self.squares, *self._shapes(), *self._joint()], key=lambda s: (s.p_value, -abs(s.z))
        )

    def _shapes(self) -> Iterator[Statistic]:
        """z|z| and |z|, less their projections on z and z², see skew and tails at a right mean and sd."""
        z = self._scores
        for kind, series, variance in (
            ("skew", z * np.abs(z) - 2 * _ROOT * z, 3 - 4 * _ROOT**2),
            ("tails", np.abs(z) - _ROOT * (1 + z**2) / 2, 1 - 1.5 * _ROOT**2),
        ):
            top = np.argsort(-np.abs(series.mean(axis=(1, 2))))[:_CANDIDATES]
            yield from estimate(kind, [self._labels[i] for i in top], series[top], np.sqrt(variance))
            if kind == "tails" and self._independent > 1:
                pooled = series[: self._independent].mean(axis=0, keepdims=True)
                yield from estimate(kind, ["all components"], pooled, np.sqrt(variance / self._independent))

    def _joint(self) -> Iterator[Statistic]:
        count, white = self._independent, self._scores[: self._independent]
        if count < 2:
            return
        yield from estimate(
            "spread", ["all components"], (white**2).mean(axis=0, keepdims=True) - 1, np.sqrt(2 / count)
        )
        flat, (first, second) = white.reshape(count, -1), np.triu_indices(count, 1)
        top = np.argsort(-np.abs((flat @ flat.T)[first, second]))[: 2 * _CANDIDATES]
        labels = [f"{self._labels[first[i]]} and {self._labels[second[i]]}" for i in top]
        yield from estimate("correlation", labels, white[first[top]] * white[second[top]], 1.0)

    def bounds(self, reach: float) -> list[Bound]:
        """Limits on each series' mean and sd, ``reach`` standard errors out."""
        bounds = []
        for mean, square in zip(self.means, self.squares, strict=True):
            variance = 1 + square.estimate - mean.estimate**2
            ends = np.sqrt(np.maximum(variance + reach * square.error * np.array([0, -1, 1]), 0)) - 1
            bounds += [symmetric_bound(mean, reach), Bound("sd", mean.label, *ends.tolist())]
        return bounds

    def worst_rhat(self) -> float:
        both = chains.rhat(self._scores, "split"), chains.rhat(np.abs(self._scores), "split")
        return float(np.max(both, initial=1.0))


def symmetric_bound(statistic: Statistic, reach: float) -> Bound:
    kind, label, value, error, _ = statistic
    return Bound(kind, label, value, value - reach * error, value + reach * error)


def worst_errors(bounds: Sequence[Bound]) -> tuple[float, float]:
    """The largest error in a mean, and in an sd, that the bounds leave possible."""
    mean, sd = (np.max([b.worst for b in bounds if b.kind == kind], initial=0.0) for kind in ("mean", "sd"))
    return float(mean), float(sd)


def growth_needed(bounds: Sequence[Bound], tolerance: Tolerance) -> float:
    """By what factor more draws would probably bring every bound within the tolerance."""
    return max(2.0, *(((b.high - b.low) / getattr(tolerance, b.kind)) ** 2 for b in bounds))
