"""The posterior of a model's hyperparameters: its density, where to look for its modes, and how its tails fall."""

import contextlib
import math
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple, Self

import numpy as np
from scipy import special

from analytic.distributions.marginal import Marginal
from analytic.inputs import EPSILON, Array, ImproperError, InputError, SingularError
from analytic.models.likelihoods import Likelihood
from analytic.priors import Prior
from analytic.solvers import periods
from analytic.solvers.modes import Scan
from analytic.solvers.quadrature import Quadrature, integrate

LOG_LIMIT = math.log(1e60)
"""A model's arguments are held within exp(±this). Beyond it the likelihood is a known power of them."""

# Other names for an argument: the argument is the named quantity to this power.
_ALIASES = {"alpha": ("prior_sd", -0.5), "beta": ("noise_sd", -0.5), "noise_variance": ("noise_sd", 0.5)}
_SCALES = ("noise_sd", "prior_sd", "amplitude", "center")  # Arguments that a prediction's sd can grow with.

# Where to look, as offsets from the log of an argument's typical value, and as the prior's quantiles.
_FAR_OFFSETS = 12 * 1.25 ** np.arange(1, 100)
_LINE_OFFSETS = np.concatenate([np.arange(-12, 12.1, 0.5), _FAR_OFFSETS, -_FAR_OFFSETS])
_LINE_QUANTILES = special.ndtr(np.arange(-6, 6.1, 0.5))
_GRID_OFFSETS = np.array([-5, -3, -1.5, 0, 1.5, 4])
_GRID_QUANTILES = np.array([0.02, 0.5, 0.98])

_STEPS_A_RIPPLE = 6
_NO_PRIOR_MASS = 1e-30
_MAX_UNSEARCHED = 1e-3  # The prior mass allowed on periods too short to search.


class Hyperparameter(NamedTuple):
    """A quantity θ with a prior. The model's argument at ``path`` is θ to the ``power``."""

    name: str
    path: str
    power: float
    prior: Prior

    @classmethod
    def named(cls, name: str, prior: Prior) -> Self:
        """The hyperparameter that a path or an alias stands for."""
        path, power = _ALIASES.get(name, (name, 1.0))
        return cls(name, path, power, prior)

    def log_quantiles(self, probabilities: Array) -> Array:
        """The prior's quantiles of log θ, held where the model's argument is within its limits."""
        with np.errstate(all="ignore"):
            logs = np.log(self.prior.distribution.ppf(probabilities))
        return np.asarray(np.clip(logs, -LOG_LIMIT / abs(self.power), LOG_LIMIT / abs(self.power)))


