"""The data that a posterior carries when no smaller summary of them exists."""

from dataclasses import dataclass

import numpy as np

from analytic.inputs import Array, InputError, row_noise, rows, targets
from analytic.setups import Setup


@dataclass(frozen=True, kw_only=True, eq=False)
class Observations(Setup):
    """Some rows of data.

    Parameters
    ----------
    x
        The inputs, one row each. A 1-D array is one column.
    y
        A target for each row.
    noise_sd
        Each row's noise sd, or an empty array where the model's own noise applies.
    """

    x: Array
    y: Array
    noise_sd: Array

    def __post_init__(self) -> None:
        x = rows(self.x)
        noise_sd = row_noise(self.noise_sd, len(x)) if np.size(self.noise_sd) else np.empty(0)
        for name, value in (("x", x), ("y", targets(self.y, len(x))), ("noise_sd", noise_sd)):
            own = value.copy()
            own.flags.writeable = False
            object.__setattr__(self, name, own)

    def after(self, earlier: "Observations | None") -> "Observations":
        """These rows, following the ``earlier`` ones."""
        if earlier is None:
            return self
        earlier.require_same_inputs(self.x)
        if bool(earlier.noise_sd.size) != bool(self.noise_sd.size):
            raise InputError("Give noise_sd with every batch of rows, or with none.")
        return Observations(
            x=np.concatenate([earlier.x, self.x]),
            y=np.concatenate([earlier.y, self.y]),
            noise_sd=np.concatenate([earlier.noise_sd, self.noise_sd]),
        )

    def require_same_inputs(self, x: Array) -> None:
        """Raise ``InputError`` unless ``x`` has as many columns as these rows."""
        if x.shape[1] != self.x.shape[1]:
            raise InputError(f"x has {x.shape[1]} columns, but the model was conditioned on {self.x.shape[1]}.")
