"""Scoring starting points, and climbing from them to local maxima."""

import math
from collections.abc import Callable
from typing import Generic, NamedTuple

import numpy as np

from analytic.inputs import Array, SingularError
from analytic.tuning.coordinates import GP, Coordinates
from analytic.tuning.likelihoods import Evaluation, Likelihood

LogPrior = Callable[[Array], tuple[float, Array]]
"""A log density over the coordinates, and its gradient."""

_SETTLED = 1e-6  # Nats gained in two steps, below which the leading climb has arrived.
_HOPELESS = 30  # A climb is given up when it trails the best by this many times its gain in two steps.
_SAME_PEAK = 0.25  # A climb this close to a known maximum, in every coordinate, is taken to end there.
_MAX_STEPS = 300
_PHASE_STEP = 0.2  # A unit step in a period shifts its far end by this part of a cycle, and so stays on its peak.
_SINGULAR_LOSS = 50.0  # Far above any real loss, yet finite, so that the line search backs off.


class Scored(NamedTuple):
    """A point, and its log evidence plus any log prior."""

    point: Array
    height: float


class Climber(Generic[GP]):
    """Climbs the evidence of some rows, and remembers the maxima that it has reached."""

    def __init__(self, space: Coordinates[GP], likelihood: Likelihood, log_prior: LogPrior | None) -> None:
        self.space, self.likelihood, self._log_prior = space, likelihood, log_prior
        self.row_count = len(likelihood.y)
        self.maxima: list[Scored] = []

    @property
    def best(self) -> Scored:
        return max(self.maxima, key=lambda found: found.height)

    def on(self, likelihood: Likelihood) -> "Climber[GP]":
        """A fresh climber on other rows."""
        return Climber(self.space, likelihood, self._log_prior)

    def _evaluate(self, point: Array) -> Evaluation | None:
        try:
            return self.likelihood(self.space.unpack(point))
        except SingularError:
            return None

    def score(self, point: Array) -> Scored:
        """``point``, with its amplitudes and noise moved together to their best common multiple if they are free.

        Multiplying the covariance by c changes the log evidence by (q − q/c − n log c)/2, where q is the misfit.
        """
        space = self.space
        point = point.clip(space.lower, space.upper)
        if (evaluation := self._evaluate(point)) is None:
            return Scored(point, -math.inf)
        height, misfit = evaluation.log_evidence, evaluation.misfit
        if space.is_scalable and misfit > 0:
            scaled = space.is_amplitude | space.is_noise
            room = (space.lower - point)[scaled].max(), (space.upper - point)[scaled].min()
            shift = min(max(math.log(misfit / self.row_count) / 2, room[0]), room[1])
            height += misfit * (1 - math.exp(-2 * shift)) / 2 - self.row_count * shift
            point = point + shift * scaled
        return Scored(point, height + (self._log_prior(point)[0] if self._log_prior else 0.0))

    def _height_and_slope(self, point: Array) -> tuple[float, Array]:
        if (evaluation := self._evaluate(point)) is None:
            return -math.inf, np.zeros(len(point))
        of_kernel, of_noise = evaluation.gradient()
        slope = self.space.flatten(
            {f"kernel.{path}": value for path, value in of_kernel.items()} | {"noise_sd": of_noise}
        )
        log_prior, prior_slope = self._log_prior(point) if self._log_prior else (0.0, 0.0)
        return evaluation.log_evidence + log_prior, slope + prior_slope

    def _step_sizes(self, point: Array) -> Array:
        """Steps that change the height about equally. The noise rests on every row, the kernel on its wiggles."""
        space = self.space
        wiggles = 2 * np.exp(space.typical - point)[space.is_length].sum() + 2
        steps = np.where(space.is_noise, min(1.0, math.sqrt(wiggles / self.row_count)), 1.0)
        return np.where(space.is_period, np.minimum(_PHASE_STEP * np.exp(point) / space.span, _PHASE_STEP), steps)

    def climb(self, start: Array) -> Scored:
        """The maximum above ``start``, by L-BFGS. A climb that joins an earlier one, or cannot win, stops early."""
        from scipy.optimize import Bounds, OptimizeResult, minimize

        steps = self._step_sizes(start)
        first_height, first_slope = self._height_and_slope(start)
        unit = max(1.0, float(np.linalg.norm(first_slope * steps)))  # Makes the first step a unit one.
        trail = [Scored(start, first_height)]
        highest = trail[0]

        def loss(moved: Array) -> tuple[float, Array]:
            nonlocal highest
            point = start + moved * steps
            height, slope = self._height_and_slope(point) if moved.any() else (first_height, first_slope)
            if not math.isfinite(height):
                return _SINGULAR_LOSS, np.zeros(len(point))
            if height > highest.height:
                highest = Scored(point, height)
            drop, steepness = (first_height - height) / unit, -slope * steps / unit
            # The log keeps the huge loss of a bad step from stalling the line search.
            return (math.log1p(drop), steepness / (1 + drop)) if drop > 0 else (drop, steepness)

        def stop_if_done(intermediate_result: OptimizeResult) -> None:
            trail.append(highest)
            if self._is_done(trail, steps):
                raise StopIteration

        if math.isfinite(first_height):
            bounds = Bounds((self.space.lower - start) / steps, (self.space.upper - start) / steps)
            options = {"ftol": 0.0, "gtol": 1e-5 / unit, "maxcor": 30, "maxiter": _MAX_STEPS, "maxls": 10}
            origin = np.zeros(len(start))
            minimize(loss, origin, jac=True, method="L-BFGS-B", bounds=bounds, callback=stop_if_done, options=options)
        self.maxima.append(highest)
        return highest

    def _is_done(self, trail: list[Scored], steps: Array) -> bool:
        now = trail[-1]
        distance = np.where(self.space.is_period, steps, _SAME_PEAK)
        if any(
            now.height <= known.height and (np.abs(now.point - known.point) < distance).all() for known in self.maxima
        ):
            return True
        behind = self.best.height - now.height if self.maxima else 0.0
        return len(trail) > 3 and now.height - trail[-3].height < max(_SETTLED, behind / _HOPELESS)
