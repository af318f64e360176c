"""What a check returns, and the one rule that turns outcomes into a verdict."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from enum import StrEnum
from typing import Any

from analytic.inputs import Array


class Verdict(StrEnum):
    """What a whole comparison found: "agree", "disagree" or "inconclusive"."""

    AGREE = "agree"
    DISAGREE = "disagree"
    INCONCLUSIVE = "inconclusive"


class Status(StrEnum):
    """What one check found: "passed", "failed" or "inconclusive"; or "skipped", if it does not apply."""

    PASSED = "passed"
    FAILED = "failed"
    INCONCLUSIVE = "inconclusive"
    SKIPPED = "skipped"


@dataclass(frozen=True, kw_only=True)
class Profile:
    """Series that should coincide, as plain arrays that a page can draw.

    Parameters
    ----------
    x, x_label
        The horizontal axis.
    series, y_label
        Values at ``x`` by their legend's entry. The first is the reference, and the rest are under test.
    how_to_read
        A sentence for the caption.
    is_curve
        Whether neighbouring values are joined by lines.
    """

    x: Array
    x_label: str
    series: Mapping[str, Array]
    y_label: str
    how_to_read: str
    is_curve: bool = True


@dataclass(frozen=True, kw_only=True)
class Culprit:
    """Where a check failed, so that a page can draw it without knowing the check.

    Parameters
    ----------
    labels
        The component that failed, or the pair whose dependence did, as the claim labels them.
    chain
        The chain at fault, if one is.
    profile
        The failure as a picture, where there are no draws to show it.
    """

    labels: tuple[str, ...]
    chain: int | None = None
    profile: Profile | None = None


@dataclass(frozen=True, kw_only=True)
class Outcome:
    """The result of one check.

    Parameters
    ----------
    name
        What the report calls the check.
    status
        What it found.
    summary
        The finding in a line. Unless it passed or failed: the reason, and what would settle it.
    measures
        The numbers behind the summary, for the record.
    method
        What the check does, in a sentence or two for a newcomer.
    culprit
        The quantity that failed, or that left the check open.
    covers
        The keys, in a study's record, of the numbers that it tested. Any that no check covers are marked.
    """

    name: str
    status: Status
    summary: str
    measures: Mapping[str, Any] = field(default_factory=dict)
    method: str = ""
    culprit: Culprit | None = None
    covers: tuple[str, ...] = ()


def decide(checks: Iterable[Outcome]) -> Verdict:
    """Any failure disagrees. Agreement needs a check that passed, and none left open."""
    statuses = {check.status for check in checks}
    if Status.FAILED in statuses:
        return Verdict.DISAGREE
    if Status.PASSED in statuses and Status.INCONCLUSIVE not in statuses:
        return Verdict.AGREE
    return Verdict.INCONCLUSIVE
