"""The inducing-point approximations VFE and FITC."""

from dataclasses import dataclass
from functools import cached_property
from typing import Literal

import numpy as np
from numpy.typing import ArrayLike
from scipy import linalg

from analytic.distributions.covariances import Covariance, Deferred
from analytic.inputs import Array, InputError, positive, rows
from analytic.models.approximate import ApproximateGP


@dataclass(frozen=True, kw_only=True, eq=False)
class InducingPointGP(ApproximateGP):
    """A GP that learns only through its values u at the ``inducing`` inputs, in O(nm²).

    "vfe" (Titsias) charges the evidence for the variance that u leaves out, making it a lower bound. "fitc"
    (Snelson and Ghahramani) adds that variance to each row's noise. u is read with a little noise, whose
    variance is ``jitter`` times the kernel's; that is part of the approximation.
    """

    formula = "\n".join(
        [
            r"Q = K_{nu} (K_{uu} + \epsilon I)^{-1} K_{un}, \quad D = \text{diag}(K - Q)",
            r"\text{VFE: } \log \mathcal{N}(y;\ \mu,\ Q + \sigma^2 I) - \frac{\text{tr} D}{2\sigma^2},"
            r"\quad \text{FITC: } \log \mathcal{N}(y;\ \mu,\ Q + D + \sigma^2 I)",
        ]
    )
    inducing: ArrayLike
    method: Literal["vfe", "fitc"] = "vfe"
    jitter: float = 1e-8

    def __post_init__(self) -> None:
        super().__post_init__()
        self._settle("inducing", rows, max_ndim=2)
        self._settle("jitter", positive)
        if self.method not in ("vfe", "fitc"):
            raise InputError(f'method must be "vfe" or "fitc", but got {self.method!r}.')

    @cached_property
    def _lower(self) -> Array:
        matrix = self.kernel(self.inducing)
        matrix += self.jitter * matrix.diagonal().mean() * np.eye(len(matrix))
        try:
            return np.asarray(linalg.cholesky(matrix, lower=True))
        except linalg.LinAlgError:
            raise InputError("The inducing points are too close together for this jitter. Raise it.") from None

    def features(self, x: Array) -> Array:
        cross = self.kernel(x, self.inducing)
        return np.asarray(linalg.solve_triangular(self._lower, cross.T, lower=True, check_finite=False).T)

    def _unexplained(self, x: Array, features: Array) -> Covariance:
        return Deferred(
            len(x),
            lambda: np.maximum(self.kernel.diagonal(x) - np.einsum("ij,ij->i", features, features), 0.0),
            lambda: self.kernel(x) - features @ features.T,
        )

    def _likelihood(self, x: Array, features: Array, noise: Array) -> tuple[Array, float]:
        left_out = self._unexplained(x, features).variance
        if self.method == "fitc":
            return np.sqrt(noise**2 + left_out), 0.0
        return noise, float((left_out / noise**2).sum() / 2)
