"""A table's columns as numbers, whatever their dtype."""

import re
from collections.abc import Collection, Hashable
from contextlib import suppress
from dataclasses import dataclass, replace
from enum import Enum
from functools import cached_property

import numpy as np
import pandas as pd

from pmmbridge.arrays import LARGEST, Bools, Floats, Ints
from pmmbridge.columns import as_printed, refuse_rows, sorted_levels
from pmmbridge.errors import PmmError, argument

EPOCH = np.datetime64("2000-01-01")  # a date's value counts days from here
_NUMBERS = ("boolean", "integer", "floating", "mixed-integer-float", "decimal")
_MANY_NUMBERS, _FEW_WORDS = 15, 3
_ISO_DATE = re.compile(r"\d{4}-\d\d-\d\d")
_DATES = ("date", "datetime", "datetime64")


class Kind(Enum):
    NUMBER = "numbers"
    CODED = "codes for categories"
    ORDERED = "ordered categories"
    CATEGORY = "categories or text"
    TIME = "dates or times"


@dataclass(frozen=True, eq=False)
class Variable:
    source: pd.Series
    """The column as the user gave it."""
    kind: Kind
    values: Floats
    """NaN where missing. A category's values are codes."""
    rows: Ints
    """The position in `source` of each value."""
    spellings: Ints | None = None
    """For each code of a category, the position in `source` of the spelling to show."""

    @property
    def name(self) -> Hashable:
        return self.source.name

    @cached_property
    def missing(self) -> Bools:
        return np.isnan(self.values)

    @property
    def is_categorical(self) -> bool:
        return self.kind in (Kind.CODED, Kind.ORDERED, Kind.CATEGORY)

    @property
    def is_numeric(self) -> bool:
        return self.kind in (Kind.NUMBER, Kind.CODED)

    @property
    def levels(self) -> Floats:
        """The distinct values, in ascending order."""
        return self._distinct[0]

    @cached_property
    def labels(self) -> pd.Series:
        """Each level as the user wrote it, in the order that the user expects, indexed by value."""
        labels = self.source.take(self._distinct[1]).set_axis(self.levels)
        in_own_order = isinstance(labels.dtype, pd.CategoricalDtype)
        return labels.sort_values() if in_own_order else labels

    def take(self, order: Ints) -> "Variable":
        return replace(self, values=self.values[order], rows=self.rows[order])

    def series(self, values: Floats) -> pd.Series:
        """Values of this variable, in the user's terms."""
        if self.is_numeric:
            return pd.Series(values, name=self.name)
        rows = np.append(self._distinct[1], -1)[np.searchsorted(self.levels, values)]
        source = self.source.astype(object) if self.source.dtype.kind in "iub" else self.source
        series = pd.Series(source.array.take(rows, allow_fill=True), name=self.name)
        return (
            pd.to_datetime(series)
            if self.kind is Kind.TIME and series.dtype.kind == "O"
            else series
        )

    @cached_property
    def first_rows(self) -> tuple[Floats, Ints]:
        """The distinct values, with any NaN last, and the first place in `values` of each."""
        return np.unique(self.values, return_index=True)

    @cached_property
    def _distinct(self) -> tuple[Floats, Ints]:
        if self.spellings is not None:
            codes = np.flatnonzero(np.bincount(self.values[~self.missing].astype(int)))
            return codes.astype(float), self.spellings[codes]
        levels, first = self.first_rows
        known = ~np.isnan(levels)
        return levels[known], self.rows[first[known]]


def read_variable(
    column: pd.Series, codes: Collection = (), labelled: Collection = (), categorical: bool = False
) -> Variable:
    """`codes` stand for missing values; `labelled` are the numbers that have a value label."""
    kind, values, spellings = _as_numbers(column, codes)
    if kind is Kind.NUMBER and (lists := [c for c in codes if isinstance(c, str) and "," in c]):
        raise PmmError(
            f"Give the {argument('missing_codes')} of {column.name!r} as a list, "
            f"not as {lists[0]!r}.",
            column.name,
        )
    refuse_rows(
        column,
        np.abs(values) > LARGEST,
        "is infinite or enormous",
        f"Correct it, or list it in {argument('missing_codes')}.",
    )
    all_labelled = labelled and np.isin(values[~np.isnan(values)], list(labelled)).all()
    if kind is Kind.NUMBER and (categorical or all_labelled):
        kind = Kind.CODED
    return Variable(column, kind, values, np.arange(len(column)), spellings)


