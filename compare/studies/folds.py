"""Leave-one-out that holds on new rows: each row is predicted under hyperparameters that were tuned without it."""

import contextlib
from collections.abc import Collection
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from analytic import (
    GaussianProcess,
    HyperpriorModel,
    InputError,
    LinearModel,
    Model,
    UnknownNoiseModel,
    maximize_evidence,
)
from analytic.models.approximate import ApproximateGP
from analytic.tuning.coordinates import tunable_paths
from compare.studies.default_gp import tuned_gp
from compare.studies.default_linear import with_automatic_prior, with_relative_prior
from compare.tables.dataset import Rows

_FOLDS = 5
_AMPLE_ROWS = 100
"""Rows for each tuned number from which tuning flatters the RMSE by about 1% or less, and is not repeated."""
_STEADY_ROWS = 20
"""Rows for each tuned number below which a fold is searched afresh, since the choice of maximum flatters too."""


class Fold(NamedTuple):
    """Some training rows, and the model under which each is predicted from all the others."""

    model: Model
    rows: NDArray[np.intp]
    """Positions among the training rows."""


def folds_of(model: Model, rows: Rows, tuned: Collection[str]) -> list[Fold]:
    """Five folds, each with the ``tuned`` paths tuned on the other four; or one, with ``model``, if that is enough.

    For a ``HyperpriorModel`` the paths are those of the model inside it.
    """
    count = len(rows.y)
    try:
        numbers = _count_numbers(model, tuned)
    except InputError as error:
        raise InputError(f'The study\'s "tuned" list does not match its model. Correct or remove it. {error}') from None
    if count < 3 or count >= _AMPLE_ROWS * numbers:
        return [Fold(model, np.arange(count))]
    # Sorting first makes the folds depend on the rows alone, and not on their order in the file.
    shuffled = np.lexsort((rows.y, *rows.x.T))[np.random.default_rng(0).permutation(count)]
    folds = []
    for held in np.array_split(shuffled, min(_FOLDS, count)):
        x, y, noise_sd = (None if part is None else np.delete(part, held, axis=0) for part in rows)
        assert x is not None and y is not None
        retuned = model
        with contextlib.suppress(InputError):  # The other rows may have no variation to tune on.
            retuned = _retuned(model, Rows(x, y, noise_sd), tuned, is_steady=count >= _STEADY_ROWS * numbers)
        folds.append(Fold(retuned, np.sort(held)))
    return folds


def _count_numbers(model: Model, tuned: Collection[str]) -> int:
    if isinstance(model, HyperpriorModel):
        return _count_numbers(model.model, [path for path in tuned if path not in model.priors])
    # A linear model's sds share one multiplier.
    return sum(1 if model.has_weights else np.size(model.value_at(path)) for path in tuned)


def _retuned(model: Model, rows: Rows, tuned: Collection[str], is_steady: bool) -> Model:
    match model:
        case HyperpriorModel():
            return model.replace(model=_retuned(model.model, rows, tuned, is_steady))
        case GaussianProcess() | ApproximateGP():
            fixed = [path for path in tunable_paths(model, rows.x, rows.y) if path not in tuned]
            return tuned_gp(model, rows, fixed, "model" if is_steady else "data")
        case UnknownNoiseModel():
            return with_relative_prior(model, rows)
        case LinearModel() if "prior_sd" in tuned:
            return with_automatic_prior(model, rows, fixed={"noise_sd"}.difference(tuned))
    return maximize_evidence(model, rows.x, rows.y, fixed=["prior_mean"])
