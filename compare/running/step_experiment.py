"""Running a step on more and longer paths until it can be judged, and tracing a fault to its update."""

from collections import deque
from collections.abc import Sequence
from concurrent.futures import Executor
from functools import partial
from itertools import count

import numpy as np
from scipy import special

from compare.checks.drift import Contrast, Paths, Scored, Statistics, recorded_sweeps
from compare.checks.drift_bounds import DriftBounds
from compare.checks.outcome import Culprit, Outcome, Status
from compare.checks.scores import Bound, growth_needed, worst_errors
from compare.checks.tolerance import Tolerance
from compare.diagnosis import of_step
from compare.diagnosis.causes import Diagnosis
from compare.running.sweeps import BATCH, Sweeper

_PILOT, _FIRST_LOOK = 1000, 500
_SHORTEST_PATH = 4
# The tolerance covers means and sds. These numbers give the tests of shape and dependence power too.
_FEWEST_TO_AGREE, _SINGLE_SWEEPS = 4000, 40_000
_CHUNK = 2000  # Paths in memory at once.
_KEPT_VALUES = 200_000  # The latest paths are kept, to draw a failure.
FEWEST_SWEEPS = (_PILOT + _FEWEST_TO_AGREE) * _SHORTEST_PATH

_FALSE_ALARM = 0.004
_SPENT_PER_LOOK = 0.15  # The share of the false-alarm rate still left that each look takes.
_FALSE_PASS = 0.005
_FALSE_BLAME = 0.0002  # The chance that a sound update is blamed in place of a later, faulty one.
_SUSPICIOUS = 0.2  # An adjusted p-value below this earns another look before "agree".
_TRACED_Z, _MOST_TO_TRACE = 10.0, 32_000  # When a fault's effects stand this far out, so does its source.
_OVERFLOWING = 1e100  # The square of a number beyond this, or a product of a few, is lost.

_METHOD = (
    "Parameters that were simulated together with their data are an exact draw from the posterior. A right step turns "
    "one such draw into another, so means, spreads and correlations must be the same before and after it."
)


def _threshold(rate: float, tests: int) -> float:
    """The |z| that any of this many statistics passes with at most this probability."""
    return float(-special.ndtri(rate / 2 / max(tests, 1)))


