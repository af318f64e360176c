"""The exact linear-time solver for Matérn kernels, constants, a few sine waves and their sums, on one input."""

import math
from collections.abc import Iterator
from functools import cache, cached_property, partial
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy import linalg

from analytic.bases import Fourier
from analytic.distributions.covariances import Covariance
from analytic.inputs import Array, InputError
from analytic.kernels import Constant, FromBasis, Kernel, Matern12, Matern32, Matern52, Sum, Values
from analytic.solvers.features import WithFeatures
from analytic.solvers.solution import singular

_STATES: dict[type, int] = {Matern12: 1, Matern32: 2, Matern52: 3}  # ν + ½: the function and its derivatives.
_MOST_WAVES = 32  # Each costs two more passes over the rows.
_FLOPS_A_SMOOTHED_ROW = 1000  # Roughly, against the size³ of factorising a covariance.


class _Term(NamedTuple):
    """One term of a kernel, as a Markov process."""

    path: str
    amplitude: float
    rate: float
    """√(2ν)/ℓ, or zero for a constant."""
    states: int


class _Rows(NamedTuple):
    """Sorted inputs, with their targets and noise sds."""

    x: Array
    y: Array
    noise: Array


def _plain(array: Array) -> Array:
    """Contiguous and writable. Numba would compile its loops again for any other kind of array."""
    return np.require(array, requirements=("C", "W"))


def _summands(kernel: Kernel, path: str = "") -> Iterator[tuple[str, Kernel]]:
    if type(kernel) is Sum:
        for i, term in enumerate(kernel.terms):
            yield from _summands(term, f"{path}terms.{i}.")
    else:
        yield path, kernel


def _split(kernel: Kernel) -> tuple[list[_Term], dict[str, FromBasis]] | None:
    """The Markov terms and the sine waves; ``None`` if there is any other. A subclass may compute anything."""
    terms, waves, count = [], {}, 0
    for path, term in _summands(kernel):
        if type(term) is Constant:
            terms.append(_Term(path, term.amplitude, 0.0, 1))
        elif type(term) in _STATES and np.size(lengthscale := term.value_at("lengthscale")) == 1:
            states = _STATES[type(term)]
            rate = math.sqrt(2 * states - 1) / np.asarray(lengthscale).item()
            terms.append(_Term(path, term.value_at("amplitude"), rate, states))
        elif type(term) is FromBasis and type(term.basis) is Fourier and np.size(term.prior_sd) == 1:
            waves[path], count = term, count + term.basis.order
        else:
            return None
    return (terms, waves) if terms and count <= _MOST_WAVES else None


def applies(kernel: Kernel, x: Array) -> bool:
    """Whether this solver can stand in for the dense one, for this ``kernel`` on the checked inputs ``x``."""
    return x.shape[1] == 1 and _split(kernel) is not None


@cache
def _unit_covariance(states: int) -> Array:
    """The stationary covariance of one term's states, when its function has variance one."""
    drift = np.eye(states, k=1) - np.eye(states)
    driven = np.diag(np.eye(states)[-1])
    covariance = linalg.solve_continuous_lyapunov(drift, -driven)
    return np.asarray((covariance + covariance.T) / (2 * covariance[0, 0]))


class _Process:
    """The Markov form of a kernel: its terms' states, one after another."""

    def __init__(self, terms: list[_Term]) -> None:
        self.terms = terms
        self.rates = tuple(term.rate for term in terms for _ in range(term.states))
        self.readout = tuple(float(state == 0) for term in terms for state in range(term.states))
        self.stationary_gain = np.concatenate([term.amplitude**2 * _unit_covariance(term.states)[0] for term in terms])

    @property
    def covariance(self) -> Array:
        covariance = np.zeros((len(self.rates), len(self.rates)))
        for term, states in self.layout():
            covariance[states, states] = term.amplitude**2 * _unit_covariance(term.states)
        return covariance

    def decays(self, x: Array) -> Array:
        """exp(−rate × gap), for each term and for the gap before each of the sorted inputs ``x``."""
        decays = np.empty((len(self.terms), len(x)))
        decays[:, :1] = 0.0
        for term, exponents in zip(self.terms, decays, strict=True):
            np.subtract(x[:-1], x[1:], out=exponents[1:])
            exponents *= term.rate
        return np.exp(decays, out=decays)

    def layout(self) -> Iterator[tuple[_Term, slice]]:
        """Each term, and where its states are."""
        first = 0
        for term in self.terms:
            yield term, slice(first, first + term.states)
            first += term.states


