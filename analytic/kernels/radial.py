"""Kernels of the distance between two inputs."""

import math
from abc import abstractmethod
from dataclasses import dataclass
from typing import ClassVar

import numpy as np
from numpy.typing import ArrayLike

from analytic.inputs import Array, positive
from analytic.kernels.base import NextLength, Scaled, Values, dot
from analytic.scales import extent, squared_distances

_EXPANDS_WITHIN = 1e3  # Lengthscales. Expanding (a − b)² across no more than this loses at most six digits.
_TIED = 1e-16  # An r² below which two inputs are the same input.


@dataclass(frozen=True, kw_only=True, eq=False)
class Radial(Scaled):
    """k = a²ρ(r), where r = ‖(x − x′)/ℓ‖.

    A subclass gives ρ as ``_correlation(r2)``, and −2 d(log ρ)/d(r²) as ``_steepness(r2)``.

    Parameters
    ----------
    amplitude
        a, the function's sd.
    lengthscale
        ℓ, or one for each column, in the units of x.
    """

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
        steep = weighted * self._steepness(r2)
        of_lengthscale = dot(steep, r2) if np.size(self.lengthscale) == 1 else self._by_column(a, b, steep)
        return {"amplitude": 2 * self.amplitude**2 * weighted.sum(), "lengthscale": self.amplitude**2 * of_lengthscale}

    def _by_column(self, a: Array, b: Array, weight: Array) -> Array:
        """Σ weight ∘ r², with r² split into each column's part."""
        lengthscales = np.asarray(self.lengthscale)
        u, v = (a - a[0]) / lengthscales, (b - a[0]) / lengthscales
        # Expanding the square serves every column with one matrix product.
        sums: Array = weight.sum(axis=1) @ u**2 + weight.sum(axis=0) @ v**2 - 2 * np.einsum("ij,ij->j", u, weight @ v)
        for j in np.flatnonzero(np.abs(u).max(axis=0) > _EXPANDS_WITHIN):
            sums[j] = dot(weight, squared_distances(a[:, [j]], b[:, [j]], lengthscales[j]))
        return sums

    def guess(self, x: Array, y: Array, amplitude: float, next_length: NextLength) -> Values:
        widths = extent(x)
        lengths = widths * math.sqrt(len(widths)) if np.size(self.lengthscale) > 1 else np.linalg.norm(widths)
        return {"amplitude": amplitude, "lengthscale": next_length() * lengths}


@dataclass(frozen=True, kw_only=True, eq=False)
class RBF(Radial):
    """k = a² exp(−r²/2): infinitely smooth.

    Parameters
    ----------
    amplitude
        a, the function's sd.
    lengthscale
        ℓ, or one for each column, in r = ‖(x − x′)/ℓ‖.
    """

    formula = r"k = a^2 e^{-r^2/2}, \quad r = \|(x - x')/\ell\|"
    smoothness = math.inf

    def _correlation(self, r2: Array) -> Array:
        return np.exp(-0.5 * r2)

    def _steepness(self, r2: Array) -> Array:
        return np.ones(1)


@dataclass(frozen=True, kw_only=True, eq=False)
class Matern12(Radial):
    """k = a² exp(−r): continuous but rough.

    Parameters
    ----------
    amplitude
        a, the function's sd.
    lengthscale
        ℓ, or one for each column, in r = ‖(x − x′)/ℓ‖.
    """

    formula = r"k = a^2 e^{-r}, \quad r = \|(x - x')/\ell\|"
    smoothness = 0.5

    def _correlation(self, r2: Array) -> Array:
        return np.exp(-np.sqrt(r2))

    def _steepness(self, r2: Array) -> Array:
        return 1 / np.sqrt(np.where(r2 > _TIED, r2, 1.0))


@dataclass(frozen=True, kw_only=True, eq=False)
class Matern32(Radial):
    """k = a² (1 + √3 r) exp(−√3 r): once differentiable.

    Parameters
    ----------
    amplitude
        a, the function's sd.
    lengthscale
        ℓ, or one for each column, in r = ‖(x − x′)/ℓ‖.
    """

    formula = r"k = a^2 (1 + \sqrt{3} r) e^{-\sqrt{3} r}, \quad r = \|(x - x')/\ell\|"
    smoothness = 1.5

    def _correlation(self, r2: Array) -> Array:
        t = np.sqrt(3 * r2)
        return np.asarray((1 + t) * np.exp(-t))

    def _steepness(self, r2: Array) -> Array:
        return np.asarray(3 / (1 + np.sqrt(3 * r2)))


@dataclass(frozen=True, kw_only=True, eq=False)
class Matern52(Radial):
    """k = a² (1 + √5 r + 5r²/3) exp(−√5 r): twice differentiable.

    Parameters
    ----------
    amplitude
        a, the function's sd.
    lengthscale
        ℓ, or one for each column, in r = ‖(x − x′)/ℓ‖.
    """

    formula = r"k = a^2 \left(1 + \sqrt{5} r + \frac{5 r^2}{3}\right) e^{-\sqrt{5} r}, \quad r = \|(x - x')/\ell\|"
    smoothness = 2.5

    def _correlation(self, r2: Array) -> Array:
        # In place, since fresh memory for each term costs as much as the arithmetic.
        exponent, factor = np.sqrt(r2), 5 / 3 * r2
        exponent *= -math.sqrt(5)
        factor -= exponent
        factor += 1
        factor *= np.exp(exponent, out=exponent)
        return factor

    def _steepness(self, r2: Array) -> Array:
        rise = np.sqrt(1.8 * r2) + 0.6
        return np.asarray(np.divide(rise, 0.6 * (rise + r2), out=rise))


@dataclass(frozen=True, kw_only=True, eq=False)
class RationalQuadratic(Radial):
    """k = a² (1 + r²/2α)^(−α): a mixture of RBFs over lengthscales.

    Parameters
    ----------
    amplitude
        a, the function's sd.
    lengthscale
        ℓ, or one for each column, in r = ‖(x − x′)/ℓ‖.
    alpha
        α. The smaller it is, the wider the range of lengthscales.
    """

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
        change = self.amplitude**2 * self.alpha * dot(weight * self._correlation(r2), u / (1 + u) - np.log1p(u))
        return super().gradient(a, b, weight) | {"alpha": change}

    def guess(self, x: Array, y: Array, amplitude: float, next_length: NextLength) -> Values:
        return super().guess(x, y, amplitude, next_length) | {"alpha": 1.0}
