"""Explaining a failed identity, or failed moments."""

from collections.abc import Iterator, Sequence

import numpy as np
from scipy import linalg, optimize

from analytic import Gaussian, InputError, StudentT
from analytic.inputs import Array
from compare.checks.identity import Probe
from compare.checks.moments import Moments
from compare.claims.claim import Claim
from compare.diagnosis.causes import Cause, Diagnosis, diagnosis
from compare.diagnosis.implied import Implied, describe, gaussian_fit, importance_fit, independence_hint
from compare.diagnosis.repairs import as_elliptical, elliptical_repairs, repairs, student_ts


def explain_identity(probed: Probe, rng: np.random.Generator, noise_sd: float | None = None) -> Diagnosis:
    claim = probed.claim
    if probed.fits(probed.claimed):
        return diagnosis([], [Cause.WRONG_SUPPORT])
    prior_sd = probed.density.normal_sds()[0]
    causes = set(_misweighed(probed, prior_sd, noise_sd))
    if claim.is_bare:
        return diagnosis(_powers(probed), causes)
    causes |= {cause for cause, repaired in repairs(claim, noise_sd) if _fits(probed, repaired)}
    gaussian = _as_gaussian(claim)
    implied = (gaussian_fit(probed, gaussian) if gaussian else None) or importance_fit(probed, rng)
    labels = [label for name in claim.shapes for label in claim.labels(name)]
    lines = list(describe(implied, labels, "the model has")) if implied else []
    if implied and implied.is_exact:
        causes |= {Cause.CORRELATIONS_DROPPED} if _dropped_correlations(implied) else set()
        lines += _rounding(implied)
    elif gaussian and len(claim.shapes) == 1 and _is_student_t(probed, gaussian):
        causes.add(Cause.GAUSSIAN_FOR_STUDENT_T)
    return diagnosis([*lines, *(() if causes else [*_powers(probed), *independence_hint(claim)])], causes)


def _fits(probed: Probe, repaired: Claim) -> bool:
    try:
        return probed.fits(repaired.logpdf(probed.points))
    except InputError:
        return False


def _misweighed(probed: Probe, prior_sd: float | None, noise_sd: float | None) -> Iterator[Cause]:
    """Mistakes that raise the prior or the likelihood to a wrong power, or lose a Jacobian."""
    prior, likelihood, change = probed.terms.prior, probed.terms.likelihood, probed.terms.change_of_variables
    sampler_jacobian = probed.density.sampler_jacobian(probed.points)
    with np.errstate(invalid="ignore"):
        joints = [
            (Cause.PRIOR_LEFT_OUT, likelihood + change),
            (Cause.PRIOR_LEFT_OUT, likelihood - sampler_jacobian),  # Flat on the log or logit scale.
            (Cause.PRIOR_COUNTED_TWICE, 2 * prior - change + likelihood),
            (Cause.DATA_LEFT_OUT, prior),
            (Cause.DATA_COUNTED_TWICE, prior + 2 * likelihood),
            (Cause.WRONG_SIGN, -prior - likelihood),
            (Cause.WRONG_SIGN, prior - likelihood),
            (Cause.WRONG_SIGN, likelihood - prior),
            (Cause.MISSING_JACOBIAN, prior + likelihood - change),
            (Cause.FACTOR_OF_TWO, 2 * (prior + likelihood)),
            (Cause.FACTOR_OF_TWO, (prior + likelihood) / 2),
        ]
        start = probed.density.start()
        if start.keys() == probed.points.keys():
            shifted = {name: value + start[name].ravel() for name, value in probed.points.items()}
            joints.append((Cause.PRIOR_MEAN_LEFT_OUT, probed.density.terms(shifted).prior + likelihood))
        # A Gaussian term with the variance v in place of s² is the right one to the power s²/v.
        for sd, term, rest in ((prior_sd, prior, likelihood), (noise_sd, likelihood, prior)):
            if sd:
                joints += [(Cause.SD_FOR_VARIANCE, rest + term * power) for power in (sd, sd**-2)]
                joints += [(Cause.PRECISION_FOR_COVARIANCE, rest + term * sd**4)]
    return (cause for cause, joint in joints if probed.fits(probed.claimed, joint))


