"""A table as it was saved, before any cell is interpreted."""

import unicodedata
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from datetime import date
from typing import Self

import numpy as np
import pyarrow as pa

from analytic.inputs import Array, InputError, refuse_unknown
from compare.tables.columns import Column, Positions

MAX_ROWS = 20_000_000
MAX_COLUMNS = 16_384
HEADER_CANDIDATES = 60
"""How far down the header is looked for, in rows that are neither empty nor comments."""


@dataclass(frozen=True, kw_only=True)
class Reading:
    """What settles the things that a file can leave open. Each field is the command's option of that name."""

    decimal: str | None = None
    dates: str | None = None
    sheet: str | None = None
    encoding: str | None = None
    case: str | None = None
    missing: Sequence[str] = ()
    keep: Sequence[float] = ()

    def __post_init__(self) -> None:
        refuse_unknown([self.decimal or "point"], ["point", "comma"], "Unknown decimal mark")
        refuse_unknown([self.dates or "dmy"], ["dmy", "mdy", "ymd"], "Unknown order for dates")
        refuse_unknown([self.case or "merge"], ["merge", "distinct"], "Unknown rule for letter case")


@dataclass(frozen=True, kw_only=True)
class Sheet:
    """The data rows of a file, by column."""

    source: str
    names: Sequence[str]
    cells: Sequence[pa.Array]
    """For each name: text, or whatever type the file gives the column."""
    row_numbers: Positions
    """The number that a spreadsheet shows beside each row."""
    unread: Sequence[int] = ()
    """The numbers of the rows that are titles or comments."""
    numeric_cells: Mapping[int, Array] = field(default_factory=dict)
    """For a column that mixes numbers and text, the numbers, with NaN elsewhere. They are never parsed."""
    separator: str | None = None
    preamble: str = ""
    """The text above the header."""
    guessed_encoding: str | None = None

    @classmethod
    def of_values(cls, source: str, columns: Sequence[tuple[str, Sequence[object]]], row_numbers: Positions) -> Self:
        """From named columns of Python values, in which "" is an empty cell."""
        cells, numeric_cells = [], {}
        for index, (_, column) in enumerate(columns):
            filled = [cell for cell in column if cell != ""]
            numbers = np.array([cell if isinstance(cell, int | float) else np.nan for cell in column], dtype=float)
            if all(isinstance(cell, int | float) for cell in filled):
                cells.append(pa.array(numbers, from_pandas=True))
            elif all(isinstance(cell, date) for cell in filled):
                cells.append(pa.array(np.array([cell or None for cell in column], dtype="datetime64[us]")))
            else:
                cells.append(pa.array(map(spelled, column), pa.string()))
                numeric_cells[index] = numbers
        names = [name for name, _ in columns]
        return cls(source=source, names=names, cells=cells, row_numbers=row_numbers, numeric_cells=numeric_cells)

    def find(self, name: str) -> int:
        """The position of the one column that the user calls ``name``."""
        found = [i for i, own in enumerate(self.names) if own == name]
        found = found or [i for i, own in enumerate(self.names) if fold(own) == fold(name)]
        if len(found) > 1:
            raise InputError(f'{self.source} has {len(found)} columns called "{name}". Rename all but one.')
        if not found:
            refuse_unknown([name], filter(None, self.names), f"{self.source} has no column")
        return found[0]

    def place(self, column: int, row: int) -> str:
        """A cell's address, to open a message with."""
        return f'{self.source}, row {self.row_numbers[row]}, column "{self.names[column]}"'


def to_numpy(cells: pa.Array) -> Column:
    """Arrow's cells in NumPy, with NaN or NaT for null."""
    return np.asarray(cells.to_numpy(zero_copy_only=False))


def spelled(cell: object) -> str:
    """A cell as a spreadsheet shows it: 2020, not 2020.0."""
    return str(int(cell) if isinstance(cell, float) and cell.is_integer() else cell)


def fold(name: str) -> str:
    """A name without the differences that people do not mean."""
    return " ".join(unicodedata.normalize("NFKC", name).casefold().split())


def header_score(row: Sequence[object], wanted: Sequence[str]) -> tuple[int, int]:
    """How much a row looks like the header: the wanted names that it holds, then its cells with letters."""
    names = [fold(spelled(cell)) for cell in row]
    return len(set(names) & set(map(fold, wanted))), sum(any(map(str.isalpha, name)) for name in names)


def refuse_too_large(source: str, rows: int, columns: int) -> None:
    """Raise past the limits on a file's rows and columns."""
    if rows > MAX_ROWS or columns > MAX_COLUMNS:
        raise InputError(
            f"{source} has at least {rows:,} rows and {columns:,} columns; the limits are {MAX_ROWS:,} and "
            f"{MAX_COLUMNS:,}. Save fewer, or use condition_chunks in Python."
        )
