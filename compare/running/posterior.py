"""The check of anyone's own derivation."""

from collections.abc import Iterator, Mapping, Sequence
from itertools import combinations

import numpy as np
from numpy.typing import ArrayLike

from analytic.inputs import InputError, finite, refuse_unknown
from compare.checks.outcome import Outcome, Status
from compare.checks.protocol import Check
from compare.checks.tolerance import MAX_DRAWS, SAMPLED_HERE, SamplerName, Sampling, Tolerance, chosen
from compare.claims.claim import Claim, Marginals, claimed_names
from compare.claims.laws import Space
from compare.densities.adapters import ModelLike, as_log_density
from compare.densities.log_density import LogDensity, NotOneToOne
from compare.densities.variables import claim_about
from compare.report.report import Report
from compare.running.algebra import add_identity, limits_of
from compare.running.comparison import Comparison
from compare.running.draws import judge_handed_in
from compare.running.sequential import add_sampled
from compare.tables.columns import evenly_spaced
from compare.tables.draws import Draws, as_draws

_MOST_SPARE = 6  # Every subset of the claimed Deterministics is tried, so not of more than this many.
_DRAWS_TRIED = 200
_STRAY_SHARE = 0.05  # Fewer could be draws that were rounded onto a bound when they were stored.


def check_posterior(
    claim: object,
    model: ModelLike,
    *,
    log_evidence: float | None = None,
    sample: bool = True,
    draws: object = None,
    start: Mapping[str, ArrayLike] | None = None,
    checks: Sequence[Check] = (),
    seed: int = 0,
    sampler: SamplerName = "nutpie",
    max_draws: int = MAX_DRAWS,
    tolerance: Tolerance | None = None,
    title: str = "A claimed posterior against its model",
) -> Report:
    """Whether a claim is the posterior of a model.

    The identity tests it without sampling: log p(θ, y) − log q(θ) must be one constant. Then draws test it.

    Parameters
    ----------
    claim
        q. A dict from free variables or Deterministics to distributions, or to functions of other claimed variables
        that return one; their product is the claimed joint. A log density, up to a constant, works too.
    model
        p. A PyMC model, or a function that takes the variables by keyword and returns the log joint.
    log_evidence
        log p(y), if that is claimed too.
    sample
        Whether to run NUTS as well. It applies to a PyMC model without discrete variables.
    draws
        Your own draws, in any form that ``check_draws`` takes, to be judged in place of NUTS.
    start
        Values inside the support for some of the variables. For a function they also give the shapes that the
        claim does not.
    checks
        Further checks of your own, each a function of the claim, the model and the draws.
    seed
        It fixes every random choice.
    sampler, max_draws
        Which NUTS to run, and the most draws to take.
    tolerance
        The largest errors that "agree" on draws may hide.
    title
        The report's.

    Returns
    -------
    Report
        True only if the verdict is "agree".

    Raises
    ------
    InputError
        If the claim, the draws or ``start`` do not fit the model's variables.

    Examples
    --------
    >>> import numpy as np
    >>> from scipy import stats
    >>> def log_joint(p):
    ...     return stats.beta.logpdf(p, 2, 2) + stats.binom.logpmf(5, 16, p)
    >>> print(check_posterior({"p": stats.beta(7, 13)}, log_joint).verdict)
    agree
    >>> print(check_posterior({"p": stats.beta(7, 12)}, log_joint).verdict)
    disagree
    """
    sampling = Sampling(seed=seed, sampler=sampler, max_draws=max_draws, tolerance=chosen(tolerance, SAMPLED_HERE))
    evidence = None if log_evidence is None else float(finite(log_evidence, "log_evidence"))
    density = as_log_density(model, start, claim)
    parsed = _parsed(claim, density)
    names = list(parsed.shapes)
    handed_in = None if draws is None else as_draws(draws, names)
    comparison = Comparison(sampling)
    comparison.noise_sd = density.normal_sds()[1]
    proven = _add_identity(comparison, density, parsed, evidence)
    untested = [name for name in names if name not in proven]
    # A Deterministic beside the variables that determine it can only be meant as a marginal.
    judged = parsed.about(names, Marginals) if proven and untested and not parsed.is_bare else parsed
    if handed_in is not None and parsed.is_bare:
        comparison.add(_against_a_bare_density(parsed, density, handed_in))
    elif handed_in is not None:
        judge_handed_in(comparison, judged, handed_in, tolerance, proven=not untested)
    elif obstacle := _why_not_sampled(density, parsed, sample):
        if untested:
            comparison.leave_open("Draws", f"Only draws can test {', '.join(untested)}. {obstacle}")
        else:
            comparison.skip("Draws", obstacle)
    else:
        from mcmc.sampling import Sampler

        nuts = Sampler(density.pymc_model, sampler, [name for name in names if name in density.deterministics])
        add_sampled(comparison, {"Draws": judged}, nuts, proven=[] if untested else ["Draws"])
    for check in checks:
        comparison.add(check(parsed, density, comparison.results[0].values if comparison.results else None))
    _describe_scope(comparison, density, parsed, proven)
    return comparison.report(title)


