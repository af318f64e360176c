"""Evaluating PyTensor graphs a few times, when compiling them would cost far more than running them."""

import threading
import warnings
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, suppress
from functools import cached_property
from typing import TypeAlias

import numpy as np
import pymc as pm
import pytensor
import pytensor.tensor as pt
from numpy.typing import NDArray
from pytensor.compile import SharedVariable
from pytensor.compile.mode import Mode
from pytensor.graph.replace import vectorize_graph
from pytensor.graph.traversal import graph_inputs

Array = NDArray[np.float64]
Graph: TypeAlias = pt.TensorVariable
"""A symbolic array."""

POINT_ERRORS = ArithmeticError, AssertionError, IndexError, ValueError
"""What a graph raises at a point where it has no value."""

_INTERPRETED = Mode(linker="py", optimizer="merge")
_FLAGS = {
    "cxx": "",
    "traceback__limit": 0,  # Storing a stack trace with each new variable is slow.
    "numba__fastmath": False,  # With it, fresh and cached code round differently, so a rerun has other draws.
}
_ONE_THREAD = threading.RLock()  # PyTensor's settings belong to the process, and compiled models are shared.
_BATCH_VALUES = 300_000  # Points times data in one call, so that intermediate arrays stay small.


@contextmanager
def quietly() -> Iterator[None]:
    """One thread at a time, no C compiler, and no warnings: what matters in them is judged by the checks."""
    with _ONE_THREAD, pytensor.config.change_flags(**_FLAGS), warnings.catch_warnings(), np.errstate(all="ignore"):
        warnings.simplefilter("ignore")
        yield


@contextmanager
def interpreting() -> Iterator[None]:
    """Compile nothing, not even the inner graphs that some operations build on first use."""
    with quietly(), pytensor.config.change_flags(mode="FAST_COMPILE"):
        yield


def interpreted(
    inputs: Sequence[Graph], outputs: Sequence[Graph]
) -> Callable[[Sequence[Sequence[Array]]], list[Array]]:
    """A function from a list of argument lists to each output, stacked over that list."""
    with interpreting():
        function = pytensor.function(list(inputs), list(outputs), mode=_INTERPRETED, on_unused_input="ignore")

    def evaluate(calls: Sequence[Sequence[Array]]) -> list[Array]:
        with interpreting():
            results = [function(*arguments) for arguments in calls]
        return [np.array(column, dtype=np.float64) for column in zip(*results, strict=True)]

    return evaluate


def value_of(*graphs: Graph) -> list[Array]:
    """The values of graphs that have no inputs."""
    return [stack[0] for stack in interpreted([], [pt.as_tensor(graph) for graph in graphs])([[]])]


def draw(distribution: Graph, seed: int) -> Array:
    """One draw of a PyMC distribution."""
    with interpreting():
        return np.asarray(pm.draw(distribution, random_seed=seed, mode=_INTERPRETED), dtype=np.float64)


class Batched:
    """Graphs as a function of many points at once.

    Parameters
    ----------
    inputs, outputs
        The graphs of one point.
    on_error
        What stands for each output at a point where evaluating raised. Without it the error is raised.
    """

    def __init__(
        self, inputs: Sequence[Graph], outputs: Sequence[Graph], on_error: Callable[[Exception], float] | None = None
    ) -> None:
        self._inputs, self._outputs, self._on_error = inputs, outputs, on_error
        self._one_by_one = interpreted(inputs, outputs)
        self._is_trusted: bool | None = None
        arrays = (getattr(value, "data", None) for value in graph_inputs(outputs))
        shared = (value.get_value(borrow=True) for value in graph_inputs(outputs) if isinstance(value, SharedVariable))
        self._data_size = sum(array.size for array in (*arrays, *shared) if isinstance(array, np.ndarray))

    def __call__(self, stacks: Sequence[Array]) -> list[Array]:
        """Each output, stacked over the first axis of the inputs' ``stacks``."""
        typed = [stack.astype(value.dtype, copy=False) for stack, value in zip(stacks, self._inputs, strict=True)]
        size = max(1, _BATCH_VALUES // (self._data_size + sum(stack[0].size for stack in typed)))
        chunks = [self._chunk([stack[i : i + size] for stack in typed]) for i in range(0, len(typed[0]), size)]
        return [np.concatenate(parts) for parts in zip(*chunks, strict=True)]

    def _chunk(self, stacks: list[Array]) -> list[Array]:
        count = len(stacks[0])
        if count > 2 and self._is_trusted is not False:
            # Some operations have no batched form, and one impossible point can make a whole batch raise.
            with suppress(Exception):
                results = [stack[0] for stack in self._together([stacks])]
                shaped = zip(results, self._outputs, strict=True)
                results = [np.broadcast_to(r, (count, *r.shape[r.ndim - out.ndim :])) for r, out in shaped]
                if self._is_trusted or self._confirm(stacks, results):
                    return results
        rows = [self._point([np.asarray(stack[i]) for stack in stacks]) for i in range(count)]
        return [np.stack(np.broadcast_arrays(*column)) for column in zip(*rows, strict=True)]

    @cached_property
    def _together(self) -> Callable[[Sequence[Sequence[Array]]], list[Array]]:
        self._is_trusted = False
        stacked = [pt.tensor(dtype=value.dtype, shape=(None, *value.type.shape)) for value in self._inputs]
        with interpreting():
            function = interpreted(
                stacked, vectorize_graph(self._outputs, dict(zip(self._inputs, stacked, strict=True)))
            )
        self._is_trusted = None
        return function

    def _confirm(self, stacks: list[Array], results: list[Array]) -> bool:
        """Whether the batched graph gives what the model's own gives, at the first and the last point."""
        expected = self._one_by_one([[np.asarray(stack[i]) for stack in stacks] for i in (0, -1)])
        pairs = zip(results, expected, strict=True)
        self._is_trusted = all(np.allclose(found[[0, -1]], due, 1e-9, 1e-9, equal_nan=True) for found, due in pairs)
        return self._is_trusted

    def _point(self, arguments: list[Array]) -> list[Array]:
        try:
            return [stack[0] for stack in self._one_by_one([arguments])]
        except POINT_ERRORS as error:
            if self._on_error is None:
                raise
            return [np.array(self._on_error(error))] * len(self._outputs)
