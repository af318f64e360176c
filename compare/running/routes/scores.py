"""The scores of rows that a model had not seen, against the same scores by another route."""

from dataclasses import dataclass
from typing import Self

import numpy as np
from numpy.typing import NDArray
from scipy import special

from analytic import Distribution, ImproperError, Model, SingularError
from analytic.inputs import EPSILON, Array
from compare.checks.identity import BLIND, FLOOR
from compare.checks.numbers import ROUNDING_MARGIN, Gap
from compare.running.routes.margins import LEVEL, Margins
from compare.studies.goodness import Scores
from compare.tables.columns import evenly_spaced
from mcmc import standard
from mcmc.models.base import Rows

_REFIT_ROWS = 100_000
"""Refits are limited so that they go through about this many rows in all."""
_FEW_ROWS, _ROUTINE_REFITS = 1000, 3
"""Up to so many rows, so many are refitted even where the other route is sharp. With more, one is."""
_REFIT_ERROR = 1e-4
"""Allowed where a distribution's own methods are the only route. Their rounding is then known only roughly."""
_QUADRATURE_ERROR = 5e-3
"""A refit by quadrature has other nodes, and either integral may be off by 2e-3."""
_CLEAR_CASE = 1.5
"""Under quadrature only rows with a normal score below this are refitted. An outlier moves the nodes too far."""


@dataclass(frozen=True)
class Expected:
    """Each row's scores by an independent route: NaN where it has none.

    Parameters
    ----------
    mean, scale
        The centre and the width of the row's predictive.
    log_density, cdf
        That predictive's, at the row's target. The first is minus infinity where there is no predictive.
    allowed
        The gap that rounding allows in each, the mean's in scales and the log density's relative to its size.
    """

    mean: Array
    scale: Array
    log_density: Array
    cdf: Array
    allowed: Array

    @classmethod
    def unknown(cls, count: int) -> Self:
        """For rows that no route has reached yet."""
        return cls(*np.full((5, count), np.nan))

    @classmethod
    def of(cls, predictive: Margins, y: Array) -> Self:
        """By PyMC's densities."""
        distance = (y - predictive.mean) / predictive.unit
        log_density = standard.standard_logpdf(distance, predictive.df) - np.log(predictive.unit)
        cdf = standard.standard_cdf(distance, predictive.df)
        allowed = np.where(predictive.has_density, 2 * predictive.allowed(distance), np.inf)
        return cls(predictive.mean.copy(), predictive.unit, log_density, cdf, allowed)

    def put(self, rows: NDArray[np.intp], other: "Expected", among: NDArray[np.intp] | slice = slice(None)) -> None:
        """Overwrite these ``rows`` with those ``among`` the other's."""
        for mine, theirs in zip(vars(self).values(), vars(other).values(), strict=True):
            mine[rows] = theirs[among]

    @property
    def is_sharp(self) -> NDArray[np.bool_]:
        return np.asarray(self.allowed <= BLIND)


def refit(model: Model, rows: Rows, chosen: NDArray[np.intp], *, measure_rounding: bool) -> Expected:
    """Some rows' scores by brute force: the model is conditioned on all the other rows, and predicts."""
    found, moved = Expected.unknown(len(chosen)), np.zeros(len(chosen))
    for position, row in enumerate(chosen):
        others, own = np.delete(np.arange(len(rows.y)), row), rows.take(slice(row, row + 1))
        try:
            scores = by_methods(_predictive(model, rows.take(others), own), own.y)
            if measure_rounding:  # The same rows backwards round differently.
                again = by_methods(_predictive(model, rows.take(others[::-1]), own), own.y)
                change = abs(scores.mean - again.mean) / scores.scale + abs(np.log(scores.scale / again.scale))
                moved[position] = change.item()
            found.put(np.array([position]), scores)
        except ImproperError:
            found.log_density[position], found.allowed[position] = -np.inf, _REFIT_ERROR
        except SingularError:
            continue
    if moved.any():  # Two roundings can cancel by luck, so no row is trusted beyond the typical one.
        found.allowed[:] += ROUNDING_MARGIN * np.maximum(moved, np.nanmedian(moved))
    return found


def _predictive(model: Model, seen: Rows, new: Rows) -> Distribution:
    return model.condition(seen.x, seen.y, noise_sd=seen.noise_sd).predictive(new.x, noise_sd=new.noise_sd)


def by_methods(predictive: Distribution, y: Array) -> Expected:
    """The scores that a distribution's own methods give, for use where those have been checked."""
    lower, upper = predictive.interval(LEVEL)
    log_density, cdf = predictive.marginal_logpdf(y), predictive.marginal_cdf(y)
    scale = (upper - lower) / 4
    last_digit = EPSILON * np.abs(predictive.mean) / scale  # Far from zero, the mean itself is coarse.
    return Expected(predictive.mean, scale, log_density, cdf, _REFIT_ERROR + ROUNDING_MARGIN * last_digit)


