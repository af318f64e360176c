"""Looking for a point at which a claim and a model part."""

from dataclasses import replace

import numpy as np

from analytic.inputs import Array
from compare.checks import points
from compare.checks.gaps import FEWEST_POINTS, UNDERFLOW, Probe, evaluate
from compare.claims.claim import Claim, Values
from compare.claims.laws import Mask, Space
from compare.densities.charts import Unchanged
from compare.densities.coordinates import Coordinates
from compare.densities.exploring import explore
from compare.densities.log_density import LogDensity, Terms, View
from compare.densities.values import count_points, joined, selected

_OWN, _TAIL_PAIRS, _STEPS = 24, 12, 200
_QUICK_OWN, _QUICK_TAIL_PAIRS, _QUICK_STEPS = 8, 2, 8
_NOISE_POINTS = 8
_EXTREME = 1e60  # A vague prior's draws underflow or overflow, and the identity holds at any other value too.
_LEADS = 3
_LARGEST_CLIMB = 30  # In coordinates.


@np.errstate(all="ignore")  # Many points are impossible on purpose.
def probe(
    density: LogDensity, claim: Claim, rng: np.random.Generator, near: Values | None = None, *, quick: bool = False
) -> Probe:
    """Evaluate both sides in the posterior, in its tails, at its bounds and far from it.

    Parameters
    ----------
    density, claim
        They must have the same variables.
    rng
        The source of the points.
    near
        Points in the posterior, for a claim that is only a log density. Without them the posterior is searched for.
    quick
        Whether to keep to a few points in the bulk and the tails.
    """
    found = _in_the_posterior(density, claim, rng, near, _QUICK_OWN if quick else _OWN)
    if found.own < FEWEST_POINTS:
        return found
    coordinates = Coordinates(density.variables, found.points)
    own = coordinates.of(found.points)
    own = own[np.isfinite(own).all(axis=1)]
    if len(own) < FEWEST_POINTS:  # The claim's draws are off the model's surface.
        return found
    further = [points.tails(own, _QUICK_TAIL_PAIRS if quick else _TAIL_PAIRS, rng)]
    further.append(points.neighbours(own, coordinates, _QUICK_STEPS if quick else _STEPS, rng))
    if not quick:
        claimed = (lambda at: evaluate(density, claim, at)[1]) if claim.is_bare else claim.logpdf
        stated = _stated_bounds(found, coordinates)
        further.append(points.edges(claimed, stated, own, coordinates, density.precision, rng))
        further.append(points.far_and_wide(own, coordinates.of(density.prior_draws()), rng))
    found = _with_noise(found.plus(coordinates.values(np.vstack(further))), rng)
    if not found.refutes.any():
        found = _with_steady_gaps(found, coordinates, rng)
    if not found.refutes.any():
        found = _follow_leads(found, coordinates, rng)
    # A diagnosis tries other claims on the same points, so it needs the noise at all of them.
    return found.with_noise_at(np.arange(len(found.claimed)), rng) if found.refutes.any() else found


