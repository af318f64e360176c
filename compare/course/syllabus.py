"""The lessons that ship with the package."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from analytic.inputs import refuse_unknown

_HERE = Path(__file__).parent


@dataclass(frozen=True)
class Lesson:
    """A script in Jupytext's percent format, named like ``03-posterior.py``, that opens with its title and its aim."""

    path: Path

    @property
    def name(self) -> str:
        """The file's name without its ending."""
        return self.path.stem

    @property
    def number(self) -> int:
        """Its place in the course, from 1."""
        return int(self.name.partition("-")[0])

    @property
    def source(self) -> str:
        """The whole script."""
        return self.path.read_text(encoding="utf-8")

    @property
    def title(self) -> str:
        """Its first heading."""
        return self._paragraph(0).removeprefix("# ")

    @property
    def aim(self) -> str:
        """The sentence that says what the reader will learn, as plain text."""
        return self._paragraph(1).replace("**", "")

    def _paragraph(self, position: int) -> str:
        text = self.source.removeprefix("# %% [markdown]\n")
        lines = text.split("\n#\n")[position].splitlines()
        return " ".join(line.removeprefix("# ") for line in lines)


def lessons(wanted: Sequence[str] = ()) -> list[Lesson]:
    """Lessons in the order of the course.

    Parameters
    ----------
    wanted
        Each in any of the forms "3", "03", "posterior" and "03-posterior". With none, all are returned.

    Raises
    ------
    InputError
        If there is no such lesson.

    Examples
    --------
    >>> [lesson.name for lesson in lessons(["posterior", "1"])]
    ['01-one-pair', '03-posterior']
    """
    course = [Lesson(path) for path in sorted((_HERE / "lessons").glob("[0-9]*.py"))]
    by_key: dict[str, Lesson] = {}
    for lesson in course:
        digits, _, words = lesson.name.partition("-")
        by_key |= dict.fromkeys((str(lesson.number), digits, words, lesson.name), lesson)
    unknown = [name for name in wanted if name not in by_key]
    refuse_unknown(unknown, [lesson.name for lesson in course], "There is no lesson")
    chosen = {by_key[name] for name in wanted}
    return [lesson for lesson in course if lesson in chosen or not wanted]


def preface() -> str:
    """What to install and what to know beforehand, as Markdown."""
    return (_HERE / "preface.md").read_text(encoding="utf-8")
