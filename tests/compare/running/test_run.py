"""compare.run: right models agree, and faults planted in the exact side do not."""

import json

import numpy as np
import pandas as pd
import polars as pl
import pytest
from scipy import stats

import compare
from analytic import (
    GaussianProcess,
    HyperpriorModel,
    InducingPointGP,
    InputError,
    LinearModel,
    UnknownNoiseModel,
    bases,
    kernels,
    priors,
)
from analytic.models.base import KnownNoiseModel
from analytic.solvers import dense
from compare.running.run import run_study
from compare.studies import bundled
from compare.studies.files import read_study

LINEAR = LinearModel(basis=bases.Polynomial(degree=3), prior_sd=2.0, noise_sd=0.2)
GP = GaussianProcess(kernel=kernels.Matern32(lengthscale=0.3), noise_sd=0.2)


# Each of the other studies compiles a model of its own. CI runs them all.
@pytest.mark.parametrize("name", [*bundled.DEFAULT, "beta-binomial", "hyperprior-linear"])
def test_bundled_studies_agree(name):
    assert run_study(read_study(bundled.path(name)))


def test_hard_inputs_never_disagree(hard_input):
    model, data, case = hard_input
    report = compare.run(model, **data, at=case["x_new"])
    assert report.verdict != "disagree", str(report)


def leave_prior_out(patch):
    patch.setattr(
        LinearModel,
        "condition",
        lambda self, x, y, noise_sd=None: self.replace(prior_sd=np.inf).condition_on(self.summarize(x, y)),
    )


def leave_noise_out(patch):
    patch.setattr(KnownNoiseModel, "predictive", lambda self, x, noise_sd=None: self.function(x))


def bend_kernel(patch):
    right = kernels.Matern32._correlation
    patch.setattr(kernels.Matern32, "_correlation", lambda self, r2: right(self, 1.001 * r2))


def bend_basis(patch):
    right = bases.Polynomial.columns
    patch.setattr(bases.Polynomial, "columns", lambda self, x: right(self, x * 1.0001))


def shift_linear_evidence(patch):
    right = LinearModel.log_normaliser
    patch.setattr(LinearModel, "log_normaliser", lambda self, summary: right(self, summary) + 1e-4)


def shift_gp_evidence(patch):
    right = dense.DenseSolution.log_evidence.fget
    patch.setattr(dense.DenseSolution, "log_evidence", property(lambda self: right(self) + np.log(2 * np.pi) / 2))


@pytest.mark.parametrize(
    ("model", "plant", "cause"),
    [
        (LINEAR, leave_prior_out, "prior left out"),
        (LINEAR, leave_noise_out, "noise left out"),
        (LINEAR, bend_basis, None),
        (LINEAR, shift_linear_evidence, "wrong normaliser"),
        (GP, leave_noise_out, "noise left out"),
        (GP, bend_kernel, None),
        (GP, shift_gp_evidence, "wrong normaliser"),
    ],
)
def test_a_planted_fault_disagrees(model, plant, cause, curve, monkeypatch):
    plant(monkeypatch)
    report = compare.run(model, *curve, at=[0.2, 0.9, 1.3])
    assert (report.verdict, report.cause) == ("disagree", cause), str(report)


def test_a_broken_sampler_is_blamed_when_the_algebra_holds(curve, monkeypatch):
    from mcmc.sampling import Sample
    from mcmc.weights import WeightSampler

    right = WeightSampler.__call__

    def shrunk(self, run):
        sample = right(self, run)
        return Sample({"w": 0.9 * sample.values["w"]}, sample.diverging)

    monkeypatch.setattr(WeightSampler, "__call__", shrunk)
    report = compare.run(LINEAR, *curve, at=[0.5])
    assert report.verdict == "disagree"
    assert "sampler" in report.diagnosis[0]
    assert len(report.record["sampling"]["runs"]) == 2  # Confirmed on fresh chains.


