"""Gaussian processes: ``pm.gp.Latent`` for NUTS, and ``pm.gp.Marginal`` for PyMC's own algebra."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np
import pymc as pm
import pytensor.tensor as pt
from pymc.gp.cov import Covariance
from pymc.logprob.utils import ParameterValueError
from pytensor.tensor import TensorVariable

from mcmc.graphs import Array, draw, quietly
from mcmc.kernels import Constant, Kernel
from mcmc.models.base import Rows, Twin, new_model, with_new_observations
from mcmc.precision import double
from mcmc.tensors import EPSILON, Draws, Number, at_draws, data, dim, evaluate, parameters_of

MARGINAL_ROWS = 3000
"""PyMC holds several matrices of this size at once, and takes some seconds over them."""
JITTER_SHARE = 1e-6
"""The share of the least noise variance that Latent's jitter takes, unless rounding needs more."""
_ROUNDING_MARGIN = 100
"""How many times the rounding of the kernel matrix the jitter must be, for a Cholesky factor to exist."""
_BLOCK_ROWS = 20_000
_BLOCK = 250
"""Inputs to a conditional when only variances are wanted. PyMC's graph has the whole covariance."""


def latent(x: Array, y: Array, mean: float, cov: Covariance, noise_sd: Number, jitter: float) -> None:
    """The function's values are sampled. The jitter is taken out of the noise, so it changes no result."""
    gp = pm.gp.Latent(mean_func=pm.gp.mean.Constant(double(mean)), cov_func=cov)
    f = gp.prior("f", X=x, jitter=double(jitter), shape=len(x), dims=dim("row", len(x)))
    rest_of_noise = data("noise", np.sqrt(np.square(noise_sd) - jitter), "row")
    pm.Normal("y", f, rest_of_noise, observed=data("target", y, "row"), dims="row")


def marginal(x: Array, y: Array, mean: float, cov: Covariance, noise_sd: Number) -> pm.gp.Marginal:
    """The function is integrated out by PyMC, with no jitter."""
    gp = pm.gp.Marginal(mean_func=pm.gp.mean.Constant(double(mean)), cov_func=cov)
    gp.marginal_likelihood("y", X=x, y=y, sigma=double(noise_sd), jitter=0.0, dims=dim("row", len(x)))
    return gp


