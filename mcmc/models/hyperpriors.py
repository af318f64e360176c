"""Priors on hyperparameters: random variables in place of a twin's numbers."""

import dataclasses
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import pymc as pm
from pytensor.tensor import TensorVariable

from mcmc.graphs import Array, draw, quietly
from mcmc.kernels import UsersKernel
from mcmc.models.base import Rows, Start, Twin, new_model, predict_through_likelihood, with_new_observations
from mcmc.models.gp import GaussianProcess, marginal
from mcmc.models.linear import LinearModel
from mcmc.precision import double
from mcmc.priors import Prior
from mcmc.tensors import Draws, at_draws, evaluate

_OTHER_SCALES: dict[str, tuple[str, Callable[[TensorVariable], TensorVariable]]] = {
    "alpha": ("prior_sd", lambda precision: 1 / pm.math.sqrt(precision)),
    "beta": ("noise_sd", lambda precision: 1 / pm.math.sqrt(precision)),
    "noise_variance": ("noise_sd", pm.math.sqrt),
}
"""For a hyperparameter that is not itself a setting: the setting, and its value."""
_BLOCK = 30
"""Inputs to each draw's conditional. Its cost grows with their square."""
_BATCH_ENTRIES = 4_000_000
"""Entries of kernel matrices held at once, over a batch of draws."""


@dataclass(frozen=True, kw_only=True)
class HyperpriorModel(Twin):
    """A linear model, or a GP with its function integrated out, and ``priors`` by their settings' paths."""

    model: LinearModel | GaussianProcess
    priors: Mapping[str, Prior]

    def with_priors(self) -> LinearModel | GaussianProcess:
        """The model, with a random variable in place of each number that has a prior."""
        model = self.model
        for name, prior in self.priors.items():
            path, convert = _OTHER_SCALES.get(name, (name, double))
            model = _replaced(model, path.split("."), convert(prior.variable(name)))
        return model

    def declare(self, rows: Rows) -> None:
        model = self.with_priors()
        if isinstance(model, GaussianProcess):
            model.declare_marginal(rows)
        else:
            model.declare(rows)

    def builders(self, rows: Rows) -> Sequence[Callable[..., object]]:
        likelihood = [marginal] if isinstance(self.model, GaussianProcess) else self.model.builders(rows)
        return [*dict.fromkeys(type(prior).variable for prior in self.priors.values()), *likelihood]

    def source(self, rows: Rows) -> str:
        lines = [f"# {name} = {prior!r}.variable({name!r})\n" for name, prior in self.priors.items()]
        return "".join(lines) + "# These stand in for the model's numbers.\n\n" + super().source(rows)

    def start(self, rows: Rows) -> Start:
        return self.model.start(rows)

    def predict(self, rows: Rows, draws: Draws, at: Array, seed: int) -> dict[str, Array]:
        """For a GP, each draw of "f" is from its own input's conditional, and not from the joint one."""
        with new_model() as model, quietly():
            twin = self.with_priors()
            if isinstance(twin, LinearModel):
                twin.declare(Rows(at, np.zeros(len(at))))
                return predict_through_likelihood(model, draws, seed)
            graphs = [*twin.pointwise(twin.declare_marginal(rows), at, _BLOCK), double(twin.noise_sd)]
        count = len(draws[next(iter(self.priors))])
        step = max(1, _BATCH_ENTRIES // (len(rows.y) + _BLOCK) ** 2)
        mean, variance, noise_sd = np.empty((count, len(at))), np.empty((count, len(at))), np.empty(count)
        for start in range(0, count, step):
            part = slice(start, start + step)
            batch = {name: draws[name][part] for name in self.priors}
            mean[part], variance[part], noise_sd[part] = evaluate(*at_draws(model, graphs, batch))
        function = draw(pm.Normal.dist(mean, np.sqrt(variance.clip(0))), seed)
        return with_new_observations(function, noise_sd[:, None], seed + 1)


def _replaced(holder: Any, path: Sequence[str], value: TensorVariable) -> Any:
    """``holder`` with ``value`` at ``path``. What a path passes through is known only at run time."""
    if not path:
        return value
    step, *rest = path
    if isinstance(holder, UsersKernel):
        settings = {**holder.settings, step: _replaced(holder.settings[step], rest, value)}
        return dataclasses.replace(holder, settings=settings)
    if step.isdigit():
        items = list(holder)
        items[int(step)] = _replaced(items[int(step)], rest, value)
        return tuple(items) if isinstance(holder, tuple) else items
    return dataclasses.replace(holder, **{step: _replaced(vars(holder)[step], rest, value)})
