"""The table of families."""

from analytic.inputs import InputError
from compare.claims.families.base import Family
from compare.claims.families.gaussian import GaussianMixture, MultivariateNormal, MultivariateT
from compare.claims.families.scalar import SCALAR_FAMILIES, Labels
from compare.claims.families.shares import Dirichlet, DirichletMultinomial, Multinomial
from compare.claims.families.wishart import InverseWishart, Wishart

FAMILIES: list[Family] = [
    *SCALAR_FAMILIES,
    Labels(),
    MultivariateNormal(),
    MultivariateT(),
    GaussianMixture(),
    Dirichlet(),
    Multinomial(),
    DirichletMultinomial(),
    Wishart(),
    InverseWishart(),
]
"""The first that recognises a distribution speaks for it."""


def add_family(family: Family) -> None:
    """Make a family known to claims, to ``derive`` and to diagnoses, for the rest of this process.

    Parameters
    ----------
    family
        Usually a ``ScalarFamily``. It replaces any family of the same name, and is tried before the others.

    Raises
    ------
    InputError
        If it is not a ``Family``.

    Examples
    --------
    >>> from scipy import stats
    >>> import compare
    >>> compare.add_family(compare.ScalarFamily(name="Weibull", generator=stats.weibull_min, names={"c": "shape"}))
    """
    if not isinstance(family, Family):
        raise InputError(f"add_family takes a compare.ScalarFamily or another compare.Family, but got {family!r}.")
    FAMILIES[:] = [family, *(other for other in FAMILIES if other.name != family.name)]


def family_of(distribution: object) -> Family | None:
    """The family that a distribution belongs to, if it is in the table."""
    return next((family for family in FAMILIES if family.recognises(distribution)), None)
