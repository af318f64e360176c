"""The twins: each model of ``analytic`` as a PyMC user would write it.

A twin holds a model's settings as typed, plain data. Its one builder gives the model that is handed to users,
the one whose density is tested, the one that NUTS samples and the one that a report shows.
"""

from mcmc.models import pairs
from mcmc.models.approximate import HilbertGP, InducingPointGP
from mcmc.models.base import Twin
from mcmc.models.gp import GaussianProcess
from mcmc.models.hyperpriors import HyperpriorModel
from mcmc.models.linear import LinearModel, UnknownNoiseModel

MODELS: dict[str, type[Twin]] = {
    "linear_model": LinearModel,
    "unknown_noise_model": UnknownNoiseModel,
    "gaussian_process": GaussianProcess,
    "inducing_point_gp": InducingPointGP,
    "hilbert_gp": HilbertGP,
    "hyperprior_model": HyperpriorModel,
    "beta_binomial": pairs.BetaBinomial,
    "gamma_poisson": pairs.GammaPoisson,
    "normal_normal": pairs.NormalNormal,
    "normal_inverse_gamma": pairs.NormalInverseGamma,
    "dirichlet_multinomial": pairs.DirichletMultinomial,
}
"""Each twin by its model's type in a study file."""
