"""study.toml: a study as a file that reruns it. Reading one runs no code."""

import hashlib
import re
import tomllib
from collections.abc import Sequence
from dataclasses import asdict, replace
from pathlib import Path
from typing import cast

import numpy as np
import tomli_w
from numpy.typing import ArrayLike

from analytic.inputs import InputError, finite
from compare.checks.tolerance import SAMPLED_HERE, SamplerName, Sampling, Tolerance
from compare.studies.plain_data import from_data, to_data
from compare.studies.schema import DataTable, RowsTable, SamplingTable, StudyFile, check
from compare.studies.study import Study
from compare.tables.columns import Columns, Positions, count_rows, kind
from compare.tables.dataset import Dataset
from compare.tables.doubts import doubts
from compare.tables.selection import Roles, new_rows, select
from compare.tables.sheets import Reading, Sheet
from compare.tables.table_files import read_sheet
from compare.tables.writing import parquet_bytes

FORMAT = 1
_MAX_INLINE = 50_000  # More cells than this make TOML slow to read, and too long to edit.


def study_files(study: Study) -> dict[str, bytes]:
    """The files that rerun a study.

    Parameters
    ----------
    study
        The study.

    Returns
    -------
    dict
        By name, study.toml and a Parquet file for each table too large for it. Empty if the model holds a Python
        function, which cannot be written.
    """
    if study.has_own_function:
        return {}
    data, files = study.data, {}

    def stored(name: str, columns: Columns) -> dict[str, object]:
        if count_rows(columns) * len(columns) <= _MAX_INLINE or any(column.ndim > 1 for column in columns.values()):
            cells = {key: ["" if cell is None else cell for cell in column.tolist()] for key, column in columns.items()}
            return {"columns": cells}
        files[f"study-{name}.parquet"] = content = parquet_bytes(columns)
        return {"file": f"study-{name}.parquet", "sha256": hashlib.sha256(content).hexdigest()}

    roles = {
        **({"formula": data.formula} if data.formula else {"y": data.target, "x": list(data.inputs)}),
        "noise_sd": data.noise,
        "holdout": data.holdout,
        "left_out": list(data.left_out),
        "categories": [name for name, column in data.columns.items() if kind(column) == "text"],
        "missing": list(data.missing),
        "source": data.source,
        "rows": None if data.row_numbers is None else _runs(data.row_numbers),
    }
    document = {
        "format": FORMAT,
        "title": study.title,
        "description": study.description,
        "choices": list(study.choices),
        "tuned": list(study.tuned),
        "draws": None if study.draws is None else "draws.nc",
        "model": to_data(study.model),
        "rivals": to_data(study.rivals),
        "sampling": asdict(study.sampling),
        "data": {key: value for key, value in roles.items() if value} | stored("data", data.columns),
        "at": study.at and stored("at", study.at),
        "predict": study.predict and stored("predict", study.predict),
    }
    return files | {"study.toml": tomli_w.dumps({key: value for key, value in document.items() if value}).encode()}


def _runs(numbers: Positions) -> str:
    """Row numbers as "2-5, 7-21"."""
    runs = np.split(numbers, np.flatnonzero(np.diff(numbers) != 1) + 1)
    return ", ".join(f"{run[0]}-{run[-1]}" for run in runs)


def _row_numbers(runs: str, count: int) -> Positions | None:
    """``None`` if rows have been added or deleted by hand, so that the numbers no longer fit."""
    ends = [(int(first), int(last)) for first, last in re.findall(r"(\d{1,9})-(\d{1,9})", runs)]
    if not ends or any(first > last for first, last in ends) or sum(last + 1 - first for first, last in ends) != count:
        return None
    return np.concatenate([np.arange(first, last + 1) for first, last in ends])


def read_study(path: Path) -> Study:
    """Read a study file.

    Parameters
    ----------
    path
        The TOML file. The files that it names are relative to it.

    Returns
    -------
    Study
        With its rows read and typed.

    Raises
    ------
    InputError
        If the file, or a table that it names, is unreadable or invalid, or is of a later format.

    Examples
    --------
    >>> from compare.studies import bundled
    >>> data = read_study(bundled.path("co2")).data
    >>> data.source, len(data.train.y), data.holdout
    ('co2.csv', 461, 60)
    """
    try:
        document = tomllib.loads(path.read_text(encoding="utf-8-sig"))
        if isinstance(version := document.get("format"), int) and version > FORMAT:
            raise InputError(f"It has format {version}, and this release reads up to {FORMAT}. Upgrade conjugacy.")
        check(document, StudyFile)
        return _study(cast(StudyFile, document), path)
    except OSError as error:
        raise InputError(f"{error.filename}: {error.strerror}.") from None
    except (tomllib.TOMLDecodeError, UnicodeDecodeError, RecursionError) as error:
        raise InputError(f"{path} is not valid TOML: {error}.") from None
    except InputError as error:
        raise InputError(f"{path}: {error}") from None


