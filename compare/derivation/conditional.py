"""One variable's distribution, with all the others held fixed."""

import numpy as np

from compare.claims.laws import Generator, Space
from compare.derivation.bounds import find_bounds
from compare.derivation.confirming import Derived
from compare.derivation.gaussian import MAX_ENTRIES, derive_gaussian, derive_singular_gaussian
from compare.derivation.labels import MAX_VALUES, derive_labels
from compare.derivation.scalars import derive_scalars
from compare.derivation.slices import NotDerived, Reason, Slice
from compare.derivation.surfaces import derive_on_surface

_FEW_ENTRIES = 4


def derive_slice(part: Slice, rng: Generator, preferred: str = "") -> Derived:
    """The confirmed distribution of a slice, which is left standing at a draw from it, or else near its peak.

    Parameters
    ----------
    part
        The log joint as a function of the variable.
    rng
        It chooses the points.
    preferred
        The name of the family to try first. Otherwise the simplest that fits is taken.

    Raises
    ------
    NotDerived
        If no family is confirmed.
    """
    with np.errstate(all="ignore"):
        if part.variable.space in (Space.SIMPLEX, Space.POSITIVE_DEFINITE):
            return derive_on_surface(part, rng, preferred)
        if part.variable.space is Space.OTHER_SURFACE:
            if part.variable.is_discrete:
                raise NotDerived
            return derive_singular_gaussian(part, rng)
        if part.variable.is_discrete:
            return _derive_whole_numbers(part, rng, preferred)
        return _derive_real_numbers(part, rng, preferred)


def _derive_real_numbers(part: Slice, rng: Generator, preferred: str) -> Derived:
    bounds = find_bounds(part)
    if bounds.is_unbounded and (1 < part.size <= MAX_ENTRIES or preferred == "MvNormal"):
        try:
            return derive_gaussian(part, rng, preferred)
        except NotDerived as failure:
            if failure.reason is not Reason.NO_FAMILY:
                raise
    return derive_scalars(part, bounds, rng, preferred)


def _derive_whole_numbers(part: Slice, rng: Generator, preferred: str) -> Derived:
    lower, upper = find_bounds(part.part(np.arange(min(part.size, _FEW_ENTRIES))))
    if upper.max() - lower.min() < MAX_VALUES:
        return derive_labels(part, int(lower.min()), int(upper.max()), rng, preferred)
    # An indicator's formula is linear in it, so without its bounds it looks geometric.
    excluded = ["Geometric"] if part.may_be_indicator else []
    try:
        return derive_scalars(part, find_bounds(part), rng, preferred, excluded)
    except NotDerived:
        if np.isfinite(upper - lower).all():
            raise NotDerived(Reason.TOO_LARGE) from None
        raise
