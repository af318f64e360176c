"""The twins are the models that a PyMC user would write."""

import numpy as np
import pymc as pm
import pytensor
import pytest
from scipy import optimize, stats

import compare
from analytic import (
    GaussianProcess,
    HilbertGP,
    HyperpriorModel,
    InducingPointGP,
    InputError,
    LinearModel,
    UnknownNoiseModel,
    bases,
    kernels,
    pairs,
    priors,
    ridge,
)
from mcmc.graphs import draw, quietly
from mcmc.tensors import at_draws, evaluate, parameters_of

LINE = LinearModel(basis=bases.Identity(), prior_mean=[1.0, -2.0], prior_sd=[0.5, 2.0], noise_sd=0.3)
GP = GaussianProcess(kernel=kernels.Matern32(amplitude=1.5, lengthscale=0.3), noise_sd=0.4, mean=2.0)
PROPER = {
    "line": LINE,
    "correlated prior": LINE.replace(prior_cov=[[1.0, 0.8], [0.8, 2.0]]),
    "a posterior": LINE.condition([0.1, 0.5], [1.0, 0.0]),
    "unknown noise": UnknownNoiseModel(basis=bases.Identity(), prior_sd=2.0, shape=9.0, scale=4.0),
    "gp": GP,
    "gp with an unknown level": GP.replace(mean_sd=2.0),
    "waves": HilbertGP(kernel=GP.kernel, noise_sd=0.4, mean=2.0, size=12, center=0.5, half_width=1.5),
    "fitc": InducingPointGP(kernel=GP.kernel, noise_sd=0.4, inducing=[0.0, 0.4, 1.0], method="fitc"),
}


@pytest.mark.parametrize("name", PROPER)
def test_a_twin_has_real_priors_whose_draws_are_the_prior_predictive(name):
    x = np.array([0.0, 0.3, 0.9])
    twin = compare.pymc_model(PROPER[name], x, np.zeros(3))
    assert [variable.name for variable in twin.observed_RVs] == ["y"]
    assert not twin.potentials
    assert twin.named_vars_to_dims["y"] == ("row",)
    with quietly(), pytensor.config.change_flags(mode="FAST_COMPILE"):
        drawn = pm.sample_prior_predictive(300, model=twin, var_names=["y"], random_seed=0).prior_predictive["y"]
    expected = PROPER[name].predictive(x)
    for column in expected.marginal_cdf(drawn.values[0]).T:
        assert stats.kstest(column, "uniform").pvalue > 1e-3


def test_the_only_potential_of_a_linear_model_is_an_improper_prior_on_the_noise(curve):
    twin = compare.pymc_model(UnknownNoiseModel.flat(basis=bases.Identity()), *curve)
    assert [potential.name for potential in twin.potentials] == ["improper prior"]
    assert {variable.name for variable in twin.basic_RVs} == {"variance", "w", "y"}
    assert not compare.pymc_model(LINE.replace(prior_sd=[np.inf, 1.0]), *curve).potentials


def test_a_gp_is_sampled_through_pymcs_latent_gp_and_its_jitter_changes_nothing(curve):
    x, y = curve
    twin = compare.pymc_model(GP, x, y)
    assert [variable.name for variable in twin.free_RVs] == ["f_rotated_"]
    # With unit vectors for the standard normals, the values of f are the columns of a factor of its covariance.
    f, noise_sd = evaluate(*at_draws(twin, parameters_of(twin["y"]), {"f_rotated_": np.eye(15)}))
    covariance = (f - 2.0).T @ (f - 2.0) + noise_sd**2 * np.eye(15)
    np.testing.assert_allclose(covariance, GP.kernel(x) + 0.16 * np.eye(15), atol=1e-12)


def test_the_marginal_twins_density_is_the_evidence(curve):
    x, y = curve
    twin = compare.pymc_model(GP, x, y, marginal=True)
    with quietly():
        (found,) = evaluate(pm.logp(twin["y"], y))
    expected = stats.multivariate_normal(np.full(15, 2.0), GP.kernel(x) + 0.16 * np.eye(15)).logpdf(y)
    assert found == pytest.approx(expected, abs=1e-9)
    with pytest.raises(InputError, match="for Gaussian processes"):
        compare.pymc_model(LINE, x, y, marginal=True)


def test_hyperparameters_keep_their_paths_for_names(curve):
    kernel = kernels.RBF(lengthscale=[0.3, 0.5]) + kernels.Constant()
    names = ["kernel.terms.0.lengthscale.1", "beta"]
    model = HyperpriorModel(model=GP.replace(kernel=kernel), priors=dict.fromkeys(names, priors.HalfNormal(scale=1.0)))
    twin = compare.pymc_model(model, np.column_stack(curve), curve[1])
    assert [variable.name for variable in twin.free_RVs] == names
    assert draw(twin["y"], 0).shape == (15,)


def test_a_twin_is_no_part_of_the_model_that_its_caller_is_inside(curve):
    with pm.Model() as outer:
        compare.pymc_model(LINE, *curve)
    assert not outer.named_vars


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


def test_ridge_is_what_the_optimiser_finds_in_pymc(curve):
    basis = bases.Gaussian(centers=np.linspace(0, 1, 5), width=0.2)
    model = compare.pymc_model(LinearModel.from_precisions(basis=basis, alpha=2, beta=25), *curve)
    with quietly(), pytensor.config.change_flags(mode="FAST_COMPILE"):
        found = pm.find_MAP(model=model, progressbar=False, tol=1e-14)
    np.testing.assert_allclose(found["w"], ridge(basis, *curve, penalty=2 / 25), atol=1e-5)
    assert not np.allclose(found["w"], optimize.lsq_linear(basis(curve[0]), curve[1]).x, atol=1e-2)
