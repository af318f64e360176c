"""study.toml: a study as a file that reruns it. Reading one runs no code."""

import hashlib
import tomllib
from collections.abc import Mapping
from dataclasses import asdict
from datetime import date
from pathlib import Path
from typing import Any

import numpy as np

from analytic.inputs import InputError, finite, floats, refuse_unknown
from compare.checks.tolerance import Sampling, Tolerance
from compare.studies.plain_data import from_data, to_data
from compare.studies.study import Study
from compare.tables.columns import Column, Columns, count_rows, kind
from compare.tables.dataset import Dataset

FORMAT = 1
_MAX_INLINE = 50_000
_SOURCE = {"columns": dict, "file": str, "sha256": str}
_SCHEMA: dict[str, dict[str, Any]] = {
    "": {"format": int, "title": str, "description": str, "choices": [str], "draws": str}
    | dict.fromkeys(["model", "rivals", "sampling", "data", "at", "predict"], dict),
    "data": {"y": str, "x": [str], "formula": str, "noise_sd": str, "holdout": int, "left_out": [int]}
    | {"categories": [str], "decimal": str, "dates": str, "sheet": str, "encoding": str, **_SOURCE},
    "at": _SOURCE,
    "predict": _SOURCE,
    "sampling": {"seed": int, "sampler": str, "max_draws": int, "tolerance": dict},
    "sampling.tolerance": {"mean": int | float, "sd": int | float},
}


def study_files(study: Study) -> dict[str, bytes]:
    """study.toml, with a Parquet file for each table too large to hold. A Python function cannot be written."""
    import tomli_w

    if study.has_own_function:
        return {}
    data, files = study.data, {}

    def source(name: str, columns: Columns) -> dict[str, Any]:
        if count_rows(columns) * len(columns) <= _MAX_INLINE or any(c.ndim > 1 for c in columns.values()):
            return {"columns": {key: _cells(column) for key, column in columns.items()}}
        from compare.tables.writing import parquet_bytes

        files[f"study-{name}.parquet"] = content = parquet_bytes(columns)
        return {"file": f"study-{name}.parquet", "sha256": hashlib.sha256(content).hexdigest()}

    roles: dict[str, Any] = {"formula": data.formula} if data.formula else {"y": data.target, "x": list(data.inputs)}
    roles |= {"noise_sd": data.noise, "holdout": data.holdout, "left_out": list(data.left_out)}
    roles["categories"] = [name for name, column in data.columns.items() if kind(column) == "text"]
    document = {
        "format": FORMAT,
        "title": study.title,
        "description": study.description,
        "choices": list(study.choices),
        "draws": None if study.draws is None else "draws.nc",
        "model": to_data(study.model),
        "rivals": to_data(study.rivals),
        "sampling": asdict(study.sampling),
        "data": {key: value for key, value in roles.items() if value} | source("data", data.columns),
        "at": study.at and source("at", study.at),
        "predict": study.predict and source("predict", study.predict),
    }
    return files | {"study.toml": tomli_w.dumps({key: value for key, value in document.items() if value}).encode()}


def _cells(column: Column) -> list[Any]:
    return ["" if cell is None else cell for cell in column.tolist()]


def read_study(path: Path) -> Study:
    try:
        return _study(tomllib.loads(path.read_text(encoding="utf-8-sig")), path)
    except OSError as error:
        raise InputError(f"{error.filename}: {error.strerror}.") from None
    except (tomllib.TOMLDecodeError, UnicodeDecodeError, RecursionError) as error:
        raise InputError(f"{path} is not valid TOML: {error}.") from None
    except InputError as error:
        raise InputError(f"{path}: {error}") from None


