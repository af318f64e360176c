"""Draws as people hand them in, brought to axes (chain, draw, ...) without guessing."""

import math
import os
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from itertools import product
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple, cast

import numpy as np
from numpy.typing import ArrayLike

from analytic.inputs import Array, InputError, finite, floats, refuse_unknown
from compare.claims.adapters import as_law, has_only_a_density, is_distribution
from compare.tables.columns import Columns, has_names

if TYPE_CHECKING:
    import xarray as xr

_HOW = "Draws need the axes (chain, draw, ...). For one chain pass draws[None]; for (draw, chain, ...), swap the two."


@dataclass(frozen=True)
class Draws:
    """Draws by variable, as float64 with axes (chain, draw, ...)."""

    values: dict[str, Array]
    diverging: Array | None = None
    is_labelled: bool = True
    """Whether the source itself says which axis is the chain."""
    integers: frozenset[str] = frozenset()
    """The variables that were handed in as integers or booleans."""
    labels: Mapping[str, list[str]] = field(default_factory=dict)
    """For a variable with named coordinates, its components in row-major order, as in "b[age]"."""

    def shapes(self, claim: Mapping[str, object]) -> dict[str, tuple[int, ...]]:
        """The shape of one draw of each claimed variable. Raises if the draws cannot be of this claim."""
        refuse_unknown(claim, self.values, "The draws have no variable")
        for name, part in claim.items():
            shape = self.values[name].shape
            size = as_law(part, name).size if is_distribution(part) and not has_only_a_density(part) else None
            if len(shape) < 2 or size not in (None, math.prod(shape[2:])):
                wanted = "" if size is None else f", and its claim has {size} component{'s' * (size > 1)}"
                raise InputError(f'The draws of "{name}" have shape {shape}{wanted}. {_HOW}')
            if shape[0] > shape[1] and not self.is_labelled:
                raise InputError(
                    f'The draws of "{name}" have shape {shape}, which means {shape[0]:,} chains of {shape[1]}. {_HOW} '
                    "If there really are more chains than draws, pass ArviZ data."
                )
            if not math.prod(shape):
                raise InputError(f'There are no draws of "{name}".')
            finite(self.values[name], f"The draw {name}")
        layouts = {name: self.values[name].shape[:2] for name in claim}
        if len(set(layouts.values())) > 1:
            raise InputError(f"The variables differ in their numbers of chains and draws: {layouts}.")
        return {name: self.values[name].shape[2:] for name in claim}


def as_draws(source: object, wanted: Sequence[str] | None, names: Mapping[str, str] | None = None) -> Draws:
    """Bring draws of any form to one.

    Parameters
    ----------
    source
        A dict of arrays (NumPy's, JAX's or any that NumPy converts), one array, ArviZ data, a data frame with
        columns for the chain and the draw, or the paths of files.
    wanted
        The variables to keep, or ``None`` for all.
    names
        For some of them, their name in the source; or several with commas between, whose components are joined.

    Returns
    -------
    Draws
        Under the wanted names.

    Raises
    ------
    InputError
        If a variable is absent or holds no numbers, or a file is cut short or is not MCMC output.

    Examples
    --------
    >>> draws = as_draws({"count": [[3, 1, 4], [1, 5, 9]]}, ["k"], {"k": "count"})
    >>> draws.values["k"].shape, set(draws.integers)
    ((2, 3), {'k'})
    """
    if isinstance(source, Draws) and wanted is None and not names:
        return source
    found = _unpack(source, wanted)
    sources = {name: [name] for name in found.arrays if wanted is None or name in wanted}
    for name, theirs in (names or {}).items():
        sources[name] = [theirs] if theirs in found.arrays else [part.strip() for part in theirs.split(",")]
    refuse_unknown([name for name in wanted or () if name not in sources], found.arrays, "The draws have no variable")
    values, integers, labels = {}, set(), {}
    for name, parts in sources.items():
        refuse_unknown(parts, found.arrays, "The draws have no variable")
        arrays = [floats(found.arrays[part], f'The draws of "{part}"') for part in parts]
        if len({array.shape[:2] for array in arrays}) > 1:
            raise InputError(f"{' and '.join(parts)} differ in their numbers of chains and draws.")
        values[name] = arrays[0] if len(arrays) == 1 else np.dstack([a.reshape(*a.shape[:2], -1) for a in arrays])
        if all(np.asarray(found.arrays[part]).dtype.kind in "biu" for part in parts):
            integers.add(name)
        if len(parts) == 1 and parts[0] in found.coordinates:
            labels[name] = [f"{name}[{component}]" for component in found.coordinates[parts[0]]]
    return Draws(values, found.diverging, found.is_labelled, frozenset(integers), labels)


def from_arviz(data: object, name_if_single: str = "x") -> Draws:
    """A DataTree or InferenceData, its posterior group, or one variable of that."""
    return as_draws(_labelled(data, name_if_single), None)


