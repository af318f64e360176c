"""Saving reports, with their figures drawn in a second process while the first compiles and samples."""

import gc
import multiprocessing
import os
import signal
import threading
from concurrent.futures import Future, ProcessPoolExecutor
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Any, Self

from compare.document.blocks import Section
from compare.report.folder import write_files
from compare.report.page import filled, pictures, render, sections_of
from compare.report.record import netcdf_bytes

if TYPE_CHECKING:
    from compare.report.report import Report


def _end_with_parent() -> None:
    if parent := multiprocessing.parent_process():
        parent.join()
        os._exit(1)


def _warm_up() -> None:
    threading.Thread(target=_end_with_parent, daemon=True).start()
    gc.set_threshold(200_000)
    import arviz_plots.backend.matplotlib  # noqa: F401
    import h5netcdf  # noqa: F401
    import matplotlib.backends.backend_svg  # noqa: F401

    import compare.report.study_figures  # noqa: F401


@dataclass(frozen=True)
class _Pending:
    report: "Report"
    folder: Path
    sections: list[Section]
    tasks: list[Future[Any]]
    """The files of draws, then each picture."""


class Press:
    def __enter__(self) -> Self:
        self._pool = ProcessPoolExecutor(1, multiprocessing.get_context("spawn"), _warm_up)
        # The second process inherits this, and leaves Ctrl-C to the first.
        handler = signal.signal(signal.SIGINT, signal.SIG_IGN)
        self._pool.submit(int)  # Starts it.
        signal.signal(signal.SIGINT, handler)
        self._pending: list[_Pending] = []
        return self

    def submit(self, report: "Report", folder: Path) -> None:
        while self._pending and all(future.done() for future in self._pending[0].tasks):
            self._save(self._pending.pop(0))
        sections = sections_of(report)
        tasks: list[Future[Any]] = [self._pool.submit(netcdf_bytes, report.draws)]
        tasks += [self._pool.submit(render, picture.draw) for picture in pictures(sections)]
        self._pending.append(_Pending(report, folder, sections, tasks))

    def _save(self, pending: _Pending) -> None:
        files = pending.report.files()
        draws, *images = (future.result() for future in pending.tasks)
        page = filled(pending.report, pending.sections, images)
        write_files(pending.folder, files | draws | {"report.html": page.encode()})

    def __exit__(self, kind: type[BaseException] | None, *_: object) -> None:
        try:
            # Reports that were finished before a later study failed are still worth having.
            while self._pending and kind is not KeyboardInterrupt:
                self._save(self._pending.pop(0))
        finally:
            for process in list(self._pool._processes.values()):  # Python 3.14 calls this kill_workers.
                process.kill()
            self._pool.shutdown(cancel_futures=True)
