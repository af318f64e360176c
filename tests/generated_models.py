"""A seeded generator of models with right and wrong claims, at any scale, origin and spelling.

``case(index)`` is right for even indices and has one slip for odd ones. Posteriors are the textbook's, worked out
with NumPy and SciPy alone.
"""

import contextlib
import warnings
from collections.abc import Callable
from dataclasses import dataclass, field, replace
from types import SimpleNamespace
from typing import NamedTuple

import numpy as np
from scipy import special, stats

inv = np.linalg.inv
SMALLEST_SLIP, SMALLEST_IN_SINGLE = 1e-4, 0.1  # As the sd of the log ratio of two densities.


class Slip(NamedTuple):
    """One wrong parameter of a SciPy distribution, under SciPy's name for it."""

    variable: str
    parameter: str
    wrong: object
    right: object


@dataclass(frozen=True)
class Case:
    description: str
    claim: object
    model: Callable
    """Builds the PyMC model, or returns the plain function."""
    is_right: bool
    slip: Slip | None = None
    """Set where the model is conjugate and the claim is a distribution with one parameter wrong."""
    options: dict = field(default_factory=dict)

    def check(self, seed=0):
        import compare

        return compare.check_posterior(self.claim, self.model(), sample=False, seed=seed, **self.options)


@dataclass(frozen=True)
class Problem:
    build: Callable
    """From a ``Spelling``, inside a model's context."""
    name: str = ""
    family: Callable | None = None
    parameters: dict = field(default_factory=dict)
    slips: list = field(default_factory=list)
    """Pairs of a parameter and a wrong value that someone might reach."""
    children: dict = field(default_factory=dict)
    """Further links of the claimed chain."""
    log_density: Callable | None = None
    """For a problem with no family, the right claim."""
    wrong_claims: dict = field(default_factory=dict)
    log_joint: Callable | None = None
    allows: tuple = ("potential", "data", "minibatch", "float32")


class Spelling:
    """One way of writing a model in PyMC."""

    def __init__(self, pm, idiom, transform):
        self.pm, self.idiom, self._transform = pm, idiom, transform

    def positive(self, family, name, *arguments, **more):
        transforms = {"none": None, "softplus": self.pm.distributions.transforms.log_exp_m1}
        if self._transform in transforms:
            more["default_transform"] = transforms[self._transform]
        return family(name, *arguments, **more)

    def observe(self, family, y, **parameters):
        pm = self.pm
        if self.idiom == "potential":
            pm.Potential("y", pm.logp(family.dist(**parameters), y))
        elif self.idiom == "minibatch":
            family("y", **parameters, observed=pm.Minibatch(y, batch_size=2), total_size=len(y))
        else:
            family("y", **parameters, observed=pm.Data("rows", y) if self.idiom == "data" else y)


def normal_mean(rng, s):
    y = s.origin + s.unit * rng.normal(size=s.rows)
    centre, prior = s.origin * rng.integers(2), s.unit * (1e6 if s.vague else rng.uniform(0.3, 3))
    prior = max(prior, abs(s.origin - centre) / 3)
    variance = 1 / (s.rows / s.unit**2 + 1 / prior**2)
    mean = y.mean() + variance * (centre - y.mean()) / prior**2
    spread = {"tau": s.unit**-2.0} if rng.integers(2) else {"sigma": s.unit}
    return Problem(
        lambda m: m.observe(m.pm.Normal, y, mu=m.pm.Normal("mu", centre, prior), **spread),
        "mu",
        stats.norm,
        {"loc": mean, "scale": variance**0.5},
        [
            ("loc", y.mean()),
            ("loc", mean + s.small * variance**0.5),
            ("scale", variance),
            ("scale", s.unit / s.rows**0.5),
        ],
        log_joint=lambda mu: stats.norm.logpdf(y, mu, s.unit).sum() + stats.norm.logpdf(mu, centre, prior),
    )


