"""A plain function of the variables as a log density."""

import contextlib
import inspect
import textwrap
import tokenize
from collections.abc import Callable, Mapping

import numpy as np

from analytic.inputs import Array, InputError
from compare.claims.claim import Values
from compare.claims.laws import Mask, Space
from compare.densities.log_density import LogDensity, Terms
from compare.densities.values import count_points
from compare.densities.variables import Variable

_FAR = 1e4  # How many times further out a function is asked whether it has a bound.
_LEVEL = 1.0  # Nats that a formula may lose over that distance, and still count as not falling.
_OFF_SUPPORT = ArithmeticError, AssertionError, IndexError, ValueError
"""What a formula raises where it does not apply: a log of zero, an indefinite matrix, a label out of range."""


class FunctionDensity(LogDensity):
    """A log joint that is given as a function, which is called once a point.

    Parameters
    ----------
    function
        It takes the variables by keyword, and returns a number or an array of terms to add up.
    variables
        Their shapes and kinds, which a function cannot state.
    start
        A point at which the function can be called.

    Raises
    ------
    InputError
        If the function raises at ``start``.
    """

    def __init__(self, function: Callable[..., object], variables: Mapping[str, Variable], start: Values) -> None:
        self._function, self.variables, self._start = function, variables, start
        try:
            at_start = self._call(start, 0)
        except Exception as error:  # It is the user's function, and a wrong shape can raise anything.
            shapes = ", ".join(f"{name} {variable.shape}" for name, variable in variables.items())
            raise InputError(
                f"The log joint raised {type(error).__name__}: {error}. It was called with the shapes {shapes}. "
                "If those are wrong, or the values impossible, pass start={name: value, ...}."
            ) from error
        if at_start.dtype == np.float32:  # As JAX gives by default.
            self.precision = float(np.finfo(np.float32).eps)
            self.arithmetic_precision = self.precision

    def _call(self, values: Values, index: int) -> Array:
        arguments = {name: variable.argument(values[name][index]) for name, variable in self.variables.items()}
        with np.errstate(all="ignore"):
            terms = np.asarray(self._function(**arguments))
        if terms.dtype.kind not in "fiu":
            raise TypeError(f"it must return a number, not {terms!r}")
        return terms

    def describe(self) -> str:
        return source_of(self._function)

    def limits(self) -> list[str]:
        kinds = ", ".join(f"{name} ({_kind(variable)})" for name, variable in self.variables.items())
        if any(variable.is_discrete for variable in self.variables.values()):
            kinds += ". An integer in start= makes a variable whole: write 1.0 for a real one"
        return [
            f"The function's variables were taken to be: {kinds}.",
            "Where it states no bound, the claim's was accepted at 0, and at 1 for a probability or an indicator.",
        ]

    def start(self) -> Values:
        return dict(self._start)

    def terms(self, values: Values) -> Terms:
        joint = np.full(count_points(values), -np.inf)
        values, is_inside = self._onto_spaces(values)
        for index in np.flatnonzero(is_inside):
            try:
                joint[index] = self._call(values, int(index)).sum(dtype=np.float64)
            except _OFF_SUPPORT:
                joint[index] = np.nan
        return Terms(joint, np.zeros(len(joint)))

    def leaves_unstated(self, inside: Values, beyond: Values) -> Mask:
        """People leave out the bounds that go without saying. The formula then shows that it has none.

        Far beyond such a bound it is not −inf, and one of these holds: it has not fallen, so it could not be a
        density there; the variable is an indicator; or the value is a negative label, which NumPy wraps round.
        """
        is_unstated = np.zeros(count_points(beyond), dtype=bool)
        for name, variable in self.variables.items():
            low, high = inside[name].min(axis=0), inside[name].max(axis=0)
            outside = np.sign(beyond[name] - beyond[name].clip(low, high)) * self._width(inside, name)
            # An entry that has changed sign is followed alone: another may only be out in its tail.
            has_crossed = (low >= 0) & (beyond[name] < 0)
            outside *= has_crossed | ~has_crossed.any(axis=1, keepdims=True)
            far, further = (self.log_joint(beyond | {name: inside[name][:1] + k * outside}) for k in (_FAR, 2 * _FAR))
            goes_without_saying = (further >= far) & np.isfinite(far) | np.isposinf(further)
            if variable.is_discrete and low.min() >= 0:
                goes_without_saying |= (beyond[name] < 0).any(axis=1)
                goes_without_saying |= (high.max() <= 1) & (beyond[name] > 1).any(axis=1) & np.isfinite(far)
            is_unstated |= outside.any(axis=1) & ~np.isneginf(far) & goes_without_saying
        return np.asarray(is_unstated & np.isfinite(self.log_joint(beyond)))

    def is_past_usual_bound(self, inside: Values, beyond: Values) -> Mask:
        """The usual bounds are 0, and 1 for a probability or an indicator. No other can be told from a slip.

        A formula that falls away beyond such a bound may be a density there, as a normal's is below zero. Only an
        indicator's is allowed to, and then only if it has no bound on the other side either, as a count's has.
        """
        is_usual, here = np.zeros(count_points(beyond), dtype=bool), self.log_joint(beyond)
        for name, variable in self.variables.items():
            is_unsigned = inside[name].min(axis=0) >= 0
            is_share = is_unsigned & (inside[name].max(axis=None if variable.is_discrete else 0) <= 1)
            outside = 1.0 * (is_share & (beyond[name] > 1)) - (is_unsigned & (beyond[name] < 0))
            if not outside.any():
                continue
            if variable.is_discrete and is_share.all():
                opposite = np.where(outside, 1 - beyond[name], beyond[name])
                has_no_bound = ~np.isneginf(self.log_joint(beyond | {name: opposite}))
            else:  # NumPy wraps a negative label round, and raises further out.
                far = self.log_joint(beyond | {name: beyond[name] + _FAR * outside * self._width(inside, name)})
                has_no_bound = np.isnan(far) | (far >= here - _LEVEL)
            is_usual |= outside.any(axis=1) & has_no_bound
        return is_usual

    def _width(self, inside: Values, name: str) -> Array:
        return np.asarray(np.ptp(inside[name], axis=0) + self.variables[name].is_discrete)


def _kind(variable: Variable) -> str:
    kind = "whole" if variable.is_discrete else "real" if variable.space is Space.BOX else variable.space.value
    return f"{kind}, {'×'.join(map(str, variable.shape))}" if variable.shape else kind


def source_of(*functions: Callable[..., object]) -> str:
    """The code of those functions that have any, for the report."""
    sources = []
    for function in functions:
        # It may have been typed at a prompt, come from a file that is not Python, or not be a plain function.
        with contextlib.suppress(OSError, TypeError, SyntaxError, tokenize.TokenError):
            sources.append(textwrap.dedent(inspect.getsource(function)))
    return "\n\n".join(sources)
