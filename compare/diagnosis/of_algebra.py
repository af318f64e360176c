"""Explaining a failed identity, or failed moments."""

from collections.abc import Sequence
from functools import partial
from itertools import islice

import numpy as np
from scipy import stats

from analytic import Gaussian, StudentT
from compare.checks.gaps import Probe, evaluate
from compare.checks.moments import Moments, degrees_of_freedom
from compare.claims.claim import Values
from compare.densities.log_density import LogDensity, Terms
from compare.densities.values import described, selected, side_by_side
from compare.derivation.joint import derive_chain
from compare.diagnosis import moments
from compare.diagnosis.causes import Cause, Diagnosis, diagnosis
from compare.diagnosis.importance import estimate_moments
from compare.diagnosis.moments import CLAIM_AGAINST_MODEL, Side, Wording
from compare.diagnosis.parameters import corrections
from compare.diagnosis.repairs import elliptical_repairs, student_ts
from compare.diagnosis.suspects import causes_that_fit, fits_instead, powers


def explain_identity(probed: Probe, rng: np.random.Generator, noise_sd: float | None = None) -> Diagnosis:
    """Say what the claim should be, how far off it is, and which mistake, in it or in the model, would do that.

    Parameters
    ----------
    probed
        A probe whose identity failed, of a posterior or of one conditional.
    rng
        The source of randomness.
    noise_sd
        The model's one fixed noise sd, if it has one.
    """
    found = _against_the_models_own(probed, rng)
    if probed.fits(probed.claimed):
        is_nan = (np.isnan(probed.claimed) & probed.refutes).any()
        return diagnosis([*found.lines, _largest_gap(probed)], [] if is_nan else [Cause.WRONG_SUPPORT])
    causes = found.causes | causes_that_fit(probed, noise_sd)
    lines = [*found.lines] or _by_importance_sampling(probed, rng) or [_largest_gap(probed)]
    rereadings = probed.density.rereadings(probed.points)
    in_the_model = [sentence for sentence, joint in rereadings if fits_instead(probed, joint)]
    if causes:
        return diagnosis([*lines, *in_the_model], causes)
    hints = [] if in_the_model else [*powers(probed), *moments.independence_hint(probed.claim)]
    return diagnosis([*in_the_model, *lines, *hints])


def _against_the_models_own(probed: Probe, rng: np.random.Generator) -> Diagnosis:
    """Empty unless the model's distribution can be derived."""
    claim = probed.claim
    own = derive_chain(probed.density, rng, like=claim)
    if own is None:
        return Diagnosis()
    if claim.is_bare and (recognised := derive_chain(_ClaimedDensity(probed), rng, like=own.claim)):
        claim = recognised.claim
    resolution = float(np.median(probed.gaps(probed.claimed, probed.terms.joint)[2][: probed.own]))
    lines = [] if claim.is_bare else corrections(claim, own.claim, probed.claim.labels, resolution, rng)
    if not lines:
        return Diagnosis([f"The model's own distribution is: {'; '.join(own.claim.describe())}."])
    names = list(probed.claim.shapes)
    if len(claim.known_laws) < len(names) or len(own.claim.known_laws) < len(names):
        return Diagnosis(lines)

    claimed, right = moments.of_claim(claim, names, rng), moments.of_claim(own.claim, names, rng)
    describe = partial(moments.describe, claimed, right, _labels(probed), CLAIM_AGAINST_MODEL)
    if not all(law.is_gaussian for side in (claim, own.claim) for law in side.known_laws.values()):
        return Diagnosis([*lines, *islice(describe(), 1)])  # One is enough to show how much it matters.
    lines += describe(with_values=False, is_correlation_exact=True)  # The values were given as its parameters.
    causes = [Cause.CORRELATIONS_DROPPED] if moments.drops_correlations(claimed, right) else []
    return diagnosis(lines + moments.rounding_hint(claimed, right), causes)


