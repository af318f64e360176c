"""The exact side of a study, and how well it suits the data. Nothing here imports PyMC."""

import contextlib
from collections.abc import Iterator, Mapping
from functools import cached_property
from typing import Any, cast

import numpy as np
from numpy.typing import NDArray

from analytic import HyperpriorModel, ImproperError, rank_models
from analytic.inputs import Array, InputError, SingularError
from analytic.setups import Setup
from compare.document.blocks import Cell, Findings, Remark, Table
from compare.document.numbers import cell_text
from compare.studies.folds import Fold, folds_of
from compare.studies.goodness import LEVEL, Scores, faults_of, listed, marginal_scores
from compare.studies.plain_data import to_data
from compare.studies.study import Study
from compare.tables.columns import has_every_value, take

_LISTED_ROWS = 20
_SHOWN_NUMBERS = 6


class Fit:
    """A study's exact posterior, with its estimates, its scores and its predictions, each computed on first use.

    Parameters
    ----------
    study
        The model and its data.

    Raises
    ------
    ImproperError, SingularError
        If there is no posterior. The message names the column at fault.

    Examples
    --------
    >>> from analytic import UnknownNoiseModel, bases
    >>> from compare.tables.dataset import Dataset
    >>> x = np.arange(30.0)
    >>> data = Dataset.from_python(x, 2 * x + np.sin(9 * x) + 40 * (x == 11))
    >>> Fit(Study(title="", model=UnknownNoiseModel.flat(basis=bases.Identity()), data=data)).outlying_rows
    [12]
    """

    def __init__(self, study: Study) -> None:
        self.study, self.data = study, study.data
        self.model = cast(Any, study.model)  # A pair's methods take y alone, and a regression's take x too.
        x, y, noise_sd = self.data.train
        self._arguments: dict[str, Any] = {"y": y} if self.is_pair else {"x": x, "y": y, "noise_sd": noise_sd}
        try:
            self.posterior = self.model.condition(**self._arguments)
        except (ImproperError, SingularError) as error:
            raise type(error)(self._with_column_names(str(error))) from None

    def _with_column_names(self, message: str) -> str:
        for index, name in enumerate(self.weight_names):
            message = message.replace(f"column {index} of the design", f'the column "{name}"')
        return message

    @property
    def is_pair(self) -> bool:
        """Whether the model is a conjugate pair, which has no inputs."""
        return bool(self.model.kind == "pair")

    @cached_property
    def weight_names(self) -> list[str]:
        """Empty for a model without weights."""
        return list(self.model.weight_names(self.data.design.names))

    @cached_property
    def log_evidence(self) -> float | None:
        """``None`` under an improper prior."""
        with contextlib.suppress(ImproperError):
            return float(self.model.log_evidence(**self._arguments))
        return None

    @cached_property
    def folds(self) -> list[Fold]:
        """The models under which ``left_out`` predicts each training row from all the others."""
        return [] if self.is_pair else folds_of(self.model, self.data.train, self.study.tuned)

    @cached_property
    def left_out(self) -> Scores | None:
        """Each training row as predicted from the others; ``None`` if that is improper."""
        y = self.data.train.y
        marginals = np.full((3, len(y)), np.nan)
        for fold in self.folds:
            with contextlib.suppress(ImproperError):
                marginals[:, fold.rows] = marginal_scores(fold.model.leave_one_out(**self._arguments), y)[:, fold.rows]
        return Scores.of(marginals, y, self.data.train_row_numbers) if self.folds else None

    @cached_property
    def held_out(self) -> Scores | None:
        """The held-out rows as predicted from the training rows."""
        if not self.data.holdout:
            return None
        x, y, noise_sd = self.data.test
        marginals = marginal_scores(self.posterior.predictive(x, noise_sd=noise_sd), y)
        return Scores.of(marginals, y, self.data.test_row_numbers)

    @cached_property
    def faults(self) -> list[str]:
        """Why the fit is poor, a clause for each reason. Empty if it is not."""
        return list(faults_of(self.left_out, self.data.train.x)) if self.left_out else []

    @property
    def outlying_rows(self) -> list[int]:
        """The numbers in the file of the training rows that lie far from what the others predict."""
        return sorted(self.left_out.rows[self.left_out.outlying].tolist()) if self.left_out else []

    @cached_property
    def estimates(self) -> Table:
        """Each weight, unknown noise sd and hyperparameter."""
        rows = [list(estimate) for estimate in self.posterior.estimates(self.data.design.names, LEVEL)]
        columns = ["parameter", "mean", "sd", "lower", "upper"]
        return Table(columns, rows, "The exact posterior, with 95% intervals", key="estimates")

    @cached_property
    def ranking(self) -> Table | None:
        """The study's model among its rivals, if it has any."""
        if not self.study.rivals:
            return None
        ranked = rank_models({"this study's": self.model, **self.study.rivals}, **self._arguments)
        caption = "Models by evidence, if equally likely before"
        return Table(["model", "log_evidence", "probability"], ranked, caption, key="ranking")

    @property
    def quality(self) -> Table:
        """The scores of ``left_out`` and ``held_out``."""
        rows: list[list[Cell]] = []
        for name, scores in ("each row from the others", self.left_out), ("held-out rows", self.held_out):
            if scores:
                *others, coverage = scores.summary.values()
                rows.append([name, *others, round(100 * coverage, 1)])
        return Table(["predicting", "rows", "RMSE", "mean log density", "% inside the 95% interval"], rows)

    def tables(self) -> list[Table]:
        """What the terminal shows of a fit."""
        settings = settings_table(self.posterior, "posterior") if self.is_pair else settings_table(self.model)
        return [table for table in (self.estimates, settings, self.quality, self.ranking) if table and table.rows]

    def findings(self) -> Findings:
        """The fit's part of a record, with its warnings, notes and predictions."""
        record: dict[str, object] = {
            "rows_used": len(self.data.train.y),
            "rows_left_out": list(self.data.left_out),
            "log_evidence": self.log_evidence,
            "target": self.data.design.target,
            "inputs": self.data.design.names,
            "model": to_data(self.model),
            "estimates": self.estimates.records(),
            "leave_one_out": self.left_out and self.left_out.summary,
            "holdout": self.held_out and self.held_out.summary,
            "poor_fit": self.faults,
            "outlying_rows": self.outlying_rows,
        }
        if self.is_pair:
            record["posterior"] = to_data(self.posterior)
        if self.ranking:
            record["ranking"] = self.ranking.records()
        files = {} if self.study.predict is None else {"predictions.csv": self.predictions}
        return Findings(record=record, warnings=list(self._warnings()), notes=list(self._notes()), files=lambda: files)

    def _warnings(self) -> Iterator[str]:
        if self.faults:
            yield f"The fit is poor: {'; '.join(self.faults)}."
        if self.held_out and self.held_out.width_fault == "narrow":
            yield "The intervals were too narrow for the held-out rows. Expect real errors to be larger than they say."

    def _notes(self) -> Iterator[str]:
        yield from self.study.choices
        if rows := self.data.left_out:
            count = f"{len(rows):,} row{'s' * (len(rows) > 1)}"
            yield f"Left out for a missing value: {count} ({listed(rows, _LISTED_ROWS)})."
        if self.left_out:
            how = ", with hyperparameters tuned without it" if len(self.folds) > 1 else ""
            yield Remark(f"Predicting each row from the others{how}, {_in_words(self.left_out)}.", "leave_one_out")
            if unscored := self.data.train_row_numbers[~self.left_out.kept].tolist():
                rows_named = f"row{'s' * (len(unscored) > 1)} {listed(unscored, _LISTED_ROWS)}"
                yield f"Those scores omit {rows_named}, where the other rows alone give an improper posterior."
        if self.held_out:
            yield Remark(f"On {len(self.held_out.y):,} held-out rows {_in_words(self.held_out)}.", "holdout")
            if self.held_out.width_fault == "wide":
                yield "The intervals were too wide for the held-out rows."

    @cached_property
    def _can_predict(self) -> NDArray[np.bool_]:
        """Which rows of ``study.predict`` have all that a prediction needs."""
        columns = self.study.predict or {}
        needed = [*self.data.inputs, *columns.keys() & {self.data.noise or ""}]
        is_complete = has_every_value(columns[name] for name in needed)
        if not is_complete.any():
            raise InputError("No row to predict has all of its inputs.")
        return is_complete

    @cached_property
    def rows_to_predict(self) -> tuple[Array, Array | None] | None:
        """The inputs, and any noise sds, of the complete rows of ``study.predict``."""
        if self.study.predict is None:
            return None
        given = take(self.study.predict, self._can_predict)
        return self.data.design.x(given), given.get(self.data.noise or "")

    @cached_property
    def predictions(self) -> bytes:
        """The rows of ``study.predict`` with the mean, and intervals for the function and for a new observation."""
        from compare.tables.writing import csv_bytes

        assert self.study.predict is not None and self.rows_to_predict is not None
        x, noise_sd = self.rows_to_predict
        function, new = self.posterior.function(x), self.posterior.predictive(x, noise_sd=noise_sd)
        parts = function.mean, function.sd, *function.interval(LEVEL), new.sd, *new.interval(LEVEL)
        table = np.full((len(parts), len(self._can_predict)), np.nan)
        table[:, self._can_predict] = parts
        names = "mean", "function_sd", "function_lower", "function_upper", "new_sd", "new_lower", "new_upper"
        return csv_bytes([*self.study.predict.items(), *zip(names, table, strict=True)])


