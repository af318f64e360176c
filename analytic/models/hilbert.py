"""The Hilbert-space approximation of Solin and Särkkä."""

import math
from dataclasses import dataclass
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike

from analytic.inputs import Array, InputError, finite, per_column, positive, rows, whole
from analytic.kernels import Kernel, Radial, Sum
from analytic.models.approximate import ApproximateGP
from analytic.scales import extent

MAX_FEATURES = 10_000


@dataclass(frozen=True, kw_only=True, eq=False)
class HilbertGP(ApproximateGP):
    """A GP as ``size`` sine waves along each input of the box ``center`` ± ``half_width``.

    The waves vanish on the box's walls, so the walls must lie a few lengthscales beyond every input.
    It takes RBF and Matérn kernels and their sums.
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
    def around(cls, x: ArrayLike, *, margin: float = 2.0, **arguments: Any) -> Self:
        """The approximation on a box ``margin`` times as wide as the inputs ``x``."""
        x = rows(x)
        return cls(center=(x.min(axis=0) + x.max(axis=0)) / 2, half_width=margin * extent(x) / 2, **arguments)

    def features(self, x: Array) -> Array:
        inputs = x.shape[1]
        if self.size**inputs > MAX_FEATURES:
            raise InputError(f"{self.size} waves on each of {inputs} inputs exceed {MAX_FEATURES:,} features.")
        half_width = per_column(self.half_width, x, "half_width") * np.ones(inputs)
        offsets = x - per_column(self.center, x, "center")
        if (np.abs(offsets) >= half_width).any():
            raise InputError("Some inputs lie outside the box center ± half_width. Widen it.")
        orders = np.indices([self.size] * inputs).reshape(inputs, -1).T
        frequencies = np.pi * np.arange(1, self.size + 1)[:, None] / (2 * half_width)
        features = np.sqrt(_spectrum(self.kernel, np.take_along_axis(frequencies, orders, 0)) / half_width.prod())
        for j in range(inputs):
            waves = np.sin(np.outer(offsets[:, j] + half_width[j], frequencies[:, j]))
            features = features * waves[:, orders[:, j]]
        return np.asarray(features)


def _spectrum(kernel: Kernel, frequencies: Array) -> Array:
    """The kernel's spectral density at angular frequencies, one a row."""
    if isinstance(kernel, Sum):
        return np.asarray(sum(_spectrum(term, frequencies) for term in kernel.terms))
    if not isinstance(kernel, Radial) or kernel.smoothness is None:
        raise InputError(f"HilbertGP takes RBF and Matérn kernels and their sums, not {type(kernel).__name__}.")
    nu, half = kernel.smoothness, frequencies.shape[1] / 2
    scales = per_column(kernel.lengthscale, frequencies, "lengthscale") * np.ones(frequencies.shape[1])
    squared = ((frequencies * scales) ** 2).sum(axis=1)
    if math.isinf(nu):
        shape = np.exp(-squared / 2)
    else:
        shape = math.gamma(nu + half) / math.gamma(nu) / nu**half * (1 + squared / (2 * nu)) ** -(nu + half)
    return np.asarray(kernel.amplitude**2 * scales.prod() * (2 * np.pi) ** half * shape)
