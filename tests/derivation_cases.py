"""Seeded models for ``derive``, at any number of rows, scale and origin.

Each is a plain function that sums its rows through their sufficient statistics, so 200,000 rows cost no more than 20.
"""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np
from scipy import special, stats

from compare import Truncated

inv = np.linalg.inv


class Case(NamedTuple):
    log_joint: Callable
    posterior: dict | None
    """Worked out by the textbook's update. None if "x" has no family."""
    start: dict | None = None


class Rows:
    """Normal rows with the sd ``unit`` around ``origin``."""

    def __init__(self, rng, count, unit, origin):
        self.rng, self.count, self.unit, self.origin = rng, count, unit, origin * unit
        self.mean = self.origin + unit * (1 + rng.normal() / np.sqrt(count))
        self.squares = unit**2 * rng.chisquare(count - 1)
        self.successes = rng.binomial(count, 0.3)

    def normal(self, mean, variance):
        squares = self.squares + self.count * (self.mean - mean) ** 2
        return -self.count / 2 * np.log(2 * np.pi * variance) - squares / (2 * variance)

    def of_mean(self, x):
        return self.normal(x, self.unit**2)

    def of_sd(self, x):
        return self.normal(self.mean, x**2) + 0 * np.log(x)

    def of_rate(self, x):
        return self.successes * np.log(x) - x * self.count * self.unit

    def of_share(self, x):
        return self.successes * np.log(x) + (self.count - self.successes) * np.log1p(-x)

    def standardised(self, x):
        """In units of a prior that is ten times as wide as the noise."""
        return (x - self.origin) / (10 * self.unit)

    def scatter(self, order):
        units = self.unit * 10 ** self.rng.uniform(-1, 1, order)
        cov = (0.5 + 0.5 * np.eye(order)) * np.outer(units, units)
        return np.diag(units**2), stats.wishart(self.count, cov).rvs(random_state=self.rng)


def normal_mean(r):
    precision = r.count + 0.01
    mean = r.origin + r.count * (r.mean - r.origin) / precision
    return Case(
        lambda x: r.of_mean(x) - r.standardised(x) ** 2 / 2, {"x": stats.norm(mean, r.unit / np.sqrt(precision))}
    )


def bounded_mean(r):
    sd = r.unit / np.sqrt(r.count)
    lower = r.mean + sd * r.rng.uniform(-3, 3)
    expected = stats.truncnorm((lower - r.mean) / sd, np.inf, r.mean, sd)
    return Case(lambda x: r.of_mean(x) if x > lower else -np.inf, {"x": expected}, {"x": lower + r.unit})


def vague_rate(r):
    expected = stats.gamma(0.001 + r.successes, scale=1 / (r.unit * (0.001 + r.count)))
    return Case(lambda x: r.of_rate(x) - 0.999 * np.log(x) - 0.001 * r.unit * x, {"x": expected})


def no_events(r):
    return Case(
        lambda x: -0.999 * np.log(x) - r.count * r.unit * x, {"x": stats.gamma(0.001, scale=1 / (r.count * r.unit))}
    )


def share(r):
    expected = stats.beta(0.5 + r.successes, 0.5 + r.count - r.successes)
    return Case(lambda x: r.of_share(x) - np.log(x * (1 - x)) / 2, {"x": expected})


def uniform_sd(r):
    upper = r.unit * 100
    expected = Truncated(stats.gengamma((r.count - 1) / 2, -2, scale=np.sqrt(r.squares / 2)), 0, upper)
    return Case(lambda x: r.of_sd(x) if x < upper else -np.inf, {"x": expected})


def gamma_variance(r):
    expected = stats.geninvgauss(
        3 - r.count / 2, np.sqrt(2 * r.squares) / r.unit, scale=r.unit * np.sqrt(r.squares / 2)
    )
    return Case(lambda x: r.normal(r.mean, x) + 2 * np.log(x) - x / r.unit**2, {"x": expected})


def normal_inverse_gamma(r):
    count, offset = r.count + 2, r.mean - r.origin

    def log_joint(mu, variance):
        prior = -4.5 * np.log(variance) - (r.unit**2 + (mu - r.origin) ** 2) / variance
        return prior + r.normal(mu, variance)

    scale = r.unit**2 + r.squares / 2 + r.count * offset**2 / count
    posterior = {
        "variance": stats.invgamma(3 + r.count / 2, scale=scale),
        "mu": lambda variance: stats.norm(r.origin + r.count * offset / count, np.sqrt(variance / count)),
    }
    return Case(log_joint, posterior)


def two_levels(r):
    precision = r.count / r.unit**2
    top = 1 / (100 * r.unit**2), 1 / (r.unit**2 + 1 / precision)

    def log_joint(level, mu):
        return -(r.standardised(level) ** 2) / 2 - ((mu - level) / r.unit) ** 2 / 2 + r.of_mean(mu)

    posterior = {
        "level": stats.norm(r.origin + (r.mean - r.origin) * top[1] / sum(top), sum(top) ** -0.5),
        "mu": lambda level: stats.norm(r.mean + (level - r.mean) / (1 + r.count), r.unit / np.sqrt(1 + r.count)),
    }
    return Case(log_joint, posterior)


