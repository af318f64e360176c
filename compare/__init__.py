"""The referee: checks exact claims against PyMC and reports a verdict."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from compare.checks.outcome import Culprit as Culprit
    from compare.checks.outcome import Outcome as Outcome
    from compare.checks.outcome import Profile as Profile
    from compare.checks.outcome import Status as Status
    from compare.checks.outcome import Verdict as Verdict
    from compare.checks.protocol import Check as Check
    from compare.checks.tolerance import Tolerance as Tolerance
    from compare.claims.claim import Marginals as Marginals
    from compare.claims.families.base import Family as Family
    from compare.claims.families.scalar import ScalarFamily as ScalarFamily
    from compare.claims.families.table import add_family as add_family
    from compare.claims.univariate import Categorical as Categorical
    from compare.claims.univariate import Truncated as Truncated
    from compare.diagnosis.causes import Cause as Cause
    from compare.report.report import Report as Report
    from compare.running.calibration import check_calibration as check_calibration
    from compare.running.conditionals import check_conditionals as check_conditionals
    from compare.running.derive import Derivation as Derivation
    from compare.running.derive import derive as derive
    from compare.running.draws import check_draws as check_draws
    from compare.running.posterior import check_posterior as check_posterior
    from compare.running.run import pymc_model as pymc_model
    from compare.running.run import run as run
    from compare.running.run import sample as sample
    from compare.running.step import check_step as check_step
    from compare.running.twins import kernel_twin as kernel_twin

# Imported on first use, so that the command starts at once.
_HOMES = {
    "Check": "checks.protocol",
    "Culprit": "checks.outcome",
    "Outcome": "checks.outcome",
    "Profile": "checks.outcome",
    "Categorical": "claims.univariate",
    "Cause": "diagnosis.causes",
    "Derivation": "running.derive",
    "Family": "claims.families.base",
    "Marginals": "claims.claim",
    "Report": "report.report",
    "ScalarFamily": "claims.families.scalar",
    "Status": "checks.outcome",
    "Tolerance": "checks.tolerance",
    "Truncated": "claims.univariate",
    "Verdict": "checks.outcome",
    "add_family": "claims.families.table",
    "check_calibration": "running.calibration",
    "check_conditionals": "running.conditionals",
    "check_draws": "running.draws",
    "check_posterior": "running.posterior",
    "check_step": "running.step",
    "kernel_twin": "running.twins",
    "derive": "running.derive",
    "pymc_model": "running.run",
    "run": "running.run",
    "sample": "running.run",
}
__all__ = list(_HOMES)


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module 'compare' has no attribute {name!r}")
    return getattr(import_module(f"compare.{_HOMES[name]}"), name)


def __dir__() -> list[str]:
    return __all__
