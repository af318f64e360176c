"""The exact linear-time solver for Matérn kernels, and their sums, on one input."""

from functools import cache, cached_property
from typing import Any

import numpy as np
from scipy import linalg

from analytic.distributions.covariances import Covariance
from analytic.inputs import Array, InputError
from analytic.kernels import Kernel, Radial, Sum, Values
from analytic.solvers.solution import singular

_COMPLEX_STEP = 1e-30


def _terms(kernel: Kernel) -> dict[str, Any]:
    if not isinstance(kernel, Sum):
        return {"": kernel}
    return {f"terms.{i}.{path}": leaf for i, term in enumerate(kernel.terms) for path, leaf in _terms(term).items()}


def applies(kernel: Kernel, x: Array) -> bool:
    """Whether this solver can stand in for the dense one."""
    return x.shape[1] == 1 and all(
        isinstance(term, Radial) and term.smoothness in (0.5, 1.5, 2.5) and np.size(term.lengthscale) == 1
        for term in _terms(kernel).values()
    )


@cache
def _unit_covariance(smoothness: float) -> Array:
    """The stationary covariance of one term's states, when its function has variance one."""
    size = round(smoothness + 0.5)
    driven = np.diag(np.eye(size)[-1])
    covariance = linalg.solve_continuous_lyapunov(np.eye(size, k=1) - np.eye(size), -driven)
    return np.asarray(covariance / covariance[0, 0])


class _Process:
    """The Markov form of a kernel, with one hyperparameter nudged along the imaginary axis if asked."""

    def __init__(self, kernel: Kernel, nudged: str | None = None) -> None:
        rates: list[Any] = []
        heads: list[float] = []
        blocks = []
        for path, term in _terms(kernel).items():
            amplitude, lengthscale = (
                np.asarray(term.value_at(name)).item()
                * (1 if nudged is None else 1 + 1j * _COMPLEX_STEP * (path + name == nudged))
                for name in ("amplitude", "lengthscale")
            )
            unit = _unit_covariance(term.smoothness)
            blocks.append(amplitude**2 * unit)
            rates += [(2 * term.smoothness) ** 0.5 / lengthscale] * len(unit)
            heads += [1.0] + [0.0] * (len(unit) - 1)
        self.form = tuple(rates), tuple(heads)
        self.heads, self.covariance = np.array(heads), linalg.block_diag(*blocks)

    def filter(self, x: Array, y: Array, noise: Array, *, keep: bool = False) -> Any:
        from analytic.solvers import kalman

        deviance, means, gains = kalman.forward(x, y, noise, *self.form, self.covariance @ self.heads, keep)
        if not np.isfinite(deviance):
            raise singular()
        return deviance, means, gains


class _Smoothed:
    """The forward and backward passes over sorted rows."""

    def __init__(self, process: _Process, x: Array, y: Array, noise: Array) -> None:
        from analytic.solvers import kalman

        _, means, self.gains = process.filter(x, y, noise, keep=True)
        self.precision = 1 / (self.gains @ process.heads + noise**2)
        passes = kalman.backward(x, y - means, self.precision, self.gains, *process.form)
        self.alpha, self.diagonal, shift, self.remainder = passes
        self.mean: Array = means + shift


class StateSpaceSolution:
    """A Kalman filter and smoother over the rows in order of their input."""

    def __init__(self, kernel: Kernel, x: Array, y: Array, noise: Array) -> None:
        if not applies(kernel, x):
            raise InputError('The state-space solver takes Matérn kernels and their sums on one input. Use "auto".')
        line = x[:, 0]
        self._order = slice(None) if (line[1:] >= line[:-1]).all() else np.argsort(line)
        self._rows = tuple(np.require(column[self._order], requirements=("C", "W")) for column in (line, y, noise))
        self._kernel, self._process = kernel, _Process(kernel)
        deviance = self._process.filter(*self._rows)[0]
        self.log_evidence = float(-0.5 * (deviance + len(y) * np.log(2 * np.pi)))

    def function(self, at: Array) -> tuple[Array, Covariance]:
        spread = _PosteriorCovariance(self._process, self._rows, at[:, 0])
        return spread.smoothed.mean[spread.places], spread

    def duals(self) -> tuple[Array, Array]:
        smoothed, unsorted = _Smoothed(self._process, *self._rows), np.empty((2, len(self._rows[0])))
        unsorted[:, self._order] = smoothed.alpha, smoothed.diagonal
        return unsorted[0], unsorted[1]

    def gradient(self) -> tuple[Values, float]:
        """By the complex step, which takes no difference and so is exact to rounding."""
        paths = [prefix + name for prefix in _terms(self._kernel) for name in ("amplitude", "lengthscale")]
        slopes = {p: -0.5 * _Process(self._kernel, p).filter(*self._rows)[0].imag / _COMPLEX_STEP for p in paths}
        smoothed = _Smoothed(self._process, *self._rows)
        return slopes, float((smoothed.alpha**2 - smoothed.diagonal) @ self._rows[2] ** 2)


class _PosteriorCovariance(Covariance):
    """The places to predict at are threaded among the data, as rows with infinite noise."""

    def __init__(self, process: _Process, data: tuple[Array, ...], at: Array) -> None:
        self.size, self._process = len(at), process
        order = np.argsort(np.concatenate([data[0], at]), kind="stable")
        unseen = at, np.zeros(len(at)), np.full(len(at), np.inf)
        self._x, y, self._noise = (np.concatenate(pair)[order] for pair in zip(data, unseen, strict=True))
        ranks = np.empty_like(order)
        ranks[order] = np.arange(len(order))
        self.places = ranks[len(data[0]) :]
        self.smoothed = _Smoothed(process, self._x, y, self._noise)

    @cached_property
    def variance(self) -> Array:
        gains, remainder = self.smoothed.gains[self.places], self.smoothed.remainder[self.places]
        return np.asarray(np.maximum(np.einsum("ij,ij->i", gains, remainder), 0.0))

    @cached_property
    def matrix(self) -> Array:
        from analytic.solvers import kalman

        wanted, smoothed = np.sort(self.places), self.smoothed
        links = kalman.links(self._x, smoothed.precision, smoothed.gains, wanted, *self._process.form)
        carried, lower = smoothed.gains[wanted], np.zeros((self.size, self.size))
        for j, row in enumerate(wanted):
            carried[:j] = carried[:j] @ links[j].T
            lower[j, : j + 1] = carried[: j + 1] @ smoothed.remainder[row]
        back = np.searchsorted(wanted, self.places)
        return (lower + np.tril(lower, -1).T)[np.ix_(back, back)]

    def draw(self, count: int, rng: np.random.Generator) -> Array:
        """Through the covariance's factor, or where that costs more, by correcting prior draws (Matheron)."""
        if self.size**3 < 1000 * count * len(self._x):
            return super().draw(count, rng)
        from analytic.solvers import kalman

        process, seen = self._process, np.isfinite(self._noise)
        steps = kalman.steps(self._x, *process.form)
        values, vectors = np.linalg.eigh(process.covariance - steps @ process.covariance @ steps.mT)
        roots = vectors * np.sqrt(values.clip(0))[:, None, :]
        draws = np.empty((count, self.size))
        for draw in draws:
            shocks = np.einsum("nij,nj->ni", roots, rng.standard_normal(values.shape))
            prior = kalman.propagate(steps, shocks) @ process.heads
            noisy = prior + np.where(seen, self._noise, 0.0) * rng.standard_normal(len(prior))
            draw[:] = (prior - _Smoothed(process, self._x, noisy, self._noise).mean)[self.places]
        return draws
