"""A PyMC model's log joint as a function of the variables that a claim speaks of."""

import math
from collections.abc import Sequence
from typing import TYPE_CHECKING, NamedTuple

import numpy as np

from analytic.inputs import Array
from compare.claims.claim import Claim, Values
from compare.claims.laws import SharesLaw

if TYPE_CHECKING:
    from mcmc.density import Density


class NotApplicable(Exception):
    """The identity cannot test this claim. The message says why."""


class Terms(NamedTuple):
    """Parts of the log density at some points; NaN where they could not be found."""

    prior: Array
    likelihood: Array
    sampler_jacobian: Array
    """What a sampler's transforms would add. It is no part of the joint."""
    change_of_variables: Array
    """The part of ``prior`` that comes from claiming a Deterministic in place of a free variable."""

    @property
    def joint(self) -> Array:
        return np.where(np.isneginf(self.prior), -np.inf, self.prior + self.likelihood)


class Target:
    """Claimed Deterministics stand in for the unclaimed free variables, if they determine them one to one."""

    def __init__(self, density: "Density", claim: Claim) -> None:
        self.density, self._shapes = density, claim.shapes
        self._hidden = [name for name in density.free if name not in claim.shapes]
        self._derived = [name for name in claim.shapes if name not in density.free]
        self._size = sum(density.start[name].size for name in self._hidden)
        if not claim.states_dependence:
            raise NotApplicable("Marginals do not determine the joint density.")
        # The last share of a Dirichlet is not a coordinate of its density.
        kept = [
            np.arange(math.prod(claim.shapes[name]))
            < math.prod(claim.shapes[name]) - isinstance(claim.parts.get(name), SharesLaw)
            for name in self._derived
        ]
        self._coordinates = np.concatenate([np.zeros(0, dtype=bool), *kept])
        if self._coordinates.sum() != self._size:
            raise NotApplicable(
                f"The claim leaves out {', '.join(self._hidden)}, and holding that fixed would test a conditional."
            )
        if surfaces := [name for name in self._hidden if density.is_constrained_to_a_surface(name)]:
            raise NotApplicable(f"{surfaces[0]} has entries that depend on each other, so claim it directly.")
        if self._derived:
            self._function = density.derived(self._derived, self._hidden)

    def scatter(self, count: int, rng: np.random.Generator) -> Values:
        """Points that the model chooses, whatever the claim says."""
        free = self.density.scatter(count, rng)
        derived = dict(zip(self._derived, self._function(free), strict=True)) if self._derived else {}
        values = {name: (free | derived)[name].reshape(count, -1) for name in self._shapes}
        if self._derived:
            hidden = _join(free, self._hidden)
            recovered = np.array([self._invert(values, i)[0] for i in range(count)])
            found = ~np.isnan(recovered).any(axis=1)
            if not found.any() or not np.allclose(recovered[found], hidden[found], rtol=1e-3, atol=1e-6):
                raise NotApplicable(f"{', '.join(self._derived)} does not determine {', '.join(self._hidden)}.")
        return values

    def terms(self, values: Values) -> Terms:
        count = len(next(iter(values.values())))
        hidden, change = np.zeros((count, 0)), np.zeros(count)
        if self._derived:
            hidden, change = map(np.array, zip(*(self._invert(values, i) for i in range(count)), strict=True))
        prior, likelihood, jacobian = self.density.terms(self._free(values, hidden))
        return Terms(np.where(np.isnan(change), np.nan, prior + change), likelihood, jacobian, change)

    def _free(self, values: Values, hidden: Array) -> Values:
        start = self.density.start
        parts = np.split(hidden, np.cumsum([start[name].size for name in self._hidden]), axis=1)
        flat = values | dict(zip(self._hidden, parts, strict=False))
        return {name: flat[name].reshape(len(hidden), *start[name].shape) for name in start}

    def _invert(self, values: Values, index: int) -> tuple[Array, float]:
        """Damped Newton steps to the free values behind one point, and the log Jacobian there."""
        point = {name: value[[index]] for name, value in values.items()}
        wanted = _join(point, self._derived)[0, self._coordinates]

        def miss(hidden: Array) -> Array:
            free = self._free(point, hidden[None])
            found = np.concatenate([value.ravel() for value in self._function(free)])[self._coordinates]
            return np.asarray(found - wanted + (0.0 if self.density.terms(free)[0][0] > -np.inf else np.inf))

        hidden = np.concatenate([self.density.start[name].ravel() for name in self._hidden])
        gap = miss(hidden)
        for _ in range(60):
            slopes = self._function.jacobian(self._free(point, hidden[None]), len(self._coordinates))[self._coordinates]
            sign, log_det = np.linalg.slogdet(np.nan_to_num(slopes))
            if not sign or not np.isfinite(gap).all():
                break
            step = np.linalg.solve(slopes, gap)
            if (np.abs(step) <= 1e-13 * np.abs(hidden)).all() or (np.abs(gap) <= 1e-14 * np.abs(wanted)).all():
                return hidden - step, -float(log_det)
            for _ in range(40):
                if np.linalg.norm(nearer := miss(hidden - step)) < np.linalg.norm(gap):
                    hidden, gap = hidden - step, nearer
                    break
                step = step / 2
            else:
                if (np.abs(gap) <= 1e-11 * (np.abs(wanted) + np.abs(slopes) @ np.abs(hidden))).all():
                    return hidden, -float(log_det)
                break
        return np.full(self._size, np.nan), np.nan


def _join(values: Values, names: Sequence[str]) -> Array:
    return np.hstack([values[name].reshape(len(values[name]), -1) for name in names])
