"""Each variable's family, found at several settings of the others.

The settings come from Gibbs sweeps with the derived conditionals themselves, and from moves far off those.
"""

import math
import re
from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np

from analytic.inputs import Array, InputError
from compare.claims.claim import Values
from compare.claims.laws import Generator, Space
from compare.densities.exploring import find_support
from compare.densities.log_density import LogDensity
from compare.densities.values import count_points
from compare.derivation.conditional import derive_slice
from compare.derivation.confirming import Derived
from compare.derivation.slices import NotDerived, Reason, Slice
from compare.derivation.surfaces import points_around

_MAX_SWEEPS = 30
_OTHER_SETTINGS = 2
_DEEPEST_MOVE = 1e3  # In nats an entry. Further down, the other variables' conditionals grow ill conditioned.
_MANY_ENTRIES, _SAMPLED_ENTRIES = 60, 6
"""A variable with many entries is derived whole at one setting, and in part at the others."""
_NESTED = {
    ("Uniform", "Beta"),
    ("Exponential", "Gamma"),
    ("Exponential", "GeneralizedInverseGaussian"),
    ("Gamma", "GeneralizedInverseGaussian"),
    ("InverseGamma", "GeneralizedInverseGaussian"),
    ("HalfNormal", "TruncatedNormal"),
    ("Normal", "MvNormal"),
    ("Bernoulli", "Categorical"),
}
"""Special cases, each with the family that covers it."""


@dataclass(frozen=True)
class Finding:
    """What is known of one variable's full conditional."""

    family: str | None
    """The family that held at every setting of the other variables."""
    reason: Reason | None = None
    is_entrywise: bool = False
    """Whether the family is that of each entry given the rest, and not of the whole variable."""


