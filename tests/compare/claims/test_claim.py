import numpy as np
import pytest
from scipy import stats

import compare
from analytic import InputError
from compare.claims.claim import Claim

inv = np.linalg.inv


def normal_wishart(count):
    return {
        "L": stats.wishart(7, [[1, 0.3], [0.3, 2]]),
        "mu": lambda L: stats.multivariate_normal([1, 2], inv(count * L)),
    }


def test_a_normal_wishart_chain_is_held_against_draws(rng):
    precisions = normal_wishart(3)["L"].rvs(1200, random_state=rng)
    means = [1, 2] + (np.linalg.cholesky(inv(3 * precisions)) @ rng.normal(size=(1200, 2, 1)))[..., 0]
    draws = {"L": precisions.reshape(4, -1, 2, 2), "mu": means.reshape(4, -1, 2)}
    assert compare.check_draws(normal_wishart(3), draws, tolerance=compare.Tolerance(0.3, 0.2))
    wrong = stats.wishart(8, [[1, 0.3], [0.3, 2]])
    assert compare.check_draws({"L": wrong}, draws).verdict == "disagree"


def test_a_conditional_is_not_called_where_its_parent_is_impossible():
    claim = Claim(normal_wishart(3), {"L": (2, 2), "mu": (2,)})
    assert claim.logpdf({"L": np.array([[1.0, 2, 2, 1]]), "mu": np.zeros((1, 2))})[0] == -np.inf


def test_a_function_that_fails_somewhere_gives_nan_there_and_one_that_always_fails_raises():
    shapes, points = {"a": (), "b": ()}, {"a": np.array([[-1.0], [2.0]]), "b": np.zeros((2, 1))}
    claim = Claim({"a": stats.norm(), "b": lambda a: stats.norm(0, a)}, shapes)
    np.testing.assert_allclose(claim.logpdf(points), [np.nan, stats.norm.logpdf([2, 0], 0, [1, 2]).sum()])
    with pytest.raises(InputError, match='"b" fails at some values'):
        claim.sample(30, np.random.default_rng(0))
    with pytest.raises(InputError, match="invalid parameters"):
        Claim({"a": stats.norm(), "b": lambda a: stats.norm(0, -1)}, shapes).logpdf(points)


def test_integers_reach_functions_as_integers(rng):
    y = np.array([3, 1, 4, 1, 5])
    chain = {
        "n": stats.randint(2, 6),
        "k": lambda n: stats.randint(1, n),
        "rate": lambda k: stats.gamma(1 + y[:k].sum(), scale=1 / (1 + k)),
    }
    k = rng.integers(1, n := rng.integers(2, 6, (4, 1500)))
    assert compare.check_draws(chain, {"n": n, "k": k, "rate": rng.gamma(1 + np.cumsum(y)[k - 1]) / (1 + k)})
    bare = Claim(lambda k: y[k], {"k": ()}, integers=["k"])
    assert bare.logpdf({"k": np.array([[2.0], [2.5]])}).tolist() == [4, -np.inf]


def test_a_transposed_claim_is_a_shape_error():
    with pytest.raises(InputError, match=r"shape \(2, 3\), but the variable has shape \(3, 2\)"):
        Claim({"x": stats.norm(np.zeros((2, 3)))}, {"x": (3, 2)})


def test_a_claim_describes_itself():
    parts = {"p": stats.beta(7, 13), "rate": stats.gamma([2, 3], scale=0.5), "x": lambda p: stats.norm(p)}
    assert Claim(parts, {"p": (), "rate": (2,), "x": ()}).describe() == [
        "p ~ Beta(a=7, b=13)",
        "rate ~ Gamma(shape=[2, 3], scale=0.5)",
        "x | p ~ Normal, with parameters from a function",
    ]


@pytest.mark.parametrize("share_changed", [0.0, 0.002, 0.5, 1.0])
def test_many_rows_that_repeat_their_entries_get_scipys_densities(share_changed, rng):
    shapes = rng.uniform(1, 5, (20, 20))
    values = np.where(rng.random((300, 400)) < share_changed, rng.gamma(3, size=(300, 400)) - 0.02, shapes.ravel())
    expected = stats.gamma(shapes.ravel()).logpdf(values).sum(axis=1)
    found = Claim({"x": stats.gamma(shapes)}, {"x": (20, 20)}).logpdf({"x": values})
    np.testing.assert_allclose(found, expected)


def test_many_rows_with_parameters_of_their_own_keep_them(rng):
    claim = Claim({"mu": stats.norm(), "x": lambda mu: stats.norm(mu + np.zeros(400))}, {"mu": (), "x": (400,)})
    mu, x = rng.normal(size=(300, 1)), np.ones((300, 400))
    expected = stats.norm.logpdf(mu[:, 0]) + stats.norm(mu).logpdf(x).sum(axis=1)
    np.testing.assert_allclose(claim.logpdf({"mu": mu, "x": x}), expected)
