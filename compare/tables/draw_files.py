"""Draws in tables and text files, each format known by what its own specification says it holds."""

import math
import re
from collections.abc import Sequence
from itertools import product
from pathlib import Path

import numpy as np
import pyarrow as pa

from analytic import InputError
from compare.tables.cells import Cells
from compare.tables.columns import Column, Columns, Frame, kind
from compare.tables.sheets import Reading, Sheet, fold
from compare.tables.table_files import read_sheet

_CHAIN = "chain", ".chain", "chain__"
_DRAW = "draw", ".iteration", "iteration", "iter__", "iter", ".draw", "draw__"
_DIVERGING = "divergent__", "diverging"
_APPROXIMATE = {"log_g__", "log_q__", "lp_approx__", ".log_weight"}
"""Columns that only variational, Laplace, Pathfinder and importance-weighted draws have."""
_INDEXED = re.compile(r"(.+?)(?:\[([\d,\s]+)\]|((?:\.\d+)+))")
_CODA_INDEX = re.compile(rb"[A-Za-z]\S*[ \t]+1[ \t]+\d+[ \t]*(?:[\r\n]|$)")
_CODA_CHAIN = re.compile(rb"[ \t]*\d+[ \t]+[-+.\deE]+[ \t]*[\r\n]")
_OPENING_BYTES = 200


def read_chains(paths: Sequence[Path]) -> dict[Path, Columns]:
    """Each file's variables with axes (chain, draw, ...), and "diverging" if it says. Raises unless they are whole."""
    openings = {path: opening(path) for path in paths}
    index = next((path for path in paths if _CODA_INDEX.match(openings[path])), None)
    if [index] == list(paths):
        raise InputError(f"{paths[0].name} is a CODA index. Name the files of its chains too.")
    chains = {}
    for path in paths:
        if _CODA_CHAIN.match(openings[path]):
            chains[path] = _coda(path, index or _index_beside(path))
        elif path != index:
            chains[path] = _table(read_sheet(path, ["lp__", *_CHAIN], Reading()), is_alone=len(paths) == 1)
    return chains


def from_frame(frame: Frame) -> Columns:
    """The same from a data frame with a row for each draw, such as CmdStanPy's ``draws_pd()``."""
    names = list(frame.columns)
    cells = [pa.array(np.asarray(frame[name]), from_pandas=True) for name in names]
    numbers = np.arange(len(cells[0]) if cells else 0)
    return _table(Sheet(source="The frame", names=list(map(str, names)), cells=cells, row_numbers=numbers), True)


def opening(path: Path) -> bytes:
    """A file's first bytes, which tell its format."""
    try:
        with path.open("rb") as file:
            return file.read(_OPENING_BYTES)
    except OSError as error:
        raise InputError(f"{path}: {error.strerror}.") from None


def _index_beside(chain: Path) -> Path:
    """JAGS pairs CODAchain1.txt with CODAindex.txt, WinBUGS coda1.txt with codaIndex.txt, and BUGS a.out with a.ind."""
    stem = re.sub(r"(chain)?\d*$", "", chain.stem)
    for name in (f"{stem}index.txt", f"{stem}Index.txt", f"{chain.stem}.ind"):
        if chain.with_name(name).is_file():
            return chain.with_name(name)
    raise InputError(f"{chain.name} is a CODA chain. Name its index file too.")


def _coda(path: Path, index: Path) -> Columns:
    """Each variable's draws end to end, and an index with the first and last line of each."""
    try:
        values = np.loadtxt(path, usecols=1, ndmin=1)
        lines = {name: (int(first), int(last)) for name, first, last in np.loadtxt(index, dtype=str, ndmin=2)}
    except ValueError as error:
        raise InputError(f"{path.name} and {index.name} cannot be read as CODA files: {error}") from None
    if (listed := max(last for _, last in lines.values())) != len(values):
        raise InputError(f"{path.name} has {len(values):,} lines where {index.name} lists {listed:,}. Is it whole?")
    return _gathered({str(name): values[None, first - 1 : last] for name, (first, last) in lines.items()})


