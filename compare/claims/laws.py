"""What the checks need of one variable's distribution, whatever library it came from."""

import math
from abc import ABC, abstractmethod
from collections.abc import Iterator, Mapping, Sequence
from enum import Enum
from functools import cached_property
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy import special

from analytic.inputs import Array

Generator = np.random.Generator
Mask = NDArray[np.bool_]
Parameters = dict[str, Array]

_LEAST_PROBABILITY = 1e-15  # Nearer to 1 than this, a probability has no digits left.
_ENTRIES_SHOWN = 6


class Space(Enum):
    """Where a variable's values lie."""

    BOX = "box"
    """Each entry is free within its own bounds."""
    SIMPLEX = "simplex"
    """The entries along the last axis are positive and sum to one."""
    POSITIVE_DEFINITE = "positive definite"
    """The last two axes hold a symmetric positive definite matrix."""
    OTHER_SURFACE = "other surface"
    """The entries are tied to each other in some other way."""


class Scores(NamedTuple):
    """Values mapped through a law. Under the law, every column is standard normal."""

    white: Array
    """Independent columns: each component given those before it."""
    components: list[int]
    """Which component each white column stands for."""
    marginal: Array | None = None
    """Each component on its own, where that differs; NaN for a component that has no such score."""


class Law(ABC):
    """The distribution of one variable.

    Values are flat: arrays with a row for each point and ``size`` columns. ``step`` is the spacing of the numbers
    that each column was stored with.
    """

    shape: tuple[int, ...]
    """The shape of one draw, as the distribution itself has it."""
    space = Space.BOX
    is_discrete = False
    is_gaussian = False
    is_componentwise = False
    """Whether it was given as several components, each with a distribution of its own."""
    parents: Sequence[str] = ()

    @property
    def size(self) -> int:
        return math.prod(self.shape)

    @property
    def coordinates(self) -> Mask:
        """The entries that are free to vary. They determine the others."""
        return np.ones(self.size, dtype=bool)

    @abstractmethod
    def logpdf(self, values: Array) -> Array:
        """The log density or mass of each row, and −inf off the support."""

    @abstractmethod
    def sample(self, count: int, rng: Generator) -> Array:
        """Independent draws, all inside the support."""

    @abstractmethod
    def scores(self, values: Array, step: Array, rng: Generator) -> Scores:
        """The normal scores of values that are not ``outside``."""

    def outside(self, values: Array, step: Array) -> Mask:
        """Which rows the law rules out, allowing for their rounding."""
        return np.zeros(len(values), dtype=bool)

    def given(self, others: Mapping[str, Array]) -> "Law":
        """The law for these rows of the other variables."""
        return self


class KnownLaw(Law):
    """A law that depends on no other variable, so its marginals are known."""

    distribution: object
    """The SciPy or analytic distribution behind it."""
    family: str
    """The name of its family."""

    @property
    @abstractmethod
    def parameters(self) -> Parameters:
        """Its parameters, under the names that its family gives them."""

    @property
    @abstractmethod
    def mean(self) -> Array:
        """Each component's mean."""

    @property
    @abstractmethod
    def sd(self) -> Array:
        """Each component's standard deviation."""

    @abstractmethod
    def quantiles(self, probabilities: Array) -> Array:
        """Each component's own quantiles, with a row for each probability."""

    def bounds(self) -> Array:
        """Rows of each entry's least and greatest value, which are NaN where the law does not state them."""
        return np.full((2, self.size), np.nan)

    @cached_property
    def mean_deviation(self) -> Array:
        """E|x − mean|: a measure of spread that draws pin down even under heavy tails."""
        scores = np.linspace(-5.5, 5.5, 441 if self.is_discrete else 111)
        weights = special.softmax(-(scores**2) / 2)
        return np.asarray(weights @ np.abs(self.quantiles(special.ndtr(scores)) - self.mean))

    def describe(self) -> str:
        """One line, such as "Beta(a=7, b=13)"."""
        return describe(self.family, self.parameters)


def describe(family: str, parameters: Parameters) -> str:
    """A family with its parameters, as one would call it."""
    arguments = ", ".join(f"{name}={brief(value)}" for name, value in parameters.items())
    return f"{family}({arguments})" if arguments else family


