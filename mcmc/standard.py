"""PyMC's own density and distribution functions, for the families in which exact results are reported.

A t with infinite ``df`` is the normal.
"""

import math
from collections.abc import Callable, Sequence
from functools import cache

import numpy as np
import pymc as pm
import pytensor.tensor as pt
from pytensor.tensor import TensorVariable

from mcmc.graphs import Array, interpreted, quietly
from mcmc.precision import double, in_double_precision
from mcmc.tensors import evaluate

_FAMILIES: dict[str, Callable[[TensorVariable], TensorVariable]] = {
    "normal": lambda _: pm.Normal.dist(double(0.0), double(1.0)),
    "t": lambda df: pm.StudentT.dist(df, mu=double(0.0), sigma=double(1.0)),
    "inverse gamma": lambda shape: pm.InverseGamma.dist(alpha=shape, beta=shape),
}


@cache
def _function(family: str, method: Callable[..., TensorVariable]) -> Callable[[Sequence[Sequence[Array]]], list[Array]]:
    values, shape = pt.dvector(), pt.dscalar()
    with quietly():
        return interpreted([values, shape], in_double_precision([method(_FAMILIES[family](shape), values)]))


def _apply(family: str, method: Callable[..., TensorVariable], values: Array, shape: float) -> Array:
    (results,) = _function(family, method)([[np.ravel(values), np.asarray(shape, dtype=np.float64)]])
    return results.reshape(np.shape(values))


def standard_logpdf(values: Array, df: float) -> Array:
    """The log density of the standard t at each value."""
    return _apply("normal" if math.isinf(df) else "t", pm.logp, values, df)


def standard_cdf(values: Array, df: float) -> Array:
    """The distribution function of the standard t at each value."""
    # The lower tail keeps its digits, so the upper one is found by symmetry.
    tail = np.exp(_apply("normal" if math.isinf(df) else "t", pm.logcdf, -np.abs(values), df))
    return np.where(values > 0, 1 - tail, tail)


def spherical_logpdf(points: Array, df: float) -> Array:
    """The log density of the multivariate t with the identity for its scale, at each row."""
    if math.isinf(df):
        return np.asarray(standard_logpdf(points, df).sum(axis=1))
    size = points.shape[1]
    with quietly():
        t = pm.MvStudentT.dist(double(df), mu=np.zeros(size), scale=np.eye(size))
        return evaluate(pm.logp(t, points))[0]


def inverse_gamma_logpdf(values: Array, shape: float) -> Array:
    """The log density of the inverse gamma whose scale equals its shape, at each value."""
    return _apply("inverse gamma", pm.logp, values, shape)


def inverse_gamma_cdf(values: Array, shape: float) -> Array:
    """The distribution function of the same inverse gamma, at each value."""
    return np.exp(_apply("inverse gamma", pm.logcdf, values, shape))
