"""The best kernel and noise of a Gaussian process: score many starts, then climb from the best."""

import copy
from collections.abc import Collection
from itertools import cycle, product

import numpy as np
from numpy.typing import ArrayLike

from analytic.inputs import Array, InputError, SingularError, data
from analytic.kernels import Sum, Values
from analytic.models.approximate import ApproximateGP
from analytic.models.gp import GaussianProcess
from analytic.solvers import state_space

Tunable = GaussianProcess | ApproximateGP

_SCREENING_ROWS = 1000
_STATE_SPACE_PAYS_FROM = 1200  # Lower than for one solve, because a search makes dozens.
_LOG_RANGE = 12.0  # How far a hyperparameter may move from the data's own scale.
_LEAST_NOISE = 1e-4  # Of y's sd. Less would leave the kernel matrix with too few digits to check.


def tune_kernel(
    model: Tunable, x: ArrayLike, y: ArrayLike, noise_sd: ArrayLike | None, fixed: Collection[str], warm: bool
) -> Tunable:
    x, y, noise = data(x, y, 1.0 if noise_sd is None else noise_sd)
    if len(y) < 2:
        raise InputError(f"Tuning needs at least 2 rows, but got {len(y)}.")
    order = np.lexsort((y, *x.T))  # The rows' order must not decide which are screened.
    x, y, own_noise = x[order], y[order], None if noise_sd is None else noise[order]
    search = _Search(model, x, y, own_noise, fixed)
    if not search.shapes:
        return model
    screen = search
    if len(y) > (limit := _SCREENING_ROWS * (20 if search.linear_time else 1)):
        some = np.sort(np.random.default_rng(0).choice(len(y), limit, replace=False))
        screen = search.on_rows(some)
    starts = search.starts()
    if warm:
        starts.append(search.widened_for(search.pack({path: model.value_at(path) for path in search.shapes})))
    starts.sort(key=screen.loss)
    climbs = 2 * len(model.kernel.terms) if isinstance(model.kernel, Sum) else 1
    best = min((screen.climb(start) for start in starts[:climbs]), key=screen.loss)
    return search.unpack(best if screen is search else search.climb(best))


class _Search:
    """The negative log evidence a row, over the logs of the free hyperparameters. It is free of units."""

    def __init__(self, model: Tunable, x: Array, y: Array, noise: Array | None, fixed: Collection[str]) -> None:
        self._model, self._x, self._y, self._noise = model, x, y, noise
        self._amplitude = float(np.sqrt(np.mean((y - model.mean) ** 2))) or 1.0
        self._sd = float(np.std(y)) or self._amplitude
        typical = self._guess([1.0], 1.0)
        self.shapes = {
            path: np.shape(model.value_at(path))
            for path in typical
            if not any(path == held or path.startswith(held + ".") for held in fixed)
        }
        self.linear_time = (
            isinstance(model, GaussianProcess)
            and model.solver != "dense"
            and len(y) >= _STATE_SPACE_PAYS_FROM
            and state_space.applies(model.kernel, x)
        )
        if self.shapes:
            self._bounds = self.pack(typical)[:, None] + np.array([-_LOG_RANGE, _LOG_RANGE])
            # A vast amplitude costs the kernel matrix its digits; a vast lengthscale only switches an input off.
            is_amplitude = {path: np.full(shape, path.endswith("amplitude")) for path, shape in self.shapes.items()}
            self._bounds[_flatten(is_amplitude, self.shapes), 1] -= _LOG_RANGE / 3
            if "noise_sd" in self.shapes:
                self._bounds[-1, 0] = np.log(_LEAST_NOISE * self._sd)

    def on_rows(self, some: ArrayLike) -> "_Search":
        subset = copy.copy(self)
        subset._x, subset._y = self._x[np.asarray(some)], self._y[np.asarray(some)]
        subset._noise = None if self._noise is None else self._noise[np.asarray(some)]
        return subset

    def _guess(self, reaches: Collection[float], noise: float) -> Values:
        kernel = self._model.kernel.guess(self._x, self._y, self._amplitude, cycle(reaches).__next__)
        return {f"kernel.{path}": value for path, value in kernel.items()} | {"noise_sd": noise * self._sd}

    def starts(self) -> list[Array]:
        """Lengths from the whole extent down to the rows' spacing, against several levels of noise."""
        shortest = min(0.1, 1.5 / len(self._y) ** (1 / self._x.shape[1]))
        kernel = self._model.kernel
        if isinstance(kernel, Sum):
            rng = np.random.default_rng(0)
            settings = [
                ((shortest ** rng.random(64)).tolist(), 0.005 ** rng.random()) for _ in range(16 * len(kernel.terms))
            ]
        else:
            settings = list(product(([reach] for reach in np.geomspace(1, shortest, 5)), (0.04, 0.3)))
        return [self.pack(self._guess(reaches, noise)) for reaches, noise in settings]

    def widened_for(self, point: Array) -> Array:
        self._bounds[:, 0] = np.minimum(self._bounds[:, 0], point)
        self._bounds[:, 1] = np.maximum(self._bounds[:, 1], point)
        return point

    def pack(self, values: Values) -> Array:
        return np.log(_flatten(values, self.shapes))

    def unpack(self, point: Array) -> Tunable:
        sizes = np.cumsum([int(np.prod(shape)) for shape in self.shapes.values()])
        parts = zip(self.shapes.items(), np.split(np.exp(point), sizes[:-1]), strict=True)
        return self._model.with_values({path: part if shape else float(part[0]) for (path, shape), part in parts})

    def loss(self, point: Array) -> float:
        return self._evaluate(point, with_gradient=False)[0]

    def _evaluate(self, point: Array, with_gradient: bool = True) -> tuple[float, Array]:
        model, slope, count = self.unpack(point), np.zeros(len(point)), len(self._y)
        noise = np.full(count, model.noise_sd) if self._noise is None else self._noise
        try:
            if isinstance(model, GaussianProcess):
                solution = model.solve(self._x, self._y, noise, linear_time=self.linear_time)
                log_evidence = solution.log_evidence
                if with_gradient:
                    of_kernel, of_noise = solution.gradient()
                    slopes = {f"kernel.{path}": value for path, value in of_kernel.items()}
                    slope = _flatten(slopes | {"noise_sd": of_noise}, self.shapes)
            else:
                log_evidence = model.log_evidence(self._x, self._y, noise_sd=noise)
        except SingularError:
            return 1e3, slope  # Far above any real loss, yet finite, so that the line search backs off.
        # arcsinh moves no optimum, and keeps the huge loss of a bad step from stalling the line search.
        loss = -log_evidence / count - np.log(self._sd)
        return float(np.arcsinh(loss)), -slope / count / np.hypot(1, loss)

    def climb(self, start: Array) -> Array:
        from scipy.optimize import minimize

        exact = isinstance(self._model, GaussianProcess)
        options = {"ftol": 1e-10, "gtol": 1e-6, "maxcor": 30, "maxiter": 300}
        result = minimize(
            self._evaluate if exact else self.loss,
            start,
            jac=exact or "3-point",
            method="L-BFGS-B",
            bounds=self._bounds,
            options=options,
        )
        return np.asarray(result.x)


def _flatten(values: Values, shapes: Collection[str]) -> Array:
    return np.concatenate([np.ravel(values[path]) for path in shapes])
