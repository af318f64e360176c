"""Independent entries, each of a univariate family that may be shifted or truncated."""

from collections.abc import Collection, Iterator
from contextlib import suppress
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from scipy import special

from analytic.inputs import Array, InputError
from compare.checks.gaps import UNDERFLOW
from compare.claims.adapters import as_law
from compare.claims.families.scalar import ScalarFamily, truncate
from compare.claims.families.table import FAMILIES
from compare.claims.laws import Generator, Mask, Parameters
from compare.claims.univariate import counts
from compare.densities.values import Indices
from compare.derivation.bounds import Bounds
from compare.derivation.confirming import Derived, confirm_law
from compare.derivation.peaks import Axes, Peaks, find_peaks
from compare.derivation.regression import MARGIN, Rounding, regress, require_resolved
from compare.derivation.slices import FARTHEST, NotDerived, Reason, Slice

_FEW_ENTRIES = 40  # Each of more than this many gets fewer points of its own, and shares the rest.
_PROBED_BEYOND = 3  # How many entries are tried past their bounds, where a support in two pieces would show.


class _Table(NamedTuple):
    """Each entry's log density along its own axis, with the axes (entry, point)."""

    values: Array
    heights: Array
    allowed: Array


@dataclass(frozen=True)
class _Candidate:
    """A family for (x − origin) / unit."""

    family: ScalarFamily
    origin: Array
    unit: Array
    covers: Mask
    """Which entries lie within its support."""
    is_cut: Mask
    """Which entries stop short of the ends of its support."""

    def rank(self, preferred: str) -> tuple[bool, bool, int, bool]:
        """The simplest comes first, since nested families tie."""
        is_cut = bool(self.is_cut.any())
        size = len(self.family.statistics(np.ones(1))) if self.family.statistics else 0
        is_named = preferred.removeprefix("Truncated") == self.family.name
        return preferred != "Truncated" * is_cut + self.family.name, not is_named, size, is_cut

    def fit(self, table: _Table) -> tuple[Parameters, Mask]:
        """The generator's arguments for each entry, and whether they fit it."""
        assert self.family.statistics is not None
        standard = (table.values - self.origin[:, None]) / self.unit[:, None]
        statistics = np.reshape(self.family.statistics(standard), (-1, *standard.shape))
        found = regress(np.moveaxis(statistics, 0, -1), table.heights - self.family.log_base(standard), table.allowed)
        fits = found.fits & self.covers
        if not fits.any():
            return {}, fits
        # A shape that rounding cannot tell from zero is an improper density, not a very vague one.
        for change in (0.0, *np.eye(len(statistics)), *-np.eye(len(statistics))):
            fits &= self._is_valid(self._arguments(found.natural + change * found.uncertainty))
        return self._arguments(found.natural), fits

    def _arguments(self, natural: Array) -> Parameters:
        given = {**self.family.from_natural(*natural.T), **self.family.fixed}
        arguments = {name: np.broadcast_to(value, self.origin.shape) for name, value in given.items()}
        arguments["loc"] = self.origin + self.unit * arguments.get("loc", 0.0)
        if not counts(self.family.generator):
            arguments["scale"] = self.unit * arguments.get("scale", 1.0)
        return arguments

    def _is_valid(self, arguments: Parameters) -> Mask:
        is_finite = np.isfinite(list(arguments.values())).all(axis=0)
        return np.asarray(is_finite & ~np.isnan(self.family.generator.support(**arguments)[0]))

    def distribution(self, arguments: Parameters, bounds: Bounds, picked: Indices) -> object:
        """The frozen distribution of the ``picked`` entries, in their shape."""
        own = {name: value[picked] for name, value in arguments.items() if name != "loc" or value[picked].any()}
        frozen = self.family.generator(**own | dict(self.family.fixed))
        return truncate(frozen, bounds.lower[picked], bounds.upper[picked]) if self.is_cut[picked].any() else frozen


def derive_scalars(
    part: Slice, bounds: Bounds, rng: Generator, preferred: str = "", excluded: Collection[str] = ()
) -> Derived:
    """Regress each entry's log density on each family's statistics, at points spread over its whole interval."""
    peaks = find_peaks(part, Axes(bounds, part.variable.is_discrete, part.precision))
    here = part.move_to(peaks.axes.value(peaks.centre))
    table = _tabulate(part, peaks, bounds, here, rng)
    remote = np.vstack([rng.permuted(peaks.spread(2, 4, rng, 0.5), axis=0), peaks.spread(2, 4, rng, 0.5)])
    for kept, trusted in _readings(part, bounds, table, here):
        if kept is bounds and not np.isfinite(part.height(remote)).all():
            continue  # The entries bound each other.
        candidates = [c for c in _candidates(part, bounds, kept) if c.family.name not in excluded]
        for distribution in _fitting(sorted(candidates, key=lambda c: c.rank(preferred)), trusted, kept, part):
            with suppress(NotDerived):
                return confirm_law(
                    part, as_law(distribution, ""), np.vstack([remote, _beyond(part, peaks, bounds)]), rng
                )
    raise NotDerived


