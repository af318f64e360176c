import html
import re

import pytest
from latex2mathml.converter import convert

from compare.report.formulas import mathml
from compare.studies.plain_data import kinds

FORMULAS = sorted({line for kind in kinds().values() for line in kind.formula.splitlines()})


def symbols(markup):
    return html.unescape(re.sub(r"<[^>]*>| ", "", str(markup))).replace("~", "∼")


def test_breaking_a_formula_loses_no_symbol_and_leaves_no_latex():
    assert len(FORMULAS) > 30
    for latex in FORMULAS:
        assert symbols(mathml(latex)) == symbols(convert(latex.replace("'", "′"))).replace(" ", "")
        assert "\\" not in mathml(latex)


@pytest.mark.parametrize(
    ("latex", "pieces"),
    [
        (r"a = (b + c) - d, \quad e = -f", ["a", "=(b+c)", "−d,", "e", "=−f"]),
        (r"\left(abcdefgh + ijklmnop\right)", ["(abcdefgh", "+ijklmnop)"]),
        (r"a < b", ["a", "<b"]),
    ],
)
def test_where_a_formula_may_break(latex, pieces):
    assert [symbols(piece) for piece in re.findall("<math.*?</math>", mathml(latex))] == pieces
