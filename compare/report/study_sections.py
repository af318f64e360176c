"""The parts of a report that show a model with its data."""

from collections.abc import Iterator, Sequence
from functools import partial
from typing import Any

import numpy as np

from compare.document.blocks import Block, Findings, Maths, Picture, Section, Table
from compare.plots.bands import Bands
from compare.report import study_figures as figures
from compare.report.compared import Compared
from compare.report.study_figures import Effect
from compare.studies.fit import Fit, settings_table
from compare.studies.plain_data import parts_of, type_name
from compare.tables.columns import Columns, kind, take
from compare.tables.dataset import spread

_MAX_POINTS, _MAX_EFFECTS, _MAX_LEVELS = 4000, 9, 40


def opening_sections(fit: Fit, compared: "Compared | None") -> list[Section]:
    if fit.is_pair:
        return []
    data, (train, test) = fit.data, fit.data.parts
    is_single, names = len(data.inputs) == 1, data.inputs[:_MAX_EFFECTS]
    shown = compared.rows if compared and compared.bands else len(data.train.y)
    count = int(np.clip(len(data.train.y), 150, 600)) if is_single else 40
    sweeps = [data.sweep(name, count) for name in names]
    sweeps = [
        take(sweep, spread(len(sweep[name]), _MAX_LEVELS)) if kind(sweep[name]) == "text" else sweep
        for name, sweep in zip(names, sweeps, strict=True)
    ]
    found = _effects(fit, names, sweeps, compared)
    how = "PyMC's broken lines should lie on the exact mean and on the edges of the shaded bands."
    if not (compared and compared.bands):
        how = "The darker band is for the function, and the paler one for a new observation."
    if shown < len(data.train.y):
        how += f" Both sides are conditioned on the same {shown:,} rows."
    if not is_single:
        more = f" The first {len(names)} inputs are shown." if len(names) < len(data.inputs) else ""
        how = f"Each panel varies one input and holds the others at their median or commonest value.{more} {how}"
        return [
            Section("Effects", [Picture("Effects", how, partial(figures.effects, found, data.design.target, None))])
        ]

    def points(columns: Columns, y: Any, limit: int) -> figures.Points:
        kept = spread(len(y), min(limit, _MAX_POINTS))
        return columns[names[0]][kept], y[kept]

    draw = partial(figures.effects, found, data.design.target, points(train, data.train.y, shown))
    blocks = [Picture("The data and both answers", how, draw)]
    if data.holdout and kind(test[names[0]]) != "text":
        recent = slice(-2 * data.holdout, None)
        seen, held = (
            points(take(train, recent), data.train.y[recent], _MAX_POINTS),
            points(test, data.test.y, _MAX_POINTS),
        )
        path = np.unique(np.concatenate([seen[0], held[0]]))
        forecast = _effects(fit, names, [{names[0]: path[spread(len(path), 600)]}], None)
        how = "The model saw none of the diamonds. About 95% of them should fall inside the paler band."
        blocks.append(Picture("Held-out rows", how, partial(figures.effects, forecast, data.design.target, seen, held)))
    return [Section("The data and the prediction", blocks)]


def _effects(fit: Fit, names: Sequence[str], sweeps: Sequence[Columns], compared: "Compared | None") -> list[Effect]:
    x = np.vstack([fit.data.design.x(sweep) for sweep in sweeps])
    if compared and compared.bands:
        exact, sampled = compared.bands(x)
    else:
        exact, sampled = Bands.of(fit.posterior.function(x), fit.posterior.predictive(x)), None
    ends = np.cumsum([0, *(len(sweep[name]) for name, sweep in zip(names, sweeps, strict=True))])

    def cut(bands: Bands, part: slice) -> Bands:
        function, new = ((lower[part], upper[part]) for lower, upper in (bands.function, bands.new or bands.function))
        return Bands(bands.mean[part], function, new if len(names) == 1 else None)

    return [
        Effect(name, sweep[name], cut(exact, part), sampled and cut(sampled, part))
        for name, sweep, part in zip(names, sweeps, map(slice, ends, ends[1:]), strict=False)
    ]


def closing_sections(fit: Fit, findings: Sequence[Findings]) -> list[Section]:
    record = {key: value for part in findings for key, value in part.record.items()}
    evidence = "The prior is improper, so there is no evidence."
    model: list[Block] = [
        *map(Maths, dict.fromkeys(_formulas(fit.model))),
        settings_table(fit.model),
        evidence if fit.log_evidence is None else f"The log evidence is {fit.log_evidence:,.4f}.",
        *(table for table in (fit.estimates, fit.ranking) if table and table.rows),
    ]
    quality = list(_goodness(fit, record.get("elpd_loo")))
    return [*([Section("Does the model suit the data?", quality)] if quality else []), Section("The model", model)]


def _goodness(fit: Fit, elpd: dict[str, Any] | None) -> Iterator[Block]:
    if not (scores := fit.left_out):
        return
    yield "Two methods can agree on a model that suits the data badly. These figures test the model itself."
    yield fit.quality
    if elpd:
        rows = [["exact", elpd["exact"], None], ["ArviZ's PSIS, from the draws", elpd["psis"], elpd["unreliable_rows"]]]
        yield Table(["method", "total log density", "rows with Pareto k above 0.7"], rows, "Leave-one-out, two ways")
    name, kept = fit.data.inputs[0], spread(len(scores.y), _MAX_POINTS)
    along = fit.data.parts[0][name]
    if len(fit.data.inputs) > 1 or kind(along) == "text" or len(along) != len(scores.y):
        name, along = "predicted from the others", scores.mean
    how = "Points should hug the diagonal, residuals should show no pattern, and coverage should follow its line."
    arrays = scores.y[kept], scores.mean[kept], scores.z[kept], along[kept]
    yield Picture(
        "Each row predicted from the others", how, partial(figures.goodness, *arrays, (fit.data.design.target, name))
    )


def _formulas(model: Any) -> Iterator[str]:
    for part in parts_of(model):
        name = type_name(type(part)).replace("_", " ")
        yield from (
            line.replace("k =", rf"k_\text{{{name}}} =", line.startswith("k =")) for line in part.formula.splitlines()
        )
