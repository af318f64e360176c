"""Writing into a user's folder without losing anything that is there."""

import hashlib
import json
import os
import tempfile
import threading
from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path

from filelock import FileLock

from analytic import InputError

REPORT_FILES = "report.html", "report.json", "study.toml", "draws.nc"
_REPORT_PARTS = {*REPORT_FILES, "predictions.csv", "study-data.parquet", "study-predict.parquet", "study-at.parquet"}
_LEDGER = ".conjugacy.json"
"""The digests of the files that were written here, by name."""


def _digest(content: bytes) -> str:
    return hashlib.sha256(content).hexdigest()


def _ours(folder: Path) -> dict[str, str]:
    """The files here that are still as they were written, with their digests."""
    try:
        ledger = dict(json.loads((folder / _LEDGER).read_bytes()))
    except (FileNotFoundError, ValueError, TypeError):
        return {}
    present = {
        path.name: _digest(path.read_bytes()) for path in folder.iterdir() if path.name in ledger and path.is_file()
    }
    return {name: digest for name, digest in present.items() if digest in ledger[name]}


@contextmanager
def _writing_to(folder: Path) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        raise InputError(f"Cannot write to {folder}: {error.strerror}. Choose another folder.") from None


@contextmanager
def locked(folder: Path) -> Iterator[None]:
    with _writing_to(folder):
        folder.mkdir(parents=True, exist_ok=True)
        with FileLock(folder.absolute() / ".conjugacy.lock", is_singleton=True):
            yield


def require_writable(folder: Path, names: Iterable[str]) -> None:
    """Raise now what saving these files would raise later."""
    with _writing_to(folder):
        nearest = next(path for path in (folder, *folder.absolute().parents) if path.exists())
        tempfile.TemporaryFile(dir=nearest).close()
    if present := [name for name in names if os.path.lexists(folder / name)]:
        with locked(folder):
            foreign = sorted(set(present) - _ours(folder).keys())
        if foreign:
            raise InputError(
                f"{folder / foreign[0]} was not written by conjugacy, or has been edited since, and would be lost. "
                "Move it, or choose another folder."
            )


def write_files(folder: Path, files: Mapping[str, bytes]) -> None:
    """Put all of ``files`` in place, or none. A report also removes the untouched parts of the one it replaces."""
    with locked(folder), tempfile.TemporaryDirectory(prefix=".writing-", dir=folder) as scratch:
        require_writable(folder, files)
        ours = _ours(folder)
        # The ledger goes first and knows both versions, so it is true wherever a crash falls.
        ledger = {name: [digest] for name, digest in ours.items()}
        for name, content in files.items():
            ledger.setdefault(name, []).append(_digest(content))
        staged = {_LEDGER: json.dumps(ledger).encode(), **files}
        for name, content in staged.items():
            Path(scratch, name).write_bytes(content)
        failures: list[OSError] = []

        def swap() -> None:
            try:
                for name in staged:
                    Path(scratch, name).replace(folder / name)
                for name in (ours.keys() - files.keys()) & _REPORT_PARTS if "report.json" in files else ():
                    (folder / name).unlink()
            except OSError as error:
                failures.append(error)

        # Ctrl-C reaches only the main thread.
        worker = threading.Thread(target=swap)
        try:
            worker.start()
            worker.join()
        finally:
            if worker.is_alive():
                worker.join()
        if failures:
            raise failures[0]
