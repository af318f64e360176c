"""What a formula may say. formulaic evaluates Python, so only arithmetic on columns is let through to it."""

import ast
import keyword
import re
from collections import Counter
from collections.abc import Iterable

import numpy as np
from formulaic import Formula, SimpleFormula
from formulaic.errors import FormulaicError
from formulaic.parser.algos.tokenize import tokenize
from formulaic.parser.types import Factor, Term
from formulaic.transforms import TRANSFORMS

from analytic import InputError

_ARITHMETIC = ("abs", "cos", "exp", "log", "log10", "log1p", "log2", "maximum", "minimum", "sin", "sqrt", "tanh")
_BASES = ("bs", "cc", "cr", "poly")
_LEARNED = (*_BASES, "center", "scale")
_FUNCTIONS = ("C", "I", *_LEARNED, "contr.sum", "contr.treatment", *_ARITHMETIC)
_CALLABLE = {*_FUNCTIONS, *(f"np.{name}" for name in _ARITHMETIC)}
_RESERVED = {*_FUNCTIONS, "np", "contr"}
_SYNTAX = ast.BinOp | ast.UnaryOp | ast.Compare | ast.List | ast.Tuple | ast.operator | ast.unaryop | ast.cmpop
_MAX_LENGTH = 20_000
_MAX_CROSSINGS = 12  # Each "*" can double the number of terms.
_MAX_DF = 200


class ParsedFormula:
    """A formula that has been checked, and reworded where formulaic would misread it.

    formulaic garbles a `quoted` name inside a call, and of two like calls in one factor, such as
    ``I(center(x) * center(x))``, it remembers what only one learned from the training rows. Both get stand-ins.

    Parameters
    ----------
    text
        The formula, as in "y ~ x + C(group)".

    Raises
    ------
    InputError
        If it is malformed, or could do anything but arithmetic.
    """

    def __init__(self, text: str) -> None:
        self.text = text
        self._quoted: dict[str, str] = {}
        self._repeats: dict[str, str] = {}
        try:
            if len(text) > _MAX_LENGTH:
                raise InputError(f"it is over the limit of {_MAX_LENGTH:,} characters")
            plain = re.sub(r"""("[^"]*"|'[^']*')|`([^`]+)`""", lambda found: found[1] or self._stand_in(found[2]), text)
            _check_operators(plain)
            parsed = Formula(plain)
            targets, self.inputs = self._columns(parsed.lhs), self._columns(parsed.rhs)
            self.lhs, self.rhs = self._without_repeats(parsed.lhs), self._without_repeats(parsed.rhs)
        except (FormulaicError, SyntaxError, RecursionError, ValueError) as error:
            raise self.refusal(error) from None
        if len(targets) != 1 or len(self.lhs) != 1:
            raise InputError(f'The formula "{text}" needs one column on the left of the "~".')
        self.target = targets[0]

    def _stand_in(self, name: str) -> str:
        if name.isidentifier() and not keyword.iskeyword(name) and name not in _RESERVED:
            return name
        return self._quoted.setdefault(name, f"_quoted{len(self._quoted)}_")

    def _columns(self, side: Iterable[Term]) -> list[str]:
        return list(dict.fromkeys(name for term in side for factor in term.factors for name in self.columns_of(factor)))

    def columns_of(self, factor: Factor) -> list[str]:
        """The columns that one factor reads."""
        if factor.eval_method is not Factor.EvalMethod.PYTHON:
            found = [factor.expr] if factor.eval_method is Factor.EvalMethod.LOOKUP else []
        elif "`" in factor.expr:  # formulaic would rewrite the code around it, after this check.
            raise InputError("quoted text cannot hold a backtick")
        else:
            found = _columns_in(syntax_tree(self._respelled(factor.expr, self._repeats)))
        columns = {stand_in: name for name, stand_in in self._quoted.items()}
        return [columns.get(name, name) for name in found]

    def _without_repeats(self, side: Iterable[Term]) -> SimpleFormula:
        return SimpleFormula([Term(map(self._with_distinct_calls, term.factors)) for term in side])

    def _with_distinct_calls(self, factor: Factor) -> Factor:
        if factor.eval_method is not Factor.EvalMethod.PYTHON:
            return factor
        tree, counts = syntax_tree(factor.expr), Counter[str]()
        for node in ast.walk(tree):
            if isinstance(node, ast.Call) and isinstance(node.func, ast.Name) and (name := node.func.id) in _LEARNED:
                counts[name] += 1
                if counts[name] > 1:
                    node.func.id = f"_{name}{counts[name]}_"
                    self._repeats[node.func.id] = name
        return Factor(ast.unparse(tree), eval_method=factor.eval_method)

    def variables(self, column: str) -> set[str]:
        """The names that formulaic may know a column by."""
        if column not in self._quoted:
            return {column}
        return {self._quoted[column], column} - _RESERVED

    @property
    def functions(self) -> dict[str, object]:
        """What formulaic needs beside its own."""
        repeats = {stand_in: TRANSFORMS[name] for stand_in, name in self._repeats.items()}
        return {name: getattr(np, name) for name in _ARITHMETIC} | repeats

    def label(self, text: str) -> str:
        """formulaic's name for a column or a factor, in the user's words: `quoted` only within a call."""
        for name, stand_in in self._quoted.items():
            before, *rest = text.split(stand_in)
            for after in rest:
                before += (f"`{name}`" if before.count("(") > before.count(")") else name) + after
            text = before
        return self._respelled(text, self._repeats)

    @staticmethod
    def _respelled(text: str, spellings: dict[str, str]) -> str:
        return re.sub(r"\w+", lambda word: spellings.get(word[0], word[0]), text)

    def basis_size(self, factor: Factor) -> int:
        """How many columns a spline or a polynomial in the factor asks for."""
        if factor.eval_method is not Factor.EvalMethod.PYTHON:
            return 1
        tree = syntax_tree(self._respelled(factor.expr, self._repeats))
        calls = [node for node in ast.walk(tree) if isinstance(node, ast.Call) and ast.unparse(node.func) in _BASES]
        knots = [len(node.elts) for call in calls for node in ast.walk(call) if isinstance(node, ast.List | ast.Tuple)]
        return max([1, *knots, *(size for call in calls for size in _sizes(call))])

    def refusal(self, error: Exception) -> InputError:
        """The first line of ``error``, as a complaint about this formula."""
        reason = re.sub(r"\x1b\[[0-9;]*m", "", str(error)).split("\n")[0].rstrip(".")
        return InputError(f'The formula "{self.text[:200]}" cannot be used: {self.label(reason)}.')


