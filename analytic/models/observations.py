"""The data that a posterior carries when no smaller summary of them exists."""

from dataclasses import dataclass

import numpy as np

from analytic.inputs import Array, InputError, finite, row_noise, rows, targets
from analytic.setups import Setup


@dataclass(frozen=True, kw_only=True, eq=False)
class Observations(Setup):
    """Inputs, targets, and each row's noise sd, or an empty array where the model's noise applies."""

    x: Array
    y: Array
    noise_sd: Array

    def __post_init__(self) -> None:
        self._settle("x", rows, max_ndim=2)
        self._settle("y", lambda y, _: targets(y, len(self.x)), max_ndim=1)
        has_noise = np.size(self.noise_sd) > 0
        self._settle("noise_sd", lambda v, n: row_noise(v, len(self.x)) if has_noise else finite(v, n), max_ndim=1)

    def after(self, earlier: "Observations | None") -> "Observations":
        """These rows, following the ``earlier`` ones."""
        if earlier is None:
            return self
        earlier.require_same_inputs(self.x)
        if bool(earlier.noise_sd.size) != bool(self.noise_sd.size):
            raise InputError("Give noise_sd with every batch of rows, or with none.")
        return Observations(**{k: np.concatenate([v, getattr(self, k)]) for k, v in earlier.arguments().items()})

    def require_same_inputs(self, x: Array) -> None:
        if x.shape[1] != self.x.shape[1]:
            raise InputError(f"x has {x.shape[1]} columns, but the model was conditioned on {self.x.shape[1]}.")
