"""The evidence of fixed rows as a function of a Gaussian process's hyperparameters, with its exact gradient."""

from collections import defaultdict
from collections.abc import Callable, Iterator
from functools import cached_property
from typing import Protocol

import numpy as np
from scipy.linalg import blas, lapack

from analytic.inputs import Array
from analytic.kernels import Kernel, Values, row_blocks
from analytic.models.approximate import ApproximateGP
from analytic.models.gp import GaussianProcess
from analytic.models.hilbert import HilbertGP, spectrum_gradient
from analytic.models.inducing import InducingPointGP
from analytic.solvers import state_space
from analytic.solvers.solution import singular
from analytic.solvers.summaries import Summary, stacked

_CHUNK_VALUES = 1 << 16  # Features of this many values stay in cache.
_KEPT_VALUES = 1 << 24  # Up to this many, features are kept between passes; more are computed again.
_DIAGONAL_ROWS = 64


class Evaluation(Protocol):
    """The evidence at one setting of the hyperparameters. K is the targets' covariance, noise included."""

    @property
    def log_evidence(self) -> float: ...

    @property
    def misfit(self) -> float:
        """yᵀK⁻¹y."""

    def gradient(self) -> tuple[Values, float]:
        """The log evidence's derivatives in the log of each kernel hyperparameter, and of the noise."""


class Likelihood:
    """Evaluates models that differ from ``model`` only in their kernel's numbers and their noise.

    ``noise`` is each row's own noise sd, or ``None`` where the model's applies.
    """

    def __init__(self, model: GaussianProcess | ApproximateGP, x: Array, y: Array, noise: Array | None) -> None:
        self.x, self.y, self.noise = x, y, noise
        self._waves = model.summarize_waves(x, y, noise) if isinstance(model, HilbertGP) else None
        may_filter = isinstance(model, GaussianProcess) and model.solver != "dense"
        self.is_cheap = self._waves is not None or (may_filter and state_space.applies(model.kernel, x))
        """Whether a whole search can afford all the rows, however many there are."""

    def __call__(self, model: GaussianProcess | ApproximateGP) -> Evaluation:
        if isinstance(model, HilbertGP) and self._waves is not None:
            return _HilbertEvaluation(model, self._waves, self.x.shape[1])
        noise = np.full(len(self.y), model.noise_sd) if self.noise is None else self.noise
        if isinstance(model, GaussianProcess):
            return model.solve(self.x, self.y, noise)
        assert isinstance(model, InducingPointGP)
        return _InducingEvaluation(model, self.x, self.y - model.mean, noise)


class _HilbertEvaluation:
    """The waves do not depend on the hyperparameters, so one summary of the rows serves every setting."""

    def __init__(self, model: HilbertGP, waves: Summary, inputs: int) -> None:
        self._model, self._inputs, self._count = model, inputs, waves.count
        rows = waves.triangle * np.append(model.weight_sds(inputs), 1.0)
        log_noise = waves.log_noise
        if log_noise is None:
            rows, log_noise = rows / model.noise_sd, waves.count * np.log(model.noise_sd)
        self._joint = stacked(rows, np.eye(len(rows) - 1, len(rows)))
        self.misfit = float(self._joint[-1, -1] ** 2)
        log_root_det = np.log(np.abs(self._joint.diagonal()[:-1])).sum() + log_noise
        self.log_evidence = float(-log_root_det - (self.misfit + waves.count * np.log(2 * np.pi)) / 2)

    def gradient(self) -> tuple[Values, float]:
        """In the log of a weight's prior sd the derivative is E[w²] − 1, with w in units of that sd."""
        root = lapack.dtrtri(self._joint[:-1, :-1])[0]
        slopes = (root @ self._joint[:-1, -1]) ** 2 + (root**2).sum(axis=1) - 1
        frequencies = self._model.frequencies(self._inputs)
        of_kernel = spectrum_gradient(self._model.kernel, frequencies, slopes[: len(frequencies)] / 2)
        # Scaling the noise and every weight together has the derivative misfit − n.
        return of_kernel, float(self.misfit - self._count - slopes.sum())


