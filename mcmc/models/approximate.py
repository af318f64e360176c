"""The approximate Gaussian processes: inducing points, and sine waves on a box."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Literal

import numpy as np
import pymc as pm
import pytensor.tensor as pt
from pymc.gp.cov import Covariance
from pytensor.tensor import TensorVariable

from mcmc.graphs import Array, interpreting, quietly
from mcmc.kernels import InnerProduct
from mcmc.models.base import Rows, new_model, predict_through_likelihood
from mcmc.models.gp import MARGINAL_ROWS, Conditional, GaussianProcess, diagonal_of, marginal
from mcmc.precision import double
from mcmc.tensors import Draws, Number, data, dim, parameters_of

MAX_SAMPLED_WAVES = 200
"""With more waves than this and than rows, NUTS is quicker on the function's values than on the coefficients."""


def sparse_marginal(
    x: Array, y: Array, mean: float, cov: Covariance, noise_sd: Number, inducing: Array, jitter: float, method: str
) -> pm.gp.MarginalApprox:
    """The function is integrated out by PyMC, which states the result as a potential."""
    gp = pm.gp.MarginalApprox(method, mean_func=pm.gp.mean.Constant(double(mean)), cov_func=cov)
    gp.marginal_likelihood("y", X=x, Xu=inducing, y=y, sigma=double(noise_sd), jitter=double(jitter))
    return gp


def sparse_latent(
    x: Array, y: Array, mean: float, cov: Covariance, noise_sd: Array, inducing: Array, jitter: float
) -> None:
    """The function's values u at the inducing inputs are sampled, and each row sees its mean given u."""
    gp = pm.gp.Latent(mean_func=pm.gp.mean.Constant(double(mean)), cov_func=cov)
    u = gp.prior("u", X=inducing, jitter=double(jitter), shape=len(inducing), dims=dim("point", len(inducing)))
    among = pm.gp.util.stabilize(cov(inducing), double(jitter))
    f = mean + pt.linalg.solve(among, cov(inducing, x), assume_a="pos").T @ (u - mean)
    pm.Normal("y", f, data("noise", noise_sd, "row"), observed=data("target", y, "row"), dims="row")


def trace_term(unexplained: Array, noise_sd: Array) -> None:
    """What VFE takes off the evidence for the variance that u leaves unexplained. The posterior does not change."""
    pm.Potential("trace term", data("trace", -np.sum(unexplained / noise_sd**2) / 2))


def hilbert(x: Array, y: Array, mean: float, mean_sd: Number | None, gp: pm.gp.HSGP, noise_sd: Number) -> None:
    """The coefficients of PyMC's sine waves are sampled."""
    level = double(mean) if mean_sd is None else pm.Normal("level", double(mean), double(mean_sd))
    target = data("target", y, "row")
    f = gp.prior("f", X=x, dims="row")
    pm.Normal("y", level + f, data("noise", noise_sd, "row"), observed=target, dims="row")


