"""Test quantities that see dependence: how far apart the components of one point lie, once standardised."""

from collections.abc import Mapping, Sequence

import numpy as np

from analytic.inputs import Array

_MAX_PAIRS = 1000
_RESOLUTION = 1e-3  # In sds. Closer than this is a tie, so that rounding decides no rank under an exact constraint.


class Distances:
    """For pairs of components, |a − b| and |a + b|; and the whole point's distance from the centre.

    The average of each vector counts as one more component. Of many pairs, those of neighbours and of averages are
    all kept, with a fixed random choice of the rest.

    Parameters
    ----------
    columns, labels
        Where each variable stands among the components, and each component's name.
    """

    def __init__(self, columns: Mapping[str, slice], labels: Sequence[str]) -> None:
        self._vectors = {name: where for name, where in columns.items() if where.stop - where.start > 1}
        names = [*labels, *(f"the average of {name}" for name in self._vectors)]
        scalars = [where.start for name, where in columns.items() if name not in self._vectors]
        is_whole = np.isin(np.arange(len(names)), [*scalars, *range(len(labels), len(names))])
        first, second = np.triu_indices(len(names), 1)
        is_favoured = (second == first + 1) | is_whole[first] | is_whole[second]
        priority = is_favoured + np.random.default_rng(0).random(len(first))
        kept = np.sort(np.argsort(-priority)[: max(_MAX_PAIRS, is_favoured.sum())])
        self._first, self._second = first[kept], second[kept]
        self.pairs = [(names[i], names[j]) for i, j in zip(self._first, self._second, strict=True)]
        self.labels = [f"the {how} of {a} and {b}" for how in ("difference", "sum") for a, b in self.pairs]
        self.labels.append("the distance from the centre")

    def of_pairs(self, points: Array) -> Array:
        """A row for each point. The truth is standardised together with the draws, so that it stays one of them."""
        z = _standardised(points)
        z = np.column_stack([z, *(z[:, where].mean(axis=1) for where in self._vectors.values())])
        z = _standardised(z * (np.abs(z).max(axis=0) > _RESOLUTION))
        a, b = z[:, self._first], z[:, self._second]
        return np.maximum(np.abs(np.hstack([a - b, a + b])), _RESOLUTION)

    def from_centre(self, points: Array) -> Array:
        """Of the truth and the later half of the draws, with the centre and covariance of the earlier half."""
        half = len(points) // 2
        earlier, rest = points[1 : 1 + half], np.delete(points, np.s_[1 : 1 + half], axis=0)
        spread = np.ptp(earlier, axis=0)
        earlier, rest = (part / np.where(spread > 0, spread, np.inf) for part in (earlier, rest))
        _, strengths, directions = np.linalg.svd(earlier - earlier.mean(axis=0), full_matrices=False)
        widest = min(len(strengths), half // 2)  # The narrower directions of so few draws are mostly chance.
        along = (rest - earlier.mean(axis=0)) @ directions[:widest].T / (strengths[:widest] + _RESOLUTION)
        return np.asarray(np.abs(along).sum(axis=1, keepdims=True))


def _standardised(points: Array) -> Array:
    offsets = points - points.mean(axis=0)
    offsets = offsets / np.maximum(np.abs(offsets).max(axis=0), np.finfo(np.float64).tiny)  # Squares could overflow.
    return np.asarray(offsets / np.maximum(np.sqrt((offsets**2).mean(axis=0)), _RESOLUTION))