class _Filtered:
    """The forward pass. It keeps each row's prediction, and its state's moments, only if asked."""

    def __init__(self, process: _Process, rows: _Rows, *, predictions: bool = False, moments: bool = False) -> None:
        from analytic.solvers import kalman

        count, size = len(rows.x), len(process.readout)
        self.means, self.gains = np.empty(count * predictions), np.empty((count * predictions, size))
        self.moments = np.empty((count * moments, size, size + 1))
        self.line = rows.x, process.decays(rows.x)
        """The first two arguments of every loop."""
        noise = _plain(rows.noise[:1] if rows.noise.strides == (0,) else rows.noise)
        kept = self.means, self.gains, self.moments
        self.misfit, self.log_det = kalman.forward(
            *self.line, rows.y, noise, process.rates, process.readout, process.stationary_gain, *kept
        )
        if not math.isfinite(self.misfit + self.log_det):
            raise singular()
        if predictions:
            self.innovations = rows.y - self.means
            self.precisions = 1 / (np.einsum("ij,j->i", self.gains, process.readout) + rows.noise**2)


class _Smoothed(_Filtered):
    """The forward and backward passes."""

    def __init__(self, process: _Process, rows: _Rows) -> None:
        from analytic.solvers import kalman

        super().__init__(process, rows, predictions=True)
        self.alpha, self.diagonal, shift = kalman.backward(
            *self.line, self.innovations, self.precisions, self.gains, process.rates, process.readout
        )
        self.mean: Array = self.means + shift


class StateSpaceSolution(WithFeatures):
    """A Kalman filter and smoother over the rows in order of their input, with any sine waves as features.

    Parameters
    ----------
    kernel
        The prior's covariance function.
    x, y, noise
        Checked inputs, targets less the prior mean, and each row's noise sd.

    Raises
    ------
    InputError
        Unless the solver ``applies``.
    SingularError
        If the kernel matrix is singular to rounding.
    """

    def __init__(self, kernel: Kernel, x: Array, y: Array, noise: Array) -> None:
        split = _split(kernel)
        if split is None or x.shape[1] != 1:
            raise InputError(
                "The state-space solver takes Matérn kernels, constants and their sums on one input, with any few sine "
                'waves beside them. Use "auto".'
            )
        (terms, waves), line = split, x[:, 0]
        order = slice(None) if (line[1:] >= line[:-1]).all() else np.argsort(line)
        super().__init__(
            partial(_MarkovSolution, _Process(terms), order, _plain(line[order]), noise[order]), waves, x, y
        )


class _MarkovSolution:
    """The ``Solution`` of Markov terms alone. ``order`` has sorted the ``line`` and the ``noise``, but not ``y``."""

    def __init__(self, process: _Process, order: slice | NDArray[np.intp], line: Array, noise: Array, y: Array) -> None:
        self._process, self._order, self._rows = process, order, _Rows(line, _plain(y[order]), noise)
        filtered = _Filtered(self._process, self._rows)
        self.misfit = filtered.misfit
        self.log_evidence = -0.5 * (filtered.misfit + filtered.log_det + len(y) * math.log(2 * math.pi))

    def function(self, at: Array) -> tuple[Array, Covariance]:
        covariance = _PosteriorCovariance(self._process, self._rows, at[:, 0])
        return covariance.mean, covariance

    def duals(self) -> tuple[Array, Array]:
        smoothed = _Smoothed(self._process, self._rows)
        unsorted = np.empty((2, len(self._rows.x)))
        unsorted[:, self._order] = smoothed.alpha, smoothed.diagonal
        return unsorted[0], unsorted[1]

    def gradient(self) -> tuple[Values, float]:
        from analytic.solvers import kalman

        process, rows = self._process, self._rows
        seen = _Filtered(process, rows, predictions=True, moments=True)
        of_gain, of_rates, of_noise = kalman.gradient(
            *seen.line, seen.innovations, seen.precisions, seen.gains, seen.moments, process.rates, process.readout
        )
        slopes: Values = {}
        for term, states in process.layout():
            slopes[term.path + "amplitude"] = 2 * float(of_gain[states] @ process.stationary_gain[states])
            if term.rate:
                slopes[term.path + "lengthscale"] = -float(of_rates[states].sum())
        return slopes, 2 * float((of_noise * rows.noise**2).sum())


