"""Quadrature against closed forms, and against grids that share no code with it."""

import json
import tracemalloc

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from numpy.testing import assert_allclose
from scipy import integrate, special, stats

from analytic import (
    GaussianProcess,
    HyperpriorModel,
    ImproperError,
    InputError,
    LinearModel,
    UnknownNoiseModel,
    bases,
    kernels,
    priors,
)
from analytic.distributions import mixture
from analytic.models import hyperpriors

FLAT = LinearModel(basis=bases.Identity(), prior_sd=np.inf, noise_sd=1.0)
LINE = FLAT.replace(prior_sd=1.0, noise_sd=0.2)
RBF = GaussianProcess(kernel=kernels.RBF(), noise_sd=0.2)
CAUCHY = priors.HalfCauchy(scale=1.0)


def with_priors(model, **chosen):
    return HyperpriorModel(model=model, priors={name.replace("__", "."): prior for name, prior in chosen.items()})


def log_normal_density(y, covariances):
    misfits = np.linalg.solve(covariances, y) @ y
    return -0.5 * (misfits + np.linalg.slogdet(2 * np.pi * covariances)[1])


def test_a_gamma_prior_on_the_noise_precision_gives_the_conjugate_answer_by_quadrature(curve):
    cubic = bases.Polynomial(degree=3)
    known = LinearModel(basis=cubic, prior_sd=np.inf, noise_sd=1.0)
    mixed = HyperpriorModel(model=known, priors={"beta": priors.Gamma(shape=2, rate=0.3)}).condition(*curve)
    exact = UnknownNoiseModel(basis=cubic, prior_sd=np.inf, shape=2, scale=0.3).condition(*curve)
    assert_allclose(mixed.predictive([0.3, 2]).interval(0.99), exact.predictive([0.3, 2]).interval(0.99), rtol=1e-5)
    precisions = np.linspace(5, 50, 10)
    assert_allclose(mixed.hyperparameters["beta"].cdf(precisions), exact.noise_variance.sf(1 / precisions), atol=1e-4)
    assert mixed.quadrature.edge_mass < 1e-6
    assert (mixed.plug_in.predictive([0.3]).sd < mixed.predictive([0.3]).sd).all()


def test_evidence_over_two_hyperpriors_matches_scipys_cubature(curve):
    bumps = bases.Gaussian(centers=np.linspace(0, 1, 9), width=0.1)
    chosen = {"alpha": priors.Gamma(shape=2, rate=1), "noise_sd": priors.HalfNormal(scale=0.5)}
    phi, (x, y) = bumps(curve[0]), curve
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
    model = HyperpriorModel(model=LINE.replace(basis=bumps), priors=chosen)
    assert model.log_evidence(x, y) == pytest.approx(expected, abs=1e-6)


@settings(max_examples=8)
@given(
    seed=st.integers(0, 2**32),
    count=st.sampled_from([5, 6, 21, 5000]),
    shape=st.sampled_from([1e-6, 1e-3, 2.0]),
    unit=st.sampled_from([1e-8, 1.0, 1e8]),
)
def test_an_inverse_gamma_on_the_noise_gives_the_conjugate_answer(seed, count, shape, unit):
    x, y = np.random.default_rng(seed).normal(size=(2, count)) * [[1], [unit]]
    mixed = with_priors(FLAT, noise_variance=priors.InverseGamma(shape=shape, scale=shape)).condition(x, y)
    exact = UnknownNoiseModel(basis=FLAT.basis, prior_sd=np.inf, shape=shape, scale=shape).condition(x, y)
    ours, theirs = mixed.predictive([0.3, 4]), exact.predictive([0.3, 4])
    assert_allclose(ours.interval(0.99), theirs.interval(0.99), rtol=1e-4)
    assert_allclose(ours.sd, theirs.sd, rtol=1e-5)
    variance, expected = mixed.hyperparameters["noise_variance"], exact.noise_variance
    assert_allclose([variance.mean(), variance.std()], [expected.mean(), expected.std()], rtol=1e-4)
    values = expected.ppf([0.025, 0.5, 0.975])
    assert_allclose(
        [variance.ppf([0.025, 0.5, 0.975]), variance.pdf(values)], [values, expected.pdf(values)], rtol=1e-3
    )


