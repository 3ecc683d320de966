"""An expression as a condition on ranges, which can be asked about values that are still open."""

import ast
from collections.abc import Callable, Hashable, Sequence
from dataclasses import dataclass, replace
from itertools import pairwise, product

import numpy as np
import pandas as pd

from pmmbridge.algebra import expit, logit
from pmmbridge.arrays import Floats
from pmmbridge.data.variables import EPOCH, Kind, Variable
from pmmbridge.errors import PmmError
from pmmbridge.rules.columns import Columns
from pmmbridge.rules.conditions import ALWAYS, Condition, either, every, known
from pmmbridge.rules.expression import Expression
from pmmbridge.rules.syntax import column_name, cut_edges, listed
from pmmbridge.rules.terms import (
    ColumnTerm,
    LinearTerm,
    Rising,
    Term,
    constant,
    multiplied,
    power,
    raised,
)

MOST_CASES = 256
Cases = list[tuple[Condition, Term]]
"""A number, as the term that it equals under each of some conditions."""


@dataclass(frozen=True, eq=False)
class Translation:
    expression: Expression
    columns: Columns
    has_value: Callable[[Hashable], Condition]
    """Where a column counts. Elsewhere, what is made from it is unknown."""
    is_settled: Callable[[Hashable], bool]
    """Whether a column is read as it was given, gaps and all."""
    words: Sequence[str] = ()
    """The texts that stand for 0, 1, 2 and so on."""

    def surely(self, node: ast.expr, truth: bool) -> Condition:
        """Where the node has this truth, and is not merely unknown."""
        variables = [self.variable(name) for name in self._part(node).names]
        if len(variables) == 1 and self.is_settled(variables[0].name):
            return known(self._evaluated(node, variables[0], variables[0].values) == truth)
        if len(variables) == 1 and variables[0].is_categorical:
            return self._at_levels(node, variables[0], truth)
        match node:
            case ast.BoolOp(op, parts):
                join = every if isinstance(op, ast.And) == truth else either
                return join(self.surely(part, truth) for part in parts)
            case ast.UnaryOp(ast.Not(), operand):
                return self.surely(operand, not truth)
            case ast.Call(ast.Attribute(of, "isna" | "notna" as test), [], []) if column_name(of):
                has_value = self.has_value(variables[0].name)
                return has_value if (test == "notna") == truth else has_value.negated()
            case ast.Call(ast.Attribute(owner, "isin"), [choices], []):
                return self.surely(ast.Compare(owner, [ast.In()], [choices]), truth)
            case ast.Compare(left, ops, rights) if len(ops) > 1:
                links = zip([left, *rights], ops, rights, strict=False)
                tests = (self.surely(ast.Compare(a, [op], [b]), truth) for a, op, b in links)
                return every(tests) if truth else either(tests)
            case ast.Compare(left, [ast.In() | ast.NotIn() as op], [right]) if listed(right):
                equal = [ast.Compare(left, [ast.Eq()], [item]) for item in listed(right)]
                return self.surely(ast.BoolOp(ast.Or(), [*equal]), truth == isinstance(op, ast.In))
            case ast.Compare(ast.Call(ast.Name("abs"), [inner], []), [ast.LtE()], [most]):
                ends = (ast.GtE(), ast.UnaryOp(ast.USub(), most)), (ast.LtE(), most)
                tests = (self._compared(inner, op, end, truth) for op, end in ends)
                return every(tests) if truth else either(tests)
            case ast.Compare(left, [op], [right]):
                return self._compared(left, op, right, truth)
        return self._compared(node, ast.NotEq(), ast.Constant(0), truth)

    def cases(self, node: ast.expr) -> Cases:
        if (name := column_name(node)) is not None:
            return self._column_cases(node, self.variable(name))
        match node:
            case ast.Constant(str() as text):
                return [(ALWAYS, constant(self._word(text)))]
            case _ if (number := self._fixed(node)) is not None:
                return [(ALWAYS, constant(number))]
            case ast.UnaryOp(ast.UAdd() | ast.USub() as op, operand):
                return self.cases(ast.BinOp(ast.Constant(0), _SIGNS[type(op)], operand))
            case ast.BinOp(left, op, right) if type(op) in _ARITHMETIC:
                return self._arithmetic_cases(left, op, right)
            case ast.Call(ast.Name(function), [argument], []) if function in _RISING:
                return [(when, Rising(*_RISING[function], t)) for when, t in self.cases(argument)]
            case ast.Call(ast.Name("abs"), [argument], []):
                return self._abs_cases(argument)
            case ast.Call(ast.Name("where"), [condition, yes, no], []):
                return self._branch(condition, True, yes) + self._branch(condition, False, no)
            case ast.Call(ast.Name("cut"), [argument, edges], []):
                return self._cut_cases(argument, edges)
            case ast.Compare() | ast.BoolOp() | ast.UnaryOp() | ast.Call(ast.Attribute()):
                return [(self.surely(node, truth), constant(truth)) for truth in (False, True)]
        raise self._refusal(node)

    def variable(self, name: str) -> Variable:
        return self.columns.find(name, self.expression.what)

    def _column_cases(self, node: ast.expr, variable: Variable) -> Cases:
        """An amount is itself, and a category is the number that each level spells."""
        has_value, column = self.has_value(variable.name), ColumnTerm(variable.name)
        if variable.is_numeric or variable.kind is Kind.TIME:
            return [(has_value, column)]
        numbers = self._evaluated(node, variable, variable.levels)
        return [
            (every([has_value, self.columns.within(column, level, level)]), constant(number))
            for level, number in zip(variable.levels, numbers, strict=True)
        ]

    def _arithmetic_cases(self, left: ast.expr, op: ast.operator, right: ast.expr) -> Cases:
        if isinstance(op, ast.Pow) and (exponent := self._fixed(right)) is not None:
            bases = self._abs_cases(left) if exponent % 2 == 0 else self.cases(left)
            return [(when, raised(base, exponent)) for when, base in bases]
        lefts, rights = self.cases(left), self.cases(right)
        if len(lefts) * len(rights) > MOST_CASES:
            raise PmmError(
                f"The {self.expression.what} splits into more than {MOST_CASES} cases. "
                "Write it in several steps, each a column of its own."
            )
        combined = _ARITHMETIC[type(op)]
        return [(every([p, q]), combined(a, b)) for (p, a), (q, b) in product(lefts, rights)]

    def _abs_cases(self, argument: ast.expr) -> Cases:
        return [
            (every([when, self.columns.within(signed, 0, np.inf)]), signed)
            for when, term in self.cases(argument)
            for signed in (term, LinearTerm.of((-1, term)))
        ]

    def _branch(self, condition: ast.expr, truth: bool, branch: ast.expr) -> Cases:
        cases, is_taken = self.cases(branch), self.surely(condition, truth)
        return [(every([is_taken, when]), term) for when, term in cases]

    def _cut_cases(self, argument: ast.expr, edges: ast.expr) -> Cases:
        ends = [-np.inf, *cut_edges(edges, self.expression.what), np.inf]
        return [
            (every([when, self._from(term, low, high)]), constant(place))
            for when, term in self.cases(argument)
            for place, (low, high) in enumerate(pairwise(ends))
        ]

    def _compared(self, left: ast.expr, op: ast.cmpop, right: ast.expr, truth: bool) -> Condition:
        if type(op) not in _COMPARISONS:
            raise self._refusal(ast.Compare(left, [op], [right]))
        low, high, is_inside = _COMPARISONS[type(op)]
        tests = []
        for when, difference in self.cases(ast.BinOp(left, ast.Sub(), right)):
            test = self.columns.within(difference, low, high)
            tests.append(every([when, test if is_inside == truth else test.negated()]))
        return either(tests)

    def _from(self, term: Term, low: float, high: float) -> Condition:
        """From `low` to under `high`."""
        under = self.columns.within(term, high, np.inf).negated() if high < np.inf else ALWAYS
        return every([self.columns.within(term, low, np.inf), under])

    def _at_levels(self, node: ast.expr, variable: Variable, truth: bool) -> Condition:
        *chosen, if_unknown = self._evaluated(node, variable, np.append(variable.levels, np.nan))
        has_value = self.has_value(variable.name)
        among = self.columns.among(variable, np.equal(chosen, truth))
        if if_unknown == truth:
            return either([has_value.negated(), among])
        return every([has_value, among])

    def _evaluated(self, node: ast.expr, variable: Variable, values: Floats) -> Floats:
        return self._part(node).evaluate(lambda _: variable.series(values))

    def _fixed(self, node: ast.expr) -> float | None:
        """Its value, if it uses no column."""
        part = self._part(node)
        return None if part.names else float(part.evaluate(pd.Series))

    def _part(self, node: ast.expr) -> Expression:
        return replace(self.expression, text=ast.unparse(node))

    def _word(self, text: str) -> float:
        if text in self.words:
            return self.words.index(text)
        moment = pd.to_datetime(text, format="ISO8601", errors="coerce")
        if pd.isna(moment):
            raise PmmError(f"The {self.expression.what} compares {text!r} with a number.")
        return (moment.tz_localize(None).asm8 - EPOCH) / np.timedelta64(1, "D")

    def _refusal(self, node: ast.expr) -> PmmError:
        return PmmError(f"The {self.expression.what} cannot hold {ast.unparse(node)!r}.")


