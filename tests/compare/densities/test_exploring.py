"""The search finds a posterior at any origin and scale, and says so only when it has."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import stats

from compare.densities.adapters import as_log_density
from compare.densities.charts import PositiveDefinite, Simplex
from compare.densities.exploring import explore


@given(st.integers(0, 10**6), st.integers(1, 5), st.sampled_from([0, 0.9, 0.9999]))
def test_points_spread_over_a_gaussian_wherever_it_is(seed, size, correlation):
    rng = np.random.default_rng(seed)
    sds = 10 ** rng.uniform(-8, 8, size)
    mean = sds * rng.choice([0, 10, 1e6], size)
    whiten = np.linalg.inv(np.linalg.cholesky(correlation + (1 - correlation) * np.eye(size)))
    density = as_log_density(lambda x: -((whiten @ ((x - mean) / sds)) ** 2).sum() / 2, {"x": np.zeros(size)})
    found = explore(density, 24, rng)
    white = (found.points["x"] - mean) / sds @ whiten.T
    assert found.is_settled
    assert np.abs(white).max() < 8
    assert np.linalg.svd(white - white.mean(axis=0), compute_uv=False).min() > 0.5


@pytest.mark.parametrize("truth", [stats.gamma(40, scale=1e-9), stats.beta(3, 1e7), stats.pareto(9, scale=3e5)])
def test_bounds_are_found_from_values_alone(truth, rng):
    found = explore(as_log_density(lambda x: truth.logpdf(x)), 24, rng)
    assert found.is_settled
    assert 0.01 < np.median(truth.cdf(found.points["x"])) < 0.99


@pytest.mark.parametrize("log_joint", [lambda x: 2 * x, lambda x: 0 * x, lambda x, y: -((x - y) ** 2)])
def test_an_improper_density_never_settles(log_joint, rng):
    assert not explore(as_log_density(log_joint), 8, rng).is_settled


@pytest.mark.parametrize(
    ("chart", "size", "kept"), [(Simplex(4), 3, [0, 1, 2]), (PositiveDefinite(3), 6, [0, 3, 4, 6, 7, 8])]
)
def test_a_charts_jacobian_is_that_of_differences(chart, size, kept, rng):
    free = rng.normal(size=(2, size))
    np.testing.assert_allclose(chart.to_free(chart.from_free(free)), free)
    slopes = [(chart.from_free(at + 1e-6 * np.eye(size)) - chart.from_free(at[None]))[:, kept] / 1e-6 for at in free]
    np.testing.assert_allclose(np.linalg.slogdet(slopes)[1], chart.log_jacobian(free), atol=1e-4)
