"""Choosing hyperparameters, and models, by their evidence."""

from collections.abc import Collection, Mapping
from typing import NamedTuple, TypeVar, cast

import numpy as np
from numpy.typing import ArrayLike
from scipy import special

from analytic.inputs import InputError
from analytic.models.approximate import ApproximateGP
from analytic.models.base import Model
from analytic.models.gp import GaussianProcess
from analytic.models.linear import LinearModel
from analytic.solvers.summaries import Summary
from analytic.tuning.kernel import tune_kernel
from analytic.tuning.linear import tune_linear

M = TypeVar("M", bound=Model)


def maximize_evidence(
    model: M,
    x: ArrayLike | Summary,
    y: ArrayLike | None = None,
    *,
    noise_sd: ArrayLike | None = None,
    fixed: Collection[str] = (),
    warm_start: bool = True,
) -> M:
    """``model`` with the hyperparameters that make ``y`` most probable, not yet conditioned.

    A linear model gets its noise and one multiplier on its prior's sds; flat weights stay flat. A GP gets
    its noise and its kernel's hyperparameters, from starting values taken from the data and, if
    ``warm_start``, from the model's own. Paths in ``fixed`` keep their values, and so does the noise when
    ``noise_sd`` is given. A linear model also takes a ``Summary`` in place of the rows, which saves a pass.
    """
    fixed = {fixed} if isinstance(fixed, str) else set(fixed)
    for path in fixed:
        model.value_at(path)
    if noise_sd is not None or (isinstance(x, Summary) and x.log_noise is not None):
        fixed.add("noise_sd")
    if isinstance(model, LinearModel) and isinstance(x, Summary):
        return cast(M, tune_linear(model, x, fixed))
    if y is None or isinstance(x, Summary):
        raise InputError("Pass x and y. Only a LinearModel takes a Summary in their place.")
    if isinstance(model, LinearModel):
        return cast(M, tune_linear(model, model.summarize(x, y, noise_sd=noise_sd), fixed))
    if isinstance(model, GaussianProcess | ApproximateGP):
        if {"observed", "learned"} & model.arguments().keys():
            raise InputError("This GP is already conditioned. Tune the prior, on all of the rows.")
        return cast(M, tune_kernel(model, x, y, noise_sd, fixed, warm_start))
    raise InputError(f"{type(model).__name__} integrates over its unknowns, so it has nothing to tune.")


class Ranked(NamedTuple):
    name: str
    log_evidence: float
    probability: float
    """Among the models ranked, if all were equally likely beforehand."""


def rank_models(
    models: Mapping[str, Model], x: ArrayLike, y: ArrayLike, *, noise_sd: ArrayLike | None = None
) -> list[Ranked]:
    """The models in order of their evidence, best first."""
    if not models:
        raise InputError("There are no models to rank.")
    evidences = np.array([model.log_evidence(x, y, noise_sd=noise_sd) for model in models.values()])
    ranked = map(Ranked, models, evidences.tolist(), special.softmax(evidences).tolist())
    return sorted(ranked, key=lambda entry: -entry.log_evidence)
