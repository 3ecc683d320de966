"""The edges of the table in a CSV file or a sheet. A row that may not belong to it is refused."""

import re
from collections.abc import Sequence
from itertools import zip_longest

import pandas as pd

from pmmbridge.errors import PmmError, argument
from pmmbridge.io.cells import DATED, MISSING_NUMBER, NUMERIC
from pmmbridge.io.table import ROW_NAME, Column, assemble

HEAD_ROWS = 40  # the header is among these

_is_value = re.compile(f"{NUMERIC.pattern}|{DATED.pattern}").fullmatch
_TOTAL = re.compile(r"(grand |sub)?totals?:?|sum:?", re.IGNORECASE)


def find_header(rows: Sequence[list[str]], header: int | None) -> tuple[list[str], int]:
    """The column names, empty where there are none, and the place of the first row of data."""
    if header:
        if header > len(rows):
            raise PmmError(f"it has no such line. Correct {argument('header', header)}.")
        return [name.strip() for name in rows[header - 1]], header
    filled = {place: row for place, row in enumerate(rows) if any(row)}
    if not filled:
        raise PmmError("it is empty. Save or download it again.")
    top = min(filled)
    if header is False:
        return [""] * len(rows[top]), top
    used = [n for n, cells in enumerate(zip_longest(*filled.values())) if any(cells)]

    def is_title(row: list[str]) -> bool:
        return bool(row[used[0]]) and 2 * (len(row) - row.count("")) <= len(used)

    first = next((place for place, row in filled.items() if not is_title(row)), top)
    names, *below = ([*map(str.strip, filled[n])] for n in [n for n in filled if n >= first][:7])
    if doubt := _doubt(names, below, used[first == top :]):  # R leaves its row names unnamed
        raise PmmError(
            f"line {first + 1} may not be the column names: {doubt}. Give their line, as in "
            f"{argument('header', first + 1)}, or {argument('header', False)} if there is none."
        )
    return names, first + 1


def _doubt(names: list[str], below: list[list[str]], used: list[int]) -> str | None:
    if value := next(filter(_is_value, names), None):
        return f"{value!r} looks like data"
    if unnamed := [n for n in used if not any(names[n : n + 1])]:
        return f"column {unnamed[0] + 1} would have no name"
    if len(below) > 2 and not any(map(_is_value, below[0])):
        for cell, *later in zip_longest(*below, fillvalue=""):
            is_word = cell not in MISSING_NUMBER or (cell and set(below[0]) <= {"", "-"})
            if is_word and 2 * len([*filter(_is_value, later)]) > len([*filter(None, later)]):
                return f"the next has {cell!r} above numbers, like a header or units to delete"
    return None


def finish(columns: Sequence[Column]) -> pd.DataFrame:
    """The frame, without blank margins, and with R's row names as its index."""
    has_header = any(column.name for column in columns)
    kept = [c for c in columns if c.name or not has_header or not pd.isna(c.values).all()]
    _refuse_footer(kept)
    index = None
    if has_header and not kept[0].name and (labels := pd.Index(kept[0].values)).is_unique:
        del kept[0]
        counts = any(labels.equals(pd.RangeIndex(start, start + len(labels))) for start in (0, 1))
        index = None if counts else labels.rename(ROW_NAME)
    return assemble(kept, index)


def _refuse_footer(columns: list[Column]) -> None:
    """A last row that starts with words unlike those above it: a total, or a note."""
    for place, column in enumerate(columns[:3]):
        cells = column.values
        if len(cells) < 3 or not isinstance(last := cells[-1], str):
            continue
        is_total = _TOTAL.fullmatch(last) and not (cells[:-1] == last).any()
        above = min(20, len(cells) // 2)
        is_note = not place and " " in last and not any(" " in str(c) for c in cells[:above])
        if is_total or (is_note and {pd.isna(c.values[-1]) for c in columns[1:]} == {True}):
            raise PmmError(
                f"its last row, {last[:60]!r}, looks like a {'total' if is_total else 'note'}. "
                "Delete that row, or move it up if it is data."
            )
