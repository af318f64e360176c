"""Sharing compiled code between models that differ only in their ``pm.Data``.

Compiling takes seconds, and sampling often a fraction of one. Code is shared; results never are.
"""

from collections.abc import Callable, Hashable, Mapping
from dataclasses import dataclass, field
from functools import lru_cache, partial

import pymc as pm
from pytensor.compile import SharedVariable
from pytensor.graph.basic import Constant, Variable
from pytensor.graph.traversal import toposort

from mcmc.graphs import Array
from mcmc.sampling import Run, Sample, Sampler, SamplerName
from mcmc.shared import changeable

_KEPT_MODELS = 32
"""Compiled models kept in a process. Each holds a few megabytes."""


def sampler_for(model: pm.Model, name: SamplerName, start: Mapping[str, Array]) -> Callable[[Run], Sample]:
    """NUTS on ``model``, by the code of an earlier model with the same graph if there was one.

    The shapes of its free variables must be stated as numbers, because compiled code fixes them.
    ``start`` holds the chains' starting values for some of those.
    """
    sampler = _compiled(_Structure((fingerprint(model), *start), name, model, start))
    data = {name: variable.get_value() for name, variable in changeable(model).items()}
    return partial(sampler, data=data, start=start)


@dataclass(frozen=True)
class _Structure:
    fingerprint: Hashable
    sampler: SamplerName
    model: pm.Model = field(compare=False)
    start: Mapping[str, Array] = field(compare=False)


@lru_cache(maxsize=_KEPT_MODELS)
def _compiled(structure: _Structure) -> Sampler:
    return Sampler(structure.model, structure.sampler, start=structure.start)


def fingerprint(model: pm.Model) -> Hashable:
    """Every operation and constant in a model's graph. Its ``pm.Data`` enter by name and type alone."""
    outputs = [*model.basic_RVs, *model.potentials, *(model.rvs_to_values[rv] for rv in model.observed_RVs)]
    positions: dict[Variable, int] = {}

    def identify(variable: Variable) -> Hashable:
        if isinstance(variable, SharedVariable):
            return variable.name, variable.type
        if isinstance(variable, Constant):
            return (variable.signature(),)
        return positions[variable]

    steps = []
    for node in toposort(outputs):
        # PyMC makes a new operation for each variable of some distributions, so these go by their class's name.
        operation = type(node.op).__name__ if set(node.outputs) & set(model.basic_RVs) else node.op
        steps.append((operation, *map(identify, node.inputs)))
        for output in node.outputs:
            positions[output] = len(positions)
    names = tuple(variable.name for variable in [*model.free_RVs, *model.data_vars])
    transforms = tuple(model.rvs_to_transforms[variable] for variable in model.free_RVs)
    return tuple(steps), tuple(map(identify, outputs)), names, transforms
