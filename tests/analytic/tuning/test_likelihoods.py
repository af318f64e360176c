"""The evidence that tuning climbs is the model's own, and its gradient is exact."""

import numpy as np
import pytest

from analytic import GaussianProcess, HilbertGP, InducingPointGP, kernels
from analytic.tuning import likelihoods
from analytic.tuning.coordinates import Coordinates
from analytic.tuning.weak_priors import weak_priors

STATIONARY = kernels.Matern32(amplitude=0.7, lengthscale=[1.0, 2.0]) + kernels.RBF(lengthscale=1.5)
ANY = STATIONARY + kernels.Linear(amplitude=0.3) * kernels.Periodic(period=3.0)


def differences(function, point):
    return np.array([function(point + step) - function(point - step) for step in 1e-5 * np.eye(len(point))]) / 2e-5


@pytest.fixture
def rows(rng):
    x = rng.uniform(0, 4, (90, 2))
    return x, np.sin(x).sum(axis=1) + rng.normal(0, 0.3, 90)


@pytest.mark.parametrize("mean_sd", [None, 2.0])
@pytest.mark.parametrize("has_own_noise", [False, True])
@pytest.mark.parametrize(
    "build",
    [
        lambda x, **shared: HilbertGP.around(x, size=6, kernel=STATIONARY, **shared),
        lambda x, **shared: InducingPointGP(inducing=x[:9], jitter=0.01, kernel=STATIONARY, **shared),
        lambda x, **shared: InducingPointGP(inducing=x[:9], jitter=0.01, kernel=ANY, **shared),
        lambda x, **shared: InducingPointGP(inducing=x[:9], method="fitc", kernel=ANY, **shared),
    ],
)
def test_value_and_gradient_match_the_models_own_evidence(build, has_own_noise, mean_sd, rows, rng, monkeypatch):
    # Several chunks, of which only the first is kept.
    monkeypatch.setattr(likelihoods, "_CHUNK_VALUES", 200)
    monkeypatch.setattr(likelihoods, "_KEPT_VALUES", 100)
    (x, y), noise = rows, rng.uniform(0.2, 0.6, 90) if has_own_noise else None
    model = build(x, noise_sd=0.4, mean=0.3, mean_sd=mean_sd)
    space = Coordinates(model, x, y, ["noise_sd"] * has_own_noise)
    found = likelihoods.Likelihood(model, x, y, noise)(model)
    assert found.log_evidence == pytest.approx(model.log_evidence(x, y, noise_sd=noise), abs=1e-8)
    # Only the misfit depends on y, and it is quadratic.
    at_the_mean = model.log_evidence(x, np.full(90, 0.3), noise_sd=noise)
    assert found.misfit == pytest.approx(2 * (at_the_mean - found.log_evidence))
    of_kernel, of_noise = found.gradient()
    slope = space.flatten({f"kernel.{path}": value for path, value in of_kernel.items()} | {"noise_sd": of_noise})
    expected = differences(lambda point: space.unpack(point).log_evidence(x, y, noise_sd=noise), space.own_point())
    np.testing.assert_allclose(slope, expected, rtol=1e-5, atol=1e-5)


@pytest.mark.parametrize("fixed", [[], ["noise_sd"]])
def test_the_weak_priors_gradient_matches_their_density(fixed, rows, rng):
    x, y = rows
    x[0] = 500
    space = Coordinates(GaussianProcess(kernel=ANY, noise_sd=0.4), x, y, fixed)
    density = weak_priors(space)
    for point in rng.normal(space.typical, 3, (5, len(space.typical))):
        np.testing.assert_allclose(density(point)[1], differences(lambda p: density(p)[0], point), atol=1e-6)
