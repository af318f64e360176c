"""Numbers and draws as PyTensor sees them."""

from collections.abc import Mapping, Sequence
from typing import TypeAlias

import numpy as np
import pymc as pm
from pytensor.graph.replace import vectorize_graph
from pytensor.tensor import TensorVariable

from mcmc.graphs import Array, quietly, value_of
from mcmc.precision import double, in_double_precision

Number: TypeAlias = float | Array | TensorVariable
"""A setting: known, or a random variable where it has a prior."""

Draws: TypeAlias = Mapping[str, Array]
"""Values of a model's variables by name, with a first axis over the draws."""

EPSILON = float(np.finfo(np.float64).eps)
"""The relative spacing of float64 numbers."""


def data(name: str, value: Number, dims: str | tuple[str, ...] | None = None) -> TensorVariable:
    """A known number as ``pm.Data``, so that compiled code can serve another. A random variable stays as it is."""
    if isinstance(value, TensorVariable):
        return value
    array = np.array(value, dtype=np.float64)
    return pm.Data(name, array, dims=dims if array.ndim else None)


def dim(name: str, length: int) -> str:
    """``name``, as a dim of this length in the current model. One that has labels already keeps them."""
    model = pm.modelcontext(None)
    if name not in model.dim_lengths:
        model.add_coord(name, length=length)
    return name


def evaluate(*graphs: TensorVariable) -> list[Array]:
    """The values of graphs that have no inputs, worked out in double precision."""
    with quietly():
        return value_of(*in_double_precision(graphs))


def at_draws(model: pm.Model, graphs: Sequence[TensorVariable], draws: Draws) -> list[TensorVariable]:
    """``graphs`` with ``draws`` in place of the model's free variables. Each gains a first axis if it uses any."""
    given = {free: double(draws[free.name]) for free in model.free_RVs if free.name in draws}
    with quietly():
        return list(vectorize_graph(list(graphs), given))


def parameters_of(variable: TensorVariable) -> list[TensorVariable]:
    """The parameters of a random variable's distribution, such as a normal's mean and sd."""
    return list(variable.owner.op.dist_params(variable.owner))
