"""Any PyMC model's log density, on the scale on which people write their derivations."""

from collections.abc import Mapping, Sequence
from functools import cached_property
from typing import Any

import numpy as np
import pymc as pm
import pytensor.tensor as pt
from pymc.initial_point import make_initial_point_expression
from pymc.logprob.basic import transformed_conditional_logp
from pymc.model.transform.conditioning import remove_value_transforms
from pytensor.graph import rewrite_graph
from pytensor.graph.traversal import ancestors

from mcmc.graphs import Array, interpreted, quietly, value_of
from mcmc.precision import in_double_precision, unfoldable

Points = Mapping[str, Array]
"""Values of variables by name, with a first axis over the points."""


class Density:
    """The log joint over the constrained values, without the Jacobians that samplers add."""

    def __init__(self, model: Any) -> None:
        self._transforms = {rv.name: model.rvs_to_transforms.get(rv) for rv in model.free_RVs}
        self._original, self._model = model, model
        if any(self._transforms.values()):
            # PyMC refuses to clone a model that has initial values.
            untouched = object.__new__(type(model))
            vars(untouched).update(vars(model))
            untouched.rvs_to_initial_values = dict.fromkeys(model.rvs_to_initial_values)
            with quietly():
                self._model = remove_value_transforms(untouched)
        self.free: list[str] = [rv.name for rv in model.free_RVs]
        self.discrete = [rv.name for rv in self._model.free_RVs if not rv.dtype.startswith("float")]
        self.deterministics = [variable.name for variable in self._model.deterministics]
        self._inputs = [self._model.rvs_to_values[self._model[name]] for name in self.free]

    @cached_property
    def start(self) -> dict[str, Array]:
        """A point inside the prior's support."""
        model = self._original
        with quietly():
            graphs = make_initial_point_expression(
                free_rvs=model.free_RVs,
                rvs_to_transforms=model.rvs_to_transforms,
                initval_strategies=model.rvs_to_initial_values,
            )
        return dict(zip(self.free, value_of(*graphs), strict=True))

    def shapes(self, names: Sequence[str]) -> dict[str, tuple[int, ...]]:
        """The shape of each of these free variables and Deterministics."""
        values, derived = dict(self.start), [name for name in names if name not in self.start]
        if derived:
            at_start = self.derived(derived)({name: value[None] for name, value in self.start.items()})
            values |= {name: stack[0] for name, stack in zip(derived, at_start, strict=True)}
        return {name: np.shape(values[name]) for name in names}

    def is_constrained_to_a_surface(self, name: str) -> bool:
        """Whether a free variable has more entries than degrees of freedom, as a simplex or a symmetric matrix has."""
        rv, transform = self._model[name], self._transforms[name]
        if not transform:
            return False
        (size,) = interpreted(
            self._inputs, self._model.replace_rvs_by_values([transform.forward(rv, *rv.owner.inputs).size])
        )(self._calls({key: value[None] for key, value in self.start.items()}))
        return bool(size[0] != self.start[name].size)

    def terms(self, points: Points) -> tuple[Array, Array, Array]:
        """At each point: the log prior, the log likelihood, and the log Jacobian of the sampler's transforms."""
        prior, likelihood, jacobian, allowed = self._terms(self._calls(points))
        return np.where(allowed, prior, -np.inf), likelihood, jacobian

    @cached_property
    def _terms(self) -> Any:
        model, zero = self._model, pt.zeros((), "float64")
        # A potential stands for the likelihood in a model that observes nothing.
        prior = [*model.free_RVs, *(model.potentials if model.observed_RVs else [])]
        jacobian, allowed = zero, pt.as_tensor(np.True_)
        for rv in model.free_RVs:
            if transform := self._transforms[rv.name]:
                free = transform.forward(rv, *rv.owner.inputs)
                jacobian += transform.log_jac_det(free, *rv.owner.inputs).sum()
                # Some constraints, such as an ordering, exist only in the transform.
                allowed &= ~pt.isnan(free).any()
        with quietly():
            groups = prior, model.observed_RVs or model.potentials
            logps = self._log_densities()
            parts = [sum((logps[variable].sum() for variable in group), zero) for group in groups]
            graphs = in_double_precision([*parts, *model.replace_rvs_by_values([jacobian, allowed])])
            rewrites = "canonicalize", "stabilize", "local_check_parameter_to_ninf_switch"
            return interpreted(self._inputs, rewrite_graph(graphs, include=rewrites))

    def _log_densities(self) -> dict[Any, Any]:
        """Each variable's and potential's term. ``Model.logp`` would lose half the digits of tau=3 in PyMC 5."""
        model = self._model
        values = dict(zip(unfoldable(model.basic_RVs), map(model.rvs_to_values.get, model.basic_RVs), strict=True))
        terms = transformed_conditional_logp(list(values), rvs_to_values=values, rvs_to_transforms={})
        terms += model.replace_rvs_by_values(model.potentials) if model.potentials else []
        return dict(zip([*model.basic_RVs, *model.potentials], terms, strict=True))

    def scatter(self, count: int, rng: np.random.Generator) -> dict[str, Array]:
        """Points spread near and far around ``start``, by steps on the sampler's unconstrained scale."""
        moved, steps = [], []
        for name, transform in self._transforms.items():
            rv = self._model[name]
            steps.append(pt.dvector())
            free = transform.forward(rv, *rv.owner.inputs) if transform else rv
            free = pt.switch(abs(free) < np.inf, free, 0.0) + steps[-1][: free.size].reshape(free.shape, ndim=free.ndim)
            moved.append(transform.backward(free, *rv.owner.inputs) if transform else free)
        starts = [self.start[name] for name in self.free]
        calls = [
            [*starts, *(rng.normal(0, scale, start.size + 1) for start in starts)]
            for scale in np.geomspace(0.2, 8, count)
        ]
        function = interpreted([*self._inputs, *steps], self._model.replace_rvs_by_values(moved))
        return dict(zip(self.free, function(calls), strict=True))

    def derived(self, names: Sequence[str], wrt: Sequence[str] = ()) -> "Derived":
        """The Deterministics ``names`` as a function of the free variables."""
        graphs = in_double_precision(self._model.replace_rvs_by_values([self._model[name] for name in names]))
        return Derived(self, graphs, [self._inputs[self.free.index(name)] for name in wrt])

    def normal_sds(self) -> tuple[float | None, float | None]:
        """The prior's sd and the noise's sd, each where the model has one fixed value for it."""

        def fixed_sd(variables: Sequence[Any]) -> float | None:
            if not variables or not all(isinstance(rv.owner.op, pm.Normal) for rv in variables):
                return None
            sds = [rv.owner.op.dist_params(rv.owner)[1] for rv in variables]
            if set(ancestors(sds)) & set(self._model.basic_RVs):
                return None
            values = np.unique(np.concatenate([np.ravel(value) for value in value_of(*sds)]))
            return float(values[0]) if len(values) == 1 else None

        return fixed_sd(self._model.free_RVs), fixed_sd(self._model.observed_RVs)

    def _calls(self, points: Points) -> list[Any]:
        columns = (points[name].astype(value.dtype) for name, value in zip(self.free, self._inputs, strict=True))
        return [[np.asarray(value) for value in row] for row in zip(*columns, strict=True)]


class Derived:
    """Deterministics, flattened and joined, with their Jacobian in some of the free variables."""

    def __init__(self, density: Density, graphs: Sequence[Any], wrt: Sequence[Any]) -> None:
        self._density, self._graphs, self._wrt = density, graphs, wrt
        self._values = interpreted(density._inputs, graphs)

    def __call__(self, points: Points) -> list[Array]:
        return self._values(self._density._calls(points))

    def jacobian(self, point: Points, size: int) -> Array:
        """The derivatives at a single point, with a row for each of the ``size`` values."""
        (arguments,) = self._density._calls(point)
        return np.asarray(self._pullback([[*arguments, row] for row in np.eye(size)])[0])

    @cached_property
    def _pullback(self) -> Any:
        weights, joined = pt.dvector(), pt.concatenate([graph.ravel() for graph in self._graphs])
        slopes = pt.grad((joined * weights).sum(), self._wrt, disconnected_inputs="ignore")
        return interpreted([*self._density._inputs, weights], [pt.concatenate([slope.ravel() for slope in slopes])])
