"""Rough moments by importance sampling, for where a model has no known family."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np
from scipy import special

from analytic import Gaussian, StudentT
from analytic.inputs import Array
from compare.checks.gaps import Probe, evaluate
from compare.claims.claim import Claim, Values
from compare.densities.values import side_by_side, split
from compare.diagnosis.moments import Side, of_sample

_POINTS, _ATTEMPTS = 400, 8
_HEAVIEST = 0.04  # With one weight above this, moments rest on too few points.


class Estimate(NamedTuple):
    claimed: Side
    model: Side
    noise: float
    """The Monte Carlo error of their difference, in sds."""


class _Sample(NamedTuple):
    points: Array
    log_proposal: Array


class _Weighted(NamedTuple):
    sample: _Sample
    weights: Array

    @property
    def side(self) -> Side:
        return of_sample(self.sample.points, self.weights)


def estimate_moments(probed: Probe, rng: np.random.Generator) -> Estimate | None:
    """Both sides' moments, or None if the weights of either cannot be made even enough."""
    claim, names = probed.claim, list(probed.claim.shapes)

    def by_variable(points: Array) -> Values:
        return split(points, names, probed.points)

    if claim.is_bare:
        first = _around(of_sample(side_by_side(probed.points, names)[: probed.own]), rng)
    else:
        values = claim.sample(_POINTS, rng)
        first = _Sample(side_by_side(values, names), claim.logpdf(values))
    model = first and _adapted(lambda points: probed.density.log_joint(by_variable(points)), first, rng)
    if first is None or model is None:
        return None
    claimed: _Weighted | None = _Weighted(first, np.full(_POINTS, 1 / _POINTS))
    if claim.is_bare:
        claimed = _adapted(lambda points: evaluate(probed.density, claim, by_variable(points))[1], model.sample, rng)
    return claimed and _compared(claim, claimed, model)


def _adapted(log_density: Callable[[Array], Array], first: _Sample, rng: np.random.Generator) -> _Weighted | None:
    """Move the proposal towards the density until no weight is too heavy."""
    sample: _Sample | None = first
    found: _Weighted | None = None
    for _ in range(_ATTEMPTS):
        if sample is None:
            break
        with np.errstate(invalid="ignore"):
            log_weights = log_density(sample.points) - sample.log_proposal
        if np.isfinite(log_weights).sum() < 2 / _HEAVIEST:
            break
        log_weights[~np.isfinite(log_weights)] = -np.inf
        power = 1.0
        while special.softmax(power * log_weights).max() > _HEAVIEST:
            power /= 2
        weighted = _Weighted(sample, special.softmax(power * log_weights))
        if power == 1:
            if sample is first or found is not None:
                return weighted
            found = weighted  # It came from a proposal that was still on its way, so one more round is sharper.
        sample = _around(weighted.side, rng)
    return found


def _around(side: Side, rng: np.random.Generator) -> _Sample | None:
    """A wide t. It is factorised as correlations, because components may differ in size by many orders."""
    if not np.isfinite(side.cov).all() or not side.cov.diagonal().all():
        return None
    factor = side.sd[:, None] * Gaussian(mean=0 * side.mean, cov=2 * side.correlation).spread.factor
    proposal = StudentT(df=4, mean=np.zeros(factor.shape[1]), scale=np.eye(factor.shape[1]))
    white = proposal.sample(_POINTS, rng)
    return _Sample(side.mean + white @ factor.T, proposal.logpdf(white))


def _compared(claim: Claim, claimed: _Weighted, model: _Weighted) -> Estimate | None:
    """Put in the claim's exact moments. Where the same points gave both sides, their sampling error cancels."""
    own, other, is_shared = claimed.side, model.side, claimed.sample is model.sample
    noise = float(np.linalg.norm(claimed.weights - model.weights) if is_shared else np.hypot(own.noise, other.noise))
    known = claim.known_laws
    if len(known) < len(claim.shapes):
        return Estimate(own, other, noise)
    mean = np.concatenate([known[name].mean for name in claim.shapes])
    sd = np.concatenate([known[name].sd for name in claim.shapes])
    if not np.isfinite(sd).all() or not own.cov.diagonal().all():
        return None
    rescale = np.outer(sd / own.sd, sd / own.sd)
    if is_shared:
        other = Side(other.mean + mean - own.mean, other.cov * rescale, other.noise)
    return Estimate(Side(mean, own.cov * rescale), other, noise if is_shared else other.noise)
