"""The inputs at which a study's figures draw its predictions."""

from collections.abc import Sequence

import numpy as np

from analytic.inputs import Array
from compare.studies.fit import Fit
from compare.tables.columns import Columns, evenly_spaced, kind, take
from compare.tables.dataset import Dataset

MOST_EFFECTS, MOST_LEVELS = 9, 12
RECENT_ROWS = 2
"""How many training rows a forecast shows for each held-out row."""
_FEWEST_POINTS, _MOST_POINTS, _PANEL_POINTS = 150, 600, 40
_RANKING_POINTS, _RANKED_TOGETHER = 15, 100


def sweeps(fit: Fit) -> dict[str, Columns]:
    """For each input that is drawn, rows that vary it alone. The inputs with the largest effects come first."""
    data = fit.data
    if len(data.inputs) == 1:
        count = int(np.clip(len(data.train.y), _FEWEST_POINTS, _MOST_POINTS))
        return {data.inputs[0]: _sweep(data, data.inputs[0], count)}
    largest = np.argsort(-effect_sizes(fit), kind="stable")[:MOST_EFFECTS]
    return {data.inputs[j]: _sweep(data, data.inputs[j], _PANEL_POINTS) for j in largest}


def effect_sizes(fit: Fit) -> Array:
    """For each input, the sd of the prediction as it runs through its own values, with the others held typical."""
    data, first = fit.data, fit.data.inputs[:2]
    # A sweep holds every input but its own at a typical value.
    typical = {**take(data.sweep(first[0], 2), slice(1)), first[0]: data.sweep(first[-1], 2)[first[0]][:1]}
    sizes = []
    for start in range(0, len(data.inputs), _RANKED_TOGETHER):
        names = data.inputs[start : start + _RANKED_TOGETHER]
        mean = fit.posterior.function(data.design.x(_one_at_a_time(data, names, typical))).mean
        sizes.append(mean.reshape(len(names), -1).std(axis=1))
    return np.concatenate(sizes)


def _one_at_a_time(data: Dataset, names: Sequence[str], typical: Columns) -> Columns:
    rows = {name: np.repeat(value, _RANKING_POINTS * len(names)) for name, value in typical.items()}
    for i, name in enumerate(names):
        ordered = np.sort(data.parts[0][name])
        quantiles = np.linspace(0, len(ordered) - 1, _RANKING_POINTS).round().astype(int)
        rows[name][i * _RANKING_POINTS : (i + 1) * _RANKING_POINTS] = ordered[quantiles]
    return rows


def _sweep(data: Dataset, name: str, count: int) -> Columns:
    rows = data.sweep(name, count)
    if kind(rows[name]) != "text":
        return rows
    levels, counts = np.unique(data.parts[0][name], return_counts=True)
    commonest = levels[np.argsort(-counts, kind="stable")[:MOST_LEVELS]]
    return take(rows, np.flatnonzero(np.isin(rows[name], commonest)))


def forecast_path(data: Dataset) -> Columns | None:
    """Along a single input: the held-out rows and the training rows just before them. Otherwise ``None``."""
    if not data.holdout or len(data.inputs) != 1 or kind(data.columns[data.inputs[0]]) == "text":
        return None
    name, (train, test) = data.inputs[0], data.parts
    seen = np.unique(np.concatenate([train[name][-RECENT_ROWS * data.holdout :], test[name]]))
    return {name: seen[evenly_spaced(len(seen), _MOST_POINTS)]}


def figure_inputs(fit: Fit) -> Array:
    """Every row of x at which a figure of a regression draws exact bands, besides the held-out rows."""
    paths = [*sweeps(fit).values(), *filter(None, [forecast_path(fit.data)])]
    return np.vstack([fit.data.design.x(path) for path in paths])
