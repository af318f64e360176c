"""Running a user's step from exact posterior draws."""

import copy
import traceback
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from analytic.inputs import EPSILON, Array, InputError, finite
from compare.checks.drift import Paths
from compare.checks.summaries import numeric_arrays, summarise
from compare.running.simulation import Data, Parameters, Simulator

Step = Callable[[Parameters, Data, np.random.Generator], Parameters | None]

BATCH = 125
"""Simulations for each task of an executor, and for each stream of the seed."""
_ENTRIES = 400  # Of each array of data. More would outnumber the simulations that the predictions are fitted to.
_ORDER_TRIALS, _FORKS = 12, 24  # Enough for a Metropolis update to accept in some trial, after most of its draws.


class _StepRaised(Exception):
    """The user's step raised. The message says what and where."""


@dataclass(frozen=True)
class Sweeper:
    """Everything that a worker needs to run the step."""

    simulator: Simulator
    step: Step
    seed: int

    def run(self, sweeps: Sequence[int], stream: int) -> Paths:
        """A batch of simulations, each recorded after these numbers of sweeps. The first number is 0."""
        rng, simulator = np.random.default_rng([self.seed, stream]), self.simulator
        shapes = {**simulator.shapes, **simulator.quantity_shapes}
        recorded = {name: np.full((BATCH, len(sweeps), *shape), np.nan) for name, shape in shapes.items()}
        data_sets, error, unknown = [], None, set[str]()
        with np.errstate(all="ignore"):
            for index in range(BATCH):
                truth, data = simulator.draw(rng)
                data_sets.append(numeric_arrays(data))
                try:
                    for position, state in enumerate(self._states(truth, data, sweeps, rng)):
                        # Copied at once, because the step may change its input in place.
                        for name, array in recorded.items():
                            array[index, position] = state[name]
                    unknown |= state.keys() - shapes.keys()
                except _StepRaised as raised:
                    error = str(raised)
                    break
            for name in simulator.shapes:
                finite(recorded[name][: len(data_sets), 0].T, f"The simulated {name}")
            values = np.concatenate([array.reshape(BATCH, len(sweeps), -1) for array in recorded.values()], axis=2)
            values = _without_rounding(values[: len(data_sets)])
        return Paths(tuple(sweeps), values, summarise(data_sets, _ENTRIES), error, frozenset(unknown))

    def _states(
        self, truth: Parameters, data: Data, sweeps: Sequence[int], rng: np.random.Generator
    ) -> Iterator[Parameters]:
        """The parameters and quantities after each of these numbers of sweeps."""
        has_quantities = bool(self.simulator.quantities)
        original = copy.deepcopy(data) if has_quantities else data  # The step may overwrite its data too.
        state = dict(truth)
        for sweep in range(sweeps[-1] + 1):
            if sweep:
                state.update(self._updates(state, data, rng))
            if sweep == 1:
                self._check_shapes(state)
            if sweep in sweeps:
                yield state | self.simulator.evaluate(state, original) if has_quantities else state

    def _updates(self, state: Parameters, data: Data, rng: np.random.Generator) -> Parameters:
        try:
            updates = self.step(state, data, rng)
        except Exception as error:  # It is the user's code, and its failures are part of the result.
            where = traceback.extract_tb(error.__traceback__)[:2][-1]
            raise _StepRaised(
                f"{type(error).__name__}: {str(error).rstrip('.')} ({Path(where.filename).name}, line {where.lineno})"
            ) from None
        if updates is None:
            return {}
        if not isinstance(updates, Mapping):
            raise InputError(f"step must return a dict of parameters, but it returned a {type(updates).__name__}.")
        return updates

    def _check_shapes(self, state: Parameters) -> None:
        for name, shape in self.simulator.shapes.items():
            if name not in state:
                raise InputError(f'step removed "{name}" from the parameters and did not return it.')
            if np.shape(state[name]) != shape:
                raise InputError(f'step gave "{name}" the shape {np.shape(state[name])}, and simulate gave it {shape}.')

    def update_order(self) -> dict[str, float]:
        """How far through a sweep each variable gets its value, from 0 to 1.

        A sweep is repeated with random numbers that change from some draw on. The variables that were updated before
        that draw come out the same. Where this cannot tell variables apart, they tie.
        """
        order = dict.fromkeys(self.simulator.columns, 0.0)
        for trial in range(_ORDER_TRIALS):
            try:
                unforked = _ForkingGenerator(trial, fork_at=None)
                reference = self._swept(trial, unforked)
                for fork in np.unique(np.linspace(1, unforked.uses, _FORKS).round()):
                    forked = self._swept(trial, _ForkingGenerator(trial, fork_at=int(fork)))
                    for name in order:
                        if not np.array_equal(forked[name], reference[name], equal_nan=True):
                            order[name] = max(order[name], fork / max(unforked.uses, 1))
            except _StepRaised:
                continue
        return order

    def _swept(self, trial: int, rng: np.random.Generator) -> dict[str, Array]:
        with np.errstate(all="ignore"):
            truth, data = self.simulator.draw(np.random.default_rng([self.seed, 0, trial]))
            *_, state = self._states(truth, data, (0, 1), rng)
        return {name: np.array(state[name], dtype=np.float64) for name in self.simulator.columns}


class _ForkingGenerator(np.random.Generator):
    """A generator that jumps to other random numbers at its ``fork_at``-th use."""

    def __init__(self, seed: int, fork_at: int | None) -> None:
        self._bits, self._fork_at, self.uses = np.random.PCG64(seed), fork_at, 0
        super().__init__(self._bits)

    def __getattribute__(self, name: str) -> object:
        if name in vars(np.random.Generator) and not name.startswith("_"):
            self.uses += 1
            if self.uses == self._fork_at:
                self._bits.advance(2**64)
        return super().__getattribute__(name)


def _without_rounding(values: Array) -> Array:
    """A value that was only recomputed, or cast to single precision, has not moved."""
    start = values[:, :1]
    is_same = (np.abs(values - start) <= 8 * EPSILON * np.abs(start)) | (values == start.astype(np.float32))
    return np.where(is_same, start, values)