class StepExperiment:
    """The paths run so far, as running sums.

    Attributes
    ----------
    sweeps_run
        How often the step has been called.
    breakage
        How the step raised or returned no number, if it did.
    unknown
        Names that the step returned and the simulator did not.
    """

    def __init__(self, sweeper: Sweeper, executor: Executor | None, max_sweeps: int) -> None:
        self._sweeper, self._executor, self._max_sweeps = sweeper, executor, max_sweeps
        self._simulator, self._streams = sweeper.simulator, count(1)
        self.sweeps_run = 0
        self.breakage: str | None = None
        self.unknown = frozenset[str]()
        self._broken_at_once: Paths | None = None
        self._has_moved = self._varies = np.zeros(len(self._simulator.labels), dtype=bool)

        pilot = self._run(_PILOT, recorded_sweeps(_SHORTEST_PATH))
        self._statistics = Statistics(pilot, self._simulator.columns, self._simulator.labels)
        self.data_explain = float(self._statistics.prediction.explained.max())
        self._first_sweep = self._statistics.first_sweep()
        self._kept = max(1, _KEPT_VALUES // (_CHUNK * len(self._simulator.labels)))
        self._latest = deque[Scored](maxlen=self._kept)
        self._start_over(_SHORTEST_PATH)

    def _start_over(self, length: int) -> None:
        statistics = self._statistics
        self._length, self._drift = length, DriftBounds(statistics)
        self._latest_whole = deque[Scored](maxlen=self._kept)
        self._later = [statistics.whole_path(), statistics.deviations(), statistics.moves()]

    def _run(self, simulations: int, sweeps: Sequence[int]) -> Paths:
        streams = [next(self._streams) for _ in range(simulations // BATCH)]
        mapped = self._executor.map if self._executor else map
        paths = Paths.joined(list(mapped(partial(self._sweeper.run, sweeps), streams)))
        self.sweeps_run += len(paths.values) * sweeps[-1]
        self.unknown |= paths.unknown
        start = paths.values[:, 0]
        self._has_moved = self._has_moved | (paths.values != start[:, None]).any(axis=(0, 1))
        self._varies = self._varies | (start != start[0]).any(axis=0)
        is_lost = ~np.isfinite(paths.values)
        if is_lost.any() and not self.breakage:
            label = self._simulator.labels[is_lost.any(axis=(0, 1)).argmax()]
            self.breakage = f"raised {paths.error}" if paths.error else f"returned NaN or infinity for {label}"
        if is_lost[:, 1].any():
            self._broken_at_once = paths
        return paths

    def _add(self, simulations: int, length: int) -> None:
        """Paths of one sweep inform the first comparison alone."""
        for done in range(0, simulations, _CHUNK):
            paths = self._run(min(_CHUNK, simulations - done), recorded_sweeps(length) if length > 1 else (0, 1))
            if self._broken_at_once:
                return
            scored = self._statistics.scored(paths)
            self._latest.append(scored)
            self._first_sweep.add(scored)
            if length > 1 and not self.breakage:
                self._latest_whole.append(scored)
                self._drift.add(scored)
                for contrast in self._later:
                    contrast.add(scored)

    def _affordable(self, length: int) -> int:
        """How many more paths of this length the budget allows."""
        return (self._max_sweeps - self.sweeps_run) // (length * BATCH) * BATCH

    def _bounds(self) -> list[Bound]:
        if not self._drift.simulations:
            return []
        return self._drift.bounds(-float(special.ndtri(_FALSE_PASS)), self._has_moved)

    def judge(self, tolerance: Tolerance) -> tuple[Outcome, Diagnosis]:
        """Look again and again, each time with twice the paths or with longer ones."""
        rate, wanted, length = _FALSE_ALARM * _SPENT_PER_LOOK, _FIRST_LOOK, self._length
        while not self.breakage:
            self._add(wanted, length)
            contrasts = [self._first_sweep, *self._later]
            tests = sum(contrast.tests.count for contrast in contrasts)
            strongest = max(contrasts, key=lambda contrast: contrast.tests.largest_z)
            if self.breakage:
                break
            if strongest.tests.largest_z > _threshold(rate, tests):
                return self._failure(strongest)
            rate *= 1 - _SPENT_PER_LOOK

            mean, sd = worst_errors(self._bounds())
            is_within = mean < tolerance.mean and sd < tolerance.sd and self._drift.simulations >= _FEWEST_TO_AGREE
            p_value = min(1.0, 2 * tests * float(special.ndtr(-strongest.tests.largest_z)))
            wanted, length = self._next_look(is_within, suspect=strongest if p_value < _SUSPICIOUS else None)
            if not wanted or not self._has_moved.any():
                return self._without_failure(is_within, p_value, tolerance), Diagnosis()
            if length > self._length:
                self._start_over(length)
        return self._after_breakage(rate)

    def _next_look(self, is_within: bool, suspect: Contrast | None) -> tuple[int, int]:
        """How many paths to run next, and of what length. None are wanted once it is settled or the budget is spent."""
        singles = self._first_sweep.tests.simulations
        if is_within and suspect is None:
            return min(max(_SINGLE_SWEEPS - singles, 0), self._affordable(1)), 1
        if is_within and suspect is self._first_sweep:
            return min(singles, self._affordable(1)), 1
        if not is_within and self._drift.is_slow and self._affordable(2 * self._length) >= _FEWEST_TO_AGREE:
            return _FIRST_LOOK, 2 * self._length
        return min(self._drift.simulations, self._affordable(self._length)), self._length

    def _without_failure(self, is_within: bool, p_value: float, tolerance: Tolerance) -> Outcome:
        bounds = self._bounds()
        mean, sd = worst_errors(bounds)
        outcome = partial(
            Outcome,
            name="Step",
            method=_METHOD,
            measures={
                "simulations": self._drift.simulations,
                "sweeps_each": self._length,
                "adjusted_p_value": p_value,
                "mean_error_bound": mean,
                "sd_error_bound": sd,
                "tolerance": {"mean": tolerance.mean, "sd": tolerance.sd},
            },
        )
        work = f"{self._drift.simulations:,} simulations of {self._length} sweeps"
        limits = f"means within {mean:.2g} sd and sds within {sd:.1%}"
        if not bounds:
            return outcome(status=Status.SKIPPED, summary="The step changes nothing.")
        if is_within:
            return outcome(status=Status.PASSED, summary=f"{work} put {limits}.")
        loosest = max(bounds, key=lambda bound: bound.worst / bound.allowed(tolerance))
        if self._drift.is_slow or not np.isfinite(loosest.worst):
            reason = f"{loosest.label} moves too little in {work} to bound its error. Improve its update, "
            reason += "simulate fewer rows, or raise max_sweeps."
        else:
            needed = float(f"{growth_needed(bounds, tolerance) * self.sweeps_run:.1g}")
            reason = f"{work} only put {limits}, against {tolerance}. About max_sweeps={needed:_.0f} would settle it."
        summary = f"Nothing is rejected, but {reason}"
        return outcome(status=Status.INCONCLUSIVE, summary=summary, culprit=Culprit(labels=(loosest.label,)))

    def movement(self) -> Outcome:
        """A component that is the same in every simulation, such as a structural zero, need not move."""
        outcome = partial(Outcome, name="Movement", method="Leaving a variable alone is no test of its update.")
        is_still = ~self._has_moved & (self._varies | ~self._has_moved.any())
        if not is_still.any():
            return outcome(status=Status.PASSED, summary="The step moves every variable.")
        still: list[str] = []
        for name, where in self._simulator.columns.items():
            labels = np.array(self._simulator.labels[where])[is_still[where]].tolist()
            still += [name] if is_still[where].all() else labels[:3]
        summary = (
            f"The step never moved {', '.join(still)} in {self.sweeps_run:,} sweeps. Update it, or if it is fixed, "
            "return it from simulate with the data."
        )
        return outcome(status=Status.INCONCLUSIVE, summary=summary, culprit=Culprit(labels=(still[0],)))

    def _trace(self, order: dict[str, float]) -> None:
        """Add single sweeps until a fault stands out clearly, or shows in the very first update."""
        tests = self._first_sweep.tests
        while tests.largest_z < _TRACED_Z and tests.simulations < _MOST_TO_TRACE and not self._broken_at_once:
            found = tests.beyond(_threshold(_FALSE_BLAME, tests.count) + 1)
            wanted = min(max(tests.simulations, _FIRST_LOOK), self._affordable(1))
            if not wanted or (found and order[of_step.earliest(found, order)[1][0]] == min(order.values())):
                return
            self._add(wanted, 1)

    def _failure(self, rejecting: Contrast) -> tuple[Outcome, Diagnosis]:
        strongest = rejecting.tests.beyond(rejecting.tests.largest_z * 0.999)[0]
        order = self._sweeper.update_order()
        self._trace(order)
        tests = self._first_sweep.tests
        traced = tests.beyond(_threshold(_FALSE_BLAME, tests.count))
        # A quantity of the user's names no update, so it is the last resort.
        traced = [found for found in traced if found.variables <= self._simulator.shapes.keys()]
        contrast, chunks = (self._first_sweep, self._latest) if traced else (rejecting, self._latest_whole)
        difference, blocks = of_step.earliest(traced or [strongest], order)

        before, after = np.hstack([[difference.values(side) for side in contrast.columns(chunk)] for chunk in chunks])
        profile = of_step.shift_profile(difference, before, after, (contrast.before, contrast.after))
        names = " and ".join(blocks)
        outcome = Outcome(
            name="Step",
            status=Status.FAILED,
            summary=f"The step changes the distribution of {names}, by {abs(difference.z):.0f} standard errors.",
            measures={"simulations": contrast.tests.simulations, "block": names, "z": difference.z},
            method=_METHOD,
            culprit=Culprit(labels=tuple(blocks), profile=profile),
        )
        own = {label for name in blocks for label in self._simulator.labels[self._simulator.columns[name]]}
        updates = {name: order[name] for name in self._simulator.shapes}
        lines = [
            of_step.where_the_fault_is(blocks, updates, is_traced=bool(traced)),
            f"From an exact posterior draw, the step {of_step.effect(difference)}.",
            *of_step.stale_value_hint(difference),
            *of_step.where_it_would_settle([bound for bound in self._bounds() if bound.label in own]),
        ]
        return outcome, Diagnosis(lines)

    def _after_breakage(self, rate: float) -> tuple[Outcome, Diagnosis]:
        """Paths that survive are a biased selection. A first sweep that never broke can still be judged."""
        outcome = partial(Outcome, name="Step", method=_METHOD)
        if not self._broken_at_once:
            self._trace(self._sweeper.update_order())
        paths, tests = self._broken_at_once, self._first_sweep.tests
        if not paths and tests.largest_z > _threshold(rate / 10, tests.count):  # Tracing takes up to ten looks.
            return self._failure(self._first_sweep)
        is_extreme = paths and np.abs(np.hstack([paths.values[:, 0], paths.summaries])).max() > _OVERFLOWING
        if not paths or paths.error or is_extreme:
            advice = "The prior gives numbers that overflow: narrow it." if is_extreme else "Mend that first."
            return outcome(status=Status.INCONCLUSIVE, summary=f"The step {self.breakage}. {advice}"), Diagnosis()
        is_lost, order = ~np.isfinite(paths.values[:, 1]), self._sweeper.update_order()
        lost = {name: is_lost[:, where].any(axis=1).sum() for name, where in self._simulator.columns.items()}
        name = min((name for name in lost if lost[name]), key=order.__getitem__)
        summary = f"One sweep gives NaN or infinity for {name} in {lost[name]:,} of {len(is_lost):,} simulations."
        line = f"The update of {name} returns no number from an exact posterior draw. Look at its roots and logarithms."
        return outcome(status=Status.FAILED, summary=summary, culprit=Culprit(labels=(name,))), Diagnosis([line])
