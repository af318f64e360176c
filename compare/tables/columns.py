"""Typed columns: NumPy arrays of numbers, dates or text, by name."""

from collections.abc import Iterable, Mapping, Sequence
from typing import Any, Literal, Protocol, TypeGuard

import numpy as np
from numpy.typing import ArrayLike, NDArray

from analytic.inputs import Array, InputError, finite, rows

Column = NDArray[Any]
"""Of float64, datetime64 or ``str`` objects."""
Columns = Mapping[str, Column]
Kind = Literal["number", "date", "text"]
Positions = NDArray[np.intp]

_DAYS_IN_YEAR = 365.25


class Frame(Protocol):
    """A pandas or Polars data frame."""

    @property
    def columns(self) -> Iterable[str]: ...

    def __getitem__(self, name: str) -> ArrayLike: ...


Inputs = ArrayLike | Frame | Mapping[str, ArrayLike]
"""Rows as they are handed in from Python."""


def kind(column: Column) -> Kind:
    """What the column holds."""
    return "date" if column.dtype.kind == "M" else "text" if column.dtype.kind == "O" else "number"


def missing(column: Column) -> NDArray[np.bool_]:
    """Which cells are empty: NaN, NaT or ""."""
    return np.asarray(column == "" if kind(column) == "text" else np.isnan(column))


def has_every_value(columns: Iterable[Column]) -> NDArray[np.bool_]:
    """Which rows have no empty cell in any of these columns."""
    return np.asarray(~np.any([missing(column) for column in columns], axis=0))


def is_among(column: Array, values: Sequence[float]) -> NDArray[np.bool_]:
    """Which numbers are one of ``values``, in double precision or once rounded to single."""
    with np.errstate(over="ignore"):
        return np.isin(column, np.append(values, np.array(values, dtype=np.float32)))


def as_numbers(column: Column) -> Array:
    """Numbers as they are, and dates in years: 1970 plus the days since then over 365.25."""
    if kind(column) == "date":
        return np.asarray(1970 + (column - np.datetime64("1970-01-01")) / np.timedelta64(1, "D") / _DAYS_IN_YEAR)
    return column


def levels(column: Column) -> list[str]:
    """A text column's distinct values, sorted."""
    return sorted(set(column.tolist()))


def take(columns: Columns, which: Positions | NDArray[np.bool_] | slice) -> dict[str, Column]:
    """The same rows of every column."""
    return {name: column[which] for name, column in columns.items()}


def evenly_spaced(count: int, limit: int) -> Positions:
    """The positions of at most ``limit`` of ``count`` things, from the first to the last."""
    return np.linspace(0, count - 1, min(count, limit)).round().astype(np.intp)


def count_rows(columns: Columns) -> int:
    """The length that the columns share."""
    return len(next(iter(columns.values())))


def has_names(x: object) -> TypeGuard[Frame | Mapping[str, ArrayLike]]:
    """Whether ``x`` names its columns."""
    return hasattr(x, "columns") or isinstance(x, Mapping)


def from_python(x: Inputs, label: str) -> dict[str, Column]:
    """An array, a dict of arrays, or a pandas or Polars frame or series. Raises for a missing cell, by ``label``."""
    if has_names(x):
        names = list(x if isinstance(x, Mapping) else x.columns)
        if len({str(name) for name in names}) < len(names):
            raise InputError(f"{label} has two columns of the same name.")
        return {str(name): _typed(x[name], f'{label}["{name}"]') for name in names}
    array = np.asanyarray(x)
    if array.ndim == 1:
        return {str(getattr(x, "name", None) or "x"): _typed(array, label)}
    matrix = rows(array, label)
    return {f"x{j + 1}" if matrix.shape[1] > 1 else "x": column for j, column in enumerate(matrix.T)}


def _typed(values: ArrayLike, label: str) -> Column:
    array = np.asarray(values)
    if array.ndim != 1:
        raise InputError(f"{label} has shape {array.shape}, but a column holds one value a row.")
    if array.dtype.kind in "biufc":
        return finite(values, label)
    import pandas as pd

    if (empty := np.flatnonzero(pd.isna(array))).size:
        raise InputError(f"{label}[{empty[0]}] is missing. Drop that row or fill it in.")
    found = pd.api.types.infer_dtype(array)
    if found == "period":
        return np.asarray(pd.PeriodIndex(array).to_timestamp(), dtype="datetime64[us]")
    if found.startswith("date"):
        return np.asarray(pd.to_datetime(array, utc=True).tz_localize(None), dtype="datetime64[us]")
    return array.astype(object) if found == "string" else finite(values, label)
