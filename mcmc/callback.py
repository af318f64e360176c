"""PyMC's log density and gradient as a Python function that nutpie calls.

``nutpie.compile_pymc_model`` wraps them in C, which takes seconds in every process. PyTensor keeps the code inside
the wrappers on disk, so a short run ends sooner without them, though it pays for each call and has one thread.
"""

import ctypes
import itertools
import threading
from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from functools import cached_property

import numpy as np
import pymc as pm
import pytensor.tensor as pt
from nutpie.compiled_pyfunc import from_pyfunc
from nutpie.sample import CompiledModel
from pymc.initial_point import make_initial_point_fn
from pymc.pytensorf import join_nonshared_inputs, rewrite_pregrad
from pytensor.graph.traversal import toposort

from mcmc.graphs import POINT_ERRORS, Array, Batched, Graph, interpreted, interpreting

_WRAPPER_SECONDS, _CALL_SECONDS, _OPERAND_SECONDS = 2.5, 5e-6, 2.5e-10
"""What the wrappers cost, and what they save a step: the call, and a second core's share of each number read.

These are fixed, not timed, so that a seed gives the same draws however busy the machine is.
"""


class TooManySteps(Exception):
    """The run would have ended sooner with the wrappers."""


class Callback:
    """A model's unconstrained variables as one vector, and PyMC's functions of it.

    Parameters
    ----------
    model
        Its free variables are all float64.
    names
        The variables to report.
    start
        Where chains start, before their jitter, for some free variables.
    """

    def __init__(self, model: pm.Model, names: Sequence[str], start: Mapping[str, Graph]) -> None:
        self._model, self._names = model, names
        with interpreting():
            self._start = make_initial_point_fn(model=model, overrides=start, jitter_rvs=set(model.free_RVs))
            self._log_density = model.logp()
            self._operands = interpreted(model.value_vars, [_operands(self._log_density, model.value_vars)])

    def steps_worth_taking(self) -> int:
        """How many leapfrog steps, on the model's present data, cost what the wrappers do."""
        try:
            (operands,) = self._operands([self._start_values(0)])
        except POINT_ERRORS:
            return 0
        return int(_WRAPPER_SECONDS / (_CALL_SECONDS + _OPERAND_SECONDS * operands[0]))

    def for_nutpie(self, steps: int) -> "Metered":
        """The density for one run, which may take so many steps."""
        return Metered(self._value_and_gradient, self._start_vector, steps)

    def constrained(self, points: Array) -> dict[str, Array]:
        """The named variables at some vectors, whose axes are (chain, draw, entry)."""
        values = self._reported([points.reshape(-1, points.shape[2])])
        shaped = (value.reshape(*points.shape[:2], *value.shape[1:]) for value in values)
        return dict(zip(self._names, shaped, strict=True))

    @cached_property
    def _value_and_gradient(self) -> Callable[[Array], Sequence[Array]]:
        with interpreting():
            (log_density,), vector = self._of_one_vector([self._log_density])
            log_density = rewrite_pregrad(log_density)
            gradient = pt.grad(log_density, vector, disconnected_inputs="ignore")
            function: Callable[[Array], Sequence[Array]] = pm.compile(
                [vector], [log_density, gradient], mode="NUMBA", on_unused_input="ignore", trust_input=True
            )
        return function

    @cached_property
    def _reported(self) -> Batched:
        with interpreting():
            graphs, vector = self._of_one_vector(
                self._model.replace_rvs_by_values([self._model[n] for n in self._names])
            )
        return Batched([vector], graphs)

    def _of_one_vector(self, graphs: Sequence[Graph]) -> tuple[list[Graph], Graph]:
        tensors = [pt.as_tensor(graph, allow_xtensor_conversion=True) for graph in graphs]
        joined: tuple[list[Graph], Graph] = join_nonshared_inputs(self._start(0), tensors, self._model.value_vars)
        return joined

    def _start_values(self, seed: int) -> list[Array]:
        point = self._start(seed)
        return [point[variable.name] for variable in self._model.value_vars]

    def _start_vector(self, seed: int) -> Array:
        return np.concatenate([np.ravel(value) for value in self._start_values(seed)])


class Metered:
    """A log density that counts its calls. It never raises, since nutpie would print a panic."""

    def __init__(self, function: Callable[[Array], Sequence[Array]], start: Callable[[int], Array], steps: int) -> None:
        self._function, self.start, self._steps_left, self._is_closed = function, start, steps, False
        self.size = len(start(0))
        with suppress(*POINT_ERRORS):
            function(start(0))  # Compiles, or loads the code, in this thread and under its settings.

    def require_steps(self) -> None:
        """Raise ``TooManySteps`` if the calls so far are more than were allowed."""
        if self._steps_left < 0:
            raise TooManySteps

    def close(self) -> None:
        """A chain that outlives a failed run must not share the function with the next run."""
        self._is_closed = True

    def compiled(self, start: Callable[[int], Array], draws: int) -> CompiledModel:
        """What nutpie samples, for chains of ``draws`` with their warm-up. Its draws hold nothing but their vector."""
        return from_pyfunc(
            self.size,
            lambda: self._evaluate,
            lambda *_: _recorder(draws),
            expanded_dtypes=[np.dtype(np.float64)],
            expanded_shapes=[(self.size,)],
            expanded_names=["vector"],
            make_initial_point_fn=start,
        )

    def _evaluate(self, vector: Array) -> tuple[float, Array]:
        self._steps_left -= 1
        try:
            value, gradient = (np.nan, vector) if self._is_closed else self._function(vector)
        except Exception:  # A divergence, as the wrappers make it.
            return np.nan, vector
        return float(value), gradient


def _recorder(draws: int) -> Callable[[Array], dict[str, Array]]:
    """Records one chain's draws, and from the first to the last keeps Python's state for the sampler's thread.

    Python would otherwise build that state for each call, which takes twice as long as the call.
    """
    count, held = itertools.count(1), threading.local()

    def record(vector: Array) -> dict[str, Array]:
        number = next(count)
        if number == 1:
            held.state = ctypes.pythonapi.PyGILState_Ensure()
        if number == draws and hasattr(held, "state"):
            ctypes.pythonapi.PyGILState_Release(held.state)
        return {"vector": vector}

    return record


def _operands(log_density: Graph, free: Sequence[Graph]) -> Graph:
    """How many numbers are read by the operations that depend on the free variables."""
    varying, sizes = set(free), []
    for node in toposort([log_density]):
        if varying.intersection(node.inputs):
            varying.update(node.outputs)
            sizes += [value.size for value in node.inputs if isinstance(value, pt.TensorVariable)]
    return pt.as_tensor(sizes).sum()
