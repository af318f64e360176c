"""What every kernel does, and their sums and products."""

import math
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from analytic.inputs import Array, InputError, positive, rows
from analytic.setups import Setup, require

Values = dict[str, Any]
"""Something for each hyperparameter, by path."""
Reach = Callable[[], float]
"""Gives the next length to try, as a fraction of the data's extent."""

_BLOCK_VALUES = 1 << 15  # A block this large and its temporaries stay in cache.


def row_blocks(count: int, width: int) -> Iterator[slice]:
    """Slices of ``count`` rows, each about a cache-full at this ``width``."""
    step = max(4, min(_BLOCK_VALUES // max(width, 1), 40 + count // 8))
    return (slice(start, start + step) for start in range(0, count, step))


class Kernel(Setup, ABC):
    """k(x, x′). Methods other than the call take checked (n, d) arrays."""

    def __call__(self, x: ArrayLike, other: ArrayLike | None = None) -> Array:
        """The matrix of k between the rows of ``x`` and those of ``other``, which defaults to ``x``."""
        a = rows(x)
        b = a if other is None else rows(other)
        if a.shape[1] != b.shape[1]:
            raise InputError(f"One set of inputs has {a.shape[1]} columns and the other has {b.shape[1]}.")
        matrix = np.empty((len(a), len(b)))
        for part in row_blocks(len(a), len(b)):
            matrix[part] = self.block(a[part], b)
        return matrix

    @abstractmethod
    def block(self, a: Array, b: Array) -> Array:
        """k between two sets of rows, as a new array."""

    @abstractmethod
    def diagonal(self, x: Array) -> Array:
        """k(x, x) for each row."""

    @abstractmethod
    def gradient(self, a: Array, b: Array, weight: Array) -> Values:
        """Σ weight ∘ ∂k/∂log θ over a block, for each hyperparameter θ."""

    @abstractmethod
    def guess(self, x: Array, y: Array, amplitude: float, reach: Reach) -> Values:
        """A starting value for each hyperparameter that tuning may change."""

    def __add__(self, other: "Kernel") -> "Sum":
        return Sum(terms=[term for k in (self, other) for term in (k.terms if isinstance(k, Sum) else [k])])

    def __mul__(self, other: "Kernel") -> "Product":
        return Product(factors=[f for k in (self, other) for f in (k.factors if isinstance(k, Product) else [k])])


@dataclass(frozen=True, kw_only=True, eq=False)
class Scaled(Kernel):
    amplitude: float = 1.0

    def __post_init__(self) -> None:
        self._settle("amplitude", positive)

    def diagonal(self, x: Array) -> Array:
        return np.full(len(x), self.amplitude**2)

    def gradient(self, a: Array, b: Array, weight: Array) -> Values:
        return {"amplitude": 2 * dot(weight, self.block(a, b))}

    def guess(self, x: Array, y: Array, amplitude: float, reach: Reach) -> Values:
        return {"amplitude": amplitude * self.amplitude / (math.sqrt(self.diagonal(x).mean()) or self.amplitude)}


@dataclass(frozen=True, kw_only=True, eq=False)
class Sum(Kernel):
    """The kernel of a sum of independent functions."""

    formula = r"k = \sum_i k_i"
    terms: Sequence[Kernel]

    def __post_init__(self) -> None:
        object.__setattr__(self, "terms", _kernels(self.terms, "terms"))

    def block(self, a: Array, b: Array) -> Array:
        return sum((term.block(a, b) for term in self.terms[1:]), self.terms[0].block(a, b))

    def diagonal(self, x: Array) -> Array:
        return np.asarray(sum(term.diagonal(x) for term in self.terms))

    def gradient(self, a: Array, b: Array, weight: Array) -> Values:
        return _under("terms", [term.gradient(a, b, weight) for term in self.terms])

    def guess(self, x: Array, y: Array, amplitude: float, reach: Reach) -> Values:
        return _under("terms", [term.guess(x, y, amplitude * reach() ** 0.75, reach) for term in self.terms])


@dataclass(frozen=True, kw_only=True, eq=False)
class Product(Kernel):
    """One kernel modulated by others, such as a season that drifts."""

    formula = r"k = \prod_i k_i"
    factors: Sequence[Kernel]

    def __post_init__(self) -> None:
        object.__setattr__(self, "factors", _kernels(self.factors, "factors"))

    def block(self, a: Array, b: Array) -> Array:
        return np.asarray(math.prod(factor.block(a, b) for factor in self.factors))

    def diagonal(self, x: Array) -> Array:
        return np.asarray(math.prod(factor.diagonal(x) for factor in self.factors))

    def gradient(self, a: Array, b: Array, weight: Array) -> Values:
        blocks = [factor.block(a, b) for factor in self.factors]
        weights = (math.prod(blocks[:i] + blocks[i + 1 :], start=weight) for i in range(len(blocks)))
        return _under("factors", [k.gradient(a, b, w) for k, w in zip(self.factors, weights, strict=True)])

    def guess(self, x: Array, y: Array, amplitude: float, reach: Reach) -> Values:
        first, *others = self.factors
        later = [factor.guess(x, y, 1.0, reach) for factor in others]
        # Only the product of the amplitudes matters, so the first carries it.
        for factor, values in zip(others, later, strict=True):
            if "amplitude" in values:
                amplitude *= values.pop("amplitude") / factor.value_at("amplitude")
        return _under("factors", [first.guess(x, y, amplitude, reach), *later])


def _kernels(parts: Sequence[Kernel], name: str) -> tuple[Kernel, ...]:
    if not isinstance(parts, list | tuple) or not parts:
        raise InputError(f"{name} must be a list of one or more kernels.")
    for part in parts:
        require(part, Kernel, f"each of {name}", "kernels.RBF()")
    return tuple(parts)


def _under(name: str, parts: Sequence[Values]) -> Values:
    return {f"{name}.{i}.{path}": value for i, part in enumerate(parts) for path, value in part.items()}


def dot(a: Array, b: Array) -> float:
    # Not BLAS: waking its threads costs more than a block's sum.
    return float(np.einsum("ij,ij->", a, b))
