"""The multivariate Gaussian and Student-t."""

from abc import abstractmethod

import numpy as np
from numpy.typing import ArrayLike
from scipy import special

from analytic.distributions.base import Distribution, Seed, checked_probability
from analytic.distributions.covariances import Added, Covariance, Dense, Diagonal
from analytic.inputs import EPSILON, Array, InputError, finite, floats, positive, row_noise


class Elliptical(Distribution):
    """A location, and a matrix ``spread`` that shapes the contours around it."""

    def __init__(self, mean: ArrayLike, spread: Covariance) -> None:
        self.mean, self.spread = np.array(finite(mean, "mean"), ndmin=1), spread
        if self.mean.shape != (spread.size,):
            raise InputError(f"mean has shape {self.mean.shape} but the matrix is {spread.size}×{spread.size}.")

    @property
    def rank(self) -> int:
        """The number of directions in which it varies: fewer than its components where it is singular."""
        return self.spread.range.rank

    def logpdf(self, value: ArrayLike) -> Array:
        deviations = self._deviations(value)
        white = self.spread.whiten(deviations.reshape(-1, self.mean.size))
        squared_radius = (white**2).sum(axis=1).reshape(deviations.shape[:-1])
        return self._log_density(squared_radius, self.spread.log_det, self.mean.size)[()]

    def logpdf_within_range(self, value: ArrayLike) -> Array:
        """The joint log density on the subspace where the draws lie. It is ``logpdf`` unless the matrix is singular.

        Parameters
        ----------
        value
            One vector, or a stack of them.

        Returns
        -------
        ndarray
            A number for each vector, with respect to volume in that subspace; −inf for a vector outside it.
        """
        deviations, within = self._deviations(value), self.spread.range
        rows = deviations.reshape(-1, self.mean.size)
        is_infinite = np.isinf(rows).any(axis=1)
        rows = np.where(is_infinite[:, None], 0.0, rows)
        with np.errstate(over="ignore", invalid="ignore"):
            squared_radius = within.squared_radius(rows, EPSILON * (np.abs(rows) + np.abs(self.mean)))
        squared_radius[is_infinite] = np.inf
        if not within.rank:
            return np.where(squared_radius == 0, 0.0, -np.inf).reshape(deviations.shape[:-1])[()]
        return self._log_density(squared_radius.reshape(deviations.shape[:-1]), within.log_det, within.rank)[()]

    def marginal_logpdf(self, value: ArrayLike) -> Array:
        return self._log_density(self._standardised(value) ** 2, np.log(self.spread.variance), 1)

    @abstractmethod
    def _log_density(self, squared_radius: Array, log_det: Array | float, size: int) -> Array:
        """In ``size`` dimensions, at a squared Mahalanobis distance from the mean."""

    def _deviations(self, value: ArrayLike) -> Array:
        array = np.atleast_1d(floats(value, "value"))
        if array.shape[-1] != self.mean.size:
            raise InputError(f"value has shape {array.shape}, but its last axis must have {self.mean.size} entries.")
        return array - self.mean

    def _standardised(self, value: ArrayLike) -> Array:
        return self._deviations(value) / np.sqrt(self.spread.variance)

    def _spread_plus(self, noise_sd: ArrayLike) -> Covariance:
        # A copy: the sum is computed later, by when the caller may have changed the array.
        return Added(self.spread, Diagonal(row_noise(noise_sd, self.mean.size).copy()))


