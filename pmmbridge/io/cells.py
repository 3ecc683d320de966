"""Columns of text, as people type them, read as numbers, dates, flags or text."""

import re
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass
from datetime import datetime
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from pmmbridge.errors import PmmError, some, warn
from pmmbridge.io.table import Options

MISSING = ("", "NA", ".")
# Among words, these may be answers. Stata writes its tagged missing values as .a to .z.
MISSING_NUMBER = frozenset(
    {*MISSING, "na", "N/A", "n/a", "<NA>", "NaN", "nan", "NaT", "NULL", "null", "None", "-"}
    | {"#N/A", "#DIV/0!", "#VALUE!", "#NUM!", "#NULL!"}
    | {f".{letter}" for letter in "abcdefghijklmnopqrstuvwxyz"}
)

_NUMBER = (
    r"^[+-]?((([0-9]+|[1-9][0-9]{{0,2}}([{group} '][0-9]{{3}})+)([{mark}][0-9]*)?|[{mark}][0-9]+)"
    r"([eE][+-]?[0-9]+)?|[Ii]nf)$"
)
_NUMBER_WITH = {".": _NUMBER.format(mark=".", group=","), ",": _NUMBER.format(mark=",", group=".")}
_NUMERIC = re.compile(r"[(+\u2212-]?(?:[.,]?\d[\d.,'\s]*(?:[eE][+-]?\d+)?[)-]?|[Ii]nf)")
_DATED = re.compile(
    r"(?:\d{1,4}[-/. ](?:\d\d?|[A-Za-z]{3,9})[-/. ]\d{1,4}|\d\d[A-Za-z]{3}\d{4}"
    r"|[A-Za-z]{3,9} \d\d?, \d{4})(?:[ T]\d.*)?"
)
_FLAGS = ("TRUE", "True", "true", "FALSE", "False", "false")
_DAY_FORMATS = {
    "ymd": ("%Y-%m-%d", "%Y/%m/%d"),
    "clear": ("%d.%m.%Y", "%d %b %Y", "%d %B %Y", "%d-%b-%Y", "%d%b%Y", "%b %d, %Y", "%B %d, %Y"),
    "dmy": ("%d/%m/%Y", "%d-%m-%Y"),
    "mdy": ("%m/%d/%Y", "%m-%d-%Y"),
}
_TIME_FORMATS = ("", " %H:%M", " %H:%M:%S", " %I:%M %p", " %I:%M:%S %p")
_ONE = pa.scalar(1, pa.int32())


def looks_like_value(cell: str) -> bool:
    return bool(_NUMERIC.fullmatch(cell) or _DATED.fullmatch(cell))


@dataclass(frozen=True)
class Habits:
    """What a file shows about how it was written."""

    point_is_usual: bool = True  # so that 1.234 alone is not ambiguous
    with_points: Sequence[str] = ()  # columns already read as numbers with decimal points
    quotes_text: bool = False  # so that spaces around a text are meant


def interpret(names: Sequence[str], columns: list[Any], options: Options, habits: Habits) -> list:
    """Each Arrow column of text as an array of its natural type. Other columns are kept."""
    results = [
        _interpret(name or f"V{place}", column, options) if isinstance(column, pa.Array) else column
        for place, (name, column) in enumerate(zip(names, columns, strict=True), 1)
    ]
    readings = {place: found for place, found in enumerate(results) if isinstance(found, dict)}
    # One file has one decimal mark, so a clear column settles an unclear one.
    clear = {min(found): names[place] for place, found in readings.items() if len(found) == 1}
    if habits.with_points:
        clear["."] = habits.with_points[0]
    for place, found in readings.items():
        marks = [options.decimal] if options.decimal else list(clear)
        if not marks and habits.point_is_usual and not _has(columns[place], ",").true_count:
            marks = ["."]
        if len(marks) != 1:
            example = columns[place].filter(_has(columns[place], "[.,]"))[0]
            other = f", and {' and '.join(clear.values())} use different marks" if clear else ""
            raise PmmError(
                f"the column {names[place]} holds {example.as_py()!r}, whose decimal mark is "
                f"unclear{other}. Pass decimal='.' or decimal=','."
            )
        results[place] = found.get(marks[0])
    return [
        (column if habits.quotes_text else _tidy(column)).to_pandas().array
        if found is None
        else found
        for found, column in zip(results, columns, strict=True)
    ]


def _has(column: pa.Array, pattern: str) -> pa.Array:
    return pc.match_substring_regex(column, pattern)


def _all(flags: pa.Array) -> bool:
    return flags.false_count == 0


def _blank(column: pa.Array, marks: Any) -> pa.Array:
    gaps = pc.is_in(column, pa.array(marks, column.type))
    return pc.if_else(gaps, None, column) if gaps.true_count else column


def _tidy(column: pa.Array) -> pa.Array:
    return _blank(pc.utf8_trim_whitespace(column), MISSING)


