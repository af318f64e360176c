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

    @classmethod
    def of(cls, function: Distribution, new: Distribution | None = None) -> Self:
        return cls(function.mean, function.interval(0.95), None if new is None else new.interval(0.95))

    @classmethod
    def of_draws(cls, function: Array, new: Array | None = None) -> Self:
        """From draws whose last axis runs over the places."""

        def interval(draws: Array) -> tuple[Array, Array]:
            lower, upper = np.quantile(draws.reshape(-1, draws.shape[-1]), [0.025, 0.975], axis=0)
            return lower, upper

        mean = function.reshape(-1, function.shape[-1]).mean(axis=0)
        return cls(mean, interval(function), None if new is None else interval(new))
