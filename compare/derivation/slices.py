"""The log joint as a function of one flat vector, with all else held fixed."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from enum import StrEnum
from typing import Self

import numpy as np

from analytic.inputs import Array
from compare.claims.claim import Values
from compare.claims.laws import Space
from compare.densities.log_density import LogDensity
from compare.densities.values import Indices, repeated, side_by_side, split
from compare.densities.variables import Variable

Height = Callable[[Array], Array]
"""A log density, from a row for each point to a number for each."""

FARTHEST = 1e50
"""The support is searched from the reciprocal of this up to it. Its sixth power is still a float."""
_NUMBERS_AT_ONCE = 2_000_000


class Reason(StrEnum):
    """Why a variable was given no family."""

    NO_FAMILY = "no known family"
    ROUNDING = "no family could be confirmed, because rounding hides the density's shape"
    UNBOUNDED = "no family, because the density grows without end; a function must return -inf off its support"
    TOO_LARGE = "no family was found, because it is past the limits on size"


class NotDerived(Exception):
    """No family was confirmed."""

    def __init__(self, reason: Reason = Reason.NO_FAMILY) -> None:
        super().__init__(reason)
        self.reason = reason


@dataclass
class Slice:
    """Some of a model's entries as one vector, and a point among them that a search moves as it learns more.

    Parameters
    ----------
    variable
        What the vector is.
    log_density
        The log joint, which may be NaN.
    point
        Where the search stands. Its density is finite.
    proposals
        Rows that the model itself suggests, such as draws from the prior.
    precision, arithmetic_precision
        As the model's ``LogDensity`` has them.
    may_be_indicator
        Whether it could be confined to 0 and 1 without the model saying so.
    gradient
        The slopes of the log joint at each row, or None where the model cannot give them.
    """

    variable: Variable
    log_density: Height
    point: Array
    proposals: Array
    precision: float
    arithmetic_precision: float
    may_be_indicator: bool = False
    gradient: Callable[[Array], Array | None] | None = None

    @classmethod
    def of(cls, density: LogDensity, point: Values, names: Sequence[str]) -> Self:
        """The variables ``names``, end to end, with the others as at ``point``."""
        start = side_by_side(point, names)
        proposals = np.hstack([_on_surface(density.variables[name], density.prior_draws()[name]) for name in names])
        variable = density.variables[names[0]] if len(names) == 1 else Variable(", ".join(names), start.shape[1:])
        # A function that indexes by a label does not say that negative ones, which NumPy wraps round, are impossible.
        unsigned = [name for name in names if _is_unsigned(density, point, name)]

        def log_density(rows: Array) -> Array:
            values = split(rows, names, point)
            heights = density.log_joint(repeated(point, len(rows)) | values)
            for name in unsigned:
                heights = np.where((values[name] < 0).any(axis=1), -np.inf, heights)
            return heights

        def gradient(rows: Array) -> Array | None:
            return density.gradient(repeated(point, len(rows)) | split(rows, names, point), names)

        first = density.start()
        is_binary = variable.is_discrete and bool(np.isin(first[names[0]], (0, 1)).all())
        may_be_indicator = is_binary and _is_unstated(density, first, names[0], 2)
        precisions = density.precision, density.arithmetic_precision
        return cls(variable, log_density, start[0], proposals, *precisions, may_be_indicator, gradient)

    @property
    def size(self) -> int:
        return len(self.point)

    def part(self, entries: Indices, variable: Variable | None = None) -> Self:
        """Some of the entries, with the rest as at the present point."""
        whole = self.point

        def log_density(rows: Array) -> Array:
            points = np.tile(whole, (len(rows), 1))
            points[:, entries] = rows
            return self.height(points)

        variable = variable or Variable(self.variable.name, (len(entries),), is_discrete=self.variable.is_discrete)
        proposals = self.proposals[:, entries]
        return replace(
            self, variable=variable, log_density=log_density, point=whole[entries], proposals=proposals, gradient=None
        )

    def height(self, rows: Array) -> Array:
        """The log joint at each row, and −inf wherever it is not finite."""
        heights = self.log_density(rows) if len(rows) else np.zeros(0)
        return np.where(np.isfinite(heights), heights, -np.inf)

    def here(self) -> float:
        """The log joint at the present point."""
        return float(self.height(self.point[None])[0])

    def heights_of(self, rows: Callable[[Indices], Array], count: int) -> Array:
        """The log joint at ``count`` rows, which are built a batch at a time from their numbers."""
        batches = np.array_split(np.arange(count), 1 + count * self.size // _NUMBERS_AT_ONCE)
        return np.concatenate([self.height(rows(numbers)) for numbers in batches])

    def entrywise(self, values: Array) -> Array:
        """The log joint with each entry alone moved to each value in its column. A NaN is skipped, and stays NaN."""
        rows, entries = np.nonzero(~np.isnan(values))

        def moved(numbers: Indices) -> Array:
            points = np.tile(self.point, (len(numbers), 1))
            points[np.arange(len(numbers)), entries[numbers]] = values[rows[numbers], entries[numbers]]
            return points

        heights = np.full(values.shape, np.nan)
        heights[rows, entries] = self.heights_of(moved, len(rows))
        return heights

    def move_to(self, point: Array) -> float:
        """Stand at a point that was chosen entry by entry, and return its height.

        Raises ``NotDerived`` if it is impossible, which shows that the entries depend on each other.
        """
        height = float(self.height(point[None])[0])
        if height == -np.inf:
            raise NotDerived
        self.point = point
        return height


def _is_unstated(density: LogDensity, point: Values, name: str, value: float) -> bool:
    """Whether the model takes it for granted that the first entry of a variable cannot have this value."""
    beyond = point[name].copy()
    beyond[0, 0] = value
    return bool(density.leaves_unstated(point, point | {name: beyond})[0])


def _is_unsigned(density: LogDensity, point: Values, name: str) -> bool:
    is_count = density.variables[name].is_discrete and bool(point[name].min() >= 0)
    return is_count and _is_unstated(density, point, name, -1)


def _on_surface(variable: Variable, values: Array) -> Array:
    """Shares that were drawn in single precision do not quite sum to one."""
    with np.errstate(all="ignore"):
        return variable.chart.from_free(variable.chart.to_free(values)) if variable.space is Space.SIMPLEX else values
