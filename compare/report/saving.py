"""Saving reports, with their figures drawn in a second process while the first compiles and samples."""

import gc
import multiprocessing
import pickle
import signal
import traceback
from collections.abc import Callable
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import suppress
from dataclasses import dataclass
from functools import partial
from multiprocessing.connection import Connection
from pathlib import Path
from typing import Self, TypeVar

from compare.document.blocks import Section
from compare.report.folder import write_files
from compare.report.images import Image, render_picture
from compare.report.page import filled, pictures, sections_of
from compare.report.record import netcdf_bytes
from compare.report.report import Report

_Result = TypeVar("_Result")
_RARE_COLLECTIONS = 200_000  # Importing and drawing make millions of objects, and little garbage.


@dataclass(frozen=True)
class _Pending:
    report: Report
    folder: Path
    sections: list[Section]
    draws_file: Future[dict[str, bytes]]
    images: list[Future[Image]]

    @property
    def is_drawn(self) -> bool:
        return self.draws_file.done() and all(image.done() for image in self.images)

    def write(self) -> None:
        files = self.report.files() | self.draws_file.result()
        page = filled(self.report, self.sections, [image.result() for image in self.images])
        write_files(self.folder, files | {"report.html": page.encode()})


class ReportSaver:
    """A context that saves reports as ``Report.save`` does, without making the caller wait for their figures.

    Every report is written by the time the context ends, unless Ctrl-C ends it.
    """

    def __enter__(self) -> Self:
        # A pipe, unlike a process pool, needs no semaphore that an interrupted run could leak.
        context = multiprocessing.get_context("spawn")
        self._connection, far_end = context.Pipe()
        self._process = context.Process(target=_serve, args=(far_end,), daemon=True)
        # The second process inherits this, and leaves Ctrl-C to the first.
        handler = signal.signal(signal.SIGINT, signal.SIG_IGN)
        try:
            self._process.start()
        finally:
            signal.signal(signal.SIGINT, handler)
        far_end.close()
        self._sender = ThreadPoolExecutor(1)
        self._pending: list[_Pending] = []
        return self

    def submit(self, report: Report, folder: Path) -> None:
        """Begin to save ``report`` into ``folder``, and write the earlier reports that are ready.

        Raises
        ------
        InputError
            If an earlier report's folder cannot be written.
        """
        while self._pending and self._pending[0].is_drawn:
            self._pending.pop(0).write()
        sections = sections_of(report)
        draws_file = self._start(partial(netcdf_bytes, report.draws))
        images = [self._start(partial(render_picture, picture)) for picture in pictures(sections)]
        self._pending.append(_Pending(report, folder, sections, draws_file, images))

    def __exit__(self, kind: type[BaseException] | None, *_: object) -> None:
        try:
            # Reports that were finished before a later study failed are still worth having.
            while self._pending and kind is not KeyboardInterrupt:
                self._pending.pop(0).write()
        finally:
            self._process.kill()
            self._process.join()
            self._sender.shutdown(cancel_futures=True)
            self._connection.close()

    def _start(self, task: Callable[[], _Result]) -> Future[_Result]:
        def exchange() -> _Result:
            # Connection.send would leave a buffer open if the process is killed meanwhile, and Python warn of it.
            self._connection.send_bytes(pickle.dumps(task))
            result: _Result
            result, failure = self._connection.recv()
            if failure:
                raise RuntimeError(f"The process that draws the figures failed:\n{failure}")
            return result

        return self._sender.submit(exchange)


def _serve(connection: Connection) -> None:
    """Run each task that arrives, until the first process ends and the pipe with it."""
    gc.set_threshold(_RARE_COLLECTIONS)
    # These load while the first process is still compiling.
    import arviz_plots.backend.matplotlib  # noqa: F401
    import h5netcdf  # noqa: F401
    import matplotlib.backends.backend_svg  # noqa: F401

    with suppress(EOFError, OSError):
        while True:
            task = connection.recv()
            try:
                answer = task(), ""
            except Exception:
                answer = None, traceback.format_exc()
            connection.send(answer)
