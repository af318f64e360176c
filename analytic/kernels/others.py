"""Periodic, constant and inner-product kernels."""

from abc import abstractmethod
from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike

from analytic.bases import Basis
from analytic.inputs import Array, finite, per_column, positive
from analytic.kernels.base import Reach, Scaled, Values, dot
from analytic.scales import strongest_period
from analytic.setups import require


@dataclass(frozen=True, kw_only=True, eq=False)
class Periodic(Scaled):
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
            stretch.append(4 / scale**2 * dot(weighted, sine**2))
            period += 4 / scale**2 * dot(weighted, sine * cosine * np.subtract.outer(u, v))
        lengthscale = np.array(stretch) if np.size(self.lengthscale) > 1 else sum(stretch)
        return {"amplitude": 2 * weighted.sum(), "lengthscale": lengthscale, "period": period}

    def guess(self, x: Array, y: Array, amplitude: float, reach: Reach) -> Values:
        lengthscale = np.ones(np.shape(self.lengthscale))
        return {"amplitude": amplitude, "lengthscale": lengthscale, "period": strongest_period(x[:, 0], y)}


@dataclass(frozen=True, kw_only=True, eq=False)
class Constant(Scaled):
    """a²: an unknown offset with sd ``amplitude``."""

    formula = r"k = a^2"

    def block(self, a: Array, b: Array) -> Array:
        return np.full((len(a), len(b)), self.amplitude**2)


@dataclass(frozen=True, kw_only=True, eq=False)
class _InnerProduct(Scaled):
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