def _interpret(name: str, column: pa.Array, options: Options) -> Any:
    """The values, or None for text, or the values under each decimal mark that fits."""
    if _all(pc.ascii_is_decimal(column)):
        return _integers(column)
    first = (cell.strip() for cell in column[:20].to_pylist() if cell)
    head = [cell for cell in first if cell not in MISSING_NUMBER]
    head = head or _blank(_tidy(column), MISSING_NUMBER).drop_null()[:20].to_pylist()
    if not head:
        return np.full(len(column), np.nan) if _tidy(column).null_count == len(column) else None
    if head[0] in _FLAGS:
        return _flags(_tidy(column))
    if _DATED.fullmatch(head[0]):
        dates = _dates(name, _tidy(column), head[0], options.date_order)
        if dates is not None:
            return dates
    mostly_numbers = 2 * sum(bool(_NUMERIC.fullmatch(cell)) for cell in head) >= len(head)
    return _numbers(name, _tidy(column)) if mostly_numbers else None


def _flags(column: pa.Array) -> Any:
    if not _all(pc.is_in(column.drop_null(), pa.array(_FLAGS))):
        return None
    flags = pc.equal(pc.ascii_lower(column), "true").to_numpy(zero_copy_only=False, writable=True)
    return pd.array(flags, "boolean") if column.null_count else flags


def _integers(column: pa.Array) -> Any:
    """Whole numbers, unless a leading zero or their length shows that they are identifiers."""
    padded = pc.and_(pc.starts_with(column, "0"), pc.greater(pc.binary_length(column), _ONE))
    if padded.true_count:
        return None
    try:
        numbers = column.cast(pa.int64())
    except pa.ArrowInvalid:
        return None
    values = numbers.to_numpy(zero_copy_only=False, writable=True)
    if numbers.null_count and (np.abs(values) >= 2**53).any():
        return pd.Int64Dtype().__from_arrow__(numbers)
    return values


def _numbers(name: str, column: pa.Array) -> Any:
    cells = _blank(column, MISSING_NUMBER)
    if _all(_has(cells, "^-?[0-9]+$")):
        return _integers(cells)
    if _has(cells, r"[^0-9.,e+-]|-$").true_count:
        cells = pc.replace_substring(pc.utf8_normalize(cells, "NFKC"), "\u2212", "-")
        cells = pc.replace_substring_regex(cells, r"^\((.*)\)$|^(.+)-$", r"-\1\2")
    if _has(cells, "^0[0-9]").true_count:
        return None
    fits = {mark: _has(cells, pattern) for mark, pattern in _NUMBER_WITH.items()}
    found = {mark: _floats(cells, mark) for mark in fits if _all(fits[mark])}
    if not found:
        best = max(fits.values(), key=lambda flags: flags.true_count)
        if best.true_count >= 3 * best.false_count:
            rows = np.flatnonzero(~best.fill_null(True).to_numpy(zero_copy_only=False))
            warn(
                f"The column {name} is read as text, because it holds {column[rows[0]].as_py()!r} "
                f"among numbers (data rows {some(rows + 1)}). Correct or empty those cells."
            )
        return None
    return found if _has(cells, "[.,]").true_count else found["."]


def _floats(cells: pa.Array, mark: str) -> Any:
    for old, new in (("," if mark == "." else ".", ""), (" ", ""), ("'", ""), (",", ".")):
        cells = pc.replace_substring(cells, old, new)
    return cells.cast(pa.float64()).to_numpy(zero_copy_only=False, writable=True)


def _dates(name: str, column: pa.Array, first: str, order: str | None) -> Any:
    if re.match(r"\d{4}-", first):
        for iso in (pa.timestamp("s"), pa.timestamp("us"), pa.timestamp("us", "UTC")):
            with suppress(pa.ArrowInvalid):
                column.drop_null()[:50].cast(iso)  # Arrow is slow to fail on a whole column
                return column.cast(iso).to_pandas().array
    coded = _blank(column, MISSING_NUMBER).dictionary_encode()
    spellings = pd.Index(coded.dictionary.to_pylist())
    found = []
    for kind in ("ymd", "clear", order) if order else _DAY_FORMATS:
        for layout in (day + time for day in _DAY_FORMATS[kind] for time in _TIME_FORMATS):
            with suppress(ValueError):
                datetime.strptime(first, layout)  # a quick refusal of most layouts
                found.append(pd.to_datetime(spellings, format=layout).as_unit("s"))
    if not found:
        return None
    if not found[0].equals(found[-1]):
        raise PmmError(
            f"the column {name} holds {spellings[found[0] != found[-1]][0]!r}, which may give "
            "the day or the month first. Pass date_order='dmy' or date_order='mdy'."
        )
    return found[0].array.take(coded.indices.fill_null(-1).to_numpy(), allow_fill=True)
