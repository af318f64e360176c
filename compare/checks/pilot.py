"""Scales and predictions that are fitted to a pilot sample, and then fixed, so that tests on them are exact."""

import numpy as np
from scipy import special

from analytic.inputs import Array
from compare.checks.summaries import with_width

_LEVELS = np.linspace(-2.5, 2.5, 11)  # As far into the tails as a thousand simulations can place a quantile.
_MAX_SCORE = 8.0
_CLEAR_Z = 5.0  # A correlation this many standard errors out is no accident among a million.
_PRINCIPAL_COMPONENTS = 6


class NormalScores:
    """An increasing map that makes each column of a sample roughly standard normal, whatever its units or tails."""

    def __init__(self, sample: Array) -> None:
        self._maps = []
        for quantiles in np.quantile(sample, special.ndtr(_LEVELS), axis=0, method="nearest").T:
            knots, index, repeats = np.unique(quantiles, return_inverse=True, return_counts=True)
            self._maps.append((knots, np.bincount(index, _LEVELS) / repeats))

    def __call__(self, values: Array) -> Array:
        """The last axis runs over the columns."""
        scores = np.empty(values.shape)
        with np.errstate(all="ignore"):
            for column, (knots, levels) in enumerate(self._maps):
                x = values[..., column]
                first, last = np.diff(knots)[[0, -1]] / np.diff(levels)[[0, -1]] if len(knots) > 1 else (1.0, 1.0)
                tails = np.minimum(x - knots[0], 0) / first + np.maximum(x - knots[-1], 0) / last
                scores[..., column] = np.interp(x, knots, levels) + np.arcsinh(tails)
        return np.asarray(np.clip(np.nan_to_num(scores), -_MAX_SCORE, _MAX_SCORE))


class Prediction:
    """A guess at each component's posterior mean from summaries of the data.

    The summary that says most about a component enters in full, and all of them by ridge regression.

    Attributes
    ----------
    explained
        The share of each component's variance that the guess explains, by generalised cross-validation.
    """

    def __init__(self, summaries: Array, targets: Array) -> None:
        count = len(targets)
        self._width, self._varying = summaries.shape[1], np.flatnonzero((summaries != summaries[0]).any(axis=0))
        self._scores = NormalScores(summaries[:, self._varying])
        features = self._features(summaries)
        self._centre, self._target_mean = features.mean(axis=0), targets.mean(axis=0)
        features, centred = features - self._centre, targets - self._target_mean

        single = _best_single(features, centred)
        left, strengths, right = np.linalg.svd(features, full_matrices=False)
        rest = centred - features @ single
        projections = left.T @ rest
        # A row for each penalty, from almost none to one that leaves nothing.
        penalties = count * np.logspace(-4, 3, 15)[:, None]
        shrinkage = strengths**2 / (strengths**2 + penalties)
        squares = (rest**2).sum(axis=0) - (shrinkage * (2 - shrinkage)) @ projections**2
        errors = squares / np.maximum(1 - shrinkage.sum(axis=1, keepdims=True) / count, 0.01) ** 2
        chosen = penalties[errors.argmin(axis=0)]

        self._weights = single + right.T @ ((strengths / (strengths**2 + chosen)).T * projections)
        self._components = right[:_PRINCIPAL_COMPONENTS].T
        total = (centred**2).sum(axis=0)
        self.explained: Array = np.where(total > 0, 1 - errors.min(axis=0) / np.where(total > 0, total, 1), 0.0)

    def _features(self, summaries: Array) -> Array:
        """Sizes as well as values, because a scale shows in the size of the data."""
        scores = self._scores(with_width(summaries, self._width)[:, self._varying])
        return np.hstack([scores, np.abs(scores)])

    def __call__(self, summaries: Array) -> tuple[Array, Array]:
        """The guesses, and the leading principal components of the summaries."""
        features = self._features(summaries) - self._centre
        return self._target_mean + features @ self._weights, features @ self._components


def _best_single(features: Array, targets: Array) -> Array:
    """Least-squares weights with at most one feature for each target. All columns are centred."""
    weights = np.zeros((features.shape[1], targets.shape[1]))
    if features.size:
        norms = np.maximum(np.linalg.norm(features, axis=0), 1e-6)
        projections = (features / norms).T @ targets
        best, each = np.abs(projections).argmax(axis=0), np.arange(targets.shape[1])
        is_clear = np.abs(projections[best, each]) > _CLEAR_Z * targets.std(axis=0)
        weights[best, each] = is_clear * projections[best, each] / norms[best]
    return weights