class Sweeper:
    """A point in the posterior, and the conditionals there.

    Parameters
    ----------
    density
        The model.
    rng
        It chooses the points.
    preferred
        For some variables, the name of the family to try first.

    Raises
    ------
    InputError
        If no point with a finite density is found.
    """

    def __init__(self, density: LogDensity, rng: Generator, preferred: Mapping[str, str] | None = None) -> None:
        self.density, self.rng, self.preferred = density, rng, dict(preferred or {})
        self.point = find_support(density)
        if not count_points(self.point):
            raise InputError("The log joint is not finite anywhere that was tried. Pass start={name: value, ...}.")
        self.results: dict[str, Derived | Reason] = {}
        """Each variable's conditional when it was last drawn."""
        self.settings: list[Values] = []
        """The points after the last two sweeps, and those far off."""
        # Small variables go first: they are the cheaper, and are mostly the parents of the large ones.
        self._order = sorted(density.variables, key=lambda name: density.variables[name].size)
        size = sum(variable.size for variable in density.variables.values())
        for _ in range(_MAX_SWEEPS):
            before = self._height(self.point)
            self._sweep([name for name in self._order if not self._is_done(name)])
            # Within the posterior, the height varies from sweep to sweep by about the root of the size.
            is_climbing = self._height(self.point) > before + 1 + 2 * math.sqrt(size)
            if len(self._order) == 1 or (len(self.settings) > 1 and not is_climbing):
                break

    def _height(self, point: Values) -> float:
        return float(self.density.log_joint(point)[0])

    def _is_done(self, name: str) -> bool:
        result = self.results.get(name)
        return self._is_large(name) and (isinstance(result, Derived) or result is Reason.TOO_LARGE)

    def _is_large(self, name: str) -> bool:
        return self.density.variables[name].size > _MANY_ENTRIES

    def _sweep(self, names: list[str]) -> None:
        for name in names:
            part = Slice.of(self.density, self.point, [name])
            self.results[name] = self._attempt(part, self.preferred.get(name, ""))
            self.point = self.point | {name: part.point[None]}
        self.settings = [*self.settings[-1:], self.point]

    def _attempt(self, part: Slice, preferred: str) -> Derived | Reason:
        try:
            return derive_slice(part, self.rng, preferred)
        except NotDerived as failure:
            return failure.reason

    def findings(self) -> dict[str, Finding]:
        """Each variable's family, held against settings far from the posterior too."""
        far_off = [self.far_off() for _ in range(_OTHER_SETTINGS)]
        return {name: self._finding(name, far_off) for name in self.density.variables}

    def _finding(self, name: str, far_off: list[Values]) -> Finding:
        result, variable = self.results[name], self.density.variables[name]
        if isinstance(result, Derived):
            parts = [self._whole_or_sample(name, setting) for setting in far_off if len(self._order) > 1]
            if family := self._common_family(parts, result.law.family):
                return Finding(family)
        reason = result if isinstance(result, Reason) else Reason.NO_FAMILY
        if variable.size > 1 and variable.space is Space.BOX and self._can_move_by_entry(name):
            settings = [self.point, *far_off]
            entries = self.rng.permutation(variable.size)[:_MANY_ENTRIES]
            wholes = [Slice.of(self.density, setting, [name]) for setting in settings]
            parts = [wholes[0].part(entry) for entry in entries[:, None]]
            parts += [whole.part(entry) for whole in wholes[1:] for entry in entries[:2, None]]
            if family := self._common_family(parts):
                return Finding(family, reason, is_entrywise=True)
        return Finding(None, reason)

    def _can_move_by_entry(self, name: str) -> bool:
        """Counts with a fixed sum cannot."""
        whole = Slice.of(self.density, self.point, [name])
        if not whole.variable.is_discrete:
            return True
        some = whole.part(np.arange(min(whole.size, _MANY_ENTRIES)))
        return bool(np.isfinite(some.entrywise(some.point + np.array([[-1], [1]]))).any())

    def _whole_or_sample(self, name: str, setting: Values) -> Slice:
        whole = Slice.of(self.density, setting, [name])
        if not self._is_large(name) or whole.variable.space is not Space.BOX:
            return whole
        neighbours = self.rng.integers(whole.size - 1) + np.arange(2)
        return whole.part(np.union1d(neighbours, self.rng.choice(whole.size, _SAMPLED_ENTRIES - 2)))

    def _common_family(self, parts: list[Slice], family: str | None = None) -> str | None:
        """The family of all the slices, or those that they need. None if one has none."""
        for part in parts:
            result = self._attempt(part, family or "")
            if isinstance(result, Derived):
                family = _either(family, result.law.family)
            elif result is not Reason.ROUNDING:
                return None
        return family

    def far_off(self) -> Values:
        """The present point with each variable moved a long way, where that leaves it possible."""
        point, proposals = self.point, self.density.prior_draws()
        for name in self._order:
            lowest = self._height(point) - _DEEPEST_MOVE * self.density.variables[name].size
            with np.errstate(all="ignore"):
                moves = self._moves(name, proposals[name])
                heights = Slice.of(self.density, point, [name]).height(moves)
            if (possible := np.flatnonzero(heights > lowest)).size:
                point = point | {name: moves[possible[:1]]}
        self.settings.append(point)
        return point

    def _moves(self, name: str, proposals: Array) -> Array:
        """Values to try in turn: draws from the prior that are of a like size, then ever shorter steps."""
        variable, value = self.density.variables[name], self.point[name]
        drawn = self.rng.permutation(proposals[1:])
        if variable.is_discrete:
            is_moved = self.rng.random((8, variable.size)) < 2 / variable.size
            moves = np.vstack([drawn, 1 - value, value + is_moved * self.rng.choice([-1, 1], is_moved.shape)])
            return np.asarray(moves[(moves != value).any(axis=1)])
        if variable.space in (Space.SIMPLEX, Space.POSITIVE_DEFINITE):
            return points_around(value[0], variable, np.logspace(0, -4, 5), self.rng)
        if variable.space is not Space.BOX:
            return drawn
        is_alike = np.abs(np.log(np.abs(drawn).max(axis=1) / np.abs(value).max())) < math.log(1e3)
        steps = np.logspace(0, -12, 13)[:, None] * self.rng.standard_normal((13, variable.size))
        return np.vstack([drawn[is_alike], np.where(value == 0, steps, value * np.exp(steps))])


def _either(known: str | None, found: str) -> str:
    """The name for a variable that had the ``known`` family, which was tried first, and has now had ``found``."""
    if known is None or (known, found) in _NESTED:
        return found
    names = re.split(" and | or ", known)
    is_covered = all(name in names or f"Truncated{name}" in names for name in found.split(" and "))
    return known if is_covered or (found, known) in _NESTED else f"{known} or {found}"