def _in_words(scores: Scores) -> str:
    return f"the RMSE is {scores.summary['rmse']:.3g} and the 95% intervals cover {scores.summary['coverage']:.0%}"


def settings_table(setup: Setup, heading: str = "setting") -> Table:
    """Each argument under ``setup`` by its path. One that is integrated over shows its prior in place of a value."""
    if not isinstance(setup, HyperpriorModel):
        return Table([heading, "value"], [[path, text] for path, text in _settings(setup)])
    # Giving the hyperparameters two sets of values shows which arguments they stand for.
    first, second = (_settings(setup.given(dict.fromkeys(setup.priors, value))) for value in (2.0, 3.0))
    rows = [
        [path, text if text == other else "integrated over"]
        for (path, text), (_, other) in zip(first, second, strict=True)
    ]
    for name, prior in setup.priors.items():
        numbers = ", ".join(f"{key}={text}" for key, text in _settings(prior))
        rows.append([f"prior on {name}", f"{to_data(prior)['type']}({numbers})"])
    return Table([heading, "value"], rows)


def _settings(setup: Setup, prefix: str = "") -> Iterator[tuple[str, str]]:
    """Each argument's path and its value in text, with long arrays abridged."""
    for name, value in setup.arguments().items():
        parts = {f"{name}.{key}": part for key, part in _nested(value).items()} or {name: value}
        for path, part in parts.items():
            if isinstance(part, Setup):
                yield prefix + path, to_data(part)["type"]
                yield from _settings(part, f"{prefix}{path}.")
            elif isinstance(part, np.ndarray):
                shown = ", ".join(f"{number:.4g}" for number in part.ravel()[:_SHOWN_NUMBERS])
                yield prefix + path, shown + (f", … ({part.size:,} in all)" if part.size > _SHOWN_NUMBERS else "")
            else:
                yield prefix + path, cell_text(part) if isinstance(part, str | float | int) else "a Python function"


def _nested(value: object) -> Mapping[object, object]:
    if isinstance(value, tuple):
        return dict(enumerate(value))
    return value if isinstance(value, dict) else {}
