import tracemalloc

import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy import integrate, optimize, stats

from analytic import (
    Gaussian,
    GaussianProcess,
    HyperpriorModel,
    ImproperError,
    InputError,
    LinearModel,
    StudentT,
    UnknownNoiseModel,
    bases,
    effective_parameters,
    equivalent_kernel,
    exact_bias_variance,
    kernels,
    maximize_evidence,
    priors,
    rank_models,
    ridge,
    simulate_bias_variance,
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


def test_ridge_solves_the_penalised_normal_equations(wave):
    phi = BUMPS(wave[0])
    assert_allclose(
        ridge(BUMPS, *wave, penalty=0.08), np.linalg.solve(phi.T @ phi + 0.08 * np.eye(10), phi.T @ wave[1])
    )


@pytest.mark.parametrize(
    "model",
    [
        LinearModel(basis=BUMPS, prior_sd=1.0, noise_sd=0.2),
        GaussianProcess(kernel=kernels.RBF(lengthscale=0.2), noise_sd=0.2),
    ],
)
def test_the_equivalent_kernel_gives_the_mean_and_its_trace_the_effective_parameters(wave, model):
    (x, y), at = wave, np.linspace(0, 1, 7)
    assert_allclose(equivalent_kernel(model, x, at) @ y, model.condition(x, y).function(at).mean, atol=1e-10)
    signal = np.linalg.eigvalsh(model.function(x).cov)
    assert effective_parameters(model, x) == pytest.approx((signal / (signal + 0.04)).sum())


def test_the_equivalent_kernel_sums_to_one_only_with_a_flat_intercept(wave):
    (x, y), at = wave, np.array([0.5, 3.0])
    model = LinearModel.from_precisions(basis=BUMPS, alpha=2.0, beta=25.0)
    shortfall = 2.0 * (BUMPS(at) @ model.condition(x, y).weights.cov)[:, 0]
    assert_allclose(equivalent_kernel(model, x, at).sum(axis=1), 1 - shortfall)
    assert_allclose(equivalent_kernel(model.replace(prior_sd=[np.inf] + [1] * 9), x, at).sum(axis=1), 1)


def test_far_from_local_bases_only_the_noise_and_the_constant_remain(wave):
    posterior = LinearModel(basis=BUMPS, prior_sd=1.0, noise_sd=0.2).condition(*wave)
    assert posterior.predictive([9.0]).sd[0] ** 2 == pytest.approx(0.04 + posterior.weights.cov[0, 0])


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


@pytest.mark.parametrize("fixed", [(), ("noise_sd",), ("prior_sd",)])
@pytest.mark.parametrize("first", [1.0, np.inf])
def test_tuning_reaches_the_maximum_that_a_blind_search_finds(wave, fixed, first):
    model = LinearModel(basis=BUMPS, prior_mean=0.1, prior_sd=[first] + [2.0] * 9, noise_sd=0.5)
    summary = model.summarize(*wave)

    def loss(logs):
        moved = {"prior_sd": model.prior_sd * np.exp(logs[0]), "noise_sd": 0.5 * np.exp(logs[1])}
        return -model.replace(**{k: v for k, v in moved.items() if k not in fixed}).log_normaliser(summary)

    best = optimize.minimize(loss, [0, 0], method="Nelder-Mead", options={"fatol": 1e-10, "xatol": 1e-7})
    assert maximize_evidence(model, *wave, fixed=fixed).log_normaliser(summary) == pytest.approx(-best.fun, abs=1e-7)


def test_ranking_finds_the_degree_that_made_the_data(rng):
    x = rng.uniform(-1, 1, 60)
    models = {str(d): LINE.replace(basis=bases.Polynomial(degree=d)) for d in range(6)}
    ranked = rank_models(models, x, 1 - 2 * x**2 + rng.normal(0, 0.2, 60))
    assert ranked[0].name == "2"
    assert sum(entry.probability for entry in ranked) == pytest.approx(1)


def test_a_gamma_prior_on_the_noise_precision_gives_the_conjugate_answer_by_quadrature(wave):
    known = LinearModel(basis=CUBIC, prior_sd=np.inf, noise_sd=1.0)
    mixed = HyperpriorModel(model=known, priors={"beta": priors.Gamma(shape=2, rate=0.3)}).condition(*wave)
    exact = UnknownNoiseModel(basis=CUBIC, prior_sd=np.inf, shape=2, scale=0.3).condition(*wave)
    assert_allclose(mixed.predictive([0.3, 2]).interval(0.99), exact.predictive([0.3, 2]).interval(0.99), rtol=1e-5)
    precisions = np.linspace(5, 50, 10)
    assert_allclose(mixed.hyperparameters["beta"].cdf(precisions), exact.noise_variance.sf(1 / precisions), atol=1e-4)
    assert mixed.quadrature.edge_mass < 1e-6
    assert (mixed.plug_in.predictive([0.3]).sd < mixed.predictive([0.3]).sd).all()


def test_evidence_over_two_hyperpriors_matches_scipys_cubature(wave):
    hyperpriors = {"alpha": priors.Gamma(shape=2, rate=1), "noise_sd": priors.HalfNormal(scale=0.5)}
    phi, (x, y) = BUMPS(wave[0]), wave
    signal, directions = np.linalg.eigh(phi @ phi.T)

    def joint(points):
        alpha, sd = points.T
        spread = np.sqrt(signal.clip(0) / alpha[:, None] + sd[:, None] ** 2)
        return (
            stats.norm.pdf(y @ directions, 0, spread).prod(axis=1)
            * stats.gamma.pdf(alpha, 2)
            * stats.halfnorm.pdf(sd, 0, 0.5)
        )

    expected = np.log(integrate.cubature(joint, [0, 0.02], [40, 1.5], rtol=1e-8).estimate)
    model = HyperpriorModel(model=LINE.replace(basis=BUMPS), priors=hyperpriors)
    assert model.log_evidence(x, y) == pytest.approx(expected, abs=1e-6)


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
