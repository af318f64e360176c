"""Conversion of what users pass into checked float64 arrays.

Each function raises ``InputError`` for a value that does not qualify, and calls it by ``name`` in the message.
"""

import difflib
from collections.abc import Iterable
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import ArrayLike, NDArray

Array: TypeAlias = NDArray[np.float64]

SciPyDistribution: TypeAlias = Any
"""A frozen distribution from ``scipy.stats``, which has no public type."""

EPSILON = float(np.finfo(np.float64).eps)
"""The relative spacing of float64 numbers."""

_MOST_CHOICES_LISTED = 30


class InputError(ValueError):
    """Input that cannot be used. The message names the thing, the place and the way out."""


class ImproperError(InputError):
    """The quantity asked for does not exist, because a distribution cannot be normalised."""


class SingularError(InputError):
    """A matrix that must be inverted is singular to rounding."""


def floats(value: ArrayLike, name: str) -> Array:
    """``value`` as float64, without a copy where it already is. NaN and infinity pass."""
    if type(value) is np.ndarray and value.dtype == np.float64:
        return value
    if np.ma.is_masked(value):
        raise InputError(f"{name} has masked entries. Drop those rows or fill them in.")
    try:
        array = np.asarray(value)
        if array.dtype.kind in "cmM":
            raise TypeError(f"its type is {array.dtype}")
        return array.astype(np.float64, copy=False)
    except (TypeError, ValueError) as error:
        raise InputError(f"{name} must hold real numbers only ({error}).") from None


def finite(value: ArrayLike, name: str) -> Array:
    """``value`` as float64, refusing NaN and infinity by position."""
    array = floats(value, name)
    if not np.isfinite(array).all():
        index = tuple(int(i) for i in np.argwhere(~np.isfinite(array))[0])
        place = f"{name}[{', '.join(map(str, index))}]" if index else name
        found = "NaN" if np.isnan(array[index]) else "infinite"
        raise InputError(f"{place} is {found}. Every value must be a finite number.")
    return array


def positive(value: ArrayLike, name: str) -> Array:
    """``value`` as float64, every entry finite and above zero."""
    array = finite(value, name)
    if (array <= 0).any():
        raise InputError(f"{name} must be positive, but got {array.min():g}.")
    return array


def whole(value: object, name: str, least: int, most: int | None = None) -> int:
    """``value`` as an integer that is at least ``least``, and at most ``most``."""
    if isinstance(value, bool) or not isinstance(value, int | np.integer) or value < least:
        raise InputError(f"{name} must be a whole number, {least} or more, but got {value!r}.")
    if most is not None and value > most:
        raise InputError(f"{name} is {value:,}, and the limit is {most:,}.")
    return int(value)


def per_column(value: ArrayLike, x: Array, name: str) -> Array:
    """``value``, checked to be one number or one for each column of ``x``."""
    array = np.asarray(value, dtype=np.float64)
    if array.size not in (1, x.shape[1]):
        raise InputError(f"{name} has {array.size} entries but x has {x.shape[1]} columns.")
    return array


def rows(x: ArrayLike, name: str = "x") -> Array:
    """Inputs as an (n, d) matrix: rows are observations, and a 1-D ``x`` is one column."""
    array = finite(x, name)
    if array.ndim > 2:
        raise InputError(f"{name} has shape {array.shape}. Pass one row for each observation.")
    return array if array.ndim == 2 else array.reshape(-1, 1)


def targets(y: ArrayLike, count: int) -> Array:
    """Targets as a vector of length ``count``; a single column counts as a vector."""
    array = finite(y, "y")
    if array.ndim > 2 or (array.ndim == 2 and array.shape[1] != 1):
        raise InputError(f"y has shape {array.shape}. Pass one target for each row.")
    if array.size != count:
        raise InputError(f"x has {count} rows but y has {array.size} values. They must match.")
    return array.reshape(-1)


def row_noise(noise_sd: ArrayLike, count: int) -> Array:
    """A noise sd for each of ``count`` rows, from one number or from one for each."""
    if type(noise_sd) is float and 0 < noise_sd < np.inf:
        return np.broadcast_to(noise_sd, count)
    array = positive(noise_sd, "noise_sd")
    if array.ndim and array.shape not in ((count,), (count, 1)):
        raise InputError(f"noise_sd has shape {array.shape} for {count} rows. Pass one number, or one a row.")
    return np.broadcast_to(array.reshape(-1), count)


def data(x: ArrayLike, y: ArrayLike, noise_sd: ArrayLike) -> tuple[Array, Array, Array]:
    """Inputs, targets and each row's noise sd, checked against each other."""
    inputs = rows(x)
    return inputs, targets(y, len(inputs)), row_noise(noise_sd, len(inputs))


def refuse_unknown(given: Iterable[str], known: Iterable[str], complaint: str) -> None:
    """Raise for the first of ``given`` that is not ``known``, offering the nearest name or the choices."""
    choices = list(known)
    for name in given:
        if name not in choices:
            nearest = difflib.get_close_matches(name, choices, n=1)
            listed = ", ".join(choices[:_MOST_CHOICES_LISTED]) + (", …" if len(choices) > _MOST_CHOICES_LISTED else "")
            hint = f'Did you mean "{nearest[0]}"?' if nearest else f"The choices are: {listed}."
            raise InputError(f'{complaint} "{name}". {hint}')
