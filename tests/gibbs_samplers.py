"""Nine Gibbs samplers and a Metropolis sampler, each right and with slips that people make.

A conditional is written once, against a library ``d``. With ``scipy.stats`` it returns a distribution, and with
``Drawing(rng)`` a draw, at a fiftieth of the cost. Each builder takes a size, and simulates its own data.
"""

import warnings
from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np
from scipy import special, stats

inv = np.linalg.inv


class Drawing:
    """SciPy's names and arguments, for one draw by NumPy."""

    def __init__(self, rng):
        self.rng = rng

    def norm(self, loc, scale):
        return self.rng.normal(loc, scale)

    def gamma(self, a, scale):
        return self.rng.gamma(a, scale)

    def invgamma(self, a, scale):
        return scale / self.rng.gamma(a)

    def beta(self, a, b):
        return self.rng.beta(a, b)

    def dirichlet(self, alpha):
        return self.rng.dirichlet(alpha)

    def bernoulli(self, p):
        return (self.rng.random(p.shape) < p).astype(int)

    def rv_discrete(self, values):
        support, masses = values
        return support[np.searchsorted(masses[:-1].cumsum(), self.rng.random())]

    def multivariate_normal(self, mean, cov):
        return mean + np.linalg.cholesky(cov) @ self.rng.standard_normal(len(mean))

    def wishart(self, df, scale):
        rows = self.rng.standard_normal((df, len(scale))) @ np.linalg.cholesky(scale).T
        return rows.T @ rows

    def geninvgauss(self, p, b, scale):
        assert p == 0.5, "only then is it the reciprocal of an inverse Gaussian"
        return scale / self.rng.wald(1, b)

    def truncnorm(self, a, b, loc):
        """For one-sided bounds."""
        side = np.where(np.isinf(a), 1, -1)
        mass = special.ndtr(np.where(np.isinf(a), b, -a))
        return loc + side * special.ndtri(mass * (1 - self.rng.random(len(loc))))


class Slip(NamedTuple):
    block: str
    """The variable whose update is wrong."""
    conditionals: dict
    """All of the conditionals, with that one wrong."""
    step: Callable


@dataclass(frozen=True)
class Sampler:
    simulate: Callable
    """rng -> (parameters, y)"""
    build: Callable
    """(pymc, y) -> None, inside a model's context."""
    density: Callable
    """y -> the normalised log joint, a function of the variables by keyword."""
    right: Callable
    """(d, y) -> the conditionals, in the order of a sweep."""
    wrong: Callable
    """(d, y) -> {slip: (block, conditional)}"""

    @cached_property
    def _simulated(self):
        return self.simulate(np.random.default_rng(1))

    @property
    def start(self):
        """The parameters behind ``data``: a point inside the support, with each variable's shape and type."""
        return self._simulated[0]

    @property
    def data(self):
        return self._simulated[1]

    def model(self):
        import pymc as pm

        with pm.Model() as model, warnings.catch_warnings():
            warnings.filterwarnings("ignore", "The Wishart distribution")  # PyMC 5 cannot sample it.
            self.build(pm, self.data)
        return model

    @property
    def log_joint(self):
        return self.density(self.data)

    @property
    def conditionals(self):
        return self.right(stats, self.data)

    def step(self, parameters, y, rng):
        return sweep(self.right(Drawing(rng), y), parameters)

    @property
    def slips(self):
        return {
            name: Slip(block, self.conditionals | {block: conditional}, self._slipped_step(name))
            for name, (block, conditional) in self.wrong(stats, self.data).items()
        }

    def _slipped_step(self, name):
        def step(parameters, y, rng):
            d = Drawing(rng)
            block, conditional = self.wrong(d, y)[name]
            return sweep(self.right(d, y) | {block: conditional}, parameters)

        return step


def sweep(updates, parameters):
    state = dict(parameters)
    for name, update in updates.items():
        code = update.__code__  # inspect.signature would cost more than the draw.
        state[name] = update(*[state[parent] for parent in code.co_varnames[: code.co_argcount]])
    return state


def log_normal(x, mean, variance):
    return -np.sum(np.log(2 * np.pi * variance) + (x - mean) ** 2 / variance) / 2


