"""The referee: checks exact claims against PyMC and reports a verdict."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from compare.checks.calibration import check_calibration as check_calibration
    from compare.claims.claim import Marginals as Marginals
    from compare.diagnosis.causes import Cause as Cause
    from compare.report.report import Report as Report
    from compare.runner import pymc_model as pymc_model
    from compare.runner import run as run
    from compare.runner import sample as sample
    from compare.settings import Tolerance as Tolerance
    from compare.validate import check_draws as check_draws
    from compare.validate import check_posterior as check_posterior
    from compare.verdict import Status as Status
    from compare.verdict import Verdict as Verdict

# Imported on first use, so that the command starts at once.
_HOMES = {
    "Cause": "diagnosis.causes",
    "Marginals": "claims.claim",
    "Report": "report.report",
    "Status": "verdict",
    "Tolerance": "settings",
    "Verdict": "verdict",
    "check_calibration": "checks.calibration",
    "check_draws": "validate",
    "check_posterior": "validate",
    "pymc_model": "runner",
    "run": "runner",
    "sample": "runner",
}
__all__ = list(_HOMES)


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module 'compare' has no attribute {name!r}")
    return getattr(import_module(f"compare.{_HOMES[name]}"), name)


def __dir__() -> list[str]:
    return __all__
