"""Kernels as ``pm.gp.cov`` objects, with PyMC's conventions translated."""

import math
import operator
from collections.abc import Callable
from functools import reduce
from typing import Any

import numpy as np
import pymc as pm
import pytensor.tensor as pt

from mcmc.bases import design
from mcmc.graphs import Array, Spec
from mcmc.precision import double


def _radial(family: Any, *extras: str) -> Callable[[Spec, int], Any]:
    """PyMC's kernel on exact distances. Its own expand the square, which loses a timestamp's digits, and add
    1e-12 under the root, which moves Matern12 by 1e-6."""

    def full(self: Any, x: Any, other: Any = None) -> Any:
        a, b = double(x), double(x if other is None else other)
        scales = self.ls * pt.ones(self.input_dim)
        squared = sum(((a[:, j, None] - b[None, :, j]) / scales[j]) ** 2 for j in range(self.input_dim))
        apart = pt.gt(squared, 0)  # Keeps the root's gradient finite on the diagonal.
        return self.full_from_distance(pt.sqrt(pt.switch(apart, squared, 1)) * apart)

    exact = type(family.__name__, (family,), {"full": full})
    return lambda spec, inputs: exact(
        inputs, ls=double(spec["lengthscale"]), **{name: double(spec[name]) for name in extras}
    )


class _Matern12(pm.gp.cov.Matern12):  # type: ignore[misc]
    def power_spectral_density(self, omega: Any) -> Any:
        """PyMC has none for this kernel, and the Hilbert-space approximation needs it."""
        scales, power = self.ls * pt.ones(self.n_dims), (self.n_dims + 1) / 2
        height = 2**self.n_dims * math.pi ** (power - 1) * math.gamma(power)
        return height * scales.prod() * (1 + pt.dot(omega**2, scales**2)) ** -power


class FeatureKernel(pm.gp.cov.Covariance):  # type: ignore[misc]
    """The inner product of features that are computed from numeric inputs."""

    def __init__(self, inputs: int, features: Callable[[Array], Any]) -> None:
        super().__init__(inputs)
        self._features = features

    def full(self, x: Array, other: Array | None = None) -> Any:
        return double(self._features(x)) @ double(self._features(x if other is None else other)).T

    def diag(self, x: Array) -> Any:
        return pt.square(double(self._features(x))).sum(axis=1)


def _periodic(spec: Spec, inputs: int) -> Any:
    # PyMC's exponent is −½ sin²/ℓ² where the textbook's is −2 sin²/ℓ².
    return pm.gp.cov.Periodic(inputs, period=double(spec["period"]), ls=double(spec["lengthscale"]) / 2)


KERNELS: dict[str, Callable[[Spec, int], Any]] = {
    "rbf": _radial(pm.gp.cov.ExpQuad),
    "matern12": _radial(_Matern12),
    "matern32": _radial(pm.gp.cov.Matern32),
    "matern52": _radial(pm.gp.cov.Matern52),
    "rational_quadratic": _radial(pm.gp.cov.RatQuad, "alpha"),
    "periodic": _periodic,
    # ``pm.gp.cov.Constant`` does not know its inputs, and so cannot be scaled.
    "constant": lambda spec, inputs: FeatureKernel(inputs, lambda x: np.ones((len(x), 1))),
    "linear": lambda spec, inputs: pm.gp.cov.Linear(inputs, c=double(spec["center"])),
    "from_basis": lambda spec, inputs: FeatureKernel(
        inputs, lambda x: double(design(spec["basis"], x)) * double(spec["prior_sd"])
    ),
    "sum": lambda spec, inputs: reduce(operator.add, (covariance(term, inputs) for term in spec["terms"])),
    "product": lambda spec, inputs: reduce(operator.mul, (covariance(part, inputs) for part in spec["factors"])),
}


def covariance(spec: Spec, inputs: int) -> Any:
    """The kernel on this many ``inputs``. Any number in ``spec`` may be a random variable."""
    kernel = KERNELS[spec["type"]](spec, inputs)
    return kernel * double(spec["amplitude"]) ** 2 if "amplitude" in spec else kernel
