"""Bayesian linear regression with known noise."""

from dataclasses import dataclass
from typing import Self

import numpy as np
from numpy.typing import ArrayLike

from analytic.bases import Basis
from analytic.distributions.covariances import Diagonal, Factored, InverseFactored
from analytic.distributions.elliptical import Gaussian
from analytic.inputs import Array, ImproperError, data, positive
from analytic.models.base import KnownNoiseModel
from analytic.models.belief import ParameterDistribution
from analytic.models.weight_space import WeightSpaceModel
from analytic.solvers.summaries import Summary


@dataclass(frozen=True, kw_only=True, eq=False)
class LinearModel(WeightSpaceModel, KnownNoiseModel):
    """y = φ(x)ᵀw + ε, with w ~ N(m₀, S₀) and ε ~ N(0, σ²).

    Parameters
    ----------
    basis
        φ.
    prior_mean
        m₀: one number, or one for each weight.
    prior_sd
        The root of a diagonal S₀: one number, or one for each weight. ``inf`` makes a weight's prior flat.
    prior_cov
        S₀, in place of ``prior_sd``.
    prior_precision_factor
        In place of either, an upper-triangular R with RᵀR = S₀⁻¹. A posterior takes this form.
    noise_sd
        σ.

    Raises
    ------
    InputError
        Unless S₀ is given in exactly one form and is positive definite, and σ is positive.

    Examples
    --------
    >>> from analytic import LinearModel, bases
    >>> prior = LinearModel(basis=bases.Identity(intercept=False), prior_sd=1.0, noise_sd=1.0)
    >>> prior.condition([1.0, 1.0, 1.0], [2.0, 4.0, 6.0]).weights
    Gaussian(mean=[3.], sd=[0.5])
    """

    formula = "\n".join(
        [
            r"y_n \sim \mathcal{N}(\phi(x_n)^\top w,\ \sigma^2), \quad w \sim \mathcal{N}(m_0,\ S_0)",
            r"S_N^{-1} = S_0^{-1} + \Phi^\top \Phi / \sigma^2, \quad m_N = S_N (S_0^{-1} m_0 + \Phi^\top y / \sigma^2)",
        ]
    )
    noise_sd: float

    def __post_init__(self) -> None:
        super().__post_init__()
        self._settle("noise_sd", positive)

    @classmethod
    def from_precisions(cls, *, basis: Basis, alpha: float, beta: float) -> Self:
        """The model in Bishop's parameters, with a prior mean of zero.

        Parameters
        ----------
        basis
            φ.
        alpha
            α, the precision of each weight: S₀ = I/α.
        beta
            β = 1/σ², the precision of the noise.
        """
        return cls(
            basis=basis,
            prior_sd=positive(alpha, "alpha") ** -0.5,
            noise_sd=float(positive(beta, "beta")) ** -0.5,
        )

    @property
    def weights(self) -> Gaussian:
        """Distribution of w. Its mean is also its mode, the MAP estimate."""
        mean, factor = self._mean_and_factor()
        return Gaussian(mean=mean, cov=InverseFactored(factor))

    @property
    def parameter_names(self) -> list[str]:
        return ["w"]

    @property
    def parameters(self) -> dict[str, ParameterDistribution]:
        return {"w": self.weights}

    def condition_on(self, summary: Summary) -> Self:
        return self._after(self._update(summary, self.noise_sd))

    def function(self, x: ArrayLike) -> Gaussian:
        """Distribution of the noise-free function: N(Φm, ΦSΦᵀ).

        Parameters
        ----------
        x
            The inputs, one row each. A 1-D array is one column.
        """
        mean, factor = self._project(x)
        return Gaussian(mean=mean, cov=Factored(factor))

    def log_evidence(self, x: ArrayLike, y: ArrayLike, *, noise_sd: ArrayLike | None = None) -> float:
        if self.has_flat_weights:
            raise ImproperError("A flat prior has no normaliser, so it has no evidence. Give a finite prior_sd.")
        return self.log_normaliser(self.summarize(x, y, noise_sd=noise_sd))

    def log_normaliser(self, summary: Summary) -> float:
        """The log evidence, counting each flat weight's prior density as one.

        It compares models that have the same flat weights, and no others.

        Parameters
        ----------
        summary
            The rows, from ``summarize``.
        """
        update = self._update(summary, self.noise_sd)
        return update.log_volume - update.misfit / 2

    def leave_one_out(self, x: ArrayLike, y: ArrayLike, *, noise_sd: ArrayLike | None = None) -> Gaussian:
        x, y, noise = data(x, y, self._noise(noise_sd))
        residual, inflation = self._left_out(x, y, noise, self.condition(x, y, noise_sd=noise_sd))
        return Gaussian(mean=y - residual, cov=Diagonal(noise * np.sqrt(inflation)))


def ridge(basis: Basis, x: ArrayLike, y: ArrayLike, *, penalty: float) -> Array:
    """The weights that minimise ‖y − Φw‖² + λ‖w‖²: the MAP estimate where λ = α/β.

    Parameters
    ----------
    basis
        φ. Its intercept is penalised like any other weight.
    x
        The inputs, one row each. A 1-D array is one column.
    y
        A target for each row.
    penalty
        λ.

    Returns
    -------
    ndarray
        w.

    Raises
    ------
    InputError
        If λ is not positive, or the data are not valid.

    Examples
    --------
    >>> from analytic import bases, ridge
    >>> ridge(bases.Identity(intercept=False), [1.0, 2.0], [2.0, 4.0], penalty=5.0).round(6)
    array([1.])
    """
    model = LinearModel.from_precisions(basis=basis, alpha=float(positive(penalty, "penalty")), beta=1.0)
    return model.condition(x, y).weights.mean
