"""Simulation-based calibration: over data simulated from the prior, the truth must rank uniformly among the draws."""

from collections.abc import Callable
from concurrent.futures import Executor
from functools import partial
from typing import Any

import numpy as np
from scipy import special, stats

from analytic.inputs import Array, InputError, whole
from compare.checks.outcome import Outcome, Status
from compare.checks.scores import ScoreTests, Statistic, worst_errors
from compare.checks.tolerance import Sampling, Tolerance
from compare.diagnosis.causes import Cause, Diagnosis, diagnosis
from compare.document.blocks import Findings, Picture, Section
from compare.report.draws_figures import rank_ecdfs
from compare.report.report import Report
from compare.running.comparison import Comparison
from compare.running.replication import DRAWS, LOG_LIKELIHOOD, Procedure, Replication, replicate

TOLERANCE = Tolerance(0.2, 0.15)
_FALSE_ALARM, _FALSE_PASS = 0.002, 0.007  # The first is for each of two families of tests.
_MAX_FAILED = 0.01
_MIN_REPLICATIONS, _BATCH = 30, 25


def check_calibration(
    simulate: Callable[..., Any],
    infer: Callable[..., Any],
    *,
    log_likelihood: Callable[..., Any] | None = None,
    replications: int = 1000,
    seed: int = 0,
    executor: Executor | None = None,
    tolerance: Tolerance = TOLERANCE,
    title: str = "Simulation-based calibration",
) -> Report:
    """Whether ``infer`` gives the posterior of the model that ``simulate`` draws from.

    ``simulate(rng)`` returns ``(parameters, data)``, the first a dict. ``infer(data)`` or ``infer(data, rng)``
    returns a claim or draws for those names. ``log_likelihood(parameters, data)`` adds the one test quantity that
    sees a fitter ignore part of its data. Each replication has its own stream of ``seed``, so the result does not
    depend on the ``executor``. A fit that raises or returns NaN is counted.
    """
    comparison, procedure = Comparison(Sampling(seed=seed)), Procedure(simulate, infer, log_likelihood, seed)
    count = whole(replications, "replications", 1)
    batches = [range(start, min(start + _BATCH, count)) for start in range(0, count, _BATCH)]
    with comparison.timed("Replications"):
        work = partial(replicate, procedure)
        outcomes = [outcome for batch in (executor.map if executor else map)(work, batches) for outcome in batch]
    done = [outcome for outcome in outcomes if isinstance(outcome, Replication)]
    failures = [outcome for outcome in outcomes if isinstance(outcome, str)]
    record = {"calibration": {"replications": count, "failed": len(failures), "draws_each": DRAWS}}
    lost = f"{len(failures):,} of {count:,} fits failed, the first with {failures[0]}" if failures else ""
    if len(failures) > _MAX_FAILED * count:
        comparison.leave_open("Fits", f"{lost}. The rest are a biased selection.")
    elif len(done) < _MIN_REPLICATIONS:
        comparison.leave_open("Ranks", f"{count} replications are too few to judge. About 1,000 would settle it.")
    else:
        if len({tuple(outcome.labels) for outcome in done}) > 1:
            raise InputError("simulate must return the same parameters, of the same shapes, every time.")
        _judge(comparison, done, tolerance)
    if log_likelihood is None:
        comparison.skip("Log likelihood", "None was given, so a fitter that ignores part of its data could pass.")
    found = Findings(record=record, notes=[f"{lost}."] if failures else [], sections=lambda: _sections(done))
    return comparison.report(title, [found])


