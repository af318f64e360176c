"""Explaining draws that reject a claim."""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np
from scipy import integrate, optimize, special, stats

from analytic import Gaussian
from analytic.inputs import Array
from compare.checks.draws import HANDED_IN, DrawsResult, compare_draws
from compare.checks.outcome import Status
from compare.claims.claim import Claim
from compare.claims.independent import IndependentLaw
from compare.claims.laws import KnownLaw
from compare.diagnosis.causes import Cause, Diagnosis, diagnosis
from compare.diagnosis.implied import Implied, describe, independence_hint
from compare.diagnosis.repairs import as_elliptical, repairs, student_ts, with_matrix

# Near the limit of detection many mistakes look alike, so none is named there.
_CLEAR_Z = 8.0
_STRICT = replace(HANDED_IN, false_alarm=0.02)


def explain_draws(result: DrawsResult, noise_sd: float | None = None) -> Diagnosis:
    if result.stuck:
        return diagnosis([], [Cause.STUCK_CHAIN])
    claim = result.claim
    flat = {name: value.reshape(value.shape[0] * value.shape[1], -1) for name, value in result.values.items()}

    def fits(repaired: Claim) -> bool:
        retried = compare_draws("", repaired, result.values, _STRICT)
        return retried.check.status is not Status.FAILED and bool(retried.bounds) and not retried.bad_chains

    lines, causes = list(_describe(result, flat)), set[Cause]()
    if not result.rejected or abs(result.rejected[0].z) >= _CLEAR_Z:
        causes = {cause for cause, repaired in repairs(claim, noise_sd) if fits(repaired)}
        causes |= {cause for cause, repaired in _tilted(claim) if fits(repaired)}
        causes |= {Cause.CORRELATIONS_DROPPED for repaired in _uncorrelated(claim) if fits(repaired)}
        if any(map(fits, _widened(claim, flat, noise_sd))):
            causes = {Cause.ONLY_THE_NOISE}
    if not causes and len(claim.known_laws) == len(claim.parts):
        for name, law in claim.known_laws.items():
            plain, fitted = _fitted(law, flat[name])
            if not any(fits(claim.replacing({name: rescaled})) for rescaled in plain):
                causes |= {cause for cause, repaired in fitted if fits(claim.replacing({name: repaired}))}
        if not causes and _only_dependence_fails(result):
            causes.add(Cause.CORRELATIONS_DROPPED)
    return diagnosis(lines + ([] if causes else independence_hint(claim)), causes)


def _describe(result: DrawsResult, flat: dict[str, Array]) -> Iterator[str]:
    claim = result.claim
    simulated = claim.sample(2000, np.random.default_rng(0))
    claimed, drawn = (np.hstack([values[name] for name in claim.parts]) for values in (simulated, flat))
    mean, sd = claimed.mean(axis=0), claimed.std(axis=0)
    start = 0
    for name in claim.parts:
        if (law := claim.known_laws.get(name)) and np.isfinite(law.sd).all():
            mean[start : start + law.size], sd[start : start + law.size] = law.mean, law.sd
        start += flat[name].shape[1]
    with np.errstate(all="ignore"):
        correlation = np.atleast_2d(np.corrcoef((claimed if claim.states_dependence else drawn).T))
    correlation = np.where(np.abs(correlation) > 0.07, correlation, 0.0)
    noise = result.check.measures.get("min_ess", len(drawn)) ** -0.5 + 0.02 * (len(claim.known_laws) < len(claim.parts))
    implied = Implied(mean, correlation * np.outer(sd, sd), drawn.mean(axis=0), np.atleast_2d(np.cov(drawn.T)), noise)
    strongest = result.rejected[0] if result.rejected else None
    if strongest and strongest.kind == "tails":
        yield f"The draws of {strongest.label} have {'lighter' if strongest.z > 0 else 'heavier'} tails than claimed."
    elif strongest and strongest.kind == "skew":
        yield f"The draws of {strongest.label} lean further {'right' if strongest.z > 0 else 'left'} than claimed."
    if not strongest or {s.kind for s in result.rejected} - {"tails", "skew"}:
        yield from describe(implied, [label for name in claim.parts for label in claim.labels(name)], "the draws have")


