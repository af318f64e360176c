"""The scalar pairs."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np
import pymc as pm

from mcmc.graphs import Array, draw, quietly
from mcmc.models.base import Rows, Twin
from mcmc.precision import double
from mcmc.tensors import Draws, at_draws, dim, parameters_of


class Pair(Twin):
    """A prior on the parameters of independent observations. It takes the targets alone."""

    def builders(self, rows: Rows) -> Sequence[Callable[..., object]]:
        return [type(self).declare]

    def source(self, rows: Rows) -> str:
        return f"# self is {self!r}\n{super().source(rows)}"

    def predict(self, rows: Rows, draws: Draws, at: Array, seed: int) -> dict[str, Array]:
        model = self.build(Rows(at, self._one_observation()))
        with quietly():
            likelihood = model["y"].owner.op
            new = likelihood(*at_draws(model, parameters_of(model["y"]), draws))
        return {"y_new": draw(new, seed)[:, 0]}

    def _one_observation(self) -> Array:
        return np.zeros(1)


@dataclass(frozen=True, kw_only=True)
class BetaBinomial(Pair):
    alpha: float
    beta: float
    trials: int

    def declare(self, rows: Rows) -> None:
        p = pm.Beta("p", double(self.alpha), double(self.beta))
        pm.Binomial("y", self.trials, p, observed=rows.y, dims=dim("row", len(rows.y)))


@dataclass(frozen=True, kw_only=True)
class GammaPoisson(Pair):
    shape: float
    rate: float

    def declare(self, rows: Rows) -> None:
        rate = pm.Gamma("rate", alpha=double(self.shape), beta=double(self.rate))
        pm.Poisson("y", rate, observed=rows.y, dims=dim("row", len(rows.y)))


@dataclass(frozen=True, kw_only=True)
class NormalNormal(Pair):
    mean: float
    sd: float
    noise_sd: float

    def declare(self, rows: Rows) -> None:
        mu = pm.Normal("mu", double(self.mean), double(self.sd))
        pm.Normal("y", mu, double(self.noise_sd), observed=rows.y, dims=dim("row", len(rows.y)))


@dataclass(frozen=True, kw_only=True)
class NormalInverseGamma(Pair):
    mean: float
    count: float
    shape: float
    scale: float

    def declare(self, rows: Rows) -> None:
        variance = pm.InverseGamma("variance", alpha=double(self.shape), beta=double(self.scale))
        mu = pm.Normal("mu", double(self.mean), pm.math.sqrt(variance / double(self.count)))
        pm.Normal("y", mu, pm.math.sqrt(variance), observed=rows.y, dims=dim("row", len(rows.y)))


@dataclass(frozen=True, kw_only=True)
class DirichletMultinomial(Pair):
    concentration: Array

    def declare(self, rows: Rows) -> None:
        counts = np.atleast_2d(rows.y).astype(np.int64)
        p = pm.Dirichlet("p", double(self.concentration), dims=dim("category", counts.shape[1]))
        pm.Multinomial("y", counts.sum(axis=1), p, observed=counts, dims=(dim("row", len(counts)), "category"))

    def _one_observation(self) -> Array:
        return np.eye(1, len(self.concentration))
