"""What the model implies in place of a failed claim, found from its log density alone."""

from collections.abc import Iterator, Sequence
from itertools import combinations
from typing import NamedTuple

import numpy as np
from scipy import special

from analytic import Gaussian, StudentT
from analytic.inputs import Array
from compare.checks.identity import Probe
from compare.claims.claim import Claim, Values

_MAX_QUADRATIC = 40
_IMPORTANCE_POINTS = 400


class Implied(NamedTuple):
    """The claim's mean and covariance over all its components, and the model's."""

    claimed_mean: Array
    claimed_cov: Array
    mean: Array
    cov: Array
    noise: float
    """The Monte Carlo error of the comparison, in sds."""

    @property
    def is_exact(self) -> bool:
        return not self.noise


def joined(values: Values) -> Array:
    return np.hstack(list(values.values()))


def _split(claim: Claim, points: Array) -> Values:
    ends = np.cumsum([np.prod(shape, dtype=int) for shape in claim.shapes.values()])
    return dict(zip(claim.shapes, np.split(points, ends[:-1], axis=1), strict=True))


def gaussian_fit(probed: Probe, claimed: Gaussian) -> Implied | None:
    """The model's own Gaussian, if it is one: a quadratic through a stencil that also fits the probe's points."""
    factor, size = claimed.spread.factor, claimed.mean.size
    if factor.shape[1] != size or size > _MAX_QUADRATIC:
        return None
    axes, pairs = np.eye(size), list(combinations(range(size), 2))
    stencil = np.vstack([np.zeros(size), axes, -axes, *(axes[i] + axes[j] for i, j in pairs)])
    height = probed.density.terms(_split(probed.claim, claimed.mean + stencil @ factor.T)).joint
    if not np.isfinite(height).all():
        return None
    up, down, diagonal = np.split(height[1:] - height[0], [size, 2 * size])
    precision = np.diag(-(up + down))
    for (i, j), both in zip(pairs, diagonal, strict=True):
        precision[i, j] = precision[j, i] = up[i] + up[j] - both
    slope, white = (up - down) / 2, np.linalg.solve(factor, (joined(probed.points) - claimed.mean).T).T[: probed.own]
    predicted = height[0] + white @ slope - np.einsum("ni,ij,nj->n", white, precision, white) / 2
    if np.linalg.eigvalsh(precision)[0] <= 0 or not np.allclose(
        predicted, probed.terms.joint[: probed.own], 1e-7, 1e-5
    ):
        return None
    cov = np.linalg.inv(precision)
    return Implied(claimed.mean, claimed.cov, claimed.mean + factor @ cov @ slope, factor @ cov @ factor.T, 0.0)


def importance_fit(probed: Probe, rng: np.random.Generator) -> Implied | None:
    """Rough moments by importance sampling, moving the proposal until the weights are even enough."""
    claim, count = probed.claim, _IMPORTANCE_POINTS
    values = claim.sample(count, rng)
    points, log_proposal = joined({name: values[name] for name in claim.shapes}), claim.logpdf(values)
    start = points.mean(axis=0), np.atleast_2d(np.cov(points.T, ddof=0))
    known = claim.known_laws
    for attempt in range(8):
        log_weights = np.nan_to_num(probed.density.terms(_split(claim, points)).joint - log_proposal, nan=-np.inf)
        if log_weights.max() < -1e300:
            return None
        power = next((p for p in 0.5 ** np.arange(60) if special.softmax(p * log_weights).max() < 0.04), None)
        if power is None:
            return None
        weights = special.softmax(power * log_weights)
        mean, cov = weights @ points, np.atleast_2d(np.cov(points.T, aweights=weights, ddof=0))
        if power == 1:
            noise = max(1e-12, float(np.linalg.norm(weights - (attempt == 0) / count)))
            if known.keys() != claim.shapes.keys() or not all(np.isfinite(law.sd).all() for law in known.values()):
                return Implied(*start, mean, cov, noise)
            claimed = [np.concatenate([getattr(known[name], part) for name in claim.shapes]) for part in ("mean", "sd")]
            rescale = np.outer(*[claimed[1] / np.sqrt(start[1].diagonal())] * 2)
            if attempt == 0:  # The same points gave both sets of moments, so their sampling error cancels.
                mean, cov = mean + claimed[0] - start[0], cov * rescale
            return Implied(claimed[0], start[1] * rescale, mean, cov, noise)
        factor = Gaussian(mean=mean, cov=2 * cov).spread.factor
        proposal = StudentT(df=4, mean=np.zeros(factor.shape[1]), scale=np.eye(factor.shape[1]))
        white = proposal.sample(count, rng)
        points, log_proposal = mean + white @ factor.T, proposal.logpdf(white)
    return None


def describe(implied: Implied, labels: Sequence[str], source: str) -> Iterator[str]:
    """Where the claim is off, in which direction, by how much, and what ``source`` has instead."""
    claimed_mean, claimed_cov, mean, cov, noise = implied
    claimed_sd, sd = (np.sqrt(np.maximum(matrix.diagonal(), 1e-300)) for matrix in (claimed_cov, cov))
    shift, ratio = (claimed_mean - mean) / sd, claimed_sd / sd
    change = claimed_cov / np.outer(claimed_sd, claimed_sd) - cov / np.outer(sd, sd)
    np.fill_diagonal(change, 0.0)
    sizes = [float(np.nanmax(np.abs(part), initial=0.0)) for part in (shift, np.log(ratio), change)]
    shown = [size > max(min(max(sizes) / 5, 0.5), 3 * noise, 1e-9) for size in sizes]
    about = "" if implied.is_exact else "about "
    if shown[0]:
        j = int(np.nanargmax(np.abs(shift)))
        digits = int(np.clip(2 + np.log10(abs(mean[j] / (claimed_mean[j] - mean[j])) + 1), 3, 12))
        yield (
            f"The claimed mean of {labels[j]} is {abs(shift[j]):.2g} sd too {'high' if shift[j] > 0 else 'low'}: "
            f"{claimed_mean[j]:.{digits}g}, where {source} {about}{mean[j]:.{digits}g}."
        )
    if shown[1]:
        j = int(np.nanargmax(np.abs(np.log(ratio))))
        fold = max(ratio[j], 1 / ratio[j])
        amount = "far" if fold > 1e100 else f"{fold:.3g} times" if fold >= 2 else f"{100 * abs(ratio[j] - 1):.2g}%"
        yield (
            f"The claimed sd of {labels[j]} is {amount} too {'large' if ratio[j] > 1 else 'small'}: "
            f"{np.sqrt(claimed_cov[j, j]):.4g}, where {source} {about}{sd[j]:.4g}."
        )
    if shown[2] and (implied.is_exact or sizes[2] > 0.15):
        i, j = divmod(int(np.nanargmax(np.abs(change))), len(change))
        actual = cov[i, j] / sd[i] / sd[j]
        yield (
            f"The claimed correlation of {labels[i]} and {labels[j]} is {round(actual + change[i, j], 3) + 0:.3g}, "
            f"where {source} {about}{actual:.3g}."
        )


def independence_hint(claim: Claim) -> list[str]:
    if not claim.is_joint or len(claim.known_laws) < 2:
        return []
    names = " and ".join(claim.known_laws)
    return [
        f"The claim also says that {names} are independent. If you did not mean that, wrap it in compare.Marginals."
    ]
