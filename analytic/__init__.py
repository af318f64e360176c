"""Exact posteriors, predictives and Gaussian processes."""

from analytic import bases, kernels, pairs, priors
from analytic.bias_variance import BiasVariance, exact_bias_variance, simulate_bias_variance
from analytic.distributions import Distribution, Gaussian, Mixture, StudentT
from analytic.inputs import ImproperError, InputError, SingularError
from analytic.models.base import Model
from analytic.models.belief import Belief, Estimate
from analytic.models.gp import GaussianProcess
from analytic.models.hilbert import HilbertGP
from analytic.models.hyperpriors import HyperpriorModel
from analytic.models.inducing import InducingPointGP
from analytic.models.linear import LinearModel, ridge
from analytic.models.unknown_noise import UnknownNoiseModel
from analytic.smoothing import effective_parameters, equivalent_kernel
from analytic.solvers.summaries import Summary
from analytic.tuning.evidence import maximize_evidence, rank_models

__all__ = [
    "Belief",
    "BiasVariance",
    "Distribution",
    "Estimate",
    "Gaussian",
    "GaussianProcess",
    "HilbertGP",
    "HyperpriorModel",
    "ImproperError",
    "InducingPointGP",
    "InputError",
    "LinearModel",
    "Mixture",
    "Model",
    "SingularError",
    "StudentT",
    "Summary",
    "UnknownNoiseModel",
    "bases",
    "effective_parameters",
    "equivalent_kernel",
    "exact_bias_variance",
    "kernels",
    "maximize_evidence",
    "pairs",
    "priors",
    "rank_models",
    "ridge",
    "simulate_bias_variance",
]
