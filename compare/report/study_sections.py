"""The parts of a report that show a model with its data."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from functools import partial
from itertools import groupby

import numpy as np

from analytic import Belief, HilbertGP, InducingPointGP
from analytic.setups import Setup
from compare.document.blocks import Block, Cell, Findings, Maths, Picture, Placement, Remark, Section, Table
from compare.document.numbers import Numeral, cell_text, rounded_alike
from compare.document.text import listed
from compare.report import study_figures as figures
from compare.report.compared import Compared
from compare.report.page import MODEL_TITLE
from compare.report.predictions import MOST_POINTS, prediction_pictures
from compare.studies.fit import Fit, settings_table
from compare.studies.goodness import Scores
from compare.studies.plain_data import type_name
from compare.tables.columns import evenly_spaced, kind

_MOST_ESTIMATES = 25  # More would push the figures far down, so the whole table then stands at the end.
_MOST_LISTED = 20
_SYMBOLS = {
    "pair": "The y are the data, any N counts them, and the prior's numbers are in the table at the top.",
    "linear": (
        "φ(x) is the list of basis functions at the input x, Φ holds it for every row, w are the weights and σ is the "
        "noise sd. A subscript 0 marks the prior, and N the posterior."
    ),
    "gp": (
        "f is the unknown function, μ its prior mean and σ the noise sd. The kernel k is the prior covariance of f at "
        "two inputs, with amplitude a and lengthscale ℓ. K holds it for every pair of rows. A star marks new inputs."
    ),
    "hyperprior": "θ stands for the hyperparameters, which are integrated over, and f with a star for a prediction.",
}
_FURTHER_SYMBOLS = {
    InducingPointGP: (
        "The subscript u stands for the inducing inputs and n for the rows, and ε is the jitter. Q is the part of K "
        "that the function at the inducing inputs explains, and D holds the variances that it leaves."
    ),
    HilbertGP: (
        "The box has the centre c and the half-width L. The j-th sine wave on it has the frequency ω and the weight w, "
        "and S is the kernel's spectral density."
    ),
}


def opening_sections(fit: Fit, compared: Compared | None) -> list[Section]:
    """The answer: the posterior's numbers, and for a regression its predictions with the data."""
    if fit.is_pair:
        return [Section("The posterior", [_update(fit)], Placement.ANSWER)]
    several = len(fit.data.inputs) > 1
    pictures = list(prediction_pictures(fit, compared))
    return [*_estimates(fit), Section("Effects" if several else "The prediction", pictures, Placement.ANSWER)]


def closing_sections(fit: Fit, findings: Sequence[Findings]) -> list[Section]:
    """How well the model suits the data, what the data were, and the model's formulas and settings."""
    record = {key: value for part in findings for key, value in part.record.items()}
    return [
        Section("Does the model suit the data?", list(_goodness(fit, record.get("elpd_loo"))), Placement.MODEL),
        Section("The data", list(_data(fit)), Placement.MODEL),
        Section(MODEL_TITLE, list(_model(fit)), Placement.MODEL),
    ]


def _update(fit: Fit) -> Table:
    prior, posterior = (settings_table(belief).rows for belief in (fit.model, fit.posterior))
    rows = [[name, before, after] for (name, before), (_, after) in zip(prior, posterior, strict=True)]
    note = f'The posterior is of the same family as the prior. The formulas are under "{MODEL_TITLE}".'
    return Table(["argument", "prior", "posterior"], rows, "What the data changed", key="posterior", note=note)


