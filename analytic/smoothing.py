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
    """k(x*, xₙ) = cov(f(x*), f(xₙ) | data)/σₙ²: the weight of each target in each prediction.

    Parameters
    ----------
    model
        The prior: a model with known noise.
    x
        The training inputs xₙ, one row each.
    at
        The inputs x* to predict at.
    noise_sd
        σ for these rows, in place of the model's own: one number, or one for each row.

    Returns
    -------
    ndarray
        A row for each x* and a column for each xₙ. Under a zero prior mean, the posterior mean is it times y.

    Raises
    ------
    InputError
        If the model's noise is not known.

    Examples
    --------
    >>> from analytic import LinearModel, bases, equivalent_kernel
    >>> level = LinearModel(basis=bases.Polynomial(degree=0), prior_sd=1.0, noise_sd=1.0)
    >>> equivalent_kernel(level, [0.0, 1.0, 2.0], at=[5.0]).round(6)
    array([[0.25, 0.25, 0.25]])
    """
    x, at = rows(x), rows(at, "at")
    noise, posterior = _seen(model, x, noise_sd)
    spread = posterior.function(np.vstack([at, x])).spread
    if isinstance(spread, Factored):
        return spread.factor[: len(at)] @ spread.factor[len(at) :].T / noise**2
    return spread.matrix[: len(at), len(at) :] / noise**2


def effective_parameters(model: KnownNoiseModel, x: ArrayLike, *, noise_sd: ArrayLike | None = None) -> float:
    """γ = Σ k(xₙ, xₙ): the number of directions that the data determine rather than the prior.

    Parameters
    ----------
    model
        The prior: a model with known noise.
    x
        The training inputs xₙ, one row each.
    noise_sd
        σ for these rows, in place of the model's own: one number, or one for each row.

    Returns
    -------
    float
        γ, the trace of the equivalent kernel.

    Raises
    ------
    InputError
        If the model's noise is not known.

    Examples
    --------
    >>> from analytic import LinearModel, bases, effective_parameters
    >>> level = LinearModel(basis=bases.Polynomial(degree=0), prior_sd=1.0, noise_sd=1.0)
    >>> round(effective_parameters(level, [0.0, 1.0, 2.0]), 6)
    0.75
    """
    noise, posterior = _seen(model, x, noise_sd)
    return float(((posterior.function(x).sd / noise) ** 2).sum())


def _seen(model: KnownNoiseModel, x: ArrayLike, noise_sd: ArrayLike | None) -> tuple[Array, KnownNoiseModel]:
    """Each row's noise, and a posterior. Its covariance does not depend on y."""
    require(model, KnownNoiseModel, "model", "a LinearModel or a GaussianProcess")
    noise = row_noise(model.noise_sd if noise_sd is None else noise_sd, len(rows(x)))
    return noise, model.condition(x, np.zeros(len(noise)), noise_sd=noise)
