"""What the twins of all regression models have in common."""

from abc import ABC, abstractmethod
from dataclasses import dataclass
from typing import Any

import numpy as np
import pymc as pm

from mcmc.graphs import Array, Spec, draw
from mcmc.sampling import Run, Sample, SamplerName


@dataclass(frozen=True, kw_only=True)
class Twin(ABC):
    """A model's plain data and its rows, to be sampled at the places ``at``."""

    spec: Spec
    x: Array
    y: Array
    noise_sd: Array | None
    """Each row's own noise, in place of the model's."""
    at: Array
    sampler: SamplerName

    @abstractmethod
    def model(self) -> Any:
        """The PyMC model."""

    @abstractmethod
    def sample(self, run: Run) -> Sample:
        """Draws of the parameters, of the function "f" at ``at``, and of new observations "y_new" there."""

    def _with_predictions(self, sample: Sample, function: Array, noise_sd: Any, run: Run) -> Sample:
        new = observe(function, noise_sd, run.seed_for(1))
        return Sample(sample.values | {"f": function, "y_new": new}, sample.diverging)


def observe(function: Array, noise_sd: Any, seed: int) -> Array:
    """Draws of the function with noise added by PyMC. ``noise_sd`` is one number, or one for each draw."""
    return draw(pm.Normal.dist(function, np.asarray(noise_sd, dtype=np.float64)[..., None]), seed)


def noise_draws(values: Spec, known: Any) -> Any:
    """The noise sd at each draw, where it was sampled under any of its names."""
    for name, power in (("noise_sd", 1.0), ("noise_variance", 0.5), ("beta", -0.5)):
        if name in values:
            return values[name] ** power
    return known * np.sqrt(values.get("variance", 1.0))
