"""Bayesian linear regression with known noise."""

from dataclasses import dataclass
from typing import Self

import numpy as np
from numpy.typing import ArrayLike

from analytic.bases import Basis
from analytic.distributions.covariances import Diagonal, Factored, InverseFactored
from analytic.distributions.elliptical import Gaussian
from analytic.inputs import Array, ImproperError, data, positive
from analytic.models.base import KnownNoiseModel
from analytic.models.belief import ParameterDistribution
from analytic.models.weight_space import WeightSpaceModel
from analytic.solvers.summaries import Summary


@dataclass(frozen=True, kw_only=True, eq=False)
class LinearModel(WeightSpaceModel, KnownNoiseModel):
    """y = φ(x)ᵀw + ε, with w ~ N(prior_mean, S₀) and ε ~ N(0, noise_sd²)."""

    formula = "\n".join(
        [
            r"y_n \sim \mathcal{N}(\phi(x_n)^\top w,\ \sigma^2), \quad w \sim \mathcal{N}(m_0,\ S_0)",
            r"S_N^{-1} = S_0^{-1} + \Phi^\top \Phi / \sigma^2, \quad m_N = S_N (S_0^{-1} m_0 + \Phi^\top y / \sigma^2)",
        ]
    )
    noise_sd: float

    def __post_init__(self) -> None:
        super().__post_init__()
        self._settle("noise_sd", positive)

    @classmethod
    def from_precisions(cls, *, basis: Basis, alpha: float, beta: float) -> Self:
        """Bishop's parameters: ``alpha`` is the precision of each weight, and ``beta`` that of the noise."""
        return cls(
            basis=basis,
            prior_sd=positive(alpha, "alpha") ** -0.5,
            noise_sd=float(positive(beta, "beta")) ** -0.5,
        )

    @property
    def weights(self) -> Gaussian:
        """Distribution of w. Its mean is also its mode, the MAP estimate."""
        mean, factor = self._belief()
        return Gaussian(mean=mean, cov=InverseFactored(factor))

    @property
    def parameter_names(self) -> list[str]:
        return ["w"]

    @property
    def parameters(self) -> dict[str, ParameterDistribution]:
        return {"w": self.weights}

    def condition_on(self, summary: Summary) -> Self:
        return self._after(self._update(summary, self.noise_sd))

    def function(self, x: ArrayLike) -> Gaussian:
        """Distribution of the noise-free function at ``x``: N(Φm, ΦSΦᵀ)."""
        mean, factor = self._project(x)
        return Gaussian(mean=mean, cov=Factored(factor))

    def log_evidence(self, x: ArrayLike, y: ArrayLike, *, noise_sd: ArrayLike | None = None) -> float:
        if self.has_flat_weights:
            raise ImproperError("A flat prior has no normaliser, so it has no evidence. Give a finite prior_sd.")
        return self.log_normaliser(self.summarize(x, y, noise_sd=noise_sd))

    def log_normaliser(self, summary: Summary) -> float:
        """The log evidence of summarised rows, counting each flat weight's prior density as one.

        It compares models that have the same flat weights, and no others.
        """
        update = self._update(summary, self.noise_sd)
        return update.log_volume - update.misfit / 2

    def leave_one_out(self, x: ArrayLike, y: ArrayLike, *, noise_sd: ArrayLike | None = None) -> Gaussian:
        x, y, noise = data(x, y, self._noise(noise_sd))
        residual, inflation = self._deletions(x, y, noise, self.condition(x, y, noise_sd=noise_sd))
        return Gaussian(mean=y - residual, cov=Diagonal(noise * np.sqrt(inflation)))


def ridge(basis: Basis, x: ArrayLike, y: ArrayLike, *, penalty: float) -> Array:
    """The weights that minimise ‖y − Φw‖² + λ‖w‖²: the MAP estimate where λ = α/β."""
    model = LinearModel.from_precisions(basis=basis, alpha=float(positive(penalty, "penalty")), beta=1.0)
    return model.condition(x, y).weights.mean
