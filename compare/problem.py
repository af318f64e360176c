"""A model with its data: what every way in (Python, a table, a study file) produces."""

from dataclasses import dataclass
from typing import Any

from analytic.inputs import Array


@dataclass(frozen=True, kw_only=True)
class Problem:
    """Everything is in the user's units; any scaling is part of the model."""

    model: Any
    """A regression ``Model``, or a scalar pair."""
    x: Array | None
    """Shape (rows, inputs), or ``None`` for a scalar pair."""
    y: Array
    noise_sd: Array | None = None
    at: Array | None = None
    """Where to compare function values and new observations; chosen from the data when ``None``."""
    title: str = ""
    target: str = "y"
    inputs: tuple[str, ...] = ()
    """A name for each column of ``x``."""
    dates: frozenset[str] = frozenset()
    """The inputs that are dates, held as 1970 plus the days since then over 365.25."""
