"""Whether a step leaves the joint distribution of parameters and data alone.

Parameters that were simulated with their data are an exact posterior draw. So under a right step every later state is
one too, and the path is stationary from its start. Four comparisons follow, each of which needs nothing else.
"""

from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from analytic.inputs import Array
from compare.checks.paired import Columns, PairedTests, Term
from compare.checks.pilot import NormalScores, Prediction
from compare.checks.summaries import stacked

_RIDGE = 1e-4  # Keeps rounding error from being magnified where components determine each other.
_TINY = 1e-12


@dataclass(frozen=True)
class Paths:
    """States of the sampler, each path starting from the parameters behind its own simulated data."""

    sweeps: tuple[int, ...]
    """After how many sweeps the states were recorded."""
    values: Array
    """Axes (simulation, record, component). NaN from where the step raised."""
    summaries: Array
    """Summaries of each simulation's data."""
    error: str | None = None
    """What the step raised, if it did."""
    unknown: frozenset[str] = frozenset()
    """What the step returned that was never simulated."""

    @classmethod
    def joined(cls, parts: Sequence["Paths"]) -> "Paths":
        error = next((part.error for part in parts if part.error), None)
        values, summaries = np.concatenate([p.values for p in parts]), stacked([p.summaries for p in parts])
        return cls(parts[0].sweeps, values, summaries, error, frozenset[str]().union(*(p.unknown for p in parts)))


def recorded_sweeps(length: int) -> tuple[int, ...]:
    """The start, the first sweep, and each quarter of a path of this length."""
    return tuple(sorted({1, *range(0, length + 1, length // 4)}))


class Scored(NamedTuple):
    """Paths on the scale of the prior's normal scores."""

    first: Array
    """The start and the state after one sweep, with axes (record, simulation, component)."""
    quarters: Array
    """The start and the state after each quarter of the path, with the same axes."""
    predicted: Array
    """A guess at each component from the data alone."""
    data: Array
    """The principal components of the data's summaries."""


class Contrast(NamedTuple):
    """Two sets of statistics that have the same means if the step is right."""

    before: str
    after: str
    tests: PairedTests
    columns: Callable[[Scored], tuple[Columns, Columns]]

    def add(self, scored: Scored) -> None:
        self.tests.add(*self.columns(scored))


class Statistics:
    """What to compute from a path. A pilot sample settles it, and is then set aside.

    Parameters
    ----------
    pilot
        Paths of four sweeps or more.
    columns, labels
        Where each variable stands among the components, and each component's name.
    """

    def __init__(self, pilot: Paths, columns: Mapping[str, slice], labels: Sequence[str]) -> None:
        self.labels = labels
        self.variables = [name for name, where in columns.items() for _ in labels[where]]
        self._vectors = {name: where for name, where in columns.items() if where.stop - where.start > 1}
        self._columns = columns
        start = pilot.values[:, 0]
        self._scores = NormalScores(start)
        self._range = self._scores(np.array([start.min(axis=0), start.max(axis=0)]))
        self.is_binary = ((start == start.min(axis=0)) | (start == start.max(axis=0))).all(axis=0)
        self.prediction = Prediction(pilot.summaries, self._scores(start))

        scored = self.scored(pilot)
        self._data_count = scored.data.shape[1]
        self._residual_sd = np.maximum((scored.first[0] - scored.predicted).std(axis=0), _TINY)
        deviations = scored.quarters[0] - scored.quarters[1:-1].mean(axis=0)
        self._deviation_sd = np.maximum(deviations.std(axis=0), _TINY)
        standard = deviations / self._deviation_sd
        self._precision = np.linalg.inv(standard.T @ standard / len(standard) + _RIDGE * np.eye(len(labels)))

    def scored(self, paths: Paths) -> Scored:
        scores = np.moveaxis(self._scores(paths.values), 1, 0)
        quarters = scores if len(scores) <= 5 else np.delete(scores, 1, axis=0)
        return Scored(scores[:2], quarters, *self.prediction(paths.summaries))

    def _terms(self, *kinds: str) -> list[Term]:
        """For each kind, every component and then the average over each vector: the layout of ``_with_averages``."""
        names = [*zip(self.labels, self.variables, strict=True), *((name, name) for name in self._vectors)]
        return [Term(kind, label, variable) for kind in kinds for label, variable in names]

    def _with_averages(self, *blocks: Array) -> Array:
        def parts() -> Iterator[Array]:
            for block in blocks:
                yield block
                yield from (block[:, where].mean(axis=1, keepdims=True) for where in self._vectors.values())

        return np.hstack(list(parts()))

    def _data_terms(self) -> list[Term]:
        return [Term("value", "the data", None)] * self._data_count

    def _state_tests(self) -> PairedTests:
        sizes = [Term("size", name, name) for name in self._columns]
        singles = self._terms("mean", "spread", "fit", "range", "residual")
        return PairedTests(singles, self._terms("value") + sizes + self._data_terms())

    def _state(self, state: Array, scored: Scored) -> Columns:
        residual = (state - scored.predicted) / self._residual_sd
        is_outside = (state < self._range[0]) | (state > self._range[1])
        squares = state**2 * ~self.is_binary  # Those would only repeat the means under a misleading name.
        singles = self._with_averages(state, squares, residual * scored.predicted, is_outside * 1.0, np.abs(residual))
        sizes = [np.sqrt((residual[:, where] ** 2).mean(axis=1)) - 1 for where in self._columns.values()]
        return Columns(singles, np.column_stack([self._with_averages(residual), *sizes, scored.data]))

    def first_sweep(self) -> Contrast:
        """The start against the next state. A fault has not yet spread to the variables that were updated earlier."""

        def columns(scored: Scored) -> tuple[Columns, Columns]:
            return self._state(scored.first[0], scored), self._state(scored.first[1], scored)

        return Contrast("before the step", "after one sweep", self._state_tests(), columns)

    def whole_path(self) -> Contrast:
        """The start against the last state, by when a small fault has had its full effect."""

        def columns(scored: Scored) -> tuple[Columns, Columns]:
            return self._state(scored.quarters[0], scored), self._state(scored.quarters[-1], scored)

        return Contrast("before the step", "after several sweeps", self._state_tests(), columns)

    def deviations(self) -> Contrast:
        """Both ends less the mean of the states between, which sees the posterior's spread however narrow it is.

        Autocovariances read the same backwards, so squares and products have equal means at the two ends even where
        the step is not reversible. Other functions would not.
        """

        def from_centre(end: int, scored: Scored) -> Columns:
            deviation = (scored.quarters[end] - scored.quarters[1:-1].mean(axis=0)) / self._deviation_sd
            given_others = deviation @ self._precision / np.sqrt(self._precision.diagonal())
            return Columns(self._with_averages(deviation**2, given_others**2), self._with_averages(deviation))

        tests = PairedTests(self._terms("spread", "conditional spread"), self._terms("value"))
        return Contrast(
            "before the step", "after several sweeps", tests, lambda s: (from_centre(0, s), from_centre(-1, s))
        )

    def moves(self) -> Contrast:
        """The move over the first half of the path against that over the second, which sees skew and tails."""

        def of_move(move: Array) -> Columns:
            return Columns(self._with_averages(np.sign(move), np.sqrt(np.abs(move))), move[:, :0])

        def columns(scored: Scored) -> tuple[Columns, Columns]:
            start, middle, end = scored.quarters[::2]
            return of_move(middle - start), of_move(end - middle)

        return Contrast("early sweeps", "later sweeps", PairedTests(self._terms("direction", "distance"), []), columns)
