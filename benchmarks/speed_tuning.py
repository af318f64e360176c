"""Tuning against its peers. Every comparison also asserts that the answers are equal, or ours better."""

import io
import json
import os
import subprocess
import sys
import tarfile
import tempfile
import warnings
from pathlib import Path

import numpy as np
from timing import HEADER, Row, python, seconds, side_by_side

from analytic import GaussianProcess, HilbertGP, InducingPointGP, LinearModel, bases, kernels, maximize_evidence

NUMERICAL_GRADIENTS = "f29e282"
"""The last commit that tuned inducing points by finite differences."""


def curve(count, inputs):
    rng = np.random.default_rng(1)
    x = rng.uniform(0, 5, (count, inputs))
    return x, np.sin(x).sum(axis=1) + rng.normal(0, 0.2, count)


def gp_tuning():
    from sklearn.gaussian_process import GaussianProcessRegressor
    from sklearn.gaussian_process.kernels import ConstantKernel, Matern, WhiteKernel

    start = GaussianProcess(kernel=kernels.Matern52(lengthscale=[1.0] * 3), noise_sd=1.0)
    kernel = ConstantKernel() * Matern([1.0] * 3, nu=2.5) + WhiteKernel()
    peer = GaussianProcessRegressor(kernel, n_restarts_optimizer=10, random_state=0)
    for count in (200, 1000):
        x, y = curve(count, 3)
        works = (lambda x=x, y=y: maximize_evidence(start, x, y), lambda x=x, y=y: peer.fit(x, y))
        with warnings.catch_warnings(action="ignore"):
            # The peer is too slow to repeat on 1,000 rows.
            times, (ours, theirs) = side_by_side(*works) if count < 1000 else zip(*map(seconds, works), strict=True)
        assert ours.log_evidence(x, y) >= theirs.log_marginal_likelihood_value_ - 1e-4
        yield Row(f"GP tuning, n = {count:,}, five hyperparameters", "scikit-learn, ten restarts", *times, 10)


def hilbert_tuning():
    x, y = curve(150_000, 1)
    start = HilbertGP.around(x, size=50, kernel=kernels.Matern52(), noise_sd=1.0)
    times, (tuned, _) = side_by_side(lambda: maximize_evidence(start, x, y), lambda: start.log_evidence(x, y))
    best = tuned.log_evidence(x, y)
    for path in "kernel.amplitude", "kernel.lengthscale", "noise_sd":
        nearby = (tuned.with_values({path: tuned.value_at(path) * factor}) for factor in (0.98, 1.02))
        assert all(model.log_evidence(x, y) < best + 1e-3 for model in nearby)
    yield Row("Tuning a Hilbert-space GP, 150,000 rows, 50 waves", "One evaluation of its evidence", *times, 1 / 4)


def tune_inducing_points(count, inputs, size):
    """The seconds taken and the evidence reached, by whichever version of the package is on the path."""
    x, y = curve(count, inputs)
    start = InducingPointGP(kernel=kernels.Matern52(lengthscale=[1.0] * inputs), noise_sd=1.0, inducing=x[:size])
    maximize_evidence(start, x[:20], y[:20])  # Loads the optimiser.
    taken, tuned = seconds(lambda: maximize_evidence(start, x, y))
    return taken, tuned.log_evidence(x, y)


def inducing_tuning():
    root = Path(__file__).parent.parent
    archive = subprocess.run(
        ["git", "archive", NUMERICAL_GRADIENTS, "analytic"], cwd=root, check=True, capture_output=True
    )
    with tempfile.TemporaryDirectory() as earlier, tarfile.open(fileobj=io.BytesIO(archive.stdout)) as files:
        files.extractall(earlier, filter="data")
        for sizes in (20_000, 1, 50), (10_000, 3, 200):
            (ours, our_evidence), (theirs, their_evidence) = (
                json.loads(python(__file__, "--inducing", *sizes, env=os.environ | {"PYTHONPATH": str(path)})[1])
                for path in (root, earlier)
            )
            assert our_evidence >= their_evidence - 0.01
            work = "Tuning inducing points: {:,} rows, {} in x, {} points".format(*sizes)
            yield Row(work, "Itself with numerical gradients", ours, theirs, 3)


def linear_tuning():
    from sklearn.linear_model import BayesianRidge

    start = LinearModel(basis=bases.Identity(intercept=False), prior_sd=1.0, noise_sd=1.0)
    peer = BayesianRidge(alpha_1=0, alpha_2=0, lambda_1=0, lambda_2=0, fit_intercept=False)
    for count, width, target in (200, 10, 2), (10_000, 30, 2), (1_000_000, 50, 4), (20_000, 500, 3):
        rng = np.random.default_rng(2)
        x = rng.normal(size=(count, width))
        y = x @ rng.normal(size=width) + rng.normal(size=count)

        def ours(x=x, y=y):
            summary = start.summarize(x, y)
            return maximize_evidence(start, summary).condition_on(summary).weights.mean

        times, (mean, fitted) = side_by_side(ours, lambda x=x, y=y: peer.fit(x, y), budget=3.0)
        np.testing.assert_allclose(mean, fitted.coef_, atol=1e-5)
        yield Row(f"Linear fit with tuning, {count:,} × {width}", "BayesianRidge", *times, target)


PARTS = gp_tuning, hilbert_tuning, inducing_tuning, linear_tuning

if __name__ == "__main__":
    if sys.argv[1:2] == ["--inducing"]:
        print(json.dumps(tune_inducing_points(*map(int, sys.argv[2:]))))
    else:
        print(HEADER)
        for part in PARTS:
            for row in part() if part.__name__ in sys.argv[1:] or len(sys.argv) == 1 else ():
                print(row, flush=True)
