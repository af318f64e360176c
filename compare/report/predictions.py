"""The pictures of what a regression predicts, with its data."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from functools import partial

import numpy as np

from analytic.inputs import Array
from compare.document.blocks import Picture
from compare.document.text import listed
from compare.plots.bands import Bands
from compare.report import study_figures as figures
from compare.report.compared import Compared
from compare.report.study_figures import Effect, Points
from compare.report.sweeps import MOST_LEVELS, RECENT_ROWS, forecast_path, sweeps
from compare.studies.fit import Fit
from compare.tables.columns import Columns, as_numbers, evenly_spaced, kind, levels

MOST_POINTS = 4000
_MOST_IN_A_PANEL = 300
_EFFECTS_ON_A_SUBSET = 3
_THINNEST_BAND = 0.025  # As a share of the figure's height.
_BOTH_SIDES = "PyMC's broken lines should lie on the exact mean and on the edges of the shaded bands."

BandsAt = Callable[[Array], tuple[Bands, Bands | None]]


def prediction_pictures(fit: Fit, compared: Compared | None) -> Iterator[Picture]:
    """The answer from all the rows comes first. PyMC's is laid over it only if that saw all the rows too."""
    data, paths = fit.data, sweeps(fit)
    both = compared.bands if compared else None
    is_subset = compared is not None and compared.rows < len(data.train.y)
    is_shared = both is not None and not is_subset
    found = _with_data(fit, _effects(fit, paths, both if both and is_shared else partial(_exact_bands, fit)))
    title = "Effects" if len(data.inputs) > 1 else "The data and both answers" if is_shared else "The data and the fit"
    how = " ".join([*_how_to_read(fit, found), *([_BOTH_SIDES] if is_shared else [])])
    yield Picture(title, how, partial(figures.effects, found, data.design.target), key="bands")
    if data.holdout:
        yield _held_out(fit)
    if compared and both and is_subset:
        found = _effects(fit, dict(list(paths.items())[:_EFFECTS_ON_A_SUBSET]), both)
        title = f"Both answers, given {compared.rows:,} of the {len(data.train.y):,} rows"
        how = f"PyMC was given only these rows, and so here the exact side is too. {_BOTH_SIDES}"
        yield Picture(title, how, partial(figures.effects, found, data.design.target))


def _exact_bands(fit: Fit, x: Array) -> tuple[Bands, None]:
    return Bands.of(fit.posterior.function(x), fit.posterior.predictive(x)), None


def _how_to_read(fit: Fit, found: Sequence[Effect]) -> Iterator[str]:
    data, is_single = fit.data, len(fit.data.inputs) == 1
    if not is_single:
        yield "Each panel varies one input, and holds the others at their median or commonest value."
        yield "A point is a row's residual added to the prediction there, so the points should scatter evenly about it."
        if len(found) < len(data.inputs):
            yield f"Of the {len(data.inputs):,} inputs, the {len(found)} that move the prediction most are shown."
        else:
            yield "The input that moves the prediction most comes first."
    elif kind(found[0].path) != "text":
        yield "The inner band holds the function with probability 95%, and the outer one a new observation."
        lower, upper = found[0].exact.new or found[0].exact.function
        if np.median(upper - lower) < _THINNEST_BAND * np.ptp(found[0].exact.mean):
            yield "At this scale they are no wider than the lines."
    if (most := MOST_POINTS if is_single else _MOST_IN_A_PANEL) < len(data.train.y):
        yield f"{most:,} of the {len(data.train.y):,} rows are drawn."
    categorical = [effect.name for effect in found if kind(effect.path) == "text"]
    if categorical:
        yield "The bar through a category's mean is its 95% interval."
    if cut := [name for name in categorical if len(levels(data.parts[0][name])) > MOST_LEVELS]:
        yield f"Only the {MOST_LEVELS} commonest categories of {listed(cut)} are shown."


def _effects(fit: Fit, paths: Mapping[str, Columns], bands_at: BandsAt) -> list[Effect]:
    """One call serves all the paths, because PyMC's side is slow to start."""
    exact, sampled = bands_at(np.vstack([fit.data.design.x(rows) for rows in paths.values()]))
    with_new, found, start = len(fit.data.inputs) == 1, [], 0
    for name, rows in paths.items():
        part = slice(start, start := start + len(rows[name]))
        found.append(Effect(name, rows[name], exact.part(part, with_new), sampled and sampled.part(part, with_new)))
    return found


def _with_data(fit: Fit, found: Sequence[Effect]) -> list[Effect]:
    """With one input the rows themselves, and with several their partial residuals."""
    train, is_single = fit.data.train, len(fit.data.inputs) == 1
    kept = evenly_spaced(len(train.y), MOST_POINTS if is_single else _MOST_IN_A_PANEL)
    residuals = None if is_single else train.y[kept] - fit.posterior.function(train.x[kept]).mean
    complete = []
    for effect in found:
        x = fit.data.parts[0][effect.name][kept]
        if kind(x) == "text":
            by_level = dict(zip(effect.path, effect.exact.mean, strict=True))
            predicted = np.array([by_level.get(level, np.nan) for level in x])
        else:
            predicted = np.interp(as_numbers(x), as_numbers(effect.path), effect.exact.mean)
        y = train.y[kept] if residuals is None else predicted + residuals
        is_drawn = ~np.isnan(predicted)
        complete.append(effect._replace(seen=Points(x[is_drawn], y[is_drawn])))
    return complete


def _held_out(fit: Fit) -> Picture:
    data, path = fit.data, forecast_path(fit.data)
    kept = evenly_spaced(data.holdout, MOST_POINTS if path else _MOST_IN_A_PANEL)
    share = f" {len(kept):,} of the {data.holdout:,} are drawn." if len(kept) < data.holdout else ""
    if path is None:
        x, y, noise_sd = data.test.some(len(kept))
        predicted = fit.posterior.predictive(x, noise_sd=noise_sd)
        how = f"The model saw none of the diamonds. About 95% of them should lie on their own bars.{share}"
        draw = partial(figures.held_out, y, predicted.mean, predicted.interval(0.95), data.design.target)
        return Picture("Held-out rows", how, draw, key="holdout")
    name, (train, test) = data.inputs[0], data.parts
    recent = np.arange(len(data.train.y))[-RECENT_ROWS * data.holdout :]
    recent = recent[evenly_spaced(len(recent), MOST_POINTS)]
    forecast = _effects(fit, {name: path}, partial(_exact_bands, fit))[0]._replace(
        seen=Points(train[name][recent], data.train.y[recent]), held_out=Points(test[name][kept], data.test.y[kept])
    )
    how = f"The model saw none of the diamonds. About 95% of them should fall inside the outer band.{share}"
    return Picture("Held-out rows", how, partial(figures.effects, [forecast], data.design.target), key="holdout")
