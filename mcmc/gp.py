"""The twins of the Gaussian processes, along three routes: Marginal, Latent and hyperpriors."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
import pymc as pm
import pytensor.tensor as pt
from pymc.logprob.utils import ParameterValueError
from scipy import linalg

from mcmc.graphs import Array, Spec, draw, interpreted, quietly, value_of
from mcmc.kernels import FeatureKernel, covariance
from mcmc.precision import double, in_double_precision
from mcmc.priors import random_variables, substitute
from mcmc.sampling import Run, Sample, Sampler
from mcmc.twin import Twin, noise_draws, observe
from mcmc.weights import Regression, WeightSampler

_EPS = float(np.finfo(np.float64).eps)


@dataclass(frozen=True)
class Conditional:
    """What ``pm.gp.Marginal`` computes, with no sampling."""

    log_evidence: float
    mean: Array
    cov: Array
    prior_variance: Array
    evidence_rounding: float
    """How far rounding each entry of the kernel matrix could move the log evidence."""


def _kernel(spec: Spec, inputs: int) -> Any:
    kernel = covariance(spec["kernel"], inputs)
    if spec["type"] != "hilbert_gp":
        return kernel
    half_width = np.broadcast_to(spec["half_width"], inputs)
    waves = pm.gp.HSGP(m=[spec["size"]] * inputs, L=list(half_width), cov_func=kernel)
    waves.prior_linearized(np.array([-half_width, half_width]))  # HSGP centres its box on the first inputs it sees.
    return FeatureKernel(inputs, lambda x: pt.mul(*waves.prior_linearized(x - spec["center"])))


def _jitter(spec: Spec, kernel: Any) -> Any:
    return spec["jitter"] * kernel(np.array(spec["inducing"]), diag=True).mean()


def _marginal(spec: Spec, x: Array, y: Array, noise_sd: Array | None) -> Callable[[Array, bool], Any]:
    """Put the GP's likelihood in the current model. Returns the conditional's mean and covariance at new inputs."""
    kernel, mean = _kernel(spec, x.shape[1]), pm.gp.mean.Constant(double(spec["mean"]))
    sigma, jitter = double(spec["noise_sd"] if noise_sd is None else noise_sd), 0.0
    if spec["type"] == "inducing_point_gp":
        gp, jitter = (
            pm.gp.MarginalApprox(spec["method"].upper(), mean_func=mean, cov_func=kernel),
            _jitter(spec, kernel),
        )
        gp.marginal_likelihood("y", X=x, Xu=np.array(spec["inducing"]), y=y, sigma=sigma, jitter=jitter)
    else:
        gp = pm.gp.Marginal(mean_func=mean, cov_func=kernel)
        gp.marginal_likelihood("y", X=x, y=y, sigma=sigma, jitter=jitter)

    def conditional(at: Array, diagonal: bool) -> Any:
        # This is ``predict`` without its compile step. PyMC adds the jitter to a full covariance as well.
        location, spread = gp._predict_at(at, diag=diagonal, jitter=jitter)
        return location, spread if diagonal else spread - jitter * pt.eye(len(at), dtype="float64")

    return conditional


class GPTwin(Twin):
    """A GP with fixed hyperparameters, exact or approximate."""

    def model(self) -> Any:
        with pm.Model() as model, quietly():
            _marginal(self.spec, self.x, self.y, self.noise_sd)
        return model

    def conditional(self, at: Array) -> Conditional:
        """The Marginal route: PyMC's algebra."""
        with pm.Model() as model, quietly():
            moments = _marginal(self.spec, self.x, self.y, self.noise_sd)(at, False)
            kernel = _kernel(self.spec, self.x.shape[1])
            # ``model.logp`` is the same density, but spends seconds rewriting a large matrix.
            density = pm.logp(model["y"], self.y) if model.observed_RVs else model.potentials[0]
            graphs = [density, *moments, kernel(at, diag=True), kernel(self.x, diag=True)]
            try:
                log_evidence, mean, cov, variance, at_rows = value_of(*in_double_precision(graphs))
            except (ParameterValueError, linalg.LinAlgError):
                log_evidence = np.array(np.nan)
        if not np.isfinite(log_evidence):
            raise ArithmeticError("PyMC finds the kernel matrix singular to rounding.")
        rounding = _EPS * (np.linalg.norm(at_rows / self._noise**2) + abs(log_evidence))
        return Conditional(float(log_evidence), mean, cov, variance, float(rounding))

    @property
    def _noise(self) -> Array:
        return np.broadcast_to(self.spec["noise_sd"] if self.noise_sd is None else self.noise_sd, len(self.x))

    @cached_property
    def _prior(self) -> tuple[Array, Array]:
        """A factor of the prior covariance over the rows and then ``at``, and each row's noise sd."""
        count, everywhere, noise = len(self.x), np.vstack([self.x, self.at]), self._noise
        with quietly():
            kernel = _kernel(self.spec, self.x.shape[1])
            matrix = kernel(everywhere)
            if self.spec["type"] == "inducing_point_gp":
                inducing = np.array(self.spec["inducing"])
                cross = kernel(inducing, everywhere)
                among = kernel(inducing) + _jitter(self.spec, kernel) * pt.eye(len(inducing), dtype="float64")
                through = pt.linalg.solve_triangular(pt.linalg.cholesky(among), cross, lower=True)
                full, matrix = value_of(*in_double_precision([matrix, through.T @ through]))
                if self.spec["method"] == "fitc":
                    noise = np.sqrt(noise**2 + np.diag(full - matrix)[:count].clip(0))
                matrix[count:, count:] = full[count:, count:]
            else:
                (matrix,) = value_of(*in_double_precision([matrix]))
        # ``pm.gp.Latent`` takes a Cholesky factor, which needs jitter. Eigenvectors need none.
        values, vectors = linalg.eigh(matrix)
        kept = values > _EPS * values[-1]
        return vectors[:, kept] * np.sqrt(values[kept]), noise

    @cached_property
    def rounding_sd(self) -> float:
        """The sd below which the prior's factor is rounding error."""
        return float(np.sqrt(_EPS) * np.linalg.norm(self._prior[0], 2))

    @cached_property
    def _latent(self) -> tuple[WeightSampler, Array, Array]:
        """f = mean + factor·v with v ~ N(0, I). NUTS samples the part of v that touches any row."""
        (factor, noise), count = self._prior, len(self.x)
        _, strengths, directions = linalg.svd(factor[:count])
        touched = max(1, int((strengths > 1e-7 * noise.min()).sum()))
        rotated = factor @ directions.T
        regression = Regression(
            design=rotated[:count, :touched],
            target=self.y - self.spec["mean"],
            noise=noise,
            prior_rows=np.eye(touched),
            prior_target=np.zeros(touched),
        )
        return WeightSampler(regression, self.sampler), rotated[count:, :touched], rotated[count:, touched:]

    def sample(self, run: Run) -> Sample:
        """The Latent route: NUTS over the function's values, with no conditioning formula."""
        sampler, touched, untouched = self._latent
        sample = sampler(run)
        free = draw(pm.Normal.dist(shape=(run.chains, run.draws, untouched.shape[1])), run.seed_for(2))
        function = self.spec["mean"] + sample.values["w"] @ touched.T + free @ untouched.T
        latent = Sample({"latent": sample.values["w"]}, sample.diverging)
        return self._with_predictions(latent, function, self.spec["noise_sd"], run)

    def log_likelihood(self, values: Spec) -> Array:
        """Each row's log likelihood at each draw of the Latent route."""
        return self._latent[0].regression.log_likelihood(values["latent"], 1.0)


