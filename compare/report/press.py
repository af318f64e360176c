"""Saving several reports, with their figures drawn in a second process while the first compiles and samples."""

import multiprocessing
import signal
from concurrent.futures import Future, ProcessPoolExecutor
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Self

from compare.report.document import Section
from compare.report.folder import write_files
from compare.report.page import filled, pictures, render, sections_of

if TYPE_CHECKING:
    from compare.report.report import Report


def _warm_up() -> None:
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # The first process answers Ctrl-C for both.
    import arviz_plots.backend.matplotlib  # noqa: F401
    import matplotlib.backends.backend_svg  # noqa: F401

    import compare.report.study_figures  # noqa: F401


@dataclass(frozen=True)
class _Pending:
    report: "Report"
    folder: Path
    sections: list[Section]
    images: list[Future[str]]


class Press:
    def __enter__(self) -> Self:
        self._pool = ProcessPoolExecutor(1, multiprocessing.get_context("spawn"), _warm_up)
        self._pool.submit(int)  # Starts the process.
        self._pending: list[_Pending] = []
        return self

    def submit(self, report: "Report", folder: Path) -> None:
        self._save_finished()
        sections = sections_of(report)
        images = [self._pool.submit(render, picture.draw) for picture in pictures(sections)]
        self._pending.append(_Pending(report, folder, sections, images))

    def _save_finished(self) -> None:
        while self._pending and all(image.done() for image in self._pending[0].images):
            self._save(self._pending.pop(0))

    def _save(self, pending: _Pending) -> None:
        files = pending.report.files()
        page = filled(pending.report, pending.sections, [image.result() for image in pending.images])
        write_files(pending.folder, files | {"report.html": page.encode()})

    def __exit__(self, kind: type[BaseException] | None, *_: object) -> None:
        try:
            # Reports that were finished before a later study failed are still worth having.
            while self._pending and kind is not KeyboardInterrupt:
                self._save(self._pending.pop(0))
        finally:
            for process in list(self._pool._processes.values()):  # Python 3.14 calls this kill_workers.
                process.kill()
            self._pool.shutdown(cancel_futures=True)
