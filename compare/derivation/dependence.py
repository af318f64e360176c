"""How variables depend on each other, and the confirmation of a chain that claims to capture that."""

from collections.abc import Iterator, Sequence
from itertools import combinations

import numpy as np
from scipy import sparse

from analytic.inputs import Array
from compare.claims.claim import Claim, Values
from compare.claims.laws import Generator, Space
from compare.densities.log_density import LogDensity
from compare.densities.values import joined, repeated, side_by_side, split
from compare.derivation.bounds import find_bounds
from compare.derivation.confirming import DRAWS, confirm
from compare.derivation.slices import NotDerived, Slice

_WEAKEST_LINK = 1e-7  # In nats.
_BOUNDED_ENTRIES = 60  # The bounds of this many entries are compared.
_REMOTE = 40
_LOG_SCALE_SPREAD, _MOST_SDS = 14.0, 1e3
_FACTORS = np.outer([1, -1], np.geomspace(1e-3, 1e3, 41)).reshape(-1, 1)


def independent_groups(density: LogDensity, names: Sequence[str], settings: Sequence[Values]) -> list[list[str]]:
    """Two variables are linked if the effect of moving one, from setting to setting, depends on the other."""
    linked, base = np.zeros((len(names), len(names)), dtype=bool), settings[0]
    for (i, first), (j, second) in combinations(enumerate(names), 2):
        moves = [(), (first,), (second,), (first, second)]
        corners = [base | {name: other[name] for name in moved} for other in settings[1:] for moved in moves]
        heights = density.log_joint(joined(*corners)).reshape(-1, len(moves))
        allowed = _WEAKEST_LINK + 1e3 * density.arithmetic_precision * np.abs(heights).max(axis=1)
        linked[i, j] = (np.abs(heights @ [1, -1, -1, 1]) > allowed).any()
    count, labels = sparse.csgraph.connected_components(linked, directed=False)
    return [[name for name, label in zip(names, labels, strict=True) if label == k] for k in range(count)]


def require_fixed_bounds(density: LogDensity, settings: Sequence[Values]) -> None:
    """Raise ``NotDerived`` if one variable bounds another, which a chain's own draws would not show."""
    for name, variable in density.variables.items():
        if variable.space is Space.BOX:
            entries = np.unique(np.linspace(0, variable.size - 1, _BOUNDED_ENTRIES).astype(int))
            bounds = [find_bounds(Slice.of(density, setting, [name]).part(entries)) for setting in settings]
            if not all(np.array_equal(other, bounds[0]) for other in bounds):
                raise NotDerived


def confirm_chain(density: LogDensity, claim: Claim, settings: Sequence[Values], rng: Generator) -> float:
    """The log evidence, if the claim is the posterior at its own draws and far from them. Else ``NotDerived``."""
    names = list(claim.parts)

    def claimed(rows: Array) -> Array:
        return claim.logpdf(split(rows, names, settings[0]))

    variables = [density.variables[name] for name in names]
    is_discrete = np.repeat([variable.is_discrete for variable in variables], [variable.size for variable in variables])
    remote = joined(_far_out(claim, rng), *settings, *_at_excluded_labels(density, claim, settings[0]))
    whole = Slice.of(density, settings[0], names)
    draws = side_by_side(claim.sample(DRAWS, rng), names)
    return confirm(whole, claimed, draws, side_by_side(remote, names), is_discrete)


def _far_out(claim: Claim, rng: Generator) -> Values:
    """Points with each scale far too large or small, and each Gaussian far out given that."""
    values: Values = {}
    for name, law in claim.laws(values):
        first, second = law.sample(_REMOTE, rng), law.sample(_REMOTE, rng)
        lengths = rng.uniform(-1, 1, (_REMOTE, 1))
        if claim.example(name).is_gaussian:
            first = first + (second - first) * _MOST_SDS ** np.abs(lengths)
        elif not law.is_discrete and law.space is not Space.SIMPLEX:
            stretched = first * np.exp(_LOG_SCALE_SPREAD * lengths)
            first = np.where(np.isfinite(law.logpdf(stretched))[:, None], stretched, first)
        values[name] = first
    return values


def _at_excluded_labels(density: LogDensity, claim: Claim, point: Values) -> Iterator[Values]:
    """A label that is impossible here may be possible elsewhere, so try it with the real variables rescaled."""
    reals = [name for name, each in density.variables.items() if each.space is Space.BOX and not each.is_discrete]
    for name, law in claim.known_laws.items():
        if law.is_discrete and reals:
            least, most = law.quantiles(np.array([1e-12, 1 - 1e-12]))[:, 0]
            for label in np.unique(np.linspace(least - 1, most + 1, _REMOTE).round()):
                moved = np.c_[label, point[name][:, 1:]]
                if law.logpdf(moved)[0] == -np.inf:
                    yield repeated(point | {name: moved}, len(_FACTORS)) | {n: point[n] * _FACTORS for n in reals}