def regression(rng, s):
    size = rng.integers(2, 7)
    columns = np.r_[1, 10 ** rng.uniform(-1.5, 1.5, size - 1)]
    x = np.c_[np.ones(s.rows), rng.normal(rng.choice([0, 10]), 1, (s.rows, size - 1))] * columns
    centre, prior = np.eye(size)[0] * s.origin, s.unit / columns * (30 if s.vague else 1)
    y = x @ rng.normal(centre, prior) + s.unit * rng.normal(size=s.rows)
    scaled = x * prior / s.unit
    cov = inv(scaled.T @ scaled + np.eye(size)) * np.outer(prior, prior)
    cov = (cov + cov.T) / 2
    mean = centre + cov @ x.T @ (y - x @ centre) / s.unit**2
    shifted = mean + s.small * cov.diagonal() ** 0.5 * np.eye(size)[-1]
    return Problem(
        lambda m: m.observe(m.pm.Normal, y, mu=x @ m.pm.Normal("w", centre, prior), sigma=s.unit),
        "w",
        lambda mean, cov: stats.multivariate_normal(mean, stats.Covariance.from_cholesky(np.linalg.cholesky(cov))),
        {"mean": mean, "cov": cov},
        [("mean", shifted), ("cov", np.diag(cov.diagonal())), ("cov", cov * (1 + s.small))],
        log_joint=lambda w: -(((y - x @ w) / s.unit) ** 2).sum() / 2 - (((w - centre) / prior) ** 2).sum() / 2,
        allows=("potential", "data", "float32"),
    )


def _variance_problem(rng, s):
    y = s.origin + s.unit * rng.normal(size=s.rows)
    a, b = (0.001, 0.001 * s.unit**2) if s.vague else (rng.uniform(1, 5), s.unit**2 * rng.uniform(1, 5))
    return y, a, b, a + s.rows / 2, b + ((y - s.origin) ** 2).sum() / 2


def normal_variance(rng, s):
    y, a, b, shape, scale = _variance_problem(rng, s)
    return Problem(
        lambda m: m.observe(m.pm.Normal, y, mu=s.origin, sigma=m.positive(m.pm.InverseGamma, "s2", a, b) ** 0.5),
        "s2",
        stats.invgamma,
        {"a": shape, "scale": scale},
        [("a", a + s.rows), ("a", shape - 0.5), ("scale", 2 * scale - b), ("scale", scale * (1 + s.small))],
        log_joint=lambda s2: stats.norm.logpdf(y, s.origin, s2**0.5).sum() + stats.invgamma.logpdf(s2, a, scale=b),
    )


def variance_as_deterministic(rng, s):
    y, a, b, shape, scale = _variance_problem(rng, s)

    def build(m):
        precision = m.positive(m.pm.Gamma, "precision", a, b)
        m.pm.Deterministic("s2", 1 / precision)
        m.observe(m.pm.Normal, y, mu=s.origin, tau=precision)

    slips = [("a", shape - 2), ("a", shape + 2), ("scale", scale * (1 + s.small))]
    return Problem(build, "s2", stats.invgamma, {"a": shape, "scale": scale}, slips)


def mean_and_variance(rng, s):
    y, a, b, shape, _ = _variance_problem(rng, s)
    count = 1e-4 if s.vague else rng.uniform(0.5, 3)
    shift = (y - s.origin).sum() / (count + s.rows)
    scale = b + (((y - s.origin - shift) ** 2).sum() + count * shift**2) / 2

    def build(m):
        s2 = m.positive(m.pm.InverseGamma, "s2", a, b)
        m.observe(m.pm.Normal, y, mu=m.pm.Normal("mu", s.origin, (s2 / count) ** 0.5), sigma=s2**0.5)

    return Problem(
        build,
        "s2",
        stats.invgamma,
        {"a": shape, "scale": scale},
        [("a", shape + 0.5), ("a", a + s.rows), ("scale", b + y.var() * s.rows / 2), ("scale", scale * (1 + s.small))],
        {"mu": lambda s2: stats.norm(s.origin + shift, (s2 / (count + s.rows)) ** 0.5)},
    )


