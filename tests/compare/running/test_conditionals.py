"""check_conditionals: right Gibbs samplers agree, and each slip is laid at its own block."""

import numpy as np
import pymc as pm
import pytest
from gibbs_samplers import SAMPLERS, SLIPS
from scipy import special, stats

import compare
from analytic import InputError

RNG = np.random.default_rng(3)
X = RNG.normal(size=(15, 3)) + 1
Y = X @ [1.0, -2.0, 0.5] + RNG.normal(size=15)
PRECISION = X.T @ X + np.eye(3)


def failed(report):
    return [check.name.removeprefix("Conditional of ") for check in report.checks if check.status == "failed"]


@pytest.mark.parametrize("name", SAMPLERS)
def test_a_right_sampler_agrees_with_either_form_of_its_model(name):
    sampler = SAMPLERS[name]
    assert compare.check_conditionals(sampler.conditionals, sampler.model())
    assert compare.check_conditionals(sampler.conditionals, sampler.log_joint, seed=1)


@pytest.mark.parametrize(("name", "slip"), SLIPS)
def test_a_slip_disagrees_in_its_own_block_alone(name, slip):
    sampler = SAMPLERS[name]
    block, conditionals, _ = sampler.slips[slip]
    report = compare.check_conditionals(conditionals, sampler.model())
    assert failed(report) == [block]
    assert block in report.diagnosis[0]


@pytest.mark.parametrize(("name", "slip"), [pair for pair in SLIPS if pair[0] in ("spike_and_slab", "change_point")])
def test_a_slip_disagrees_when_its_block_is_the_only_one_given(name, slip):
    sampler = SAMPLERS[name]
    block, conditionals, _ = sampler.slips[slip]
    report = compare.check_conditionals({block: conditionals[block]}, sampler.log_joint, start=sampler.start)
    assert report.verdict == "disagree"


@pytest.fixture(scope="module")
def regression():
    with pm.Model(coords={"input": ["age", "dose", "weight"]}) as model:
        s2 = pm.InverseGamma("s2", 2, 3)
        w = pm.Normal("w", 0, s2**0.5, dims="input")
        pm.Normal("y", X @ w, s2**0.5, observed=Y)
    return model


def variance(w):
    return stats.invgamma(2 + 9, scale=3 + (((Y - X @ w) ** 2).sum() + w @ w) / 2)


def means_given_the_rest(w):
    return w + (X.T @ Y - PRECISION @ w) / PRECISION.diagonal()


def one_weight(j, w, s2, error=0.0):
    sd = np.sqrt(s2 / PRECISION[j, j])
    return stats.norm(means_given_the_rest(w)[j] + error * sd * (j == 1), sd)


def both(shape=2 + 7.5):
    mean = np.linalg.solve(PRECISION, X.T @ Y)
    return {
        "s2": stats.invgamma(shape, scale=3 + (Y @ Y - mean @ PRECISION @ mean) / 2),
        "w": lambda s2: stats.multivariate_normal(mean, s2 * np.linalg.inv(PRECISION)),
    }


@pytest.mark.parametrize(
    "conditionals",
    [
        {"s2": variance, "w[j]": one_weight},
        {"w": lambda w, s2: stats.norm(means_given_the_rest(w), np.sqrt(s2 / PRECISION.diagonal()))},
        {"w": lambda w, s2: -(((Y - X @ w) ** 2).sum() + w @ w) / (2 * s2)},
        {"w[j]": lambda w, s2: -(((Y - X @ w) ** 2).sum() + w @ w) / (2 * s2)},
        {("s2", "w"): both()},
        {"s2, w": both},
    ],
)
def test_every_way_of_writing_a_block_agrees(conditionals, regression):
    assert compare.check_conditionals(conditionals, regression)


def test_a_wrong_block_of_several_variables_disagrees(regression):
    assert failed(compare.check_conditionals({("s2", "w"): both(shape=11)}, regression)) == ["s2, w"]


