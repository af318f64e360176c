"""Formulas, through formulaic. It evaluates Python, so only arithmetic on columns is let through."""

import ast
import re
import warnings
from collections.abc import Iterable, Sequence
from typing import Any

import numpy as np
import pandas as pd
from formulaic import Formula
from formulaic.errors import FormulaicError
from formulaic.parser.algos.tokenize import tokenize

from analytic.inputs import Array, InputError
from compare.tables.columns import Columns, as_numbers, count_rows, kind
from compare.tables.design import MAX_LEVELS, category_levels, refuse_oversized, refuse_unseen

_ARITHMETIC = ("abs", "cos", "exp", "log", "log10", "log1p", "log2", "maximum", "minimum", "sin", "sqrt", "tanh")
FUNCTIONS = (
    *("C", "I", "bs", "cc", "center", "cr", "poly", "scale", "contr.sum", "contr.treatment"),
    *_ARITHMETIC,
    *(f"np.{name}" for name in _ARITHMETIC),
)
_SYNTAX = ast.BinOp | ast.UnaryOp | ast.Compare | ast.List | ast.Tuple | ast.operator | ast.unaryop | ast.cmpop
_MAX_LENGTH, _MAX_CROSSINGS, _MAX_SIZE = 20_000, 12, 200


def variables(formula: str) -> tuple[list[str], list[str]]:
    """The columns on each side of the "~". Refuses a formula that could do anything but arithmetic."""
    try:
        tokens = list(tokenize(formula[:_MAX_LENGTH]))
        operators = "".join(token.token for token in tokens if token.kind.value == "operator")
        if operators.count("~") != 1 or "|" in operators:
            raise InputError('it needs exactly one "~", as in "y ~ x + C(group)"')
        powers = [float(token.token) for token in tokens if token.kind.value == "value" and token.token.isdigit()]
        crossings = len(re.findall(r"\*+|\^", operators)) + max(powers, default=0) ** 2
        if len(formula) > _MAX_LENGTH or crossings > _MAX_CROSSINGS:
            raise InputError('it crosses too many terms. Write the interactions out with ":", and x² as I(x**2)')
        parsed = Formula(formula)
        left, right = (
            list(dict.fromkeys(name for term in side for factor in term.factors for name in _factor_columns(factor)))
            for side in (parsed.lhs, parsed.rhs)
        )
    except (FormulaicError, InputError, SyntaxError, RecursionError, ValueError) as error:
        raise _refusal(formula, error) from None
    if len(left) != 1 or len(parsed.lhs) != 1:
        raise InputError(f'The formula "{formula}" needs one column on the left of the "~".')
    return left, right


def _refusal(formula: str, error: Exception) -> InputError:
    reason = re.sub(r"\x1b\[[0-9;]*m", "", str(error)).split("\n")[0].rstrip(".")
    return InputError(f'The formula "{formula[:200]}" cannot be used: {reason}.')


def _factor_columns(factor: Any) -> Iterable[str]:
    if factor.eval_method.value != "python":
        return [factor.expr] if factor.eval_method.value == "lookup" else []
    parts = factor.expr.split("`")
    if len(parts) > 1 and any(set("'\"#\\") & set(part) for part in parts):
        raise InputError("a term cannot hold both a `quoted` name and quoted text")
    quoted = {f"_{i}_": name for i, name in enumerate(parts) if i % 2}
    source = "".join(f"_{i}_" if i % 2 else part for i, part in enumerate(parts))
    return [quoted.get(name, name) for name in _columns_in(ast.parse(source.strip(), mode="eval").body)]


def _columns_in(node: ast.AST) -> list[str]:
    match node:
        case ast.Name(id=name):
            return [name]
        case ast.Constant() | ast.Load():
            return []
        case ast.Attribute() if ast.unparse(node) in ("np.pi", "contr.sum", "contr.treatment"):
            return []
        case ast.Call(func=function, args=arguments, keywords=keywords) if ast.unparse(function) in FUNCTIONS:
            sizes = [k.value for k in keywords if k.arg in ("df", "degree")]
            if ast.unparse(function) in ("bs", "cc", "cr", "poly"):
                sizes += arguments[1:]
            if not all(
                isinstance(s, ast.Constant) and isinstance(s.value, int) and s.value <= _MAX_SIZE for s in sizes
            ):
                raise InputError(f"a df or a degree must be a whole number up to {_MAX_SIZE}")
            return [name for part in (*arguments, *(k.value for k in keywords)) for name in _columns_in(part)]
        case ast.BinOp(left=left, op=op, right=right) if (
            # Python would spend for ever on 9**9**9, or all its memory on "a" * 10**12.
            isinstance(op, ast.LShift)
            or (isinstance(op, ast.Pow) and not _columns_in(left) + _columns_in(right))
            or any(map(_is_sequence, (left, right)))
        ):
            pass
        case _ if isinstance(node, _SYNTAX):
            return [name for child in ast.iter_child_nodes(node) for name in _columns_in(child)]
    raise InputError(f"{ast.unparse(node)[:60]} is not allowed. Use columns, numbers and {', '.join(FUNCTIONS[:22])}")


