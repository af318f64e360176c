"""Columns as files."""

import csv
import io
from collections.abc import Sequence

import numpy as np

from compare.tables.columns import Column, Columns, kind, missing


def csv_bytes(columns: Sequence[tuple[str, Column]]) -> bytes:
    """CSV that a spreadsheet opens as UTF-8, and in which no text can be taken for a formula."""
    text = io.StringIO()
    writer = csv.writer(text)
    writer.writerow(_as_text(name) for name, _ in columns)
    writer.writerows(zip(*(_cells(column) for _, column in columns), strict=True))
    content = text.getvalue()
    return content.encode("ascii" if content.isascii() else "utf-8-sig")


def _cells(column: Column) -> list[object]:
    if kind(column) == "text":
        return [_as_text(cell) for cell in column]
    cells = column.astype(object)
    if kind(column) == "date":
        whole_days = (column == column.astype("datetime64[D]")) | missing(column)
        cells = np.datetime_as_string(column, "D" if whole_days.all() else "auto").astype(object)
    return list(np.where(missing(column), "", cells))


def _as_text(cell: str) -> str:
    is_number = cell[1:].replace(".", "", 1).isdigit() and cell[0] in "+-"
    return "'" + cell if cell.lstrip().startswith(("=", "+", "-", "@")) and not is_number else cell


def parquet_bytes(columns: Columns) -> bytes:
    """Parquet, which keeps each column's type."""
    import pyarrow as pa
    from pyarrow import parquet

    content = io.BytesIO()
    parquet.write_table(pa.table(dict(columns)), content, use_dictionary=False)
    return content.getvalue()
