"""Kernels as ``pm.gp.cov`` objects, with PyMC's conventions translated."""

import math
import operator
from abc import ABC, abstractmethod
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from functools import reduce
from typing import ClassVar

import numpy as np
import pymc as pm
import pytensor.tensor as pt
from pymc.gp.cov import Covariance, Stationary
from pytensor.tensor import TensorVariable

from mcmc.bases import Basis
from mcmc.graphs import Array
from mcmc.precision import double
from mcmc.tensors import Number


class _OnExactDistances(Stationary):  # type: ignore[misc]
    """Differences are taken first. PyMC expands the square, which loses a timestamp's digits, and adds 1e-12
    under the root, which moves Matern12 by 1e-6."""

    def full(self, x: Array, other: Array | None = None) -> TensorVariable:
        a, b = double(x), double(x if other is None else other)
        scales = self.ls * pt.ones(self.input_dim)
        squared = sum(((a[:, j, None] - b[None, :, j]) / scales[j]) ** 2 for j in range(self.input_dim))
        apart = pt.gt(squared, 0)  # Keeps the root's gradient finite on the diagonal.
        return self.full_from_distance(pt.sqrt(pt.switch(apart, squared, 1)) * apart)


class _ExpQuad(_OnExactDistances, pm.gp.cov.ExpQuad): ...  # type: ignore[misc]


class _Matern32(_OnExactDistances, pm.gp.cov.Matern32): ...  # type: ignore[misc]


class _Matern52(_OnExactDistances, pm.gp.cov.Matern52): ...  # type: ignore[misc]


class _RatQuad(_OnExactDistances, pm.gp.cov.RatQuad): ...  # type: ignore[misc]


class _Matern12(_OnExactDistances, pm.gp.cov.Matern12):  # type: ignore[misc]
    def power_spectral_density(self, omega: TensorVariable) -> TensorVariable:
        """PyMC has none for this kernel, and the Hilbert-space approximation needs it."""
        scales, power = self.ls * pt.ones(self.n_dims), (self.n_dims + 1) / 2
        height = 2**self.n_dims * math.pi ** (power - 1) * math.gamma(power)
        return height * scales.prod() * (1 + pt.dot(omega**2, scales**2)) ** -power


class InnerProduct(Covariance):  # type: ignore[misc]
    """The inner product of ``features``, a function of numeric inputs with ``inputs`` columns."""

    def __init__(self, inputs: int, features: Callable[[Array], Number]) -> None:
        super().__init__(inputs)
        self._features = features

    def full(self, x: Array, other: Array | None = None) -> TensorVariable:
        return double(self._features(x)) @ double(self._features(x if other is None else other)).T

    def diag(self, x: Array) -> TensorVariable:
        return pt.square(double(self._features(x))).sum(axis=1)


class Kernel(ABC):
    """A kernel's settings, any of which may be a random variable."""

    @abstractmethod
    def covariance(self, inputs: int) -> Covariance:
        """PyMC's covariance function on this many input columns."""


@dataclass(frozen=True, kw_only=True)
class _Scaled(Kernel):
    amplitude: Number

    def covariance(self, inputs: int) -> Covariance:
        return self._unscaled(inputs) * double(self.amplitude) ** 2

    @abstractmethod
    def _unscaled(self, inputs: int) -> Covariance: ...


@dataclass(frozen=True, kw_only=True)
class _Radial(_Scaled):
    lengthscale: Number
    family: ClassVar[type[Stationary]]

    def _unscaled(self, inputs: int) -> Covariance:
        return self.family(inputs, ls=double(self.lengthscale))


class RBF(_Radial):
    family = _ExpQuad


class Matern12(_Radial):
    family = _Matern12


class Matern32(_Radial):
    family = _Matern32


class Matern52(_Radial):
    family = _Matern52


@dataclass(frozen=True, kw_only=True)
class RationalQuadratic(_Scaled):
    lengthscale: Number
    alpha: Number

    def _unscaled(self, inputs: int) -> Covariance:
        return _RatQuad(inputs, alpha=double(self.alpha), ls=double(self.lengthscale))


@dataclass(frozen=True, kw_only=True)
class Periodic(_Scaled):
    lengthscale: Number
    period: Number

    def _unscaled(self, inputs: int) -> Covariance:
        # PyMC's exponent is −½ sin²/ℓ² where the textbook's is −2 sin²/ℓ².
        return pm.gp.cov.Periodic(inputs, period=double(self.period), ls=double(self.lengthscale) / 2)


class Constant(_Scaled):
    def _unscaled(self, inputs: int) -> Covariance:
        # ``pm.gp.cov.Constant`` does not know its inputs, and so cannot be scaled.
        return InnerProduct(inputs, lambda x: np.ones((len(x), 1)))


@dataclass(frozen=True, kw_only=True)
class Linear(_Scaled):
    center: Number

    def _unscaled(self, inputs: int) -> Covariance:
        return pm.gp.cov.Linear(inputs, c=double(self.center))


@dataclass(frozen=True, kw_only=True)
class FromBasis(_Scaled):
    basis: Basis
    prior_sd: Number

    def _unscaled(self, inputs: int) -> Covariance:
        return InnerProduct(inputs, lambda x: double(self.basis.design(x)) * double(self.prior_sd))


@dataclass(frozen=True, kw_only=True)
class Sum(Kernel):
    terms: tuple[Kernel, ...]

    def covariance(self, inputs: int) -> Covariance:
        return reduce(operator.add, (term.covariance(inputs) for term in self.terms))


@dataclass(frozen=True, kw_only=True)
class Product(Kernel):
    factors: tuple[Kernel, ...]

    def covariance(self, inputs: int) -> Covariance:
        return reduce(operator.mul, (factor.covariance(inputs) for factor in self.factors))


@dataclass(frozen=True, kw_only=True)
class UsersKernel(Kernel):
    """A kernel from outside the package. ``twin`` takes the number of inputs, and ``settings`` by keyword."""

    twin: Callable[..., Covariance]
    settings: Mapping[str, object]

    def covariance(self, inputs: int) -> Covariance:
        is_numeric = (float, list, np.ndarray)
        settings = {
            name: double(value) if isinstance(value, is_numeric) else value for name, value in self.settings.items()
        }
        return self.twin(inputs, **settings)


KERNELS: dict[str, type[Kernel]] = {
    "rbf": RBF,
    "matern12": Matern12,
    "matern32": Matern32,
    "matern52": Matern52,
    "rational_quadratic": RationalQuadratic,
    "periodic": Periodic,
    "constant": Constant,
    "linear": Linear,
    "from_basis": FromBasis,
    "sum": Sum,
    "product": Product,
}
"""Each kernel by its type in a study file."""
