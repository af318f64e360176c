"""Functions whose arguments are named after a model's variables, as a claim's must be."""

import inspect
from collections.abc import Callable, Mapping, Sequence

from numpy.typing import ArrayLike

from analytic.inputs import InputError


class _Argument(inspect.Parameter):
    """One with any name. A PyMC variable can be called "lambda" or "noise sd", which ``inspect`` refuses."""

    def __init__(self, name: str) -> None:
        super().__init__("variable", inspect.Parameter.POSITIONAL_OR_KEYWORD)
        self._variable = name

    @property
    def name(self) -> str:
        return self._variable


class OfVariables:
    """A function from some variables, by name, to a distribution."""

    def __init__(
        self, description: str, arguments: Sequence[str], body: Callable[[Mapping[str, ArrayLike]], object]
    ) -> None:
        self._description, self._arguments, self._body = description, list(arguments), body

    @property
    def __signature__(self) -> inspect.Signature:
        return inspect.Signature([_Argument(name) for name in self._arguments])

    def __call__(self, *values: ArrayLike, **named: ArrayLike) -> object:
        given = dict(zip(self._arguments, values, strict=False)) | named
        if len(values) + len(named) != len(self._arguments) or given.keys() != set(self._arguments):
            wanted = ", ".join(self._arguments) or "no arguments"
            raise InputError(f"{self._description} takes {wanted}, but got {', '.join(given) or 'none'}.")
        return self._body(given)

    def __repr__(self) -> str:
        return f"<{self._description}: a function of {', '.join(self._arguments) or 'nothing'}>"