def _in_the_posterior(
    density: LogDensity, claim: Claim, rng: np.random.Generator, near: Values | None, count: int
) -> Probe:
    is_settled = True
    if near is not None:
        own = near
    elif claim.is_bare:
        own, _, is_settled = explore(density, count, rng)
        if not count_points(own):  # The model's density may underflow everywhere but where the claim leads.
            own, _, is_settled = explore(
                density, count, rng, explore(_Claimed(density, claim, False), count, rng).points
            )
        own = _tamed(density, own, rng)
    else:
        own = _drawn(density, claim, count, rng)
    own = {name: own[name] for name in density.variables}
    terms, claimed = evaluate(density, claim, own)
    count = len(claimed)
    found = Probe(density, claim, own, terms, claimed, np.full(count, np.nan), count, is_settled)
    usable = np.flatnonzero(np.isfinite(terms.joint) & np.isfinite(claimed))
    if not len(usable):
        return found
    anchor = usable[np.argsort(terms.joint[usable])[len(usable) * 2 // 3]]
    found = found.only(np.r_[anchor, np.delete(np.arange(count), anchor)])
    return found.with_noise_at(np.arange(min(count, _NOISE_POINTS)), rng)


def _tamed(density: LogDensity, own: Values, rng: np.random.Generator) -> Values:
    """The points with their largest and smallest entries brought within the range where arithmetic is exact."""
    tamed = {name: value.clip(-_EXTREME, _EXTREME) for name, value in own.items()}
    for name, value in tamed.items():
        if not density.variables[name].is_discrete and (value >= 0).all() and value.any():
            is_tiny = (value < 1 / _EXTREME) & (density.variables[name].space is not Space.POSITIVE_DEFINITE)
            value[is_tiny] = rng.uniform(1, 2, is_tiny.sum()) / _EXTREME
    return tamed


def _drawn(density: LogDensity, claim: Claim, count: int, rng: np.random.Generator) -> Values:
    """Draws from the claim. Those that rounding has put on a bound, as a vague prior's often are, move inwards."""
    own = _tamed(density, claim.sample(count, rng), rng)
    with np.errstate(all="ignore"):
        is_on_bound = ~np.isfinite(claim.logpdf(own))
        is_on_bound |= np.any(
            [((v > 1 - 1e-9) & (v < 1) & (np.ptp(v, axis=0) > 1e-6)).any(axis=1) for v in own.values()], axis=0
        )
    if not is_on_bound.any():
        return own
    inside, share = density.start(), 10 ** rng.uniform(-4, -1, (count, 1))
    nearer = {
        name: value if density.variables[name].is_discrete else value + share * (inside[name] - value)
        for name, value in own.items()
    }
    is_moved = is_on_bound & np.isfinite(claim.logpdf(nearer))
    return {name: np.where(is_moved[:, None], nearer[name], value) for name, value in own.items()}


def _stated_bounds(found: Probe, coordinates: Coordinates) -> Array:
    """Each coordinate's lower and upper bound, or NaN."""
    bounds = np.full((2, coordinates.size), np.nan)
    for name, variable in found.density.variables.items():
        if isinstance(variable.chart, Unchanged) and name in found.claim.known_laws:
            bounds[:, coordinates.columns[name]] = found.claim.known_laws[name].bounds()
    return bounds


def _with_noise(found: Probe, rng: np.random.Generator) -> Probe:
    """Measure the noise at each point that would otherwise refute the claim."""
    suspects = np.flatnonzero(found.mismatches(found.claimed, found.terms.joint)[1])
    return found.with_noise_at(suspects, rng) if len(suspects) else found


def _with_steady_gaps(found: Probe, coordinates: Coordinates, rng: np.random.Generator) -> Probe:
    """Tell a slip from lost digits in the far tails. A rounding error is a sawtooth, which changes sign nearby."""
    differs, gaps = (
        found.mismatches(found.claimed, found.terms.joint)[0],
        found.gaps(found.claimed, found.terms.joint)[1],
    )
    depths = np.fmax(found.depths(found.terms.joint), found.depths(found.claimed))
    suspects = np.flatnonzero(differs & (depths < UNDERFLOW))
    if not len(suspects):
        return found
    positions, steady = coordinates.of(found.points), []
    for index in suspects[np.argsort(-np.abs(gaps[suspects]))[:_LEADS]]:
        step = positions[index] - positions[0]
        if not step[coordinates.is_discrete].any():
            shares = np.outer([-1, 1], np.geomspace(1e-9, 0.2, 24)).ravel() * rng.uniform(0.5, 1, 48)
            nearby = found.with_points(coordinates.values(positions[index] + np.outer(shares, step)))
            around = nearby.gaps(nearby.claimed, nearby.terms.joint)[1][found.own :]
            steady += [int(index)] if (around * gaps[index] > 0).all() else []
    return _with_noise(replace(found, steady=tuple(steady)), rng)


def _follow_leads(found: Probe, coordinates: Coordinates, rng: np.random.Generator) -> Probe:
    """A difference where neither side has mass may be underflow, or the foot of a hill that only one side has."""
    depths = np.fmin(found.depths(found.terms.joint), found.depths(found.claimed))
    leads = np.flatnonzero(found.differs)
    for lead in leads[np.argsort(depths[leads])[:_LEADS]]:
        point = selected(found.points, [lead])
        more = [nearest_difference(found, point, coordinates, rng)]
        if coordinates.size <= _LARGEST_CLIMB:
            is_model_higher = not found.depths(found.claimed)[lead] < found.depths(found.terms.joint)[lead]
            side = found.density if is_model_higher else _Claimed(found.density, found.claim, True)
            more.append(explore(side, 4, rng, point, sweeps=2).points)
        found = _with_noise(found.plus(joined(*more)), rng)
        if found.refutes.any():
            break
    return found


def nearest_difference(found: Probe, point: Values, coordinates: Coordinates, rng: np.random.Generator) -> Values:
    """Points between the anchor and ``point`` at which the sides still differ, in as few coordinates as can be."""
    anchor = coordinates.of(selected(found.points, [0]))[0]
    step = np.nan_to_num(coordinates.of(point)[0] - anchor)

    def differs(steps: Array) -> Mask:
        return found.with_points(coordinates.values(anchor + steps)).differs[found.own :]

    while len(moved := np.flatnonzero(step)) > 1:
        halves = np.zeros((2, len(step)))
        for half, entries in zip(halves, np.array_split(rng.permutation(moved), 2), strict=True):
            half[entries] = step[entries]
        if not (verdicts := differs(halves)).any():
            break
        step = halves[verdicts.argmax()]
    shares = np.geomspace(1e-6, 1, 21) * np.r_[rng.uniform(0.9, 1, 20), 1]
    nearest = shares[differs(np.outer(shares, step)).argmax()]
    return coordinates.values(anchor + np.outer(np.r_[nearest * np.geomspace(0.5, 2, 9), 1], step))


class _Claimed(View):
    """The claim as a density of the model's variables, so that it can be climbed."""

    def __init__(self, whole: LogDensity, claim: Claim, within_prior: bool) -> None:
        super().__init__(whole, whole.variables)
        self._claim, self._within_prior = claim, within_prior

    def expanded(self, values: Values) -> Values:
        return values

    _reduced = expanded

    def terms(self, values: Values) -> Terms:
        claimed = evaluate(self.whole, self._claim, values)[1] if self._within_prior else self._claim.logpdf(values)
        return Terms(claimed, np.zeros(len(claimed)))
