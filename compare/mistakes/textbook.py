"""The small regression in which most mistakes are planted, with the textbook's formulas written out."""

from collections.abc import Callable
from dataclasses import dataclass, field
from typing import TYPE_CHECKING

import numpy as np

from analytic import Belief, Gaussian, LinearModel, StudentT, bases
from analytic.inputs import Array
from compare.checks.tolerance import Sampling
from compare.mistakes.case import CHAINS, Case, chain_length

if TYPE_CHECKING:
    import pymc as pm

PRIOR_SD, NOISE_SD = 0.7, 0.3
_RNG = np.random.default_rng(7)
X = _RNG.uniform(0, 2, 12)
Y = -0.3 + 0.8 * X + _RNG.normal(0, NOISE_SD, 12)


def by_nuts(
    model: Belief, x: Array, y: Array, at: Array | None = None, length: int = 2000
) -> Callable[[Sampling], dict[str, Array]]:
    """Draws from a model's PyMC twin."""

    def draws(sampling: Sampling) -> dict[str, Array]:
        from compare.running.run import sample  # Imports PyMC.

        each = chain_length(length, sampling)
        return sample(model, x, y, at=at, chains=CHAINS, draws=each, seed=sampling.seed, sampler=sampling.sampler)

    return draws


@dataclass(frozen=True)
class Regression:
    """A regression with known noise, as an exact model, as the textbook's formulas, and as a PyMC model."""

    basis: bases.Basis = field(default_factory=bases.Identity)
    x: Array = field(default_factory=X.copy)
    y: Array = field(default_factory=Y.copy)
    prior_mean: float = 0.0

    @property
    def exact(self) -> LinearModel:
        return LinearModel(basis=self.basis, prior_mean=self.prior_mean, prior_sd=PRIOR_SD, noise_sd=NOISE_SD)

    def textbook(self, alpha: float = PRIOR_SD**-2, beta: float = NOISE_SD**-2) -> Gaussian:
        """S⁻¹ = αI + βΦᵀΦ and m = βSΦᵀy, for a prior centred on zero."""
        design = self.basis(self.x)
        cov = np.linalg.inv(alpha * np.eye(design.shape[1]) + beta * design.T @ design)
        return Gaussian(mean=beta * cov @ design.T @ self.y, cov=cov)

    def model(self, at: Array | None = None) -> "pm.Model":
        import pymc as pm

        design = self.basis(self.x)
        with pm.Model() as model:
            w = pm.Normal("w", self.prior_mean, PRIOR_SD, shape=design.shape[1])
            pm.Normal("y", design @ w, NOISE_SD, observed=self.y)
            if at is not None:
                pm.Normal("y_new", self.basis(at) @ w, NOISE_SD)
        return model

    def of_weights(self, claim: Gaussian | StudentT, log_evidence: float | None = None) -> Case:
        return Case(
            claim={"w": claim}, model=self.model(), draws=by_nuts(self.exact, self.x, self.y), log_evidence=log_evidence
        )

    def of_new(self, claim: Gaussian, at: Array) -> Case:
        return Case(
            claim={"y_new": claim},
            model=self.model(at),
            draws=by_nuts(self.exact, self.x, self.y, at),
            needs_draws=True,
        )


LINE = Regression()
