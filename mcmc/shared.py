"""A model's shared variables: the inputs that compiled code reads afresh."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager

import pymc as pm
from pytensor.compile import SharedVariable
from pytensor.graph.traversal import graph_inputs


def changeable(model: pm.Model) -> dict[str, SharedVariable]:
    """A model's ``pm.Data``, and the lengths of those dims that do not follow from them, by name."""
    variables = [*model.data_vars, *model.dim_lengths.values()]
    return {variable.name: variable for variable in variables if isinstance(variable, SharedVariable)}


def other_shared(model: pm.Model) -> list[SharedVariable]:
    """Those that are not ``changeable``, such as a bare ``pytensor.shared``. They may have any name, or none."""
    known = set(changeable(model).values())
    inputs = graph_inputs([model.logp(), *model.deterministics])
    return [variable for variable in inputs if isinstance(variable, SharedVariable) and variable not in known]


@contextmanager
def uniquely_named(variables: Sequence[SharedVariable]) -> Iterator[None]:
    """Give each variable a name of its own, and afterwards the one that it had."""
    names = [variable.name for variable in variables]
    try:
        for variable in variables:
            variable.name = f"shared_{id(variable)}"
        yield
    finally:
        for variable, name in zip(variables, names, strict=True):
            variable.name = name
