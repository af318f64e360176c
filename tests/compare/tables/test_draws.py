"""Draws handed in from Python."""

import numpy as np
import pytest
import xarray as xr
from scipy import stats

import compare
from analytic import InputError
from compare.tables.draws import as_draws


class Foreign:
    """An array as JAX's are: NumPy can convert it, but it is no ndarray."""

    def __init__(self, array):
        self._array = array

    def __array__(self, dtype=None, copy=None):
        return self._array


def test_any_array_is_taken_and_integers_are_remembered(rng):
    counts, rates = rng.poisson(3, (2, 9)), np.ones((2, 9), dtype=np.float32)
    draws = as_draws({"n": Foreign(counts), "rate": Foreign(rates), "on": counts > 2}, None, {"k": "n"})
    assert draws.integers == {"n", "k", "on"}
    np.testing.assert_array_equal(draws.values["k"], counts)
    assert as_draws(Foreign(counts), ["k"]).integers == as_draws(draws, ["k"]).integers == {"k"}


def test_coordinates_label_the_components():
    b = xr.DataArray(np.zeros((2, 9, 2)), dims=["chain", "draw", "term"], coords={"term": ["age", "dose"]})
    draws = as_draws(xr.Dataset({"b": b, "plain": b.drop_vars("term").rename(term="i")}), ["w", "plain"], {"w": "b"})
    assert draws.labels == {"w": ["w[age]", "w[dose]"]}


@pytest.mark.parametrize("claim", [stats.norm(np.zeros((2, 3))), stats.matrix_normal(np.zeros((2, 3)))])
def test_transposed_draws_are_a_shape_error(claim):
    with pytest.raises(InputError, match=r"\(3, 2\)"):
        compare.check_draws({"m": claim}, {"m": np.zeros((2, 9, 3, 2))})
