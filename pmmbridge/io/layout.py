"""Where the table is in a CSV file or a sheet: its header, and what is not data."""

import re
from collections.abc import Sequence
from itertools import pairwise

import numpy as np
import pandas as pd

from pmmbridge.errors import PmmError
from pmmbridge.io.cells import MISSING_NUMBER, looks_like_value
from pmmbridge.io.table import ROW_NAME, Column, assemble

HEAD_ROWS = 40  # the header is sought among these

_TOTAL = re.compile(r"(grand |sub)?totals?:?|sum:?", re.IGNORECASE)


def find_header(rows: Sequence[Sequence[str]], header: int | None) -> tuple[list[str], int]:
    """The column names, empty where there are none, and the place of the first row of data."""
    cells = [list(map(str.strip, row)) for row in rows]
    if header:
        if header > len(cells):
            raise PmmError(f"it has no line {header} near its top. Correct header={header}.")
        return cells[header - 1], header
    filled = [place for place, row in enumerate(cells) if any(row)]
    if not filled:
        raise PmmError("it is empty. Save or download it again.")
    first = filled[0] if header is False else _below_titles(cells, filled)
    row, below = cells[first], [cells[place] for place in filled if place > first][:5]
    values = {place for place, cell in enumerate(row) if looks_like_value(cell)}
    words = [cell for cell in row if cell not in MISSING_NUMBER and not looks_like_value(cell)]
    counted = [str(place) for place in range(len(row))]  # the names that pandas gives by default
    numbered = len(row) > 2 and row in (counted, ["", *counted[:-1]])
    if header is False or (values and not words and not numbered and first == filled[0]):
        return [""] * len(row), first
    like_data = values and all(
        place in values or name in MISSING_NUMBER
        for other in below
        for place, (name, cell) in enumerate(zip(row, other, strict=False))
        if looks_like_value(cell)
    )
    if like_data:
        raise PmmError(
            f"line {first + 1} may hold column names or data. Give every column a name in words, "
            f"or pass header={first + 1} for names or header=False for data."
        )
    _refuse_units(below)
    return row, first + 1


def _below_titles(cells: list[list[str]], filled: list[int]) -> int:
    """The first row that spans the table, unlike a title or a note."""
    counts = {place: sum(map(bool, cells[place])) for place in filled}
    width = max(counts.values())
    for place, following in pairwise(filled):
        row = cells[place]
        if counts[place] == width or (not row[0] and counts[place] == width - 1):
            return place
        if all(cell in MISSING_NUMBER or looks_like_value(cell) for cell in row):
            if any(looks_like_value(cell) for cell in row[1:]):
                return place
        elif 2 * counts[place] > width and not row[0].startswith("#"):
            fuller_names = counts[following] > counts[place] and len(row) >= width
            if not fuller_names or any(map(looks_like_value, cells[following])):
                return place
        elif counts[place] > 1 and sum(map(looks_like_value, cells[following][1:])) > 1:
            return place
    return filled[-1]


def _refuse_units(below: list[list[str]]) -> None:
    if len(below) < 3 or any(map(looks_like_value, below[0])):
        return
    units = [
        cell
        for cell, *rest in zip(*below, strict=False)
        if cell not in MISSING_NUMBER and sum(map(looks_like_value, rest)) > len(rest) / 2
    ]
    if {*below[0], ""} == {"-", ""}:
        units = ["-", "-"]
    if len(units) > 1:
        raise PmmError(
            f"the row under the header holds {units[0]!r} where numbers follow, like a row of "
            "units or a second header. Delete that row."
        )


def finish(names: Sequence[str], columns: Sequence[object]) -> pd.DataFrame:
    """The frame, without blank margins, and with R's row names as its index."""
    has_header = any(names)
    kept = [
        Column(name, values)
        for name, values in zip(names, columns, strict=True)
        if name or not has_header or not pd.isna(values).all()
    ]
    index = None
    if has_header and not kept[0].name and (labels := pd.Index(kept[0].values)).is_unique:
        del kept[0]
        counts = any(labels.equals(pd.RangeIndex(start, start + len(labels))) for start in (0, 1))
        index = None if counts else labels.rename(ROW_NAME)
    if len(kept[0].values) > 2:
        _refuse_total(kept, None if index is None else index[-1])
        _refuse_footnote(kept)
    return assemble(kept, index)


def _refuse_total(columns: list[Column], row_name: object) -> None:
    last = [row_name, *(column.values[-1] for column in columns[:3])]
    if not any(isinstance(cell, str) and _TOTAL.fullmatch(cell) for cell in last):
        return
    for column in columns:
        values = column.values
        is_number = isinstance(values, np.ndarray) and values.dtype.kind in "if"
        if is_number and values[-1] and np.isclose(np.nansum(values[:-1]), values[-1], rtol=1e-3):
            raise PmmError(f"its last row is the total of {column.name}. Delete that row.")


def _refuse_footnote(columns: list[Column]) -> None:
    """Several words, alone in the last row, below a column of numbers or single words."""
    first, *others = (column.values for column in columns)
    is_phrase = isinstance(first[-1], str) and " " in first[-1]
    alone = is_phrase and others and all(pd.isna(values[-1]) for values in others)
    if alone and not any(" " in str(cell) for cell in first[: min(20, len(first) // 2)]):
        raise PmmError(f"its last row, {first[-1][:60]!r}, looks like a note. Delete that row.")