class HyperpriorGPTwin(Twin):
    """NUTS on ``pm.gp.Marginal``. Each draw of "f" is from its place's own conditional, not the joint one."""

    def _build(self, at: Array | None) -> Any:
        with pm.Model() as model, quietly():
            spec = substitute(self.spec["model"], random_variables(self.spec["priors"]))
            conditional = _marginal(spec, self.x, self.y, self.noise_sd)
            if at is not None:
                pm.Deterministic("moments", pt.stack(conditional(at, True)))
        return model

    def model(self) -> Any:
        return self._build(None)

    @cached_property
    def _sampler(self) -> Sampler:
        return Sampler(self._build(self.at), self.sampler, ["moments"])

    def _noise(self, values: Spec) -> Any:
        return noise_draws(values, self.spec["model"]["noise_sd"])

    def sample(self, run: Run) -> Sample:
        sample = self._sampler(run)
        function = _pointwise(sample.values.pop("moments"), run.seed_for(2))
        return self._with_predictions(sample, function, self._noise(sample.values), run)

    def predict(self, values: Spec, x: Array, seed: int) -> tuple[Array, Array]:
        """The function and a new observation at ``x``, for each draw in ``values``."""
        model, names = self._build(x), list(self.spec["priors"])
        moments = interpreted([model[name] for name in names], [model["moments"]])
        function = _pointwise(moments(list(zip(*(values[name] for name in names), strict=True)))[0], seed)
        return function, observe(function, self._noise(values), seed + 1)


def _pointwise(moments: Array, seed: int) -> Array:
    return draw(pm.Normal.dist(moments[..., 0, :], np.sqrt(moments[..., 1, :].clip(0))), seed)
