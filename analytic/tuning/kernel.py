"""The best kernel and noise of a Gaussian process."""

import logging
from collections.abc import Callable, Collection, Iterator
from typing import Literal

import numpy as np
from numpy.typing import ArrayLike, NDArray

from analytic.inputs import Array, InputError, data
from analytic.scales import occupied_extent, squared_distances
from analytic.solvers.solution import singular
from analytic.threads import scipy_threads_only
from analytic.tuning.climbing import Climber, LogPrior, Scored
from analytic.tuning.coordinates import GP, Coordinates
from analytic.tuning.likelihoods import Likelihood
from analytic.tuning.search import Search

Origin = Literal["data", "data and model", "near model", "model"]
"""Where a search starts. "near model" also moves one term or one input at a time; "model" is a single climb."""

_SEARCH_ROWS = 1200  # Above this, where rows are costly, subsets choose the starts.
_SUBSET_ROWS = 600
_NEIGHBOURHOODS = 4
_RIVAL, _RIVAL_PER_ROW = 10.0, 0.03  # Nats by which a start may trail on all the rows, and still be climbed.


@scipy_threads_only()
def tune_kernel(
    model: GP,
    x: ArrayLike,
    y: ArrayLike,
    noise_sd: ArrayLike | None,
    fixed: Collection[str],
    starts: Origin,
    prior: Callable[[Coordinates[GP]], LogPrior] | None = None,
) -> GP:
    """``model`` at the highest maximum found of the evidence, times the ``prior`` if there is one.

    Parameters
    ----------
    model
        An exact or approximate GP that has seen no data.
    x, y, noise_sd
        The rows, with their own noise if they have it.
    fixed
        The paths that keep their values.
    starts
        Where the search starts.
    prior
        Makes the log density of the free hyperparameters' logs.

    Raises
    ------
    InputError
        With fewer than two rows.
    SingularError
        If the kernel matrix is singular at every start.
    """
    x, y, noise = data(x, y, 1.0 if noise_sd is None else noise_sd)
    if len(y) < 2:
        raise InputError(f"Tuning needs at least 2 rows, but got {len(y)}.")
    order = _canonical_order(x, y)
    x, y, own_noise = x[order], y[order], None if noise_sd is None else noise[order]
    space = Coordinates(model, x, y, fixed)
    if not space.paths:
        return model
    logging.getLogger(__name__).info("Tuning")
    climber = Climber(space, Likelihood(model, x, y, own_noise), prior and prior(space))
    if starts in ("model", "near model"):
        climber.climb(space.own_point())
        if starts == "near model":
            Search(climber).improve()
    elif climber.likelihood.is_cheap or len(y) <= _SEARCH_ROWS:
        Search(climber).run()
    else:
        _search_by_subsets(climber)
    if starts == "data and model":
        _climb_if_a_rival(climber, climber.score(space.own_point()))
    if not np.isfinite(climber.best.height):
        raise singular()
    return space.unpack(climber.best.point)


def _climb_if_a_rival(climber: Climber[GP], start: Scored) -> None:
    """Climb from ``start`` unless it trails far, or the rows are many and no valley parts it from a known maximum."""
    behind = climber.best.height - start.height
    if behind > _RIVAL + _RIVAL_PER_ROW * climber.row_count:
        return
    halfway = (climber.score((start.point + known.point) / 2) for known in climber.maxima)
    if behind < 0 or climber.row_count <= _SEARCH_ROWS or all(middle.height < start.height for middle in halfway):
        climber.climb(start.point)


def _canonical_order(x: Array, y: Array) -> NDArray[np.intp]:
    """An order that depends on the rows alone, so that shuffling them changes no result."""
    order = np.argsort(x[:, -1])
    has_ties = (np.diff(x[order, -1]) == 0).any()
    return np.lexsort((y, *x.T)) if has_ties else order


def _search_by_subsets(climber: Climber[GP]) -> None:
    """Search two subsets in full, then let all the rows judge the maxima that they found."""
    rows, points = climber.likelihood, []
    for some in _subsets(rows.x):
        noise = None if rows.noise is None else rows.noise[some]
        scout = climber.on(Likelihood(climber.space.model, rows.x[some], rows.y[some], noise))
        Search(scout).run()
        points += [found.point for found in sorted(scout.maxima, key=lambda found: -found.height)[:3]]
    first, *rivals = sorted(map(climber.score, points), key=lambda start: -start.height)
    climber.climb(first.point)
    for rival in rivals:
        _climb_if_a_rival(climber, rival)


def _subsets(x: Array) -> Iterator[NDArray[np.intp]]:
    """Rows at random, which show the long scales; then whole neighbourhoods, which show the short ones."""
    yield np.sort(np.random.default_rng(0).choice(len(x), _SUBSET_ROWS, replace=False))
    centres = x[(np.arange(_NEIGHBOURHOODS) * 2 + 1) * len(x) // (2 * _NEIGHBOURHOODS)]
    size = _SUBSET_ROWS // _NEIGHBOURHOODS
    yield np.unique(np.argpartition(squared_distances(centres, x, occupied_extent(x)), size)[:, :size])
