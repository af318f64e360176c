"""A line on the terminal that says what is being done, and for how long."""

import logging
import shutil
import sys
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager

from compare.document.text import harmless

_TICK_SECONDS = 1.0  # Quicker work shows nothing.
_LOGGERS = "analytic", "compare"


class _Stage(logging.Handler):
    """Keeps the latest message. The packages log each stage of long work at the level INFO."""

    latest = ""

    def emit(self, record: logging.LogRecord) -> None:
        self.latest = record.getMessage()


@contextmanager
def progress(task: str) -> Iterator[None]:
    """Show ``task`` with its stage and its seconds on standard error, if that is a terminal, and then erase it."""
    if not sys.stderr.isatty():
        yield
        return
    stage, is_done, start = _Stage(), threading.Event(), time.monotonic()

    def tick() -> None:
        width = 0
        while not is_done.wait(_TICK_SECONDS):
            width = shutil.get_terminal_size().columns - 1
            line = f"{time.monotonic() - start:3.0f} s  {task}" + (f": {stage.latest}" if stage.latest else "")
            print("\r" + harmless(line)[:width].ljust(width), end="", file=sys.stderr, flush=True)
        if width:
            print("\r" + " " * width + "\r", end="", file=sys.stderr, flush=True)

    ticker = threading.Thread(target=tick, daemon=True)
    loggers = [logging.getLogger(name) for name in _LOGGERS]
    for logger in loggers:
        logger.setLevel(logging.INFO)
        logger.propagate = False  # Or a handler that a library put on the root would print each stage.
        logger.addHandler(stage)
    ticker.start()
    try:
        yield
    finally:
        is_done.set()
        ticker.join()
        for logger in loggers:
            logger.removeHandler(stage)
