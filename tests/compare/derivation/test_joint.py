"""Joint posteriors and their evidence."""

import warnings

import numpy as np
import pymc as pm
import pytest
from derivation_cases import Rows, semi_conjugate
from gibbs_samplers import SAMPLERS
from scipy import special, stats

import compare
from compare.claims.claim import Claim
from compare.densities.adapters import as_log_density
from compare.derivation.joint import derive_chain
from compare.studies import bundled
from compare.studies.files import read_study

inv = np.linalg.inv
X, Y = np.random.default_rng(0).normal(size=(9, 2)), np.random.default_rng(1).normal([1, 2, 3], size=(9, 3))
# The twin of co2 has 461 entries that all depend on each other, so it is left to the benchmark.
STUDIES = [name for name in bundled.names() if name != "co2" and "hyperprior" not in name]


def student_t_evidence(y, prior_cov, shape, rate):
    return stats.multivariate_t(shape=(np.eye(len(y)) + prior_cov) * rate / shape, df=2 * shape).logpdf(y)


@pytest.mark.parametrize(
    ("prior", "sd"),
    [
        (lambda: pm.InverseGamma("s", 3, 2), lambda s: s**0.5),
        (lambda: pm.Gamma("s", 3, 2), lambda s: s**-0.5),
    ],
    ids=["variance", "precision"],
)
def test_a_normal_inverse_gamma_regression(prior, sd):
    with pm.Model() as model:
        noise = sd(prior())
        pm.Normal("y", pm.Normal("a", 0, noise) + X @ pm.Normal("b", 0, 2 * noise, shape=2), noise, observed=Y[:, 0])
    found = compare.derive(model)
    assert found.log_evidence == pytest.approx(student_t_evidence(Y[:, 0], 1 + 4 * X @ X.T, 3, 2))
    assert compare.check_posterior(found.posterior, model, sample=False, log_evidence=found.log_evidence)


def test_a_variance_for_each_column():
    with pm.Model() as model:
        precision = pm.Gamma("noise precision", 3, 2, shape=3)
        pm.Normal("y", X @ pm.Normal("lambda", 0, tau=precision, shape=(2, 3)), tau=precision, observed=Y)
    expected = sum(student_t_evidence(column, X @ X.T, 3, 2) for column in Y.T)
    assert compare.derive(model).log_evidence == pytest.approx(expected)


def test_a_matrix_normal_wishart():
    with pm.Model() as model, warnings.catch_warnings(action="ignore"):  # PyMC 5 warns of any Wishart.
        precision = pm.Wishart("L", nu=5, V=np.eye(3))
        pm.MvNormal("y", X @ pm.MvNormal("B", np.zeros((2, 3)), tau=precision), tau=precision, observed=Y)
    rows = inv(np.eye(2) + X.T @ X)
    mean = rows @ X.T @ Y
    by_hand = {
        "L": stats.wishart(14, inv(np.eye(3) + Y.T @ Y - mean.T @ inv(rows) @ mean)),
        "B": lambda L: stats.matrix_normal(mean, rows, inv(L)),
    }
    assert compare.check_posterior(by_hand, model, sample=False)
    found, at = compare.derive(model).posterior, np.diag([1.0, 2.0, 3.0]) + 0.5
    assert found["L"].df == pytest.approx(14)
    np.testing.assert_allclose(found["L"].scale, by_hand["L"].scale)
    np.testing.assert_allclose(found["B"](L=at).mean, mean.ravel())
    np.testing.assert_allclose(found["B"](L=at).cov, np.kron(rows, inv(at)), atol=1e-10)


def test_a_change_point_with_its_rates_summed_out():
    sampler = SAMPLERS["change_point"]
    y, k = sampler.data, np.arange(1, 12)
    early = y.cumsum()[:-1]
    weights = sum(
        special.gammaln(shape + total) - special.gammaln(shape) - (shape + total) * np.log(1 + rows)
        for shape, total, rows in ((6, early, k), (2, y.sum() - early, 12 - k))
    )
    found = compare.derive(sampler.log_joint, start=sampler.start)
    np.testing.assert_allclose(found.posterior["k"].pmf(k), special.softmax(weights), rtol=1e-7)
    assert found.posterior["early"](k=4).mean() == pytest.approx((6 + y[:4].sum()) / 5)
    assert found.log_evidence == pytest.approx(special.logsumexp(weights) - np.log(11) - special.gammaln(y + 1).sum())


def test_effects_that_sum_to_zero():
    with pm.Model() as model:
        pm.Normal("y", pm.ZeroSumNormal("effect", shape=3), 1, observed=Y[0])
    found, centring = compare.derive(model), np.eye(3) - 1 / 3
    np.testing.assert_allclose(found.posterior["effect"].cov, centring / 2)
    assert found.log_evidence == pytest.approx(stats.multivariate_normal(cov=np.eye(3) + centring).logpdf(Y[0]))


