"""Sentences and tables for a terminal."""

import math
import re
import textwrap
from collections.abc import Iterable
from typing import Any

from compare.document.blocks import Table

_WIDTH = 110
_MAX_ROWS = 60


def cell_text(value: Any, digits: int = 5) -> str:
    if value is None or (isinstance(value, float) and math.isnan(value)):
        return "–"
    if isinstance(value, bool | str):
        return str(value).lower() if isinstance(value, bool) else value
    if isinstance(value, int) or 10**digits <= abs(value) < 1e15:
        return f"{value:,.0f}"
    return f"{value:.{digits}g}"


def is_number(value: Any) -> bool:
    return not isinstance(value, str)


def harmless(text: str) -> str:
    """Text from a user's file must not steer the terminal."""
    return re.sub(r"[\x00-\x09\x0b-\x1f\x7f-\x9f]", " ", text)


def as_text(blocks: Iterable[str | Table]) -> str:
    parts = (textwrap.fill(block, _WIDTH) if isinstance(block, str) else _table(block) for block in blocks)
    return harmless("\n".join(parts))


def _table(table: Table) -> str:
    rows = [list(table.columns), *([cell_text(value) for value in row] for row in table.rows[:_MAX_ROWS])]
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    numeric = [all(map(is_number, column)) for column in zip(*table.rows, strict=True)]
    indent = " " * (sum(widths[:-1]) + 2 * len(widths))
    lines = [f"  {table.caption}"] if table.caption else []
    for row in rows:
        cells = (text.rjust(w) if right else text.ljust(w) for text, w, right in zip(row, widths, numeric, strict=True))
        lines.append(
            textwrap.fill("  " + "  ".join(cells).rstrip(), max(_WIDTH, len(indent) + 30), subsequent_indent=indent)
        )
    more = [f"  … and {len(table.rows) - _MAX_ROWS:,} more in the record"] if len(table.rows) > _MAX_ROWS else []
    return "\n".join(["", *lines, *more, ""])
