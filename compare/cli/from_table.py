"""The study that ``run`` and ``fit`` make of a table."""

from dataclasses import dataclass, replace
from pathlib import Path

from analytic import InputError
from compare.studies.default_model import Options, choose
from compare.studies.study import Study
from compare.tables.columns import Columns
from compare.tables.dataset import Dataset
from compare.tables.doubts import doubts, doubts_in_new_rows
from compare.tables.selection import Roles, new_rows, select
from compare.tables.sheets import Reading
from compare.tables.table_files import read_sheet

_INPUTS_IN_TITLE = 4


@dataclass(frozen=True, kw_only=True)
class TableOptions:
    """The options that ``run`` and ``fit`` share."""

    data: Path
    reading: Reading
    roles: Roles
    modelling: Options
    predict: Path | None = None


def table_study(options: TableOptions) -> Study:
    """Read the table and any rows to predict, and choose and tune the model. A doubtful cell is refused."""
    sheet = read_sheet(options.data, options.roles.named, options.reading)
    data, notes = select(sheet, options.roles, options.reading)
    if doubt := next(doubts(data, options.reading), None):
        raise InputError(doubt)
    predict = None
    if options.predict:
        predict, more_notes = _rows_to_predict(options.predict, data, replace(options.reading, sheet=None))
        notes += [f"{options.predict.name}: {note}" for note in more_notes]
    model, choices, tuned = choose(data, options.modelling, predict)
    inputs = ", ".join(data.inputs) if len(data.inputs) <= _INPUTS_IN_TITLE else f"{len(data.inputs)} columns"
    title = f"{data.design.target} from {inputs}"
    return Study(title=title, model=model, data=data, choices=notes + choices, tuned=tuned, predict=predict)


def _rows_to_predict(path: Path, data: Dataset, reading: Reading) -> tuple[Columns, list[str]]:
    sheet = read_sheet(path, data.inputs, reading)
    rows, notes = new_rows(sheet, data, reading)
    if doubt := next(doubts_in_new_rows(sheet, rows, data, reading), None):
        raise InputError(doubt)
    return rows, notes
