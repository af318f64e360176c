"""A model as the checks see it: its variables, and its log joint at a batch of points."""

from abc import ABC, abstractmethod
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING

import numpy as np

from analytic.inputs import EPSILON, Array
from compare.claims.claim import Values
from compare.claims.laws import Mask
from compare.densities.values import Indices, count_points, repeated
from compare.densities.variables import Variable

if TYPE_CHECKING:
    import pymc as pm

Entries = Mapping[str, Indices]
"""Some flat positions in each of some variables."""


@dataclass(frozen=True)
class Terms:
    """The parts of a log joint at some points: −inf outside the support, and NaN where they are unknown.

    Parameters
    ----------
    prior, likelihood
        A model that does not tell them apart puts everything in ``prior``.
    change_of_variables
        The part of ``prior`` that comes from claiming a Deterministic in place of a free variable.
    """

    prior: Array
    likelihood: Array
    change_of_variables: Array | float = 0.0

    @property
    def joint(self) -> Array:
        """Their sum."""
        with np.errstate(invalid="ignore"):
            return np.where(np.isneginf(self.prior), -np.inf, self.prior + self.likelihood)


class NotOneToOne(Exception):
    """Some variables do not determine a model's free ones. The message says why."""


class LogDensity(ABC):
    """A model's variables and its log joint. Checks know a model through this alone.

    Values are flat: for each variable, an array with a row for each point and a column for each entry.
    """

    variables: Mapping[str, Variable]
    deterministics: Sequence[str] = ()
    """The names of any quantities that the model computes from its variables."""
    pymc_model: "pm.Model | None" = None
    """What NUTS can sample, if anything."""
    precision: float = EPSILON
    """The relative rounding error of the numbers that the model holds."""
    arithmetic_precision: float = EPSILON
    """The same of the sums that it makes."""

    @abstractmethod
    def terms(self, values: Values) -> Terms:
        """The log prior and the log likelihood at each point."""

    @abstractmethod
    def start(self) -> Values:
        """One point from which to look for the posterior. Its density may still be zero."""

    def gradient(self, values: Values, by: Sequence[str]) -> Array | None:
        """The log joint's slopes ``by`` these variables, end to end, if the model can give them."""
        return None

    def describe(self) -> str:
        """The model in words or code, for the report."""
        return ""

    def limits(self) -> list[str]:
        """What was assumed about the model, in sentences for the report."""
        return []

    def variable(self, name: str) -> Variable:
        """A variable or a Deterministic."""
        return self.variables[name]

    def in_terms_of(self, names: Sequence[str], rng: np.random.Generator) -> "LogDensity":
        """The density of these variables and Deterministics, where the latter replace the variables left out.

        Raises
        ------
        NotOneToOne
            If they do not determine those variables.
        """
        if missing := [name for name in self.variables if name not in names]:
            raise NotOneToOne(f"The claim leaves out {', '.join(missing)}. For a conditional, call check_conditionals.")
        return self

    def log_joint(self, values: Values) -> Array:
        """The log joint at each point: −inf outside the support, and NaN where it is unknown."""
        return self.terms(values).joint

    def _onto_spaces(self, values: Values) -> tuple[Values, Mask]:
        """The points with rounding errors in their constraints undone, and which of them meet the constraints."""
        settled = {name: variable.onto_space(values[name]) for name, variable in self.variables.items()}
        return settled, np.all([np.isfinite(value).all(axis=1) for value in settled.values()], axis=0)

    @property
    def shapes(self) -> dict[str, tuple[int, ...]]:
        """Each variable's shape."""
        return {name: variable.shape for name, variable in self.variables.items()}

    def given(self, fixed: Values, start: Values | None = None) -> "View":
        """The same log joint as a function of the other variables, with these ``fixed`` at their one row.

        It starts from ``start``, if that is given.
        """
        return _Conditional(self, fixed, start)

    def section(self, point: Values, variable: Variable, entries: Entries) -> "View":
        """The log joint as a function of one ``variable`` made of some ``entries``, with all else as at ``point``."""
        return _Section(self, point, variable, entries)

    def prior_draws(self) -> Values:
        """Points that the model itself proposes, whatever a claim says. At the least, its start."""
        return self.start()

    def leaves_unstated(self, inside: Values, beyond: Values) -> Mask:
        """Which points ``beyond`` a claim's support are outside a bound that the model takes for granted."""
        return np.zeros(count_points(beyond), dtype=bool)

    def is_past_usual_bound(self, inside: Values, beyond: Values) -> Mask:
        """Which of those points are past a bound that goes without saying, such as a scale's at zero."""
        return np.zeros(count_points(beyond), dtype=bool)

    def sampler_jacobian(self, values: Values) -> Array:
        """What a sampler's transforms would add to the log joint. It is no part of it."""
        return np.zeros(count_points(values))

    def rereadings(self, values: Values) -> Iterator[tuple[str, Array]]:
        """For each way in which the model itself may be misspelt: a sentence, and the log joint as it was meant."""
        return iter(())

    def normal_sds(self) -> tuple[float | None, float | None]:
        """The prior's sd and the noise's sd, each where the model has one fixed value for it."""
        return None, None


