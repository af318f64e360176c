"""The prior on a linear model's weights."""

from dataclasses import dataclass

import numpy as np
import pymc as pm
import pytensor.tensor as pt
from pytensor.tensor import TensorVariable

from mcmc.graphs import Array
from mcmc.precision import double
from mcmc.tensors import Number, data, dim


@dataclass(frozen=True, kw_only=True)
class WeightPrior:
    """A Gaussian, given by sds (infinite for a flat weight), a covariance, or R with RᵀR the precision."""

    prior_mean: float | Array
    prior_sd: Number | None = None
    prior_cov: Array | None = None
    prior_precision_factor: Array | None = None

    def weights(self, size: int, scale: Number = 1.0) -> TensorVariable:
        """The variable "w". Its prior's sds are multiplied by ``scale``."""
        if self.is_flat(size).all():
            return pm.Flat("w", shape=size, dims=dim("weight", size))
        mean = data("prior mean", np.broadcast_to(self.prior_mean, size), "weight")
        if self.prior_cov is not None:
            factor = data("prior factor", np.linalg.cholesky(self.prior_cov))
            return pm.MvNormal("w", mean, chol=scale * pt.tril(factor), shape=size, dims="weight")
        if self.prior_sd is not None and not self.is_flat(size).any():
            sd = data("prior sds", self.prior_sd, "weight")
            return pm.Normal("w", mean, scale * sd, shape=size, dims="weight")
        return _by_precision_factor(mean, data("prior precision factor", self.precision_rows(size)) / scale, size)

    def is_flat(self, size: int) -> Array:
        """Whether each weight's prior is flat."""
        if isinstance(self.prior_sd, float | np.ndarray):
            return np.broadcast_to(np.isinf(self.prior_sd), size)
        return np.zeros(size, dtype=bool)

    def precision_rows(self, size: int) -> Array:
        """R, with a row of zeros for a flat weight. Of a covariance, it keeps the sds alone."""
        if self.prior_cov is not None:
            return np.diag(np.diag(self.prior_cov) ** -0.5)
        if self.prior_precision_factor is not None:
            return self.prior_precision_factor
        return np.diag(np.ones(size) / np.asarray(self.prior_sd))


def _by_precision_factor(mean: TensorVariable, factor: TensorVariable, size: int) -> TensorVariable:
    """R(w − mean) is standard normal, and a row of zeros in R leaves its weight flat.

    ``pm.MvNormal`` has no flat entries, and would square R, which loses the digits of an earlier posterior.
    """
    mean = pt.specify_shape(mean, size)
    return pm.CustomDist(
        "w", mean, factor, logp=_logp, random=_random, support_point=_mode, signature="(p),(p,p)->(p)", dims="weight"
    )


def _logp(w: TensorVariable, mean: TensorVariable, factor: TensorVariable) -> TensorVariable:
    precision_sd = pt.abs(pt.diagonal(factor))
    is_proper = precision_sd > 0
    whitened = pm.logp(pm.Normal.dist(double(0.0), double(1.0)), factor @ (w - mean))
    return (is_proper * whitened + pt.log(pt.switch(is_proper, precision_sd, 1.0))).sum()


def _random(mean: Array, factor: Array, rng: np.random.Generator, size: tuple[int, ...] | None) -> Array:
    if not np.diagonal(factor, axis1=-2, axis2=-1).all():
        raise NotImplementedError("Cannot sample from flat variable")
    standard = rng.standard_normal((*(size or ()), mean.shape[-1], 1))
    return mean + np.linalg.solve(factor, standard)[..., 0]


def _mode(w: TensorVariable, size: TensorVariable, mean: TensorVariable, factor: TensorVariable) -> TensorVariable:
    return mean
