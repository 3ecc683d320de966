"""Groups of rows, written in the language of `universe`."""

import keyword
from collections.abc import Hashable, Iterable, Iterator, Sequence

import numpy as np
import pandas as pd

from pmmbridge.arrays import Floats
from pmmbridge.data.variables import Kind, Variable
from pmmbridge.job.checks.unanswered import Unanswered


def column_text(name: Hashable) -> str:
    text = str(name)
    plain = text.isascii() and text.isidentifier() and not keyword.iskeyword(text)
    return text if plain and text not in ("TRUE", "FALSE") else f"`{text}`"


def plain_number(value: float) -> int | float:
    return int(value) if value == round(value) and abs(value) < 2**53 else float(value)


def all_of(conditions: Iterable[str]) -> str:
    parts = list(dict.fromkeys(conditions))
    return " and ".join(f"({c})" if len(parts) > 1 and _has_or(c) else c for c in parts)


def where_unanswered(groups: Unanswered) -> str:
    """The condition that the groups' rows meet."""
    if groups.column.is_categorical:
        return among_levels(groups.column, groups.levels[groups.silent])
    return " or ".join(_ranges(groups, groups.silent))


def where_asked(groups: Unanswered) -> str | None:
    """The condition that the other rows meet, if the language can write it."""
    column, silent = groups.column, groups.silent
    if column.source.dtype.kind == "m" or "`" in str(column.name):
        return None
    if not column.is_categorical:
        condition = " or ".join(_ranges(groups, ~silent))
    elif (~silent).sum() <= silent.sum():
        condition = among_levels(column, groups.levels[~silent])
    else:
        condition = among_levels(column, groups.levels[silent], negated=True)
    return or_missing(column.name, condition) if groups.answered_without else condition


def at_level(column: Variable, level: float, negated: bool = False) -> str:
    return among_levels(column, np.array([level]), negated)


def or_missing(name: Hashable, condition: str) -> str:
    return f"{condition} or {column_text(name)}.isna()"


def other_than(name: Hashable, numbers: Sequence[float]) -> str:
    return or_missing(name, f"{column_text(name)} not in {list(numbers)}")


def _has_or(condition: str) -> bool:
    return "or" in condition.replace("(", " ").replace(")", " ").split() or "|" in condition


def among_levels(column: Variable, levels: Floats, negated: bool = False) -> str:
    name, texts = column_text(column.name), _literals(column, levels)
    if len(texts) == 1:
        return f"{name} {'!=' if negated else '=='} {texts[0]}"
    return f"{name} {'not in' if negated else 'in'} [{', '.join(texts)}]"


def _ranges(groups: Unanswered, chosen: np.ndarray) -> Iterator[str]:
    name, levels = column_text(groups.column.name), groups.levels
    edges = np.flatnonzero(np.diff(chosen, prepend=False, append=False))
    for start, end in zip(edges[::2], edges[1::2], strict=True):
        low, high = _literals(groups.column, levels[[start, end - 1]])
        if low == high:
            yield f"{name} == {low}"
        elif start == 0:
            yield f"{name} <= {high}"
        else:
            yield f"{name} >= {low}" if end == len(levels) else f"{low} <= {name} <= {high}"


def _literals(column: Variable, levels: Floats) -> list[str]:
    if column.is_numeric:
        return [repr(plain_number(level)) for level in levels]
    values = column.series(levels)
    if column.kind is Kind.TIME and values.dtype.kind == "M":
        return [repr(pd.Timestamp(v).isoformat().removesuffix("T00:00:00")) for v in values]
    return [repr(str(value)) for value in values]