def _judge(comparison: Comparison, done: list[Replication], tolerance: Tolerance) -> None:
    labels, z = done[0].labels, special.ndtri(np.array([outcome.ranks for outcome in done]).T)
    tests = ScoreTests(z[:, None, :], labels, 0)
    mean, sd = worst_errors(tests.bounds(-float(special.ndtri(_FALSE_PASS))))
    strongest, limits = tests.statistics[0], f"means within {mean:.2g} sd and sds within {sd:.1%}"
    measures = {
        "mean_error_bound": mean,
        "sd_error_bound": sd,
        "adjusted_p_value": min(1.0, strongest.p_value * tests.count),
    }
    dependence, ignores_data = _dependence(z, labels, done), _ignores_data(done)

    def explain(line: str) -> Diagnosis:
        return diagnosis([line], [Cause.DATA_LEFT_OUT] * ignores_data)

    if strongest.p_value < _FALSE_ALARM / tests.count:
        status, summary = (
            Status.FAILED,
            f"The ranks of {strongest.label} are {abs(strongest.z):.0f} standard errors from uniform.",
        )
    elif mean < tolerance.mean and sd < tolerance.sd:
        status, summary = Status.PASSED, f"{len(done):,} replications put {limits}."
    else:
        status, summary = (
            Status.INCONCLUSIVE,
            f"The ranks only put {limits}, against {tolerance}. Run more replications.",
        )
    comparison.add(
        Outcome(name="Ranks", status=status, summary=summary, measures=measures), lambda: explain(_direction(strongest))
    )
    comparison.add(dependence, lambda: explain("The answer does not follow the data as a posterior must."))
    if ignores_data and not comparison.has_failed:
        comparison.leave_open("Learning", "The answer hardly changes with the data. Simulate data that say more.")


def _direction(statistic: Statistic) -> str:
    kind, label, estimate = statistic[:3]
    if label == LOG_LIKELIHOOD and kind == "mean":
        return f"The draws fit the data {'worse' if estimate > 0 else 'better'} than the truth does."
    if kind == "mean":
        return f"The posterior of {label} sits about {abs(estimate):.2g} sd too {'low' if estimate > 0 else 'high'}."
    if kind == "spread":
        ratio = np.sqrt(1 + estimate)
        fault = "narrow" if ratio > 1 else "wide"
        return f"The posterior of {label} is too {fault}: its errors are {ratio:.2f} times its sd."
    return f"The posterior of {label} has the wrong {kind}."


def _dependence(z: Array, labels: list[str], done: list[Replication]) -> Outcome:
    """Given any data the rank is uniform, so nothing computed from the data may predict it."""
    width = min(len(outcome.features) for outcome in done)
    features = np.nan_to_num([outcome.features[:width] for outcome in done])[:, : len(done) // 5]
    ranked = stats.rankdata(features, axis=0)
    directions, strengths, _ = np.linalg.svd(ranked - ranked.mean(axis=0), full_matrices=False)
    directions = directions[:, strengths > 1e-6 * len(done)]
    kept = [i for i, label in enumerate(labels) if label != LOG_LIKELIHOOD]
    explained, freedom = ((z[kept] - z[kept].mean(axis=1, keepdims=True)) @ directions) ** 2, directions.shape[1]
    if not freedom:
        return Outcome(
            name="Ranks given the data", status=Status.SKIPPED, summary="The data hold no numbers that vary."
        )
    shares = explained.sum(axis=1) / z[kept].var(axis=1) / len(done)
    p_value = special.betaincc(freedom / 2, (len(done) - 1 - freedom) / 2, min(1.0, shares.max())) * len(kept)
    if p_value < _FALSE_ALARM:
        summary = (
            f"The data predict {shares.max():.0%} of the variance in the ranks of {labels[kept[shares.argmax()]]}."
        )
        return Outcome(name="Ranks given the data", status=Status.FAILED, summary=summary)
    summary = f"{freedom} summaries of the data say nothing about the ranks."
    return Outcome(name="Ranks given the data", status=Status.PASSED, summary=summary)


def _ignores_data(done: list[Replication]) -> bool:
    """Whether the posterior means vary no more than the means of a few draws from one distribution would."""
    means, variances = (np.array([getattr(outcome, part) for outcome in done]) for part in ("means", "variances"))
    return bool((means.var(axis=0) <= 1.3 * variances.mean(axis=0) / DRAWS).all())


def _sections(done: list[Replication]) -> list[Section]:
    if len(done) < _MIN_REPLICATIONS:
        return []
    ranks = np.array([outcome.ranks for outcome in done]).T
    uneven = np.abs(np.sort(ranks) - np.linspace(0, 1, len(done))).max(axis=1)
    shown = np.sort(np.argsort(-uneven)[:6])
    how = (
        "Each line should stay in its envelope. A hump means a biased posterior, and a wave one that is too narrow or "
        "too wide. Of many quantities, the six least uniform are shown."
    )
    draw = partial(rank_ecdfs, [done[0].labels[i] for i in shown], ranks[shown])
    return [Section("Ranks of the truth among the draws", [Picture("Calibration", how, draw)])]
