"""The twin of the linear models: known noise, unknown noise, and hyperpriors."""

import math
from functools import cached_property
from typing import Any

import numpy as np
from scipy import linalg

from mcmc.bases import design
from mcmc.graphs import Array, Spec
from mcmc.sampling import Run, Sample
from mcmc.twin import Twin, noise_draws, observe
from mcmc.weights import Regression, WeightSampler


class LinearTwin(Twin):
    @cached_property
    def _linear(self) -> Spec:
        """The linear model, with one in place of each scale that a random variable multiplies."""
        linear, named = dict(self.spec.get("model", self.spec)), self.spec.get("priors", {}).keys()
        if named & {"prior_sd", "alpha"}:
            linear["prior_sd"] = 1.0
        if named - {"prior_sd", "alpha"} or "noise_sd" not in linear:
            linear["noise_sd"] = 1.0
        return linear

    @cached_property
    def regression(self) -> Regression:
        spec, matrix = self._linear, self.design(self.x)
        rows, log_constant = _prior_rows(spec, matrix.shape[1])
        unknown = spec["type"] == "unknown_noise_model"
        if unknown and spec["shape"] > 0 and spec["scale"] > 0:
            log_constant += spec["shape"] * math.log(spec["scale"]) - math.lgamma(spec["shape"])
        return Regression(
            design=matrix,
            target=self.y,
            noise=np.broadcast_to(spec["noise_sd"] if self.noise_sd is None else self.noise_sd, len(self.y)),
            prior_rows=rows,
            prior_target=rows @ np.broadcast_to(spec["prior_mean"], matrix.shape[1]),
            log_constant=log_constant,
            variance_prior=(spec["shape"], spec["scale"]) if unknown else None,
            hyperpriors=self.spec.get("priors"),
        )

    def design(self, x: Array) -> Array:
        return design(self._linear["basis"], x)

    def model(self) -> Any:
        return self.regression.model()

    @cached_property
    def _sampler(self) -> WeightSampler:
        return WeightSampler(self.regression, self.sampler)

    @property
    def known_noise(self) -> float:
        """The noise on new observations, apart from any factor that is sampled."""
        return float(self._linear["noise_sd"])

    def sample(self, run: Run) -> Sample:
        sample = self._sampler(run)
        function = sample.values["w"] @ self.design(self.at).T
        return self._with_predictions(sample, function, noise_draws(sample.values, self.known_noise), run)

    def log_likelihood(self, values: Spec) -> Array:
        """Each row's log likelihood at each draw."""
        return self.regression.log_likelihood(values["w"], noise_draws(values, 1.0))

    def predict(self, values: Spec, x: Array, seed: int) -> tuple[Array, Array]:
        """The function and a new observation at ``x``, for each draw in ``values``."""
        function = values["w"] @ self.design(x).T
        return function, observe(function, noise_draws(values, self.known_noise), seed)


def _prior_rows(spec: Spec, size: int) -> tuple[Array, float]:
    """Rows that whiten the prior, none for a flat weight, and their log determinant."""
    if "prior_sd" in spec:
        sd = np.broadcast_to(spec["prior_sd"], size)
        return np.diag(1 / sd)[np.isfinite(sd)], -float(np.log(sd[np.isfinite(sd)]).sum())
    if "prior_cov" in spec:
        rows = linalg.solve_triangular(linalg.cholesky(spec["prior_cov"], lower=True), np.eye(size), lower=True)
    else:
        rows = np.array(spec["prior_precision_factor"])
    return rows, float(np.log(np.abs(np.diag(rows))).sum())