def _study(document: StudyFile, path: Path) -> Study:
    for needed in ("model", "data"):
        if needed not in document:
            raise InputError(f"It has no [{needed}] table.")
    folder, table = path.parent, document["data"]
    data = _dataset(table, folder, is_pair=not {"basis", "kernel", "model"} & set(document["model"]))
    choices = list(document.get("choices", ()))
    if "file" in table and "sha256" not in table:
        # A study keeps its results, so what the command would refuse is only pointed out.
        choices += [f"Used as it stands: {doubt}" for doubt in doubts(data, _reading(table))]
    at = _new_rows(document["at"], data, folder) if "at" in document else None
    return Study(
        title=document.get("title", path.stem),
        description=document.get("description", ""),
        choices=list(dict.fromkeys(choices)),
        tuned=document.get("tuned", ()),
        model=from_data(document["model"]),
        rivals={name: from_data(rival, f"rivals.{name}") for name, rival in document.get("rivals", {}).items()},
        data=data,
        at=at and data.new_inputs({name: at[name] for name in data.inputs}),
        predict=_new_rows(document["predict"], data, folder) if "predict" in document else None,
        sampling=_sampling(document.get("sampling", {})),
        draws=folder / document["draws"] if "draws" in document else None,
    )


def _sampling(table: SamplingTable) -> Sampling:
    tolerance, default = table.get("tolerance", {}), Sampling()
    return Sampling(
        seed=table.get("seed", default.seed),
        sampler=cast(SamplerName, table.get("sampler", default.sampler)),
        max_draws=table.get("max_draws", default.max_draws),
        tolerance=Tolerance(tolerance.get("mean", SAMPLED_HERE.mean), tolerance.get("sd", SAMPLED_HERE.sd)),
    )


def _dataset(table: DataTable, folder: Path, is_pair: bool) -> Dataset:
    if is_pair and (name := table.get("y", "")) in table.get("columns", ()):
        return Dataset(
            columns={name: np.atleast_1d(finite(cast(ArrayLike, table["columns"][name]), name))}, target=name
        )
    roles = Roles(
        y=table.get("y"),
        x=() if is_pair else table.get("x"),
        formula=table.get("formula"),
        noise=table.get("noise_sd"),
        categories=table.get("categories", ()),
        holdout=table.get("holdout", 0),
    )
    sheet = _sheet(table, folder, roles.named)
    numbers = _row_numbers(table.get("rows", ""), len(sheet.row_numbers))
    data, _ = select(sheet if numbers is None else replace(sheet, row_numbers=numbers), roles, _reading(table))
    data = replace(data, left_out=[*table.get("left_out", ()), *data.left_out])
    if numbers is not None:
        return replace(data, source=table.get("source"))
    is_users_file = "file" in table and table["file"] != "study-data.parquet"
    return data if is_users_file else replace(data, source=None, row_numbers=None)


def _new_rows(table: RowsTable, data: Dataset, folder: Path) -> Columns:
    return new_rows(_sheet(table, folder, data.inputs), data, _reading(table))[0]


def _reading(table: RowsTable) -> Reading:
    return Reading(
        decimal=table.get("decimal"),
        dates=table.get("dates"),
        sheet=table.get("sheet"),
        encoding=table.get("encoding"),
        case=table.get("case"),
        missing=[str(mark) for mark in table.get("missing", ())],
        keep=table.get("keep", ()),
    )


def _sheet(table: RowsTable, folder: Path, wanted: Sequence[str]) -> Sheet:
    if ("file" in table) == ("columns" in table):
        raise InputError('A table of rows needs either "file" or "columns".')
    if "file" in table:
        path = folder / table["file"]
        if "sha256" in table and path.is_file() and hashlib.sha256(path.read_bytes()).hexdigest() != table["sha256"]:
            raise InputError(f"{path} has changed since the study was saved. Remove sha256 to use it as it is.")
        return read_sheet(path, wanted, _reading(table))
    columns = []
    for name, cells in table["columns"].items():
        if not isinstance(cells, list) or any(isinstance(cell, list | dict) for cell in cells):
            raise InputError(f'The column "{name}" must be a list with one value a row.')
        columns.append((name, cells))
    lengths = {name: len(cells) for name, cells in columns}
    if len(set(lengths.values())) != 1:
        raise InputError(f"The columns must have one length, but have {lengths}.")
    return Sheet.of_values("the table", columns, np.arange(1, max(lengths.values()) + 1))
