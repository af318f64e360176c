"""Running a notebook's cells in this process, where the lessons can share compiled models."""

import ast
import contextlib
import io
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

from markdown_it import MarkdownIt
from markupsafe import Markup
from mdit_py_plugins.dollarmath import dollarmath_plugin
from pygments import highlight
from pygments.formatters import HtmlFormatter
from pygments.lexers import get_lexer_by_name

from compare.plots.style import style
from compare.report.page import mathml, template
from compare.report.report import Report
from compare.teaching import Prose, Shown

FORMATTER: Any = HtmlFormatter(style="friendly", nobackground=True)
_MARKDOWN = (
    MarkdownIt("commonmark")
    .enable("table")
    .use(
        dollarmath_plugin,
        renderer=lambda latex, options: mathml(latex, "block" if options["display_mode"] else "inline"),
    )
)


@dataclass(frozen=True)
class Cell:
    html: Markup = Markup()  # noqa: RUF009
    code: Markup = Markup()  # noqa: RUF009
    printed: str = ""
    shown: Shown | None = None

    @property
    def folded(self) -> bool:
        return self.shown is not None


def is_prose(source: str) -> bool:
    """Whether a code cell only writes text, so that its result is worth showing and its source is not."""
    return source.lstrip().startswith(("say(", "exercise("))


def _html(markdown: str) -> Markup:
    html = _MARKDOWN.render(markdown)
    return Markup(html.replace("<table>", '<div class="wide"><table>').replace("</table>", "</table></div>"))


def run_cells(notebook: Any, name: str) -> Iterator[Cell]:
    namespace: dict[str, Any] = {"__name__": "__lesson__"}
    for cell in notebook.cells:
        if cell.cell_type == "markdown":
            yield Cell(_html(cell.source))
            continue
        with style(), contextlib.redirect_stdout(io.StringIO()) as printed:
            value = _last_value(cell.source, name, namespace)
        code = Markup(highlight(cell.source, get_lexer_by_name("python"), FORMATTER) * (not is_prose(cell.source)))
        if isinstance(value, Shown):
            yield Cell(Markup(value._repr_html_()), code, printed.getvalue(), value)
        elif isinstance(value, Prose):
            yield Cell(_html(value.markdown), code, printed.getvalue())
        elif isinstance(value, Report):
            yield Cell(getattr(template("parts.html").module, "verdict")(value), code, printed.getvalue())  # noqa: B009
        else:
            yield Cell(code=code, printed=printed.getvalue() + ("" if value is None else repr(value)))


def _last_value(source: str, name: str, namespace: dict[str, Any]) -> Any:
    tree = ast.parse(source)
    last = tree.body.pop() if tree.body and isinstance(tree.body[-1], ast.Expr) else None
    exec(compile(tree, name, "exec"), namespace)
    return eval(compile(ast.Expression(last.value), name, "eval"), namespace) if isinstance(last, ast.Expr) else None
