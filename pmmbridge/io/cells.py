"""Columns of text as numbers, dates, flags or words. No text format says which they are."""

import re
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from datetime import datetime
from functools import cache
from itertools import product
from typing import Any, NamedTuple
from unicodedata import normalize

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from pmmbridge.errors import PmmError, argument, warn
from pmmbridge.io import numbers
from pmmbridge.io.numbers import Fractions, converted
from pmmbridge.io.table import ReadOptions

MISSING = ("", "NA", ".")
# Among words, these may be answers. Stata writes its tagged missing values as .a to .z.
MISSING_NUMBER = frozenset(
    {*MISSING, "na", "N/A", "n/a", "<NA>", "NaN", "nan", "NaT", "NULL", "null", "None", "-"}
    | {"#N/A", "#DIV/0!", "#VALUE!", "#NUM!", "#NULL!", "#REF!", "#NAME?"}
    | {f".{letter}" for letter in "abcdefghijklmnopqrstuvwxyz"}
)
NUMERIC = re.compile(r"[(+\u2212-]?(?:[.,]?\d[\d.,'\s]*(?:[eE][+-]?\d+)?[)-]?|[Ii]nf)")
DATED = re.compile(
    r"(?:\d{1,4}[-/. ](?:\d\d?|[A-Za-z]{3,9})[-/. ]\d{1,4}|\d\d[A-Za-z]{3}\d{4}"
    r"|[A-Za-z]{3,9} \d\d?, \d{4})(?:[ T]\d.*)?"
)
_FLAGS = ("TRUE", "True", "true", "FALSE", "False", "false")
_ISO = (pa.timestamp("s"), pa.timestamp("us"), pa.timestamp("us", "UTC"))
_DAYS = ["%Y-%m-%d", "%Y/%m/%d", "%d.%m.%Y", "%d %b %Y", "%d %B %Y", "%d-%b-%Y", "%d%b%Y"]
_DAYS += ["%b %d, %Y", "%B %d, %Y"]
_ORDERED_DAYS = {"dmy": ("%d/%m/%Y", "%d-%m-%Y"), "mdy": ("%m/%d/%Y", "%m-%d-%Y")}
_TIMES = ("", " %H:%M", " %H:%M:%S", " %I:%M %p", " %I:%M:%S %p")
_HEAD, _MOST_LEVELS = 20, 1000


class Text(NamedTuple):
    name: str
    cells: pa.ChunkedArray
    is_marked: bool
    """Whether the cells are quoted or typed as text, and so may well be codes."""
    keeps_spaces: bool = False
    shown: pa.ChunkedArray | None = None
    """Another spelling of the cells, for a column that stays text."""


def interpret(
    columns: Sequence[Text], options: ReadOptions, is_point_usual: bool = True
) -> tuple[list[Any], str | None]:
    """Each column's values, and the decimal mark if they show one."""
    if any(column.cells.num_chunks > 1 for column in columns):
        with ThreadPoolExecutor(pa.cpu_count()) as pool:
            quick = list(pool.map(_bare, columns))
    else:
        quick = list(map(_bare, columns))
    readings = [
        _typed(column, options.date_order) if found is None else found
        for column, found in zip(columns, quick, strict=True)
    ]
    pairs = list(zip(columns, readings, strict=True))
    fractions = {column.name: found for column, found in pairs if isinstance(found, Fractions)}
    mark = options.decimal or numbers.decimal_mark(fractions, is_point_usual)
    settled = ((c, f.get(mark or ".") if isinstance(f, Fractions) else f) for c, f in pairs)
    return [_words(column) if found is None else found for column, found in settled], mark


def blank(cells: Any, marks: Any) -> Any:
    gaps = pc.is_in(cells, pa.array(marks, cells.type))
    return pc.if_else(gaps, None, cells) if pc.any(gaps).as_py() else cells


def _head(cells: pa.ChunkedArray) -> list[str]:
    return [*filter(None, cells.slice(0, _HEAD).to_pylist())]


def _bare(column: Text) -> Any:
    return numbers.bare(column.cells, _head(column.cells), column.is_marked)


def _typed(column: Text, date_order: str | None) -> Any:
    """Flags, dates or numbers among marks of a gap. None for words."""

    @cache
    def answers() -> pa.ChunkedArray:
        return blank(pc.utf8_trim_whitespace(column.cells), MISSING_NUMBER)

    head = [cell for cell in map(str.strip, _head(column.cells)) if cell not in MISSING_NUMBER]
    if not (head := head or _head(answers().drop_null())):
        is_filled = pc.any(pc.not_equal(pc.utf8_trim_whitespace(column.cells), "")).as_py()
        return None if is_filled else np.full(len(column.cells), np.nan)
    if head[0] in _FLAGS and blank(answers(), _FLAGS).null_count == len(column.cells):
        flags = answers().cast(pa.bool_())
        return pd.BooleanDtype().__from_arrow__(flags) if flags.null_count else flags.to_numpy()
    if DATED.fullmatch(head[0]):
        dates = _dates(column.name, answers(), head[0], date_order)
        if dates is not None:
            return dates
    is_numeric = 2 * sum(bool(NUMERIC.fullmatch(cell)) for cell in head) >= len(head)
    return numbers.typed(column.name, answers(), column.is_marked) if is_numeric else None


def _words(column: Text) -> Any:
    words = column.cells if column.shown is None else column.shown
    levels = [""]  # ids are too many to list, and may hide a blank
    if len(words) <= _MOST_LEVELS or len(words[:_MOST_LEVELS].unique()) <= _MOST_LEVELS // 2:
        levels = [word for word in words.unique().to_pylist() if word is not None]
    first: dict[str, str] = {}
    for word in map(str.strip, levels):
        twin = first.setdefault(normalize("NFKC", word).casefold().rstrip("."), word)
        # Another Unicode form or kind of space does not make another category.
        if twin and normalize("NFC", twin).split() != normalize("NFC", word).split():
            warn(f"In the column {column.name}, {twin!a} and {word!a} count as different values.")
            break
    if not all(word and word == word.strip() for word in levels):
        words = blank(words if column.keeps_spaces else pc.utf8_trim_whitespace(words), [""])
    return words.to_pandas().array


def _dates(name: str, cells: pa.ChunkedArray, first: str, order: str | None) -> Any:
    if first[4] == "-" and (times := converted(cells, *_ISO)) is not None:
        return times.to_pandas().array
    coded = cells.combine_chunks().dictionary_encode()
    spellings, tried = pd.Index(coded.dictionary.to_pylist()), []
    ordered = (day for key, days in _ORDERED_DAYS.items() if order in (key, None) for day in days)
    for day, time in product([*_DAYS, *ordered], _TIMES):
        with suppress(ValueError):
            datetime.strptime(first, day + time)  # a quick refusal of most layouts
            tried.append(pd.to_datetime(spellings, format=day + time, errors="coerce").as_unit("s"))
    if not (found := [dates for dates in tried if not dates.hasnans]):
        if tried:
            odd = spellings[min((dates.isna() for dates in tried), key=np.sum)][0]
            warn(f"The column {name} is read as text, because it holds {odd!r} among dates.")
        return None
    if not found[0].equals(found[-1]):
        raise PmmError(
            f"the column {name} holds {spellings[found[0] != found[-1]][0]!r}, which may give the "
            f"day or the month first. Pass {argument('date_order', 'dmy')} or "
            f"{argument('date_order', 'mdy')}.",
            name,
        )
    return found[0].array.take(coded.indices.fill_null(-1).to_numpy(), allow_fill=True)
