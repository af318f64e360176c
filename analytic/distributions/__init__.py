"""The distributions that models return."""

from analytic.distributions.base import Distribution, Seed
from analytic.distributions.elliptical import Gaussian, StudentT
from analytic.distributions.mixture import Mixture

__all__ = ["Distribution", "Gaussian", "Mixture", "Seed", "StudentT"]
