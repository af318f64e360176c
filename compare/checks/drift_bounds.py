"""How far from the posterior a step could settle, given how little it was seen to drift.

A step that barely moves barely drifts, however wrong it is. So the drift is divided by the share of its start that the
path has forgotten, as if each component followed an autoregression.
"""

from collections import defaultdict

import numpy as np

from analytic.inputs import Array
from compare.checks.drift import Scored, Statistics
from compare.checks.scores import Bound

_MIN_MOVES = 30  # With fewer, the standard errors themselves are unknown.
_SLOW = 0.6  # Below this share forgotten in half a path, longer paths settle the matter for less than more paths.
_MAX_MEMORY = 0.999
_CONSTANT = 1e-9  # A prediction that varies less than this, in sds of the prior, is rounding error.


class DriftBounds:
    """Running sums over paths of one length."""

    def __init__(self, statistics: Statistics) -> None:
        self._statistics = statistics
        self._sums = defaultdict[str, Array](lambda: np.zeros((2, len(statistics.labels))))
        self.simulations = 0

    def add(self, scored: Scored) -> None:
        start, middle, end = scored.quarters[::2]
        centre, change = scored.quarters[1:-1].mean(axis=0), end - start
        predicted = scored.predicted - scored.predicted.mean(axis=0)
        series = {
            "change": change,
            "change with the data": change * predicted / np.maximum(predicted.std(axis=0), _CONSTANT),
            "widening": (end - centre) ** 2 - (start - centre) ** 2,
            "half moves": ((middle - start) ** 2 + (end - middle) ** 2) / 2,
            "reversal": -2 * (middle - start) * (end - middle),
            "moved": (change != 0) * 1.0,
        }
        for name, values in series.items():
            self._sums[name] += [values.sum(axis=0), (values**2).sum(axis=0)]
        self.simulations += len(start)

    def _mean(self, name: str) -> tuple[Array, Array]:
        """With its standard error."""
        mean, square = self._sums[name] / self.simulations
        return mean, np.sqrt(np.maximum(square - mean**2, 0) / self.simulations)

    def _forgotten(self) -> tuple[Array, Array]:
        """One less the autocorrelation over half a path: consecutive moves undo each other by half of that."""
        size = np.maximum(self._mean("half moves")[0], 1e-300)
        reversal, error = self._mean("reversal")
        return reversal / size, error / size

    @property
    def forgotten(self) -> float:
        """The most that the slowest component may have forgotten in half a path."""
        share, error = self._forgotten()
        return float(np.min(share + 2 * error, where=self._sums["moved"][0] >= _MIN_MOVES, initial=1.0))

    @property
    def is_slow(self) -> bool:
        return self.forgotten < _SLOW

    def bounds(self, standard_errors: float, components: Array) -> list[Bound]:
        """Limits on the errors of the means, in posterior sds, and of the sds, for the components that are marked."""
        share, error = self._forgotten()
        memory = np.sqrt(np.clip(1 - share + error, 0, _MAX_MEMORY))  # The autocorrelation over a quarter.
        variance = np.maximum(self._sums["change"][1] / self.simulations / (2 - 2 * memory**4), 1e-300)
        # What a bias of one sd adds to the change, and what a variance twice too large adds to the widening.
        per_bias = np.sqrt(variance) * (1 - memory**4)
        between = sum(memory ** (4 - quarter) - memory ** (4 + quarter) for quarter in (1, 2, 3))
        per_variance = variance * (1 - memory**8 - 2 / 3 * between)

        def limits(name: str, scale: Array) -> Array:
            mean, error = self._mean(name)
            margin = np.where(self._sums["moved"][0] >= _MIN_MOVES, standard_errors * error, np.inf)
            return np.array([mean, mean - margin, mean + margin]) / scale

        with np.errstate(over="ignore"):
            bias, trend = limits("change", per_bias), limits("change with the data", per_bias)
            width = np.sqrt(np.maximum(1 + limits("widening", per_variance), 0)) - 1
        bounds = []
        for j in np.flatnonzero(components).tolist():
            label = self._statistics.labels[j]
            bounds.append(Bound("mean", label, *bias[:, j].tolist()))
            bounds.append(Bound("mean", f"{label} as the data vary", *trend[:, j].tolist()))
            if not self._statistics.is_binary[j]:  # Its mean fixes its sd.
                bounds.append(Bound("sd", label, *width[:, j].tolist()))
        return bounds
