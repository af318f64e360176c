"""The Hilbert-space approximation of Solin and Särkkä."""

import math
from dataclasses import dataclass
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike

from analytic import bases
from analytic.inputs import Array, InputError, finite, per_column, positive, rows, whole
from analytic.kernels import Kernel, Radial, Sum, Values
from analytic.models.approximate import CHUNK_ROWS, ApproximateGP
from analytic.scales import extent
from analytic.solvers.summaries import Summary, summarize

MAX_FEATURES = 10_000
WALL_DISTANCE = 2.5
"""Lengthscales between an input and a wall, at which the wall changes the kernel by under 1% of its variance."""
LEAST_MARGIN = 2.0
"""A default box is at least this many times as wide as the inputs."""
_WAVES_A_LENGTHSCALE = 3.5  # Waves needed for each lengthscale in the half-width, to keep the kernel's detail.
_WAVES_ON_INPUTS = 5  # Half-cycles of the fastest wave across the inputs, in case the lengthscale is yet to be tuned.
_LEAST_DENSITY = 1e-200  # Keeps a share of a spectrum that has underflowed from being 0/0.


@dataclass(frozen=True, kw_only=True, eq=False)
class HilbertGP(ApproximateGP):
    """A GP as m sine waves along each input of the box c ± L, weighted by the kernel's spectral density S.

    The waves vanish on the box's walls, so the walls must lie a few lengthscales beyond every input;
    ``enclosing`` puts them there.

    Parameters
    ----------
    kernel
        RBF or Matérn, or a sum of those.
    noise_sd, mean, mean_sd
        As for ``GaussianProcess``.
    size
        m.
    center, half_width
        c and L, each one number or one for each input.
    learned
        A posterior's belief about the waves' weights. ``condition`` sets it.

    Raises
    ------
    InputError
        On use, for another kernel, an input outside the box, or more than 10,000 features.

    Examples
    --------
    >>> from analytic import kernels
    >>> x = np.linspace(0, 6, 500)
    >>> model = HilbertGP.around(x, kernel=kernels.RBF(), noise_sd=0.1, size=30)
    >>> model.condition(x, np.sin(x)).function([np.pi / 2]).mean.round(2)
    array([1.])
    """

    formula = "\n".join(
        [
            r"f(x) = \mu + \sum_j \sqrt{S(\omega_j)}\ w_j \frac{\sin(\omega_j (x - c + L))}{\sqrt{L}},"
            r"\quad \omega_j = \frac{j\pi}{2L}, \quad w_j \sim \mathcal{N}(0, 1)",
        ]
    )
    size: int
    center: ArrayLike
    half_width: ArrayLike

    def __post_init__(self) -> None:
        super().__post_init__()
        whole(self.size, "size", 1)
        self._settle("center", finite, max_ndim=1)
        self._settle("half_width", positive, max_ndim=1)

    @classmethod
    def around(cls, x: ArrayLike, *, margin: float | None = None, **arguments: Any) -> Self:
        """The approximation on a box around the inputs ``x``.

        Parameters
        ----------
        x
            Every input at which the model will be used.
        margin
            The box's width over theirs. By default 2, or more if the lengthscale needs it and the waves suffice.
        **arguments
            The constructor's other arguments.
        """
        x = rows(x)
        center, half = (x.min(axis=0) + x.max(axis=0)) / 2, extent(x) / 2
        if margin is not None:
            return cls(center=center, half_width=margin * half, **arguments)
        model = cls(center=center, half_width=LEAST_MARGIN * half, **arguments)
        shortest = np.min([_lengthscales(term, x) for term in _terms(model.kernel).values()], axis=0)
        affordable = model.size * np.minimum(shortest / _WAVES_A_LENGTHSCALE, half / _WAVES_ON_INPUTS)
        wanted = np.minimum(model.enclosing(x).half_width, affordable)
        return model.replace(half_width=np.maximum(model.half_width, wanted))

    def enclosing(self, x: ArrayLike) -> Self:
        """This prior on the box whose walls lie 2.5 of its kernel's longest lengthscales beyond ``x``.

        Parameters
        ----------
        x
            Every input at which the model will be used: the rows, and those to predict.

        Raises
        ------
        InputError
            If the model has seen data, since its weights belong to the old box.
        """
        if self.has_seen_data:
            raise InputError("A posterior's box cannot change. Enclose the inputs first, then condition.")
        x = rows(x)
        lengths = np.max([_lengthscales(term, x) for term in _terms(self.kernel).values()], axis=0)
        half_width = np.ptp(x, axis=0) / 2 + WALL_DISTANCE * lengths
        return self.replace(center=(x.min(axis=0) + x.max(axis=0)) / 2, half_width=half_width)

    def frequencies(self, inputs: int) -> Array:
        """ω: a row for each product of waves on this many ``inputs``."""
        if self.size**inputs > MAX_FEATURES:
            raise InputError(f"{self.size} waves on each of {inputs} inputs exceed {MAX_FEATURES:,} features.")
        orders = 1.0 + np.indices([self.size] * inputs, dtype=np.float64).reshape(inputs, -1).T
        return np.asarray(np.pi * orders / (2 * per_column(self.half_width, orders, "half_width")))

    def weight_sds(self, inputs: int) -> Array:
        """The prior sd of each of ``waves``' columns: √(S(ω)/L), and last any ``mean_sd``."""
        frequencies = self.frequencies(inputs)
        density = sum(_spectrum(term, frequencies) for term in _terms(self.kernel).values())
        sds = np.sqrt(density / np.broadcast_to(self.half_width, inputs).prod())
        return np.asarray(sds if self.mean_sd is None else np.append(sds, self.mean_sd))

    def waves(self, x: Array) -> Array:
        """The products of sines at checked inputs, and last a column of ones if the level is unknown."""
        half_width = np.broadcast_to(per_column(self.half_width, x, "half_width"), x.shape[1])
        offsets = x - per_column(self.center, x, "center")
        if (np.abs(offsets) >= half_width).any():
            raise InputError("Some inputs lie outside the box center ± half_width. Widen it.")
        angles = np.pi * (offsets + half_width) / (2 * half_width)
        waves, *others = (np.sin(np.outer(angle, np.arange(1, self.size + 1))) for angle in angles.T)
        for other in others:
            waves = (waves[:, :, None] * other[:, None, :]).reshape(len(x), waves.shape[1] * self.size)
        return waves if self.mean_sd is None else np.column_stack([waves, np.ones(len(x))])

    def features(self, x: Array) -> Array:
        """φ(x): each wave times its prior sd."""
        return self.weight_sds(x.shape[1]) * self.waves(x)

    def summarize_waves(self, x: Array, y: Array, noise: Array | None) -> Summary:
        """The rows' summary on the unweighted waves, which serves every kernel and noise."""
        self.weight_sds(x.shape[1])  # Refuses a kernel or a size before the pass over the rows.
        basis = bases.Identity(intercept=False)
        parts = (slice(start, start + CHUNK_ROWS) for start in range(0, len(y), CHUNK_ROWS))
        chunks = (
            summarize(basis, self.waves(x[part]), y[part] - self.mean, None if noise is None else noise[part])
            for part in parts
        )
        return sum(chunks, next(chunks))


