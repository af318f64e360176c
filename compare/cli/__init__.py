"""The ``conjugacy`` command. Heavy libraries load only once the arguments are known to be sound."""

import atexit
import gc
import io
import os
import sys
import traceback
from collections.abc import Mapping, Sequence
from importlib import import_module
from typing import Protocol

from compare.cli.arguments import parser

BAD_INPUT, UNEXPECTED, INTERRUPTED = 2, 4, 130
# Each is imported only when it runs, so that none waits for another's libraries.
_COMMANDS = {
    "report": ("checking", "ReportCommand"),
    "run": ("checking", "RunCommand"),
    "fit": ("fit", "FitCommand"),
    "lesson": ("lessons", "LessonCommand"),
    "list": ("lessons", "ListCommand"),
}


class _Command(Protocol):
    def execute(self) -> int: ...


def main(argv: Sequence[str] | None = None) -> int:
    """Run the command.

    Parameters
    ----------
    argv
        Its arguments; by default the process's.

    Returns
    -------
    int
        The exit status: 0 agree or done, 1 disagree, 2 bad input, 3 inconclusive, 4 anything unexpected.

    Raises
    ------
    SystemExit
        After printing the help, or a complaint about the arguments.

    Examples
    --------
    >>> from compare.studies import bundled
    >>> table = str(bundled.path("co2").with_suffix(".csv"))
    >>> status = main(["fit", table, "--y", "ppm", "--model", "linear"])  # doctest: +ELLIPSIS
    ppm from date, on 521 rows
    ...
    """
    arguments = vars(parser().parse_args(argv))
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="replace")
    # NumPy and SciPy each bring BLAS threads that spin while idle, and starve each other and the sampler.
    os.environ.setdefault("OPENBLAS_THREAD_TIMEOUT", "18")
    gc.set_threshold(200_000)  # Importing and compiling make millions of objects, and little garbage.
    atexit.register(gc.freeze)  # Nor is it worth collecting at the end.
    try:
        return _dispatch(arguments)
    except KeyboardInterrupt:
        print("Interrupted. Any earlier report is as it was.", file=sys.stderr)
        return INTERRUPTED
    except BrokenPipeError:
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())  # Or Python complains again at exit.
        return UNEXPECTED
    except Exception:
        traceback.print_exc()
        print("That was unexpected, and is a fault in conjugacy. Please report it.", file=sys.stderr)
        return UNEXPECTED


def _dispatch(arguments: Mapping[str, object]) -> int:
    from analytic import InputError
    from compare.cli.options import gather
    from compare.document.text import harmless

    module, name = _COMMANDS[str(arguments["command"])]
    try:
        command: _Command = gather(getattr(import_module(f"compare.cli.{module}"), name), arguments)
        return command.execute()
    except InputError as error:
        print(f"conjugacy: {harmless(str(error))}", file=sys.stderr)
        return BAD_INPUT