class View(LogDensity):
    """Another model's log joint, as a function of other variables."""

    def __init__(self, whole: LogDensity, variables: Mapping[str, Variable]) -> None:
        self.whole, self.variables = whole, variables
        self.precision = whole.precision
        self.arithmetic_precision = whole.arithmetic_precision

    @abstractmethod
    def expanded(self, values: Values) -> Values:
        """The points of the whole model that these stand for."""

    @abstractmethod
    def _reduced(self, values: Values) -> Values:
        """The reverse."""

    def describe(self) -> str:
        return self.whole.describe()

    def terms(self, values: Values) -> Terms:
        return self.whole.terms(self.expanded(values))

    def start(self) -> Values:
        return self._reduced(self.whole.start())

    def prior_draws(self) -> Values:
        return self._reduced(self.whole.prior_draws())

    def leaves_unstated(self, inside: Values, beyond: Values) -> Mask:
        return self.whole.leaves_unstated(self.expanded(inside), self.expanded(beyond))

    def is_past_usual_bound(self, inside: Values, beyond: Values) -> Mask:
        return self.whole.is_past_usual_bound(self.expanded(inside), self.expanded(beyond))

    def sampler_jacobian(self, values: Values) -> Array:
        return self.whole.sampler_jacobian(self.expanded(values))

    def rereadings(self, values: Values) -> Iterator[tuple[str, Array]]:
        return self.whole.rereadings(self.expanded(values))


class _Conditional(View):
    def __init__(self, whole: LogDensity, fixed: Values, start: Values | None) -> None:
        super().__init__(whole, {name: variable for name, variable in whole.variables.items() if name not in fixed})
        self._fixed, self._start = fixed, start

    def start(self) -> Values:
        return self._reduced(self._start or self.whole.start())

    def gradient(self, values: Values, by: Sequence[str]) -> Array | None:
        return self.whole.gradient(self.expanded(values), by)

    def expanded(self, values: Values) -> Values:
        return repeated(self._fixed, count_points(values)) | values

    def _reduced(self, values: Values) -> Values:
        return {name: values[name] for name in self.variables}


class _Section(View):
    def __init__(self, whole: LogDensity, point: Values, variable: Variable, entries: Entries) -> None:
        super().__init__(whole, {variable.name: variable})
        self._point, self._name, self._entries = point, variable.name, entries

    def expanded(self, values: Values) -> Values:
        points, rest = repeated(self._point, count_points(values)), values[self._name]
        for name, entries in self._entries.items():
            points[name] = points[name].copy()
            points[name][:, entries], rest = rest[:, : len(entries)], rest[:, len(entries) :]
        return points

    def _reduced(self, values: Values) -> Values:
        return {self._name: np.hstack([values[name][:, entries] for name, entries in self._entries.items()])}

    def start(self) -> Values:
        return self._reduced(self._point)
