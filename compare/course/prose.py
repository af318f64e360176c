"""A lesson's Markdown as HTML."""

import re

from markdown_it import MarkdownIt
from markupsafe import Markup
from mdit_py_plugins.dollarmath import dollarmath_plugin

from compare.report.markup import highlighted, mathml


def _code_block(source: str, language: str, attributes: str) -> str:
    return str(highlighted(source, language or "text"))


def _formula(latex: str, options: dict[str, bool]) -> str:
    return str(mathml(latex, "block" if options["display_mode"] else "inline"))


_MARKDOWN = MarkdownIt("commonmark", {"highlight": _code_block}).enable("table")
_MARKDOWN.use(dollarmath_plugin, renderer=_formula)
# A browser would break the line between a formula and the punctuation after it.
_FORMULA_AND_STOP = re.compile(r'<span class="math inline">(?:(?!</span>).)*</span>[.,:;?]')


def prose_html(markdown: str) -> Markup:
    """Markdown with tables, code and formulas, as HTML.

    Parameters
    ----------
    markdown
        Our own text, never a user's: HTML in it passes through.
    """
    html = _FORMULA_AND_STOP.sub(r'<span class="together">\g<0></span>', _MARKDOWN.render(markdown))
    return Markup(html.replace("<table>", '<div class="table short"><table>').replace("</table>", "</table></div>"))