def _tilted(claim: Claim) -> Iterator[tuple[Cause, Claim]]:
    """What a sampler draws from when it forgets the Jacobian of a log or logit, or doubles the log density."""
    for name, law in claim.known_laws.items():
        if isinstance(law, IndependentLaw) and law.size == 1 and not law.is_discrete:
            low, high = law.quantiles(np.array([0.0, 1.0]))[:, 0]
            probabilities = special.ndtr(np.linspace(-7, 7, 2000))
            grid, first = np.unique(law.quantiles(probabilities)[:, 0], return_index=True)
            jacobian = (grid - low if np.isfinite(low) else 1.0) * (high - grid if np.isfinite(high) else 1.0)
            density = np.gradient(probabilities[first], grid)
            with np.errstate(all="ignore"):
                tilts = [(Cause.MISSING_JACOBIAN, 1 / jacobian)] if np.ndim(jacobian) else []
                tilts += [(Cause.FACTOR_OF_TWO, density), (Cause.FACTOR_OF_TWO, density**-0.5)]
            for cause, tilt in tilts:
                if np.isfinite(tilt).all():
                    mass = np.diff(integrate.cumulative_trapezoid(tilt, probabilities[first], initial=0))
                    yield cause, claim.replacing({name: stats.rv_histogram((mass, grid), density=False)})


def _uncorrelated(claim: Claim) -> Iterator[Claim]:
    """What a sampler draws from when it updates each component apart from the others."""
    for name, law in claim.known_laws.items():
        if law.size > 1 and isinstance(claimed := as_elliptical(law), Gaussian):
            yield claim.replacing({name: with_matrix(claimed, np.diag(claimed.spread.variance))})


def _widened(claim: Claim, flat: dict[str, Array], noise_sd: float | None) -> Iterator[Claim]:
    """Where a claim's spread is exactly the model's noise: its mean, with the wider spread of the draws."""
    for name, law in claim.known_laws.items():
        if noise_sd and np.allclose(law.sd, noise_sd, 1e-9, 0) and flat[name].var(axis=0).mean() > noise_sd**2:
            yield claim.replacing({name: Gaussian(mean=law.mean, cov=np.atleast_2d(np.cov(flat[name].T)))})


def _fitted(law: KnownLaw, draws: Array) -> tuple[list[object], list[tuple[Cause, object]]]:
    """Repairs with one fitted number, and the plain rescaling that must not explain the draws as well."""
    claimed = as_elliptical(law)
    if not isinstance(claimed, Gaussian) or not claimed.sd.all():
        return [], []
    variance = ((draws - claimed.mean) ** 2).mean(axis=0)
    plain: list[object] = [with_matrix(claimed, claimed.cov * np.mean(variance / claimed.sd**2))]
    fitted: list[tuple[Cause, object]] = []
    for form in (0, -1):
        best = optimize.minimize_scalar(
            lambda log_df, form=form: -student_ts(claimed, np.exp(log_df))[form].marginal_logpdf(draws).sum(),
            bounds=(0, 6),
        )
        fitted.append((Cause.GAUSSIAN_FOR_STUDENT_T, student_ts(claimed, np.exp(best.x))[form]))
    extra = np.average(variance - claimed.sd**2, weights=variance**-2.0)
    if law.size > 2 and extra > 0:
        fitted.append((Cause.NOISE_LEFT_OUT, claimed.plus_noise(np.sqrt(extra))))
    return plain, fitted


def _only_dependence_fails(result: DrawsResult) -> bool:
    """Whether the claim has independent parts, each of which is right on its own."""
    laws = list(result.claim.known_laws.values())
    spread = as_elliptical(laws[0])
    independent = len(laws) > 1 or (
        not np.triu(spread.spread.matrix, 1).any() if spread else isinstance(laws[0], IndependentLaw)
    )
    kinds = {statistic.kind for statistic in result.rejected if statistic.label != "all components"}
    return independent and kinds == {"correlation"}
