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
    """The model whose hyperparameters θ maximise p(y | x, θ), not yet conditioned.

    Parameters
    ----------
    model
        A linear model gets its noise and one multiplier on its prior's sds; flat weights stay flat. A GP, exact
        or approximate, gets its noise and its kernel's hyperparameters.
    x, y
        The rows. A linear model also takes a ``Summary`` in their place, which saves a pass.
    noise_sd
        The rows' known noise, as one number or one for each. The model's own noise then stays as it is.
    fixed
        Paths that keep their values, such as "noise_sd" or "kernel.period".
    warm_start
        Whether a GP's own values join the starting values that are taken from the rows.

    Returns
    -------
    Model
        A prior of the same class as ``model``.

    Raises
    ------
    InputError
        If the model has nothing to tune or has already seen data, or a path in ``fixed`` names nothing.

    Examples
    --------
    >>> from analytic import GaussianProcess, kernels
    >>> x = np.linspace(0, 30, 120)
    >>> y = np.sin(2 * np.pi * x / 7) + np.random.default_rng(0).normal(0, 0.1, 120)
    >>> tuned = maximize_evidence(GaussianProcess(kernel=kernels.Periodic(), noise_sd=1.0), x, y)
    >>> round(tuned.kernel.period, 1), round(tuned.noise_sd, 1)
    (7.0, 0.1)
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
        if model.has_seen_data:
            raise InputError("This GP is already conditioned. Tune the prior, on all of the rows.")
        return cast(M, tune_kernel(model, x, y, noise_sd, fixed, "data and model" if warm_start else "data"))
    raise InputError(f"{type(model).__name__} integrates over its unknowns, so it has nothing to tune.")


class Ranked(NamedTuple):
    """One model's place among others."""

    name: str
    log_evidence: float
    probability: float
    """Among the models ranked, if all were equally likely beforehand."""


def rank_models(
    models: Mapping[str, Model], x: ArrayLike, y: ArrayLike, *, noise_sd: ArrayLike | None = None
) -> list[Ranked]:
    """The models in order of their evidence p(y | x).

    Parameters
    ----------
    models
        Priors, by name.
    x, y
        The rows.
    noise_sd
        The rows' noise, in place of each model's own.

    Returns
    -------
    list of Ranked
        The best first.

    Raises
    ------
    InputError
        If there are no models, or one has an improper prior.

    Examples
    --------
    >>> from analytic import bases
    >>> models = {
    ...     name: LinearModel(basis=bases.Polynomial(degree=degree), prior_sd=1.0, noise_sd=0.1)
    ...     for name, degree in [("line", 1), ("parabola", 2)]
    ... }
    >>> rank_models(models, [-1, 0, 1, 2], [1, 0, 1, 4])[0].name
    'parabola'
    """
    if not models:
        raise InputError("There are no models to rank.")
    evidences = np.array([model.log_evidence(x, y, noise_sd=noise_sd) for model in models.values()])
    ranked = map(Ranked, models, evidences.tolist(), special.softmax(evidences).tolist())
    return sorted(ranked, key=lambda entry: -entry.log_evidence)
