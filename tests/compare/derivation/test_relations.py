"""The manual's relations: each as a PyMC model, as a plain function, and as the textbook's update."""

import warnings
from collections.abc import Callable
from typing import NamedTuple

import numpy as np
import pymc as pm
import pytest
from scipy import special, stats

import compare
from compare import Categorical, Truncated
from compare.claims.adapters import as_law

inv = np.linalg.inv
Y = np.array([0.4, -1.3, 2.1, 0.8, -0.6, 1.5])
T = np.array([0.7, 2.2, 1.4, 0.3, 3.1, 1.9])
K = np.array([3, 0, 4, 1, 5, 2])
LABELS = np.array([0, 2, 2, 1, 2, 0])
ROWS = np.column_stack([Y, T])
X = np.column_stack([np.ones(6), T])
S = np.array([[2.0, 0.6], [0.6, 1.0]])
A = np.array([1.5, 2.0, 0.7])
N = 6


class Relation(NamedTuple):
    family: str
    build: Callable
    """It is called inside a model's context. The unknown is called x."""
    log_joint: Callable
    expected: object
    start: object = 0.5


def total(*terms):
    return sum(np.sum(term) for term in terms)


def normal(y, mean, variance):
    return -(np.log(2 * np.pi * variance) + (y - mean) ** 2 / variance) / 2


def with_prior(family, build_prior, log_prior, update, likelihoods):
    """A relation for each likelihood, from what it adds to the prior's two parameters."""
    return {
        name: Relation(
            family,
            lambda observe=observe: observe(build_prior()),
            lambda x, log_likelihood=log_likelihood: total(log_prior(x), log_likelihood(x)),
            update(*gains),
        )
        for name, (observe, log_likelihood, gains) in likelihoods.items()
    }


def posterior_normal(precision, shift):
    return stats.norm(shift / precision, precision**-0.5)


BETA = with_prior(
    "Beta",
    lambda: pm.Beta("x", 2.5, 1.5),
    lambda x: 1.5 * np.log(x) + 0.5 * np.log(1 - x),
    lambda a, b: stats.beta(2.5 + a, 1.5 + b),
    {
        "beta, Bernoulli": (
            lambda x: pm.Bernoulli("y", logit_p=pm.math.logit(x), observed=K > 1),
            lambda x: np.log(np.where(K > 1, x, 1 - x)),
            (4, 2),
        ),
        "beta, binomial": (
            lambda x: pm.Binomial("y", 7, 1 - x, observed=7 - K),
            lambda x: K * np.log(x / (1 - x)) + 7 * np.log(1 - x),
            (15, 27),
        ),
        "beta, negative binomial": (
            lambda x: pm.NegativeBinomial("y", n=3, p=x, observed=K),
            lambda x: np.log(x**3 * (1 - x) ** K),
            (18, 15),
        ),
    },
)

# What each likelihood adds to a gamma's shape and rate, as a function of a rate or a precision r.
RATES = {
    "Poisson": (lambda r: pm.Poisson("y", r * T, observed=K), lambda r: K * np.log(r * T) - r * T, (15, T.sum())),
    "exponential": (lambda r: pm.Exponential("y", r, observed=T), lambda r: np.log(r) - r * T, (N, T.sum())),
    "gamma": (lambda r: pm.Gamma("y", 3, r, observed=T), lambda r: 3 * np.log(r * T) - r * T, (3 * N, T.sum())),
    "Laplace": (
        lambda r: pm.Laplace("y", 1, 1 / r, observed=Y),
        lambda r: np.log(r / 2) - r * abs(Y - 1),
        (N, abs(Y - 1).sum()),
    ),
    "Weibull": (
        lambda r: pm.Weibull("y", 2.5, r**-0.4, observed=T),
        lambda r: np.log(2.5 * r * T**1.5) - r * T**2.5,
        (N, (T**2.5).sum()),
    ),
    "normal": (
        lambda r: pm.Normal("y", 1, tau=r, observed=Y),
        lambda r: normal(Y, 1, 1 / r),
        (N / 2, ((Y - 1) ** 2).sum() / 2),
    ),
    "log-normal": (
        lambda r: pm.LogNormal("y", 1, r**-0.5, observed=T),
        lambda r: normal(np.log(T), 1, 1 / r),
        (N / 2, ((np.log(T) - 1) ** 2).sum() / 2),
    ),
    "inverse gamma": (
        lambda r: pm.InverseGamma("y", 3, r, observed=T),
        lambda r: 3 * np.log(r / T) - r / T,
        (3 * N, (1 / T).sum()),
    ),
}
GAMMA = with_prior(
    "Gamma",
    lambda: pm.Gamma("x", 2.5, 1.5),
    lambda x: 1.5 * np.log(x) - 1.5 * x,
    lambda shape, rate: stats.gamma(2.5 + shape, scale=1 / (1.5 + rate)),
    {f"gamma, {name}": entry for name, entry in RATES.items()},
)
INVERSE_GAMMA = with_prior(
    "InverseGamma",
    lambda: pm.InverseGamma("x", 2.5, 1.5),
    lambda x: -3.5 * np.log(x) - 1.5 / x,
    lambda shape, scale: stats.invgamma(2.5 + shape, scale=1.5 + scale),
    {
        f"inverse gamma, {name}": (lambda x, f=observe: f(1 / x), lambda x, f=density: f(1 / x), gains)
        for name, (observe, density, gains) in RATES.items()
        if name != "Poisson"
    },
)