@pytest.mark.parametrize("shape", [1e-6, 1e-3, 0.1])
def test_a_vague_gamma_keeps_its_mass_where_the_scale_underflows(shape, rng):
    """As the prior's sd vanishes, the likelihood levels off at that of noise alone."""
    x = rng.normal(size=12)
    y = 0.2 * x + rng.normal(0, 0.2, 12)
    gram, alone = np.outer(x, x) + 1, stats.norm(0, 0.2).logpdf(y).sum()

    def excess(u):
        ratio = np.exp(log_normal_density(y, np.exp(2 * u) * gram + 0.04 * np.eye(12)) - alone)
        return (ratio - 1) * stats.gamma.pdf(np.exp(u), shape, scale=1 / shape) * np.exp(u)

    below, above = (
        integrate.quad(excess, -25, 12, points=[-3, 0])[0],
        stats.gamma.sf(np.exp(12), shape, scale=1 / shape),
    )
    model = with_priors(LINE, prior_sd=priors.Gamma(shape=shape, rate=shape))
    assert model.log_evidence(x, y) == pytest.approx(alone + np.log(1 + below - above), abs=1e-5)
    assert np.isfinite(model.condition(x, y).predictive([1.0]).interval()).all()


@pytest.mark.parametrize(
    ("inputs", "prior"),
    [
        (lambda rng: rng.uniform(0, 20, 25), priors.LogNormal(median=1.0, log_sd=0.5)),
        (lambda rng: rng.uniform(0, 20, 25), priors.LogNormal(median=2.0, log_sd=0.15)),
        (lambda rng: np.arange(25) * 0.4, priors.InverseGamma(shape=1.0, scale=1.0)),
    ],
    ids=["scattered", "far from the prior's centre", "aliased"],
)
def test_every_mode_of_a_period_is_found(inputs, prior):
    rng = np.random.default_rng(9)
    x = inputs(rng)
    y = np.sin(2 * np.pi * x / 0.94) + rng.normal(0, 0.2, 25)
    step = 1.2e-3
    periods = 1 / np.arange(step, 9, step)
    covariances = np.exp(-2 * np.sin(np.pi * (x[:, None] - x) / periods[:, None, None]) ** 2) + 0.04 * np.eye(25)
    joint = log_normal_density(y, covariances) + prior.distribution.logpdf(periods) + np.log(step * periods**2)
    posterior = with_priors(RBF.replace(kernel=kernels.Periodic()), kernel__period=prior).condition(x, y)
    assert posterior.quadrature.log_integral == pytest.approx(special.logsumexp(joint), abs=5e-3)
    for cut in (0.4, 0.8, 1.4):
        below = special.softmax(joint)[periods < cut].sum()
        assert posterior.hyperparameters["kernel.period"].cdf(cut) == pytest.approx(below, abs=5e-3)


def test_both_readings_of_a_fast_wave_are_found():
    """It is signal at a short lengthscale, or noise at a long one, and a deep valley lies between."""
    x = np.linspace(0, 10, 40)
    y = 2 * np.sin(x / 3) + 0.11 * np.sin(5 * x) + np.random.default_rng(0).normal(0, 0.02, 40)
    length, noise = priors.LogNormal(median=1.0, log_sd=2.0), priors.LogNormal(median=0.1, log_sd=1.0)
    lengths, noises = np.exp(np.arange(-3, 4, 0.02)), np.exp(np.arange(-7, 1, 0.05))
    values, vectors = np.linalg.eigh(np.exp(-0.5 * ((x[:, None] - x) / lengths[:, None, None]) ** 2))
    sds = np.sqrt(values.clip(0)[:, None] + noises[:, None] ** 2)
    joint = stats.norm.logpdf((y @ vectors)[:, None], 0, sds).sum(axis=2) + np.log(0.02 * 0.05)
    joint += stats.norm.logpdf(np.log(lengths), 0, 2)[:, None] + stats.norm.logpdf(np.log(noises / 0.1))
    short = special.softmax(joint)[lengths < 1].sum()
    posterior = with_priors(RBF, kernel__lengthscale=length, noise_sd=noise).condition(x, y)
    assert 0.001 < short < 0.999
    assert posterior.quadrature.log_integral == pytest.approx(special.logsumexp(joint), abs=1e-4)
    assert posterior.hyperparameters["kernel.lengthscale"].cdf(1.0) == pytest.approx(short, rel=1e-2)


