"""A model with its data and settings: what every way in (Python, a table, a study file) produces."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING

from analytic import Belief, Model, bases
from analytic.inputs import Array, InputError
from compare.checks.tolerance import Sampling
from compare.studies.plain_data import built_in_parent
from compare.tables.columns import Columns, kind
from compare.tables.dataset import Dataset

if TYPE_CHECKING:
    from compare.tables.draws import Draws  # Imports scipy.stats.

COMPARED_INPUTS = 30
"""At how many inputs the function's draws are judged."""


@dataclass(frozen=True, kw_only=True)
class Study:
    """A model, its rows and the settings of its check. All is in the user's units; any scaling is the model's.

    Raises
    ------
    InputError
        If the model is not one of ``analytic``'s, or the data do not suit its kind.
    """

    title: str
    model: Belief
    """A regression ``Model``, or a scalar ``Pair``."""
    data: Dataset
    description: str = ""
    choices: Sequence[str] = ()
    """What the product decided for the user, in sentences."""
    tuned: Sequence[str] = ()
    """The paths of the model's numbers that were tuned on the training rows."""
    at: Columns | None = None
    """Where to compare function values and new observations; chosen from the data when ``None``."""
    predict: Columns | None = None
    """Rows to write predictions for. They may have missing cells, and further columns."""
    rivals: Mapping[str, Model] = field(default_factory=dict)
    """Other models, to rank beside this one by evidence."""
    sampling: Sampling = field(default_factory=Sampling)
    draws: "Draws | Path | None" = None
    """Draws from the user's own sampler, to be judged in place of PyMC's."""

    def __post_init__(self) -> None:
        for model in (self.model, *self.rivals.values()):
            if not isinstance(model, Belief):
                raise InputError(f"model must be one from analytic, such as LinearModel(...), but got {model!r}.")
        if self.model.kind == "pair":
            if self.data.inputs or self.data.noise or self.data.holdout or self.at or self.predict or self.rivals:
                raise InputError("A scalar pair takes y alone. In Python, call compare.run(pair, None, y).")
        elif not self.data.inputs:
            raise InputError("A regression needs at least one input column.")

    @property
    def has_own_function(self) -> bool:
        """Whether a basis or a kernel is the user's own Python, which no study file can restate."""
        return any(built_in_parent(type(part)) in (None, bases.Custom) for part in self.model.parts())

    @cached_property
    def x_at(self) -> Array:
        """``at`` as the model sees it."""
        data = self.data
        if self.at is not None:
            return data.design.x(self.at)
        if data.holdout:
            return data.test.some(COMPARED_INPUTS).x
        if len(data.inputs) == 1 and kind(data.columns[data.inputs[0]]) != "text":
            return data.design.x(data.sweep(data.inputs[0], COMPARED_INPUTS))
        return data.train.some(COMPARED_INPUTS).x
