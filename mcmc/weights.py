"""Gaussian regression on weights, as one PyMC model whose compiled code serves many studies.

The prior enters as pseudo-observations, so that one graph covers flat, independent and correlated priors,
and any GP with a fixed kernel. Compiling takes seconds and sampling a fraction of one, so the number of
weights is padded up to a multiple of 32 and the numbers are swapped in as ``pm.Data``.
"""

import json
from dataclasses import dataclass
from functools import lru_cache
from typing import Any

import numpy as np
import pymc as pm
from scipy import linalg, stats

from mcmc.graphs import Array, Spec
from mcmc.precision import double
from mcmc.priors import random_variables, substitute
from mcmc.sampling import Run, Sample, Sampler, SamplerName

_PADDING_STEP = 32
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
        with pm.Model() as model:
            weights = pm.Flat("w", shape=self.design.shape[1])
            prior_sd, noise_sd = _scales(self.hyperpriors or {}, self.variance_prior)
            belief = pm.Normal.dist(double(self.prior_rows) @ weights, prior_sd)
            pm.Potential("weights density", pm.logp(belief, self.prior_target).sum() + double(self.log_constant))
            pm.Normal("y", double(self.design) @ weights, double(self.noise) * noise_sd, observed=self.target)
        return model

    def log_likelihood(self, weights: Array, noise_factor: Any) -> Array:
        """Each row's log density at each draw of the weights and of a factor on the noise."""
        sd = np.asarray(noise_factor)[..., None] * self.noise
        return np.asarray(stats.norm.logpdf(self.target, weights @ self.design.T, sd))

    @property
    def folds_rows(self) -> bool:
        """Whether the sampler sees an equivalent set of fewer rows."""
        return len(self.target) > max(128, 2 * self.design.shape[1])


def _scales(hyperpriors: Spec, variance_prior: Any) -> tuple[Any, Any]:
    """Multipliers of the prior's sd and the noise's, with their variables put in the current model."""
    if variance_prior is None:
        scales = substitute({"prior_sd": 1.0, "noise_sd": 1.0}, random_variables(hyperpriors))
        return double(scales["prior_sd"]), double(scales["noise_sd"])
    variance, (shape, scale) = pm.HalfFlat("variance"), map(double, variance_prior)
    pm.Potential("variance density", -(shape + 1) * pm.math.log(variance) - scale / variance)
    return (pm.math.sqrt(variance),) * 2


@lru_cache(maxsize=16)
def _compiled(size: int, unknown_variance: bool, hyperpriors: str, sampler: SamplerName) -> Sampler:
    """The same density from stacked rows of unit noise. nutpie compiles code for each ``pm.Data``, so there are few."""
    with pm.Model(check_bounds=False) as model:
        weights = pm.Flat("w", shape=size)
        squares = (
            pm.Data("rows", np.eye(3 * size, size + 1)) @ pm.math.concatenate([weights, double(np.array([-1.0]))])
        ) ** 2
        if unknown_variance or json.loads(hyperpriors):
            numbers = pm.Data("numbers", np.ones(5))
            prior_sd, noise_sd = _scales(
                json.loads(hyperpriors), (numbers[0], numbers[1]) if unknown_variance else None
            )
            # How many rows are the padding's and the prior's, and how many rows of data the rest stand for.
            first, second = numbers[2].astype("int64"), (numbers[2] + numbers[3]).astype("int64")
            padding, prior, data = squares[:first].sum(), squares[first:second].sum(), squares[second:].sum()
            pm.Potential("normaliser", -numbers[3] * pm.math.log(prior_sd) - numbers[4] * pm.math.log(noise_sd))
            squares = padding + prior / prior_sd**2 + data / noise_sd**2
        pm.Potential("squares", -squares.sum() / 2)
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
            padded = -(-self._size // _PADDING_STEP) * _PADDING_STEP
        # Rows that hold the padding's weights to N(0, 1), then the prior's, then the data's.
        spare = padded - self._size
        stack = np.insert(np.vstack([prior, rows]), [self._size] * spare, 0.0, axis=1)
        self._data = {"rows": np.vstack([np.eye(spare, padded + 1, self._size), stack])}
        if unknown or regression.hyperpriors:
            shape, scale = regression.variance_prior or (0.0, 0.0)
            self._data["numbers"] = np.array([shape, scale / self._unit**2, spare, len(prior), len(regression.target)])
        # Low-rank adaptation takes most of a minute on 200 weights, and gains nothing on columns near orthogonal.
        self._low_rank = padded <= _PADDING_STEP or bool(np.linalg.cond(stack[:, : self._size]) > 50)
        self._sampler = _compiled(padded, unknown, json.dumps(regression.hyperpriors or {}), sampler)

    def __call__(self, run: Run) -> Sample:
        sample = self._sampler(run, self._data, low_rank=self._low_rank)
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
