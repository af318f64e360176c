"""Whether chains can be trusted, judged from the draws alone. The estimators are ArviZ's."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from arviz_stats.base import array_stats
from scipy import stats

from analytic.inputs import Array
from compare.checks.outcome import Culprit

MAX_RHAT = 1.02
MIN_ESS = 200
MAX_DIVERGENT = 0.001
MIN_LENGTH = 20
_FULL_DIGITS = 15  # A float64 that was never rounded needs at least this many.


class Trouble(NamedTuple):
    """Why draws cannot be trusted, and where that shows."""

    summary: str
    culprit: Culprit | None = None


def ess(series: Array, method: str = "mean") -> Array:
    """Each series' own effective sample size. Axes are (series, chain, draw)."""
    return np.asarray(array_stats.ess(series, method=method) if len(series) else [], dtype=np.float64)


def rhat(series: Array, method: str) -> Array:
    """Split R-hat of each series. One chain is judged by its two halves."""
    if series.shape[1] == 1:
        series = series[:, 0, : series.shape[2] // 2 * 2].reshape(len(series), 2, -1)
    with np.errstate(all="ignore"):
        return np.asarray(array_stats.rhat(series, method=method) if len(series) else [], dtype=np.float64)


def divergence_trouble(diverging: Array | None) -> Trouble | None:
    if diverging is None or np.mean(diverging) <= MAX_DIVERGENT:
        return None
    count = int(np.sum(diverging))
    return Trouble(f"{count:,} transitions diverged. Raise target_accept, or reparameterise the model.")


def stuck_chain(series: Array, labels: Sequence[str]) -> Trouble | None:
    still = np.argwhere(np.ptp(series, axis=2) == 0)
    if not len(still):
        return None
    label, chain = labels[still[0, 0]], int(still[0, 1])
    summary = f"Chain {chain} is stuck: {label} never moves. Mend the sampler's step or its start."
    return Trouble(summary, Culprit(labels=(label,), chain=chain))


def mixing_trouble(series: Array, labels: Sequence[str]) -> Trouble | None:
    """Rank-based diagnostics, which do not depend on any claim. Constant series are passed over."""
    moving = np.flatnonzero(np.ptp(series, axis=(1, 2)) > 0)
    if not len(moving):
        return None
    rhats, sizes = np.nan_to_num(rhat(series[moving], "rank"), nan=1.0), ess(series[moving], "bulk")
    if rhats.max() > MAX_RHAT:
        worst = moving[rhats.argmax()]
        summary = (
            f"The chains have not mixed: R-hat is {rhats.max():.2f} for {labels[worst]}. "
            "Run them longer, drop the warm-up, or reparameterise the model."
        )
        return Trouble(summary, Culprit(labels=(labels[worst],), chain=straying_chain(series[worst])))
    if not sizes.min() >= MIN_ESS:
        label = labels[moving[sizes.argmin()]]
        summary = f"{label} has only {sizes.min():.0f} effective draws. Run the chains longer."
        return Trouble(summary, Culprit(labels=(label,)))
    return None


def straying_chain(draws: Array) -> int:
    """The chain whose ranks are furthest from uniform in either of its halves. Axes are (chain, draw)."""
    ranks = stats.rankdata(draws).reshape(draws.shape) / draws.size - 0.5
    halves = np.array_split(ranks, 2, axis=1)
    gaps = [np.abs(half.mean(axis=1)) + np.abs(np.abs(half).mean(axis=1) - np.abs(ranks).mean()) for half in halves]
    return int(np.max(gaps, axis=0).argmax())


def storage_step(values: Array) -> Array:
    """The spacing of the numbers in each column, which shows how they were rounded when stored."""
    sample = values[:: max(1, len(values) // 16)]
    steps = np.spacing(np.abs(values).max(axis=0))
    for j, column in enumerate(sample.T):
        digits = max(len(np.format_float_scientific(abs(value)).split("e")[0]) - 1 for value in column)
        largest = np.abs(column).max()
        if digits < _FULL_DIGITS and largest > 0:
            steps[j] = 10.0 ** (np.floor(np.log10(largest)) + 1 - digits)
        elif largest < 1e38 and (column.astype(np.float32) == column).all():
            steps[j] = largest * 2.0**-23
    return np.asarray(steps)
