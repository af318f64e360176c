"""The kernels of linear models: inner products of features."""

from abc import abstractmethod
from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike

from analytic.bases import Basis
from analytic.inputs import Array, finite, per_column, positive
from analytic.kernels.base import Scaled
from analytic.setups import require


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
    """k = a² (x − c)ᵀ(x′ − c): planes through a point.

    Parameters
    ----------
    amplitude
        a, the sd of each slope.
    center
        c, or one for each column: where the function is zero.
    """

    formula = r"k = a^2 (x - c)^\top (x' - c)"
    center: ArrayLike = 0.0

    def __post_init__(self) -> None:
        super().__post_init__()
        self._settle("center", finite, max_ndim=1)

    def _features(self, x: Array) -> Array:
        return x - per_column(self.center, x, "center")


@dataclass(frozen=True, kw_only=True, eq=False)
class FromBasis(_InnerProduct):
    """k = a² Σⱼ sⱼ² φⱼ(x) φⱼ(x′): the kernel of a linear model.

    Parameters
    ----------
    amplitude
        a, a multiplier on every weight's sd.
    basis
        φ.
    prior_sd
        s, the weights' sd, or one for each weight.
    """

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
