"""Design matrices, computed afresh from a basis's plain data."""

from collections.abc import Callable

import numpy as np

from mcmc.graphs import Array, Spec


def _identity(spec: Spec, x: Array) -> list[Array]:
    return [(x - spec["center"]) / spec["scale"]]


def _polynomial(spec: Spec, x: Array) -> list[Array]:
    return [np.vander(u, spec["degree"] + 1, increasing=True)[:, 1:] for u in _identity(spec, x)[0].T]


def _gaussian(spec: Spec, x: Array) -> list[Array]:
    return [np.exp(-np.square((x - center) / spec["width"]) / 2).prod(axis=1) for center in spec["centers"]]


def _sigmoid(spec: Spec, x: Array) -> list[Array]:
    return [np.exp(-np.logaddexp(0, (center - x) / spec["width"])) for center in spec["centers"]]


def _fourier(spec: Spec, x: Array) -> list[Array]:
    turn = np.exp(2j * np.pi * np.fmod(x - spec["center"], spec["period"]) / spec["period"])
    return [part for k in range(1, spec["order"] + 1) for part in ((turn**k).imag, (turn**k).real)]


def _custom(spec: Spec, x: Array) -> list[Array]:
    """A user's function has no twin: its matrix crosses as it is."""
    return [np.asarray(spec["function"](x), dtype=np.float64)]


BASES: dict[str, Callable[[Spec, Array], list[Array]]] = {
    "identity": _identity,
    "polynomial": _polynomial,
    "gaussian": _gaussian,
    "sigmoid": _sigmoid,
    "fourier": _fourier,
    "custom": _custom,
}


def design(spec: Spec, x: Array) -> Array:
    """The basis at each row of ``x``."""
    return np.column_stack([np.ones((len(x), int(spec["intercept"]))), *BASES[spec["type"]](spec, x)])
