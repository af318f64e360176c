"""Priors on hyperparameters: where conjugacy ends, and quadrature takes over."""

import contextlib
import math
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Self, TypeAlias

import numpy as np
from numpy.typing import ArrayLike, NDArray

from analytic.distributions import Distribution, Gaussian, Mixture
from analytic.distributions.left_out import LeftOutMixture
from analytic.distributions.marginal import Marginal
from analytic.distributions.mixture import TABLE_VALUES, Tails
from analytic.inputs import Array, ImproperError, InputError, SingularError, data, refuse_unknown, rows
from analytic.models.base import Model
from analytic.models.belief import Estimate, ParameterDistribution, estimates_of
from analytic.models.hyperparameters import Hyperparameter, HyperPosterior
from analytic.models.likelihoods import Conditional, likelihood_of
from analytic.models.linear import LinearModel
from analytic.models.observations import Observations
from analytic.priors import Prior
from analytic.setups import require
from analytic.solvers.quadrature import Quadrature

Quantity: TypeAlias = Callable[[Conditional], Gaussian]
"""Gives the distribution of something, from the posterior at one value of the hyperparameters."""

_MASS_DROPPED = 1e-7  # From the lightest nodes, which a mixture leaves out.
_VARIANCE_DROPPED = 1e-3  # The most that nodes too light or too far out for floats may add to a variance.
_GROWTH_PROBES = (1e4, 1e2, 1.0)  # Multiples of a scale at which to see what grows with it; the largest that solves.


