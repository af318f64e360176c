"""A claim about several variables, joined by the chain rule."""

import graphlib
import warnings
from collections.abc import Callable, Collection, Iterator, Mapping, Sequence

import numpy as np

from analytic.inputs import Array, InputError
from compare.claims.adapters import (
    Shapes,
    as_law,
    check_shape,
    entry_names,
    has_only_a_density,
    is_distribution,
    parameters,
)
from compare.claims.functions import BareDensity, Conditional
from compare.claims.laws import Generator, KnownLaw, Law
from compare.claims.univariate import SciPy

Values = dict[str, Array]
"""Flat values by variable: a row for each point."""


class Marginals(dict[str, object]):
    """A claim about each variable on its own, and about each component where it is given one by one.

    A plain dict also claims that they are independent. This takes the same arguments as ``dict``.

    Examples
    --------
    >>> from scipy import stats
    >>> list(Marginals(mu=stats.t(5), variance=stats.invgamma(2.5)))
    ['mu', 'variance']
    """


def claimed_names(claim: object, known: Sequence[str]) -> list[str]:
    """The variables that a claim speaks of. ``known`` are those that a claim outside a dict could mean."""
    if isinstance(claim, Mapping):
        if not claim:
            raise InputError("The claim is empty.")
        return list(claim)
    if callable(claim) and not is_distribution(claim):
        named = parameters(claim)
        return named if named and set(named) <= set(known) else list(known)
    if len(known) != 1:
        raise InputError(f"Say which of {', '.join(known)} the claim is about: pass {{name: distribution}}.")
    return list(known)