MEANS = {
    "normal": (
        lambda x: pm.Normal("y", 2 + x * T, 0.5, observed=Y),
        lambda x: normal(Y - 2, x * T, 0.25),
        (4 * T @ T, 4 * T @ (Y - 2)),
    ),
    "log-normal": (
        lambda x: pm.LogNormal("y", x, 0.5, observed=T),
        lambda x: normal(np.log(T), x, 0.25),
        (4 * N, 4 * np.log(T).sum()),
    ),
}
NORMAL = with_prior(
    "Normal",
    lambda: pm.Normal("x", 1, 2),
    lambda x: normal(x, 1, 4),
    lambda precision, shift: posterior_normal(precision + 1 / 4, shift + 1 / 4),
    {f"normal, {name}": entry for name, entry in MEANS.items()},
) | with_prior(
    "Normal", lambda: pm.Flat("x"), lambda x: 0, posterior_normal, {f"flat, {n}": e for n, e in MEANS.items()}
)

SPREADS = {"normal": (Y, "Normal", Y), "log-normal": (T, "LogNormal", np.log(T))}
HALF_FLAT = {
    f"half-flat sd, {name}": Relation(
        "SqrtInverseGamma",
        lambda y=y, kind=kind: getattr(pm, kind)("y", 0, pm.HalfFlat("x"), observed=y),
        lambda x, z=z: -N * np.log(x) - z @ z / (2 * x**2),
        stats.gengamma((N - 1) / 2, -2, scale=np.sqrt(z @ z / 2)),
    )
    for name, (y, kind, z) in SPREADS.items()
}

MEAN_COV = inv(np.eye(2) + N * inv(S))
WEIGHT_COV = inv(inv(S) + 4 * X.T @ X)
SCATTER = ROWS.T @ ROWS


def inverse_wishart_prior():
    """PyMC has none, so it is written out."""
    x = pm.Wishart("x", nu=4, V=np.eye(2))
    wanted = -3.5 * pm.math.logdet(x) - (S * pm.math.matrix_inverse(x)).sum() / 2
    pm.Potential("prior", wanted - pm.logp(pm.Wishart.dist(nu=4, V=np.eye(2)), x))
    return x


