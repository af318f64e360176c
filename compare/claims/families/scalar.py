"""Univariate families. With array parameters, each stands for independent components."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field

import numpy as np
from numpy.typing import ArrayLike
from scipy import special, stats

from analytic.inputs import Array
from compare.claims.families.base import Family
from compare.claims.families.inverse_gaussian import geninvgauss
from compare.claims.independent import IndependentLaw
from compare.claims.laws import KnownLaw, Parameters
from compare.claims.univariate import Categorical, SciPy, Truncated, counts


@dataclass(frozen=True, kw_only=True)
class ScalarFamily(Family):
    """A univariate SciPy family, with log density h(x) + η · T(x) + constant if it can be derived.

    SciPy supplies the density, the draws and, through the CDF, the normal scores. Shifted and truncated members
    are derived too, without more being said. A family on the whole line must be closed under shifts.

    Parameters
    ----------
    name
        What reports call it.
    generator
        The SciPy family, such as ``stats.gamma``, or an instance of your own subclass of ``stats.rv_continuous``
        or ``stats.rv_discrete``.
    statistics
        T: from an array of values to a list of the sufficient statistics. Without it the family is recognised in
        claims, but never derived.
    from_natural
        From η, an array for each statistic, to the generator's keyword arguments.
    log_base
        h, if there is one.
    names
        Better names for the generator's arguments.
    fixed
        Arguments of the generator that have one value throughout the family.

    Examples
    --------
    >>> rayleigh = ScalarFamily(
    ...     name="Rayleigh",
    ...     generator=stats.rayleigh,
    ...     statistics=lambda x: [x**2],
    ...     log_base=np.log,
    ...     from_natural=lambda square: {"scale": (-2 * square) ** -0.5},
    ... )
    >>> rayleigh.law(stats.rayleigh(scale=2)).describe()
    'Rayleigh(scale=2)'
    """

    name: str
    generator: SciPy
    statistics: Callable[[Array], Sequence[Array]] | None = None
    from_natural: Callable[..., Mapping[str, ArrayLike]] = dict
    log_base: Callable[[Array], Array] = np.zeros_like
    names: Mapping[str, str] = field(default_factory=dict)
    fixed: Mapping[str, float] = field(default_factory=dict)

    def recognises(self, distribution: SciPy) -> bool:
        if not isinstance(distribution, stats.distributions.rv_frozen):
            return False
        if type(distribution.dist) is not type(self.generator):
            return False
        return all(np.all(arguments(distribution)[name] == value) for name, value in self.fixed.items())

    def law(self, distribution: SciPy) -> KnownLaw:
        given = arguments(distribution)
        named = {self.names.get(name, name): value for name, value in given.items() if name not in self.fixed}
        return IndependentLaw(distribution, self.name, named)


def arguments(frozen: SciPy) -> Parameters:
    """A frozen univariate distribution's arguments by keyword, defaults included."""
    shapes = (frozen.dist.shapes or "").replace(",", " ").split()
    defaults = {"loc": 0.0} if counts(frozen) else {"loc": 0.0, "scale": 1.0}
    names = [*shapes, *defaults]
    given = defaults | dict(zip(names, frozen.args, strict=False)) | frozen.kwds
    return {name: np.asarray(given[name], dtype=np.float64) for name in names}


class _Normal(ScalarFamily):
    def recognises(self, distribution: SciPy) -> bool:
        return isinstance(distribution, stats.Normal) or super().recognises(distribution)

    def law(self, distribution: SciPy) -> KnownLaw:
        is_newer = isinstance(distribution, stats.Normal)
        return super().law(stats.norm(distribution.mu, distribution.sigma) if is_newer else distribution)


class _GeneralizedInverseGaussian(ScalarFamily):
    def recognises(self, distribution: SciPy) -> bool:
        is_frozen = isinstance(distribution, stats.distributions.rv_frozen)
        return is_frozen and isinstance(distribution.dist, type(stats.geninvgauss))

    def law(self, distribution: SciPy) -> KnownLaw:
        """SciPy's own is taken over, unless it can compute its normaliser."""
        given = arguments(distribution)
        is_computable = np.isfinite(special.kve(given["p"], given["b"])).all()
        return super().law(distribution if is_computable else geninvgauss(**given))


class _TruncatedNormal(ScalarFamily):
    def law(self, distribution: SciPy) -> KnownLaw:
        given, (lower, upper) = arguments(distribution), distribution.support()
        named = {"mean": given["loc"], "sd": given["scale"], "lower": np.asarray(lower), "upper": np.asarray(upper)}
        return IndependentLaw(distribution, self.name, named)


def truncate(frozen: SciPy, lower: Array, upper: Array) -> SciPy:
    """The distribution confined to an interval: SciPy's own where it has one."""
    if NORMAL.recognises(frozen):
        mean, sd = arguments(frozen).values()
        return stats.truncnorm((lower - mean) / sd, (upper - mean) / sd, mean, sd)
    return Truncated(frozen, lower, upper)


