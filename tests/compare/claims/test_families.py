"""Every law against SciPy's own density, moments and draws."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import integrate, stats

from analytic import Gaussian, InputError, StudentT
from compare.claims.adapters import as_law
from compare.claims.families.scalar import SCALAR_FAMILIES
from compare.claims.laws import Space
from compare.claims.univariate import Categorical, Truncated

SCALE = np.array([[2.0, 0.6, -0.3], [0.6, 1.0, 0.2], [-0.3, 0.2, 0.5]])
TABLE = np.array([[0.2, 0.0, 0.8], [0.5, 0.5, 0.0]])
COUNT = 4000

MULTIVARIATE = {
    "wishart": stats.wishart(4.5, SCALE),
    "invwishart": stats.invwishart(12, SCALE),
    "matrix normal": stats.matrix_normal(np.ones((2, 3)), [[1, 0.5], [0.5, 2]], SCALE),
    "dirichlet": stats.dirichlet([0.7, 2, 5]),
    "multinomial with a zero": stats.multinomial(5, [0.3, 0.7, 0, 0]),
    "multinomial with an array of n": stats.multinomial([3, 0, 8], [0.2, 0.3, 0.5]),
    "one-hot labels": stats.multinomial(1, TABLE),
}


def scipy_draws(distribution, law):
    if law.is_discrete:  # SciPy draws only from one multinomial at a time.
        draws = np.random.default_rng(1).multinomial(distribution.n, distribution.p, (COUNT, *law.shape[:-1]))
    else:
        draws = distribution.rvs(size=COUNT, random_state=1)
    return draws.reshape(COUNT, law.size).astype(float)


def white_scores(law, draws):
    assert not law.outside(draws, np.zeros(law.size)).any()
    return law.scores(draws, np.spacing(np.abs(draws).max(axis=0)), np.random.default_rng(2)).white


def assert_standard_normal(scores):
    assert stats.kstest(scores, "norm", axis=0).pvalue.min() > 1e-4
    assert np.abs(np.corrcoef(scores.T) - np.eye(scores.shape[1])).max() < 4.5 / np.sqrt(len(scores))


@pytest.mark.parametrize("distribution", MULTIVARIATE.values(), ids=MULTIVARIATE)
def test_a_multivariate_law_matches_scipy(distribution, rng):
    law = as_law(distribution, "x")
    draws = scipy_draws(distribution, law)
    density = distribution.logpmf if law.is_discrete else distribution.logpdf
    expected = [np.sum(density(draw.reshape(law.shape))) for draw in draws[:5]]
    np.testing.assert_allclose(law.logpdf(draws[:5]), expected, rtol=1e-10)
    assert (np.abs(draws.mean(axis=0) - law.mean) <= 4.5 * law.sd / np.sqrt(COUNT)).all()
    np.testing.assert_allclose(law.sd, draws.std(axis=0), rtol=0.12)
    assert_standard_normal(white_scores(law, draws))
    assert_standard_normal(white_scores(law, law.sample(COUNT, rng)))


@given(st.integers(0, 10**6), st.integers(1, 4), st.sampled_from([stats.wishart, stats.invwishart]))
def test_a_wishart_density_follows_any_units(seed, order, family):
    rng = np.random.default_rng(seed)
    root, units = rng.normal(size=(order, order + 3)), 10 ** rng.uniform(-8, 8, order)
    plain = family(order + rng.uniform(1, 9), root @ root.T)
    draw = np.atleast_2d(plain.rvs(random_state=rng))
    law = as_law(family(plain.df, plain.scale * np.outer(units, units)), "x")
    expected = plain.logpdf(draw) - (order + 1) * np.log(units).sum()
    assert law.logpdf((draw * np.outer(units, units)).reshape(1, -1))[0] == pytest.approx(expected, abs=1e-8)


@pytest.mark.parametrize(
    ("distribution", "value"),
    [
        (stats.wishart(4, np.eye(2)), [1, 2, 2, 1]),
        (stats.wishart(4, np.eye(2)), [1, 0.1, 0.2, 1]),
        (stats.invwishart(4, np.eye(2)), [-1, 0, 0, -1]),
        (stats.invwishart(4, np.eye(2)), [0, 0, 0, np.nan]),
        (stats.dirichlet([2, 3]), [0.5, 0.6]),
        (stats.dirichlet([2, 3]), [-0.5, 1.5]),
        (stats.multinomial(2, [0.5, 0.5, 0]), [1, 0, 1]),
        (stats.multinomial(2, [0.5, 0.5]), [0.5, 1.5]),
        (stats.dirichlet_multinomial([1, 2], 3), [1, 1]),
        (stats.poisson(2), [0.5]),
        (stats.gamma([0.5, 2]), [0, -1]),
        (Categorical(TABLE), [1, 0]),
        (Categorical(TABLE), [0, 3]),
        (Gaussian(mean=[0, 0], cov=np.ones((2, 2))), [1, 1.01]),
        (Gaussian(mean=[0, 0], sd=1), [np.inf, 0]),
    ],
)
def test_the_density_is_zero_off_the_support(distribution, value):
    assert as_law(distribution, "x").logpdf(np.array([value], dtype=float))[0] == -np.inf


def test_a_singular_law_has_a_density_within_its_range(rng):
    cov = np.eye(4) - 1 / 4
    law = as_law(Gaussian(mean=np.arange(4), cov=cov), "x")
    draws = law.sample(5, rng)
    expected = stats.multivariate_normal(np.arange(4), cov, allow_singular=True).logpdf(draws)
    np.testing.assert_allclose(law.logpdf(draws), expected)
    assert (law.space, law.coordinates.sum()) == (Space.OTHER_SURFACE, 3)
    line = as_law(StudentT(df=3, mean=[0, 0], scale=[[9, 12], [12, 16]]), "x")
    assert line.logpdf(np.array([[6.0, 8.0]]))[0] == pytest.approx(stats.t(3, scale=5).logpdf(10))


@pytest.mark.parametrize(
    "distribution",
    [
        stats.gamma(0.001, scale=1000),
        stats.gamma([0.001, 4.001], scale=1e-8),
        stats.invgamma(0.001, scale=0.001),
        stats.beta(0.001, 0.002),
        stats.dirichlet([0.002, 0.001, 3]),
    ],
)
def test_draws_that_would_underflow_stay_inside_and_score_evenly(distribution, rng):
    law = as_law(distribution, "x")
    draws = law.sample(COUNT, rng)
    assert np.isfinite(law.logpdf(draws)).all()
    assert_standard_normal(white_scores(law, draws))


@pytest.mark.parametrize("dtype", [np.float64, np.float32])
def test_zeros_from_underflow_fit_only_the_right_shape(dtype, rng):
    draws = rng.gamma(0.001, size=(COUNT, 1)).astype(dtype).astype(float)
    assert_standard_normal(white_scores(as_law(stats.gamma(0.001), "x"), draws))
    assert white_scores(as_law(stats.gamma(0.002), "x"), draws).mean() < -0.05


def test_labels_have_their_own_probabilities(rng):
    law = as_law(Categorical(TABLE, first=1), "z")
    draws = law.sample(COUNT, rng)
    np.testing.assert_allclose([(draws == k).mean(axis=0) for k in (1, 2, 3)], TABLE.T, atol=0.03)
    np.testing.assert_allclose(law.logpdf(np.array([[3.0, 2.0]])), np.log(0.8 * 0.5))
    np.testing.assert_allclose([law.mean, law.sd], [[2.6, 1.5], [0.8, 0.5]])
    assert_standard_normal(white_scores(law, draws))
    assert Categorical.from_log_weights([0, -2000]).logpmf(1) == -2000
    with pytest.raises(InputError, match=r"sum to 0\.9"):
        Categorical([0.4, 0.5])


def test_a_list_claims_independent_rows(rng):
    rows = [stats.dirichlet([1, 2, 3]), stats.dirichlet([4, 1, 1])]
    law = as_law(rows, "p")
    draws = np.hstack([row.rvs(COUNT, random_state=rng) for row in rows])
    assert law.logpdf(draws[:1])[0] == pytest.approx(rows[0].logpdf(draws[0, :3]) + rows[1].logpdf(draws[0, 3:]))
    assert (law.shape, law.space, law.coordinates.sum()) == ((2, 3), Space.SIMPLEX, 4)
    assert_standard_normal(white_scores(law, draws))


@pytest.mark.parametrize(("lower", "upper"), [(0.5, 3), (60, np.inf), (0, 0.01)])
def test_a_truncated_law_matches_quadrature(lower, upper):
    def integral(power, end=upper):
        return integrate.quad(lambda x: x ** (2 + power) * np.exp(lower - x), lower, end)[0]

    truncated, mean = Truncated(stats.gamma(3), lower, upper), integral(1) / integral(0)
    assert truncated.mean() == pytest.approx(mean)
    assert truncated.var() == pytest.approx(integral(2) / integral(0) - mean**2, rel=1e-5)
    assert truncated.cdf(mean) == pytest.approx(integral(0, mean) / integral(0))
    assert truncated.pdf(mean) == pytest.approx(mean**2 * np.exp(lower - mean) / integral(0))


def test_a_truncated_count_includes_its_bound():
    assert Truncated(stats.poisson(2), lower=1).mean() == pytest.approx(2 / (1 - np.exp(-2)))


@pytest.mark.parametrize("family", [f for f in SCALAR_FAMILIES if f.statistics], ids=lambda family: family.name)
def test_natural_parameters_give_the_density_that_they_say(family):
    x = np.linspace(0.1, 0.9, 5) if family.generator.b == 1 else np.arange(2.0, 7.0)
    statistics = np.reshape(family.statistics(x), (-1, len(x)))
    natural = -np.array([0.4, 0.7, 0.9])[: len(statistics)]
    if family.name in ("Pareto", "InverseGamma", "SqrtInverseGamma"):
        natural -= 2
    law = family.law(family.generator(**family.from_natural(*natural), **family.fixed))
    assert np.ptp(law.logpdf(x[:, None]) - natural @ statistics - family.log_base(x)) < 1e-12
