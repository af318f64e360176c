"""The cubic solver for Gaussian processes: one Cholesky factorisation, in place."""

import math
import os
from collections import defaultdict
from functools import cache, cached_property

import numpy as np
from scipy.linalg import blas, lapack

from analytic.distributions.covariances import Covariance, Deferred
from analytic.inputs import Array, InputError
from analytic.kernels import Kernel, Values, row_blocks
from analytic.solvers.solution import SINGULAR_BELOW, singular

MAX_ROWS = 30_000
_ALWAYS_FITS = 5000  # Rows, on any machine.
_BYTES_AN_ENTRY = 24  # The factor, the inverse that tuning needs, and room for one copy.
_PREDICTION_ROWS = 1024  # Bounds the cross-covariance that is held at once.


def refuse_too_many(count: int, way_out: str) -> None:
    """Refuse rows whose kernel matrix would not fit in memory.

    Parameters
    ----------
    count
        The number of rows.
    way_out
        A sentence that ends the error's message.

    Raises
    ------
    InputError
        Above ``MAX_ROWS``, or above what this machine's memory allows.
    """
    limit = MAX_ROWS
    if count > _ALWAYS_FITS and hasattr(os, "sysconf"):
        memory = os.sysconf("SC_PAGE_SIZE") * os.sysconf("SC_PHYS_PAGES")
        limit = min(limit, math.isqrt(memory // _BYTES_AN_ENTRY))
    if count > limit:
        gigabytes = _BYTES_AN_ENTRY * count**2 / 1e9
        raise InputError(
            f"A dense GP on {count:,} rows needs {gigabytes:,.0f} GB; the limit here is {limit:,} rows. {way_out}"
        )


class DenseSolution:
    """LLᵀ = K + noise, of which only one triangle is ever computed. It is a ``Solution``.

    Parameters
    ----------
    kernel
        The prior's covariance function.
    x, y, noise
        Checked inputs, targets less the prior mean, and each row's noise sd.

    Raises
    ------
    SingularError
        If the matrix is singular to rounding.
    """

    def __init__(self, kernel: Kernel, x: Array, y: Array, noise: Array) -> None:
        count = len(x)
        refuse_too_many(count, "Use a Matérn kernel on one input, InducingPointGP or HilbertGP.")
        self._kernel, self._x, self._noise = kernel, x, noise
        matrix = np.zeros((count, count))
        for part in row_blocks(count, count):
            matrix[part, part.start :] = kernel.block(x[part], x[part.start :])
        matrix.ravel()[:: count + 1] += noise**2
        floor = SINGULAR_BELOW * matrix.diagonal()
        self._lower, failed = lapack.dpotrf(matrix.T, lower=True, clean=False, overwrite_a=True)
        if failed or not (self._lower.diagonal() ** 2 > floor).all():
            raise singular()
        self._white = blas.dtrsv(self._lower, y, lower=True)

    @property
    def misfit(self) -> float:
        return float(self._white @ self._white)

    @property
    def log_evidence(self) -> float:
        log_det = 2 * np.log(self._lower.diagonal()).sum()
        return float(-0.5 * (self.misfit + log_det + len(self._x) * np.log(2 * np.pi)))

    @cached_property
    def _alpha(self) -> Array:
        return np.asarray(blas.dtrsv(self._lower, self._white, lower=True, trans=True))

    def function(self, at: Array) -> tuple[Array, Covariance]:
        parts = [slice(start, start + _PREDICTION_ROWS) for start in range(0, len(at), _PREDICTION_ROWS)]
        mean = np.empty(len(at))
        # The last block of the cross-covariance is kept from the mean for the sd; more would grow without bound.
        kept: dict[int, Array] = {}
        for part in parts:
            kept = {part.start: self._kernel.matrix(self._x, at[part])}
            mean[part] = np.einsum("i,ij->j", self._alpha, kept[part.start])

        def variance() -> Array:
            remaining = np.array(self._kernel.diagonal(at))
            for part in parts:
                cross = kept.pop(part.start) if part.start in kept else self._kernel.matrix(self._x, at[part])
                explained = self._whitened(cross)
                remaining[part] -= np.einsum("ij,ij->i", explained, explained)
            return np.maximum(remaining, 0.0)

        def matrix() -> Array:
            explained = self._whitened(self._kernel.matrix(self._x, at))
            return self._kernel.matrix(at, at) - explained @ explained.T

        return mean, Deferred(len(at), variance, matrix)

    def _whitened(self, cross: Array) -> Array:
        """(L⁻¹K*)ᵀ, which overwrites K*."""
        return np.asarray(blas.dtrsm(1.0, self._lower, cross.T, side=1, lower=True, trans_a=True, overwrite_b=True))

    def duals(self) -> tuple[Array, Array]:
        inverse = np.tril(lapack.dtrtri(self._lower, lower=True)[0])
        return self._alpha, np.einsum("ij,ij->j", inverse, inverse)

    def gradient(self) -> tuple[Values, float]:
        """½ Σ (ααᵀ − K⁻¹) ∘ ∂K, block by block, so that no derivative matrix is ever stored."""
        x, alpha = self._x, self._alpha
        inverse = lapack.dpotri(self._lower, lower=True)[0].T
        total: Values = defaultdict(float)
        for part in row_blocks(len(x), len(x)):
            weight = np.outer(alpha[part], alpha[part.start :]) - inverse[part, part.start :]
            weight[:, : len(weight)] *= _upper_half(len(weight))
            for path, value in self._kernel.gradient(x[part], x[part.start :], weight).items():
                total[path] += value
        return total, float((alpha**2 - inverse.diagonal()) @ self._noise**2)


@cache
def _upper_half(size: int) -> Array:
    """Weights that count each pair of a symmetric block once."""
    return np.triu(np.ones((size, size))) - np.eye(size) / 2
