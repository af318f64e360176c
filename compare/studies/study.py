"""A model with its data and settings: what every way in (Python, a table, a study file) produces."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

from analytic import Model, bases
from analytic.inputs import Array, InputError
from analytic.pairs import Pair
from compare.checks.tolerance import Sampling
from compare.studies.plain_data import parts_of
from compare.tables.columns import Columns, kind
from compare.tables.dataset import Dataset

COMPARED_INPUTS = PLACES = 30
"""At how many inputs the function's draws are judged."""


@dataclass(frozen=True, kw_only=True)
class Study:
    """Everything is in the user's units; any scaling is part of the model."""

    title: str
    model: Any
    """A regression ``Model``, or a scalar ``Pair``."""
    data: Dataset
    description: str = ""
    choices: Sequence[str] = ()
    """What the product decided for the user, in sentences."""
    at: Columns | None = None
    """Where to compare function values and new observations; chosen from the data when ``None``."""
    predict: Columns | None = None
    """Rows to write predictions for. They may have missing cells, and further columns."""
    rivals: Mapping[str, Model] = field(default_factory=dict)
    """Other models, to rank beside this one by evidence."""
    sampling: Sampling = field(default_factory=Sampling)
    draws: Any = None
    """Draws from the user's own sampler, to be judged in place of PyMC's."""

    def __post_init__(self) -> None:
        for model in (self.model, *self.rivals.values()):
            if not isinstance(model, Model | Pair):
                raise InputError(f"model must be one from analytic, such as LinearModel(...), but got {model!r}.")
        if isinstance(self.model, Pair):
            if self.data.inputs or self.data.noise or self.data.holdout or self.at or self.predict or self.rivals:
                raise InputError("A scalar pair takes y alone. In Python, call compare.run(pair, None, y).")
        elif not self.data.inputs:
            raise InputError("A regression needs at least one input column.")

    @property
    def has_own_function(self) -> bool:
        """Whether a basis is the user's Python function, which neither PyMC nor a file can restate."""
        return any(isinstance(part, bases.Custom) for part in parts_of(self.model))

    @property
    def places(self) -> Array:
        return self.x_at

    @cached_property
    def x_at(self) -> Array:
        """``at`` as the model sees it."""
        data = self.data
        if self.at is not None:
            return data.design.x(self.at)
        if data.holdout:
            return data.test.some(PLACES).x
        if len(data.inputs) == 1 and kind(data.columns[data.inputs[0]]) != "text":
            return data.design.x(data.sweep(data.inputs[0], PLACES))
        return data.train.some(PLACES).x
