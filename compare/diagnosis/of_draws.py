"""Explaining draws that reject a claim."""

import contextlib
from collections.abc import Iterator
from dataclasses import replace

import numpy as np
from scipy import integrate, optimize, special, stats

from analytic import Gaussian
from analytic.inputs import Array
from compare.checks.draws import HANDED_IN, DrawsResult, compare_draws
from compare.checks.outcome import Status
from compare.claims.claim import Claim, Values
from compare.claims.independent import IndependentLaw
from compare.claims.laws import KnownLaw
from compare.densities.values import side_by_side
from compare.diagnosis import moments
from compare.diagnosis.causes import Cause, Diagnosis, diagnosis
from compare.diagnosis.repairs import as_elliptical, repairs, student_ts, with_matrix

# Near the limit of detection many mistakes look alike, so none is named there.
_CLEAR_Z = 8.0
_STRICT = replace(HANDED_IN, false_alarm=0.02)
# A claim that is mended by taking noise away shows a sampler that left it out.
_IN_THE_SAMPLER = {Cause.NOISE_COUNTED_TWICE: Cause.NOISE_LEFT_OUT, Cause.NOISE_LEFT_OUT: Cause.NOISE_COUNTED_TWICE}


def explain_draws(result: DrawsResult, noise_sd: float | None = None, *, blames_sampler: bool = False) -> Diagnosis:
    """Say how draws and a claim differ, and which mistake would do that.

    Parameters
    ----------
    result
        A check that failed, or that found a stuck chain.
    noise_sd
        The model's one fixed noise sd, if it has one.
    blames_sampler
        Whether the sampler is under test, and the claim is the reference.
    """
    if result.stuck:
        return diagnosis([], [Cause.STUCK_CHAIN])
    claim = result.claim
    flat = {name: value.reshape(value.shape[0] * value.shape[1], -1) for name, value in result.values.items()}

    def fits(repaired: Claim) -> bool:
        retried = compare_draws("", repaired, result.values, _STRICT)
        return retried.check.status is not Status.FAILED and bool(retried.bounds) and not retried.bad_chains

    causes = set[Cause]()
    if not result.rejected or abs(result.rejected[0].z) >= _CLEAR_Z:
        causes = {cause for cause, repaired in repairs(claim, noise_sd) if fits(repaired)}
        if blames_sampler:
            causes = {_IN_THE_SAMPLER.get(cause, cause) for cause in causes}
        causes |= {cause for cause, repaired in (*_tilted(claim), *_misdrawn(claim)) if fits(repaired)}
        if not blames_sampler and any(map(fits, _widened(claim, flat, noise_sd))):
            causes = {Cause.ONLY_THE_NOISE}
    if not causes and len(claim.known_laws) == len(claim.parts):
        for name, law in claim.known_laws.items():
            plain, fitted = _fitted(law, flat[name])
            if not any(fits(claim.replacing({name: rescaled})) for rescaled in plain):
                causes |= {cause for cause, repaired in fitted if fits(claim.replacing({name: repaired}))}
        if not causes and _only_dependence_fails(result):
            causes.add(Cause.CORRELATIONS_DROPPED)
    lines = list(_describe(result, flat, blames_sampler)) or [_strongest(result)]
    return diagnosis(lines + ([] if causes else moments.independence_hint(claim)), causes)


def _describe(result: DrawsResult, flat: Values, blames_sampler: bool) -> Iterator[str]:
    claim, names = result.claim, list(result.claim.parts)
    kinds = [statistic.kind for statistic in result.rejected]
    if kinds and kinds[0] in ("tails", "skew"):
        yield _strongest(result)
    if kinds and set(kinds) <= {"tails", "skew"}:
        return
    drawn = moments.of_sample(side_by_side(flat, names))
    drawn = drawn._replace(noise=result.check.measures.get("min_ess", drawn.noise**-2) ** -0.5)
    claimed = moments.of_claim(claim, names, np.random.default_rng(0), count=2000)
    if not claim.states_dependence:
        claimed = claimed._replace(cov=drawn.correlation * np.outer(claimed.sd, claimed.sd))
    labels = [label for name in names for label in claim.labels(name)]
    if blames_sampler:
        yield from moments.describe(drawn, claimed, labels, moments.DRAWS_AGAINST_CLAIM)
    else:
        yield from moments.describe(claimed, drawn, labels, moments.CLAIM_AGAINST_DRAWS)