class _InducingEvaluation:
    """With features Φ = K_nu L⁻ᵀ and effective noise variances Λ, the weights have precision I + ΦᵀΛ⁻¹Φ."""

    def __init__(self, model: InducingPointGP, x: Array, y: Array, noise: Array) -> None:
        self._model, self._x, self._y, self._noise = model, x, y, noise
        self._size = len(model.inducing_factor)
        self._kept: dict[int, Array] = {}
        self._left_out, self._variance = np.empty(len(y)), noise**2
        precision, shift = np.eye(self._size, order="F"), np.zeros(self._size)
        for part, features in self._chunks():
            self._left_out[part] = model.left_out_variance(x[part], features)
            if model.method == "fitc":
                self._variance[part] += self._left_out[part]
            scaled = features / np.sqrt(self._variance[part, None])
            precision = blas.dsyrk(1.0, scaled.T, 1.0, precision, overwrite_c=True)
            shift += (y[part] / self._variance[part]) @ features
        self._factor, failed = lapack.dpotrf(precision)
        if failed:
            raise singular()
        self._precision = precision + np.triu(precision, 1).T
        self._weights = lapack.dpotrs(self._factor, shift)[0]
        # From the residuals, since yᵀΛ⁻¹y less the part explained loses its digits where the noise is small.
        residual = y - np.concatenate([features @ self._weights for _, features in self._chunks()])
        self._alpha = residual / self._variance
        self.misfit = float(residual @ self._alpha + self._weights @ self._weights)
        self._penalty = float((self._left_out / noise**2).sum() / 2) if model.method == "vfe" else 0.0
        log_det = 2 * np.log(self._factor.diagonal()).sum() + np.log(2 * np.pi * self._variance).sum()
        self.log_evidence = float(-(log_det + self.misfit) / 2 - self._penalty)

    def _chunks(self) -> Iterator[tuple[slice, Array]]:
        step = max(_CHUNK_VALUES // self._size, 2 * self._size)
        for start in range(0, len(self._y), step):
            part = slice(start, start + step)
            features = self._kept[start] if start in self._kept else self._model.features(self._x[part])
            if start * self._size < _KEPT_VALUES:
                self._kept[start] = features
            yield part, features

    @cached_property
    def _covariance(self) -> Array:
        return np.asarray(lapack.dpotrs(self._factor, np.eye(self._size))[0])

    @cached_property
    def _whitener(self) -> Array:
        """L⁻¹."""
        return np.asarray(lapack.dtrtri(self._model.inducing_factor, lower=True)[0])

    def gradient(self) -> tuple[Values, float]:
        """With G the derivative in Φ, that in K_nu is GL⁻¹, and that in K_uu is −½L⁻ᵀΦᵀGL⁻¹."""
        model, inducing = self._model, np.asarray(self._model.inducing)
        total: Values = defaultdict(float)

        def add(a: Array, b: Array, weight: Array) -> None:
            for part in row_blocks(len(a), len(b)):
                for path, slope in model.kernel.gradient(a[part], b, weight[part]).items():
                    total[path] += slope

        projected, of_diagonal, of_noise = (self._fitc_slopes if model.method == "fitc" else self._vfe_slopes)(add)
        among = -0.5 * self._whitener.T @ projected @ self._whitener
        add(inducing, inducing, among + model.jitter * among.diagonal().mean() * np.eye(self._size))
        for rows, weight in _diagonal_blocks(model.kernel, self._x, of_diagonal):
            add(rows, rows, weight)
        return total, of_noise

    def _vfe_slopes(self, add: Callable[[Array, Array, Array], None]) -> tuple[Array, Array, float]:
        """Adds K_nu's part, and returns ΦᵀG and the derivatives in each k(x, x) and in the log noise.

        G = αwᵀ + Λ⁻¹Φ(I − S), where w and S are the weights' posterior mean and covariance.
        """
        identity, inducing = np.eye(self._size), np.asarray(self._model.inducing)
        learned = identity - self._covariance
        mixing, direction = learned @ self._whitener, self._weights @ self._whitener
        for part, features in self._chunks():
            weight = features @ mixing
            weight /= self._variance[part, None]
            weight += np.outer(self._alpha[part], direction)
            add(self._x[part], inducing, weight)
        projected = np.outer(self._weights, self._weights) + self._precision - identity - learned
        of_noise = self._alpha**2 @ self._variance - len(self._y) + learned.trace() + 2 * self._penalty
        return projected, -0.5 / self._variance, float(of_noise)

    def _fitc_slopes(self, add: Callable[[Array, Array, Array], None]) -> tuple[Array, Array, float]:
        """The same for FITC, where G = αwᵀ − Λ⁻¹ΦS − 2hΦ and h is the derivative in each row's variance."""
        projected, of_variance = np.zeros((self._size, self._size)), np.empty(len(self._y))
        for part, features in self._chunks():
            alpha, variance = self._alpha[part], self._variance[part]
            spread = features @ self._covariance / variance[:, None]
            leverage = np.einsum("ij,ij->i", spread, features)
            of_variance[part] = (alpha**2 - (1 - leverage) / variance) / 2
            of_features = np.outer(alpha, self._weights) - spread - 2 * of_variance[part, None] * features
            projected += features.T @ of_features
            add(self._x[part], np.asarray(self._model.inducing), of_features @ self._whitener)
        return projected, of_variance, float(2 * of_variance @ self._noise**2)


def _diagonal_blocks(kernel: Kernel, x: Array, weight: Array) -> Iterator[tuple[Array, Array]]:
    """Rows and square weights that together put ``weight`` on each k(x, x), since kernels differentiate blocks."""
    if np.ptp(kernel.diagonal(x)) == 0:
        yield x[:1], np.array([[weight.sum()]])
        return
    for start in range(0, len(x), _DIAGONAL_ROWS):
        part = slice(start, start + _DIAGONAL_ROWS)
        yield x[part], np.diag(weight[part])