def _table(sheet: Sheet, is_alone: bool) -> Columns:
    """Rows that a column assigns to chains, or else one chain as Stan writes it."""
    settings = dict(re.findall(r"^#\s*(\w+) ?= ?(\w+)", sheet.preamble, re.MULTILINE))
    rstan_title = re.search("Point Estimate Generated|Variational Bayes", sheet.preamble)
    is_stan = "lp__" in sheet.names or "stan_version_major" in settings
    if rstan_title or _APPROXIMATE & set(sheet.names) or (is_stan and settings.get("method", "sample") != "sample"):
        raise InputError(
            f"{sheet.source} is the output of an optimiser, an approximation or a reweighting. These are not MCMC "
            "draws: run a sampler, such as Stan's method=sample."
        )
    cells, folded = Cells(sheet, Reading()), [fold(name) for name in sheet.names]
    chain, draw = (next((folded.index(name) for name in names if name in folded), None) for names in (_CHAIN, _DRAW))
    if chain is not None and draw is not None:
        rows = _rows_by_chain(cells.typed(chain), cells.typed(draw, "number"), sheet.source)
    elif chain is None and is_stan and (settings or not is_alone):
        rows = _rows_after_warm_up(len(sheet.row_numbers), settings, sheet.source)
    else:
        raise InputError(
            f'{sheet.source} needs columns called "chain" and "draw", unless it is one chain with the comments that '
            f"Stan wrote. It has {', '.join(sheet.names[:20])}."
        )
    columns = {}
    for i, name in enumerate(sheet.names):
        if name and folded[i] not in _CHAIN + _DRAW:
            column = cells.typed(i if name not in columns else sheet.find(name))  # Refuses a repeated name.
            if name in _DIVERGING and kind(column) == "text":
                column = np.array([cell.lower() == "true" for cell in column], dtype=np.float64)
            if kind(column) == "number":
                columns[name] = column[rows]
    return _gathered(columns)


def _rows_by_chain(chain: Column, draw: Column, source: str) -> Column:
    """The position of each draw's row, with axes (chain, draw)."""
    _, codes, lengths = np.unique(chain, return_inverse=True, return_counts=True)
    if len(set(lengths)) != 1:
        raise InputError(f"In {source} the chains have {lengths.tolist()} draws. Was it cut short? They must match.")
    rows = np.lexsort((draw, codes)).reshape(len(lengths), -1)
    if not (np.diff(draw[rows]) > 0).all():
        raise InputError(f"In {source} a draw's number is missing or repeated within its chain.")
    return rows


def _rows_after_warm_up(count: int, settings: dict[str, str], source: str) -> Column:
    """CmdStan says num_warmup and num_samples. RStan says warmup and iter, which includes the warm-up."""
    sizes = {name: int(value) for name, value in settings.items() if value.isdigit()}
    warm_up, thin = sizes.get("num_warmup", sizes.get("warmup", 0)), sizes.get("thin") or 1
    is_saved = settings.get("save_warmup") in ("1", "true") and settings.get("algorithm") != "fixed_param"
    first = math.ceil(warm_up / thin) if is_saved else 0
    samples = sizes["iter"] - warm_up if "iter" in sizes else sizes.get("num_samples")
    promised = max(count, first + 1) if samples is None else first + math.ceil(samples / thin)
    if count != promised:
        raise InputError(f"{source} has {count:,} rows where its comments promise {promised:,}. Was it cut short?")
    return np.arange(first, count)[None]


def _gathered(columns: Columns) -> Columns:
    """Columns such as beta[1] and beta.2 joined into arrays, where they make up whole ones."""
    groups: dict[str, list[tuple[tuple[int, ...], str]]] = {}
    for name in columns:
        match = _INDEXED.fullmatch(name)
        index = tuple(map(int, re.findall(r"\d+", match[2] or match[3]))) if match else ()
        groups.setdefault(match[1] if match else name, []).append((index, name))
    values = {}
    for variable, members in groups.items():
        indices, names = zip(*sorted(members), strict=True)
        axes = [sorted(set(axis)) for axis in zip(*indices, strict=False)]
        is_whole = len(indices) == math.prod(map(len, axes)) and indices == tuple(product(*axes))
        if is_whole and len({columns[name].shape for name in names}) == 1:
            stack = np.stack([columns[name] for name in names], axis=-1)
            values[variable] = stack.reshape(*stack.shape[:2], *map(len, axes))
        else:
            values |= {name: columns[name] for name in names}
    values = {"diverging" if name in _DIVERGING else name: value for name, value in values.items()}
    return {name: _typed(value) for name, value in values.items() if not name.endswith("__")}


def _typed(draws: Column) -> Column:
    """Text has no types, and CmdStanPy writes an integer as 3.0, so whole numbers throughout are integers."""
    is_whole = (draws == draws.round()).all() and (np.abs(draws) < 2**53).all()
    return draws.astype(np.int64) if is_whole else draws
