"""Keeping NumPy's and SciPy's linear algebra out of each other's way."""

from collections.abc import Iterator
from contextlib import contextmanager
from functools import cache
from pathlib import Path

from threadpoolctl import ThreadpoolController


@contextmanager
def scipy_threads_only() -> Iterator[None]:
    """Hold NumPy's own BLAS, if it has one, to one thread. It serves as a decorator too.

    Each wheel brings an OpenBLAS whose idle threads spin for a tenth of a second. A loop that calls the two in turn
    then runs up to five times slower than on one thread. The factorisations are SciPy's, so it keeps its threads.
    """
    with _numpys_own().limit(limits=1):
        yield


@cache
def _numpys_own() -> ThreadpoolController:
    loaded = ThreadpoolController()
    paths = [library["filepath"] for library in loaded.info()]
    return loaded.select(filepath=[path for path in paths if Path(path).parent.name == "numpy.libs"])
