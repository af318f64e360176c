"""Keeping graphs in double precision. This is the one place that knows PyTensor 2 stores literals in less."""

from collections.abc import Callable, Mapping, Sequence

import numpy as np
import pytensor
import pytensor.tensor as pt
from pytensor.compile.builders import OpFromGraph
from pytensor.graph.traversal import toposort
from pytensor.scalar import Cast
from pytensor.tensor.basic import MakeVector
from pytensor.tensor.elemwise import Elemwise

from mcmc.graphs import Graph


def double(value: object) -> Graph:
    """A float64 tensor. PyTensor 2 would make a float32 of a literal such as 3.0."""
    if isinstance(value, list):
        return pt.stack([double(item) for item in value])
    return value if isinstance(value, pt.TensorVariable) else pt.constant(np.asarray(value, dtype=np.float64))


def in_double_precision(outputs: Sequence[Graph], inputs: Mapping[Graph, Graph] | None = None) -> list[Graph]:
    """The same graphs with every single-precision step done in double, and some ``inputs`` replaced by wider ones."""
    return _rebuilt(outputs, lambda value: value.astype("float64"), dict(inputs or {}))


def unfoldable(outputs: Sequence[Graph]) -> list[Graph]:
    """The same graphs and types, but rewrites cannot round a step such as 1/3 to a single-precision constant."""
    return _rebuilt(outputs, lambda value: value + pytensor.shared(np.zeros((), value.dtype)), {})


def _rebuilt(outputs: Sequence[Graph], convert: Callable[[Graph], Graph], replaced: dict[Graph, Graph]) -> list[Graph]:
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
        # These operations have their types built in.
        if is_widened and isinstance(op, Elemwise) and isinstance(op.scalar_op, Cast) and _is_single(node.outputs[0]):
            results = inputs
        elif is_widened and isinstance(op, MakeVector):
            results = [pt.stack(inputs)]
        elif is_widened and isinstance(op, OpFromGraph):
            results = _rebuilt(op.inner_outputs, convert, dict(zip(op.inner_inputs, inputs, strict=True)))
        else:
            results = node.clone_with_new_inputs(inputs, strict=False).outputs
        replaced.update(zip(node.outputs, results, strict=True))
    return [replaced.get(output, output) for output in outputs]


def _is_single(value: Graph) -> bool:
    return getattr(value, "dtype", None) in ("float16", "float32")