def log_gamma(x, shape, rate):
    return np.sum(shape * np.log(rate) - special.gammaln(shape) + (shape - 1) * np.log(x) - rate * x)


def log_inverse_gamma(x, shape, scale):
    return np.sum(shape * np.log(scale) - special.gammaln(shape) - (shape + 1) * np.log(x) - scale / x)


def log_poisson(count, mean):
    return np.sum(special.xlogy(count, mean) - mean - special.gammaln(count + 1))


def is_binary(labels):
    return np.isin(labels, (0, 1)).all()


def from_precision(d, precision, shift):
    cov = inv(precision)
    return d.multivariate_normal(cov @ shift, cov)


def design(rows, columns):
    return np.random.default_rng(0).normal(size=(rows, columns))


def eight_schools(size=8):
    noise = np.linspace(9, 18, size) ** 2

    def simulate(rng):
        mu, tau2 = rng.normal(0, 5), 200 / rng.gamma(3)
        theta = rng.normal(mu, tau2**0.5, size)
        return {"theta": theta, "mu": mu, "tau2": tau2}, rng.normal(theta, noise**0.5)

    def build(pm, y):
        mu, tau2 = pm.Normal("mu", 0, 5), pm.InverseGamma("tau2", 3, 200)
        pm.Normal("y", pm.Normal("theta", mu, tau2**0.5, shape=size), noise**0.5, observed=y)

    def density(y):
        def log_joint(theta, mu, tau2):
            if tau2 <= 0:
                return -np.inf
            prior = log_normal(mu, 0, 25) + log_inverse_gamma(tau2, 3, 200) + log_normal(theta, mu, tau2)
            return prior + log_normal(y, theta, noise)

        return log_joint

    def effects(d, y, mu, tau2, power=0.5):
        variance = 1 / (1 / noise + 1 / tau2)
        return d.norm(variance * (y / noise + mu / tau2), variance**power)

    def right(d, y):
        return {
            "theta": lambda mu, tau2: effects(d, y, mu, tau2),
            "mu": lambda theta, tau2: d.norm(theta.sum() / (size + tau2 / 25), (size / tau2 + 1 / 25) ** -0.5),
            "tau2": lambda theta, mu: d.invgamma(3 + size / 2, scale=200 + ((theta - mu) ** 2).sum() / 2),
        }

    def wrong(d, y):
        return {
            "variance for sd": ("theta", lambda mu, tau2: effects(d, y, mu, tau2, power=1)),
            "prior left out": ("mu", lambda theta, tau2: d.norm(theta.mean(), (tau2 / size) ** 0.5)),
            "shape gains n": (
                "tau2",
                lambda theta, mu: d.invgamma(3 + size, scale=200 + ((theta - mu) ** 2).sum() / 2),
            ),
            "mu forgotten": ("tau2", lambda theta: d.invgamma(3 + size / 2, scale=200 + (theta**2).sum() / 2)),
        }

    return Sampler(simulate, build, density, right, wrong)


def pumps(size=10):
    a, hours = 1.8, np.geomspace(1, 30, size)

    def simulate(rng):
        b = rng.gamma(4, 1 / 2)
        rate = rng.gamma(a, 1 / b, size)
        return {"rate": rate, "b": b}, rng.poisson(rate * hours)

    def build(pm, y):
        pm.Poisson("y", pm.Gamma("rate", np.float64(a), pm.Gamma("b", 4, 2), shape=size) * hours, observed=y)

    def density(y):
        def log_joint(rate, b):
            if b <= 0 or (rate <= 0).any():
                return -np.inf
            return log_gamma(b, 4, 2) + log_gamma(rate, a, b) + log_poisson(y, rate * hours)

        return log_joint

    def right(d, y):
        return {
            "rate": lambda b: d.gamma(a + y, scale=1 / (b + hours)),
            "b": lambda rate: d.gamma(4 + size * a, scale=1 / (2 + rate.sum())),
        }

    def wrong(d, y):
        return {
            "rate for scale": ("rate", lambda b: d.gamma(a + y, scale=b + hours)),
            "shape gains n": ("b", lambda rate: d.gamma(4 + size, scale=1 / (2 + rate.sum()))),
        }

    return Sampler(simulate, build, density, right, wrong)


