"""The result of every comparison."""

import os
import textwrap
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

from compare.checks.outcome import Verdict
from compare.document.blocks import Table
from compare.document.text import as_text, listed
from compare.report.content import ReportContent
from compare.report.folder import write_files
from compare.report.page import notebook_html, report_html
from compare.report.record import netcdf_bytes, record_bytes

_REPR_WIDTH = 238  # pytest shows this much of an object in a failed assert.


@dataclass(frozen=True, kw_only=True, repr=False)
class Report(ReportContent):
    """A verdict with its reasons. It is true only when the verdict is "agree", so ``assert report`` is a test.

    Parameters
    ----------
    title, description
        What the comparison is about.
    checks
        The outcome of each check.
    scope
        What was compared with what, and what the verdict does not cover.
    diagnosis
        On a disagreement: where, by how much, and what the model implies instead.
    cause
        The name of the mistake, when the numbers fit exactly one.
    findings
        Each part's entries for the record, its notes, its sections of the page and its files.
    draws
        The draws that were judged, if any, in ArviZ's layout.
    timings
        Seconds by stage. They stay out of the record, so that a rerun gives the same one.

    Examples
    --------
    >>> import compare, numpy as np
    >>> from scipy import stats
    >>> draws = np.random.default_rng(0).normal(0.5, 1, size=(4, 1000))
    >>> report = compare.check_draws({"mu": stats.norm(0, 1)}, {"mu": draws})
    >>> bool(report), report.record["verdict"]
    (False, 'disagree')
    """

    def __bool__(self) -> bool:
        return self.verdict is Verdict.AGREE

    def __str__(self) -> str:
        return as_text(self._terminal_blocks())

    def _terminal_blocks(self) -> Iterator[str | Table]:
        def marked(sentence: str) -> str:
            return f"{sentence} (Not checked.)" if self.why_not_checked(sentence) else sentence

        yield f"{self.verdict.upper()}: {self.title}"
        if self.scope.compared:
            yield self.scope.compared
        if self.verdict is not Verdict.DISAGREE:
            yield self.headline
        yield from map(marked, self.warnings)
        yield self.table
        yield from self.diagnosis
        yield from map(marked, self.notes[len(self.warnings) :])
        if self.scope.limits:
            yield f"Not covered: {' '.join(self.scope.limits)}"
        if self.not_checked:
            yield f"Not checked: {listed(list(self.not_checked))}."

    def __repr__(self) -> str:
        opening = f"{self.verdict} ({self.cause})" if self.cause else self.verdict
        # The last sentence of a diagnosis names its cause again.
        reasons = self.diagnosis[: -1 if self.cause else None] or [self.headline]
        return f"<{textwrap.shorten(' '.join([f'{opening}:', *reasons]), _REPR_WIDTH, placeholder=' …')}>"

    def _repr_html_(self) -> str:
        return notebook_html(self)

    def save(self, folder: str | os.PathLike[str]) -> Path:
        """Write report.html and report.json, and any draws.nc, study.toml and predictions.csv.

        Parameters
        ----------
        folder
            Made if need be. An earlier report in it is replaced whole or not at all.

        Returns
        -------
        Path
            That of the page.

        Raises
        ------
        InputError
            Rather than overwrite a file that conjugacy did not write, or that has been edited since.
        """
        page = {"report.html": report_html(self).encode()}
        write_files(Path(folder), self.files() | netcdf_bytes(self.draws) | page)
        return Path(folder) / "report.html"

    def files(self) -> dict[str, bytes]:
        """Everything that ``save`` writes but the page and the draws, by file name."""
        files = {name: content for part in self.findings for name, content in part.files().items()}
        return files | {"report.json": record_bytes(self.record)}
