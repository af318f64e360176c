"""The distributions that models return."""

from analytic.distributions.elliptical import Distribution, Gaussian, StudentT
from analytic.distributions.mixture import Mixture

__all__ = ["Distribution", "Gaussian", "Mixture", "StudentT"]
