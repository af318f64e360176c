"""From cells to numbers, dates or text. Nothing is retyped or dropped without a word."""

import re
import unicodedata
from functools import cached_property
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from analytic import InputError
from compare.tables.columns import Column
from compare.tables.dates import readings
from compare.tables.sheets import Sheet, fold

_MISSING = ["", "NA", "N/A", "n/a", "#N/A", "<NA>", "NaN", "nan", "NAN", "NaT", "NULL", "null"]
_MISSING_NUMBER = ["None", "none", "na", "-", "–", "—", "."]
_MARKS = {"point": (".", ","), "comma": (",", ".")}
_GAPS = " '’"
_CURRENCY = r"(?:US\$|[$€£¥₩₹]|EUR|USD|GBP|CHF)"


def _pattern(decimal: str, group: str) -> str:
    whole = rf"(?:[1-9]\d{{0,2}}(?:[{group}{_GAPS}]\d{{3}})+|[1-9]\d?(?:[{group}]\d\d)+[{group}]\d{{3}}|\d+)"
    return rf"^[+-]?(?:{whole}(?:[{decimal}]\d*)?|[{decimal}]\d+)(?:[eE][+-]?\d+)?$"


def _undressed(text: Any) -> Any:
    """Numbers without currency and per cent signs, and with a plain minus."""
    text = pc.utf8_normalize(text, "NFKC")
    for pattern, plain in (
        ("[−–]", "-"),
        (rf"\s*(?:{_CURRENCY}|%)\s*", ""),
        (r"^\((.*)\)$", r"-\1"),
        ("^(.+)-$", r"-\1"),
    ):
        text = pc.replace_substring_regex(text, pattern, plain)
    return text


def _numbers(text: Any, mark: str) -> Column:
    """NaN for each cell that is not a number when written with this decimal mark."""
    decimal, group = _MARKS[mark]
    valid = pc.if_else(pc.match_substring_regex(text, _pattern(decimal, group)), text, None)
    plain = pc.replace_substring(pc.replace_substring_regex(valid, f"[{group}{_GAPS}]", ""), decimal, ".")
    return _array(pc.cast(plain, pa.float64()))


def _array(cells: Any) -> Column:
    return np.asarray(cells.to_numpy(zero_copy_only=False))


def _is_text(cells: Any) -> bool:
    return bool(pa.types.is_string(cells.type) or pa.types.is_large_string(cells.type))


