"""The kernel of functions that repeat."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike

from analytic.inputs import Array, per_column, positive
from analytic.kernels.base import NextLength, Scaled, Values, dot
from analytic.scales import strongest_period


@dataclass(frozen=True, kw_only=True, eq=False)
class Periodic(Scaled):
    """k = a² exp(−2 Σⱼ sin²(π(xⱼ − x′ⱼ)/p)/ℓⱼ²), summed over the columns j.

    Parameters
    ----------
    amplitude
        a, the function's sd.
    lengthscale
        ℓ, or one for each column. It has no units: the smaller it is, the more detail one period holds.
    period
        p, in the units of x.
    """

    formula = r"k = a^2 \exp\left(-2 \sum_j \frac{\sin^2(\pi (x_j - x'_j)/p)}{\ell_j^2}\right)"
    lengthscale: ArrayLike = 1.0
    period: float = 1.0

    def __post_init__(self) -> None:
        super().__post_init__()
        self._settle("lengthscale", positive, max_ndim=1)
        self._settle("period", positive)

    def _angles(self, a: Array, b: Array) -> Iterator[tuple[Array, Array, float]]:
        """For each column: both sets' angles πx/p, measured from the first row, and the lengthscale."""
        lengthscales = np.broadcast_to(per_column(self.lengthscale, a, "lengthscale"), a.shape[1])
        for j, lengthscale in enumerate(lengthscales):
            origin, rate = a[:1, j], np.pi / self.period
            yield rate * (a[:, j] - origin), rate * (b[:, j] - origin), lengthscale

    def block(self, a: Array, b: Array) -> Array:
        exponent = np.zeros((len(a), len(b)))
        for u, v, lengthscale in self._angles(a, b):
            exponent -= _sine_of_difference(u, v) ** 2 * (2 / lengthscale**2)
        return self.amplitude**2 * np.exp(exponent)

    def gradient(self, a: Array, b: Array, weight: Array) -> Values:
        weighted = weight * self.block(a, b)
        of_lengthscales, of_period = [], 0.0
        for u, v, lengthscale in self._angles(a, b):
            sine, cosine = _sine_of_difference(u, v), _sine_of_difference(u + np.pi / 2, v)
            of_lengthscales.append(4 / lengthscale**2 * dot(weighted, sine**2))
            of_period += 4 / lengthscale**2 * dot(weighted, sine * cosine * np.subtract.outer(u, v))
        return {
            "amplitude": 2 * weighted.sum(),
            "lengthscale": np.array(of_lengthscales) if np.size(self.lengthscale) > 1 else sum(of_lengthscales),
            "period": of_period,
        }

    def guess(self, x: Array, y: Array, amplitude: float, next_length: NextLength) -> Values:
        lengthscale = np.ones(np.shape(self.lengthscale))
        return {"amplitude": amplitude, "lengthscale": lengthscale, "period": strongest_period(x[:, 0], y)}


def _sine_of_difference(u: Array, v: Array) -> Array:
    """sin(uᵢ − vⱼ), from a sine and a cosine for each row in place of one for each pair."""
    return np.asarray(np.outer(np.sin(u), np.cos(v)) - np.outer(np.cos(u), np.sin(v)))
