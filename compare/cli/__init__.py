"""The ``conjugacy`` command. Heavy libraries load only once the arguments are known to be sound."""

import atexit
import gc
import os
import sys
import traceback
from collections.abc import Sequence

from compare.cli.arguments import parser

BAD_INPUT, UNEXPECTED, INTERRUPTED = 2, 4, 130


def main(argv: Sequence[str] | None = None) -> int:
    """Returns the exit status: 0 agree or done, 1 disagree, 2 bad input, 3 inconclusive, 4 anything unexpected."""
    options = parser().parse_args(argv)
    if reconfigure := getattr(sys.stdout, "reconfigure", None):
        reconfigure(errors="replace")
    # NumPy and SciPy each bring BLAS threads that spin while idle, and starve each other and the sampler.
    os.environ.setdefault("OPENBLAS_THREAD_TIMEOUT", "18")
    gc.set_threshold(200_000)  # Importing and compiling make millions of objects, and little garbage.
    atexit.register(gc.freeze)  # Nor is it worth collecting at the end.
    try:
        return _dispatch(options)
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


def _dispatch(options: object) -> int:
    from analytic import InputError
    from compare.cli import commands
    from compare.document.text import harmless

    try:
        return commands.execute(options)
    except InputError as error:
        print(f"conjugacy: {harmless(str(error))}", file=sys.stderr)
        return BAD_INPUT
