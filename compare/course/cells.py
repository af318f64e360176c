"""Running a notebook's cells in this process, and turning each into a part of a page."""

import ast
import contextlib
import io
from dataclasses import dataclass, field

from markupsafe import Markup
from nbformat import NotebookNode
from pandas import DataFrame

from compare.checks.outcome import Status
from compare.course.prose import prose_html
from compare.document.blocks import Table
from compare.plots.style import style
from compare.report.markup import table_html, verdict_html
from compare.report.report import Report
from compare.running.derive import Derivation
from compare.teaching import Prose, ShownFigure, ShownTable

_UNFOLDED = "unfolded"  # The tag of a cell whose figure's code is itself the lesson.


@dataclass(frozen=True, kw_only=True)
class Cell:
    """What a page shows of one cell: its code, what it printed, and its result."""

    code: str = ""
    is_folded: bool = False
    printed: str = ""
    html: Markup = field(default_factory=Markup)
    figure: ShownFigure | None = None


def is_prose(source: str) -> bool:
    """Whether a code cell ends in ``say`` or ``exercise``, so that only its result is worth showing."""
    match ast.parse(source).body:
        case [*_, ast.Expr(ast.Call(ast.Name("say" | "exercise")))]:
            return True
        case _:
            return False


def run_cells(notebook: NotebookNode, name: str) -> list[Cell]:
    """Run the cells in order, in one namespace. What they set for warnings and for Matplotlib is undone afterwards.

    Parameters
    ----------
    notebook
        It is left as it was.
    name
        The file that a traceback names.
    """
    namespace: dict[str, object] = {"__name__": "__lesson__"}
    with style():
        return [_run(cell, name, namespace) for cell in notebook.cells]


def _run(cell: NotebookNode, name: str, namespace: dict[str, object]) -> Cell:
    if cell.cell_type == "markdown":
        return Cell(html=prose_html(cell.source))
    with contextlib.redirect_stdout(io.StringIO()) as printed:
        value = _last_value(cell.source, name, namespace)
        html = _result_html(value)
        if value is not None and not html:
            print(repr(value))
    figure = value if isinstance(value, ShownFigure) else None
    return Cell(
        code="" if is_prose(cell.source) else cell.source,
        is_folded=figure is not None and _UNFOLDED not in cell.metadata.get("tags", ()),
        printed=printed.getvalue(),
        html=html,
        figure=figure,
    )


def _last_value(source: str, name: str, namespace: dict[str, object]) -> object:
    """Run a cell as Jupyter does: its value is that of its last line, if that is an expression."""
    tree = ast.parse(source)
    last = tree.body[-1] if tree.body else None
    if not isinstance(last, ast.Expr):
        exec(compile(tree, name, "exec"), namespace)
        return None
    tree.body.pop()
    exec(compile(tree, name, "exec"), namespace)
    return eval(compile(ast.Expression(last.value), name, "eval"), namespace)


def _result_html(value: object) -> Markup:
    """Empty for a value that has only its text."""
    match value:
        case ShownFigure() | ShownTable():
            return Markup(value._repr_html_())
        case Derivation():
            # Set apart, or its closing sentence would read as the lesson's own.
            return Markup(f'<div class="result">{value._repr_html_()}</div>')
        case Prose():
            return prose_html(value.markdown)
        case Report():
            ran = [check for check in value.checks if check.status is not Status.SKIPPED]
            # The table of one check would only repeat the verdict.
            return verdict_html(value) + (table_html(value.table) if len(ran) > 1 else Markup())
        case DataFrame():
            rows = [[str(name), *numbers] for name, *numbers in value.itertuples()]
            return table_html(Table([value.index.name or "", *map(str, value.columns)], rows))
        case _:
            return Markup()
