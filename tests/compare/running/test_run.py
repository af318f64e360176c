"""compare.run and compare.sample, with NUTS."""

import json

import numpy as np
import pytest
from scipy import stats

import compare
from analytic import (
    GaussianProcess,
    HilbertGP,
    HyperpriorModel,
    InputError,
    LinearModel,
    bases,
    equivalent_kernel,
    kernels,
    priors,
)
from compare.running.run import run_study
from compare.studies import bundled
from compare.studies.files import read_study
from mcmc.sampling import Sample, Sampler

LINEAR = LinearModel(basis=bases.Identity(), prior_sd=2.0, noise_sd=0.2)
GP = GaussianProcess(kernel=kernels.Matern32(lengthscale=0.3), noise_sd=0.2)


# Each compiles a model of its own. The others go by algebra alone in the routes' tests, and CI samples them all.
@pytest.mark.parametrize("name", ["line", "beta-binomial"])
def test_bundled_studies_agree_with_every_number_checked(name):
    report = run_study(read_study(bundled.path(name)))
    assert report, str(report)
    assert not report.scope.not_checked
    assert all(check.method for check in report.checks if check.status == "passed")
    assert "pm." in report.scope.model


def test_a_broken_sampler_is_blamed_when_the_algebra_holds(curve, monkeypatch):
    right = Sampler.__call__

    def shrunk(self, run, **settings):
        sample = right(self, run, **settings)
        return Sample({"w": 0.9 * sample.values["w"]}, sample.diverging)

    monkeypatch.setattr(Sampler, "__call__", shrunk)
    report = compare.run(LINEAR, *curve, at=[0.5])
    assert report.verdict == "disagree"
    assert "sampler" in report.diagnosis[0]
    assert len(report.record["sampling"]["runs"]) == 2  # Confirmed on fresh chains.


def test_a_small_budget_is_inconclusive_and_says_what_would_settle_it(curve):
    report = compare.run(LINEAR, *curve, max_draws=4000)
    assert report.verdict == "inconclusive"
    assert not report
    assert "would settle it" in report.headline


def test_a_partly_flat_prior_agrees_though_one_row_is_far_more_precise_than_the_rest(capfd):
    """Started far from that row, nutpie's low-rank adaptation crashes on three chains in ten."""
    x, noise_sd = np.arange(8.0), [0.05, 0.05, 2, 0.4, 0.001, 2, 0.4, 30]
    model = LINEAR.replace(prior_sd=[np.inf, 10], prior_mean=[0, 1])
    assert compare.run(model, x, 1 + x / 2, noise_sd=noise_sd, at=[0.3, 9])
    for seed in range(5):
        compare.sample(model, x, 1 + x / 2, noise_sd=noise_sd, draws=10, tune=50, seed=seed)
    assert not capfd.readouterr().err


def test_a_gp_agrees_and_names_its_inputs_and_its_jitter(curve):
    report = compare.run(GP, *curve, at=[0.3, 1.2])
    assert report
    assert 0 < report.record["latent"]["jitter"] < 1e-4 * 0.2**2
    assert "f(x = 0.3)" in report._repr_html_()


def test_timestamps_and_a_distant_target_agree(rng):
    x = 1.7e9 + rng.uniform(0, 1000, 30)
    y = 1e9 + 1e3 * (x - 1.7e9) + rng.normal(0, 1e5, 30)
    assert compare.run(LINEAR.replace(prior_sd=np.inf, noise_sd=1e5), x, y, at=x[:2])


def test_with_many_rows_the_identity_takes_all_and_nuts_says_which_it_took(rng):
    is_rare = np.arange(5000) == 7  # Evenly spaced rows would miss it.
    report = compare.run(LINEAR, 1.0 * is_rare, 3 * is_rare + rng.normal(0, 0.2, 5000), at=[1.0])
    checks = {check.name: check for check in report.checks}
    assert report
    assert "rows" not in checks["Identity"].measures
    assert checks["Draws: function"].summary.startswith("On 1,001 of the 5,000 rows.")
    assert any("1,001 of the 5,000 rows" in limit for limit in report.scope.limits)
    assert not report.scope.not_checked


