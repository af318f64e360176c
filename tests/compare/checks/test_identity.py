"""The identity on models and claims that are not of our own kind."""

import warnings

import numpy as np
import pymc as pm
import pytensor
import pytest
import xarray as xr
from generated_models import PROBLEMS, case
from pymc.distributions import transforms
from scipy import special, stats

import compare
from analytic import Gaussian, InputError

Y = np.array([1.2, 0.1, -0.5, 0.6])
MEAN_OF_Y = {"mu": stats.norm(Y.sum() / 5, 5**-0.5)}


def check(claim, build, **more):
    with pm.Model() as model, warnings.catch_warnings(action="ignore"):
        build()
    return compare.check_posterior(claim, model, sample=False, **more)


@pytest.mark.parametrize("index", range(2 * len(PROBLEMS)))
def test_generated_claims_get_their_verdicts(index):
    generated = case(index)
    assert generated.check().verdict == ("agree" if generated.is_right else "disagree"), generated.description


@pytest.mark.parametrize("unit", [1e-8, 1, 1e5])
def test_a_log_density_is_tested_where_the_posterior_is_in_any_units(unit):
    y = unit * np.random.default_rng(0).normal(3, 0.5, 15)

    def build():
        pm.Normal("y", pm.Normal("mu", 0, unit), unit / 2, observed=y)

    assert check(lambda mu: -2 * (((y - mu) / unit) ** 2).sum() - (mu / unit) ** 2 / 2, build)
    assert check(lambda mu: -2 * (((y - mu) / unit) ** 2).sum(), build).verdict == "disagree"


def test_an_improper_posterior_is_inconclusive():
    report = check(lambda mu: mu, lambda: pm.Potential("slope", pm.Flat("mu")))
    assert report.verdict == "inconclusive"
    assert "improper" in report.headline


def test_nan_where_the_model_has_mass_is_named():
    def build():
        b = pm.Flat("b")
        pm.Potential("bridge", -pm.math.sqrt(abs(b)))
        pm.Normal("y", b, 1, observed=Y)

    report = check(lambda b: -np.sqrt(b) - ((Y - b) ** 2).sum() / 2, build)
    assert report.verdict == "disagree"
    assert "NaN" in report.headline


@pytest.mark.parametrize(
    ("claim", "prior"),
    [
        (stats.norm(Y / 2, 0.5**0.5), lambda: pm.Normal("a", shape=4, transform=transforms.ZeroSumTransform([-1]))),
        (stats.norm(Y / 2, 0.5**0.5), lambda: pm.Normal("a", shape=4, transform=transforms.ordered, initval=range(4))),
        (stats.norm((Y.sum() - 12) / 5, 5**-0.5), lambda: pm.Normal("a", -12, 1, transform=transforms.circular)),
    ],
)
def test_a_transform_restricts_the_space(claim, prior):
    assert check({"a": claim}, lambda: pm.Normal("y", prior(), 1, observed=Y)).verdict == "disagree"


def test_shares_and_independent_betas_do_not_pass_for_each_other():
    assert check(stats.beta([3, 5], 1), lambda: pm.Dirichlet("p", [3, 5])).verdict == "disagree"
    assert check(stats.dirichlet([3, 5]), lambda: pm.Beta("p", [3, 5], 1)).verdict == "disagree"


def with_dims():
    import pymc.dims as pmd

    pm.modelcontext(None).add_coord("row", range(4))
    pmd.Normal("y", pmd.Normal("mu", 0, 1), 1, observed=xr.DataArray(Y, dims="row"))


def in_single_precision():
    with pytensor.config.change_flags(floatX="float32"):
        pm.Normal("y", pm.Normal("mu"), 1, observed=Y)


def in_minibatches():
    pm.Normal("y", pm.Normal("mu"), 1, observed=pm.Minibatch(Y, batch_size=2), total_size=4)


@pytest.mark.parametrize("build", [with_dims, in_single_precision, in_minibatches])
def test_idioms_change_no_verdict(build):
    assert check(MEAN_OF_Y, build)
    assert check({"mu": stats.norm(Y.sum() / 5 + 0.01, 5**-0.5)}, build).verdict == "disagree"


