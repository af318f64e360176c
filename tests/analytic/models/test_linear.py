import tracemalloc

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose
from scipy import stats

from analytic import (
    ImproperError,
    InputError,
    LinearModel,
    UnknownNoiseModel,
    bases,
    maximize_evidence,
    ridge,
)

CUBIC = bases.Polynomial(degree=3)
BUMPS = bases.Gaussian(centers=np.linspace(0, 1, 9), width=0.1)
LINE = LinearModel(basis=bases.Identity(), prior_sd=1.0, noise_sd=0.2)


@pytest.fixture
def wave(rng):
    x = rng.uniform(0, 1, 25)
    return x, np.sin(2 * np.pi * x) + rng.normal(0, 0.2, 25)


def test_posterior_and_evidence_match_the_textbook_formulas(wave, rng):
    (x, y), root = wave, rng.normal(size=(4, 4))
    m0, s0, noise, phi = rng.normal(size=4), root @ root.T, rng.uniform(0.1, 1, 25), np.vander(wave[0], 4, True)
    model = LinearModel(basis=CUBIC, prior_mean=m0, prior_cov=s0, noise_sd=1.0)
    cov = np.linalg.inv(np.linalg.inv(s0) + phi.T / noise**2 @ phi)
    weights = model.condition(x, y, noise_sd=noise).weights
    assert_allclose(weights.cov, cov)
    assert_allclose(weights.mean, cov @ (np.linalg.solve(s0, m0) + phi.T @ (y / noise**2)))
    evidence = stats.multivariate_normal(phi @ m0, phi @ s0 @ phi.T + np.diag(noise**2)).logpdf(y)
    assert model.log_evidence(x, y, noise_sd=noise) == pytest.approx(evidence)


def test_the_flat_prior_gives_least_squares_intervals(wave):
    fit = stats.linregress(*wave)
    lower, upper = UnknownNoiseModel.flat(basis=bases.Identity()).condition(*wave).weights.interval(0.95)
    assert_allclose([lower[1], upper[1]], stats.t(23, fit.slope, fit.stderr).interval(0.95))


def test_ridge_solves_the_penalised_normal_equations(wave):
    phi = BUMPS(wave[0])
    assert_allclose(
        ridge(BUMPS, *wave, penalty=0.08), np.linalg.solve(phi.T @ phi + 0.08 * np.eye(10), phi.T @ wave[1])
    )


def test_far_from_local_bases_only_the_noise_and_the_constant_remain(wave):
    posterior = LinearModel(basis=BUMPS, prior_sd=1.0, noise_sd=0.2).condition(*wave)
    assert posterior.predictive([9.0]).sd[0] ** 2 == pytest.approx(0.04 + posterior.weights.cov[0, 0])


def test_a_row_that_alone_determines_a_weight_is_refitted_when_left_out():
    x, y = np.array([0.0, 0, 0, 1]), np.array([1.0, 1.2, 0.9, 5])
    vague = LINE.replace(prior_sd=1e9)
    assert vague.leave_one_out(x, y).sd[3] == pytest.approx(vague.condition(x[:3], y[:3]).predictive([1]).sd[0])
    assert np.isinf(LINE.replace(prior_sd=np.inf).leave_one_out(x, y).sd).tolist() == [False, False, False, True]


def test_a_stream_of_chunks_gives_the_batch_answer_in_flat_memory():
    def chunks(count):
        for seed in range(count):
            x = np.random.default_rng(seed).normal(size=(5000, 4))
            yield x, x[:, 0] + np.sin(9 * x[:, 1])

    model, peaks = UnknownNoiseModel.flat(basis=bases.Identity()), []
    for count in (4, 40):
        tracemalloc.start()
        streamed = model.condition_chunks(chunks(count))
        peaks.append(tracemalloc.get_traced_memory()[1])
        tracemalloc.stop()
    x, y = (np.concatenate(parts) for parts in zip(*chunks(40), strict=True))
    assert_allclose(streamed.weights.mean, np.linalg.lstsq(bases.Identity()(x), y)[0], atol=1e-12)
    assert peaks[1] < 1.5 * peaks[0]


def test_a_dask_array_is_summarised_on_a_cluster(rng, dask_client):
    import dask.array as da

    x, y, noise = rng.normal(size=(3000, 3)), rng.normal(size=3000), rng.uniform(1, 2, 3000)
    spread = LINE.condition(da.from_array(x, (250, 2)), da.from_array(y, 700), noise_sd=da.from_array(noise, 500))
    assert_allclose(spread.weights.mean, LINE.condition(x, y, noise_sd=noise).weights.mean)


def test_a_model_keeps_its_own_copy_of_arrays():
    sds = np.ones(2)
    model = LINE.replace(prior_sd=sds)
    sds[0] = 9
    assert model.weights.sd.tolist() == [1, 1]


FLAT = UnknownNoiseModel.flat(basis=bases.Identity())


