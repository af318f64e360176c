"""Batches of points: for each variable, an array with a row for each point."""

from collections.abc import Sequence

import numpy as np
from numpy.typing import ArrayLike, NDArray

from analytic.inputs import Array
from compare.claims.claim import Values

Indices = NDArray[np.intp]


def count_points(values: Values) -> int:
    """How many points there are."""
    return len(next(iter(values.values())))


def joined(*batches: Values) -> Values:
    """The points of all ``batches``, in order."""
    return {name: np.vstack([batch[name] for batch in batches]) for name in batches[0]}


def selected(values: Values, which: ArrayLike | slice) -> Values:
    """The points that an index or a mask picks."""
    index = which if isinstance(which, slice) else np.asarray(which)
    return {name: value[index] for name, value in values.items()}


def repeated(point: Values, count: int) -> Values:
    """One point ``count`` times, as read-only views."""
    return {name: np.broadcast_to(value, (count, value.shape[1])) for name, value in point.items()}


def side_by_side(values: Values, names: Sequence[str]) -> Array:
    """The components of these variables as the columns of one array."""
    return np.hstack([values[name] for name in names])


def split(rows: Array, names: Sequence[str], like: Values) -> Values:
    """The reverse of ``side_by_side``. Each variable takes as many columns as it has in ``like``."""
    ends = np.cumsum([like[name].shape[1] for name in names])
    return dict(zip(names, np.split(rows, ends[:-1], axis=1), strict=True))


def described(point: Values) -> str:
    """One point in words, with long arrays abridged."""
    with np.printoptions(precision=4, threshold=6, edgeitems=2, linewidth=200):
        texts = {name: f"{value[0, 0]:.6g}" if value.size == 1 else str(value[0]) for name, value in point.items()}
    return ", ".join(f"{name} = {text}" for name, text in texts.items())
