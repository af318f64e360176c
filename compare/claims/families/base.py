"""What a family must say about itself."""

from abc import ABC, abstractmethod

from analytic.inputs import Array
from compare.claims.laws import KnownLaw, Space
from compare.claims.univariate import SciPy


class Family(ABC):
    """A family of distributions. To add a univariate one, make a ``ScalarFamily`` instead of a subclass."""

    name: str
    """As PyMC would spell it. Its laws carry this as their ``family``."""

    @abstractmethod
    def recognises(self, distribution: SciPy) -> bool:
        """Whether an object that a user has claimed belongs to this family."""

    @abstractmethod
    def law(self, distribution: SciPy) -> KnownLaw:
        """The named parameters, density, draws and normal scores of a distribution that it recognises."""


class JointFamily(Family):
    """An exponential family on a simplex or on matrices, with log density η · T(x) + constant."""

    space: Space

    @abstractmethod
    def statistics(self, points: Array) -> Array:
        """T(x), with a row for each point. The first axis of ``points`` runs over them."""

    @abstractmethod
    def from_natural(self, natural: Array) -> SciPy:
        """The distribution with the natural parameters η. Raises ``ValueError`` if there is none."""


def is_frozen(distribution: object, name: str) -> bool:
    """Whether it was made by calling the multivariate ``scipy.stats.<name>``, whose classes SciPy does not export."""
    return type(distribution).__name__ == f"{name}_frozen"
