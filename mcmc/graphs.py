"""Evaluating PyTensor graphs a few times, when compiling them would cost far more than running them."""

import warnings
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from typing import Any

import numpy as np
import pymc as pm
import pytensor
import pytensor.tensor as pt
from numpy.typing import NDArray
from pytensor.compile.mode import Mode

Array = NDArray[np.float64]
Spec = Mapping[str, Any]
"""A setup as plain data: its "type" and its arguments."""

_INTERPRETED = Mode(linker="py", optimizer="merge")


@contextmanager
def quietly() -> Iterator[None]:
    """No C compiler, and no warnings from the libraries: what matters in them is judged by the checks."""
    with pytensor.config.change_flags(cxx=""), warnings.catch_warnings(), np.errstate(all="ignore"):
        warnings.simplefilter("ignore")
        yield


@contextmanager
def _interpreting() -> Iterator[None]:
    # Some operations compile an inner graph on first use, in the default mode.
    with quietly(), pytensor.config.change_flags(mode="FAST_COMPILE"):
        yield


def interpreted(inputs: Sequence[Any], outputs: Sequence[Any]) -> Callable[[Sequence[Sequence[Any]]], list[Array]]:
    """A function from a list of argument lists to each output, stacked over that list."""
    with _interpreting():
        function = pytensor.function(list(inputs), list(outputs), mode=_INTERPRETED, on_unused_input="ignore")

    def evaluate(calls: Sequence[Sequence[Any]]) -> list[Array]:
        with _interpreting():
            results = [function(*arguments) for arguments in calls]
        return [np.array(column, dtype=np.float64) for column in zip(*results, strict=True)]

    return evaluate


def value_of(*graphs: Any) -> list[Array]:
    """The values of graphs that have no inputs."""
    return [stack[0] for stack in interpreted([], [pt.as_tensor(graph) for graph in graphs])([[]])]


def draw(distribution: Any, seed: int) -> Array:
    """One draw of a PyMC distribution."""
    with _interpreting():
        return np.asarray(pm.draw(distribution, random_seed=seed, mode=_INTERPRETED), dtype=np.float64)
