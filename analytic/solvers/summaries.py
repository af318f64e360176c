"""All that a linear model needs to know about its rows, in memory that does not grow with them."""

from dataclasses import dataclass
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import ArrayLike
from scipy.linalg import lapack

from analytic.bases import Basis
from analytic.inputs import Array, InputError, row_noise, rows, targets

DaskArray: TypeAlias = Any
"""Dask is optional, so its types are not imported."""

_BLOCK_VALUES = 1 << 16  # A block of rows this large stays in cache.
_MERGED_AT_ONCE = 8  # Summaries, in each task of a cluster's tree.


@dataclass(frozen=True, eq=False)
class Summary:
    """R from the QR factorisation of [Φ y], each row divided by its own noise sd if it has one.

    Summaries of separate rows merge by ``+``, in any order, and ``sum`` works. A model's ``summarize`` makes one.

    Attributes
    ----------
    basis
        φ.
    triangle
        R, with a row and a column for each weight and one for y.
    count
        The number of rows.
    log_noise
        Σ log σ where the rows came with their own noise; ``None`` where the model's noise applies.
    """

    basis: Basis
    triangle: Array
    count: int
    log_noise: float | None

    def __add__(self, other: "Summary") -> "Summary":
        if self.basis != other.basis or self.triangle.shape != other.triangle.shape:
            raise InputError("Summaries merge only if they have the same basis and the same inputs.")
        if (self.log_noise is None) != (other.log_noise is None):
            raise InputError("Give noise_sd with every chunk, or with none.")
        log_noise = None if self.log_noise is None else self.log_noise + (other.log_noise or 0.0)
        return Summary(self.basis, stacked(self.triangle, other.triangle), self.count + other.count, log_noise)

    def __radd__(self, zero: int) -> "Summary":
        return self if zero == 0 else NotImplemented


def stacked(triangle: Array, more: Array) -> Array:
    """R from the QR factorisation of an upper ``triangle`` on top of ``more`` rows."""
    return _absorb(np.array(triangle, order="F"), np.array(more, order="F"))


def _absorb(triangle: Array, block: Array) -> Array:
    if not len(block):
        return triangle
    size = len(triangle)
    panel = min(size, 8 if size < 200 else 32)  # The columns that LAPACK reflects at once; these were fastest.
    updated: Array = lapack.dtpqrt(0, panel, triangle, block, overwrite_a=True, overwrite_b=True)[0]
    return updated


def summarize(basis: Basis, x: ArrayLike, y: ArrayLike, noise_sd: ArrayLike | None = None) -> Summary:
    """The summary of some rows.

    Parameters
    ----------
    basis
        φ.
    x
        The inputs, one row each. A Dask array is summarised where its chunks are.
    y
        A target for each row.
    noise_sd
        The rows' own noise sd: one number, or one for each.

    Raises
    ------
    InputError
        If the arrays hold anything but finite numbers, or their shapes do not match.
    """
    if hasattr(x, "to_delayed"):
        return _summarize_in_place(basis, x, y, noise_sd)
    x = rows(x)
    y, noise = targets(y, len(x)), None if noise_sd is None else row_noise(noise_sd, len(x))
    first = int(basis.intercept)
    size = first + basis.columns(x[:1]).shape[1] + 1
    if size == 1:
        raise InputError("The basis has no functions, so there is nothing to fit.")
    triangle = np.zeros((size, size), order="F")
    step = max(_BLOCK_VALUES // size, 4 * size)
    for start in range(0, len(x), step):
        part = slice(start, start + step)
        block = np.empty((len(y[part]), size), order="F")
        block[:, :first], block[:, first:-1], block[:, -1] = 1.0, basis.columns(x[part]), y[part]
        if noise is not None:
            block /= noise[part, None]
        triangle = _absorb(triangle, block)
    return Summary(basis, triangle, len(x), None if noise is None else float(np.log(noise).sum()))


def _summarize_in_place(basis: Basis, x: DaskArray, y: DaskArray, noise_sd: DaskArray) -> Summary:
    if np.shape(y)[0] != x.shape[0]:
        raise InputError(f"x has {x.shape[0]} rows but y has {np.shape(y)[0]} values. They must match.")
    from dask.delayed import delayed

    ends = np.cumsum(x.chunks[0])
    parts = [
        delayed(summarize)(basis, x[part], y[part], noise_sd[part] if np.ndim(noise_sd) else noise_sd)
        for part in map(slice, ends - x.chunks[0], ends)
    ]
    while len(parts) > 1:
        parts = [delayed(sum)(parts[i : i + _MERGED_AT_ONCE]) for i in range(0, len(parts), _MERGED_AT_ONCE)]
    summary: Summary = parts[0].compute()
    return summary
