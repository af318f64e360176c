"""``conjugacy lesson`` and ``conjugacy list``."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from compare.cli.arguments import MISTAKE
from compare.course.syllabus import lessons
from compare.document.blocks import Table
from compare.document.text import as_text
from compare.studies import bundled


@dataclass(frozen=True, kw_only=True)
class LessonCommand:
    """Run lessons, and save them as pages and notebooks."""

    names: Sequence[str] = ()
    figures: Sequence[str] = ()
    out: Path

    def execute(self) -> int:
        """Returns the exit status."""
        from compare.course.publish import publish  # Imports Matplotlib.

        print(f"Open {publish(self.names, self.out, self.figures)}")
        return 0


@dataclass(frozen=True)
class ListCommand:
    """List what the other commands take by name."""

    def execute(self) -> int:
        """Returns the exit status."""
        from compare.mistakes import MISTAKES  # Imports scipy.stats.

        studies = [[name if name in bundled.DEFAULT else f"{name} *", bundled.title(name)] for name in bundled.names()]
        mistakes = [[MISTAKE + name, mistake.title] for name, mistake in MISTAKES.items()]
        tables = [
            Table(["study", ""], studies, "For `conjugacy report`. Those with * run only by name or with --all."),
            Table(["planted mistake", ""], mistakes, "For `conjugacy report`."),
            Table(["lesson", ""], [[lesson.name, lesson.title] for lesson in lessons()], "For `conjugacy lesson`."),
        ]
        print(as_text(tables))
        return 0
