"""What linear models share: a Gaussian prior on weights, and its update by QR."""

from abc import abstractmethod
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import ClassVar, NamedTuple, Self

import numpy as np
from numpy.typing import ArrayLike
from scipy import linalg
from scipy.linalg import lapack

from analytic.bases import Basis
from analytic.distributions import Distribution
from analytic.distributions.covariances import Dense
from analytic.inputs import EPSILON, Array, ImproperError, InputError, SingularError, finite, floats
from analytic.models.base import Model
from analytic.models.belief import Estimate, Kind, estimates_of
from analytic.setups import require
from analytic.solvers.summaries import Summary, stacked, summarize

_PRIOR_FORMS = ("prior_sd", "prior_cov", "prior_precision_factor")
_SINGULAR = 2e-14  # The reciprocal condition number, after scaling columns, at which no digit is left.
_BLOCK_ROWS = 1 << 14  # Bounds the design matrix that is held at once.
_REFIT_BELOW = 1e-6  # A value of 1 − leverage that has lost too many of its digits.


class Update(NamedTuple):
    """The prior's rows and the data's rows, solved as one least-squares problem."""

    mean: Array
    precision_factor: Array
    misfit: float
    """The squared residual of the data and the prior together."""
    degrees_of_freedom: int
    """Rows less flat weights."""
    log_volume: float
    """log p(y) = log_volume − misfit/2, where flat weights have density one."""


class LeftOut(NamedTuple):
    """What becomes of each row's prediction when that row is left out."""

    residual: Array
    inflation: Array
    """Predictive variance over noise variance; infinite where the other rows say nothing."""


