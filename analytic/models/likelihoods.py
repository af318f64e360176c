"""p(y | θ) for a linear model or a Gaussian process, and what quadrature needs to know of its shape.

θ is a mapping from the paths of the model's arguments to their values.
"""

import contextlib
import math
from collections.abc import Mapping
from functools import cached_property
from typing import Generic, TypeAlias, TypeVar

import numpy as np

from analytic.inputs import Array, InputError, SingularError
from analytic.kernels import Radial
from analytic.models.gp import GaussianProcess
from analytic.models.linear import LinearModel
from analytic.models.observations import Observations

Conditional: TypeAlias = LinearModel | GaussianProcess
Arguments: TypeAlias = Mapping[str, float]
M = TypeVar("M", bound=Conditional)

_TYPICAL_FRACTION = 0.3  # The noise's share of y's sd, and a lengthscale's of x's extent, where nothing else is known.
_LARGE = 1e20  # At this value, and at its square, an argument dominates the kernel matrix if it ever does.
_ROWS_FOR_RANK = 200  # Only the difference between a rank of one and a higher one matters.
_SHARPEST = 0.1  # The shortest periodic lengthscale for which the scan's step still shrinks.


class Likelihood:
    """The likelihood of no rows, which is one everywhere. Its subclasses have rows."""

    rows: Observations | None = None

    def __init__(self, model: Conditional) -> None:
        self._prior = model

    def log_likelihood(self, arguments: Arguments) -> float:
        """log p(y | θ), counting each flat weight's prior density as one."""
        return 0.0

    def posterior(self, arguments: Arguments) -> Conditional:
        """The model at θ, conditioned on the rows."""
        return self._prior.with_values(arguments)

    def typical(self, path: str) -> float:
        """A value of one argument that is on the data's own scale."""
        return abs(float(self._prior.value_at(path))) or 1.0

    def decay(self, path: str, others: Arguments) -> float:
        """The k for which the likelihood falls as the argument at ``path`` to the power −k, when that is large."""
        return 0.0

    def informative_rows(self, arguments: Arguments) -> int:
        """The rows, less one for each flat weight."""
        return 0

    def can_interpolate(self, arguments: Arguments) -> bool:
        """Whether the likelihood stays above zero as the noise vanishes."""
        return True

    def residuals(self, arguments: Arguments) -> Array:
        """C⁻¹(y − μ). Its periodogram shows which wave would most raise the likelihood at θ."""
        return np.empty(0)

    def sharpness(self, period_path: str, others: Arguments) -> float:
        """The width of a periodic term's finest detail, from one for a sine wave down to a tenth."""
        path = period_path.removesuffix("period") + "lengthscale"
        if any(other.startswith(path) for other in others):
            return 0.5
        with contextlib.suppress(InputError):  # A user's own periodic kernel may have no lengthscale.
            return float(np.clip(np.min(self._prior.value_at(path)), _SHARPEST, 1.0))
        return 1.0


class _OfRows(Likelihood, Generic[M]):
    rows: Observations

    def __init__(self, model: M, rows: Observations) -> None:
        super().__init__(model)
        self._model, self.rows = model, rows
        self._noise = rows.noise_sd if rows.noise_sd.size else None

    @cached_property
    def _target_sd(self) -> float:
        return float(np.std(self.rows.y) or np.abs(self.rows.y).max() or 1.0)

    def informative_rows(self, arguments: Arguments) -> int:
        return len(self.rows.y)