def test_a_tail_that_the_likelihood_does_not_cut_has_the_priors_infinite_moments(curve):
    def moments(prior, name="kernel.lengthscale", model=RBF):
        found = HyperpriorModel(model=model, priors={name: prior}).condition(*curve).hyperparameters[name]
        return np.isfinite([found.mean(), found.std()]).tolist(), np.isnan([found.mean(), found.std()]).any()

    assert moments(CAUCHY) == ([False, False], False)
    assert moments(priors.InverseGamma(shape=2, scale=1)) == ([True, False], False)
    assert moments(priors.InverseGamma(shape=2.5, scale=1)) == ([True, True], False)
    assert moments(CAUCHY, "kernel.amplitude") == ([True, True], False)
    assert moments(CAUCHY, "alpha", LINE) == ([False, False], False)
    assert moments(CAUCHY, "beta", LINE) == ([True, True], False)


def test_one_offset_says_too_little_for_its_scale_to_have_an_sd(curve):
    gp = RBF.replace(kernel=kernels.RBF() + kernels.Constant())
    posterior = with_priors(gp, kernel__terms__1__amplitude=CAUCHY).condition(*curve)
    (estimate,) = posterior.estimates(["x"])
    assert np.isfinite(estimate.mean)
    assert estimate.sd == np.inf
    assert np.isfinite(posterior.function([0.5, 9.0]).sd).all()


def test_a_moment_far_beyond_the_mass_is_still_right():
    """With one row the lengthscale keeps its prior, whose second moment comes from eight sds out."""
    prior = priors.LogNormal(median=1.0, log_sd=4.0)
    found = with_priors(RBF, kernel__lengthscale=prior).condition([0.0], [1.0]).hyperparameters["kernel.lengthscale"]
    assert_allclose([found.mean(), found.std()], [prior.distribution.mean(), prior.distribution.std()], rtol=1e-4)


def test_only_the_predictions_that_grow_with_a_heavy_tailed_scale_lose_their_moments():
    model = with_priors(LINE, prior_sd=CAUCHY)
    assert not model.function([1.0]).has_mean.any()
    assert np.isnan(model.estimates(["x"])[0].mean)
    posterior = model.condition([0.0, 0.0], [1.0, 1.2])  # They determine the intercept, and not the slope.
    assert np.isinf(posterior.weights.sd).tolist() == [False, True]
    assert np.isfinite(posterior.weights.interval()).all()
    with pytest.raises(InputError, match="too heavy"):
        _ = posterior.weights.cov


def test_a_variance_that_rests_on_values_beyond_floats_is_not_given_as_a_number(rng):
    vague = priors.InverseGamma(shape=1e-3, scale=1e-3)
    posterior = with_priors(FLAT, noise_variance=vague).condition(*rng.normal(size=(2, 4)))
    assert np.isnan(posterior.weights.sd).all()


def test_the_command_and_its_record_give_no_number_for_an_infinite_moment(curve, command, tmp_path):
    path = tmp_path / "curve.csv"
    np.savetxt(path, np.column_stack(curve), delimiter=",", header="x,y", comments="")
    arguments = "fit", path, "--y", "y", "--kernel", "rbf", "--hyperprior", "kernel.lengthscale=half_cauchy(scale=1)"
    (estimate,) = json.loads(command(*arguments, "--json").out)["estimates"]
    assert not any(isinstance(estimate[moment], float) for moment in ("mean", "sd"))
    assert 0 < estimate["lower"] < estimate["upper"]
    row = next(line for line in command(*arguments).out.splitlines() if line.strip().startswith("kernel.lengthscale"))
    assert all(cell.startswith(("inf", "∞")) for cell in row.split()[1:3])