def poisson_rates(rng, s):
    size = rng.integers(1, 12)
    exposure = rng.uniform(0.5, 2, size) / s.unit
    counts = rng.poisson(rng.choice([0.3, 5, 1e4]), size)
    a, b = (0.001, 0.001 / s.unit) if s.vague else (rng.uniform(0.5, 4), rng.uniform(0.5, 2) / s.unit)
    one = np.eye(size)[rng.integers(size)]

    def build(m):
        m.pm.modelcontext(None).add_coord("site", [f"site {i}" for i in range(size)])
        m.observe(m.pm.Poisson, counts, mu=m.positive(m.pm.Gamma, "rate", a, b, dims="site") * exposure)

    return Problem(
        build,
        "rate",
        stats.gamma,
        {"a": a + counts, "scale": 1 / (b + exposure)},
        [
            ("a", a + counts + one),
            ("scale", b + exposure),
            ("scale", 1 / exposure),
            ("a", (a + counts) * (1 + s.small)),
        ],
        log_joint=lambda rate: ((a + counts - 1) * np.log(rate) - (b + exposure) * rate).sum(),
        allows=("potential", "data", "float32"),
    )


def censored_lifetimes(rng, s):
    times, censored = s.unit * rng.exponential(size=s.rows), s.unit * rng.uniform(1, 9)
    a, b = (0.001, 0.001 * s.unit) if s.vague else (2.0, s.unit)

    def build(m):
        rate = m.positive(m.pm.Gamma, "rate", a, b)
        m.observe(m.pm.Exponential, times, lam=rate)
        m.pm.Potential("censored", -rate * censored)

    parameters = {"a": a + s.rows, "scale": 1 / (b + times.sum() + censored)}
    return Problem(build, "rate", stats.gamma, parameters, [("a", a + s.rows + 1), ("scale", 1 / (b + times.sum()))])


def binomial(rng, s):
    trials = int(rng.choice([1, 20, 10**6]))
    y = rng.binomial(trials, rng.choice([1e-5, 0.3, 0.999]), s.rows)
    a, b = (0.01, 0.01) if s.vague else rng.uniform(0.5, 4, 2)
    wins, losses = a + y.sum(), b + (trials - y).sum()
    return Problem(
        lambda m: m.observe(m.pm.Binomial, y, n=trials, p=m.pm.Beta("p", a, b)),
        "p",
        stats.beta,
        {"a": wins, "b": losses},
        [("a", wins + 1), ("b", b + trials * s.rows), ("b", losses * (1 + s.small))],
        log_joint=lambda p: (wins - 1) * np.log(p) + (losses - 1) * np.log1p(-p),
        # In single precision PyMC keeps counts in 16 bits, so a model with larger ones holds other data.
        allows=("potential", "data", *["float32"] * (trials < 2**15)),
    )


def shares(rng, s):
    size = rng.integers(2, 7)
    prior = np.full(size, 0.05) if s.vague else rng.uniform(0.5, 3, size)
    y = rng.multinomial(9, rng.dirichlet(np.ones(size)), s.rows)
    alpha = prior + y.sum(axis=0)
    return Problem(
        lambda m: m.observe(m.pm.Multinomial, y, n=9, p=m.pm.Dirichlet("p", prior)),
        "p",
        stats.dirichlet,
        {"alpha": alpha},
        [("alpha", alpha + np.eye(size)[0]), ("alpha", alpha + prior)],
        wrong_claims={"independent betas": {"p": stats.beta(alpha, alpha.sum() - alpha)}},
        allows=("potential", "data"),
    )


def precision_matrix(rng, s):
    size = int(rng.integers(2, 4))
    y = s.unit * rng.normal(size=(s.rows, size)) @ np.triu(np.ones((size, size)))
    prior = np.eye(size) / s.unit**2
    scale = inv(inv(prior) + y.T @ y)
    df, scale = size + 1 + s.rows, (scale + scale.T) / 2
    return Problem(
        lambda m: m.observe(m.pm.MvNormal, y, mu=np.zeros(size), tau=m.pm.Wishart("L", nu=size + 1, V=prior)),
        "L",
        stats.wishart,
        {"df": df, "scale": scale},
        [("df", df - 1), ("scale", inv(scale)), ("scale", scale * (1 + s.small))],
        allows=("potential", "data"),
    )


