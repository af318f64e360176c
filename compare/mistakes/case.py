"""What a planted mistake is made of."""

import inspect
import textwrap
from collections.abc import Callable, Mapping
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING

from analytic.inputs import Array
from compare.checks.tolerance import Sampling
from compare.diagnosis.causes import Cause
from compare.document.blocks import Code, Findings, Section

if TYPE_CHECKING:
    import pymc as pm

    from compare.report.report import Report

CHAINS = 4


def chain_length(wanted: int, sampling: Sampling) -> int:
    """The draws that each chain may take."""
    return min(wanted, sampling.max_draws // CHAINS)


@dataclass(frozen=True, kw_only=True)
class Case:
    """A claim, with a PyMC model or draws or both to hold it against."""

    claim: object
    model: "pm.Model | None" = None
    draws: Callable[[Sampling], Mapping[str, Array]] | None = None
    log_evidence: float | None = None
    needs_draws: bool = False
    """Whether the model's identity alone cannot settle it."""
    simulator: Callable[..., object] | None = None
    """The function that makes the draws, where NUTS does not."""
    blames_sampler: bool = False
    """Whether the mistake is in the draws, and not in the claim."""


@dataclass(frozen=True)
class Mistake:
    """A planted mistake, and its mended twin."""

    name: str
    title: str
    cause: Cause | None
    """The name that it deserves, if there is one."""
    case: Callable[[bool], Case]
    """From whether to make the mistake."""

    def report(self, sampling: Sampling | None = None, *, wrong: bool = True, quick: bool = False) -> "Report":
        """Check it as a user would check their own work.

        Parameters
        ----------
        sampling
            The seed, which NUTS to run, and the most draws to take.
        wrong
            Whether to make the mistake.
        quick
            Whether to leave out draws that the verdict does not need.

        Returns
        -------
        Report
            Its page shows the claim, the model, and the code that plants the mistake.
        """
        # Imported late, so that listing the mistakes stays quick. mcmc quietens PyMC's import, so it goes first.
        import mcmc  # noqa: F401
        from compare.running.comparison import Comparison
        from compare.running.draws import add_against_claim
        from compare.running.posterior import check_posterior

        sampling, case = sampling or Sampling(), self.case(wrong)
        title = f"Planted mistake: {self.title}" if wrong else f"Mended: {self.title}"
        sample = case.model is None or case.needs_draws or not quick
        draws = case.draws(sampling) if case.draws and sample else None
        if case.model is None:
            comparison = Comparison(sampling)
            add_against_claim(comparison, case.claim, draws, blames_sampler=case.blames_sampler)
            comparison.scope.model = textwrap.dedent(inspect.getsource(case.simulator or self.case))
            report = comparison.report(title)
        else:
            report = check_posterior(
                case.claim,
                case.model,
                log_evidence=case.log_evidence,
                sample=sample,
                draws=draws,
                seed=sampling.seed,
                sampler=sampling.sampler,
                max_draws=sampling.max_draws,
                title=title,
            )
        compared = report.scope.compared.replace("Your claim", "The claim")
        source = "this case's own draws" if case.simulator else "draws from NUTS"
        report.scope.compared = compared.replace("the draws handed in", source)
        return replace(report, findings=[self._planting(case, sampling, wrong), *report.findings])

    def _planting(self, case: Case, sampling: Sampling, wrong: bool) -> Findings:
        settings = {"sampler": None if case.simulator else sampling.sampler, "max_draws": sampling.max_draws}
        is_sampler_unused = case.simulator and sampling.sampler != Sampling().sampler
        switch = (
            "This code makes the mistake when wrong is true, and mends it otherwise. "
            f"On this page it is {'made' if wrong else 'mended'}."
        )
        source = Code(inspect.getsource(self.case))
        return Findings(
            record={"mistake": {"name": self.name, "is_made": wrong, **settings}},
            notes=["These draws do not come from NUTS, so the choice of sampler plays no part."]
            * bool(is_sampler_unused),
            sections=lambda: [Section("How it was planted", [switch, source])],
        )


def mistake(cause: Cause | None = None) -> Callable[[Callable[[bool], Case]], Mistake]:
    """Name a case after its function, and title it with the docstring."""
    return lambda case: Mistake(case.__name__.replace("_", "-"), str(case.__doc__).strip(" ."), cause, case)
