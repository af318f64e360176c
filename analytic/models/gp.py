"""Gaussian process regression."""

from dataclasses import dataclass
from functools import cached_property
from typing import Literal, Self

import numpy as np
from numpy.typing import ArrayLike

from analytic.distributions.covariances import Covariance, Deferred, Diagonal
from analytic.distributions.elliptical import Gaussian
from analytic.inputs import Array, InputError, data, rows
from analytic.kernels import Values
from analytic.models.kernel_model import KernelModel
from analytic.models.observations import Observations
from analytic.solvers import state_space
from analytic.solvers.dense import DenseSolution
from analytic.solvers.solution import Solution

STATE_SPACE_PAYS_FROM = 150
"""Rows from which the linear-time solver is some three times faster than the dense one."""

_DENSE_PRIOR_UP_TO = 2500  # Inputs. A prior needs no solve, so the linear-time solver pays only for its draws.


@dataclass(frozen=True, kw_only=True, eq=False)
class GaussianProcess(KernelModel):
    """y = f(x) + ε, with f ~ GP(μ, k) and ε ~ N(0, σ²).

    Parameters
    ----------
    kernel
        k.
    noise_sd
        σ.
    mean
        μ, a constant.
    mean_sd
        s, if that constant is itself unknown and is N(μ, s²). The function's covariance is then k + s².
    solver
        It changes the cost, never the answer. "dense" is cubic in the rows. "state_space" is linear, and takes
        Matérn kernels, constants, a few sine waves and their sums on one input. "auto" chooses.
    observed
        The rows that a posterior has seen. ``condition`` sets it.

    Raises
    ------
    InputError
        If an argument is of the wrong kind, or an sd is not positive.

    Examples
    --------
    >>> from analytic import GaussianProcess, kernels
    >>> prior = GaussianProcess(kernel=kernels.RBF(), noise_sd=0.1)
    >>> prior.condition([0.0, 1.0], [1.0, 2.0]).function([0.5, 4.0])
    Gaussian(mean=[1.6378 0.024 ], sd=[0.1909 0.9999])
    """

    formula = "\n".join(
        [
            r"y_n \sim \mathcal{N}(f(x_n),\ \sigma^2), \quad f \sim \mathcal{GP}(\mu,\ k)",
            r"f_* \mid y \sim \mathcal{N}\left(\mu + K_*^\top (K + \sigma^2 I)^{-1} (y - \mu),"
            r"\ K_{**} - K_*^\top (K + \sigma^2 I)^{-1} K_*\right)",
        ]
    )
    solver: Literal["auto", "dense", "state_space"] = "auto"
    observed: Observations | None = None

    def __post_init__(self) -> None:
        super().__post_init__()
        if self.solver not in ("auto", "dense", "state_space"):
            raise InputError(f'solver must be "auto", "dense" or "state_space", but got {self.solver!r}.')

    @property
    def observations(self) -> Observations | None:
        return self.observed

    def condition(self, x: ArrayLike, y: ArrayLike, *, noise_sd: ArrayLike | None = None) -> Self:
        x, y, noise = data(x, y, self._noise(noise_sd))
        if not len(y):
            return self
        posterior = self.replace(observed=Observations(x=x, y=y, noise_sd=noise).after(self.observed))
        _ = posterior._solution  # Solve now, so that a singular problem is reported here.
        return posterior

    def function(self, x: ArrayLike) -> Gaussian:
        """Distribution of the noise-free function: N(μ + K*ᵀC⁻¹(y − μ), K** − K*ᵀC⁻¹K*), with C = K + σ²I.

        Parameters
        ----------
        x
            The inputs, one row each. A 1-D array is one column.
        """
        at = rows(x).copy()
        if self.observed is not None:
            self.observed.require_same_inputs(at)
            shift, spread = self._solution.function(at)
        elif self._uses_state_space(at, _DENSE_PRIOR_UP_TO):
            shift, spread = self.solve(at[:0], np.empty(0), np.empty(0), linear_time=True).function(at)
        else:
            shift = np.zeros(len(at))
            spread = Deferred(len(at), lambda: self.covariance.diagonal(at), lambda: self.covariance(at))
        return Gaussian(mean=self.mean + shift, cov=spread)

    def log_evidence(self, x: ArrayLike, y: ArrayLike, *, noise_sd: ArrayLike | None = None) -> float:
        if self.observed is not None:
            return self.condition(x, y, noise_sd=noise_sd)._solution.log_evidence - self._solution.log_evidence
        x, y, noise = data(x, y, self._noise(noise_sd))
        return self.solve(x, y, noise).log_evidence if len(y) else 0.0

    def leave_one_out(self, x: ArrayLike, y: ArrayLike, *, noise_sd: ArrayLike | None = None) -> Gaussian:
        """For each row, the predictive given all the others: N(yᵢ − αᵢ/C⁻¹ᵢᵢ, 1/C⁻¹ᵢᵢ), with α = C⁻¹(y − μ).

        Parameters
        ----------
        x
            The inputs, one row each. A 1-D array is one column.
        y
            A target for each row.
        noise_sd
            σ for these rows, in place of the model's own: one number, or one for each row.
        """
        x, y, noise = data(x, y, self._noise(noise_sd))
        posterior = self.condition(x, y, noise_sd=noise)
        alpha, precision = (entries[len(entries) - len(y) :] for entries in posterior._solution.duals())
        return Gaussian(mean=y - alpha / precision, cov=Diagonal(precision**-0.5))

    def solve(self, x: Array, y: Array, noise: Array, *, linear_time: bool = False) -> Solution:
        """The factorisation behind every other method. It ignores earlier observations.

        Parameters
        ----------
        x, y, noise
            Checked inputs, targets, and each row's noise sd.
        linear_time
            Use the state-space solver, however few the rows are.

        Returns
        -------
        Solution
            Of the targets less the mean. Its gradient is keyed by paths within ``kernel``.
        """
        solver = state_space.StateSpaceSolution if linear_time or self._uses_state_space(x) else DenseSolution
        solution = solver(self.covariance, x, y - self.mean if self.mean else y, noise)
        return solution if self.mean_sd is None else _WithUnknownMean(solution)

    def _uses_state_space(self, x: Array, pays_from: int = STATE_SPACE_PAYS_FROM) -> bool:
        if self.solver == "auto":
            return len(x) >= pays_from and state_space.applies(self.kernel, x)
        return self.solver == "state_space"

    @cached_property
    def _solution(self) -> Solution:
        if self.observed is None:
            raise InputError("There are no rows.")
        return self.solve(self.observed.x, self.observed.y, self.observed.noise_sd)


class _WithUnknownMean:
    """The solution for a kernel plus a constant, with its gradient keyed by the kernel's own paths."""

    def __init__(self, solution: Solution) -> None:
        self._solution = solution
        self.log_evidence, self.misfit = solution.log_evidence, solution.misfit

    def function(self, at: Array) -> tuple[Array, Covariance]:
        return self._solution.function(at)

    def duals(self) -> tuple[Array, Array]:
        return self._solution.duals()

    def gradient(self) -> tuple[Values, float]:
        of_sum, of_noise = self._solution.gradient()
        prefix = "terms.0."
        return {path.removeprefix(prefix): slope for path, slope in of_sum.items() if path.startswith(prefix)}, of_noise