MULTIVARIATE = {
    "Dirichlet, multinomial": Relation(
        "Dirichlet",
        lambda: pm.Multinomial("y", 7, pm.Dirichlet("x", A), observed=K[:3]),
        lambda x: total((A - 1) * np.log(x), np.log(x ** K[:3])),
        stats.dirichlet(A + K[:3]),
        np.ones(3) / 3,
    ),
    "Dirichlet, categorical": Relation(
        "Dirichlet",
        lambda: pm.Categorical("y", pm.Dirichlet("x", A), observed=LABELS),
        lambda x: total((A - 1) * np.log(x), np.log(x[LABELS])),
        stats.dirichlet(A + np.array([2, 1, 3])),
        np.ones(3) / 3,
    ),
    "multivariate normal, multivariate normal": Relation(
        "MvNormal",
        lambda: pm.MvNormal("y", pm.Normal("x", shape=2), S, observed=ROWS),
        lambda x: total(-x @ x / 2, -(ROWS - x) @ inv(S) * (ROWS - x) / 2),
        stats.multivariate_normal(MEAN_COV @ inv(S) @ ROWS.sum(axis=0), MEAN_COV),
        np.zeros(2),
    ),
    "multivariate normal, regression": Relation(
        "MvNormal",
        lambda: pm.Normal("y", X @ pm.MvNormal("x", np.zeros(2), S), 0.5, observed=Y),
        lambda x: total(-x @ inv(S) @ x / 2, normal(Y, x[0] + x[1] * T, 0.25)),
        stats.multivariate_normal(WEIGHT_COV @ (4 * X.T @ Y), WEIGHT_COV),
        np.zeros(2),
    ),
    "Wishart, multivariate normal": Relation(
        "Wishart",
        lambda: pm.MvNormal("y", np.zeros(2), tau=pm.Wishart("x", nu=4, V=S), observed=ROWS),
        lambda x: total((1 + N) / 2 * np.log(np.linalg.det(x)), -inv(S) * x / 2, -ROWS @ x * ROWS / 2),
        stats.wishart(4 + N, inv(inv(S) + SCATTER)),
        np.eye(2),
    ),
    "inverse Wishart, multivariate normal": Relation(
        "InverseWishart",
        lambda: pm.MvNormal("y", np.zeros(2), cov=inverse_wishart_prior(), observed=ROWS),
        lambda x: total(-(7 + N) / 2 * np.log(np.linalg.det(x)), -S * inv(x) / 2, -ROWS @ inv(x) * ROWS / 2),
        stats.invwishart(4 + N, S + SCATTER),
        np.eye(2),
    ),
}

CENTRES, WEIGHTS = np.array([-1.0, 0.5, 2.0]), np.array([0.2, 0.5, 0.3])
SPLIT_WEIGHTS = [np.prod(stats.poisson.pmf(K, np.where(np.arange(N) < k, 1, 3))) for k in range(1, N)]
CAPPED = np.minimum(T, 2)