def lasso(size=3, rows=12):
    """Park and Casella's, with a gamma prior on the squared penalty."""
    x = design(rows, size)
    gram = x.T @ x

    def simulate(rng):
        s2, lam2 = 3 / rng.gamma(4), rng.gamma(4, 1 / 2)
        tau2 = rng.exponential(2 / lam2, size)
        beta = rng.normal(0, (s2 * tau2) ** 0.5)
        return {"beta": beta, "s2": s2, "tau2": tau2, "lam2": lam2}, rng.normal(x @ beta, s2**0.5)

    def build(pm, y):
        s2, lam2 = pm.InverseGamma("s2", 4, 3), pm.Gamma("lam2", 4, 2)
        beta = pm.Normal("beta", 0, (s2 * pm.Exponential("tau2", lam2 / 2, shape=size)) ** 0.5)
        pm.Normal("y", x @ beta, s2**0.5, observed=y)

    def density(y):
        def log_joint(beta, s2, tau2, lam2):
            if min(s2, lam2, tau2.min()) <= 0:
                return -np.inf
            scales = log_inverse_gamma(s2, 4, 3) + log_gamma(lam2, 4, 2) + log_gamma(tau2, 1, lam2 / 2)
            return scales + log_normal(beta, 0, s2 * tau2) + log_normal(y, x @ beta, s2)

        return log_joint

    def squares(y, beta, tau2):
        return ((y - x @ beta) ** 2).sum() + (beta**2 / tau2).sum()

    def local_scales(d, beta, s2, lam2):
        return d.geninvgauss(0.5, abs(beta) * (lam2 / s2) ** 0.5, scale=abs(beta) / (lam2 * s2) ** 0.5)

    def right(d, y):
        return {
            "beta": lambda s2, tau2: from_precision(d, (gram + np.diag(1 / tau2)) / s2, x.T @ y / s2),
            "s2": lambda beta, tau2: d.invgamma(4 + (rows + size) / 2, scale=3 + squares(y, beta, tau2) / 2),
            "tau2": lambda beta, s2, lam2: local_scales(d, beta, s2, lam2),
            "lam2": lambda tau2: d.gamma(4 + size, scale=1 / (2 + tau2.sum() / 2)),
        }

    def wrong(d, y):
        return {
            "prior variance for precision": (
                "beta",
                lambda s2, tau2: from_precision(d, (gram + np.diag(tau2)) / s2, x.T @ y / s2),
            ),
            "shape omits the coefficients": (
                "s2",
                lambda beta, tau2: d.invgamma(4 + rows / 2, scale=3 + squares(y, beta, tau2) / 2),
            ),
            "penalty squared twice": ("tau2", lambda beta, s2, lam2: local_scales(d, beta, s2, lam2**2)),
        }

    return Sampler(simulate, build, density, right, wrong)


def mixture(size=12):
    centres, alpha = np.array([-1.5, 1.5]), np.array([2.0, 3.0])

    def simulate(rng):
        w, mu = rng.dirichlet(alpha), rng.normal(centres, 1)
        z = (rng.random(size) < w[1]).astype(int)
        return {"z": z, "mu": mu, "w": w}, rng.normal(mu[z], 1)

    def build(pm, y):
        z = pm.Categorical("z", pm.Dirichlet("w", alpha), shape=size)
        pm.Normal("y", pm.Normal("mu", centres, 1)[z], 1, observed=y)

    def density(y):
        def log_joint(z, mu, w):
            if not is_binary(z) or (w <= 0).any() or abs(w.sum() - 1) > 1e-9:
                return -np.inf
            weights = (alpha - 1) @ np.log(w) - special.betaln(*alpha)
            return weights + np.log(w[z]).sum() + log_normal(mu, centres, 1) + log_normal(y, mu[z], 1)

        return log_joint

    def log_odds(y, mu):
        return ((y - mu[0]) ** 2 - (y - mu[1]) ** 2) / 2

    def means(d, y, z, counts):
        return d.norm((centres + np.bincount(z, y, 2)) / (1 + counts), (1 + counts) ** -0.5)

    def right(d, y):
        return {
            "z": lambda mu, w: d.bernoulli(special.expit(log_odds(y, mu) + np.log(w[1] / w[0]))),
            "mu": lambda z: means(d, y, z, np.bincount(z, minlength=2)),
            "w": lambda z: d.dirichlet(alpha + np.bincount(z, minlength=2)),
        }

    def wrong(d, y):
        return {
            "weights forgotten": ("z", lambda mu: d.bernoulli(special.expit(log_odds(y, mu)))),
            "all rows counted": ("mu", lambda z: means(d, y, z, size)),
            "counts swapped": ("w", lambda z: d.dirichlet(alpha + np.bincount(z, minlength=2)[::-1])),
        }

    return Sampler(simulate, build, density, right, wrong)