class _Linear(_OfRows[LinearModel]):
    def __init__(self, model: LinearModel, rows: Observations) -> None:
        super().__init__(model, rows)
        self._summary = model.summarize(rows.x, rows.y, noise_sd=self._noise)  # One pass serves every node.

    def log_likelihood(self, arguments: Arguments) -> float:
        return self._model.with_values(arguments).log_normaliser(self._summary)

    def posterior(self, arguments: Arguments) -> LinearModel:
        return self._model.with_values(arguments).condition_on(self._summary)

    def typical(self, path: str) -> float:
        if path == "noise_sd":
            return _TYPICAL_FRACTION * self._target_sd
        design, targets = np.linalg.norm(self._summary.triangle[:, :-1]), np.linalg.norm(self._summary.triangle[:, -1])
        return float(targets / design) if design and targets else super().typical(path)

    def decay(self, path: str, others: Arguments) -> float:
        return self.informative_rows(others) if path == "noise_sd" else self._design_rank

    def informative_rows(self, arguments: Arguments) -> int:
        prior = self._model.with_values(arguments).prior_rows(len(self._summary.triangle) - 1)
        return len(self.rows.y) - int((prior.diagonal()[:-1] == 0).sum())

    def can_interpolate(self, arguments: Arguments) -> bool:
        return self._design_rank == len(self.rows.y)

    @cached_property
    def _design_rank(self) -> int:
        design = self._summary.triangle[:, :-1]
        sizes = np.abs(design).max(axis=0)
        return int(np.linalg.matrix_rank(design / np.where(sizes > 0, sizes, 1.0)))


class _Process(_OfRows[GaussianProcess]):
    def log_likelihood(self, arguments: Arguments) -> float:
        model = self._model.with_values(arguments)
        return model.solve(self.rows.x, self.rows.y, self._noise_under(model)).log_evidence

    def posterior(self, arguments: Arguments) -> GaussianProcess:
        return self._model.with_values(arguments).condition(self.rows.x, self.rows.y, noise_sd=self._noise)

    def typical(self, path: str) -> float:
        if path == "noise_sd":
            return _TYPICAL_FRACTION * self._target_sd
        return abs(float(self._guessed.value_at(path))) or 1.0

    def decay(self, path: str, others: Arguments) -> float:
        """A part of the kernel matrix that has rank r, and grows as θ², makes the likelihood fall as θ⁻ʳ."""
        if path == "noise_sd":
            return len(self.rows.y)
        distinct = np.unique(self.rows.x, axis=0)
        some = distinct[:: math.ceil(len(distinct) / _ROWS_FOR_RANK)]
        with np.errstate(all="ignore"):
            large, larger = (self._model.with_values({**others, path: v}).kernel(some) for v in (_LARGE, _LARGE**2))
            growth = np.log(larger.trace() / large.trace()) / np.log(_LARGE)
        return int(np.linalg.matrix_rank(larger)) * round(growth) / 2 if 0.5 < growth < np.inf else 0.0

    def can_interpolate(self, arguments: Arguments) -> bool:
        """A radial kernel can, on distinct inputs, although its matrix may be singular to rounding."""
        if any(isinstance(part, Radial) for part in self._model.kernel.parts()):
            return len(np.unique(self.rows.x, axis=0)) == len(self.rows.y)
        with contextlib.suppress(SingularError):
            return math.isfinite(self.log_likelihood({**arguments, "noise_sd": _LARGE**-2}))
        return False

    def residuals(self, arguments: Arguments) -> Array:
        model = self._model.with_values(arguments)
        # Noise on the scale of the targets keeps the matrix solvable.
        noise = np.hypot(self._noise_under(model), _TYPICAL_FRACTION * self._target_sd)
        return model.solve(self.rows.x, self.rows.y, noise).duals()[0]

    def _noise_under(self, model: GaussianProcess) -> Array:
        return np.full(len(self.rows.y), model.noise_sd) if self._noise is None else self._noise

    @cached_property
    def _guessed(self) -> GaussianProcess:
        guess = self._model.kernel.guess(self.rows.x, self.rows.y, self._target_sd, lambda: _TYPICAL_FRACTION)
        return self._model.replace(kernel=self._model.kernel.with_values(guess))


def likelihood_of(model: Conditional, rows: Observations | None) -> Likelihood:
    """The likelihood of ``rows``, as a function of the arguments of ``model``."""
    if rows is None:
        return Likelihood(model)
    return _Linear(model, rows) if isinstance(model, LinearModel) else _Process(model, rows)
