"""The generalised inverse Gaussian, for any number of rows.

SciPy's normaliser, the Bessel function K_p(b), overflows from |p| of a few hundred, which is a variance with a gamma
prior and a thousand rows. There log x is nearly normal, and a short quadrature over it takes that function's place.
"""

import numpy as np
from scipy import special, stats

from analytic.inputs import Array

_NODES, _WEIGHTS = np.polynomial.legendre.leggauss(96)
_SDS_EITHER_SIDE = 16


def _log_integral(p: Array, b: Array, end: Array | float = np.inf) -> Array:
    """log ∫ exp(pt − b(cosh t − 1)) dt up to ``end``, for a large |p| or b."""
    mode, half_width = np.arcsinh(p / b), _SDS_EITHER_SIDE / np.sqrt(np.hypot(p, b))
    start, length = mode - half_width, np.clip(end - mode + half_width, 0, 2 * half_width)
    t = start[:, None] + length[:, None] * (_NODES + 1) / 2
    exponents = p[:, None] * t - 2 * b[:, None] * np.sinh(t / 2) ** 2
    return np.asarray(special.logsumexp(exponents, b=length[:, None] * _WEIGHTS / 2, axis=1))


def _log_normaliser(p: Array, b: Array) -> Array:
    """log(2 K_p(b)) + b."""
    p, b = np.broadcast_arrays(p, b)
    logs = np.array(np.log(2) + np.log(special.kve(p, b)))
    overflows = ~np.isfinite(logs)
    logs[overflows] = _log_integral(p[overflows], b[overflows])
    return logs


class _GeneralizedInverseGaussian(type(stats.geninvgauss)):  # type: ignore[misc]
    def _logpdf(self, x: Array, p: Array, b: Array) -> Array:
        return np.asarray((p - 1) * np.log(x) - b * (x - 1) * (1 - 1 / x) / 2 - _log_normaliser(p, b))

    def _cdf(self, x: Array, p: Array, b: Array) -> Array:
        x, p, b = np.broadcast_arrays(x, p, b)
        is_large, cdf = ~np.isfinite(special.kve(p, b)), np.empty(x.shape)
        p_large, b_large = p[is_large], b[is_large]
        cdf[is_large] = np.exp(_log_integral(p_large, b_large, np.log(x[is_large])) - _log_integral(p_large, b_large))
        cdf[~is_large] = stats.geninvgauss.cdf(x[~is_large], p[~is_large], b[~is_large])
        return cdf[()]

    def _munp(self, n: int, p: Array, b: Array) -> Array:
        return np.exp(_log_normaliser(p + n, b) - _log_normaliser(p, b))


geninvgauss = _GeneralizedInverseGaussian(a=0.0, name="geninvgauss", shapes="p, b")
"""``stats.geninvgauss``, with the same arguments."""
