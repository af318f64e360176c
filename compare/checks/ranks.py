"""Tests on the ranks of the truth among a fitter's draws, which are uniform if the fitter is right."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial

import numpy as np
from scipy import special, stats

from analytic.inputs import Array
from compare.checks.outcome import Culprit, Outcome, Profile, Status
from compare.checks.scores import ScoreTests, Statistic, growth_needed, worst_errors
from compare.checks.tolerance import Tolerance

_FALSE_ALARM = 0.0015  # For each of the three checks.
_FALSE_PASS = 0.007
_REPLICATIONS_PER_SUMMARY = 5
_MAX_SUMMARIES = 40  # Each one more costs the test a little power.

_UNIFORM = (
    "Parameters are drawn from the prior, data are simulated from them, and the fitter is run. If it gives the "
    "posterior, the truth is just one more draw, so its rank among the draws is uniform."
)
_DEPENDENCE = (
    "The truth must also rank uniformly in how far apart each pair of components lies, and in its distance from the "
    "centre of the draws. Margins that are right one by one do not ensure that."
)
_GIVEN_THE_DATA = "The rank is uniform whatever the data, so nothing that is computed from the data may predict it."


@dataclass(frozen=True)
class Ranks:
    """Fractions with axes (quantity, replication), and what each quantity is."""

    labels: Sequence[str]
    fractions: Array

    @property
    def scores(self) -> Array:
        return np.asarray(special.ndtri(self.fractions))


def check_uniform(ranks: Ranks, tolerance: Tolerance) -> tuple[Outcome, Statistic]:
    """Each quantity on its own. Returns the most significant statistic too."""
    count = ranks.fractions.shape[1]
    tests = ScoreTests(ranks.scores[:, None, :], ranks.labels, 0, are_draws_independent=True)
    bounds, strongest = tests.bounds(-float(special.ndtri(_FALSE_PASS))), tests.statistics[0]
    mean, sd = worst_errors(bounds)
    p_value = min(1.0, strongest.p_value * tests.count)
    measures = {"mean_error_bound": mean, "sd_error_bound": sd, "adjusted_p_value": p_value}
    outcome = partial(Outcome, name="Ranks", measures=measures, method=_UNIFORM)
    limits = f"means within {mean:.2g} sd and sds within {sd:.1%}"
    if p_value < _FALSE_ALARM:
        summary = f"The ranks of {strongest.label} are {abs(strongest.z):.0f} standard errors from uniform."
        return outcome(status=Status.FAILED, summary=summary, culprit=Culprit(labels=(strongest.label,))), strongest
    if mean < tolerance.mean and sd < tolerance.sd:
        return outcome(status=Status.PASSED, summary=f"{count:,} replications put {limits}."), strongest
    wanted = float(f"{growth_needed(bounds, tolerance) * count:.1g}")
    summary = f"The ranks only put {limits}, against {tolerance}. About {wanted:,.0f} replications would settle it."
    return outcome(status=Status.INCONCLUSIVE, summary=summary), strongest


def check_dependence(ranks: Ranks) -> tuple[Outcome, int, float]:
    """Quantities that measure distances. Returns the position of the least uniform, and its signed z."""
    count = ranks.fractions.shape[1]
    z = (ranks.fractions.mean(axis=1) - 0.5) * np.sqrt(12 * count)
    worst = int(np.abs(z).argmax())
    p_value = min(1.0, 2 * len(z) * float(special.ndtr(-abs(z[worst]))))
    outcome = partial(Outcome, name="Dependence", measures={"adjusted_p_value": p_value}, method=_DEPENDENCE)
    if p_value < _FALSE_ALARM:
        label = ranks.labels[worst]
        summary = f"The ranks of {label} are {abs(z[worst]):.0f} standard errors from uniform."
        return outcome(status=Status.FAILED, summary=summary, culprit=Culprit(labels=(label,))), worst, z[worst]
    summary = f"The truth ranks uniformly in {len(z):,} measures of how the components vary together."
    return outcome(status=Status.PASSED, summary=summary), worst, z[worst]


def check_given_data(ranks: Ranks, summaries: Array) -> Outcome:
    """Regress each quantity's normal scores on the summaries, which have a row for each replication."""
    count, outcome = len(summaries), partial(Outcome, name="Ranks given the data", method=_GIVEN_THE_DATA)
    varying = summaries[:, (summaries != summaries[0]).any(axis=0)]
    if not varying.size:
        return outcome(status=Status.SKIPPED, summary="The data hold no numbers that vary.")
    ranked = stats.rankdata(varying[:, : min(_MAX_SUMMARIES, count // _REPLICATIONS_PER_SUMMARY)], axis=0)
    directions, strengths, _ = np.linalg.svd(ranked - ranked.mean(axis=0), full_matrices=False)
    directions = directions[:, strengths > 1e-6 * count]
    centred, freedom = ranks.scores - ranks.scores.mean(axis=1, keepdims=True), directions.shape[1]
    shares = ((centred @ directions) ** 2).sum(axis=1) / (centred**2).sum(axis=1)
    p_value = special.betaincc(freedom / 2, (count - 1 - freedom) / 2, min(1.0, shares.max())) * len(shares)
    if p_value < _FALSE_ALARM:
        label = ranks.labels[shares.argmax()]
        summary = f"The data predict {shares.max():.0%} of the variance in the ranks of {label}."
        profile = _by_prediction(
            directions @ (directions.T @ centred[shares.argmax()]), centred[shares.argmax()], label
        )
        return outcome(status=Status.FAILED, summary=summary, culprit=Culprit(labels=(label,), profile=profile))
    return outcome(status=Status.PASSED, summary=f"{freedom} summaries of the data say nothing about the ranks.")


def _by_prediction(predicted: Array, scores: Array, label: str) -> Profile:
    tenths = np.array_split(scores[np.argsort(predicted)], 10)
    return Profile(
        x=np.arange(1.0, 11),
        x_label="tenth of the data sets, sorted by a summary of the data",
        series={"a right fitter": np.zeros(10), "this fitter": np.array([tenth.mean() for tenth in tenths])},
        y_label=f"mean error in {label}, in sds",
        how_to_read="A right fitter errs the same way whatever the data. This one is too high for some data sets and "
        "too low for others.",
    )
