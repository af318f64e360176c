"""A user's full conditionals, parsed: which entries each is for, and what it claims given the rest."""

import re
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import partial
from inspect import signature
from itertools import product

import numpy as np
from scipy import stats

from analytic.inputs import Array, InputError, refuse_unknown
from compare.claims.adapters import is_distribution, parameters
from compare.claims.claim import Claim, Values
from compare.claims.laws import Space
from compare.densities.log_density import Entries, LogDensity, View
from compare.densities.variables import Variable, claim_about

Key = str | tuple[str, ...]
"""A variable, several of them, or entries of one: "b", ("mu", "tau"), "theta[0]" or "theta[j]"."""

_INDEXED = re.compile(r"(.+?)\s*\[([\w\s,]+)\]")
_TIED_AXES = {Space.BOX: 0, Space.SIMPLEX: 1, Space.POSITIVE_DEFINITE: 2, Space.OTHER_SURFACE: np.inf}
"""How many of a variable's last axes must be drawn together."""


class InvalidParameters(InputError):
    """A conditional returned a distribution that does not exist, such as one with a negative scale."""


@dataclass(frozen=True)
class Update:
    """One draw of a Gibbs sweep, with all else held fixed."""

    density: View
    claim: Claim


@dataclass(frozen=True)
class Block:
    """One entry of the dict of conditionals.

    Parameters
    ----------
    label
        What the report calls it.
    names
        The variables that it draws.
    given
        A distribution, or a function that returns one or a log density.
    arguments
        The variables that the function takes.
    indices
        For each axis that is indexed: a position, or the name of an argument that runs through them all.
    """

    label: str
    names: tuple[str, ...]
    given: object
    arguments: tuple[str, ...]
    indices: tuple[int | str, ...] = ()

    def positions(self, density: LogDensity, point: Values) -> list[tuple[int, ...]]:
        """The index of each separate draw. One that draws its variables whole has the one empty index."""
        shape = density.variables[self.names[0]].shape
        if self.indices:
            ranges = [range(size) if isinstance(i, str) else [i] for i, size in zip(self.indices, shape, strict=False)]
            return list(product(*ranges))
        return list(np.ndindex(shape)) if self._is_componentwise(density, point) else [()]

    def entries(self, density: LogDensity, position: tuple[int | slice, ...]) -> Entries:
        """The flat positions that the draw at this index fills."""
        variables = [density.variables[name] for name in self.names]
        return {v.name: np.ravel(np.arange(v.size).reshape(v.shape)[position]) for v in variables}

    def describe(self, density: LogDensity, point: Values) -> str:
        """A line such as "b | rate ~ Gamma", with the family that it has at ``point``."""
        try:
            claim = self.update(density, point, self.positions(density, point)[0]).claim
            families = ["a log density"] if claim.is_bare else [claim.example(name).family for name in claim.parts]
        except InvalidParameters:
            families = ["a distribution with invalid parameters"]
        return f"{self.label} | {', '.join(self.arguments) or 'the data'} ~ {' × '.join(families)}"

    def covered(self, density: LogDensity) -> Entries:
        """The flat positions that all of its draws fill."""
        index = tuple(slice(None) if isinstance(i, str) else i for i in self.indices)
        return self.entries(density, index)

    def update(self, density: LogDensity, point: Values, position: tuple[int, ...] = ()) -> Update:
        """The model's conditional at ``point``, and the claimed one.

        Raises
        ------
        InputError
            If what the function returns is no claim about these entries.
        """
        found = self._call(density, point, position)
        with np.errstate(invalid="ignore"):
            if isinstance(found, stats.distributions.rv_frozen) and np.isnan(found.support()).any():
                raise InvalidParameters
        variables = [density.variables[name] for name in self.names]
        if position:
            return self._of_some_entries(density, point, position, found)
        if is_distribution(found) and not _is_number(found) and len(variables) > 1 and not isinstance(found, Mapping):
            labels = [label for variable in variables for label in variable.labels]
            joint = Variable(self.label, (len(labels),), is_discrete=variables[0].is_discrete, names=labels)
            return Update(density.section(point, joint, self.entries(density, ())), claim_about(found, [joint]))
        if _is_number(found):
            found = self._as_log_density(self.names, self._arguments(density, point, position))
        elif isinstance(found, Mapping) and set(found) != set(self.names):
            raise InputError(f"It returns a claim about {', '.join(found)}.")
        others = {name: value for name, value in point.items() if name not in self.names}
        return Update(density.given(others, point), claim_about(found, variables))

    def _of_some_entries(self, density: LogDensity, point: Values, position: tuple[int, ...], found: object) -> Update:
        whole, entries = density.variables[self.names[0]], self.entries(density, position)
        shape, labels = whole.shape[len(position) :], [whole.labels[i] for i in entries[whole.name]]
        space = whole.space if len(shape) >= _TIED_AXES[whole.space] else None
        if space is None:
            raise InputError(f"The entries of {whole.name} are tied to each other, so they cannot be drawn apart.")
        part = Variable(whole.name, shape, space, whole.is_discrete, labels)
        if _is_number(found):
            arguments = self._arguments(density, point, position)

            def log_density(value: Array) -> object:
                changed = np.array(arguments[whole.name])
                changed[position] = value
                return self._function(**arguments | {whole.name: changed})

            found = log_density
        elif not self.indices:
            found = _component(found, whole.shape, position)
        return Update(density.section(point, part, entries), claim_about(found, [part]))

    def _is_componentwise(self, density: LogDensity, point: Values) -> bool:
        """Whether it takes its own variable and returns distributions: each entry's, given the rest."""
        takes_itself = len(self.names) == 1 and self.names[0] in self.arguments
        return takes_itself and not _is_number(self._call(density, point, ()))

    @property
    def _function(self) -> Callable[..., object]:
        assert callable(self.given)
        return self.given

    def _as_log_density(self, names: Sequence[str], arguments: Mapping[str, object]) -> Callable[..., object]:
        if missing := [name for name in names if name not in arguments]:
            raise InputError(
                f"It returns a number. Return a distribution, or take {missing[0]} and return a log density."
            )
        return partial(self._function, **{name: value for name, value in arguments.items() if name not in names})

    def _arguments(self, density: LogDensity, point: Values, position: tuple[int, ...]) -> dict[str, object]:
        running = {name: i for name, i in zip(self.indices, position, strict=False) if isinstance(name, str)}
        taken = signature(self._function).parameters
        values = {name: density.variables[name].argument(point[name][0]) for name in self.arguments}
        return values | {name: i for name, i in running.items() if name in taken}

    def _call(self, density: LogDensity, point: Values, position: tuple[int, ...]) -> object:
        if is_distribution(self.given):
            return self.given
        with np.errstate(all="ignore"):
            return self._function(**self._arguments(density, point, position))


