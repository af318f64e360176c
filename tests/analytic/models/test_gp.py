import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose
from scipy import optimize, special, stats

from analytic import GaussianProcess, HilbertGP, InducingPointGP, InputError, bases, kernels, maximize_evidence

KERNELS = [
    kernels.RBF(amplitude=1.3, lengthscale=[0.7, 2.0]),
    kernels.Matern12(amplitude=1.3, lengthscale=[0.7, 2.0]),
    kernels.Matern32(lengthscale=0.7),
    kernels.Matern52(lengthscale=0.7),
    kernels.RationalQuadratic(lengthscale=[0.7, 2.0], alpha=0.6),
    kernels.Periodic(lengthscale=[0.7, 2.0], period=1.7),
    kernels.Linear(center=[0.1, 0.2]) * kernels.Periodic(period=2.0) + kernels.Constant(amplitude=0.5),
    kernels.FromBasis(basis=bases.Polynomial(degree=2)) * (kernels.RBF() + kernels.Matern32()),
]
MATERNS = [
    kernels.Matern12(amplitude=1.5, lengthscale=0.7),
    kernels.Matern52(amplitude=1.5, lengthscale=30.0),
    kernels.Matern32(lengthscale=3.0) + kernels.Matern12(amplitude=0.2, lengthscale=0.01) + kernels.Constant(),
]


@pytest.mark.parametrize("kind", [kernels.Matern12, kernels.Matern32, kernels.Matern52])
def test_matern_kernels_match_the_bessel_form(kind, rng):
    a, b, nu = rng.normal(size=(5, 2)), rng.normal(size=(4, 2)), kind.smoothness
    t = np.sqrt(2 * nu) * np.linalg.norm((a[:, None] - b) / [0.5, 2], axis=2)
    expected = 9 * 2 ** (1 - nu) / special.gamma(nu) * t**nu * special.kv(nu, t)
    assert_allclose(kind(amplitude=3, lengthscale=[0.5, 2])(a, b), expected)


def test_the_process_t_times_a_has_kernel_t_times_s(rng):
    t = np.array([1.0, 2.0, -3.0])
    draws = GaussianProcess(kernel=kernels.Linear(), noise_sd=1.0).function(t).sample(20_000, rng)
    assert_allclose(draws, draws[:, :1] * t, atol=1e-12)
    assert_allclose(np.cov(draws.T), np.outer(t, t), rtol=0.05)


@pytest.mark.parametrize("kernel", KERNELS)
def test_the_posterior_matches_the_textbook_formulas(kernel, rng):
    x, at, y, noise = (
        rng.normal(size=(300, 2)),
        rng.normal(size=(1100, 2)),
        rng.normal(size=300),
        rng.uniform(0.2, 1, 300),
    )
    gp, total = GaussianProcess(kernel=kernel, noise_sd=1.0, mean=0.4), kernel(x) + np.diag(noise**2)
    gain, function = np.linalg.solve(total, kernel(x, at)).T, gp.condition(x, y, noise_sd=noise).function(at)
    cov = kernel(at) - gain @ kernel(x, at)
    assert_allclose(function.mean, 0.4 + gain @ (y - 0.4), atol=1e-9)
    assert_allclose(function.sd**2, np.diag(cov), atol=1e-9)
    assert_allclose(function.cov, cov, atol=1e-9)
    assert gp.log_evidence(x, y, noise_sd=noise) == pytest.approx(stats.multivariate_normal(cov=total).logpdf(y - 0.4))


@pytest.mark.parametrize(
    ("kernel", "solver"), [*((k, "dense") for k in KERNELS), *((k, "state_space") for k in MATERNS)]
)
def test_gradients_match_finite_differences(kernel, solver, rng):
    x, y = rng.normal(size=(150, 2 if solver == "dense" else 1)), rng.normal(size=150)
    gp = GaussianProcess(kernel=kernel, noise_sd=0.5, mean_sd=0.7, solver=solver)
    of_kernel, of_noise = gp.solve(x, y, np.full(150, 0.5)).gradient()
    for path, slopes in {**{f"kernel.{k}": v for k, v in of_kernel.items()}, "noise_sd": of_noise}.items():
        for i, slope in enumerate(np.ravel(slopes)):
            entry = f"{path}.{i}" if np.ndim(slopes) else path
            up, down = (
                gp.with_values({entry: gp.value_at(entry) * np.exp(h)}).log_evidence(x, y) for h in (1e-5, -1e-5)
            )
            assert slope == pytest.approx((up - down) / 2e-5, rel=1e-5, abs=1e-5), entry


