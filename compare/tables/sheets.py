"""A table as it was saved, before any cell is interpreted."""

import csv
import io
import sys
import unicodedata
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import islice
from pathlib import Path
from typing import Any, Self

import numpy as np
import pyarrow as pa

from analytic import InputError
from analytic.inputs import refuse_unknown
from compare.tables.columns import Columns

MAX_BYTES = 2 * 10**9
MAX_ROWS = 20_000_000
MAX_COLUMNS = 16_384
_HEAD_LINES = 60
# A table has too little text to tell more encodings apart than these.
_ENCODINGS = ["ascii", "utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-32", "cp1252", "euc-kr"]


@dataclass(frozen=True, kw_only=True)
class Reading:
    """What settles the things that a file can leave open."""

    decimal: str | None = None
    dates: str | None = None
    sheet: str | None = None
    encoding: str | None = None

    def __post_init__(self) -> None:
        refuse_unknown([self.decimal or "point"], ["point", "comma"], "Unknown decimal mark")
        refuse_unknown([self.dates or "dmy"], ["dmy", "mdy", "ymd"], "Unknown order for dates")


def fold(name: str) -> str:
    """A column's name without the differences that people do not mean."""
    return " ".join(unicodedata.normalize("NFKC", name).casefold().split())


@dataclass(frozen=True, kw_only=True)
class Sheet:
    names: Sequence[str]
    cells: Sequence[Any]
    """An Arrow array for each name: text, or whatever type the file gives it."""
    reading: Reading
    source: str = "the table"
    first_row: int = 1
    """The number that the user sees beside the first row of cells."""
    separator: str | None = None
    encoding: str = "utf-8"

    @classmethod
    def of_columns(cls, columns: Columns, reading: Reading) -> Self:
        if len({len(column) for column in columns.values()}) != 1:
            raise InputError(f"The columns must have one length, but have { {n: len(c) for n, c in columns.items()} }.")
        return cls(names=list(columns), cells=[pa.array(column) for column in columns.values()], reading=reading)

    def find(self, name: str) -> int:
        """The position of the column that the user calls ``name``."""
        for spelling in (str, fold):
            found = [i for i, own in enumerate(self.names) if spelling(own) == spelling(name)]
            if len(found) > 1:
                raise InputError(f'{self.source} has {len(found)} columns called "{name}". Rename all but one.')
            if found:
                return found[0]
        refuse_unknown([name], filter(None, self.names), f"{self.source} has no column")
        raise AssertionError


def read_sheet(path: Path, wanted: Sequence[str], reading: Reading) -> Sheet:
    """CSV or its kin, Excel or Parquet; "-" is standard input. The header is the row that has the ``wanted`` names."""
    source = "standard input" if str(path) == "-" else path.name
    try:
        if str(path) != "-" and path.stat().st_size > MAX_BYTES:
            raise InputError(f"{source} is over the limit of {MAX_BYTES // 10**9} GB. Use condition_chunks in Python.")
        content = sys.stdin.buffer.read() if str(path) == "-" else path.read_bytes()
    except OSError as error:
        raise InputError(f"{path}: {error.strerror}.") from None
    if content.startswith(b"PAR1"):
        parts = _parquet(content, source)
    elif content.startswith((b"PK\x03\x04", b"\xd0\xcf\x11\xe0")):
        parts = _workbook(content, source, wanted, reading.sheet)
    else:
        parts = _delimited(content, source, wanted, reading.encoding)
    _refuse_oversized(source, len(parts["cells"][0]), len(parts["names"]))
    parts["names"] = [" ".join(name.split()) for name in parts["names"]]
    return Sheet(**parts, reading=reading, source=source)


def _refuse_oversized(source: str, rows: int, columns: int) -> None:
    if rows > MAX_ROWS or columns > MAX_COLUMNS:
        raise InputError(
            f"{source} has {rows:,} rows and {columns:,} columns; the limits are {MAX_ROWS:,} and {MAX_COLUMNS:,}. "
            "Save fewer, or use condition_chunks in Python."
        )


def _parquet(content: bytes, source: str) -> dict[str, Any]:
    from pyarrow import parquet

    try:
        file = parquet.ParquetFile(pa.BufferReader(content))
        _refuse_oversized(source, file.metadata.num_rows, file.metadata.num_columns)
        table = file.read()
    except (pa.ArrowException, OSError) as error:
        raise InputError(f"{source} is a damaged Parquet file: {error}") from None
    names = ["" if name.startswith("__index_level_") else name for name in table.column_names]
    return {"names": names, "cells": table.columns}


def _matches(row: Sequence[Any], wanted: Sequence[str]) -> int:
    return len({fold(str(cell)) for cell in row} & set(map(fold, wanted)))


def _header(rows: Sequence[Sequence[Any]], wanted: Sequence[str], source: str) -> int:
    """The first of the fullest rows among those that hold the most wanted names."""
    ranks = [(_matches(row, wanted), sum(bool(str(cell).strip()) for cell in row)) for row in rows[:_HEAD_LINES]]
    if not any(filled for _, filled in ranks):
        raise InputError(f"{source} is empty.")
    return ranks.index(max(ranks))


