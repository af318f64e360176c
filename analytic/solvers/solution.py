"""What a Gaussian process asks of its solver."""

from typing import Protocol

from analytic.distributions.covariances import Covariance
from analytic.inputs import EPSILON, Array, SingularError
from analytic.kernels import Values

SINGULAR_BELOW = 4 * EPSILON
"""A row whose variance given the earlier rows is a smaller fraction than this of its prior variance has no digits."""


class Solution(Protocol):
    """A zero-mean GP conditioned on data. K below includes the noise."""

    @property
    def log_evidence(self) -> float:
        """log N(y; 0, K)."""

    @property
    def misfit(self) -> float:
        """yᵀK⁻¹y."""

    def function(self, at: Array) -> tuple[Array, Covariance]:
        """The posterior mean and covariance of the function."""

    def duals(self) -> tuple[Array, Array]:
        """K⁻¹y and the diagonal of K⁻¹."""

    def gradient(self) -> tuple[Values, float]:
        """The log evidence's derivatives in the log of each kernel hyperparameter, and of the noise."""


def singular() -> SingularError:
    """The error for a kernel matrix that cannot be factorised."""
    return SingularError(
        "The kernel matrix is singular to rounding: some inputs are too close together for so little noise. "
        "Raise noise_sd to at least a millionth of the kernel's amplitude, or shorten the lengthscale."
    )
