"""Conditions and arithmetic on columns, as users type them."""

import ast
from collections.abc import Callable, Collection, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from itertools import pairwise
from typing import Any

import numpy as np
import pandas as pd

from pmmbridge.errors import PmmError
from pmmbridge.rules.evaluation import Evaluation
from pmmbridge.rules.syntax import (
    GRAMMAR,
    column_name,
    column_names,
    cut_edges,
    in_python,
    words_of,
)

MAX_LENGTH = 5_000


@dataclass(frozen=True)
class Expression:
    text: str
    what: str
    """How errors refer to it, such as "response rule"."""

    @property
    def names(self) -> list[str]:
        """The columns that it uses."""
        return column_names(self.parse())

    @property
    def labels(self) -> list:
        """What its values 0, 1, 2 and so on stand for. Empty if they are amounts."""
        match tree := self.parse():
            case ast.Call(ast.Name("cut"), [_, edges], []):
                shown = [f"{edge:.15g}" for edge in cut_edges(edges, self.what)]
                between = [f"{low} to under {high}" for low, high in pairwise(shown)]
                return [f"under {shown[0]}", *between, f"{shown[-1]} and over"]
            case (
                ast.Compare()
                | ast.BoolOp()
                | ast.UnaryOp(ast.Not())
                | ast.Call(ast.Attribute(_, "isna" | "notna" | "isin"))
            ):
                return [False, True]
        return words_of(tree)

    def is_linear_in(self, names: Collection[str]) -> bool:
        """Whether it only adds these columns up, with factors that do not depend on them."""
        with self.within_limits():
            return _degree(self.parse(), names) <= 1

    def tests_equality_of(self, names: Collection[str]) -> bool:
        return any(
            not set(column_names(node)).isdisjoint(names)
            for node in ast.walk(self.parse())
            if _is_equality(node)
        )

    def evaluate(self, column: Callable[[str], pd.Series]) -> Any:
        """A number, or one for each row. `column` looks a name up."""
        with self.within_limits(), np.errstate(all="ignore"):
            return Evaluation(self.what, column).value(self.parse())

    @contextmanager
    def within_limits(self) -> Iterator[None]:
        try:
            yield
        except (RecursionError, OverflowError) as error:
            raise PmmError(
                f"The {self.what} is too deep or too large. Make it a column."
            ) from error

    def parse(self) -> ast.expr:
        if not isinstance(self.text, str) or len(self.text) > MAX_LENGTH:
            raise PmmError(f"The {self.what} must be text of at most {MAX_LENGTH:,} characters.")
        try:
            return ast.parse(in_python(self.text), mode="eval").body
        except (SyntaxError, ValueError, RecursionError, MemoryError) as error:
            raise PmmError(f"Cannot read the {self.what}: {self.text!r}. {GRAMMAR}") from error


def _degree(node: ast.expr, names: Collection[str]) -> int:
    """0 if it is constant in these columns, 1 if it is linear in them, and else more."""
    if set(column_names(node)).isdisjoint(names):
        return 0
    match node:
        case ast.BinOp(left, ast.Add() | ast.Sub(), right):
            return max(_degree(left, names), _degree(right, names))
        case ast.BinOp(left, ast.Mult(), right):
            return _degree(left, names) + _degree(right, names)
        case ast.BinOp(left, ast.Div(), right):
            return _degree(left, names) + 2 * _degree(right, names)
        case ast.UnaryOp(ast.UAdd() | ast.USub(), operand):
            return _degree(operand, names)
        case ast.Call(ast.Name("where"), [condition, yes, no], []):
            return max(2 * _degree(condition, names), _degree(yes, names), _degree(no, names))
    return 1 if column_name(node) else 2


def _is_equality(node: ast.AST) -> bool:
    if isinstance(node, ast.Compare):
        return any(isinstance(op, ast.Eq | ast.NotEq | ast.In | ast.NotIn) for op in node.ops)
    return isinstance(node, ast.Attribute) and node.attr == "isin"
