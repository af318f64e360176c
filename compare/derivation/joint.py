"""The joint posterior, as a chain: a marginal, then each variable given earlier ones.

The variables fall into groups that do not depend on each other. A group has a chain if it is one variable; Gaussians
that depend on each other linearly; those with a scale that multiplies their covariance; or any of these for each
value of one finite variable.
"""

from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from dataclasses import replace
from functools import partial
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike
from scipy import linalg, special, stats

from analytic.inputs import Array, InputError
from compare.claims.claim import Claim, Values
from compare.claims.laws import Generator, Space
from compare.densities.log_density import LogDensity
from compare.densities.values import split
from compare.derivation.conditional import derive_slice
from compare.derivation.confirming import Derived
from compare.derivation.dependence import confirm_chain, independent_groups, require_fixed_bounds
from compare.derivation.functions import OfVariables
from compare.derivation.gaussian import Quadratic, fit_quadratic, second_differences
from compare.derivation.scaling import Rescaling, rescalings
from compare.derivation.slices import NotDerived, Slice
from compare.derivation.surfaces import points_around
from compare.derivation.sweeps import Sweeper

MAX_MIXED = 128
"""The most values of a finite variable for each of which the rest of its group is derived."""

Parts = dict[str, object]
"""A claim as a user would write it."""


class Chain(NamedTuple):
    """A confirmed joint posterior."""

    parts: Parts
    claim: Claim
    log_evidence: float
    """The log of the integral of the log joint."""


def derive_chain(density: LogDensity, rng: Generator, like: Claim | None = None) -> Chain | None:
    """The model's own joint distribution of all its variables, or None if none is confirmed.

    Parameters
    ----------
    density
        The model. For a conditional, pass ``density.given(others)``.
    rng
        It chooses the points.
    like
        A claim about the same variables. Its families are tried first, and its order is kept where there is a choice.
    """
    preferred: dict[str, str] = {}
    if like is not None:
        for name in like.parts:
            with suppress(ValueError, ArithmeticError, KeyError):  # It may be bare, or wrong enough to fail.
                preferred[name] = like.example(name).family
    try:
        sweeper = Sweeper(density, rng, preferred)
    except InputError:
        return None
    return chain_from(sweeper, list(dict.fromkeys([*preferred, *density.variables])))


def chain_from(sweeper: Sweeper, order: Sequence[str]) -> Chain | None:
    """The joint posterior, given the conditionals that a sweeper has found."""
    conditionals = {name: result for name, result in sweeper.results.items() if isinstance(result, Derived)}
    if len(conditionals) < len(order):
        return None
    with suppress(NotDerived, np.linalg.LinAlgError), np.errstate(all="ignore"):
        return _Chains(sweeper, conditionals).confirmed(order)
    return None