BEYOND = {
    "gamma, normal variance": Relation(
        "GeneralizedInverseGaussian",
        lambda: pm.Normal("y", 0, pm.Gamma("x", 4, 1.5) ** 0.5, observed=Y),
        lambda x: total(3 * np.log(x) - 1.5 * x, normal(Y, 0, x)),
        stats.geninvgauss(4 - N / 2, np.sqrt(3 * Y @ Y), scale=np.sqrt(Y @ Y / 3)),
    ),
    "inverse exponential, normal precision": Relation(
        "InverseGaussian",
        lambda: pm.Normal("y", 0, tau=pm.InverseGamma("x", 1, 2), observed=0.7),
        lambda x: -2 * np.log(x) - 2 / x + normal(0.7, 0, 1 / x),
        stats.invgauss(2 / 0.7 / 4, scale=4),
    ),
    "log-normal, log-normal median": Relation(
        "LogNormal",
        lambda: pm.LogNormal("y", pm.math.log(pm.LogNormal("x", 0, 1)), 1, observed=T),
        lambda x: total(normal(np.log(x), 0, 1) - np.log(x), normal(np.log(T / x), 0, 1)),
        stats.lognorm((N + 1) ** -0.5, scale=T.prod() ** (1 / (N + 1))),
    ),
    "Pareto, uniform": Relation(
        "Pareto",
        lambda: pm.Uniform("y", 0, pm.Pareto("x", 3, 1), observed=T),
        lambda x: total(-4 * np.log(x), np.log((x >= T) / x)),
        stats.pareto(3 + N, scale=T.max()),
    ),
    "gamma, Pareto": Relation(
        "Gamma",
        lambda: pm.Pareto("y", pm.Gamma("x", 2.5, 1.5), 0.25, observed=T),
        lambda x: total(1.5 * np.log(x) - 1.5 * x, np.log(x / T) + x * np.log(0.25 / T)),
        stats.gamma(2.5 + N, scale=1 / (1.5 + np.log(4 * T).sum())),
    ),
    "truncated normal, normal": Relation(
        "TruncatedNormal",
        lambda: pm.Normal("y", pm.TruncatedNormal("x", 0, 1, lower=0.3, upper=1.7), 1, observed=Y),
        lambda x: total(-(x**2) / 2, normal(Y, x, 1)) if 0.3 < x < 1.7 else -np.inf,
        stats.truncnorm(*(np.array([0.3, 1.7]) - Y.sum() / 7) * 7**0.5, Y.sum() / 7, 7**-0.5),
    ),
    "uniform, Poisson": Relation(
        "TruncatedGamma",
        lambda: pm.Poisson("y", pm.Uniform("x", 0.25, 2.5), observed=K),
        lambda x: total(K * np.log(x) - x, np.log(0.25 < x < 2.5)),
        Truncated(stats.gamma(16, scale=1 / N), 0.25, 2.5),
    ),
    "uniform sd, normal": Relation(
        "TruncatedSqrtInverseGamma",
        lambda: pm.Normal("y", 0, pm.Uniform("x", 0, 3), observed=Y),
        lambda x: total(normal(Y, 0, x**2)) if 0 < x < 3 else -np.inf,
        Truncated(stats.gengamma((N - 1) / 2, -2, scale=np.sqrt(Y @ Y / 2)), 0, 3),
    ),
    "gamma, censored exponential": Relation(
        "Gamma",
        lambda: pm.Censored("y", pm.Exponential.dist(pm.Gamma("x", 2.5, 1.5)), upper=2, observed=CAPPED),
        lambda x: total(1.5 * np.log(x) - 1.5 * x, np.log(np.where(T < 2, x, 1) * np.exp(-x * CAPPED))),
        stats.gamma(2.5 + 4, scale=1 / (1.5 + CAPPED.sum())),
    ),
    "censored values, imputed": Relation(
        "Exponential",
        lambda: pm.Truncated("x", pm.Exponential.dist(0.5), lower=T[:3], shape=3),
        lambda x: total(-x / 2, np.log(x > T[:3])),
        stats.expon(T[:3], 2),
        np.full(3, 5.0),
    ),
    "Poisson, binomial size": Relation(
        "Poisson",
        lambda: pm.Binomial("y", pm.Poisson("x", 20), 0.25, observed=7),
        lambda x: x * np.log(20) - special.gammaln(x + 1) + np.log(special.comb(x, 7)) + x * np.log(0.75),
        stats.poisson(15, loc=7),
        10,
    ),
    "mixture labels": Relation(
        "Categorical",
        lambda: pm.Normal("y", pm.math.constant(CENTRES)[pm.Categorical("x", WEIGHTS, shape=N)], 1, observed=Y),
        lambda x: total(np.log(WEIGHTS[x]), normal(Y, CENTRES[x], 1)),
        Categorical(special.softmax(np.log(WEIGHTS * stats.norm.pdf(Y[:, None], CENTRES)), axis=1)),
        np.zeros(N, dtype=int),
    ),
    "change point": Relation(
        "Categorical",
        lambda: pm.Poisson("y", 1 + 2 * (np.arange(N) >= pm.DiscreteUniform("x", 1, N - 1)), observed=K),
        lambda x: total(K[x:] * np.log(3) - 2) if 0 < x < N else -np.inf,
        stats.rv_discrete(values=(np.arange(1, N), SPLIT_WEIGHTS / np.sum(SPLIT_WEIGHTS))),
        2,
    ),
}

RELATIONS = BETA | GAMMA | INVERSE_GAMMA | NORMAL | HALF_FLAT | MULTIVARIATE | BEYOND


@pytest.mark.parametrize("spelling", ["PyMC", "function"])
@pytest.mark.parametrize("name", RELATIONS)
def test_a_relation_gives_the_textbooks_update(name, spelling, rng):
    relation = RELATIONS[name]
    if spelling == "PyMC":
        with pm.Model() as model, warnings.catch_warnings(action="ignore"):  # PyMC 5 warns of any Wishart.
            relation.build()
        found = compare.derive(model)
    else:
        found = compare.derive(relation.log_joint, start={"x": relation.start})
    assert found.families == {"x": relation.family}
    expected, derived = as_law(relation.expected, "x"), as_law(found.posterior["x"], "x")
    points = expected.sample(20, rng)
    np.testing.assert_allclose(derived.logpdf(points), expected.logpdf(points), atol=1e-7)
