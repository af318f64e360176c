"""The parts of a page, as data. Text in them is always plain text, never markup."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from matplotlib.figure import Figure


@dataclass(frozen=True)
class Table:
    columns: Sequence[str]
    rows: Sequence[Sequence[Any]]
    caption: str = ""

    def records(self) -> list[dict[str, Any]]:
        return [dict(zip(self.columns, row, strict=True)) for row in self.rows]


@dataclass(frozen=True)
class Picture:
    title: str
    how_to_read: str
    draw: Callable[[], "Figure"]
    """Called only when the page is written, perhaps in another process, so it must pickle."""


@dataclass(frozen=True)
class Maths:
    latex: str


Block = str | Table | Picture | Maths


@dataclass(frozen=True)
class Section:
    title: str
    blocks: Sequence[Block]