class Cells:
    """A sheet's columns, typed on demand. A missing cell is NaN, NaT or ""."""

    def __init__(self, sheet: Sheet) -> None:
        self._sheet = sheet
        self.notes: list[str] = []
        if not (sheet.reading.encoding or sheet.encoding.lower().startswith(("utf", "ascii"))):
            self.notes.append(f"The file is read as {sheet.encoding}. If its text looks wrong, name its --encoding.")

    def place(self, index: int, row: int) -> str:
        return f'{self._sheet.source}, row {self._sheet.first_row + row}, column "{self._sheet.names[index]}"'

    def verbatim(self, index: int) -> Column:
        return _array(self._spelled(index))

    def _spelled(self, index: int) -> Any:
        cells = self._sheet.cells[index]
        try:
            return pc.fill_null(pc.utf8_trim_whitespace(pc.cast(cells, pa.string())), "")
        except pa.ArrowException:
            raise InputError(f"{self.place(index, 0)} holds {cells.type}, which is no number, date or text.") from None

    def _text(self, index: int) -> Any:
        """Trimmed, and null where missing."""
        text = self._spelled(index)
        return pc.if_else(pc.is_in(text, pa.array(_MISSING)), None, text)

    def blank_rows(self, among: Column) -> Column:
        """Which of these rows are empty in every column."""
        for cells in self._sheet.cells:
            some = cells.take(among)
            empty = (
                pc.equal(pc.utf8_trim_whitespace(some), "") if _is_text(some) else pc.is_null(some, nan_is_null=True)
            )
            among = among[_array(pc.fill_null(empty, True))]
        return among

    def categories(self, index: int) -> Column:
        text = pc.replace_substring_regex(pc.fill_null(self._text(index), ""), r"[\s\x{a0}]+", " ")
        coded = pc.dictionary_encode(text)
        coded = coded.combine_chunks() if isinstance(coded, pa.ChunkedArray) else coded
        levels = np.array([unicodedata.normalize("NFC", level) for level in coded.dictionary.to_pylist()], dtype=object)
        if len(levels) < 5000:
            spellings: dict[str, str] = {}
            for level in sorted(levels):
                if spellings.setdefault(fold(level), level) != level:
                    twins = f'"{spellings[fold(level)]}" and "{level}"'
                    self.notes.append(f'In "{self._sheet.names[index]}", {twins} are taken as different categories.')
                    break
        return np.asarray(levels[_array(coded.indices)], dtype=object)

    def typed(self, index: int, expected: str | None = None) -> Column:
        """``expected`` is "number" or "date" for a column that cannot be anything else."""
        cells = self._sheet.cells[index]
        if pa.types.is_timestamp(cells.type) or pa.types.is_date(cells.type):
            column = _array(pc.cast(cells, pa.timestamp("us"), safe=False))
        elif any(
            test(cells.type)
            for test in (pa.types.is_integer, pa.types.is_floating, pa.types.is_decimal, pa.types.is_boolean)
        ):
            column = _array(pc.cast(cells, pa.float64(), safe=False))
        elif pa.types.is_dictionary(cells.type) and not expected:
            return self.categories(index)
        else:
            column = self._parsed(index, expected)
        if column.dtype.kind == "f" and expected != "number":
            column = self._serial_dates(index, column)
        if expected and (column.dtype.kind == "M") != (expected == "date"):
            raise InputError(f'{self._sheet.source}: the column "{self._sheet.names[index]}" must hold {expected}s.')
        if column.dtype.kind == "f" and (infinite := np.flatnonzero(np.isinf(column))).size:
            raise InputError(f"{self.place(index, infinite[0])} is infinite. Correct it or leave the cell empty.")
        return column

    def _serial_dates(self, index: int, column: Column) -> Column:
        """A spreadsheet's day numbers, or YYYYMMDD, under a heading that says they are dates."""
        name, present = self._sheet.names[index], column[~np.isnan(column)]
        if "date" not in re.findall("[a-z]+", name.casefold()) or not present.size:
            return column
        if present.min() > 10_000 and present.max() < 80_000:
            self.notes.append(f'"{name}" holds a spreadsheet\'s day numbers, which count from 30 December 1899.')
            return np.asarray(np.datetime64("1899-12-30", "us") + (column * 86_400e6).astype("timedelta64[us]"))
        if present.min() > 1e7 and present.max() < 3e7:
            dates = self._dates(
                index, pc.cast(pa.array(column, from_pandas=True).cast(pa.int64(), safe=False), pa.string()), False
            )
            return column if dates is None else dates
        return column

    def _parsed(self, index: int, expected: str | None) -> Column:
        if (plain := self._plain_numbers(index)) is not None:
            return plain
        text = self._text(index)
        if text.null_count == len(text):
            return np.full(len(text), np.nan)
        without_dashes = pc.if_else(pc.is_in(text, pa.array(_MISSING_NUMBER)), None, text)
        present, undressed = _array(pc.is_valid(without_dashes)), _undressed(without_dashes)
        numbers = {mark: _numbers(undressed, mark) for mark in _MARKS}
        either = ~np.isnan(numbers["point"]) | ~np.isnan(numbers["comma"])
        is_numeric = either.any() and either.sum() >= 0.3 * present.sum()
        if expected == "number" or (is_numeric and expected != "date"):
            mark = self._mark(index, numbers)
            self._refuse_bad(index, present & np.isnan(numbers[mark]), "a number", "" if expected else "category")
            return self._with_units(index, numbers[mark], text)
        if (dates := self._dates(index, without_dashes, expected == "date")) is not None:
            return dates
        quantities = _array(pc.fill_null(pc.match_substring_regex(text, r"^[+-]?\d[\d.,]*\s?[^\d\s]{1,6}$"), False))
        if quantities.sum() > 0.5 * present.sum() and len(pc.unique(text)) > 12:
            self._refuse_bad(index, quantities, "a number", "category")
        return self.categories(index)

    def _plain_numbers(self, index: int) -> Column | None:
        """The usual case, at once: numbers as a program writes them."""
        cells = self._sheet.cells[index]
        if not _is_text(cells) or self._file_mark == "comma" or (self._sheet.separator == ";" and not self._file_mark):
            return None
        try:
            return _array(pc.cast(pc.if_else(pc.equal(cells, ""), None, cells), pa.float64()))
        except pa.ArrowInvalid:
            return None

    @cached_property
    def _file_mark(self) -> str | None:
        """The decimal mark that the user named, or the only one that the top of the file fits."""
        if self._sheet.reading.decimal:
            return self._sheet.reading.decimal
        chunks = [
            pa.array(cells[:300].to_pylist(), pa.string()) for cells in self._sheet.cells[:100] if _is_text(cells)
        ]
        text = _undressed(pc.utf8_trim_whitespace(pa.chunked_array(chunks, pa.string())))
        point, comma = (~np.isnan(_numbers(text, mark)) for mark in _MARKS)
        votes = {"point": int((point & ~comma).sum()), "comma": int((comma & ~point).sum())}
        return next((mark for mark, count in votes.items() if count > 10 * (sum(votes.values()) - count)), None)

    def _mark(self, index: int, numbers: dict[str, Column]) -> str:
        if self._sheet.reading.decimal:
            return self._sheet.reading.decimal
        point, comma = (int((~np.isnan(values)).sum()) for values in numbers.values())
        if point != comma:
            return "point" if point > comma else "comma"
        differing = np.flatnonzero(np.abs(numbers["point"] - numbers["comma"]) > 0)
        if not differing.size or self._file_mark:
            return self._file_mark or "point"
        cell = self.verbatim(index)[row := differing[0]]
        if "." in cell and self._sheet.separator != ";":
            return "point"
        raise InputError(
            f'{self.place(index, row)}: "{cell}" could be {numbers["point"][row]:g} or {numbers["comma"][row]:g}. '
            "Say which with --decimal point or --decimal comma."
        )

    def _with_units(self, index: int, numbers: Column, text: Any) -> Column:
        units = pc.struct_field(pc.extract_regex(text, f"(?P<unit>{_CURRENCY}|%)"), "unit")
        found = set(pc.unique(units).to_pylist()) - {None}
        if len(found) > 1 or ("%" in found and units.null_count > np.isnan(numbers).sum()):
            mixed = " and ".join(sorted(found)) if len(found) > 1 else "per cents and plain numbers"
            raise InputError(f'{self._sheet.source}, column "{self._sheet.names[index]}" mixes {mixed}. Use one unit.')
        if "%" in found:
            self.notes.append(f'"{self._sheet.names[index]}" is in per cent, and is read as fractions: 50% is 0.5.')
        return numbers / 100 if "%" in found else numbers

    def _dates(self, index: int, text: Any, required: bool) -> Column | None:
        distinct = pc.unique(text).drop_null()
        spellings = distinct.to_pylist()
        found = readings(spellings, self._sheet.reading.dates)
        positions = _array(pc.fill_null(pc.index_in(text, distinct), len(spellings)))
        options = [np.append(reading, np.datetime64("NaT", "us"))[positions] for reading in found]
        present = positions < len(spellings)
        if not required and (not options or (~np.isnat(options[0])).sum() < 0.5 * present.sum()):
            dated = sum(bool(re.match(r"\d{1,4}[-/.]\w{1,9}[-/.]\d{1,4}\b", cell)) for cell in spellings[:100])
            if 2 * dated <= len(spellings[:100]):
                return None
        self._refuse_bad(
            index, present & np.isnat(options[0]) if options else present, "a date like the others", "category"
        )
        for other in options[1:]:
            if (differing := np.flatnonzero(present & (other != options[0]))).size:
                row = differing[0]
                first, second = (np.datetime_as_string(option[row], "D") for option in (options[0], other))
                raise InputError(
                    f'{self.place(index, row)}: "{text[row].as_py()}" could be {first} or {second}, and no row settles '
                    "it. Say which with --dates dmy, --dates mdy or --dates ymd."
                )
        if not re.search(r"\d{4}", spellings[0]):
            first, last = (np.datetime_as_string(end(options[0][present]), "Y") for end in (np.min, np.max))
            self.notes.append(f'The two-digit years in "{self._sheet.names[index]}" are read as {first} to {last}.')
        return np.asarray(options[0])

    def _refuse_bad(self, index: int, bad: Column, wanted: str, option: str) -> None:
        if bad.any():
            row = int(bad.argmax())
            other = f' If the column holds categories, pass --{option} "{self._sheet.names[index]}".' if option else ""
            raise InputError(
                f'{self.place(index, row)}: "{self.verbatim(index)[row][:60]}" is not {wanted}. '
                f"Correct it or leave the cell empty.{other}"
            )
