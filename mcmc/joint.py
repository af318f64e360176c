"""Any PyMC model's log joint, on the scale on which people write their derivations."""

import math
from collections.abc import Callable, Iterator, Mapping, Sequence
from functools import cached_property

import numpy as np
import pymc as pm
import pytensor
import pytensor.tensor as pt
from pymc.initial_point import make_initial_point_fn
from pymc.logprob.basic import conditional_logp
from pymc.logprob.transforms import Transform
from pymc.logprob.utils import replace_rvs_by_values
from pymc.model.transform.basic import remove_minibatched_nodes
from pytensor.graph import clone_replace, rewrite_graph
from pytensor.graph.traversal import ancestors

from mcmc.graphs import Array, Batched, Graph, interpreting, quietly, value_of
from mcmc.misreadings import misread_arguments, without_broadcast
from mcmc.precision import in_double_precision, unfoldable
from mcmc.terms import (
    NEVER_FOLDING,
    family_name,
    is_flat,
    is_reached_by,
    total,
    widest,
    with_dims_of,
    without_dims,
    without_zero_sum_check,
)

Points = Mapping[str, Array]
"""Values of the free variables by name, with a first axis over the points."""


def on_all_rows(model: pm.Model) -> pm.Model:
    """The model with any ``pm.Minibatch`` replaced by the whole of its data.

    Raises
    ------
    NotImplementedError
        If PyMC cannot copy the model, as when it has initial values.
    """
    graphs = ancestors([*model.basic_RVs, *model.potentials, *model.rvs_to_values.values()])
    if not any(graph.owner and isinstance(graph.owner.op, pm.data.MinibatchOp) for graph in graphs):
        return model
    with quietly():
        return remove_minibatched_nodes(model)