def normal_wishart(r):
    prior, scatter = r.scatter(3)
    offset, count = np.sqrt(prior.diagonal()), r.count + 2
    mean = r.origin + offset

    def log_joint(mu, precision):
        own, theirs = mu - r.origin, mu - mean
        squares = prior + scatter + 2 * np.outer(own, own) + r.count * np.outer(theirs, theirs)
        return (r.count + 2) / 2 * np.linalg.slogdet(precision)[1] - (squares * precision).sum() / 2

    offset = mean - r.origin
    posterior = {
        "precision": stats.wishart(5 + r.count, inv(prior + scatter + 2 * r.count / count * np.outer(offset, offset))),
        "mu": lambda precision: stats.multivariate_normal(r.origin + r.count * offset / count, inv(count * precision)),
    }
    return Case(log_joint, posterior, {"mu": np.zeros(3), "precision": np.eye(3)})


def covariance(r):
    prior, scatter = r.scatter(2)
    return Case(
        lambda x: -(r.count + 7) / 2 * np.linalg.slogdet(x)[1] - ((prior + scatter) * inv(x)).sum() / 2,
        {"x": stats.invwishart(4 + r.count, prior + scatter)},
        {"x": np.eye(2)},
    )


def shares(r):
    alpha = 0.3 + r.rng.multinomial(r.count, [0.7, 0.3, 0, 0])
    return Case(lambda x: (alpha - 1) @ np.log(x), {"x": stats.dirichlet(alpha)}, {"x": np.full(4, 0.25)})


CONJUGATE = [
    normal_mean,
    bounded_mean,
    vague_rate,
    no_events,
    share,
    uniform_sd,
    gamma_variance,
    normal_inverse_gamma,
    two_levels,
    normal_wishart,
    covariance,
    shares,
]


def _logit_normal_shares(r):
    counts = r.rng.multinomial(r.count, [0.5, 0.3, 0.2])
    return Case(lambda x: (counts - 1) @ np.log(x) - np.var(np.log(x)) / 10, None, {"x": np.ones(3) / 3})


def _separate_scales(r):
    prior, scatter = r.scatter(2)

    def log_joint(x):
        half_cauchy = -np.log1p(x.diagonal() / prior.diagonal()).sum()
        return half_cauchy - (r.count + 3) / 2 * np.linalg.slogdet(x)[1] - (scatter * inv(x)).sum() / 2

    return Case(log_joint, None, {"x": np.eye(2)})


NEARLY_CONJUGATE = {
    "Student-t prior on a mean": lambda r: Case(
        lambda x: r.of_mean(x) - 15.5 * np.log1p(r.standardised(x) ** 2 / 30), None
    ),
    "Cauchy prior on a mean": lambda r: Case(lambda x: r.of_mean(x) - np.log1p(r.standardised(x) ** 2), None),
    "Laplace prior on a mean": lambda r: Case(lambda x: r.of_mean(x) - abs(r.standardised(x)), None),
    "mixture prior on a mean": lambda r: Case(
        lambda x: r.of_mean(x) + np.logaddexp(-(r.standardised(x) ** 2) / 2, -((r.standardised(x) / 3) ** 2) / 2 - 5),
        None,
    ),
    "half-Cauchy prior on an sd": lambda r: Case(lambda x: r.of_sd(x) - np.log1p((x / r.unit / 5) ** 2), None),
    "exponential prior on an sd": lambda r: Case(lambda x: r.of_sd(x) - x / r.unit / 10, None),
    "log-normal prior on a rate": lambda r: Case(lambda x: r.of_rate(x) - (np.log(x * r.unit) / 5) ** 2 / 2, None),
    "Weibull prior on a rate": lambda r: Case(lambda x: r.of_rate(x) - (x * r.unit) ** 1.01, None),
    "logit-normal prior on a share": lambda r: Case(lambda x: r.of_share(x) - (special.logit(x) / 5) ** 2 / 2, None),
    "Student-t prior on one of three means": lambda r: Case(
        lambda x: r.of_mean(x).sum() - 2 * np.log1p(r.standardised(x[0]) ** 2 / 3), None, {"x": np.zeros(3)}
    ),
    "logistic-normal prior on shares": _logit_normal_shares,
    "half-Cauchy scales in a covariance": _separate_scales,
}


def semi_conjugate(r):
    """Each conditional has a family, but the mean's prior ignores the variance, so the joint has none."""
    return Case(
        lambda mu, variance: (
            r.normal(mu, variance) - r.standardised(mu) ** 2 / 2 - 3 * np.log(variance) - r.unit**2 / variance
        ),
        None,
    )


def gap(found, case, rng):
    """The largest difference between the derived log density and the right one, at draws from the right one."""
    from compare.claims.claim import Claim

    shapes = {name: np.shape((case.start or {}).get(name, 0.0)) for name in case.posterior}
    right, derived = Claim(case.posterior, shapes), Claim(found.posterior, shapes)
    points = right.sample(5, rng)
    return np.abs(derived.logpdf(points) - right.logpdf(points)).max()
