"""The parts of a page, as data. Text in them is always plain text, never markup."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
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


@dataclass(frozen=True)
class Code:
    """Python source, shown as it is."""

    source: str


Block = str | Table | Picture | Maths | Code


@dataclass(frozen=True)
class Section:
    title: str
    blocks: Sequence[Block]


@dataclass(frozen=True, kw_only=True)
class Findings:
    """What one part of the work adds to a report."""

    record: Mapping[str, Any] = field(default_factory=dict)
    """Entries for report.json."""
    notes: Sequence[str] = ()
    """Sentences shown beside the verdict, in the terminal and on the page."""
    sections: Callable[[], Sequence[Section]] = tuple
    """Called only when the page is wanted."""
    files: Callable[[], Mapping[str, bytes]] = dict
    """Further files to save with the report, by name."""


@dataclass(kw_only=True)
class Scope:
    """What a verdict rests on. Each entry point fills it in, and a report opens with it."""

    compared: str = ""
    """What was held against what, in a sentence or two."""
    claim: Sequence[str] = ()
    """The claim, a line for each variable, such as "p ~ Beta(7, 13)"."""
    model: str = ""
    """The model that it was held against: its source code, or PyMC's own description of it."""
    limits: list[str] = field(default_factory=list)
    """What the verdict does not cover, in sentences."""
    not_checked: dict[str, str] = field(default_factory=dict)
    """Why each number that is shown but met no independent route did not, by its key in the record."""
