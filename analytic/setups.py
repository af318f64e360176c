"""The base of everything that describes a problem: models, bases, kernels and priors."""

import dataclasses
from collections.abc import Callable
from typing import Any, ClassVar, Self

import numpy as np
from numpy.typing import ArrayLike

from analytic.inputs import Array, InputError


class Setup:
    """An immutable description whose constructor arguments say everything about it.

    Subclasses are ``@dataclass(frozen=True, kw_only=True, eq=False)``. Their ``init`` fields hold numbers,
    text, arrays, other setups, and tuples or dicts of those, so that one generic walker can turn any of
    them into plain data and back.
    """

    __dataclass_fields__: ClassVar[dict[str, Any]]

    formula: ClassVar[str] = ""
    """What this stands for, in LaTeX, one equation a line."""

    def arguments(self) -> dict[str, Any]:
        """The constructor arguments that rebuild this setup, less those that are ``None``."""
        given = ((field.name, getattr(self, field.name)) for field in dataclasses.fields(self) if field.init)
        return {name: value for name, value in given if value is not None}

    def replace(self, **changes: Any) -> Self:
        """A copy with some arguments changed."""
        return type(self)(**self.arguments() | changes)

    def _settle(self, name: str, check: Callable[[ArrayLike, str], Array], *, max_ndim: int = 0) -> None:
        """Check a field in ``__post_init__`` and keep it as a float or as a private, read-only array."""
        value = np.array(check(getattr(self, name), name))
        if value.ndim > max_ndim:
            allowed = ("one number", "a number or a list", "a list or a matrix")[max_ndim]
            raise InputError(f"{name} must be {allowed}, but has shape {value.shape}.")
        value.flags.writeable = False
        object.__setattr__(self, name, value if value.ndim else float(value))

    def __eq__(self, other: object) -> bool:
        return isinstance(other, type(self)) and _same(self.arguments(), other.arguments())

    def __hash__(self) -> int:
        return hash(type(self))


def _same(left: Any, right: Any) -> bool:
    if isinstance(left, dict) and isinstance(right, dict):
        return left.keys() == right.keys() and all(_same(left[key], right[key]) for key in left)
    if isinstance(left, np.ndarray) or isinstance(right, np.ndarray):
        return np.array_equal(left, right)
    return bool(left == right)
