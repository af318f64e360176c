"""Draws as people hand them in, brought to axes (chain, draw, ...) without guessing."""

import math
import os
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from analytic.inputs import Array, InputError, finite, floats, refuse_unknown
from compare.claims.adapters import as_law, has_only_a_density, is_distribution

_HOW = "Draws need the axes (chain, draw, ...). For one chain pass draws[None]; for (draw, chain, ...), swap the two."


@dataclass(frozen=True)
class Draws:
    values: dict[str, Array]
    diverging: Array | None = None
    is_labelled: bool = True
    """Whether the source itself says which axis is the chain."""

    def shapes(self, claim: Mapping[str, Any]) -> dict[str, tuple[int, ...]]:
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


def as_draws(source: Any, wanted: Sequence[str] | None, names: Mapping[str, str] | None = None) -> Draws:
    """The ``wanted`` variables, or all. ``names`` gives some of them another name in the source, or several
    names with commas between, whose components are then joined."""
    found = _unpack(source, wanted)
    values = {name: value for name, value in found.values.items() if wanted is None or name in wanted}
    for name, theirs in (names or {}).items():
        parts = [theirs] if theirs in found.values else [part.strip() for part in theirs.split(",")]
        refuse_unknown(parts, found.values, "The draws have no variable")
        arrays = [floats(found.values[part], part) for part in parts]
        values[name] = arrays[0] if len(arrays) == 1 else np.dstack([a.reshape(*a.shape[:2], -1) for a in arrays])
    refuse_unknown([name for name in wanted or () if name not in values], found.values, "The draws have no variable")
    arrays_by_name = {name: floats(value, f'The draws of "{name}"') for name, value in values.items()}
    return Draws(arrays_by_name, found.diverging, found.is_labelled)


def _unpack(source: Any, wanted: Sequence[str] | None) -> Draws:
    if isinstance(source, Draws):
        return source
    paths = source if isinstance(source, list | tuple) and source else [source]
    if all(isinstance(path, str | os.PathLike) for path in paths):
        from compare.tables.draw_files import read_draws

        return read_draws([Path(path) for path in paths])
    if hasattr(source, "posterior") or hasattr(source, "dims"):
        return from_arviz(source, wanted[0] if wanted else "x")
    if isinstance(source, Mapping):
        labelled = all(hasattr(value, "dims") for value in source.values())
        values = {name: _chain_first(v, name) if hasattr(v, "dims") else v for name, v in source.items()}
        return Draws(values, is_labelled=labelled)
    if hasattr(source, "columns") or len(wanted or "x") > 1:
        raise InputError(f"Pass the draws as a dict with an array for each variable, or as ArviZ data. {_HOW}")
    return Draws({(wanted or "x")[0]: source}, is_labelled=False)


def from_arviz(data: Any, name_if_single: str = "x") -> Draws:
    """A DataTree or InferenceData, its posterior group, or one variable of that."""
    posterior = getattr(data, "posterior", data)
    variables = getattr(posterior, "data_vars", {name_if_single: posterior})
    if not len(variables):
        raise InputError('The draws have no "posterior" group.')
    diverging = getattr(getattr(data, "sample_stats", None), "diverging", None)
    values = {str(name): _chain_first(value, name) for name, value in variables.items()}
    return Draws(values, None if diverging is None else _chain_first(diverging, "diverging"))


def _chain_first(variable: Any, name: str) -> Array:
    if not {"chain", "draw"} <= set(variable.dims):
        raise InputError(f'"{name}" has the dimensions {variable.dims}. It needs ones called "chain" and "draw".')
    return np.asarray(variable.transpose("chain", "draw", ...).values)
