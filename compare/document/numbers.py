"""Numbers as text, in one format for the terminal and the page."""

import math
from collections.abc import Sequence

from compare.document.blocks import Cell

_DIGITS = 5
_MOST_DECIMALS = 7  # Smaller numbers are easier to read with an exponent than by counting zeros.
_LARGEST_WRITTEN_OUT = 1e15
_ALL_DIGITS = 15  # That a float holds.


class Numeral(str):
    """A number that is already written out. A table aligns it as a number."""


def is_number(cell: Cell) -> bool:
    """Whether a table aligns this cell to the right."""
    return isinstance(cell, Numeral) or not isinstance(cell, str)


def cell_text(value: Cell, digits: int = _DIGITS) -> str:
    """A cell as text, with a number to so many significant ``digits`` and its thousands parted.

    Examples
    --------
    >>> [cell_text(value) for value in (33477.0, 1234.5678, 0.000123456, None)]
    ['33,477', '1,234.6', '0.00012346', '–']
    """
    if isinstance(value, str):
        return value
    if isinstance(value, bool):
        return str(value).lower()
    if value is None or math.isnan(value):
        return "–"
    if isinstance(value, int) or 10**digits - 0.5 <= abs(value) < _LARGEST_WRITTEN_OUT:
        return f"{value:,.0f}"
    return f"{value:,.{digits}g}"


def rounded_alike(values: Sequence[float], scale: float, digits: int = 3) -> list[Numeral]:
    """Numbers in one unit, all written to the same decimal place.

    Parameters
    ----------
    values
        An infinite one becomes "infinite", and NaN "undefined".
    scale
        The size of a difference that matters, such as their sd.
    digits
        How many significant digits ``scale`` would keep.

    Examples
    --------
    >>> rounded_alike([1234.56789, 0.41934, -0.00001], scale=0.41934)
    ['1,234.568', '0.419', '0.000']
    """
    largest = max((abs(value) for value in values if math.isfinite(value)), default=0.0)
    if not 0 < scale < math.inf:
        scale, digits = largest or 1.0, _DIGITS
    top = _exponent(max(largest, scale))
    last_place = max(_exponent(scale) - digits + 1, top - _ALL_DIGITS + 1)
    return [Numeral(_written(float(value), last_place, top)) for value in values]


def _exponent(value: float) -> int:
    return math.floor(math.log10(value))


def _written(value: float, last_place: int, top: int) -> str:
    if not math.isfinite(value):
        return "undefined" if math.isnan(value) else "infinite" if value > 0 else "-infinite"
    if (last_place < -_MOST_DECIMALS and top < -1) or top >= _exponent(_LARGEST_WRITTEN_OUT):
        return f"{value / 10.0**top:z.{top - last_place}f}e{top:+03d}"
    return f"{value:z,.{max(0, -last_place)}f}"