def test_a_block_may_be_one_joint_distribution():
    def log_joint(a, b, c):
        return -((a - c) ** 2 + (b - a) ** 2 + c**2) / 2

    for cov, verdict in ([[1, 1], [1, 2]], "agree"), ([[1, 0], [0, 2]], "disagree"):
        block = {("a", "b"): lambda c, cov=cov: stats.multivariate_normal([c, c], cov)}
        assert compare.check_conditionals(block, log_joint).verdict == verdict


def test_a_hundred_thousandth_of_an_sd_in_one_entry_is_found_and_named(regression):
    report = compare.check_conditionals({"w[j]": lambda j, w, s2: one_weight(j, w, s2, 1e-5)}, regression)
    assert report.verdict == "disagree"
    assert report.checks[0].culprit.labels == ("w[dose]",)


def test_an_omitted_variable_is_named(regression):
    frozen = np.array([1.0, -2.0, 0.5])
    report = compare.check_conditionals({"s2": variance(frozen)}, regression)
    assert "omits w" in report.diagnosis[0]
    report = compare.check_conditionals({"w[j]": lambda j, s2: one_weight(j, frozen, s2)}, regression)
    assert "omits the rest of w" in report.diagnosis[0]


def test_what_was_not_given_is_listed(regression):
    report = compare.check_conditionals({"w[0]": lambda w, s2: one_weight(0, w, s2)}, regression)
    assert report
    assert report.record["not_given"] == ["s2", "the rest of w"]
    assert "s2, the rest of w" in str(report)


@pytest.mark.parametrize("unit", [1e-8, 1.0, 1e8])
def test_a_variable_with_no_conditional_is_still_moved_to_its_own_scale(unit):
    def log_joint(mu, theta):
        return -((mu - 5 * unit) ** 2 + (theta - mu) ** 2 + (theta - 4 * unit) ** 2) / (2 * unit**2)

    sd = unit / np.sqrt(2)
    assert compare.check_conditionals({"theta": lambda mu: stats.norm((mu + 4 * unit) / 2, sd)}, log_joint)
    wrong = {"theta": lambda mu: stats.norm((min(mu, unit) + 4 * unit) / 2, sd)}
    assert compare.check_conditionals(wrong, log_joint).verdict == "disagree"


@pytest.mark.parametrize("seed", range(3))
def test_a_slip_that_shows_only_at_one_sign_of_another_variable_is_found(seed):
    with pm.Model() as model:
        b = pm.Laplace("b", 0, 1 / pm.Gamma("rate", 2, 1))
        pm.Normal("y", b, 1, observed=2.5)
    assert compare.check_conditionals({"rate": lambda b: stats.gamma(3, scale=1 / (1 + abs(b)))}, model, seed=seed)
    assert not compare.check_conditionals({"rate": lambda b: stats.gamma(3, scale=1 / (1 + b))}, model, seed=seed)


def test_labels_that_are_all_but_certain_are_still_tested():
    y = np.array([-6.0, -5.5, 5.8, 6.3])
    with pm.Model() as model:
        pm.Normal("y", 12 * pm.Bernoulli("z", 0.2, shape=4) - 6, 1, observed=y)
    assert compare.check_conditionals({"z": stats.bernoulli(special.expit(12 * y + special.logit(0.2)))}, model)
    assert not compare.check_conditionals({"z": stats.bernoulli(special.expit(12 * y))}, model)


def test_invalid_parameters_disagree(regression):
    report = compare.check_conditionals({"s2": lambda w: stats.invgamma(11, scale=-w @ w)}, regression)
    assert report.verdict == "disagree"
    assert "invalid" in report.headline


@pytest.mark.parametrize(
    ("conditionals", "message"),
    [
        ({"sigma": variance}, 'no free variable "sigma"'),
        ({"s2": lambda weights: variance(weights)}, 'unknown variable "weights"'),
        ({"s2": lambda w: 1.0}, "returns a number"),
        ({"s2": lambda w: w[7]}, "raised IndexError"),
        ({"w[3]": variance}, "out of range"),
        ({"w": lambda s2: stats.norm(0, s2)}, "1 components"),
        ({}, "must be a dict"),
    ],
)
def test_a_conditional_that_does_not_fit_is_refused(conditionals, message, regression):
    with pytest.raises(InputError, match=message):
        compare.check_conditionals(conditionals, regression)
