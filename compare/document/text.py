"""Sentences and tables for a terminal."""

import re
import textwrap
from collections.abc import Iterable, Sequence

from compare.document.blocks import Table
from compare.document.numbers import cell_text, is_number

_WIDTH = 110
_MAX_ROWS = 60
_NARROWEST_LAST_COLUMN = 30


def harmless(text: str) -> str:
    """``text`` without control characters, so that a user's file cannot steer the terminal."""
    return re.sub(r"[\x00-\x09\x0b-\x1f\x7f-\x9f]", " ", text)


def listed(items: Sequence[str]) -> str:
    """Items as a sentence lists them: "a, b and c"."""
    return " and ".join([", ".join(items[:-1]), items[-1]]) if len(items) > 1 else "".join(items)


def as_text(blocks: Iterable[str | Table]) -> str:
    """Paragraphs and tables, wrapped to the width of a terminal."""
    parts = (textwrap.fill(block, _WIDTH) if isinstance(block, str) else _table(block) for block in blocks)
    return harmless("\n".join(parts))


def _table(table: Table) -> str:
    rows = [list(table.columns), *([cell_text(value) for value in row] for row in table.rows[:_MAX_ROWS])]
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    numeric = [all(is_number(row[j]) for row in table.rows) for j in range(len(widths))]
    # Only the last column wraps.
    indent = " " * (sum(widths[:-1]) + 2 * len(widths))
    width = max(_WIDTH, len(indent) + _NARROWEST_LAST_COLUMN)
    lines = [f"  {table.caption}"] if table.caption else []
    for row in rows:
        cells = (text.rjust(w) if right else text.ljust(w) for text, w, right in zip(row, widths, numeric, strict=True))
        lines.append(textwrap.fill("  " + "  ".join(cells).rstrip(), width, subsequent_indent=indent))
    if len(table.rows) > _MAX_ROWS:
        lines.append(f"  … and {len(table.rows) - _MAX_ROWS:,} more in the record")
    return "\n".join(["", *lines, ""])