def brief(value: Array) -> str:
    """A number or an array on one line, cut short if it is long."""
    if np.ndim(value) == 0:
        return f"{float(value):.6g}"
    if value.ndim > 1 and value.size > 2 * _ENTRIES_SHOWN:
        return f"<{'×'.join(map(str, value.shape))} array>"
    if len(value) > _ENTRIES_SHOWN:
        return f"[{brief(value[0])}, {brief(value[1])}, …, {brief(value[-1])}]"
    return f"[{', '.join(map(brief, value))}]"


def normal_scores(probabilities: Array) -> Array:
    """Φ⁻¹ of each probability, kept finite."""
    return np.asarray(special.ndtri(np.clip(probabilities, _LEAST_PROBABILITY, 1 - _LEAST_PROBABILITY)))


def cell_widths(values: Array, step: Array) -> Array:
    """The spacing at each value. ``step`` is that at a column's largest, and kept digits make it finer near zero."""
    sizes = np.abs(values)
    largest = np.maximum(sizes.max(axis=0), np.finfo(np.float64).tiny)
    return np.asarray(step * np.minimum(1.0, sizes / largest * 10))


def total(log_densities: Array) -> Array:
    """Each row's sum, in which one impossible term outweighs any other that is infinite."""
    with np.errstate(invalid="ignore"):
        return np.where(np.isneginf(log_densities).any(axis=1), -np.inf, log_densities.sum(axis=1))


class Stacked(KnownLaw):
    """Independent laws of one shape, along a new first axis: a list of Dirichlets for the rows of a matrix, say."""

    def __init__(self, laws: Sequence[KnownLaw]) -> None:
        self._laws, first = laws, laws[0]
        self.distribution = [law.distribution for law in laws]
        self.family = " and ".join(dict.fromkeys(law.family for law in laws))
        self.shape, self.space, self.is_discrete = (len(laws), *first.shape), first.space, first.is_discrete
        self.is_gaussian = all(law.is_gaussian for law in laws)
        self.is_componentwise = len(laws) > 1 or first.is_componentwise

    def _pieces(self, values: Array) -> Iterator[tuple[KnownLaw, Array]]:
        return zip(self._laws, np.split(values, len(self._laws), axis=-1), strict=True)

    @property
    def parameters(self) -> Parameters:
        if any(law.family != self.family for law in self._laws):
            return {}
        each = [law.parameters for law in self._laws]
        return {name: np.array([parameters[name] for parameters in each]) for name in each[0]}

    @property
    def coordinates(self) -> Mask:
        return np.concatenate([law.coordinates for law in self._laws])

    @property
    def mean(self) -> Array:
        return np.concatenate([law.mean for law in self._laws])

    @property
    def sd(self) -> Array:
        return np.concatenate([law.sd for law in self._laws])

    def quantiles(self, probabilities: Array) -> Array:
        return np.hstack([law.quantiles(probabilities) for law in self._laws])

    def logpdf(self, values: Array) -> Array:
        return total(np.column_stack([law.logpdf(piece) for law, piece in self._pieces(values)]))

    def sample(self, count: int, rng: Generator) -> Array:
        return np.hstack([law.sample(count, rng) for law in self._laws])

    def outside(self, values: Array, step: Array) -> Mask:
        pieces = zip(self._pieces(values), np.split(step, len(self._laws)), strict=True)
        return np.asarray(np.any([law.outside(piece, own_step) for (law, piece), own_step in pieces], axis=0))

    def scores(self, values: Array, step: Array, rng: Generator) -> Scores:
        pieces = zip(self._pieces(values), np.split(step, len(self._laws)), strict=True)
        each = [law.scores(piece, own_step, rng) for (law, piece), own_step in pieces]
        width = self._laws[0].size
        components = [i * width + j for i, scores in enumerate(each) for j in scores.components]
        white = np.hstack([scores.white for scores in each])
        if all(scores.marginal is None for scores in each):
            return Scores(white, components)
        no_scores = np.full((len(values), width), np.nan)
        return Scores(white, components, np.hstack([no_scores if s.marginal is None else s.marginal for s in each]))
