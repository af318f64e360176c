"""The border: from the objects that people write claims with to laws, and from flat values to their arguments."""

import inspect
from collections.abc import Callable, Collection, Iterable, Mapping
from itertools import product

import numpy as np
from numpy.typing import NDArray
from scipy import stats

from analytic.inputs import Array, InputError
from compare.claims.families.scalar import ScalarFamily
from compare.claims.families.table import family_of
from compare.claims.independent import IndependentLaw
from compare.claims.laws import KnownLaw, Law, Stacked
from compare.claims.univariate import Invertible, RandomVariable, SciPy, Truncated

Shapes = Mapping[str, tuple[int, ...]]
Argument = NDArray[np.float64] | NDArray[np.int64] | np.float64 | np.int64
"""A variable's value as a user's function receives it."""


def is_distribution(claim: object) -> bool:
    """Whether a claim is meant as a distribution, and not as a function. Some of SciPy's can be called."""
    return not callable(claim) or isinstance(claim, Invertible | RandomVariable)


def has_only_a_density(claim: object) -> bool:
    """Whether it is a multivariate SciPy distribution that is not in the table, so has no normal scores."""
    is_multivariate = type(claim).__name__.endswith("_frozen") and not isinstance(claim, Invertible)
    return is_multivariate and hasattr(claim, "logpdf") and family_of(claim) is None


def as_law(claim: object, name: str) -> KnownLaw:
    """The law of a distribution, or of a list of independent ones.

    Parameters
    ----------
    claim
        A SciPy or analytic distribution, a ``Categorical`` or ``Truncated``, or a list of them.
    name
        The variable, for messages.

    Raises
    ------
    InputError
        If it is not a distribution, or its parameters are missing or invalid.
    """
    if isinstance(claim, KnownLaw):
        return claim
    if isinstance(claim, list | tuple) and claim:
        return _stacked([as_law(part, f"{name}[{i}]") for i, part in enumerate(claim)], name)
    with np.errstate(invalid="ignore"):
        family = family_of(claim)
        law = family.law(claim) if family else _unlisted(claim, name)
    if isinstance(law, IndependentLaw) and not law.is_valid:
        raise InputError(f'The claim for "{name}" has invalid parameters, such as a scale that is negative or NaN.')
    return law


def _stacked(laws: list[KnownLaw], name: str) -> Stacked:
    if len({(law.size, law.space, law.is_discrete) for law in laws}) > 1:
        raise InputError(f'The distributions listed for "{name}" must all be of one shape, and on one kind of space.')
    return Stacked(laws)


def _unlisted(claim: SciPy, name: str) -> KnownLaw:
    """Any univariate distribution serves as a claim, whether or not the table has its family."""
    if isinstance(claim, Truncated):
        whole = as_law(claim.distribution, name)
        bounds = {"lower": claim.lower, "upper": claim.upper}
        return IndependentLaw(claim, f"Truncated{whole.family}", whole.parameters | bounds)
    if isinstance(claim, stats.distributions.rv_frozen):
        if isinstance(claim.dist, type(stats.vonmises)) and np.isinf(claim.support()).any():
            raise InputError(
                f'The claim for "{name}" is stats.vonmises, which repeats on every turn and so does not say where the '
                "angle lies. Give its logpdf as a log density, or stats.vonmises_line for angles within π of loc."
            )
        return ScalarFamily(name=claim.dist.name or type(claim.dist).__name__, generator=claim.dist).law(claim)
    if isinstance(claim, type) or (isinstance(claim, stats.rv_continuous | stats.rv_discrete) and claim.numargs):
        raise InputError(f'The claim for "{name}" has no parameters. Call it, as in stats.beta(7, 13).')
    if isinstance(claim, RandomVariable):
        return IndependentLaw(claim, " ".join(str(claim).split()))
    if isinstance(claim, Invertible):
        return IndependentLaw(claim, type(claim).__name__)
    raise InputError(
        f'The claim for "{name}" is a {type(claim).__name__}. Give a SciPy distribution with its parameters, '
        "one from analytic, a function of other variables that returns one, or a log density."
    )


def check_shape(law: Law, name: str, shape: tuple[int, ...]) -> None:
    """Refuse a law that cannot be of a variable with this shape."""
    if law.size != np.prod(shape):
        raise InputError(f'The claim for "{name}" has {law.size} components, but the variable has shape {shape}.')
    if is_reshaped(law.shape, shape):
        raise InputError(f'The claim for "{name}" has shape {law.shape}, but the variable has shape {shape}.')


def is_reshaped(shape: tuple[int, ...], other: tuple[int, ...]) -> bool:
    """Whether both shapes have several axes, and those differ. A flat one may stand for an array, row by row."""
    axes, other_axes = ([length for length in each if length != 1] for each in (shape, other))
    return min(len(axes), len(other_axes)) > 1 and axes != other_axes


def entry_names(name: str, axes: Iterable[Iterable[object]]) -> list[str]:
    """A name for each entry of a variable, from what is along each of its ``axes``."""
    return [f"{name}[{', '.join(map(str, index))}]" if index else name for index in product(*axes)]


def parameters(function: Callable[..., object]) -> list[str]:
    """The names that ``function`` must be given."""
    return [
        name
        for name, p in inspect.signature(function).parameters.items()
        if p.default is p.empty and p.kind not in (p.VAR_POSITIONAL, p.VAR_KEYWORD)
    ]


def as_argument(value: Array, is_integer: bool) -> Argument:
    """A copy that a user's function may change: integers, if the variable is one and they are whole."""
    if is_integer and (np.isfinite(value) & (value == np.round(value))).all():
        return value.astype(np.int64)[()]
    return value.astype(np.float64)[()]


def row(
    values: Mapping[str, Array], shapes: Shapes, names: Iterable[str], index: int, integers: Collection[str] = ()
) -> dict[str, Argument]:
    """One point's values, each in its variable's own shape."""
    return {name: as_argument(values[name][index].reshape(shapes[name]), name in integers) for name in names}
