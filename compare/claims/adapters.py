"""From the objects that people write claims with to laws."""

import inspect
from collections.abc import Callable, Mapping
from typing import Any

import numpy as np
from scipy import stats

from analytic import Gaussian, InputError, Mixture, StudentT
from analytic.inputs import Array
from compare.claims.laws import EllipticalLaw, IndependentLaw, KnownLaw, Law, MixtureLaw, RowByRow, SharesLaw

Shapes = Mapping[str, tuple[int, ...]]

_MULTIVARIATE: dict[str, Callable[[Any], KnownLaw]] = {
    "multivariate_normal_frozen": lambda d: EllipticalLaw(Gaussian(mean=d.mean, cov=d.cov)),
    "matrix_normal_frozen": lambda d: EllipticalLaw(Gaussian(mean=d.mean.ravel(), cov=np.kron(d.rowcov, d.colcov))),
    "multivariate_t_frozen": lambda d: EllipticalLaw(StudentT(df=d.df, mean=d.loc, scale=d.shape)),
    "dirichlet_frozen": lambda d: dirichlet(d.alpha),
    "multinomial_frozen": lambda d: SharesLaw(lambda n, p, rest: stats.binom(n, p / (p + rest)), d.p, int(d.n)),
    "dirichlet_multinomial_frozen": lambda d: SharesLaw(stats.betabinom, np.asarray(d.alpha, float), int(np.sum(d.n))),
}


def dirichlet(concentration: Any) -> SharesLaw:
    return SharesLaw(lambda _, a, b: stats.beta(a, b), np.asarray(concentration, dtype=np.float64), None)


def is_distribution(claim: Any) -> bool:
    if isinstance(claim, Conditional):
        return False
    return isinstance(claim, Law) or not callable(claim) or hasattr(claim, "cdf")


def has_only_a_density(claim: Any) -> bool:
    """Whether it is a frozen SciPy family, such as the Wishart, that draws cannot be mapped through."""
    name = type(claim).__name__
    return (
        name.endswith("_frozen")
        and name not in _MULTIVARIATE
        and hasattr(claim, "logpdf")
        and not hasattr(claim, "ppf")
    )


def as_law(claim: Any, name: str) -> Law:
    """One of our distributions, or one of SciPy's."""
    if isinstance(claim, Law):
        return claim
    if isinstance(claim, Gaussian | StudentT):
        return EllipticalLaw(claim)
    if isinstance(claim, Mixture):
        return MixtureLaw(claim)
    if type(claim).__name__ in _MULTIVARIATE:
        return _MULTIVARIATE[type(claim).__name__](claim)
    if isinstance(getattr(claim, "dist", None), type(stats.vonmises)) and np.isinf(claim.support()).any():
        raise InputError(
            f'The claim for "{name}" is stats.vonmises, which repeats on every turn and so does not say where the '
            "angle lies. Give its logpdf as a log density, or stats.vonmises_line for angles within π of loc."
        )
    inverse = getattr(claim, "icdf", None) or getattr(claim, "ppf", None)
    if inverse is None:
        raise InputError(
            f'The claim for "{name}" is a {type(claim).__name__}. Give a SciPy distribution with its parameters, '
            "one from analytic, a function of other variables that returns one, or a log density."
        )
    try:
        median = inverse(0.5)
    except TypeError:
        raise InputError(f'The claim for "{name}" has no parameters. Call it, as in stats.beta(7, 13).') from None
    if not np.isfinite(median).all():
        raise InputError(f'The claim for "{name}" has invalid parameters, such as a scale that is negative or NaN.')
    return IndependentLaw(claim)


def parameters(function: Callable[..., Any]) -> list[str]:
    """The names that ``function`` must be given."""
    return [
        name
        for name, p in inspect.signature(function).parameters.items()
        if p.default is p.empty and p.kind not in (p.VAR_POSITIONAL, p.VAR_KEYWORD)
    ]


def row(values: Mapping[str, Array], shapes: Shapes, names: list[str], index: int) -> dict[str, Any]:
    """One point's values, each in its variable's own shape."""
    return {name: values[name][index].reshape(shapes[name])[()] for name in names}


class Conditional:
    """A function from other variables to a distribution."""

    def __init__(self, function: Callable[..., Any], name: str, shapes: Shapes) -> None:
        self.function, self._name, self._shapes = function, name, shapes
        self.parents = parameters(function)

    def given(self, others: dict[str, Array]) -> Law:
        count = len(others[self.parents[0]])
        return self._vectorised(others, count) or RowByRow([self.at(others, i) for i in range(count)])

    def at(self, others: dict[str, Array], index: int) -> Law:
        return as_law(self.function(**row(others, self._shapes, self.parents, index)), self._name)

    def _vectorised(self, others: dict[str, Array], count: int) -> Law | None:
        """One call for all rows, if the function broadcasts. Freezing a SciPy distribution a row is slow."""
        if count < 20 or not isinstance(self.at(others, 0), IndependentLaw):
            return None
        try:
            law = IndependentLaw(self.function(**{name: others[name] for name in self.parents}), per_row=True)
            probe = law.sample(count, np.random.default_rng(0))
            together = law.logpdf(probe)
            spots = np.linspace(0, count - 1, 8).astype(int)
            apart = [self.at(others, i).logpdf(probe[[i]])[0] for i in spots]
            return law if np.allclose(together[spots], apart, rtol=1e-12, atol=1e-12) else None
        except Exception:  # It is the user's function: any failure means only that it takes one point at a time.
            return None
