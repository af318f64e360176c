"""Every other number of a report, held against the reference that the algebra left, or marked as not checked."""

from dataclasses import replace
from typing import NamedTuple

import numpy as np
from scipy import special

from analytic import InputError, Model
from analytic.inputs import Array
from compare.checks.numbers import Gap
from compare.checks.outcome import Status
from compare.report.sweeps import figure_inputs
from compare.running.comparison import Comparison
from compare.running.routes import mixtures, scores
from compare.running.routes.case import Case, described
from compare.running.routes.kinds import ROUTES, AnyCase
from compare.running.routes.margins import Margins
from compare.running.routes.marking import mark_unchecked
from compare.running.routes.reference import Reference, add_numbers
from compare.running.routes.scores import Expected
from compare.running.twins import twin_of
from compare.studies.fit import Fit
from compare.tables.columns import evenly_spaced

_MIXTURE_INPUTS = 12
_BY_MIXTURE = (
    "PyMC has no formula for these. NUTS tested the same methods at the study's inputs, and a few of these numbers "
    "were tied to those methods."
)
_INTERVALS_METHOD = (
    "Each mean, sd and 95% interval is worked out again from the checked posterior, with PyMC's distribution functions."
)
_SCORES_METHOD = (
    "Each held-out row's mean, log density and place in its interval are worked out again from the checked posterior, "
    "with PyMC's densities, and so are the figures that sum them up."
)
_LEFT_OUT_METHOD = (
    "Each row's likelihood is divided out of the checked posterior, which leaves its prediction from the other rows, "
    "and PyMC's densities score that. A few rows are also predicted by refitting the model without them."
)
_RIVALS_METHOD = "Each rival's evidence is checked against its own twin, and the probabilities are worked out again."


class NewRows(NamedTuple):
    """Inputs at which a report shows predictions, with their own noise if they have it."""

    x: Array
    noise_sd: Array | None = None


def shown_rows(fit: Fit) -> dict[str, NewRows]:
    """Everywhere that the report predicts, by the key under which those numbers can be marked."""
    found = {"bands": NewRows(figure_inputs(fit))}
    if fit.held_out is not None:
        found["holdout"] = NewRows(fit.data.test.x, fit.data.test.noise_sd)
    if fit.rows_to_predict is not None:
        found["predictions"] = NewRows(*fit.rows_to_predict)
    return found


def add_algebra(comparison: Comparison, fit: Fit, case: AnyCase) -> None:
    """Check the posterior by algebra, and then each number that follows from it."""
    groups = shown_rows(fit)
    reference = ROUTES[case.model.kind].by_algebra(comparison, case, np.vstack([rows.x for rows in groups.values()]))
    if not comparison.has_passed:  # Where rounding hides the posterior, it can also fake a gap in what follows.
        tested = ["log_evidence"] if _evidence(comparison) else []
        mark_unchecked(comparison.scope, fit, "An earlier check did not pass, so theirs did not run.", but=tested)
        return
    ends = np.cumsum([0, *(len(rows.x) for rows in groups.values())])
    with comparison.timed("Checking the numbers shown"):
        for (key, rows), part in zip(groups.items(), map(slice, ends, ends[1:]), strict=False):
            own = None if reference is None else replace(reference, function=reference.function[part])
            _add_predictions(comparison, fit, key, rows, own)
        _add_left_out(comparison, fit, case, reference)
        _add_rivals(comparison, fit, case)


def _add_predictions(comparison: Comparison, fit: Fit, key: str, rows: NewRows, reference: Reference | None) -> None:
    name = {"bands": "Plotted bands", "holdout": "Held-out rows", "predictions": "Predictions"}[key]
    if reference is None:
        comparison.scope.not_checked[key] = _BY_MIXTURE
        add_numbers(comparison, name, _mixture_gaps(fit, key, rows), mixtures.METHOD, key)
        return
    if reference.caveat is not None:
        comparison.scope.not_checked[key] = reference.caveat
    new = reference.function.plus_noise(reference.noise_variance(rows.noise_sd))
    if key == "holdout":
        add_numbers(comparison, name, _held_out_gaps(fit, new), _SCORES_METHOD, key)
        return
    function, predictive = fit.posterior.function(rows.x), fit.posterior.predictive(rows.x, noise_sd=rows.noise_sd)
    gaps = reference.function.interval_gaps(function, lambda i: described("f", rows.x[i]))
    gaps += new.interval_gaps(predictive, lambda i: described("new y", rows.x[i]))
    add_numbers(comparison, name, gaps, _INTERVALS_METHOD, key)


def _held_out_gaps(fit: Fit, predictive: Margins) -> list[Gap]:
    assert fit.held_out is not None
    y = fit.data.test.y
    expected = Expected.of(predictive, y)
    gaps = scores.row_gaps(fit.held_out, expected, fit.data.test_row_numbers)
    return gaps + scores.summary_gaps(fit.held_out, expected, y)