@dataclass(frozen=True, kw_only=True, eq=False)
class WeightSpaceModel(Model):
    """f(x) = φ(x)ᵀw with a Gaussian prior on w, whose spread is stated in exactly one of three forms.

    ``LinearModel`` describes the arguments.
    """

    kind: ClassVar[Kind] = "linear"
    basis: Basis
    prior_mean: ArrayLike = 0.0
    prior_sd: ArrayLike | None = None
    prior_cov: ArrayLike | None = None
    prior_precision_factor: ArrayLike | None = None

    def __post_init__(self) -> None:
        require(self.basis, Basis, "basis", "bases.Identity()")
        forms = [name for name, value in self._spreads.items() if value is not None]
        if len(forms) != 1:
            raise InputError(f"Give exactly one of prior_sd and prior_cov, but got {forms or 'neither'}.")
        self._settle("prior_mean", finite, max_ndim=1)
        if self.prior_sd is not None:
            self._settle("prior_sd", _positive_or_flat, max_ndim=1)
        else:
            self._settle(forms[0], _covariance if self.prior_cov is not None else _upper_triangle, max_ndim=2)

    def replace(self, **changes: object) -> Self:
        """A copy with some arguments changed.

        Parameters
        ----------
        **changes
            The new arguments. A prior given in one form replaces one in another.
        """
        restated = dict.fromkeys(_PRIOR_FORMS) if changes.keys() & _PRIOR_FORMS else {}
        return super().replace(**restated | changes)

    @property
    @abstractmethod
    def weights(self) -> Distribution:
        """Distribution of w."""

    def weight_names(self, inputs: Sequence[str]) -> list[str]:
        return self.basis.names(inputs)

    def estimates(self, inputs: Sequence[str], probability: float = 0.95) -> list[Estimate]:
        return estimates_of(self.weight_names(inputs), self.weights, probability)

    @abstractmethod
    def condition_on(self, summary: Summary) -> Self:
        """The model that results from seeing some summarised rows.

        Parameters
        ----------
        summary
            From ``summarize``, or a sum of such.

        Raises
        ------
        InputError
            If the summary is of another basis. Otherwise as for ``condition``.
        """

    def summarize(self, x: ArrayLike, y: ArrayLike, *, noise_sd: ArrayLike | None = None) -> Summary:
        """A small, mergeable stand-in for some rows, for ``condition_on``.

        Parameters
        ----------
        x
            The inputs, one row each. They may be a Dask array.
        y
            A target for each row.
        noise_sd
            σ for these rows, in place of the model's own: one number, or one for each row.

        Returns
        -------
        Summary
            Its size depends only on the number of weights.
        """
        return summarize(self.basis, x, y, noise_sd)

    def condition(self, x: ArrayLike, y: ArrayLike, *, noise_sd: ArrayLike | None = None) -> Self:
        return self.condition_on(self.summarize(x, y, noise_sd=noise_sd))

    def condition_chunks(self, chunks: Iterable[tuple[ArrayLike, ...]]) -> Self:
        """Condition on a stream of rows, holding one chunk at a time.

        Parameters
        ----------
        chunks
            Each is ``(x, y)`` or ``(x, y, noise_sd)``.
        """
        total = sum(summarize(self.basis, *chunk) for chunk in chunks)
        return self.condition_on(total) if isinstance(total, Summary) else self

    def prior_rows(self, size: int) -> Array:
        """The prior as pseudo-observations.

        Parameters
        ----------
        size
            The number of weights.

        Returns
        -------
        ndarray
            The upper triangle [R, Rm₀], where RᵀR is the precision. A flat weight has a row of zeros.

        Raises
        ------
        InputError
            If the prior is for another number of weights.
        """
        for name, stated in self._stated_sizes.items():
            if stated != size:
                raise InputError(f"{name} is for {stated} weights, but the basis gives {size} on this x.")
        triangle = np.zeros((size + 1, size + 1))
        if self.prior_sd is not None:
            np.fill_diagonal(triangle[:-1, :-1], 1 / np.asarray(self.prior_sd))
        elif self.prior_cov is not None:
            # Reversing the order before Cholesky makes the inverse factor upper triangular.
            upper = linalg.cholesky(np.asarray(self.prior_cov)[::-1, ::-1], lower=True)[::-1, ::-1]
            triangle[:-1, :-1] = linalg.solve_triangular(upper, np.eye(size))
        else:
            triangle[:-1, :-1] = self.prior_precision_factor
        triangle[:-1, -1] = (triangle[:-1, :-1] * np.asarray(self.prior_mean)).sum(axis=1)
        return triangle

    @property
    def has_flat_weights(self) -> bool:
        """Whether some weight's prior is flat, and so improper."""
        return self.prior_sd is not None and bool(np.isinf(self.prior_sd).any())

    @property
    def _spreads(self) -> dict[str, ArrayLike | None]:
        forms = self.prior_sd, self.prior_cov, self.prior_precision_factor
        return dict(zip(_PRIOR_FORMS, forms, strict=True))

    @property
    def _stated_sizes(self) -> dict[str, int]:
        """The number of weights that each array in the prior is for."""
        prior = {"prior_mean": self.prior_mean} | self._spreads
        return {name: len(value) for name, value in prior.items() if isinstance(value, np.ndarray)}

    def _update(self, summary: Summary, noise_sd: float) -> Update:
        if summary.basis is not self.basis and summary.basis != self.basis:
            raise InputError("This summary was made with another basis.")
        size = len(summary.triangle) - 1
        prior = self.prior_rows(size)
        if summary.log_noise is None:
            joint, log_noise = stacked(summary.triangle / noise_sd, prior), summary.count * np.log(noise_sd)
        else:
            joint, log_noise = stacked(summary.triangle, prior), summary.log_noise
        factor = joint[:-1, :-1]
        self._refuse_singular(factor, summary.count)
        informed = np.abs(prior.diagonal()[prior.diagonal() != 0])
        freedom = summary.count - (size - len(informed))
        log_volume = np.log(informed).sum() - np.log(np.abs(factor.diagonal())).sum() - log_noise
        return Update(
            mean=lapack.dtrtrs(factor, joint[:-1, -1])[0],
            precision_factor=factor * np.sign(factor.diagonal())[:, None],
            misfit=float(joint[-1, -1] ** 2),
            degrees_of_freedom=freedom,
            log_volume=float(log_volume - freedom * np.log(2 * np.pi) / 2),
        )

    def _refuse_singular(self, factor: Array, count: int) -> None:
        scaled = factor / np.maximum(np.abs(factor).max(axis=0), np.finfo(np.float64).tiny)
        if lapack.dtrcon(scaled)[0] > _SINGULAR:
            return
        weight = int(np.argmin(np.abs(scaled.diagonal())))
        if not self.has_flat_weights:
            raise SingularError(
                f"The problem is singular to rounding: column {weight} of the design is a combination of "
                "others, and the prior is too vague to part them. Drop it, centre x, or lower prior_sd."
            )
        cause = (
            f"{count} rows cannot determine {len(factor)} weights. Add rows"
            if count < len(factor)
            else f"column {weight} of the design is a combination of the columns before it. Drop it"
        )
        raise ImproperError(f"The posterior is improper under a flat prior: {cause}, or give a finite prior_sd.")

    def _mean_and_factor(self, size: int | None = None) -> tuple[Array, Array]:
        """The weights' mean and precision factor. A prior that leaves their number open gets one input."""
        if self.has_flat_weights:
            raise ImproperError("A flat prior is improper, so it predicts nothing. Condition on data first.")
        if size is None:
            size = next(iter(self._stated_sizes.values()), None) or len(self.basis.names(["x"]))
        factor = self.prior_rows(size)[:-1, :-1]
        return np.asarray(self.prior_mean) * np.ones(size), factor

    def _project(self, x: ArrayLike) -> tuple[Array, Array]:
        """The mean of f at ``x``, and F with FFᵀ = ΦSΦᵀ."""
        design = self.basis(x)
        mean, factor = self._mean_and_factor(design.shape[1])
        return design @ mean, linalg.solve_triangular(factor, design.T, trans="T", check_finite=False).T

    def _left_out(self, x: Array, y: Array, noise: Array, posterior: Self, noise_unit: float = 1.0) -> LeftOut:
        """Leave-one-out residuals from the leverages h: r/(1 − h), with variance σ²/(1 − h).

        Where the noise is unknown, ``noise`` is relative and ``noise_unit`` is about its size in the units of y.
        """
        residual, unexplained = np.empty(len(y)), np.empty(len(y))
        for start in range(0, len(y), _BLOCK_ROWS):
            part = slice(start, start + _BLOCK_ROWS)
            fitted, factor = posterior._project(x[part])
            residual[part] = y[part] - fitted
            unexplained[part] = 1 - np.einsum("ij,ij->i", factor, factor) / noise[part] ** 2
        # Refit where 1 − h has lost its digits, or magnifies r's rounding. Few rows can have h above a half.
        magnifies = EPSILON * np.abs(y) / (noise * noise_unit) > _REFIT_BELOW * np.sqrt(unexplained.clip(0))
        is_lone = (unexplained < _REFIT_BELOW) | (magnifies & (unexplained < 0.5))
        inflation = 1 / np.where(is_lone, 1.0, unexplained)
        residual *= inflation
        if is_lone.any():
            lone = np.flatnonzero(is_lone)
            rest = summarize(self.basis, x[~is_lone], y[~is_lone], noise[~is_lone])
            for row in lone:
                others = lone[lone != row]
                try:
                    update = self._update(rest + summarize(self.basis, x[others], y[others], noise[others]), 1.0)
                except ImproperError:
                    residual[row], inflation[row] = 0.0, np.inf
                    continue
                fitted, factor = self._after(update)._project(x[[row]])
                residual[row], inflation[row] = y[row] - fitted[0], 1 + (factor**2).sum() / noise[row] ** 2
        return LeftOut(residual, inflation)

    def _after(self, update: Update, **changes: float) -> Self:
        return self.replace(prior_mean=update.mean, prior_precision_factor=update.precision_factor, **changes)


def _positive_or_flat(value: ArrayLike, name: str) -> Array:
    array = floats(value, name)
    if not (array > 0).all():
        raise InputError(f"{name} must be positive, or inf for a flat prior, but got {array.min():g}.")
    return array


def _covariance(value: ArrayLike, name: str) -> Array:
    matrix = Dense(value, name).matrix
    if lapack.dpotrf(matrix[::-1, ::-1], lower=True)[1]:
        raise InputError(f"{name} is singular. Drop the weights that it fixes, or give each some variance.")
    return matrix


def _upper_triangle(value: ArrayLike, name: str) -> Array:
    matrix = np.atleast_2d(finite(value, name))
    if matrix.shape[0] != matrix.shape[1] or linalg.bandwidth(matrix)[0] or not matrix.diagonal().all():
        raise InputError(f"{name} must be square and upper triangular, with no zero on its diagonal.")
    return matrix
