"""Ways out of a local maximum: points that differ from it in one term, one period or one input."""

import math
from collections.abc import Iterable, Iterator
from itertools import product
from typing import Generic

import numpy as np

from analytic.inputs import Array
from analytic.tuning.coordinates import GP, Mask
from analytic.tuning.cycles import Cycle, unexplained_cycles
from analytic.tuning.starts import RUNG, Starts

_SWITCHED_OFF = math.log(30.0)  # An input whose lengthscale is this far past its extent has no effect.
_SMOOTHINGS = np.log([1.0, 2.0])
_TREND_LENGTH, _TREND_NOISE = np.log([0.2, 0.1])  # Of the occupied extent, and of y's sd.
_CYCLES = 3  # Tried at each smoothing.
_SAME_PERIOD = 0.02
_OVERTONES = np.log([1 / 6, 1 / 5, 1 / 4, 1 / 3, 1 / 2, 2, 3])
_WIDE_GAP = 1.5  # The whole extent over the occupied one.
_PHASES = np.linspace(-0.5, 0.5, 6, endpoint=False)
_FRINGE_CYCLES, _FRINGE_TRIES = (0.3, 0.06), 16  # How far a period's drift over the occupied extent is varied.
_SHAKEN_LENGTHS = 2


class Moves(Generic[GP]):
    """Moves on the scales of some ``starts``."""

    def __init__(self, starts: Starts[GP]) -> None:
        self._starts, self._space = starts, starts.space
        self._has_wide_gap = starts.space.span > _WIDE_GAP * starts.space.occupied_span

    def groups(self, point: Array) -> Iterator[Iterable[Array]]:
        """The moves from ``point``, in groups of which only the best is worth a climb."""
        space = self._space
        for term in space.terms:
            if (term & space.is_period).any():
                yield from self._other_periods(point, term)
            elif len(space.terms) > 1:
                yield self._other_scales(point, term)
        for index in np.flatnonzero(space.is_period).tolist():
            yield self._overtones(point, index)
            if self._has_wide_gap:
                yield from self._fringes(point, index)
        for index in np.flatnonzero(space.is_per_input).tolist():
            yield self._switched(point, index)

    def cycles_beside_a_trend(self) -> Iterator[Iterable[Array]]:
        """Groups in which the terms without a period are smooth, and so cannot swap parts with one that has."""
        space = self._space
        smooth = space.typical + _TREND_LENGTH * space.is_length + _TREND_NOISE * space.is_noise
        first, *others = (term for term in space.terms if (term & space.is_period).any())
        for term in others:
            smooth = np.where(term & space.is_amplitude, space.typical + _TREND_NOISE, smooth)
        return self._other_periods(np.where(first & space.is_period, space.upper, smooth), first)

    def shaken(self, point: Array) -> Array:
        """``point`` with every input back in play, a few lengths short, and room for noise."""
        space, rng = self._space, self._starts.rng
        relative, lengths = point - space.typical, np.flatnonzero(space.is_length)
        relative[lengths] = np.minimum(relative[lengths], RUNG)
        some = rng.permutation(lengths)[:_SHAKEN_LENGTHS]
        relative[some] = rng.normal(-1.5 * RUNG, RUNG, len(some))
        relative[space.is_noise] = np.maximum(relative[space.is_noise], -RUNG)
        return np.asarray(space.typical + relative)

    def _switched(self, point: Array, index: int) -> list[Array]:
        """``point`` with one input's length much shorter, or so long that the input is switched off."""
        typical = self._space.typical[index]
        own = point[index] - typical
        lengths = [length for length in (0.0, *self._starts.rungs_of_one_input[:2]) if length < own - 2 * RUNG]
        if own < RUNG:
            lengths.append(_SWITCHED_OFF)
        return [_with(point, index, typical + length) for length in lengths]

    def _other_scales(self, point: Array, term: Mask) -> Iterator[Array]:
        """``point`` with one term set afresh on each rung but its own, with an amplitude below the noise or above."""
        space = self._space
        relative, lengths = point - space.typical, term & space.is_length
        noise = relative[space.is_noise].sum()
        is_idle = relative[term & space.is_amplitude].sum() < noise - 3 * RUNG
        for amplitude, rung in product((noise - RUNG, noise / 3), self._starts.rungs):
            if is_idle or (np.abs(relative[lengths] - rung) > RUNG).any():
                yield np.where(term, space.typical + amplitude * space.is_amplitude + rung * lengths, point)

    def _other_periods(self, point: Array, term: Mask) -> Iterator[Iterable[Array]]:
        """``point`` with one term set afresh to each cycle that the other terms leave in the rows.

        Those terms are also tried smoother than they are, in case they have taken the cycle for their own.
        """
        space, rows = self._space, self._starts.rows
        moved, other_lengths = term & space.is_period, space.is_length & ~term
        for smoothing in _SMOOTHINGS if other_lengths.any() else _SMOOTHINGS[:1]:
            smoother = point + smoothing * other_lengths
            others = space.unpack(np.where(term & space.is_amplitude, space.lower, smoother))
            noise = np.full(len(rows.y), others.noise_sd) if rows.noise is None else rows.noise
            for column in range(space.input_count):
                for cycle in unexplained_cycles(others.kernel, rows.x, rows.y, noise, column, _CYCLES):
                    if (np.abs(point[moved] - math.log(cycle.period)) > _SAME_PERIOD).any():
                        yield self._with_cycle(smoother, term, cycle)

    def _with_cycle(self, point: Array, term: Mask, cycle: Cycle) -> Iterator[Array]:
        """``point`` with one term set to ``cycle``, or to one twice as long, at each phase across any wide gap."""
        space = self._space
        amplitude = math.log(min(cycle.amplitude / space.target_size, 1.0))
        fresh = np.where(term, space.typical + amplitude * space.is_amplitude, point)
        offsets = _PHASES / space.span if self._has_wide_gap else np.zeros(1)
        for multiple, offset, noise in product((1, 2), offsets, (0.0, RUNG)):
            period = math.log(multiple / (1 / cycle.period + offset))
            yield np.where(term & space.is_period, period, fresh + noise * space.is_noise)

    def _overtones(self, point: Array, index: int) -> Iterator[Array]:
        """``point`` with a period multiplied or divided, and its shape changed to keep the same detail."""
        space = self._space
        shapes = space.is_shape & next(term for term in space.terms if term[index])
        for shift in _OVERTONES:
            yield _with(point - shift * shapes, index, point[index] + shift)

    def _fringes(self, point: Array, index: int) -> Iterator[list[Array]]:
        """Periods near ``point``'s. Each whole number of cycles across a wide gap is a maximum of its own."""
        space, frequency, rng = self._space, math.exp(-point[index]), self._starts.rng
        fringe = 1 / (space.span - space.occupied_span / 2)
        further = (rng.uniform(-cycles, cycles, _FRINGE_TRIES) / space.occupied_span for cycles in _FRINGE_CYCLES)
        for offsets in fringe * np.array([-2, -1, 1, 2]), *further:
            others = offsets[(np.abs(offsets) > fringe / 2) & (offsets > -frequency)]
            yield [_with(point, index, -math.log(frequency + offset)) for offset in others]


def _with(point: Array, index: int, value: float) -> Array:
    changed = point.copy()
    changed[index] = value
    return changed
