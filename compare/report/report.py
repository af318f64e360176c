"""The result of every comparison."""

import os
import textwrap
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from compare.checks.outcome import Outcome, Status, Verdict, decide
from compare.document.blocks import Findings, Scope, Table
from compare.document.text import as_text
from compare.report.record import netcdf_bytes, plain, record_bytes, stamped

_REPR_WIDTH = 238  # pytest shows this much of an object in a failed assert.


@dataclass(frozen=True, kw_only=True, repr=False)
class Report:
    """A verdict with its reasons. True only when the verdict is "agree"."""

    title: str
    checks: Sequence[Outcome]
    description: str = ""
    scope: Scope = field(default_factory=Scope)
    diagnosis: Sequence[str] = ()
    """On a disagreement: where, by how much, and what the model implies instead."""
    cause: str | None = None
    """The name of the mistake, when the numbers fit exactly one."""
    findings: Sequence[Findings] = ()
    draws: Any = None
    """An xarray DataTree of the draws that were judged, if any."""
    timings: Mapping[str, float] = field(default_factory=dict)
    """Seconds by stage. They stay out of the record, so that a rerun gives the same one."""

    @property
    def verdict(self) -> Verdict:
        return decide(self.checks)

    def __bool__(self) -> bool:
        return self.verdict is Verdict.AGREE

    def _with(self, status: Status) -> list[Outcome]:
        return [check for check in self.checks if check.status is status]

    @property
    def headline(self) -> str:
        """The verdict's reason in a sentence, with the smallest error that it could have seen."""
        if self.verdict is Verdict.AGREE:
            passed = self._with(Status.PASSED)
            measures = [check.measures for check in passed]
            algebra, mean, sd = (
                max((m[key] for m in measures if key in m), default=None)
                for key in ("resolution", "mean_error_bound", "sd_error_bound")
            )
            seen = [f"algebra would have shown an error of {algebra:.0e} sd"] if algebra else []
            seen += [f"draws would have shown a mean off by {mean:.2g} sd or an sd off by {sd:.1%}"] if mean else []
            ran = (
                "The one check that applies passed"
                if len(passed) == 1
                else f"All {len(passed)} checks that apply passed"
            )
            return f"{ran}; {', and '.join(seen)}." if seen else f"{ran}."
        decisive = self._with(Status.FAILED) or self._with(Status.INCONCLUSIVE) or self.checks
        return f"{decisive[0].name}: {decisive[0].summary}"

    @property
    def notes(self) -> list[str]:
        return [note for part in self.findings for note in (*part.warnings, *part.notes)]

    @property
    def table(self) -> Table:
        return Table(["check", "result", "detail"], [[c.name, c.status, c.summary] for c in self.checks])

    @property
    def record(self) -> dict[str, Any]:
        """The content of report.json."""
        verdict = {
            "verdict": self.verdict,
            "headline": self.headline,
            "cause": self.cause,
            "diagnosis": self.diagnosis,
            "checks": [
                {key: getattr(c, key) for key in ("name", "status", "summary", "measures")} for c in self.checks
            ],
        }
        return dict(plain(stamped(self.title, self.findings, verdict)))

    def __str__(self) -> str:
        reason = [] if self.verdict is Verdict.DISAGREE else [self.headline]
        return as_text([f"{self.verdict.upper()}: {self.title}", *reason, self.table, *self.diagnosis, *self.notes])

    def __repr__(self) -> str:
        opening = f"{self.verdict} ({self.cause})" if self.cause else self.verdict
        reasons = self.diagnosis[: -1 if self.cause else None] or [self.headline]
        return f"<{textwrap.shorten(' '.join([f'{opening}:', *reasons]), _REPR_WIDTH, placeholder=' …')}>"

    def _repr_html_(self) -> str:
        from compare.report.page import notebook_html

        return notebook_html(self)

    def save(self, folder: str | os.PathLike[str]) -> Path:
        """Write report.html, report.json, and any draws.nc and study.toml. Returns the page's path.

        An earlier report is replaced whole or not at all. Raises ``InputError`` rather than overwrite a file that
        conjugacy did not write, or that has been edited since.
        """
        from compare.report.folder import write_files
        from compare.report.page import report_html

        write_files(Path(folder), self.files() | netcdf_bytes(self.draws) | {"report.html": report_html(self).encode()})
        return Path(folder) / "report.html"

    def files(self) -> dict[str, bytes]:
        """Everything that ``save`` writes but the page and the draws."""
        files = {name: content for part in self.findings for name, content in part.files().items()}
        return files | {"report.json": record_bytes(self.record)}