def spectrum_gradient(kernel: Kernel, frequencies: Array, weight: Array) -> Values:
    """Σ weight ∘ ∂log S/∂log θ over the ``frequencies``, for each of the kernel's hyperparameters θ."""
    terms = _terms(kernel)
    densities = [_spectrum(term, frequencies) for term in terms.values()]
    total = np.maximum(sum(densities), _LEAST_DENSITY)
    slopes: Values = {}
    for (prefix, term), density in zip(terms.items(), densities, strict=True):
        share, nu = weight * density / total, term.smoothness or math.inf
        squares = (frequencies * _lengthscales(term, frequencies)) ** 2
        steepness = (1 + frequencies.shape[1] / (2 * nu)) / (1 + squares.sum(axis=1, keepdims=True) / (2 * nu))
        stretch = share @ (1 - squares * steepness)
        slopes[prefix + "amplitude"] = 2 * share.sum()
        slopes[prefix + "lengthscale"] = stretch if np.size(term.lengthscale) > 1 else stretch.sum()
    return slopes


def _terms(kernel: Kernel, prefix: str = "") -> dict[str, Radial]:
    """The kernel's terms, by the start of their hyperparameters' paths."""
    if isinstance(kernel, Sum):
        nested = (_terms(term, f"{prefix}terms.{i}.") for i, term in enumerate(kernel.terms))
        return {path: leaf for leaves in nested for path, leaf in leaves.items()}
    if not isinstance(kernel, Radial) or kernel.smoothness is None:
        raise InputError(f"HilbertGP takes RBF and Matérn kernels and their sums, not {type(kernel).__name__}.")
    return {prefix: kernel}


def _lengthscales(term: Radial, x: Array) -> Array:
    return per_column(term.lengthscale, x, "lengthscale") * np.ones(x.shape[1])


def _spectrum(term: Radial, frequencies: Array) -> Array:
    """The spectral density at angular frequencies, one a row."""
    nu, half = term.smoothness or math.inf, frequencies.shape[1] / 2
    scales = _lengthscales(term, frequencies)
    squared = ((frequencies * scales) ** 2).sum(axis=1)
    if math.isinf(nu):
        shape = np.exp(-squared / 2)
    else:
        shape = math.gamma(nu + half) / math.gamma(nu) / nu**half * (1 + squared / (2 * nu)) ** -(nu + half)
    return np.asarray(term.amplitude**2 * scales.prod() * (2 * np.pi) ** half * shape)
