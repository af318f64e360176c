"""The exact side against its peers. Every comparison also asserts that the answers are equal."""

import sys
import warnings

import numpy as np
from scipy.linalg import blas, lapack
from timing import Row, python, side_by_side

from analytic import GaussianProcess, LinearModel, bases, kernels, maximize_evidence

GP = GaussianProcess(kernel=kernels.Matern52(lengthscale=1.0), noise_sd=0.2)


def curve(count, inputs=3, seed=1):
    rng = np.random.default_rng(seed)
    x = rng.uniform(0, 5, (count, inputs))
    return x, np.sin(x).sum(axis=1) + rng.normal(0, 0.2, count), rng.uniform(0, 5, (min(count, 500), inputs))


def our_gp(x, y, at):
    function = GP.condition(x, y).function(at)
    return function.mean, function.sd


def their_gp(x, y, at):
    from sklearn.gaussian_process import GaussianProcessRegressor
    from sklearn.gaussian_process.kernels import Matern

    return GaussianProcessRegressor(Matern(1.0, nu=2.5), alpha=0.04, optimizer=None).fit(x, y).predict(at, True)


def gp():
    for count, target in ((100, 2), (1000, 3), (4000, 2.5)):
        data = curve(count)
        times, (ours, theirs) = side_by_side(lambda: our_gp(*data), lambda: their_gp(*data))  # noqa: B023
        np.testing.assert_allclose(ours, theirs, atol=1e-8)
        yield Row(f"GP fit and predict with sd, n = {count:,}", "scikit-learn", *times, target)
    x, _, at = data
    matrix, cross = np.asfortranarray(GP.kernel(x) + 0.04 * np.eye(len(x))), np.asfortranarray(GP.kernel(x, at))
    times, _ = side_by_side(
        lambda: our_gp(*data), lambda: blas.dtrsm(1.0, lapack.dpotrf(matrix, True, False)[0], cross, lower=True)
    )
    yield Row("The same, n = 4,000", "LAPACK alone", *times, 1 / 1.3)
    yield Row(
        "The same, peak memory",
        "scikit-learn",
        *(float(python(__file__, side)[1]) for side in ("our", "their")),
        2,
        "MB",
    )


def peak_megabytes(work):
    """How far a fresh process's resident memory rises during the work."""

    def status(key):
        with open("/proc/self/status") as file:
            return next(int(line.split()[1]) for line in file if line.startswith(key)) / 1024

    work(*curve(50))
    before = status("VmRSS")
    work(*curve(4000))
    return status("VmHWM") - before


def tuning():
    from sklearn.gaussian_process import GaussianProcessRegressor
    from sklearn.gaussian_process.kernels import ConstantKernel, Matern, WhiteKernel

    for count in (200, 1000):
        x, y, _ = curve(count)
        peer = GaussianProcessRegressor(ConstantKernel() * Matern([1.0] * 3, nu=2.5) + WhiteKernel())
        start = GP.replace(kernel=kernels.Matern52(lengthscale=[1.0] * 3), noise_sd=1.0)
        with warnings.catch_warnings(action="ignore"):
            times, (ours, theirs) = side_by_side(lambda: maximize_evidence(start, x, y), lambda: peer.fit(x, y))  # noqa: B023
        assert ours.log_evidence(x, y) >= theirs.log_marginal_likelihood_value_ - 1e-4
        yield Row(f"GP tuning, n = {count:,}, five hyperparameters", "scikit-learn", *times, 4)


def linear():
    from sklearn.linear_model import BayesianRidge

    start = LinearModel(basis=bases.Identity(intercept=False), prior_sd=1.0, noise_sd=1.0)
    peer = BayesianRidge(alpha_1=0, alpha_2=0, lambda_1=0, lambda_2=0, fit_intercept=False)
    for count, width in ((200, 10), (10_000, 30), (1_000_000, 50), (20_000, 500)):
        rng = np.random.default_rng(2)
        x = rng.normal(size=(count, width))
        y = x @ rng.normal(size=width) + rng.normal(size=count)

        def ours(x=x, y=y):
            summary = start.summarize(x, y)
            return maximize_evidence(start, summary).condition_on(summary).weights.mean

        times, (mean, fitted) = side_by_side(ours, lambda: peer.fit(x, y))  # noqa: B023
        np.testing.assert_allclose(mean, fitted.coef_, atol=1e-5)
        yield Row(f"Linear fit with tuning, {count:,} × {width}", "BayesianRidge", *times, 4 if count >= 10**6 else 2)


def matern():
    import celerite2

    rng = np.random.default_rng(3)
    x = np.sort(rng.uniform(0, 1e4, 10**6))
    y = np.sin(x) + rng.normal(0, 0.3, len(x))
    model = GaussianProcess(kernel=kernels.Matern32(lengthscale=2.0), noise_sd=0.3)

    def theirs():
        peer = celerite2.GaussianProcess(celerite2.terms.Matern32Term(sigma=1.0, rho=2.0))
        peer.compute(x, yerr=0.3)
        return peer.log_likelihood(y)

    times, evidences = side_by_side(lambda: model.log_evidence(x, y), theirs)
    np.testing.assert_allclose(*evidences, rtol=1e-4)  # The peer's kernel is an approximation.
    some = [model.replace(solver=solver).log_evidence(x[:3000], y[:3000]) for solver in ("state_space", "dense")]
    np.testing.assert_allclose(*some, atol=1e-8, rtol=0)
    yield Row("Matérn 3/2 evidence, n = 1,000,000", "celerite2", *times, 2)


if __name__ == "__main__":
    print(peak_megabytes(our_gp if sys.argv[1] == "our" else their_gp))