def _estimates(fit: Fit) -> Iterator[Section]:
    estimates = fit.posterior.estimates(fit.data.design.names)
    rows: list[list[Cell]] = [[e.name, *rounded_alike(e[1:], _spread(e.sd, e.upper - e.lower))] for e in estimates]
    references = [f'"{level}" for {name}' for name, level in fit.data.design.reference_levels.items()]
    note = "Each parameter lies between its two bounds with probability 95%."
    if references and fit.posterior.has_weights:
        note += f" A category's weight is its difference from the reference level: {listed(references)}."
    table = Table(["parameter", "mean", "sd", "2.5%", "97.5%"], rows, "The exact posterior", "estimates", note)
    if len(rows) > _MOST_ESTIMATES:
        yield Section("All the estimates", [table], Placement.APPENDIX)
        clarity = np.nan_to_num([abs(e.mean) / e.sd if e.sd else np.inf for e in estimates])
        clearest = np.sort(np.argsort(-clarity, kind="stable")[:_MOST_ESTIMATES])
        note += f" These are the {_MOST_ESTIMATES} of {len(rows):,} that are the most sds from zero."
        table = replace(table, rows=[rows[i] for i in clearest], note=note)
    yield Section("Estimates", [table] if rows else [], Placement.ANSWER)


def _spread(sd: float, interval: float) -> float:
    """Under very heavy tails the sd says little of how well a parameter is known."""
    return sd if sd < interval else interval / 4


def _goodness(fit: Fit, elpd: Mapping[str, float] | None) -> Iterator[Block]:
    if not (fit.left_out or fit.held_out):
        return
    yield "Two methods can agree on a model that suits the data badly. This section tests the model itself."
    columns = "rows", "RMSE", "mean log density", "inside the 95% interval"
    note = "RMSE is the root of the mean squared error. A higher log density is better."
    has_settings = fit.log_evidence is not None or fit.model.known_noise_sd is not None
    if fit.left_out and has_settings and not fit.study.tuned:
        note += " The model's settings are taken as given. If they were tuned on these rows, the scores flatter it."
    for key, caption, scores in (
        ("leave_one_out", "Each row predicted from the others", fit.left_out),
        ("holdout", "The held-out rows", fit.held_out),
    ):
        if scores:
            found = scores.summary
            texts = f"{found['rows']:,}", cell_text(found["rmse"], 3), f"{found['mean_log_density']:,.2f}"
            yield Table(columns, [[*map(Numeral, texts), Numeral(f"{found['coverage']:.1%}")]], caption, key, note)
            note = ""
    if fit.left_out:
        yield _residuals(fit, fit.left_out)
    if elpd:
        rows: list[list[Cell]] = [
            ["exact", Numeral(f"{elpd['exact']:,.2f}"), None],
            ["estimated from the draws", Numeral(f"{elpd['psis']:,.2f}"), elpd["unreliable_rows"]],
        ]
        note = (
            "The estimate is ArviZ's importance sampling (PSIS). It is unreliable at a row whose Pareto k exceeds 0.7."
        )
        yield Table(
            ["method", "total log density", "unreliable rows"], rows, "Leave-one-out, two ways", "elpd_loo", note
        )


def _residuals(fit: Fit, scores: Scores) -> Picture:
    data, far = fit.data, scores.outlying
    kept = np.union1d(evenly_spaced(len(scores.y), MOST_POINTS), far).astype(int)
    name, along = data.inputs[0], data.parts[0][data.inputs[0]][scores.kept]
    if len(data.inputs) > 1 or kind(along) == "text":
        name, along = "predicted from the others", scores.mean
    outlying = {int(np.searchsorted(kept, i)): int(scores.rows[i]) for i in far}
    how = "Points should hug the diagonal, residuals should show no pattern, and coverage should follow its line."
    if outlying:
        how += f" The ringed rows lie far outside what the noise allows: {_row_ranges(list(outlying.values()))}."
    if len(kept) < len(scores.y):
        how += f" {len(kept):,} of the {len(scores.y):,} rows are drawn."
    residuals, names = figures.Points(along[kept], scores.z[kept]), (data.design.target, name)
    draw = partial(figures.goodness, scores.y[kept], scores.mean[kept], residuals, outlying, names)
    return Picture("Each row predicted from the others", how, draw, key="leave_one_out")


def _row_ranges(numbers: Sequence[int]) -> str:
    """Rows by number, with each run of them as "3 to 9"."""
    # Along a run, a number less its position is constant.
    runs = [[number for _, number in run] for _, run in groupby(enumerate(sorted(numbers)), lambda p: p[1] - p[0])]
    texts = [f"{run[0]} to {run[-1]}" if len(run) > 1 else str(run[0]) for run in runs]
    return _abridged(texts, sum(map(len, runs[_MOST_LISTED:])))


