"""Every way in which a column of text can be read as dates. Parsing is strict, and pandas does it."""

import calendar
import re
from collections.abc import Iterator, Sequence
from datetime import date

import numpy as np

from compare.tables.columns import Column

_TIME = re.compile(r"(?:[T\s,]+|^)(\d{1,2}:\d\d.*)$")
_WEEKDAY = re.compile(r"^(?:mon|tue|wed|thu|fri|sat|sun)[a-z]*\W+")
# Separators are reduced to spaces before these apply. Each order's four-digit years come first.
_FORMATS = {
    "ymd": ["%Y %m %d", "%Y%m%d", "%y %m %d"],
    "dmy": ["%d %m %Y", "%d %m %y"],
    "mdy": ["%m %d %Y", "%m %d %y"],
}
_PLAIN = [
    *("%Y %m %d", "%Y %m", "%m %Y", "%d %b %Y", "%b %d %Y", "%Y %b %d"),
    *("%b %Y", "%Y %b", "%d %b %y", "%b %d %y", "%b %y"),
]
_MONTHS = [name.lower() for name in calendar.month_name[1:]]


def readings(cells: Sequence[str], order: str | None) -> list[Column]:
    """The readings that fit the most cells, NaT where one does not fit. ``order`` allows only one numeric order."""
    import pandas as pd

    if not any(re.search(r"\d\d", cell) for cell in cells[:20]):
        return []
    if all(re.match(r"\d{4}-\d\d-\d\d", cell) for cell in cells[:20]):
        iso = pd.to_datetime(pd.Series(cells), format="ISO8601", utc=True, errors="coerce")
        if iso.notna().all():
            return [iso.dt.tz_localize(None).to_numpy("datetime64[us]")]
    days, times = zip(*map(_split, cells), strict=True)
    clock = pd.to_datetime(
        pd.Series([f"2000-01-01 {time}" for time in set(times)], list(set(times))),
        format="mixed",
        utc=True,
        errors="coerce",
    )
    offsets = (clock - pd.Timestamp("2000-01-01", tz="UTC"))[list(times)].to_numpy("timedelta64[us]")

    def by(formats: Sequence[str]) -> Column:
        found = np.full(len(days), np.datetime64("NaT", "us"))
        for spelling in formats:
            if (todo := np.flatnonzero(np.isnat(found))).size:
                parsed = pd.to_datetime(pd.Series(days)[todo], format=spelling, errors="coerce")
                if "%y" in spelling:
                    # Data are about the past: a two-digit year is at most ten years ahead.
                    parsed = parsed.mask(parsed.dt.year > date.today().year + 10, parsed - pd.DateOffset(years=100))
                found[todo] = parsed.to_numpy("datetime64[us]")
        return np.asarray(found + offsets)

    options = [by([*_PLAIN, *_FORMATS[name]]) for name in _orders(order, days[0])]
    best = max((~np.isnat(option)).sum() for option in options)
    return [option for option in options if best and (~np.isnat(option)).sum() == best]


def _orders(order: str | None, example: str) -> Iterator[str]:
    yield from [order] if order else ["dmy", "mdy"]
    if not order and re.fullmatch(r"\d{8}", example):
        yield "ymd"


def _split(cell: str) -> tuple[str, str]:
    """The day with single spaces for separators and months in three letters, and the time of day."""
    time = _TIME.search(cell)
    day = _WEEKDAY.sub("", cell[: time.start() if time else None].lower())
    if quarter := re.fullmatch(r"(\d{4})\W?q([1-4])|q([1-4])\W?(\d{4})", day):
        day = f"{quarter[1] or quarter[4]} {3 * int(quarter[2] or quarter[3]) - 2}"
    words = re.findall(r"\d+|[a-z]{3,}", re.sub(r"(?<=\d)(?:st|nd|rd|th)\b", "", day))
    short = (next((month[:3] for month in _MONTHS if month.startswith(word)), word) for word in words)
    is_date_like = not re.search(r"(?<![a-z])[a-z]{1,2}(?![a-z])", re.sub(r"(?<=\d)(?:st|nd|rd|th|m(?=\d))", "", day))
    return " ".join(short) if is_date_like else "", time[1] if time else "00:00"