@pytest.mark.parametrize("seed", range(3))
def test_a_vague_prior_with_zero_counts(seed):
    counts = np.array([0, 0, 0, 4, 2])

    def build():
        pm.Poisson("c", pm.Gamma("rate", 0.001, 0.001, shape=5), observed=counts)

    assert check(stats.gamma(counts + 0.001, scale=1 / 1.001), build, seed=seed)
    assert not check(stats.gamma(counts + 0.001, scale=1 / (1.001 + (counts == 0))), build, seed=seed)


@pytest.mark.parametrize("seed", range(3))
def test_one_wrong_bound_among_many_is_found(seed):
    lower = np.where(np.arange(40) == 17, 0.01, 0.0)
    report = check(stats.truncnorm(lower, np.inf), lambda: pm.HalfNormal("x", 1, shape=40), seed=seed)
    assert report.checks[0].culprit.labels == ("x[17]",)


def test_digits_that_a_probit_loses_in_its_tails_raise_no_alarm():
    x, y = np.linspace(-3, 3, 12), np.array([0, 0, 1, 0, 0, 1, 0, 1, 1, 1, 0, 1])

    def build():
        pm.Bernoulli("y", pm.math.invprobit(pm.Normal("b", 0, 3) * x), observed=y)

    for seed in range(3):
        assert check(lambda b: special.log_ndtr((2 * y - 1) * b * x).sum() - b**2 / 18, build, seed=seed)


def test_a_wishart_is_claimed_through_its_inverse():
    rows, prior = np.random.default_rng(1).normal(0, 30, (9, 2)), np.array([[2.0, 0.5], [0.5, 1.0]])

    def build():
        precision = pm.Wishart("precision", nu=4, V=prior)
        pm.Deterministic("cov", pm.math.matrix_inverse(precision))
        pm.MvNormal("y", np.zeros(2), tau=precision, observed=rows)

    scale = np.linalg.inv(prior) + rows.T @ rows
    assert check({"cov": stats.invwishart(13, scale)}, build)
    assert check({"cov": stats.invwishart(10, scale)}, build).verdict == "disagree"


def test_a_deterministic_that_loses_a_sign_is_not_taken_for_its_variable():
    def build():
        pm.Deterministic("square", pm.Normal("x") ** 2)

    assert check({"square": stats.chi2(1)}, build).verdict == "inconclusive"


def test_a_function_need_not_state_the_bounds_that_go_without_saying():
    assert compare.check_posterior(stats.expon(scale=1 / 3), lambda rate: -3 * rate)
    assert compare.check_posterior(stats.bernoulli(special.expit(-0.3)), lambda z: -0.3 * z)
    weights = np.array([0.2, 0.5, 0.3])
    assert compare.check_posterior(stats.rv_discrete(values=(range(3), weights)), lambda z: np.log(weights[z]))


def test_rates_on_unequal_scales_need_no_stated_bound():
    scales = np.array([1, 0.01, 50])
    assert compare.check_posterior(stats.expon(scale=scales), lambda x: -x / scales)


@pytest.mark.parametrize(
    ("claim", "log_joint"),
    [
        (stats.expon(0.01, 1 / 3), lambda x: -3 * x),
        (stats.expon(-0.01, 1 / 3), lambda x: -3 * x),
        (compare.Truncated(stats.beta(4, 1), upper=0.9), lambda x: 3 * np.log(x)),
        (stats.halfnorm(), lambda x: np.log(stats.norm.pdf(x) + 1e-300)),
        (stats.bernoulli(1 / 3), lambda x: x * np.log(0.5) - special.gammaln(x + 1)),
        (stats.geom(0.7, loc=-1), lambda x: abs(x) * np.log(0.3)),
        (stats.randint(0, 15), lambda x: 0.0),
    ],
    ids=["high", "low", "a probability", "a floor", "a count", "a signed number", "a change point"],
)
def test_any_other_bound_that_a_function_does_not_state_is_left_open(claim, log_joint):
    report = compare.check_posterior(claim, log_joint)
    assert report.verdict == "inconclusive"
    assert "return -inf" in report.headline


@pytest.mark.parametrize("seed", range(3))
def test_a_claim_with_a_little_mass_where_a_function_raises_never_agrees(seed):
    def log_joint(x):
        assert x > 0
        return -((x - 3) ** 2) / 2

    assert compare.check_posterior(stats.norm(3), log_joint, seed=seed).verdict == "inconclusive"
    assert compare.check_posterior(stats.truncnorm(-3, np.inf, 3), log_joint, seed=seed)


