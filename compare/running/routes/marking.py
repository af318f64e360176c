"""Marking the numbers of a report that no check reached. A number is marked unless a check says that it covers it."""

from collections.abc import Collection, Mapping, Sequence
from numbers import Number

import numpy as np

from compare.checks.outcome import Status
from compare.document.blocks import Findings, Scope
from compare.running.comparison import Comparison
from compare.studies.fit import Fit

_NO_RESULTS = {"model", "rows_used", "rows_left_out", "latent"}
"""Keys of the record that restate the model, the rows or how PyMC was set up."""
_FOLLOWS_FROM = {"outlying_rows": "leave_one_out", "elpd_loo": "leave_one_out"}
"""Keys that are checked by the check of another."""


def mark_unchecked(
    scope: Scope, fit: Fit, reason: str, *, but: Collection[str] = (), more: Sequence[Findings] = ()
) -> None:
    """Mark all that a report shows of the exact answer, with ``more``, ``but`` some keys. An earlier reason stands."""
    shown = [key for part in (fit.findings(), *more) for key, value in part.record.items() if _has_numbers(value)]
    if not fit.is_pair:
        shown.append("bands")
    if fit.study.predict is not None:
        shown.append("predictions")
    for key in shown:
        if key not in _NO_RESULTS and _FOLLOWS_FROM.get(key) not in shown and key not in but:
            scope.not_checked.setdefault(key, reason)


def mark_uncovered(comparison: Comparison, fit: Fit, more: Sequence[Findings] = ()) -> None:
    """After the last check, mark whatever none of them covers."""
    ran = [check for check in comparison.checks if check.status in (Status.PASSED, Status.FAILED)]
    covered = {key for check in ran for key in check.covers}
    mark_unchecked(comparison.scope, fit, "No check reached these.", but=covered, more=more)


def _has_numbers(value: object) -> bool:
    if isinstance(value, Mapping):
        value = list(value.values())
    if isinstance(value, list | tuple):
        return any(map(_has_numbers, value))
    return isinstance(value, Number | np.ndarray)