def _parsed(claim: object, density: LogDensity) -> Claim:
    names = claimed_names(claim, list(density.variables))
    refuse_unknown(names, [*density.variables, *density.deterministics], "The model has no variable")
    return claim_about(claim, [density.variable(name) for name in names])


def _add_identity(comparison: Comparison, density: LogDensity, claim: Claim, log_evidence: float | None) -> list[str]:
    """Test the claim, or the largest part of it that is a whole joint. Returns the variables tested."""
    reasons = []
    for part in _parts(claim, density):
        try:
            if not part.states_dependence:
                raise NotOneToOne("Marginals do not determine the joint density.")
            view = density.in_terms_of(list(part.shapes), comparison.rng)
        except NotOneToOne as reason:
            reasons.append(str(reason))
        else:
            add_identity(comparison, view, part, log_evidence)
            return list(part.shapes)
    comparison.skip("Identity", reasons[0])
    if log_evidence is not None:
        reason_why = "Only the identity can test it. Claim every free variable, or drop log_evidence."
        comparison.leave_open("Evidence", reason_why)
    return []


def _parts(claim: Claim, density: LogDensity) -> Iterator[Claim]:
    """The claim, and then the claim without more and more of its Deterministics."""
    yield claim
    derived = [name for name in claim.shapes if name in density.deterministics]
    spare = [] if claim.is_bare or len(derived) > _MOST_SPARE else derived
    for dropped in (some for count in range(1, len(spare) + 1) for some in combinations(spare, count)):
        names = [name for name in claim.shapes if name not in dropped]
        if names and not any(set(claim.parts[name].parents) & set(dropped) for name in names):
            yield claim.about(names)


def _why_not_sampled(density: LogDensity, claim: Claim, is_wanted: bool) -> str | None:
    if claim.is_bare:
        return "A bare log density has no distribution function to hold draws against."
    if density.pymc_model is None:
        return "NUTS needs a PyMC model. Pass draws= of your own."
    if discrete := [name for name, variable in density.variables.items() if variable.is_discrete]:
        return f"NUTS cannot sample {', '.join(discrete)}, which is discrete. Pass draws= of your own."
    return None if is_wanted else "Sampling was switched off."


def _against_a_bare_density(claim: Claim, density: LogDensity, draws: Draws) -> Outcome:
    """A log density can rule draws out, but it cannot vouch for them."""
    values = {}
    for name, shape in claim.shapes.items():
        found = draws.values[name]
        if found.shape[2:] != shape or found.ndim < 2:
            raise InputError(f'"{name}" has shape {shape}, but its draws (chain, draw, ...) have shape {found.shape}.')
        flat = found.reshape(found.shape[0] * found.shape[1], -1)
        values[name] = flat[evenly_spaced(len(flat), _DRAWS_TRIED)].astype(np.float64)
    if values.keys() == density.variables.keys() and all(v.space is Space.BOX for v in density.variables.values()):
        is_stray = np.isneginf(density.log_joint(values))
        if is_stray.mean() > _STRAY_SHARE:
            summary = f"{is_stray.mean():.0%} of the draws lie where the model has no mass."
            return Outcome(name="Draws", status=Status.FAILED, summary=summary)
    summary = (
        "The draws were not judged: a bare log density has no distribution function to hold them against. "
        "Claim a distribution, or test the sampler with check_step or check_calibration."
    )
    return Outcome(name="Draws", status=Status.INCONCLUSIVE, summary=summary)


def _describe_scope(comparison: Comparison, density: LogDensity, claim: Claim, proven: Sequence[str]) -> None:
    scope, grounds = comparison.scope, []
    if proven:
        grounds.append("the model's log density")
    if comparison.results:
        grounds.append(
            "draws from NUTS on that model" if "runs" in comparison.sampling_record else "the draws handed in"
        )
    scope.compared = (
        f"Your claim about {', '.join(claim.shapes)} was held against {' and '.join(grounds) or 'nothing'}."
    )
    scope.claim, scope.model = claim.describe(), density.describe()
    scope.limits += limits_of(density)
    if not proven and (others := [name for name in density.variables if name not in claim.shapes]):
        scope.limits.append(f"Nothing was claimed about {', '.join(others)}.")