def left_out_scores(
    model: Model, rows: Rows, wanted: NDArray[np.intp], predictive: Margins | None, claimed: Scores
) -> tuple[Expected, Expected]:
    """The ``wanted`` rows' scores when each is left out, by two routes.

    Parameters
    ----------
    model, rows
        The prior, and all the training rows.
    wanted
        The rows that this model scores.
    predictive
        Every row's predictive given the others, by a route through the checked posterior, if there is one.
    claimed
        The scores under test. They only help to choose which rows are refitted.

    Returns
    -------
    tuple of Expected
        The scores by ``predictive``, refitted where that is blunt, and those of a few rows refitted in any case.
    """
    count = len(rows.y)
    routine, by_refit = _ROUTINE_REFITS if count <= _FEW_ROWS else 1, Expected.unknown(len(wanted))
    if predictive is None:
        is_clear = np.zeros(count, dtype=bool)
        is_clear[claimed.kept] = np.abs(claimed.z) < _CLEAR_CASE
        chosen = _some(is_clear[wanted], 1)
        by_refit.put(chosen, refit(model, rows, wanted[chosen], measure_rounding=False))
        by_refit.allowed[chosen] = np.fmax(_QUADRATURE_ERROR, by_refit.allowed[chosen])
        return by_refit, Expected.unknown(len(wanted))
    expected = Expected.of(predictive[wanted], rows.y[wanted])
    chosen = _some(expected.is_sharp, routine)
    by_refit.put(chosen, refit(model, rows, wanted[chosen], measure_rounding=False))
    by_refit.allowed[chosen] = 2 * expected.allowed[chosen]  # This route rounds too.
    blunt = np.flatnonzero(~expected.is_sharp)
    expected.put(blunt, Expected.unknown(len(blunt)))
    blunt = blunt[evenly_spaced(len(blunt), max(1, _REFIT_ROWS // count // 2))]
    expected.put(blunt, refit(model, rows, wanted[blunt], measure_rounding=True))
    return expected, by_refit


def _some(is_eligible: NDArray[np.bool_], count: int) -> NDArray[np.intp]:
    eligible = np.flatnonzero(is_eligible)
    return eligible[evenly_spaced(len(eligible), count)]


def row_gaps(claimed: Scores, expected: Expected, row_numbers: NDArray[np.int64]) -> list[Gap]:
    """Each row's mean, log density and place in its predictive. ``expected`` has every row, scored or not."""
    mean, log_density, cdf = np.full((3, len(claimed.kept)), np.nan)
    log_density[:] = -np.inf
    mean[claimed.kept], log_density[claimed.kept] = claimed.mean, claimed.log_density
    cdf[claimed.kept] = special.ndtr(claimed.z)
    rows = np.flatnonzero(expected.log_density != -np.inf)

    def label(index: int) -> str:
        return f"row {row_numbers[rows[index]]}"

    def any_row(index: int) -> str:
        return f"row {row_numbers[index]}"

    allowed, size = expected.allowed[rows], 1 + np.abs(expected.log_density)
    return [
        Gap("predicted mean", label, mean[rows], expected.mean[rows], allowed, expected.scale[rows]),
        Gap("log density", any_row, log_density, expected.log_density, expected.allowed, size),
        Gap("predictive probability", label, cdf[rows], expected.cdf[rows], allowed),
    ]


def summary_gaps(claimed: Scores, expected: Expected, y: Array) -> list[Gap]:
    """The figures that sum the rows up. One that this does not know is listed as not compared."""
    rows = expected.log_density != -np.inf
    residuals, allowed = y[rows] - expected.mean[rows], expected.allowed[rows]
    margin = np.abs(expected.cdf[rows] - 0.5) - LEVEL / 2
    rmse = np.sqrt(np.mean(residuals**2))
    figures = {
        "rows": (rows.sum(), FLOOR, 1.0),
        "rmse": (rmse, allowed.max(), rmse + np.sqrt(np.mean(expected.scale[rows] ** 2))),
        "mean_log_density": (
            expected.log_density[rows].mean(),
            allowed.max(),
            1 + np.abs(expected.log_density[rows]).mean(),
        ),
        # A row within rounding of its interval's end may count on either side.
        "coverage": (np.mean(margin <= 0), FLOOR + np.mean(np.abs(margin) <= allowed), 1.0),
    }
    figures = figures if np.isfinite(allowed).all() else {}
    return [
        Gap(name.replace("_", " "), lambda _: "the rows", value, *figures.get(name, (np.nan, np.nan, 1.0)))
        for name, value in claimed.summary.items()
    ]
