"""Gaussian processes against their peers. Every comparison also asserts that the answers are equal."""

import sys
from functools import cache, partial

import numpy as np
from scipy.linalg import blas, lapack
from timing import Row, python, side_by_side

from analytic import GaussianProcess, kernels

GP = GaussianProcess(kernel=kernels.Matern52(lengthscale=1.0), noise_sd=0.2)
# The numbers of inputs to try at each number of rows. At the largest, the kernel is a small part of the work.
SIZES = dict.fromkeys((100, 250, 500, 1000, 2000), (1, 2, 3, 4)) | {4000: (1, 4)}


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


@cache
def tinygp_peers():
    """tinygp, compiled: its dense solver, and its own linear-time solver for one input."""
    import jax
    import tinygp

    jax.config.update("jax_enable_x64", True)

    def predict(kernel, x, y, at):
        mean, variance = tinygp.GaussianProcess(kernel, x, diag=0.04).predict(y, at, return_var=True)
        return mean, (variance - np.finfo(float).eps ** 0.5) ** 0.5  # Less the jitter that it adds.

    def dense(x, y, at):
        return predict(tinygp.kernels.Matern52(distance=tinygp.kernels.distance.L2Distance()), x, y, at)

    def on_a_line(x, y, at):
        order = x[:, 0].argsort()
        return predict(tinygp.kernels.quasisep.Matern52(scale=1.0), x[order, 0], y[order], at[:, 0])

    return jax.jit(dense), jax.jit(on_a_line)


def against_the_fastest(count, inputs):
    """Fit and predict with sds at up to 500 new inputs. tinygp's time to compile is not counted."""
    dense, on_a_line = tinygp_peers()
    peers = {"scikit-learn": their_gp, "tinygp": dense} | ({"tinygp, quasiseparable": on_a_line} if inputs == 1 else {})
    data = curve(count, inputs)
    works = [lambda side=side: np.array(side(*data)) for side in (our_gp, *peers.values())]
    (ours, *theirs), (answer, *answers) = side_by_side(*works, budget=0.3)
    np.testing.assert_allclose(answers, [answer] * len(peers), atol=1e-8)
    work = f"GP fit and predict with sd, n = {count:,}, {inputs} input{'s' * (inputs > 1)}"
    return Row(work, list(peers)[np.argmin(theirs)], ours, min(theirs), 2 if count < 1000 else 3)


def against_lapack(count):
    """The factorisation and the triangular solve that any dense solver needs, with the matrices ready."""
    x, y, at = curve(count, 4)
    matrix, cross = np.asfortranarray(GP.kernel(x) + 0.04 * np.eye(count)), np.asfortranarray(GP.kernel(x, at))

    def lapack_alone():
        return blas.dtrsm(1.0, lapack.dpotrf(matrix, lower=True, clean=False)[0], cross, lower=True)

    times, ((_, sd), explained) = side_by_side(partial(our_gp, x, y, at), lapack_alone, budget=0.3)
    np.testing.assert_allclose(sd**2, 1 - (explained**2).sum(axis=0), atol=1e-8)
    return Row(f"GP fit and predict with sd, n = {count:,}, 4 inputs", "LAPACK alone", *times, None)


def gp():
    """For each number of rows: one input, and whichever of two to four inputs has the worst ratio."""
    for count, choices in SIZES.items():
        one, *several = (against_the_fastest(count, inputs) for inputs in choices)
        yield one
        yield min(several, key=lambda row: row.theirs / row.ours)
    yield from map(against_lapack, (500, 1000, 4000))
    peaks = (float(python(__file__, side)[1]) for side in ("our", "their"))
    yield Row("Peak memory, n = 4,000, 3 inputs", "scikit-learn", *peaks, 2, "MB")


def peak_megabytes(work):
    """How far a fresh process's resident memory rises during the work."""

    def status(key):
        with open("/proc/self/status") as file:
            return next(int(line.split()[1]) for line in file if line.startswith(key)) / 1024

    work(*curve(50))
    before = status("VmRSS")
    work(*curve(4000))
    return status("VmHWM") - before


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

    times, evidences = side_by_side(lambda: model.log_evidence(x, y), theirs, budget=2.0)
    np.testing.assert_allclose(*evidences, rtol=1e-4)  # The peer's kernel is an approximation.
    some = [model.replace(solver=solver).log_evidence(x[:3000], y[:3000]) for solver in ("state_space", "dense")]
    np.testing.assert_allclose(*some, atol=1e-8, rtol=0)
    yield Row("Matérn 3/2 evidence, n = 1,000,000", "celerite2", *times, 5)


if __name__ == "__main__":
    print(peak_megabytes(our_gp if sys.argv[1] == "our" else their_gp))
