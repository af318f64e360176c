"""The base of everything that describes a problem: models, bases, kernels and priors."""

import dataclasses
from collections.abc import Callable, Iterator, Mapping
from functools import cache
from typing import Any, ClassVar, Self, TypeAlias

import numpy as np
from numpy.typing import ArrayLike

from analytic.inputs import Array, InputError, finite, refuse_unknown

Argument: TypeAlias = Any
"""What a path leads to. Only the caller, who chose the path, knows its type."""


class Setup:
    """An immutable description whose constructor arguments say everything about it.

    Subclasses are ``@dataclass(frozen=True, kw_only=True, eq=False)``. Their ``init`` fields hold numbers,
    text, arrays, other setups, and tuples or dicts of those, so that one generic walker can turn any of
    them into plain data and back.
    """

    __dataclass_fields__: ClassVar[dict[str, Argument]]

    formula: ClassVar[str] = ""
    """What this stands for, in LaTeX, one equation a line."""

    def arguments(self) -> dict[str, Argument]:
        """The constructor arguments that rebuild this setup, less those that are ``None``."""
        kind: type = type(self)
        return {name: value for name in _argument_names(kind) if (value := getattr(self, name)) is not None}

    def replace(self, **changes: object) -> Self:
        """A copy with some arguments changed.

        Parameters
        ----------
        **changes
            The new arguments, as the constructor takes them.
        """
        return type(self)(**self.arguments() | changes)

    def parts(self) -> Iterator["Setup"]:
        """This setup and every setup inside it, outermost first. Their ``formula`` lines state the whole."""
        yield self
        for value in self.arguments().values():
            members = tuple(value.values()) if isinstance(value, Mapping) else value
            for member in members if isinstance(members, tuple) else [members]:
                if isinstance(member, Setup):
                    yield from member.parts()

    def value_at(self, path: str) -> Argument:
        """The argument at a dotted path.

        Parameters
        ----------
        path
            Such as "noise_sd" or "kernel.terms.0.lengthscale".

        Raises
        ------
        InputError
            If the path names nothing.
        """
        value: Argument = self
        for step in path.split("."):
            choices = _children(value)
            if step not in choices:
                raise InputError(f'"{path}" names nothing: in place of "{step}" choose from {list(choices)}.')
            value = choices[step]
        return value

    def with_values(self, values: Mapping[str, object]) -> Self:
        """A copy with the arguments at some dotted paths changed.

        Parameters
        ----------
        values
            The new values, by path.

        Raises
        ------
        InputError
            If a path names nothing, or a value is not valid there.

        Examples
        --------
        >>> from analytic import kernels
        >>> (kernels.RBF() + kernels.Constant()).with_values({"terms.0.lengthscale": 2.0}).terms[0]
        RBF(amplitude=1.0, lengthscale=2.0)
        """
        changed: Self = _with_values(self, values)
        return changed

    def _settle(self, name: str, check: Callable[[ArrayLike, str], Array], *, max_ndim: int = 0) -> None:
        """Check a field in ``__post_init__`` and keep it as a float or as a private, read-only array."""
        given = getattr(self, name)
        if type(given) is float and (0 < given < np.inf or (check is finite and given == 0)):
            return  # Passes every check; tuning builds thousands of setups.
        value = np.array(check(given, name))
        if value.ndim > max_ndim:
            allowed = ("one number", "a number or a list", "a list or a matrix")[max_ndim]
            raise InputError(f"{name} must be {allowed}, but has shape {value.shape}.")
        value.flags.writeable = False
        object.__setattr__(self, name, value if value.ndim else float(value))

    def __eq__(self, other: object) -> bool:
        return isinstance(other, type(self)) and _same(self.arguments(), other.arguments())

    def __hash__(self) -> int:
        return hash(type(self))


@cache
def _argument_names(kind: type[Setup]) -> tuple[str, ...]:
    return tuple(field.name for field in dataclasses.fields(kind) if field.init)


def _children(value: object) -> dict[str, Argument]:
    if isinstance(value, Setup):
        return value.arguments()
    return {str(i): item for i, item in enumerate(value)} if isinstance(value, tuple | np.ndarray) else {}


def _with_values(parent: object, values: Mapping[str, object]) -> Argument:
    if "" in values:
        return values[""]
    below: dict[str, dict[str, object]] = {}
    for path, value in values.items():
        step, _, rest = path.partition(".")
        below.setdefault(step, {})[rest] = value
    children = _children(parent)
    refuse_unknown(below, children, "There is no argument")
    children |= {step: _with_values(children[step], changes) for step, changes in below.items()}
    return type(parent)(**children) if isinstance(parent, Setup) else tuple(children.values())


def require(value: object, kind: type, name: str, example: str) -> None:
    """Refuse an argument of the wrong kind."""
    if not isinstance(value, kind):
        raise InputError(f"{name} must be a {kind.__name__}, such as {example}, but got {value!r}.")


def _same(left: Argument, right: Argument) -> bool:
    if isinstance(left, dict) and isinstance(right, dict):
        return left.keys() == right.keys() and all(_same(left[key], right[key]) for key in left)
    if isinstance(left, np.ndarray) or isinstance(right, np.ndarray):
        return np.array_equal(left, right)
    return bool(left == right)
