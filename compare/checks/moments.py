"""Algebra against algebra: a claimed mean and covariance against ones computed by another route."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Self

import numpy as np
from numpy.typing import NDArray

from analytic import Gaussian, StudentT
from analytic.inputs import EPSILON, Array
from compare.checks.identity import within_rounding
from compare.checks.numbers import Gap, allowance
from compare.checks.outcome import Outcome, Status

LEAST_VARIANCE = float(np.finfo(np.float64).tiny) ** 0.4
"""Stands for a variance of zero as a unit. Its square does not underflow."""


def degrees_of_freedom(distribution: Gaussian | StudentT) -> float:
    """A t's degrees of freedom, which are infinite for a Gaussian."""
    return distribution.df if isinstance(distribution, StudentT) else np.inf


@dataclass(frozen=True)
class Moments:
    """A Gaussian or a t, with the rounding error of each of its numbers.

    Parameters
    ----------
    mean, matrix
        The mean, and the covariance or a t's scale matrix.
    mean_rounding, matrix_rounding
        The error that rounding may have left in each entry of those.
    df
        The degrees of freedom.
    """

    mean: Array
    matrix: Array
    mean_rounding: Array | float = 0.0
    matrix_rounding: Array | float = 0.0
    df: float = np.inf

    def plus_noise(self, variance: float) -> Self:
        """The same with independent noise added to each entry."""
        return replace(self, matrix=self.matrix + variance * np.eye(len(self.mean)))

    def take(self, index: NDArray[np.intp]) -> Self:
        """The same for some of the entries."""
        mean_rounding = np.broadcast_to(self.mean_rounding, self.mean.shape)[index]
        block = np.ix_(index, index)
        matrix_rounding = np.broadcast_to(self.matrix_rounding, self.matrix.shape)[block]
        return type(self)(self.mean[index], self.matrix[block], mean_rounding, matrix_rounding, self.df)

    def gaps(self, claimed: Gaussian | StudentT, labels: Sequence[str]) -> list[Gap]:
        """The claim's means, variances, covariances and degrees of freedom, each against these."""
        size = len(self.mean)
        variance = np.maximum(self.matrix.diagonal(), LEAST_VARIANCE)
        sd = np.sqrt(variance)
        mean_allowed = allowance((self.mean_rounding + EPSILON * np.abs(self.mean)) / sd)
        matrix_allowed = allowance((self.matrix_rounding + EPSILON * np.abs(self.matrix)) / np.outer(sd, sd))

        def pair(index: int) -> str:
            return " and ".join(labels[i] for i in divmod(index, size))

        # ``sd`` and ``cov`` have code of their own, so they are what is tested wherever they exist.
        shrinkage = 1 - 2 / self.df
        has_moments = shrinkage > 0 and degrees_of_freedom(claimed) > 2
        own_variance = claimed.sd**2 * shrinkage if has_moments else claimed.spread.variance
        own_matrix = claimed.cov * shrinkage if has_moments else claimed.spread.matrix
        return [
            Gap("mean", labels.__getitem__, claimed.mean, self.mean, mean_allowed, sd),
            Gap(
                "variance",
                labels.__getitem__,
                own_variance,
                self.matrix.diagonal(),
                matrix_allowed.diagonal(),
                variance,
            ),
            Gap("covariance", pair, own_matrix, self.matrix, matrix_allowed, np.outer(sd, sd)),
            Gap("1/df", labels.__getitem__, 1 / degrees_of_freedom(claimed), 1 / self.df, allowance(0.0)),
        ]

    def fits(self, claimed: Gaussian | StudentT) -> bool:
        """Whether the claim has these moments, to rounding."""
        return all((gap.excess <= 1).all() for gap in self.gaps(claimed, ()))


def check_moments(
    name: str, claimed: Gaussian | StudentT, reference: Moments, labels: Sequence[str], method: str
) -> Outcome:
    """Whether a claim has the reference's mean and covariance, to rounding.

    Parameters
    ----------
    name, method
        As for an ``Outcome``.
    claimed, reference
        The distribution under test, and what it should be.
    labels
        A name for each entry.

    Returns
    -------
    Outcome
        Inconclusive if rounding is so coarse that a pass would say nothing.
    """
    gaps = reference.gaps(claimed, labels)
    mean_error, *spread_errors = (float(np.abs(gap.errors).max()) for gap in gaps)
    largest = max(mean_error, *spread_errors)
    measures = {"points": len(labels), "largest_error": largest}
    for gap in gaps:
        if (gap.excess > 1).any():
            summary = (
                f"Means differ by up to {mean_error:.2g} sd, and covariances by up to {max(spread_errors):.2g} of a "
                "variance."
            )
            culprit = gap.failure()[1]
            return Outcome(
                name=name, status=Status.FAILED, summary=summary, measures=measures, method=method, culprit=culprit
            )
    summary = f"Means and covariances at {len(labels)} points match to {max(largest, EPSILON):.0e} sd."
    resolution = max(float(np.asarray(gap.allowed).max()) for gap in gaps)
    return replace(within_rounding(name, summary, resolution, measures), method=method)
