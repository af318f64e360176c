"""Everything that the exact side offers has a twin, and the twins compute the same things by their own route."""

import numpy as np
import pymc as pm
import pytensor
import pytest
from scipy import optimize

import compare
from analytic import GaussianProcess, LinearModel, bases, equivalent_kernel, kernels, pairs, priors, ridge
from compare.studies.plain_data import from_data, kinds, to_data
from mcmc import bases as twin_bases
from mcmc import kernels as twin_kernels
from mcmc import pairs as twin_pairs
from mcmc import priors as twin_priors
from mcmc.density import Density
from mcmc.gp import GPTwin
from mcmc.graphs import quietly, value_of

NEEDED = {
    "polynomial": {"degree": 3, "center": 0.3, "scale": 2.0},
    "gaussian": {"centers": [0.1, 0.7], "width": 0.3},
    "sigmoid": {"centers": [0.1, 0.7], "width": 0.3},
    "fourier": {"order": 2, "period": 0.7, "center": 0.1},
    "custom": {"function": np.sin},
    "from_basis": {"basis": {"type": "polynomial", "degree": 2}, "prior_sd": [1.0, 2.0, 3.0]},
    "sum": {"terms": [{"type": "rbf"}, {"type": "linear", "center": 0.2}]},
    "product": {"factors": [{"type": "matern32"}, {"type": "periodic", "period": 0.3}]},
}


@pytest.mark.parametrize(
    ("family", "twins"),
    [
        (bases.Basis, twin_bases.BASES),
        (kernels.Kernel, twin_kernels.KERNELS),
        (priors.Prior, twin_priors.PRIORS),
        (pairs.Pair, twin_pairs.PRIORS),
        (pairs.Pair, twin_pairs.LIKELIHOODS),
    ],
)
def test_neither_side_has_what_the_other_lacks(family, twins):
    assert set(kinds(family)) == set(twins)


@pytest.mark.parametrize("name", kinds(bases.Basis))
def test_bases_match(name, rng):
    basis, x = from_data({"type": name, **NEEDED.get(name, {})}), rng.normal(size=(9, 1))
    np.testing.assert_allclose(twin_bases.design(to_data(basis), x), basis(x), atol=1e-13)


@pytest.mark.parametrize("name", kinds(kernels.Kernel))
def test_kernels_match_away_from_their_defaults(name, rng):
    kernel, x = from_data({"type": name, **NEEDED.get(name, {})}), rng.normal(size=(9, 1))
    kernel = kernel.with_values({k: v * 1.7 + 0.1 for k, v in kernel.arguments().items() if isinstance(v, float)})
    with quietly():
        (theirs,) = value_of(twin_kernels.covariance(to_data(kernel), 1)(x))
    np.testing.assert_allclose(theirs, kernel(x), rtol=1e-11, atol=1e-13)


@pytest.mark.parametrize("name", kinds(priors.Prior))
def test_priors_match(name):
    kind = kinds()[name]
    prior = kind(**{field: 1.3 + i for i, field in enumerate(kind.__dataclass_fields__)})
    with pm.Model() as model:
        twin_priors.random_variables({"v": to_data(prior)})
    points = np.array([0.2, 1.0, 5.0])
    np.testing.assert_allclose(Density(model).terms({"v": points})[0], prior.distribution.logpdf(points), rtol=1e-12)


@pytest.mark.parametrize(
    ("pair", "y"),
    [
        (pairs.BetaBinomial(alpha=2, beta=3, trials=5), [1, 4]),
        (pairs.GammaPoisson(shape=2, rate=0.5), [3, 0, 7]),
        (pairs.NormalNormal(mean=1, sd=2, noise_sd=0.5), [0.3, 1.1]),
        (pairs.NormalInverseGamma(mean=1, count=0.5, shape=3, scale=2), [0.3, 1.1, 2.0]),
        (pairs.DirichletMultinomial(concentration=[1, 2, 0.5]), [[3, 0, 2], [1, 1, 4]]),
    ],
)
def test_pairs_satisfy_the_identity(pair, y):
    model = compare.pymc_model(pair, None, y)
    assert compare.check_posterior(pair.condition(y).parameters, model, log_evidence=pair.log_evidence(y), sample=False)
    assert compare.check_posterior(pair.parameters, model, sample=False).verdict == "disagree"


def test_ridge_is_what_the_optimiser_finds_in_pymc(curve):
    basis = bases.Gaussian(centers=np.linspace(0, 1, 5), width=0.2)
    model = compare.pymc_model(LinearModel.from_precisions(basis=basis, alpha=2, beta=25), *curve)
    with quietly(), pytensor.config.change_flags(mode="FAST_COMPILE"):
        found = pm.find_MAP(model=model, progressbar=False, tol=1e-14)
    np.testing.assert_allclose(found["w"], ridge(basis, *curve, penalty=2 / 25), atol=1e-5)
    assert not np.allclose(found["w"], optimize.lsq_linear(basis(curve[0]), curve[1]).x, atol=1e-2)


@pytest.mark.parametrize(
    "model",
    [
        LinearModel(basis=bases.Polynomial(degree=3), prior_sd=3.0, noise_sd=0.2),
        GaussianProcess(kernel=kernels.RBF(lengthscale=0.3), noise_sd=0.2),
    ],
)
def test_the_equivalent_kernel_is_the_covariance_of_nuts_draws(model, curve):
    x, y = curve
    draws = compare.sample(model, x, y, at=x, draws=4000)["f"].reshape(-1, len(x))
    exact = equivalent_kernel(model, x, x)
    scale = np.sqrt(np.outer(exact.diagonal(), exact.diagonal()))
    np.testing.assert_allclose(np.cov(draws.T) / 0.2**2 / scale, exact / scale, atol=0.08)


def test_the_latent_route_has_the_prior_of_pymcs_latent_gp(curve):
    x, y = curve[0][:6, None], curve[1][:6]
    model = GaussianProcess(kernel=kernels.Matern32(lengthscale=0.3), noise_sd=0.2)
    factor, _ = GPTwin(spec=to_data(model), x=x, y=y, noise_sd=None, at=x[:0], sampler="nutpie")._prior
    with pm.Model() as latent, quietly():
        pm.gp.Latent(cov_func=pm.gp.cov.Matern32(1, ls=0.3)).prior("f", x, jitter=0.0)
        (theirs,) = Density(latent).derived(["f"])({"f_rotated_": np.eye(6)})
    np.testing.assert_allclose(factor @ factor.T, theirs.T @ theirs, atol=1e-7)