class Labels(Family):
    """A finite variable with a probability for each value: ``Categorical``, or ``stats.rv_discrete(values=...)``."""

    name = "Categorical"

    def recognises(self, distribution: SciPy) -> bool:
        table = distribution.dist if isinstance(distribution, stats.distributions.rv_frozen) else distribution
        return isinstance(table, Categorical) or (isinstance(table, stats.rv_discrete) and "pk" in vars(table))

    def law(self, distribution: SciPy) -> KnownLaw:
        if isinstance(distribution, Categorical):
            values, probabilities = distribution.labels, distribution.probabilities
        elif isinstance(distribution, stats.rv_discrete):
            values, probabilities = distribution.xk, distribution.pk
        else:
            values, probabilities = distribution.dist.xk + arguments(distribution)["loc"], distribution.dist.pk
        named = {"values": np.asarray(values, dtype=np.float64), "probabilities": probabilities}
        return IndependentLaw(distribution, self.name, named)


NORMAL = _Normal(
    name="Normal",
    generator=stats.norm,
    names={"loc": "mean", "scale": "sd"},
    statistics=lambda x: [x, x**2],
    from_natural=lambda linear, square: {"loc": -linear / (2 * square), "scale": (-2 * square) ** -0.5},
)

# Where two fit, derivation takes the one with fewer statistics, and then the earlier.
SCALAR_FAMILIES = (
    NORMAL,
    ScalarFamily(name="Uniform", generator=stats.uniform, statistics=lambda x: []),
    ScalarFamily(
        name="Exponential",
        generator=stats.expon,
        statistics=lambda x: [x],
        from_natural=lambda linear: {"scale": -1 / linear},
    ),
    ScalarFamily(
        name="HalfNormal",
        generator=stats.halfnorm,
        statistics=lambda x: [x**2],
        from_natural=lambda square: {"scale": (-2 * square) ** -0.5},
    ),
    ScalarFamily(
        name="Pareto",
        generator=stats.pareto,
        names={"b": "shape"},
        statistics=lambda x: [np.log(x)],
        from_natural=lambda log: {"b": -log - 1},
    ),
    ScalarFamily(
        name="Beta",
        generator=stats.beta,
        statistics=lambda x: [np.log(x), np.log1p(-x)],
        from_natural=lambda log, log_rest: {"a": log + 1, "b": log_rest + 1},
    ),
    ScalarFamily(
        name="Gamma",
        generator=stats.gamma,
        names={"a": "shape"},
        statistics=lambda x: [np.log(x), x],
        from_natural=lambda log, linear: {"a": log + 1, "scale": -1 / linear},
    ),
    ScalarFamily(
        name="ChiSquared",
        generator=stats.chi2,
        statistics=lambda x: [np.log(x), x],
        from_natural=lambda log, linear: {"df": 2 * (log + 1), "scale": -0.5 / linear},
    ),
    ScalarFamily(
        name="InverseGamma",
        generator=stats.invgamma,
        names={"a": "shape"},
        statistics=lambda x: [np.log(x), 1 / x],
        from_natural=lambda log, inverse: {"a": -log - 1, "scale": -inverse},
    ),
    # An sd whose square is inverse gamma, as under a flat prior on the sd.
    ScalarFamily(
        name="SqrtInverseGamma",
        generator=stats.gengamma,
        fixed={"c": -2.0},
        names={"a": "shape"},
        statistics=lambda x: [np.log(x), x**-2],
        from_natural=lambda log, inverse_square: {"a": -(log + 1) / 2, "scale": (-inverse_square) ** 0.5},
    ),
    ScalarFamily(
        name="Nakagami",
        generator=stats.nakagami,
        names={"nu": "shape"},
        statistics=lambda x: [np.log(x), x**2],
        from_natural=lambda log, square: {"nu": (log + 1) / 2, "scale": (-(log + 1) / (2 * square)) ** 0.5},
    ),
    ScalarFamily(
        name="LogNormal",
        generator=stats.lognorm,
        statistics=lambda x: [np.log(x), np.log(x) ** 2],
        from_natural=lambda log, square: {"s": (-2 * square) ** -0.5, "scale": np.exp(-(log + 1) / (2 * square))},
    ),
    ScalarFamily(
        name="InverseGaussian",
        generator=stats.invgauss,
        statistics=lambda x: [x, 1 / x],
        log_base=lambda x: -1.5 * np.log(x),
        from_natural=lambda linear, inverse: {"mu": (4 * linear * inverse) ** -0.5, "scale": -2 * inverse},
    ),
    _GeneralizedInverseGaussian(
        name="GeneralizedInverseGaussian",
        generator=geninvgauss,
        statistics=lambda x: [np.log(x), x, 1 / x],
        from_natural=lambda log, linear, inverse: {
            "p": log + 1,
            "b": 2 * (-linear) ** 0.5 * (-inverse) ** 0.5,
            "scale": (inverse / linear) ** 0.5,
        },
    ),
    ScalarFamily(
        name="Poisson",
        generator=stats.poisson,
        names={"mu": "rate"},
        statistics=lambda k: [k],
        log_base=lambda k: -special.gammaln(k + 1),
        from_natural=lambda linear: {"mu": np.exp(linear)},
    ),
    ScalarFamily(
        name="Geometric",
        generator=stats.geom,
        statistics=lambda k: [k],
        from_natural=lambda linear: {"p": -np.expm1(linear)},
    ),
    ScalarFamily(name="Bernoulli", generator=stats.bernoulli),
    ScalarFamily(name="Binomial", generator=stats.binom),
    ScalarFamily(name="BetaBinomial", generator=stats.betabinom),
    ScalarFamily(name="NegativeBinomial", generator=stats.nbinom),
    ScalarFamily(name="StudentT", generator=stats.t),
    _TruncatedNormal(name="TruncatedNormal", generator=stats.truncnorm),
)
