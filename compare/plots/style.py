"""The look that all figures share."""

import textwrap
import warnings
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from typing import TYPE_CHECKING, Any

import numpy as np

if TYPE_CHECKING:
    from matplotlib.artist import Artist
    from matplotlib.axes import Axes
    from matplotlib.figure import Figure
    from matplotlib.legend import Legend

# Okabe and Ito's palette, which stays distinct under each kind of colour blindness.
EXACT, SAMPLED, DATA, GUIDE = "#0072B2", "#D55E00", "#222222", "#888888"
PALETTE = (EXACT, SAMPLED, "#009E73", "#CC79A7", "#E69F00", "#56B4E9")
FAULT = "#B0005A"
"""Marks what failed. A cross always goes with it, so nothing rests on the colour alone."""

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
    "legend.columnspacing": 1.2,
    "legend.handlelength": 1.8,
    "legend.handletextpad": 0.5,
    # Text stays text in SVG, so that the reader's own fonts show any script.
    "svg.fonttype": "none",
}

# A legend's size, estimated in characters of its font, since measuring it would take a drawing.
_CHARACTERS_AN_INCH = 13.5
_HANDLE_CHARACTERS = 6


@contextmanager
def style() -> Iterator[None]:
    """A context in which figures are drawn and saved."""
    import matplotlib

    with matplotlib.rc_context(SETTINGS), warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph .* missing")
        warnings.filterwarnings("ignore", category=FutureWarning)  # From ArviZ's use of xarray.
        yield


def new_figure(width: float = 8.0, height: float = 3.6) -> "Figure":
    """A figure of this size in inches. Pyplot does not track it, so nothing needs closing."""
    from matplotlib.figure import Figure

    return Figure(figsize=(width, height), layout="constrained")


def legend(figure: "Figure", *axes: "Axes") -> "Figure":
    """Put one legend above ``figure``, from the labels in these axes, and return the figure."""
    entries = {label: handle for ax in axes for handle, label in zip(*ax.get_legend_handles_labels(), strict=True)}
    if entries:
        add_legend(figure, entries)
    return figure


def add_legend(figure: "Figure", entries: Mapping[str, "Artist"]) -> "Legend":
    """A legend of handles by their labels, in as few rows as fit the figure's width."""
    labels = list(entries)
    columns = -(-len(labels) // legend_rows(labels, figure.get_figwidth()))
    return figure.legend(list(entries.values()), labels, loc="outside upper center", ncols=columns)


def legend_rows(labels: list[str], width: float) -> int:
    """How many rows these labels need in a figure ``width`` inches wide."""
    lengths = np.array([len(label) + _HANDLE_CHARACTERS for label in labels])
    for rows in range(1, len(labels)):
        columns = np.array_split(lengths, -(-len(labels) // rows))
        if sum(column.max() for column in columns) <= _CHARACTERS_AN_INCH * width:
            return rows
    return len(labels)


def short(label: str, limit: int = 30) -> str:
    """A label of at most ``limit`` characters, safe for Matplotlib and for SVG. Both of its ends are kept."""
    return _not_maths(_abridged(label, limit))


def wrapped(label: str, width: int = 30, lines: int = 2) -> str:
    """As ``short``, but on up to so many ``lines`` of ``width`` characters."""
    limit = width * lines
    while len(parts := textwrap.wrap(_abridged(label, limit), width)) > lines:
        limit -= 1
    # A line ends better after an underscore than within a word, if that takes no more lines.
    by_underscores = textwrap.wrap(_abridged(label, limit).replace("_", "_ "), width)
    if len(by_underscores) <= lines and "_ " not in label:
        parts = [part.replace("_ ", "_") for part in by_underscores]
    return _not_maths("\n".join(parts))


def _abridged(label: str, limit: int) -> str:
    label = "".join(character if character.isprintable() else " " for character in label)
    start = (limit - 1) // 2
    return label if len(label) <= limit else f"{label[:start]}…{label[start + 1 - limit :]}"


def _not_maths(label: str) -> str:
    return label.replace("$", r"\$")
