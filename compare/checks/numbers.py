"""Numbers that a report shows, against the same numbers by an independent route."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from numpy.typing import ArrayLike, NDArray

from analytic.inputs import EPSILON, Array
from compare.checks.identity import BLIND, FLOOR
from compare.checks.outcome import Culprit, Outcome, Profile, Status

ROUNDING_MARGIN = 100
"""A gap passes up to this many times the rounding error that is expected of it."""
_DRAWN = 2000
"""The most entries in the picture of a failure."""

Label = Callable[[int], str]
"""The name of each entry, by its position. It is a function because there may be a million."""


def allowance(rounding: ArrayLike) -> Array:
    """The largest gap that passes, given the rounding error that is expected of it."""
    return np.asarray(np.maximum(FLOOR, ROUNDING_MARGIN * np.asarray(rounding)))


@dataclass(frozen=True)
class Gap:
    """One quantity by two routes, for one entry or many.

    Parameters
    ----------
    quantity
        What it is, as in "sd".
    label
        What each entry is, as in "intercept".
    claimed, expected
        The values under test, and the independent ones. An entry whose expected value is NaN is not compared.
    allowed
        The largest difference that passes, in units of ``unit``.
    unit
        What differences are measured in: usually the entry's sd.
    is_sampled
        Whether the claimed values come from draws, so that chance and not rounding sets the allowance.
    """

    quantity: str
    label: Label
    claimed: ArrayLike
    expected: ArrayLike
    allowed: ArrayLike
    unit: ArrayLike = 1.0
    is_sampled: bool = False

    @cached_property
    def _columns(self) -> list[Array]:
        parts = self.claimed, self.expected, self.allowed, self.unit
        return list(np.broadcast_arrays(*(np.ravel(np.asarray(part, dtype=np.float64)) for part in parts)))

    @cached_property
    def errors(self) -> Array:
        """Each entry's difference in its unit: zero if it is not compared, and infinite if the claim is NaN."""
        claimed, expected, _, unit = self._columns
        with np.errstate(all="ignore"):
            errors = np.where((claimed == expected) | np.isnan(expected), 0.0, (claimed - expected) / unit)
        return np.where(np.isnan(errors), np.inf, errors)

    @property
    def excess(self) -> Array:
        """Each entry's difference over what is allowed."""
        with np.errstate(all="ignore"):
            return np.asarray(np.nan_to_num(np.abs(self.errors) / self._columns[2], nan=0.0, posinf=np.inf))

    @property
    def is_resolved(self) -> NDArray[np.bool_]:
        """Whether each entry was compared finely enough for a pass to say something."""
        _, expected, allowed, _ = self._columns
        return np.asarray(~np.isnan(expected) & (self.is_sampled | (allowed <= BLIND)))

    @property
    def largest_allowed(self) -> float:
        """The largest difference that could pass in an entry that counts as checked."""
        return float(self._columns[2][self.is_resolved].max(initial=0.0))

    def where_compared(self) -> "Gap":
        """The same without the entries that have no expected value, for a second route that takes only a few."""
        kept = np.flatnonzero(~np.isnan(self._columns[1]))
        claimed, expected, allowed, unit = (column[kept] for column in self._columns)
        return Gap(self.quantity, lambda i: self.label(int(kept[i])), claimed, expected, allowed, unit, self.is_sampled)

    def failure(self) -> tuple[str, Culprit]:
        """A sentence on the worst entry, and a picture of them all."""
        claimed, expected, allowed, _ = self._columns
        worst = int(self.excess.argmax())
        shown = np.union1d(np.arange(0, len(claimed), 1 + len(claimed) // _DRAWN), [worst])
        profile = Profile(
            x=np.asarray(shown + 1, dtype=np.float64),
            x_label="entry, in the report's order",
            series={"no difference": np.zeros(len(shown)), self.quantity: self.errors[shown].clip(-1e300, 1e300)},
            y_label="exact less independent",
            how_to_read=f"Every difference should be zero. The worst is at {self.label(worst)}, where "
            f"{allowed[worst]:.0e} is allowed. Values of the function and of weights are in their sds.",
            is_curve=False,
        )
        ours, theirs = _told_apart(claimed[worst], expected[worst])
        sentence = f"The {self.quantity} of {self.label(worst)} is {ours}, but the independent route gives {theirs}."
        return sentence, Culprit(labels=(self.label(worst),), profile=profile)


def _told_apart(first: float, second: float) -> tuple[str, str]:
    """Both numbers, with digits enough to differ."""
    digits = next((count for count in range(4, 17) if f"{first:.{count}g}" != f"{second:.{count}g}"), 16)
    return f"{first:.{digits + 1}g}", f"{second:.{digits + 1}g}"


def count_unresolved(gaps: Sequence[Gap]) -> int:
    """How many of the numbers were not compared, or so coarsely that a pass says nothing."""
    return sum(int((~gap.is_resolved).sum()) for gap in gaps)


def check_numbers(name: str, gaps: Sequence[Gap], method: str) -> Outcome:
    """Fail at the first quantity with an entry beyond its allowance. Later ones usually follow from it.

    Parameters
    ----------
    name, method
        As for an ``Outcome``.
    gaps
        The quantities.

    Returns
    -------
    Outcome
        Skipped, if no number could be resolved. The caller reports any that were not.
    """
    for gap in gaps:
        if (gap.excess > 1).any():
            summary, culprit = gap.failure()
            return Outcome(name=name, status=Status.FAILED, summary=summary, method=method, culprit=culprit)
    errors = np.abs(np.concatenate([np.zeros(0), *(gap.errors[gap.is_resolved] for gap in gaps if not gap.is_sampled)]))
    if not len(errors):
        return Outcome(name=name, status=Status.SKIPPED, summary="No route resolves these numbers.", method=method)
    measures = {
        "numbers": len(errors),
        "largest_error": float(errors.max()),
        "allowed": max(gap.largest_allowed for gap in gaps if not gap.is_sampled),
        "unresolved": count_unresolved(gaps),
    }
    summary = (
        f"{len(errors):,} number{'s match' if len(errors) > 1 else ' matches'}, to {max(errors.max(), EPSILON):.0e}."
    )
    if measures["unresolved"]:
        summary += f" Another {measures['unresolved']:,} are beyond this route."
    if any(gap.is_sampled for gap in gaps):
        summary += " The distributions' own draws match within chance."
    return Outcome(name=name, status=Status.PASSED, summary=summary, measures=measures, method=method)
