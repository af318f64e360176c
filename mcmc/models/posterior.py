"""NUTS on a twin, with PyMC's predictions from its draws."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property

from pymc.model.transform.conditioning import change_value_transforms

from mcmc.graphs import Array
from mcmc.models.base import Rows, Twin
from mcmc.reuse import sampler_for
from mcmc.sampling import Run, Sample, SamplerName


@dataclass(frozen=True)
class Posterior:
    """A twin given its ``rows``, to be sampled by ``sampler`` and to predict at the inputs ``at``."""

    twin: Twin
    rows: Rows
    at: Array
    sampler: SamplerName

    def sample(self, run: Run) -> Sample:
        """Draws of the free variables, of new observations "y_new", and of a regression's function "f"."""
        sample = self._nuts(run)
        predicted = self.twin.predict(self.rows, sample.pooled(), self.at, run.seed_for(1))
        by_chain = {name: value.reshape(run.chains, run.draws, *value.shape[1:]) for name, value in predicted.items()}
        return Sample(sample.values | by_chain, sample.diverging)

    @cached_property
    def _nuts(self) -> Callable[[Run], Sample]:
        model, start = self.twin.build(self.rows), self.twin.start(self.rows)
        if start.centring is not None:
            model = change_value_transforms(model, {"w": start.centring})
        return sampler_for(model, self.sampler, start.values)
