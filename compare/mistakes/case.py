"""What a planted mistake is made of."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

from compare.diagnosis.causes import Cause

if TYPE_CHECKING:
    from compare.report.report import Report


@dataclass(frozen=True, kw_only=True)
class Case:
    """A claim, with a PyMC model or draws or both to hold it against."""

    claim: Any
    model: Any = None
    draws: Callable[[], Any] | None = None
    log_evidence: float | None = None
    needs_draws: bool = False
    """Whether the model's identity alone cannot settle it."""


@dataclass(frozen=True)
class Mistake:
    name: str
    title: str
    cause: Cause | None
    """The name that it deserves, if there is one."""
    case: Callable[[bool], Case]
    """From whether to make the mistake."""

    def report(self, *, wrong: bool = True, quick: bool = False) -> "Report":
        """``quick`` leaves out draws that the verdict does not need."""
        import mcmc  # noqa: F401  It quietens PyMC's import, so it goes first.
        from compare.running.draws import check_draws
        from compare.running.posterior import check_posterior

        case, title = self.case(wrong), f"Planted mistake: {self.title}" if wrong else f"Mended: {self.title}"
        sample = case.model is None or case.needs_draws or not quick
        draws = case.draws() if case.draws and sample else None
        if case.model is None:
            return check_draws(case.claim, draws, title=title)
        return check_posterior(
            case.claim, case.model, log_evidence=case.log_evidence, sample=sample, draws=draws, title=title
        )


def mistake(cause: Cause | None = None) -> Callable[[Callable[[bool], Case]], Mistake]:
    """Name a case after its function, and title it with the docstring."""
    return lambda case: Mistake(case.__name__.replace("_", "-"), str(case.__doc__).strip(" ."), cause, case)
