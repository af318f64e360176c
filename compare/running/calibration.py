"""Simulation-based calibration: over data simulated from the prior, the truth must rank uniformly among the draws."""

from collections.abc import Callable, Mapping, Sequence
from concurrent.futures import Executor
from functools import partial
from inspect import signature

import numpy as np

from analytic.inputs import whole
from compare.checks.distances import Distances
from compare.checks.outcome import Status
from compare.checks.ranks import Ranks, check_dependence, check_given_data, check_uniform
from compare.checks.summaries import stacked
from compare.checks.tolerance import Sampling, Tolerance, chosen
from compare.claims.adapters import parameters
from compare.densities.function import source_of
from compare.diagnosis.causes import Cause, Diagnosis, diagnosis
from compare.diagnosis.of_ranks import explain_dependence, explain_ranks
from compare.document.blocks import Findings, Section
from compare.report.draws_sections import rank_sections
from compare.report.report import Report
from compare.running.comparison import Comparison
from compare.running.replication import DRAWS, FailedFit, Procedure, Replication
from compare.running.simulation import (
    LOG_LIKELIHOOD,
    TOLERANCE,
    Quantity,
    Simulate,
    Simulator,
    require_arguments,
)

_MAX_FAILED = 0.01
_MIN_REPLICATIONS, _BATCH = 30, 25
_WANTED_EFFECTIVE = 100  # Then the draws that thinning keeps are all but independent.


def check_calibration(
    simulate: Simulate,
    infer: Callable[..., object],
    *,
    log_likelihood: Quantity | None = None,
    quantities: Mapping[str, Quantity] | None = None,
    replications: int = 1000,
    seed: int = 0,
    executor: Executor | None = None,
    tolerance: Tolerance = TOLERANCE,
    title: str = "Simulation-based calibration",
) -> Report:
    """Whether ``infer`` gives the posterior of the model that ``simulate`` draws from.

    With θ from the prior and y given θ, the rank of f(θ, y) among its values at posterior draws is uniform for any f.
    That is tested for each component, for measures of their dependence, and for your own quantities.

    Parameters
    ----------
    simulate
        ``simulate(rng)`` returns ``(parameters, data)``, the first a dict of numbers or arrays.
    infer
        ``infer(data)`` or ``infer(data, rng)`` returns a claim, or at least 63 draws of each parameter with axes
        (draw, ...) or (chain, draw, ...), as ArviZ data or any library's arrays.
    log_likelihood
        ``log_likelihood(parameters, data)``, whose terms are summed. It best shows a fitter that ignores some data.
    quantities
        Further functions of ``(parameters, data)`` to test, by name. Each returns a number or an array.
    replications
        How many data sets to simulate and fit.
    seed
        Each replication has its own stream of it.
    executor
        Runs replications side by side. It changes no result.
    tolerance
        The largest errors in the posterior's means and sds that "agree" may hide.
    title
        The report's heading.

    Returns
    -------
    Report
        Inconclusive if over 1% of the fits raise or return NaN, or if their draws are too autocorrelated.

    Raises
    ------
    InputError
        If a function returns the wrong form or shape.

    Examples
    --------
    >>> def simulate(rng):
    ...     p = rng.beta(2, 2)
    ...     return {"p": p}, rng.binomial(16, p)
    >>> def infer(heads, rng):
    ...     return {"p": rng.beta(2 + heads, 18 - heads, 100)}
    >>> print(check_calibration(simulate, infer).verdict)
    agree
    """
    comparison, count = Comparison(Sampling(seed=seed)), whole(replications, "replications", 1)
    tolerance, takes_rng = chosen(tolerance, TOLERANCE), _takes_rng(infer)
    require_arguments(infer, "infer", ["data", "rng"] if takes_rng else ["data"])
    simulator = Simulator.inspected(simulate, log_likelihood, quantities)
    distances = Distances({n: simulator.columns[n] for n in simulator.shapes}, simulator.labels[: simulator.size])
    procedure = Procedure(simulator, infer, takes_rng, distances, seed)
    batches = [range(start, min(start + _BATCH, count)) for start in range(0, count, _BATCH)]
    with comparison.timed("Replications"):
        fits = [fit for batch in (executor.map if executor else map)(procedure.replicate, batches) for fit in batch]
    done = [fit for fit in fits if isinstance(fit, Replication)]
    failures = [fit for fit in fits if isinstance(fit, FailedFit)]

    lost = f"{len(failures):,} of {count:,} fits failed, the first with {failures[0].reason}." if failures else ""
    shown = None
    if len(failures) > _MAX_FAILED * count:
        stuck_length = max(failure.stuck_length for failure in failures)
        advice = _run_longer(stuck_length, effective=5) if stuck_length else "The rest are a biased selection."
        comparison.leave_open("Fits", f"{lost} {advice}")
    elif len(done) < _MIN_REPLICATIONS:
        comparison.leave_open("Ranks", f"{count} replications are too few to judge. About 1,000 would settle it.")
    elif too_few := _too_few_effective(done, simulator.labels):
        comparison.leave_open("Effective draws", too_few)
    else:
        shown = _judge(comparison, procedure, done, tolerance)
    if log_likelihood is None:
        comparison.skip("Log likelihood", "None was given, so a fitter that ignores part of its data could pass.")

    scope = comparison.scope
    scope.compared = f"The true parameters of {count:,} simulated data sets, against {DRAWS} draws from each fit."
    scope.claim = [f"The fitter gives the posterior of {', '.join(simulator.shapes)}."]
    scope.model = source_of(simulate, infer)
    scope.limits.append(
        "Errors are averaged over simulated data sets, so a fault that only rare data bring out can escape."
    )
    findings = Findings(
        record={"calibration": {"replications": count, "failed": len(failures), "draws_each": DRAWS}},
        notes=[lost] if failures else [],
        sections=shown or tuple,
    )
    return comparison.report(title, [findings])


