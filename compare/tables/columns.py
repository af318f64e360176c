"""Typed columns: NumPy arrays of numbers, dates or text, by name."""

from collections.abc import Mapping
from typing import Any, Literal

import numpy as np
from numpy.typing import NDArray

from analytic.inputs import Array, InputError, finite, rows

Column = NDArray[Any]
Columns = Mapping[str, Column]
Positions = NDArray[np.intp]


def kind(column: Column) -> Literal["number", "date", "text"]:
    return "date" if column.dtype.kind == "M" else "text" if column.dtype.kind == "O" else "number"


def missing(column: Column) -> NDArray[np.bool_]:
    """Which cells are empty: NaN, NaT or ""."""
    return np.asarray(column == "" if kind(column) == "text" else np.isnan(column))


def as_numbers(column: Column) -> Array:
    """Numbers as they are, and dates in years: 1970 plus the days since then over 365.25."""
    if kind(column) == "date":
        return np.asarray(1970 + (column - np.datetime64("1970-01-01")) / np.timedelta64(1, "D") / 365.25)
    return column


def levels(column: Column) -> list[str]:
    return sorted(set(column.tolist()))


def take(columns: Columns, which: Any) -> dict[str, Column]:
    return {name: column[which] for name, column in columns.items()}


def evenly_spaced(count: int, limit: int) -> Positions:
    """The positions of at most ``limit`` of ``count`` things, from the first to the last."""
    return np.linspace(0, count - 1, min(count, limit)).round().astype(np.intp)


def count_rows(columns: Columns) -> int:
    return len(next(iter(columns.values())))


def has_names(x: Any) -> bool:
    return hasattr(x, "columns") or isinstance(x, Mapping)


def from_python(x: Any, label: str) -> dict[str, Column]:
    """An array, a dict of arrays, or a pandas or Polars frame or series, with no cell missing."""
    if has_names(x):
        names = list(getattr(x, "columns", x))
        if len({str(name) for name in names}) < len(names):
            raise InputError(f"{label} has two columns of the same name.")
        return {str(name): _typed(x[name], f'{label}["{name}"]') for name in names}
    if np.ndim(x) == 1:
        return {str(getattr(x, "name", None) or "x"): _typed(x, label)}
    matrix = rows(x, label)
    return {f"x{j + 1}" if matrix.shape[1] > 1 else "x": column for j, column in enumerate(matrix.T)}


def _typed(values: Any, label: str) -> Column:
    array = np.asarray(values)
    if array.ndim != 1:
        raise InputError(f"{label} has shape {array.shape}, but a column holds one value a row.")
    if array.dtype.kind in "biufc":
        return finite(values, label)
    import pandas as pd

    if (empty := np.flatnonzero(pd.isna(array))).size:
        raise InputError(f"{label}[{empty[0]}] is missing. Drop that row or fill it in.")
    found = pd.api.types.infer_dtype(array)
    if found.startswith("date"):
        return np.asarray(pd.to_datetime(array, utc=True).tz_localize(None), dtype="datetime64[us]")
    return array.astype(object) if found == "string" else finite(values, label)
