"""A Gaussian process's free hyperparameters as one vector of logs, with the part that each plays."""

import math
from collections.abc import Collection
from typing import Generic, TypeVar, cast

import numpy as np
from numpy.typing import NDArray

from analytic.inputs import Array
from analytic.kernels import Values
from analytic.models.approximate import ApproximateGP
from analytic.models.gp import GaussianProcess
from analytic.scales import extent, is_on_a_grid, occupied_extent, spacing

GP = TypeVar("GP", bound=GaussianProcess | ApproximateGP)
Mask = NDArray[np.bool_]

_LOG_RANGE = 12.0  # How far a hyperparameter may move from the data's own scale.
_LOG_AMPLITUDE_RISE = 8.0  # Less, because a vast amplitude costs the kernel matrix its digits.
_LEAST_NOISE = 1e-4  # Of y's sd. Less would leave the kernel matrix with too few digits to check.


def tunable_paths(model: GaussianProcess | ApproximateGP, x: Array, y: Array) -> list[str]:
    """Every hyperparameter that tuning on these rows may change."""
    return [*(f"kernel.{path}" for path in model.kernel.guess(x, y, 1.0, lambda: 1.0)), "noise_sd"]


class Coordinates(Generic[GP]):
    """The logs of the hyperparameters that are not ``fixed``, measured against the rows' own scales.

    Attributes
    ----------
    paths
        The free hyperparameters. One with a value for each input takes several coordinates.
    typical
        The point at which amplitudes match y's size, the noise its sd, and lengths the occupied extent of x.
    is_amplitude, is_length, is_period, is_noise, is_shape
        Each coordinate's part. A length is a distance in x; a shape is any other number, such as ``alpha``.
    is_per_input
        The lengths that belong to one input each.
    lower, upper
        The bounds of the search.
    target_size, target_sd
        y's root mean square about the model's mean, and its sd.
    span, occupied_span
        The widest input's whole extent, and that with its gaps closed.
    gaps
        For each length, the log of the whole extent over the occupied one.
    shortest, longest
        The logs of the rows' spacing and of their whole extent, relative to the occupied extent.
    terms
        The coordinates of each term of a sum; for any other kernel, all but the noise.
    is_scalable
        Whether the amplitudes and the noise can together multiply the whole covariance.
    """

    def __init__(self, model: GP, x: Array, y: Array, fixed: Collection[str]) -> None:
        self.model, self.input_count = model, x.shape[1]
        size = math.sqrt(np.mean((y - model.mean) ** 2)) or (model.noise_sd if "noise_sd" in fixed else 1.0)
        self.target_size, self.target_sd = size, float(np.std(y)) or size

        def guess(amplitude: float, fraction: float) -> Values:
            values = model.kernel.guess(x, y, amplitude, lambda: fraction)
            return {f"kernel.{path}": value for path, value in values.items()} | {"noise_sd": self.target_sd}

        usual = guess(size, 1.0)
        self.paths = [path for path in usual if not any(f"{path}.".startswith(f"{held}.") for held in fixed)]
        self._shapes = {path: np.shape(model.value_at(path)) for path in self.paths}
        names = [path for path, shape in self._shapes.items() for _ in range(math.prod(shape))]

        # A kernel shows each number's part by how its guess follows the amplitude and the length it is given.
        larger = guess(2 * size, 1.0)
        self.typical = self.pack(usual)
        self.is_amplitude: Mask = self.pack(larger) != self.typical
        self.is_length: Mask = (self.pack(guess(size, 0.5)) != self.typical) & ~self.is_amplitude
        self.is_period: Mask = np.array([name.endswith(".period") for name in names], dtype=bool)
        self.is_noise: Mask = np.array([name == "noise_sd" for name in names], dtype=bool)
        self.is_shape: Mask = ~(self.is_amplitude | self.is_length | self.is_period | self.is_noise)
        held = usual.keys() - self.paths
        self.is_scalable = "noise_sd" not in held and all(np.array_equal(larger[path], usual[path]) for path in held)

        term_of = np.array([name.split(".")[2] if name.startswith("kernel.terms.") else "" for name in names])
        self.terms: list[Mask] = [(term_of == term) & ~self.is_noise for term in np.unique(term_of[~self.is_noise])]
        self._measure_lengths(x)
        self._hold_entries(fixed)

    def _measure_lengths(self, x: Array) -> None:
        whole, occupied = extent(x), occupied_extent(x)
        self.span, self.occupied_span = float(whole.max()), float(occupied.max())
        self.gaps = np.zeros(len(self.typical))
        self.is_per_input: Mask = np.zeros(len(self.typical), dtype=bool)
        for path, indices in self._indices().items():
            if not self.is_length[indices].all():
                continue
            if math.prod(self._shapes[path]) > 1:
                self.gaps[indices] = np.log(whole / occupied)
                self.is_per_input[indices] = True
            else:
                self.gaps[indices] = np.log(np.linalg.norm(whole) / np.linalg.norm(occupied))
        self.typical -= self.gaps
        unit = occupied * math.sqrt(len(occupied)) if self.is_per_input.any() else np.linalg.norm(occupied)
        self.shortest = math.log(spacing((x - x[0]) / unit))
        self.longest = float(self.gaps.max(initial=0.0))

        self.lower = self.typical - _LOG_RANGE + self.is_length * min(0.0, self.shortest + _LOG_RANGE / 2)
        self.upper = self.typical + np.where(self.is_amplitude, _LOG_AMPLITUDE_RISE, _LOG_RANGE + self.gaps)
        if self.is_period.any() and is_on_a_grid(x):
            # A period under two steps has the same evidence as a longer alias, and is wrong between the rows.
            self.lower[self.is_period] = math.log(2 * spacing(x))
        self.lower[self.is_noise] = math.log(_LEAST_NOISE * self.target_sd)

    def _hold_entries(self, fixed: Collection[str]) -> None:
        """Close the bounds on single entries, such as "kernel.lengthscale.0"."""
        for path, indices in self._indices().items():
            for entry, index in enumerate(indices):
                if f"{path}.{entry}" in fixed:
                    self.lower[index] = self.upper[index] = math.log(self.model.value_at(f"{path}.{entry}"))

    def _indices(self) -> dict[str, NDArray[np.intp]]:
        ends = np.cumsum([math.prod(shape) for shape in self._shapes.values()], dtype=np.intp)
        return dict(zip(self.paths, np.split(np.arange(len(self.typical)), ends), strict=False))

    def own_point(self) -> Array:
        """The model's own values. The bounds are widened to take them in."""
        point = self.pack({path: self.model.value_at(path) for path in self.paths})
        self.lower, self.upper = np.minimum(self.lower, point), np.maximum(self.upper, point)
        return point

    def flatten(self, values: Values) -> Array:
        """One number for each coordinate, from values by path."""
        return np.concatenate([np.empty(0), *(np.ravel(values[path]) for path in self.paths)])

    def pack(self, values: Values) -> Array:
        """The point with these values."""
        return np.log(self.flatten(values))

    def unpack(self, point: Array) -> GP:
        """The model at ``point``."""
        numbers, values, start = np.exp(point), {}, 0
        for path, shape in self._shapes.items():
            end = start + math.prod(shape)
            values[path] = numbers[start:end] if shape else float(numbers[start])
            start = end
        return cast(GP, self.model.with_values(values))
