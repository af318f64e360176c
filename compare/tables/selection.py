"""Picking a study's columns and complete rows out of a sheet."""

import re
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from analytic import InputError
from compare.tables.cells import Cells
from compare.tables.columns import Column, Columns, kind, levels, missing, take
from compare.tables.dataset import Dataset
from compare.tables.design import refuse_oversized
from compare.tables.sheets import Sheet, fold


@dataclass(frozen=True, kw_only=True)
class Roles:
    """The parts that the user gives to columns, by the names that the user typed."""

    y: str | None = None
    x: Sequence[str] | None = None
    """``None`` means every other column."""
    formula: str | None = None
    noise: str | None = None
    categories: Sequence[str] = ()
    holdout: float = 0
    """A number of rows, or below one a fraction."""

    @property
    def sides(self) -> tuple[str, Sequence[str] | None]:
        if self.formula is None:
            if self.y is None:
                raise InputError("Name the column to predict with --y, or give a --formula.")
            return self.y, self.x
        from compare.tables.formulas import variables

        (left,), right = variables(self.formula)
        if self.x or fold(self.y or left) != fold(left):
            raise InputError("A formula names its own columns, so it cannot come with --x or another --y.")
        return left, right

    @property
    def named(self) -> list[str]:
        target, inputs = self.sides
        return [target, *(inputs or ())]


def select(sheet: Sheet, roles: Roles, left_out: Sequence[int] = ()) -> tuple[Dataset, list[str]]:
    """The dataset, and a sentence for each thing that was decided on the way."""
    cells, (y, x) = Cells(sheet), roles.sides
    if x and not roles.formula:
        x = [part for name in x for part in ([name] if fold(name) in map(fold, sheet.names) else name.split(","))]
    target, noise = sheet.find(y), None if roles.noise is None else sheet.find(roles.noise)
    categories = {sheet.find(name) for name in roles.categories}
    inputs = [i for i in range(len(sheet.names)) if i not in (target, noise)] if x is None else list(map(sheet.find, x))
    if target in inputs or len(set(inputs)) < len(inputs):
        raise InputError(f'A column is named twice among "{y}" and its inputs {", ".join(x or ())}.')
    refuse_oversized(len(sheet.cells[0]), len(inputs))
    typed = {i: cells.typed(i, "number") for i in (target, noise) if i is not None}
    typed |= {i: cells.categories(i) if i in categories else cells.typed(i) for i in inputs}
    if x is None:
        inputs = [i for i in inputs if not _passed_over(sheet.names[i], typed[i], cells.notes)]
        if not inputs and not missing(typed[target]).all():
            raise InputError(" ".join([f"{sheet.source} has no column to use as an input.", *cells.notes]))
        for name in filter(None, (sheet.names[i] for i in inputs)):
            sheet.find(name)  # Refuses a repeated name.
    # A formula refers to columns by the names in it.
    names = {i: name or f"column {i + 1}" for i, name in enumerate(sheet.names)} | (
        dict(zip([target, *inputs], roles.named, strict=True)) if roles.formula else {}
    )
    columns = {names[i]: typed[i] for i in (*inputs, target, noise) if i is not None}
    incomplete = np.flatnonzero(np.any([missing(column) for column in columns.values()], axis=0))
    dropped = np.setdiff1d(incomplete, cells.blank_rows(incomplete)) + sheet.first_row
    complete = np.delete(np.arange(len(typed[target])), incomplete)
    if not complete.size:
        empty = [name for name, column in columns.items() if missing(column).all()]
        raise InputError(f"{sheet.source} has no complete row" + (f': "{empty[0]}" is empty.' if empty else "."))
    _refuse_totals(sheet, int(complete[-1]), typed[target][complete])
    data = Dataset(
        columns=take(columns, complete) if incomplete.size else columns,
        target=names[target],
        inputs=[names[i] for i in inputs],
        formula=roles.formula,
        noise=None if noise is None else names[noise],
        holdout=max(1, round(roles.holdout * len(complete))) if 0 < roles.holdout < 1 else int(roles.holdout),
        left_out=[*left_out, *dropped.tolist()],
        source=None if sheet.source == "the table" else sheet.source,
        row_numbers=complete + sheet.first_row,
    )
    texts = [name for name in data.inputs if kind(columns[name]) == "text"]
    if found := [f'"{name}" ({len(levels(data.columns[name])):,})' for name in texts]:
        cells.notes.append(f"Read as categories, with their numbers of levels: {', '.join(found)}.")
    if found := [f'"{name}"' for name in data.inputs if kind(columns[name]) == "date"]:
        cells.notes.append(f"Read as dates, measured in years: {', '.join(found)}.")
    return data, cells.notes


def _passed_over(name: str, column: Column, notes: list[str]) -> bool:
    """Whether a column that nobody asked for can be no input. The reason goes into ``notes``."""
    present = column[~missing(column)]
    if not len(present):
        reason = "it is empty" if name else ""
    elif kind(column) != "date" and (not name or re.fullmatch(r"Unnamed: \d+", name)):
        reason = "it has no name"
    elif (present == present[0]).all():
        reason = "it never varies"
    elif kind(column) == "text" and len(set(present.tolist())) == len(present):
        reason = "its text differs in every row"
    else:
        return False
    if reason:
        notes.append(f'The column "{name}" is not an input, because {reason}.')
    return True


def _refuse_totals(sheet: Sheet, row: int, y: Column) -> None:
    words = {fold(str(cells[row].as_py())).rstrip(":") for cells in sheet.cells}
    if len(y) > 3 and words & {"total", "totals", "grand total", "sum"} and np.isclose(y[-1], y[:-1].sum(), rtol=0.01):
        raise InputError(f"{sheet.source}, row {sheet.first_row + row} is a total of the others. Delete it.")


def new_rows(sheet: Sheet, data: Dataset) -> Columns:
    """Rows to predict: the inputs typed as in ``data``, and every other column as it is written."""
    cells = Cells(sheet)
    needed = {sheet.find(name): name for name in data.inputs}
    if data.noise and fold(data.noise) in map(fold, sheet.names):
        needed[sheet.find(data.noise)] = data.noise
    columns = {}
    for i, own in enumerate(sheet.names):
        if i in needed:
            wanted = kind(data.columns[needed[i]])
            columns[needed[i]] = cells.categories(i) if wanted == "text" else cells.typed(i, wanted)
        elif own and own not in (*needed.values(), *columns):
            columns[own] = cells.verbatim(i)
    everything = np.arange(len(sheet.cells[0]))
    return take(columns, np.setdiff1d(everything, cells.blank_rows(everything)))
