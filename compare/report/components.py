"""Judged draws, taken apart into the scalar quantities that a page shows."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np
from scipy import special

from analytic.inputs import Array
from compare.checks.draws import DrawsResult
from compare.tables.columns import evenly_spaced

PROBABILITIES = np.array([0.025, 0.25, 0.5, 0.75, 0.975])
SIMULATED_DRAWS = 4000
_MOST_OF_A_VARIABLE = 40
_MOST_PREDICTIONS = 4  # Neighbouring predictions are nearly alike, and the figure of the data shows them all.
_FINE_STEPS = 20
_SHARPEST_PEAK = 20  # Times the density in the middle of the distribution.
_PREDICTIONS = "f", "y_new"
_CURVE_PROBABILITIES = special.ndtr(np.linspace(-3.1, 3.1, 63))


class Component(NamedTuple):
    """One scalar quantity's draws, and its claimed distribution."""

    label: str
    draws: Array
    """Axes (chain, draw)."""
    mean: float
    sd: float
    quantiles: Array
    """At ``PROBABILITIES``."""
    curve: tuple[Array, Array] | None
    """The claimed density, where it has one of its own."""
    is_simulated: bool
    """Whether the claimed numbers come from draws of the claim, as they must where it is only a conditional."""
    is_culprit: bool

    @property
    def varies(self) -> bool:
        """Whether the claim has a spread by which to measure the draws."""
        return bool(self.quantiles[3] > self.quantiles[1] and np.isfinite(self.draws).all())

    @property
    def has_coarse_steps(self) -> bool:
        """Whether it is a small count, whose quantiles jump by much of its spread on chance alone."""
        return bool(self.quantiles[3] - self.quantiles[1] < _FINE_STEPS and (self.draws == self.draws.round()).all())


def count_components(result: DrawsResult) -> int:
    """How many quantities the check judged."""
    return sum(len(result.claim.labels(name)) for name in result.claim.parts)


def components_of(result: DrawsResult) -> list[Component]:
    """The check's culprits, in its order, and then an even selection from each variable."""
    culprits = list(result.check.culprit.labels) if result.check.culprit else []
    found = list(_components(result, culprits))
    return sorted(found, key=lambda c: culprits.index(c.label) if c.is_culprit else len(culprits))


def _components(result: DrawsResult, culprits: Sequence[str]) -> Iterator[Component]:
    claim, simulated = result.claim, None
    for name in claim.parts:
        labels, law, knots = claim.labels(name), claim.known_laws.get(name), None
        draws = result.values[name].reshape(*result.values[name].shape[:2], -1)
        if law is None:
            simulated = simulated or claim.sample(SIMULATED_DRAWS, np.random.default_rng(0))
            mean, sd = simulated[name].mean(axis=0), simulated[name].std(axis=0)
            quantiles = np.quantile(simulated[name], PROBABILITIES, axis=0)
        else:
            mean, sd, quantiles = law.mean, law.sd, law.quantiles(PROBABILITIES)
            knots = None if law.is_discrete else law.quantiles(_CURVE_PROBABILITIES)
        most = _MOST_PREDICTIONS if name in _PREDICTIONS else _MOST_OF_A_VARIABLE
        at_fault = [j for j, label in enumerate(labels) if label in culprits]
        for j in sorted({*evenly_spaced(len(labels), most).tolist(), *at_fault}):
            curve = None if knots is None else _density(knots[:, j])
            yield Component(
                labels[j], draws[..., j], mean[j], sd[j], quantiles[:, j], curve, law is None, j in at_fault
            )


def _density(knots: Array) -> tuple[Array, Array] | None:
    """The slope of the distribution function between its quantiles, unless it is a spike that hides the rest."""
    if not (np.isfinite(knots).all() and (np.diff(knots) > 0).all()):
        return None
    density = np.diff(_CURVE_PROBABILITIES) / np.diff(knots)
    if density.max() > _SHARPEST_PEAK * np.median(density[len(density) // 3 : -len(density) // 3]):
        return None
    return (knots[1:] + knots[:-1]) / 2, density


def simulated_from_claim(result: DrawsResult, labels: Sequence[str]) -> list[Array]:
    """Joint draws of these components from the claim itself."""
    claim = result.claim
    values = claim.sample(SIMULATED_DRAWS, np.random.default_rng(0))
    columns = {label: values[name][:, j] for name in claim.parts for j, label in enumerate(claim.labels(name))}
    return [columns[label] for label in labels]


def some(components: Sequence[Component], limit: int) -> list[Component]:
    """At most ``limit`` of them: the culprits first, and then an even selection."""
    culprits = [c for c in components if c.is_culprit][:limit]
    others = [c for c in components if not c.is_culprit]
    room = limit - len(culprits)
    return culprits + ([others[i] for i in evenly_spaced(len(others), room)] if room else [])
