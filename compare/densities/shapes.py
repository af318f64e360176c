"""What a plain function's variables are, read off the distributions that are claimed for them."""

import warnings
from collections.abc import Callable, Iterator, Mapping
from contextlib import suppress
from dataclasses import replace
from functools import partial
from typing import NamedTuple

import numpy as np

from analytic.inputs import Array
from compare.claims.adapters import as_law, is_distribution, parameters
from compare.claims.laws import Generator
from compare.densities.variables import Variable

_ROUNDS = 6
_LONGEST_GUESS = 1000


class Example(NamedTuple):
    """A variable, with a value that it can take."""

    variable: Variable
    value: Array


def examples_from(claimed: Mapping[tuple[str, ...], object], given: Mapping[str, Example]) -> dict[str, Example]:
    """Draw from each claimed distribution in turn, until every one has been drawn given the others' true shapes.

    Parameters
    ----------
    claimed
        By the names of their variables: distributions, or functions of other variables that return one, or that
        return a dict of such. Anything else says nothing.
    given
        Variables whose shape and value the user has stated.
    """
    examples, rng = dict(given), np.random.default_rng(0)
    for attempt in range(_ROUNDS):
        before = [example.variable for example in examples.values()]
        for names, part in claimed.items():
            for name, drawn in _drawn(names, part, examples, attempt > 0, rng).items():
                stated = given.get(name, drawn)
                examples[name] = Example(replace(drawn.variable, shape=stated.variable.shape), stated.value)
        if before == [example.variable for example in examples.values()] and attempt > 0:
            break
    return examples


def _drawn(
    names: tuple[str, ...], part: object, examples: Mapping[str, Example], may_guess_lengths: bool, rng: Generator
) -> dict[str, Example]:
    calls: Iterator[Callable[[], object]] = iter([lambda: part])
    if callable(part) and not is_distribution(part):
        calls = (partial(part, **arguments) for arguments in _guesses(parameters(part), examples, may_guess_lengths))
    for call in calls:
        # It is the user's function, called with guesses. A real fault shows later, with its own message.
        with suppress(Exception), warnings.catch_warnings(action="ignore"), np.errstate(all="ignore"):
            found = call()
            if isinstance(found, Mapping):
                chain = examples_from({(name,): link for name, link in found.items()}, {})
                return {name: chain[name] for name in names}
            if len(names) != 1 or isinstance(found, float | np.ndarray):  # A log density has no shape.
                return {}
            law = as_law(found, names[0])
            variable = Variable(names[0], law.shape, law.space, law.is_discrete)
            return {names[0]: Example(variable, law.sample(1, rng).reshape(law.shape))}
    return {}


def _guesses(
    names: list[str], examples: Mapping[str, Example], may_guess_lengths: bool
) -> Iterator[Mapping[str, object]]:
    """Arguments with numbers for the variables that are not known yet, and then with vectors of each length."""
    known = {name: examples[name].variable.argument(examples[name].value) for name in names if name in examples}
    if len(known) == len(names):
        yield known
    else:
        yield from (dict.fromkeys(names, guess) | known for guess in (np.float64(0.5), np.int64(1), np.ones(1, int)))
    for length in range(2, _LONGEST_GUESS) if may_guess_lengths else ():
        vectors = dict.fromkeys(names, np.ones(length, int))
        yield vectors | {name: value for name, value in known.items() if len(known) < len(names) or np.ndim(value)}