def _mixture_gaps(fit: Fit, key: str, rows: NewRows) -> list[Gap]:
    """A few of the rows, where no route gives them all."""
    index = evenly_spaced(len(rows.x), _MIXTURE_INPUTS)
    x, noise_sd = rows.x[index], None if rows.noise_sd is None else rows.noise_sd[index]
    predictive = fit.posterior.predictive(x, noise_sd=noise_sd)
    gaps = mixtures.interval_gaps(predictive, lambda i: described("new y", x[i]))
    if key != "holdout" or fit.held_out is None:
        return gaps + mixtures.interval_gaps(fit.posterior.function(x), lambda i: described("f", x[i]))
    expected = Expected.unknown(len(rows.x))
    expected.put(index, scores.by_methods(predictive, fit.data.test.y[index]))
    return gaps + scores.row_gaps(fit.held_out, expected, fit.data.test_row_numbers)


def _add_left_out(comparison: Comparison, fit: Fit, case: AnyCase, reference: Reference | None) -> None:
    if fit.left_out is None:
        return
    key, count = "leave_one_out", len(case.rows.y)
    expected, by_refit = Expected.unknown(count), Expected.unknown(count)
    for number, fold in enumerate(fit.folds, start=1):
        own = reference
        if fold.model is not case.model:
            aside, other = _aside(comparison, case, fold.model)
            own = ROUTES[other.model.kind].by_algebra(aside, other, case.rows.x[:1])
            if _pass_on_failure(comparison, aside, f"Fold {number}"):
                return
            if not aside.has_passed:
                comparison.scope.not_checked[key] = f"The check of the model for fold {number} was inconclusive."
                return
        predictive = None if own is None else own.left_out
        first, second = scores.left_out_scores(fold.model, case.rows, fold.rows, predictive, fit.left_out)
        expected.put(fold.rows, first)
        by_refit.put(fold.rows, second)
    if reference is None:
        comparison.scope.not_checked[key] = "No route gives them all. A few were checked by refitting without the row."
    elif reference.caveat is not None:
        comparison.scope.not_checked[key] = reference.caveat
    numbers = fit.data.train_row_numbers
    gaps = scores.row_gaps(fit.left_out, expected, numbers) + scores.summary_gaps(fit.left_out, expected, case.rows.y)
    gaps += [gap.where_compared() for gap in scores.row_gaps(fit.left_out, by_refit, numbers)]
    if len(fit.folds) > 1 and reference is not None and reference.left_out is not None:
        gaps.append(_own_left_out_gap(case, reference.left_out))
    add_numbers(comparison, "Leave-one-out", gaps, _LEFT_OUT_METHOD, key)


def _own_left_out_gap(case: AnyCase, predictive: Margins) -> Gap:
    """The study's own model scores no fold, but its total stands beside ArviZ's estimate."""
    x, y, noise_sd = case.rows
    expected, numbers = Expected.of(predictive, y), case.study.data.train_row_numbers
    with np.errstate(all="ignore"):
        claimed = case.model.leave_one_out(x, y, noise_sd=noise_sd).marginal_logpdf(y)
    sharp, size = np.where(expected.is_sharp, expected.log_density, np.nan), 1 + np.abs(expected.log_density)
    return Gap("log density", lambda i: f"row {numbers[i]}", claimed, sharp, expected.allowed, size).where_compared()


def _add_rivals(comparison: Comparison, fit: Fit, case: AnyCase) -> None:
    if fit.ranking is None:
        return
    names, claimed, probabilities = zip(*fit.ranking.rows, strict=True)
    found = []
    for name in map(str, names):
        aside = comparison
        if name in fit.study.rivals:
            try:
                aside, other = _aside(comparison, case, fit.study.rivals[name])
                ROUTES[other.model.kind].prove(aside, other)
            except InputError as reason:
                comparison.scope.not_checked["ranking"] = f"The evidence of {name} met no twin. {reason}"
                return
            if _pass_on_failure(comparison, aside, f"Rival {name}"):
                return
        evidence = None if "log_evidence" in aside.scope.not_checked else _evidence(aside)
        found.append(evidence or (np.nan, np.nan))
    evidences, tolerances = np.array(found).T

    def label(index: int) -> str:
        return str(names[index])

    gaps = [
        Gap("log evidence", label, claimed, evidences, tolerances),
        Gap("probability", label, probabilities, special.softmax(evidences), tolerances.sum()),
    ]
    add_numbers(comparison, "Rivals", gaps, _RIVALS_METHOD, "ranking")


def _aside(comparison: Comparison, case: AnyCase, model: Model) -> tuple[Comparison, AnyCase]:
    """Another model on the same rows, with a comparison of its own whose checks are not listed one by one."""
    return Comparison(comparison.sampling), Case.solve(case.study, model, twin_of(model), case.rows)


def _pass_on_failure(comparison: Comparison, aside: Comparison, subject: str) -> bool:
    failures = [check for check in aside.checks if check.status is Status.FAILED]
    for check in failures[:1]:
        comparison.add(replace(check, name=f"{subject}: {check.name}"))
    return bool(failures)


def _evidence(comparison: Comparison) -> tuple[float, float] | None:
    """PyMC's log evidence and its tolerance, if a comparison got so far."""
    for check in comparison.checks:
        if check.name == "Evidence" and "pymc" in check.measures:
            return check.measures["pymc"], check.measures["tolerance"]
    return None
