"""The distribution of one positive number, from a table."""

import numpy as np
from numpy.typing import ArrayLike

from analytic.distributions.base import Seed
from analytic.inputs import Array, floats


class Marginal:
    """The distribution of one hyperparameter θ, with the methods of a frozen SciPy distribution.

    Parameters
    ----------
    logs
        A fine, increasing grid of log θ.
    density, cumulative
        The density and the distribution function of log θ on that grid.
    mean, sd
        The moments of θ.
    """

    def __init__(self, logs: Array, density: Array, cumulative: Array, *, mean: float, sd: float) -> None:
        self._logs, self._density, self._cumulative = logs, density, cumulative
        self._mean, self._sd = mean, sd

    def mean(self) -> float:
        """E[θ]: infinite if it diverges, and NaN if it depends on values at which the model cannot be solved."""
        return self._mean

    def std(self) -> float:
        """The standard deviation: infinite or NaN as for ``mean``."""
        return self._sd

    def median(self) -> float:
        """The median, which exists however heavy the tail is."""
        return float(self.ppf(0.5))

    def cdf(self, value: ArrayLike) -> Array:
        """The probability that θ is at most ``value``."""
        return np.asarray(np.interp(_log(value), self._logs, self._cumulative))

    def ppf(self, probability: ArrayLike) -> Array:
        """The value below which θ has this ``probability``. It is 0 or inf beyond the range of floats."""
        with np.errstate(over="ignore"):
            return np.asarray(np.exp(np.interp(floats(probability, "probability"), self._cumulative, self._logs)))

    def pdf(self, value: ArrayLike) -> Array:
        """The density of θ at ``value``."""
        of_log = np.interp(_log(value), self._logs, self._density, left=0.0, right=0.0)
        return np.asarray(of_log / np.where(of_log > 0, floats(value, "value"), 1.0))

    def logpdf(self, value: ArrayLike) -> Array:
        """The log density of θ at ``value``."""
        with np.errstate(divide="ignore"):
            return np.asarray(np.log(self.pdf(value)))

    def rvs(self, size: int | tuple[int, ...] = 1, random_state: Seed = None) -> Array:
        """Independent draws in an array of shape ``size``, from a NumPy generator or a seed."""
        return self.ppf(np.random.default_rng(random_state).random(size))


def _log(value: ArrayLike) -> Array:
    with np.errstate(divide="ignore"):
        return np.log(np.maximum(floats(value, "value"), 0.0))