@dataclass(frozen=True)
class HyperPosterior:
    """p(u | y) ∝ p(y | θ) p(u), over the hyperparameters' logs u."""

    unknowns: Sequence[Hyperparameter]
    likelihood: Likelihood

    def arguments(self, logs: Array) -> dict[str, float]:
        """The model's arguments at one point u, by path."""
        values = np.exp(self.limited(logs) * self._powers).tolist()
        return {unknown.path: value for unknown, value in zip(self.unknowns, values, strict=True)}

    def limited(self, logs: Array) -> Array:
        """Points u, moved to where the model's arguments are within their limits."""
        limits = LOG_LIMIT / np.abs(self._powers)
        return np.minimum(np.maximum(logs, -limits), limits)

    def log_joint(self, points: Array) -> Array:
        """log p(y | θ) + log p(u) at each row u of ``points``; −inf where the model cannot be solved."""
        with np.errstate(all="ignore"):
            of_each = [unknown.prior.log_density_of_log(points[:, j]) for j, unknown in enumerate(self.unknowns)]
            joint = np.sum(of_each, axis=0)
            within = self.limited(points)
            if (is_beyond := (within != points).any(axis=1)).any():
                joint -= np.maximum((points - within) * self._powers, 0.0) @ self._decays
            for i in np.flatnonzero(np.isfinite(joint)):
                joint[i] += self._at_limit(within[i]) if is_beyond[i] else self._log_likelihood(within[i])
        return np.where(np.isfinite(joint), joint, -np.inf)

    @cached_property
    def quadrature(self) -> Quadrature:
        """Nodes that cover the posterior, and those of its moments that are not known to diverge."""
        with contextlib.suppress(SingularError):
            self.likelihood.log_likelihood(self._typical)  # An improper posterior is improper everywhere.
        tilts = []
        for j in range(len(self.unknowns)):
            tilts += [self.tilt(j, order) for order in (1, 2) if order < self._tail_index(j)]
            if self.is_scale(j) and self.argument_tail_index(j) > 2:
                tilts.append(self.tilt(j, 2 * self._powers[j]))
        found = integrate(self.log_joint, [self._scan(unknown) for unknown in self.unknowns], tilts)
        self._refuse_exact_fit(found.mode)
        return found

    def tilt(self, j: int, order: float) -> Array:
        """The t for which exp(tᵀu) is the j-th hyperparameter to the power ``order``."""
        return np.asarray(order * np.eye(len(self.unknowns))[j])

    def marginal(self, j: int) -> Marginal:
        """The j-th hyperparameter's own distribution."""
        rule, logs = self.quadrature, self.quadrature.nodes[:, j]
        log_mean = special.logsumexp(rule.log_weights + logs)
        with np.errstate(divide="ignore", over="ignore"):
            # log|θ − mean|, in a form that neither overflows nor cancels.
            log_deviations = np.maximum(logs, log_mean) + np.log(-np.expm1(-np.abs(logs - log_mean)))
            computed = np.exp([log_mean, special.logsumexp(rule.log_weights + 2 * log_deviations) / 2])
        mean, sd = (
            math.inf if order >= self._tail_index(j) else value if rule.resolves(self.tilt(j, order)) else math.nan
            for order, value in enumerate(computed.tolist(), start=1)
        )
        return Marginal(*rule.marginal(j), mean=mean, sd=sd)

    def is_scale(self, j: int) -> bool:
        """Whether a prediction's sd can grow without bound along with the j-th argument."""
        return self._decays[j] > 0 or not set(self.unknowns[j].path.split(".")).isdisjoint(_SCALES)

    def argument_tail_index(self, j: int, rows_left_out: int = 0) -> float:
        """An order from which the j-th argument's moments diverge: the prior's, plus the likelihood's decay.

        It holds the other hyperparameters fixed. Where they can move along with this one, lower orders may diverge
        too, and the quadrature then finds that it cannot resolve them.
        """
        unknown, informative_rows = self.unknowns[j], self.likelihood.informative_rows(self._typical)
        near_zero, near_infinity = unknown.prior.tail_indices
        of_prior = (near_infinity if unknown.power > 0 else near_zero) / abs(unknown.power)
        return of_prior + min(float(self._decays[j]), max(informative_rows - rows_left_out, 0))

    def _tail_index(self, j: int) -> float:
        """The same for the hyperparameter itself. A precision grows as its argument shrinks."""
        unknown = self.unknowns[j]
        if unknown.power > 0:
            return self.argument_tail_index(j) * unknown.power
        is_cut_off = unknown.path == "noise_sd" and not self.likelihood.can_interpolate(self._typical)
        return math.inf if is_cut_off else unknown.prior.tail_indices[1]

    @cached_property
    def _powers(self) -> Array:
        return np.array([unknown.power for unknown in self.unknowns])

    @cached_property
    def _typical(self) -> dict[str, float]:
        return {unknown.path: self.likelihood.typical(unknown.path) for unknown in self.unknowns}

    @cached_property
    def _decays(self) -> Array:
        return np.array([self.likelihood.decay(unknown.path, self._typical) for unknown in self.unknowns])

    @cached_property
    def _known_at_limit(self) -> dict[bytes, float]:
        return {}

    def _at_limit(self, logs: Array) -> float:
        """The many nodes beyond a limit share one evaluation."""
        if (key := logs.tobytes()) not in self._known_at_limit:
            self._known_at_limit[key] = self._log_likelihood(logs)
        return self._known_at_limit[key]

    def _log_likelihood(self, logs: Array) -> float:
        try:
            return self.likelihood.log_likelihood(self.arguments(logs))
        except (SingularError, ImproperError):
            return -math.inf

    def _scan(self, unknown: Hyperparameter) -> Scan:
        typical = math.log(self._typical[unknown.path]) / unknown.power
        line = np.union1d(typical + _LINE_OFFSETS / unknown.power, unknown.log_quantiles(_LINE_QUANTILES))
        grid = np.union1d(typical + _GRID_OFFSETS / unknown.power, unknown.log_quantiles(_GRID_QUANTILES))
        rows = self.likelihood.rows
        if not unknown.path.endswith(".period") or rows is None or not np.ptp(rows.x, axis=0).any():
            return Scan(typical, line, grid)
        step, frequencies = self._frequencies(unknown, rows.x)
        # Values that are scattered among the ripples would only show false peaks.
        line = np.union1d(line[line > -math.log(step)], -np.log(frequencies))
        return Scan(typical, line, grid, ripple=lambda u: step * math.exp(min(max(u, -LOG_LIMIT), LOG_LIMIT)))

    def _frequencies(self, period: Hyperparameter, x: Array) -> tuple[float, Array]:
        """The spacing in frequency that resolves a period's ripples, and the frequencies to try."""
        span = float(np.ptp(x, axis=0).max())
        shortest = span / periods.MAX_CYCLES
        if (unsearched := period.prior.distribution.cdf(shortest)) > _MAX_UNSEARCHED:
            raise InputError(
                f"The prior on {period.name} puts {unsearched:.2%} of its mass below {shortest:.3g}, on periods that "
                f"repeat over {periods.MAX_CYCLES:,} times within the data. Those are too many to search for modes. "
                "Choose a prior that keeps away from zero, such as a log-normal."
            )
        least_likely = math.exp(period.log_quantiles(np.array([_NO_PRIOR_MASS]))[0])
        highest = min(max(1 / least_likely, len(x) / span), 1 / shortest)
        step = self.likelihood.sharpness(period.path, self._typical) / (_STEPS_A_RIPPLE * span)
        residuals = self.likelihood.residuals(self._typical | {period.path: math.exp(LOG_LIMIT)})
        with np.errstate(over="ignore"):
            return step, periods.frequencies_to_try(x, residuals, period.prior.log_density_of_log, step, highest)

    def _refuse_exact_fit(self, mode: Array) -> None:
        """Where the true likelihood grows without bound as the noise shrinks, rounding makes a false peak."""
        rows, noise_sd = self.likelihood.rows, self.arguments(mode).get("noise_sd")
        if rows is None or noise_sd is None:
            return
        if noise_sd <= max(100 * EPSILON * np.abs(rows.y).max(), 2 * math.exp(-LOG_LIMIT)):
            raise ImproperError(
                "The posterior is improper: the model fits y exactly, so the noise collapses to zero under this "
                "prior. Give the noise sd, or a prior that keeps it away from zero, such as an inverse gamma."
            )
