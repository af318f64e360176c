"""``conjugacy fit``, which imports neither PyMC nor Matplotlib."""

import sys
from dataclasses import dataclass
from pathlib import Path

from analytic import InputError
from compare.cli.from_table import TableOptions, table_study
from compare.cli.progress import progress
from compare.document.text import as_text
from compare.report.folder import require_writable, strays, write_files
from compare.report.record import record_bytes, stamped
from compare.studies.files import study_files
from compare.studies.fit import Fit


@dataclass(frozen=True, kw_only=True)
class FitCommand:
    """Fit a table exactly, and print or save the result."""

    table: TableOptions
    json: bool = False
    out: Path | None = None

    def execute(self) -> int:
        """Returns the exit status."""
        if self.json and self.table.predict and not self.out:
            raise InputError("--json and --predict would both print. Add --out DIR for the predictions.")
        if self.out:
            self._claim(self.out)
        with progress(f"Fitting {self.table.data.name}"):
            fit = Fit(table_study(self.table))
            findings = fit.findings()
            record = record_bytes(stamped(fit.study.title, [findings], {}))
            predictions = findings.files()
            if self.out:
                write_files(self.out, {"fit.json": record, **predictions, **study_files(fit.study)})
        for sentence in strays(self.out) if self.out else ():
            print(sentence, file=sys.stderr)
        if self.json:
            print(record.decode(), end="")
            return 0
        heading = f"{fit.study.title}, on {len(fit.data.train.y):,} rows"
        evidence = [] if fit.log_evidence is None else [f"Log evidence: {fit.log_evidence:.4f}"]
        summary = as_text([heading, *fit.tables(), *evidence, *findings.warnings, *findings.notes])
        if predictions and not self.out:
            print(summary, file=sys.stderr)
            sys.stdout.buffer.write(predictions["predictions.csv"])
        else:
            print(summary)
        return 0

    def _claim(self, folder: Path) -> None:
        """Refuse now what could not be saved later."""
        if (folder / "report.json").exists():
            raise InputError(f"{folder} holds a report, whose study.toml would be replaced. Choose another folder.")
        require_writable(folder, ["fit.json", "study.toml", *(["predictions.csv"] if self.table.predict else [])])