class Gaussian(Elliptical):
    """N(μ, Σ), with density proportional to exp(−½ (v − μ)ᵀΣ⁻¹(v − μ)).

    Parameters
    ----------
    mean
        μ.
    cov
        Σ, which may be singular.
    sd
        In place of ``cov``, for independent components: one sd, or one for each.

    Raises
    ------
    InputError
        Unless exactly one of ``cov`` and ``sd`` is given, is valid, and matches ``mean``.

    Examples
    --------
    >>> from analytic import Gaussian
    >>> Gaussian(mean=[0.0, 1.0], cov=[[4.0, 1.0], [1.0, 1.0]]).quantile(0.975).round(2)
    array([3.92, 2.96])
    """

    def __init__(
        self, *, mean: ArrayLike, cov: ArrayLike | Covariance | None = None, sd: ArrayLike | None = None
    ) -> None:
        if cov is not None and sd is None:
            super().__init__(mean, cov if isinstance(cov, Covariance) else Dense(cov))
        elif sd is not None and cov is None:
            sds, size = positive(sd, "sd"), np.size(mean)
            if sds.shape not in ((), (1,), (size,)):
                raise InputError(f"sd has shape {sds.shape}, but mean has {size} entries. Pass one sd, or one each.")
            super().__init__(mean, Diagonal(sds * np.ones(size)))
        else:
            raise InputError("A Gaussian takes either cov or sd.")

    @property
    def sd(self) -> Array:
        return np.sqrt(self.spread.variance)

    @property
    def cov(self) -> Array:
        return self.spread.matrix

    def _log_density(self, squared_radius: Array, log_det: Array | float, size: int) -> Array:
        return np.asarray(-0.5 * (squared_radius + log_det + size * np.log(2 * np.pi)))

    def marginal_cdf(self, value: ArrayLike) -> Array:
        return np.asarray(special.ndtr(self._standardised(value)))

    def quantile(self, probability: float) -> Array:
        return self.mean + float(special.ndtri(checked_probability(probability, closed=True))) * self.sd

    def sample(self, n: int, rng: Seed = None) -> Array:
        return self.mean + self.spread.draw(n, np.random.default_rng(rng))

    def plus_noise(self, noise_sd: ArrayLike) -> "Gaussian":
        """N(μ, Σ + diag(σ²)): the distribution after independent noise is added to each component.

        Parameters
        ----------
        noise_sd
            σ, or one for each component.
        """
        return Gaussian(mean=self.mean, cov=self._spread_plus(noise_sd))


class StudentT(Elliptical):
    """The t in d dimensions, with density proportional to (1 + (v − μ)ᵀS⁻¹(v − μ)/ν)^(−(ν + d)/2).

    Parameters
    ----------
    df
        ν, the degrees of freedom.
    mean
        μ, the centre. It is an expectation only where ν is above 1.
    scale
        S, which may be singular.
    cov
        In place of ``scale``, where ν is above 2: the covariance Sν/(ν − 2).

    Raises
    ------
    InputError
        Unless exactly one of ``scale`` and ``cov`` is given, is valid, and matches ``mean``.

    Examples
    --------
    >>> from analytic import StudentT
    >>> StudentT(df=4, mean=[0.0], scale=[[2.0]]).sd
    array([2.])
    """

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
    def has_mean(self) -> bool:
        return self.df > 1

    @property
    def scale(self) -> Array:
        """The matrix S."""
        return self.spread.matrix

    @property
    def sd(self) -> Array:
        """Marginal standard deviations, infinite unless df is above 2."""
        variance = self.spread.variance
        return np.sqrt(variance * np.where(variance > 0, self._inflation, 1.0))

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

    def marginal_cdf(self, value: ArrayLike) -> Array:
        return np.asarray(special.stdtr(self.df, self._standardised(value)))

    def quantile(self, probability: float) -> Array:
        standard = float(special.stdtrit(self.df, checked_probability(probability, closed=True)))
        return self.mean + standard * np.sqrt(self.spread.variance)

    def sample(self, n: int, rng: Seed = None) -> Array:
        rng = np.random.default_rng(rng)
        draws = self.spread.draw(n, rng)
        # With a tiny df the chi-square underflows. The draw is then huge, with its sign, and not infinite.
        chi_square = np.maximum(rng.chisquare(self.df, (n, 1)), np.finfo(np.float64).tiny)
        return self.mean + draws / np.sqrt(chi_square / self.df)

    def plus_noise(self, noise_scale: ArrayLike) -> "StudentT":
        """The t with scale S + diag(s²): the distribution after adding noise that shares the unknown variance.

        Parameters
        ----------
        noise_scale
            s, or one for each component.
        """
        return StudentT(df=self.df, mean=self.mean, scale=self._spread_plus(noise_scale))
