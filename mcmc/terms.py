"""The pieces of a log joint's graph: sums of terms, named dims, and the constraints that transforms impose."""

from collections.abc import Sequence

import pytensor.tensor as pt
from pymc.logprob.transforms import Transform
from pymc.logprob.utils import CheckParameterValue
from pytensor.graph import clone_replace
from pytensor.graph.traversal import ancestors

from mcmc.graphs import Graph

NEVER_FOLDING = ("log", "logodds", "interval", "ordered")
"""Transforms that give NaN for every value that they cannot reach. Others fold it onto one that they can."""
_ROUND_TRIP = 1e-6  # Relative. A draw from a singular covariance is off its surface by the root of the rounding.


def is_reached_by(rv: Graph, transform: Transform) -> Graph:
    """Whether the transform can give this value. An ordering or a zero sum exists nowhere else in a model."""
    unconstrained = transform.forward(rv, *rv.owner.inputs)
    is_reached = ~pt.isnan(without_dims(unconstrained)).any()
    if transform.name in NEVER_FOLDING:
        return is_reached
    value, again = without_dims(rv), without_dims(transform.backward(unconstrained, *rv.owner.inputs))
    return is_reached & ~(abs(again - value) > _ROUND_TRIP * abs(value).max()).any()


def without_zero_sum_check(term: Graph) -> Graph:
    """PyMC's own check has an absolute tolerance, which rounding breaks in large units. The transform's remains."""
    checks = (graph for graph in ancestors([term]) if graph.owner and isinstance(graph.owner.op, CheckParameterValue))
    unchecked = {graph: graph.owner.inputs[0] for graph in checks if "zerosum" in graph.owner.op.msg}
    return clone_replace(term, unchecked) if unchecked else term


def total(terms: Sequence[Graph]) -> Graph:
    return sum((without_dims(term).astype("float64").sum() for term in terms), pt.zeros((), "float64"))


def without_dims(graph: Graph) -> Graph:
    """A tensor without the named dims that ``pymc.dims`` gives it."""
    return graph if isinstance(graph, pt.TensorVariable) else graph.values


def with_dims_of(example: Graph, tensor: Graph) -> Graph:
    """The tensor with the named dims of ``example``, if that has any."""
    if isinstance(example, pt.TensorVariable):
        return tensor
    from pytensor.xtensor import as_xtensor  # Loading it changes PyTensor's rewrites, so only such models do.

    return as_xtensor(tensor, dims=example.dims)


def widest(dtype: str) -> str:
    return "float64" if dtype.startswith("float") else dtype


def family_name(rv: Graph) -> str:
    op = getattr(rv.owner.op, "core_op", rv.owner.op)
    return str(getattr(op, "name", "")).lower()


def is_flat(rv: Graph) -> bool:
    return family_name(rv) in ("flat", "half_flat")
