"""What every model and every conjugate pair can say about itself."""

from collections.abc import Sequence
from typing import ClassVar, Literal, NamedTuple, Self, TypeAlias

import numpy as np

from analytic.distributions import Distribution
from analytic.inputs import SciPyDistribution
from analytic.models.observations import Observations
from analytic.setups import Setup

Kind: TypeAlias = Literal["pair", "linear", "gp", "hyperprior"]

ParameterDistribution: TypeAlias = SciPyDistribution
"""One of ours, or a frozen SciPy distribution, which has no public type; or a function that returns either."""


class Estimate(NamedTuple):
    """One number's posterior in brief: its mean, its sd and the ends of its central interval.

    A moment that diverges is infinite. One that is undefined, or cannot be computed, is NaN.
    """

    name: str
    mean: float
    sd: float
    lower: float
    upper: float


class Belief(Setup):
    """A prior or a posterior, of a regression or of a conjugate pair.

    The defaults suit a belief that has no parameters of its own to report, as a Gaussian process has none.
    """

    kind: ClassVar[Kind]
    """How the posterior is represented: by a pair's numbers, by weights, by a process, or by quadrature."""

    @property
    def parameter_names(self) -> list[str]:
        """The unknowns' names, such as "variance" and "w". An improper prior has them too."""
        return list(self.parameters)

    @property
    def parameters(self) -> dict[str, ParameterDistribution]:
        """The unknowns' joint distribution, as a chain in which each is given those before it.

        An entry that depends on earlier ones is a function of them, by keyword.

        Raises
        ------
        ImproperError
            Under an improper prior.
        InputError
            For a ``HyperpriorModel``, whose joint distribution is no such chain.
        """
        return {}

    @property
    def marginals(self) -> dict[str, ParameterDistribution]:
        """Each unknown's own distribution, with the others integrated out.

        Raises
        ------
        ImproperError
            Under an improper prior.
        """
        return self.parameters

    @property
    def has_weights(self) -> bool:
        """Whether the function is a basis times weights, which are then the unknown "w"."""
        return "w" in self.parameter_names

    def weight_names(self, inputs: Sequence[str]) -> list[str]:
        """A name for each weight; none for a belief without weights.

        Parameters
        ----------
        inputs
            A name for each column of x.
        """
        return []

    def estimates(self, inputs: Sequence[str], probability: float = 0.95) -> list[Estimate]:
        """The mean, sd and central interval of each weight, the unknown noise sd and each hyperparameter.

        Parameters
        ----------
        inputs
            A name for each column of x.
        probability
            The mass inside each interval.

        Returns
        -------
        list of Estimate
            Empty for a pair or a Gaussian process, whose arguments already say everything.
        """
        return []

    @property
    def known_noise_sd(self) -> float | None:
        """σ where it is one known number; ``None`` where it is unknown, or the likelihood is not Gaussian."""
        return None

    @property
    def observations(self) -> Observations | None:
        """The rows that this belief has seen, if it keeps them in an argument ``observed``."""
        return None

    @property
    def has_seen_data(self) -> bool:
        """Whether this is a posterior that its arguments cannot restate as a prior of the same kind.

        The posterior of a pair or a linear model is also a prior, so for those it is always false.
        """
        return self.observations is not None

    def without_data(self) -> Self:
        """The prior from which this belief started, or itself unless ``has_seen_data``."""
        return self.replace(observed=None) if self.has_seen_data else self


def estimates_of(names: Sequence[str], distribution: Distribution, probability: float) -> list[Estimate]:
    """An estimate for each component of ``distribution``."""
    mean = np.where(distribution.has_mean, distribution.mean, np.nan)
    columns = (mean, distribution.sd, *distribution.interval(probability))
    return [Estimate(*row) for row in zip(names, *(column.tolist() for column in columns), strict=True)]
