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

import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.csv

from pmmbridge.errors import PmmError
from pmmbridge.io.cells import MISSING, interpret
from pmmbridge.io.disk import check_shape, unpack
from pmmbridge.io.layout import HEAD_ROWS, find_header, finish
from pmmbridge.io.table import Options

_HEAD_BYTES = 2**22
_LINE = re.compile(rb"[^\r\n]*(?:\r\n?|\n|$)")
_STATED_DELIMITER = re.compile(r"sep=(.)\s*")  # a first line that Excel understands
_FRACTION = re.compile(r"-?(?:0\.\d+|[1-9]\d*\.(?:\d\d?|\d{4,}))")  # unlike 1.234


def read(path: Path, kind: str, options: Options) -> pd.DataFrame:
    data = unpack(path)
    if options.encoding:
        data = data.decode(options.encoding).encode()
    data = data.removeprefix(codecs.BOM_UTF8)
    head = [line[0] for line in islice(_LINE.finditer(data), HEAD_ROWS + (options.header or 0))]
    if sum(map(len, head[:2])) > _HEAD_BYTES:
        raise PmmError(f"a line is past the limit of {_HEAD_BYTES >> 20} MiB. Is it a text table?")
    lines = [line.decode() for line in head if line]
    if any("\0" in line for line in lines):
        raise UnicodeError
    delimiter = _delimiter(lines, kind)
    reader = csv.reader(lines, delimiter=delimiter, skipinitialspace=True)
    rows, ends = [], [0]
    for row in reader:
        rows.append(row)
        ends.append(reader.line_num)
    names, first = find_header(rows, options.header)
    body = [row for row in rows[first : first + 20] if any(row)]
    if body and all(len(row) == len(names) + 1 for row in body):
        # R's write.table has no header cell above the row names.
        names = ["", *names] if any(row[-1] for row in body) else [*names, ""]
    check_shape(0, len(names))
    start = sum(map(len, head[: ends[first]]))
    if len(data) * len(names) > 10**8:
        check_shape(data.count(b"\n", start), len(names))
    if any(f'{delimiter} "' in line for line in lines) and delimiter != " ":
        data, start = _without_padding(data[start:], delimiter), 0

    if data.count(b'"', start) % 2:
        _refuse_open_quote(data[start:], delimiter)

    fractions = {
        place
        for place, cells in enumerate(zip(*body, strict=False))
        if options.decimal != "," and any(map(_FRACTION.fullmatch, cells))
    }
    content = pa.py_buffer(data)[start:]
    columns = _split(content, delimiter, len(names), fractions, MISSING)
    if (
        len(names) > 1
        and all(column.null_count for column in columns)
        and _gaps(columns).true_count
    ):
        # A row of NA is a record, but a row of nothing is not.
        keep = pc.invert(_gaps(_split(content, delimiter, len(names), set(), [""])))
        columns = [column.filter(keep) for column in columns]
    columns = [
        column.to_numpy(zero_copy_only=False, writable=True)
        if column.type == pa.float64()
        else column.cast(pa.string())
        for column in columns
    ]
    return finish(names, interpret(names, columns, options, point_is_usual=delimiter != ";"))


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
    """Arrow would read all the rows after such a quote as one cell."""
    try:
        for _ in csv.reader(StringIO(data.decode(), newline=""), delimiter=delimiter, strict=True):
            pass
    except csv.Error as error:
        raise PmmError("a quotation mark is never closed. Fetch it again, or close it.") from error


def _gaps(columns: list[pa.Array]) -> pa.Array:
    return reduce(pc.and_, (column.is_null() for column in columns))


def _split(
    content: pa.Buffer, delimiter: str, width: int, fractions: set[int], missing: Any
) -> list[pa.Array]:
    """Columns of text, which keeps leading zeros. Arrow itself converts those in `fractions`."""
    if not content.size:
        return [pa.array([], pa.string())] * width
    ragged = []

    def on_ragged(row: Any) -> str:
        if not row.text.strip(f" \t\x1a{delimiter}"):
            return "skip"
        ragged.append(row)
        return "error"

    places = [str(place) for place in range(width)]
    try:
        table = pyarrow.csv.read_csv(
            content,
            pyarrow.csv.ReadOptions(column_names=places, block_size=_HEAD_BYTES),
            pyarrow.csv.ParseOptions(
                delimiter=delimiter,
                newlines_in_values=True,
                ignore_empty_lines=width > 1,  # in a single column, an empty line is a gap
                invalid_row_handler=on_ragged,
            ),
            pyarrow.csv.ConvertOptions(
                column_types={
                    p: pa.float64() if int(p) in fractions else pa.string() for p in places
                },
                null_values=missing,
                strings_can_be_null=True,
            ),
        )
    except pa.ArrowInvalid as error:
        if ragged:
            raise PmmError(
                f"the line {ragged[0].text[:60]!r} has {ragged[0].actual_columns} fields, not "
                f"{width}. If the file is cut short, fetch it again; if that is a note, delete it."
            ) from error
        if fractions:
            return _split(content, delimiter, width, set(), missing)
        if "UTF8" in str(error):
            raise UnicodeError from error
        raise
    return [column.combine_chunks() for column in table.columns]