class Claim:
    """Laws, conditionals and bare log densities, whose product is the claimed joint density.

    Parameters
    ----------
    given
        The claim as its user wrote it.
    shapes
        The shape of each claimed variable, and of no other.
    labels
        Names for the components of some variables.
    integers
        The variables that the user's functions must receive as integers. Those with a discrete law are added.

    Raises
    ------
    InputError
        If a part does not fit its variable, needs one that is not claimed, or the parts depend on each other.
    """

    def __init__(
        self,
        given: object,
        shapes: Shapes,
        labels: Mapping[str, Sequence[str]] | None = None,
        integers: Collection[str] = (),
    ) -> None:
        self.shapes, self._labels, self.integers = dict(shapes), dict(labels or {}), set(integers)
        self.is_joint = not isinstance(given, Marginals)
        self.rounding: dict[str, Array | float] = {}
        """The rounding error in each variable's draws, where it is more than that of storing them."""
        self._parsed: dict[str, KnownLaw | Conditional | BareDensity]
        if isinstance(given, Mapping):
            self._parsed = {name: self._parse(name, part) for name, part in given.items()}
        elif callable(given) and not is_distribution(given):
            self._parsed = {", ".join(shapes): BareDensity(given, self.shapes, self.integers)}
        else:
            self._parsed = {name: self._parse(name, given) for name in shapes}
        self._densities = {name: part for name, part in self._parsed.items() if isinstance(part, BareDensity)}
        self.parts = _parents_first({n: part for n, part in self._parsed.items() if not isinstance(part, BareDensity)})
        """The variables that have a distribution, each after those that it depends on."""
        self.integers |= {name for name, law in self.known_laws.items() if law.is_discrete}

    def _parse(self, name: str, part: SciPy) -> KnownLaw | Conditional | BareDensity:
        if isinstance(part, BareDensity):
            return part
        if isinstance(part, Conditional):
            return self._parse_function(name, part.function)
        if has_only_a_density(part):
            return BareDensity(lambda value: part.logpdf(value), {name: self.shapes[name]}, self.integers)
        if not is_distribution(part):
            return self._parse_function(name, part)
        law = as_law(part, name)
        check_shape(law, name, self.shapes[name])
        return law

    def _parse_function(self, name: str, function: Callable[..., object]) -> Conditional | BareDensity:
        arguments = parameters(function)
        if not arguments:
            raise InputError(f'The claim for "{name}" is a function of nothing. Pass the distribution itself.')
        if unclaimed := [parent for parent in arguments if parent not in self.shapes]:
            raise InputError(f'The claim for "{name}" depends on "{unclaimed[0]}", so that needs a claim too.')
        if name in arguments:
            return BareDensity(function, self.shapes, self.integers)
        return Conditional(function, name, self.shapes, self.integers)

    @property
    def is_bare(self) -> bool:
        """Whether part of it is only a log density, which can be neither sampled nor held against draws."""
        return bool(self._densities)

    @property
    def states_dependence(self) -> bool:
        """Whether it says how all of its components depend on each other."""
        is_one_block = len(self.shapes) == 1 and not any(law.is_componentwise for law in self.known_laws.values())
        return self.is_joint or is_one_block

    @property
    def known_laws(self) -> dict[str, KnownLaw]:
        """The parts that depend on no other variable."""
        return {name: part for name, part in self.parts.items() if isinstance(part, KnownLaw)}

    def labels(self, name: str) -> list[str]:
        """A name for each component of a variable."""
        return list(self._labels.get(name) or entry_names(name, map(range, self.shapes[name])))

    def describe(self) -> list[str]:
        """A line for each part, such as "p ~ Beta(a=7, b=13)"."""
        lines = []
        for name, part in self.parts.items():
            if isinstance(part, KnownLaw):
                lines.append(f"{name} ~ {part.describe()}")
            else:
                family = "a distribution" if self.is_bare else self.example(name).family
                lines.append(f"{name} | {', '.join(part.parents)} ~ {family}, with parameters from a function")
        return lines + [f"{name}: a log density, up to a constant" for name in self._densities]

    def example(self, name: str) -> KnownLaw:
        """A variable's law, at one draw of its parents if it has any. The claim must not be bare."""
        part = self.parts[name]
        return part if isinstance(part, KnownLaw) else part.at(self.sample(1, np.random.default_rng(0)), 0)

    def replacing(self, changes: Mapping[str, object]) -> "Claim":
        """The claim with other distributions for some of its variables."""
        return self._with(self._parsed | dict(changes), self.shapes, dict if self.is_joint else Marginals)

    def about(self, names: Sequence[str], kind: type[dict[str, object]] | None = None) -> "Claim":
        """The claim on some of its variables, read as a joint or as ``Marginals`` according to ``kind``."""
        parts = {name: self._parsed[name] for name in names}
        shapes = {name: self.shapes[name] for name in names}
        return self._with(parts, shapes, kind or (dict if self.is_joint else Marginals))

    def _with(self, parts: Mapping[str, object], shapes: Shapes, kind: type[dict[str, object]]) -> "Claim":
        claim = Claim(kind(parts), shapes, self._labels, self.integers)
        claim.rounding = dict(self.rounding)
        return claim

    def _law(self, name: str, values: Values) -> Law:
        law = self.parts[name].given(values)
        if law.is_discrete:
            self.integers.add(name)  # A conditional shows this only when called, which is before its children are.
        return law

    def laws(self, values: Values) -> Iterator[tuple[str, Law]]:
        """Each variable's law at these rows of the others, parents first."""
        return ((name, self._law(name, values)) for name in self.parts)

    def logpdf(self, values: Values) -> Array:
        """The joint log density of each row: −inf off the support, and NaN where a user's function fails."""
        count = len(next(iter(values.values())))
        total = np.zeros(count)
        for name in self.integers & self.shapes.keys() - self.known_laws.keys():
            total[(values[name] != np.round(values[name])).any(axis=1)] = -np.inf
        with np.errstate(all="ignore"), warnings.catch_warnings(action="ignore"):
            for name in [*self.parts, *self._densities]:
                # A function may be undefined where its arguments are impossible.
                possible = np.isfinite(total)
                if not possible.any():
                    break
                some = {key: value[possible] for key, value in values.items()}
                if name in self.parts:
                    total[possible] += self._law(name, some).logpdf(some[name])
                else:
                    total[possible] += self._densities[name].logpdf(some)
        return total

    def sample(self, count: int, rng: Generator) -> Values:
        """Independent draws of every variable that has a distribution."""
        values: Values = {}
        for name, law in self.laws(values):
            values[name] = law.sample(count, rng)
        return values


def _parents_first(parts: Mapping[str, KnownLaw | Conditional]) -> dict[str, KnownLaw | Conditional]:
    try:
        order = graphlib.TopologicalSorter({name: part.parents for name, part in parts.items()}).static_order()
        return {name: parts[name] for name in order if name in parts}
    except graphlib.CycleError as cycle:
        names = cycle.args[1][1:]
        raise InputError(
            f"The claims for {' and '.join(names)} depend on each other. Give a chain: one marginal, "
            "then each variable given earlier ones. Full conditionals do not multiply to the joint."
        ) from None
