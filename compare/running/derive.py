"""Deriving a model's conditionals and posterior, with no claim to check."""

import string
import warnings
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from functools import partial

import numpy as np
from markupsafe import Markup
from numpy.typing import ArrayLike

from analytic.inputs import Array, InputError, finite, whole
from compare.claims.claim import Values
from compare.claims.laws import KnownLaw
from compare.densities.adapters import ModelLike, as_log_density
from compare.densities.exploring import find_support
from compare.densities.log_density import LogDensity
from compare.densities.values import count_points, joined
from compare.densities.variables import Variable
from compare.derivation.conditional import derive_slice
from compare.derivation.functions import OfVariables
from compare.derivation.joint import Chain, chain_from
from compare.derivation.slices import NotDerived, Slice
from compare.derivation.sweeps import Finding, Sweeper
from compare.document.blocks import Table
from compare.document.text import as_text
from compare.report.markup import table_html


@dataclass(frozen=True, repr=False)
class Derivation:
    """What ``derive`` found. It prints as a short table, and shows itself in a notebook.

    Attributes
    ----------
    posterior
        The exact joint posterior, as a claim that ``check_posterior`` takes, or None.
    log_evidence
        The log of the integral of the log joint, or None without a ``posterior``.
    conditionals
        For each variable that has a family: a function that takes all the other variables, and returns its
        distribution. Where only each entry has one, given the rest, the key is such as ``"z[i]"``, and the function
        takes ``i`` and ``z`` too. It raises ``InputError`` at values for which it can confirm no distribution.
    families
        For each variable, the name of the family of its whole conditional, or None.
    table, summary
        What is printed.
    """

    posterior: dict[str, object] | None
    log_evidence: float | None
    conditionals: dict[str, Callable[..., object]]
    families: dict[str, str | None]
    table: Table
    summary: str

    def __repr__(self) -> str:
        return as_text([self.table, self.summary]).lstrip("\n")

    def _repr_html_(self) -> str:
        return str(table_html(self.table) + Markup("<p>{}</p>").format(self.summary))


def derive(model: ModelLike, *, start: Mapping[str, ArrayLike] | None = None, seed: int = 0) -> Derivation:
    """Find each variable's full conditional and, where there is one, the exact posterior and the evidence.

    The log density is regressed on each family's sufficient statistics, at points spread over the whole support, so
    the model's spelling does not matter. Every result is then confirmed by the identity at fresh points.

    Parameters
    ----------
    model
        A PyMC model, or a function that takes the variables by keyword and returns the log joint.
    start
        Values inside the support. For a function they also give each variable's shape and type; one that is left
        out is a real number.
    seed
        It chooses the points.

    Returns
    -------
    Derivation
        The distributions, as numbers and not formulas, and which variables have no known family.

    Raises
    ------
    InputError
        If ``model`` is neither of the two, ``start`` does not fit it, or its density is nowhere found to be positive.

    Examples
    --------
    >>> found = derive(lambda p: 6 * np.log(p) + 12 * np.log1p(-p))
    >>> found.families
    {'p': 'Beta'}
    >>> print(found.posterior["p"].mean().round(6))
    0.35
    """
    density = as_log_density(model, start)
    with warnings.catch_warnings(action="ignore"):  # The model is evaluated where it overflows.
        sweeper = Sweeper(density, np.random.default_rng(whole(seed, "seed", 0)))
        findings = sweeper.findings()
        families = {name: None if found.is_entrywise else found.family for name, found in findings.items()}
        chain = chain_from(sweeper, list(findings)) if all(families.values()) else None
    conditionals = dict(
        _conditional(density, sweeper.point, name, found, seed) for name, found in findings.items() if found.family
    )
    return Derivation(
        chain.parts if chain else None,
        chain.log_evidence if chain else None,
        conditionals,
        families,
        _table(findings, chain),
        _summary(findings, chain) + _whole_by_start(density, findings),
    )