def syntax_tree(expression: str) -> ast.expr:
    """A factor's Python, parsed and not run."""
    return ast.parse(expression.strip(), mode="eval").body


def _check_operators(formula: str) -> None:
    tokens = list(tokenize(formula))
    operators = "".join(token.token for token in tokens if token.kind.value == "operator")
    if operators.count("~") != 1 or "|" in operators:
        raise InputError('it needs exactly one "~", as in "y ~ x + C(group)"')
    powers = [float(token.token) for token in tokens if token.kind.value == "value" and token.token.isdigit()]
    if len(re.findall(r"\*+|\^", operators)) + max(powers, default=0) ** 2 > _MAX_CROSSINGS:
        raise InputError('it crosses too many terms. Write the interactions out with ":", and x² as I(x**2)')


def _columns_in(node: ast.AST) -> list[str]:
    """The names in an expression. Raises for anything that is not on the list of harmless things."""
    match node:
        case ast.Name(id=name):
            return [name]
        case ast.Constant() | ast.Load():
            return []
        case ast.Attribute() if ast.unparse(node) in ("np.pi", "contr.sum", "contr.treatment"):
            return []
        case ast.Call(func=function, args=arguments, keywords=keywords) if ast.unparse(function) in _CALLABLE:
            _sizes(node)
            return [name for part in (*arguments, *(k.value for k in keywords)) for name in _columns_in(part)]
        case _ if isinstance(node, _SYNTAX) and not _could_explode(node):
            return [name for child in ast.iter_child_nodes(node) for name in _columns_in(child)]
    raise InputError(f"{ast.unparse(node)[:60]} is not allowed. Use columns, numbers and {', '.join(_FUNCTIONS)}")


def _sizes(call: ast.Call) -> list[int]:
    """A call's df and degree."""
    given = [named.value for named in call.keywords if named.arg in ("df", "degree")]
    given += call.args[1:] if ast.unparse(call.func) in _BASES else []
    sizes = [node.value for node in given if isinstance(node, ast.Constant) and isinstance(node.value, int)]
    if len(sizes) < len(given) or max(sizes, default=0) > _MAX_DF:
        raise InputError(f"a df or a degree must be a whole number up to {_MAX_DF}")
    return sizes


def _could_explode(node: ast.AST) -> bool:
    """Python would spend for ever on 9**9**9, or all its memory on "a" * 10**12."""
    if not isinstance(node, ast.BinOp):
        return False
    for side in (node.left, node.right):
        if isinstance(side, ast.List | ast.Tuple):
            return True
        if isinstance(side, ast.Constant) and isinstance(side.value, str | bytes):
            return True
    if isinstance(node.op, ast.Pow):
        return not _columns_in(node.left) and not _columns_in(node.right)
    return isinstance(node.op, ast.LShift)
