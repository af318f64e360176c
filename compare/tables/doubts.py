"""Cells that read well but may not mean what they say: fill values, and one category spelled two ways."""

from collections.abc import Iterator

import numpy as np

from analytic.inputs import Array
from compare.tables.columns import Column, Columns, is_among, kind, levels
from compare.tables.dataset import Dataset
from compare.tables.sheets import Reading, Sheet, fold

_NINES = [float("9" * whole + "." + "9" * decimals) for whole in range(2, 10) for decimals in range(5)]
_TYPE_LIMITS = [32767, 32768, 65535, 2**31 - 1, 2**31, 1e20, 1e30, 1e35, 9.96921e36, 3.4028235e38]
_NEGATIVE = [-9.9, -9.99, -9.999, -777, -888, -998, -7777, -8888, -9998]
_FILL_VALUES = [*_NEGATIVE, *(sign * size for size in _NINES + _TYPE_LIMITS for sign in (-1, 1))]
"""What instruments, surveys and netCDF files write in place of a reading."""
_NEARBY = 0.1  # 99 among purities near 99.6 is a reading, however little they vary.


def doubts(data: Dataset, reading: Reading) -> Iterator[str]:
    """A message for each column with such a cell, unless ``reading`` settles it."""
    for name, column in data.columns.items():
        if doubt := _doubt_in(column, column, reading):
            row, message = doubt
            yield f'{data.source}, row {data.numbers[row]}, column "{name}": {message}'


def doubts_in_new_rows(sheet: Sheet, rows: Columns, data: Dataset, reading: Reading) -> Iterator[str]:
    """The same for the fill values among rows to predict."""
    for name in data.inputs:
        known = np.append(data.columns[name], rows[name])
        if kind(known) == "number" and (doubt := _doubt_in(rows[name], known, reading)):
            row, message = doubt
            yield f"{sheet.place(sheet.find(name), row)}: {message}"


def _doubt_in(cells: Column, known: Column, reading: Reading) -> tuple[int, str] | None:
    """The first of ``cells`` that is doubtful beside the ``known`` ones, and what would settle it."""
    if kind(cells) == "number" and (row := _fill_value(cells, known, reading)) is not None:
        value = f"{next(fill for fill in _FILL_VALUES if is_among(cells[row], [fill])):.15g}"
        return row, (
            f"{value} lies far from the other values, and often marks a missing one. "
            f"Pass --missing={value} to leave such rows out, or --keep={value} to use them."
        )
    if kind(cells) == "text" and reading.case is None and len(set(map(fold, levels(cells)))) < len(levels(cells)):
        merged = merge_case(cells, levels(cells))
        row = int(np.argmax(merged != cells))
        return row, (
            f'"{cells[row]}" and "{merged[row]}" may be one category or two. '
            "Say which with --case merge or --case distinct."
        )
    return None


def _fill_value(column: Array, known: Array, reading: Reading) -> int | None:
    """The first row whose fill value is further from the rest than they are spread, or is alone in its sign."""
    rows = np.flatnonzero(is_among(column, _FILL_VALUES) & ~is_among(column, reading.keep))
    rest = known[~is_among(known, _FILL_VALUES) & ~np.isnan(known)] if rows.size else known[:0]
    if not rest.size:
        return None
    spread = np.maximum(np.ptp(np.quantile(rest, [0.05, 0.95])), _NEARBY * np.abs(column[rows]))
    gaps = np.maximum(rest.min() - column[rows], column[rows] - rest.max())
    far = rows[(gaps > spread) | ((column[rows] < 0) & (rest.min() >= 0))]
    return int(far[0]) if far.size else None


def merge_case(column: Column, known: list[str]) -> Column:
    """Each cell as the first of the ``known`` levels that differs from it in letter case alone."""
    first = {fold(level): level for level in reversed(known)}
    respelled = {level: first.get(fold(level), level) for level in levels(column)}
    return np.array([respelled[cell] for cell in column], dtype=object)
