"""The checks of one comparison, gathered into a report. Every public check goes through here."""

import logging
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager

import numpy as np

from analytic.inputs import Array
from compare.checks.draws import DrawsResult
from compare.checks.outcome import Outcome, Status, Verdict, decide
from compare.checks.tolerance import Sampling
from compare.diagnosis.causes import Diagnosis
from compare.document.blocks import Findings, Scope
from compare.report.draws_sections import draws_sections, draws_tree
from compare.report.report import Report


class Comparison:
    """The outcomes so far, and all that the report will show beside them.

    Parameters
    ----------
    sampling
        The seed and the budget.
    adjective
        What the page calls the distributions under test.
    """

    def __init__(self, sampling: Sampling, adjective: str = "claimed") -> None:
        self.sampling, self._adjective = sampling, adjective
        self.checks: list[Outcome] = []
        self.scope = Scope()
        self.notes: list[str] = []
        """What was compared, where that is less than everything."""
        self.noise_sd: float | None = None
        """The model's one fixed noise sd, if it has one. It helps to name mistakes."""
        self.results: list[DrawsResult] = []
        self.diagnosis: Diagnosis | None = None
        self.sampling_record: dict[str, object] = {"seed": sampling.seed}
        self.record: dict[str, object] = {}
        """Further entries for report.json."""
        self._timings: dict[str, float] = {}
        self._diverging: Array | None = None
        self.rng = np.random.default_rng(sampling.seed)

    @contextmanager
    def timed(self, stage: str) -> Iterator[None]:
        """Time a stage of the work for the page, and name it on a terminal."""
        logging.getLogger(__name__).info(stage)
        start = time.perf_counter()
        yield
        self._timings[stage] = self._timings.get(stage, 0.0) + time.perf_counter() - start

    @property
    def has_failed(self) -> bool:
        return any(check.status is Status.FAILED for check in self.checks)

    @property
    def has_passed(self) -> bool:
        return decide(self.checks) is Verdict.AGREE

    def add(self, check: Outcome, explain: Callable[[], Diagnosis] = Diagnosis) -> None:
        """The first failure is the one explained: later ones usually follow from it."""
        if check.status is Status.FAILED and not self.has_failed:
            with self.timed("Diagnosis"):
                self.diagnosis = explain()
        self.checks.append(check)

    def skip(self, name: str, reason: str) -> None:
        self.add(Outcome(name=name, status=Status.SKIPPED, summary=reason))

    def leave_open(self, name: str, reason: str) -> None:
        self.add(Outcome(name=name, status=Status.INCONCLUSIVE, summary=reason))

    def keep_draws(self, results: Sequence[DrawsResult], diverging: Array | None) -> None:
        """Show and save these judged draws with the report."""
        self.results += results
        self._diverging = diverging

    def report(self, title: str, before: Sequence[Findings] = (), after: Sequence[Findings] = ()) -> Report:
        """``before`` and ``after`` stand around the sections on the draws."""
        found, results = self.diagnosis or Diagnosis(), self.results
        own = Findings(
            record={"sampling": self.sampling_record, **self.record},
            notes=self.notes,
            sections=lambda: draws_sections(results, self._adjective),
        )
        return Report(
            title=title,
            checks=self.checks,
            scope=self.scope,
            diagnosis=found.sentences,
            cause=found.cause,
            findings=[*before, own, *after],
            draws=draws_tree(results, self._diverging) if results else None,
            timings=self._timings,
        )
