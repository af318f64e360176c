"""Linear regression, with the noise known or unknown."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np
import pymc as pm

from mcmc.bases import Basis
from mcmc.centring import Centring, centre_and_scale
from mcmc.graphs import Array
from mcmc.models.base import Rows, Start, Twin, predict_through_likelihood
from mcmc.models.weights import WeightPrior
from mcmc.tensors import Draws, Number, data


def known_noise(design: Array, y: Array, prior: WeightPrior, noise_sd: Number) -> None:
    """y ~ N(design·w, noise_sd²)."""
    w = prior.weights(design.shape[1])
    f = data("design", design, ("row", "weight")) @ w
    pm.Normal("y", f, data("noise", noise_sd, "row"), observed=data("target", y, "row"), dims="row")


def unknown_noise(design: Array, y: Array, prior: WeightPrior, shape: float, scale: float, noise_sd: Number) -> None:
    """y ~ N(design·w, variance·noise_sd²), where the unknown variance also multiplies the prior's."""
    a, b = data("shape", shape), data("scale", scale)
    if shape > 0 and scale > 0:
        variance = pm.InverseGamma("variance", alpha=a, beta=b)
    else:  # PyMC has no distribution for an improper prior on a scale.
        variance = pm.HalfFlat("variance")
        pm.Potential("improper prior", -(a + 1) * pm.math.log(variance) - b / variance)
    sigma = pm.math.sqrt(variance)
    w = prior.weights(design.shape[1], scale=sigma)
    f = data("design", design, ("row", "weight")) @ w
    pm.Normal("y", f, sigma * data("noise", noise_sd, "row"), observed=data("target", y, "row"), dims="row")


@dataclass(frozen=True, kw_only=True)
class Regression(WeightPrior, Twin):
    """A prior on the weights of a basis."""

    basis: Basis

    def _centring(self, rows: Rows, noise_sd: Number, is_noise_known: bool) -> Start:
        """Columns and targets are centred and scaled, with the prior counted as further rows."""
        design = self.basis.design(rows.x)
        size = design.shape[1]
        prior_mean = self.prior_mean * np.ones(size)
        observed = np.column_stack([design, rows.y - design @ prior_mean]) / np.reshape(noise_sd, (-1, 1))
        believed = np.column_stack([self.precision_rows(size), np.zeros(size)])
        centres, lengths = centre_and_scale(np.vstack([observed, believed]))
        origin = prior_mean + centres[-1] * np.eye(size)[0]
        sd = 1.0 if is_noise_known else lengths[-1] / np.sqrt(len(rows.y))
        values = {"w": origin} if is_noise_known else {"w": origin, "variance": np.asarray(sd**2)}
        centring = Centring(tuple(origin), tuple(centres[:-1]), tuple(lengths[:-1] / sd))
        return Start(values, centring if centring.is_needed else None)

    def predict(self, rows: Rows, draws: Draws, at: Array, seed: int) -> dict[str, Array]:
        return predict_through_likelihood(self.build(Rows(at, np.zeros(len(at)))), draws, seed)


@dataclass(frozen=True, kw_only=True)
class LinearModel(Regression):
    noise_sd: Number

    def start(self, rows: Rows) -> Start:
        return self._centring(rows, rows.noise(self.noise_sd), is_noise_known=True)

    def declare(self, rows: Rows) -> None:
        known_noise(self.basis.design(rows.x), rows.y, self, rows.noise(self.noise_sd))

    def builders(self, rows: Rows) -> Sequence[Callable[..., object]]:
        return known_noise, WeightPrior.weights


@dataclass(frozen=True, kw_only=True)
class UnknownNoiseModel(Regression):
    shape: float
    scale: float

    def start(self, rows: Rows) -> Start:
        return self._centring(rows, rows.noise(1.0), is_noise_known=False)

    def declare(self, rows: Rows) -> None:
        unknown_noise(self.basis.design(rows.x), rows.y, self, self.shape, self.scale, rows.noise(1.0))

    def builders(self, rows: Rows) -> Sequence[Callable[..., object]]:
        return unknown_noise, WeightPrior.weights
