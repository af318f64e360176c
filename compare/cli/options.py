"""Parsed arguments as typed values."""

from collections.abc import Mapping
from dataclasses import dataclass, fields, is_dataclass
from typing import TYPE_CHECKING, TypeVar

from compare.checks.tolerance import SamplerName, Sampling

if TYPE_CHECKING:
    from _typeshed import DataclassInstance

_Options = TypeVar("_Options", bound="DataclassInstance")


def gather(kind: type[_Options], arguments: Mapping[str, object]) -> _Options:
    """Fill a dataclass, and those nested in it, from the arguments of the same names. The rest keep their defaults."""
    given: dict[str, object] = {}
    for field in fields(kind):
        if isinstance(field.type, type) and is_dataclass(field.type):
            given[field.name] = gather(field.type, arguments)
        elif arguments.get(field.name) is not None:
            given[field.name] = arguments[field.name]
    return kind(**given)


@dataclass(frozen=True, kw_only=True)
class SamplingOptions:
    """What the user said about sampling."""

    seed: int | None = None
    sampler: SamplerName | None = None
    max_draws: int | None = None

    def over(self, base: Sampling) -> Sampling:
        """These settings where they were given, and ``base``'s elsewhere."""
        return Sampling(
            seed=base.seed if self.seed is None else self.seed,
            sampler=self.sampler or base.sampler,
            max_draws=base.max_draws if self.max_draws is None else self.max_draws,
            tolerance=base.tolerance,
        )
