"""The check of one sweep of a sampler, which needs no closed form, no warm-up and no convergence."""

from collections.abc import Mapping
from concurrent.futures import Executor

from analytic.inputs import InputError, whole
from compare.checks.tolerance import Sampling, Tolerance, chosen
from compare.densities.function import source_of
from compare.document.blocks import Findings
from compare.report.report import Report
from compare.running.comparison import Comparison
from compare.running.simulation import TOLERANCE, Quantity, Simulate, Simulator, require_arguments
from compare.running.step_experiment import FEWEST_SWEEPS, StepExperiment
from compare.running.sweeps import Step, Sweeper

MAX_COMPONENTS = 1000
"""Every pair of components is tested, so time and memory grow as the square."""
_DATA_EXPLAIN = 0.05  # A share of a variance that chance does not reach in the pilot sample.


def check_step(
    simulate: Simulate,
    step: Step,
    *,
    log_likelihood: Quantity | None = None,
    quantities: Mapping[str, Quantity] | None = None,
    tolerance: Tolerance = TOLERANCE,
    max_sweeps: int = 1_000_000,
    seed: int = 0,
    executor: Executor | None = None,
    title: str = "One step of a sampler",
) -> Report:
    """Whether ``step`` leaves the posterior of the model that ``simulate`` draws from unchanged.

    With θ from the prior and y given θ, θ is an exact draw from p(θ | y). A right step turns it into another, θ′, so
    (θ′, y) has the distribution of (θ, y). Simulations are added until that is rejected, or every error is bounded.

    Parameters
    ----------
    simulate
        ``simulate(rng)`` returns ``(parameters, data)``, the first a dict of numbers or arrays.
    step
        ``step(parameters, data, rng)`` makes one sweep and returns the parameters that it updated. It may change them
        in place.
    log_likelihood
        ``log_likelihood(parameters, data)``, whose terms are summed. It best shows a step that ignores some data.
    quantities
        Further functions of ``(parameters, data)`` to test, by name.
    tolerance
        The largest errors in the sampler's means and sds that "agree" may hide.
    max_sweeps
        The most calls of ``step``, apart from a few hundred that trace a fault to its update.
    seed
        Seeds every simulation and sweep.
    executor
        Runs batches of simulations side by side. It changes no result.
    title
        The report's heading.

    Returns
    -------
    Report
        On a disagreement it names the faulty update. It is inconclusive if a variable never moves, the step raises,
        or ``max_sweeps`` runs out.

    Raises
    ------
    InputError
        If a function returns the wrong form or shape, or there are more than 1,000 components.

    Examples
    --------
    >>> def simulate(rng):
    ...     mu = rng.normal()
    ...     return {"mu": mu}, rng.normal(mu, 1, 3)
    >>> def step(parameters, y, rng):
    ...     return {"mu": rng.normal(y.sum() / 4, 1 / 2)}
    >>> print(check_step(simulate, step).verdict)
    agree
    """
    comparison, tolerance = Comparison(Sampling(seed=seed)), chosen(tolerance, TOLERANCE)
    require_arguments(step, "step", ["parameters", "data", "rng"])
    simulator = Simulator.inspected(simulate, log_likelihood, quantities)
    if len(simulator.labels) > MAX_COMPONENTS:
        raise InputError(
            f"simulate returns {len(simulator.labels):,} components, and the limit is {MAX_COMPONENTS:,}. Simulate "
            "fewer rows or groups: a fault in the code shows on a small problem too."
        )
    budget = whole(max_sweeps, "max_sweeps", FEWEST_SWEEPS)
    with comparison.timed("Sweeps"):
        experiment = StepExperiment(Sweeper(simulator, step, seed), executor, budget)
        outcome, diagnosis = experiment.judge(tolerance)
    comparison.add(outcome, lambda: diagnosis)
    if not comparison.has_failed and experiment.breakage is None:
        comparison.add(experiment.movement())
        if simulator.has_data and log_likelihood is None and experiment.data_explain < _DATA_EXPLAIN:
            comparison.leave_open(
                "Use of the data",
                "No summary of the data predicts the parameters, so a step that ignored the data would pass. "
                "Give log_likelihood.",
            )

    scope = comparison.scope
    scope.compared = "Parameters simulated with their data, before and after sweeps of the step."
    scope.claim = [f"The step leaves the posterior of {', '.join(simulator.shapes)} unchanged."]
    scope.model = source_of(simulate, step)
    scope.limits += [
        "A right step can still mix slowly, or never reach a mode. Judge a real run by its R-hat.",
        "Errors are averaged over simulated data sets, so a fault that only rare data bring out can escape.",
    ]
    if log_likelihood is None:
        scope.limits.append("Without log_likelihood, a step that ignores a small part of its data can pass.")
    unknown = ", ".join(sorted(experiment.unknown))
    notes = [f"The step also returns {unknown}, which simulate does not. That was not tested."] if unknown else []
    return comparison.report(title, [Findings(record={"step": {"sweeps": experiment.sweeps_run}}, notes=notes)])