class _ClaimedDensity(LogDensity):
    """A claim that is a bare log density, as a model, so that its family can be read off too."""

    def __init__(self, probed: Probe) -> None:
        self._probed, self.variables = probed, probed.density.variables

    def terms(self, values: Values) -> Terms:
        claimed = evaluate(self._probed.density, self._probed.claim, values)[1]
        return Terms(claimed, np.zeros_like(claimed))

    def start(self) -> Values:
        return selected(self._probed.points, [0])


def _by_importance_sampling(probed: Probe, rng: np.random.Generator) -> list[str]:
    """Nothing where the sides match in the bulk: a few hundred points say little about their tails."""
    estimate = estimate_moments(probed, rng) if (probed.refutes & probed.is_own).any() else None
    if estimate is None:
        return []
    return list(
        moments.describe(estimate.claimed, estimate.model, _labels(probed), CLAIM_AGAINST_MODEL, noise=estimate.noise)
    )


def _labels(probed: Probe) -> list[str]:
    return [label for name in probed.claim.shapes for label in probed.claim.labels(name)]


def _largest_gap(probed: Probe) -> str:
    """Where the two sides part most. Every failed identity has such a point."""
    is_one_sided = probed.one_sided[1]
    if is_one_sided.any():
        index = int(is_one_sided.argmax())
        place = described(selected(probed.points, [index]))
        if np.isnan(probed.claimed[index]):
            return (
                f"The claim is NaN at {place}, where the model has mass. Look for a root or a log of a negative number."
            )
        has, lacks = ("model", "claim") if np.isneginf(probed.claimed[index]) else ("claim", "model")
        return f"The {has} has mass at {place}, and the {lacks} has none."
    gaps = probed.gaps(probed.claimed, probed.terms.joint)[1]
    candidates = np.flatnonzero(probed.is_own & np.isfinite(gaps))
    if not (probed.refutes & probed.is_own).any():
        candidates = np.r_[candidates, np.flatnonzero(probed.refutes)[:1]]
    points, gaps = side_by_side(probed.points, list(probed.claim.shapes))[candidates], gaps[candidates]
    # The component that the gap follows most closely, by its ranks or by their distance from the middle.
    ranks = stats.rankdata(points, axis=0) - (len(points) + 1) / 2
    follows = np.abs((gaps - gaps.mean()) @ np.array([ranks, 2 * np.abs(ranks)])).max(axis=0)
    label, (most, least) = _labels(probed)[follows.argmax()], points[[gaps.argmin(), gaps.argmax()], follows.argmax()]
    digits = max(4, moments.telling_digits(most, least))
    return (
        f"Beside the model, the claim favours a point with {label} = {most:.{digits}g} over one with "
        f"{label} = {least:.{digits}g}, by {np.ptp(gaps):.2g} in log density."
    )


def explain_moments(
    claimed: Gaussian | StudentT,
    reference: Moments,
    labels: Sequence[str],
    noise_sd: float | None,
    source: str = "PyMC has",
) -> Diagnosis:
    """Explain a mean and a covariance that are not the reference's. ``source`` introduces its numbers."""
    own, right = Side(claimed.mean, claimed.spread.matrix), Side(reference.mean, reference.matrix)
    causes = {cause for cause, repaired in elliptical_repairs(claimed, noise_sd) if reference.fits(repaired)}
    if isinstance(claimed, Gaussian) and np.isfinite(reference.df):
        causes |= {Cause.GAUSSIAN_FOR_STUDENT_T for t in student_ts(claimed, reference.df) if reference.fits(t)}
    elif not causes and moments.drops_correlations(own, right):
        causes.add(Cause.CORRELATIONS_DROPPED)
    lines = list(moments.describe(own, right, labels, Wording("The claimed", source), is_correlation_exact=True))
    freedom = degrees_of_freedom(claimed)
    if not np.isclose(freedom, reference.df, rtol=1e-9, atol=0):
        lines.append(f"The claim has {freedom:g} degrees of freedom, where {source} {reference.df:g}.")
    return diagnosis(lines or ["The claim's sds are not the roots of its own variances."], causes)
