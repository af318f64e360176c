"""The matrix ``x`` from a formula, through formulaic."""

import ast
import math
import warnings
from collections.abc import Sequence

import numpy as np
import pandas as pd
from formulaic import ModelMatrix, ModelSpec, SimpleFormula
from formulaic.parser.types import Factor, Term

from analytic.inputs import Array, InputError
from compare.tables.columns import Columns, as_numbers, count_rows, kind
from compare.tables.design import MAX_LEVELS, category_levels, refuse_oversized, refuse_unseen
from compare.tables.formula_syntax import ParsedFormula, syntax_tree


class FormulaDesign:
    """The formula's columns less its constant, which the basis adds. It is a ``Design``."""

    def __init__(self, train: Columns, text: str) -> None:
        self._formula = formula = ParsedFormula(text)
        self._levels = category_levels(train, formula.inputs)
        widths = {factor: self._width(factor, train) for term in formula.rhs for factor in term.factors}
        refuse_oversized(count_rows(train), sum(math.prod(map(widths.__getitem__, t.factors)) for t in formula.rhs))
        self._x = self._evaluate(_spec(formula.rhs), train, formula.inputs).model_spec
        self._y = self._evaluate(_spec(formula.lhs), train, [formula.target]).model_spec
        if len(self._y.column_names) != 1:
            raise InputError(f'The left of the formula "{text}" must be one number a row.')
        self.target = formula.label(self._y.column_names[0])
        self.intercept = any(str(term) == "1" for term in formula.rhs)
        self.names = [formula.label(name).replace("[T.", "[") for name in self._x.column_names[self.intercept :]]
        self.reference_levels = self._reference_levels()
        refuse_oversized(count_rows(train), len(self.names))

    def _width(self, factor: Factor, train: Columns) -> int:
        """About how many columns a factor makes, found without making them."""
        columns = self._formula.columns_of(factor)
        if texts := [name for name in columns if name in self._levels]:
            return math.prod(len(self._levels[name]) for name in texts)
        tree = syntax_tree(factor.expr) if factor.expr.startswith("C(") else None
        if not isinstance(tree, ast.Call) or not tree.args:
            return self._formula.basis_size(factor)
        values = SimpleFormula([Term([Factor(ast.unparse(tree.args[0]), eval_method="python")])])
        count = len(np.unique(self._evaluate(_spec(values), train, columns)))
        if count > MAX_LEVELS:
            raise InputError(f"{self._formula.label(factor.expr)} has more than {MAX_LEVELS:,} categories, the limit.")
        return count

    def _reference_levels(self) -> dict[str, str]:
        """A factor under treatment coding has a column for each level but one."""
        found, labels = {}, ":".join(self._x.column_names)
        for factor, state in self._x.factor_contrasts.items():
            absent = [level for level in state.levels if f"{factor.expr}[T.{level}]" not in labels]
            if len(absent) == 1:
                found[self._formula.label(factor.expr)] = str(absent[0])
        return found

    def _evaluate(self, spec: ModelSpec, columns: Columns, names: Sequence[str]) -> ModelMatrix:
        variables: dict[str, object] = {}
        for name in names:
            is_text = kind(columns[name]) == "text"
            cells = pd.Categorical(columns[name], self._levels.get(name)) if is_text else as_numbers(columns[name])
            variables |= dict.fromkeys(self._formula.variables(name), cells)
        frame = pd.DataFrame(variables, index=range(count_rows(columns)))
        try:
            with warnings.catch_warnings(), np.errstate(all="ignore"):
                warnings.filterwarnings("error", module="formulaic", category=UserWarning)
                warnings.filterwarnings("error", ".*categories outside")  # They would become the baseline.
                matrix = spec.get_model_matrix(frame, context=self._formula.functions)
            bad = np.argwhere(~np.isfinite(np.asarray(matrix, dtype=np.float64)))
        except Exception as error:  # The arguments are the user's, and formulaic fails on wrong ones in every way.
            raise self._formula.refusal(error) from None
        if len(bad):
            row, column = bad[0]
            label = self._formula.label(matrix.model_spec.column_names[column])
            place = ", ".join(f"{name} = {columns[name][row]}" for name in names)
            raise InputError(f"{label} is not a finite number where {place}.")
        return matrix

    def x(self, columns: Columns) -> Array:
        """The inputs of these rows, each encoded as the training rows were."""
        refuse_unseen(self._levels, columns)
        matrix = self._evaluate(self._x, columns, self._formula.inputs)
        return np.asarray(matrix, dtype=np.float64)[:, self.intercept :]

    def y(self, columns: Columns) -> Array:
        """The targets of these rows, transformed as the formula says."""
        return np.asarray(self._evaluate(self._y, columns, [self._formula.target]), dtype=np.float64)[:, 0]


def _spec(terms: SimpleFormula) -> ModelSpec:
    """formulaic would otherwise drop a row that comes to NaN."""
    return ModelSpec(formula=terms, na_action="ignore", output="numpy")