def _conditional(
    density: LogDensity, point: Values, name: str, found: Finding, seed: int
) -> tuple[str, Callable[..., object]]:
    others = [other for other in density.variables if other != name]
    key, indices = name, []
    if found.is_entrywise:
        letters = [letter for letter in string.ascii_lowercase[8:] if letter not in density.variables]
        indices = letters[: len(density.variables[name].shape)]
        key, others = f"{name}[{', '.join(indices)}]", [*indices, name, *others]
    body = partial(_distribution_at, density, point, name, indices, found.family or "", seed)
    return key, OfVariables(f"The conditional of {key}", others, body)


def _distribution_at(
    density: LogDensity,
    point: Values,
    name: str,
    indices: list[str],
    family: str,
    seed: int,
    given: Mapping[str, ArrayLike],
) -> object:
    """Derive and confirm a conditional afresh, at these values of the other variables."""
    variable = density.variables[name]
    values = {other: _flat(density.variables[other], given[other]) for other in given if other not in indices}
    if indices:
        position = [whole(given[i], i, 0, length - 1) for i, length in zip(indices, variable.shape, strict=True)]
    with warnings.catch_warnings(action="ignore"):
        others = {other: value for other, value in values.items() if other != name}
        candidates = {name: values[name]} if indices else joined({name: point[name]}, {name: density.start()[name]})
        inside = find_support(density.given(others, point), candidates)
        if not count_points(inside) or (indices and (inside[name] != values[name]).any()):
            raise InputError(f"The model gives these values no density, so {name} has no conditional there.")
        part = Slice.of(density, others | inside, [name])
        if indices:
            entry = np.ravel_multi_index(position, variable.shape)
            part = part.part(np.array([entry]), Variable(name, is_discrete=variable.is_discrete))
        try:
            return derive_slice(part, np.random.default_rng(seed), family).distribution
        except NotDerived as failure:
            raise InputError(
                f"At these values of the other variables, the conditional of {name} was not derived: {failure.reason}."
            ) from None


def _flat(variable: Variable, value: ArrayLike) -> Array:
    array = finite(value, variable.name)
    if array.shape != variable.shape:
        raise InputError(f'"{variable.name}" has shape {variable.shape}, but the value has shape {array.shape}.')
    return array.reshape(1, -1)


def _table(findings: Mapping[str, Finding], chain: Chain | None) -> Table:
    def conditional(found: Finding) -> str:
        if found.is_entrywise:
            return f"{found.reason} as a whole; each entry, given the rest, is {found.family}"
        return found.family or str(found.reason)

    def posterior(name: str, chain: Chain) -> str:
        part = chain.claim.parts[name]
        if isinstance(part, KnownLaw):
            return part.describe()
        return f"{chain.claim.example(name).family}, given {', '.join(part.parents)}"

    if chain is None:
        return Table(["Variable", "Full conditional"], [[name, conditional(f)] for name, f in findings.items()])
    rows = [[name, conditional(findings[name]), posterior(name, chain)] for name in chain.claim.parts]
    return Table(["Variable", "Full conditional", "Posterior"], rows)


def _summary(findings: Mapping[str, Finding], chain: Chain | None) -> str:
    if chain:
        return f"The posterior is exact. The log evidence is {chain.log_evidence:.6f}."
    if lacking := [name for name, found in findings.items() if not found.family]:
        return (
            f"No exact posterior was found. A Gibbs sampler would need another kind of step for {', '.join(lacking)}."
        )
    return "No exact joint posterior was found, but a Gibbs sampler can draw from every conditional."


def _whole_by_start(density: LogDensity, findings: Mapping[str, Finding]) -> str:
    """A sentence on the variables of a function that have no family, perhaps because 1 was written for 1.0."""
    names = [name for name, found in findings.items() if not found.family and density.variables[name].is_discrete]
    if not names or density.pymc_model is not None:
        return ""
    return f" An integer in start= made {', '.join(names)} whole: write 1.0 for a real number."
