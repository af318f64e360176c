"""One round of calibration: simulate, fit, and rank the truth among the draws."""

import math
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from scipy import stats

from analytic.inputs import Array, InputError, finite, floats, refuse_unknown
from compare.checks.distances import Distances
from compare.checks.summaries import numeric_arrays, summarise
from compare.claims.claim import Claim, Marginals
from compare.running.simulation import Data, Simulator
from compare.tables.columns import evenly_spaced
from compare.tables.draws import from_arviz

DRAWS = 63
"""Of each fit, evenly spaced. With the truth they make 64 ranks."""
_STUCK = 0.8  # Draws this autocorrelated even after thinning are worth fewer than eight independent ones.
_ENTRIES = 4  # Of each array of data, among its summaries.


class Replication(NamedTuple):
    ranks: Array
    """For each component and quantity, a fraction that is uniform if the fit is right."""
    distance_ranks: Array | None
    """The same for the ``Distances``, unless there is one component or only marginals were claimed."""
    means: Array
    variances: Array
    autocorrelations: Array
    """Of consecutive draws after thinning."""
    length: int
    """How many draws the fit gave."""
    summaries: Array
    """Of the data, as one row."""


class FailedFit(NamedTuple):
    reason: str
    stuck_length: int = 0
    """How many draws it gave, if it failed for want of effective ones."""


@dataclass(frozen=True)
class Procedure:
    """Everything that a worker needs to run replications."""

    simulator: Simulator
    infer: Callable[..., object]
    takes_rng: bool
    distances: Distances
    seed: int

    def replicate(self, indices: Iterable[int]) -> list[Replication | FailedFit]:
        return [self._once(np.random.default_rng([self.seed, index])) for index in indices]

    def _once(self, rng: np.random.Generator) -> Replication | FailedFit:
        simulator = self.simulator
        parameters, data = simulator.draw(rng)
        truth = np.concatenate([finite(parameters[name], f"The simulated {name}").ravel() for name in simulator.shapes])
        summaries = summarise([numeric_arrays(data)], _ENTRIES)
        try:
            answer = self.infer(data, rng) if self.takes_rng else self.infer(data)
        except Exception as error:  # It is the user's fitter, and its failures are part of the result.
            return FailedFit(f"{type(error).__name__}: {error}".rstrip("."))
        draws, length = self._draws(answer, rng)
        if not np.isfinite(draws).all():
            return FailedFit("NaN or infinity among its draws")
        autocorrelations = _autocorrelations(draws)
        if autocorrelations.max() > _STUCK:
            label = simulator.labels[autocorrelations.argmax()]
            return FailedFit(f"hardly any effective draws of {label}", stuck_length=length)

        points = np.vstack([truth, draws])
        ranks, distance_ranks = _ranks(np.hstack([points, self._quantities(points, data)]), rng), None
        with np.errstate(over="ignore", invalid="ignore"):
            if simulator.size > 1 and not isinstance(answer, Marginals):
                distances = self.distances.of_pairs(points), self.distances.from_centre(points)
                distance_ranks = np.concatenate([_ranks(part, rng) for part in distances])
            means, variances = draws.mean(axis=0), draws.var(axis=0)
        return Replication(ranks, distance_ranks, means, variances, autocorrelations, length, summaries)

    def _quantities(self, points: Array, data: Data) -> Array:
        if not self.simulator.quantities:
            return points[:, :0]
        each = (self.simulator.evaluate(self.simulator.as_parameters(point), data) for point in points)
        return np.array([np.concatenate([value.ravel() for value in values.values()]) for values in each])

    def _draws(self, answer: object, rng: np.random.Generator) -> tuple[Array, int]:
        """Flat draws of all the parameters, and how many there were before thinning."""
        shapes = self.simulator.shapes
        if hasattr(answer, "posterior") or hasattr(answer, "data_vars"):
            answer = from_arviz(answer).values
        given = answer if isinstance(answer, Mapping) else {next(iter(shapes)): answer}
        refuse_unknown(shapes, given, "infer returned nothing for the parameter")
        if all(_are_draws(given[name]) for name in shapes):
            flat = [_flattened(name, np.asarray(given[name]), shapes[name]) for name in shapes]
            return np.hstack([draws[evenly_spaced(len(draws), DRAWS)] for draws in flat]), len(flat[0])
        claim = Claim({name: given[name] for name in shapes}, shapes, integers=self.simulator.whole_types)
        if claim.is_bare:
            raise InputError("infer must return distributions or draws. A bare log density cannot be sampled.")
        sampled = claim.sample(DRAWS, rng)
        return np.hstack([sampled[name] for name in shapes]), DRAWS


def _are_draws(value: object) -> bool:
    """Any library's array, or a list of numbers or arrays. A list may hold distributions instead."""
    if isinstance(value, list | tuple):
        return not value or isinstance(value[0], int | float) or _are_draws(value[0])
    return hasattr(value, "__array__")


def _flattened(name: str, draws: Array, shape: tuple[int, ...]) -> Array:
    leading = draws.shape[: draws.ndim - len(shape)]
    if len(leading) not in (1, 2) or draws.shape[len(leading) :] != shape or math.prod(leading) < DRAWS:
        raise InputError(
            f'infer returned draws of "{name}" with shape {draws.shape}. It needs at least {DRAWS} draws, with the '
            f"axes (draw, ...) or (chain, draw, ...), each of shape {shape}."
        )
    return floats(draws, f'The draws of "{name}"').reshape(-1, math.prod(shape))


def _autocorrelations(draws: Array) -> Array:
    """At lag one, of the draws' ranks, less the bias that comes of estimating their mean."""
    ranks = stats.rankdata(draws, axis=0) - (len(draws) + 1) / 2
    return np.asarray((ranks[1:] * ranks[:-1]).sum(axis=0) / np.maximum((ranks**2).sum(axis=0), 1) + 1 / len(draws))


def _ranks(points: Array, rng: np.random.Generator) -> Array:
    """The first row's rank in each column as a fraction, placed at random among ties and within its step."""
    below, ties = (points[1:] < points[0]).sum(axis=0), (points[1:] == points[0]).sum(axis=0)
    return np.asarray((below + (ties + 1) * rng.uniform(1e-9, 1, points.shape[1])) / len(points))
