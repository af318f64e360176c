import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy import special

from analytic import kernels


@pytest.mark.parametrize("kind", [kernels.Matern12, kernels.Matern32, kernels.Matern52])
def test_matern_kernels_match_the_bessel_form(kind, rng):
    a, b, nu = rng.normal(size=(5, 2)), rng.normal(size=(4, 2)), kind.smoothness
    t = np.sqrt(2 * nu) * np.linalg.norm((a[:, None] - b) / [0.5, 2], axis=2)
    expected = 9 * 2 ** (1 - nu) / special.gamma(nu) * t**nu * special.kv(nu, t)
    assert_allclose(kind(amplitude=3, lengthscale=[0.5, 2])(a, b), expected)


@pytest.mark.parametrize("gap", [0.0, 1e9])
def test_each_columns_slope_keeps_its_digits_across_a_wide_gap(gap, rng):
    x = rng.normal(size=(12, 3)) + np.outer(np.arange(12) % 2, [gap, 0, 0])
    weight, lengthscales = rng.normal(size=(12, 12)), np.array([0.5, 1.0, 2.0])
    squares = ((x[:, None] - x) / lengthscales) ** 2
    expected = np.einsum("ij,ijk->k", weight * np.exp(-squares.sum(axis=2) / 2), squares)
    assert_allclose(kernels.RBF(lengthscale=lengthscales).gradient(x, x, weight)["lengthscale"], expected)
