"""Algebra against algebra: a claimed mean and covariance against ones computed on the PyMC side."""

from dataclasses import dataclass

import numpy as np

from analytic import Gaussian, StudentT
from analytic.inputs import Array
from compare.checks.identity import FLOOR, within_rounding
from compare.checks.outcome import Outcome, Status

_EPS = float(np.finfo(np.float64).eps)


@dataclass(frozen=True)
class Moments:
    """A mean and a covariance (a t's scale matrix), with the rounding error of each entry."""

    mean: Array
    matrix: Array
    mean_noise: Array | float = 0.0
    matrix_noise: Array | float = 0.0
    df: float = np.inf

    def plus_noise(self, variance: float) -> "Moments":
        widened = self.matrix + variance * np.eye(len(self.mean))
        return Moments(self.mean, widened, self.mean_noise, self.matrix_noise, self.df)

    def errors(self, claimed: Gaussian | StudentT) -> tuple[Array, Array]:
        """The errors in units of the sds, and what rounding allows. Sds count too: they have their own code."""
        variance = np.maximum(self.matrix.diagonal(), np.finfo(np.float64).tiny ** 0.4)
        sd, inflation = np.sqrt(variance), 1 - 2 / self.df
        scale = np.outer(sd, sd)
        own_variance = claimed.sd**2 * inflation if inflation > 0 else claimed.spread.variance
        matrix_noise = (self.matrix_noise + _EPS * np.abs(self.matrix)) / scale
        pairs = [
            ((claimed.mean - self.mean) / sd, (self.mean_noise + _EPS * np.abs(self.mean)) / sd),
            ((claimed.spread.matrix - self.matrix) / scale, matrix_noise),
            ((own_variance - self.matrix.diagonal()) / variance, matrix_noise.diagonal()),
            (np.array(1 / getattr(claimed, "df", np.inf) - 1 / self.df), np.zeros(1)),
        ]
        errors, noise = (np.concatenate([np.ravel(pair[i]) for pair in pairs]) for i in (0, 1))
        return np.abs(errors), np.maximum(FLOOR, 100 * noise)

    def fits(self, claimed: Gaussian | StudentT) -> bool:
        errors, allowed = self.errors(claimed)
        return bool((errors <= allowed).all())


def check_moments(name: str, claimed: Gaussian | StudentT, reference: Moments) -> Outcome:
    errors, allowed = reference.errors(claimed)
    count = len(reference.mean)
    measures = {"points": count, "largest_error": float(errors.max())}
    if not (errors <= allowed).all():
        mean, spread = errors[:count].max(), errors[count:].max()
        summary = f"Means differ by up to {mean:.2g} sd, and covariances by up to {spread:.2g} of a variance."
        return Outcome(name=name, status=Status.FAILED, summary=summary, measures=measures)
    summary = f"Means and covariances at {count} points match to {max(errors.max(), _EPS):.0e} sd."
    return within_rounding(name, summary, float(allowed.max()), measures)
