"""What a report says, apart from how it is saved or shown."""

from collections.abc import Mapping, Sequence
from dataclasses import asdict, dataclass, field
from decimal import ROUND_UP, Context
from typing import TYPE_CHECKING, Any

from compare.checks.outcome import Outcome, Status, Verdict, decide
from compare.document.blocks import Findings, Remark, Scope, Table
from compare.report.record import plain_record, stamped

if TYPE_CHECKING:
    from xarray import DataTree

# What to call the numbers under each key of the record.
_NUMBERS = {
    "log_evidence": "the log evidence",
    "estimates": "the estimates",
    "posterior": "the posterior's arguments",
    "leave_one_out": "the leave-one-out scores",
    "holdout": "the held-out scores",
    "ranking": "the ranking of models",
    "elpd_loo": "the leave-one-out density",
    "predictions": "predictions.csv",
    "bands": "the bands in the figures",
    "plug_in": "the cost of plugging in",
    "quadrature": "the quadrature's error",
    "approximation_error": "the approximation's error",
}


@dataclass(frozen=True, kw_only=True, repr=False)
class ReportContent:
    """The fields of a ``Report``, and what follows from them."""

    title: str
    checks: Sequence[Outcome]
    description: str = ""
    scope: Scope = field(default_factory=Scope)
    diagnosis: Sequence[str] = ()
    cause: str | None = None
    findings: Sequence[Findings] = ()
    draws: "DataTree | None" = None
    timings: Mapping[str, float] = field(default_factory=dict)

    @property
    def verdict(self) -> Verdict:
        """ "agree", "disagree" or "inconclusive"."""
        return decide(self.checks)

    def with_status(self, status: Status) -> list[Outcome]:
        """The checks that ended with ``status``."""
        return [check for check in self.checks if check.status is status]

    @property
    def headline(self) -> str:
        """The verdict's reason in a sentence, with the smallest error that it could have seen."""
        if self.verdict is Verdict.AGREE:
            return _agreement(self.with_status(Status.PASSED))
        decisive = self.with_status(Status.FAILED) or self.with_status(Status.INCONCLUSIVE) or self.checks
        return f"{decisive[0].name}: {decisive[0].summary}" if decisive else "No check ran."

    @property
    def warnings(self) -> list[str]:
        """What a reader must know whatever the verdict, such as that the model fits the data poorly."""
        return [warning for part in self.findings for warning in part.warnings]

    @property
    def notes(self) -> list[str]:
        """The warnings, and then every other remark."""
        return [*self.warnings, *(note for part in self.findings for note in part.notes)]

    @property
    def not_checked(self) -> dict[str, str]:
        """Why each number that is shown was not checked, by its name in words."""
        return {_NUMBERS.get(key, key.replace("_", " ")): why for key, why in self.scope.not_checked.items()}

    def why_not_checked(self, sentence: str) -> str:
        """Why the numbers that a sentence quotes were not checked; empty if they were, or it quotes none."""
        return self.scope.not_checked.get(sentence.key, "") if isinstance(sentence, Remark) else ""

    @property
    def table(self) -> Table:
        """Each check's name, status and summary."""
        return Table(["check", "result", "detail"], [[c.name, c.status, c.summary] for c in self.checks])

    @property
    def record(self) -> dict[str, Any]:
        """The content of report.json."""
        verdict = {
            "verdict": self.verdict,
            "headline": self.headline,
            "cause": self.cause,
            "diagnosis": self.diagnosis,
            "scope": asdict(self.scope),
            "checks": [_check_record(check) for check in self.checks],
        }
        return plain_record(stamped(self.title, self.findings, verdict))


def _agreement(passed: Sequence[Outcome]) -> str:
    def worst(measure: str) -> float:
        return max((float(check.measures[measure]) for check in passed if measure in check.measures), default=0.0)

    seen = []
    if resolution := worst("resolution"):
        algebra, allowed = f"algebra would have shown an error of {_rounded_up(resolution)} sd", worst("allowed")
        if worst("before_quadrature"):  # What quadrature makes of that density, only draws can test.
            algebra += " in the density before quadrature"
        elif allowed > resolution:
            algebra += f" in the posterior, or of {_rounded_up(allowed)} in any other number that it checked"
        seen.append(algebra)
    if mean := worst("mean_error_bound"):
        evidence = "draws" if worst("chains") else "simulation"
        sd = worst("sd_error_bound")
        seen.append(f"{evidence} would have shown a mean off by {mean:.2g} sd or an sd off by {sd:.1%}")
    few = {1: "The one check that applies", 2: "Both checks that apply"}
    ran = f"{few.get(len(passed), f'All {len(passed)} checks that apply')} passed"
    return f"{ran}; {', and '.join(seen)}." if seen else f"{ran}."


def _rounded_up(bound: float) -> str:
    """To one digit. Rounding to the nearest could promise more than was shown."""
    digit = Context(prec=1, rounding=ROUND_UP).create_decimal(f"{bound:.3g}")
    return f"{float(digit):.0e}"


def _check_record(check: Outcome) -> dict[str, object]:
    record: dict[str, object] = {
        "name": check.name,
        "status": check.status,
        "summary": check.summary,
        "measures": check.measures,
    }
    if check.culprit:
        record["culprit"] = {"labels": check.culprit.labels, "chain": check.culprit.chain}
    return record