def uniform_bound(rng, s):
    y = s.unit * rng.uniform(0, 5, s.rows)
    least = min(s.unit, y.max())
    return Problem(
        lambda m: m.observe(m.pm.Uniform, y, lower=0, upper=m.pm.Pareto("theta", 2, least)),
        "theta",
        stats.pareto,
        {"b": 2 + s.rows, "scale": y.max()},
        [("b", 1 + s.rows), ("scale", y.max() * 1.001), ("scale", y.max() * 0.999), ("scale", y.mean())],
        allows=("potential", "data"),
    )


def positive_mean(rng, s):
    """A normal that only its transform keeps positive."""
    y = s.unit * rng.normal(size=s.rows)
    y -= y.mean() - s.unit * rng.uniform(-1, 2) / s.rows**0.5
    mean, sd = y.sum() / (s.rows + 1), s.unit / (s.rows + 1) ** 0.5

    def build(m):
        mu = m.pm.Normal("mu", 0, s.unit, transform=m.pm.distributions.transforms.log, initval=s.unit)
        m.observe(m.pm.Normal, y, mu=mu, sigma=s.unit)

    parameters = {"a": -mean / sd, "b": np.inf, "loc": mean, "scale": sd}
    wrong = {"not truncated": stats.norm(mean, sd), "bound unscaled": stats.truncnorm(0, np.inf, mean, sd)}
    return Problem(
        build, "mu", stats.truncnorm, parameters, wrong_claims=wrong, allows=("potential", "data", "float32")
    )


def zero_sum(rng, s):
    from analytic import Gaussian

    size = int(rng.integers(3, 7))
    y, centring = s.unit * rng.normal(size=size), np.eye(size) - 1 / size
    return Problem(
        lambda m: m.observe(m.pm.Normal, y, mu=m.pm.ZeroSumNormal("a", s.unit, shape=size), sigma=s.unit),
        log_density={"a": Gaussian(mean=centring @ y / 2, cov=centring * s.unit**2 / 2)},
        wrong_claims={
            "off the surface": stats.norm(y / 2, s.unit / 2**0.5),
            "too wide": Gaussian(mean=centring @ y / 2, cov=centring * s.unit**2 * 0.51),
        },
        allows=("potential", "data"),
    )


def change_point(rng, s):
    y = s.origin + s.unit * rng.normal(np.arange(s.rows) > s.rows / 2, 1.5)
    steps, support = (y - s.origin) / s.unit - 0.5, np.arange(s.rows + 1)
    logs = np.r_[steps[::-1].cumsum()[::-1], 0] / 1.5**2

    def build(m):
        k = m.pm.DiscreteUniform("k", 0, s.rows)
        m.observe(m.pm.Normal, y, mu=s.origin + s.unit * (np.arange(s.rows) >= k), sigma=1.5 * s.unit)

    def claim(support, logs):
        return {"k": stats.rv_discrete(values=(support, special.softmax(logs)))}

    wrong = {"off by one": claim(support, np.roll(logs, 1)), "tempered": claim(support, logs * (1 + s.small))}
    if logs[-1] > logs.max() - 8:
        wrong["last left out"] = claim(support[:-1], logs[:-1])
    return Problem(build, log_density=claim(support, logs), wrong_claims=wrong, allows=("potential", "data"))


def indicators(rng, s):
    y, share = s.origin + s.unit * rng.normal(0, rng.choice([2, 12]), s.rows), rng.uniform(0.1, 0.4)
    odds = 3 * (y - s.origin) / s.unit - 4.5
    return Problem(
        lambda m: m.observe(
            m.pm.Normal, y, mu=s.origin + 3 * s.unit * m.pm.Bernoulli("z", share, shape=s.rows), sigma=s.unit
        ),
        "z",
        stats.bernoulli,
        {"p": special.expit(odds + special.logit(share))},
        [("p", special.expit(odds)), ("p", special.expit(2 * odds + special.logit(share)))],
        allows=("potential", "data"),
    )