def test_hyperpriors_agree_and_say_what_was_not_checked(curve):
    model = HyperpriorModel(model=LINEAR, priors={"noise_sd": priors.HalfNormal(scale=1.0)})
    report = compare.run(model, *curve, at=[0.5])
    assert report
    assert {"leave_one_out", "plug_in"} <= set(report.scope.not_checked)
    assert not {"log_evidence", "estimates"} & set(report.scope.not_checked)


@pytest.mark.parametrize("model", [LINEAR, GP])
def test_the_equivalent_kernel_is_the_covariance_of_nuts_draws(model, curve):
    x, y = curve
    draws = compare.sample(model, x, y, at=x, draws=4000)["f"].reshape(-1, len(x))
    exact = equivalent_kernel(model, x, x)
    scale = np.sqrt(np.outer(exact.diagonal(), exact.diagonal()))
    np.testing.assert_allclose(np.cov(draws.T) / 0.2**2 / scale, exact / scale, atol=0.08)


def test_pymcs_own_sampler_is_an_option(curve):
    model = LinearModel(basis=bases.Identity(), prior_sd=1.0, noise_sd=0.5)
    draws = compare.sample(model, *curve, sampler="pymc", chains=2, draws=2000)
    assert compare.check_draws({"w": model.condition(*curve).weights}, draws)


def test_the_record_is_strict_json_and_matches_an_independent_evidence(curve):
    x, y = curve
    record = json.loads(json.dumps(compare.run(LINEAR, x, y, at=[0.5]).record, allow_nan=False))
    design = np.vander(x, 2, increasing=True)
    expected = stats.multivariate_normal(cov=4 * design @ design.T + 0.04 * np.eye(15)).logpdf(y)
    assert (record["format"], record["verdict"], record["rows_used"]) == (1, "agree", 15)
    assert record["log_evidence"] == pytest.approx(expected, abs=1e-9)
    assert record["elpd_loo"]["psis"] == pytest.approx(record["elpd_loo"]["exact"], rel=0.05)


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"x": [0, np.nan], "y": [1, 2]}, r"x\[1\] is NaN"),
        ({"x": [0, 1], "y": [1, 2, 3]}, "2 rows but y has 3"),
        ({"x": [0, 1], "y": [1, 2], "noise_sd": -1}, "must be positive"),
        ({"x": [0, 1], "y": [1, 2], "at": [[1, 2]]}, "at has the columns"),
        ({"x": [], "y": []}, "no rows"),
        ({"x": [0, 1], "y": [1, 2], "sampler": "stan"}, "nutpie"),
    ],
)
def test_bad_input_is_named(arguments, message):
    with pytest.raises(InputError, match=message):
        compare.run(LINEAR, **arguments)


@pytest.mark.parametrize("entry", [compare.sample, compare.pymc_model])
@pytest.mark.parametrize(
    ("model", "message"),
    [
        (LINEAR.replace(prior_sd=[1.0, np.inf, 2.0]), "is for 3 weights"),
        (GP.replace(kernel=kernels.RBF(lengthscale=[1.0, 2.0])), "has 2 entries"),
        (HilbertGP(kernel=GP.kernel, noise_sd=0.2, size=5, center=0.0, half_width=0.5), "outside the box"),
        (HilbertGP(kernel=GP.kernel, noise_sd=0.2, size=5, center=0.0, half_width=2).condition([0], [1]), "seen data"),
    ],
)
def test_a_model_that_does_not_fit_its_data_is_refused_before_pymc_sees_it(entry, model, message, curve):
    with pytest.raises(InputError, match=message):
        entry(model, *curve)