@pytest.mark.parametrize(
    ("attempt", "kind", "message"),
    [
        (lambda: LINE.condition([1, np.nan], [1, 2]), InputError, r"x\[1\] is NaN"),
        (lambda: LINE.condition([1, 2], [1, 2, 3]), InputError, "2 rows but y has 3"),
        (lambda: LINE.condition([1, 2], [[1, 2], [3, 4]]), InputError, "one target"),
        (lambda: LINE.condition(["a"], [1]), InputError, "real numbers"),
        (lambda: LINE.condition([1, 2], [1, 2], noise_sd=[1, 2, 3]), InputError, "noise_sd has shape"),
        (lambda: LINE.condition([1, 2], [1, 2]).function([[1, 2]]), InputError, "for 2 weights"),
        (lambda: LINE.replace(noise_sd=-1), InputError, "noise_sd must be positive"),
        (lambda: LINE.replace(prior_sd=np.nan), InputError, "prior_sd must be positive"),
        (lambda: LINE.replace(prior_cov=[[1, 2], [2, 1]]), InputError, "negative eigenvalue"),
        (lambda: LINE.replace(prior_cov=[[1, 1], [1, 1]]), InputError, "singular"),
        (lambda: LINE.replace(prior_sd=np.inf).log_evidence([1, 2], [1, 2]), ImproperError, "no evidence"),
        (lambda: FLAT.log_evidence([1, 2, 3], [1, 2, 2]), ImproperError, "no evidence"),
        (lambda: FLAT.function([1]), ImproperError, "Condition on data"),
        (lambda: FLAT.condition([1], [1]), ImproperError, "cannot determine 2 weights"),
        (lambda: FLAT.condition([1, 2], [1, 3]), ImproperError, "nothing to learn the noise"),
        (lambda: FLAT.condition([1, 2, 3], [2, 4, 6]), ImproperError, "fits y exactly"),
        (lambda: FLAT.condition([[1, 2], [2, 4], [3, 6], [5, 10]], [1, 2, 2, 0]), ImproperError, "column 2"),
        (lambda: maximize_evidence(LINE, [1, 2], [1, 2], fixed=["noise"]), InputError, "names nothing"),
    ],
)
def test_bad_input_names_its_cause(attempt, kind, message):
    with pytest.raises(kind, match=message):
        attempt()


@pytest.mark.parametrize("shape", [299.0, 9000.0, 1e5])
def test_the_noise_sds_own_sd_keeps_its_digits_with_many_rows(shape):
    levels, weights = np.polynomial.hermite_e.hermegauss(15)
    sds = np.sqrt(stats.invgamma.ppf(stats.norm.cdf(levels), shape, scale=shape))
    expected = np.sqrt(np.cov(sds, aweights=weights, ddof=0))
    model = UnknownNoiseModel(basis=CUBIC, prior_sd=1.0, shape=shape, scale=shape)
    assert model.noise_sd_summary()[1] == pytest.approx(expected, rel=1e-8)


def test_leave_one_out_keeps_its_digits_where_a_lone_row_is_far_from_zero(rng):
    x, model = np.array([0, 1, 2, 3, 1000.0]), LinearModel(basis=bases.Identity(), prior_sd=np.inf, noise_sd=1e-3)
    small = x + rng.normal(0, 1e-3, 5)
    found = model.leave_one_out(x, 1e8 + small)
    expected = 1e8 + np.polyval(np.polyfit(x[:4], (1e8 + small[:4]) - 1e8, 1), x[4])
    assert abs(found.mean[4] - expected) < 2e-4 * found.sd[4]


def test_leave_one_out_keeps_its_digits_where_one_row_holds_nearly_all_the_misfit():
    x, model = np.arange(4.0), UnknownNoiseModel.flat(basis=bases.Identity())
    small = np.array([0, 2.0**-10, 0, 8])  # Each stays exact when it is moved.
    # The first three rows have a level line, with a residual variance of 2/3 of the bump squared.
    expected = np.sqrt(2 / 3 * (1 + 1 / 3 + 2)) * small[1]
    lower, upper = model.leave_one_out(x, 4e9 + small).interval(0.5)  # A Cauchy's quartiles are its scale out.
    assert (upper - lower)[3] / 2 == pytest.approx(expected, rel=5e-3)


@given(st.integers(0, 2**32), st.floats(-6, 6), st.floats(0, 8))
def test_leaving_out_an_outlier_is_refitting_without_it_in_any_unit(seed, log_unit, log_outlier):
    rng, model = np.random.default_rng(seed), UnknownNoiseModel.flat(basis=bases.Identity())
    x, y = rng.normal(size=7), 10**log_unit * (rng.normal(size=7) + np.eye(7)[0] * 10**log_outlier)
    line = stats.linregress(x[1:], y[1:])
    variance = line.stderr**2 * (x[1:].var() * 7 + (x[0] - x[1:].mean()) ** 2)
    expected = stats.t(4, line.intercept + line.slope * x[0], np.sqrt(variance))
    assert model.leave_one_out(x, y).marginal_logpdf(y)[0] == pytest.approx(expected.logpdf(y[0]), abs=1e-6)
