"""Families at any scale, origin and number of rows; and none for what only looks conjugate."""

import numpy as np
import pytest
from derivation_cases import CONJUGATE, NEARLY_CONJUGATE, Rows, gap
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import integrate, special, stats

import compare

EXPONENTS, ORIGINS = st.floats(-8, 8), st.sampled_from([0.0, 17.0, -3e3, 1e6])


@pytest.mark.parametrize("build", CONJUGATE)
@settings(max_examples=4)
@given(st.integers(0, 10**6), st.sampled_from([20, 200_000]), EXPONENTS, ORIGINS)
def test_the_posterior_is_the_textbooks_in_any_units(build, seed, count, exponent, origin):
    rng = np.random.default_rng(seed)
    case = build(Rows(rng, count, 10**exponent, origin))
    assert gap(compare.derive(case.log_joint, start=case.start, seed=seed), case, rng) < 1e-5


@pytest.mark.parametrize("count", [20, 200_000])
@pytest.mark.parametrize("name", NEARLY_CONJUGATE)
@settings(max_examples=3)
@given(st.integers(0, 10**6), EXPONENTS, ORIGINS)
def test_a_nearly_conjugate_model_has_no_family(name, count, seed, exponent, origin):
    case = NEARLY_CONJUGATE[name](Rows(np.random.default_rng(seed), count, 10**exponent, origin))
    found = compare.derive(case.log_joint, start=case.start, seed=seed)
    assert (found.families, found.conditionals, found.posterior, found.log_evidence) == ({"x": None}, {}, None, None)


def only_where(is_possible, height):
    return height if is_possible else -np.inf


@pytest.mark.parametrize(
    ("log_joint", "start"),
    [
        pytest.param(lambda x: -np.log(x) - 3 * x, 0.5, id="an improper gamma"),
        pytest.param(lambda x: 4 * np.log(x) - np.log1p(-x), 0.5, id="an improper beta"),
        pytest.param(lambda x: np.log(x) @ [-1, 2, 3], np.ones(3) / 3, id="an improper Dirichlet"),
        pytest.param(lambda x: -(x.sum() ** 2), np.zeros(2), id="a flat direction"),
        pytest.param(lambda x: -3 * x, 0.5, id="a bound left unstated"),
        pytest.param(lambda x: x * np.log(0.3) + (1 - x) * np.log(0.7), 1, id="an indicator's bound left unstated"),
        pytest.param(lambda x: only_where(abs(x) > 0.1, -(x**2) / 2), 1.0, id="a hole"),
        pytest.param(lambda x: only_where(1 < abs(x) < 2, -(x**2) / 2), 1.5, id="two pieces"),
        pytest.param(lambda x: np.logaddexp(-((x - 3) ** 2) / 2, -((x / 1e-4) ** 2)), 3.0, id="a spike at zero"),
        pytest.param(lambda x: -(x**2) / 2 + 1e-5 * np.sin(x), 0.5, id="a ripple"),
        pytest.param(lambda x: only_where(x.min() > 0, -x.sum() - 1e-4 * x.prod()), np.ones(2), id="slight dependence"),
        pytest.param(lambda x: only_where(x.sum() < 2, -x @ x / 2), np.zeros(2), id="a slanting bound"),
        pytest.param(lambda x: only_where(x.min() >= 0 and x.sum() == 3, 0.0), [1, 1, 1], id="a fixed sum"),
        pytest.param(lambda x: only_where(x.min() >= 0 and x.sum() <= 1, 0.0), [0, 0, 0], id="at most one"),
        pytest.param(lambda x: 1e15 - x**2 / 2, 0.5, id="a shape lost in rounding"),
    ],
)
def test_no_family_is_invented(log_joint, start):
    for seed in range(3):
        assert compare.derive(log_joint, start={"x": start}, seed=seed).families == {"x": None}


def test_labels_are_found_across_impossible_ones():
    weights = np.array([[1, 0, 0, 0, 3], [0, 2, 2, 0, 0]])
    found = compare.derive(lambda z: np.log(weights[[0, 1], z]), start={"z": [0, 1]})
    np.testing.assert_allclose(found.posterior["z"].probabilities, weights / 4)
    assert found.log_evidence == pytest.approx(np.log(16))


def test_entries_may_be_of_different_families():
    found = compare.derive(lambda x: 2 * np.log(x[0]) - x[0] - 4 * np.log(x[1]) - 1 / x[1], start={"x": [1.0, 1.0]})
    assert found.families == {"x": "Gamma and InverseGamma"}
    assert [part.mean() for part in found.posterior["x"]] == pytest.approx([3, 1 / 2])


def test_a_variance_with_a_gamma_prior_is_past_scipys_bessel_function():
    def log_joint(x):
        return -5000 * np.log(x) - 5000 * (1 / x - 1) - x

    def integral(power, end=1.2):
        return integrate.quad(lambda x: x**power * np.exp(log_joint(x)), 0.8, end)[0]

    found = compare.derive(log_joint)
    assert found.log_evidence == pytest.approx(np.log(integral(0)), abs=1e-8)
    assert found.posterior["x"].mean() == pytest.approx(integral(1) / integral(0))
    assert found.posterior["x"].cdf(1.01) == pytest.approx(integral(0, 1.01) / integral(0))


def test_a_family_is_added_from_outside_in_one_place():
    def log_joint(odds):
        return 6 * np.log(odds) - 20 * np.log1p(odds)

    assert compare.derive(log_joint).posterior is None
    compare.add_family(
        compare.ScalarFamily(
            name="BetaPrime",
            generator=stats.betaprime,
            statistics=lambda x: [np.log(x), np.log1p(x)],
            from_natural=lambda log, log1p: {"a": log + 1, "b": -log - log1p - 1},
        )
    )
    found = compare.derive(log_joint)
    assert "BetaPrime(a=7, b=13" in str(found)
    assert found.log_evidence == pytest.approx(special.betaln(7, 13))
    assert compare.derive(lambda odds: only_where(odds < 1, log_joint(odds))).families == {"odds": "TruncatedBetaPrime"}
    assert compare.check_posterior(stats.betaprime(7, 13), log_joint).scope.claim == ["odds ~ BetaPrime(a=7, b=13)"]
