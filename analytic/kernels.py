"""Covariance functions. Combine them with ``+`` and ``*``."""

import math
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from typing import Any, ClassVar

import numpy as np
from numpy.typing import ArrayLike

from analytic.bases import Basis
from analytic.inputs import Array, InputError, finite, per_column, positive, rows
from analytic.scales import extent, squared_distances, strongest_period
from analytic.setups import Setup, require

Values = dict[str, Any]
"""Something for each hyperparameter, by path."""
Reach = Callable[[], float]
"""Gives the next length to try, as a fraction of the data's extent."""

_BLOCK_VALUES = 1 << 15  # A block this large and its temporaries stay in cache.


def row_blocks(count: int, width: int) -> Iterator[slice]:
    """Slices of ``count`` rows, each about a cache-full at this ``width``."""
    step = max(4, min(_BLOCK_VALUES // max(width, 1), 64 + count // 8))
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
class _Scaled(Kernel):
    amplitude: float = 1.0

    def __post_init__(self) -> None:
        self._settle("amplitude", positive)

    def diagonal(self, x: Array) -> Array:
        return np.full(len(x), self.amplitude**2)

    def gradient(self, a: Array, b: Array, weight: Array) -> Values:
        return {"amplitude": 2 * _dot(weight, self.block(a, b))}

    def guess(self, x: Array, y: Array, amplitude: float, reach: Reach) -> Values:
        return {"amplitude": amplitude * self.amplitude / (math.sqrt(self.diagonal(x).mean()) or self.amplitude)}


@dataclass(frozen=True, kw_only=True, eq=False)
class Radial(_Scaled):
    """a²ρ(r), where r = ‖(x − x′)/ℓ‖, a is the ``amplitude`` and ℓ the ``lengthscale`` or one for each column."""

    lengthscale: ArrayLike = 1.0
    smoothness: ClassVar[float | None] = None
    """ν, in the Matérn family."""

    def __post_init__(self) -> None:
        super().__post_init__()
        self._settle("lengthscale", positive, max_ndim=1)

    @abstractmethod
    def _correlation(self, r2: Array) -> Array:
        """ρ as a function of r²."""

    @abstractmethod
    def _steepness(self, r2: Array) -> Array:
        """−2 d(log ρ)/d(r²)."""

    def block(self, a: Array, b: Array) -> Array:
        values = self._correlation(squared_distances(a, b, self.lengthscale))
        values *= self.amplitude**2
        return values

    def gradient(self, a: Array, b: Array, weight: Array) -> Values:
        r2 = squared_distances(a, b, self.lengthscale)
        weighted = self._correlation(r2) * weight
        steep, scales = weighted * self._steepness(r2), np.asarray(self.lengthscale)
        if scales.size == 1:
            stretch: Any = _dot(steep, r2)
        else:
            stretch = np.array([_dot(steep, squared_distances(a[:, [j]], b[:, [j]], s)) for j, s in enumerate(scales)])
        return {
            "amplitude": 2 * self.amplitude**2 * weighted.sum(),
            "lengthscale": self.amplitude**2 * stretch,
        }

    def guess(self, x: Array, y: Array, amplitude: float, reach: Reach) -> Values:
        widths = extent(x)
        lengths = widths * math.sqrt(len(widths)) if np.size(self.lengthscale) > 1 else np.linalg.norm(widths)
        return {"amplitude": amplitude, "lengthscale": reach() * lengths}


@dataclass(frozen=True, kw_only=True, eq=False)
class RBF(Radial):
    """a² exp(−r²/2): infinitely smooth."""

    formula = r"k = a^2 e^{-r^2/2}, \quad r = \|(x - x')/\ell\|"
    smoothness = math.inf

    def _correlation(self, r2: Array) -> Array:
        return np.exp(-0.5 * r2)

    def _steepness(self, r2: Array) -> Array:
        return np.ones(1)


@dataclass(frozen=True, kw_only=True, eq=False)
class Matern12(Radial):
    """a² exp(−r): continuous but rough."""

    formula = r"k = a^2 e^{-r}, \quad r = \|(x - x')/\ell\|"
    smoothness = 0.5

    def _correlation(self, r2: Array) -> Array:
        return np.exp(-np.sqrt(r2))

    def _steepness(self, r2: Array) -> Array:
        return 1 / np.sqrt(np.where(r2 > 0, r2, 1.0))


@dataclass(frozen=True, kw_only=True, eq=False)
class Matern32(Radial):
    """a² (1 + √3 r) exp(−√3 r): once differentiable."""

    formula = r"k = a^2 (1 + \sqrt{3} r) e^{-\sqrt{3} r}, \quad r = \|(x - x')/\ell\|"
    smoothness = 1.5

    def _correlation(self, r2: Array) -> Array:
        t = np.sqrt(3 * r2)
        return np.asarray((1 + t) * np.exp(-t))

    def _steepness(self, r2: Array) -> Array:
        return np.asarray(3 / (1 + np.sqrt(3 * r2)))


@dataclass(frozen=True, kw_only=True, eq=False)
class Matern52(Radial):
    """a² (1 + √5 r + 5r²/3) exp(−√5 r): twice differentiable."""

    formula = r"k = a^2 \left(1 + \sqrt{5} r + \frac{5 r^2}{3}\right) e^{-\sqrt{5} r}, \quad r = \|(x - x')/\ell\|"
    smoothness = 2.5

    def _correlation(self, r2: Array) -> Array:
        t = np.sqrt(5 * r2)
        return np.asarray((1 + t + 5 / 3 * r2) * np.exp(-t))

    def _steepness(self, r2: Array) -> Array:
        t = np.sqrt(5 * r2)
        return np.asarray(5 * (1 + t) / (3 + 3 * t + 5 * r2))


@dataclass(frozen=True, kw_only=True, eq=False)
class RationalQuadratic(Radial):
    """a² (1 + r²/2α)^(−α): a mixture of RBFs over lengthscales, wider the smaller ``alpha`` is."""

    formula = r"k = a^2 \left(1 + \frac{r^2}{2\alpha}\right)^{-\alpha}, \quad r = \|(x - x')/\ell\|"
    alpha: float = 1.0

    def __post_init__(self) -> None:
        super().__post_init__()
        self._settle("alpha", positive)

    def _correlation(self, r2: Array) -> Array:
        return np.exp(-self.alpha * np.log1p(r2 / (2 * self.alpha)))

    def _steepness(self, r2: Array) -> Array:
        return 1 / (1 + r2 / (2 * self.alpha))

    def gradient(self, a: Array, b: Array, weight: Array) -> Values:
        r2 = squared_distances(a, b, self.lengthscale)
        u = r2 / (2 * self.alpha)
        change = self.amplitude**2 * self.alpha * _dot(weight * self._correlation(r2), u / (1 + u) - np.log1p(u))
        return super().gradient(a, b, weight) | {"alpha": change}

    def guess(self, x: Array, y: Array, amplitude: float, reach: Reach) -> Values:
        return super().guess(x, y, amplitude, reach) | {"alpha": 1.0}


@dataclass(frozen=True, kw_only=True, eq=False)
class Periodic(_Scaled):
    """a² exp(−2 Σ sin²(πd/p)/ℓ²), summed over the columns' differences d, with p the ``period``."""

    formula = r"k = a^2 \exp\left(-2 \sum_j \frac{\sin^2(\pi (x_j - x'_j)/p)}{\ell_j^2}\right)"
    lengthscale: ArrayLike = 1.0
    period: float = 1.0

    def __post_init__(self) -> None:
        super().__post_init__()
        self._settle("lengthscale", positive, max_ndim=1)
        self._settle("period", positive)

    def _waves(self, a: Array, b: Array) -> Iterator[tuple[Array, Array, Array, float]]:
        """For each column: both sets' angles, the sine of their differences, and the lengthscale."""
        scales = np.broadcast_to(per_column(self.lengthscale, a, "lengthscale"), a.shape[1])
        for j, scale in enumerate(scales):
            # The angle-difference identity needs two sines a row, not one a pair.
            u, v = (np.pi / self.period * (side[:, j] - a[:1, j]) for side in (a, b))
            yield u, v, np.outer(np.sin(u), np.cos(v)) - np.outer(np.cos(u), np.sin(v)), scale

    def block(self, a: Array, b: Array) -> Array:
        exponent = sum((sine**2 * (-2 / scale**2) for _, _, sine, scale in self._waves(a, b)), np.zeros(1))
        return self.amplitude**2 * np.exp(exponent)

    def gradient(self, a: Array, b: Array, weight: Array) -> Values:
        weighted, stretch, period = weight * self.block(a, b), [], 0.0
        for u, v, sine, scale in self._waves(a, b):
            cosine = np.outer(np.cos(u), np.cos(v)) + np.outer(np.sin(u), np.sin(v))
            stretch.append(4 / scale**2 * _dot(weighted, sine**2))
            period += 4 / scale**2 * _dot(weighted, sine * cosine * np.subtract.outer(u, v))
        lengthscale = np.array(stretch) if np.size(self.lengthscale) > 1 else sum(stretch)
        return {"amplitude": 2 * weighted.sum(), "lengthscale": lengthscale, "period": period}

    def guess(self, x: Array, y: Array, amplitude: float, reach: Reach) -> Values:
        lengthscale = np.ones(np.shape(self.lengthscale))
        return {"amplitude": amplitude, "lengthscale": lengthscale, "period": strongest_period(x[:, 0], y)}


@dataclass(frozen=True, kw_only=True, eq=False)
class Constant(_Scaled):
    """a²: an unknown offset with sd ``amplitude``."""

    formula = r"k = a^2"

    def block(self, a: Array, b: Array) -> Array:
        return np.full((len(a), len(b)), self.amplitude**2)


@dataclass(frozen=True, kw_only=True, eq=False)
class _InnerProduct(_Scaled):
    @abstractmethod
    def _features(self, x: Array) -> Array: ...

    def block(self, a: Array, b: Array) -> Array:
        return self.amplitude**2 * (self._features(a) @ self._features(b).T)

    def diagonal(self, x: Array) -> Array:
        return np.asarray(self.amplitude**2 * (self._features(x) ** 2).sum(axis=1))


@dataclass(frozen=True, kw_only=True, eq=False)
class Linear(_InnerProduct):
    """a² (x − c)ᵀ(x′ − c): planes through the ``center`` c, whose slopes have sd ``amplitude``."""

    formula = r"k = a^2 (x - c)^\top (x' - c)"
    center: ArrayLike = 0.0

    def __post_init__(self) -> None:
        super().__post_init__()
        self._settle("center", finite, max_ndim=1)

    def _features(self, x: Array) -> Array:
        return x - per_column(self.center, x, "center")


@dataclass(frozen=True, kw_only=True, eq=False)
class FromBasis(_InnerProduct):
    """a² Σ sⱼ²φⱼ(x)φⱼ(x′): the kernel of a linear model on ``basis``, with s its ``prior_sd``."""

    formula = r"k = a^2 \sum_j s_j^2 \phi_j(x) \phi_j(x')"
    basis: Basis
    prior_sd: ArrayLike = 1.0

    def __post_init__(self) -> None:
        super().__post_init__()
        require(self.basis, Basis, "basis", "bases.Identity()")
        self._settle("prior_sd", positive, max_ndim=1)

    def _features(self, x: Array) -> Array:
        design = self.basis(x)
        return design * per_column(self.prior_sd, design, "prior_sd")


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


def _dot(a: Array, b: Array) -> float:
    # Not BLAS: waking its threads costs more than a block's sum.
    return float(np.einsum("ij,ij->", a, b))
