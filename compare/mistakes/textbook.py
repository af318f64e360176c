"""The small regression in which most mistakes are planted, with the textbook's formulas written out."""

from dataclasses import dataclass, field
from typing import Any

import numpy as np

from analytic import Gaussian, LinearModel, bases
from analytic.inputs import Array
from compare.mistakes.case import Case

PRIOR_SD, NOISE_SD = 0.7, 0.3
_RNG = np.random.default_rng(7)
X = _RNG.uniform(0, 2, 12)
Y = -0.3 + 0.8 * X + _RNG.normal(0, NOISE_SD, 12)


@dataclass(frozen=True)
class Setting:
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

    def model(self, at: Array | None = None) -> Any:
        import pymc as pm

        design = self.basis(self.x)
        with pm.Model() as model:
            w = pm.Normal("w", self.prior_mean, PRIOR_SD, shape=design.shape[1])
            pm.Normal("y", design @ w, NOISE_SD, observed=self.y)
            if at is not None:
                pm.Normal("y_new", self.basis(at) @ w, NOISE_SD)
        return model

    def draws(self, at: Array | None = None) -> dict[str, Array]:
        from compare.running.run import sample

        return sample(self.exact, self.x, self.y, at=at, draws=2000)

    def of_weights(self, claim: Any, log_evidence: float | None = None) -> Case:
        return Case(claim={"w": claim}, model=self.model(), draws=self.draws, log_evidence=log_evidence)

    def of_new(self, claim: Gaussian, at: Array) -> Case:
        return Case(claim={"y_new": claim}, model=self.model(at), draws=lambda: self.draws(at), needs_draws=True)


LINE = Setting()
