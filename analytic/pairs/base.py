"""What every conjugate pair can do."""

from abc import ABC, abstractmethod
from types import ModuleType
from typing import Self

import numpy as np
from numpy.typing import ArrayLike

from analytic.inputs import Array, SciPyDistribution, targets
from analytic.models.belief import Belief, ParameterDistribution


class Pair(Belief, ABC):
    """A belief about the parameters of independent observations. A posterior is a pair too."""

    kind = "pair"

    @abstractmethod
    def condition(self, y: ArrayLike) -> Self:
        """The pair that results from seeing some observations.

        Parameters
        ----------
        y
            The observations.

        Raises
        ------
        InputError
            If the likelihood cannot have produced them.
        """

    @abstractmethod
    def log_evidence(self, y: ArrayLike) -> float:
        """log p(y), with the parameters integrated out under this pair.

        Parameters
        ----------
        y
            The observations.

        Raises
        ------
        InputError
            If the likelihood cannot have produced them.
        """

    @property
    @abstractmethod
    def parameters(self) -> dict[str, ParameterDistribution]:
        """SciPy distributions of the parameters by name, the later ones given the earlier."""

    @abstractmethod
    def predictive(self) -> SciPyDistribution:
        """The SciPy distribution of one new observation."""


def scipy_stats() -> ModuleType:
    """``scipy.stats``, imported late because it takes longer than the rest of this package."""
    from scipy import stats

    module: ModuleType = stats
    return module


def vector(y: ArrayLike) -> Array:
    """Scalar observations as a checked vector."""
    return targets(y, np.size(y))