def robust_location(rng, s):
    y, prior = s.origin + s.unit * rng.standard_t(3, s.rows), abs(s.origin) + 3 * s.unit
    return Problem(
        lambda m: m.observe(m.pm.Laplace, y, mu=m.pm.Normal("mu", 0, prior), b=s.unit),
        log_density=lambda mu: -abs(y - mu).sum() / s.unit - (mu / prior) ** 2 / 2,
        wrong_claims={
            "abs forgotten": lambda mu: -(y - mu).sum() / s.unit - (mu / prior) ** 2 / 2,
            "last row left out": lambda mu: -abs(y[:-1] - mu).sum() / s.unit - (mu / prior) ** 2 / 2,
            "NaN on one side": lambda mu: (
                -abs(y - mu).sum() / s.unit - (mu / prior) ** 2 / 2 + 0 * np.sqrt(mu - np.median(y))
            ),
        },
        log_joint=lambda mu: stats.laplace.logpdf(y, mu, s.unit).sum() + stats.norm.logpdf(mu, 0, prior),
        allows=("potential", "data", "minibatch"),
    )


def logistic_regression(rng, s):
    x = s.unit * rng.normal(rng.choice([0, 50]), 1, s.rows)
    y, sds = rng.integers(2, size=s.rows), np.array([100, 2 / s.unit])

    def density(b, power=1.0, prior=1.0):
        return special.log_expit((2 * y - 1) * (b[0] + b[1] * x)).sum() * power - prior * ((b / sds) ** 2).sum() / 2

    def build(m):
        b = m.pm.Normal("b", 0, sds)
        m.observe(m.pm.Bernoulli, y, logit_p=b[0] + b[1] * x)

    wrong = {"prior left out": lambda b: density(b, prior=0), "tempered": lambda b: density(b, power=1 + s.small)}
    return Problem(build, log_density=lambda b: density(b), wrong_claims=wrong, allows=("potential", "data"))


def hierarchy(rng, s):
    y = s.origin + s.unit * rng.normal(0, 2, 6)

    def density(mu, tau, theta, groups=6):
        between = groups * np.log(tau) + (((theta - mu) / tau) ** 2).sum() / 2
        priors = ((mu - s.origin) / (5 * s.unit)) ** 2 / 2 + np.log1p((tau / s.unit) ** 2)
        return -(((y - theta) / s.unit) ** 2).sum() / 2 - between - priors

    def build(m):
        mu, tau = m.pm.Normal("mu", s.origin, 5 * s.unit), m.positive(m.pm.HalfCauchy, "tau", s.unit)
        m.observe(m.pm.Normal, y, mu=m.pm.Normal("theta", mu, tau, shape=6), sigma=s.unit)

    return Problem(
        build,
        log_density=lambda mu, tau, theta: density(mu, tau, theta),
        wrong_claims={
            "a Jacobian too many": lambda mu, tau, theta: density(mu, tau, theta, 5),
            "prior on tau left out": lambda mu, tau, theta: density(mu, tau, theta) + np.log1p((tau / s.unit) ** 2),
        },
        allows=("potential", "data"),
    )


def two_modes(rng, s):
    """The data say little about which of a prior's two distant humps holds the mean."""
    apart = s.unit * 10 ** rng.uniform(1, 4)
    centres, sd = s.origin + apart * np.array([0, 1]), s.unit * apart / np.hypot(s.unit, apart)
    y = np.array([s.origin + apart / 2])
    means = centres + (y - centres) * (sd / apart) ** 2

    def build(m):
        mu = m.pm.NormalMixture("mu", w=[0.5, 0.5], mu=centres, sigma=s.unit)
        m.observe(m.pm.Normal, y, mu=mu, sigma=apart)

    return Problem(
        build,
        log_density=lambda mu: np.logaddexp(*stats.norm.logpdf(mu, means, sd)),
        wrong_claims={
            "one mode": stats.norm(means[rng.integers(2)], sd),
            "unequal modes": lambda mu: np.logaddexp(*stats.norm.logpdf(mu, means, sd) + np.array([0, 0.1])),
        },
        allows=("potential", "data"),
    )


PROBLEMS = [
    normal_mean,
    regression,
    normal_variance,
    variance_as_deterministic,
    mean_and_variance,
    poisson_rates,
    censored_lifetimes,
    binomial,
    shares,
    precision_matrix,
    uniform_bound,
    positive_mean,
    zero_sum,
    change_point,
    indicators,
    robust_location,
    logistic_regression,
    hierarchy,
    two_modes,
]


