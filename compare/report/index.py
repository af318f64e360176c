"""The page that lists a folder's reports."""

import json
from contextlib import suppress
from pathlib import Path

from compare.report.folder import LEDGER, locked, write_files
from compare.report.markup import template


def write_index(folder: Path) -> Path:
    """Write index.html, with the verdict and the warnings of every report in the folders under ``folder``.

    Returns
    -------
    Path
        That of the page.

    Raises
    ------
    InputError
        If the folder cannot be written, or holds an index.html that conjugacy did not write.
    """
    with locked(folder):
        records = {}
        for path in sorted(folder.glob("*/report.json")):
            if (path.parent / LEDGER).exists() and (path.parent / "report.html").exists():
                with suppress(ValueError):  # Edited by hand, and no longer JSON.
                    records[path.parent.name] = json.loads(path.read_bytes())
        write_files(folder, {"index.html": template("index.html").render(records=records).encode()})
    return folder / "index.html"
