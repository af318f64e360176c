"""The parts of a page, as data. Text in them is always plain text, never markup."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from matplotlib.figure import Figure


@dataclass(frozen=True)
class Table:
    columns: Sequence[str]
    rows: Sequence[Sequence[str | int | float | None]]
    caption: str = ""


@dataclass(frozen=True)
class Picture:
    title: str
    how_to_read: str
    draw: Callable[[], "Figure"]
    """Called only when the page is written, inside the report's style."""


@dataclass(frozen=True)
class Maths:
    latex: str


Block = str | Table | Picture | Maths


@dataclass(frozen=True)
class Section:
    title: str
    blocks: Sequence[Block]
