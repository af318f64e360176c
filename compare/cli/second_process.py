"""A second process, so that the command uses two cores: compiling and drawing both hold Python's lock."""

import gc
import multiprocessing
import os
import pickle
import signal
import threading
import traceback
from collections.abc import Callable
from contextlib import suppress
from multiprocessing.connection import Connection
from typing import Self, TypeVar

from analytic.inputs import InputError

_Result = TypeVar("_Result")
_RARE_COLLECTIONS = 200_000  # Importing and drawing make millions of objects, and little garbage.


class SecondProcess:
    """A context whose process runs one task at a time, and is killed when the context ends."""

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
        return self

    def __exit__(self, *_: object) -> None:
        self._process.kill()
        self._process.join()

    def run(self, task: Callable[[], _Result]) -> _Result:
        """The result of a task, which must pickle.

        Raises
        ------
        InputError
            If the task raised one. Any other failure is a ``RuntimeError`` with its traceback.
        """
        # Connection.send would leave a buffer open if the process is killed meanwhile, and Python warn of it.
        self._connection.send_bytes(pickle.dumps(task))
        result: _Result
        result, failure = self._connection.recv()
        if failure:
            raise failure
        return result


def _serve(connection: Connection) -> None:
    threading.Thread(target=_end_with_parent, daemon=True).start()
    gc.set_threshold(_RARE_COLLECTIONS)
    # These load while the first process is still importing PyMC.
    import arviz_plots.backend.matplotlib  # noqa: F401
    import h5netcdf  # noqa: F401
    import matplotlib.backends.backend_svg  # noqa: F401

    with suppress(EOFError, OSError):
        while True:
            task = connection.recv_bytes()
            answer: tuple[object, Exception | None]
            try:
                answer = pickle.loads(task)(), None
            except InputError as error:
                answer = None, InputError(str(error))
            except Exception:
                answer = None, RuntimeError(f"The second process failed:\n{traceback.format_exc()}")
            connection.send(answer)


def _end_with_parent() -> None:
    """A study can take minutes, so do not wait for its end to notice that the command was killed."""
    if parent := multiprocessing.parent_process():
        parent.join()
        os._exit(1)
