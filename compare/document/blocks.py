"""The parts of a page, as data. Text in them is always plain text, never markup."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from enum import IntEnum, auto
from typing import TYPE_CHECKING, Any, Self

if TYPE_CHECKING:
    from matplotlib.figure import Figure

Cell = str | float | None


class Remark(str):
    """A sentence that quotes numbers from the record, and so is marked if those were not checked.

    Parameters
    ----------
    text
        The sentence.
    key
        The numbers' key in the record.
    """

    key: str

    def __new__(cls, text: str, key: str = "") -> Self:
        remark = super().__new__(cls, text)
        remark.key = key
        return remark


@dataclass(frozen=True)
class Table:
    """Rows under named columns.

    Parameters
    ----------
    columns, rows
        The headings, and a cell for each of them in every row. ``None`` and NaN show as a dash.
    caption
        The table's title.
    key
        Where its numbers stand in the record, so that a page can mark them if they were not checked.
    note
        How to read it.
    marked
        The rows at fault, by position.
    """

    columns: Sequence[str]
    rows: Sequence[Sequence[Cell]]
    caption: str = ""
    key: str = ""
    note: str = ""
    marked: Sequence[int] = ()

    def records(self) -> list[dict[str, Cell]]:
        """Each row as a dict, by heading."""
        return [dict(zip(self.columns, row, strict=True)) for row in self.rows]


@dataclass(frozen=True)
class Picture:
    """A figure with its caption.

    Parameters
    ----------
    title, how_to_read
        The caption.
    draw
        Called only when the page is written, perhaps in another process, so it must pickle.
    key
        As for a ``Table``.
    phone_columns
        The most panels that stay side by side on a phone.
    """

    title: str
    how_to_read: str
    draw: Callable[[], "Figure"]
    key: str = ""
    phone_columns: int = 1


@dataclass(frozen=True)
class Maths:
    """A displayed formula, in LaTeX."""

    latex: str


@dataclass(frozen=True)
class Code:
    """Python source, shown as it is."""

    source: str


Block = str | Table | Picture | Maths | Code


class Placement(IntEnum):
    """The parts of a report, in the order of the page."""

    FAILURE = auto()
    DOUBT = auto()
    ANSWER = auto()
    CHECKS = auto()
    EVIDENCE = auto()
    MODEL = auto()
    APPENDIX = auto()


@dataclass(frozen=True)
class Section:
    """Blocks under a heading. Sections with the same title become one."""

    title: str
    blocks: Sequence[Block]
    placement: Placement = Placement.EVIDENCE


@dataclass(frozen=True, kw_only=True)
class Findings:
    """What one part of the work adds to a report.

    Parameters
    ----------
    record
        Entries for report.json.
    warnings
        What a reader must know even if the verdict is "agree", such as a poor fit. They stand beside the verdict,
        and on the index.
    notes
        Further sentences for the terminal and the page.
    sections
        Called only when the page is wanted.
    files
        Further files to save with the report, by name.
    """

    record: Mapping[str, Any] = field(default_factory=dict)
    warnings: Sequence[str] = ()
    notes: Sequence[str] = ()
    sections: Callable[[], Sequence[Section]] = tuple
    files: Callable[[], Mapping[str, bytes]] = dict


@dataclass(kw_only=True)
class Scope:
    """What a verdict rests on. Each entry point fills it in, and a report opens with it.

    Parameters
    ----------
    compared
        What was held against what, in a sentence or two.
    claim
        The claim, a line for each variable, such as "p ~ Beta(7, 13)".
    model
        The model that it was held against: its source code, or PyMC's own description of it.
    limits
        What the verdict does not cover, in sentences.
    not_checked
        Why each number that is shown but met no independent route did not, by its key in the record.
    """

    compared: str = ""
    claim: Sequence[str] = ()
    model: str = ""
    limits: list[str] = field(default_factory=list)
    not_checked: dict[str, str] = field(default_factory=dict)
