"""Response rules. A written rule is arithmetic on columns: it is walked, never executed."""

import ast
import operator
from collections.abc import Callable
from functools import reduce
from typing import Any

import numpy as np
import pandas as pd
from scipy.special import expit

from pmmbridge.arrays import Floats
from pmmbridge.errors import PmmError, choose, some, suggest

MAX_LENGTH = 5_000

_FUNCTIONS: dict[str, Callable[[Any], Any]] = {
    "abs": np.abs,
    "exp": np.exp,
    "expit": expit,
    "log": np.log,
    "scale": lambda x: (x - np.nanmean(x)) / np.nanstd(x, ddof=1),
    "sqrt": np.sqrt,
}
_OPERATORS: dict[type, Callable[..., Any]] = {
    ast.Add: operator.add,
    ast.Sub: operator.sub,
    ast.Mult: operator.mul,
    ast.Div: operator.truediv,
    ast.Pow: operator.pow,
    ast.UAdd: operator.pos,
    ast.USub: operator.neg,
    ast.Eq: operator.eq,
    ast.NotEq: operator.ne,
    ast.Lt: operator.lt,
    ast.LtE: operator.le,
    ast.Gt: operator.gt,
    ast.GtE: operator.ge,
}
_GRAMMAR = (
    f"Use numbers, column names, col('any name'), + - * / **, comparisons and "
    f"{', '.join(_FUNCTIONS)}, as in \"expit(0.5 - scale(Age) + (Sex == 'F'))\"."
)


def response_chances(rule: object, frame: pd.DataFrame) -> Floats:
    """Each row's chance of responding, from a number, a written rule or a function of the table."""
    given = rule(frame.copy()) if callable(rule) else rule
    if isinstance(given, str):
        given = _evaluate(given, frame)
    try:
        chances = np.broadcast_to(np.asarray(given, float), len(frame))
    except (TypeError, ValueError) as error:
        raise PmmError("The response rule must give one number, or one for each row.") from error
    for wrong, fault in (
        (np.isnan(chances), "no value. Fill or remove the gaps in the columns that it uses"),
        ((chances < 0) | (chances > 1), "a chance outside 0 to 1. Wrap it in expit(...)"),
    ):
        if wrong.any():
            rows = some(np.flatnonzero(wrong) + 1)
            raise PmmError(f"In rows {rows} (counted from 1), the response rule gives {fault}.")
    if not chances.any():
        raise PmmError("The response rule gives every row the chance 0, so nobody would respond.")
    return chances


def _evaluate(text: str, frame: pd.DataFrame) -> Any:
    if len(text) > MAX_LENGTH:
        raise PmmError(f"The response rule is over {MAX_LENGTH:,} characters. Make it a column.")
    try:
        with np.errstate(all="ignore"):
            return _number(ast.parse(text.strip(), mode="eval").body, frame)
    except (SyntaxError, RecursionError, MemoryError, OverflowError) as error:
        raise PmmError(f"Cannot read the response rule {text!r}. {_GRAMMAR}") from error


def _number(node: ast.expr, frame: pd.DataFrame) -> Any:
    if (column := _column(node, frame)) is not None:
        if column.dtype.kind not in "fiub":
            raise PmmError(
                f"Column {column.name!r} in the response rule is not numeric. Compare it with "
                f"one of its values in quotes: {some(column.dropna().unique())}."
            )
        return column.to_numpy(float, na_value=np.nan)
    match node:
        case ast.Constant(int() | float() as value):
            return np.float64(value)
        case ast.UnaryOp(op, operand) if type(op) in _OPERATORS:
            return _OPERATORS[type(op)](_number(operand, frame))
        case ast.BinOp(left, op, right) if type(op) in _OPERATORS:
            return _OPERATORS[type(op)](_number(left, frame), _number(right, frame))
        case ast.Call(ast.Name(name), [argument], []):
            function = _FUNCTIONS[choose(name, _FUNCTIONS, "function in the response rule")]
            return function(_number(argument, frame))
        case ast.Compare(left, [ast.Eq() | ast.NotEq() as op], [ast.Constant(str() as level)]) if (
            column := _column(left, frame)
        ) is not None:
            return _compare(op, _has_level(column, level), 1.0)
        case ast.Compare(left, ops, rights) if all(type(op) in _OPERATORS for op in ops):
            sides = [_number(side, frame) for side in (left, *rights)]
            return reduce(operator.mul, map(_compare, ops, sides, sides[1:]))
    raise PmmError(f"A response rule cannot hold {ast.unparse(node)!r}. {_GRAMMAR}")


def _column(node: ast.expr, frame: pd.DataFrame) -> pd.Series | None:
    match node:
        case ast.Name(name) | ast.Call(ast.Name("col"), [ast.Constant(str() as name)], []):
            if list(frame.columns).count(name) != 1:
                raise PmmError(
                    f"The response rule uses {name!r}, which must name exactly one column of the "
                    f"population.{suggest(name, frame.columns)}"
                )
            return frame[name]
    return None


def _has_level(column: pd.Series, level: str) -> Floats:
    found = column.isin([level])
    if not found.any():
        levels = column.dropna().unique()
        raise PmmError(
            f"Column {column.name!r} never holds the text {level!r}.{suggest(level, levels)} "
            f"Its values are: {some(levels)}."
        )
    return np.where(column.isna(), np.nan, found)


def _compare(op: ast.cmpop, left: Any, right: Any) -> Floats:
    """1 or 0, and unknown where either side is."""
    return np.where(np.isnan(left) | np.isnan(right), np.nan, _OPERATORS[type(op)](left, right))
