import numpy as np
import pymc as pm
import pytensor.tensor as pt
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import special, stats

import compare
from analytic import Gaussian, InputError

Y = np.array([0.4, -1.3, 2.1, 0.8, -0.6, 1.5])


@pytest.fixture(scope="module")
def coin():
    with pm.Model() as model:
        p = pm.Beta("p", 2, 2)
        pm.Deterministic("odds", p / (1 - p))
        pm.Binomial("k", 16, p, observed=5)
    return model


@pytest.fixture(scope="module")
def normal():
    """Flat in the mean and the sd, with the variance as a Deterministic."""
    with pm.Model() as model:
        sd = pm.HalfFlat("sd")
        pm.Deterministic("s2", sd**2)
        pm.Normal("y", pm.Flat("mu"), sd, observed=Y)
    return model


VARIANCE = stats.invgamma(len(Y) / 2 - 1, scale=len(Y) * Y.var() / 2)


def identity(claim, model, **more):
    return compare.check_posterior(claim, model, sample=False, **more)


@pytest.mark.parametrize(
    "claim",
    [
        {"p": stats.beta(7, 13)},
        stats.beta(7, 13),
        {"p": stats.make_distribution(stats.beta)(a=7, b=13)},
        {"odds": stats.betaprime(7, 13)},
        lambda p: 6 * np.log(p) + 12 * np.log1p(-p),
    ],
)
def test_every_way_of_writing_a_right_claim_agrees(claim, coin):
    assert identity(claim, coin)


def test_the_evidence_is_the_constant(coin):
    evidence = np.log(special.comb(16, 5) * special.beta(7, 13) / special.beta(2, 2))
    assert identity(stats.beta(7, 13), coin, log_evidence=evidence)
    assert identity(stats.beta(7, 13), coin, log_evidence=evidence + 1e-4).cause == "wrong normaliser"


def test_a_truncated_claim_fails_though_right_on_its_own_points(coin):
    assert identity(stats.truncate(stats.make_distribution(stats.beta)(a=7, b=13), 0.25, 1), coin).verdict == "disagree"


def test_a_chain_of_conditionals_through_a_deterministic(normal):
    assert identity({"s2": VARIANCE, "mu": lambda s2: stats.norm(Y.mean(), np.sqrt(s2 / len(Y)))}, normal)
    assert not identity({"s2": VARIANCE, "mu": lambda s2: stats.norm(Y.mean(), np.sqrt(s2 / (len(Y) - 1)))}, normal)


def test_what_went_untested_never_agrees(normal, coin):
    assert identity({"s2": VARIANCE}, normal).verdict == "inconclusive"
    assert identity({"p": stats.beta(7, 13), "odds": stats.expon()}, coin).verdict == "inconclusive"
    draws = {"s2": VARIANCE.rvs((4, 4000), random_state=0)}
    assert compare.check_posterior({"s2": VARIANCE}, normal, draws=draws, log_evidence=0.0).verdict == "inconclusive"


def test_nuts_tests_a_deterministic_claimed_beside_its_parent(coin):
    report = compare.check_posterior({"p": stats.beta(7, 13), "odds": stats.betaprime(8, 13)}, coin)
    assert [check.status for check in report.checks] == ["passed", "failed"]
    assert "odds" in repr(report)
    assert "sampler" not in str(report)


def test_failed_draws_under_a_passed_identity_point_at_the_sampler(coin):
    report = compare.check_posterior(
        stats.beta(7, 13), coin, draws={"p": stats.beta(6, 12).rvs((4, 9000), random_state=0)}
    )
    assert report.verdict == "disagree"
    assert "sampler" in report.diagnosis[0]


def test_bad_chains_do_not_cancel_a_failed_identity(coin):
    assert compare.check_posterior(stats.beta(8, 13), coin, draws={"p": np.full((4, 100), 0.3)}).verdict == "disagree"


@given(st.integers(0, 10**6), st.integers(1, 8), st.sampled_from([0.0, 1e-5, -1e-5]))
def test_the_identity_sees_a_hundred_thousandth_of_an_sd(seed, size, error):
    rng = np.random.default_rng(seed)
    x, y = rng.normal(size=(12, size)) * 10 ** rng.uniform(-2, 2, size), rng.normal(size=12)
    with pm.Model() as model:
        pm.Normal("y", x @ pm.Normal("w", 0, 3, shape=size), 0.7, observed=y)
    cov = np.linalg.inv(np.eye(size) / 9 + x.T @ x / 0.49)
    mean = cov @ x.T @ y / 0.49 + error * np.sqrt(cov.diagonal()) * np.eye(size)[0]
    assert identity(Gaussian(mean=mean, cov=cov), model).verdict == ("disagree" if error else "agree")