def test_a_claim_that_cuts_off_a_functions_mass_disagrees():
    assert compare.check_posterior(stats.halfnorm(), lambda x: -(x**2) / 2).verdict == "disagree"
    weights = np.array([0.2, 0.5, 0.3])
    assert compare.check_posterior(stats.bernoulli(5 / 7), lambda z: np.log(weights[z])).verdict == "disagree"


def test_a_function_in_single_precision_is_held_to_that():
    def log_joint(mu):
        return stats.norm.logpdf(np.r_[0, Y], mu).astype(np.float32).sum()

    assert compare.check_posterior(MEAN_OF_Y, log_joint)
    assert not compare.check_posterior({"mu": stats.norm(Y.mean(), 0.5)}, log_joint)


def test_a_function_that_cannot_be_called_says_how_to_give_its_shapes():
    with pytest.raises(InputError, match="pass start="):
        compare.check_posterior(lambda w: -w @ w, lambda w: -w @ w)
    assert compare.check_posterior(lambda w: -w @ w, lambda w: -w @ w, start={"w": np.zeros(3)})


def test_draws_beside_a_log_density_never_agree(rng):
    def build():
        pm.Binomial("heads", 16, pm.Beta("p", 2, 2), observed=5)

    claim = {"p": lambda p: 6 * np.log(p) + 12 * np.log1p(-p)}
    assert check(claim, build, draws={"p": rng.normal(500, 1, (4, 1000))}).verdict == "disagree"
    assert check(claim, build, draws={"p": rng.random((4, 1000))}).verdict == "inconclusive"


def test_a_slip_that_only_shows_far_out_is_told_from_lost_digits():
    def build():
        pm.Normal("y", pm.Laplace("b", 0, 1), 1, observed=10.0)

    assert check(stats.norm(9, 1), build).verdict == "disagree"


@pytest.mark.parametrize("unit", [1e-8, 1e8])
def test_a_zero_sum_holds_in_any_units(unit):
    centring = np.eye(4) - 1 / 4
    claim = Gaussian(mean=unit * centring @ Y / 2, cov=unit**2 * centring / 2)
    assert check(claim, lambda: pm.Normal("y", pm.ZeroSumNormal("a", unit, shape=4), unit, observed=unit * Y))


def test_the_rounding_of_each_rows_mean_in_a_poor_fit_raises_no_alarm():
    x = np.linspace(0, 1, 35)
    design, y = np.c_[np.ones(35), x], 5063 + 0.5 * np.sin(5 * x)
    shift = np.linalg.lstsq(design, y - 5063)[0]
    claim = Gaussian(mean=shift + np.array([5063, 0]), cov=4e-8 * np.linalg.inv(design.T @ design))
    for seed in range(4):
        assert check(claim, lambda: pm.Normal("y", design @ pm.Flat("w", shape=2), 2e-4, observed=y), seed=seed)


def many_rates(rates):
    return (3 * np.log(rates) - 2 * rates).sum() if (rates > 0).all() else -np.inf


@pytest.mark.parametrize("seed", range(4))
def test_a_wrong_bound_on_one_entry_of_many_is_found(seed):
    """The bound cuts off two parts in 100,000 of that entry's mass."""
    right, upper = stats.gamma(np.full(400, 4.0), scale=0.5), np.where(np.arange(400) == 77, 9.0, np.inf)
    assert compare.check_posterior(compare.Truncated(right, upper=upper), many_rates, seed=seed).verdict == "disagree"


@pytest.mark.parametrize(("shift", "verdict"), [(0, "agree"), (-1e-3, "disagree"), (1e-3, "disagree")])
def test_censored_entries_each_have_a_bound_of_their_own(shift, verdict, rng):
    limits = rng.normal(size=200)

    def log_joint(z):
        return -(z @ z) / 2 if (z <= limits).all() else -np.inf

    claim = stats.truncnorm(-np.inf, limits + shift * (np.arange(200) == 131))
    assert compare.check_posterior({"z": claim}, log_joint, start={"z": limits - 1}).verdict == verdict


def test_a_report_says_when_only_some_bounds_were_tested():
    for count, is_said in (1000, False), (1001, True):
        report = compare.check_posterior(stats.gamma(np.full(count, 4.0), scale=0.5), many_rates)
        assert report
        assert any("only some" in limit for limit in report.scope.limits) is is_said
