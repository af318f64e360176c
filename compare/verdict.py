"""Checks, and the one rule that turns them into a verdict."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from enum import StrEnum
from typing import Any


class Verdict(StrEnum):
    AGREE = "agree"
    DISAGREE = "disagree"
    INCONCLUSIVE = "inconclusive"


class Status(StrEnum):
    PASSED = "passed"
    FAILED = "failed"
    INCONCLUSIVE = "inconclusive"
    SKIPPED = "skipped"


@dataclass(frozen=True, kw_only=True)
class Check:
    """The outcome of one comparison."""

    name: str
    status: Status
    summary: str
    """What was found, in a line. Unless passed or failed: the reason, and what would settle it."""
    measures: Mapping[str, Any] = field(default_factory=dict)
    """The numbers behind the summary, for the record."""


def decide(checks: Iterable[Check]) -> Verdict:
    """Any failure disagrees. Agreement needs a check that passed, and none left open."""
    statuses = {check.status for check in checks}
    if Status.FAILED in statuses:
        return Verdict.DISAGREE
    if Status.PASSED in statuses and Status.INCONCLUSIVE not in statuses:
        return Verdict.AGREE
    return Verdict.INCONCLUSIVE
