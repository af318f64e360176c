"""LaTeX as MathML that wraps. Browsers do not break a formula, so each is cut into pieces."""

import html
import re
from collections.abc import Iterator
from xml.etree.ElementTree import Element, tostring

from latex2mathml.converter import convert_to_element
from markupsafe import Markup

_RELATIONS = set("=∼∝≈≤≥<>→")
_SUMS = set("+−")
_OPENING, _CLOSING = set("([{"), set(")]}")
_TALL = {"mfrac", "mtable", "munderover", "munder"}
_LONGEST_BRACKET = 14  # In symbols. A shorter bracket fits any screen, and reads better whole.
_QUAD = 1.0  # In em: the space that parts two equations on a line.


def mathml(latex: str, display: str = "block") -> Markup:
    """A formula as HTML.

    Parameters
    ----------
    latex
        Its source, without dollar signs.
    display
        "block" for a line of its own, or "inline".
    """
    # latex2mathml writes a prime that floats too high, and no space after \log.
    latex = re.sub(r"\\log(?= [A-Za-z\d\\|]|\\(?!left|[bB]ig)[a-zA-Z])", r"\\log\\,", latex.replace("'", "′"))
    root = convert_to_element(latex, display=display)
    for element in root.iter():
        element.text = element.text and html.unescape(element.text)
        if element.text == "~":
            element.tag, element.text = "mo", "∼"
    opening = '<math displaystyle="true">' if display == "block" else "<math>"
    clauses = [
        "<wbr>".join(f"{opening}{_xml(piece)}</math>" for piece in _pieces(clause))
        for clause in _clauses(list(_flattened(root[0])))
    ]
    if display != "block":
        return Markup("&emsp;".join(clauses))
    return Markup(f'<span class="formula">{" ".join(f"<span>{clause}</span>" for clause in clauses)}</span>')


def _xml(elements: list[Element]) -> str:
    return "".join(tostring(element, encoding="unicode") for element in elements)


def _length(elements: list[Element]) -> int:
    return sum(len(text) for element in elements for text in element.itertext())


def _flattened(row: Element) -> Iterator[Element]:
    r"""The row's parts, with each long \left( … \right) opened up so that it can break inside."""
    for part in row:
        is_bracket = part.tag == "mrow" and len(part) > 2 and part[0].get("fence") == "true"
        if not is_bracket or _length([part]) <= _LONGEST_BRACKET or any(inner.tag in _TALL for inner in part.iter()):
            yield part
            continue
        for fence in (part[0], part[-1]):
            fence.set("stretchy", "false")
        yield from _flattened(part)


def _clauses(parts: list[Element]) -> Iterator[list[Element]]:
    r"""What stands between one \quad and the next."""
    clause: list[Element] = []
    for part in parts:
        width = part.get("width", "")
        if part.tag == "mspace" and width.endswith("em") and float(width.removesuffix("em")) >= _QUAD:
            yield clause
            clause = []
        else:
            clause.append(part)
    yield clause


def _pieces(clause: list[Element]) -> Iterator[list[Element]]:
    """Cut before a relation or a sum's sign, and after a comma or a thick space, but not within short brackets."""
    is_bound = _in_short_brackets(clause)
    start = 0
    for i in range(1, len(clause)):
        before, part = clause[i - 1], clause[i]
        follows_operand = before.text not in {*_RELATIONS, *_SUMS, *_OPENING, ","} and before.tag != "mspace"
        is_infix = part.text in _RELATIONS or (part.text in _SUMS and follows_operand)
        is_pause = before.text == "," or before.tag == "mtext" or (before.tag == "mspace" and i > start + 1)
        if not is_bound[i] and (is_infix or (is_pause and _length(clause[start:i]) > _LONGEST_BRACKET / 2)):
            if is_infix:
                part.set("form", "infix")  # Or, coming first, it would be spaced as a sign.
            yield clause[start:i]
            start = i
    yield clause[start:]


def _in_short_brackets(clause: list[Element]) -> list[bool]:
    is_bound, opened = [False] * len(clause), []
    for i, part in enumerate(clause):
        # A closing bracket with a power is the power's first child.
        symbol = part[0].text if part.tag in ("msup", "msub", "msubsup") else part.text
        if symbol in _OPENING:
            opened.append(i)
        elif symbol in _CLOSING and opened:
            start = opened.pop()
            if _length(clause[start : i + 1]) <= _LONGEST_BRACKET:
                is_bound[start + 1 : i + 1] = [True] * (i - start)
    return is_bound