def test_leaving_out_an_outlier_gives_the_conjugate_answer(rng):
    x, y = rng.normal(size=(2, 20))
    y[3] += 60
    ours = with_priors(FLAT, beta=priors.Gamma(shape=1, rate=1)).leave_one_out(x, y)
    exact = UnknownNoiseModel(basis=FLAT.basis, prior_sd=np.inf, shape=1, scale=1).leave_one_out(x, y)
    near = exact.mean + exact.sd
    assert_allclose(ours.sd, exact.sd, rtol=1e-3)
    assert_allclose(ours.quantile(0.9), exact.quantile(0.9), rtol=1e-3)
    assert_allclose(ours.marginal_cdf(near), exact.marginal_cdf(near), atol=1e-3)
    assert_allclose(ours.marginal_logpdf(near), exact.marginal_logpdf(near), atol=1e-3)
    assert_allclose(ours.marginal_logpdf(y), exact.marginal_logpdf(y), atol=1e-3)


def test_memory_does_not_grow_with_nodes_times_rows(rng, monkeypatch):
    x, y = rng.normal(size=(2, 2000))
    model = with_priors(LINE, noise_sd=priors.HalfNormal(scale=1), prior_sd=priors.HalfNormal(scale=1))
    posterior = model.condition(x, y)
    kept = model.leave_one_out(x[:50], y[:50]), posterior.predictive(x[:50])
    monkeypatch.setattr(mixture, "TABLE_VALUES", 0)
    monkeypatch.setattr(hyperpriors, "TABLE_VALUES", 0)
    for whole, streamed in zip(kept, (model.leave_one_out(x[:50], y[:50]), posterior.predictive(x[:50])), strict=True):
        assert_allclose(streamed.sd, whole.sd, rtol=1e-4)
        assert_allclose(streamed.marginal_logpdf(y[:50]), whole.marginal_logpdf(y[:50]), atol=1e-4)
    monkeypatch.setattr(mixture, "_BLOCK_VALUES", 1)
    tracemalloc.start()
    lower = posterior.predictive(x).quantile(0.025)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert_allclose(lower[:50], kept[1].quantile(0.025), rtol=1e-4)
    assert len(posterior.quadrature.nodes) > 500
    assert peak < 60 * x.nbytes


PERIODIC = RBF.replace(kernel=kernels.Periodic())


@pytest.mark.parametrize(
    ("model", "y", "kind", "message"),
    [
        (with_priors(FLAT, noise_sd=CAUCHY), [0, 2, 4, 6, 8], ImproperError, "fits y exactly"),
        (with_priors(LINE, noise_sd=CAUCHY), [0, 0, 0, 0, 0], ImproperError, "noise collapses|cannot be integrated"),
        (with_priors(FLAT, noise_sd=CAUCHY), [1], ImproperError, "cannot determine 2 weights"),
        (with_priors(PERIODIC, kernel__period=priors.Gamma(shape=0.01, rate=1)), [0, 1, 0], InputError, "too many"),
    ],
)
def test_what_cannot_be_integrated_is_refused(model, y, kind, message):
    with pytest.raises(kind, match=message):
        model.condition(np.arange(len(y)), y)


def test_leaving_out_one_of_three_rows_matches_the_ratio_of_evidences():
    x, y = np.array([0.96, 0.57, 0.066]), np.array([-1.5, 0.023, 0.53])
    model = HyperpriorModel(
        model=LinearModel(basis=bases.Identity(), prior_sd=1.0, noise_sd=1.0),
        priors={"noise_sd": priors.HalfNormal(scale=1.0), "prior_sd": priors.LogNormal(median=1.0, log_sd=1.0)},
    )
    ratios = [model.log_evidence(x, y) - model.log_evidence(np.delete(x, i), np.delete(y, i)) for i in range(3)]
    np.testing.assert_allclose(model.leave_one_out(x, y).marginal_logpdf(y), ratios, atol=2e-3)
