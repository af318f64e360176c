"""Models seen as linear smoothers: each prediction is a weighted sum of the targets."""

import numpy as np
from numpy.typing import ArrayLike

from analytic.distributions.covariances import Factored
from analytic.inputs import Array, row_noise, rows
from analytic.models.base import KnownNoiseModel
from analytic.setups import require


def equivalent_kernel(
    model: KnownNoiseModel, x: ArrayLike, at: ArrayLike, *, noise_sd: ArrayLike | None = None
) -> Array:
    """k(at, xₙ) = cov(f(at), f(xₙ) | data)/σₙ², with a row for each of ``at``.

    Under a zero prior mean, the posterior mean is this matrix times y. ``model`` is the prior.
    """
    x, at = rows(x), rows(at, "at")
    noise, posterior = _seen(model, x, noise_sd)
    spread = posterior.function(np.vstack([at, x])).spread
    if isinstance(spread, Factored):
        return spread.factor[: len(at)] @ spread.factor[len(at) :].T / noise**2
    return spread.matrix[: len(at), len(at) :] / noise**2


def effective_parameters(model: KnownNoiseModel, x: ArrayLike, *, noise_sd: ArrayLike | None = None) -> float:
    """γ = Σ k(xₙ, xₙ): the number of directions that the data determine rather than the prior."""
    noise, posterior = _seen(model, x, noise_sd)
    return float(((posterior.function(x).sd / noise) ** 2).sum())


def _seen(model: KnownNoiseModel, x: ArrayLike, noise_sd: ArrayLike | None) -> tuple[Array, KnownNoiseModel]:
    """Each row's noise, and a posterior. Its covariance does not depend on y."""
    require(model, KnownNoiseModel, "model", "a LinearModel or a GaussianProcess")
    noise = row_noise(model.noise_sd if noise_sd is None else noise_sd, len(rows(x)))
    return noise, model.condition(x, np.zeros(len(noise)), noise_sd=noise)
