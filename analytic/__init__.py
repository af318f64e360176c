"""Exact posteriors, predictives and Gaussian processes."""

from analytic import bases, kernels, pairs, priors
from analytic.bias_variance import BiasVariance, exact_bias_variance, simulate_bias_variance
from analytic.distributions import Distribution, Gaussian, StudentT
from analytic.evidence import maximize_evidence, rank_models
from analytic.gp import GaussianProcess
from analytic.hilbert import HilbertGP
from analytic.hyperpriors import HyperpriorModel
from analytic.inducing import InducingPointGP
from analytic.inputs import ImproperError, InputError, SingularError
from analytic.linear import LinearModel, ridge
from analytic.mixture import Mixture
from analytic.model import Model
from analytic.smoothing import effective_parameters, equivalent_kernel
from analytic.summaries import Summary
from analytic.unknown_noise import UnknownNoiseModel

__all__ = [
    "BiasVariance",
    "Distribution",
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