def test_a_failed_assert_shows_the_diagnosis(coin):
    with pytest.raises(AssertionError, match=r"parameters swapped.*mean of p .* too high"):
        assert identity(stats.beta(13, 7), coin)


@pytest.mark.parametrize(
    ("claim", "message"),
    [
        ({"q": stats.beta(7, 13)}, 'no variable "q"'),
        ({"p": stats.beta}, "no parameters"),
        ({"p": stats.beta(-1, 2)}, "invalid parameters"),
        ({"p": stats.beta([7, 7], 13)}, "2 components"),
        ({"p": 0.35}, "is a float"),
        ({}, "empty"),
    ],
)
def test_a_claim_that_does_not_fit_is_refused(claim, message, coin):
    with pytest.raises(InputError, match=message):
        identity(claim, coin)


@pytest.mark.parametrize("seed", range(4))
def test_a_bound_is_probed_from_both_sides(seed):
    with pm.Model() as model:
        pm.Uniform("y", 0, pm.Pareto("theta", 3, 1, initval=5.0), observed=np.linspace(1, 4, 10))
    for claim in (
        lambda bound: stats.pareto(13, scale=bound),
        lambda bound: lambda theta: stats.pareto.logpdf(theta, 13, 0, bound),
    ):
        assert identity({"theta": claim(4.0)}, model, seed=seed)
        assert [identity({"theta": claim(bound)}, model, seed=seed).cause for bound in (3.999, 4.001)] == [
            "wrong support"
        ] * 2


def test_no_jacobian_is_invented_for_a_variable_on_a_surface():
    with pm.Model() as model:
        pm.Deterministic("doubled", 2 * pm.Dirichlet("p", [2, 3, 4]))
    assert identity({"doubled": lambda doubled: np.log(doubled) @ [1, 2, 3]}, model).verdict == "inconclusive"


def test_slips_in_scipys_arguments_are_named(normal):
    slipped = {"s2": VARIANCE, "mu": lambda s2: stats.norm(Y.mean(), s2 / len(Y))}
    assert identity(slipped, normal).cause == "sd for variance"
    with pm.Model() as model:
        pm.Gamma("rate", 5, 3)
    assert identity(stats.gamma(5, 1 / 3), model).cause == "loc for scale"


def test_a_bare_density_need_not_restate_the_priors_support():
    with pm.Model() as model:
        pm.Poisson("y", pm.Exponential("rate", 1), observed=[0, 0])
    assert identity(lambda rate: -3 * rate, model)
    assert identity(lambda rate: -3.001 * rate, model).verdict == "disagree"


def test_an_angle_is_claimed_by_its_log_density():
    angles = stats.vonmises(3, loc=2.5).rvs(12, random_state=1)
    with pm.Model() as model:
        pm.VonMises("angles", pm.VonMises("heading", 0, 0.5), 0.4, observed=angles)
    resultant = 0.5 + 0.4 * np.exp(1j * angles).sum()
    right, turned = (stats.vonmises(abs(resultant), loc=np.angle(resultant) + slip) for slip in (0, 0.01))
    with pytest.raises(InputError, match="repeats on every turn"):
        compare.check_posterior({"heading": right}, model)
    assert compare.check_posterior(lambda heading: right.logpdf(heading), model, sample=False)
    assert compare.check_posterior(lambda heading: turned.logpdf(heading), model, sample=False).verdict == "disagree"


@pytest.mark.parametrize(
    ("build", "claim"),
    [
        (lambda: pm.Normal("y", pm.Normal("x", 0, tau=7), tau=3.0, observed=[30, 10, 70]), stats.norm(330 / 16, 0.25)),
        (lambda: pm.Poisson("y", pm.Gamma("x", 2, 3), observed=[3, 1, 7]), stats.gamma(13, scale=1 / 6)),
        (lambda: pm.Truncated("x", pm.Exponential.dist(3), upper=70), stats.truncexpon(210, scale=1 / 3)),
        (lambda: pm.Normal("x", [0, 1], tau=3), stats.norm([0, 1], 3**-0.5)),
        (lambda: pm.Normal("x", 0, pm.math.stack([pm.math.sqrt(3), 2])), stats.norm(0, [3**0.5, 2])),
        (lambda: pm.MvNormal("x", [0, 1], tau=pt.diag(pt.sqrt([3, 7]))), stats.norm([0, 1], np.power([3, 7], -0.25))),
    ],
)
def test_literal_rates_and_precisions_keep_double_precision(build, claim):
    with pm.Model() as model:
        build()
    report = identity({"x": claim}, model)
    assert report
    assert report.checks[0].measures["gap_sd"] < 1e-11
