"""Running NUTS. This is the one place that knows how the samplers and their generations differ."""

import inspect
import logging
import sys
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any, Literal

import numpy as np
import nutpie
import pymc as pm

from mcmc.graphs import Array, quietly

SamplerName = Literal["nutpie", "pymc"]

_LOW_RANK: dict[str, Any] = (
    {"adaptation": "low_rank"}
    if "adaptation" in inspect.signature(nutpie.sample).parameters
    else {"low_rank_modified_mass_matrix": True, "mass_matrix_eigval_cutoff": 2.0}
)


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
    """Draws by name, each with axes (chain, draw, ...)."""

    values: dict[str, Array]
    diverging: Array


class Sampler:
    """A model, compiled once, to be sampled with any values of its ``pm.Data``."""

    def __init__(self, model: Any, name: SamplerName, deterministics: Sequence[str] = ()) -> None:
        """Draws hold every free variable, and these ``deterministics``."""
        self._model, self._compiled = model, None
        self._names = [*(variable.name for variable in model.free_RVs), *deterministics]
        if name == "nutpie":
            with quietly():
                self._compiled = nutpie.compile_pymc_model(model, freeze_model=False, var_names=self._names)

    def __call__(self, run: Run, data: Mapping[str, Array] | None = None, *, low_rank: bool = True) -> Sample:
        with quietly():
            trace = (
                self._by_pymc(run, data or {}) if self._compiled is None else self._by_nutpie(run, data or {}, low_rank)
            )
        values = {name: np.asarray(trace.posterior[name].values, dtype=np.float64) for name in self._names}
        return Sample(values, np.asarray(trace.sample_stats["diverging"].values))

    def _by_nutpie(self, run: Run, data: Mapping[str, Array], low_rank: bool) -> Any:
        assert self._compiled is not None
        # A blocking call would swallow Ctrl-C and return the draws so far.
        running = nutpie.sample(
            self._compiled.with_data(**data),
            chains=run.chains,
            draws=run.draws,
            tune=run.tune,
            target_accept=run.target_accept,
            seed=run.seed,
            save_warmup=False,
            progress_bar=sys.stderr.isatty(),
            blocking=False,
            **(_LOW_RANK if low_rank else {}),
        )
        try:
            return running.wait()
        except BaseException:
            running.cancel()
            raise

    def _by_pymc(self, run: Run, data: Mapping[str, Array]) -> Any:
        pm.set_data(dict(data), model=self._model)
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
                init="jitter+adapt_full",
                compile_kwargs={"mode": "NUMBA"},
                compute_convergence_checks=False,
                progressbar=sys.stderr.isatty(),
                model=self._model,
            )
        finally:
            logger.setLevel(level)
        if (trace.posterior.sizes["chain"], trace.posterior.sizes["draw"]) != (run.chains, run.draws):
            raise KeyboardInterrupt  # PyMC swallows Ctrl-C and returns the draws so far.
        return trace
