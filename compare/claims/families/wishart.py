"""The Wishart and the inverse Wishart, through Bartlett's decomposition.

With scale = CCᵀ, a Wishart matrix is CAAᵀCᵀ, where the lower triangular A has independent entries: Aᵢᵢ² is χ² with
df − i degrees of freedom, and the others are standard normal. An inverse Wishart matrix is CA⁻¹A⁻ᵀCᵀ, with the
degrees of freedom in the opposite order.
"""

from abc import abstractmethod
from functools import cached_property

import numpy as np
from scipy import linalg, special, stats

from analytic.inputs import EPSILON, Array, InputError, finite
from compare.claims.families.base import JointFamily, is_frozen
from compare.claims.independent import IndependentLaw
from compare.claims.laws import Generator, KnownLaw, Mask, Parameters, Scores, Space, normal_scores
from compare.claims.univariate import SciPy

_ASYMMETRY = 1e-7  # Relative to the diagonal. Inverting a matrix leaves about this much at condition number 1e9.
_LEAST_CHI_SQUARED = 1e-10  # Below this a drawn matrix would be singular to rounding.
_SIMULATED, _MOST_SIMULATED_ENTRIES = 40_000, 4_000_000


class Wishart(JointFamily):
    """``stats.wishart``, with T(X) = (log det X, the lower triangle of X)."""

    name, space = "Wishart", Space.POSITIVE_DEFINITE

    def recognises(self, distribution: SciPy) -> bool:
        return is_frozen(distribution, "wishart")

    def law(self, distribution: SciPy) -> KnownLaw:
        return WishartLaw(distribution, self.name)

    def statistics(self, points: Array) -> Array:
        return _statistics(points, points)

    def from_natural(self, natural: Array) -> SciPy:
        matrix = _traced_against(natural[1:])
        inverse = linalg.cho_solve(linalg.cho_factor(matrix), np.eye(len(matrix)))
        return stats.wishart(2 * natural[0] + len(matrix) + 1, (inverse + inverse.T) / 2)


class InverseWishart(JointFamily):
    """``stats.invwishart``, with T(X) = (log det X, the lower triangle of X⁻¹)."""

    name, space = "InverseWishart", Space.POSITIVE_DEFINITE

    def recognises(self, distribution: SciPy) -> bool:
        return is_frozen(distribution, "invwishart")

    def law(self, distribution: SciPy) -> KnownLaw:
        return InverseWishartLaw(distribution, self.name)

    def statistics(self, points: Array) -> Array:
        return _statistics(points, np.linalg.inv(points))

    def from_natural(self, natural: Array) -> SciPy:
        matrix = _traced_against(natural[1:])
        return stats.invwishart(-2 * natural[0] - len(matrix) - 1, matrix)


def _statistics(points: Array, traced: Array) -> Array:
    rows, columns = np.tril_indices(points.shape[-1])
    return np.column_stack([np.linalg.slogdet(points).logabsdet, traced[:, rows, columns]])


def _traced_against(natural: Array) -> Array:
    """The symmetric M for which ``natural`` · (the lower triangle of X) is −tr(MX)/2."""
    order = int(np.sqrt(2 * len(natural)))
    lower = np.zeros((order, order))
    lower[np.tril_indices(order)] = natural
    return -(lower + lower.T)


