"""What every regression model can do."""

from abc import ABC, abstractmethod
from typing import Self

from numpy.typing import ArrayLike

from analytic.distributions import Distribution, Gaussian
from analytic.models.belief import Belief


class Model(Belief, ABC):
    """A belief about a function and the noise on it. A posterior is a model too.

    Wherever it appears, ``noise_sd`` replaces the model's own noise for those rows, by one number or one
    for each row.
    """

    @abstractmethod
    def condition(self, x: ArrayLike, y: ArrayLike, *, noise_sd: ArrayLike | None = None) -> Self:
        """The model that results from seeing ``y`` at ``x``."""

    @abstractmethod
    def function(self, x: ArrayLike) -> Distribution:
        """Distribution of the noise-free function at ``x``."""

    @abstractmethod
    def predictive(self, x: ArrayLike, *, noise_sd: ArrayLike | None = None) -> Distribution:
        """Distribution of new observations at ``x``."""

    @abstractmethod
    def log_evidence(self, x: ArrayLike, y: ArrayLike, *, noise_sd: ArrayLike | None = None) -> float:
        """log p(y | x). Raises ``ImproperError`` under an improper prior."""

    @abstractmethod
    def leave_one_out(self, x: ArrayLike, y: ArrayLike, *, noise_sd: ArrayLike | None = None) -> Distribution:
        """For each row, the predictive given all the other rows. Only its marginals have a meaning."""


class KnownNoiseModel(Model):
    """A model in which everything is Gaussian, because the noise is known."""

    kind = "gp"
    noise_sd: float

    @property
    def known_noise_sd(self) -> float:
        return self.noise_sd

    @abstractmethod
    def function(self, x: ArrayLike) -> Gaussian: ...

    def predictive(self, x: ArrayLike, *, noise_sd: ArrayLike | None = None) -> Gaussian:
        """Distribution of new observations at ``x``: uncertainty about the function, plus the noise."""
        return self.function(x).plus_noise(self._noise(noise_sd))

    def _noise(self, noise_sd: ArrayLike | None) -> ArrayLike:
        return self.noise_sd if noise_sd is None else noise_sd
