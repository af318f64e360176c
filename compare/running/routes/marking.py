"""Marking the numbers of a report that no check reached."""

from collections.abc import Collection

from compare.document.blocks import Scope
from compare.studies.fit import Fit


def mark_unchecked(scope: Scope, fit: Fit, reason: str, *, but: Collection[str] = ()) -> None:
    """Mark all that a report shows of the exact answer, ``but`` some keys. A reason given earlier stands."""
    is_shown = {
        "log_evidence": fit.log_evidence is not None,
        "estimates": bool(fit.estimates.rows),
        "bands": not fit.is_pair,
        "leave_one_out": fit.left_out is not None,
        "holdout": fit.held_out is not None,
        "predictions": fit.study.predict is not None,
        "ranking": fit.ranking is not None,
    }
    for key in is_shown:
        if is_shown[key] and key not in but:
            scope.not_checked.setdefault(key, reason)
