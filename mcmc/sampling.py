"""Running NUTS. This is the one place that knows how the samplers and their generations differ."""

import inspect
import logging
from collections.abc import Callable, Mapping, Sequence
from contextlib import closing, suppress
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, Literal, TypeAlias

import numpy as np
import nutpie
import pymc as pm
import pytensor
from nutpie.sample import CompiledModel
from pytensor.compile import SharedVariable

from mcmc.callback import Callback, TooManySteps
from mcmc.graphs import Array, interpreting, quietly
from mcmc.shared import changeable, other_shared, uniquely_named

SamplerName = Literal["nutpie", "pymc"]

Trace: TypeAlias = Any
"""ArviZ data, whose class differs between the generations."""

Start: TypeAlias = Callable[[int], Array]
"""From a seed to a chain's first point, as one unconstrained vector."""

_WATCH_SECONDS = 0.1
_USUAL_STEPS_A_DRAW = 7
"""What a well-adapted run in a few dimensions takes, with its pilot."""
_LOW_RANK: dict[str, object] = (
    {"adaptation": "low_rank"}
    if "adaptation" in inspect.signature(nutpie.sample).parameters
    else {"low_rank_modified_mass_matrix": True, "mass_matrix_eigval_cutoff": 2.0}
)
_ALWAYS_LOW_RANK = 100
"""Up to this many dimensions, low-rank adaptation is cheap. With 200 it takes longer than the sampling."""
_PILOT_TUNE, _PILOT_DRAWS, _PILOT_DEPTH = 100, 10, 6
"""The warm-up and draws of a pilot with a diagonal mass matrix, and the doublings at which it cuts a trajectory.

nutpie asks for a starting point by a seed and not by a chain, so there are twice as many pilot chains to pick from.
"""


@dataclass(frozen=True, kw_only=True)
class Run:
    """How much to sample."""

    chains: int
    draws: int
    tune: int
    target_accept: float
    seed: int

    def seed_for(self, purpose: int) -> int:
        """A seed for other draws that go with this run, independent of the chains' own."""
        return int(np.random.SeedSequence([self.seed, purpose]).generate_state(1)[0])


