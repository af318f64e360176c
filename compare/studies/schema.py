"""The keys of study.toml and their types. All are optional here; the reader asks for those that it needs."""

from collections.abc import Mapping
from types import UnionType
from typing import TypedDict, get_args, get_origin, get_type_hints, is_typeddict

from analytic.inputs import InputError, refuse_unknown


class RowsTable(TypedDict, total=False):
    """Rows, written out or in a file, and how to read them."""

    columns: dict[str, object]
    file: str
    sha256: str
    decimal: str
    dates: str
    sheet: str
    encoding: str
    case: str
    missing: list[str | float]
    keep: list[float]


class DataTable(RowsTable, total=False):
    """The rows to learn from, and the part that each column plays."""

    y: str
    x: list[str]
    formula: str
    noise_sd: str
    holdout: int
    categories: list[str]
    left_out: list[int]
    source: str
    rows: str


class ToleranceTable(TypedDict, total=False):
    """The fields of ``Tolerance``."""

    mean: float
    sd: float


class SamplingTable(TypedDict, total=False):
    """The fields of ``Sampling``."""

    seed: int
    sampler: str
    max_draws: int
    tolerance: ToleranceTable


class StudyFile(TypedDict, total=False):
    """The whole file."""

    format: int
    title: str
    description: str
    choices: list[str]
    tuned: list[str]
    draws: str
    model: dict[str, object]
    rivals: dict[str, object]
    sampling: SamplingTable
    data: DataTable
    at: RowsTable
    predict: RowsTable


_NOUNS: dict[object, str] = {str: "text", int: "a whole number", float: "a number", str | float: "text or a number"}


def check(table: Mapping[str, object], schema: type, place: str = "") -> None:
    """Raise ``InputError`` for a key that ``schema`` lacks, or a value of another type than it gives."""
    types = get_type_hints(schema)
    refuse_unknown(table, types, f"[{place}] has the unknown key" if place else "Unknown key")
    for key, value in table.items():
        wanted, name = types[key], f"{place}.{key}".lstrip(".")
        if get_origin(wanted) is list:
            (item_type,) = get_args(wanted)
            fits = isinstance(value, list) and all(_is_a(item, item_type) for item in value)
            noun = f"a list, each item {_NOUNS[item_type]}"
        elif wanted in _NOUNS:
            fits, noun = _is_a(value, wanted), _NOUNS[wanted]
        else:
            fits, noun = isinstance(value, dict), "a table"
        if not fits:
            raise InputError(f"{name} must be {noun}, but is {str(value)[:60]!r}.")
        if is_typeddict(wanted) and isinstance(value, dict):
            check(value, wanted, name)


def _is_a(value: object, wanted: type | UnionType) -> bool:
    """A whole number will do for a float."""
    return isinstance(value, wanted) or (isinstance(value, int) and isinstance(0.0, wanted))
