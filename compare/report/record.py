"""What a report stores: report.json, which is strict JSON and the same on every rerun, and the draws."""

import io
import json
import math
from collections.abc import Iterable, Mapping
from enum import Enum
from functools import cache
from importlib.metadata import version
from platform import python_version
from typing import TYPE_CHECKING

import numpy as np

from compare.document.blocks import Findings

if TYPE_CHECKING:
    from xarray import DataTree

FORMAT = 1


@cache
def versions() -> dict[str, str]:
    """The versions of Python and of the packages on which a result depends."""
    names = "conjugacy", "numpy", "scipy", "pymc", "nutpie", "arviz-stats"
    return {"python": python_version()} | {name: version(name) for name in names}


def stamped(title: str, findings: Iterable[Findings], verdict: Mapping[str, object]) -> dict[str, object]:
    """A whole record: the format, the title, the ``verdict``'s entries, those of the findings, and the versions."""
    parts = list(findings)
    warnings = [warning for part in parts for warning in part.warnings]
    notes = [*warnings, *(note for part in parts for note in part.notes)]
    record = {"format": FORMAT, "title": title, **verdict, "rows_used": None, "log_evidence": None}
    for part in parts:
        record |= part.record
    return record | {"warnings": warnings, "notes": notes, "versions": versions()}


def plain_record(record: Mapping[str, object]) -> dict[str, object]:
    """``record`` in JSON's own types. NaN becomes null, and infinity the text "inf" or "-inf"."""
    return {str(key): _plain(value) for key, value in record.items()}


def _plain(value: object) -> object:
    match value:
        case np.ndarray() | np.generic():
            return _plain(value.tolist())
        case Mapping():
            return plain_record(value)
        case list() | tuple():
            return [_plain(item) for item in value]
        case float() if not math.isfinite(value):
            return None if math.isnan(value) else str(value)
        case Enum():
            return value.value
        case str():
            return str(value)
    return "a Python function" if callable(value) else value


def record_bytes(record: Mapping[str, object]) -> bytes:
    """The content of report.json."""
    return (json.dumps(plain_record(record), indent=1, allow_nan=False) + "\n").encode()


def netcdf_bytes(draws: "DataTree | None") -> dict[str, bytes]:
    """The content of draws.nc by that name, if there are draws."""
    if draws is None:
        return {}
    content = io.BytesIO()
    draws.to_netcdf(content, engine="h5netcdf")
    return {"draws.nc": content.getvalue()}
