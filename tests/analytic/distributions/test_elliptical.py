import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose
from scipy import stats

from analytic import Gaussian, InputError, LinearModel, SingularError, StudentT, UnknownNoiseModel, bases
from analytic.distributions.covariances import Factored


def test_distributions_match_scipy(rng):
    root, mean, points = rng.normal(size=(3, 3)), rng.normal(size=3), rng.normal(size=(5, 3))
    for ours, theirs in [
        (Gaussian(mean=mean, cov=root @ root.T), stats.multivariate_normal(mean, root @ root.T)),
        (StudentT(df=9, mean=mean, scale=root @ root.T), stats.multivariate_t(mean, root @ root.T, df=9)),
    ]:
        assert_allclose(ours.logpdf(points), theirs.logpdf(points))
        assert_allclose(np.cov(ours.sample(200_000, rng).T), ours.cov, atol=0.05)
        assert_allclose(ours.marginal_cdf(ours.interval(0.9)[1]), 0.95)


def test_draws_from_a_singular_covariance_stay_in_its_range(rng):
    draws = Gaussian(mean=[0, 0], cov=[[1, 2], [2, 4]]).sample(100, rng)
    assert_allclose(draws[:, 1], 2 * draws[:, 0])


@given(seed=st.integers(0, 2**32), size=st.integers(1, 7), rank=st.integers(1, 7), factored=st.booleans())
def test_the_density_within_the_range_is_scipys(seed, size, rank, factored):
    rng = np.random.default_rng(seed)
    mean, factor = rng.normal(size=size), rng.normal(size=(size, rank))
    ours = Gaussian(mean=mean, cov=Factored(factor) if factored else factor @ factor.T)
    values = mean + rng.normal(size=(5, rank)) @ factor.T
    expected = stats.multivariate_normal(mean, factor @ factor.T, allow_singular=True).logpdf(values)
    assert ours.rank == min(size, rank)
    assert_allclose(ours.logpdf_within_range(values), expected, rtol=1e-7)
    assert np.isneginf(ours.logpdf_within_range(values + rng.normal(0, 1e-2, size))).all() == (rank < size)


@pytest.mark.parametrize(("unit", "origin"), [(1e-8, 0), (1e8, 0), (1, 1e9)])
def test_the_range_does_not_depend_on_units_or_origin(unit, origin, rng):
    slope = np.array([1, 2 * unit, 0])
    line = StudentT(df=3, mean=[origin, origin * unit, 5], scale=np.outer(slope, slope))
    draws = line.sample(200, rng)
    expected = stats.t(3, origin).logpdf(draws[:, 0]) - np.log(np.linalg.norm(slope))
    assert_allclose(line.logpdf_within_range(draws), expected, atol=1e-5)
    for step in ([0, 0.1 * unit, 0], [0, 0, 1e-9], [np.inf, 0, 0]):
        assert np.isneginf(line.logpdf_within_range(draws + step)).all()
    with pytest.raises(SingularError):
        line.logpdf(draws)


def test_a_zero_sum_covariance_lacks_one_direction():
    for size in range(2, 51):
        assert Gaussian(mean=np.zeros(size), cov=np.eye(size) - 1 / size).rank == size - 1


def test_a_point_mass_has_rank_zero():
    point = Gaussian(mean=[1.0, 2.0], cov=np.zeros((2, 2)))
    assert point.logpdf_within_range([[1, 2], [1, 2.1]]).tolist() == [0, -np.inf]


def test_an_ill_conditioned_posterior_keeps_its_full_rank(rng):
    x = rng.uniform(5, 6, 40)
    weights = LinearModel(basis=bases.Polynomial(degree=6), prior_sd=np.inf, noise_sd=1.0).condition(x, x).weights
    draws = weights.sample(5, rng)
    assert weights.rank == 7
    assert_allclose(weights.logpdf_within_range(draws), weights.logpdf(draws), atol=1e-3)


def test_no_distribution_aliases_its_callers_arrays():
    mean, cov, sd = np.zeros(2), np.eye(2), np.ones(2)
    made = [Gaussian(mean=mean, cov=cov), Gaussian(mean=mean, sd=sd), StudentT(df=4, mean=mean, cov=cov)]
    noisy = made[0].plus_noise(sd)
    for array in (mean, cov, sd):
        array += 5
    for distribution in made:
        assert_allclose([distribution.mean, distribution.sd], [[0, 0], [1, 1]])
    assert_allclose(noisy.sd, np.sqrt(2))


@pytest.mark.parametrize(("rows", "has_mean", "has_sd"), [(3, False, False), (4, True, False), (5, True, True)])
def test_estimates_give_no_number_for_a_moment_that_does_not_exist(rows, has_mean, has_sd, rng):
    posterior = UnknownNoiseModel.flat(basis=bases.Identity()).condition(*rng.normal(size=(2, rows)))
    for estimate in posterior.estimates(["x"]):
        assert (np.isfinite(estimate.mean), np.isfinite(estimate.sd)) == (has_mean, has_sd)
        assert np.isfinite([estimate.lower, estimate.upper]).all()


@pytest.mark.parametrize(
    ("attempt", "message"),
    [
        (lambda: Gaussian(mean=[0, 0, 0], sd=[1, 2]), "sd has shape"),
        (lambda: Gaussian(mean=[0], sd=1).quantile(95), "between 0 and 1"),
        (lambda: StudentT(df=2, mean=[0], scale=1).cov, "no covariance"),
    ],
)
def test_bad_input_names_its_cause(attempt, message):
    with pytest.raises(InputError, match=message):
        attempt()