def test_a_small_budget_is_inconclusive_and_says_what_would_settle_it(curve):
    report = compare.run(LINEAR, *curve, max_draws=4000)
    assert report.verdict == "inconclusive"
    assert not report
    assert "would settle it" in report.headline


@pytest.mark.parametrize(
    "model",
    [
        LINEAR.replace(prior_sd=[np.inf, 1, 2, np.inf], prior_mean=[0, 1, -1, 0]),
        LINEAR.replace(prior_cov=np.eye(4) + 0.5, prior_mean=0.3),
        LINEAR.condition([0.1, 0.5], [1.0, 0.0]),
        LINEAR.replace(basis=bases.Custom(function=np.cos)),
        UnknownNoiseModel.flat(basis=bases.Identity(), on="sd"),
        GP.condition([0.1, 0.5], [1.0, 0.0]),
        GP.replace(mean=2.0, solver="state_space"),
        InducingPointGP(kernel=kernels.RBF(lengthscale=0.3), noise_sd=0.2, inducing=[0, 0.5, 1], method="fitc"),
    ],
)
def test_other_priors_agree_with_a_noise_for_each_row(model, curve, rng):
    assert compare.run(model, *curve, noise_sd=rng.uniform(0.1, 0.4, 15), at=[0.3, 1.2])


def test_many_rows_agree_and_the_report_says_what_was_compared(rng):
    x = rng.uniform(0, 1, 5000)
    report = compare.run(LINEAR, x, np.sin(6 * x) + rng.normal(0, 0.2, 5000), at=[0.5])
    assert report
    assert report.record["rows_used"] == 5000
    assert any("same likelihood" in note for note in report.notes)


def test_hyperpriors_on_a_gp_satisfy_the_identity(curve):
    model = HyperpriorModel(model=GP, priors={"kernel.lengthscale": priors.LogNormal(median=0.3, log_sd=0.5)})
    density = model.condition(*curve).log_density
    twin, evidence = compare.pymc_model(model, *curve), model.log_evidence(*curve)
    assert compare.check_posterior(
        lambda v: density({"kernel.lengthscale": v}), twin, log_evidence=evidence, sample=False
    )


def test_pymcs_own_sampler_is_an_option(curve):
    model = LinearModel(basis=bases.Identity(), prior_sd=1.0, noise_sd=0.5)
    draws = compare.sample(model, *curve, sampler="pymc", chains=2, draws=2000)
    assert compare.check_draws({"w": model.condition(*curve).weights}, draws)


def test_the_record_is_strict_json_and_matches_an_independent_evidence(curve):
    x, y = curve
    record = json.loads(json.dumps(compare.run(LINEAR, x, y, at=[0.5]).record, allow_nan=False))
    design = np.vander(x, 4, increasing=True)
    expected = stats.multivariate_normal(cov=4 * design @ design.T + 0.04 * np.eye(15)).logpdf(y)
    assert (record["format"], record["verdict"], record["rows_used"]) == (1, "agree", 15)
    assert record["log_evidence"] == pytest.approx(expected, abs=1e-9)
    assert record["elpd_loo"]["psis"] == pytest.approx(record["elpd_loo"]["exact"], abs=1.5)


@pytest.mark.parametrize("frame", [pd.DataFrame, pl.DataFrame])
def test_a_frames_names_reach_the_report(frame, rng):
    table = frame({"dose": rng.normal(size=12), "site": list("abc") * 4, "effect": rng.normal(size=12)})
    model = LinearModel(basis=bases.Identity(), prior_sd=1.0, noise_sd=1.0)
    report = compare.run(model, table[["dose", "site"]], table["effect"], at=frame({"site": ["b"], "dose": [0.0]}))
    assert report
    assert [row["parameter"] for row in report.record["estimates"]] == ["intercept", "dose", "site[b]", "site[c]"]
    assert report.record["target"] == "effect"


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