def _tabulate(part: Slice, peaks: Peaks, bounds: Bounds, here: float, rng: Generator) -> _Table:
    axes, centre = peaks.axes, part.point
    if (np.abs(centre) >= FARTHEST).any():
        raise NotDerived(Reason.UNBOUNDED)
    values = peaks.spread(8, 12, rng) if part.size <= _FEW_ENTRIES else peaks.spread(3, 3, rng)
    heights = part.entrywise(values) - here

    far_out = np.minimum(1e3 * peaks.step, np.where(axes.is_logarithmic, 1.0, np.inf))
    near, far = axes.value(peaks.centre + peaks.step), axes.value(peaks.centre + far_out)
    width = np.maximum(np.abs(near - centre), part.precision * np.abs(centre))
    rounding = Rounding.measure(part.height, near, centre - near, far, part.arithmetic_precision)
    require_resolved(rounding.at_peak)
    if axes.is_discrete:
        log_factorials = special.gammaln(1 + np.abs(values))  # Terms of this size cancel in a count's density.
        return _Table(values.T, heights.T, rounding.allowed(np.abs(heights) + log_factorials).T)
    # The model rounds x itself too. A probability is rounded as 1 − p is, far from its peak.
    sizes = np.maximum(np.abs(values), np.where(bounds.upper == 1, np.minimum(1.0, 1e6 * np.abs(centre)), 0.0))
    distances = np.min([values - bounds.lower, bounds.upper - values, np.abs(values - centre) + width], axis=0)
    allowed = rounding.allowed(heights) + MARGIN * part.precision * sizes * (1 + np.abs(heights)) / distances
    return _Table(values.T, heights.T, allowed.T)


def _readings(part: Slice, bounds: Bounds, table: _Table, here: float) -> Iterator[tuple[Bounds, _Table]]:
    """The bounds as they were found; then with NaN for those so far down that they may be underflow."""
    yield bounds, table
    centre, ends = part.point, np.array(bounds)
    is_odd = np.isfinite(ends) & ~np.isin(ends, (0, 1))
    nearly = centre + 0.9 * (ends - centre)
    nearly = np.round(nearly) if part.variable.is_discrete else nearly
    is_deep = part.entrywise(np.where(is_odd, nearly, np.nan)) < here - UNDERFLOW
    if is_deep.any():
        least, most = np.where(is_deep, nearly, ends)[:, :, None]
        heights = np.where((least <= table.values) & (table.values <= most), table.heights, np.nan)
        yield Bounds(*np.where(is_deep, np.nan, ends)), table._replace(heights=heights)


def _candidates(part: Slice, bounds: Bounds, kept: Bounds) -> Iterator[_Candidate]:
    """Each family where it stands, and moved so that its support ends at the bounds."""
    lower, upper = bounds
    zero, one = np.zeros(part.size), np.ones(part.size)
    for family in FAMILIES:
        if not isinstance(family, ScalarFamily) or not family.statistics:
            continue
        if counts(family.generator) != part.variable.is_discrete:
            continue
        start, end = family.generator.a, family.generator.b
        if np.isinf(start):
            placements = [(part.point, one)]
        elif start > 0 and not part.variable.is_discrete:
            placements = [(zero, lower / start)]
        else:
            moved = (lower - start, (upper - lower) / (end - start) if np.isfinite(end) else one)
            is_moved = moved[0].any() or (moved[1] != 1).any()
            placements = [(zero, one), moved] if is_moved else [(zero, one)]
        for origin, unit in placements:
            least, most = (np.array(bounds) - origin) / unit
            covers = np.isfinite(origin + unit) & (unit > 0) & (least >= start) & (most <= end)
            is_cut = (~np.isnan(kept.lower) & (least > start)) | (~np.isnan(kept.upper) & (most < end))
            if covers.any():
                yield _Candidate(family, origin, unit, covers, is_cut)


def _fitting(candidates: list[_Candidate], table: _Table, kept: Bounds, part: Slice) -> Iterator[object]:
    """Distributions that fit every entry: of one family, or failing that a list with each entry's own."""
    bounds = Bounds(
        np.where(np.isnan(kept.lower), -np.inf, kept.lower), np.where(np.isnan(kept.upper), np.inf, kept.upper)
    )
    own: dict[int, tuple[_Candidate, Parameters]] = {}
    for candidate in candidates:
        arguments, fits = candidate.fit(table)
        if fits.all():
            with suppress(InputError):  # The truncated mass can be too little to compute.
                yield candidate.distribution(arguments, bounds, np.arange(part.size).reshape(part.variable.shape))
        else:
            own = {int(entry): (candidate, arguments) for entry in np.flatnonzero(fits)} | own
    if len(own) == part.size:
        with suppress(InputError):
            yield [own[i][0].distribution(own[i][1], bounds, np.array(i)) for i in range(part.size)]


def _beyond(part: Slice, peaks: Peaks, bounds: Bounds) -> Array:
    """Points with one entry past a bound or at its mirror image; or at zero, where a prior may have a spike."""
    centre = part.point
    values = [-centre, np.where((bounds.lower < 0) & (bounds.upper > 0), 0.0, np.nan)]
    for bound in bounds:
        values += [bound + factor * (bound - centre) for factor in (0.3, 2.0, 10.0)]
    moved = np.round(values) if peaks.axes.is_discrete else np.array(values)
    entries = np.unique(np.linspace(0, part.size - 1, _PROBED_BEYOND).astype(int))
    return np.vstack([np.where(np.arange(part.size) == entry, moved, centre) for entry in entries])