def _run_longer(length: int, effective: float) -> str:
    wanted = float(f"{length * _WANTED_EFFECTIVE / effective:.1g}")
    return (
        f"Have infer return about {wanted:,.0f} draws in place of {length:,}, or more; they are thinned for you. "
        "Or test one sweep with compare.check_step, which needs no mixing."
    )


def _too_few_effective(done: Sequence[Replication], labels: Sequence[str]) -> str | None:
    """The truth is independent of the chain, so among autocorrelated draws it ranks at the ends too often."""
    autocorrelations = np.mean([fit.autocorrelations for fit in done], axis=0)
    effective = DRAWS * (1 - autocorrelations.max()) / (1 + autocorrelations.max())
    # The variance of the ranks' scores grows by 2/effective − 2/DRAWS. That must stay below its standard error.
    if 2 / effective - 2 / DRAWS < np.sqrt(2 / len(done)):
        return None
    slowest = labels[int(autocorrelations.argmax())]
    return (
        f"A fit has only about {effective:.0f} effective draws of {slowest}, so even a right sampler would look too "
        f"narrow. {_run_longer(done[0].length, effective)}"
    )


def _takes_rng(infer: Callable[..., object]) -> bool:
    """Whether its second argument is required or is called rng. Any other with a default is the user's setting."""
    return callable(infer) and (len(parameters(infer)) > 1 or list(signature(infer).parameters)[1:2] == ["rng"])


def _judge(
    comparison: Comparison, procedure: Procedure, done: Sequence[Replication], tolerance: Tolerance
) -> Callable[[], Sequence[Section]]:
    """Add the checks, and return what draws their ranks."""
    simulator, ignores_data = procedure.simulator, _ignores_data(done)
    ranks = Ranks(simulator.labels, np.array([fit.ranks for fit in done]).T)
    labels, fractions = list(ranks.labels), ranks.fractions

    def explained(line: str) -> Callable[[], Diagnosis]:
        return lambda: diagnosis([line], [Cause.DATA_LEFT_OUT] * ignores_data)

    outcome, strongest = check_uniform(ranks, tolerance)
    comparison.add(outcome, explained(explain_ranks(strongest, is_fit=strongest.label == LOG_LIKELIHOOD)))
    own = Ranks(labels[: simulator.size], fractions[: simulator.size])
    outcome = check_given_data(own, stacked([fit.summaries for fit in done]))
    comparison.add(outcome, explained("The answer does not follow the data as a posterior must."))

    distance_ranks = [fit.distance_ranks for fit in done if fit.distance_ranks is not None]
    if len(distance_ranks) == len(done):
        joint = Ranks(procedure.distances.labels, np.array(distance_ranks).T)
        outcome, worst, z = check_dependence(joint)
        comparison.add(outcome, partial(explain_dependence, procedure.distances, worst, z))
        if outcome.status is Status.FAILED:
            labels, fractions = [*labels, joint.labels[worst]], np.vstack([fractions, joint.fractions[worst]])
    elif simulator.size > 1:
        comparison.skip("Dependence", "Only marginals were claimed.")
    if ignores_data and not comparison.has_failed:
        comparison.leave_open("Learning", "The answer hardly changes with the data. Simulate data that say more.")
    culprits = [check.culprit.labels[0] for check in comparison.checks if check.culprit]
    return partial(rank_sections, labels, fractions, culprits[0] if culprits else None)


def _ignores_data(done: Sequence[Replication]) -> bool:
    """Whether the posterior means vary no more than the means of a few draws from one distribution would."""
    means, variances = np.array([fit.means for fit in done]), np.array([fit.variances for fit in done])
    autocorrelations = np.maximum(np.mean([fit.autocorrelations for fit in done], axis=0), 0)
    effective = DRAWS * (1 - autocorrelations) / (1 + autocorrelations)
    with np.errstate(over="ignore", invalid="ignore"):
        return bool((means.var(axis=0) <= 1.3 * variances.mean(axis=0) / effective).all())
