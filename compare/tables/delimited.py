"""Text with separators, through Python's csv module. A row is data, empty, a listed comment, or a refusal."""

import csv
import re
from collections.abc import Iterable, Iterator, Sequence
from itertools import chain, islice
from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from analytic import InputError
from compare.tables.sheets import HEADER_CANDIDATES, Sheet, header_score, refuse_too_large

_SEPARATORS = ",;\t|"
_LETTER = r"[^\W\deE]"  # Other than an exponent's.
_TOP_LINES = 1000  # Room for long blocks of comments above the header.
_LINES_BELOW = 10  # Enough to tell a header from a title by the rows under it.
_BATCH_CELLS = 200_000  # Cells move into Arrow in batches, because Python's strings take several times the memory.
_ERROR_CELLS = ["#DIV/0!", "#VALUE!", "#REF!", "#NAME?", "#NUM!", "#NULL!", "#SPILL!", "#CALC!"]


class _Header(NamedTuple):
    source: str
    line: int
    separator: str
    quote: str

    def rows(self, lines: Iterable[str]) -> Iterator[list[str]]:
        """The header's cells and then each row's, from the lines that start at the header."""
        if self.separator == " ":
            lines = (line.expandtabs().strip() + "\n" for line in lines)
        count = self.line
        try:
            for row in csv.reader(lines, delimiter=self.separator, quotechar=self.quote, skipinitialspace=True):
                count += 1
                yield row
        except csv.Error as error:
            raise InputError(f"{self.source}, row {count + 1}: {error}. Is a quote there never closed?") from None

    def names(self, row: list[str]) -> list[str]:
        return row[1:] if self.separator == " " and row[0] == "#" else row


def read_delimited(lines: Iterator[str], source: str, wanted: Sequence[str]) -> Sheet:
    """The table in ``lines``, from the header that holds the ``wanted`` names. Raises ``InputError`` for a bad row."""
    top = [line.removeprefix("\ufeff") for line in islice(lines, _TOP_LINES)]
    header = _find_header(top, source, wanted)
    rows = header.rows(chain(top[header.line :], lines))
    names = header.names(next(rows))
    _refuse_swallowed_rows(names, header.separator, len(names), f"{source}, row {header.line + 1}")
    if _has_row_names(header, top[header.line :], len(names)):
        names = ["", *names]
    columns, numbers, comments = _read_rows(rows, header, names)
    titles = [number for number, line in enumerate(top[: header.line], 1) if re.match(r"[^#]*\w", line)]
    return Sheet(
        source=source,
        names=names,
        cells=columns,
        row_numbers=np.array(numbers, dtype=np.intp),
        unread=titles + comments,
        separator=header.separator,
        preamble="".join(top[: header.line]),
    )


def _find_header(top: Sequence[str], source: str, wanted: Sequence[str]) -> _Header:
    """The line and separator that give the most wanted names, and then a width that the rows below share."""
    filled = [i for i, line in enumerate(top) if line.strip()]
    plain = [i for i in filled if not top[i].startswith("#")][:HEADER_CANDIDATES]
    # NumPy writes its header as the last comment, and a first column may be called "#".
    last_comment = [i for i in filled if not plain or i < plain[0]][-1:]
    scores: dict[_Header, tuple[int, ...]] = {}
    for i in last_comment + plain:
        if scores and not re.search(_LETTER, top[i]) and not any(name in top[i] for name in wanted):
            continue  # A wide row of numbers is slow to score.
        quote = "'" if top[i].startswith("'") else '"'
        unquoted = re.sub(f"{quote}.*?{quote}", "", top[i].strip())
        for separator in [mark for mark in _SEPARATORS if mark in unquoted] or [",", " "]:
            header = _Header(source, i, separator, quote)
            first, *below = header.rows(top[i : i + _LINES_BELOW])
            names = header.names(first)
            matches, words = header_score(names, wanted)
            fits = any(len(row) - len(names) in (0, 1) for row in below)
            scores[header] = matches, len(names) > 1 and fits, i in plain, separator != " ", words, len(names)
    if not scores:
        raise InputError(f"{source} is empty.")
    return max(scores, key=scores.__getitem__)


def _has_row_names(header: _Header, lines: Sequence[str], width: int) -> bool:
    """Whether it is as R's write.table leaves it: each row starts with a label of its own, which the header lacks."""
    below = [line for line in lines[1:] if line.strip() and not line.startswith("#")]
    rows = list(islice(header._replace(line=header.line + 1).rows(below), _LINES_BELOW))
    if not rows or any(len(row) != width + 1 for row in rows) or not any(row[-1].strip() for row in rows):
        return False
    # Between commas, one cell too many is more often a decimal comma; between spaces, a date with its time.
    is_label = header.separator in " \t" and all(re.fullmatch(r"\d+|[^\W\d].*", row[0]) for row in rows)
    return (is_label or below[0].lstrip().startswith('"')) and len({row[0] for row in rows}) == len(rows)


def _read_rows(
    rows: Iterator[list[str]], header: _Header, names: Sequence[str]
) -> tuple[list[pa.Array], list[int], list[int]]:
    """The columns, the numbers of their rows, and the numbers of the comments among them."""
    source, width = header.source, len(names)
    needed = max((i + 1 for i, name in enumerate(names) if name.strip()), default=width)
    batches, pending, numbers, comments = [], [], [], []
    for number, row in enumerate(rows, header.line + 2):
        text = "".join(row)
        if "\0" in text:
            raise InputError(f"{source}, row {number} holds a NUL byte. Is the file damaged?")
        if "\n" in text:
            _refuse_swallowed_rows(row, header.separator, needed, f"{source}, row {number}")
        if not text.strip():
            continue
        fits = len(row) == width or (len(row) >= needed and not "".join(row[width:]).strip())
        if fits and not (row[0] == "#" and header.separator == " "):
            numbers.append(number)
            pending += row if len(row) == width else (row + [""] * width)[:width]
        elif re.match(r"#+(\s|$)", row[0]) or (row[0].startswith("#") and len(row) == 1):
            comments.append(number)
        else:
            raise InputError(
                f"{source}, row {number} has {len(row)} cell{'s' * (len(row) > 1)} where the header has {needed}: "
                f'"{" | ".join(row)[:60]}". Correct or delete that row.'
            )
        if len(pending) > _BATCH_CELLS:
            refuse_too_large(source, len(numbers), width)
            batches.append(_by_column(pending, width))
            pending = []
    batches.append(_by_column(pending, width))
    return [pa.chunked_array(parts) for parts in zip(*batches, strict=True)], numbers, comments


def _by_column(cells: list[str], width: int) -> list[pa.Array]:
    text = pa.array(cells, pa.string())
    text = pc.if_else(pc.is_in(text, pa.array(_ERROR_CELLS)), "", text)  # As in a workbook, they hold no value.
    return [text.take(np.arange(i, len(text), width)) for i in range(width)]


def _refuse_swallowed_rows(row: Sequence[str], separator: str, width: int, place: str) -> None:
    """Two stray quotes make one valid cell of the rows between them. It gives itself away by their separators."""
    for cell in row:
        pieces = re.split(f"[{separator}\n]", cell)
        has_numbers = any(re.fullmatch(r"\W*(\d[\d\WeE]*|NA)\W*", piece) for piece in pieces)
        if "\n" in cell.strip() and cell.count(separator) >= width - 1 and has_numbers:
            raise InputError(
                f"{place}: the quote before {cell.splitlines()[0][:30]!r} is not closed on its line, and takes in the "
                "rows below. Close or remove the quote. If the cell is meant, remove its line breaks."
            )
