"""From cells to numbers, dates or text. Nothing is retyped without a word."""

import contextlib
import re
import textwrap
import unicodedata
from functools import cached_property

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from analytic.inputs import Array, InputError
from compare.tables import dates, numerals
from compare.tables.columns import Column, Kind, is_among, kind
from compare.tables.sheets import Reading, Sheet, to_numpy

_MISSING = ["", "NA", "N/A", "n/a", "#N/A", "<NA>", "NaN", "nan", "NAN", "NaT", "NULL", "null"]
_MISSING_NUMBER = ["None", "none", "na", "-", "–", "—", "."]
_NUMERIC_TYPES = pa.types.is_integer, pa.types.is_floating, pa.types.is_decimal, pa.types.is_boolean
_NUMERIC_SHARE = 0.3  # A column with this share of numbers is one of numbers with slips, not of categories.
_FEW_LEVELS = 12  # Up to this many values such as "5 mg" are doses; more are measurements with their unit.
_SAMPLE_ROWS, _SAMPLE_COLUMNS = 300, 100  # The corner of the file that votes on its decimal mark.
_MAJORITY = 10  # How many times the other mark's votes a mark needs.
_LISTED_WIDTH = 200


class Cells:
    """A sheet's columns, typed on demand. A missing cell is NaN, NaT or "", and ``notes`` gathers what was decided."""

    def __init__(self, sheet: Sheet, reading: Reading) -> None:
        self._sheet, self._reading = sheet, reading
        self.notes: list[str] = []
        if encoding := sheet.guessed_encoding:
            self.notes.append(f"The file is read as {encoding}. If its text looks wrong, name its --encoding.")
        if sheet.unread:
            listed = textwrap.shorten(", ".join(map(str, sheet.unread)), _LISTED_WIDTH, placeholder=" …")
            self.notes.append(f"Not read, as titles or comments: {len(sheet.unread):,} of the rows ({listed}).")

    def verbatim(self, index: int) -> Column:
        """The column as it is written."""
        return to_numpy(self._spelled(index))

    def categories(self, index: int) -> Column:
        """The column as text, with one spelling for spaces and for accents."""
        text = pc.replace_substring_regex(pc.fill_null(self._text(index), ""), r"[\s\x{a0}]+", " ")
        distinct = pc.unique(text)
        levels = np.array([unicodedata.normalize("NFC", level) for level in distinct.to_pylist()], dtype=object)
        return np.asarray(levels[to_numpy(pc.index_in(text, distinct))])

    def typed(self, index: int, expected: Kind | None = None) -> Column:
        """The column as the ``expected`` kind, or as the kind that its cells show. Raises for a cell of another."""
        cells = self._sheet.cells[index]
        if expected == "text" or (pa.types.is_dictionary(cells.type) and not expected):
            return self.categories(index)
        if pa.types.is_timestamp(cells.type) or pa.types.is_date(cells.type):
            column = to_numpy(pc.cast(cells, pa.timestamp("us"), safe=False))
        elif pa.types.is_duration(cells.type):
            column = to_numpy(cells) / np.timedelta64(1, "s")
            self.notes.append(f'"{self._sheet.names[index]}" holds durations, which are read in seconds.')
        elif any(is_type(cells.type) for is_type in _NUMERIC_TYPES):
            column = to_numpy(pc.cast(cells, pa.float64(), safe=False))
        else:
            column = self._parsed(index, expected)
        if kind(column) == "number":
            column = np.where(is_among(column, self._missing_numbers), np.nan, column)
            column = column if expected == "number" else self._serial_dates(index, column)
        if expected and kind(column) != expected:
            raise InputError(f'{self._sheet.source}: the column "{self._sheet.names[index]}" must hold {expected}s.')
        return column

    @cached_property
    def _missing_numbers(self) -> list[float]:
        """So that --missing=-99.9 also finds -99.90, and a workbook's numeric cell."""
        return [float(mark) for mark in self._reading.missing if re.fullmatch(r"[+-]?\d+\.?\d*([eE][+-]?\d+)?", mark)]

    def _spelled(self, index: int) -> pa.Array:
        cells = self._sheet.cells[index]
        try:
            return pc.fill_null(pc.utf8_trim_whitespace(pc.cast(cells, pa.string())), "")
        except pa.ArrowException:
            raise InputError(f"{self._sheet.place(index, 0)} holds {cells.type}: no number, date or text.") from None

    def _text(self, index: int) -> pa.Array:
        return _without(self._spelled(index), [*_MISSING, *map(str.strip, self._reading.missing)])

    def _parsed(self, index: int, expected: Kind | None) -> Column:
        text = _without(self._text(index), _MISSING_NUMBER)
        if text.null_count == len(text) and not expected:
            return self.categories(index)  # With no number beside them, "None" and "-" are levels.
        if self._file_mark == "point" or (self._file_mark is None and self._sheet.separator != ";"):
            with contextlib.suppress(pa.ArrowInvalid):  # The usual case, at once: numbers as a program writes them.
                return to_numpy(pc.cast(text, pa.float64()))
        present = to_numpy(pc.is_valid(text))
        stored = self._sheet.numeric_cells.get(index, np.full(len(text), np.nan))
        readings = numerals.by_decimal_mark(text)
        readings = {mark: np.where(np.isnan(stored) | ~present, read, stored) for mark, read in readings.items()}
        count = np.sum(~np.isnan(readings["point"]) | ~np.isnan(readings["comma"]))
        if expected == "number" or (count >= _NUMERIC_SHARE * present.sum() and (expected is None or not count)):
            numbers = readings[self._reading.decimal or self._mark(index, readings["point"], readings["comma"])]
            self._refuse(index, present & np.isnan(numbers), "a number", expected)
            return self._in_units(index, numbers, text)
        if (found := self._dates(index, text, expected)) is not None:
            return found
        has_unit = to_numpy(pc.fill_null(pc.match_substring_regex(text, r"^[+-]?\d[\d.,]*\s?[^\d\s]{1,6}$"), False))
        if 2 * has_unit.sum() > present.sum() and len(pc.unique(text)) > _FEW_LEVELS:
            self._refuse(index, has_unit, "a number", expected)
        return self.categories(index)

    @cached_property
    def _file_mark(self) -> str | None:
        """The decimal mark that the user named, or that nearly all telling cells at the top of the file have."""
        if self._reading.decimal:
            return self._reading.decimal
        sample = [
            cell
            for index, cells in enumerate(self._sheet.cells[:_SAMPLE_COLUMNS])
            if pa.types.is_string(cells.type) or pa.types.is_large_string(cells.type)
            for row, cell in enumerate(cells[:_SAMPLE_ROWS].to_pylist())
            if index not in self._sheet.numeric_cells or np.isnan(self._sheet.numeric_cells[index][row])
        ]
        readings = numerals.by_decimal_mark(pc.utf8_trim_whitespace(pa.array(sample, pa.string())))
        point, comma = ~np.isnan(readings["point"]), ~np.isnan(readings["comma"])
        points, commas = np.sum(point & ~comma), np.sum(comma & ~point)
        return "point" if points > _MAJORITY * commas else "comma" if commas > _MAJORITY * points else None

    def _mark(self, index: int, point: Array, comma: Array) -> str:
        """The column's decimal mark. A cell such as 1,234 needs the column and the file not to contradict."""
        lead = np.isnan(comma).sum() - np.isnan(point).sum()
        own = "point" if lead > 0 else "comma" if lead < 0 else None
        ambiguous = np.flatnonzero((point < comma) | (point > comma))
        if not ambiguous.size:
            return own or "point"
        shown = {mark for mark in (own, self._file_mark) if mark}
        if len(shown) == 1:
            return shown.pop()
        row = ambiguous[0]
        cell = self.verbatim(index)[row]
        if not shown and "." in cell and self._sheet.separator != ";":
            return "point"
        raise InputError(
            f'{self._sheet.place(index, row)}: "{cell}" could be {point[row]:g} or {comma[row]:g}. '
            "Say which with --decimal point or --decimal comma."
        )

    def _in_units(self, index: int, numbers: Array, text: pa.Array) -> Array:
        units = pc.struct_field(pc.extract_regex(text, f"(?P<unit>{numerals.UNIT})"), "unit")
        found, name = set(pc.unique(units).drop_null().to_pylist()), self._sheet.names[index]
        if len(found) > 1 or ("%" in found and units.null_count > np.isnan(numbers).sum()):
            mixed = " and ".join(sorted(found)) if len(found) > 1 else "per cents and plain numbers"
            raise InputError(f'{self._sheet.source}, column "{name}" mixes {mixed}. Use one unit.')
        if "%" not in found:
            return numbers
        self.notes.append(f'"{name}" is in per cent, and is read as fractions: 50% is 0.5.')
        return numbers / 100

    def _serial_dates(self, index: int, column: Array) -> Column:
        """A spreadsheet's day numbers, or YYYYMMDD, under a heading that says they are dates."""
        name, present = self._sheet.names[index], column[~np.isnan(column)]
        if "date" not in re.findall("[a-z]+", name.casefold()) or not present.size:
            return column
        if present.min() > 10_000 and present.max() < 80_000:  # From 1927 to 2119.
            self.notes.append(f'"{name}" holds a spreadsheet\'s day numbers, which count from 30 December 1899.')
            return np.asarray(np.datetime64("1899-12-30", "us") + (column * 86_400e6).astype("timedelta64[us]"))
        if present.min() > 1000_00_00 and present.max() < 3000_00_00:
            digits = pa.array(column, from_pandas=True).cast(pa.int64(), safe=False).cast(pa.string())
            if (found := self._dates(index, digits, None)) is not None:
                return found
        return column

    def _dates(self, index: int, text: pa.Array, expected: Kind | None) -> Column | None:
        distinct = pc.unique(text).drop_null()
        spellings = distinct.to_pylist()
        positions = to_numpy(pc.fill_null(pc.index_in(text, distinct), len(spellings)))
        present = positions < len(spellings)
        best, *others = (
            np.append(reading, dates.NO_DATE)[positions] for reading in dates.readings(spellings, self._reading.dates)
        )
        if not expected and 2 * np.sum(~np.isnat(best)) < present.sum() and not dates.look_like_dates(spellings):
            return None
        self._refuse(index, present & np.isnat(best), "a date like the others", expected)
        for other in others:
            for row in np.flatnonzero(present & (other != best))[:1]:
                first, second = np.datetime_as_string([best[row], other[row]], "D")
                raise InputError(
                    f'{self._sheet.place(index, row)}: "{text[row].as_py()}" could be {first} or {second}, and no row '
                    "settles it. Say which with --dates dmy, --dates mdy or --dates ymd."
                )
        if not re.search(r"\d{4}", spellings[0]):
            first, last = np.datetime_as_string(np.sort(best[present])[[0, -1]], "Y")
            self.notes.append(f'The two-digit years in "{self._sheet.names[index]}" are read as {first} to {last}.')
        return np.asarray(best)

    def _refuse(self, index: int, is_bad: Column, wanted: str, expected: Kind | None) -> None:
        for row in np.flatnonzero(is_bad)[:1]:
            cell, name = self.verbatim(index)[row][:60], self._sheet.names[index]
            otherwise = "" if expected else f' If the column holds categories, pass --category "{name}".'
            raise InputError(
                f'{self._sheet.place(index, row)}: "{cell}" is not {wanted}. Correct it or leave the cell empty. '
                f'If it marks a missing value, pass --missing="{cell}".{otherwise}'
            )


def _without(text: pa.Array, marks: list[str]) -> pa.Array:
    return pc.if_else(pc.is_in(text, pa.array(marks)), None, text)
