"""Gaussian regression on weights, as one PyMC model whose compiled code serves many studies.

The prior enters as pseudo-observations, so that one graph covers flat, independent and correlated priors,
and any GP with a fixed kernel. Compiling takes seconds and sampling a fraction of one, so the number of
weights is padded up to a power of two and the numbers are swapped in as ``pm.Data``.
"""

import json
from dataclasses import dataclass
from functools import lru_cache
from typing import Any

import numpy as np
import pymc as pm
from scipy import linalg, stats

from mcmc.graphs import Array, Spec, double
from mcmc.priors import random_variables, substitute
from mcmc.sampling import Run, Sample, Sampler, SamplerName

_SMALLEST_COMPILED = 32
_FOLD_BLOCK = 4096


@dataclass(frozen=True, kw_only=True)
class Regression:
    """target ~ N(design·w, noise²), and prior_target ~ N(prior_rows·w, 1)."""

    design: Array
    target: Array
    noise: Array
    prior_rows: Array
    prior_target: Array
    log_constant: float = 0.0
    """What makes the prior, as written, integrate to one."""
    variance_prior: tuple[float, float] | None = None
    """Shape and scale of the inverse gamma on a "variance" that multiplies the noise's and the prior's."""
    hyperpriors: Spec | None = None
    """Priors on multipliers of the prior's sd and the noise's."""

    def model(self) -> Any:
        """The PyMC model, on every row as given."""
        numbers = {name: getattr(self, name) for name in ("design", "target", "noise", "prior_rows", "prior_target")}
        numbers |= {"variance_prior": self.variance_prior or (0.0, 0.0)}
        with pm.Model() as model:
            _declare(numbers, self.design.shape[1], self.variance_prior is not None, self.hyperpriors or {})
            pm.Potential("constant", double(self.log_constant))
        return model

    def log_likelihood(self, weights: Array, noise_factor: Any) -> Array:
        """Each row's log density at each draw of the weights and of a factor on the noise."""
        sd = np.asarray(noise_factor)[..., None] * self.noise
        return np.asarray(stats.norm.logpdf(self.target, weights @ self.design.T, sd))

    @property
    def folds_rows(self) -> bool:
        """Whether the sampler sees an equivalent set of fewer rows."""
        return len(self.target) > max(256, 2 * self.design.shape[1])


def _declare(numbers: Spec, size: int, unknown_variance: bool, hyperpriors: Spec) -> tuple[Any, Any]:
    """The model's variables. Returns the weights and the multiplier on the noise."""
    weights = pm.Flat("w", shape=size)
    scales = substitute({"prior_sd": 1.0, "noise_sd": 1.0}, random_variables(hyperpriors))
    if unknown_variance:
        variance, prior = pm.HalfFlat("variance"), double(numbers["variance_prior"])
        pm.Potential("variance density", -(prior[0] + 1) * pm.math.log(variance) - prior[1] / variance)
        scales = dict.fromkeys(scales, pm.math.sqrt(variance))
    belief = pm.Normal.dist(double(numbers["prior_rows"]) @ weights, double(scales["prior_sd"]))
    pm.Potential("weights density", pm.logp(belief, numbers["prior_target"]).sum())
    noise = double(numbers["noise"]) * scales["noise_sd"]
    pm.Normal("y", double(numbers["design"]) @ weights, noise, observed=numbers["target"])
    return weights, double(scales["noise_sd"])


@lru_cache(maxsize=16)
def _compiled(size: int, unknown_variance: bool, hyperpriors: str, sampler: SamplerName) -> Sampler:
    with pm.Model(check_bounds=False) as model:
        numbers = {name: pm.Data(name, np.eye(size)) for name in ("design", "prior_rows")}
        numbers |= {name: pm.Data(name, np.zeros(size)) for name in ("target", "prior_target", "padding")}
        numbers |= {"noise": 1.0, "variance_prior": pm.Data("variance_prior", np.ones(2))}
        weights, noise = _declare(numbers, size, unknown_variance, json.loads(hyperpriors))
        pm.Potential("padding density", -0.5 * pm.math.sum((numbers["padding"] * weights) ** 2))
        if unknown_variance or json.loads(hyperpriors):
            pm.Potential("folded rows", -pm.Data("folded", np.zeros(1))[0] * pm.math.log(noise))
    return Sampler(model, sampler)


class WeightSampler:
    """NUTS on a regression, with its columns centred and scaled as any careful user would."""

    def __init__(self, regression: Regression, sampler: SamplerName) -> None:
        self.regression, self._size = regression, regression.design.shape[1]
        rows = _rows(regression)
        prior = np.column_stack([regression.prior_rows, regression.prior_target])
        both = np.vstack([rows, prior])
        # Centring is taking the first column, usually the constant, out of the others and of the target.
        self._map = np.eye(self._size + 1)
        self._map[0, 1:] = -(both[:, 0] @ both[:, 1:]) / (both[:, 0] @ both[:, 0])
        norms = np.linalg.norm(both @ self._map, axis=0)
        unknown = regression.variance_prior is not None
        self._unit = (norms[-1] / np.sqrt(len(regression.target) + len(prior)) or 1.0) if unknown else 1.0
        self._map /= np.r_[np.where(norms[:-1] > 0, norms[:-1], 1.0), self._unit]
        rows, prior = rows @ self._map, prior @ self._map
        padded = self._size
        if sampler == "nutpie" and not regression.hyperpriors:
            padded = max(_SMALLEST_COMPILED, 1 << (self._size - 1).bit_length())
        padding = ((0, 0), (0, padded - self._size))
        self._data = {
            "design": np.pad(rows[:, :-1], padding),
            "target": rows[:, -1],
            "prior_rows": np.pad(prior[:, :-1], padding),
            "prior_target": prior[:, -1],
            "padding": (np.arange(padded) >= self._size).astype(float),
        }
        if unknown:
            self._data["variance_prior"] = np.array(regression.variance_prior) / [1, self._unit**2]
        if unknown or regression.hyperpriors:
            self._data["folded"] = np.array([len(regression.target) - len(rows)], dtype=float)
        self._sampler = _compiled(padded, unknown, json.dumps(regression.hyperpriors or {}), sampler)

    def __call__(self, run: Run) -> Sample:
        sample = self._sampler(run, self._data)
        values = dict(sample.values)
        values["w"] = (values["w"][..., : self._size] @ self._map[:-1, :-1].T - self._map[:-1, -1]) * self._unit
        if "variance" in values:
            values["variance"] = values["variance"] * self._unit**2
        return Sample(values, sample.diverging)


def _rows(regression: Regression) -> Array:
    """[design, target] over the noise. Many rows are folded into a few with the same sum of squares at every w."""
    rows = np.empty((0, regression.design.shape[1] + 1))
    for start in range(0, len(regression.target), _FOLD_BLOCK):
        part = slice(start, start + _FOLD_BLOCK)
        block = np.column_stack([regression.design[part], regression.target[part]]) / regression.noise[part, None]
        rows = np.vstack([rows, block])
        if regression.folds_rows:
            rows = linalg.qr(rows, mode="raw", check_finite=False)[1]
    return rows