class Joint:
    """A model's log joint over its constrained values, without the Jacobians that samplers add.

    A transform counts as part of the model: a value that it cannot reach has no density.

    Parameters
    ----------
    model
        It is read and never changed.
    """

    def __init__(self, model: pm.Model) -> None:
        self.model = model
        self.free: dict[str, Graph] = {rv.name: rv for rv in model.free_RVs}
        self.deterministics: list[str] = [variable.name for variable in model.deterministics]
        self._values = {rv: rv.type(name=name) for name, rv in self.free.items()}
        self._inputs = [pt.tensor(dtype=widest(rv.dtype), shape=rv.type.shape) for rv in model.free_RVs]
        self._gradients: dict[tuple[str, ...], Batched] = {}

    @cached_property
    def start(self) -> dict[str, Array]:
        """PyMC's initial point."""
        return self._initial_points({}, [0])[0]

    def prior_draws(self, seeds: Sequence[int]) -> list[dict[str, Array]]:
        """A draw from the prior for each seed, with flat variables at their start; or none, if PyMC cannot draw."""
        proper = {rv: "prior" for rv in self.free.values() if not is_flat(rv)}
        try:
            return self._initial_points(proper, seeds)
        except (ArithmeticError, NotImplementedError, ValueError):  # No random method, or too vague a prior.
            return []

    def _initial_points(self, strategies: Mapping[Graph, str], seeds: Sequence[int]) -> list[dict[str, Array]]:
        with interpreting():
            function = make_initial_point_fn(model=self.model, overrides=strategies, return_transformed=False)
            points = [function(seed) for seed in seeds]
        return [{name: np.asarray(point[name], dtype=np.float64) for name in self.free} for point in points]

    def labels(self, name: str, shape: tuple[int, ...]) -> list[Sequence[object]]:
        """For each axis of a variable, its coordinates if the model has them, and else its indices."""
        dims = self.model.named_vars_to_dims.get(name) or [None] * len(shape)
        coordinates = [self.model.coords.get(dim) for dim in dims]
        return [
            range(size) if known is None or len(known) != size else known
            for known, size in zip(coordinates, shape, strict=True)
        ]

    def family(self, name: str) -> str:
        """PyMC's name for the distribution of a free variable, such as "wishart"."""
        return family_name(self.free[name])

    def terms(self, points: Points) -> tuple[Array, Array]:
        """At each point: the log prior and, where that is finite, the log likelihood."""
        stacks, (log_prior, log_likelihood) = self._stacks(points), self._terms
        prior, is_reached = log_prior(stacks)
        prior, likelihood = np.where(is_reached == 0, -np.inf, prior), np.zeros(len(prior))
        if (is_possible := prior > -np.inf).any():
            (likelihood[is_possible],) = log_likelihood([stack[is_possible] for stack in stacks])
        return prior, likelihood

    @cached_property
    def _terms(self) -> tuple[Batched, Batched]:
        in_prior = [*self.free.values(), *filter(self._is_prior, self.model.potentials)]
        prior = total([term for variable, term in self._log_densities.items() if variable in in_prior])
        likelihood = total([term for variable, term in self._log_densities.items() if variable not in in_prior])
        reached = self._at_values([is_reached_by(rv, transform) for rv, transform in self._transforms.items()])
        *graphs, likelihood = self._numeric([prior, pt.all(reached) if reached else pt.ones(()), likelihood])
        return Batched(self._inputs, graphs, _after_error), Batched(self._inputs, [likelihood], _after_error)

    def gradient(self, points: Points, by: Sequence[str]) -> Array | None:
        """The log joint's slopes ``by`` some variables, end to end; ``None`` if PyTensor cannot differentiate it."""
        key = tuple(by)
        if key not in self._gradients:
            (joint,) = self._numeric([total(list(self._log_densities.values()))])
            try:
                self._gradients[key] = Batched(self._inputs, [self._flat_gradient(joint, by)], _unknown)
            except (NotImplementedError, TypeError):
                return None
        return self._gradients[key](self._stacks(points))[0]

    def _flat_gradient(self, graph: Graph, by: Sequence[str]) -> Graph:
        inputs = [self._inputs[list(self.free).index(name)] for name in by]
        with quietly():
            slopes = pt.grad(graph, inputs, disconnected_inputs="ignore")
        return pt.concatenate([slope.ravel() for slope in slopes])

    def _is_prior(self, potential: Graph) -> bool:
        """A potential stands for a prior where flat variables have no other, and something else is observed."""
        free = list(self.free.values())
        parents = set(ancestors([potential], blockers=free)) & set(free)
        return bool(self.model.observed_RVs) and all(map(is_flat, parents))

    @cached_property
    def _log_densities(self) -> dict[Graph, Graph]:
        """Each variable's and potential's term. ``Model.logp`` would lose half the digits of tau=3 in PyMC 5."""
        model = self.model
        values = [self._values.get(rv, model.rvs_to_values[rv]) for rv in model.basic_RVs]
        with quietly():
            by_value = conditional_logp(dict(zip(unfoldable(model.basic_RVs), values, strict=True)), warn_rvs=False)
        terms = [by_value[value] for value in values]
        pairs = zip(model.basic_RVs, terms, strict=True)
        terms = [without_zero_sum_check(term) if rv in self._transforms else term for rv, term in pairs]
        terms += self._at_values(model.potentials)
        return dict(zip([*model.basic_RVs, *model.potentials], map(without_dims, terms), strict=True))

    @cached_property
    def _transforms(self) -> dict[Graph, Transform]:
        return {rv: found for rv in self.free.values() if (found := self.model.rvs_to_transforms.get(rv))}

    def sampler_jacobian(self, points: Points) -> Array:
        """What a sampler's transforms would add to the log joint at each point."""
        with np.errstate(invalid="ignore"):
            return self._sampler_jacobian(self._stacks(points))[0]

    @cached_property
    def _sampler_jacobian(self) -> Batched:
        terms = [
            without_dims(transform.log_jac_det(transform.forward(rv, *rv.owner.inputs), *rv.owner.inputs))
            for rv, transform in self._transforms.items()
        ]
        return self._function(self._at_values([total(terms)]), _after_error)

    def surface(self, name: str) -> tuple[Callable[[Array], Array], Callable[[Array], Array]] | None:
        """Maps to and from flat unconstrained coordinates, if a variable has more entries than it has of those."""
        rv = self.free[name]
        transform = self._transforms.get(rv)
        if transform is None or transform.name in NEVER_FOLDING:
            return None
        unconstrained = transform.forward(rv, *rv.owner.inputs)
        forward = self._function(self._at_values([without_dims(unconstrained)]))
        shape = forward(self._stacks(self._at_start(1)))[0].shape[1:]
        if math.prod(shape) == self.start[name].size:
            return None
        given = pt.tensor(dtype="float64", shape=shape)
        constrained = transform.backward(with_dims_of(unconstrained, given), *rv.owner.inputs)
        backward = self._function(self._at_values([without_dims(constrained)]), extra=[given])

        def to_free(values: Array) -> Array:
            return forward(self._stacks(self._at_start(len(values)) | {name: values}))[0].reshape(len(values), -1)

        def from_free(free: Array) -> Array:
            stacks = [*self._stacks(self._at_start(len(free))), free.reshape(-1, *shape)]
            return backward(stacks)[0].reshape(len(free), -1)

        return to_free, from_free

    def derived(self, names: Sequence[str]) -> Callable[[Points], list[Array]]:
        """The Deterministics ``names`` as a function of the free variables."""
        function = self._function(self._at_values([without_dims(self.model[name]) for name in names]), _unknown)
        return lambda points: function(self._stacks(points))

    def slopes(self, names: Sequence[str], by: Sequence[str]) -> Callable[[Points, Array], Array]:
        """From points and a row of weights for each, the gradient ``by`` some free variables of the weighted sum."""
        graphs = self._numeric(self._at_values([without_dims(self.model[name]) for name in names]))
        weights, joined = pt.dvector(), pt.concatenate([graph.ravel() for graph in graphs])
        function = Batched([*self._inputs, weights], [self._flat_gradient((joined * weights).sum(), by)], _unknown)
        return lambda points, rows: function([*self._stacks(points), rows])[0]

    def rereadings(self, points: Points) -> Iterator[tuple[str, Array]]:
        """For each way in which the model may be misspelt: a sentence, and what mending it adds at each point."""
        for variable, term in self._log_densities.items():
            mended: list[tuple[str, Graph]] = []
            if variable in self.model.basic_RVs:
                value = self._values.get(variable, self.model.rvs_to_values[variable])
                with quietly():
                    mended += [(text, pm.logp(rv, value, warn_rvs=False)) for text, rv in misread_arguments(variable)]
            mended += without_broadcast(variable.name, term)
            for sentence, other in mended:
                change = self._function(self._at_values([total([other]) - total([term])]), _after_error)
                yield sentence, change(self._stacks(points))[0]

    def normal_sds(self) -> tuple[float | None, float | None]:
        """The prior's sd and the noise's sd, each where the model has one fixed value for it."""

        def fixed_sd(variables: Sequence[Graph]) -> float | None:
            if not variables or not all(isinstance(rv.owner.op, pm.Normal) for rv in variables):
                return None
            sds = [rv.owner.op.dist_params(rv.owner)[1] for rv in variables]
            if set(ancestors(sds)) & set(self.model.basic_RVs):
                return None
            values = np.unique(np.concatenate([np.ravel(value) for value in value_of(*sds)]))
            return float(values[0]) if len(values) == 1 else None

        return fixed_sd(self.model.free_RVs), fixed_sd(self.model.observed_RVs)

    def _at_start(self, count: int) -> dict[str, Array]:
        return {name: np.repeat(value[None], count, axis=0) for name, value in self.start.items()}

    def _stacks(self, points: Points) -> list[Array]:
        return [points[name].reshape(len(points[name]), *value.shape) for name, value in self.start.items()]

    def _at_values(self, graphs: Sequence[Graph]) -> list[Graph]:
        observed = {rv: self.model.rvs_to_values[rv] for rv in self.model.observed_RVs}
        return list(replace_rvs_by_values(graphs, rvs_to_values=self._values | observed)) if graphs else []

    def _numeric(self, graphs: Sequence[Graph]) -> list[Graph]:
        """The graphs on plain double-precision inputs, whatever dims and precision the model was written with."""
        narrow = [pt.tensor(dtype=value.dtype, shape=value.type.shape) for value in self._values.values()]
        plain = {
            value: with_dims_of(value, tensor) for value, tensor in zip(self._values.values(), narrow, strict=True)
        }
        with quietly(), pytensor.config.change_flags(floatX="float64"):
            lowered = rewrite_graph(clone_replace(graphs, plain), include=["minimum_compile"])
            widened = in_double_precision(lowered, dict(zip(narrow, self._inputs, strict=True)))
            rewrites = "canonicalize", "stabilize", "local_check_parameter_to_ninf_switch"
            return list(rewrite_graph(widened, include=rewrites))

    def _function(
        self, graphs: Sequence[Graph], on_error: Callable[[Exception], float] | None = None, extra: Sequence[Graph] = ()
    ) -> Batched:
        return Batched([*self._inputs, *extra], self._numeric(graphs), on_error)


def _after_error(error: Exception) -> float:
    """An index out of range is an impossible label. After any other error the density is unknown."""
    return -np.inf if isinstance(error, IndexError) else np.nan


def _unknown(_: Exception) -> float:
    return np.nan
