"""The settings that the exact Gaussian process and its approximations share."""

from dataclasses import dataclass
from functools import cached_property

from analytic.inputs import finite, positive
from analytic.kernels import Constant, Kernel, Sum
from analytic.models.base import KnownNoiseModel
from analytic.setups import require


@dataclass(frozen=True, kw_only=True, eq=False)
class KernelModel(KnownNoiseModel):
    """A regression whose prior is stated by a kernel and a constant mean.

    Parameters
    ----------
    kernel
        The function's covariance, given its mean.
    noise_sd
        σ.
    mean
        μ.
    mean_sd
        If given, the function's level is unknown, with this sd around μ.
    """

    kernel: Kernel
    noise_sd: float
    mean: float = 0.0
    mean_sd: float | None = None

    def __post_init__(self) -> None:
        require(self.kernel, Kernel, "kernel", "kernels.RBF()")
        self._settle("noise_sd", positive)
        self._settle("mean", finite)
        if self.mean_sd is not None:
            self._settle("mean_sd", positive)

    @cached_property
    def covariance(self) -> Kernel:
        """The function's prior covariance: the kernel, plus the variance of an unknown mean."""
        return self.kernel if self.mean_sd is None else Sum(terms=[self.kernel, Constant(amplitude=self.mean_sd)])
