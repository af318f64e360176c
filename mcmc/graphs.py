"""Evaluating PyTensor graphs a few times, when compiling them would cost far more than running them."""

import warnings
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from typing import Any

import numpy as np
import pymc as pm
import pytensor
import pytensor.tensor as pt
from numpy.typing import NDArray
from pytensor.compile.builders import OpFromGraph
from pytensor.compile.mode import Mode
from pytensor.graph.traversal import toposort
from pytensor.tensor.basic import MakeVector
from pytensor.tensor.elemwise import Elemwise

Array = NDArray[np.float64]
Spec = Mapping[str, Any]
"""A setup as plain data: its "type" and its arguments."""

_INTERPRETED = Mode(linker="py", optimizer="merge")


@contextmanager
def quietly() -> Iterator[None]:
    """No C compiler, and no warnings from the libraries: what matters in them is judged by the checks."""
    with pytensor.config.change_flags(cxx=""), warnings.catch_warnings(), np.errstate(all="ignore"):
        warnings.simplefilter("ignore")
        yield


@contextmanager
def _interpreting() -> Iterator[None]:
    # Some operations compile an inner graph on first use, in the default mode.
    with quietly(), pytensor.config.change_flags(mode="FAST_COMPILE"):
        yield


def interpreted(inputs: Sequence[Any], outputs: Sequence[Any]) -> Callable[[Sequence[Sequence[Any]]], list[Array]]:
    """A function from a list of argument lists to each output, stacked over that list."""
    with _interpreting():
        function = pytensor.function(list(inputs), list(outputs), mode=_INTERPRETED, on_unused_input="ignore")

    def evaluate(calls: Sequence[Sequence[Any]]) -> list[Array]:
        with _interpreting():
            results = [function(*arguments) for arguments in calls]
        return [np.array(column, dtype=np.float64) for column in zip(*results, strict=True)]

    return evaluate


def value_of(*graphs: Any) -> list[Array]:
    """The values of graphs that have no inputs."""
    return [stack[0] for stack in interpreted([], [pt.as_tensor(graph) for graph in graphs])([[]])]


def draw(distribution: Any, seed: int) -> Array:
    """One draw of a PyMC distribution."""
    with _interpreting():
        return np.asarray(pm.draw(distribution, random_seed=seed, mode=_INTERPRETED), dtype=np.float64)


def double(value: Any) -> Any:
    """A float64 tensor. PyTensor 2 would make a float32 of a literal such as 3.0."""
    if isinstance(value, list):
        return pt.stack([double(item) for item in value])
    return value if isinstance(value, pt.TensorVariable) else pt.constant(np.asarray(value, dtype=np.float64))


def in_double_precision(outputs: Sequence[Any]) -> list[Any]:
    """The same graphs, with every step that a literal made single-precision done in double."""
    return _rebuilt(outputs, lambda value: value.astype("float64"), {})


def unfoldable(outputs: Sequence[Any]) -> list[Any]:
    """The same graphs and types, but rewrites cannot round a step such as 1/3 to a single-precision constant."""
    return _rebuilt(outputs, lambda value: value + pytensor.shared(np.zeros((), value.dtype)), {})


def _rebuilt(outputs: Sequence[Any], convert: Callable[[Any], Any], replaced: dict[Any, Any]) -> list[Any]:
    """The graphs, with ``convert`` applied to the inputs of each single-precision step."""
    for node in toposort(outputs):
        op, inputs = node.op, [replaced.get(value, value) for value in node.inputs]
        is_widened = any(new.type != old.type for new, old in zip(inputs, node.inputs, strict=True))
        if isinstance(op, Elemwise) and _is_single(node.outputs[0]):
            inputs = [convert(value) for value in inputs]
        elif is_widened:  # Some operations need inputs of one type.
            inputs = [convert(value) if _is_single(value) else value for value in inputs]
        if all(new is old for new, old in zip(inputs, node.inputs, strict=True)):
            continue
        # These two operations have their inputs' types built in.
        if is_widened and isinstance(op, MakeVector):
            results = [pt.stack(inputs)]
        elif is_widened and isinstance(op, OpFromGraph):
            results = _rebuilt(op.inner_outputs, convert, dict(zip(op.inner_inputs, inputs, strict=True)))
        else:
            results = node.clone_with_new_inputs(inputs, strict=False).outputs
        replaced.update(zip(node.outputs, results, strict=True))
    return [replaced.get(output, output) for output in outputs]


def _is_single(value: Any) -> bool:
    return getattr(value, "dtype", None) in ("float16", "float32")