def probit(size=10):
    """Albert and Chib's: each outcome is the sign of a latent normal."""
    x = design(size, 2)
    gram = x.T @ x

    def simulate(rng):
        beta = rng.normal(size=2)
        z = rng.normal(x @ beta, 1)
        return {"z": z, "beta": beta}, z > 0

    def build(pm, y):
        z = pm.Normal("z", x @ pm.Normal("beta", 0, 1, shape=2), 1, initval=np.where(y, 1.0, -1.0))
        pm.Potential("signs", pm.math.switch(pm.math.eq(z > 0, y), 0, -np.inf))

    def density(y):
        def log_joint(z, beta):
            return log_normal(beta, 0, 1) + log_normal(z, x @ beta, 1) if ((z > 0) == y).all() else -np.inf

        return log_joint

    def latents(d, y, mean, cut):
        return d.truncnorm(np.where(y, cut, -np.inf), np.where(y, np.inf, cut), loc=mean)

    def right(d, y):
        return {
            "z": lambda beta: latents(d, y, x @ beta, -x @ beta),
            "beta": lambda z: from_precision(d, gram + np.eye(2), x.T @ z),
        }

    def wrong(d, y):
        return {
            "bounds not standardised": ("z", lambda beta: latents(d, y, x @ beta, 0)),
            "prior left out": ("beta", lambda z: from_precision(d, gram, x.T @ z)),
        }

    return Sampler(simulate, build, density, right, wrong)


def change_point(size=12):
    """The first k counts have the early rate."""
    times, splits = np.arange(size), np.arange(1, size)

    def simulate(rng):
        k, early, late = rng.integers(1, size), rng.gamma(6), rng.gamma(2)
        return {"early": early, "late": late, "k": k}, rng.poisson(np.where(times < k, early, late))

    def build(pm, y):
        k = pm.DiscreteUniform("k", 1, size - 1)
        pm.Poisson("y", pm.math.switch(times < k, pm.Gamma("early", 6, 1), pm.Gamma("late", 2, 1)), observed=y)

    def density(y):
        def log_joint(early, late, k):
            if min(early, late) <= 0 or not 1 <= k < size:
                return -np.inf
            prior = log_gamma(early, 6, 1) + log_gamma(late, 2, 1) - np.log(size - 1)
            return prior + log_poisson(y, np.where(times < k, early, late))

        return log_joint

    def split(d, early_totals, early, late):
        log_mass = early_totals * np.log(early / late) + splits * (late - early)
        mass = np.exp(log_mass - log_mass.max())
        return d.rv_discrete(values=(splits, mass / mass.sum()))

    def right(d, y):
        return {
            "early": lambda k: d.gamma(6 + y[:k].sum(), scale=1 / (1 + k)),
            "late": lambda k: d.gamma(2 + y[k:].sum(), scale=1 / (1 + size - k)),
            "k": lambda early, late: split(d, y.cumsum()[:-1], early, late),
        }

    def wrong(d, y):
        return {
            "whole exposure": ("late", lambda k: d.gamma(2 + y[k:].sum(), scale=1 / (1 + size))),
            "off by one": ("k", lambda early, late: split(d, y.cumsum()[1:], early, late)),
        }

    return Sampler(simulate, build, density, right, wrong)


