"""What all formats share: the options of `read`, column names, and labels."""

from collections.abc import Hashable, Iterable, Sequence
from dataclasses import dataclass
from typing import Any

import pandas as pd

from pmmbridge.errors import PmmError, some, suggest, warn


@dataclass(frozen=True)
class Options:
    name: str | None
    engine: str
    encoding: str | None
    decimal: str | None
    date_order: str | None
    header: int | bool | None


@dataclass(frozen=True)
class Column:
    name: str
    values: Any
    label: str | None = None
    value_labels: dict[Any, str] | None = None


def assemble(columns: Sequence[Column], index: pd.Index | None = None) -> pd.DataFrame:
    names = distinct_names([column.name for column in columns])
    named = dict(zip(names, columns, strict=True))
    frame = pd.DataFrame({name: column.values for name, column in named.items()}, copy=False)
    if index is not None:
        frame.index = index
    return with_labels(
        frame,
        {name: column.label for name, column in named.items()},
        {name: column.value_labels for name, column in named.items()},
    )


def with_labels(frame: pd.DataFrame, variables: dict, values: dict) -> pd.DataFrame:
    for key, labels in (("variable_labels", variables), ("value_labels", values)):
        frame.attrs[key] = {name: label for name, label in labels.items() if label}
    return frame


def columns_of(frame: pd.DataFrame) -> list[Column]:
    variables = frame.attrs.get("variable_labels", {})
    values = frame.attrs.get("value_labels", {})
    bare = pd.DataFrame(frame)  # pandas would copy all the labels into each column
    return [
        Column(str(name), series, variables.get(name), values.get(name))
        for name, series in bare.items()
    ]


def distinct_names(given: Sequence[str | None]) -> list[str]:
    """Names as R completes them: V3 for a third column that has none, x.1 for a second x."""
    names = [name or f"V{place}" for place, name in enumerate(given, 1)]
    taken, repeats, renamed = set(names), dict[str, int](), []
    for place, name in enumerate(names):
        if name in repeats:
            while names[place] in taken:
                repeats[name] += 1
                names[place] = f"{name}.{repeats[name]}"
            taken.add(names[place])
            renamed.append(names[place])
        repeats.setdefault(name, 0)
    if renamed:
        warn(f"Some columns share a name. The later ones are now called {some(renamed)}.")
    return names


def pick(name: Hashable, tables: Iterable[Any], what: str) -> Any:
    """The name of the table to open: the one asked for, or the only one."""
    names = list(tables)
    if not names:
        raise PmmError("it holds no table. Save a data frame or a matrix in it.")
    if name is None and len(names) == 1:
        return names[0]
    if name is None:
        raise PmmError(
            f"it holds several {what}s: {some(names, 20)}. "
            f"Choose one, as in read(path, name={names[0]!r})."
        )
    if name not in names:
        raise PmmError(
            f"it has no {what} called {name!r}.{suggest(name, names)} It holds: {some(names, 20)}."
        )
    return name
