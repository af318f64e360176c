import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy import stats

from analytic import GaussianProcess, HilbertGP, InputError, bases, kernels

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
