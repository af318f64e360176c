"""What the default GP on one input adds to a single Matérn term, where the rows show that one is not enough."""

import math
from collections.abc import Collection
from typing import NamedTuple

import numpy as np

from analytic import GaussianProcess, kernels
from analytic.kernels import Kernel
from analytic.scales import extent, is_on_a_grid, spacing
from compare.document.text import listed
from compare.studies.default_gp import TERM_GAIN, evidence, tuned_gp
from compare.studies.default_waves import separated, with_terms
from compare.studies.goodness import cycle_in
from compare.tables.dataset import Rows

_FAINT = 0.01  # The second scale starts at this share of the noise, where it changes nothing.
_HINT = 0.2  # A cycle is tried on weak grounds, since the evidence then judges it.
_LEAST_PRESENT = 0.65  # The share of a series' rows that must be there. Weekdays alone pass.
_SPECTRUM_ROWS = 40  # Fewer give too rough a spectrum.
_CLEARLY_LESS = 0.8  # Leaves room for the floor's own error.
_PERIODIC_ROWS = 3000  # A periodic term needs the cubic solver, and beyond this would take minutes.
_TWO_SCALES = "The kernel has a second Matérn term because the rows vary on two scales."


class Curve(NamedTuple):
    """A tuned model, the paths that its tuning held, and a sentence for each addition."""

    model: GaussianProcess
    fixed: list[str]
    remarks: list[str]


def refined(model: GaussianProcess, rows: Rows, fixed: Collection[str]) -> Curve:
    """The tuned one-term ``model``, with a second scale, a cycle and a floor on the noise where each is needed."""
    if len(rows.y) > _PERIODIC_ROWS:
        return _long_curve(model, rows, fixed)
    curve, remarks = _with_scale_and_floor(model, rows, fixed), []
    if isinstance(curve.model.kernel, kernels.Sum):
        remarks.append(_TWO_SCALES)
    # A periodic term leaves the noise to be seen, so it replaces the floor.
    if (richer := _with_cycle(curve.model, rows, fixed)) is not curve.model:
        remark = "The kernel has a periodic term because the rows show a cycle that would pass for noise."
        lean = _without_second_scale(richer, rows, fixed) if remarks else richer
        curve = Curve(lean, list(fixed), [*remarks, remark] if lean is richer else [remark])
    return curve


def _long_curve(model: GaussianProcess, rows: Rows, fixed: Collection[str]) -> Curve:
    """Sine waves stand in for the periodic term, and the other additions are made on what they leave."""
    waves = separated(model, rows, fixed)
    curve = _with_scale_and_floor(waves.model, waves.rows, fixed)
    if not waves.terms:
        return curve
    periods = listed([f"{term.value_at('basis.period'):.4g}" for term in waves.terms])
    remark = f"The kernel has a sine wave for each period at which the rows repeat: {periods}."
    return Curve(with_terms(curve.model, waves.terms), curve.fixed, [*curve.remarks, remark])


def _with_scale_and_floor(model: GaussianProcess, rows: Rows, fixed: Collection[str]) -> Curve:
    richer = _with_second_scale(model, rows, fixed)
    remarks = [] if richer is model else [_TWO_SCALES]
    if "noise_sd" not in fixed and (floor := _missed_noise(richer, rows)):
        held = [*fixed, "noise_sd"]
        remark = "The noise sd is the floor of the series' spectrum, since tuning took noise for signal."
        return Curve(tuned_gp(richer.replace(noise_sd=floor), rows, held, "model"), held, [*remarks, remark])
    return Curve(richer, list(fixed), remarks)


def _with_second_scale(model: GaussianProcess, rows: Rows, fixed: Collection[str]) -> GaussianProcess:
    """The tuned ``model`` with a second Matérn term if the rows clearly call for one; otherwise ``model``.

    One lengthscale cannot serve a slow wave and a fast cycle: it takes the cycle for noise, or forgets the wave.
    """
    faint: Kernel = kernels.Matern52(amplitude=_FAINT * model.noise_sd, lengthscale=float(extent(rows.x)[0]))
    both = tuned_gp(model.replace(kernel=model.kernel + faint), rows, fixed, "near model")
    return both if evidence(both, rows) > evidence(model, rows) + TERM_GAIN else model


def _without_second_scale(model: GaussianProcess, rows: Rows, fixed: Collection[str]) -> GaussianProcess:
    """``model`` less its fainter Matérn term, if that only stood in for the cycle; otherwise ``model``."""
    *scales, cycle = model.value_at("kernel.terms")
    stronger = max(scales, key=lambda term: term.amplitude)
    lean = tuned_gp(model.replace(kernel=stronger + cycle), rows, fixed, "model")
    return model if evidence(model, rows) > evidence(lean, rows) + TERM_GAIN else lean


def _with_cycle(model: GaussianProcess, rows: Rows, fixed: Collection[str]) -> GaussianProcess:
    """The tuned ``model`` with a periodic term if it takes a cycle for noise, as it does one of under six rows."""
    residuals = rows.y - model.condition(rows.x, rows.y, noise_sd=rows.noise_sd).function(rows.x).mean
    if (period := cycle_in(rows.x[:, 0], residuals, _HINT)) is None:
        return model
    cycle = kernels.Periodic(amplitude=float(residuals.std()), period=period)
    both = tuned_gp(model.replace(kernel=model.kernel + cycle), rows, fixed, "data and model")
    # The best of about n periods gains log n by chance.
    needed = TERM_GAIN + math.log(len(rows.y))
    return both if evidence(both, rows) > evidence(model, rows) + needed else model


def _missed_noise(model: GaussianProcess, rows: Rows) -> float | None:
    """The noise sd that the spectrum of an evenly spaced series shows, if the tuned ``model`` has clearly less.

    A Matérn term that is short enough to follow a cycle of a few rows takes the noise for signal too, and then
    claims to know the function at every row. White noise is the spectrum's floor, which a cycle's lines leave alone.
    """
    order = np.argsort(rows.x[:, 0])
    t, y = rows.x[order, 0], rows.y[order]
    steps = np.diff(t) / spacing(rows.x)
    positions = np.r_[0, np.cumsum(steps.round())]
    is_even = steps.all() and is_on_a_grid(rows.x)
    if len(y) < _SPECTRUM_ROWS or not is_even or len(y) < _LEAST_PRESENT * positions[-1]:
        return None
    grid = np.interp(np.arange(positions[-1] + 1), positions, t)
    series = model.condition(t, y).function(grid).mean  # Fills in the missing rows.
    series[positions.astype(int)] = y
    taper = np.hanning(len(series))
    power = np.abs(np.fft.rfft((series - series.mean()) * taper)) ** 2 / (taper @ taper)
    # Each ordinate of white noise is exponential, so its median is log 2 times its mean.
    floor = math.sqrt(np.median(power[len(power) // 2 :]) / math.log(2) * len(series) / len(y))
    return floor if model.noise_sd < _CLEARLY_LESS * floor else None
