"""Centring and scaling a regression's columns, as a change of the sampler's coordinates.

The model stays as it is. PyMC applies this as it applies the log to a positive variable.
"""

from dataclasses import dataclass

import numpy as np
import pytensor.tensor as pt
from pymc.logprob.transforms import Transform
from pytensor.tensor import TensorVariable

from mcmc.graphs import Array
from mcmc.precision import double

_ADAPTABLE = 1e4
"""The sampler's own adaptation copes with scales, and with offsets in sds, up to this far from one."""


@dataclass(frozen=True)
class Centring(Transform):  # type: ignore[misc]
    """From the weights of the columns as given to those of the centred and scaled columns.

    Parameters
    ----------
    origin
        The weights that map to zero.
    centres
        How much of the first column, usually the constant, each other one holds.
    scales
        The length of what is left of each, in units of the noise.
    """

    origin: tuple[float, ...]
    centres: tuple[float, ...]
    scales: tuple[float, ...]

    name = "centred"
    ndim_supp = 1

    @property
    def is_needed(self) -> bool:
        """Whether the columns as given are too far from centred and scaled. If not, compiled code can be shared."""
        scales = np.array(self.scales)
        offsets = np.abs(self.centres) * scales[0] / scales
        return bool(np.max([scales, 1 / scales, offsets]) > _ADAPTABLE)

    def forward(self, value: TensorVariable, *inputs: TensorVariable) -> TensorVariable:
        offsets = value - double(self.origin)
        return offsets[0].inc((double(self.centres) * offsets).sum()) * double(self.scales)

    def backward(self, value: TensorVariable, *inputs: TensorVariable) -> TensorVariable:
        slopes = value / double(self.scales)
        return double(self.origin) + slopes[0].inc(-(double(self.centres) * slopes).sum())

    def log_jac_det(self, value: TensorVariable, *inputs: TensorVariable) -> TensorVariable:
        return pt.zeros(())  # It is constant, and a sampler needs no constants.


def centre_and_scale(table: Array) -> tuple[Array, Array]:
    """How much of the first column each other one holds, and the length of what is left of each."""
    first = table[:, 0]
    centres = first @ table / (first @ first or 1.0)
    centres[0] = 0.0
    lengths = np.linalg.norm(table - np.outer(first, centres), axis=0)
    return centres, np.where(lengths > 0, lengths, 1.0)