class _BartlettLaw(KnownLaw):
    space = Space.POSITIVE_DEFINITE

    def __init__(self, distribution: SciPy, family: str) -> None:
        self.distribution, self.family = distribution, family
        self._df, self._scale = float(finite(distribution.df, "df")), finite(distribution.scale, "scale")
        self._order, self.shape = len(self._scale), self._scale.shape
        if self._ruled_out(self._scale[None], 0.0)[0]:
            raise InputError(f"A {family}'s scale must be symmetric and positive definite.")
        self._root = np.linalg.cholesky(self._scale)

    @property
    @abstractmethod
    def _freedom(self) -> Array:
        """The degrees of freedom of each Aᵢᵢ²."""

    @property
    @abstractmethod
    def _diagonal(self) -> IndependentLaw:
        """The law of each diagonal entry on its own."""

    @abstractmethod
    def _exchange(self, lower: Array) -> Array:
        """From A to the Cholesky factor of C⁻¹XC⁻ᵀ, or back."""

    @abstractmethod
    def _log_jacobian(self, log_det: Array) -> Array:
        """What the density has beyond a Wishart's in AAᵀ, from log det AAᵀ."""

    @property
    def parameters(self) -> Parameters:
        return {"df": np.asarray(self._df), "scale": self._scale}

    @property
    def coordinates(self) -> Mask:
        return np.tri(self._order, dtype=bool).ravel()

    def _standardised(self, matrices: Array) -> tuple[Array, Array]:
        """The matrices with ones on their diagonals, and the roots of those diagonals."""
        with np.errstate(all="ignore"):
            roots = np.sqrt(np.diagonal(matrices, axis1=1, axis2=2))
            return matrices / roots[:, :, None] / roots[:, None, :], roots

    def _ruled_out(self, matrices: Array, step: Array | float) -> Mask:
        unit, roots = self._standardised(matrices)
        is_finite = np.isfinite(unit).all(axis=(1, 2))
        unit, roots = np.where(is_finite[:, None, None], unit, 0.0), np.where(is_finite[:, None], roots, 1.0)
        slack = (step / roots[:, :, None] / roots[:, None, :]).sum(axis=(1, 2))
        is_symmetric = np.abs(unit - unit.mT).max(axis=(1, 2)) <= _ASYMMETRY + slack
        is_definite = np.linalg.eigvalsh(unit)[:, 0] > -slack
        return np.asarray(~(is_finite & is_symmetric & is_definite))

    def _bartlett(self, matrices: Array) -> Array:
        """A, for matrices that are positive definite up to their rounding."""
        unit, roots = self._standardised(matrices)
        values, vectors = np.linalg.eigh(unit)
        factor = roots[:, :, None] * vectors * np.sqrt(np.maximum(values, EPSILON))[:, None, :]
        lower = np.linalg.qr(np.linalg.solve(self._root, factor).mT, mode="r").mT
        return self._exchange(lower * np.sign(np.diagonal(lower, axis1=1, axis2=2))[:, None, :])

    def outside(self, values: Array, step: Array) -> Mask:
        return self._ruled_out(values.reshape(-1, *self.shape), step.reshape(self.shape))

    def logpdf(self, values: Array) -> Array:
        matrices, order, df = values.reshape(-1, *self.shape), self._order, self._df
        ruled_out = self._ruled_out(matrices, 0.0)
        with np.errstate(all="ignore"):
            bartlett = self._bartlett(np.where(ruled_out[:, None, None], self._scale, matrices))
            log_det = 2 * np.log(np.diagonal(bartlett, axis1=1, axis2=2)).sum(axis=1)
            kernel = (df - order - 1) / 2 * log_det - (bartlett**2).sum(axis=(1, 2)) / 2
        constant = df * order / 2 * np.log(2) + special.multigammaln(df / 2, order)
        constant += (order + 1) * np.log(self._root.diagonal()).sum()
        return np.where(ruled_out, -np.inf, kernel + self._log_jacobian(log_det) - constant)

    def sample(self, count: int, rng: Generator) -> Array:
        bartlett = np.tril(rng.standard_normal((count, *self.shape)), -1)
        squares = np.maximum(rng.chisquare(self._freedom, (count, self._order)), _LEAST_CHI_SQUARED)
        factor = self._root @ self._exchange(bartlett + np.sqrt(squares)[:, :, None] * np.eye(self._order))
        matrices = factor @ factor.mT
        return np.reshape((matrices + matrices.mT) / 2, (count, self.size))

    def scores(self, values: Array, step: Array, rng: Generator) -> Scores:
        matrices, on_diagonal = values.reshape(-1, *self.shape), np.eye(self._order, dtype=bool).ravel()
        # A zero on the diagonal is an underflow or a rounded number, and lies in the far tail.
        matrices = matrices + np.eye(self._order) * (matrices <= 0) * step.reshape(self.shape)
        white = self._bartlett(matrices).reshape(len(values), self.size)
        white[:, on_diagonal] = normal_scores(special.chdtr(self._freedom, white[:, on_diagonal] ** 2))
        marginal = np.full(values.shape, np.nan)
        marginal[:, on_diagonal] = self._diagonal.scores(values[:, on_diagonal], step[on_diagonal], rng).white
        return Scores(self._oriented(white[:, self.coordinates]), np.flatnonzero(self.coordinates).tolist(), marginal)

    def _oriented(self, white: Array) -> Array:
        """Scores that rise with the entries that they stand for."""
        return white

    @cached_property
    def _simulated(self) -> Array:
        return self.sample(min(_SIMULATED, _MOST_SIMULATED_ENTRIES // self.size), np.random.default_rng(0))

    def quantiles(self, probabilities: Array) -> Array:
        """Exact on the diagonal. The other entries have no closed form, and are simulated."""
        quantiles = np.quantile(self._simulated, probabilities, axis=0)
        quantiles[:, :: self._order + 1] = self._diagonal.quantiles(probabilities)
        return quantiles


class WishartLaw(_BartlettLaw):
    @property
    def _freedom(self) -> Array:
        return self._df - np.arange(self._order, dtype=np.float64)

    @property
    def _diagonal(self) -> IndependentLaw:
        return IndependentLaw(stats.gamma(self._df / 2, scale=2 * self._scale.diagonal()))

    def _exchange(self, lower: Array) -> Array:
        return lower

    def _log_jacobian(self, log_det: Array) -> Array:
        return np.zeros_like(log_det)

    @property
    def mean(self) -> Array:
        return self._df * self._scale.ravel()

    @property
    def sd(self) -> Array:
        diagonal = self._scale.diagonal()
        return np.sqrt(self._df * (self._scale**2 + np.outer(diagonal, diagonal))).ravel()


class InverseWishartLaw(_BartlettLaw):
    @property
    def _freedom(self) -> Array:
        return self._df - np.arange(self._order, dtype=np.float64)[::-1]

    @property
    def _diagonal(self) -> IndependentLaw:
        return IndependentLaw(stats.invgamma((self._df - self._order + 1) / 2, scale=self._scale.diagonal() / 2))

    def _exchange(self, lower: Array) -> Array:
        return np.tril(np.linalg.inv(lower.mT).mT)

    def _log_jacobian(self, log_det: Array) -> Array:
        return (self._order + 1) * log_det

    def _oriented(self, white: Array) -> Array:
        return -white

    @property
    def mean(self) -> Array:
        spare = self._df - self._order
        return self._scale.ravel() / (spare - 1) if spare > 1 else np.full(self.size, np.inf)

    @property
    def sd(self) -> Array:
        spare, diagonal = self._df - self._order, self._scale.diagonal()
        if spare <= 3:
            return np.full(self.size, np.inf)
        numerator = (spare + 1) * self._scale**2 + (spare - 1) * np.outer(diagonal, diagonal)
        return np.sqrt(numerator / (spare * (spare - 1) ** 2 * (spare - 3))).ravel()