def _powers(probed: Probe) -> Iterator[str]:
    """The claim as a power of the prior times a power of the likelihood, if it is one."""
    columns = np.column_stack([probed.terms.prior, probed.terms.likelihood, np.ones_like(probed.claimed)])
    usable = np.isfinite(columns).all(axis=1) & np.isfinite(probed.claimed)
    if usable.sum() >= 8:
        (a, b, _), _, rank, _ = np.linalg.lstsq(columns[usable], probed.claimed[usable])
        with np.errstate(invalid="ignore"):
            # In a family with two parameters, some pair of powers always fits.
            is_telling = np.isclose([a, b, a], [1, 1, b], 1e-6, 0).any()
            if rank == 3 and is_telling and probed.fits(probed.claimed, columns[:, :2] @ [a, b]):
                yield f"The claim is the prior to the power {a:.4g} times the likelihood to the power {b:.4g}."


def _as_gaussian(claim: Claim) -> Gaussian | None:
    parts = [as_elliptical(claim.known_laws[name]) if name in claim.known_laws else None for name in claim.shapes]
    gaussians = [part for part in parts if isinstance(part, Gaussian)]
    if len(gaussians) < len(parts):
        return None
    if len(gaussians) == 1:
        return gaussians[0]
    return Gaussian(
        mean=np.concatenate([g.mean for g in gaussians]), cov=linalg.block_diag(*(g.cov for g in gaussians))
    )


def _dropped_correlations(implied: Implied) -> bool:
    """The right mean, with the blocks of the right covariance or, as in mean field, of the right precision."""
    kept, sd = implied.claimed_cov != 0, np.sqrt(implied.cov.diagonal())

    def close(matrix: Array) -> bool:
        return bool(np.allclose(matrix / np.outer(sd, sd), implied.claimed_cov / np.outer(sd, sd), 1e-5, 1e-5))

    if kept.all() or not np.allclose((implied.claimed_mean - implied.mean) / sd, 0, atol=1e-5):
        return False
    return close(implied.cov * kept) or close(np.linalg.pinv(np.linalg.pinv(implied.cov) * kept))


def _rounding(implied: Implied) -> list[str]:
    sd = np.sqrt(implied.cov.diagonal())
    condition = np.linalg.cond(implied.cov / np.outer(sd, sd))
    gaps = (implied.claimed_mean - implied.mean) / sd, (implied.claimed_cov - implied.cov) / np.outer(sd, sd)
    error = max(np.abs(gap).max() for gap in gaps)
    if error > min(0.1, 1e3 * np.finfo(np.float64).eps * condition):
        return []
    return [
        f"Rounding could explain this: the covariance has condition number {condition:.0e}, at which an inverse or "
        "the normal equations lose that many digits. Solve by QR."
    ]


def _is_student_t(probed: Probe, claimed: Gaussian) -> bool:
    (name,) = probed.claim.shapes
    points, joint = probed.points[name], probed.terms.joint
    for form in (0, -1):

        def log_density(log_df: Array, form: int = form) -> Array:
            return student_ts(claimed, float(np.exp(log_df[0])))[form].logpdf(points)

        def gaps(log_df: Array) -> Array:
            return np.diff(np.nan_to_num(joint - log_density(log_df), posinf=1e6, neginf=-1e6)[: probed.own])

        best = optimize.least_squares(gaps, [2.5], bounds=(-2, 16), xtol=1e-14, ftol=1e-14, gtol=1e-14)
        if probed.fits(log_density(best.x)):
            return True
    return False


def explain_moments(
    claimed: Gaussian | StudentT,
    reference: Moments,
    labels: Sequence[str],
    noise_sd: float | None,
    source: str = "PyMC has",
) -> Diagnosis:
    implied = Implied(claimed.mean, claimed.spread.matrix, reference.mean, reference.matrix, 0.0)
    causes = {cause for cause, repaired in elliptical_repairs(claimed, noise_sd) if reference.fits(repaired)}
    if isinstance(claimed, Gaussian) and np.isfinite(reference.df):
        causes |= {Cause.GAUSSIAN_FOR_STUDENT_T for t in student_ts(claimed, reference.df) if reference.fits(t)}
    elif not causes and _dropped_correlations(implied):
        causes.add(Cause.CORRELATIONS_DROPPED)
    return diagnosis(describe(implied, labels, source), causes)
