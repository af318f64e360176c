"""``conjugacy report`` and ``conjugacy run``, which end in verdicts."""

import sys
from collections.abc import Callable, Mapping, Sequence
from contextlib import ExitStack
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING

from analytic.inputs import InputError, refuse_unknown
from compare.checks.outcome import Verdict
from compare.checks.tolerance import Sampling
from compare.cli.arguments import MISTAKE
from compare.cli.from_table import TableOptions, table_study
from compare.cli.options import SamplingOptions
from compare.cli.progress import progress
from compare.report.folder import REPORT_FILES, require_writable, strays
from compare.report.index import write_index
from compare.report.report import Report
from compare.report.saving import ReportSaver
from compare.studies import bundled
from compare.studies.files import read_study
from compare.studies.study import Study

if TYPE_CHECKING:
    from compare.tables.draws import Draws

DISAGREE, INCONCLUSIVE = 1, 3


@dataclass(frozen=True, kw_only=True)
class ReportCommand:
    """Check bundled studies, planted mistakes and study files, and write an index of them."""

    studies: Sequence[str] = ()
    all: bool = False
    out: Path
    sampling: SamplingOptions

    def execute(self) -> int:
        """Returns the exit status."""
        jobs: dict[Path, Callable[[], Report]] = {}
        for name in dict.fromkeys(self.studies or (bundled.names() if self.all else bundled.DEFAULT)):
            stem = Path(name).stem
            taken = sum(folder.name.partition("~")[0] == stem for folder in jobs)
            jobs[self.out / (f"{stem}~{taken + 1}" if taken else stem)] = self._job(name)
        require_writable(self.out, ["index.html"])
        status = _publish(jobs)
        print(f"Open {write_index(self.out)}")
        return status

    def _job(self, name: str) -> Callable[[], Report]:
        """Read a study now, so that a bad one is refused before any is run."""
        if name.startswith(MISTAKE) and not name.endswith(".toml"):
            from compare.mistakes import MISTAKES  # Imports scipy.stats.

            refuse_unknown([name], [MISTAKE + known for known in MISTAKES], "There is no planted mistake")
            return partial(MISTAKES[name.removeprefix(MISTAKE)].report, self.sampling.over(Sampling()))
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
        status = _publish({self.out: self._check})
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


def _publish(jobs: Mapping[Path, Callable[[], Report]]) -> int:
    """Run each job, print its report and save it in its folder. Returns the exit status."""
    for folder in jobs:
        require_writable(folder, REPORT_FILES)
    verdicts = set()
    with ExitStack() as saving:
        saver = saving.enter_context(ReportSaver())
        for number, (folder, job) in enumerate(jobs.items(), 1):
            with progress(f"Checking {folder.name} ({number} of {len(jobs)})" if len(jobs) > 1 else "Checking"):
                report = job()
            print(report, end="\n\n", flush=True)
            saver.submit(report, folder)
            verdicts.add(report.verdict)
        with progress("Drawing the figures"):
            saving.close()
    for sentence in (sentence for folder in jobs for sentence in strays(folder)):
        print(sentence, file=sys.stderr)
    return DISAGREE if Verdict.DISAGREE in verdicts else INCONCLUSIVE if Verdict.INCONCLUSIVE in verdicts else 0
