"""The value of an expression in each row. Its tree is walked, never executed.

Every value is a number: true is 1, false is 0, and unknown is NaN.
"""

import ast
import operator
from collections.abc import Callable
from dataclasses import dataclass
from functools import reduce
from typing import Any

import numpy as np
import pandas as pd

from pmmbridge.arrays import Floats
from pmmbridge.errors import PmmError, example, some, suggest
from pmmbridge.rules.syntax import (
    FUNCTIONS,
    GRAMMAR,
    TRUTHS,
    column_name,
    cut_edges,
    listed,
    words_of,
)

_ARITHMETIC: dict[type, Callable[..., Any]] = {
    ast.Add: operator.add,
    ast.Sub: operator.sub,
    ast.Mult: operator.mul,
    ast.Div: operator.truediv,
    ast.Pow: operator.pow,
    ast.UAdd: operator.pos,
    ast.USub: operator.neg,
}
_COMPARISONS: dict[type, Callable[..., Any]] = {
    ast.Eq: operator.eq,
    ast.NotEq: operator.ne,
    ast.Lt: operator.lt,
    ast.LtE: operator.le,
    ast.Gt: operator.gt,
    ast.GtE: operator.ge,
}


@dataclass(frozen=True)
class Evaluation:
    what: str
    """How errors refer to the expression."""
    column: Callable[[str], pd.Series]
    """Looks a name up."""

    def value(self, tree: ast.expr) -> Any:
        return self._choice(tree, words_of(tree))

    def _choice(self, node: ast.expr, words: list[str]) -> Any:
        """A number or, where the branches of `where` are words, the place of one among `words`."""
        match node:
            case ast.Call(ast.Name("where"), [condition, yes, no], []):
                truth = self._truth(condition)
                chosen = np.where(truth == 1, self._choice(yes, words), self._choice(no, words))
                return np.where(np.isnan(truth), np.nan, chosen)
            case ast.Constant(str() as word) if words:
                return np.float64(words.index(word))
        if words:
            raise PmmError(f"The {self.what} chooses between text and numbers. Use one kind.")
        return self._number(node)

    def _number(self, node: ast.expr) -> Any:
        if (name := column_name(node)) is not None:
            return self._as_numbers(self.column(name))
        match node:
            case ast.Constant(int() | float() as value):
                return np.float64(value)
            case ast.Name(word):
                return np.float64(TRUTHS[word])
            case ast.BoolOp(op, parts):
                # Unknown counts as a half, so that "false and unknown" is false.
                truths = [np.nan_to_num(self._truth(part), nan=0.5) for part in parts]
                truth = reduce(np.minimum if isinstance(op, ast.And) else np.maximum, truths)
                return np.where(truth == 0.5, np.nan, truth)
            case ast.UnaryOp(ast.Not(), operand):
                return 1 - self._truth(operand)
            case ast.UnaryOp(op, operand) if type(op) in _ARITHMETIC:
                return _ARITHMETIC[type(op)](self._number(operand))
            case ast.BinOp(left, op, right) if type(op) in _ARITHMETIC:
                return _ARITHMETIC[type(op)](self._number(left), self._number(right))
            case ast.Call(ast.Name(function), [argument], []) if function in FUNCTIONS:
                return FUNCTIONS[function](self._number(argument))
            case ast.Call(ast.Name("where"), [_, _, _], []):
                return self._choice(node, [])
            case ast.Call(ast.Name("cut"), [argument, edges], []):
                values = self._number(argument)
                return np.where(
                    np.isnan(values), np.nan, np.digitize(values, cut_edges(edges, self.what))
                )
            case ast.Call(ast.Attribute(owner, "isna" | "notna" as test), [], []):
                if name := column_name(owner):
                    return getattr(self.column(name), test)().to_numpy(float)
            case ast.Call(ast.Attribute(owner, "isin"), [choices], []):
                return self._compare(owner, ast.In(), choices)
            case ast.Compare(left, ops, rights):
                tests = map(self._compare, [left, *rights], ops, rights)
                return reduce(operator.mul, tests)
        raise self._refusal(node)

    def _compare(self, left: ast.expr, op: ast.cmpop, right: ast.expr) -> Any:
        match op, left, right:
            case ast.In() | ast.NotIn(), _, _ if items := listed(right):
                found = reduce(np.maximum, (self._compare(left, ast.Eq(), item) for item in items))
                return found if isinstance(op, ast.In) else 1 - found
            case _ if type(op) not in _COMPARISONS:
                raise self._refusal(ast.Compare(left, [op], [right]))
            case _, _, ast.Constant(str() as text) if name := column_name(left):
                sides = self._beside_text(self.column(name), op, text)
            case _, ast.Constant(str() as text), _ if name := column_name(right):
                sides = self._beside_text(self.column(name), op, text)[::-1]
            case _:
                sides = self._number(left), self._number(right)
        return np.where(
            np.isnan(sides[0]) | np.isnan(sides[1]), np.nan, _COMPARISONS[type(op)](*sides)
        )

    def _beside_text(self, column: pd.Series, op: ast.cmpop, text: str) -> tuple[Any, Any]:
        """A column and a quoted value, as numbers that compare as they do."""
        if column.dtype.kind == "M":
            moment = pd.to_datetime(text, format="ISO8601", errors="coerce")
            if pd.isna(moment):
                raise PmmError(f"The {self.what} holds {text!r}. Write a date as '2024-12-31'.")
            seconds = (column.dt.tz_localize(None) - moment.tz_localize(None)).dt.total_seconds()
            return seconds.to_numpy(float, na_value=np.nan), 0.0
        is_mixed = column.dtype == object  # its cells may be lists, which cannot be levels
        levels = (column.map(str, "ignore") if is_mixed else column).astype("category").cat
        if not (levels.ordered or isinstance(op, ast.Eq | ast.NotEq)):
            raise PmmError(f"The {self.what} orders {column.name!r}, whose values have no order.")
        names = [str(level) for level in levels.categories]
        if text not in names:
            raise PmmError(
                f"The {self.what} uses {text!r}, which column {column.name!r} never holds."
                f"{suggest(text, names)} Its values are: {some(names)}."
            )
        return np.where(column.isna(), np.nan, levels.codes), float(names.index(text))

    def _as_numbers(self, column: pd.Series) -> Floats:
        if column.dtype.kind not in "Mm":
            numbers = pd.to_numeric(column, errors="coerce").to_numpy(float, na_value=np.nan)
            if np.isnan(numbers).sum() == column.isna().sum():
                return numbers
        raise PmmError(
            f"Column {column.name!r} in the {self.what} is not numeric. Compare it with one of "
            f"its values in quotes: {some(column.dropna().map(str).unique())}."
        )

    def _truth(self, node: ast.expr) -> Any:
        truth = self._number(node)
        is_bare = isinstance(node, ast.Constant) and not isinstance(node.value, bool)
        if is_bare or not ((truth == 0) | (truth == 1) | np.isnan(truth)).all():
            raise PmmError(
                f"The {self.what} uses {ast.unparse(node)!r} as a condition, but it is a number. "
                f"Compare it with something, as in {example('q in [1, 2]', 'q %in% c(1, 2)')}."
            )
        return truth

    def _refusal(self, node: ast.expr) -> PmmError:
        return PmmError(f"The {self.what} cannot hold {ast.unparse(node)!r}. {GRAMMAR}")
