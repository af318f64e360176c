"""Right models pass every check by algebra, and the report says what those left out."""

from contextlib import suppress
from dataclasses import replace

import numpy as np
import pandas as pd
import polars as pl
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import stats

import compare
from analytic import (
    GaussianProcess,
    HilbertGP,
    HyperpriorModel,
    InducingPointGP,
    LinearModel,
    SingularError,
    UnknownNoiseModel,
    bases,
    kernels,
    priors,
)
from analytic.models.base import KnownNoiseModel
from compare.running.routes.case import Inputs
from compare.running.routes.hyperpriors import _total_mass
from compare.running.routes.margins import Margins
from compare.running.routes.reference import without_own_row
from compare.running.run import run_study
from compare.running.twins import twin_of
from compare.studies import bundled
from compare.studies.files import read_study
from mcmc.models import approximate, gp
from mcmc.models.base import Rows

LINEAR = LinearModel(basis=bases.Polynomial(degree=3), prior_sd=2.0, noise_sd=0.2)
GP = GaussianProcess(kernel=kernels.Matern32(lengthscale=0.3), noise_sd=0.2)
SPARSE = InducingPointGP(kernel=GP.kernel, noise_sd=0.2, inducing=[0, 0.3, 0.6, 1], mean=0.5)
WAVES = HilbertGP(kernel=GP.kernel, noise_sd=0.2, size=10, center=0.5, half_width=1.5, mean=0.5)


@pytest.mark.parametrize("name", ["co2", "linear-as-gp", "polynomial-9", "unknown-noise", "inducing-points", "hilbert"])
def test_bundled_studies_leave_no_number_unchecked(name):
    report = run_study(read_study(bundled.path(name)))
    assert report, str(report)
    assert not report.scope.not_checked
    assert all(check.method for check in report.checks if check.status == "passed")
    assert "pm." in report.scope.model


def test_hard_inputs_never_disagree(hard_input):
    model, data, case = hard_input
    report = compare.run(model, **data, at=case["x_new"])
    assert report.verdict != "disagree", str(report)


@pytest.mark.parametrize(
    "model",
    [
        LINEAR.replace(prior_cov=np.eye(4) + 0.5, prior_mean=0.3),
        LINEAR.condition([0.1, 0.5], [1.0, 0.0]),
        UnknownNoiseModel.flat(basis=bases.Identity(), on="sd"),
        GP.condition([0.1, 0.5], [1.0, 0.0]),
        GP.replace(mean=2.0, mean_sd=3.0, solver="state_space"),
        SPARSE,
        SPARSE.replace(method="fitc"),
    ],
)
def test_other_priors_agree_with_a_noise_for_each_row(model, curve, rng):
    report = compare.run(model, *curve, noise_sd=rng.uniform(0.1, 0.4, 15), at=[0.3, 1.2])
    assert report, str(report)
    assert not report.scope.not_checked


@pytest.mark.parametrize("model", [GP, SPARSE, WAVES])
def test_beyond_pymcs_reach_a_gp_is_checked_on_all_rows_and_its_evidence_is_marked(model, rng, monkeypatch):
    for module in (gp, approximate):
        monkeypatch.setattr(module, "MARGINAL_ROWS", 20)
    x = rng.uniform(0, 1, 150)
    report = compare.run(model, x, np.sin(6 * x) + rng.normal(0, 0.2, 150), at=[0.3, 1.2])
    checks = {check.name: check for check in report.checks}
    assert report, str(report)
    assert checks["All rows: function"].status == checks["All rows: evidence"].status == "passed"
    assert checks["Evidence"].measures["rows_in_all"] == 150
    assert "of the 150 rows" in report.scope.not_checked["log_evidence"]


@pytest.mark.parametrize("count", [3, 4, 5])
def test_tails_too_heavy_for_a_mean_or_an_sd_are_no_false_alarm(count, curve):
    x, y = curve
    assert compare.run(UnknownNoiseModel.flat(basis=bases.Identity()), x[:count], y[:count], at=[0.5])


def test_a_row_that_alone_decides_a_weight_has_no_score_on_either_side(rng):
    x = np.column_stack([rng.normal(size=12), np.arange(12) == 4])
    report = compare.run(UnknownNoiseModel.flat(basis=bases.Identity()), x, rng.normal(size=12))
    assert report, str(report)
    assert report.record["leave_one_out"]["rows"] == 11
    assert not report.scope.not_checked


def test_inputs_are_named_by_their_values_with_digits_enough_to_differ():
    study = read_study(bundled.path("line"))
    for at, names in (([0.688, 0.0909091], ["0.688", "0.0909"]), ([1.7e9, 1.7e9 + 60], ["1700000000", "1700000100"])):
        assert Inputs.of(replace(study, at={"x": np.array(at)}), 30).labels("f") == [f"f(x = {n})" for n in names]


