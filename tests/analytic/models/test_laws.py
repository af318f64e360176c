"""The laws that every model obeys, on generated inputs."""

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from numpy.testing import assert_allclose

from analytic import (
    GaussianProcess,
    HilbertGP,
    HyperpriorModel,
    InducingPointGP,
    LinearModel,
    Model,
    UnknownNoiseModel,
    bases,
    kernels,
    priors,
)
from compare.studies.plain_data import kinds

GRID = np.linspace(-1, 1, 5)
# Each builds the same belief with x in units of u and y in units of v.
MODELS = {
    "linear": lambda u, v: LinearModel(basis=bases.Polynomial(degree=3, scale=u), prior_sd=2 * v, noise_sd=0.3 * v),
    "correlated prior": lambda u, v: LinearModel(
        basis=bases.Fourier(order=1, period=3 * u),
        prior_mean=v * np.array([1, 0, -1]),
        prior_cov=v**2 * (np.eye(3) + 0.5),
        noise_sd=0.3 * v,
    ),
    "unknown noise": lambda u, v: UnknownNoiseModel(
        basis=bases.Gaussian(centers=GRID * u, width=0.4 * u), prior_sd=3.0, shape=3.0, scale=0.4 * v**2
    ),
    "dense": lambda u, v: GaussianProcess(
        kernel=kernels.RationalQuadratic(amplitude=v, lengthscale=u) * kernels.Periodic(period=u)
        + kernels.Linear(amplitude=v / u),
        noise_sd=0.3 * v,
        mean=v,
    ),
    "state space": lambda u, v: GaussianProcess(
        kernel=kernels.Matern32(amplitude=v, lengthscale=0.5 * u), noise_sd=0.3 * v, solver="state_space"
    ),
    "vfe": lambda u, v: InducingPointGP(
        kernel=kernels.RBF(amplitude=v, lengthscale=0.4 * u), inducing=GRID * u, noise_sd=0.3 * v
    ),
    "fitc": lambda u, v: InducingPointGP(
        kernel=kernels.Matern52(amplitude=v, lengthscale=0.4 * u),
        inducing=GRID * u,
        noise_sd=0.3 * v,
        method="fitc",
        mean=v,
    ),
    "hilbert": lambda u, v: HilbertGP(
        kernel=kernels.Matern32(amplitude=v, lengthscale=0.4 * u),
        size=12,
        center=0.0,
        half_width=3 * u,
        noise_sd=0.3 * v,
    ),
    "hyperprior": lambda u, v: HyperpriorModel(
        model=MODELS["linear"](u, v), priors={"prior_sd": priors.Gamma(shape=8, rate=4 / v)}
    ),
}
seeds = st.integers(0, 2**32)


def assert_same(one, other, unit=1.0, tolerance=1e-8):
    assert_allclose(one.mean, unit * other.mean, atol=tolerance * unit, rtol=tolerance)
    assert_allclose(one.sd, unit * other.sd, atol=tolerance * unit, rtol=tolerance)


def test_every_kind_of_model_is_listed():
    assert {type(build(1, 1)) for build in MODELS.values()} == set(kinds(Model).values())


@pytest.mark.parametrize("name", MODELS)
@settings(max_examples=6)
@given(seed=seeds, count=st.integers(2, 14), u=st.sampled_from([1e-6, 3.0, 1e6]), v=st.sampled_from([1e-6, 0.2, 1e6]))
def test_laws(name, seed, count, u, v):
    rng, model = np.random.default_rng(seed), MODELS[name](1.0, 1.0)
    tolerance = 2e-5 if name == "hyperprior" else 1e-8
    x, y, at = rng.uniform(-1, 1, count).round(1), rng.normal(size=count), rng.uniform(-1.5, 1.5, 4)
    cut, order = rng.integers(1, count), rng.permutation(count)
    posterior, first = model.condition(x, y), model.condition(x[:cut], y[:cut])
    function, evidence = posterior.function(at), model.log_evidence(x, y)

    # Sequential equals batch, and evidence obeys the chain rule.
    assert_same(first.condition(x[cut:], y[cut:]).function(at), function, tolerance=tolerance)
    chained = model.log_evidence(x[:cut], y[:cut]) + first.log_evidence(x[cut:], y[cut:])
    assert chained == pytest.approx(evidence, abs=tolerance)
    # Row order does not matter, and no data returns the prior.
    assert_same(model.condition(x[order], y[order]).function(at), function, tolerance=tolerance)
    assert_same(model.condition([], []).function(at), model.function(at), tolerance=tolerance)
    assert model.log_evidence([], []) == pytest.approx(0, abs=1e-12)
    # Predictive minus function variance is the noise.
    noise = posterior.noise_variance.mean() if name == "unknown noise" else 0.3**2
    assert_allclose(posterior.predictive(at).cov - function.cov, noise * np.eye(4), atol=tolerance)
    assert_allclose(np.diag(function.cov), function.sd**2, atol=tolerance)
    # A change of units changes nothing.
    rescaled = MODELS[name](u, v)
    assert_same(rescaled.condition(u * x, v * y).function(u * at), function, v, tolerance)
    assert rescaled.log_evidence(u * x, v * y) + count * np.log(v) == pytest.approx(evidence, abs=tolerance)
    # Leaving a row out is refitting without it.
    refit = model.condition(x[1:], y[1:]).predictive(x[:1]).marginal_logpdf(y[:1])
    assert model.leave_one_out(x, y).marginal_logpdf(y)[0] == pytest.approx(refit[0], abs=50 * tolerance)
    # The evidence is the prior predictive's density, for all but the bound and the diagonal approximation.
    if name not in ("vfe", "fitc"):
        assert model.predictive(x).logpdf(y) == pytest.approx(evidence, abs=1e-2 if name == "hyperprior" else 1e-8)


@given(seed=seeds, count=st.integers(1, 20), degree=st.integers(0, 5))
def test_a_linear_model_equals_the_gp_of_its_kernel(seed, count, degree):
    rng, basis = np.random.default_rng(seed), bases.Polynomial(degree=degree)
    x, y, noise, sd = (
        rng.uniform(-1, 1, count),
        rng.normal(size=count),
        rng.uniform(0.1, 1, count),
        rng.uniform(1, 2, degree + 1),
    )
    linear = LinearModel(basis=basis, prior_sd=sd, noise_sd=1.0)
    gp = GaussianProcess(kernel=kernels.FromBasis(basis=basis, prior_sd=sd), noise_sd=1.0)
    assert_same(*(model.condition(x, y, noise_sd=noise).function(GRID) for model in (linear, gp)))
    assert linear.log_evidence(x, y, noise_sd=noise) == pytest.approx(gp.log_evidence(x, y, noise_sd=noise))
