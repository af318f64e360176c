"""Every way in which a column of text can be read as dates. Parsing is strict, and pandas does it."""

import calendar
import re
from collections.abc import Sequence
from datetime import date

import numpy as np

from compare.tables.columns import Column

NO_DATE = np.datetime64("NaT", "us")
_YEARS_AHEAD = 10  # Data are about the past, so a two-digit year is at most this far ahead.
_SAMPLE = 100
_TIME = re.compile(r"(?:[T\s,]+|^)(\d{1,2}:\d\d.*)$")
_WEEKDAY = re.compile(r"^(?:mon|tue|wed|thu|fri|sat|sun)[a-z]*\W+")
_MONTHS = [name.lower() for name in calendar.month_name[1:]]
# Separators are reduced to spaces before the formats apply. Four-digit years come first.
_ORDERED = {
    "ymd": ["%Y %m %d", "%Y%m%d", "%y %m %d"],
    "dmy": ["%d %m %Y", "%d %m %y"],
    "mdy": ["%m %d %Y", "%m %d %y"],
}
_UNAMBIGUOUS = [
    *("%Y %m %d", "%Y %m", "%m %Y", "%d %b %Y", "%b %d %Y", "%Y %b %d"),
    *("%b %Y", "%Y %b", "%d %b %y", "%b %d %y", "%b %y"),
]


def look_like_dates(cells: Sequence[str]) -> bool:
    """Whether most cells have a date's shape, valid or not."""
    shaped = [bool(re.match(r"\d{1,4}[-/.]\w{1,9}[-/.]\d{1,4}\b", cell)) for cell in cells[:_SAMPLE]]
    return 2 * sum(shaped) > len(shaped)


def readings(cells: Sequence[str], order: str | None) -> list[Column]:
    """The readings that fit the most cells, NaT where one does not fit. ``order`` allows only one numeric order."""
    if not any(re.search(r"\d\d", cell) for cell in cells[:_SAMPLE]):
        return [np.full(len(cells), NO_DATE)]
    import pandas as pd

    if all(re.match(r"\d{4}-\d\d-\d\d", cell) for cell in cells):
        iso = pd.to_datetime(pd.Series(cells), format="ISO8601", utc=True, errors="coerce")
        if iso.notna().all():
            return [iso.dt.tz_localize(None).to_numpy("datetime64[us]")]
    days, times = zip(*map(_split, cells), strict=True)
    clock = pd.to_datetime("2000-01-01 " + pd.Series(times), format="mixed", utc=True, errors="coerce")
    since_midnight = (clock - pd.Timestamp("2000-01-01", tz="UTC")).to_numpy("timedelta64[us]")

    def by(formats: Sequence[str]) -> Column:
        found = np.full(len(days), NO_DATE)
        for spelling in formats:
            if (unread := np.flatnonzero(np.isnat(found))).size:
                parsed = pd.to_datetime(pd.Series(days)[unread], format=spelling, errors="coerce")
                if "%y" in spelling:
                    is_ahead = parsed.dt.year > date.today().year + _YEARS_AHEAD
                    parsed = parsed.mask(is_ahead, parsed - pd.DateOffset(years=100))
                found[unread] = parsed.to_numpy("datetime64[us]")
        return np.asarray(found + since_midnight)

    orders = [order] if order else ["dmy", "mdy", "ymd"] if re.fullmatch(r"\d{8}", days[0]) else ["dmy", "mdy"]
    options = [by([*_UNAMBIGUOUS, *_ORDERED[name]]) for name in orders]
    fewest = min(np.isnat(option).sum() for option in options)
    return [option for option in options if np.isnat(option).sum() == fewest]


def _split(cell: str) -> tuple[str, str]:
    """The day with single spaces for separators and months in three letters, and the time of day."""
    time = _TIME.search(cell)
    day = _WEEKDAY.sub("", cell[: time.start() if time else None].lower())
    if quarter := re.fullmatch(r"(\d{4})\W?q([1-4])|q([1-4])\W?(\d{4})", day):
        day = f"{quarter[1] or quarter[4]} {3 * int(quarter[2] or quarter[3]) - 2}"
    day = re.sub(r"(?<=\d)(?:(?:st|nd|rd|th)\b|m(?=\d))", " ", day)  # As in 3rd May and 2020M05.
    words = re.findall(r"\d+|[a-z]+", day)
    # pandas would read "today" and "now" off the clock, and one or two letters make a code, not a month.
    if not re.search(r"\d", day) or any(word.isalpha() and len(word) < 3 for word in words):
        return "", "00:00"
    short = [next((month[:3] for month in _MONTHS if month.startswith(word)), word) for word in words]
    return " ".join(short), time[1] if time else "00:00"