def _strongest(result: DrawsResult) -> str:
    """What the most significant statistic says, which plain moments may not show."""
    if not result.rejected:
        return "Some draws break a bound or a constraint of the claim. Look for a missing truncation or transform."
    kind, label, is_above = result.rejected[0].kind, result.rejected[0].label, result.rejected[0].z > 0
    findings = {
        "mean": ("lie lower", "lie higher"),
        "spread": ("vary less", "vary more"),
        "correlation": ("are less correlated", "are more correlated"),
        "skew": ("lean further left", "lean further right"),
        "tails": ("have heavier tails", "have lighter tails"),
    }
    return f"The draws of {label} {findings[kind][is_above]} than claimed."


def _tilted(claim: Claim) -> Iterator[tuple[Cause, Claim]]:
    """What a sampler draws from when it forgets the Jacobian of a log or logit, or doubles the log density."""
    for name, law in claim.known_laws.items():
        if not isinstance(law, IndependentLaw) or law.size > 1 or law.is_discrete:
            continue
        low, high = law.quantiles(np.array([0.0, 1.0]))[:, 0]
        probabilities = special.ndtr(np.linspace(-7, 7, 2000))
        grid, first = np.unique(law.quantiles(probabilities)[:, 0], return_index=True)
        with np.errstate(all="ignore"):
            density = np.gradient(probabilities[first], grid)
            tilts = [(Cause.FACTOR_OF_TWO, density), (Cause.FACTOR_OF_TWO, density**-0.5)]
            if distances := [np.abs(grid - end) for end in (low, high) if np.isfinite(end)]:
                tilts.append((Cause.MISSING_JACOBIAN, 1 / np.prod(distances, axis=0)))
        for cause, tilt in tilts:
            if np.isfinite(tilt).all() and np.isfinite(grid).all():
                mass = np.diff(integrate.cumulative_trapezoid(tilt, probabilities[first], initial=0))
                # SciPy takes a histogram's variance from raw moments, which cancel far from the origin.
                centre = grid[0] if abs(grid[0]) > 2 * np.ptp(grid) else 0.0
                yield cause, claim.replacing({name: stats.rv_histogram((mass, grid - centre), density=False)(centre)})


def _misdrawn(claim: Claim) -> Iterator[tuple[Cause, Claim]]:
    """What a sampler of a Gaussian draws from when it ignores the correlations, or transposes a Cholesky factor."""
    for name, law in claim.known_laws.items():
        claimed = as_elliptical(law)
        if not isinstance(claimed, Gaussian) or not np.triu(claimed.cov, 1).any():
            continue
        matrices = [(Cause.CORRELATIONS_DROPPED, np.diag(claimed.spread.variance))]
        with contextlib.suppress(np.linalg.LinAlgError):  # A singular covariance has no such factor.
            of_covariance = np.linalg.cholesky(claimed.cov)
            of_precision = np.linalg.inv(np.linalg.cholesky(np.linalg.inv(claimed.cov)))
            matrices += [(Cause.FACTOR_TRANSPOSED, root @ root.T) for root in (of_covariance.T, of_precision)]
        for cause, matrix in matrices:
            yield cause, claim.replacing({name: with_matrix(claimed, matrix)})


def _widened(claim: Claim, flat: Values, noise_sd: float | None) -> Iterator[Claim]:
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
    first, *others = result.claim.known_laws.values()
    elliptical = as_elliptical(first)
    is_diagonal = elliptical is not None and not np.triu(elliptical.spread.matrix, 1).any()
    independent = bool(others) or first.is_componentwise or is_diagonal
    kinds = {statistic.kind for statistic in result.rejected if statistic.series}
    return independent and kinds == {"correlation"}
