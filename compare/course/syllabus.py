"""The lessons that ship with the package."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from analytic.inputs import refuse_unknown


@dataclass(frozen=True)
class Lesson:
    path: Path

    @property
    def name(self) -> str:
        return self.path.stem

    @property
    def number(self) -> int:
        return int(self.name[:2])

    @property
    def source(self) -> str:
        return self.path.read_text(encoding="utf-8")

    @property
    def title(self) -> str:
        return next(line.removeprefix("# # ") for line in self.source.splitlines() if line.startswith("# # "))


def lessons(wanted: Sequence[str] = ()) -> list[Lesson]:
    """Those with these names or numbers, or all."""
    found = [Lesson(path) for path in sorted((Path(__file__).parent / "lessons").glob("[0-9]*.py"))]
    known = {
        key: lesson for lesson in found for key in (lesson.name[:2], str(lesson.number), lesson.name[3:], lesson.name)
    }
    refuse_unknown(
        [name for name in wanted if name not in known], [lesson.name for lesson in found], "There is no lesson"
    )
    return [lesson for lesson in found if not wanted or lesson in map(known.get, wanted)]
