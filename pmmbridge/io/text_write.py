"""CSV and TSV, in UTF-8, with every digit that a number needs.

Arrow spells the values. Its writer can neither leave a cell as it was nor write R's NA.
"""

import codecs
from contextlib import suppress
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from pmmbridge.arrays import block_slices
from pmmbridge.errors import some, warn
from pmmbridge.io.fields import holds
from pmmbridge.io.losses import Losses
from pmmbridge.io.spelled import codes_of
from pmmbridge.io.table import Column, columns_of, is_categorical, is_date, simplify
from pmmbridge.io.text_read import Fields

_TEXT = pa.large_string()
_ROWS_AT_ONCE = 2**13
_NOTHING, _QUOTE, _NEWLINE, _NA, _TRUE, _FALSE = pa.array(
    ["", '"', "\n", "NA", "TRUE", "FALSE"], _TEXT
)


def marks(columns: list[Column], kind: str) -> tuple[str, str]:
    """The delimiter and the decimal mark, which follow the text file that the columns came from."""
    model = _model(columns)
    # Where a comma marks decimals, a .csv file has semicolons.
    usual = ";" if model and model.delimiter == ";" else ","
    return "\t" if kind.startswith(".tsv") else usual, (model and model.decimal) or "."


def _model(columns: list[Column]) -> Any:
    return next((c.stored.file for c in columns if isinstance(c.stored, Fields)), None)


def write(frame: pd.DataFrame, path: Path, kind: str, losses: Losses) -> None:
    columns = columns_of(frame)
    losses.of_other_families(columns, "CSV")
    model, (delimiter, decimal) = _model(columns), marks(columns, kind)
    cells = [_cells(column, delimiter, decimal) for column in columns]
    formulas = [
        column.name
        for column, spelled in zip(columns, cells, strict=True)
        if column.values.dtype.kind == "O"
        and spelled.type == _TEXT
        and holds(spelled, "=")
        and any(pc.starts_with(spelled, start).true_count for start in ("=", '"='))
    ]
    if formulas:
        warn(
            f"Some text in {some(formulas)} starts with =, and CSV cannot mark it as text. "
            "For a spreadsheet, write .xlsx."
        )
    header = delimiter.join('"{}"'.format(column.name.replace('"', '""')) for column in columns)
    with pa.output_stream(str(path), "gzip" if kind.endswith(".gz") else None) as stream:
        stream.write(codecs.BOM_UTF8 * bool(model and model.has_byte_order_mark))
        stream.write(f"{header}\n".encode())
        for rows in block_slices(len(frame), _ROWS_AT_ONCE):
            stream.write(_lines([c[rows] for c in cells], delimiter))


def _lines(cells: list[pa.Array], delimiter: str) -> pa.Buffer:
    *others, last = (column.cast(_TEXT) for column in cells)  # here, while they fit the cache
    last = pc.binary_join_element_wise(last, _NOTHING, _NEWLINE, null_handling="replace")
    lines = pc.binary_join_element_wise(
        *others, last, pa.scalar(delimiter, _TEXT), null_handling="replace"
    )
    _, ends, content = lines.buffers()
    return content[: np.frombuffer(ends, np.int64)[len(lines)]]


def _cells(column: Column, delimiter: str, decimal: str) -> pa.Array:
    """A column as it stands in the file, once it is cast to text. A null is an empty cell."""
    stored, values = column.stored, column.values
    if not isinstance(stored, Fields):
        codes, plain = codes_of(column), _spelled(values, delimiter, decimal)
        return (
            plain if codes is None else pc.coalesce(_quoted(codes.cast(_TEXT)), plain.cast(_TEXT))
        )
    new, sort = column.places < 0, values.dtype.kind
    # A column keeps to one decimal mark, and to one way of writing dates.
    other_mark = sort == "f" and stored.file.decimal not in (None, decimal)
    if other_mark or (sort == "M" and values[new].notna().any()):
        return _spelled(values, delimiter, decimal)
    cells = stored.file.fields[stored.place].cast(_TEXT).take(pa.array(column.places, mask=new))
    if delimiter != stored.file.delimiter:
        cells = _quoted_if_cut(cells, delimiter)
    if new.any():
        plain = _spelled(values[new], delimiter, decimal).cast(_TEXT)
        cells = pc.replace_with_mask(cells, pa.array(new), plain)
    return cells


def _spelled(values: pd.Series, delimiter: str, decimal: str) -> pa.Array:
    if is_categorical(values) and not pd.api.types.is_string_dtype(values.cat.categories):
        values = values.astype(object)  # intervals, say
    values = values if values.dtype in (np.float64, np.int64) else simplify(values)
    if values.dtype.kind == "m":
        values = values.dt.total_seconds()
    cells: Any = pa.array(values.array, from_pandas=True)
    if isinstance(cells, pa.ChunkedArray):
        cells = cells.combine_chunks()
    if pa.types.is_dictionary(cells.type):
        cells = cells.dictionary_decode()
    if pa.types.is_boolean(cells.type):  # as R's read.csv knows them
        return pc.if_else(cells, _TRUE, _FALSE)
    if cells.type in (pa.string(), _TEXT):
        return _quoted(cells.cast(_TEXT)).fill_null(_NA)
    if is_date(values):
        cells = cells.cast(pa.date32())
    elif pa.types.is_timestamp(cells.type):
        with suppress(pa.ArrowInvalid):  # no fraction of a second, unless there is one
            cells = cells.cast(pa.timestamp("s", cells.type.tz))
    if decimal == "," and pa.types.is_floating(cells.type):
        return _quoted_if_cut(pc.replace_substring(cells.cast(_TEXT), ".", ","), delimiter)
    return cells


def _quoted(cells: pa.Array) -> pa.Array:
    doubled = pc.replace_substring(cells, '"', '""') if holds(cells, '"') else cells
    return pc.binary_join_element_wise(_QUOTE, doubled, _QUOTE, _NOTHING)


def _quoted_if_cut(cells: pa.Array, delimiter: str) -> pa.Array:
    cut = pc.and_not(pc.match_substring(cells, delimiter), pc.starts_with(cells, '"'))
    return pc.if_else(cut, _quoted(cells), cells) if cut.true_count else cells
