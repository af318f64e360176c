import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy import stats

from analytic import (
    GaussianProcess,
    LinearModel,
    bases,
    effective_parameters,
    equivalent_kernel,
    exact_bias_variance,
    kernels,
    simulate_bias_variance,
)

BUMPS = bases.Gaussian(centers=np.linspace(0, 1, 9), width=0.1)


@pytest.mark.parametrize(
    "model",
    [
        LinearModel(basis=BUMPS, prior_sd=1.0, noise_sd=0.2),
        GaussianProcess(kernel=kernels.RBF(lengthscale=0.2), noise_sd=0.2),
    ],
)
def test_the_equivalent_kernel_gives_the_mean_and_its_trace_the_effective_parameters(curve, model):
    (x, y), at = curve, np.linspace(0, 1, 7)
    assert_allclose(equivalent_kernel(model, x, at) @ y, model.condition(x, y).function(at).mean, atol=1e-10)
    signal = np.linalg.eigvalsh(model.function(x).cov)
    assert effective_parameters(model, x) == pytest.approx((signal / (signal + 0.04)).sum())


def test_the_equivalent_kernel_sums_to_one_only_with_a_flat_intercept(curve):
    (x, y), at = curve, np.array([0.5, 3.0])
    model = LinearModel.from_precisions(basis=BUMPS, alpha=2.0, beta=25.0)
    shortfall = 2.0 * (BUMPS(at) @ model.condition(x, y).weights.cov)[:, 0]
    assert_allclose(equivalent_kernel(model, x, at).sum(axis=1), 1 - shortfall)
    assert_allclose(equivalent_kernel(model.replace(prior_sd=[np.inf] + [1] * 9), x, at).sum(axis=1), 1)


def test_simulated_and_exact_bias_variance_check_each_other(rng):
    model = LinearModel.from_precisions(basis=BUMPS, alpha=2.0, beta=1.0)
    setting = {"designs": rng.uniform(0, 1, (5, 25)), "at": np.linspace(0, 1, 30), "noise_sd": 0.3}
    exact = exact_bias_variance(model, lambda x: np.sin(2 * np.pi * x), **setting)
    # With three sets a run, the uncorrected bias² would be too high by a third of the variance.
    runs = [
        simulate_bias_variance(model, lambda x: np.sin(2 * np.pi * x), **setting, sets=3, rng=rng) for _ in range(800)
    ]
    for part in ("bias_squared", "variance"):
        values = [getattr(run, part) for run in runs]
        assert abs(np.mean(values) - getattr(exact, part)) < 4 * stats.sem(values) < exact.variance / 3
