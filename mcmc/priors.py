"""Priors on positive hyperparameters."""

from abc import ABC, abstractmethod
from dataclasses import dataclass

import numpy as np
import pymc as pm
from pytensor.tensor import TensorVariable

from mcmc.precision import double


class Prior(ABC):
    """A distribution on (0, ∞)."""

    @abstractmethod
    def variable(self, name: str) -> TensorVariable:
        """A variable with this prior, put in the current model."""


@dataclass(frozen=True, kw_only=True)
class Gamma(Prior):
    shape: float
    rate: float

    def variable(self, name: str) -> TensorVariable:
        return pm.Gamma(name, alpha=double(self.shape), beta=double(self.rate))


@dataclass(frozen=True, kw_only=True)
class InverseGamma(Prior):
    shape: float
    scale: float

    def variable(self, name: str) -> TensorVariable:
        return pm.InverseGamma(name, alpha=double(self.shape), beta=double(self.scale))


@dataclass(frozen=True, kw_only=True)
class HalfNormal(Prior):
    scale: float

    def variable(self, name: str) -> TensorVariable:
        return pm.HalfNormal(name, sigma=double(self.scale))


@dataclass(frozen=True, kw_only=True)
class HalfCauchy(Prior):
    scale: float

    def variable(self, name: str) -> TensorVariable:
        return pm.HalfCauchy(name, beta=double(self.scale))


@dataclass(frozen=True, kw_only=True)
class LogNormal(Prior):
    median: float
    log_sd: float

    def variable(self, name: str) -> TensorVariable:
        return pm.LogNormal(name, mu=double(np.log(self.median)), sigma=double(self.log_sd))


PRIORS: dict[str, type[Prior]] = {
    "gamma": Gamma,
    "inverse_gamma": InverseGamma,
    "half_normal": HalfNormal,
    "half_cauchy": HalfCauchy,
    "log_normal": LogNormal,
}
"""Each prior by its type in a study file."""
