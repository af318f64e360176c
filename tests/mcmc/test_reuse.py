"""Compiled code is shared between models that differ only in their data, and between no others."""

from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytensor
import pytest

import compare
from analytic import GaussianProcess, LinearModel, UnknownNoiseModel, bases, kernels
from mcmc.reuse import fingerprint

LINE = LinearModel(basis=bases.Identity(), prior_sd=2.0, noise_sd=0.2)
GP = GaussianProcess(kernel=kernels.RBF(), noise_sd=0.2)
X, Y = np.linspace(0, 1, 6), np.arange(6.0)


def of(model, x=X, y=Y):
    return fingerprint(compare.pymc_model(model, x, y))


def test_other_data_leave_the_fingerprint_alone():
    assert of(LINE) == of(LINE.replace(prior_sd=0.1, prior_mean=3.0, noise_sd=5.0), X[:3], -Y[:3])
    assert of(LINE.replace(prior_sd=[np.inf, 1.0])) == of(LINE.condition(X, Y))
    assert of(GP) == of(GP, X, -Y)


@pytest.mark.parametrize(
    ("first", "second"),
    [
        (LINE, LINE.replace(basis=bases.Polynomial(degree=2))),
        (LINE, LINE.replace(prior_sd=np.inf)),
        (LINE.condition(X, Y), LINE.replace(basis=bases.Polynomial(degree=2)).condition(X, Y)),
        (UnknownNoiseModel.flat(basis=LINE.basis), UnknownNoiseModel.flat(basis=LINE.basis).replace(shape=1, scale=1)),
        (GP, GP.replace(kernel=kernels.RBF(lengthscale=1 + 1e-12))),
        (GP, GP.replace(kernel=kernels.Matern52())),
        (GP, GP.replace(mean=1.0)),
    ],
)
def test_anything_else_changes_it(first, second):
    assert of(first) != of(second)


def test_draws_do_not_depend_on_what_was_sampled_before():
    first = compare.sample(LINE, X, Y, draws=20, seed=3)
    compare.sample(LINE.replace(prior_mean=50.0, noise_sd=3.0), X[:4], 9 * Y[:4], draws=20)
    np.testing.assert_array_equal(compare.sample(LINE, X, Y, draws=20, seed=3)["y_new"], first["y_new"])


def test_threads_that_share_compiled_code_keep_their_own_data():
    def weights(shift):
        return compare.sample(LINE, X, Y + shift, draws=300, chains=1)["w"]

    alone = [weights(shift) for shift in range(4)]
    compiler = pytensor.config.cxx
    with ThreadPoolExecutor(4) as pool:
        np.testing.assert_array_equal(list(pool.map(weights, range(4))), alone)
    assert pytensor.config.cxx == compiler
