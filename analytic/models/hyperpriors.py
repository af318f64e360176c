"""Priors on hyperparameters: where conjugacy ends, and quadrature takes over."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import product
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike

from analytic.distributions.elliptical import Gaussian, Seed
from analytic.distributions.mixture import Mixture
from analytic.inputs import Array, ImproperError, InputError, SingularError, data, floats
from analytic.models.base import Model
from analytic.models.belief import Estimate, ParameterDistribution, estimates_of
from analytic.models.gp import GaussianProcess
from analytic.models.linear import LinearModel
from analytic.models.observations import Observations
from analytic.priors import Prior
from analytic.setups import require
from analytic.solvers.quadrature import Quadrature, integrate
from analytic.solvers.summaries import Summary

Conditional = LinearModel | GaussianProcess

# Other names for an argument: the argument is the named quantity to this power.
_ALIASES = {"alpha": ("prior_sd", -0.5), "beta": ("noise_sd", -0.5), "noise_variance": ("noise_sd", 0.5)}
_MASS_DROPPED = 1e-7


class Marginal:
    """The distribution of one hyperparameter, with the methods of a frozen SciPy distribution."""

    def __init__(self, quadrature: Quadrature, axis: int) -> None:
        self._values, self._weights = np.exp(quadrature.nodes[:, axis]), quadrature.weights
        self._log_grid, self._cumulative = quadrature.marginal(axis)

    def mean(self) -> float:
        return float(self._weights @ self._values)

    def std(self) -> float:
        return float(np.sqrt(self._weights @ (self._values - self.mean()) ** 2))

    def cdf(self, value: ArrayLike) -> Array:
        return np.asarray(np.interp(_log(value), self._log_grid, self._cumulative))

    def ppf(self, probability: ArrayLike) -> Array:
        return np.asarray(np.exp(np.interp(floats(probability, "probability"), self._cumulative, self._log_grid)))

    def pdf(self, value: ArrayLike) -> Array:
        density = np.gradient(self._cumulative, self._log_grid) / np.exp(self._log_grid)
        return np.asarray(np.interp(_log(value), self._log_grid, density, left=0.0, right=0.0))

    def rvs(self, size: int | tuple[int, ...] = 1, random_state: Seed = None) -> Array:
        return self.ppf(np.random.default_rng(random_state).random(size))


@dataclass(frozen=True, kw_only=True, eq=False)
class HyperpriorModel(Model):
    """A linear model or GP with ``priors`` on one to three of its hyperparameters.

    Name each by its path, such as "noise_sd", "prior_sd" or "kernel.lengthscale". To put the prior on
    another scale use "alpha" (1/prior_sd²), "beta" (1/noise_sd²) or "noise_variance".
    """

    formula = "\n".join(
        [
            r"p(\theta \mid y) \propto p(y \mid \theta)\ p(\theta), \quad "
            r"p(f_* \mid y) = \int p(f_* \mid y, \theta)\ p(\theta \mid y)\ d\theta"
        ]
    )
    kind = "hyperprior"
    model: Conditional
    priors: Mapping[str, Prior]
    observed: Observations | None = None

    def __post_init__(self) -> None:
        if not isinstance(self.model, Conditional) or "observed" in self.model.arguments():
            raise InputError("model must be a LinearModel, or a GaussianProcess that has seen no data.")
        if not isinstance(self.priors, Mapping) or not 1 <= len(self.priors) <= 3:
            raise InputError("priors must name one to three hyperparameters; quadrature over more is too slow.")
        object.__setattr__(self, "priors", dict(self.priors))
        paths = [_argument(name)[0] for name in self.priors]
        if len(set(paths)) < len(paths):
            raise InputError(f"Two of {list(self.priors)} name the same hyperparameter.")
        for path, prior in zip(paths, self.priors.values(), strict=True):
            require(prior, Prior, f"The prior on {path}", "priors.HalfNormal(scale=1.0)")
            allowed = path in ("prior_sd", "noise_sd") or (path.startswith("kernel.") and "basis" not in path)
            if not (isinstance(self.model.value_at(path), float) and allowed):
                raise InputError(
                    f'"{path}" cannot take a prior. Choose noise_sd, a prior_sd that is one number, or one number '
                    'of the kernel, such as "kernel.lengthscale" or "kernel.lengthscale.0".'
                )

    @property
    def parameter_names(self) -> list[str]:
        return [*self.priors, *self.model.parameter_names]

    @property
    def parameters(self) -> dict[str, ParameterDistribution]:
        raise InputError("The hyperparameters' joint distribution has no closed form. Use marginals or log_density.")

    @property
    def marginals(self) -> dict[str, ParameterDistribution]:
        return self.hyperparameters | ({"w": self.weights} if self.has_weights else {})

    def weight_names(self, inputs: Sequence[str]) -> list[str]:
        return self.model.weight_names(inputs)

    def estimates(self, inputs: Sequence[str], probability: float = 0.95) -> list[Estimate]:
        found = estimates_of(self.weight_names(inputs), self.weights, probability) if self.has_weights else []
        for name, marginal in self.hyperparameters.items():
            lower, upper = marginal.ppf([(1 - probability) / 2, (1 + probability) / 2]).tolist()
            found.append(Estimate(name, marginal.mean(), marginal.std(), lower, upper))
        return found

    @property
    def known_noise_sd(self) -> float | None:
        has_prior = any(_argument(name)[0] == "noise_sd" for name in self.priors)
        return None if has_prior else self.model.noise_sd

    @property
    def observations(self) -> Observations | None:
        return self.observed

    def given(self, values: Mapping[str, float]) -> Conditional:
        """The model at these values of the hyperparameters, not conditioned."""
        return self.model.with_values({_argument(name)[0]: v ** _argument(name)[1] for name, v in values.items()})

    def condition(self, x: ArrayLike, y: ArrayLike, *, noise_sd: ArrayLike | None = None) -> Self:
        x, y, noise = data(x, y, 1.0 if noise_sd is None else noise_sd)
        if noise_sd is not None and any(_argument(name)[0] == "noise_sd" for name in self.priors):
            raise InputError("The noise has a prior, so the rows cannot also come with a known noise_sd.")
        if not len(y):
            return self
        seen = Observations(x=x, y=y, noise_sd=noise[: 0 if noise_sd is None else None])
        posterior = self.replace(observed=seen.after(self.observed))
        _ = posterior.quadrature  # Integrate now, so that an improper posterior is reported here.
        return posterior

    @cached_property
    def quadrature(self) -> Quadrature:
        """Nodes over the hyperparameters' logs, with the error estimate and the mass at the edge."""
        spread = (0.001, 0.05, 0.3, 0.7, 0.95, 0.999)
        scan = np.log(list(product(*(prior.distribution.ppf(spread) for prior in self.priors.values()))))
        return integrate(lambda logs: self._log_joint(np.exp(logs.clip(-150, 150))) + logs.sum(axis=1), scan)

    @cached_property
    def hyperparameters(self) -> dict[str, Marginal]:
        """Each hyperparameter's own distribution."""
        return {name: Marginal(self.quadrature, axis) for axis, name in enumerate(self.priors)}

    def log_density(self, values: Mapping[str, float]) -> float:
        """The hyperparameters' joint log density."""
        point = np.array([[values[name] for name in self.priors]], dtype=np.float64)
        return float(self._log_joint(point)[0] - self.quadrature.log_integral)

    @property
    def plug_in(self) -> Conditional:
        """The posterior that treats the best hyperparameters, the mode of their logs, as known."""
        return self._posterior_at(np.exp(self.quadrature.mode))

    @property
    def weights(self) -> Mixture:
        """Distribution of a linear model's weights."""
        require(self.model, LinearModel, "A model with weights", "LinearModel(...)")
        return self._mix(lambda posterior: posterior.weights)

    def function(self, x: ArrayLike) -> Mixture:
        return self._mix(lambda posterior: posterior.function(x))

    def predictive(self, x: ArrayLike, *, noise_sd: ArrayLike | None = None) -> Mixture:
        return self._mix(lambda posterior: posterior.predictive(x, noise_sd=noise_sd))

    def log_evidence(self, x: ArrayLike, y: ArrayLike, *, noise_sd: ArrayLike | None = None) -> float:
        if self.observed is None and isinstance(self.model, LinearModel) and self.model.has_flat_weights:
            raise ImproperError("A flat prior has no normaliser, so it has no evidence. Give a finite prior_sd.")
        return self.condition(x, y, noise_sd=noise_sd)._log_normaliser - self._log_normaliser

    def leave_one_out(self, x: ArrayLike, y: ArrayLike, *, noise_sd: ArrayLike | None = None) -> Mixture:
        """Without row i, each node's weight is divided by that row's predictive density there."""
        x, y, _ = data(x, y, 1.0)
        nodes, weights = self.condition(x, y, noise_sd=noise_sd)._heavy_nodes
        return Mixture(
            weights,
            lambda i: self._posterior_at(nodes[i]).leave_one_out(x, y, noise_sd=noise_sd),
            reweigh=lambda means, sds: ((y - means) / sds) ** 2 / 2 + np.log(sds),
        )

    @property
    def _log_normaliser(self) -> float:
        return 0.0 if self.observed is None else self.quadrature.log_integral

    @cached_property
    def _rows(self) -> dict[str, Any]:
        assert self.observed is not None
        seen = self.observed
        return {"x": seen.x, "y": seen.y, "noise_sd": seen.noise_sd if seen.noise_sd.size else None}

    @cached_property
    def _summary(self) -> Summary:
        """One pass over a linear model's rows serves every node."""
        assert isinstance(self.model, LinearModel)
        return self.model.summarize(**self._rows)

    def _log_joint(self, points: Array) -> Array:
        with np.errstate(all="ignore"):
            total = sum(p.distribution.logpdf(v) for p, v in zip(self.priors.values(), points.T, strict=True))
            joint = np.array(total, dtype=np.float64)
            if self.observed is not None:
                for i in np.flatnonzero(np.isfinite(joint)):
                    joint[i] += self._log_likelihood(points[i])
        return np.where(np.isfinite(joint), joint, -np.inf)

    def _log_likelihood(self, point: Array) -> float:
        model = self._at(point)
        try:
            if isinstance(model, LinearModel):
                return model.log_normaliser(self._summary)
            return model.log_evidence(**self._rows)
        except SingularError:
            return -np.inf

    def _at(self, point: Array) -> Conditional:
        return self.given(dict(zip(self.priors, point.tolist(), strict=True)))

    def _posterior_at(self, point: Array) -> Conditional:
        model = self._at(point)
        if self.observed is None:
            return model
        if isinstance(model, LinearModel):
            return model.condition_on(self._summary)
        return model.condition(**self._rows)

    @cached_property
    def _heavy_nodes(self) -> tuple[Array, Array]:
        order = np.argsort(self.quadrature.weights)
        heavy = order[np.cumsum(self.quadrature.weights[order]) > _MASS_DROPPED]
        return np.exp(self.quadrature.nodes[heavy]), self.quadrature.weights[heavy]

    def _mix(self, part: Callable[[Any], Gaussian]) -> Mixture:
        nodes, weights = self._heavy_nodes
        return Mixture(weights, lambda i: part(self._posterior_at(nodes[i])))


def _argument(name: str) -> tuple[str, float]:
    return _ALIASES.get(name, (name, 1.0))


def _log(value: ArrayLike) -> Array:
    return np.log(np.maximum(floats(value, "value"), np.finfo(np.float64).tiny))
