"""The look that all figures share."""

from contextlib import AbstractContextManager
from typing import Any

import matplotlib
from cycler import cycler
from matplotlib.figure import Figure

# Okabe and Ito's palette, which stays distinct under each kind of colour blindness.
EXACT, SAMPLED, DATA, GUIDE = "#0072B2", "#D55E00", "#222222", "#888888"
PALETTE = (EXACT, SAMPLED, "#009E73", "#CC79A7", "#E69F00", "#56B4E9")

_SETTINGS: dict[Any, Any] = {
    "axes.prop_cycle": cycler(color=PALETTE),
    "axes.spines.right": False,
    "axes.spines.top": False,
    "axes.titlesize": 10,
    "font.size": 10,
    "legend.fontsize": 9,
    "legend.frameon": False,
    # Text stays text in SVG, so that the reader's own fonts show any script.
    "svg.fonttype": "none",
    # A "$" in a column's name is a dollar sign.
    "text.parse_math": False,
}


def style() -> AbstractContextManager[None]:
    """A context in which figures are drawn and saved."""
    return matplotlib.rc_context(_SETTINGS)


def new_figure(width: float = 8.0, height: float = 3.6) -> Figure:
    """A figure that pyplot does not track, so nothing needs closing."""
    return Figure(figsize=(width, height), layout="constrained")
