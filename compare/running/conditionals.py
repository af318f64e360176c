"""The check of a Gibbs sampler's full conditionals."""

from collections.abc import Mapping, Sequence

import numpy as np
from numpy.typing import ArrayLike

from analytic.inputs import InputError
from compare.checks.blocks import Block, Key, parse_blocks, split_key
from compare.checks.conditionals import Failure, check_block, omitted_variables
from compare.checks.outcome import Outcome, Status
from compare.checks.settings import Setting, choose_settings
from compare.checks.tolerance import Sampling
from compare.densities.adapters import ModelLike, as_log_density
from compare.densities.log_density import LogDensity
from compare.densities.values import described
from compare.diagnosis.causes import Cause, Diagnosis
from compare.diagnosis.of_algebra import explain_identity
from compare.report.report import Report
from compare.running.algebra import limits_of
from compare.running.comparison import Comparison


def check_conditionals(
    conditionals: Mapping[Key, object],
    model: ModelLike,
    *,
    start: Mapping[str, ArrayLike] | None = None,
    seed: int = 0,
    title: str = "Full conditionals against their model",
) -> Report:
    """Whether each of some full conditionals is the model's own.

    q(a | b) is right if log p(a, b, y) − log q(a | b) does not change with a, at any b. That is tested at typical and
    at unusual settings of b. Nothing is compiled, and no chain needs to mix.

    Parameters
    ----------
    conditionals
        q, for any of the variables. A value is a distribution, or a function of the variables that it uses, by
        name, which returns one. If the function takes its own variable, it returns a log density, or a SciPy
        distribution of each entry given the rest. The key ``("a", "b")`` is a block, whose function returns a dict
        or one joint distribution. The key ``"a[j]"`` is drawn one entry at a time, and its function also takes ``j``.
    model
        p. A PyMC model, or a function that takes the variables by keyword and returns the log joint.
    start
        Values inside the support for some of the variables. For a function they also give the shapes that the
        conditionals do not.
    seed
        It fixes every random choice.
    title
        The report's.

    Returns
    -------
    Report
        With a check for each entry, a diagnosis for each that fails, and a note of the variables not covered.

    Raises
    ------
    InputError
        If an entry does not fit the model's variables, or its function raises.

    Examples
    --------
    >>> from scipy import stats
    >>> def log_joint(a, b):
    ...     return -(a**2 - a * b + b**2) / 2
    >>> conditionals = {"a": lambda b: stats.norm(b / 2, 1), "b": lambda a: stats.norm(a, 1)}
    >>> [str(check.status) for check in check_conditionals(conditionals, log_joint).checks]
    ['passed', 'failed']
    """
    comparison = Comparison(Sampling(seed=seed))
    if not isinstance(conditionals, Mapping) or not conditionals:
        raise InputError("conditionals must be a dict with an entry for each block. It comes before the model.")
    density = as_log_density(model, start, _by_variable(conditionals))
    blocks = list(parse_blocks(conditionals, density))
    with comparison.timed("Algebra"):
        settings = choose_settings(density, blocks, comparison.rng)
    if not settings:
        comparison.leave_open("Settings", "No point was found at which the model has a density. Pass one as start=.")
    diagnoses = []
    for block in blocks if settings else ():
        with comparison.timed("Algebra"):
            outcome, failure = check_block(density, block, settings, comparison.rng)
        comparison.add(outcome)
        if outcome.status is Status.FAILED:
            with comparison.timed("Diagnosis"):
                diagnoses.append(_explain(density, block, outcome, failure, settings, comparison.rng))
    comparison.diagnosis = _combined(diagnoses)
    _describe_scope(comparison, density, blocks, settings)
    return comparison.report(title)


def _by_variable(conditionals: Mapping[Key, object]) -> dict[str | tuple[str, ...], object]:
    """The conditionals of whole variables, from which a plain function's shapes are read."""
    keys = {key: split_key(key) for key in conditionals}
    return {names: None if indices else conditionals[key] for key, (names, indices) in keys.items()}


def _explain(
    density: LogDensity,
    block: Block,
    outcome: Outcome,
    failure: Failure | None,
    settings: Sequence[Setting],
    rng: np.random.Generator,
) -> Diagnosis:
    opening = f"The conditional of {block.label} is wrong."
    if failure is None:
        return Diagnosis([opening, outcome.summary])
    found = explain_identity(failure.probed, rng, density.normal_sds()[1])
    if omitted := omitted_variables(density, block, failure, settings):
        opening = f"The conditional of {block.label} omits {' and '.join(omitted)}, on which the model's depends."
        found = Diagnosis(found.lines, found.causes or frozenset([Cause.VARIABLE_LEFT_OUT]))
    if others := {name: value for name, value in failure.point.items() if name not in block.names}:
        opening += f" The numbers below are given {described(others)}."
    return found.after(opening)


def _combined(diagnoses: Sequence[Diagnosis]) -> Diagnosis:
    """With several faulty blocks each keeps its own sentences, and the report names no one cause."""
    if len(diagnoses) == 1:
        return diagnoses[0]
    return Diagnosis([sentence for found in diagnoses for sentence in found.sentences])


def _describe_scope(
    comparison: Comparison, density: LogDensity, blocks: Sequence[Block], settings: Sequence[Setting]
) -> None:
    is_covered = {name: np.zeros(variable.size, dtype=bool) for name, variable in density.variables.items()}
    for block in blocks:
        for name, entries in block.covered(density).items():
            is_covered[name][entries] = True
    missing = [f"the rest of {name}" if found.any() else name for name, found in is_covered.items() if not found.all()]
    scope = comparison.scope
    scope.compared = "Each of your full conditionals was held against the model's log density."
    scope.claim = [block.describe(density, settings[0].point) for block in blocks] if settings else []
    scope.model = density.describe()
    scope.limits += [
        "The code that draws from the conditionals was not run. check_step tests that.",
        *limits_of(density),
    ]
    comparison.record["not_given"] = missing
    if missing:
        comparison.notes.append(f"No conditional was given for {', '.join(missing)}.")