def _workbook(content: bytes, source: str, wanted: Sequence[str], chosen: str | None) -> dict[str, Any]:
    from python_calamine import CalamineError, CalamineWorkbook

    try:
        book = CalamineWorkbook.from_filelike(io.BytesIO(content))
        refuse_unknown([chosen] if chosen else [], book.sheet_names, f"{source} has no sheet")
        sheets = {
            name: book.get_sheet_by_name(name, load_merged_cells=False)
            for name in ([chosen] if chosen else book.sheet_names)
        }
        heads = {name: sheet.to_python(nrows=_HEAD_LINES) for name, sheet in sheets.items()}
    except CalamineError as error:
        raise InputError(f"{source} cannot be read as a workbook: {error}") from None
    ranks = {name: max(_matches(row, wanted) for row in head) for name, head in heads.items() if head}
    best = [name for name, rank in ranks.items() if rank == max(ranks.values())]
    if len(best) > 1 and ranks[best[0]]:
        raise InputError(f"In {source} the sheets {', '.join(best)} all have these columns. Choose one with --sheet.")
    rows = sheets[best[0]].to_python(skip_empty_area=False) if best else []
    start = _header(rows, wanted, source)
    columns = zip(*rows[start:], strict=True)
    names = [f"{cell:g}" if isinstance(cell, float) else str(cell) for cell in rows[start]]
    return {"names": names, "cells": [_spreadsheet_column(column[1:]) for column in columns], "first_row": start + 2}


def _spreadsheet_column(cells: Sequence[Any]) -> Any:
    filled = [cell for cell in cells if cell != ""]
    if all(isinstance(cell, int | float) for cell in filled):
        return pa.array([None if cell == "" else float(cell) for cell in cells], pa.float64())
    if all(hasattr(cell, "year") for cell in filled):
        return pa.array(np.array([cell or None for cell in cells], dtype="datetime64[us]"))
    return pa.array([_spelled(cell) for cell in cells], pa.string())


def _spelled(cell: Any) -> str:
    return str(int(cell) if isinstance(cell, float) and cell.is_integer() else cell)


def _decoded(content: bytes, source: str, encoding: str | None) -> tuple[str, str]:
    from chardet import detect

    encoding = encoding or detect(content, include_encodings=_ENCODINGS, max_bytes=len(content) + 1)["encoding"]
    try:
        return content.decode(encoding or "utf-8").removeprefix("\ufeff"), encoding or "utf-8"
    except (UnicodeError, LookupError) as error:
        raise InputError(f"{source} cannot be read as text ({error}). If it is text, name its --encoding.") from None


def _delimited(content: bytes, source: str, wanted: Sequence[str], encoding: str | None) -> dict[str, Any]:
    from clevercsv import Sniffer
    from pyarrow import csv as arrow_csv

    text, encoding = _decoded(content, source, encoding)
    if (nul := text.find("\0")) >= 0:
        raise InputError(f"{source}, line {text.count(chr(10), 0, nul) + 1} holds a NUL byte. Is the file damaged?")
    lines = list(islice(io.StringIO(text[: 1 << 22], newline=""), 2 * _HEAD_LINES))
    # The dialect is judged from the header down, since a title above it has none.
    top = next((i for i, line in enumerate(lines) if all(fold(name) in fold(line) for name in wanted)), 0)
    dialect = Sniffer().sniff("".join(lines[top : top + 20])[:20_000], delimiters=",;\t|") if lines else None
    separator = getattr(dialect, "delimiter", "") or ","
    quote = "'" if getattr(dialect, "quotechar", "") == "'" and "".join(lines[top]).startswith("'") else '"'
    reader = csv.reader(lines, delimiter=separator, quotechar=quote, skipinitialspace=True)
    try:
        head = [(row, reader.line_num) for row in reader]
    except csv.Error as error:
        raise InputError(f"{source}, line {reader.line_num}: {error}.") from None
    start = _header([row for row, _ in head], wanted, source)
    names, body = head[start][0], text[sum(map(len, lines[: head[start][1]])) :]
    first_row, keys = start + 2, [str(i) for i in range(len(names))]
    try:
        table = arrow_csv.read_csv(
            pa.BufferReader(body.encode()),
            arrow_csv.ReadOptions(column_names=keys, block_size=1 << 24),
            arrow_csv.ParseOptions(
                delimiter=separator, quote_char=quote, newlines_in_values=True, ignore_empty_lines=False
            ),
            arrow_csv.ConvertOptions(column_types=dict.fromkeys(keys, pa.string())),
        )
        cells = table.columns
    except pa.ArrowInvalid:  # Arrow takes only rows of one width.
        rows = csv.reader(io.StringIO(body, newline=""), delimiter=separator, quotechar=quote, skipinitialspace=True)
        columns = zip(*_evened(rows, names, source, first_row), [""] * len(names), strict=True)
        cells = [pa.array(column, pa.string()) for column in columns]
    return {"names": names, "cells": cells, "first_row": first_row, "separator": separator, "encoding": encoding}


def _evened(rows: Iterator[list[str]], names: Sequence[str], source: str, first_row: int) -> Iterator[list[str]]:
    """Rows without stray separators at their ends. A row that is really short or long is refused."""
    width, needed = len(names), max(i + 1 for i, name in enumerate(names) if name.strip())
    number = first_row
    try:
        for number, row in enumerate(rows, first_row):
            is_blank = not "".join(row).strip() or row[0].startswith("#")
            if not is_blank and (len(row) < needed or "".join(row[width:]).strip()):
                raise InputError(
                    f"{source}, row {number} has {len(row)} cell{'s' * (len(row) > 1)} where the header has {needed}: "
                    f'"{" | ".join(row)[:60]}". Correct or delete that row.'
                )
            yield [""] * width if is_blank else (row + [""] * width)[:width]
    except csv.Error as error:
        raise InputError(f"{source}, after row {number}: {error}. Look for an unclosed quote.") from None
