"""Delimited text. Arrow splits the fields and rounds each number correctly."""

import codecs
import csv
import re
from collections import Counter
from functools import reduce
from io import StringIO
from itertools import islice
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.csv

from pmmbridge.errors import PmmError
from pmmbridge.io.cells import MISSING, Habits, interpret
from pmmbridge.io.disk import MAX_CELLS, MAX_ROWS, check_shape, unpack
from pmmbridge.io.layout import HEAD_ROWS, find_header, finish
from pmmbridge.io.table import Options

_LINE_BYTES = 2**22
_LINE = re.compile(rb"[^\r\n]{0,%d}(?:\r\n?|\n)?" % (_LINE_BYTES + 1))
_STATED_DELIMITER = re.compile(r"sep=(.)\s*")  # a first line that Excel understands
_FRACTION = re.compile(r"-?(?:0\.\d+|[1-9]\d*\.(?:\d\d?|\d{4,}))")  # unlike 1.234
_PADDED = re.compile(r"0\d")  # a code, such as 01.10


def read(path: Path, kind: str, options: Options) -> pd.DataFrame:
    data = unpack(path)
    if options.encoding:
        data = data.decode(options.encoding).encode()
    data = data.removeprefix(codecs.BOM_UTF8)
    lines = _first_lines(data, HEAD_ROWS + (options.header or 0))
    delimiter = _delimiter(lines, kind)
    names, sample, skipped = _header(lines, delimiter, options.header)
    start, width = len("".join(lines[:skipped]).encode()), len(names)
    may_be_too_long = len(data) > min(MAX_ROWS * width, MAX_CELLS)
    check_shape(data.count(b"\n", start) if may_be_too_long else 0, width)
    if delimiter != " " and any(f'{delimiter} "' in line for line in lines):
        data, start = _without_padding(data[start:], delimiter), 0

    fractions = {
        place
        for place, (_, *cells) in enumerate(zip(names, *sample, strict=False))
        if any(map(_FRACTION.fullmatch, cells)) and not any(map(_PADDED.match, cells))
    }
    columns = _records(
        data, start, delimiter, width, set() if options.decimal == "," else fractions
    )
    habits = Habits(
        point_is_usual=delimiter != ";",
        with_points=[names[n] for n in fractions if isinstance(columns[n], np.ndarray)],
        quotes_text=bool(skipped) and lines[skipped - 1].startswith('"'),
    )
    return finish(names, interpret(names, columns, options, habits))


def _first_lines(data: bytes, count: int) -> list[str]:
    lines = [line[0] for line in islice(_LINE.finditer(data), count) if line[0]]
    if any(len(line) > _LINE_BYTES for line in lines):
        raise PmmError(f"a line is past the limit of {_LINE_BYTES >> 20} MiB. Is it a text table?")
    if any(b"\0" in line for line in lines):
        raise UnicodeError
    return [line.decode() for line in lines]


def _header(
    lines: list[str], delimiter: str, header: int | None
) -> tuple[list[str], list[list[str]], int]:
    """The column names, the first few rows of data, and the number of lines above those."""
    reader = csv.reader(lines, delimiter=delimiter, skipinitialspace=True)
    rows, ends = [], [0]
    for row in reader:
        rows.append(row)
        ends.append(reader.line_num)
    names, first = find_header(rows, header)
    sample = [row for row in rows[first : first + 20] if any(row)]
    if sample and all(len(row) == len(names) + 1 for row in sample):
        # R's write.table has no header cell above the row names.
        names = ["", *names] if any(row[-1] for row in sample) else [*names, ""]
    return names, sample, ends[first]