def _abridged(texts: Sequence[str], omitted: int) -> str:
    return listed([*texts[:_MOST_LISTED], *([f"{omitted:,} more"] if omitted > 0 else [])])


def _data(fit: Fit) -> Iterator[Block]:
    data = fit.data
    if fit.is_pair:
        shown = [", ".join(map(cell_text, row.ravel().tolist())) for row in data.train.y[:_MOST_LISTED]]
        values = [f"({text})" for text in shown] if data.train.y.ndim > 1 else shown
        yield f"Observed: {_abridged(values, len(data.train.y) - len(values))}."
        return
    held_out = _row_ranges(data.test_row_numbers.tolist())
    facts = {
        "file": data.source,
        "formula": data.formula,
        "target": data.design.target,
        "inputs": _abridged(data.inputs, len(data.inputs) - _MOST_LISTED),
        "noise sd": data.noise and f"the column {data.noise}",
        "reference levels": "; ".join(f"{name}: {level}" for name, level in data.design.reference_levels.items()),
        "rows fitted": f"{len(data.train.y):,}",
        "rows held out": held_out and f"{data.holdout:,}, numbered {held_out}",
        "rows with a missing value": data.left_out and f"{len(data.left_out):,}, numbered {_row_ranges(data.left_out)}",
    }
    note = "Rows are numbered as a spreadsheet shows the file." if data.source else ""
    yield Table(["what", "value"], [[name, str(fact)] for name, fact in facts.items() if fact], note=note)
    if fit.study.predict is not None:
        text = (
            "predictions.csv, beside this page, holds each row that you asked about, with its predicted mean and the "
            "sd and 95% interval of both the function and a new observation."
        )
        yield Remark(text, "predictions")


def _model(fit: Fit) -> Iterator[Block]:
    priors: Mapping[str, Setup] = fit.model.arguments().get("priors", {})
    parts = [part for part in fit.model.parts() if not any(part is prior for prior in priors.values())]
    yield from map(Maths, dict.fromkeys(line for part in parts for line in _formulas(part)))
    yield " ".join(dict.fromkeys(_SYMBOLS[part.kind] for part in parts if isinstance(part, Belief)))
    yield from (text for family, text in _FURTHER_SYMBOLS.items() if isinstance(fit.model, family))
    for name, prior in priors.items():
        arguments = listed([f"{key} {cell_text(value)}" for key, value in prior.arguments().items()])
        yield f"The prior on θ = {name} is {_in_words(prior)}, with {arguments}:"
        yield from map(Maths, _formulas(prior))
    if not fit.is_pair:
        yield settings_table(fit.model)
    if fit.log_evidence is None:
        yield "The prior is improper, so there is no evidence."
    elif _gives_a_bound(fit.model):
        text = f"VFE gives a lower bound on the exact GP's log evidence. The bound is {fit.log_evidence:,.4f}."
        yield Remark(text, "log_evidence")
    else:
        text = f"The log evidence, the log density of the data under this model, is {fit.log_evidence:,.4f}."
        yield Remark(text, "log_evidence")
    if fit.ranking:
        rows = [[row[0], Numeral(f"{row[1]:,.4f}"), Numeral(f"{row[2]:.1%}")] for row in fit.ranking.rows]
        has_bound = any(map(_gives_a_bound, [fit.model, *fit.study.rivals.values()]))
        note = "A VFE model enters with its lower bound, so its probability may be too low." if has_bound else ""
        yield Table(["model", "log evidence", "probability"], rows, fit.ranking.caption, "ranking", note)


def _gives_a_bound(model: Belief) -> bool:
    return isinstance(model, InducingPointGP) and model.method == "vfe"


def _in_words(part: Setup) -> str:
    return type_name(type(part)).replace("_", " ")


def _formulas(part: Setup) -> list[str]:
    """A kernel is named in its formula, since a model may have several."""
    named = rf"k_\text{{{_in_words(part)}}} ="
    return [line.replace("k =", named, 1) if line.startswith("k =") else line for line in part.formula.splitlines()]
