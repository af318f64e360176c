"""A claim about several variables, joined by the chain rule."""

import graphlib
import math
from collections.abc import Callable, Iterator, Mapping, Sequence
from functools import partial
from typing import Any

import numpy as np

from analytic import InputError
from analytic.distributions.covariances import Diagonal
from analytic.inputs import Array, refuse_unknown
from compare.claims.adapters import Conditional, Shapes, as_law, has_only_a_density, is_distribution, parameters, row
from compare.claims.laws import Generator, IndependentLaw, KnownLaw, Law

Values = dict[str, Array]
"""Flat values by variable: a row for each point."""


class Marginals(dict[str, Any]):
    """A claim about each variable on its own, and about each component where it is given one by one.

    A plain dict also claims that they are independent.
    """


def claimed_names(claim: Any, known: Sequence[str]) -> list[str]:
    """The variables that a claim speaks of. ``known`` are those that a bare claim could mean."""
    if isinstance(claim, Mapping):
        if not claim:
            raise InputError("The claim is empty.")
        return list(claim)
    if not is_distribution(claim):
        return named if (named := parameters(claim)) and set(named) <= set(known) else list(known)
    if len(known) != 1:
        raise InputError(f"Say which of {', '.join(known)} the claim is about: pass {{name: distribution}}.")
    return list(known)


class Claim:
    """Laws, conditionals and bare log densities, whose product is the claimed joint density."""

    def __init__(self, given: Any, shapes: Shapes, labels: Mapping[str, Sequence[str]] | None = None) -> None:
        """``shapes`` has exactly the claimed variables. ``labels`` may name their components."""
        self.shapes, self._labels = dict(shapes), dict(labels or {})
        self.rounding: dict[str, Array | float] = {}
        """The rounding error in each variable's draws, where it is more than that of storing them."""
        self.is_joint = not isinstance(given, Marginals)
        self._densities: list[Callable[[dict[str, Any]], Any]] = []
        parts: dict[str, Law | Conditional] = {}
        if not isinstance(given, Mapping) and not is_distribution(given):
            self._densities.append(self._by_name(given))
            given = {}
        self._given = dict(given) if isinstance(given, Mapping) else dict.fromkeys(shapes, given)
        for name, part in self._given.items():
            if has_only_a_density(part):
                self._densities.append(partial(_log_density_of, name, part))
                continue
            if is_distribution(part):
                parts[name] = self._sized(as_law(part, name), name)
                continue
            if unclaimed := [parent for parent in parameters(part) if parent not in shapes]:
                raise InputError(f'The claim for "{name}" depends on "{unclaimed[0]}", so that needs a claim too.')
            if name in parameters(part):
                self._densities.append(self._by_name(part))
            elif parameters(part):
                parts[name] = Conditional(part, name, shapes)
            else:
                raise InputError(f'The claim for "{name}" is a function of nothing. Pass the distribution itself.')
        try:
            order = graphlib.TopologicalSorter({n: getattr(part, "parents", ()) for n, part in parts.items()})
            self.parts = {name: parts[name] for name in order.static_order() if name in parts}
        except graphlib.CycleError as cycle:
            raise InputError(
                f"The claims for {' and '.join(cycle.args[1][1:])} depend on each other. Give a chain: one marginal, "
                "then each variable given earlier ones. Full conditionals do not multiply to the joint."
            ) from None

    def _by_name(self, density: Callable[..., Any]) -> Callable[[dict[str, Any]], Any]:
        names = parameters(density)
        if names and set(names) <= set(self.shapes):
            return lambda point: density(**{name: point[name] for name in names})
        if len(names) == 1:
            return lambda point: density(point if len(point) > 1 else next(iter(point.values())))
        refuse_unknown(names, self.shapes, "The log density takes the unknown variable")
        return lambda point: density(**point)

    def _sized(self, law: Law, name: str) -> Law:
        if law.size != math.prod(self.shapes[name]):
            raise InputError(
                f'The claim for "{name}" has {law.size} components, but the variable has shape {self.shapes[name]}.'
            )
        return law

    @property
    def is_bare(self) -> bool:
        """Whether part of it is only a log density, which can be neither sampled nor held against draws."""
        return bool(self._densities)

    @property
    def states_dependence(self) -> bool:
        """Whether it says how all of its components depend on each other."""
        return self.is_joint or (len(self.shapes) == 1 and not any(map(_is_componentwise, self.known_laws.values())))

    @property
    def known_laws(self) -> dict[str, KnownLaw]:
        return {name: part for name, part in self.parts.items() if isinstance(part, KnownLaw)}

    def labels(self, name: str) -> list[str]:
        """A name for each component of a variable."""
        indexed = (f"{name}[{', '.join(map(str, i))}]" if i else name for i in np.ndindex(self.shapes[name]))
        return list(self._labels.get(name) or indexed)

    def replacing(self, changes: Mapping[str, Any]) -> "Claim":
        kind = dict if self.is_joint else Marginals
        return Claim(kind(self._given | dict(changes)), self.shapes, self._labels)

    def about(self, names: Sequence[str], kind: type[dict[str, Any]] | None = None) -> "Claim":
        """The claim on some of its variables, read as a joint or as ``Marginals`` according to ``kind``."""
        kind = kind or (dict if self.is_joint else Marginals)
        given = kind({name: self._given[name] for name in names})
        return Claim(given, {name: self.shapes[name] for name in names}, self._labels)

    def laws(self, values: Values) -> Iterator[tuple[str, Law]]:
        """Each variable's law at these rows of the others."""
        return ((name, self._sized(part.given(values), name)) for name, part in self.parts.items())

    def logpdf(self, values: Values) -> Array:
        count = len(next(iter(values.values())))
        total = np.zeros(count)
        with np.errstate(all="ignore"):
            for name, part in self.parts.items():
                # A conditional may be undefined where its parents are impossible.
                alive = total > -np.inf
                if alive.any():
                    some = {key: value[alive] for key, value in values.items()}
                    total[alive] += self._sized(part.given(some), name).logpdf(some[name])
            for i in np.flatnonzero(total > -np.inf) if self._densities else ():
                point = row(values, self.shapes, list(self.shapes), int(i))
                total[i] += sum(float(np.sum(density(point))) for density in self._densities)
        return total

    def sample(self, count: int, rng: Generator) -> Values:
        values: Values = {}
        for name, law in self.laws(values):
            values[name] = law.sample(count, rng)
        return values


def _is_componentwise(law: KnownLaw) -> bool:
    spread = getattr(getattr(law, "distribution", None), "spread", None)
    return law.size > 1 and (isinstance(law, IndependentLaw) or isinstance(spread, Diagonal))


def _log_density_of(name: str, distribution: Any, point: dict[str, Any]) -> Any:
    return distribution.logpdf(point[name])