_SIGNS: dict[type, ast.operator] = {ast.UAdd: ast.Add(), ast.USub: ast.Sub()}
_RISING: dict[str, tuple[Callable, Callable]] = {
    "exp": (np.exp, np.log),
    "log": (np.log, np.exp),
    "expit": (expit, logit),
    "sqrt": (power(0.5), power(2)),
}
_ARITHMETIC: dict[type, Callable[[Term, Term], Term]] = {
    ast.Add: lambda a, b: LinearTerm.of((1, a), (1, b)),
    ast.Sub: lambda a, b: LinearTerm.of((1, a), (-1, b)),
    ast.Mult: multiplied,
    ast.Div: lambda a, b: multiplied(a, raised(b, -1)),
    ast.Pow: lambda a, b: Rising(np.exp, np.log, multiplied(b, Rising(np.log, np.exp, a))),
}
_COMPARISONS: dict[type, tuple[float, float, bool]] = {
    ast.Eq: (0, 0, True),
    ast.NotEq: (0, 0, False),
    ast.LtE: (-np.inf, 0, True),
    ast.Gt: (-np.inf, 0, False),
    ast.GtE: (0, np.inf, True),
    ast.Lt: (0, np.inf, False),
}
"""A range for the left side less the right, and whether that must be inside it."""
