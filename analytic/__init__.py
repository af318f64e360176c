"""Exact posteriors, predictives and Gaussian processes."""

from analytic.distributions import Distribution, Gaussian, StudentT
from analytic.inputs import ImproperError, InputError
from analytic.model import Model

__all__ = ["Distribution", "Gaussian", "ImproperError", "InputError", "Model", "StudentT"]
