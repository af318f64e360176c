"""The identity, as the last word on a derived result: at points that played no part in finding it."""

from typing import NamedTuple

import numpy as np

from analytic.inputs import Array
from compare.checks.gaps import FLOOR, TAIL_PRECISION, UNDERFLOW
from compare.claims.laws import Generator, KnownLaw, Mask
from compare.derivation.regression import MARGIN, measured_noise, require_resolved
from compare.derivation.slices import FARTHEST, Height, NotDerived, Slice

DRAWS = 10


class Derived(NamedTuple):
    """A confirmed distribution."""

    distribution: object
    """As a user receives it."""
    law: KnownLaw
    log_normaliser: float
    """The log of the integral of the slice."""


def confirm_law(part: Slice, law: KnownLaw, remote: Array, rng: Generator, distribution: object = None) -> Derived:
    """Confirm a law at its own draws and at the ``remote`` points, and move the slice to one of the draws."""
    draws = law.sample(DRAWS, rng)
    constant = confirm(part, law.logpdf, draws, remote, np.full(part.size, law.is_discrete))
    part.point = draws[0]
    return Derived(law.distribution if distribution is None else distribution, law, constant)


def confirm(part: Slice, claimed: Height, draws: Array, remote: Array, is_discrete: Mask) -> float:
    """The constant by which the model's log density exceeds the ``claimed`` one.

    Parameters
    ----------
    part
        The model.
    claimed
        The derived log density.
    draws
        Draws from that.
    remote
        Points far and wide, inside its support and outside.
    is_discrete
        Which entries cannot be moved a little.

    Raises
    ------
    NotDerived
        If there is no such constant, or rounding could hide that there is none.
    """
    sizes = np.abs(part.proposals)
    proposals = part.proposals[((sizes == 0) | ((sizes > 1 / FARTHEST) & (sizes < FARTHEST))).all(axis=1)]
    points = np.vstack([draws, remote[np.isfinite(remote).all(axis=1)], proposals])
    model, own, typical = part.height(points), claimed(points), slice(len(draws))
    gaps = model - own
    if not np.isfinite(gaps[typical]).all():
        raise NotDerived
    constant, level = float(np.median(gaps[typical])), np.median(own[typical])

    def noise_at(point: Array, direction: Array) -> float:
        step = np.where(is_discrete, 0.0, direction)
        return measured_noise(lambda rows: part.height(rows) - claimed(rows), point, step) if step.any() else 0.0

    # Halfway between two draws is well inside the support, however near its edge they are.
    half = (draws[1] - draws[0]) / 2 * (draws[0] == draws[1])[is_discrete].all()
    noise = max(noise_at(draws[0] + half, half), part.arithmetic_precision * float(np.abs(model[typical]).max()))
    require_resolved(noise)

    depths = level - np.fmax(own, model - constant)
    per_nat = max(TAIL_PRECISION, 10 * MARGIN * part.precision)
    allowed = FLOOR + MARGIN * noise * (1 + np.abs(depths)) + per_nat * np.abs(depths)
    is_compared = np.isfinite(gaps)
    is_one_sided = np.isfinite(model) != np.isfinite(own)
    # A draw from the prior can fall exactly on a bound, where either answer is right.
    is_one_sided[len(points) - len(proposals) :] &= np.isneginf(own[len(points) - len(proposals) :])
    if (depths[is_one_sided] < UNDERFLOW).any():
        raise NotDerived
    excess = np.where(is_compared, np.abs(gaps - constant) / allowed, 0.0)
    for index in np.argsort(-excess)[: (excess > 1).sum()]:
        # An ill-conditioned model rounds far worse in some directions than in others.
        point = points[index]
        local_noise = noise_at(point, np.clip(draws.mean(axis=0) - point, -np.abs(point), np.abs(point)))
        if abs(gaps[index] - constant) > allowed[index] + MARGIN * local_noise:
            raise NotDerived
        require_resolved(local_noise / (1 + abs(depths[index])))
    return constant
