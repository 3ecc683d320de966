"""The language of expressions: its words, and the parts of its trees that have a meaning."""

import ast
import re
from collections.abc import Callable
from typing import Any

import numpy as np
import pandas as pd

from pmmbridge.algebra import expit
from pmmbridge.arrays import Floats
from pmmbridge.errors import PmmError

FUNCTIONS: dict[str, Callable[[Any], Any]] = {
    "abs": np.abs,
    "exp": np.exp,
    "expit": expit,
    "log": np.log,
    "scale": lambda x: (x - pd.Series(x).mean()) / pd.Series(x).std(),
    "sqrt": np.sqrt,
}
TRUTHS = {"TRUE": True, "FALSE": False}
GRAMMAR = (
    "Use column names (in backticks if they hold spaces), numbers, quoted text, comparisons, "
    "in [...], and, or, not, .isna(), .notna(), + - * / **, where(c, a, b), cut(x, [edges]) "
    f"and {', '.join(FUNCTIONS)}."
)
# Quoted text is matched first, so that it stays as typed.
_TOKENS = re.compile(r"""'(?:\\.|[^'\\])*'|"(?:\\.|[^"\\])*"|`([^`]*)`|&&?|\|\|?|~|!(?!=)""")
_LOGIC = {"&": " and ", "|": " or ", "~": " not ", "!": " not "}


def in_python(text: str) -> str:
    """With backticks, and the logical operators of pandas and R, as Python spells them."""

    def respelled(token: re.Match[str]) -> str:
        return _LOGIC.get(token[0][0], token[0]) if token[1] is None else f"col({token[1]!r})"

    return _TOKENS.sub(respelled, text).strip()


def column_name(node: ast.AST) -> str | None:
    match node:
        case ast.Name(name) if name not in TRUTHS:
            return name
        case ast.Call(ast.Name("col"), [ast.Constant(str() as name)], []):
            return name
    return None


def column_names(tree: ast.AST) -> list[str]:
    called = {id(node.func) for node in ast.walk(tree) if isinstance(node, ast.Call)}
    used = (column_name(node) for node in ast.walk(tree) if id(node) not in called)
    return list(dict.fromkeys(name for name in used if name is not None))


def words_of(node: ast.expr) -> list[str]:
    """The texts that a `where`, or several within each other, chooses among."""
    match node:
        case ast.Call(ast.Name("where"), [_, *branches], []):
            found: list[object] = []
            for branch in branches:
                found += [branch.value] if isinstance(branch, ast.Constant) else words_of(branch)
            return [word for word in dict.fromkeys(found) if isinstance(word, str)]
    return []


def listed(node: ast.expr) -> list[ast.expr]:
    """The items that follow `in`, in brackets of any kind."""
    return node.elts if isinstance(node, ast.List | ast.Tuple | ast.Set) else []


def cut_edges(node: ast.expr, what: str) -> Floats:
    try:
        edges = np.array(ast.literal_eval(node), float)
    except (ValueError, TypeError, OverflowError):
        edges = np.empty(0)
    if edges.ndim != 1 or not len(edges) or not (edges < [*edges[1:], np.inf]).all():
        raise PmmError(f"In the {what}, cut needs rising numbers, as in cut(Age, [40, 60]).")
    return edges