def _as_numbers(column: pd.Series, codes: Collection) -> tuple[Kind, Floats, Ints | None]:
    content = pd.api.types.infer_dtype(column) if column.dtype.kind == "O" else ""
    if column.dtype.kind in "fiub" or content in _NUMBERS:
        values, numeric_codes = column.to_numpy(float, na_value=np.nan), _parsed(codes)
        if getattr(column.dtype, "numpy_dtype", column.dtype) == np.float32:
            numeric_codes = numeric_codes.astype(np.float32)
        return Kind.NUMBER, np.where(np.isin(values, numeric_codes), np.nan, values), None
    if column.dtype.kind == "m":
        return Kind.TIME, (column / pd.Timedelta(days=1)).to_numpy(float, na_value=np.nan), None
    if column.dtype.kind == "M" or content in _DATES:
        times = pd.to_datetime(column, utc=True).dt.tz_localize(None).astype("datetime64[us]")
        days = (times.to_numpy() - EPOCH) / np.timedelta64(1, "D")
        return Kind.TIME, np.where(np.isin(days, _coded_days(column, codes)), np.nan, days), None
    return _text_as_numbers(column, codes)


def _text_as_numbers(column: pd.Series, codes: Collection) -> tuple[Kind, Floats, Ints | None]:
    factor = isinstance(column.dtype, pd.CategoricalDtype)
    ordered = factor and column.dtype.ordered
    level, rows = sorted_levels(column)
    if ordered:
        order = np.argsort(column.array.codes[rows])
        level, rows = np.append(np.argsort(order), -1)[level], rows[order]
    texts = _texts(column, rows)
    numbers = _parsed(texts) if codes else np.full(len(rows), np.nan)
    words = {as_printed(str(code)) for code in codes}
    coded = np.array([text in words for text in texts], bool) | np.isin(numbers, _parsed(codes))
    absent = coded | np.array([not text for text in texts], bool)
    # Numbers that were read as text only because a word stood for a missing value.
    if (
        not ordered
        and np.isnan(numbers[coded]).any()
        and len(numbers) + (level < 0).any() > _MANY_NUMBERS * factor
        and not np.isnan(numbers[~absent]).any()
    ):
        return Kind.NUMBER, np.append(np.where(absent, np.nan, numbers), np.nan)[level], None
    values = np.append(np.where(absent, np.nan, np.cumsum(~absent) - 1), np.nan)[level]
    return Kind.ORDERED if ordered else Kind.CATEGORY, values, rows[~absent]


def _texts(column: pd.Series, rows: Ints) -> list[str]:
    return [as_printed(str(value)).strip() for value in column.array.take(rows).astype(object)]


def _coded_days(column: pd.Series, codes: Collection) -> list[float]:
    """The codes that are dates, or text such as 1900-01-01, read in the column's time zone."""
    days = []
    for code in codes:
        if _ISO_DATE.match(str(code)):
            with suppress(ValueError):  # no such day
                time = pd.Timestamp(code)
                time = time if time.tz else time.tz_localize(getattr(column.dtype, "tz", None))
                days.append((time.asm8.astype("datetime64[us]") - EPOCH) / np.timedelta64(1, "D"))
    return days


def _parsed(texts: Collection) -> Floats:
    if not len(texts):
        return np.empty(0)
    numbers = pd.to_numeric(pd.Series(list(texts), dtype=object), errors="coerce")
    return numbers.to_numpy(float, na_value=np.nan)


def stray_words(variable: Variable) -> dict[float, str]:
    """The few words, such as "refused", in a text column of many numbers, by their codes."""
    if variable.kind is not Kind.CATEGORY or len(variable.levels) <= _MANY_NUMBERS:
        return {}
    levels, rows = variable._distinct
    if np.isnan(_parsed(_texts(variable.source, rows[:_MANY_NUMBERS]))).sum() > _FEW_WORDS:
        return {}
    texts = _texts(variable.source, rows)
    words = {levels[place]: texts[place] for place in np.flatnonzero(np.isnan(_parsed(texts)))}
    return words if len(words) <= _FEW_WORDS else {}
