"""Complete rows in the user's units, and the part that each column plays."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple, Self

import numpy as np
from numpy.typing import ArrayLike

from analytic.inputs import Array, InputError, finite, positive, row_noise, targets, whole
from compare.tables.columns import (
    Column,
    Columns,
    Inputs,
    Positions,
    as_numbers,
    count_rows,
    evenly_spaced,
    from_python,
    has_names,
    kind,
    levels,
    take,
)
from compare.tables.design import Design, PlainDesign

_SWEEP_POINTS = 150
_FEW_VALUES = 30  # A formula may treat a number with this few values as a category.
_TYPICAL_SAMPLE = 10_001  # Enough rows to find a median to draw at.


class Rows(NamedTuple):
    """What a model's methods take."""

    x: Array
    y: Array
    noise_sd: Array | None

    def some(self, limit: int) -> "Rows":
        """At most ``limit`` rows, evenly spaced in order."""
        kept = evenly_spaced(len(self.y), limit)
        return Rows(self.x[kept], self.y[kept], None if self.noise_sd is None else self.noise_sd[kept])


@dataclass(frozen=True, kw_only=True)
class Dataset:
    """A study's rows, split into those to learn from and those held out.

    Raises
    ------
    InputError
        If no row is left to learn from.
    """

    columns: Columns
    target: str
    inputs: Sequence[str] = ()
    formula: str | None = None
    noise: str | None = None
    """The column with each row's noise sd."""
    holdout: int = 0
    """How many of the last rows are kept from the model: the latest, if there is one input of dates."""
    left_out: Sequence[int] = ()
    """The file's rows that had a missing value, and are not in ``columns``."""
    source: str | None = None
    """The name of the file that the rows came from, without its folder."""
    row_numbers: Positions | None = None
    """Each row's number in that file, as a spreadsheet shows it. ``None`` counts the rows from 1."""
    missing: Sequence[str] = ()
    """The further marks that the user said stand for a missing value."""

    def __post_init__(self) -> None:
        if whole(self.holdout, "holdout", 0) >= (count := count_rows(self.columns)):
            cause = f"Holding out {self.holdout:,} of {count:,} rows leaves" if count else "There are"
            raise InputError(f"{cause} no rows to learn from.")

    @classmethod
    def from_python(cls, x: Inputs | None, y: ArrayLike, noise_sd: ArrayLike | None = None) -> Self:
        """Arrays, or pandas or Polars objects. ``x`` is ``None`` for a scalar pair."""
        inputs = {} if x is None else from_python(x, "x")
        if x is not None and not inputs:
            raise InputError("x has no columns.")
        name = getattr(y, "name", None) or next(iter(getattr(y, "columns", ["y"])))
        target, noise = (_unused(str(wanted), inputs) for wanted in (name, "noise_sd"))
        columns = inputs | {target: np.atleast_1d(finite(y, "y")) if x is None else targets(y, count_rows(inputs))}
        if len({len(column) for column in columns.values()}) > 1:
            raise InputError("The columns of x differ in length.")
        if noise_sd is not None:
            columns[noise] = row_noise(noise_sd, count_rows(columns))
        return cls(columns=columns, target=target, inputs=list(inputs), noise=None if noise_sd is None else noise)

    @cached_property
    def parts(self) -> tuple[Columns, Columns]:
        """The training rows and the held-out rows."""
        train, test = self._split
        return take(self.columns, train), take(self.columns, test)

    @cached_property
    def _split(self) -> tuple[Positions | slice, Positions | slice]:
        cut = count_rows(self.columns) - self.holdout
        dated = [self.columns[name] for name in self.inputs if kind(self.columns[name]) == "date"]
        if self.holdout and len(dated) == 1:
            order = np.argsort(dated[0], kind="stable")
            return order[:cut], order[cut:]
        return slice(cut), slice(cut, None)

    @property
    def numbers(self) -> Positions:
        """The number that the user knows each row by."""
        return np.arange(1, count_rows(self.columns) + 1) if self.row_numbers is None else self.row_numbers

    @property
    def train_row_numbers(self) -> Positions:
        """The number that the user knows each row of ``train`` by."""
        return self.numbers[self._split[0]]

    @property
    def test_row_numbers(self) -> Positions:
        """The number that the user knows each held-out row by, in the order of ``test``."""
        return self.numbers[self._split[1]]

    @cached_property
    def design(self) -> Design:
        """How columns become the matrix that a model sees."""
        if self.formula is None:
            return PlainDesign(self.parts[0], self.target, self.inputs)
        from compare.tables.formulas import FormulaDesign  # Imports pandas.

        return FormulaDesign(self.parts[0], self.formula)

    @cached_property
    def train(self) -> Rows:
        """The rows to learn from, as a model sees them."""
        return self._rows(self.parts[0])

    @cached_property
    def test(self) -> Rows:
        """The held-out rows, as a model sees them."""
        return self._rows(self.parts[1])

    def _rows(self, columns: Columns) -> Rows:
        noise = None if self.noise is None else positive(columns[self.noise], f'The noise column "{self.noise}"')
        return Rows(self.design.x(columns), self.design.y(columns), noise)

    def new_inputs(self, at: Inputs) -> Columns:
        """New inputs from Python, matched by name if they have names and by position if not."""
        given = from_python(at, "at")
        if not (has_names(at) and set(self.inputs) <= set(given)):
            if len(given) != len(self.inputs) or (has_names(at) and set(given) & set(self.inputs)):
                raise InputError(f"at has the columns {list(given)}, but x has {list(self.inputs)}.")
            given = dict(zip(self.inputs, given.values(), strict=True))
        for name in self.inputs:
            if kind(given[name]) != (wanted := kind(self.columns[name])):
                raise InputError(f'In at, "{name}" must be a {wanted} column, as it is in x.')
        if not count_rows(given):
            raise InputError("at is empty.")
        return {name: given[name] for name in self.inputs}

    def sweep(self, name: str, count: int = _SWEEP_POINTS) -> dict[str, Column]:
        """Rows that run through one input's range, with the others at their median or commonest value."""
        column = self.parts[0][name]
        if kind(column) == "text":
            path = np.array(levels(column), dtype=object)
        elif self.formula and len(distinct := np.unique(column)) <= _FEW_VALUES:
            path = distinct
        else:
            path = column.min() + (column.max() - column.min()) * np.linspace(0, 1, count)
            path[-1] = column.max()
        return {other: np.repeat(value, len(path)) for other, value in self._typical.items()} | {name: path}

    @cached_property
    def _typical(self) -> dict[str, Column]:
        typical = {}
        for name in self.inputs:
            column = self.parts[0][name][evenly_spaced(len(self.train.y), _TYPICAL_SAMPLE)]
            if kind(column) == "text":
                distinct, counts = np.unique(column, return_counts=True)
                typical[name] = distinct[[counts.argmax()]]
            else:
                typical[name] = column[np.argsort(as_numbers(column))[[len(column) // 2]]]
        return typical


def _unused(name: str, taken: Columns) -> str:
    return _unused(name + "'", taken) if name in taken else name
