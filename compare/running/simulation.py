"""What calibration and the check of a step share: the user's simulator, and test quantities of their own."""

import inspect
import math
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from analytic.inputs import Array, InputError, finite, floats
from compare.checks.tolerance import Tolerance
from compare.claims.adapters import entry_names

Parameters = Mapping[str, Any]
"""Values by variable, of whatever array type the user works in."""
Data = Any
"""The user's own, in any form."""
Simulate = Callable[[np.random.Generator], tuple[Parameters, Data]]
Quantity = Callable[[Parameters, Data], ArrayLike]

TOLERANCE = Tolerance(0.2, 0.15)
LOG_LIKELIHOOD = "the log likelihood"
_HUGE = 1e300  # Stands in for infinity, so that differences stay defined.


def require_arguments(function: Callable[..., object], name: str, arguments: list[str]) -> None:
    """Refuse what cannot be called with these positional arguments."""
    try:
        inspect.signature(function).bind(*arguments)
    except TypeError:
        raise InputError(f"{name} must be a function that can be called as {name}({', '.join(arguments)}).") from None


@dataclass(frozen=True)
class Simulator:
    """A simulator with the test quantities, and where each component stands in a flat row.

    Parameters come first in a row, and then the quantities.
    """

    simulate: Simulate
    shapes: Mapping[str, tuple[int, ...]]
    """The shape of each parameter."""
    whole_types: Mapping[str, np.dtype[np.generic]]
    """The type of each parameter that is simulated as integers or truth values."""
    has_data: bool
    quantities: Mapping[str, Quantity]
    quantity_shapes: Mapping[str, tuple[int, ...]]

    @classmethod
    def inspected(
        cls, simulate: Simulate, log_likelihood: Quantity | None, quantities: Mapping[str, Quantity] | None
    ) -> "Simulator":
        """Learn the shapes and types from one call."""
        require_arguments(simulate, "simulate", ["rng"])
        if not isinstance(quantities, Mapping | None):
            raise InputError('quantities must be a dict of functions, as in {"gap": lambda p, y: p["a"] - p["b"]}.')
        functions = dict(quantities or {})
        if log_likelihood is not None:
            functions[LOG_LIKELIHOOD] = log_likelihood
        truth, data = _unpacked(simulate(np.random.default_rng(0)))
        shapes = {name: finite(value, f"The simulated {name}").shape for name, value in truth.items()}
        types = {name: np.asarray(value).dtype for name, value in truth.items()}
        whole_types = {name: dtype for name, dtype in types.items() if dtype.kind in "iub"}
        for name, function in functions.items():
            require_arguments(function, "log_likelihood" if name == LOG_LIKELIHOOD else name, ["parameters", "data"])
            if name in shapes:
                raise InputError(f'The quantity "{name}" has the name of a parameter. Give it another.')
        sizes = {name: _evaluated(name, function, truth, data).shape for name, function in functions.items()}
        return cls(simulate, shapes, whole_types, data is not None, functions, sizes)

    @cached_property
    def columns(self) -> dict[str, slice]:
        """Where each parameter and quantity stands in a row."""
        columns, start = {}, 0
        for name, shape in {**self.shapes, **self.quantity_shapes}.items():
            columns[name] = slice(start, start + math.prod(shape))
            start = columns[name].stop
        return columns

    @cached_property
    def labels(self) -> list[str]:
        """A name for each column of a row."""
        shapes = {**self.shapes, **self.quantity_shapes}
        return [label for name, shape in shapes.items() for label in entry_names(name, map(range, shape))]

    def draw(self, rng: np.random.Generator) -> tuple[Parameters, Data]:
        """Parameters from the prior, and data given them."""
        truth, data = _unpacked(self.simulate(rng))
        shapes = {name: np.shape(value) for name, value in truth.items()}
        if shapes != self.shapes:
            raise InputError(
                f"simulate must return the same parameters, of the same shapes, every time. It returned {self.shapes} "
                f"and then {shapes}."
            )
        return truth, data

    @property
    def size(self) -> int:
        """The number of components of the parameters."""
        return sum(map(math.prod, self.shapes.values()))

    def as_parameters(self, row: Array) -> Parameters:
        """A flat row in the shapes and types that the simulator uses."""
        parameters = {}
        for name, shape in self.shapes.items():
            value = row[self.columns[name]].reshape(shape)
            typed = value.astype(self.whole_types.get(name, np.float64))
            parameters[name] = (typed if (typed == value).all() else value)[()]
        return parameters

    def evaluate(self, parameters: Parameters, data: Data) -> dict[str, Array]:
        """The test quantities. NaN counts as lower than any number."""
        values = {name: _evaluated(name, function, parameters, data) for name, function in self.quantities.items()}
        for name, value in values.items():
            if value.shape != self.quantity_shapes[name]:
                raise InputError(f'The quantity "{name}" must have the same shape every time, but got {value.shape}.')
        return {name: np.fmin(np.fmax(value, -_HUGE), _HUGE) for name, value in values.items()}


def _unpacked(simulated: object) -> tuple[Parameters, Data]:
    if not (isinstance(simulated, tuple) and len(simulated) == 2 and isinstance(simulated[0], Mapping)):
        raise InputError('simulate(rng) must return (parameters, data), as in ({"mu": mu}, y).')
    if not simulated[0]:
        raise InputError("simulate returned no parameters. The first of (parameters, data) is a dict of them.")
    return simulated[0], simulated[1]


def _evaluated(name: str, function: Quantity, parameters: Parameters, data: Data) -> Array:
    value = floats(function(parameters, data), f'The quantity "{name}"')
    return np.asarray(value.sum()) if name == LOG_LIKELIHOOD else value
