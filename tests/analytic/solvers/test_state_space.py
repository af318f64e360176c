import os
import shutil
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose
from scipy import stats

import analytic
from analytic import (
    GaussianProcess,
    InputError,
    bases,
    kernels,
)

MATERNS = [
    kernels.Matern12(amplitude=1.5, lengthscale=0.7),
    kernels.Matern52(amplitude=1.5, lengthscale=30.0),
    kernels.Matern32(lengthscale=3.0) + kernels.Matern12(amplitude=0.2, lengthscale=0.01) + kernels.Constant(),
    kernels.Matern52(lengthscale=4.0)
    + kernels.FromBasis(basis=bases.Fourier(order=2, period=0.7), amplitude=0.5, prior_sd=2.0)
    + kernels.FromBasis(basis=bases.Fourier(order=1, period=0.2, intercept=False)),
]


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


def test_with_sine_waves_the_gradient_equals_the_dense_one(rng):
    rows = rng.uniform(0, 10, (60, 1)), rng.normal(size=60), rng.uniform(0.1, 1, 60)
    gp = GaussianProcess(kernel=MATERNS[-1], noise_sd=1.0, mean_sd=2.0)
    (slopes, of_noise), (dense, dense_noise) = (gp.solve(*rows, linear_time=on).gradient() for on in (True, False))
    assert slopes == pytest.approx(dense)
    assert of_noise == pytest.approx(dense_noise)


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


def test_a_subclass_of_a_matern_kernel_is_not_replaced_by_the_original(rng):
    class Smoother(kernels.Matern32):
        def _correlation(self, r2):
            return np.exp(-r2 / 2)

    x, y = rng.normal(size=(2, 300))
    own, expected = (GaussianProcess(kernel=k, noise_sd=1.0).log_evidence(x, y) for k in (Smoother(), kernels.RBF()))
    assert own == pytest.approx(expected)


def test_it_runs_where_nothing_can_be_cached(tmp_path):
    """A file stands where each of Numba's folders would go, which stops even a user who may write anywhere."""
    shutil.copytree(Path(analytic.__file__).parent, tmp_path / "analytic", ignore=shutil.ignore_patterns("__pycache__"))
    blocked = tmp_path / "analytic" / "solvers" / "__pycache__"
    blocked.touch()
    script = (
        "from analytic import GaussianProcess, kernels;"
        "print(GaussianProcess(kernel=kernels.Matern12(), noise_sd=1.0, solver='state_space').log_evidence([0], [1]))"
    )
    folders = dict.fromkeys(("HOME", "XDG_CACHE_HOME", "NUMBA_CACHE_DIR"), str(blocked))
    result = subprocess.run(
        [sys.executable, "-c", script], cwd=tmp_path, env=os.environ | folders, capture_output=True, text=True
    )
    assert result.stderr == ""
    assert float(result.stdout) == pytest.approx(stats.norm(0, np.sqrt(2)).logpdf(1))
    assert not list(tmp_path.rglob("*.nbi"))
