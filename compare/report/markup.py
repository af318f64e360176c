"""The templates, and the blocks that reports and lessons both show. Jinja escapes all text."""

from functools import cache

import jinja2
from markupsafe import Markup
from pygments import highlight
from pygments.formatters import HtmlFormatter
from pygments.lexers import get_lexer_by_name

from compare.document.blocks import Table
from compare.document.numbers import cell_text, is_number
from compare.report.content import ReportContent
from compare.report.formulas import mathml as mathml

# How many characters a line of a table holds on a phone and on A4. A cell's padding counts as two.
_PHONE_LINE, _PAPER_LINE, _PADDING = 44, 92, 2
_LONGEST_WORD, _BROKEN_WORD = 22, 15  # A longer word may be broken anywhere, down to this width.
_WORDS_IN_A_NAME = 6
_SHORTEST_SENTENCE = 30  # In characters. A column of longer texts needs this much room to read well.


@cache
def template(name: str) -> jinja2.Template:
    """The template in the file ``name``."""
    return _environment().get_template(name)


@cache
def _environment() -> jinja2.Environment:
    environment = jinja2.Environment(
        loader=jinja2.PackageLoader("compare.report"), autoescape=True, trim_blocks=True, lstrip_blocks=True
    )
    environment.filters |= {"cell": cell_text, "mathml": mathml, "highlighted": highlighted, "table": table_html}
    environment.tests["numeric"] = is_number
    environment.tests["unbroken"] = lambda text: _longest_word(text) > _LONGEST_WORD
    environment.tests["sentence"] = _is_sentence
    return environment


def highlighted(source: str, language: str = "python") -> Markup:
    """Source code in colour. A line that is too long wraps, under its own indent."""
    coloured = highlight(source, get_lexer_by_name(language), HtmlFormatter(nowrap=True))
    lines = []
    for line, plain in zip(coloured.split("\n"), source.strip("\n").split("\n"), strict=False):
        indent = len(plain) - len(plain.lstrip())
        lines.append(f'<span class="line" style="--indent: {indent}ch">{line}\n</span>')
    return Markup(f'<pre class="highlight">{"".join(lines)}</pre>')


def table_html(table: Table, not_checked: str = "") -> Markup:
    """A table that fits any page: where its columns cannot stand side by side, each row becomes a labelled list.

    Parameters
    ----------
    table
        What to show.
    not_checked
        Why its numbers were not checked, if they were not.
    """
    columns = [[row[j] for row in table.rows] for j in range(len(table.columns))]
    needed = sum(
        _least_width(heading, [cell_text(cell) for cell in cells])
        for heading, cells in zip(table.columns, columns, strict=True)
    )
    layout = "stacked" if needed > _PAPER_LINE else "stacked-on-phones" if needed > _PHONE_LINE else ""
    numeric = [bool(cells) and all(map(is_number, cells)) for cells in columns]
    return Markup(template("table.html").render(table=table, layout=layout, numeric=numeric, not_checked=not_checked))


def verdict_html(report: ReportContent) -> Markup:
    """The verdict with its reasons and warnings, as a box."""
    return Markup(template("verdict.html").render(report=report))


def _longest_word(text: str) -> int:
    return max(map(len, text.split()), default=0)


def _least_width(heading: str, texts: list[str]) -> int:
    def width(text: str) -> int:
        if _is_sentence(text):
            return _SHORTEST_SENTENCE
        return _longest_word(text) if _longest_word(text) <= _LONGEST_WORD else _BROKEN_WORD

    return max([_longest_word(heading), *map(width, texts)]) + _PADDING


def _is_sentence(text: str) -> bool:
    return len(text) > _SHORTEST_SENTENCE and len(text.split()) > _WORDS_IN_A_NAME
