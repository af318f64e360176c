"""The named mistakes, each tried against a failed identity."""

from collections.abc import Iterator

import numpy as np
from scipy import optimize

from analytic import Gaussian, InputError
from analytic.inputs import Array
from compare.checks.gaps import Probe
from compare.claims.claim import Claim
from compare.diagnosis.causes import Cause
from compare.diagnosis.repairs import as_elliptical, repairs, student_ts


def causes_that_fit(probed: Probe, noise_sd: float | None) -> set[Cause]:
    """The mistakes which, made in the model or undone in the claim, make the two agree."""
    claim = probed.claim
    with np.errstate(invalid="ignore", over="ignore"):
        joints = [*_misweighed_whole(probed), *_misweighed_parts(probed, noise_sd)]
    causes = {cause for cause, joint in joints if fits_instead(probed, joint)}
    if causes & {Cause.PRIOR_LEFT_OUT, Cause.DATA_LEFT_OUT}:  # A term with a huge variance is as good as left out.
        causes -= {Cause.SD_FOR_VARIANCE, Cause.PRECISION_FOR_COVARIANCE}
    if claim.is_bare:
        return causes
    causes |= {cause for cause, repaired in repairs(claim, noise_sd) if _fits(probed, repaired)}
    only = as_elliptical(next(iter(claim.known_laws.values()))) if len(claim.shapes) == 1 else None
    if isinstance(only, Gaussian) and only.rank == only.mean.size and _is_student_t(probed, only):
        causes.add(Cause.GAUSSIAN_FOR_STUDENT_T)
    return causes


def fits_instead(probed: Probe, joint: Array) -> bool:
    """Whether the claim would pass against this log joint, on the model's own support."""
    return probed.fits(probed.claimed, np.where(np.isfinite(probed.terms.joint), joint, np.nan))


def _fits(probed: Probe, repaired: Claim) -> bool:
    try:
        return probed.fits(repaired.logpdf(probed.points))
    except InputError:
        return False


def _misweighed_whole(probed: Probe) -> Iterator[tuple[Cause, Array]]:
    joint = probed.terms.joint
    yield Cause.WRONG_SIGN, -joint
    yield Cause.FACTOR_OF_TWO, 2 * joint
    yield Cause.FACTOR_OF_TWO, joint / 2
    yield Cause.MISSING_JACOBIAN, joint - probed.terms.change_of_variables


def _misweighed_parts(probed: Probe, noise_sd: float | None) -> Iterator[tuple[Cause, Array]]:
    """The prior or the likelihood to a wrong power, where the model tells them apart."""
    density = probed.density
    prior, likelihood, change = probed.terms.prior, probed.terms.likelihood, probed.terms.change_of_variables
    finite = likelihood[np.isfinite(likelihood)]
    if (finite == finite[:1]).all():
        return
    yield Cause.PRIOR_LEFT_OUT, likelihood + change
    yield Cause.PRIOR_LEFT_OUT, likelihood - density.sampler_jacobian(probed.points)  # Flat on the log or logit scale.
    yield Cause.PRIOR_COUNTED_TWICE, 2 * prior - change + likelihood
    yield Cause.DATA_LEFT_OUT, prior
    yield Cause.DATA_COUNTED_TWICE, prior + 2 * likelihood
    yield Cause.WRONG_SIGN, prior - likelihood
    yield Cause.WRONG_SIGN, likelihood - prior
    start = density.start()
    shifted = {name: value + start[name] for name, value in probed.points.items()}
    yield Cause.PRIOR_MEAN_LEFT_OUT, density.terms(shifted).prior + likelihood
    # A Gaussian term with the variance v in place of s² is the right one to the power s²/v.
    for sd, term, rest in ((density.normal_sds()[0], prior, likelihood), (noise_sd, likelihood, prior)):
        if sd:
            yield Cause.SD_FOR_VARIANCE, rest + term * sd
            yield Cause.SD_FOR_VARIANCE, rest + term / sd**2
            yield Cause.PRECISION_FOR_COVARIANCE, rest + term * sd**4


def powers(probed: Probe) -> Iterator[str]:
    """The claim as a power of the prior times a power of the likelihood, if it is one."""
    columns = np.column_stack([probed.terms.prior, probed.terms.likelihood, np.ones_like(probed.claimed)])
    usable = np.isfinite(columns).all(axis=1) & np.isfinite(probed.claimed)
    if usable.sum() >= 8:
        (a, b, _), _, rank, _ = np.linalg.lstsq(columns[usable], probed.claimed[usable])
        with np.errstate(invalid="ignore"):
            # In a family with two parameters, some pair of powers always fits.
            is_telling = np.isclose([a, b, a], [1, 1, b], 1e-6, 0).any()
            if rank == 3 and is_telling and fits_instead(probed, columns[:, :2] @ [a, b]):
                yield f"The claim is the prior to the power {a:.4g} times the likelihood to the power {b:.4g}."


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