def case(index, seed=0):
    """The problems come round in turn, each right and then wrong."""
    for attempt in range(100):
        rng = np.random.default_rng([seed, index, attempt])
        if found := _case(rng, PROBLEMS[index // 2 % len(PROBLEMS)], is_right=index % 2 == 0):
            return found
    raise AssertionError("no slip was large enough to count as wrong")


def _case(rng, make, is_right):
    unit = 10 ** rng.uniform(-8, 8)
    setting = SimpleNamespace(
        unit=unit,
        origin=unit * rng.choice([0, 0, 30, -1e3, 1e6]),
        rows=int(rng.choice([4, 30, 300])),
        vague=rng.random() < 0.3,
        small=10 ** rng.uniform(-3, -0.5),
    )
    problem = make(rng, setting)
    idiom = rng.choice(["plain", *problem.allows, *(["function"] * 2 if problem.log_joint else [])])
    if idiom == "float32" and abs(setting.origin) > 100 * unit:
        idiom = "plain"  # Single precision cannot hold such data.
    form = rng.choice(["distribution", "distribution", "log density"])
    description = f"{make.__name__}, {idiom}, unit {unit:.0e}, origin {setting.origin:.0e}, {setting.rows} rows"
    description += ", vague" * bool(setting.vague)
    found = Case(description, problem.log_density, _builder(problem, idiom, rng), is_right)
    choice = rng.integers(len(problem.slips) + len(problem.wrong_claims))
    if not is_right and choice >= len(problem.slips):
        name, claim = list(problem.wrong_claims.items())[choice - len(problem.slips)]
        return replace(found, claim=claim, description=f"{description}: {name}")
    if problem.family is None:
        return found
    right = claimed = problem.family(**problem.parameters)
    if not is_right:
        parameter, wrong = problem.slips[choice]
        with contextlib.suppress(ValueError, np.linalg.LinAlgError):
            claimed = problem.family(**problem.parameters | {parameter: wrong})
        if not _distance(right, claimed, rng) > (SMALLEST_IN_SINGLE if idiom == "float32" else SMALLEST_SLIP):
            return None
        slip = Slip(problem.name, parameter, wrong, problem.parameters[parameter])
        found = replace(found, slip=slip, description=f"{description}: {parameter}")
    if form == "distribution":
        return replace(found, claim={problem.name: claimed} | problem.children)
    start = (
        {"start": {problem.name: np.full(np.shape(next(iter(problem.parameters.values()))), 0.3)}}
        if idiom == "function"
        else {}
    )
    claim = {problem.name: eval(f"lambda {problem.name}: f({problem.name})", {"f": _log_density(claimed)})}
    description = f"{found.description}, as a log density"
    return replace(found, claim=claim | problem.children, slip=None, options=start, description=description)


def _log_density(distribution):
    method = distribution.logpmf if hasattr(getattr(distribution, "dist", None), "pmf") else distribution.logpdf
    return lambda value: np.sum(method(value))


def _distance(right, claimed, rng):
    """The spread of the log ratio over the right distribution; infinite if the supports differ."""
    with np.errstate(all="ignore"):
        if hasattr(right, "support") and np.isnan(claimed.support()).any():
            return 0.0
        if hasattr(right, "support") and not np.array_equal(right.support(), claimed.support()):
            return np.inf
        draws = (
            np.squeeze(right.rvs(random_state=rng), 0) if hasattr(right, "alpha") else right.rvs(random_state=rng)
            for _ in range(30)
        )
        with contextlib.suppress(ValueError):
            ratios = np.array([_log_density(right)(draw) - _log_density(claimed)(draw) for draw in draws])
            return ratios[np.isfinite(ratios)].std() if np.isfinite(ratios).sum() > 5 else 0.0
    return 0.0


def _builder(problem, idiom, rng):
    transform = rng.choice(["default", "default", "none", "softplus"])

    def build():
        if idiom == "function":
            return problem.log_joint
        import pymc as pm
        import pytensor

        precision = pytensor.config.change_flags(floatX="float32" if idiom == "float32" else "float64")
        with precision, warnings.catch_warnings(action="ignore"), pm.Model() as model:
            problem.build(Spelling(pm, idiom, transform))
        return model

    return build
