"""What every regression model can do."""

from abc import ABC, abstractmethod
from typing import ClassVar, Self

from numpy.typing import ArrayLike

from analytic.distributions import Distribution, Gaussian
from analytic.models.belief import Belief, Kind


class Model(Belief, ABC):
    """A belief about a function and the noise on it. A posterior is a model too."""

    @abstractmethod
    def condition(self, x: ArrayLike, y: ArrayLike, *, noise_sd: ArrayLike | None = None) -> Self:
        """The model that results from seeing some rows.

        Parameters
        ----------
        x
            The inputs, one row each. A 1-D array is one column.
        y
            A target for each row.
        noise_sd
            σ for these rows, in place of the model's own: one number, or one for each row.

        Returns
        -------
        Model
            The posterior, of the same class.

        Raises
        ------
        InputError
            If the arrays hold anything but finite numbers, or their shapes do not match.
        ImproperError
            If the rows cannot make an improper prior proper.
        SingularError
            If the problem is singular to rounding.
        """

    @abstractmethod
    def function(self, x: ArrayLike) -> Distribution:
        """Distribution of the noise-free function f(x).

        Parameters
        ----------
        x
            The inputs, one row each. A 1-D array is one column.

        Returns
        -------
        Distribution
            With a component for each row.

        Raises
        ------
        ImproperError
            Under an improper prior.
        """

    @abstractmethod
    def predictive(self, x: ArrayLike, *, noise_sd: ArrayLike | None = None) -> Distribution:
        """Distribution of new observations, f(x) + ε.

        Parameters
        ----------
        x
            The inputs, one row each. A 1-D array is one column.
        noise_sd
            σ for these rows, in place of the model's own: one number, or one for each row.

        Returns
        -------
        Distribution
            With a component for each row.

        Raises
        ------
        ImproperError
            Under an improper prior.
        """

    @abstractmethod
    def log_evidence(self, x: ArrayLike, y: ArrayLike, *, noise_sd: ArrayLike | None = None) -> float:
        """log p(y | x), with the unknowns integrated out under this model.

        Parameters
        ----------
        x
            The inputs, one row each. A 1-D array is one column.
        y
            A target for each row.
        noise_sd
            σ for these rows, in place of the model's own: one number, or one for each row.

        Returns
        -------
        float
            For a posterior, it is given the rows already seen.

        Raises
        ------
        ImproperError
            Under an improper prior.
        """

    @abstractmethod
    def leave_one_out(self, x: ArrayLike, y: ArrayLike, *, noise_sd: ArrayLike | None = None) -> Distribution:
        """For each row i, the predictive p(yᵢ | y₋ᵢ) given all the other rows.

        Parameters
        ----------
        x
            The inputs, one row each. A 1-D array is one column.
        y
            A target for each row.
        noise_sd
            σ for these rows, in place of the model's own: one number, or one for each row.

        Returns
        -------
        Distribution
            With a component for each row. Only its marginals have a meaning.

        Raises
        ------
        ImproperError
            If too few rows remain to make an improper prior proper.
        """


class KnownNoiseModel(Model):
    """A model in which everything is Gaussian, because the noise is known."""

    kind: ClassVar[Kind] = "gp"
    noise_sd: float

    @property
    def known_noise_sd(self) -> float:
        return self.noise_sd

    @abstractmethod
    def function(self, x: ArrayLike) -> Gaussian:
        """Distribution of the noise-free function, which is Gaussian. See ``Model.function``."""

    def predictive(self, x: ArrayLike, *, noise_sd: ArrayLike | None = None) -> Gaussian:
        """Distribution of new observations: the function's, with σ² added to each variance.

        Parameters
        ----------
        x
            The inputs, one row each. A 1-D array is one column.
        noise_sd
            σ for these rows, in place of the model's own: one number, or one for each row.
        """
        return self.function(x).plus_noise(self._noise(noise_sd))

    def _noise(self, noise_sd: ArrayLike | None) -> ArrayLike:
        return self.noise_sd if noise_sd is None else noise_sd
