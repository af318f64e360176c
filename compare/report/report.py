"""The result of every comparison."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

from compare.report.document import Section
from compare.verdict import Check, Verdict, decide


@dataclass(frozen=True, kw_only=True)
class Findings:
    """What one part of the work adds to a report."""

    record: Mapping[str, Any] = field(default_factory=dict)
    """Entries for report.json. NumPy values are converted, and NaN and infinity become null."""
    notes: Sequence[str] = ()
    """Sentences shown beside the verdict, in the terminal and on the page."""
    sections: Callable[[], Sequence[Section]] = tuple
    """Called only when the page is wanted."""
    files: Mapping[str, bytes] = field(default_factory=dict)
    """Further files to save with the report, by name."""


@dataclass(frozen=True, kw_only=True, repr=False)
class Report:
    """A verdict with its reasons. True only when the verdict is "agree"."""

    title: str
    checks: Sequence[Check]
    diagnosis: Sequence[str] = ()
    """On a disagreement: where, by how much, and what the model implies instead."""
    cause: str | None = None
    """The name of the mistake, when the numbers fit one."""
    findings: Sequence[Findings] = ()
    draws: Any = None
    """An xarray DataTree of the draws that were judged, if any."""

    @property
    def verdict(self) -> Verdict:
        return decide(self.checks)

    def __bool__(self) -> bool:
        return self.verdict is Verdict.AGREE

    def __repr__(self) -> str:
        lines = [f"{check.name}: {check.status}. {check.summary}" for check in self.checks]
        return "\n".join([self.verdict, *lines, *self.diagnosis])