@dataclass(frozen=True)
class Sample:
    """Draws by name, each with axes (chain, draw, ...), and which transitions diverged."""

    values: dict[str, Array]
    diverging: Array

    def pooled(self, count: int | None = None) -> dict[str, Array]:
        """The draws with the chains run together, thinned to about ``count`` if that is given."""
        step = 1 if count is None else max(1, self.diverging.size // count)
        return {name: value[:, ::step].reshape(-1, *value.shape[2:]) for name, value in self.values.items()}


class Sampler:
    """A model, compiled once, to be sampled with any values of its ``pm.Data``.

    Parameters
    ----------
    model
        What to sample.
    name
        Whose NUTS to run.
    deterministics
        What the draws hold besides every free variable.
    start
        Where chains start, before their jitter, for some free variables. A call may move these.
    """

    def __init__(
        self,
        model: pm.Model,
        name: SamplerName,
        deterministics: Sequence[str] = (),
        *,
        start: Mapping[str, Array] | None = None,
    ) -> None:
        self._model, self._name = model, name
        self._names = [*(variable.name for variable in model.free_RVs), *deterministics]
        self._start = {name: pytensor.shared(value) for name, value in (start or {}).items()}
        self._too_long: object = object()
        """The data of the last call that outgrew the callback. Further runs on them do not try it."""

    def __call__(
        self, run: Run, data: Mapping[str, Array] | None = None, start: Mapping[str, Array] | None = None
    ) -> Sample:
        """Sample from ``start``, with ``data`` in place of what is ``changeable`` in the model."""
        with quietly():  # This also keeps other threads from changing the data.
            for name, value in (start or {}).items():
                self._start[name].set_value(value)
            shared = changeable(self._model)
            for name, value in (data or {}).items():
                shared[name].set_value(value)
            if self._name == "pymc":
                return self._sample_of(self._by_pymc(run))
            if data is not self._too_long:
                try:
                    return self._by_callback(run)
                except TooManySteps:
                    self._too_long = data
            return self._sample_of(self._by_wrappers(run))

    def _sample_of(self, trace: Trace) -> Sample:
        values = {name: np.asarray(trace.posterior[name].values, dtype=np.float64) for name in self._names}
        return Sample(values, _diverging(trace))

    @cached_property
    def _callback(self) -> Callback:
        return Callback(self._model, self._names, self._start)

    def _by_callback(self, run: Run) -> Sample:
        is_double = all(variable.dtype == "float64" for variable in self._model.value_vars)
        steps = self._callback.steps_worth_taking() if is_double else 0
        if steps < _USUAL_STEPS_A_DRAW * run.chains * (run.tune + run.draws):
            raise TooManySteps
        with closing(self._callback.for_nutpie(steps)) as density:
            trace = _after_a_pilot(density.compiled, density.start, run, cores=1, watch=density.require_steps)
        return Sample(self._callback.constrained(trace.posterior["vector"].values), _diverging(trace))

    @cached_property
    def _wrapped(self) -> CompiledModel:
        # nutpie names its own mode for the log density. The default serves starting points, used once a chain.
        with interpreting():
            return nutpie.compile_pymc_model(
                self._model, freeze_model=False, var_names=self._names, initial_points=self._start
            )

    @cached_property
    def _other_shared(self) -> list[SharedVariable]:
        with interpreting():
            return other_shared(self._model)

    def _by_wrappers(self, run: Run) -> Trace:
        with uniquely_named(self._other_shared):  # nutpie tells shared variables apart by their names.
            compiled = self._wrapped
            for name, variable in changeable(self._model).items():
                with suppress(KeyError):  # The log density does not use it.
                    compiled = compiled.with_data(**{name: variable.get_value(borrow=True)})
        return _after_a_pilot(
            lambda start, _: replace(compiled, initial_point_func=start), compiled.initial_point_func, run
        )

    def _by_pymc(self, run: Run) -> Trace:
        logger = logging.getLogger("pymc")
        level = logger.level
        logger.setLevel(logging.CRITICAL)
        try:
            trace = pm.sample(
                run.draws,
                tune=run.tune,
                chains=run.chains,
                cores=1,
                target_accept=run.target_accept,
                random_seed=run.seed,
                nuts_sampler="pymc",
                var_names=self._names,
                initvals={name: value.get_value() for name, value in self._start.items()},
                init="jitter+adapt_full",
                compile_kwargs={"mode": "NUMBA"},
                compute_convergence_checks=False,
                progressbar=False,
                model=self._model,
            )
        finally:
            logger.setLevel(level)
        if (trace.posterior.sizes["chain"], trace.posterior.sizes["draw"]) != (run.chains, run.draws):
            raise KeyboardInterrupt  # PyMC swallows Ctrl-C and returns the draws so far.
        return trace


def _diverging(trace: Trace) -> Array:
    return np.asarray(trace.sample_stats["diverging"].values)


def _after_a_pilot(
    compiled: Callable[[Start, int], CompiledModel],
    start: Start,
    run: Run,
    cores: int | None = None,
    watch: Callable[[], None] = lambda: None,
) -> Trace:
    """Low-rank adaptation can crash on a chain that starts far out in a narrow direction, so a pilot goes first.

    ``compiled`` takes the starting points and the length of a chain with its warm-up. ``watch`` is called now
    and then, and may raise ``TooManySteps``.
    """
    pilot = _run_nutpie(
        compiled(start, _PILOT_TUNE + _PILOT_DRAWS),
        watch,
        chains=2 * run.chains,
        draws=_PILOT_DRAWS,
        tune=_PILOT_TUNE,
        maxdepth=_PILOT_DEPTH,
        seed=run.seed_for(0),
        store_unconstrained=True,
        cores=cores,
    ).sample_stats
    ends = np.asarray(pilot["unconstrained_draw"].values[:, -1], dtype=np.float64)
    needs_long_steps = pilot["n_steps"].values.mean() > 2 ** (_PILOT_DEPTH - 1)
    return _run_nutpie(
        compiled(lambda seed: ends[seed % len(ends)].copy(), run.tune + run.draws),
        watch,
        chains=run.chains,
        draws=run.draws,
        tune=run.tune,
        target_accept=run.target_accept,
        seed=run.seed,
        cores=cores,
        **(_LOW_RANK if ends.shape[1] <= _ALWAYS_LOW_RANK or needs_long_steps else {}),
    )


def _run_nutpie(compiled: CompiledModel, watch: Callable[[], None], **settings: object) -> Trace:
    # A blocking call would swallow Ctrl-C and return the draws so far.
    running = nutpie.sample(compiled, save_warmup=False, progress_bar=False, blocking=False, **settings)
    try:
        while True:
            with suppress(TimeoutError):
                trace = running.wait(timeout=_WATCH_SECONDS)
                break
            watch()
    except (KeyboardInterrupt, TooManySteps):
        running.cancel()
        raise
    except BaseException as error:
        if type(error).__name__ != "PanicException":  # How nutpie's Rust fails. The class cannot be imported.
            raise
        raise RuntimeError(str(error)) from None
    watch()  # So that the outcome does not depend on when the last look fell.
    return trace
