"""Draws on disk: netCDF, CmdStan's CSV, or a plain table with chain and draw columns."""

import io
import re
from collections.abc import Sequence
from pathlib import Path

import numpy as np

from analytic.inputs import Array, InputError
from compare.tables.columns import Columns
from compare.tables.draws import Draws, from_arviz

_INDEXED = re.compile(r"(.+?)(?:\[([\d,\s]+)\]|((?:\.\d+)+))")
_CHAIN, _DRAW = ("chain", ".chain", "chain__"), ("draw", ".iteration", "iteration", "iter__", "iter", ".draw", "draw__")
_DIVERGING = "divergent__", "diverging"


def read_draws(paths: Sequence[Path]) -> Draws:
    """The chains of all the files, one after another."""
    parts = [_read(path) for path in paths]
    layouts = [{name: value.shape[1:] for name, value in part.values.items()} for part in parts]
    for path, layout in zip(paths, layouts, strict=True):
        if layout != layouts[0]:
            raise InputError(f"{path.name} differs from {paths[0].name} in its variables or its number of draws.")
    if len({path.resolve() for path in paths}) < len(paths):
        raise InputError("A file of draws is named twice.")
    values = {name: np.concatenate([part.values[name] for part in parts]) for name in layouts[0]}
    known = [part.diverging for part in parts if part.diverging is not None]
    return Draws(values, np.concatenate(known) if len(known) == len(parts) else None)


def _read(path: Path) -> Draws:
    try:
        with path.open("rb") as file:
            start = file.read(1 << 16)
    except OSError as error:
        raise InputError(f"{path}: {error.strerror}.") from None
    if start.startswith(b"\x89HDF") or path.suffix == ".nc":
        return _netcdf(path)
    return _cmdstan(path) if re.search(rb"^lp__,", start, re.MULTILINE) else _table(path)


def _netcdf(path: Path) -> Draws:
    import xarray as xr

    try:
        with xr.open_datatree(path, engine="h5netcdf") as tree:
            return from_arviz(tree)
    except InputError as error:
        raise InputError(f"{path.name}: {error}") from None
    except (OSError, ValueError, RuntimeError, KeyError) as error:
        raise InputError(f"{path.name} is not a whole netCDF file. It may have been cut short ({error}).") from None


def _cmdstan(path: Path) -> Draws:
    text = path.read_text(encoding="utf-8", errors="replace")
    header, *rows = (line for line in text.splitlines() if line.strip() and not line.startswith("#"))
    names, settings = header.split(","), dict(re.findall(r"^#\s*(\w+) = (\w+)", text, re.MULTILINE))
    thin = int(settings.get("thin", 1))
    if settings.get("save_warmup") in ("1", "true"):
        rows = rows[-(-int(settings.get("num_warmup", 0)) // thin) :]
    promised = -(-int(settings.get("num_samples", 0)) // thin)
    if not rows or len(rows) < promised or rows[-1].count(",") != len(names) - 1:
        raise InputError(f"{path.name} was cut short: it ends after {len(rows):,} of its {promised or 'many'} draws.")
    try:
        columns = np.loadtxt(io.StringIO("\n".join(rows)), delimiter=",", ndmin=2).T
    except ValueError as error:
        raise InputError(f"{path.name}: {error}") from None
    return _gathered(dict(zip(names, columns[:, None], strict=True)), path)


def _table(path: Path) -> Draws:
    from compare.tables.cells import Cells
    from compare.tables.sheets import Reading, fold, read_sheet

    sheet = read_sheet(path, ["chain"], Reading())
    cells, folded = Cells(sheet), [fold(name) for name in sheet.names]
    keys = [next((folded.index(name) for name in names if name in folded), None) for names in (_CHAIN, _DRAW)]
    if keys[0] is None or keys[1] is None:
        raise InputError(f'{path.name} needs columns called "chain" and "draw". It has {", ".join(sheet.names[:20])}.')
    everything = np.arange(len(sheet.cells[0]))
    rows = np.setdiff1d(everything, cells.blank_rows(everything))
    chain, draw = (
        np.unique(cells.categories(keys[0])[rows], return_inverse=True)[1],
        cells.typed(keys[1], "number")[rows],
    )
    lengths, order = np.bincount(chain), np.lexsort((draw, chain))
    if len(set(lengths)) != 1:
        raise InputError(f"In {path.name} the chains have {lengths.tolist()} draws. Was it cut short? They must match.")
    if not (np.diff(draw[order].reshape(len(lengths), -1)) > 0).all():
        raise InputError(f"In {path.name} a draw's number is missing or repeated within its chain.")
    columns = {}
    for i, name in enumerate(sheet.names):
        column = cells.typed(i) if name and folded[i] not in _CHAIN + _DRAW else None
        if column is not None and name in _DIVERGING and column.dtype.kind == "O":
            column = np.array([cell.lower() == "true" for cell in column], dtype=np.float64)
        if column is not None and column.dtype.kind == "f":
            columns[name] = column[rows][order].reshape(len(lengths), -1)
    return _gathered(columns, path)


def _gathered(columns: Columns, path: Path) -> Draws:
    """Columns such as beta[1] and beta.2 joined into arrays, in the order of their indices."""
    groups: dict[str, dict[tuple[int, ...], Array]] = {}
    for name, column in columns.items():
        match = _INDEXED.fullmatch(name)
        index = tuple(map(int, re.findall(r"\d+", match[2] or match[3]))) if match else ()
        groups.setdefault(match[1] if match else name, {})[index] = column
    values = {}
    for name, parts in groups.items():
        shape = [len(set(axis)) for axis in zip(*parts, strict=False)]
        if np.prod(shape) != len(parts) or len({len(index) for index in parts}) > 1:
            raise InputError(f'In {path.name} the columns of "{name}" do not make up a whole array.')
        stack = np.stack([parts[index] for index in sorted(parts)], axis=-1)
        values[name] = stack.reshape(*stack.shape[:2], *shape)
    diverging = [values.pop(name) for name in _DIVERGING if name in values]
    kept = {name: value for name, value in values.items() if not name.endswith("__")}
    return Draws(kept, diverging[0] if diverging else None)