def spike_and_slab(size=4, rows=10):
    """George and McCulloch's, with a narrow normal for the spike."""
    x, variances = design(rows, size), np.array([0.25, 4.0])
    gram = x.T @ x

    def simulate(rng):
        share = rng.beta(2, 3)
        included = (rng.random(size) < share).astype(int)
        beta = rng.normal(0, variances[included] ** 0.5)
        return {"beta": beta, "included": included, "share": share}, rng.normal(x @ beta, 1)

    def build(pm, y):
        included = pm.Bernoulli("included", pm.Beta("share", 2, 3), shape=size)
        pm.Normal("y", x @ pm.Normal("beta", 0, pm.math.switch(included, 2.0, 0.5)), 1, observed=y)

    def density(y):
        def log_joint(beta, included, share):
            if not (is_binary(included) and 0 < share < 1):
                return -np.inf
            count = included.sum()
            choice = (1 + count) * np.log(share) + (2 + size - count) * np.log1p(-share) - special.betaln(2, 3)
            return choice + log_normal(beta, 0, variances[included]) + log_normal(y, x @ beta, 1)

        return log_joint

    def indicators(d, beta, share, log_height):
        exponent = beta**2 * (1 / variances[0] - 1 / variances[1]) / 2
        return d.bernoulli(special.expit(special.logit(share) + log_height + exponent))

    def right(d, y):
        return {
            "beta": lambda included: from_precision(d, gram + np.diag(1 / variances[included]), x.T @ y),
            "included": lambda beta, share: indicators(d, beta, share, np.log(0.5 / 2)),
            "share": lambda included: d.beta(2 + included.sum(), 3 + size - included.sum()),
        }

    def wrong(d, y):
        return {
            "normalisers dropped": ("included", lambda beta, share: indicators(d, beta, share, 0)),
            "failures miscounted": ("share", lambda included: d.beta(2 + included.sum(), 3 + size)),
        }

    return Sampler(simulate, build, density, right, wrong)


def normal_wishart(size=2, rows=6):
    """The mean and precision of one component of a mixture, given its rows."""
    df, weight, eye = size + 3, 2.0, np.eye(size)

    def simulate(rng):
        precision = Drawing(rng).wishart(df, eye)
        factor = np.linalg.cholesky(inv(precision))
        mu = factor @ rng.standard_normal(size) / weight**0.5
        return {"mu": mu, "precision": precision}, mu + rng.standard_normal((rows, size)) @ factor.T

    def build(pm, y):
        precision = pm.Wishart("precision", nu=df, V=eye)
        pm.MvNormal("y", pm.MvNormal("mu", np.zeros(size), tau=weight * precision), tau=precision, observed=y)

    def scatter(y, mu):
        return eye + (y - mu).T @ (y - mu) + weight * np.outer(mu, mu)

    def density(y):
        wishart = df * size / 2 * np.log(2) + special.multigammaln(df / 2, size)
        normals = size / 2 * ((rows + 1) * np.log(2 * np.pi) - np.log(weight))

        def log_joint(mu, precision):
            eigenvalues = np.linalg.eigvalsh(precision)
            if eigenvalues[0] <= 0 or not np.allclose(precision, precision.T):
                return -np.inf
            kernel = (df + rows - size) * np.log(eigenvalues).sum() - (scatter(y, mu) * precision).sum()
            return kernel / 2 - wishart - normals

        return log_joint

    def right(d, y):
        count = weight + rows
        return {
            "mu": lambda precision: d.multivariate_normal(y.sum(axis=0) / count, inv(count * precision)),
            "precision": lambda mu: d.wishart(df + rows + 1, inv(scatter(y, mu))),
        }

    def wrong(d, y):
        count = weight + rows
        return {
            "precision for covariance": (
                "mu",
                lambda precision: d.multivariate_normal(y.sum(axis=0) / count, count * precision),
            ),
            "scale not inverted": ("precision", lambda mu: d.wishart(df + rows + 1, scatter(y, mu))),
            "the mean's row not counted": ("precision", lambda mu: d.wishart(df + rows, inv(scatter(y, mu)))),
        }

    return Sampler(simulate, build, density, right, wrong)


