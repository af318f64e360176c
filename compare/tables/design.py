"""From named columns to the matrix ``x`` that a model sees."""

from collections.abc import Sequence
from typing import Protocol

import numpy as np

from analytic.inputs import Array, InputError
from compare.tables.columns import Column, Columns, as_numbers, count_rows, kind, levels

MAX_LEVELS = 1000
MAX_COLUMNS = 2000
MAX_VALUES = 500_000_000


class Design(Protocol):
    """An encoding that is learned from the training rows alone."""

    names: list[str]
    intercept: bool
    target: str
    reference_levels: dict[str, str]
    """For each category that has one, the level that its indicators are measured from."""

    def x(self, columns: Columns) -> Array:
        """The inputs of these rows, with a column for each of ``names``."""

    def y(self, columns: Columns) -> Array:
        """The targets of these rows."""


class PlainDesign:
    """Numbers as they are, dates in years, and an indicator for each category but the first."""

    intercept = True

    def __init__(self, train: Columns, target: str, inputs: Sequence[str]) -> None:
        self.target, self._inputs, self._levels = target, inputs, category_levels(train, inputs)
        self.reference_levels = {name: known[0] for name, known in self._levels.items()}
        self.names: list[str] = []
        for name in inputs:
            self.names += [f"{name}[{level}]" for level in self._levels[name][1:]] if name in self._levels else [name]
        refuse_oversized(count_rows(train), len(self.names))

    def x(self, columns: Columns) -> Array:
        refuse_unseen(self._levels, columns)
        parts = [
            self._indicators(name, columns[name]) if name in self._levels else as_numbers(columns[name])[None]
            for name in self._inputs
        ]
        return np.concatenate([np.empty((0, count_rows(columns))), *parts]).T

    def _indicators(self, name: str, column: Column) -> Array:
        codes = {level: code for code, level in enumerate(self._levels[name])}
        return np.asarray(np.arange(1, len(codes))[:, None] == np.array([codes[cell] for cell in column]))

    def y(self, columns: Columns) -> Array:
        return columns[self.target]


def category_levels(train: Columns, names: Sequence[str]) -> dict[str, list[str]]:
    """The levels of each text column among ``names``. Raises past the limit."""
    found = {name: levels(train[name]) for name in names if kind(train[name]) == "text"}
    for name, known in found.items():
        if len(known) > MAX_LEVELS:
            raise InputError(
                f'Column "{name}" has {len(known):,} categories; the limit is {MAX_LEVELS:,}. '
                "Group the rare ones, or leave the column out."
            )
    return found


def refuse_unseen(known: dict[str, list[str]], columns: Columns) -> None:
    """Raise for a level that is not ``known``, which would otherwise pass for the reference level."""
    for name, seen in known.items():
        if unseen := set(columns[name].tolist()) - set(seen):
            raise InputError(
                f'Column "{name}" has the category "{min(unseen)}", which no training row has, so nothing is '
                "known about it. Correct it or drop those rows; if they are held out, shuffle the rows first."
            )


def refuse_oversized(row_count: int, column_count: int) -> None:
    """Raise if a matrix of inputs this large is past the limits."""
    if column_count > MAX_COLUMNS or row_count * column_count > MAX_VALUES:
        raise InputError(
            f"The inputs come to {column_count:,} columns on {row_count:,} rows; the limits are {MAX_COLUMNS:,} "
            f"columns and {MAX_VALUES:,} values. Choose fewer, or use condition_chunks in Python."
        )
