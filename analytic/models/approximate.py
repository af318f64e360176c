"""What the approximate Gaussian processes share: each is a linear model on features of its kernel."""

from abc import abstractmethod
from dataclasses import dataclass
from typing import NamedTuple, Self

import numpy as np
from numpy.typing import ArrayLike

from analytic import bases
from analytic.distributions.covariances import Added, Covariance
from analytic.distributions.elliptical import Gaussian
from analytic.inputs import Array, data, rows
from analytic.models.gp import GaussianProcess
from analytic.models.kernel_model import KernelModel
from analytic.models.linear import LinearModel
from analytic.solvers.summaries import Summary

CHUNK_ROWS = 1 << 13
"""Rows whose features are held at a time."""


class ApproximationError(NamedTuple):
    """How far an approximation is from the exact GP, at its worst over the inputs compared."""

    mean: float
    """In exact posterior sds."""
    sd: float
    """As a fraction of the exact posterior sd."""
    log_evidence: float
    """The approximation's, less the exact one."""


@dataclass(frozen=True, kw_only=True, eq=False)
class ApproximateGP(KernelModel):
    """f(x) ≈ μ + φ(x)ᵀw with w ~ N(0, I), and noise ε ~ N(0, σ²).

    Parameters
    ----------
    kernel
        The covariance function that the features φ approximate.
    noise_sd
        σ.
    mean
        μ.
    mean_sd
        If given, the function's level is unknown, with this sd around μ.
    learned
        A posterior's belief about w.
    """

    learned: LinearModel | None = None

    @property
    def has_seen_data(self) -> bool:
        return self.learned is not None

    def without_data(self) -> Self:
        return self.replace(learned=None)

    @abstractmethod
    def features(self, x: Array) -> Array:
        """φ at checked inputs."""

    def _unexplained(self, x: Array, features: Array) -> Covariance | None:
        """The part of the prior that the features leave out, where predictions keep it."""
        return None

    def _likelihood(self, x: Array, features: Array, noise: Array) -> tuple[Array, float]:
        """Each row's effective noise sd, and a penalty on the log evidence."""
        return noise, 0.0

    @property
    def _linear(self) -> LinearModel:
        return self.learned or LinearModel(basis=bases.Identity(intercept=False), prior_sd=1.0, noise_sd=1.0)

    def _summarize(self, x: ArrayLike, y: ArrayLike, noise_sd: ArrayLike | None) -> tuple[Summary, float]:
        x, y, noise = data(x, y, self._noise(noise_sd))
        summary, penalty = None, 0.0
        for start in range(0, max(len(y), 1), CHUNK_ROWS):
            part = slice(start, start + CHUNK_ROWS)
            features = self.features(x[part])
            effective, more = self._likelihood(x[part], features, noise[part])
            chunk = self._linear.summarize(features, y[part] - self.mean, noise_sd=effective)
            summary, penalty = chunk if summary is None else summary + chunk, penalty + more
        assert summary is not None
        return summary, penalty

    def condition(self, x: ArrayLike, y: ArrayLike, *, noise_sd: ArrayLike | None = None) -> Self:
        return self.replace(learned=self._linear.condition_on(self._summarize(x, y, noise_sd)[0]))

    def function(self, x: ArrayLike) -> Gaussian:
        at = rows(x)
        features = self.features(at)
        explained, rest = self._linear.function(features), self._unexplained(at, features)
        spread = explained.spread if rest is None else Added(explained.spread, rest)
        return Gaussian(mean=self.mean + explained.mean, cov=spread)

    def log_evidence(self, x: ArrayLike, y: ArrayLike, *, noise_sd: ArrayLike | None = None) -> float:
        summary, penalty = self._summarize(x, y, noise_sd)
        return self._linear.log_normaliser(summary) - penalty

    def leave_one_out(self, x: ArrayLike, y: ArrayLike, *, noise_sd: ArrayLike | None = None) -> Gaussian:
        x, y, noise = data(x, y, self._noise(noise_sd))
        features = self.features(x)
        effective, rest = self._likelihood(x, features, noise)[0], self._unexplained(x, features)
        linear = self._linear.leave_one_out(features, y - self.mean, noise_sd=effective)
        variance = linear.sd**2 - effective**2 + noise**2 + (0.0 if rest is None else rest.variance)
        return Gaussian(mean=self.mean + linear.mean, sd=np.sqrt(variance))

    def error(
        self, x: ArrayLike, y: ArrayLike, at: ArrayLike, *, noise_sd: ArrayLike | None = None
    ) -> ApproximationError:
        """The error against the exact GP, when both start from the prior, see ``y``, and predict ``at``.

        Parameters
        ----------
        x, y
            The rows.
        at
            The inputs at which the two posteriors are compared.
        noise_sd
            σ for these rows, in place of the model's own.

        Returns
        -------
        ApproximationError

        Raises
        ------
        InputError
            If the exact GP cannot hold so many rows.
        """
        models = (
            self.without_data(),
            GaussianProcess(kernel=self.kernel, noise_sd=self.noise_sd, mean=self.mean, mean_sd=self.mean_sd),
        )
        rough, exact = (model.condition(x, y, noise_sd=noise_sd).function(at) for model in models)
        evidences = [model.log_evidence(x, y, noise_sd=noise_sd) for model in models]
        return ApproximationError(
            mean=float(np.max(np.abs(rough.mean - exact.mean) / exact.sd)),
            sd=float(np.max(np.abs(rough.sd / exact.sd - 1))),
            log_evidence=evidences[0] - evidences[1],
        )
