"""Numbers computed from simulated data alone. Any such numbers give a valid test; good ones give it power."""

from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import fields, is_dataclass
from itertools import combinations, islice
from types import SimpleNamespace

import numpy as np

from analytic.inputs import Array

_MAX_ARRAYS = 8
_MAX_COLUMNS = 6  # Of each array, for means, sds and products.


def numeric_arrays(data: object) -> list[Array]:
    """Copies of the arrays of numbers in ``data``, each with a row for each observation."""
    if isinstance(data, np.ndarray) and data.dtype == np.float64 and data.ndim and data.size:
        return [data.reshape(len(data), -1).copy()]  # The usual case, which can cost less than the user's step.
    return list(islice(_arrays(data), _MAX_ARRAYS))


def _arrays(data: object) -> Iterator[Array]:
    if isinstance(data, SimpleNamespace):
        data = vars(data)
    elif is_dataclass(data):
        data = {field.name: getattr(data, field.name) for field in fields(data)}
    if isinstance(data, Mapping | tuple):
        for part in data.values() if isinstance(data, Mapping) else data:
            yield from _arrays(part)
        return
    try:
        array = np.array(data, dtype=np.float64, ndmin=1)
    except (TypeError, ValueError):
        # A list of groups of unequal sizes has summaries. Text and other objects have none.
        yield from _arrays(tuple(data)) if isinstance(data, list) else ()
        return
    if array.size:
        yield array.reshape(len(array), -1)


def summarise(data_sets: Sequence[list[Array]], entries: int) -> Array:
    """A row for each data set: products of arrays that share their rows, column means and sds, then the entries.

    Parameters
    ----------
    data_sets
        The ``numeric_arrays`` of each.
    entries
        How many of each array's own entries to include.
    """
    alike = defaultdict(list)
    for index, arrays in enumerate(data_sets):
        alike[tuple(array.shape for array in arrays)].append(index)
    blocks = []
    for indices in alike.values():
        stacks = [np.array(arrays) for arrays in zip(*(data_sets[index] for index in indices), strict=True)]
        blocks.append(_summaries(stacks, len(indices), entries))
    order = np.argsort(np.concatenate(list(alike.values())))
    return np.nan_to_num(stacked(blocks)[order])


def _summaries(stacks: list[Array], count: int, entries: int) -> Array:
    """Each stack has the axes (data set, row, column)."""
    narrow = [np.nan_to_num(stack[:, :, :_MAX_COLUMNS]) for stack in stacks]
    with np.errstate(all="ignore"):
        products = [a.mT @ b for a, b in combinations(narrow, 2) if a.shape[1] == b.shape[1]]
        moments = [moment for stack in narrow for moment in (stack.mean(axis=1), stack.std(axis=1))]
    sizes = [np.full(count, stack.shape[1]) for stack in stacks]
    own = [stack.reshape(count, -1)[:, :entries] for stack in stacks]
    return np.hstack([np.zeros((count, 0)), *(part.reshape(count, -1) for part in products + moments + sizes + own)])


def with_width(summaries: Array, width: int) -> Array:
    """Cut, or padded with zeros: data sets may differ in size."""
    if summaries.shape[1] >= width:
        return summaries[:, :width]
    return np.pad(summaries, [(0, 0), (0, width - summaries.shape[1])])


def stacked(blocks: Sequence[Array]) -> Array:
    """The rows of several blocks of summaries."""
    width = max(block.shape[1] for block in blocks)
    return np.vstack([with_width(block, width) for block in blocks])