def _study(document: dict[str, Any], path: Path) -> Study:
    if isinstance(version := document.get("format"), int) and version > FORMAT:
        raise InputError(f"It has format {version}, and this release reads up to {FORMAT}. Upgrade conjugacy.")
    _check(document, "")
    for needed in ("model", "data"):
        if needed not in document:
            raise InputError(f"It has no [{needed}] table.")
    sampling = dict(document.get("sampling", {}))
    if "tolerance" in sampling:
        sampling["tolerance"] = Tolerance(**asdict(Sampling().tolerance) | sampling["tolerance"])
    data = _dataset(document["data"], path.parent, is_pair=not {"basis", "kernel", "model"} & set(document["model"]))
    at, predict = (
        _new_rows(document[key], data, path.parent) if key in document else None for key in ("at", "predict")
    )
    return Study(
        title=document.get("title", path.stem),
        description=document.get("description", ""),
        choices=document.get("choices", ()),
        model=from_data(document["model"]),
        rivals={name: from_data(rival, f"rivals.{name}") for name, rival in document.get("rivals", {}).items()},
        data=data,
        at=at and data.places({name: at[name] for name in data.inputs}),
        predict=predict,
        sampling=Sampling(**sampling),
        draws=path.parent / document["draws"] if "draws" in document else None,
    )


def _check(table: Mapping[str, Any], place: str) -> None:
    schema = _SCHEMA[place]
    refuse_unknown(table, schema, f"[{place}] has the unknown key" if place else "Unknown key")
    for key, value in table.items():
        wanted, name = schema[key], f"{place}.{key}".lstrip(".")
        if isinstance(wanted, list):
            fits = isinstance(value, list) and all(isinstance(item, wanted[0]) for item in value)
        else:
            fits = isinstance(value, wanted)
        if not fits:
            nouns = {str: "text", int: "a whole number", dict: "a table"}
            noun = (
                f"a list, each item {nouns[wanted[0]]}" if isinstance(wanted, list) else nouns.get(wanted, "a number")
            )
            raise InputError(f"{name} must be {noun}, but is {str(value)[:60]!r}.")
        if name in _SCHEMA:
            _check(value, name)


def _dataset(table: dict[str, Any], folder: Path, is_pair: bool) -> Dataset:
    from compare.tables.selection import Roles, select

    if is_pair and (name := table.get("y", "")) in table.get("columns", ()):
        return Dataset(columns={name: np.atleast_1d(finite(table["columns"][name], name))}, target=name)
    roles = Roles(
        y=table.get("y"),
        x=() if is_pair else table.get("x"),
        formula=table.get("formula"),
        noise=table.get("noise_sd"),
        categories=table.get("categories", ()),
        holdout=table.get("holdout", 0),
    )
    return select(_sheet(table, folder, roles.named), roles, table.get("left_out", ()))[0]


def _new_rows(table: dict[str, Any], data: Dataset, folder: Path) -> Columns:
    from compare.tables.selection import new_rows

    return new_rows(_sheet(table, folder, list(data.inputs)), data)


def _sheet(table: dict[str, Any], folder: Path, wanted: list[str]) -> Any:
    from compare.tables.sheets import Reading, Sheet, read_sheet

    if ("file" in table) == ("columns" in table):
        raise InputError('A table of rows needs either "file" or "columns".')
    reading = Reading(**{key: table[key] for key in ("decimal", "dates", "sheet", "encoding") if key in table})
    if "columns" in table:
        return Sheet.of_columns({name: _column(name, cells) for name, cells in table["columns"].items()}, reading)
    path = folder / table["file"]
    if "sha256" in table and path.is_file() and hashlib.sha256(path.read_bytes()).hexdigest() != table["sha256"]:
        raise InputError(f"{path} has changed since the study was saved. Remove sha256 to use it as it is.")
    return read_sheet(path, wanted, reading)


def _column(name: str, cells: Any) -> Column:
    if not isinstance(cells, list) or any(isinstance(cell, list | dict) for cell in cells):
        raise InputError(f'The column "{name}" must be a list with one value a row.')
    if any(isinstance(cell, date) for cell in cells) and all(isinstance(cell, date) or cell == "" for cell in cells):
        return np.array([cell or None for cell in cells], dtype="datetime64[us]")
    if all(isinstance(cell, int | float) for cell in cells):
        return floats(cells, name)
    return np.array([str(cell) for cell in cells], dtype=object)