def _is_sequence(node: ast.AST) -> bool:
    return isinstance(node, ast.List | ast.Tuple) or isinstance(getattr(node, "value", None), str | bytes)


class FormulaDesign:
    """The formula's columns less its constant, which the basis adds."""

    def __init__(self, train: Columns, formula: str) -> None:
        self._formula, (self._left, self._right) = formula, variables(formula)
        self._levels = category_levels(train, self._right)
        parsed = Formula(formula)
        for factor in {factor for term in parsed.rhs for factor in term.factors if factor.expr.startswith("C(")}:
            if any(len(set(train[name].tolist())) > MAX_LEVELS for name in _factor_columns(factor)):
                raise InputError(f"{factor.expr} has more than {MAX_LEVELS:,} categories, which is the limit.")
        widths = [
            np.prod([len(self._levels.get(name, " ")) for factor in term.factors for name in _factor_columns(factor)])
            for term in parsed.rhs
        ]
        refuse_oversized(count_rows(train), int(sum(widths)))
        self._x = self._evaluate(parsed.rhs, train, self._right).model_spec
        self._y = self._evaluate(parsed.lhs, train, self._left).model_spec
        if len(self._y.column_names) != 1:
            raise InputError(f'The left of the formula "{formula}" must be one number a row.')
        self.target = str(self._y.column_names[0])
        self.intercept = any(str(term) == "1" for term in parsed.rhs)
        self.names = [name.replace("[T.", "[") for name in self._x.column_names[self.intercept :]]
        self.reference_levels = self._reference_levels()
        refuse_oversized(count_rows(train), len(self.names))

    def _reference_levels(self) -> dict[str, str]:
        """A factor under treatment coding has a column for each level but one."""
        found, labels = {}, ":".join(self._x.column_names)
        for factor, state in self._x.factor_contrasts.items():
            absent = [level for level in state.levels if f"{factor}[T.{level}]" not in labels]
            if len(absent) == 1:
                found[str(factor)] = str(absent[0])
        return found

    def _evaluate(self, part: Any, columns: Columns, names: Sequence[str]) -> Any:
        cells = {
            name: pd.Categorical(columns[name], self._levels.get(name))
            if kind(columns[name]) == "text"
            else as_numbers(columns[name])
            for name in names
        }
        frame = pd.DataFrame(cells, index=range(count_rows(columns)))
        options = {} if hasattr(part, "column_names") else {"na_action": "ignore", "output": "numpy"}
        context = {name: getattr(np, name) for name in _ARITHMETIC if name not in cells}
        try:
            with warnings.catch_warnings(), np.errstate(all="ignore"):
                warnings.filterwarnings("error", module="formulaic", category=UserWarning)
                warnings.filterwarnings("error", ".*categories outside")  # They would become the baseline.
                matrix = part.get_model_matrix(frame, context=context, **options)
            bad = np.argwhere(~np.isfinite(np.asarray(matrix, dtype=np.float64)))
        except (FormulaicError, ValueError, TypeError, ArithmeticError, Warning) as error:
            raise _refusal(self._formula, error) from None
        if len(bad):
            place = ", ".join(f"{name} = {columns[name][bad[0, 0]]}" for name in names)
            raise InputError(f"{matrix.model_spec.column_names[bad[0, 1]]} is not a finite number where {place}.")
        return matrix

    def x(self, columns: Columns) -> Array:
        refuse_unseen(self._levels, columns)
        return np.asarray(self._evaluate(self._x, columns, self._right), dtype=np.float64)[:, self.intercept :]

    def y(self, columns: Columns) -> Array:
        return np.asarray(self._evaluate(self._y, columns, self._left), dtype=np.float64)[:, 0]
