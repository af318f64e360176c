"""The exact side of a study, and how well it suits the data. Nothing here imports PyMC."""

import contextlib
from collections.abc import Iterator
from functools import cached_property
from typing import Any

import numpy as np

from analytic import Distribution, ImproperError, UnknownNoiseModel, rank_models
from analytic.inputs import InputError, SingularError
from analytic.pairs import Pair
from analytic.setups import Setup
from compare.document.blocks import Findings, Table
from compare.document.text import cell_text
from compare.studies.goodness import Scores, holdout_notes, leave_one_out_notes
from compare.studies.plain_data import to_data
from compare.studies.study import Study
from compare.tables.columns import count_rows, missing, take

LEVEL = 0.95


class Fit:
    def __init__(self, study: Study) -> None:
        self.study, self.model, self.data = study, study.model, study.data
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
        return isinstance(self.model, Pair)

    @cached_property
    def weight_names(self) -> list[str]:
        """Empty for a model without weights."""
        basis = getattr(getattr(self.model, "model", self.model), "basis", None)
        return [] if basis is None else list(basis.names(self.data.design.names))

    @cached_property
    def log_evidence(self) -> float | None:
        """``None`` under an improper prior."""
        with contextlib.suppress(ImproperError):
            return float(self.model.log_evidence(**self._arguments))
        return None

    @cached_property
    def left_out(self) -> Scores | None:
        """Each training row as predicted from the others."""
        with contextlib.suppress(ImproperError):
            return None if self.is_pair else Scores.of(self.model.leave_one_out(**self._arguments), self.data.train.y)
        return None

    @cached_property
    def held_out(self) -> Scores | None:
        if not self.data.holdout:
            return None
        x, y, noise_sd = self.data.test
        return Scores.of(self.posterior.predictive(x, noise_sd=noise_sd), y)

    @cached_property
    def estimates(self) -> Table:
        rows: list[list[Any]] = []
        if self.weight_names:
            weights: Distribution = self.posterior.weights
            rows += map(list, zip(self.weight_names, weights.mean, weights.sd, *weights.interval(LEVEL), strict=True))
        if isinstance(self.posterior, UnknownNoiseModel):
            rows.append(["noise sd", *self.posterior.noise_sd_summary(LEVEL)])
        for name, law in getattr(self.posterior, "hyperparameters", {}).items():
            rows.append([name, law.mean(), law.std(), *law.ppf([(1 - LEVEL) / 2, (1 + LEVEL) / 2])])
        return Table(["parameter", "mean", "sd", "lower", "upper"], rows, "The exact posterior, with 95% intervals")

    @cached_property
    def ranking(self) -> Table | None:
        if not self.study.rivals:
            return None
        ranked = rank_models({"this study's": self.model, **self.study.rivals}, **self._arguments)
        return Table(["model", "log_evidence", "probability"], ranked, "Models by evidence, if equally likely before")

    @property
    def quality(self) -> Table:
        scores = {"each row from the others": self.left_out, "held-out rows": self.held_out}
        rows = [
            [name, *(found.summary | {"coverage": round(100 * found.summary["coverage"], 1)}).values()]
            for name, found in scores.items()
            if found
        ]
        return Table(["predicting", "rows", "RMSE", "mean log density", "% inside the 95% interval"], rows)

    def tables(self) -> list[Table]:
        """What the terminal shows of a fit."""
        settings = settings_table(self.posterior, "posterior") if self.is_pair else settings_table(self.model)
        return [table for table in (self.estimates, settings, self.quality, self.ranking) if table and table.rows]

    def findings(self) -> Findings:
        record: dict[str, Any] = {
            "rows_used": len(self.data.train.y),
            "rows_left_out": list(self.data.left_out),
            "log_evidence": self.log_evidence,
            "target": self.data.design.target,
            "inputs": self.data.design.names,
            "model": to_data(self.model),
            "estimates": self.estimates.records(),
            "leave_one_out": self.left_out and self.left_out.summary,
            "holdout": self.held_out and self.held_out.summary,
        }
        if self.is_pair:
            record["posterior"] = to_data(self.posterior)
        if self.ranking:
            record["ranking"] = self.ranking.records()
        files = {} if self.study.predict is None else {"predictions.csv": self.predictions}
        return Findings(record=record, notes=list(self._notes()), files=lambda: files)

    def _notes(self) -> Iterator[str]:
        yield from self.study.choices
        if rows := self.data.left_out:
            listed = ", ".join(map(str, rows[:20])) + (", and more listed in the record" if len(rows) > 20 else "")
            yield f"Left out for a missing value: {len(rows):,} row{'s' * (len(rows) > 1)} ({listed})."
        if self.left_out:
            x = self.data.train.x
            yield from leave_one_out_notes(self.left_out, x[:, 0] if x.shape[1] == 1 else self.left_out.mean)
        if self.held_out:
            yield from holdout_notes(self.held_out)

    @cached_property
    def predictions(self) -> bytes:
        """The rows of ``study.predict`` with the mean, and intervals for the function and for a new observation."""
        from compare.tables.writing import csv_bytes

        columns = self.study.predict
        assert columns is not None
        needed = [*self.data.inputs, *columns.keys() & {self.data.noise or ""}]
        complete = ~np.any([missing(columns[name]) for name in needed], axis=0)
        if not complete.any():
            raise InputError("No row to predict has all of its inputs.")
        given = take(columns, complete)
        x = self.data.design.x(given)
        function, new = (
            self.posterior.function(x),
            self.posterior.predictive(x, noise_sd=given.get(self.data.noise or "")),
        )
        parts = function.mean, function.sd, *function.interval(LEVEL), new.sd, *new.interval(LEVEL)
        table = np.full((len(parts), count_rows(columns)), np.nan)
        table[:, complete] = parts
        names = "mean", "function_sd", "function_lower", "function_upper", "new_sd", "new_lower", "new_upper"
        return csv_bytes([*columns.items(), *zip(names, table, strict=True)])


def settings_table(setup: Setup, heading: str = "setting") -> Table:
    return Table([heading, "value"], [[path, cell_text(value)] for path, value in _settings(setup)])


def _settings(setup: Setup, prefix: str = "") -> Iterator[list[Any]]:
    """Each argument under ``setup`` by its path, with long arrays abridged."""
    for name, value in setup.arguments().items():
        parts = {f"{name}.{key}": part for key, part in _nested(value).items()} or {name: value}
        for path, part in parts.items():
            if isinstance(part, Setup):
                yield [prefix + path, to_data(part)["type"]]
                yield from _settings(part, f"{prefix}{path}.")
            elif isinstance(part, np.ndarray):
                shown = ", ".join(f"{number:.4g}" for number in part.ravel()[:6])
                yield [prefix + path, shown + (f", … ({part.size:,} in all)" if part.size > 6 else "")]
            else:
                yield [prefix + path, "a Python function" if callable(part) else part]


def _nested(value: Any) -> dict[Any, Any]:
    return dict(enumerate(value)) if isinstance(value, tuple) else value if isinstance(value, dict) else {}
