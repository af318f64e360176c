"""Paired tests: each statistic is computed before and after, and its mean difference should be zero."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from analytic.inputs import Array


class Term(NamedTuple):
    """What one column of statistics measures."""

    kind: str
    label: str
    """A component, or a variable for an average over its components."""
    variable: str | None
    """None for a summary of the data."""


class Columns(NamedTuple):
    """Statistics with a row for each simulation."""

    singles: Array
    """Each is tested on its own."""
    factors: Array
    """The product of every pair is tested, and every square."""


class Difference(NamedTuple):
    """A statistic whose mean changed: one of the singles, or the product of two factors."""

    terms: tuple[Term, ...]
    positions: tuple[int, ...]
    z: float

    @property
    def variables(self) -> frozenset[str]:
        return frozenset(term.variable for term in self.terms if term.variable)

    def values(self, columns: Columns) -> Array:
        """The statistic itself in each simulation."""
        source = columns.singles if len(self.terms) == 1 else columns.factors
        return np.asarray(source[:, self.positions].prod(axis=1))


class PairedTests:
    """Running sums of differences d, tested by Σd / √Σd².

    That ratio is standard normal in the limit. Unlike Student's t, it stays small when few differences are not zero.
    """

    def __init__(self, singles: Sequence[Term], factors: Sequence[Term]) -> None:
        self._singles, self._factors = singles, factors
        self._pairs = np.triu_indices(len(factors))
        self._sums = np.zeros(len(singles) + len(self._pairs[0]))
        self._squares = np.zeros_like(self._sums)
        self.simulations = 0

    def add(self, before: Columns, after: Columns) -> None:
        singles = after.singles - before.singles
        # A product changes by m₁d₂ + d₁m₂, with m the midpoints and d the changes. Nothing cancels in this form.
        middle, change = (after.factors + before.factors) / 2, after.factors - before.factors
        sums, squares, both = middle.T @ change, (middle**2).T @ change**2, middle * change
        self._sums += np.concatenate([singles.sum(axis=0), (sums + sums.T)[self._pairs]])
        squares = squares + squares.T + 2 * both.T @ both
        self._squares += np.concatenate([(singles**2).sum(axis=0), squares[self._pairs]])
        self.simulations += len(singles)

    @property
    def count(self) -> int:
        """How many statistics share the false-alarm rate. One that never changed takes no share."""
        return int((self._squares > 0).sum())

    @property
    def _z(self) -> Array:
        return np.asarray(self._sums / np.sqrt(np.where(self._squares > 0, self._squares, np.inf)))

    @property
    def largest_z(self) -> float:
        return float(np.abs(self._z).max())

    def beyond(self, threshold: float) -> list[Difference]:
        """For each set of variables, the strongest difference past the threshold. The strongest of all is first."""
        z, found = self._z, dict[frozenset[str], Difference]()
        for index in np.argsort(-np.abs(z))[: (np.abs(z) > threshold).sum()]:
            difference = self._difference(int(index), float(z[index]))
            found.setdefault(difference.variables, difference)
        return list(found.values())

    def _difference(self, index: int, z: float) -> Difference:
        if index < len(self._singles):
            return Difference((self._singles[index],), (index,), z)
        positions = tuple(int(side[index - len(self._singles)]) for side in self._pairs)
        return Difference(tuple(self._factors[position] for position in positions), positions, z)