@dataclass(frozen=True, kw_only=True)
class InducingPointGP(GaussianProcess):
    inducing: Array
    method: Literal["vfe", "fitc"]
    jitter: float

    @property
    def marginal_rows(self) -> int:
        """As many as make a matrix with the inducing points no larger than the exact GP's."""
        return max(MARGINAL_ROWS, MARGINAL_ROWS**2 // len(self.inducing))

    def declare(self, rows: Rows) -> None:
        cov, noise_sd = self.covariance(rows.x.shape[1]), np.sqrt(self.likelihood_variance(rows))
        sparse_latent(rows.x, rows.y, self.mean, cov, noise_sd, self.inducing, self.jitter_for(rows))
        if self.method == "vfe":
            trace_term(self.unexplained_variance(rows.x), noise_sd)

    def declare_marginal(self, rows: Rows) -> pm.gp.MarginalApprox:
        method = self.method.upper()
        if method == "VFE" and rows.noise_sd is not None:
            # PyMC's VFE takes one noise for all rows. DTC is the same model without the trace term.
            method = "DTC"
            trace_term(self.unexplained_variance(rows.x), rows.noise_sd)
        cov, noise_sd = self.covariance(rows.x.shape[1]), rows.noise(self.noise_sd)
        return sparse_marginal(rows.x, rows.y, self.mean, cov, noise_sd, self.inducing, self._jitter, method)

    def builders(self, rows: Rows) -> Sequence[Callable[..., object]]:
        return (
            (sparse_marginal, sparse_latent, trace_term) if self.method == "vfe" else (sparse_marginal, sparse_latent)
        )

    def jitter_for(self, rows: Rows) -> float:
        """The jitter on the inducing values, which is part of the approximation."""
        return self._jitter

    def covariance_with_rows(self, inputs: int) -> Covariance:
        cov = self.covariance(inputs)
        lower = pt.linalg.cholesky(pm.gp.util.stabilize(cov(self.inducing), double(self._jitter)))
        return InnerProduct(inputs, lambda x: pt.linalg.solve_triangular(lower, cov(self.inducing, x), lower=True).T)

    def unexplained_variance(self, x: Array) -> Array:
        with quietly():
            explained = diagonal_of(self.covariance_with_rows(x.shape[1]), x)
        return np.maximum(self.prior_variance(x) - explained, 0.0)

    def likelihood_variance(self, rows: Rows) -> Array:
        noise = super().likelihood_variance(rows)
        return noise + self.unexplained_variance(rows.x) if self.method == "fitc" else noise

    def predict(self, rows: Rows, draws: Draws, at: Array, seed: int) -> dict[str, Array]:
        return self._extend("u", self.inducing, self._jitter, rows, draws, at, seed)

    def conditional_backwards(self, rows: Rows, jointly: Array, singly: Array) -> Conditional:
        turned = replace(self, inducing=self.inducing[::-1])
        return turned.conditional(rows.take(slice(None, None, -1)), jointly, singly)

    @cached_property
    def _jitter(self) -> float:
        return self.jitter * float(self.prior_variance(self.inducing).mean())

    def _moments(self, gp: pm.gp.MarginalApprox, at: Array, name: str) -> list[TensorVariable]:
        mean, cov = parameters_of(gp.conditional(name, at, jitter=double(self._jitter)))
        # PyMC adds the inducing values' jitter to the new values too.
        return [mean, cov - self._jitter * np.eye(len(at))]


@dataclass(frozen=True, kw_only=True)
class HilbertGP(GaussianProcess):
    size: int
    center: float | Array
    half_width: float | Array

    def covariance(self, inputs: int) -> Covariance:
        waves = self._waves(inputs)
        return self._with_level(
            InnerProduct(inputs, lambda x: pt.mul(*waves.prior_linearized(x - self.center))), inputs
        )

    def declare(self, rows: Rows) -> None:
        if not self._samples_waves(rows):
            super().declare(rows)
            return
        waves = self._waves(rows.x.shape[1])
        hilbert(rows.x - self.center, rows.y, self.mean, self.mean_sd, waves, rows.noise(self.noise_sd))

    def builders(self, rows: Rows) -> Sequence[Callable[..., object]]:
        return (marginal, hilbert) if self._samples_waves(rows) else super().builders(rows)

    def jitter_for(self, rows: Rows) -> float:
        return 0.0 if self._samples_waves(rows) else super().jitter_for(rows)

    def predict(self, rows: Rows, draws: Draws, at: Array, seed: int) -> dict[str, Array]:
        if not self._samples_waves(rows):
            return super().predict(rows, draws, at, seed)
        with new_model() as model, quietly():
            hilbert(
                at - self.center, np.zeros(len(at)), self.mean, self.mean_sd, self._waves(at.shape[1]), self.noise_sd
            )
        return predict_through_likelihood(model, draws, seed)

    def _samples_waves(self, rows: Rows) -> bool:
        count, inputs = rows.x.shape
        return bool(self.size**inputs <= max(MAX_SAMPLED_WAVES, count))

    def _waves(self, inputs: int) -> pm.gp.HSGP:
        """PyMC's approximation on the box, for inputs measured from its centre."""
        half_width = np.broadcast_to(self.half_width, inputs)
        with interpreting():  # HSGP evaluates a few numbers, which it would otherwise compile code for.
            waves = pm.gp.HSGP(m=[self.size] * inputs, L=list(half_width), cov_func=self.kernel.covariance(inputs))
            waves.prior_linearized(np.array([-half_width, half_width]))  # It centres its box on the first inputs.
        return waves
