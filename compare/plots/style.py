"""The look that all figures share."""

import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from matplotlib.figure import Figure

# Okabe and Ito's palette, which stays distinct under each kind of colour blindness.
EXACT, SAMPLED, DATA, GUIDE = "#0072B2", "#D55E00", "#222222", "#888888"
PALETTE = (EXACT, SAMPLED, "#009E73", "#CC79A7", "#E69F00", "#56B4E9")

SETTINGS: dict[Any, Any] = {
    "axes.prop_cycle": f"cycler(color={list(PALETTE)})",
    "axes.formatter.useoffset": False,
    "date.converter": "concise",
    "axes.spines.right": False,
    "axes.spines.top": False,
    "axes.titlesize": 10,
    "font.size": 10,
    "legend.fontsize": 9,
    "legend.frameon": False,
    # Text stays text in SVG, so that the reader's own fonts show any script.
    "svg.fonttype": "none",
}


@contextmanager
def style() -> Iterator[None]:
    """A context in which figures are drawn and saved."""
    import matplotlib

    with matplotlib.rc_context(SETTINGS), warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph .* missing")
        warnings.filterwarnings("ignore", category=FutureWarning)  # From ArviZ's use of xarray.
        yield


def new_figure(width: float = 8.0, height: float = 3.6) -> "Figure":
    """A figure that pyplot does not track, so nothing needs closing."""
    from matplotlib.figure import Figure

    return Figure(figsize=(width, height), layout="constrained")


def legend(figure: "Figure", *axes: Any) -> "Figure":
    """One legend above the figure, from the labels in these axes."""
    entries = {label: handle for ax in axes for handle, label in zip(*ax.get_legend_handles_labels(), strict=True)}
    if entries:
        columns = len(entries) if sum(len(label) + 7 for label in entries) < 14 * figure.get_figwidth() else 3
        figure.legend(entries.values(), entries, loc="outside upper center", ncols=columns)
    return figure


def short(label: str, limit: int = 30) -> str:
    """A label that fits beside an axis, and that an SVG can hold."""
    label = "".join(character if character.isprintable() else " " for character in label)
    label = label if len(label) <= limit else f"{label[: limit // 2]}…{label[-limit // 2 + 1 :]}"
    return label.replace("$", r"\$")  # Or Matplotlib would take it for maths.