@pytest.mark.parametrize("kernel", MATERNS)
@given(seed=st.integers(0, 2**32), count=st.integers(1, 200), offset=st.sampled_from([0.0, 1.7e9]))
def test_the_state_space_solver_equals_the_dense_one(kernel, seed, count, offset):
    rng = np.random.default_rng(seed)
    x = offset + rng.uniform(0, 10, count).round(1) + rng.choice([0, 1e-13, 1e-6], count)
    y, noise, at = (
        rng.normal(size=count),
        rng.uniform(0.05, 1, count),
        np.r_[x[:3], x[:1], offset + rng.uniform(-5, 15, 6)],
    )
    answers = []
    for solver in ("dense", "state_space"):
        gp = GaussianProcess(kernel=kernel, noise_sd=1.0, mean=0.3, solver=solver)
        function, alone = gp.condition(x, y, noise_sd=noise).function(at), gp.leave_one_out(x, y, noise_sd=noise)
        answers.append(
            [function.mean, function.sd, function.cov, alone.mean, alone.sd, gp.log_evidence(x, y, noise_sd=noise)]
        )
    for dense, linear in zip(*answers, strict=True):
        assert_allclose(linear, dense, rtol=1e-8, atol=1e-9)


@pytest.mark.parametrize("solver", ["dense", "state_space"])
def test_an_unknown_mean_is_a_constant_added_to_the_covariance(solver, rng):
    x, y, at, kernel = rng.uniform(0, 5, 30), rng.normal(size=30), np.array([1.0, 9.0]), MATERNS[1]
    gp = GaussianProcess(kernel=kernel, noise_sd=0.5, mean=0.4, mean_sd=3.0, solver=solver)
    total, cross = kernel(x) + 9 + 0.25 * np.eye(30), kernel(at, x) + 9
    function = gp.condition(x, y).function(at)
    assert_allclose(gp.function(at).cov, kernel(at) + 9)
    assert_allclose(function.mean, 0.4 + cross @ np.linalg.solve(total, y - 0.4))
    assert_allclose(function.cov, kernel(at) + 9 - cross @ np.linalg.solve(total, cross.T))
    misfit = (y - 0.4) @ np.linalg.solve(total, y - 0.4)
    assert gp.solve(x[:, None], y, np.full(30, 0.5)).misfit == pytest.approx(misfit)


@pytest.mark.parametrize("solver", ["dense", "state_space"])
def test_a_nearly_constant_function_keeps_the_digits_of_its_sd(solver, rng):
    x, at = rng.uniform(0, 5, 200), [-1.0, 0.0, 2.0, 6.0]
    gp = GaussianProcess(kernel=kernels.Matern52(lengthscale=1e13), noise_sd=1e-4, mean_sd=1.0, solver=solver)
    function = gp.condition(x, np.ones(200)).function(at)
    assert_allclose(function.sd, 1e-4 / np.sqrt(200), rtol=1e-3)
    assert_allclose(function.cov, 1e-8 / 200, rtol=1e-3)


def test_linear_time_draws_have_the_posterior_covariance(rng):
    x, at = rng.uniform(0, 10, 30), rng.uniform(0, 10, 1500)
    function = (
        GaussianProcess(kernel=MATERNS[2], noise_sd=0.3, solver="state_space").condition(x, np.sin(x)).function(at)
    )
    white = function.spread.whiten(function.sample(40, rng) - function.mean)
    assert stats.kstest(white.ravel(), "norm").pvalue > 0.001


