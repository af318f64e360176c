"""What every distribution that a model returns can do."""

from abc import ABC, abstractmethod
from typing import TypeAlias

import numpy as np
from numpy.typing import ArrayLike, NDArray

from analytic.inputs import Array, InputError

Seed: TypeAlias = np.random.Generator | int | None


class Distribution(ABC):
    """A distribution over a vector.

    Attributes
    ----------
    mean
        Each component's mean. Where ``has_mean`` is false, it is only a centre.
    """

    mean: Array

    @property
    def has_mean(self) -> bool | NDArray[np.bool_]:
        """Whether the tails are light enough for an expectation to exist: for all components, or for each."""
        return True

    @property
    @abstractmethod
    def sd(self) -> Array:
        """Each component's standard deviation, infinite where it diverges. This never builds the covariance."""

    @property
    @abstractmethod
    def cov(self) -> Array:
        """The covariance matrix.

        Raises
        ------
        InputError
            If a variance diverges.
        """

    @abstractmethod
    def logpdf(self, value: ArrayLike) -> Array:
        """The joint log density.

        Parameters
        ----------
        value
            One vector, or a stack of them along the earlier axes.

        Returns
        -------
        ndarray
            A number for each vector.

        Raises
        ------
        SingularError
            If the covariance is singular, so that there is no joint density.
        """

    @abstractmethod
    def marginal_logpdf(self, value: ArrayLike) -> Array:
        """Each component's own log density.

        Parameters
        ----------
        value
            One vector, or a stack of them. The result has the same shape.
        """

    @abstractmethod
    def marginal_cdf(self, value: ArrayLike) -> Array:
        """Each component's own distribution function.

        Parameters
        ----------
        value
            One vector, or a stack of them. The result has the same shape.
        """

    @abstractmethod
    def quantile(self, probability: float) -> Array:
        """Each component's own quantile.

        Parameters
        ----------
        probability
            The mass below it.

        Raises
        ------
        InputError
            If ``probability`` is not between 0 and 1.
        """

    @abstractmethod
    def sample(self, n: int, rng: Seed = None) -> Array:
        """Independent joint draws.

        Parameters
        ----------
        n
            How many.
        rng
            A NumPy generator, or a seed for one.

        Returns
        -------
        ndarray
            One draw a row.
        """

    def interval(self, probability: float = 0.95) -> tuple[Array, Array]:
        """Each component's central interval.

        Parameters
        ----------
        probability
            The mass inside it.

        Returns
        -------
        lower, upper : ndarray
            Its ends.

        Raises
        ------
        InputError
            If ``probability`` is not strictly between 0 and 1.
        """
        checked_probability(probability)
        return self.quantile((1 - probability) / 2), self.quantile((1 + probability) / 2)

    def __repr__(self) -> str:
        with np.printoptions(precision=4, threshold=8):
            return f"{type(self).__name__}(mean={self.mean}, sd={self.sd})"


def checked_probability(probability: float, *, closed: bool = False) -> float:
    """``probability``, refused unless it lies between 0 and 1, or on them if ``closed``."""
    if not (0 < probability < 1 or (closed and probability in (0, 1))):
        raise InputError(f"probability must lie between 0 and 1, but got {probability}.")
    return probability
