"""Tuning a linear model's prior and noise."""

import numpy as np
import pytest
from scipy import integrate, optimize, stats

from analytic import InputError, LinearModel, bases, maximize_evidence
from analytic.tuning.linear import widest_likely_prior

BUMPS = bases.Gaussian(centers=np.linspace(0, 1, 9), width=0.15)


@pytest.mark.parametrize("basis", [BUMPS, bases.Polynomial(degree=9), bases.Fourier(order=2, period=1.0)])
@pytest.mark.parametrize("fixed", [(), ("noise_sd",), ("prior_sd",)])
@pytest.mark.parametrize("first", [1.0, np.inf])
def test_tuning_reaches_the_maximum_that_a_blind_search_finds(curve, basis, fixed, first):
    sds = [first] + [2.0] * (len(basis.names(["x"])) - 1)
    model = LinearModel(basis=basis, prior_mean=0.1, prior_sd=sds, noise_sd=0.5)
    summary = model.summarize(*curve)

    def loss(logs):
        moved = {"prior_sd": model.prior_sd * np.exp(logs[0]), "noise_sd": 0.5 * np.exp(logs[1])}
        return -model.replace(**{k: v for k, v in moved.items() if k not in fixed}).log_normaliser(summary)

    best = optimize.minimize(loss, [0, 0], method="Nelder-Mead", options={"fatol": 1e-10, "xatol": 1e-7})
    tuned = maximize_evidence(model, *curve, fixed=fixed)
    assert tuned.log_normaliser(summary) >= -best.fun - 1e-7
    assert all(np.array_equal(tuned.value_at(path), model.value_at(path)) for path in fixed)


def test_with_flat_weights_the_noise_is_that_of_least_squares(curve):
    x, y = curve
    model = LinearModel(basis=bases.Identity(), prior_sd=np.inf, noise_sd=1.0)
    squares = np.polyfit(x, y, 1, full=True)[1][0]
    assert maximize_evidence(model, x, y).noise_sd == pytest.approx(np.sqrt(squares / 13))
    with pytest.raises(InputError, match="names nothing"):
        maximize_evidence(model, x, y, fixed=["noise"])


def test_the_widest_likely_prior_is_the_upper_point_of_the_posterior(rng):
    x, y = rng.normal(size=(12, 3)), rng.normal(size=12)
    model = LinearModel(basis=bases.Identity(intercept=False), prior_sd=1.0, noise_sd=1.0)
    found = widest_likely_prior(model, model.summarize(x, y), ["noise_sd"]).prior_sd

    def density(sd):
        return stats.halfcauchy.pdf(sd) * stats.multivariate_normal(cov=sd**2 * x @ x.T + np.eye(12)).pdf(y)

    below, above = (integrate.quad(density, *ends, epsabs=0, epsrel=1e-4)[0] for ends in ((0, found), (found, 300)))
    assert below / (below + above) == pytest.approx(0.9, abs=0.01)
