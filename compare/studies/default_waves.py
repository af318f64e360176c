"""The cycles of a long series, as sine waves. Unlike a periodic kernel, those keep the solver linear in the rows."""

import math
from collections.abc import Collection, Sequence
from typing import NamedTuple

import numpy as np
from scipy import optimize

from analytic import GaussianProcess, bases, kernels
from analytic.inputs import Array
from analytic.scales import strongest_period
from compare.studies.default_gp import TERM_GAIN, evidence, tuned_gp
from compare.tables.dataset import Rows

_MOST_WAVES = 12  # Enough for any pattern of up to 25 rows, such as a day of hours.
_FIRST_ROWS, _GROWTH = 1 << 14, 4
"""A period is sharpened on so many rows, and then on so many times more, so that it never slips by a whole cycle."""
_TRIED_CYCLES = np.linspace(-0.75, 0.75, 7)  # Changes in the number of cycles that those rows hold.


class Waves(NamedTuple):
    """A series in two parts."""

    terms: list[kernels.FromBasis]
    """A sine wave each."""
    model: GaussianProcess
    rows: Rows
    """The rows less the waves, on which ``model`` is tuned."""


def separated(model: GaussianProcess, rows: Rows, fixed: Collection[str]) -> Waves:
    """The waves that the tuned ``model`` would take for noise, or follow only by forgetting all else."""
    t, found = rows.x[:, 0], Waves([], model, rows)
    while len(found.terms) < _MOST_WAVES:
        residuals = _residuals(found.model, found.rows)
        if not residuals.any():
            break
        # So wide a prior costs about log n nats, which is what the best of n periods gains by chance.
        new = _wave(t, _sharpened(t, residuals, strongest_period(t, residuals)), float(rows.y.std()))
        if evidence(with_terms(found.model, [new]), found.rows) < evidence(found.model, found.rows) + TERM_GAIN:
            break
        found = _refitted(found.model, [*found.terms, new], rows, fixed)
    return found


def with_terms(model: GaussianProcess, terms: Sequence[kernels.Kernel]) -> GaussianProcess:
    """``model`` with these added to its kernel."""
    return model.replace(kernel=sum(terms, start=model.kernel))


def _refitted(model: GaussianProcess, terms: list[kernels.FromBasis], rows: Rows, fixed: Collection[str]) -> Waves:
    """The waves are fitted beside ``model``, which is then tuned on what they leave."""
    t, residuals = rows.x[:, 0], _residuals(with_terms(model, terms), rows)
    alpha = residuals / np.square(model.noise_sd if rows.noise_sd is None else rows.noise_sd)
    sharper, rest = [], rows.y.copy()
    for term in terms:
        design = term.amplitude * term.basis(rows.x)
        values = design @ (alpha @ design)
        period = _sharpened(t, residuals + values, term.value_at("basis.period"))
        sharper.append(_wave(t, period, math.sqrt(2 * np.mean(values**2))))
        rest -= values
    rows = rows._replace(y=rest)
    return Waves(sharper, tuned_gp(model, rows, fixed, "data and model"), rows)


def _wave(t: Array, period: float, amplitude: float) -> kernels.FromBasis:
    basis = bases.Fourier(order=1, period=period, center=float(t.min()), intercept=False)
    return kernels.FromBasis(basis=basis, amplitude=amplitude)


def _residuals(model: GaussianProcess, rows: Rows) -> Array:
    return np.asarray(rows.y - model.condition(rows.x, rows.y, noise_sd=rows.noise_sd).function(rows.x).mean)


def _sharpened(t: Array, y: Array, period: float) -> float:
    """The period near this one whose sine wave fits ``y`` best."""
    t = t - np.median(t)
    order, count, frequency = np.argsort(np.abs(t), kind="stable"), _FIRST_ROWS, 1 / period
    while count < len(t):
        frequency = _best_frequency(t[order[:count]], y[order[:count]], frequency)
        count *= _GROWTH
    return 1 / _best_frequency(t, y, frequency)


def _best_frequency(t: Array, y: Array, near: float) -> float:
    width = np.ptp(t) or 1.0

    def misfit(cycles: float) -> float:
        angles = 2 * np.pi * (near + cycles / width) * t
        waves = np.array([np.sin(angles), np.cos(angles)])
        return float(np.square(y - np.linalg.lstsq(waves @ waves.T, waves @ y)[0] @ waves).sum())

    best, step = min(_TRIED_CYCLES, key=misfit), _TRIED_CYCLES[1] - _TRIED_CYCLES[0]
    return abs(float(near + optimize.minimize_scalar(misfit, bounds=(best - step, best + step)).x / width))
