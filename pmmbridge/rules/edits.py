"""Edits, and what the form of an equation says about how to fill its columns."""

import ast
from collections.abc import Hashable, Sequence
from dataclasses import dataclass
from typing import Literal

from pmmbridge.rules.expression import Expression
from pmmbridge.rules.syntax import column_name
from pmmbridge.rules.terms import ColumnTerm, LinearTerm, Term, columns_in
from pmmbridge.rules.translation import Translation


@dataclass(frozen=True)
class Tie:
    """Columns so bound that, if each predicted the other, a first draw would never move.

    So `last` is filled after the others, and does not predict them.
    """

    first: Sequence[Hashable]
    last: Hashable


@dataclass(frozen=True)
class Edit:
    text: str
    source: Literal["declared", "found"] = "declared"
    evidence: str = ""
    tie: Tie | None = None
    """If it is known otherwise than from the text."""

    @property
    def expression(self) -> Expression:
        return Expression(self.text, f"edit {self.text!r}")


@dataclass(frozen=True)
class Sum:
    """The parts add up to the total, if there is one, plus the constant."""

    parts: Sequence[Hashable]
    total: Hashable | None
    constant: float
    rounding: float = 0.0

    @classmethod
    def of(cls, zero: Term, rounding: float) -> "Sum | None":
        """The sum that makes this term 0, if it is one."""
        for sign in (1, -1):
            linear = LinearTerm.of((sign, zero))
            plain = [(f, term.name) for f, term in linear.terms if isinstance(term, ColumnTerm)]
            parts, totals = ([name for f, name in plain if f == side] for side in (1, -1))
            if len(parts) > 1 >= len(totals) and len(parts + totals) == len(linear.terms):
                return cls(tuple(parts), totals[0] if totals else None, -linear.constant, rounding)
        return None

    @property
    def tie(self) -> Tie:
        return (
            Tie(self.parts[:-1], self.parts[-1])
            if self.total is None
            else Tie(self.parts, self.total)
        )

    def expanded(self, inner: "Sum") -> "Sum | None":
        """With a subtotal replaced by its own parts."""
        if inner.total not in self.parts or {self.total, *self.parts} & set(inner.parts):
            return None
        parts = [part for part in self.parts if part != inner.total]
        constant, rounding = self.constant + inner.constant, self.rounding + inner.rounding
        return Sum((*inner.parts, *parts), self.total, constant, rounding)


@dataclass(frozen=True)
class Equation:
    zero: Term
    rounding: float
    """How far from 0 the term may be."""
    tie: Tie

    @property
    def multiples(self) -> list[Hashable]:
        """The columns that it multiplies by more than 1."""
        terms = LinearTerm.of((1, self.zero)).terms
        return [
            term.name for factor, term in terms if isinstance(term, ColumnTerm) and abs(factor) > 1
        ]

    @classmethod
    def of(cls, translation: Translation) -> "Equation | None":
        """From `a == b`, or from `abs(a - b) <= c` where rounding could explain as much as c."""
        match translation.expression.parse():
            case ast.Compare(left, [ast.Eq()], [right]):
                rounding = 0.0
            case ast.Compare(
                ast.Call(ast.Name("abs"), [ast.BinOp(left, ast.Sub(), right)], []),
                [ast.LtE()],
                [ast.Constant(int() | float() as most)],
            ):
                rounding = most
            case _:
                return None
        variables = [translation.variable(name) for name in translation.expression.names]
        names = [variable.name for variable in variables]
        units = sum(translation.columns.grid(name).unit for name in names)
        if len(names) < 2 or rounding > units:
            return None
        cases = translation.cases(ast.BinOp(left, ast.Sub(), right))
        alone = [translation.variable(n).name for n in map(column_name, (left, right)) if n]
        if found := Sum.of(cases[0][1], rounding) if len(cases) == 1 else None:
            return cls(cases[0][1], rounding, found.tie)
        last = alone[-1] if alone else names[-1]
        others = [name for name in names if name != last]
        # A bracket comes before its amount, so that all who gave one inform the others'.
        is_bracket = len(others) == 1 and all(others[0] not in columns_in(t) for _, t in cases)
        tie = Tie([last], others[0]) if is_bracket else Tie(others, last)
        return cls(cases[0][1] if len(cases) == 1 else LinearTerm(), rounding, tie)
