"""The multivariate distributions that models return."""

from abc import ABC, abstractmethod

import numpy as np
from numpy.typing import ArrayLike
from scipy import special

from analytic.distributions.covariances import Added, Covariance, Dense, Diagonal
from analytic.inputs import Array, InputError, finite, floats, positive, row_noise

Seed = np.random.Generator | int | None


class Distribution(ABC):
    """A distribution over a vector. Values may be one vector or a stack of them, the last axis being it."""

    mean: Array

    @property
    @abstractmethod
    def sd(self) -> Array:
        """Marginal standard deviations. This never builds the covariance."""

    @property
    @abstractmethod
    def cov(self) -> Array:
        """The covariance matrix."""

    @abstractmethod
    def logpdf(self, value: ArrayLike) -> Array:
        """The joint log density."""

    @abstractmethod
    def marginal_logpdf(self, value: ArrayLike) -> Array:
        """Each component's own log density."""

    @abstractmethod
    def marginal_cdf(self, value: ArrayLike) -> Array:
        """Each component's own distribution function."""

    @abstractmethod
    def quantile(self, probability: float) -> Array:
        """Each component's own quantile."""

    @abstractmethod
    def sample(self, n: int, rng: Seed = None) -> Array:
        """``n`` independent joint draws, one a row."""

    def interval(self, probability: float = 0.95) -> tuple[Array, Array]:
        """Lower and upper ends of each component's central interval."""
        if not 0 < probability < 1:
            raise InputError(f"probability must lie between 0 and 1, but got {probability}.")
        return self.quantile((1 - probability) / 2), self.quantile((1 + probability) / 2)

    def __repr__(self) -> str:
        with np.printoptions(precision=4, threshold=8):
            return f"{type(self).__name__}(mean={self.mean}, sd={self.sd})"


class Elliptical(Distribution):
    """A location, and a matrix ``spread`` that shapes the contours around it."""

    def __init__(self, mean: ArrayLike, spread: Covariance) -> None:
        self.mean, self.spread = np.array(finite(mean, "mean"), ndmin=1), spread
        if self.mean.shape != (spread.size,):
            raise InputError(f"mean has shape {self.mean.shape} but the matrix is {spread.size}×{spread.size}.")

    def _deviations(self, value: ArrayLike) -> Array:
        array = np.atleast_1d(floats(value, "value"))
        if array.shape[-1] != self.mean.size:
            raise InputError(f"value has shape {array.shape}, but its last axis must have {self.mean.size} entries.")
        return array - self.mean

    def _standardised(self, value: ArrayLike) -> Array:
        return self._deviations(value) / np.sqrt(self.spread.variance)

    def _squared_radius(self, value: ArrayLike) -> Array:
        deviations = self._deviations(value)
        white = self.spread.whiten(deviations.reshape(-1, self.mean.size))
        radius: Array = (white**2).sum(axis=1).reshape(deviations.shape[:-1])
        return radius

    def _spread_plus(self, noise_sd: ArrayLike) -> Covariance:
        return Added(self.spread, Diagonal(row_noise(noise_sd, self.mean.size)))


class Gaussian(Elliptical):
    """N(mean, cov). Give ``cov``, which may be singular, or ``sd`` for independent components."""

    def __init__(
        self, *, mean: ArrayLike, cov: ArrayLike | Covariance | None = None, sd: ArrayLike | None = None
    ) -> None:
        if cov is not None and sd is None:
            super().__init__(mean, cov if isinstance(cov, Covariance) else Dense(cov))
        elif sd is not None and cov is None:
            super().__init__(mean, Diagonal(positive(sd, "sd") * np.ones(np.size(mean))))
        else:
            raise InputError("A Gaussian takes either cov or sd.")

    @property
    def sd(self) -> Array:
        return np.sqrt(self.spread.variance)

    @property
    def cov(self) -> Array:
        return self.spread.matrix

    def logpdf(self, value: ArrayLike) -> Array:
        constant = self.spread.log_det + self.mean.size * float(np.log(2 * np.pi))
        return -0.5 * (self._squared_radius(value) + constant)

    def marginal_logpdf(self, value: ArrayLike) -> Array:
        return -0.5 * (self._standardised(value) ** 2 + np.log(2 * np.pi * self.spread.variance))

    def marginal_cdf(self, value: ArrayLike) -> Array:
        return np.asarray(special.ndtr(self._standardised(value)))

    def quantile(self, probability: float) -> Array:
        return self.mean + float(special.ndtri(probability)) * self.sd

    def sample(self, n: int, rng: Seed = None) -> Array:
        return self.mean + self.spread.draw(n, np.random.default_rng(rng))

    def plus_noise(self, noise_sd: ArrayLike) -> "Gaussian":
        """The distribution after independent Gaussian noise is added to each component."""
        return Gaussian(mean=self.mean, cov=self._spread_plus(noise_sd))


class StudentT(Elliptical):
    """The multivariate t. Give its ``scale`` matrix, or ``cov`` = scale · df/(df − 2)."""

    def __init__(
        self,
        *,
        df: float,
        mean: ArrayLike,
        scale: ArrayLike | Covariance | None = None,
        cov: ArrayLike | None = None,
    ) -> None:
        self.df = float(positive(df, "df"))
        if scale is not None and cov is None:
            super().__init__(mean, scale if isinstance(scale, Covariance) else Dense(scale, "scale"))
        elif cov is not None and scale is None and self.df > 2:
            super().__init__(mean, Dense(finite(cov, "cov") / self._inflation))
        else:
            raise InputError("A StudentT takes either scale or, when df is above 2, cov.")

    @property
    def _inflation(self) -> float:
        return self.df / (self.df - 2) if self.df > 2 else np.inf

    @property
    def scale(self) -> Array:
        return self.spread.matrix

    @property
    def sd(self) -> Array:
        """Marginal standard deviations, infinite unless df is above 2."""
        return np.sqrt(self.spread.variance * self._inflation)

    @property
    def cov(self) -> Array:
        if self.df <= 2:
            raise InputError(f"A Student-t with df = {self.df:g} has no covariance. Use its scale matrix.")
        return self.scale * self._inflation

    def _log_density(self, squared_radius: Array, log_det: Array | float, size: int) -> Array:
        # betaln keeps its digits at large df, where a difference of two gammaln would not.
        constant = special.gammaln(size / 2) - special.betaln(self.df / 2, size / 2)
        constant -= (size * np.log(self.df * np.pi) + log_det) / 2
        return np.asarray(constant - (self.df + size) / 2 * np.log1p(squared_radius / self.df))

    def logpdf(self, value: ArrayLike) -> Array:
        return self._log_density(self._squared_radius(value), self.spread.log_det, self.mean.size)[()]

    def marginal_logpdf(self, value: ArrayLike) -> Array:
        return self._log_density(self._standardised(value) ** 2, np.log(self.spread.variance), 1)

    def marginal_cdf(self, value: ArrayLike) -> Array:
        return np.asarray(special.stdtr(self.df, self._standardised(value)))

    def quantile(self, probability: float) -> Array:
        return self.mean + float(special.stdtrit(self.df, probability)) * np.sqrt(self.spread.variance)

    def sample(self, n: int, rng: Seed = None) -> Array:
        rng = np.random.default_rng(rng)
        return self.mean + self.spread.draw(n, rng) / np.sqrt(rng.chisquare(self.df, (n, 1)) / self.df)

    def plus_noise(self, noise_scale: ArrayLike) -> "StudentT":
        """The distribution after adding noise that shares this one's unknown variance."""
        return StudentT(df=self.df, mean=self.mean, scale=self._spread_plus(noise_scale))
