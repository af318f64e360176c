"""``conjugacy report`` and ``conjugacy run``, which end in verdicts."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING

from analytic.inputs import InputError, refuse_unknown
from compare.checks.tolerance import Sampling
from compare.cli.arguments import MISTAKE
from compare.cli.from_table import TableOptions, table_study
from compare.cli.options import SamplingOptions
from compare.cli.publishing import Job, publish
from compare.report.folder import require_writable
from compare.report.index import write_index
from compare.report.report import Report
from compare.studies import bundled
from compare.studies.files import read_study
from compare.studies.study import Study

if TYPE_CHECKING:
    from compare.tables.draws import Draws


@dataclass(frozen=True, kw_only=True)
class ReportCommand:
    """Check bundled studies, planted mistakes and study files, and write an index of them."""

    studies: Sequence[str] = ()
    all: bool = False
    out: Path
    sampling: SamplingOptions

    def execute(self) -> int:
        """Returns the exit status."""
        jobs: dict[Path, Job] = {}
        for name in dict.fromkeys(self.studies or (bundled.names() if self.all else bundled.DEFAULT)):
            stem = Path(name).stem
            taken = sum(folder.name.partition("~")[0] == stem for folder in jobs)
            jobs[self.out / (f"{stem}~{taken + 1}" if taken else stem)] = self._job(name)
        require_writable(self.out, ["index.html"])
        status = publish(jobs)
        print(f"Open {write_index(self.out)}")
        return status

    def _job(self, name: str) -> Job:
        """Read a study now, so that a bad one is refused before any is run."""
        if name.startswith(MISTAKE) and not name.endswith(".toml"):
            from compare.mistakes import MISTAKES  # Imports scipy.stats.

            refuse_unknown([name], [MISTAKE + known for known in MISTAKES], "There is no planted mistake")
            return partial(_plant, name.removeprefix(MISTAKE), self.sampling.over(Sampling()))
        if name not in bundled.names() and not (name.endswith(".toml") or Path(name).exists()):
            refuse_unknown([name], bundled.names(), "There is no file, and no bundled study, called")
        study = read_study(bundled.path(name) if name in bundled.names() else Path(name))
        return partial(_compare, replace(study, sampling=self.sampling.over(study.sampling)))


@dataclass(frozen=True, kw_only=True)
class RunCommand:
    """Fit a table, and check the fit against PyMC or the user's draws against the fit."""

    table: TableOptions
    out: Path
    sampling: SamplingOptions
    draws: Sequence[Path] = ()
    map: Sequence[str] = ()

    def execute(self) -> int:
        """Returns the exit status."""
        if self.table.predict:
            require_writable(self.out, ["predictions.csv"])
        status = publish({self.out: self._check})
        print(f"Open {self.out / 'report.html'}")
        return status

    def _check(self) -> Report:
        sampling, draws = self.sampling.over(Sampling()), self._own_draws()
        return _compare(replace(table_study(self.table), sampling=sampling, draws=draws))

    def _own_draws(self) -> "Draws | None":
        pairs = [text.partition("=") for text in self.map]
        if pairs and not (self.draws and all(all(pair) for pair in pairs)):
            raise InputError("--map goes with --draws, and is written as --map w=beta.")
        if not self.draws:
            return None
        from compare.tables.draws import as_draws  # Imports scipy.stats.

        return as_draws(list(self.draws), None, {ours.strip(): theirs.strip() for ours, _, theirs in pairs})


def _compare(study: Study) -> Report:
    from compare.running.run import run_study  # Loads while the second process starts.

    return run_study(study)


def _plant(name: str, sampling: Sampling) -> Report:
    from compare.mistakes import MISTAKES  # Imports scipy.stats.

    return MISTAKES[name].report(sampling)
