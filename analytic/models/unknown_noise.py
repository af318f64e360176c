"""Bayesian linear regression with the noise variance unknown."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal, Self

import numpy as np
from numpy.typing import ArrayLike
from scipy import special

from analytic.bases import Basis
from analytic.distributions.base import checked_probability
from analytic.distributions.covariances import Diagonal, Factored, InverseFactored
from analytic.distributions.elliptical import Gaussian, StudentT
from analytic.inputs import EPSILON, ImproperError, InputError, SciPyDistribution, data, finite, positive
from analytic.models.belief import Estimate, ParameterDistribution
from analytic.models.weight_space import WeightSpaceModel
from analytic.solvers.summaries import Summary

_SERIES_FROM = 300  # The shape from which two terms of the series are good to 1e-12.


@dataclass(frozen=True, kw_only=True, eq=False)
class UnknownNoiseModel(WeightSpaceModel):
    """y = φ(x)ᵀw + ε, with ε ~ N(0, σ²), w given σ² ~ N(m₀, σ²V₀), and σ² ~ InvGamma(a, b).

    V₀ is in units of σ², and any ``noise_sd`` passed to a method is a multiple of σ.

    Parameters
    ----------
    basis
        φ.
    prior_mean
        m₀: one number, or one for each weight.
    prior_sd
        The root of a diagonal V₀: one number, or one for each weight. ``inf`` makes a weight's prior flat.
    prior_cov
        V₀, in place of ``prior_sd``.
    prior_precision_factor
        In place of either, an upper-triangular R with RᵀR = V₀⁻¹. A posterior takes this form.
    shape
        a.
    scale
        b. Zero gives the improper prior (σ²)^(−a − 1).

    Raises
    ------
    InputError
        Unless V₀ is given in exactly one form and is positive definite, and b is not negative.

    Examples
    --------
    >>> from analytic import UnknownNoiseModel, bases
    >>> posterior = UnknownNoiseModel.flat(basis=bases.Identity()).condition([0, 1, 2, 3, 4], [1, 3, 4, 8, 9])
    >>> posterior.weights.mean.round(6), posterior.weights.df
    (array([0.8, 2.1]), 3.0)
    """

    formula = "\n".join(
        [
            r"y_n \sim \mathcal{N}(\phi(x_n)^\top w,\ \sigma^2), \quad w \sim \mathcal{N}(m_0,\ \sigma^2 V_0),"
            r"\quad p(\sigma^2) \propto (\sigma^2)^{-a_0 - 1} e^{-b_0 / \sigma^2}",
            r"V_N^{-1} = V_0^{-1} + \Phi^\top \Phi, \quad m_N = V_N (V_0^{-1} m_0 + \Phi^\top y)",
            r"a_N = a_0 + \frac{N - N_\text{flat}}{2}, \quad b_N = b_0 + \frac{1}{2} \|y - \Phi m_N\|^2"
            r"+ \frac{1}{2} (m_N - m_0)^\top V_0^{-1} (m_N - m_0)",
        ]
    )
    shape: float
    scale: float

    def __post_init__(self) -> None:
        super().__post_init__()
        self._settle("shape", finite)
        self._settle("scale", finite)
        if self.scale < 0:
            raise InputError(f"scale must not be negative, but got {self.scale:g}.")

    @classmethod
    def flat(cls, *, basis: Basis, on: Literal["log_sd", "sd"] = "log_sd") -> Self:
        """The improper prior that is flat in the weights.

        Parameters
        ----------
        basis
            φ.
        on
            What else it is flat in: "log_sd", which gives least squares' intervals, or "sd".
        """
        if on not in ("log_sd", "sd"):
            raise InputError(f'on must be "log_sd" or "sd", but got {on!r}.')
        return cls(basis=basis, prior_sd=np.inf, shape=0.0 if on == "log_sd" else -0.5, scale=0.0)

    @property
    def noise_variance(self) -> SciPyDistribution:
        """Distribution of σ², as a frozen SciPy inverse gamma."""
        from scipy import stats

        self._require_proper_noise()
        return stats.invgamma(self.shape, scale=self.scale)

    def noise_sd_summary(self, probability: float = 0.95) -> tuple[float, float, float, float]:
        """The distribution of σ in brief.

        Parameters
        ----------
        probability
            The mass inside the central interval.

        Returns
        -------
        mean, sd, lower, upper : float
            A moment that diverges is infinite.

        Raises
        ------
        ImproperError
            Under an improper prior.
        """
        self._require_proper_noise()
        mean = np.sqrt(self.scale) / special.poch(self.shape - 0.5, 0.5) if self.shape > 0.5 else np.inf
        sd = np.sqrt(self.scale / (self.shape - 1) - mean**2) if self.shape > 1 else np.inf
        if self.shape > _SERIES_FROM:  # That difference has lost its digits, so Stirling's series gives the ratio.
            z = self.shape - 1
            sd = np.sqrt(-self.scale / z * np.expm1(-1 / (4 * z) + 1 / (96 * z**3)))
        tail = (1 - checked_probability(probability)) / 2
        with np.errstate(divide="ignore", over="ignore"):  # A vague prior's quantiles lie beyond the floats.
            lower, upper = np.sqrt(self.scale / special.gammaincinv(self.shape, [1 - tail, tail]))
        return float(mean), float(sd), float(lower), float(upper)

    @property
    def weights(self) -> StudentT:
        """Distribution of w, with σ² integrated out."""
        mean, factor = self._mean_and_factor()
        return StudentT(df=2 * self.shape, mean=mean, scale=InverseFactored(factor / self._typical_sd))

    def weights_given(self, noise_variance: float) -> Gaussian:
        """Distribution of w at one value of σ²: N(m, σ²V).

        Parameters
        ----------
        noise_variance
            σ².
        """
        mean, factor = self._mean_and_factor()
        return Gaussian(mean=mean, cov=InverseFactored(factor / np.sqrt(positive(noise_variance, "σ²"))))

    @property
    def parameter_names(self) -> list[str]:
        return ["variance", "w"]

    @property
    def parameters(self) -> dict[str, ParameterDistribution]:
        return {"variance": self.noise_variance, "w": lambda variance: self.weights_given(variance)}

    @property
    def marginals(self) -> dict[str, ParameterDistribution]:
        return {"variance": self.noise_variance, "w": self.weights}

    def estimates(self, inputs: Sequence[str], probability: float = 0.95) -> list[Estimate]:
        return [*super().estimates(inputs, probability), Estimate("noise sd", *self.noise_sd_summary(probability))]

    def condition_on(self, summary: Summary) -> Self:
        update = self._update(summary, 1.0)
        shape, scale = self.shape + update.degrees_of_freedom / 2, self.scale + update.misfit / 2
        if shape <= 0:
            raise ImproperError(
                f"The posterior is improper: {summary.count} rows leave nothing to learn the noise from after "
                f"{len(update.mean)} weights. Add rows, drop columns, or give a proper prior."
            )
        rounding = 8 * EPSILON * np.linalg.norm(summary.triangle[:, -1])
        if self.scale == 0 and np.sqrt(update.misfit) <= rounding:
            raise ImproperError(
                "The posterior is improper: the basis fits y exactly, so the noise collapses to zero under "
                "this prior. Give the noise sd, or a prior with a positive scale."
            )
        return self._after(update, shape=shape, scale=scale)

    def function(self, x: ArrayLike) -> StudentT:
        """Distribution of the noise-free function: a t with 2a degrees of freedom and scale (b/a)ΦVΦᵀ.

        Parameters
        ----------
        x
            The inputs, one row each. A 1-D array is one column.
        """
        mean, factor = self._project(x)
        return StudentT(df=2 * self.shape, mean=mean, scale=Factored(factor * self._typical_sd))

    def predictive(self, x: ArrayLike, *, noise_sd: ArrayLike | None = None) -> StudentT:
        return self.function(x).plus_noise(positive(_relative(noise_sd), "noise_sd") * self._typical_sd)

    def log_evidence(self, x: ArrayLike, y: ArrayLike, *, noise_sd: ArrayLike | None = None) -> float:
        if self.has_flat_weights or self.shape <= 0 or self.scale == 0:
            raise ImproperError(
                "An improper prior has no normaliser, so it has no evidence. "
                "Give a finite prior_sd, and a positive shape and scale."
            )
        update = self._update(self.summarize(x, y, noise_sd=noise_sd), 1.0)
        shape, scale = self.shape + update.degrees_of_freedom / 2, self.scale + update.misfit / 2
        before = special.gammaln(self.shape) - self.shape * np.log(self.scale)
        return float(update.log_volume + special.gammaln(shape) - shape * np.log(scale) - before)

    def leave_one_out(self, x: ArrayLike, y: ArrayLike, *, noise_sd: ArrayLike | None = None) -> StudentT:
        x, y, noise = data(x, y, _relative(noise_sd))
        posterior = self.condition(x, y, noise_sd=noise_sd)
        shape = posterior.shape - 0.5
        if shape <= 0:
            raise ImproperError("With a row left out, too few remain to learn the noise from.")
        residual, inflation = self._left_out(x, y, noise, posterior, posterior._typical_sd)
        scale = posterior.scale - (residual / noise) ** 2 / inflation / 2
        # Where one row holds most of the misfit, that difference loses digits. Few rows can, so they are refitted.
        for row in np.flatnonzero(scale < posterior.scale / 2):
            others = np.arange(len(y)) != row
            try:
                refitted = self.condition(x[others], y[others], noise_sd=noise[others])
            except ImproperError:  # The basis fits the others exactly.
                residual[row], scale[row] = 0.0, np.inf
            else:
                residual[row], scale[row] = y[row] - refitted.function(x[[row]]).mean[0], refitted.scale
        spread = Diagonal(noise * np.sqrt(inflation * scale / shape))
        return StudentT(df=2 * shape, mean=y - residual, scale=spread)

    @property
    def _typical_sd(self) -> float:
        self._require_proper_noise()
        return float(np.sqrt(self.scale / self.shape))

    def _require_proper_noise(self) -> None:
        if self.shape <= 0 or self.scale == 0:
            raise ImproperError("The prior on the noise is improper, so it predicts nothing. Condition on data first.")


def _relative(noise_sd: ArrayLike | None) -> ArrayLike:
    return 1.0 if noise_sd is None else noise_sd
