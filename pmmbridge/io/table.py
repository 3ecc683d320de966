"""What all formats share: the options of `read`, column names, and labels."""

import codecs
import re
from collections.abc import Hashable, Iterable, Sequence
from contextlib import suppress
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa

from pmmbridge.errors import PmmError, argument, some, suggest, warn
from pmmbridge.io.origin import ORIGIN, Link, Origin, Source, Stored, stored_cells

ROW_NAME = "row_name"  # the name of an index that holds R's row names
_ICONV = {"mac-roman": "macintosh", "utf-8-sig": "utf-8", "shift-jis": "shift_jis"}
_NUMBERS = {
    "boolean": "boolean",
    "integer": "Int64",
    "floating": "float64",
    "mixed-integer-float": "float64",
}


@dataclass(frozen=True)
class ReadOptions:
    name: str | None
    engine: str
    encoding: str | None
    decimal: str | None
    date_order: str | None
    header: int | bool | None
    delimiter: str | None


@dataclass(frozen=True)
class Column:
    name: str
    values: Any
    label: str | None = None
    value_labels: dict[Any, str] | None = None
    stored: Stored | None = None
    as_read: Any = None
    places: Any = None
    """For each cell, the row of `stored` that holds its value, or -1."""


def assemble(columns: Sequence[Column], index: pd.Index | None = None) -> pd.DataFrame:
    names = distinct_names([column.name for column in columns])
    named = dict(zip(names, columns, strict=True))
    # The frame has a copy, so that an edit in place does not reach the values as they were read.
    frame = pd.DataFrame({name: _copy(c.values) for name, c in named.items()}, copy=False)
    if index is not None:
        frame.index = index
    link = Link(frame.index)
    frame.attrs[ORIGIN] = Origin(
        {name: Source(c.stored, _as_array(c.values), link) for name, c in named.items() if c.stored}
    )
    frame.attrs["variable_labels"] = {name: c.label for name, c in named.items() if c.label}
    frame.attrs["value_labels"] = {n: c.value_labels for n, c in named.items() if c.value_labels}
    return frame


def _copy(values: Any) -> Any:
    """Into memory that Arrow has just given back, which is thrice as quick as asking for new."""
    if not isinstance(values, np.ndarray) or values.dtype.kind not in "iuf" or len(values) < 2**16:
        return values.copy()
    copy = np.frombuffer(pa.allocate_buffer(values.nbytes), values.dtype)
    copy[:] = values
    return copy


def _as_array(values: Any) -> Any:
    if not isinstance(values, np.ndarray):
        return values
    return pd.array(values) if values.dtype.kind in "Mm" else pd.arrays.NumpyExtensionArray(values)


def columns_of(frame: pd.DataFrame) -> list[Column]:
    variables = frame.attrs.get("variable_labels", {})
    values = frame.attrs.get("value_labels", {})
    carried, columns = stored_cells(frame), []
    for name, series in pd.DataFrame(frame).items():  # pandas would copy attrs into each column
        source, places = carried.get(name, (None, None))
        origin = (source.stored, source.values, places) if source else ()
        columns.append(Column(str(name), series, variables.get(name), values.get(name), *origin))
    return columns


def as_text(values: pd.Series) -> pd.Series:
    """Values of any type as text, still missing where they were."""
    if isinstance(values.dtype, pd.StringDtype):
        return values
    return values.astype(object).map(str, na_action="ignore").astype("string")


def simplify(values: pd.Series, largest_integer: int = 2**63 - 1) -> pd.Series:
    """A column as numbers, flags, times, categories or text, whatever type it came in.

    Integers that a format would round become text.
    """
    if isinstance(values.dtype, pd.ArrowDtype):
        values = values.astype(object)
    if values.dtype == object:
        content = pd.api.types.infer_dtype(values)
        with suppress(ValueError, OverflowError, TypeError):  # then text holds them
            if content in ("date", "datetime"):
                values = pd.to_datetime(values)
            elif content in _NUMBERS:
                values = values.where(values.notna(), np.nan).astype(_NUMBERS[content])
    if values.dtype.kind in "iu":
        whole = filled(values, f"{values.dtype.kind}8", 0)
        fits = -largest_integer <= whole.min(initial=0) and whole.max(initial=0) <= largest_integer
        return values if fits else as_text(values)
    return values if values.dtype.kind in "bfMm" or is_categorical(values) else as_text(values)


def filled(values: pd.Series, dtype: Any, gap: float) -> Any:
    """A column of numbers as an array, with `gap` where pandas masks one."""
    if isinstance(values.dtype, np.dtype):
        return np.asarray(values.values, dtype)
    return values.to_numpy(dtype, na_value=gap)


def fits_integer(values: Any) -> bool:
    """Whether all are whole numbers of 32 bits."""
    return bool((np.abs(values) < 2**31).all() and (values % 1 == 0).all())


def is_categorical(values: pd.Series) -> bool:
    return isinstance(values.dtype, pd.CategoricalDtype)


def is_date(values: pd.Series) -> bool:
    """Whether a column holds days, with no time of day and no zone."""
    if not (isinstance(values.dtype, np.dtype) and values.dtype.kind == "M"):
        return False
    times = values.to_numpy()
    return bool(((times == times.astype("M8[D]")) | np.isnat(times)).all())


def distinct_names(given: Sequence[str | None]) -> list[str]:
    """Names as R completes them: V3 for a third column that has none, x.1 for a second x."""
    names = [f"V{place}" if name in (None, "") else name for place, name in enumerate(given, 1)]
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


def iconv_name(encoding: str) -> str:
    """An encoding as iconv spells it, which decodes for pyreadstat and pyreadr."""
    name = re.sub(r"^iso(?=\d{4}-\d)", "iso-", codecs.lookup(encoding).name.replace("_", "-"))
    return _ICONV.get(name, name)


def undecodable(column: str | None = None) -> PmmError:
    return PmmError(
        f"{'its text' if column is None else f'text in the column {column!r}'} is in another "
        "encoding, or it is damaged. Save it as UTF-8, or name the encoding, as in "
        f"{argument('encoding', 'cp1252')} or {argument('encoding', 'utf-16')}.",
        column,
    )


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
            f"Choose one, as in {argument('name', names[0])}."
        )
    if name not in names:
        raise PmmError(
            f"it has no {what} called {name!r}.{suggest(name, names)} It holds: {some(names, 20)}."
        )
    return name
