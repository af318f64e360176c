"""What every kernel does, and their sums and products."""

import math
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from typing import TypeAlias

import numpy as np
from numpy.typing import ArrayLike

from analytic.inputs import Array, InputError, positive, rows
from analytic.setups import Setup, require

Values: TypeAlias = dict[str, float | Array]
"""A number for each hyperparameter, or one for each of its entries, by path."""

NextLength: TypeAlias = Callable[[], float]
"""Gives the next lengthscale to try, as a fraction of the data's extent."""

_BLOCK_VALUES = 1 << 15  # A block this large and its temporaries stay in cache.
_LEAST_BLOCK_ROWS = 100  # In smaller blocks, Python's overhead outweighs skipping a symmetric matrix's other half.
_AMPLITUDE_POWER = 0.75  # A sum's term starts with an amplitude of its relative length to this power: short is small.


def row_blocks(count: int, width: int) -> Iterator[slice]:
    """Split a matrix into blocks of rows that each fit in the cache.

    Parameters
    ----------
    count, width
        Its numbers of rows and of columns.

    Returns
    -------
    Iterator of slice
        The rows of each block.
    """
    step = max(4, min(_BLOCK_VALUES // max(width, 1), _LEAST_BLOCK_ROWS))
    return (slice(start, start + step) for start in range(0, count, step))


class Kernel(Setup, ABC):
    """A covariance function k(x, x′).

    A subclass implements ``block``, ``diagonal``, ``gradient`` and ``guess``, which take checked (n, d) arrays.
    For a function of the distance alone, subclass ``Radial`` instead.

    Examples
    --------
    >>> from analytic import kernels
    >>> kernel = kernels.RBF(lengthscale=2.0) + kernels.Constant(amplitude=3.0)
    >>> kernel([0.0, 2.0]).round(3)
    array([[10.   ,  9.607],
           [ 9.607, 10.   ]])
    """

    def __call__(self, x: ArrayLike, other: ArrayLike | None = None) -> Array:
        """The matrix of k between two sets of inputs.

        Parameters
        ----------
        x
            The inputs x, one a row.
        other
            The inputs x′. By default they are ``x``.

        Returns
        -------
        ndarray
            A row for each of ``x``, and a column for each of ``other``.

        Raises
        ------
        InputError
            If the inputs are not finite, or their columns do not match each other or the kernel.
        """
        a = rows(x)
        b = a if other is None else rows(other)
        if a.shape[1] != b.shape[1]:
            raise InputError(f"One set of inputs has {a.shape[1]} columns and the other has {b.shape[1]}.")
        return self.matrix(a, b)

    def matrix(self, a: Array, b: Array) -> Array:
        """k between two sets of checked rows of any size, computed block by block."""
        if 0 < len(a) * len(b) <= _BLOCK_VALUES:
            return self.block(a, b)
        matrix = np.empty((len(a), len(b)))
        for part in row_blocks(len(a), len(b)):
            matrix[part] = self.block(a[part], b)
        return matrix

    @abstractmethod
    def block(self, a: Array, b: Array) -> Array:
        """k between the rows of ``a`` and those of ``b``, as a new array."""

    @abstractmethod
    def diagonal(self, x: Array) -> Array:
        """k(x, x) for each row of ``x``."""

    @abstractmethod
    def gradient(self, a: Array, b: Array, weight: Array) -> Values:
        """Σᵢⱼ Wᵢⱼ ∂k(aᵢ, bⱼ)/∂log θ for each hyperparameter θ.

        Parameters
        ----------
        a, b
            Two sets of rows.
        weight
            W, with a row for each of ``a`` and a column for each of ``b``.
        """

    @abstractmethod
    def guess(self, x: Array, y: Array, amplitude: float, next_length: NextLength) -> Values:
        """A starting value for each hyperparameter that tuning may change.

        Parameters
        ----------
        x, y
            The data.
        amplitude
            The sd that the function should have.
        next_length
            Called once for each lengthscale that is needed.
        """

    def __add__(self, other: "Kernel") -> "Sum":
        left, right = (kernel.terms if isinstance(kernel, Sum) else [kernel] for kernel in (self, other))
        return Sum(terms=[*left, *right])

    def __mul__(self, other: "Kernel") -> "Product":
        left, right = (kernel.factors if isinstance(kernel, Product) else [kernel] for kernel in (self, other))
        return Product(factors=[*left, *right])


@dataclass(frozen=True, kw_only=True, eq=False)
class Scaled(Kernel):
    """A kernel that is a² times a shape of its own.

    Parameters
    ----------
    amplitude
        a.
    """

    amplitude: float = 1.0

    def __post_init__(self) -> None:
        self._settle("amplitude", positive)

    def diagonal(self, x: Array) -> Array:
        return np.full(len(x), self.amplitude**2)

    def gradient(self, a: Array, b: Array, weight: Array) -> Values:
        return {"amplitude": 2 * dot(weight, self.block(a, b))}

    def guess(self, x: Array, y: Array, amplitude: float, next_length: NextLength) -> Values:
        present_sd = math.sqrt(self.diagonal(x).mean()) or self.amplitude
        return {"amplitude": self.amplitude * amplitude / present_sd}


@dataclass(frozen=True, kw_only=True, eq=False)
class Constant(Scaled):
    """k = a²: an unknown offset.

    Parameters
    ----------
    amplitude
        a, the offset's sd.
    """

    formula = r"k = a^2"

    def block(self, a: Array, b: Array) -> Array:
        return np.full((len(a), len(b)), self.amplitude**2)


@dataclass(frozen=True, kw_only=True, eq=False)
class Sum(Kernel):
    """k = Σ kᵢ: the kernel of a sum of independent functions. ``+`` builds one.

    Parameters
    ----------
    terms
        The kernels kᵢ.
    """

    formula = r"k = \sum_i k_i"
    terms: Sequence[Kernel]

    def __post_init__(self) -> None:
        object.__setattr__(self, "terms", _kernels(self.terms, "terms"))

    def block(self, a: Array, b: Array) -> Array:
        first, *others = self.terms
        return sum((term.block(a, b) for term in others), start=first.block(a, b))

    def diagonal(self, x: Array) -> Array:
        return np.asarray(sum(term.diagonal(x) for term in self.terms))

    def gradient(self, a: Array, b: Array, weight: Array) -> Values:
        return _under("terms", [term.gradient(a, b, weight) for term in self.terms])

    def guess(self, x: Array, y: Array, amplitude: float, next_length: NextLength) -> Values:
        guesses = [term.guess(x, y, amplitude * next_length() ** _AMPLITUDE_POWER, next_length) for term in self.terms]
        return _under("terms", guesses)


@dataclass(frozen=True, kw_only=True, eq=False)
class Product(Kernel):
    """k = Π kᵢ: one kernel modulated by others, such as a season that drifts. ``*`` builds one.

    Parameters
    ----------
    factors
        The kernels kᵢ.
    """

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
        gradients = []
        for i, factor in enumerate(self.factors):
            other_blocks = blocks[:i] + blocks[i + 1 :]
            gradients.append(factor.gradient(a, b, math.prod(other_blocks, start=weight)))
        return _under("factors", gradients)

    def guess(self, x: Array, y: Array, amplitude: float, next_length: NextLength) -> Values:
        first, *others = self.factors
        later = [factor.guess(x, y, 1.0, next_length) for factor in others]
        # Only the product of the amplitudes matters, so the first carries it.
        for factor, values in zip(others, later, strict=True):
            if "amplitude" in values:
                amplitude *= values.pop("amplitude") / factor.value_at("amplitude")
        return _under("factors", [first.guess(x, y, amplitude, next_length), *later])


def _kernels(parts: Sequence[Kernel], name: str) -> tuple[Kernel, ...]:
    if not isinstance(parts, list | tuple) or not parts:
        raise InputError(f"{name} must be a list of one or more kernels.")
    for part in parts:
        require(part, Kernel, f"each of {name}", "kernels.RBF()")
    return tuple(parts)


def _under(name: str, parts: Sequence[Values]) -> Values:
    return {f"{name}.{i}.{path}": value for i, part in enumerate(parts) for path, value in part.items()}


def dot(a: Array, b: Array) -> float:
    """Σᵢⱼ aᵢⱼbᵢⱼ. Not by BLAS: waking its threads costs more than a block's sum."""
    return float(np.einsum("ij,ij->", a, b))
