"""What a model says of each of its unknowns."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from analytic.inputs import Array
from compare.claims.adapters import Argument, as_argument, entry_names
from compare.claims.claim import Claim
from compare.claims.laws import Space
from compare.densities.charts import Chart, PositiveDefinite, Simplex, Unchanged

_SURFACE_SLACK = 1e-7  # How far, relatively, rounding may carry a value off its surface.
_LARGEST_WHOLE = 2.0**53


@dataclass(frozen=True)
class Variable:
    """One of a model's unknowns.

    Parameters
    ----------
    name, shape
        As the model has them.
    space
        The kind of set in which it lies.
    is_discrete
        Whether its entries are whole numbers.
    names
        What each entry is called, if not by its index.
    surface
        Coordinates for ``Space.OTHER_SURFACE``, which only the model knows.
    """

    name: str
    shape: tuple[int, ...] = ()
    space: Space = Space.BOX
    is_discrete: bool = False
    names: Sequence[str] | None = None
    surface: Chart | None = None

    @property
    def size(self) -> int:
        """The number of its entries."""
        return math.prod(self.shape)

    @cached_property
    def labels(self) -> list[str]:
        """A name for each entry, such as "b[age]"."""
        return list(self.names or entry_names(self.name, map(range, self.shape)))

    @property
    def chart(self) -> Chart:
        """Coordinates in which it can move without leaving its surface."""
        if self.space is Space.SIMPLEX:
            return Simplex(self.shape[-1])
        if self.space is Space.POSITIVE_DEFINITE:
            return PositiveDefinite(self.shape[-1])
        return self.surface or Unchanged()

    def argument(self, value: Array) -> Argument:
        """One flat value as a user's function expects it: a copy, in its own shape, with integers as integers."""
        return as_argument(value.reshape(self.shape), self.is_discrete)

    def onto_space(self, values: Array) -> Array:
        """Flat values with rounding errors in their constraints undone, and NaN in rows that break one."""
        if self.is_discrete:
            return np.where((values == values.round()) & (np.abs(values) < _LARGEST_WHOLE), values, np.nan)
        if self.space is Space.BOX:
            return values
        shaped = values.reshape(len(values), *self.shape)
        with np.errstate(all="ignore"):
            if self.space is Space.SIMPLEX:
                settled = np.where(shaped >= 0, shaped, np.nan) / shaped.sum(axis=-1, keepdims=True)
            elif self.space is Space.POSITIVE_DEFINITE:
                is_definite = np.isfinite(self.chart.to_free(values)).all(axis=1, keepdims=True)
                settled = np.where(is_definite, ((shaped + shaped.mT) / 2).reshape(values.shape), np.nan)
            else:
                settled = self.chart.from_free(self.chart.to_free(values))
            settled = settled.reshape(values.shape)
            is_close = np.abs(settled - values) <= _SURFACE_SLACK * np.abs(values).max(axis=1, keepdims=True)
        return np.where(is_close, settled, np.nan)


def space_of(examples: Array) -> Space:
    """Shares, positive definite matrices or neither, going by ``examples`` with the axes (point, ...)."""
    if examples.ndim < 2 or examples.shape[-1] < 2 or not np.isfinite(examples).all():
        return Space.BOX
    is_square = examples.ndim > 2 and examples.shape[-1] == examples.shape[-2]
    if is_square and np.allclose(examples, examples.mT, _SURFACE_SLACK, 0) and (np.linalg.eigvalsh(examples) > 0).all():
        return Space.POSITIVE_DEFINITE
    is_shares = (examples >= 0).all() and np.allclose(examples.sum(axis=-1), 1, 0, _SURFACE_SLACK)
    return Space.SIMPLEX if is_shares else Space.BOX


def claim_about(given: object, variables: Sequence[Variable]) -> Claim:
    """A claim as its user wrote it, parsed for these variables."""
    shapes, labels = {v.name: v.shape for v in variables}, {v.name: v.labels for v in variables}
    return Claim(given, shapes, labels, [v.name for v in variables if v.is_discrete])