@pytest.mark.parametrize("count", [20, 200_000])
def test_conditionals_with_families_need_not_make_a_joint(count, rng):
    found = compare.derive(semi_conjugate(Rows(rng, count, 8.0, 20.0)).log_joint)
    assert found.families == {"mu": "Normal", "variance": "InverseGamma"}
    assert (found.posterior, found.log_evidence) == (None, None)


def test_an_improper_joint_has_no_posterior():
    assert compare.derive(lambda a, b: -((a + b - 1) ** 2)).posterior is None


def test_a_claims_families_and_order_are_kept(rng):
    density = as_log_density(lambda a, b, rate: -(a**2) / 2 - (b - a) ** 2 / 2 + np.log(np.exp(-2 * rate) * (rate > 0)))
    like = {"b": stats.norm(), "a": lambda b: stats.norm(b), "rate": stats.chi2(5)}
    own = derive_chain(density, rng, Claim(like, density.shapes)).claim
    assert own.parts["b"].parameters["sd"] == pytest.approx(2**0.5)
    assert own.parts["a"].parents == ["b"]
    assert own.parts["rate"].describe() == "ChiSquared(df=2, scale=0.25)"


@pytest.mark.parametrize("name", STUDIES)
def test_a_bundled_study_is_reproduced_from_its_twin_alone(name, rng):
    study = read_study(bundled.path(name))
    model, (x, y, _) = study.model, study.data.train
    data = (y,) if model.kind == "pair" else (x, y)
    twin = compare.pymc_model(model, None if model.kind == "pair" else x, y)
    found, exact, evidence = compare.derive(twin), model.condition(*data), model.log_evidence(*data)
    if name == "inducing-points" and not twin.potentials:  # The variational bound has a penalty beyond the likelihood.
        evidence += model.left_out_variance(x, model.features(x)).sum() / (2 * model.noise_sd**2)
    assert found.log_evidence == pytest.approx(evidence, abs=1e-6)
    if model.kind != "gp":
        shapes = as_log_density(twin).shapes
        right, derived = Claim(exact.parameters, shapes), Claim(found.posterior, shapes)
        points = right.sample(5, rng)
        np.testing.assert_allclose(derived.logpdf(points), right.logpdf(points), atol=1e-6)
        return
    # A GP's twin is in whitened variables, of which the function's values are a linear map.
    ((free, posterior),), (function,) = found.posterior.items(), twin.deterministics
    points = posterior.mean + np.vstack([np.zeros(len(posterior.mean)), posterior.spread.factor.T])
    mean, *ends = (function.eval({twin[free]: point}, mode="FAST_COMPILE") for point in points)
    expected = exact.function(model.inducing if name == "inducing-points" else x)
    np.testing.assert_allclose(mean, expected.mean, atol=1e-5)
    np.testing.assert_allclose(np.linalg.norm(ends - mean, axis=0), expected.sd, atol=1e-5)


@pytest.mark.parametrize(
    ("log_joint", "start"),
    [
        (lambda a, b: -(a**2 + (b - 3) ** 2) / 2 + np.log(a < b), {"a": 0.0, "b": 3.0}),
        (lambda k, x: -x + np.log(0 <= k < min(x, 9)), {"k": 0, "x": 1.5}),
        (lambda z, x: np.log(z in (0, 1) and 2 * z < x < 2 * z + 1), {"z": 0, "x": 0.5}),
    ],
    ids=["ordered", "a count below a real", "labels with supports apart"],
)
def test_variables_that_bound_each_other_are_not_taken_for_independent(log_joint, start):
    for seed in range(4):
        assert compare.derive(log_joint, start=start, seed=seed).posterior is None


def test_a_normal_wishart_for_each_of_two_groups():
    groups = Y[:4, :2], Y[4:, :2]

    def log_joint(means, precisions):
        total = 0.0
        for rows, mean, precision in zip(groups, means, precisions, strict=True):
            squares = np.eye(2) + np.outer(mean, mean) + (rows - mean).T @ (rows - mean)
            total += ((len(rows) + 2) * np.linalg.slogdet(precision)[1] - (squares * precision).sum()) / 2
        return total

    found = compare.derive(log_joint, start={"means": np.zeros((2, 2)), "precisions": [np.eye(2)] * 2})
    for rows, wishart in zip(groups, found.posterior["precisions"], strict=True):
        totals = rows.sum(axis=0)
        assert wishart.df == pytest.approx(4 + len(rows))
        np.testing.assert_allclose(
            inv(wishart.scale), np.eye(2) + rows.T @ rows - np.outer(totals, totals) / (len(rows) + 1)
        )