class _Source(NamedTuple):
    """Variables as they came, with the chain's axis first."""

    arrays: Mapping[str, ArrayLike]
    diverging: Array | None = None
    is_labelled: bool = True
    coordinates: Mapping[str, list[str]] = {}


def _unpack(source: object, wanted: Sequence[str] | None) -> _Source:
    single = wanted[0] if wanted else "x"
    if isinstance(source, _Source):
        return source
    if isinstance(source, Draws):
        arrays = {name: v.astype(np.int64) if name in source.integers else v for name, v in source.values.items()}
        return _Source(arrays, source.diverging, source.is_labelled)
    items = source if isinstance(source, list | tuple) else [source]
    paths = [Path(item) for item in items if isinstance(item, str | os.PathLike)]
    if paths and len(paths) == len(items):
        return _files(paths)
    if hasattr(source, "posterior") or hasattr(source, "dims"):
        return _labelled(source, single)
    if isinstance(source, Mapping):
        labelled = {name: value for name, value in source.items() if hasattr(value, "dims")}
        found = _variables(labelled)
        return found._replace(arrays={**source, **found.arrays}, is_labelled=len(labelled) == len(source))
    if has_names(source) and not isinstance(source, Mapping):
        from compare.tables.draw_files import from_frame  # Imports Arrow.

        return _columns(from_frame(source))
    if wanted and len(wanted) > 1:
        raise InputError(f"Pass the draws as a dict with an array for each variable, or as ArviZ data. {_HOW}")
    return _Source({single: cast(ArrayLike, source)}, is_labelled=False)


def _columns(columns: Columns) -> _Source:
    return _Source({name: value for name, value in columns.items() if name != "diverging"}, columns.get("diverging"))


def _files(paths: Sequence[Path]) -> _Source:
    """The chains of all the files, one after another."""
    from compare.tables.draw_files import opening, read_chains  # Imports Arrow.

    if len({path.resolve() for path in paths}) < len(paths):
        raise InputError("A file of draws is named twice.")
    netcdf = [path for path in paths if opening(path).startswith((b"\x89HDF", b"CDF")) or path.suffix == ".nc"]
    parts = {path: _netcdf(path, has_groups=not opening(path).startswith(b"CDF")) for path in netcdf}
    parts |= {path: _columns(found) for path, found in read_chains([p for p in paths if p not in netcdf]).items()}
    layouts = {path: {name: np.shape(v)[1:] for name, v in part.arrays.items()} for path, part in parts.items()}
    first, *others = parts
    for path in others:
        if layouts[path] != layouts[first]:
            raise InputError(f"{path.name} differs from {first.name} in its variables or its number of draws.")
    arrays = {name: np.concatenate([part.arrays[name] for part in parts.values()]) for name in layouts[first]}
    known = [part.diverging for part in parts.values() if part.diverging is not None]
    return parts[first]._replace(arrays=arrays, diverging=np.concatenate(known) if len(known) == len(parts) else None)


def _netcdf(path: Path, has_groups: bool) -> _Source:
    import xarray as xr

    try:
        with xr.open_datatree(path, engine="h5netcdf") if has_groups else xr.open_dataset(path, engine="scipy") as data:
            return _labelled(data, "x")
    except InputError as error:
        raise InputError(f"{path.name}: {error}") from None
    except (OSError, ValueError, RuntimeError, LookupError, TypeError) as error:
        raise InputError(f"{path.name} is not a whole netCDF file. It may have been cut short ({error}).") from None


def _labelled(data: object, name_if_single: str) -> _Source:
    posterior = getattr(data, "posterior", data)
    variables = dict(getattr(posterior, "data_vars", {name_if_single: posterior}))
    if not variables:
        raise InputError('The draws have no "posterior" group.')
    diverging = getattr(getattr(data, "sample_stats", posterior), "diverging", None)
    found = _variables(variables)
    return found if diverging is None else found._replace(diverging=_chain_first(diverging, "diverging").values)


def _variables(variables: Mapping[str, "xr.DataArray"]) -> _Source:
    arrays, coordinates = {}, {}
    for name, variable in variables.items():
        ordered = _chain_first(variable, name)
        arrays[str(name)] = ordered.values
        axes = [ordered[dimension].values.tolist() for dimension in ordered.dims[2:]]
        if any(axis != list(range(len(axis))) for axis in axes):
            coordinates[str(name)] = [", ".join(map(str, component)) for component in product(*axes)]
    return _Source(arrays, coordinates=coordinates)


def _chain_first(variable: "xr.DataArray", name: str) -> "xr.DataArray":
    if not {"chain", "draw"} <= set(variable.dims):
        raise InputError(f'"{name}" has the dimensions {variable.dims}. It needs ones called "chain" and "draw".')
    return variable.transpose("chain", "draw", ...)