def test_auto_handles_rows_that_no_dense_solver_could(rng):
    x = rng.uniform(0, 1000, 100_000)
    posterior = GaussianProcess(kernel=kernels.Matern32(), noise_sd=0.1).condition(
        x, np.sin(x) + rng.normal(0, 0.1, x.size)
    )
    assert np.abs(posterior.function(x).mean - np.sin(x)).mean() < 0.03
    with pytest.raises(InputError, match="the limit here is"):
        GaussianProcess(kernel=kernels.RBF(), noise_sd=0.1).condition(x, x)


@pytest.mark.parametrize("unit", [1e-6, 1.0, 1e6])
def test_tuning_needs_no_starting_values(rng, unit):
    x = rng.uniform(0, 10, 60)
    y = np.sin(3 * x) + rng.normal(0, 0.1, 60)

    def loss(logs):
        amplitude, lengthscale, noise = np.exp(logs)
        cov = amplitude**2 * np.exp(-0.5 * (x[:, None] - x) ** 2 / lengthscale**2) + noise**2 * np.eye(60)
        return -stats.multivariate_normal(cov=cov).logpdf(y)

    best = optimize.minimize(loss, np.log([1, 0.6, 0.1]), method="Nelder-Mead")
    tuned = maximize_evidence(GaussianProcess(kernel=kernels.RBF(), noise_sd=1.0), x * unit, y / unit)
    assert tuned.log_evidence(x * unit, y / unit) - 60 * np.log(unit) > -best.fun - 1e-6


def test_tuning_finds_a_period_and_holds_what_is_fixed(rng):
    x = rng.uniform(0, 100, 150)
    y = np.exp(np.sin(2 * np.pi * x / 7.3)) + rng.normal(0, 0.1, 150)
    tuned = maximize_evidence(GaussianProcess(kernel=kernels.Periodic(), noise_sd=0.12), x, y, fixed=["noise_sd"])
    assert tuned.kernel.period == pytest.approx(7.3, rel=0.01)
    assert tuned.noise_sd == 0.12


def test_approximations_converge_on_the_exact_gp_and_report_their_error(rng):
    x, at = rng.uniform(0, 5, (200, 1)), np.linspace(0, 5, 20)
    y, shared = np.sin(2 * x[:, 0]) + rng.normal(0, 0.2, 200), {"kernel": kernels.RBF(lengthscale=0.5), "noise_sd": 0.2}
    for build in (
        lambda m: InducingPointGP(inducing=np.linspace(0, 5, m), **shared),
        lambda m: InducingPointGP(inducing=np.linspace(0, 5, m), method="fitc", **shared),
        lambda m: HilbertGP.around(x, size=m, **shared),
    ):
        assert build(5).error(x, y, at).mean > 1
        assert np.abs(build(50).error(x, y, at)).max() < 1e-4
    rough = InducingPointGP(inducing=np.linspace(0, 5, 8), **shared)
    assert rough.error(x, y, at).log_evidence < 0
    assert maximize_evidence(rough, x, y).log_evidence(x, y) > rough.log_evidence(x, y) + 1


@pytest.mark.parametrize(
    ("attempt", "message"),
    [
        (lambda: GaussianProcess(kernel=kernels.RBF(), noise_sd=1e-12).condition([0, 0, 1], [1, 2, 3]), "singular"),
        (lambda: GaussianProcess(kernel=kernels.RBF(), noise_sd=1, solver="state_space").condition([0], [1]), "Matérn"),
        (lambda: GaussianProcess(kernel="rbf", noise_sd=1), "must be a Kernel"),
        (lambda: kernels.RBF(lengthscale=[1, 2])([1, 2, 3]), "2 entries but x has 1"),
        (lambda: kernels.RBF(lengthscale=0), "lengthscale must be positive"),
        (lambda: HilbertGP.around([0, 1], kernel=kernels.RBF(), size=5, noise_sd=1).function([9]), "outside the box"),
    ],
)
def test_bad_input_names_its_cause(attempt, message):
    with pytest.raises(InputError, match=message):
        attempt()
