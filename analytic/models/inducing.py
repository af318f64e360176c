"""The inducing-point approximations VFE and FITC."""

from dataclasses import dataclass
from functools import cached_property
from typing import Literal

import numpy as np
from numpy.typing import ArrayLike
from scipy import linalg
from scipy.linalg import blas

from analytic.distributions.covariances import Covariance, Deferred
from analytic.inputs import Array, InputError, SingularError, positive, rows
from analytic.models.approximate import ApproximateGP


@dataclass(frozen=True, kw_only=True, eq=False)
class InducingPointGP(ApproximateGP):
    """A GP that learns only through its values u at the ``inducing`` inputs, in O(nm²).

    "vfe" (Titsias) charges the evidence for the variance that u leaves out, making it a lower bound. "fitc"
    (Snelson and Ghahramani) adds that variance to each row's noise. u is read with a little noise, whose
    variance is ``jitter`` times the kernel's; that is part of the approximation.

    Parameters
    ----------
    kernel, noise_sd, mean, mean_sd
        As for ``GaussianProcess``.
    inducing
        The m inputs of u, one row each.
    method
        "vfe" or "fitc".
    jitter
        ε, as a share of the prior variance at the inducing inputs.
    learned
        A posterior's belief about the features' weights. ``condition`` sets it.

    Raises
    ------
    InputError
        On first use, if the inducing inputs are too close together for the jitter.

    Examples
    --------
    >>> from analytic import kernels
    >>> x = np.linspace(0, 6, 500)
    >>> model = InducingPointGP(kernel=kernels.RBF(), noise_sd=0.1, inducing=np.linspace(0, 6, 12))
    >>> model.condition(x, np.sin(x)).function([np.pi / 2]).mean.round(2)
    array([1.])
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
    def inducing_factor(self) -> Array:
        """The lower triangle L with LLᵀ = K_uu + εI."""
        matrix = self.covariance(self.inducing)
        matrix += self.jitter * matrix.diagonal().mean() * np.eye(len(matrix))
        try:
            return np.asarray(linalg.cholesky(matrix, lower=True))
        except linalg.LinAlgError:
            raise SingularError("The inducing points are too close together for this jitter. Raise it.") from None

    def features(self, x: Array) -> Array:
        """φ(x) = L⁻¹k_u(x), a row for each row of ``x``."""
        cross = self.covariance(x, self.inducing)
        return np.asarray(blas.dtrsm(1.0, self.inducing_factor, cross.T, lower=True, overwrite_b=True).T)

    def left_out_variance(self, x: Array, features: Array) -> Array:
        """D, the prior variance at ``x`` that its ``features`` do not explain."""
        return np.asarray(np.maximum(self.covariance.diagonal(x) - np.einsum("ij,ij->i", features, features), 0.0))

    def _unexplained(self, x: Array, features: Array) -> Covariance:
        return Deferred(
            len(x),
            lambda: self.left_out_variance(x, features),
            lambda: self.covariance(x) - features @ features.T,
        )

    def _likelihood(self, x: Array, features: Array, noise: Array) -> tuple[Array, float]:
        left_out = self.left_out_variance(x, features)
        if self.method == "fitc":
            return np.sqrt(noise**2 + left_out), 0.0
        return noise, float((left_out / noise**2).sum() / 2)
