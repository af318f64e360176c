"""A solver for a kernel plus a few features, made from a solver for the kernel alone (Woodbury's identity)."""

from collections.abc import Callable, Mapping

import numpy as np
from scipy import linalg

from analytic.distributions.covariances import Added, Covariance, Factored
from analytic.inputs import Array
from analytic.kernels import FromBasis, Values
from analytic.solvers.solution import Solution, singular


class WithFeatures:
    """The ``Solution`` for K = B + ΦΦᵀ, at one solve with B for each column of Φ.

    The features' weights are standard normal. Given the rows, they have the precision I + ΦᵀB⁻¹Φ and a mean w. What
    is left, y − Φw, is a problem for B alone.

    Parameters
    ----------
    solve
        B's solution for some targets.
    terms
        The kernels behind Φ, by the prefix of their paths. There may be none.
    x, y
        Checked inputs, and targets less the prior mean.
    """

    def __init__(self, solve: Callable[[Array], Solution], terms: Mapping[str, FromBasis], x: Array, y: Array) -> None:
        self._solve, self._terms, self._x = solve, terms, x
        self._weights, log_root_det = np.empty(0), 0.0
        if terms:
            self._design = self._features(x)
            self._solved = np.column_stack([solve(column).duals()[0] for column in self._design.T])
            identity = np.eye(self._design.shape[1])
            try:
                upper = linalg.cholesky(identity + self._design.T @ self._solved)
            except linalg.LinAlgError:
                raise singular() from None
            self._root = linalg.solve_triangular(upper, identity)  # Of the weights' covariance.
            self._weights = linalg.cho_solve((upper, False), y @ self._solved)
            y, log_root_det = y - self._design @ self._weights, float(np.log(upper.diagonal()).sum())
        self._rest, penalty = solve(y), float(self._weights @ self._weights)
        self.misfit = self._rest.misfit + penalty
        self.log_evidence = self._rest.log_evidence - penalty / 2 - log_root_det

    def _features(self, x: Array) -> Array:
        return np.hstack([_features_of(term, x) for term in self._terms.values()])

    def function(self, at: Array) -> tuple[Array, Covariance]:
        mean, covariance = self._rest.function(at)
        if not self._terms:
            return mean, covariance
        features = self._features(at)
        mimicked = np.column_stack([self._solve(column).function(at)[0] for column in self._design.T])
        return mean + features @ self._weights, Added(covariance, Factored((features - mimicked) @ self._root))

    def duals(self) -> tuple[Array, Array]:
        alpha, diagonal = self._rest.duals()
        if not self._terms:
            return alpha, diagonal
        return alpha, diagonal - np.square(self._solved @ self._root).sum(axis=1)

    def gradient(self) -> tuple[Values, float]:
        """B's gradient is quadratic in the targets, and this is its mean over the weights' posterior."""
        slopes, of_noise = self._rest.gradient()
        if not self._terms:
            return slopes, of_noise
        base, base_noise = self._solve(np.zeros(len(self._x))).gradient()
        for column in (self._design @ self._root).T:
            more, more_noise = self._solve(column).gradient()
            slopes = {path: slope + more[path] - base[path] for path, slope in slopes.items()}
            of_noise += more_noise - base_noise
        # In the log of a weight's prior sd the derivative is E[w²] − 1.
        of_weights = self._weights**2 + np.square(self._root).sum(axis=1) - 1
        for path, term in self._terms.items():
            own, of_weights = np.split(of_weights, [_features_of(term, self._x[:1]).shape[1]])
            slopes[path + "amplitude"] = float(own.sum())
        return slopes, of_noise


def _features_of(term: FromBasis, x: Array) -> Array:
    return np.asarray(term.amplitude * term.basis(x) * np.asarray(term.prior_sd))