class _Chains:
    def __init__(self, sweeper: Sweeper, conditionals: Mapping[str, Derived]) -> None:
        self._sweeper, self._conditionals = sweeper, conditionals
        self._density, self._rng = sweeper.density, sweeper.rng
        self._variables = sweeper.density.variables

    def confirmed(self, order: Sequence[str]) -> Chain:
        point = self._sweeper.point
        if len(order) == 1:
            found = self._conditionals[order[0]]
            parts: Parts = {order[0]: found.distribution}
            return Chain(parts, self._claim(parts), found.log_normaliser)
        while len(self._sweeper.settings) < 4:
            self._sweeper.far_off()
        parts, settings = {}, self._sweeper.settings
        require_fixed_bounds(self._density, settings)
        for group in independent_groups(self._density, order, settings):
            is_alone = len(group) == 1
            parts |= {group[0]: self._conditionals[group[0]].distribution} if is_alone else self._solve(group, point)
        claim = self._claim(parts)
        return Chain(parts, claim, confirm_chain(self._density, claim, settings, self._rng))

    def _claim(self, parts: Parts) -> Claim:
        integers = [name for name in parts if self._variables[name].is_discrete]
        return Claim(parts, {name: self._variables[name].shape for name in parts}, integers=integers)

    def _solve(self, names: list[str], point: Values) -> Parts:
        """The chain of one group, with any other variables as at ``point``."""
        others = [name for name in names if not self._conditionals[name].law.is_gaussian]
        if len(names) == 1:
            return {names[0]: self._derive(Slice.of(self._density, point, names)).distribution}
        if not others:
            found = fit_quadratic(Slice.of(self._density, point, names[::-1]), self._rng)
            return self._gaussians(names, found.mean, lambda _: found.upper, [])
        if finite := [name for name in others if self._is_finite_scalar(name)]:
            return self._mixed(finite[0], [name for name in names if name != finite[0]], point)
        if len(others) == 1 and not self._variables[others[0]].is_discrete:
            return self._scaled(others[0], [name for name in names if name not in others], point)
        raise NotDerived

    def _derive(self, part: Slice) -> Derived:
        name = part.variable.name
        return derive_slice(part, self._rng, self._sweeper.preferred.get(name, self._conditionals[name].law.family))

    def _is_finite_scalar(self, name: str) -> bool:
        law = self._conditionals[name].law
        return law.size == 1 and law.family in ("Bernoulli", "Categorical")

    def _gaussians(
        self, names: list[str], mean: Array, upper: Callable[[Mapping[str, ArrayLike]], Array], scales: list[str]
    ) -> Parts:
        """Each Gaussian given those before it. They lie in reverse order in ``mean``, so each has its rows of R."""
        positions = split(np.arange(len(mean), dtype=np.float64)[None], names[::-1], self._sweeper.point)

        def given(name: str, earlier: list[str], values: Mapping[str, ArrayLike]) -> object:
            own, factor = positions[name][0].astype(int), upper(values)
            block, centre = factor[np.ix_(own, own)], mean[own]
            if earlier:
                later = slice(own[-1] + 1, None)
                offsets = np.concatenate([np.ravel(values[other]) for other in earlier[::-1]]) - mean[later]
                centre = centre - linalg.solve_triangular(block, factor[own, later] @ offsets)
            preferred = self._sweeper.preferred.get(name, "")
            return Quadratic(centre, block).distribution(self._variables[name].shape, preferred)

        parts: Parts = {}
        for i, name in enumerate(names):
            parents, body = [*scales, *names[:i]], partial(given, name, names[:i])
            parts[name] = OfVariables(f"The posterior of {name}", parents, body) if parents else body({})
        return parts

    def _scaled(self, scale: str, names: list[str], point: Values) -> Parts:
        """The scale's marginal is the joint over the Gaussians' conditional, at their mean, which must stay put."""
        found = fit_quadratic(Slice.of(self._density, point, names[::-1]), self._rng)
        centred = point | split(found.mean[None], names[::-1], point)
        part = Slice.of(self._density, centred, [scale])
        other = self._another_value(part)
        moved = Slice.of(self._density, centred | {scale: other[None]}, names[::-1])
        steps = 1e3 * np.sqrt(1 + abs(moved.here())) / np.linalg.norm(found.upper, axis=0)
        diagonal = second_differences(moved, steps) / steps**2
        for rescaled in rescalings(part.variable, part.point, other, found.upper, diagonal):
            marginal = replace(part, log_density=partial(_log_marginal, part, rescaled, found.upper), gradient=None)
            with suppress(NotDerived):
                parts: Parts = {scale: self._derive(marginal).distribution}
                upper = partial(_at_scale, rescaled, found.upper, scale)
                return parts | self._gaussians(names, found.mean, upper, [scale])
        raise NotDerived

    def _another_value(self, part: Slice) -> Array:
        """A possible value of a scale, in which every entry has changed by a different factor."""
        if part.variable.space is not Space.BOX:
            return np.ravel(points_around(part.point, part.variable, np.ones(1), self._rng))
        factors = self._rng.uniform(0.3, 1.5, part.size) * self._rng.choice([-1, 1], part.size)
        steps = np.outer(np.logspace(0, -3, 4), factors)
        values = part.point * np.exp(np.vstack([steps, -steps]))
        return np.asarray(values[np.isfinite(part.height(values)).argmax()])

    def _mixed(self, label: str, names: list[str], point: Values) -> Parts:
        """A finite variable's marginal is in proportion to the evidence for each of its values."""
        law = self._conditionals[label].law
        values = np.asarray(law.parameters.get("values", [0, 1]), dtype=np.int64)
        if len(values) > MAX_MIXED or any(map(self._is_finite_scalar, names)):
            raise NotDerived
        chains, log_weights = {}, np.full(len(values), -np.inf)
        groups = independent_groups(self._density, names, self._sweeper.settings)
        for i, value in enumerate(values):
            fixed = point | {label: np.full((1, 1), float(value))}
            if np.isfinite(self._density.log_joint(fixed)[0]):
                chains[value] = {n: part for group in groups for n, part in self._solve(group, fixed).items()}
                claim = self._claim(chains[value])
                draw = claim.sample(1, self._rng)
                log_weights[i] = (self._density.log_joint(fixed | draw) - claim.logpdf(draw))[0]
        if np.isnan(log_weights).any():
            raise NotDerived
        masses = special.softmax(log_weights)
        is_indicator = law.family == "Bernoulli"
        parts: Parts = {
            label: stats.bernoulli(masses[1]) if is_indicator else stats.rv_discrete(values=(values, masses))()
        }
        for name, part in claim.parts.items():
            body = partial(_at_label, label, {value: chain[name] for value, chain in chains.items()})
            parts[name] = OfVariables(f"The posterior of {name}", [label, *part.parents], body)
        return parts


def _log_marginal(at_mean: Slice, rescaled: Rescaling, upper: Array, scales: Array) -> Array:
    """The log joint less the Gaussian's log density, both at its mean, up to a constant."""
    heights = at_mean.height(scales)
    for index in np.flatnonzero(np.isfinite(heights)):
        heights[index] -= np.log(rescaled(upper, scales[index]).diagonal()).sum()
    return heights


def _at_scale(rescaled: Rescaling, upper: Array, scale: str, values: Mapping[str, ArrayLike]) -> Array:
    return rescaled(upper, np.ravel(values[scale]).astype(np.float64))


def _at_label(label: str, parts: Mapping[int, object], values: Mapping[str, ArrayLike]) -> object:
    value = np.asarray(values[label]).item()
    if value not in parts:
        raise InputError(f"{label} cannot be {value}.")
    part = parts[value]
    return part(**{name: values[name] for name in values if name != label}) if isinstance(part, OfVariables) else part
