"""What a comparison of a study leaves for its page, besides the checks."""

from collections.abc import Callable
from dataclasses import dataclass, field

from analytic.inputs import Array
from compare.document.blocks import Findings
from compare.plots.bands import Bands


@dataclass(frozen=True, kw_only=True)
class Compared:
    """Both sides' predictions, for the figures.

    Parameters
    ----------
    rows
        How many rows the bands were conditioned on.
    bands
        The exact bands and PyMC's at some inputs, if PyMC gave any.
    findings
        Whatever else the comparison found.
    """

    rows: int
    bands: Callable[[Array], tuple[Bands, Bands]] | None = None
    findings: list[Findings] = field(default_factory=list)
