"""Tests and bounds for series that should be standard normal, allowing for Monte Carlo error."""

from collections.abc import Iterator, Sequence
from functools import cached_property
from typing import NamedTuple

import numpy as np
from scipy import special

from analytic.inputs import Array
from compare.checks import chains
from compare.checks.tolerance import Tolerance

_MEAN_SIZE = float(np.sqrt(2 / np.pi))  # E|z|
_CANDIDATES = 8  # Of a large family of statistics, only the most extreme few could reject.


class Statistic(NamedTuple):
    """An average that is zero under the claim."""

    kind: str
    label: str
    estimate: float
    error: float
    ess: float
    series: tuple[int, ...] = ()
    """The positions of the scores that it is made of. None are named if it pools them all."""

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

    def allowed(self, tolerance: Tolerance) -> float:
        return tolerance.mean if self.kind == "mean" else tolerance.sd


def estimate(
    kind: str, labels: Sequence[str], series: Array, null_sd: float, *, are_draws_independent: bool = False
) -> list[Statistic]:
    """Each series' mean. NUTS is antithetic, so every statistic needs its own effective sample size."""
    means, spreads = series.mean(axis=(1, 2)), np.maximum(null_sd, series.std(axis=(1, 2)))
    sizes = (
        np.full(len(series), float(series.shape[1] * series.shape[2])) if are_draws_independent else chains.ess(series)
    )
    rows = zip(labels, means.tolist(), (spreads / np.sqrt(sizes)).tolist(), sizes.tolist(), strict=True)
    return [Statistic(kind, *row) for row in rows]


class ScoreTests:
    """Tests that scores are standard normal.

    Parameters
    ----------
    scores, labels
        Series with axes (series, chain, draw), and their names.
    independent
        How many of them, from the first on, should be independent of each other.
    are_draws_independent
        Whether each series is known to have no autocorrelation.
    """

    def __init__(
        self, scores: Array, labels: Sequence[str], independent: int, *, are_draws_independent: bool = False
    ) -> None:
        self.scores, self.labels, self._independent = scores, labels, independent
        self._are_draws_independent = are_draws_independent
        each = [(i,) for i in range(len(scores))]
        self.means = self._estimate("mean", each, scores, 1.0)
        self.squares = self._estimate("spread", each, scores**2 - 1, np.sqrt(2))

    def _estimate(
        self, kind: str, sources: Sequence[tuple[int, ...]], series: Array, null_sd: float
    ) -> list[Statistic]:
        labels = [" and ".join(self.labels[i] for i in source) or "all components" for source in sources]
        found = estimate(kind, labels, series, null_sd, are_draws_independent=self._are_draws_independent)
        return [statistic._replace(series=source) for statistic, source in zip(found, sources, strict=True)]

    @property
    def count(self) -> int:
        """How many statistics share the false-alarm rate."""
        return 4 * len(self.scores) + self._independent * (self._independent - 1) // 2 + 2

    @cached_property
    def statistics(self) -> list[Statistic]:
        """Every statistic that could reject, the most significant first."""
        return sorted(
            [*self.means, *self.squares, *self._shapes(), *self._joint()], key=lambda s: (s.p_value, -abs(s.z))
        )

    def _shapes(self) -> Iterator[Statistic]:
        """z|z| and |z|, less their projections on z and z², see skew and tails at a right mean and sd."""
        z = self.scores
        for kind, series, variance in (
            ("skew", z * np.abs(z) - 2 * _MEAN_SIZE * z, 3 - 4 * _MEAN_SIZE**2),
            ("tails", np.abs(z) - _MEAN_SIZE * (1 + z**2) / 2, 1 - 1.5 * _MEAN_SIZE**2),
        ):
            top = np.argsort(-np.abs(series.mean(axis=(1, 2))))[:_CANDIDATES]
            yield from self._estimate(kind, [(int(i),) for i in top], series[top], np.sqrt(variance))
            if kind == "tails" and self._independent > 1:
                pooled = series[: self._independent].mean(axis=0, keepdims=True)
                yield from self._estimate(kind, [()], pooled, np.sqrt(variance / self._independent))

    def _joint(self) -> Iterator[Statistic]:
        count, white = self._independent, self.scores[: self._independent]
        if count < 2:
            return
        radius = (white**2).mean(axis=0, keepdims=True) - 1
        yield from self._estimate("spread", [()], radius, np.sqrt(2 / count))
        flat, (first, second) = white.reshape(count, -1), np.triu_indices(count, 1)
        top = np.argsort(-np.abs((flat @ flat.T)[first, second]))[: 2 * _CANDIDATES]
        pairs = [(int(first[i]), int(second[i])) for i in top]
        yield from self._estimate("correlation", pairs, white[first[top]] * white[second[top]], 1.0)

    def bounds(self, standard_errors: float) -> list[Bound]:
        """Limits on each series' mean and sd, this many standard errors out."""
        bounds = []
        for mean, square in zip(self.means, self.squares, strict=True):
            variance = 1 + square.estimate - mean.estimate**2
            ends = np.sqrt(np.maximum(variance + standard_errors * square.error * np.array([0, -1, 1]), 0)) - 1
            bounds += [symmetric_bound(mean, standard_errors), Bound("sd", mean.label, *ends.tolist())]
        return bounds

    def rhats(self) -> Array:
        """For each series, the worse of the R-hats of its location and of its spread."""
        both = chains.rhat(self.scores, "split"), chains.rhat(np.abs(self.scores), "split")
        return np.asarray(np.max(both, axis=0))


def symmetric_bound(statistic: Statistic, standard_errors: float) -> Bound:
    margin = standard_errors * statistic.error
    return Bound(
        statistic.kind, statistic.label, statistic.estimate, statistic.estimate - margin, statistic.estimate + margin
    )


def worst_errors(bounds: Sequence[Bound]) -> tuple[float, float]:
    """The largest error in a mean, and in an sd, that the bounds leave possible."""
    mean, sd = (np.max([b.worst for b in bounds if b.kind == kind], initial=0.0) for kind in ("mean", "sd"))
    return float(mean), float(sd)


def growth_needed(bounds: Sequence[Bound], tolerance: Tolerance) -> float:
    """By what factor more draws would probably bring every bound within the tolerance."""
    return max(2.0, *(((b.high - b.low) / b.allowed(tolerance)) ** 2 for b in bounds))
