"""A workbook of one sheet, in which text stays text and numbers keep every digit."""

from math import isinf
from pathlib import Path
from typing import Any

import pandas as pd
import xlsxwriter

from pmmbridge.errors import PmmError
from pmmbridge.io.table import as_text, columns_of, is_categorical, is_date, simplify

_LARGEST_INTEGER = 10**15 - 1  # Excel keeps 15 digits


class _Exact(float):
    """XlsxWriter formats 16 digits, and a double can need 17."""

    def __format__(self, spec: str) -> str:
        return repr(self)


def write(frame: pd.DataFrame, path: Path, kind: str) -> None:
    if len(frame) >= 2**20 or frame.shape[1] > 2**14:
        raise PmmError("a sheet holds 1,048,575 rows and 16,384 columns. Write .parquet or .csv.")
    columns = columns_of(frame)
    # Opened here, because XlsxWriter hides an OSError in an error of its own.
    with path.open("wb") as file, xlsxwriter.Workbook(file, {"use_zip64": True}) as book:
        sheet = book.add_worksheet("data")
        sheet.freeze_panes(1, 0)
        for place, column in enumerate(columns):
            sheet.write_string(0, place, column.name)
            put, cells, style = _cells(column.values, sheet)
            if style:
                sheet.set_column(place, place, len(style) + 1)
                style = book.add_format({"num_format": style})
            for row, cell in enumerate(cells, 1):
                if cell is not None and put(row, place, cell, style):
                    raise PmmError(
                        f"row {row} of {column.name} is longer than the 32,767 characters that a "
                        "cell holds. Write .parquet or .csv."
                    )


def _cells(values: pd.Series, sheet: Any) -> tuple[Any, Any, str | None]:
    """The method that writes a column's cells, those cells, and their number format."""

    def put_number(row: int, place: int, cell: float, style: None) -> int:
        if isinf(cell):
            return sheet.write_string(row, place, "Inf" if cell > 0 else "-Inf")
        return sheet.write_number(row, place, _Exact(cell))

    def put_text(row: int, place: int, cell: str, style: None) -> int:
        if cell.startswith("<r>") and cell.endswith("</r>"):  # XlsxWriter would paste it as XML
            return sheet.write_rich_string(row, place, cell[0], cell[1], cell[2:])
        return sheet.write_string(row, place, cell)

    values = simplify(values.astype(object) if is_categorical(values) else values, _LARGEST_INTEGER)
    style = None
    if values.dtype.kind == "m":
        values = values.dt.total_seconds()
    if values.dtype.kind == "M":
        if str(values.dt.tz) == "UTC":
            values = values.dt.tz_localize(None)
        if values.dt.tz is not None or (values.dt.year <= 1900).any():  # Excel has neither
            values = as_text(values)
        else:
            style = "yyyy-mm-dd" if is_date(values) else "yyyy-mm-dd hh:mm:ss"
    writers = {"b": sheet.write_boolean, "M": sheet.write_datetime, "f": put_number, "O": put_text}
    cells = values.astype(object).where(values.notna(), None).tolist()
    return writers.get(values.dtype.kind, sheet.write_number), cells, style