def split_key(key: Key, known: Sequence[str] = ()) -> tuple[tuple[str, ...], tuple[int | str, ...]]:
    """The variables that a key names, and any indices. A name among the ``known`` is taken as it is."""
    if isinstance(key, str) and key not in known and (match := _INDEXED.fullmatch(key)):
        indices = [index.strip() for index in match[2].split(",")]
        return (match[1],), tuple(int(index) if index.isdigit() else index for index in indices)
    if isinstance(key, str):
        return (key,) if key in known else tuple(name.strip() for name in key.split(",")), ()
    if not isinstance(key, tuple) or not key or not all(isinstance(name, str) for name in key):
        raise InputError(f'A conditional has the key {key!r}. Write "b", ("mu", "tau"), "theta[0]" or "theta[j]".')
    return key, ()


def parse_blocks(conditionals: Mapping[Key, object], density: LogDensity) -> Iterator[Block]:
    """A block for each of the ``conditionals``.

    Raises
    ------
    InputError
        If one names a variable, an argument or an index that the model does not have.
    """
    known = list(density.variables)
    for key, given in conditionals.items():
        names, indices = split_key(key, known)
        label = key if isinstance(key, str) else ", ".join(key)
        refuse_unknown(names, known, "The model has no free variable")
        shape = density.variables[names[0]].shape
        if len(indices) > len(shape) or any(
            isinstance(i, int) and i >= n for i, n in zip(indices, shape, strict=False)
        ):
            hint = "" if density.pymc_model else " Give a function's variables their shapes with start=."
            raise InputError(f'"{label}" is out of range, since {names[0]} has shape {shape}.{hint}')
        arguments: list[str] = []
        if callable(given) and not is_distribution(given):
            required = [name for name in parameters(given) if name not in indices]
            refuse_unknown(required, known, f'The conditional of "{label}" takes the unknown variable')
            taken = signature(given).parameters
            takes_any = any(parameter.kind is parameter.VAR_KEYWORD for parameter in taken.values())
            arguments = [name for name in known if name in taken or (takes_any and (indices or name not in names))]
        yield Block(label, names, given, tuple(arguments), indices)


def _is_number(found: object) -> bool:
    """Whether a function returned a log density, or its terms, and not a distribution."""
    return isinstance(found, int | float) or hasattr(found, "dtype")


def _component(distribution: object, shape: tuple[int, ...], position: tuple[int, ...]) -> object:
    """One entry's distribution, from a frozen SciPy one with array parameters."""
    if not isinstance(distribution, stats.distributions.rv_frozen):
        raise InputError(
            "It takes its own variable, so it must return a log density, or a SciPy distribution with each entry's "
            'parameters given the rest. Or draw one entry at a time, with a key such as "theta[j]".'
        )
    arguments = [np.broadcast_to(value, shape)[position] for value in distribution.args]
    keywords = {name: np.broadcast_to(value, shape)[position] for name, value in distribution.kwds.items()}
    return distribution.dist(*arguments, **keywords)
