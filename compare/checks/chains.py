"""Whether chains can be trusted, judged from the draws alone. The estimators are ArviZ's."""

from collections.abc import Sequence

import numpy as np
from arviz_stats.base import array_stats

from analytic.inputs import Array

MAX_RHAT = 1.02
MIN_ESS = 200
MAX_DIVERGENT = 0.001
MIN_LENGTH = 20


def ess(series: Array, method: str = "mean") -> Array:
    """Each series' own effective sample size. Axes are (series, chain, draw)."""
    return np.asarray(array_stats.ess(series, method=method) if len(series) else [], dtype=np.float64)


def rhat(series: Array, method: str) -> Array:
    """Split R-hat of each series. One chain is judged by its two halves."""
    if series.shape[1] == 1:
        series = series[:, 0, : series.shape[2] // 2 * 2].reshape(len(series), 2, -1)
    with np.errstate(all="ignore"):
        return np.asarray(array_stats.rhat(series, method=method) if len(series) else [], dtype=np.float64)


def divergence_trouble(diverging: Array | None) -> str | None:
    if diverging is None or np.mean(diverging) <= MAX_DIVERGENT:
        return None
    return f"{int(np.sum(diverging)):,} transitions diverged. Raise target_accept, or reparameterise the model."


def stuck_chain(series: Array, labels: Sequence[str]) -> str | None:
    still = np.argwhere(np.ptp(series, axis=2) == 0)
    if not len(still):
        return None
    return f"Chain {still[0, 1]} is stuck: {labels[still[0, 0]]} never moves. Mend the sampler's step or its start."


def mixing_trouble(series: Array, labels: Sequence[str]) -> str | None:
    """Rank-based diagnostics, which do not depend on any claim. Constant series are passed over."""
    moving = np.flatnonzero(np.ptp(series, axis=(1, 2)) > 0)
    if not len(moving):
        return None
    rhats, sizes = np.nan_to_num(rhat(series[moving], "rank"), nan=1.0), ess(series[moving], "bulk")
    if rhats.max() > MAX_RHAT:
        return (
            f"The chains have not mixed: R-hat is {rhats.max():.2f} for {labels[moving[rhats.argmax()]]}. "
            "Run them longer, drop the warm-up, or reparameterise the model."
        )
    if not sizes.min() >= MIN_ESS:
        return f"{labels[moving[sizes.argmin()]]} has only {sizes.min():.0f} effective draws. Run the chains longer."
    return None


def storage_step(values: Array) -> Array:
    """The spacing of the numbers in each column, which shows how they were rounded when stored."""
    sample = values[:: max(1, len(values) // 16)]
    steps = np.spacing(np.abs(values).max(axis=0))
    for j, column in enumerate(sample.T):
        digits = max(len(np.format_float_scientific(abs(value)).split("e")[0]) - 1 for value in column)
        largest = np.abs(column).max()
        if digits < 15 and largest > 0:
            steps[j] = 10.0 ** (np.floor(np.log10(largest)) + 1 - digits)
        elif largest < 1e38 and (column.astype(np.float32) == column).all():
            steps[j] = largest * 2.0**-23
    return np.asarray(steps)
