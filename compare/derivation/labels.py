"""Independent entries that each take a few whole values: labels, indicators, change points."""

import numpy as np
from scipy import stats

from analytic.inputs import Array
from compare.claims.adapters import as_law
from compare.claims.laws import Generator
from compare.claims.univariate import Categorical
from compare.derivation.confirming import Derived, confirm_law
from compare.derivation.slices import NotDerived, Reason, Slice

MAX_VALUES = 20_000
_MAX_CELLS = 500_000  # Values times entries.
_WIDEST_GAP = 16  # The longest run of impossible values that is looked past, for a few entries.
_FEW_ENTRIES = 8
_REMOTE = 16
_FAR_BELOW = 1e4  # In nats. From further below the mode, the log weights would lose digits.


def derive_labels(part: Slice, least: int, most: int, rng: Generator, preferred: str = "") -> Derived:
    """Evaluate every value of every entry, outwards from ``least`` to ``most`` for as long as any is possible."""
    if part.size > _FEW_ENTRIES:
        first, few = _enumerate(part.part(rng.choice(part.size, 2, replace=False)), least, most, _WIDEST_GAP)
        least, most = first, first + len(few) - 1
    first, heights = _enumerate(part, least, most, 1 if part.size > _FEW_ENTRIES else _WIDEST_GAP)
    if (heights.max(axis=0) - part.here()).sum() > _FAR_BELOW:
        part.move_to(first + heights.argmax(axis=0).astype(np.float64))
        first, heights = _enumerate(part, first, first + len(heights) - 1, 0)
    if part.size > 1 and (np.isfinite(heights).sum(axis=0) == 1).all():
        raise NotDerived  # No entry can move alone, as when they must keep their sum.
    labels = Categorical.from_log_weights(heights.T.reshape(*part.variable.shape, -1), first)
    law = as_law(labels, part.variable.name)
    # The law keeps probabilities that underflow, which SciPy's forms of it cannot.
    found = confirm_law(part, law, _remote(part, first, heights, rng), rng, _as_scipy(labels, preferred))
    return found._replace(law=as_law(found.distribution, part.variable.name))


def _enumerate(part: Slice, least: int, most: int, margin: int) -> tuple[int, Array]:
    """The least possible value, and the heights with the axes (value, entry)."""
    heights: dict[int, Array] = {}
    least, most = min(least, int(part.point.min())), max(most, int(part.point.max()))
    while True:
        if most - least >= MAX_VALUES or (most - least) * part.size > _MAX_CELLS:
            raise NotDerived(Reason.TOO_LARGE)
        wanted = [value for value in range(least - margin, most + margin + 1) if value not in heights]
        if not wanted:
            break
        # A value out of range can make a whole batch raise, so those are kept apart.
        for values in ([v for v in wanted if least <= v <= most], [v for v in wanted if not least <= v <= most]):
            heights |= zip(values, part.entrywise(np.outer(values, np.ones(part.size))), strict=True)
        possible = [value for value, row in heights.items() if np.isfinite(row).any()]
        least, most = min(possible), max(possible)
    return least, np.array([heights[value] for value in range(least, most + 1)])


def _remote(part: Slice, first: int, heights: Array, rng: Generator) -> Array:
    """Settings of all entries at random, and of pairs, among them those that no single move can reach."""
    chances = rng.random((_REMOTE, *heights.shape))
    each_possible = first + np.where(np.isfinite(heights), chances, -1).argmax(axis=1)
    pairs = np.tile(part.point, (_REMOTE * (part.size > 1), 1))
    for row in pairs:
        row[rng.choice(part.size, 2, replace=False)] += rng.choice([-1, 1], 2)
    alike = np.outer([first, first + len(heights) - 1], np.ones(part.size))
    return np.vstack([each_possible, pairs.clip(first, first + len(heights) - 1), alike])


def _as_scipy(labels: Categorical, preferred: str) -> object:
    """SciPy's own distribution, where it has one."""
    if set(labels.labels) <= {0, 1} and preferred != "Categorical":
        return stats.bernoulli(labels.pmf(1))
    if labels.probabilities.ndim == 1:
        return stats.rv_discrete(values=(labels.labels, labels.probabilities))()
    return labels
