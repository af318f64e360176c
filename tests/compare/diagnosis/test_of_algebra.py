import re

import numpy as np
import pymc as pm
import pytest
from generated_models import case
from gibbs_samplers import SAMPLERS
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import integrate, stats
from slip_corrections import judge

import compare
from analytic import Gaussian

Y = np.array([2.3, 3.1, 1.8, 2.9, 3.6, 2.2])


def diagnose(claim, build):
    with pm.Model() as model:
        build()
    report = compare.check_posterior(claim, model, sample=False)
    assert report.verdict == "disagree"
    return report


def unknown_variance():
    s2 = pm.InverseGamma("s2", 2.0, 1.0)
    pm.Normal("y", pm.Normal("mu", 0, (s2 / 2) ** 0.5), s2**0.5, observed=Y)


SCALE = 1 + (Y @ Y - Y.sum() ** 2 / 8) / 2
RIGHT = {"s2": stats.invgamma(5, scale=SCALE), "mu": lambda s2: stats.norm(Y.sum() / 8, (s2 / 8) ** 0.5)}


@pytest.mark.parametrize(
    ("changes", "expected"),
    [
        ({"s2": stats.invgamma(8, scale=SCALE)}, r"s2: shape 8, should be 5; scale is right\. What .* mu is right"),
        ({"s2": stats.gamma(5, scale=SCALE)}, r"s2: the family is wrong.* should be InverseGamma\(shape=5,"),
        (
            {"mu": lambda s2: stats.norm(Y.mean(), (s2 / 8) ** 0.5)},
            r"mu, given s2 = \S+: mean 2.65, should be 1.9875; sd is right",
        ),
        ({"s2": lambda s2: -9 * np.log(s2) - SCALE / s2}, r"s2: shape 8, should be 5; scale is right"),
        ({"mu": stats.t(10, Y.sum() / 8, (SCALE / 40) ** 0.5)}, r"mu, given s2 .*also says that .* are independent"),
    ],
)
def test_a_chain_is_corrected_in_its_own_parameters(changes, expected):
    assert re.match(expected, " ".join(diagnose(RIGHT | changes, unknown_variance).diagnosis))


def test_a_right_distribution_under_another_name_is_not_blamed():
    def log_joint(a, b):
        return stats.gamma.logpdf(a, 3) + stats.norm.logpdf(b)

    report = compare.check_posterior({"a": stats.erlang(3), "b": stats.norm(0, 2)}, log_joint)
    assert report.diagnosis[:2] == [
        "b: sd 2, should be 1 (half what was given); mean is right.",
        "What is claimed for a is right.",
    ]


@pytest.mark.filterwarnings("ignore:The Wishart distribution")
def test_a_wisharts_scale_should_be_the_inverse(rng):
    rows = rng.normal(2, 1, (8, 2))
    report = diagnose(
        {"L": stats.wishart(12, np.eye(2) + rows.T @ rows)},
        lambda: pm.MvNormal("y", np.zeros(2), tau=pm.Wishart("L", nu=4, V=np.eye(2)), observed=rows),
    )
    assert report.diagnosis[0].endswith("(the inverse of the matrix given); df is right.")


@pytest.mark.parametrize(
    ("claim", "build", "expected"),
    [
        (
            stats.norm(4 * Y.sum() / 25, 0.2),
            lambda: pm.Normal("y", pm.Normal("mu"), 4.0, observed=Y),
            "sd of y is a precision",
        ),
        (
            stats.gamma(7, scale=1 / (0.2 + Y.sum())),
            lambda: pm.Exponential("y", pm.Exponential("r", 5.0), observed=Y),
            "rate of r is a mean",
        ),
        (
            stats.norm(Y @ Y / (Y @ Y + 1), (Y @ Y + 1) ** -0.5),
            lambda: pm.Potential("fit", pm.logp(pm.Normal.dist(pm.Normal("w") * Y, 1), Y[:, None])),
            "in fit a column is broadcast",
        ),
    ],
)
def test_the_model_may_be_the_culprit(claim, build, expected):
    assert expected in diagnose(claim, build).diagnosis[0]


def test_independent_components_have_no_correlations_to_drop():
    y = np.array([2.0, 1.5, -1.8])
    report = diagnose(
        stats.norm(y - 0.25 * np.sign(y), 0.5),
        lambda: pm.Normal("y", pm.Laplace("b", 0, 1, shape=3), 0.5, observed=y),
    )
    assert report.cause is None
    assert report.diagnosis
    assert "Rounding" not in str(report)


@pytest.mark.parametrize(("exposure", "cause"), [(9.1, "prior left out"), (3.1, None)])
def test_a_potential_counts_as_likelihood(exposure, cause):
    def build():
        rate = pm.Gamma("rate", 2, 1)
        pm.Exponential("t", rate, observed=[0.5, 1.2, 0.3, 1.1])
        pm.Potential("censored", -6 * rate)

    assert diagnose(stats.gamma(5, scale=1 / exposure), build).cause == cause


def test_a_claim_off_the_models_surface_is_given_no_false_cause():
    assert diagnose(stats.beta([3, 5], [5, 3]), lambda: pm.Dirichlet("p", [3, 5])).cause is None


def test_rounding_is_suggested_where_the_normal_equations_lose_digits():
    x = np.vander(np.linspace(0, 1, 30), 10)
    y = np.sin(3 * x[:, -2])
    cov = np.linalg.inv(x.T @ x + 1e-16 * np.eye(10))
    claim = Gaussian(mean=cov @ x.T @ y, cov=(cov + cov.T) / 2)
    assert "Solve by QR" in str(
        diagnose(claim, lambda: pm.Normal("y", x @ pm.Normal("w", 0, 1e8, shape=10), observed=y))
    )


@pytest.mark.parametrize("claim", [stats.norm(2.9, 0.2), lambda mu: -(((mu - 2.9) / 0.2) ** 2) / 2])
def test_without_a_family_the_moments_are_compared(claim):
    def log_joint(mu):
        return -2 * np.log1p(((Y - mu) / 0.5) ** 2 / 3).sum()

    mass, moment = (integrate.quad(lambda mu, k=k: mu**k * np.exp(log_joint(mu)), -5, 10)[0] for k in (0, 1))
    said = re.search(
        r"mean of mu .* too high.* has about (\S+)\.", compare.check_posterior(claim, log_joint).diagnosis[0]
    )
    assert float(said[1]) == pytest.approx(moment / mass, abs=0.1)


def test_a_conditional_is_corrected_too():
    pumps = SAMPLERS["pumps"]
    report = compare.check_conditionals(pumps.slips["shape gains n"].conditionals, pumps.log_joint, start=pumps.start)
    assert "b: shape 14, should be 22; scale is right." in report.diagnosis


@settings(max_examples=8)
@given(st.integers(0, 10**5))
def test_a_generated_slip_has_a_diagnosis_and_no_false_correction(index):
    found = case(2 * index + 1, seed=7)
    report = found.check()
    assert report.diagnosis or report.verdict != "disagree"
    assert found.slip is None or judge(found.slip, report.diagnosis) == "right"
