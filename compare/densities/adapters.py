"""From whatever a user passes as a model to a log density."""

import inspect
from collections.abc import Callable, Mapping, Sequence
from typing import TYPE_CHECKING, TypeAlias

import numpy as np
from numpy.typing import ArrayLike

from analytic.inputs import InputError, finite, refuse_unknown
from compare.claims.adapters import is_distribution, parameters
from compare.claims.claim import Values
from compare.densities.function import FunctionDensity
from compare.densities.log_density import LogDensity
from compare.densities.shapes import Example, examples_from
from compare.densities.variables import Variable, space_of

if TYPE_CHECKING:
    import pymc as pm

ModelLike: TypeAlias = "pm.Model | Callable[..., object] | LogDensity"
"""A PyMC model, or a function that takes the variables by keyword and returns the log joint."""

_FIRST_GUESS = 0.5  # It is inside the support of a mean, of a scale and of a probability.


def as_log_density(
    model: ModelLike, start: Mapping[str, ArrayLike] | None = None, claimed: object = None
) -> LogDensity:
    """The model as the checks see it.

    Parameters
    ----------
    model
        A PyMC model, or a function of the variables that returns the log joint. Arguments of the function that have
        defaults are constants, unless they are in ``start`` or ``claimed``.
    start
        Values inside the support for some or all of the variables. For a function they also say what each variable
        is: its shape; whole numbers if its type is an integer; shares if it sums to one; a positive definite matrix.
    claimed
        A claim, or conditionals by the names of their variables. They say the same of a function's variables.
        A variable of which neither speaks is one real number.

    Raises
    ------
    InputError
        If ``model`` is neither of the two, or ``start`` does not fit it.
    """
    if isinstance(model, LogDensity):
        return model
    if _is_pymc(model):
        from compare.densities.pymc_model import PyMCDensity

        return PyMCDensity(model, start or {})
    if not callable(model):
        raise InputError(f"model must be a pymc.Model, or a function that returns the log joint, but got {model!r}.")
    parts = _by_names(claimed, parameters(model))
    names = _variable_names(model, [*(name for key in parts for name in key), *(start or {})])
    refuse_unknown(start or {}, names, "start holds the unknown variable")
    given = {name: _example(name, value) for name, value in (start or {}).items()}
    examples = examples_from(parts, given)
    examples = {name: examples.get(name) or _example(name, _FIRST_GUESS) for name in names}
    point: Values = {name: example.value.reshape(1, -1) for name, example in examples.items()}
    return FunctionDensity(model, {name: example.variable for name, example in examples.items()}, point)


def _by_names(claimed: object, required: Sequence[str]) -> dict[tuple[str, ...], object]:
    if isinstance(claimed, Mapping):
        return {key if isinstance(key, tuple) else (key,): part for key, part in claimed.items()}
    if callable(claimed) and not is_distribution(claimed):
        return {} if required else {tuple(parameters(claimed)): None}
    return {tuple(required): claimed}


def _is_pymc(model: object) -> bool:
    """Asked by name, so that a plain function never costs the import of PyMC."""
    return any(kind.__name__ == "Model" and kind.__module__.startswith("pymc.") for kind in type(model).__mro__)


def _variable_names(function: Callable[..., object], mentioned: Sequence[str]) -> list[str]:
    signature = inspect.signature(function).parameters
    takes_any = any(parameter.kind is parameter.VAR_KEYWORD for parameter in signature.values())
    names = list(dict.fromkeys([*parameters(function), *(n for n in mentioned if takes_any or n in signature)]))
    if not names:
        raise InputError("The log joint takes no variables. Name them as its arguments, or in start=.")
    return names


def _example(name: str, value: ArrayLike) -> Example:
    array = finite(value, f'start["{name}"]')
    if np.asarray(value).dtype.kind in "biu":
        return Example(Variable(name, array.shape, is_discrete=True), array)
    return Example(Variable(name, array.shape, space_of(array[None])), array)
