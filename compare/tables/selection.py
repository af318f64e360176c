"""Picking a study's columns and complete rows out of a sheet."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from analytic import InputError
from compare.tables.cells import Cells
from compare.tables.columns import Column, Columns, has_every_value, kind, levels, missing, take
from compare.tables.dataset import Dataset
from compare.tables.design import refuse_oversized
from compare.tables.doubts import merge_case
from compare.tables.sheets import Reading, Sheet, fold

_TOTALS = {"total", "totals", "grand total", "sum"}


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

    @cached_property
    def sides(self) -> tuple[str, Sequence[str] | None]:
        """The target and the inputs."""
        if self.formula is None:
            if self.y is None:
                raise InputError("Name the column to predict with --y, or give a --formula.")
            return self.y, self.x
        from compare.tables.formula_syntax import ParsedFormula  # Imports pandas.

        parsed = ParsedFormula(self.formula)
        if self.x or fold(self.y or parsed.target) != fold(parsed.target):
            raise InputError("A formula names its own columns, so it cannot come with --x or another --y.")
        return parsed.target, parsed.inputs

    @property
    def named(self) -> list[str]:
        """The names that the header must hold."""
        target, inputs = self.sides
        return [target, *(inputs or ())]


def select(sheet: Sheet, roles: Roles, reading: Reading) -> tuple[Dataset, list[str]]:
    """The dataset, in which each of the sheet's rows is used or left out, and a sentence for each decision."""
    cells, (y, x) = Cells(sheet, reading), roles.sides
    if x and not roles.formula:
        x = [part for name in x for part in ([name] if fold(name) in map(fold, sheet.names) else name.split(","))]
    target = sheet.find(y)
    noise = None if roles.noise is None else sheet.find(roles.noise)
    inputs = [i for i in range(len(sheet.names)) if i not in (target, noise)] if x is None else list(map(sheet.find, x))
    if target in inputs or len(set(inputs)) < len(inputs):
        raise InputError(f'A column is named twice among "{y}" and its inputs {", ".join(x or ())}.')
    refuse_oversized(len(sheet.row_numbers), len(inputs))
    typed = {i: _finite(cells.typed(i, "number"), sheet, i) for i in (target, noise) if i is not None}
    _refuse_totals(sheet, typed[target], inputs)
    categories = set(map(sheet.find, roles.categories))
    for i in inputs:
        if i not in typed:
            typed[i] = _finite(cells.typed(i, "text" if i in categories else None), sheet, i)
    if reading.case == "merge":
        typed |= {i: merge_case(column, levels(column)) for i, column in typed.items() if kind(column) == "text"}
    if x is None:
        inputs = [i for i in inputs if not _passed_over(sheet.names[i], typed[i], cells.notes)]
        if not inputs and not missing(typed[target]).all():
            raise InputError(" ".join([f"{sheet.source} has no column to use as an input.", *cells.notes]))
        for name in filter(None, (sheet.names[i] for i in inputs)):
            sheet.find(name)  # Refuses a repeated name.
    names = {i: name or f"column {i + 1}" for i, name in enumerate(sheet.names)}
    if roles.formula:  # It refers to the columns as it spells them.
        names |= dict(zip([target, *inputs], roles.named, strict=True))
    columns = {names[i]: typed[i] for i in (*inputs, target, noise) if i is not None}
    is_complete = has_every_value(columns.values())
    complete = np.flatnonzero(is_complete)
    if not complete.size:
        empty = [name for name, column in columns.items() if missing(column).all()]
        raise InputError(f"{sheet.source} has no complete row" + (f': "{empty[0]}" is empty.' if empty else "."))
    data = Dataset(
        columns=columns if is_complete.all() else take(columns, complete),
        target=names[target],
        inputs=[names[i] for i in inputs],
        formula=roles.formula,
        noise=None if noise is None else names[noise],
        holdout=max(1, round(roles.holdout * len(complete))) if 0 < roles.holdout < 1 else int(roles.holdout),
        left_out=sheet.row_numbers[~is_complete].tolist(),
        source=sheet.source,
        row_numbers=sheet.row_numbers[complete],
        missing=reading.missing,
    )
    texts = [name for name in data.inputs if kind(columns[name]) == "text"]
    if found := [f'"{name}" ({len(levels(data.columns[name])):,})' for name in texts]:
        cells.notes.append(f"Read as categories, with their numbers of levels: {', '.join(found)}.")
    if found := [f'"{name}"' for name in data.inputs if kind(columns[name]) == "date"]:
        cells.notes.append(f"Read as dates, measured in years: {', '.join(found)}.")
    return data, cells.notes


def new_rows(sheet: Sheet, data: Dataset, reading: Reading) -> tuple[Columns, list[str]]:
    """Rows to predict, with the inputs typed as in ``data`` and the rest as written, and the decisions made."""
    cells = Cells(sheet, reading)
    needed = {sheet.find(name): name for name in data.inputs}
    if data.noise and fold(data.noise) in map(fold, sheet.names):
        needed[sheet.find(data.noise)] = data.noise
    columns = {}
    for i, own in enumerate(sheet.names):
        if i in needed:
            known = data.columns[needed[i]]
            column = _finite(cells.typed(i, kind(known)), sheet, i)
            merges = reading.case == "merge" and kind(known) == "text"
            columns[needed[i]] = merge_case(column, levels(known)) if merges else column
        elif own and own not in (*needed.values(), *columns):
            columns[own] = cells.verbatim(i)
    return columns, cells.notes


def _finite(column: Column, sheet: Sheet, index: int) -> Column:
    if kind(column) == "number" and (infinite := np.flatnonzero(np.isinf(column))).size:
        raise InputError(f"{sheet.place(index, infinite[0])} is infinite. Correct it or leave the cell empty.")
    return column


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


def _refuse_totals(sheet: Sheet, y: Column, inputs: Sequence[int]) -> None:
    """A last row that says it is the total, and is. With an empty input it is left out like any other."""
    rows = np.flatnonzero(~np.isnan(y))
    if len(rows) > 3 and np.isclose(y[rows[-1]], y[rows[:-1]].sum(), rtol=0.01):
        words = [fold(str(cells[rows[-1]].as_py())).rstrip(":") for cells in sheet.cells]
        if _TOTALS & set(words) and not any(words[i] in ("", "none") for i in inputs):
            raise InputError(f"{sheet.source}, row {sheet.row_numbers[rows[-1]]} is a total of the others. Delete it.")
