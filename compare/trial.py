"""The checks of one comparison, gathered into a report. Every public check goes through here."""

import time
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import asdict
from typing import TYPE_CHECKING, Any

import numpy as np

from analytic import Gaussian, StudentT
from compare.checks.draws import DrawsResult
from compare.checks.identity import Sampler, check_identity, probe
from compare.checks.moments import Moments, check_moments
from compare.checks.sequential import settle
from compare.checks.target import Target
from compare.claims.claim import Claim
from compare.diagnosis.causes import Cause, Diagnosis, diagnosis
from compare.diagnosis.of_algebra import explain_identity, explain_moments
from compare.diagnosis.of_draws import explain_draws
from compare.report.draws_sections import draws_sections, draws_tree
from compare.report.report import Findings, Report
from compare.settings import Sampling
from compare.verdict import Check, Status, Verdict, decide

if TYPE_CHECKING:
    from mcmc.sampling import Run, Sample

_BLAME_THE_SAMPLER = "The algebra holds, so the claim is right and the fault lies with the sampler or its settings."


class Trial:
    def __init__(self, sampling: Sampling, adjective: str = "claimed") -> None:
        """``adjective`` is what the page calls the distributions under test."""
        self.sampling, self._adjective = sampling, adjective
        self.checks: list[Check] = []
        self.notes: list[str] = []
        """What was compared, where that is less than everything."""
        self.noise_sd: float | None = None
        """The model's one fixed noise sd, if it has one. It helps to name mistakes."""
        self.results: list[DrawsResult] = []
        self._diagnosis: Diagnosis | None = None
        self._record: dict[str, Any] = {"seed": sampling.seed}
        self._timings: dict[str, float] = {}
        self._diverging: Any = None
        self._rng = np.random.default_rng(sampling.seed)

    @contextmanager
    def timed(self, stage: str) -> Iterator[None]:
        start = time.perf_counter()
        yield
        self._timings[stage] = self._timings.get(stage, 0.0) + time.perf_counter() - start

    @property
    def has_failed(self) -> bool:
        return any(check.status is Status.FAILED for check in self.checks)

    @property
    def _has_passed(self) -> bool:
        return decide(self.checks) is Verdict.AGREE

    def add(self, check: Check, explain: Callable[[], Diagnosis] = Diagnosis) -> None:
        """The first failure is the one explained: later ones usually follow from it."""
        if check.status is Status.FAILED and not self.has_failed:
            with self.timed("Diagnosis"):
                self._diagnosis = explain()
        self.checks.append(check)

    def skip(self, name: str, reason: str) -> None:
        self.add(Check(name=name, status=Status.SKIPPED, summary=reason))

    def leave_open(self, name: str, reason: str) -> None:
        self.add(Check(name=name, status=Status.INCONCLUSIVE, summary=reason))

    def identity(
        self,
        target: Target,
        claim: Claim,
        log_evidence: float | None,
        *,
        near: Sampler | None = None,
    ) -> None:
        with self.timed("Algebra"):
            probed = probe(target, claim, self._rng, near)
            shape, *evidence = check_identity(probed, log_evidence)
        self.add(shape, lambda: explain_identity(probed, self._rng, self.noise_sd))
        for check in evidence:
            self.evidence(check)

    def evidence(self, check: Check) -> None:
        def explain() -> Diagnosis:
            gap = check.measures["claimed"] - check.measures["pymc"]
            line = f"The claimed log evidence is {abs(gap):.6g} too {'high' if gap > 0 else 'low'}."
            return diagnosis([line], [Cause.WRONG_NORMALISER])

        self.add(check, explain)

    def moments(
        self, name: str, claimed: Gaussian | StudentT, reference: Moments, symbol: str, noise_sd: float
    ) -> None:
        labels = [f"{symbol}[{i}]" for i in range(len(reference.mean))]
        self.add(check_moments(name, claimed, reference), lambda: explain_moments(claimed, reference, labels, noise_sd))

    def sampled(
        self, claims: Mapping[str, Claim], sample: Callable[["Run"], "Sample"], *, proven: Sequence[str] = ()
    ) -> "Sample | None":
        """Run NUTS until the claims are settled. ``proven`` names those that the algebra so far has covered."""
        try:
            with self.timed("Compiling, sampling and judging draws"):
                settled = settle(
                    claims, sample, self.sampling, one_look=self.has_failed, proven=proven if self._has_passed else ()
                )
        except RuntimeError as error:
            self.leave_open(
                "Draws", f"The sampler failed ({str(error).strip().splitlines()[0]}). Check the model's initval."
            )
            return None
        self._record |= {"sampler": self.sampling.sampler, "runs": [asdict(run) for run in settled.runs]}
        self.judged(settled.results, settled.sample.diverging, proven=proven)
        return settled.sample

    def judged(self, results: Sequence[DrawsResult], diverging: Any, *, proven: Sequence[str] = ()) -> None:
        proven = proven if self._has_passed else ()
        for result in results:
            if result.check.name in proven:
                self.add(result.check, lambda: explain_draws(result, self.noise_sd).after(_BLAME_THE_SAMPLER))  # noqa: B023
            else:
                self.add(result.check, lambda: explain_draws(result, self.noise_sd))  # noqa: B023
            if result.stuck and not self._diagnosis:
                self._diagnosis = explain_draws(result, self.noise_sd)
        self.results += results
        self._diverging = diverging

    def report(self, title: str, before: Sequence[Findings] = (), after: Sequence[Findings] = ()) -> Report:
        """``before`` and ``after`` stand around the sections on the draws."""
        found, results = self._diagnosis or Diagnosis(), self.results
        own = Findings(
            record={"sampling": self._record},
            notes=self.notes,
            sections=lambda: draws_sections(results, self._adjective),
        )
        return Report(
            title=title,
            checks=self.checks,
            diagnosis=found.sentences,
            cause=found.cause,
            findings=[*before, own, *after],
            draws=draws_tree(results, self._diverging) if results else None,
            timings=self._timings,
        )
