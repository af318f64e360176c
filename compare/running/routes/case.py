"""One model on some rows, with its twin: what every route starts from."""

from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Generic, Self, TypeVar

import numpy as np
from numpy.typing import NDArray

from analytic import ImproperError, Model
from analytic.inputs import Array
from compare.checks.outcome import Outcome
from compare.running.comparison import Comparison
from compare.studies.study import Study
from compare.tables.columns import evenly_spaced
from mcmc.models.base import Rows, Twin

ModelT = TypeVar("ModelT", bound=Model, covariant=True)
TwinT = TypeVar("TwinT", bound=Twin, covariant=True)

ALGEBRA_INPUTS = 500
"""The most inputs at which whole covariance matrices are compared."""
_NAME_LENGTH = 14


@dataclass(frozen=True, kw_only=True)
class Case(Generic[ModelT, TwinT]):
    """A regression of a study, on all of the study's training rows or on some.

    Parameters
    ----------
    study
        Where the rows, the inputs to compare at and the sampler's settings come from.
    model, twin
        The prior on each side.
    rows
        What both are conditioned on.
    posterior, log_evidence
        The exact side's answers. There is no evidence under an improper prior.
    """

    study: Study
    model: ModelT
    twin: TwinT
    rows: Rows
    posterior: ModelT
    log_evidence: float | None

    @classmethod
    def solve(cls, study: Study, model: ModelT, twin: TwinT, rows: Rows) -> Self:  # type: ignore[misc]
        """The case of ``model`` on ``rows``."""
        posterior, log_evidence = model.condition(rows.x, rows.y, noise_sd=rows.noise_sd), None
        with suppress(ImproperError):
            log_evidence = model.log_evidence(rows.x, rows.y, noise_sd=rows.noise_sd)
        return cls(study=study, model=model, twin=twin, rows=rows, posterior=posterior, log_evidence=log_evidence)

    def on(self, index: NDArray[np.intp]) -> Self:
        """The same model on some of the rows."""
        if len(index) == len(self.rows.y):
            return self
        return self.solve(self.study, self.model, self.twin, self.rows.take(index))

    def on_at_most(self, limit: int) -> Self:
        """The same model on at most ``limit`` of the rows, evenly spaced."""
        return self.on(evenly_spaced(len(self.rows.y), limit))

    @cached_property
    def weight_names(self) -> list[str]:
        return self.model.weight_names(self.study.data.design.names)

    @property
    def subset(self) -> str | None:
        """Which rows these are, as in "100 of the 461 rows", unless they are all."""
        count, total = len(self.rows.y), len(self.study.data.train.y)
        return None if count == total else f"{count:,} of the {total:,} rows"

    def qualify(self, outcome: Outcome) -> Outcome:
        """The outcome of a check on these rows, saying so if they are not all."""
        if self.subset is None:
            return outcome
        measures = {**outcome.measures, "rows": len(self.rows.y), "rows_in_all": len(self.study.data.train.y)}
        return replace(outcome, summary=f"On {self.subset}. {outcome.summary}", measures=measures)


@contextmanager
def qualified(comparison: Comparison, case: Case[Model, Twin]) -> Iterator[None]:
    """The checks that are added inside say so, if the case does not have all the rows."""
    first = len(comparison.checks)
    yield
    comparison.checks[first:] = map(case.qualify, comparison.checks[first:])


def described(variable: str, x: Array) -> str:
    """A variable at one input, by that input's first few values."""
    values = [f"{value:.6g}" for value in x[:3]] + ["…"] * (len(x) > 3)
    return f"{variable}({', '.join(values)})"


@dataclass(frozen=True)
class Inputs:
    """Inputs at which predictions are compared, with a name for each."""

    x: Array
    names: list[str]

    @classmethod
    def of(cls, study: Study, limit: int) -> Self:
        """At most ``limit`` of the study's, evenly spaced."""
        index = evenly_spaced(len(study.x_at), limit)
        return cls(study.x_at[index], _names(study, index))

    def labels(self, variable: str) -> list[str]:
        """A name for a variable at each input, such as "f(x = 0.31)"."""
        return [f"{variable}({name})" for name in self.names]

    def state_limit(self, comparison: Comparison, study: Study, checks: str) -> None:
        """Say so in the scope, if these are not all that were asked for."""
        if len(self.x) < len(study.x_at):
            comparison.scope.limits.append(
                f"{checks} cover {len(self.x)} of the {len(study.x_at):,} inputs asked for, evenly spaced."
            )


def _names(study: Study, index: NDArray[np.intp]) -> list[str]:
    """Each input by its value if there is one column, or else by its row. No two names are the same."""
    x, data = study.x_at, study.data
    if x.shape[1] == 1:
        column = data.design.names[0][:_NAME_LENGTH]
        for digits in range(3, 16):
            names = [f"{column} = {float(f'{value:.{digits}g}'):.15g}" for value in x[index, 0]]
            if len(set(names)) == len(names):
                return names
    rows, numbers = (data.test, data.test_row_numbers) if data.holdout else (data.train, data.train_row_numbers)
    among = evenly_spaced(len(rows.y), len(x))
    if np.array_equal(rows.x[among], x):
        return [f"row {number}" for number in numbers[among][index]]
    return [f"input {position + 1} of {len(x)}" for position in index]
