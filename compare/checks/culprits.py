"""Which quantity a failed identity fails along, and what the two sides look like along it."""

import numpy as np

from analytic.inputs import Array
from compare.checks.gaps import Probe, evaluate
from compare.checks.outcome import Culprit, Profile
from compare.checks.points import spreads
from compare.densities.coordinates import Coordinates
from compare.densities.line_search import find_top
from compare.densities.log_density import LogDensity
from compare.densities.values import selected

_GRID = 121
_MOST_TRIED = 300  # Coordinates, moved one at a time.
_VISIBLE = 0.1  # A smaller gap between two curves of height one is lost in the width of their lines.


@np.errstate(all="ignore")
def culprit_of(probed: Probe, index: int) -> Culprit:
    """The entry that does most to part the two sides on the way to the point at ``index``, with its picture."""
    density = probed.density
    labels = [label for name in density.variables for label in probed.claim.labels(name)]
    coordinates = Coordinates(density.variables, probed.points)
    own, faulty = coordinates.of(selected(probed.points, slice(probed.own))), coordinates.of(probed.points)[index]
    if not np.isfinite(own).all() or not np.isfinite(faulty).all():  # The claim is off the model's surface.
        return Culprit(labels=(labels[0],))
    anchor, spread = own[0], np.maximum(spreads(own), coordinates.is_discrete)
    steps = np.where((faulty == anchor) & (index == 0), spread, faulty - anchor)
    tried = np.flatnonzero(steps)[:_MOST_TRIED]
    if not len(tried):
        return Culprit(labels=(labels[0],))
    moves = np.eye(len(anchor))[tried] * steps
    sizes = _gap_sizes(probed, coordinates, np.vstack([anchor, anchor + moves, faulty - moves, faulty]))
    # From the faulty point's side too, since a wrong correlation shows only when two entries have moved.
    axis = tried[np.maximum(sizes[0], sizes[1]).argmax()]
    base = anchor if sizes[0].max() >= sizes[1].max() / 3 else faulty
    ends = [*np.quantile(own[:, axis], [0.16, 0.84]) + np.array([-3, 3]) * spread[axis], faulty[axis]]
    ends += _models_top(density, coordinates, base, axis, spread[axis])
    # Each side's own range gets a grid too, so that a narrow peak is drawn beside a wide one.
    grid = np.unique([np.linspace(min(part), max(part), _GRID) for part in (ends, ends[:2], ends[-2:])])
    line = np.tile(base, (len(grid), 1))
    line[:, axis] = grid
    if coordinates.is_discrete[axis]:
        line[:, axis] = line[:, axis].round()
        line = np.unique(line, axis=0)
    points = coordinates.values(line)
    terms, claimed = evaluate(density, probed.claim, points)
    shown = np.flatnonzero(np.isfinite(terms.joint) | np.isfinite(claimed))
    if not len(shown):
        return Culprit(labels=(labels[0],))
    inside = slice(shown[0], shown[-1] + 1)
    entries = np.hstack([points[name] for name in density.variables])
    entry = int(np.nan_to_num(np.ptp(entries, axis=0)).argmax())
    x, is_curve = entries[inside, entry], not coordinates.is_discrete[axis]
    profile = _profile(x, labels[entry], terms.joint[inside], claimed[inside], is_curve)
    return Culprit(labels=(labels[entry],), profile=profile)


def _models_top(density: LogDensity, coordinates: Coordinates, base: Array, axis: int, spread: float) -> list[float]:
    """The range along one coordinate in which the model has its mass; empty if that is not found."""
    is_whole = bool(coordinates.is_discrete[axis])
    unit = 1.0 if is_whole else spread

    def height(steps: Array) -> Array:
        found = density.log_joint(coordinates.values(base + np.outer(steps, unit * (np.arange(len(base)) == axis))))
        return np.where(np.isfinite(found), found, -np.inf)

    here = float(height(np.zeros(1))[0])
    if not np.isfinite(here):
        return []
    top = find_top(height, here, is_whole, np.random.default_rng(0))
    middle = base[axis] + unit * top.steps.mean()
    return [middle - 4 * unit * top.half_width, middle + 4 * unit * top.half_width] if top.half_width < np.inf else []


def _gap_sizes(probed: Probe, coordinates: Coordinates, positions: Array) -> Array:
    """How far the gap changes from the first position to each of a first half, and from the last to a second."""
    terms, claimed = evaluate(probed.density, probed.claim, coordinates.values(positions))
    with np.errstate(invalid="ignore"):
        is_one_sided = np.isfinite(terms.joint) != np.isfinite(claimed)
        gaps = np.where(is_one_sided, 1e100, terms.joint - claimed)
    return np.nan_to_num(np.abs(gaps[1:-1].reshape(2, -1) - gaps[[0, -1], None]), posinf=0)


def _profile(x: Array, label: str, joint: Array, claimed: Array, is_curve: bool) -> Profile | None:
    logs = [np.where(np.isfinite(side), side, -np.inf) for side in (joint, claimed)]
    if not all(np.isfinite(side).any() for side in logs):
        return None
    model, claim = (np.exp(side - side.max()) for side in logs)
    held = "with everything else held fixed"
    if np.abs(model - claim).max() > _VISIBLE or (np.isfinite(logs[0]) != np.isfinite(logs[1])).any():
        y_label, series = "density, relative to its peak", {"the model": model, "the claim": claim}
        how = f"The two densities along {label}, {held}. They should coincide."
    else:
        with np.errstate(invalid="ignore"):
            gap = logs[1] - logs[0]
        y_label, series = (
            "claimed less the model's log density",
            {"the model": 0 * x, "the claim": gap - gap[logs[0].argmax()]},
        )
        how = f"The densities look alike, so this is their gap along {label}, {held}. It should be flat."
    return Profile(x=x, x_label=label, series=series, y_label=y_label, how_to_read=how, is_curve=is_curve)