def test_the_source_that_is_shown_holds_the_priors_numbers():
    for name, numbers in (("beta-binomial", "alpha=2.0, beta=2.0"), ("hyperprior-linear", "shape=2.0, rate=0.1")):
        study = read_study(bundled.path(name))
        assert numbers in twin_of(study.model).source(Rows(*study.data.train))


def test_a_users_own_basis_is_said_to_be_unchecked(curve):
    report = compare.run(LINEAR.replace(basis=bases.Custom(function=np.cos)), *curve)
    assert report
    assert any("your own function" in limit for limit in report.scope.limits)


def test_with_a_users_draws_no_exact_number_counts_as_checked(rng):
    study = read_study(bundled.path("line"))
    weights = study.model.condition(*study.data.train[:2]).weights
    report = run_study(replace(study, draws={"w": weights.sample(4000, rng).reshape(4, 1000, 2)}))
    assert report
    assert {"log_evidence", "estimates", "leave_one_out", "bands"} == set(report.scope.not_checked)


@settings(max_examples=10)
@given(seed=st.integers(0, 1000), df=st.sampled_from([np.inf, 9.0]))
def test_dividing_out_a_row_is_conditioning_on_the_others(seed, df):
    """The targets are jointly Gaussian or t, so the textbook's partitioned matrix gives each one's conditional."""
    rng, count = np.random.default_rng(seed), 5
    factor, noise, y = rng.normal(size=(count, 3)), rng.uniform(0.1, 1, count), rng.normal(size=count)
    prior = factor @ factor.T
    total = prior + np.diag(noise)
    gain = np.linalg.solve(total, prior).T
    learnt = 1.0 if np.isinf(df) else (df + y @ np.linalg.solve(total, y)) / (df + count)
    zero = np.zeros(count)
    fitted = Margins(gain @ y, learnt * np.diag(prior - gain @ prior), zero, zero, df + count)
    found = without_own_row(fitted, y, learnt * noise)

    def joint(kept):
        return stats.multivariate_t(shape=total[np.ix_(kept, kept)], df=df).logpdf(y[kept])

    expected = [joint(np.arange(count)) - joint(np.delete(np.arange(count), row)) for row in range(count)]
    np.testing.assert_allclose(stats.t(found.df, found.mean, found.scale).logpdf(y), expected, atol=1e-9)


@pytest.mark.parametrize("frame", [pd.DataFrame, pl.DataFrame])
def test_a_frames_names_reach_the_report(frame, rng):
    table = frame({"dose": rng.normal(size=12), "site": list("abc") * 4, "effect": rng.normal(size=12)})
    model = LinearModel(basis=bases.Identity(), prior_sd=1.0, noise_sd=1.0)
    report = compare.run(model, table[["dose", "site"]], table["effect"], at=frame({"site": ["b"], "dose": [0.0]}))
    assert report
    assert [row["parameter"] for row in report.record["estimates"]] == ["intercept", "dose", "site[b]", "site[c]"]
    assert report.record["target"] == "effect"


def leave_prior_out(patch):
    def condition(self, x, y, noise_sd=None):
        return self.replace(prior_sd=np.inf).condition_on(self.summarize(x, y))

    patch.setattr(LinearModel, "condition", condition)


def leave_noise_out(patch):
    patch.setattr(KnownNoiseModel, "predictive", lambda self, x, noise_sd=None: self.function(x))


def bend_kernel(patch):
    right = kernels.Matern32.block
    patch.setattr(kernels.Matern32, "block", lambda self, a, b: right(self, 1.001 * a, 1.001 * b))


def bend_basis(patch):
    right = bases.Polynomial.columns
    patch.setattr(bases.Polynomial, "columns", lambda self, x: right(self, x * 1.0001))


def shift_evidence(patch):
    right = LinearModel.log_normaliser
    patch.setattr(LinearModel, "log_normaliser", lambda self, summary: right(self, summary) + 1e-4)


@pytest.mark.parametrize(
    ("model", "plant", "cause"),
    [
        (LINEAR, leave_prior_out, "prior left out"),
        (LINEAR, leave_noise_out, "noise left out"),
        (LINEAR, bend_basis, None),
        (LINEAR, shift_evidence, "wrong normaliser"),
        (GP, leave_noise_out, "noise left out"),
        (GP, bend_kernel, None),
    ],
)
def test_a_textbook_slip_disagrees_and_is_named_if_it_has_a_name(model, plant, cause, curve, monkeypatch):
    plant(monkeypatch)
    report = compare.run(model, *curve, at=[0.2, 0.9, 1.3])
    assert (report.verdict, report.cause) == ("disagree", cause), str(report)
    assert "leave_one_out" in report.scope.not_checked


