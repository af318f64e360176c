"""A PyMC model as a log density."""

from collections.abc import Iterator, Mapping, Sequence
from functools import cached_property

import numpy as np
import pymc as pm
from numpy.typing import ArrayLike

from analytic.inputs import EPSILON, Array, InputError, finite, refuse_unknown
from compare.claims.adapters import entry_names
from compare.claims.claim import Values
from compare.claims.laws import Space
from compare.densities.charts import ModelChart
from compare.densities.deterministics import Reparameterised
from compare.densities.log_density import LogDensity, Terms
from compare.densities.values import count_points, joined, selected
from compare.densities.variables import Variable, space_of
from mcmc.joint import Joint, on_all_rows

_PRIOR_DRAWS = 12
_FAMILY_SPACES = {"dirichlet": Space.SIMPLEX, "wishart": Space.POSITIVE_DEFINITE}
"""Their densities are on a surface even where PyMC gives them no transform."""


class PyMCDensity(LogDensity):
    """The log joint of a PyMC model, on its variables' own scales. Nothing is compiled.

    Parameters
    ----------
    model
        A ``pm.Minibatch`` in it stands for all of its rows.
    start
        Values to use in place of PyMC's initial ones.

    Raises
    ------
    InputError
        If the model has no free variables, or a minibatch that PyMC cannot remove.
    """

    def __init__(self, model: pm.Model, start: Mapping[str, ArrayLike]) -> None:
        if not model.free_RVs:
            raise InputError("The model has no free variables, so it has no posterior.")
        try:
            self.joint = Joint(on_all_rows(model))
        except NotImplementedError as error:
            raise InputError(f"The model uses pm.Minibatch. Build it on all of the rows. ({error})") from None
        self.pymc_model, self.deterministics = self.joint.model, self.joint.deterministics
        self.variables = {name: self._free_variable(name) for name in self.joint.free}
        self._start = {name: _usable(value) for name, value in self.joint.start.items()}
        refuse_unknown(start, self.variables, "start holds the unknown variable")
        for name, value in start.items():
            given, shape = finite(value, f'start["{name}"]'), self.variables[name].shape
            if given.shape not in (shape, ()):
                raise InputError(f'start["{name}"] has shape {given.shape}, but the variable has shape {shape}.')
            self._start[name] = np.broadcast_to(given, shape).reshape(1, -1)
        floats = [rv.dtype for rv in self.joint.free.values() if rv.dtype.startswith("float")]
        self.precision = max([EPSILON, *(float(np.finfo(dtype).epsneg) for dtype in floats)])

    def _free_variable(self, name: str) -> Variable:
        start, surface = self.joint.start[name], self.joint.surface(name)
        space = _FAMILY_SPACES.get(self.joint.family(name), Space.OTHER_SURFACE if surface else Space.BOX)
        is_discrete = not self.joint.free[name].dtype.startswith("float")
        if space is Space.OTHER_SURFACE and (space_of(start[None]) is Space.SIMPLEX):
            space = Space.SIMPLEX
        chart = ModelChart(*surface) if surface else None
        return Variable(
            name, start.shape, space, is_discrete, entry_names(name, self.joint.labels(name, start.shape)), chart
        )

    def in_terms_of(self, names: Sequence[str], rng: np.random.Generator) -> LogDensity:
        if set(names) <= self.variables.keys():
            return super().in_terms_of(names, rng)
        return Reparameterised(self, self.joint, names, rng)

    def variable(self, name: str) -> Variable:
        """A Deterministic has the space that it keeps to over draws from the prior."""
        if name in self.variables:
            return self.variables[name]
        (found,) = self.joint.derived([name])(self.prior_draws())
        shape = found.shape[1:]
        is_discrete = not self.joint.model[name].dtype.startswith("float")
        spaces = [space_of(example[None]) for example in found]
        space = max(spaces, key=spaces.count)  # A vague prior's draws can overflow.
        return Variable(name, shape, space, is_discrete, entry_names(name, self.joint.labels(name, shape)))

    def describe(self) -> str:
        return str(self.joint.model.str_repr())

    def start(self) -> Values:
        return dict(self._start)

    def prior_draws(self) -> Values:
        return self._prior_draws

    @cached_property
    def _prior_draws(self) -> Values:
        draws = self.joint.prior_draws(range(_PRIOR_DRAWS))
        return joined(self._start, *({name: _usable(value) for name, value in draw.items()} for draw in draws))

    def terms(self, values: Values) -> Terms:
        count = count_points(values)
        prior, likelihood = np.full(count, -np.inf), np.zeros(count)
        settled, inside = self._onto_spaces(values)
        if inside.any():
            prior[inside], likelihood[inside] = self.joint.terms(settled if inside.all() else selected(settled, inside))
        return Terms(prior, likelihood)

    def gradient(self, values: Values, by: Sequence[str]) -> Array | None:
        return self.joint.gradient(values, by)

    def sampler_jacobian(self, values: Values) -> Array:
        return self.joint.sampler_jacobian(values)

    def rereadings(self, values: Values) -> Iterator[tuple[str, Array]]:
        joint = self.log_joint(values)
        inside = np.isfinite(joint)
        for sentence, change in self.joint.rereadings(selected(values, inside)) if inside.any() else ():
            mended = joint.copy()
            mended[inside] += change
            yield sentence, mended

    def normal_sds(self) -> tuple[float | None, float | None]:
        return self.joint.normal_sds()


def _usable(value: Array) -> Array:
    """One flat row. A vague prior's mean or draw can overflow."""
    return np.where(np.isfinite(value), value, 1.0).reshape(1, -1)
