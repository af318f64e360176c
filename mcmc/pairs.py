"""The twins of the scalar pairs."""

from collections.abc import Callable
from functools import cached_property
from typing import Any

import numpy as np
import pymc as pm

from mcmc.graphs import Array, Spec, draw
from mcmc.precision import double
from mcmc.sampling import Run, Sample, Sampler, SamplerName


def _normal_inverse_gamma(spec: Spec) -> None:
    variance = pm.InverseGamma("variance", alpha=double(spec["shape"]), beta=double(spec["scale"]))
    pm.Normal("mu", double(spec["mean"]), pm.math.sqrt(variance / spec["count"]))


PRIORS: dict[str, Callable[[Spec], Any]] = {
    "beta_binomial": lambda spec: pm.Beta("p", double(spec["alpha"]), double(spec["beta"])),
    "gamma_poisson": lambda spec: pm.Gamma("rate", alpha=double(spec["shape"]), beta=double(spec["rate"])),
    "normal_normal": lambda spec: pm.Normal("mu", double(spec["mean"]), double(spec["sd"])),
    "normal_inverse_gamma": _normal_inverse_gamma,
    "dirichlet_multinomial": lambda spec: pm.Dirichlet("p", double(spec["concentration"])),
}
# From the setup, the parameters, and the number of trials in each multinomial row.
LIKELIHOODS: dict[str, Callable[[Spec, Spec, Any], tuple[Any, ...]]] = {
    "beta_binomial": lambda spec, given, _: (pm.Binomial, spec["trials"], given["p"]),
    "gamma_poisson": lambda spec, given, _: (pm.Poisson, given["rate"]),
    "normal_normal": lambda spec, given, _: (pm.Normal, given["mu"], double(spec["noise_sd"])),
    "normal_inverse_gamma": lambda spec, given, _: (pm.Normal, given["mu"], given["variance"] ** 0.5),
    "dirichlet_multinomial": lambda spec, given, trials: (pm.Multinomial, trials, given["p"]),
}


class PairTwin:
    def __init__(self, spec: Spec, y: Array, sampler: SamplerName) -> None:
        self._spec, self._y, self._name = spec, y, sampler

    def model(self) -> Any:
        with pm.Model() as model:
            PRIORS[self._spec["type"]](self._spec)
            family, *parameters = LIKELIHOODS[self._spec["type"]](self._spec, model, self._y.sum(axis=-1).astype(int))
            family("y", *parameters, observed=self._y)
        return model

    @cached_property
    def _sampler(self) -> Sampler:
        return Sampler(self.model(), self._name)

    def sample(self, run: Run) -> Sample:
        """Draws of the parameters, and of one new observation "y_new"."""
        sample = self._sampler(run)
        family, *parameters = LIKELIHOODS[self._spec["type"]](self._spec, sample.values, np.int64(1))
        return Sample(sample.values | {"y_new": draw(family.dist(*parameters), run.seed_for(1))}, sample.diverging)
