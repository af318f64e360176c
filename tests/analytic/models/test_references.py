"""Answers that others computed: at 100 digits, by NIST, and by Stan."""

import json

import numpy as np
import pytest
from numpy.testing import assert_allclose

from analytic import GaussianProcess, HyperpriorModel, LinearModel, UnknownNoiseModel, bases, kernels, priors

NIST = ["Norris", "Pontius", "NoInt1", "NoInt2", "Filip", "Longley", *(f"Wampler{i}" for i in range(1, 6))]


def test_hard_inputs(hard_input):
    model, data, case = hard_input
    function, expected, tolerance = (
        model.condition(**data).function(case["x_new"]),
        case["expect"],
        10 * case["tolerance"],
    )
    assert_allclose(function.mean, expected["mean"], rtol=tolerance)
    assert_allclose(function.sd, expected["sd"], rtol=tolerance)
    assert_allclose(model.log_evidence(**data), expected["log_evidence"], rtol=tolerance)


def digits(found, certified):
    return -np.log10(max(np.max(np.abs(found / certified - 1)), 1e-15))


@pytest.mark.parametrize("name", NIST)
def test_nist_within_a_digit_of_scaled_qr(outside_cases, name):
    case = json.loads((outside_cases / "nist" / f"{name}.json").read_text())
    x, y, coef, coef_sd, noise = (np.array(case[k], float) for k in ("x", "y", "coef", "coef_sd", "residual_sd"))
    basis = bases.Polynomial(degree=case.get("degree", 1), intercept=case["intercept"])
    weights = LinearModel(basis=basis, prior_sd=np.inf, noise_sd=noise or 1.0).condition(x, y).weights
    norms = np.linalg.norm(basis(x), axis=0)
    q, r = np.linalg.qr(basis(x) / norms)
    assert digits(weights.mean, coef) >= max(
        digits(np.linalg.solve(r, q.T @ y) / norms, coef) - 1, 6.5 * (name == "Filip")
    )
    if noise:
        reference = digits(noise * np.linalg.norm(np.linalg.inv(r), axis=1) / norms, coef_sd)
        assert digits(weights.sd, coef_sd) >= reference - 1


def load(outside_cases, name):
    folder = outside_cases / "posteriordb"
    table = np.loadtxt(folder / f"{name}.csv", delimiter=",", skiprows=1)
    return table[:, 1:], table[:, 0], json.loads((folder / f"{name}.json").read_text())["parameters"]


def assert_within_four_errors(means, sds, reference):
    for mean, sd, stan in zip(means, sds, reference.values(), strict=True):
        assert abs(mean - stan["mean"]) < 4 * stan["mcse_mean"]
        assert abs(sd - stan["sd"]) < 4 * stan["mcse_sd"]


@pytest.mark.parametrize(
    "name",
    [
        "earnings-earn_height",
        "kidiq_with_mom_work-kidscore_mom_work",
        "mesquite-logmesquite",
        "mesquite-logmesquite_logvolume",
    ],
)
def test_stan_under_flat_priors(outside_cases, name):
    x, y, reference = load(outside_cases, name)
    posterior = UnknownNoiseModel.flat(basis=bases.Identity(), on="sd").condition(x, y)
    sigma = np.sqrt(posterior.noise_variance.ppf((np.arange(100_000) + 0.5) / 100_000))
    assert_within_four_errors([*posterior.weights.mean, sigma.mean()], [*posterior.weights.sd, sigma.std()], reference)


def test_stan_with_a_half_cauchy_on_the_noise(outside_cases):
    x, y, reference = load(outside_cases, "kidiq-kidscore_momiq")
    line = LinearModel(basis=bases.Identity(), prior_sd=np.inf, noise_sd=1.0)
    posterior = HyperpriorModel(model=line, priors={"noise_sd": priors.HalfCauchy(scale=2.5)}).condition(x, y)
    weights, sigma = posterior.weights, posterior.hyperparameters["noise_sd"]
    assert_within_four_errors([*weights.mean, sigma.mean()], [*weights.sd, sigma.std()], reference)


def test_stan_with_three_hyperpriors(outside_cases):
    x, y, reference = load(outside_cases, "gp_pois_regr-gp_regr")
    hyperpriors = {
        "kernel.lengthscale": priors.Gamma(shape=25, rate=4),
        "kernel.amplitude": priors.HalfNormal(scale=2),
        "noise_variance": priors.HalfNormal(scale=1),
    }
    model = HyperpriorModel(model=GaussianProcess(kernel=kernels.RBF(), noise_sd=1.0), priors=hyperpriors)
    found = model.condition(x, y).hyperparameters.values()
    assert_within_four_errors([h.mean() for h in found], [h.std() for h in found], reference)