def _records(data: bytes, start: int, delimiter: str, width: int, fractions: set[int]) -> list[Any]:
    """The rows that hold anything, by column: Arrow text, or floats for some in `fractions`."""
    content = pa.py_buffer(data)[start:]
    columns = _split(content, delimiter, width, MISSING, fractions)
    # A quote that is never closed swallows the rest of the file into the last cell.
    last_line = data[-4096:].rstrip().rpartition(b"\n")[2]
    if last_line.count(b'"') % 2 or (len(columns[-1]) and "\n" in str(columns[-1][-1])):
        _refuse_open_quote(data[start:], delimiter)
    if width > 1 and all(column.null_count for column in columns) and _gaps(columns).true_count:
        # A row of NA is a record, but a row of nothing is not.
        keep = pc.invert(_gaps(_split(content, delimiter, width, [""], set())))
        columns = [column.filter(keep) for column in columns]
    return [
        np.require(column.to_numpy(), requirements="W")
        if column.type == pa.float64()
        else column.combine_chunks()
        for column in columns
    ]


def _delimiter(lines: list[str], kind: str) -> str:
    """The one that cuts the most lines into equally many fields; csv.Sniffer trips on titles."""
    if lines and (stated := _STATED_DELIMITER.fullmatch(lines[0])):
        return stated[1]
    sample = lines[:30]
    text = "".join(sample)

    def agreement(delimiter: str) -> int:
        rows = csv.reader(sample, delimiter=delimiter, skipinitialspace=True)
        widths = Counter(len(row) for row in rows if row)
        width, count = max(widths.items(), key=lambda item: item[::-1], default=(0, 0))
        return count if width > 1 else 0

    present = [mark for mark in "\t;,|" + " " * (kind == ".txt") if mark in text]
    if present == [","]:
        return ","
    scores = {mark: agreement(mark) for mark in present}
    return max(filter(scores.get, scores), key=scores.__getitem__, default=",")


def _without_padding(data: bytes, delimiter: str) -> bytes:
    """Arrow would take a quote after a space for a letter."""
    rows = csv.reader(
        StringIO(data.decode(), newline=""), delimiter=delimiter, skipinitialspace=True
    )
    output = StringIO()
    csv.writer(output, delimiter=delimiter).writerows(rows)
    return output.getvalue().encode()


def _refuse_open_quote(data: bytes, delimiter: str) -> None:
    try:
        for _ in csv.reader(StringIO(data.decode(), newline=""), delimiter=delimiter, strict=True):
            pass
    except csv.Error as error:
        raise PmmError("a quotation mark is never closed. Fetch it again, or close it.") from error


def _gaps(columns: list[pa.ChunkedArray]) -> pa.Array:
    return reduce(pc.and_, (column.is_null() for column in columns)).combine_chunks()


def _split(
    content: pa.Buffer, delimiter: str, width: int, missing: Any, fractions: set[int] | None
) -> list[pa.ChunkedArray]:
    """Columns of text, which keeps leading zeros.

    Unless `fractions` is None, first try two short cuts: Arrow converts those columns itself,
    and cuts the file at any line break. It notices when either does not hold.
    """
    if not content.size:
        return [pa.chunked_array([], pa.string())] * width
    ragged = []

    def on_ragged(row: Any) -> str:
        if not row.text.strip(f" \t\x1a{delimiter}"):
            return "skip"
        ragged.append(row)
        return "error"

    types = {str(n): pa.float64() if n in (fractions or ()) else pa.string() for n in range(width)}
    try:
        return pyarrow.csv.read_csv(
            content,
            pyarrow.csv.ReadOptions(column_names=list(types), block_size=_LINE_BYTES),
            pyarrow.csv.ParseOptions(
                delimiter=delimiter,
                newlines_in_values=fractions is None,
                ignore_empty_lines=width > 1,  # in a single column, an empty line is a gap
                invalid_row_handler=None if fractions is not None else on_ragged,
            ),
            pyarrow.csv.ConvertOptions(
                column_types=types, null_values=missing, strings_can_be_null=True
            ),
        ).columns
    except pa.ArrowInvalid as error:
        if fractions is not None:
            return _split(content, delimiter, width, missing, None)
        if ragged:
            raise PmmError(
                f"the line {ragged[0].text[:60]!r} has {ragged[0].actual_columns} fields, not "
                f"{width}. If the file is cut short, fetch it again; if that is a note, delete it."
            ) from error
        if "UTF8" in str(error):
            raise UnicodeError from error
        raise
