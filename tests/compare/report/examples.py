"""Reports that need no sampler, for the tests of their pages."""

import html
import re

import numpy as np
from scipy import stats

import compare
from analytic import UnknownNoiseModel, bases
from compare.checks.outcome import Culprit, Outcome, Profile, Status
from compare.document.blocks import Findings, Remark, Scope
from compare.report.report import Report
from compare.report.study_sections import closing_sections, opening_sections
from compare.studies.fit import Fit
from compare.studies.study import Study
from compare.tables.dataset import Dataset

LONG = "household_disposable_income_after_housing_costs"
REGIONS = ["Greater London", "North East England and the Borders", "Scottish Highlands and Islands", "Wales"]


def words(page):
    """The text of a page."""
    body = re.sub(r"<style>.*</style>", "", page, flags=re.DOTALL)
    return " ".join(html.unescape(re.sub(r"<[^>]*>", " ", body)).split())


def failed_identity():
    """With every part that an opening can have, and text that is too long or looks like markup."""
    x = np.linspace(0.1, 0.9, 20)
    profile = Profile(
        x=x,
        x_label=LONG,
        series={"the model": np.log(x), "the claim": 2 * np.log(x)},
        y_label="log density",
        how_to_read="The two should coincide.",
    )
    culprit = Culprit(labels=("p",), profile=profile)
    checks = [
        Outcome(name="Identity", status=Status.FAILED, summary="They differ.", method="By Bayes.", culprit=culprit),
        Outcome(name="Draws: first", status=Status.PASSED, summary="Close.", method="NUTS draws from the model."),
        Outcome(name="Draws: second", status=Status.PASSED, summary="Close.", method="NUTS draws from the model."),
    ]
    scope = Scope(
        compared="Your claim against your model.",
        claim=["p ~ Beta(7, 13)"],
        model=f'with pm.Model():\n    p = pm.Beta("<script>", alpha={LONG}, beta={LONG}, initval={LONG})',
        limits=["Whether the model suits the data."],
        not_checked={"holdout": "There are too many rows."},
    )
    notes = [Remark("The held-out RMSE is 3.", "holdout"), Remark("The log evidence is -2.", "log_evidence")]
    findings = Findings(warnings=["The fit is poor: <b>it</b> misses a pattern."], notes=notes)
    return Report(title=f"{LONG} from x", checks=checks, scope=scope, findings=[findings])


def one_of_twenty_shifted(name="beta"):
    draws = np.random.default_rng(0).normal(size=(4, 500, 20))
    draws[..., 2] += 0.6
    scale = np.logspace(-9, 9, 20)
    return compare.check_draws({name: stats.norm(5 * scale, scale)}, {name: (5 + draws) * scale})


def table_fit():
    """Eleven inputs, of which the last two matter; two outliers; the last ten rows held out."""
    rng, count = np.random.default_rng(0), 120
    columns = {f"x{j}": rng.normal(size=count) for j in range(9)}
    columns |= {LONG: rng.uniform(2e4, 9e4, count), "region": np.array(REGIONS * (count // 4), dtype=object)}
    y = columns[LONG] / 1000 + 20 * (columns["region"] == "Wales") + rng.normal(size=count)
    y[[17, 90]] += 25
    data = Dataset(
        columns=columns | {"spending": y},
        target="spending",
        inputs=list(columns),
        holdout=10,
        source="energy.csv",
        row_numbers=np.arange(2, count + 2),
    )
    model = UnknownNoiseModel(basis=bases.Identity(), prior_sd=np.inf, shape=0.0, scale=0.0)
    return Fit(Study(title="Spending", model=model, data=data, predict=columns))


def report_of(fit, compared=None):
    def sections():
        return [*opening_sections(fit, compared), *closing_sections(fit, [])]

    passed = Outcome(name="Identity", status=Status.PASSED, summary="They match.")
    return Report(title=fit.study.title, checks=[passed], findings=[fit.findings(), Findings(sections=sections)])
