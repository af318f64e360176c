"""Priors on hyperparameters, as random variables put in place of a setup's numbers."""

import copy
from collections.abc import Callable
from typing import Any

import numpy as np
import pymc as pm

from mcmc.graphs import Spec
from mcmc.precision import double

PRIORS: dict[str, Callable[..., Any]] = {
    "gamma": lambda name, shape, rate: pm.Gamma(name, alpha=shape, beta=rate),
    "inverse_gamma": lambda name, shape, scale: pm.InverseGamma(name, alpha=shape, beta=scale),
    "half_normal": lambda name, scale: pm.HalfNormal(name, sigma=scale),
    "half_cauchy": lambda name, scale: pm.HalfCauchy(name, beta=scale),
    "log_normal": lambda name, median, log_sd: pm.LogNormal(name, mu=np.log(median), sigma=log_sd),
}


def random_variables(priors: Spec) -> dict[str, Any]:
    """A variable in the current model for each of ``priors``."""
    return {
        name: PRIORS[prior["type"]](name, **{key: np.asarray(value) for key, value in prior.items() if key != "type"})
        for name, prior in priors.items()
    }


def substitute(spec: Spec, values: Spec) -> dict[str, Any]:
    """``spec`` with the hyperparameter of each name replaced by its value."""
    result = copy.deepcopy(dict(spec))
    for name, value in values.items():
        if name == "alpha":
            result["prior_sd"] = 1 / pm.math.sqrt(double(value))
        elif name == "beta":
            result["noise_sd"] = 1 / pm.math.sqrt(double(value))
        elif name == "noise_variance":
            result["noise_sd"] = pm.math.sqrt(double(value))
        else:
            *parents, last = (int(step) if step.isdigit() else step for step in name.split("."))
            holder: Any = result
            for step in parents:
                holder = holder[step]
            holder[last] = double(value)
    return result