def local_level(size=8):
    """A random walk seen with unit noise, drawn by forward filtering and backward sampling."""

    def simulate(rng):
        q = 1.5 / rng.gamma(4)
        x = np.cumsum(rng.normal(0, np.r_[1.0, np.full(size - 1, q**0.5)]))
        return {"x": x, "q": q}, rng.normal(x, 1)

    def build(pm, y):
        q = pm.InverseGamma("q", 4, 1.5)
        x = pm.GaussianRandomWalk("x", sigma=q**0.5, init_dist=pm.Normal.dist(0, 1), shape=size)
        pm.Normal("y", x, 1, observed=y)

    def density(y):
        def log_joint(x, q):
            if q <= 0:
                return -np.inf
            return (
                log_inverse_gamma(q, 4, 1.5)
                + log_normal(x[0], 0, 1)
                + log_normal(np.diff(x), 0, q)
                + log_normal(y, x, 1)
            )

        return log_joint

    def filtered(y, q):
        means, variances, mean, predicted = np.empty(size), np.empty(size), 0.0, 1.0
        for t in range(size):
            gain = predicted / (predicted + 1)
            mean += gain * (y[t] - mean)
            means[t], variances[t], predicted = mean, gain, gain + q
        return means, variances

    def backward(y, q):
        """The mean and covariance of states drawn from last to first, each given the next."""
        means, variances = filtered(y, q)
        gains = np.append(variances[:-1] / (variances[:-1] + q), 0)
        unrolled = inv(np.eye(size) - np.diag(gains[:-1], 1))
        return unrolled @ ((1 - gains) * means), unrolled * ((1 - gains) * variances) @ unrolled.T

    def one_by_one(d, y, q):
        mean, cov = backward(y, q)
        return d.norm(mean, cov.diagonal() ** 0.5)

    def right(d, y):
        return {
            "x": lambda q: d.multivariate_normal(*backward(y, q)),
            "q": lambda x: d.invgamma(4 + (size - 1) / 2, scale=1.5 + (np.diff(x) ** 2).sum() / 2),
        }

    def wrong(d, y):
        return {
            "states drawn one by one": ("x", lambda q: one_by_one(d, y, q)),
            "filtered means": ("x", lambda q: d.multivariate_normal(filtered(y, q)[0], backward(y, q)[1])),
            "one increment too many": (
                "q",
                lambda x: d.invgamma(4 + size / 2, scale=1.5 + (np.diff(x) ** 2).sum() / 2),
            ),
        }

    return Sampler(simulate, build, density, right, wrong)


BUILDERS = eight_schools, pumps, lasso, mixture, probit, change_point, spike_and_slab, normal_wishart, local_level
SAMPLERS = {builder.__name__: builder() for builder in BUILDERS}
SLIPS = [(name, slip) for name, sampler in SAMPLERS.items() for slip in sampler.wrong(stats, sampler.data)]


def simulate_normal(rng):
    """The model of the Metropolis steps: four normal rows with an unknown mean and sd."""
    mu, sd = rng.normal(), rng.gamma(4, 1 / 4)
    return {"mu": mu, "sd": sd}, rng.normal(mu, sd, 4)


def metropolis(slip=None):
    """A random walk on mu, then a walk on log sd or a gamma proposal around sd, at random."""

    def step(parameters, y, rng):
        total, squares = float(y.sum()), float(y @ y)

        def log_target(mu, sd):
            return -(mu**2) / 2 - np.log(sd) - 4 * sd - (squares - 2 * mu * total + 4 * mu**2) / (2 * sd**2)

        mu, sd = parameters["mu"], parameters["sd"]
        current = log_target(mu, sd)
        while True:
            proposal = mu + rng.normal(0, 1.2)
            is_accepted = rng.exponential() > current - log_target(proposal, sd)
            if is_accepted or slip != "retries until it accepts":
                break
        new_mu = proposal if is_accepted else mu
        if slip != "stale value":
            mu = new_mu
        if slip != "stale log density":
            current = log_target(mu, sd)

        if rng.random() < 0.5:
            proposal = sd * np.exp(rng.normal(0, 0.7))
            correction = 0 if slip == "missing Jacobian" else np.log(proposal / sd)
        else:
            proposal = rng.gamma(3, sd / 3)
            ratio = proposal / sd
            correction = 0 if slip == "missing Hastings ratio" else 3 * (ratio - 1 / ratio) - 5 * np.log(ratio)
        if rng.exponential() > current - log_target(mu, proposal) - correction:
            sd = proposal
        return {"mu": new_mu, "sd": sd}

    return step


METROPOLIS_SLIPS = {
    "missing Jacobian": "sd",
    "missing Hastings ratio": "sd",
    "stale value": "sd",
    "retries until it accepts": "mu",
}
"""Slips of ``metropolis``, each with its faulty block. One more, "stale log density", takes long to show."""