def test_a_period_with_many_modes_is_no_false_alarm():
    x = np.linspace(0, 1, 8)
    inner = GaussianProcess(kernel=kernels.Periodic(), noise_sd=0.1)
    model = HyperpriorModel(model=inner, priors={"kernel.period": priors.LogNormal(median=0.3, log_sd=0.3)})
    mass = _total_mass(model.condition(x, np.sin(18 * x)))
    assert abs(mass.claimed - 1) > 0.1  # The plain grid falls between the modes, and must know it.
    assert mass.excess <= 1


def test_an_evidence_that_rounding_hides_is_marked(rng):
    x = rng.uniform(0, 1, 30)
    kernel = kernels.RBF(amplitude=8000.0, lengthscale=3.0)
    model = InducingPointGP(kernel=kernel, noise_sd=0.2, mean_sd=25000.0, inducing=np.linspace(0, 1, 23))
    report = compare.run(model, x, 2500 * (x + np.sin(6 * x)), at=[0.4])
    assert report.verdict != "disagree", str(report)
    assert "Rounding could hide" in report.scope.not_checked["log_evidence"]


def test_the_vfe_twins_own_evidence_is_the_bound(curve):
    found = compare.derive(compare.pymc_model(SPARSE, *curve))
    assert found.log_evidence == pytest.approx(SPARSE.log_evidence(*curve), abs=1e-6)


@pytest.mark.parametrize(("origin", "has_hyperprior"), [(4e11, False), (-9e11, False), (5e12, True)])
def test_targets_whose_last_digit_shows_beside_the_noise_are_no_false_alarm(origin, has_hyperprior, rng):
    x = rng.uniform(0, 1, 8)
    model = LinearModel(basis=bases.Polynomial(degree=1), prior_mean=[origin, 0], prior_sd=10.0, noise_sd=1.0)
    if has_hyperprior:
        model = HyperpriorModel(model=model, priors={"noise_sd": priors.HalfNormal(scale=3.0)})
    report = compare.run(model, x, origin + x + rng.normal(size=8))
    assert report.verdict != "disagree", str(report)
    assert report.scope.not_checked


@pytest.mark.parametrize("y", [[0, 1, 2, 10], [0.1, 0.2, 0.3, 0.4, 0.5, 0.6, 1.5], [5, 5, 5, 5, 6]])
def test_the_one_row_off_a_perfect_line_has_no_score_on_either_side(y):
    report = compare.run(UnknownNoiseModel.flat(basis=bases.Identity()), np.arange(len(y)), y)
    assert report, str(report)
    assert report.record["leave_one_out"]["rows"] == len(y) - 1
    assert f"Those scores omit row {len(y)}," in " ".join(str(report).split())


def test_a_line_saved_with_too_few_digits_to_be_perfect_is_no_false_alarm():
    x, model = np.arange(1.0, 7.0), UnknownNoiseModel.flat(basis=bases.Identity())
    wobble = np.array([1, -1, 0, 0, -1, 1]) / 2  # No line fits any of it, and it is just over what counts as rounding.
    report = compare.run(model, x, x + 9 * np.finfo(float).eps * np.linalg.norm(x) * wobble)
    assert report.verdict == "inconclusive", str(report)


@pytest.mark.parametrize(
    ("kernel", "x", "y"),
    [
        (kernels.Matern52(amplitude=1.4, lengthscale=0.3), [0, 2, 2, 0, 2, 0], [0, 2, 2, 1000, 2, 0]),
        (kernels.RBF(amplitude=249.0, lengthscale=394.0), np.linspace(-1, 1, 6), [-1, -0.6, -0.2, 0.2, 0.6, 1001]),
    ],
)
def test_an_outlier_under_a_tiny_noise_is_no_false_alarm(kernel, x, y):
    report = compare.run(GaussianProcess(kernel=kernel, noise_sd=1e-4, mean=167.0, mean_sd=372.0), x, y)
    assert report.verdict == "inconclusive", str(report)


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("shape", [0.001, 0.1])
def test_limits_beyond_pymcs_t_are_marked(shape):
    model = UnknownNoiseModel(basis=bases.Identity(), prior_sd=np.inf, shape=shape, scale=1.0)
    report = compare.run(model, [-1, 1], [-1, 3])
    assert report.verdict != "disagree", str(report)
    assert "estimates" in report.scope.not_checked


@pytest.mark.parametrize("lengthscale", [1000.0, 3000.0])
def test_a_gp_whose_noise_is_at_its_kernels_rounding_is_inconclusive_or_refused(lengthscale):
    x = np.linspace(-1, 1, 12)
    model = GaussianProcess(kernel=kernels.Matern52(lengthscale=lengthscale), noise_sd=3.3e-8, mean_sd=0.001)
    with suppress(SingularError):  # Which of the two depends on the processor's last digits.
        assert compare.run(model, x, x / 2000).verdict == "inconclusive"
