"""From a file to a sheet: delimited text, a workbook or Parquet."""

import io
import sys
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

import chardet
import numpy as np
import pyarrow as pa
from python_calamine import CalamineError, CalamineWorkbook

from analytic.inputs import InputError, refuse_unknown
from compare.tables.delimited import read_delimited
from compare.tables.sheets import HEADER_CANDIDATES, Reading, Sheet, header_score, refuse_too_large, spelled

MAX_BYTES = 2 * 10**9
# A table has too little text to tell more encodings apart than these.
_ENCODINGS = ["ascii", "utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "utf-32", "cp1252", "euc-kr"]


def read_sheet(path: Path, wanted: Sequence[str], reading: Reading) -> Sheet:
    """Read a table of any kind, which its first bytes tell.

    Parameters
    ----------
    path
        The file, or "-" for standard input.
    wanted
        Names of columns. The header is the row that holds them.
    reading
        The sheet or the encoding, if the user named one.

    Returns
    -------
    Sheet
        Every data row, with its number.

    Raises
    ------
    InputError
        If the file is unreadable, damaged or too large, or a row does not fit the header.
    """
    is_piped = str(path) == "-"
    source = "standard input" if is_piped else path.name
    try:
        if not is_piped and path.stat().st_size > MAX_BYTES:
            raise InputError(f"{source} is over the limit of {MAX_BYTES // 10**9} GB. Use condition_chunks in Python.")
        content = sys.stdin.buffer.read() if is_piped else path.read_bytes()
    except OSError as error:
        raise InputError(f"{path}: {error.strerror}.") from None
    if content.startswith(b"PAR1"):
        sheet = _parquet(content, source)
    elif content.startswith((b"PK\x03\x04", b"\xd0\xcf\x11\xe0")):
        sheet = _workbook(content, source, wanted, reading.sheet)
    else:
        sheet = _text(content, source, wanted, reading.encoding)
    refuse_too_large(source, len(sheet.row_numbers), len(sheet.names))
    return replace(sheet, names=[" ".join(name.split()) for name in sheet.names])


def _text(content: bytes, source: str, wanted: Sequence[str], given: str | None) -> Sheet:
    encoding = given or chardet.detect(content, include_encodings=_ENCODINGS, max_bytes=len(content) + 1)["encoding"]
    if encoding is None:
        before, nul, _ = content.partition(b"\0")
        cause = f", line {len((before + nul).splitlines())} holds a NUL byte, so it" if nul else ""
        raise InputError(f"{source}{cause} does not look like text. Is it damaged? If not, name its --encoding.")
    try:
        sheet = read_delimited(io.TextIOWrapper(io.BytesIO(content), encoding), source, wanted)
    except (UnicodeError, LookupError) as error:
        raise InputError(f"{source} cannot be read as text ({error}). If it is text, name its --encoding.") from None
    is_certain = given or content.isascii() or encoding.lower().startswith("utf")
    return sheet if is_certain else replace(sheet, guessed_encoding=encoding)


def _parquet(content: bytes, source: str) -> Sheet:
    from pyarrow import parquet  # Slow to import.

    try:
        file = parquet.ParquetFile(pa.BufferReader(content))
        refuse_too_large(source, file.metadata.num_rows, file.metadata.num_columns)
        table = file.read()
    except (pa.ArrowException, OSError) as error:
        raise InputError(f"{source} is a damaged Parquet file: {error}") from None
    described = (table.schema.pandas_metadata or {}).get("columns", [])
    dtypes = {column.get("field_name"): str(column["numpy_type"]) for column in described}
    cells = [
        _period_starts(column, dtypes[name]) if dtypes.get(name, "").startswith("period") else column
        for name, column in zip(table.column_names, table.columns, strict=True)
    ]
    names = ["" if name.startswith("__index_level_") else name for name in table.column_names]
    return Sheet(source=source, names=names, cells=cells, row_numbers=np.arange(1, len(table) + 1))


def _period_starts(ordinals: pa.Array, dtype: str) -> pa.Array:
    """pandas stores a month or a quarter as a count of them since 1970."""
    import pandas as pd

    counts = ordinals.cast(pa.int64()).fill_null(pd.NaT.value).to_numpy()
    return pa.array(pd.arrays.PeriodArray(counts, dtype=pd.api.types.pandas_dtype(dtype)).to_timestamp())


def _workbook(content: bytes, source: str, wanted: Sequence[str], chosen: str | None) -> Sheet:
    try:
        book = CalamineWorkbook.from_filelike(io.BytesIO(content))
        refuse_unknown([chosen] if chosen else [], book.sheet_names, f"{source} has no sheet")
        titles = [chosen] if chosen else book.sheet_names
        sheets = {title: book.get_sheet_by_name(title, load_merged_cells=False) for title in titles}
    except CalamineError as error:
        raise InputError(f"{source} cannot be read as a workbook: {error}") from None
    tops = {title: sheet.to_python(nrows=HEADER_CANDIDATES) for title, sheet in sheets.items()}
    matches = {title: max(header_score(row, wanted)[0] for row in top) for title, top in tops.items() if top}
    best = [title for title, count in matches.items() if count == max(matches.values())]
    if not best:
        raise InputError(f"{source} is empty.")
    if len(best) > 1 and matches[best[0]]:
        raise InputError(f"In {source} the sheets {', '.join(best)} all have these columns. Choose one with --sheet.")
    numbered = enumerate(sheets[best[0]].to_python(skip_empty_area=False), 1)
    rows = {number: row for number, row in numbered if any(str(cell).strip() for cell in row)}
    header = max(list(rows)[:HEADER_CANDIDATES], key=lambda number: header_score(rows[number], wanted))
    numbers = [number for number in rows if number > header]
    columns = [(spelled(name), [rows[number][i] for number in numbers]) for i, name in enumerate(rows[header])]
    sheet = Sheet.of_values(source, columns, np.array(numbers, dtype=np.intp))
    return replace(sheet, unread=[number for number in rows if number < header])
