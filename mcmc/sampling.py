"""Running NUTS. This is the one place that knows how the samplers and their generations differ."""

import inspect
import logging
from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from typing import Any, Literal, TypeAlias

import numpy as np
import nutpie
import pymc as pm
import pytensor
from nutpie.sample import CompiledModel
from pytensor.compile import SharedVariable

from mcmc.graphs import Array, quietly

SamplerName = Literal["nutpie", "pymc"]

Trace: TypeAlias = Any
"""ArviZ data, whose class differs between the generations."""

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


def changeable(model: pm.Model) -> dict[str, SharedVariable]:
    """A model's ``pm.Data``, and the lengths of those dims that do not follow from them, by name."""
    variables = [*model.data_vars, *model.dim_lengths.values()]
    return {variable.name: variable for variable in variables if isinstance(variable, SharedVariable)}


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
        self._model, self._compiled = model, None
        self._names = [*(variable.name for variable in model.free_RVs), *deterministics]
        self._start = {name: pytensor.shared(value) for name, value in (start or {}).items()}
        if name == "nutpie":
            # nutpie names its own mode for the log density. The default serves starting points, used once a chain.
            with quietly(), pytensor.config.change_flags(mode="FAST_COMPILE"):
                self._compiled = nutpie.compile_pymc_model(
                    model, freeze_model=False, var_names=self._names, initial_points=self._start
                )

    def __call__(
        self, run: Run, data: Mapping[str, Array] | None = None, start: Mapping[str, Array] | None = None
    ) -> Sample:
        """Sample from ``start``, with ``data`` in place of what is ``changeable`` in the model."""
        for name, value in (start or {}).items():
            self._start[name].set_value(value)
        shared = changeable(self._model)
        for name, value in (data or {}).items():
            shared[name].set_value(value)  # Starting points are worked out from these, by either sampler.
        with quietly():
            trace = self._by_pymc(run) if self._compiled is None else self._by_nutpie(self._compiled, run, data or {})
        values = {name: np.asarray(trace.posterior[name].values, dtype=np.float64) for name in self._names}
        return Sample(values, np.asarray(trace.sample_stats["diverging"].values))

    def _by_nutpie(self, compiled: CompiledModel, run: Run, data: Mapping[str, Array]) -> Trace:
        for name, value in data.items():
            with suppress(KeyError):  # The log density does not use it.
                compiled = compiled.with_data(**{name: value})
        # Low-rank adaptation can crash on a chain that starts far out in a narrow direction, so a pilot goes first.
        pilot = _run_nutpie(
            compiled,
            chains=2 * run.chains,
            draws=_PILOT_DRAWS,
            tune=_PILOT_TUNE,
            maxdepth=_PILOT_DEPTH,
            seed=run.seed_for(0),
            store_unconstrained=True,
        ).sample_stats
        ends = np.asarray(pilot["unconstrained_draw"].values[:, -1], dtype=np.float64)
        needs_long_steps = pilot["n_steps"].values.mean() > 2 ** (_PILOT_DEPTH - 1)
        return _run_nutpie(
            replace(compiled, initial_point_func=lambda seed: ends[seed % len(ends)].copy()),
            chains=run.chains,
            draws=run.draws,
            tune=run.tune,
            target_accept=run.target_accept,
            seed=run.seed,
            **(_LOW_RANK if compiled.n_dim <= _ALWAYS_LOW_RANK or needs_long_steps else {}),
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


def _run_nutpie(compiled: CompiledModel, **settings: object) -> Trace:
    # A blocking call would swallow Ctrl-C and return the draws so far.
    running = nutpie.sample(compiled, save_warmup=False, progress_bar=False, blocking=False, **settings)
    try:
        return running.wait()
    except KeyboardInterrupt:
        running.cancel()
        raise
    except BaseException as error:
        if type(error).__name__ != "PanicException":  # How nutpie's Rust fails. The class cannot be imported.
            raise
        raise RuntimeError(str(error)) from None