def row_blocks(x: Array) -> list[Array]:
    """The rows in blocks whose features, or kernel with some hundred inputs, fit in memory."""
    return np.array_split(x, 1 + len(x) // _BLOCK_ROWS)


def diagonal_of(cov: Covariance, x: Array) -> Array:
    """The variance that a covariance function gives each row."""
    return np.concatenate([evaluate(cov(block, diag=True))[0] for block in row_blocks(x)])


@dataclass(frozen=True, kw_only=True)
class Conditional:
    """What PyMC's algebra gives, with no sampling.

    Parameters
    ----------
    log_evidence
        The log density of the targets.
    mean, variance
        Of the function at each input asked for.
    cov
        Its covariance among the first inputs.
    """

    log_evidence: float
    mean: Array
    variance: Array
    cov: Array


@dataclass(frozen=True, kw_only=True)
class GaussianProcess(Twin):
    kernel: Kernel
    noise_sd: Number
    mean: float
    mean_sd: Number | None = None

    @property
    def marginal_rows(self) -> int:
        """The most rows that PyMC's algebra is given."""
        return MARGINAL_ROWS

    def covariance(self, inputs: int) -> Covariance:
        """The prior covariance of the function, with that of an unknown level."""
        return self._with_level(self.kernel.covariance(inputs), inputs)

    def covariance_with_rows(self, inputs: int) -> Covariance:
        """The part of ``covariance`` that rows can inform. It is the whole, unless it is approximated."""
        return self.covariance(inputs)

    def declare(self, rows: Rows) -> None:
        cov = self.covariance(rows.x.shape[1])
        latent(rows.x, rows.y, self.mean, cov, rows.noise(self.noise_sd), self.jitter_for(rows))

    def declare_marginal(self, rows: Rows) -> pm.gp.Marginal:
        """Put the likelihood of ``rows``, with the function integrated out, in the current model."""
        return marginal(rows.x, rows.y, self.mean, self.covariance(rows.x.shape[1]), rows.noise(self.noise_sd))

    def build_marginal(self, rows: Rows) -> pm.Model:
        """The PyMC model of ``rows`` with the function integrated out."""
        with new_model() as model, quietly():
            self.declare_marginal(rows)
        return model

    def builders(self, rows: Rows) -> Sequence[Callable[..., object]]:
        return marginal, latent

    def jitter_for(self, rows: Rows) -> float:
        """The variance that Latent adds to the diagonal: a power of ten, so that compiled code is often shared."""
        least_noise = float(np.min(rows.noise(self.noise_sd))) ** 2
        wanted = max(JITTER_SHARE * least_noise, _ROUNDING_MARGIN * EPSILON * self.prior_variance(rows.x).sum())
        return min(10.0 ** float(np.ceil(np.log10(wanted))), least_noise / 2)

    def prior_variance(self, x: Array) -> Array:
        """The function's variance at each input, before any rows."""
        with quietly():
            return diagonal_of(self.covariance(x.shape[1]), x)

    def kernel_among(self, x: Array) -> Array:
        """The function's prior covariance among some inputs."""
        with quietly():
            return evaluate(self.covariance(x.shape[1])(x))[0]

    def kernel_with_rows(self, at: Array, x: Array) -> Array:
        """The prior covariance between the function at ``at`` and what each row of ``x`` sees of it."""
        with quietly():
            cov = self.covariance_with_rows(x.shape[1])
            return np.hstack([evaluate(cov(at, block))[0] for block in row_blocks(x)])

    def unexplained_variance(self, x: Array) -> Array:
        """The part of ``prior_variance`` that no rows can reduce."""
        return np.zeros(len(x))

    def likelihood_variance(self, rows: Rows) -> Array:
        """Each row's variance about the part of the function that rows inform."""
        return np.square(rows.noise(self.noise_sd)) * np.ones(len(rows.y))

    def predict(self, rows: Rows, draws: Draws, at: Array, seed: int) -> dict[str, Array]:
        return self._extend("f", rows.x, self.jitter_for(rows), rows, draws, at, seed)

    def _extend(
        self, name: str, x: Array, jitter: float, rows: Rows, draws: Draws, at: Array, seed: int
    ) -> dict[str, Array]:
        """Carry the draws of ``name``, the jittered function at ``x``, to ``at`` by Latent's conditional."""
        model = self.build(rows)
        (values,) = evaluate(*at_draws(model, [model[name]], draws))
        mean, cov = pm.gp.mean.Constant(double(self.mean)), self.covariance(x.shape[1])
        with new_model(), quietly():
            # PyMC's own ``jitter`` would be added to the new values too.
            jittered = pm.gp.Latent(mean_func=mean, cov_func=cov + pm.gp.cov.WhiteNoise(double(np.sqrt(jitter))))
            given = {"gp": jittered, "X": x, "f": values}
            function = pm.gp.Latent(mean_func=mean, cov_func=cov).conditional("f", at, given, jitter=0.0, method="svd")
        return with_new_observations(draw(function, seed), self.noise_sd, seed + 1)

    def conditional(self, rows: Rows, jointly: Array, singly: Array) -> Conditional:
        """PyMC's evidence, and its conditional at the inputs ``jointly`` and then ``singly``.

        Raises
        ------
        ArithmeticError
            If PyMC finds the kernel matrix singular.
        """
        with new_model() as model, quietly():
            gp = self.declare_marginal(rows)
            # ``model.logp`` is the same density, but spends seconds rewriting a large matrix.
            density = pm.logp(model["y"], rows.y) if model.observed_RVs else sum(model.potentials)
            _, cov = self._moments(gp, jointly, "jointly")
            mean, variance = self.pointwise(gp, np.vstack([jointly, singly]))
        try:
            log_evidence, mean, variance, cov = evaluate(density, mean, variance, cov)
        except (ParameterValueError, np.linalg.LinAlgError):
            log_evidence = np.array(np.nan)
        if not np.isfinite(log_evidence):
            raise ArithmeticError("PyMC finds the kernel matrix singular to rounding.")
        return Conditional(log_evidence=float(log_evidence), mean=mean, variance=variance, cov=cov)

    def conditional_backwards(self, rows: Rows, jointly: Array, singly: Array) -> Conditional:
        """The same with every sum in the opposite order, which rounds differently."""
        return self.conditional(rows.take(slice(None, None, -1)), jointly, singly)

    def pointwise(self, gp: pm.gp.Marginal, at: Array, block: int = _BLOCK) -> list[TensorVariable]:
        """Graphs of the conditional mean and variance of ``gp`` at each input."""
        blocks = [self._moments(gp, at[start : start + block], f"from {start}") for start in range(0, len(at), block)]
        means, covs = zip(*blocks, strict=True)
        return [pt.concatenate(means), pt.concatenate([pt.diagonal(cov) for cov in covs])]

    def _moments(self, gp: pm.gp.Marginal, at: Array, name: str) -> list[TensorVariable]:
        return parameters_of(gp.conditional(name, at, jitter=0.0))

    def _with_level(self, cov: Covariance, inputs: int) -> Covariance:
        return cov if self.mean_sd is None else cov + Constant(amplitude=self.mean_sd).covariance(inputs)