class _PosteriorCovariance(Covariance):
    """The inputs to predict at are threaded among the data, as rows with infinite noise."""

    def __init__(self, process: _Process, data: _Rows, at: Array) -> None:
        self.size, self._process = len(at), process
        unseen = _Rows(at, np.zeros(len(at)), np.full(len(at), np.inf))
        order = np.argsort(np.concatenate([data.x, at]), kind="stable")
        self._rows = _Rows(*(np.concatenate(columns)[order] for columns in zip(data, unseen, strict=True)))
        ranks = np.empty_like(order)
        ranks[order] = np.arange(len(order))
        self._positions = ranks[len(data.x) :]

    @property
    def mean(self) -> Array:
        return _Smoothed(self._process, self._rows).mean[self._positions]

    def _smooth(self, links: Array) -> Array:
        from analytic.solvers import kalman

        process, wanted = self._process, np.sort(self._positions)
        seen = _Filtered(process, self._rows, predictions=True, moments=True)
        history = *seen.line, seen.precisions, seen.gains, seen.moments
        return kalman.covariances(*history, process.covariance, wanted, process.rates, process.readout, links)

    @cached_property
    def _as_given(self) -> NDArray[np.intp]:
        """Each input's rank among them, which puts sorted results back in the caller's order."""
        return np.searchsorted(np.sort(self._positions), self._positions)

    @cached_property
    def variance(self) -> Array:
        variance = np.einsum("ij,j->i", self._smooth(np.empty((0, 0, 0))), self._process.readout)
        return np.asarray(np.maximum(variance, 0.0)[self._as_given])

    @cached_property
    def matrix(self) -> Array:
        readout = np.array(self._process.readout)
        links = np.tile(np.eye(len(readout)), (self.size, 1, 1))
        carried, upper = self._smooth(links), np.zeros((self.size, self.size))
        for i in reversed(range(self.size)):
            carried[i + 1 :] = carried[i + 1 :] @ links[i]
            upper[i, i:] = carried[i:] @ readout
        return (upper + np.triu(upper, 1).T)[np.ix_(self._as_given, self._as_given)]

    def draw(self, count: int, rng: np.random.Generator) -> Array:
        """Through the covariance's factor, or where that costs more, by correcting prior draws (Matheron's rule)."""
        process, rows = self._process, self._rows
        if self.size**3 < _FLOPS_A_SMOOTHED_ROW * count * len(rows.x):
            return super().draw(count, rng)
        from analytic.solvers import kalman

        steps = kalman.steps(rows.x, process.decays(rows.x), process.rates, process.readout)
        values, vectors = np.linalg.eigh(process.covariance - steps @ process.covariance @ steps.mT)
        roots = vectors * np.sqrt(values.clip(0))[:, None, :]
        noise = np.where(np.isfinite(rows.noise), rows.noise, 0.0)
        draws = np.empty((count, self.size))
        for draw in draws:
            shocks = np.einsum("nij,nj->ni", roots, rng.standard_normal(values.shape))
            prior = kalman.propagate(steps, shocks) @ np.array(process.readout)
            noisy = prior + noise * rng.standard_normal(len(prior))
            draw[:] = (prior - _Smoothed(process, rows._replace(y=noisy)).mean)[self._positions]
        return draws