@dataclass(frozen=True, kw_only=True, eq=False)
class HyperpriorModel(Model):
    """A linear model or Gaussian process with priors on one to three of its hyperparameters θ.

    p(θ | y) ∝ p(y | θ) p(θ) is integrated by quadrature, and a prediction is ∫ p(f | y, θ) p(θ | y) dθ.

    Parameters
    ----------
    model
        A ``LinearModel``, or a ``GaussianProcess`` that has seen no data. It gives p(y | θ), and the values of the
        hyperparameters that have no prior.
    priors
        p(θ), by each hyperparameter's path, such as "noise_sd", "prior_sd" or "kernel.lengthscale". To put a prior
        on another scale, use "alpha" (1/prior_sd²), "beta" (1/noise_sd²) or "noise_variance".
    observed
        The rows that a posterior has seen. ``condition`` sets it.

    Raises
    ------
    InputError
        If a key of ``priors`` names no single positive number of the model. ``condition`` raises it too, where the
        posterior has too many modes or is too rough to integrate.

    Examples
    --------
    >>> from analytic import HyperpriorModel, LinearModel, bases, priors
    >>> line = LinearModel(basis=bases.Identity(), prior_sd=10.0, noise_sd=1.0)
    >>> model = HyperpriorModel(model=line, priors={"noise_sd": priors.HalfNormal(scale=1.0)})
    >>> posterior = model.condition([0, 1, 2, 3, 4], [0.1, 0.8, 2.3, 2.9, 4.1])
    >>> round(posterior.hyperparameters["noise_sd"].median(), 2)
    0.31
    """

    formula = (
        r"p(\theta \mid y) \propto p(y \mid \theta)\ p(\theta), \quad "
        r"p(f_* \mid y) = \int p(f_* \mid y, \theta)\ p(\theta \mid y)\ d\theta"
    )
    kind = "hyperprior"
    model: Conditional
    priors: Mapping[str, Prior]
    observed: Observations | None = None

    def __post_init__(self) -> None:
        if not isinstance(self.model, Conditional) or self.model.has_seen_data:
            raise InputError("model must be a LinearModel, or a GaussianProcess that has seen no data.")
        if not isinstance(self.priors, Mapping) or not 1 <= len(self.priors) <= 3:
            raise InputError("priors must name one to three hyperparameters; quadrature over more is too slow.")
        object.__setattr__(self, "priors", dict(self.priors))
        if len({unknown.path for unknown in self._unknowns}) < len(self.priors):
            raise InputError(f"Two of {list(self.priors)} name the same hyperparameter.")
        for _, path, _, prior in self._unknowns:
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
        return None if any(unknown.path == "noise_sd" for unknown in self._unknowns) else self.model.noise_sd

    @property
    def observations(self) -> Observations | None:
        return self.observed

    @property
    def quadrature(self) -> Quadrature:
        """Nodes over the hyperparameters' logs, with the error estimate and the mass at the edge."""
        return self._posterior.quadrature

    @cached_property
    def hyperparameters(self) -> dict[str, Marginal]:
        """Each hyperparameter's own distribution."""
        return {name: self._posterior.marginal(j) for j, name in enumerate(self.priors)}

    @property
    def plug_in(self) -> Conditional:
        """The posterior that treats the best hyperparameters, the mode of their logs, as known."""
        return self._posterior_at(self.quadrature.mode)

    @property
    def weights(self) -> Mixture:
        """Distribution of a linear model's weights."""
        require(self.model, LinearModel, "A model with weights", "LinearModel(...)")
        return self._mix(lambda posterior: posterior.parameters["w"], 1)

    def given(self, values: Mapping[str, float]) -> Conditional:
        """The model at some values of the hyperparameters, not conditioned.

        Parameters
        ----------
        values
            θ, by the keys of ``priors``.
        """
        refuse_unknown(values, self.priors, "There is no prior on")
        return self.model.with_values({u.path: values[u.name] ** u.power for u in self._unknowns if u.name in values})

    def log_density(self, values: Mapping[str, float]) -> float:
        """log p(θ | y), the hyperparameters' joint log density.

        Parameters
        ----------
        values
            θ, by the keys of ``priors``.
        """
        point = np.array([values[name] for name in self.priors], dtype=np.float64)
        if not (point > 0).all():
            return -math.inf
        logs = np.log(point)
        return float(self._posterior.log_joint(logs[None])[0] - logs.sum() - self.quadrature.log_integral)

    def condition(self, x: ArrayLike, y: ArrayLike, *, noise_sd: ArrayLike | None = None) -> Self:
        x, y, noise = data(x, y, 1.0 if noise_sd is None else noise_sd)
        if noise_sd is not None and self.known_noise_sd is None:
            raise InputError("The noise has a prior, so the rows cannot also come with a known noise_sd.")
        if not len(y):
            return self
        seen = Observations(x=x, y=y, noise_sd=np.empty(0) if noise_sd is None else noise).after(self.observed)
        if not self._latest or self._latest[0].observed != seen:
            posterior = self.replace(observed=seen)
            _ = posterior.quadrature  # Integrate now, so that an improper posterior is reported here.
            self._latest[:] = [posterior]
        return self._latest[0]

    def function(self, x: ArrayLike) -> Mixture:
        at = rows(x).copy()
        return self._mix(lambda posterior: posterior.function(at), len(at))

    def predictive(self, x: ArrayLike, *, noise_sd: ArrayLike | None = None) -> Mixture:
        at, noise = rows(x).copy(), None if noise_sd is None else np.array(noise_sd)
        return self._mix(lambda posterior: posterior.predictive(at, noise_sd=noise), len(at))

    def log_evidence(self, x: ArrayLike, y: ArrayLike, *, noise_sd: ArrayLike | None = None) -> float:
        somewhere = self.given(dict.fromkeys(self.priors, 1.0))
        if self.observed is None and isinstance(somewhere, LinearModel) and somewhere.has_flat_weights:
            raise ImproperError("A flat prior has no normaliser, so it has no evidence. Give a finite prior_sd.")
        return self.condition(x, y, noise_sd=noise_sd)._log_normaliser - self._log_normaliser

    def leave_one_out(self, x: ArrayLike, y: ArrayLike, *, noise_sd: ArrayLike | None = None) -> Mixture:
        inputs, targets, noise = map(np.array, data(x, y, 1.0 if noise_sd is None else noise_sd))
        posterior = self.condition(inputs, targets, noise_sd=noise_sd)
        nodes, weights = posterior._heavy_nodes(len(targets))

        def noise_of(some: NDArray[np.bool_] | list[int] | slice) -> Array | None:
            return None if noise_sd is None else noise[some]

        def left_out(logs: Array) -> Gaussian:
            return self._posterior_at(logs).leave_one_out(inputs, targets, noise_sd=noise_of(slice(None)))

        def refit(row: int) -> tuple[Distribution, float]:
            others = np.arange(len(targets)) != row
            without = self.replace().condition(inputs[others], targets[others], noise_sd=noise_of(others))
            predictive = without.predictive(inputs[[row]], noise_sd=noise_of([row]))
            return predictive, posterior._log_normaliser - without._log_normaliser

        tails = posterior._tails(left_out, rows_left_out=1)
        return LeftOutMixture(weights, lambda i: left_out(nodes[i]), tails, targets, refit)

    @cached_property
    def _unknowns(self) -> list[Hyperparameter]:
        return [Hyperparameter.named(name, prior) for name, prior in self.priors.items()]

    @cached_property
    def _posterior(self) -> HyperPosterior:
        return HyperPosterior(self._unknowns, likelihood_of(self.model, self.observed))

    @cached_property
    def _latest(self) -> list[Self]:
        """The last posterior, if any. The evidence and leave-one-out need the same quadrature as it."""
        return []

    @property
    def _log_normaliser(self) -> float:
        return 0.0 if self.observed is None else self.quadrature.log_integral

    def _posterior_at(self, logs: Array) -> Conditional:
        return self._posterior.likelihood.posterior(self._posterior.arguments(logs))

    def _mix(self, quantity: Quantity, entries: int) -> Mixture:
        def at(logs: Array) -> Gaussian:
            return quantity(self._posterior_at(logs))

        nodes, weights = self._heavy_nodes(entries)
        return Mixture(weights, lambda i: at(nodes[i]), self._tails(at))

    @cached_property
    def _variance_tilts(self) -> dict[int, Array | None]:
        """For each scale s, the tilt that gives E[s²]; ``None`` where a mixture's nodes cannot give that."""
        posterior, rule = self._posterior, self.quadrature
        tilts: dict[int, Array | None] = {}
        for j in filter(posterior.is_scale, range(len(self.priors))):
            tilt = posterior.tilt(j, 2 * self._unknowns[j].power)
            is_lost = (rule.weights == 0) | ((rule.nodes - posterior.limited(rule.nodes)) @ tilt > 0)
            is_finite = posterior.argument_tail_index(j) > 2 and rule.resolves(tilt)
            tilts[j] = tilt if is_finite and rule.tilted(tilt)[is_lost].sum() < _VARIANCE_DROPPED else None
        return tilts

    def _heavy_nodes(self, entries: int) -> tuple[Array, Array]:
        """The nodes that a mixture's mass and variance need, lightest first, with their weights."""
        tilts = [np.zeros(len(self.priors)), *(tilt for tilt in self._variance_tilts.values() if tilt is not None)]
        rule = self.quadrature
        if entries * len(rule.nodes) > TABLE_VALUES:
            rule = rule.thinned(tilts)
        is_needed = np.zeros(len(rule.nodes), dtype=bool)
        for shares in map(rule.tilted, tilts):
            order = np.argsort(shares)
            is_needed[order[np.cumsum(shares[order]) > _MASS_DROPPED]] = True
        is_needed &= rule.weights > 0
        # Nodes beyond a limit are all the same model.
        nodes, inverse = np.unique(self._posterior.limited(rule.nodes[is_needed]), axis=0, return_inverse=True)
        weights = np.bincount(inverse.ravel(), rule.weights[is_needed])
        order = np.argsort(weights)
        return nodes[order], weights[order]

    def _tails(self, at: Callable[[Array], Gaussian], rows_left_out: int = 0) -> Tails | None:
        """An entry whose sd grows with a scale has only the moments that the scale has."""
        doubtful: list[tuple[float, NDArray[np.bool_]]] = []
        for j, tilt in self._variance_tilts.items():
            index = self._posterior.argument_tail_index(j, rows_left_out)
            if tilt is None or index <= 2:
                doubtful.append((index, self._grows(at, j)))
        if not doubtful:
            return None
        indices = np.min([np.where(grows, index, np.inf) for index, grows in doubtful], axis=0)
        is_doubtful = np.any([grows for _, grows in doubtful], axis=0)
        return Tails(has_mean=indices > 1, excess_sd=np.select([indices <= 2, is_doubtful], [np.inf, np.nan], 0.0))

    def _grows(self, at: Callable[[Array], Gaussian], j: int) -> NDArray[np.bool_]:
        """Whether each entry's sd grows in step with the j-th argument, once that is far above the data's scale."""
        unknown = self._unknowns[j]
        typical = math.log(self._posterior.likelihood.typical(unknown.path))
        start = max(typical, self.quadrature.mode[j] * unknown.power)
        for multiple in _GROWTH_PROBES:
            large, larger = self.quadrature.mode.copy(), self.quadrature.mode.copy()
            large[j], larger[j] = (start + np.log([multiple, 10 * multiple])) / unknown.power
            with contextlib.suppress(SingularError):
                return np.asarray(at(larger).sd > 3 * at(large).sd)
        return np.ones(at(self.quadrature.mode).mean.size, dtype=bool)
