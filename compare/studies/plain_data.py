"""The one walker between ``analytic`` setups and plain data.

That data is the study file's ``[model]`` table, and the report's record.
"""

import dataclasses
import inspect
import re
from collections.abc import Iterator, Mapping
from typing import Any

import numpy as np

from analytic.inputs import InputError, refuse_unknown
from analytic.setups import Setup


def built_in_parent(kind: type) -> type[Setup] | None:
    """The class of ``analytic`` that ``kind`` is or reimplements, or ``None`` for a new kind of the user's."""
    return next((parent for parent in kind.__mro__ if _is_built_in(parent)), None)


def _is_built_in(kind: type) -> bool:
    return (
        kind.__module__.startswith("analytic.")
        and not kind.__name__.startswith("_")
        and dataclasses.is_dataclass(kind)
        and not inspect.isabstract(kind)
    )


def type_name(kind: type) -> str:
    """``RationalQuadratic`` is called "rational_quadratic", and ``RBF`` "rbf".

    A user's subclass takes the name of the class that it reimplements, and so is judged against that twin.
    """
    named = built_in_parent(kind) or kind
    return re.sub(r"(?<=[a-z0-9])(?=[A-Z])", "_", named.__name__).lower()


def kinds(base: type[Setup] = Setup) -> dict[str, type[Setup]]:
    """Every public, concrete setup under ``base`` that ``analytic`` defines, by name."""
    return {type_name(kind): kind for kind in _descendants(base) if _is_built_in(kind)}


def _descendants(base: type[Setup]) -> Iterator[type[Setup]]:
    for child in base.__subclasses__():
        yield child
        yield from _descendants(child)


def to_data(value: object) -> Any:
    """A setup as nested dicts, lists and numbers. A user's own function stays as it is."""
    if isinstance(value, Setup):
        return {"type": type_name(type(value)), **to_data(value.arguments())}
    if isinstance(value, Mapping):
        return {key: to_data(item) for key, item in value.items()}
    if isinstance(value, tuple | list):
        return [to_data(item) for item in value]
    return value.tolist() if isinstance(value, np.ndarray | np.generic) else value


def from_data(data: object, place: str = "model") -> Any:
    """The inverse of ``to_data``.

    Raises
    ------
    InputError
        For an unknown type or key, or a missing or bad value. It names the ``place`` in the data.
    """
    if isinstance(data, list):
        nested = any(isinstance(item, Mapping) for item in data)
        return tuple(from_data(item, f"{place}.{i}") for i, item in enumerate(data)) if nested else data
    if not isinstance(data, Mapping):
        return data
    arguments = {key: from_data(item, f"{place}.{key}") for key, item in data.items() if key != "type"}
    if "type" not in data:
        return arguments
    known = kinds()
    refuse_unknown([str(data["type"])], known, f"{place}: unknown type")
    kind = known[data["type"]]
    parameters = inspect.signature(kind).parameters
    refuse_unknown(arguments, parameters, f"{place}: unknown key")
    for name, parameter in parameters.items():
        if parameter.default is parameter.empty and name not in arguments:
            raise InputError(f'{place}: {data["type"]} needs the key "{name}".')
    try:
        return kind(**arguments)
    except InputError as error:
        raise InputError(f"{place}: {error}") from None
