"""Workbooks, read by calamine. Formulas give their saved values, and macros are ignored."""

import datetime
import math
import re
import zipfile
from dataclasses import dataclass
from functools import cached_property, partial
from io import BytesIO
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
from python_calamine import CalamineWorkbook, CellError, SheetVisibleEnum

from pmmbridge.errors import PmmError
from pmmbridge.io.cells import Text, interpret
from pmmbridge.io.disk import check_shape, check_size, unpack
from pmmbridge.io.excel_formats import column_number, number_formats
from pmmbridge.io.layout import HEAD_ROWS, find_header, finish
from pmmbridge.io.spelled import Spelled
from pmmbridge.io.table import Column, ReadOptions, pick

_EXTENT = re.compile(rb'<dimension ref="[A-Z]+\d+:([A-Z]{1,3})(\d+)"')
_FILLED_CELL = re.compile(rb'<c r="([A-Z]{1,3})(\d+)"[^>/]*>')


@dataclass(eq=False)
class Sheet:
    data: bytes
    name: str
    rows: list[int]
    """Where the table's rows are."""

    @cached_property
    def formats(self) -> dict[int, dict[int, str | int]]:
        """Only a writer needs them. An .xls file is no archive, and gives none."""
        return number_formats(self.data, self.name) if self.data.startswith(b"PK") else {}


@dataclass(eq=False)
class Cells(Spelled):
    sheet: Sheet
    column: int
    cells: tuple[Any, ...]
    is_marked: bool
    family = "Excel"

    def text(self) -> pa.Array:
        return pa.array([cell if type(cell) is str else None for cell in self.cells], pa.string())

    def formats(self) -> list[str | int | None]:
        return list(map(self.sheet.formats.get(self.column, {}).get, self.sheet.rows))


def read(path: Path, kind: str, options: ReadOptions) -> pd.DataFrame:
    data = unpack(path)
    if kind != ".xls":
        _check_archive(data)
    try:
        title, left, rows = _sheet(data, options.name)
    except BaseException as error:
        if type(error).__name__ == "PanicException":  # Rust's, which is no Exception
            raise ValueError(str(error)) from error
        raise
    head = rows[: HEAD_ROWS + (options.header or 0)]
    names, first = find_header([[_spell(c).strip() for c in row] for row in head], options.header)
    width = len(names)
    kept = [n for n in range(first, len(rows)) if width == 1 or rows[n].count("") < width]
    sheet, body = Sheet(data, title, kept), [rows[n] for n in kept]
    by_column = [*zip(*body, strict=True)] or [()] * width
    types = [{type(cell) for cell in cells if cell != ""} for cells in by_column]
    values = list(map(_column, by_column, types))
    texts = {
        place: _text(names[place] or f"V{place + 1}", by_column[place], types[place])
        for place, found in enumerate(values)
        if found is None
    }
    for place, reading in zip(texts, interpret([*texts.values()], options)[0], strict=True):
        values[place] = reading
    return finish(
        [
            Column(name, values[n], stored=Cells(sheet, left + n, by_column[n], types[n] == {str}))
            for n, name in enumerate(names)
        ]
    )


def _check_archive(data: bytes) -> None:
    """calamine skips the checksums, and allocates a sheet's whole rectangle, however empty."""
    with zipfile.ZipFile(BytesIO(data)) as archive:
        check_size(sum(part.file_size for part in archive.infolist()))
        for part in archive.infolist():
            content = archive.read(part)
            try:
                _check_extent(_EXTENT.findall(content, 0, 4096) or _FILLED_CELL.findall(content))
            except PmmError:  # the stated extent includes cells that are only formatted
                _check_extent(_FILLED_CELL.findall(content))


def _check_extent(cells: list[tuple[bytes, bytes]]) -> None:
    if cells:
        letters = max((len(column), column) for column, _ in cells)[1]
        check_shape(max(int(row) for _, row in cells), column_number(letters))


def _sheet(data: bytes, name: str | None) -> tuple[str, int, list[list[Any]]]:
    """The chosen sheet's name, its first column, and its rows."""
    book = CalamineWorkbook.from_filelike(BytesIO(data))
    load = partial(book.get_sheet_by_name, load_merged_cells=False)
    if name is not None:
        sheet = load(pick(name, book.sheet_names, "sheet"))
    else:
        shown = [m.name for m in book.sheets_metadata if m.visible == SheetVisibleEnum.Visible]
        filled = {n: sheet for n in shown if (sheet := load(n)).height}
        tables = [n for n, sheet in filled.items() if min(sheet.height, sheet.width) > 1]
        sheet = filled[pick(None, tables or filled, "sheet")]  # one column of text is a note
    top, left = sheet.start or (0, 0)
    above = [[""] * sheet.width] * top  # keeps row numbers true
    return sheet.name, left, above + sheet.to_python(preserve_errors=True)


def _spell(cell: Any) -> str:
    if isinstance(cell, CellError):
        return ""
    return str(int(cell) if isinstance(cell, float) and cell.is_integer() else cell)


def _column(cells: tuple[Any, ...], types: set[type]) -> Any:
    """An array if all the cells are of one type, or else None."""
    if CellError in types:
        cells = tuple("" if isinstance(cell, CellError) else cell for cell in cells)
        types = types - {CellError}
    if types and types <= {float, int}:
        numbers = np.array([np.nan if cell == "" else cell for cell in cells], float)
        whole = (numbers == np.trunc(numbers)).all() and np.abs(numbers).max() < 2**53
        return numbers.astype(np.int64) if whole else numbers
    if types and types <= {datetime.date, datetime.datetime}:
        return pd.to_datetime([cell or None for cell in cells]).array
    if types and types <= {datetime.time, datetime.timedelta}:
        spans = (str(cell) if isinstance(cell, datetime.time) else cell for cell in cells)
        return pd.to_timedelta([None if span == "" else span for span in spans]).array
    return None


def _text(name: str, cells: tuple[Any, ...], types: set[type]) -> Text:
    """The cells, to be read as in a CSV file."""
    if types == {str}:
        return Text(name, pa.chunked_array([cells], pa.string()), is_marked=True)
    exact, shown = (pa.chunked_array([[*map(f, cells)]], pa.string()) for f in (_markless, _spell))
    return Text(name, exact, is_marked=False, shown=shown)


def _markless(cell: Any) -> str:
    """1.234 as 1234e-3. A number's cell neither shows the file's decimal mark nor obeys it."""
    if not isinstance(cell, float) or cell.is_integer() or not math.isfinite(cell):
        return _spell(cell)
    digits, _, power = repr(cell).partition("e")
    whole, _, fraction = digits.partition(".")
    return f"{int(whole + fraction)}e{int(power or 0) - len(fraction)}"
