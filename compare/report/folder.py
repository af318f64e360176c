"""Writing into a user's folder without losing anything that is there."""

import hashlib
import json
import os
import shutil
import tempfile
from collections.abc import Iterable, Iterator, Mapping
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from pathlib import Path

from filelock import FileLock

from analytic import InputError

REPORT_FILES = "report.html", "report.json", "study.toml", "draws.nc"
_RECORDS = {"report.json", "fit.json"}
_STUDY_TABLES = {"study-data.parquet", "study-predict.parquet", "study-at.parquet"}
_RESULT_PARTS = {*REPORT_FILES, *_RECORDS, *_STUDY_TABLES, "predictions.csv"}
_SCRATCH = ".writing-"
LEDGER = ".conjugacy.json"
"""The digests of the files that were written here, by name."""


def _digest(content: bytes) -> str:
    return hashlib.sha256(content).hexdigest()


def _ledger(folder: Path) -> dict[str, list[str]]:
    try:
        return dict(json.loads((folder / LEDGER).read_bytes()))
    except (FileNotFoundError, ValueError, TypeError):
        return {}


def _ours(folder: Path) -> dict[str, str]:
    """The files here that are still as they were written, with their digests."""
    ledger = _ledger(folder)
    listed = [path for path in folder.iterdir() if path.name in ledger and path.is_file()]
    digests = {path.name: _digest(path.read_bytes()) for path in listed}
    return {name: digest for name, digest in digests.items() if digest in ledger[name]}


def strays(folder: Path) -> list[str]:
    """A sentence for each file that could pass for a part of the result here, and could not be removed."""
    names = sorted(name for name in _RESULT_PARTS - _ledger(folder).keys() if (folder / name).exists())
    return [f"{folder / name} is not part of this result. It is yours or was edited, so it stays." for name in names]


def _clear_killed_saves(folder: Path) -> None:
    """Under the lock no other save is at work. A user's own folder of such a name is known by its other files."""
    known = {*_RESULT_PARTS, *_ledger(folder)}
    for scratch in folder.glob(f"{_SCRATCH}*/"):
        if scratch.is_dir() and ((scratch / LEDGER).exists() or set(os.listdir(scratch)) <= known):
            shutil.rmtree(scratch, ignore_errors=True)


@contextmanager
def _writing_to(folder: Path) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        raise InputError(f"Cannot write to {folder}: {error.strerror}. Choose another folder.") from None


@contextmanager
def locked(folder: Path) -> Iterator[None]:
    """Make the folder, and keep other saves out of it meanwhile. Raises ``InputError`` if it cannot be written."""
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
    """Put all of ``files`` in place, or none. A report or a fit also removes the parts of the result that it replaces.

    Parameters
    ----------
    folder
        Made if need be.
    files
        Their contents, by name.

    Raises
    ------
    InputError
        If the folder cannot be written, or a file that conjugacy did not leave as it is would be lost.
    """
    with locked(folder):
        require_writable(folder, files)
        _clear_killed_saves(folder)
        ours = _ours(folder)
        outdated = (ours.keys() - files.keys()) & _RESULT_PARTS if _RECORDS & files.keys() else set()
        # The ledger goes first and knows both versions, so it is true wherever a crash falls.
        ledger = {name: [digest] for name, digest in ours.items()}
        for name, content in files.items():
            ledger.setdefault(name, []).append(_digest(content))
        staged = {LEDGER: json.dumps(ledger).encode(), **files}
        with tempfile.TemporaryDirectory(prefix=_SCRATCH, dir=folder) as scratch:
            for name, content in staged.items():
                Path(scratch, name).write_bytes(content)
            with ThreadPoolExecutor(1) as worker:  # Ctrl-C reaches only the main thread.
                worker.submit(_swap, Path(scratch), folder, staged, outdated).result()


def _swap(scratch: Path, folder: Path, names: Iterable[str], outdated: Iterable[str]) -> None:
    for name in names:
        (scratch / name).replace(folder / name)
    for name in outdated:
        (folder / name).unlink()
