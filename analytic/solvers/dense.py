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
from analytic.solvers.solution import singular

MAX_ROWS = 30_000
_PREDICTION_ROWS = 1024


def refuse_too_many(count: int, way_out: str) -> None:
    """Refuse rows whose matrix, and the inverse that tuning needs beside it, would not fit in memory."""
    limit = MAX_ROWS
    if count > 5000 and hasattr(os, "sysconf"):
        limit = min(limit, math.isqrt(os.sysconf("SC_PAGE_SIZE") * os.sysconf("SC_PHYS_PAGES") // 24))
    if count > limit:
        raise InputError(
            f"A dense GP on {count:,} rows needs {24e-9 * count**2:,.0f} GB; the limit here is {limit:,} rows. "
            + way_out
        )


class DenseSolution:
    """LLᵀ = K + noise, of which only one triangle is ever computed."""

    def __init__(self, kernel: Kernel, x: Array, y: Array, noise: Array) -> None:
        count = len(x)
        refuse_too_many(count, "Use a Matérn kernel on one input, InducingPointGP or HilbertGP.")
        self._kernel, self._x, self._noise = kernel, x, noise
        matrix = np.zeros((count, count))
        for part in row_blocks(count, count):
            matrix[part, part.start :] = kernel.block(x[part], x[part.start :])
        matrix.ravel()[:: count + 1] += noise**2
        floor = 4 * np.finfo(np.float64).eps * matrix.diagonal()
        self._lower, failed = lapack.dpotrf(matrix.T, lower=True, clean=False, overwrite_a=True)
        if failed or not (self._lower.diagonal() ** 2 > floor).all():
            raise singular()
        self._white = blas.dtrsv(self._lower, y, lower=True)

    @property
    def log_evidence(self) -> float:
        log_det = 2 * np.log(self._lower.diagonal()).sum()
        return float(-0.5 * (self._white @ self._white + log_det + len(self._x) * np.log(2 * np.pi)))

    @cached_property
    def _alpha(self) -> Array:
        return np.asarray(blas.dtrsv(self._lower, self._white, lower=True, trans=True))

    def function(self, at: Array) -> tuple[Array, Covariance]:
        parts = [slice(start, start + _PREDICTION_ROWS) for start in range(0, max(len(at), 1), _PREDICTION_ROWS)]
        # One block of the cross-covariance is kept from the mean for the sd; more would grow without bound.
        kept: dict[int, Array] = {}

        def cross(part: slice) -> Array:
            return kept.pop(part.start) if part.start in kept else self._kernel(at[part], self._x)

        def explained(block: Array) -> Array:
            return np.asarray(blas.dtrsm(1.0, self._lower, block.T, lower=True, overwrite_b=True))

        def variance() -> Array:
            blocks = (explained(cross(part)) for part in parts)
            drop = np.concatenate([np.einsum("ij,ij->j", block, block) for block in blocks])
            return np.asarray(np.maximum(self._kernel.diagonal(at) - drop, 0.0))

        def matrix() -> Array:
            block = explained(self._kernel(at, self._x))
            return self._kernel(at) - block.T @ block

        mean = np.empty(len(at))
        for part in parts:
            kept = {part.start: cross(part)}
            mean[part] = np.einsum("ij,j->i", kept[part.start], self._alpha)
        return mean, Deferred(len(at), variance, matrix)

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
