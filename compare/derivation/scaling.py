"""How a Gaussian block's precision follows a scale: a variance, a precision or an sd, or a matrix of either kind.

In each case the precision's factor at the scale s is R·T(s), where R is the factor at one setting of the scale.
"""

from collections.abc import Callable, Iterator
from functools import partial
from itertools import product

import numpy as np
from scipy import linalg

from analytic.inputs import Array
from compare.claims.laws import Space
from compare.densities.values import Indices
from compare.densities.variables import Variable

Rescaling = Callable[[Array, Array], Array]
"""From R and a flat value of the scale to R·T(s)."""

_POWERS = (-1, 1, -2, 2)  # The precision goes as this power of a variance, a precision, an sd, or its reciprocal.
_MATCH = 1e-6


def rescalings(scale: Variable, first: Array, second: Array, upper: Array, diagonal: Array) -> Iterator[Rescaling]:
    """The forms that take ``upper``, the factor at ``first``, to a precision's ``diagonal`` at ``second``."""
    if scale.space is Space.POSITIVE_DEFINITE:
        forms = _by_matrix(scale, first, len(upper))
    else:
        forms = _by_entry(first, second, diagonal / (upper**2).sum(axis=0))
    return (form for form in forms if np.allclose((form(upper, second) ** 2).sum(axis=0), diagonal, _MATCH, 0))


def _by_entry(first: Array, second: Array, ratios: Array) -> Iterator[Rescaling]:
    """Each entry of the block follows the entry of the scale whose change matches its own, or follows none."""
    changes = np.append(np.log(second / first), 0.0)
    for power in _POWERS:
        owners = np.abs(np.log(ratios)[:, None] - power * changes).argmin(axis=1)
        yield partial(_rescaled_by_entry, first, power, owners)


def _rescaled_by_entry(first: Array, power: int, owners: Indices, upper: Array, value: Array) -> Array:
    return np.asarray(upper * np.append(value / first, 1.0)[owners] ** (power / 2))


def _by_matrix(scale: Variable, first: Array, size: int) -> Iterator[Rescaling]:
    """Each matrix is the precision or the covariance of the rows, or of the columns, of its part of the block."""
    order = scale.shape[-1]
    for is_precision, is_of_rows in product((True, False), repeat=2) if size % (scale.size // order) == 0 else ():
        yield partial(_rescaled_by_matrix, first.reshape(-1, order, order), is_precision, is_of_rows)


def _rescaled_by_matrix(first: Array, is_precision: bool, is_of_rows: bool, upper: Array, value: Array) -> Array:
    matrices = np.array([first, value.reshape(first.shape)])
    before, after = np.linalg.cholesky(matrices if is_precision else np.linalg.inv(matrices)).mT
    changes = np.triu(np.linalg.solve(before, after))
    same = np.eye(len(upper) // (len(first) * first.shape[-1]))
    blocks = [np.kron(same, change) if is_of_rows else np.kron(change, same) for change in changes]
    return np.asarray(upper @ linalg.block_diag(*blocks))
