"""What a report stores: report.json, which is strict JSON and the same on every rerun, and the draws."""

import json
import math
from collections.abc import Iterable, Mapping
from enum import Enum
from functools import cache
from importlib.metadata import version
from platform import python_version
from typing import TYPE_CHECKING, Any

import numpy as np

if TYPE_CHECKING:
    from compare.document.blocks import Findings

FORMAT = 1


@cache
def versions() -> dict[str, str]:
    names = "conjugacy", "numpy", "scipy", "pymc", "nutpie", "arviz-stats"
    return {"python": python_version()} | {name: version(name) for name in names}


def stamped(title: str, findings: Iterable["Findings"], verdict: Mapping[str, Any]) -> dict[str, Any]:
    record = {"format": FORMAT, "title": title, **verdict, "rows_used": None, "log_evidence": None, "notes": []}
    for part in findings:
        record |= {**part.record, "notes": [*record["notes"], *part.warnings, *part.notes]}
    return record | {"versions": versions()}


def plain(value: Any) -> Any:
    """``value`` in JSON's own types. NaN becomes null, and infinity the text "inf" or "-inf"."""
    if isinstance(value, np.ndarray | np.generic):
        value = value.tolist()
    if isinstance(value, Mapping):
        return {str(key): plain(item) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return [plain(item) for item in value]
    if isinstance(value, float) and not math.isfinite(value):
        return None if math.isnan(value) else str(value)
    return value.value if isinstance(value, Enum) else "a Python function" if callable(value) else value


def record_bytes(record: Mapping[str, Any]) -> bytes:
    return (json.dumps(plain(record), indent=1, allow_nan=False) + "\n").encode()


def netcdf_bytes(draws: Any) -> dict[str, bytes]:
    """draws.nc, if there are draws."""
    return {} if draws is None else {"draws.nc": bytes(draws.to_netcdf(engine="h5netcdf"))}
