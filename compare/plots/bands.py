"""A prediction, reduced to what a figure shows of it."""

from typing import NamedTuple, Self

import numpy as np

from analytic import Distribution
from analytic.inputs import Array


class Bands(NamedTuple):
    """The mean, and 95% intervals for the function and for a new observation."""

    mean: Array
    function: tuple[Array, Array]
    new: tuple[Array, Array] | None

    def part(self, which: slice, with_new: bool = True) -> Self:
        """The bands at some of the inputs, and without those of a new observation unless ``with_new``."""
        new = (self.new[0][which], self.new[1][which]) if with_new and self.new else None
        return type(self)(self.mean[which], (self.function[0][which], self.function[1][which]), new)

    @classmethod
    def of(cls, function: Distribution, new: Distribution | None = None) -> Self:
        """From the distributions of the function and of a ``new`` observation."""
        return cls(function.mean, function.interval(0.95), None if new is None else new.interval(0.95))

    @classmethod
    def of_draws(cls, function: Array, new: Array | None = None) -> Self:
        """From draws whose last axis runs over the inputs."""

        def interval(draws: Array) -> tuple[Array, Array]:
            lower, upper = np.quantile(draws.reshape(-1, draws.shape[-1]), [0.025, 0.975], axis=0)
            return lower, upper

        mean = function.reshape(-1, function.shape[-1]).mean(axis=0)
        return cls(mean, interval(function), None if new is None else interval(new))
