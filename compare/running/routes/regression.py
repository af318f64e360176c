"""A regression against its twin: algebra first, then the numbers shown, then NUTS."""

from compare.report.compared import Compared
from compare.running.comparison import Comparison
from compare.running.routes.case import Case
from compare.running.routes.kinds import ROUTES
from compare.running.routes.marking import mark_uncovered
from compare.running.routes.shown import add_algebra
from compare.studies.fit import Fit
from mcmc.models.base import Rows, Twin


def compare_regression(comparison: Comparison, fit: Fit, twin: Twin, rows: Rows) -> Compared:
    """Take both of the routes that the model's kind has."""
    case = Case(
        study=fit.study, model=fit.model, twin=twin, rows=rows, posterior=fit.posterior, log_evidence=fit.log_evidence
    )
    add_algebra(comparison, fit, case)
    compared = ROUTES[fit.model.kind].by_nuts(comparison, case)
    not_checked = comparison.scope.not_checked
    if "leave_one_out" in not_checked and any("elpd_loo" in findings.record for findings in compared.findings):
        not_checked["elpd_loo"] = "The estimate from the draws is there to be compared by eye."
    mark_uncovered(comparison, fit, compared.findings)
    return compared
