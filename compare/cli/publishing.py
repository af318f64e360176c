"""Running checks, and printing and saving their reports."""

import sys
import threading
from collections import deque
from collections.abc import Callable, Iterator, Mapping, Sequence
from concurrent.futures import Future
from contextlib import suppress
from functools import partial
from pathlib import Path
from typing import NamedTuple

from compare.checks.outcome import Verdict
from compare.cli.progress import progress
from compare.cli.second_process import SecondProcess
from compare.report.folder import REPORT_FILES, require_writable, strays, write_files
from compare.report.images import render_picture
from compare.report.page import filled, pictures, report_html, sections_of
from compare.report.record import netcdf_bytes
from compare.report.report import Report

DISAGREE, INCONCLUSIVE = 1, 3

Job = Callable[[], Report]


class _Finished(NamedTuple):
    verdict: Verdict
    text: str
    files: dict[str, bytes]


def publish(jobs: Mapping[Path, Job]) -> int:
    """Run each job, print its report and save it in its folder, in order. Returns the exit status.

    Several jobs run two at a time, so they must pickle. If one fails, those before it are saved all the same.
    """
    for folder in jobs:
        require_writable(folder, REPORT_FILES)
    verdicts = set()
    with SecondProcess() as second:
        run = _side_by_side if len(jobs) > 1 else _alone
        for folder, finished in zip(jobs, run(jobs, second), strict=True):
            print(finished.text, end="\n\n", flush=True)
            write_files(folder, finished.files)
            verdicts.add(finished.verdict)
    for sentence in (sentence for folder in jobs for sentence in strays(folder)):
        print(sentence, file=sys.stderr)
    return DISAGREE if Verdict.DISAGREE in verdicts else INCONCLUSIVE if Verdict.INCONCLUSIVE in verdicts else 0


def _finish(job: Job) -> _Finished:
    report = job()
    return _with_page(report, report_html(report), netcdf_bytes(report.draws))


def _with_page(report: Report, page: str, draws_file: Mapping[str, bytes]) -> _Finished:
    return _Finished(report.verdict, str(report), {**report.files(), **draws_file, "report.html": page.encode()})


def _alone(jobs: Mapping[Path, Job], second: SecondProcess) -> Iterator[_Finished]:
    """The second process draws, since it has loaded Matplotlib and ArviZ while this one compiled."""
    (job,) = jobs.values()
    with progress("Checking"):
        report = job()
    with progress("Drawing the figures"):
        sections = sections_of(report)
        images = [second.run(partial(render_picture, picture)) for picture in pictures(sections)]
        draws_file = second.run(partial(netcdf_bytes, report.draws))
    yield _with_page(report, filled(report, sections, images), draws_file)


def _side_by_side(jobs: Mapping[Path, Job], second: SecondProcess) -> Iterator[_Finished]:
    """This process takes jobs from the front, and the second from the back, until they meet."""
    results: Sequence[Future[_Finished]] = [Future() for _ in jobs]
    waiting = deque(zip(jobs.values(), results, strict=True))

    def serve() -> None:
        with suppress(IndexError):
            while True:
                job, result = waiting.pop()
                try:
                    result.set_result(second.run(partial(_finish, job)))
                except Exception as error:  # It is raised when that job's turn comes.
                    result.set_exception(error)
                    return

    threading.Thread(target=serve, daemon=True).start()
    for number, (folder, result) in enumerate(zip(jobs, results, strict=True), 1):
        with progress(f"Checking {folder.name} ({number} of {len(jobs)})"):
            try:
                job, _ = waiting.popleft()
            except IndexError:
                finished = result.result()
            else:
                finished = _finish(job)
        yield finished
