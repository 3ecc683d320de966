"""Delimited text. One call to Arrow splits it into cells."""

import codecs
import csv
import re
from collections import Counter
from dataclasses import dataclass
from functools import cached_property, reduce
from itertools import islice, zip_longest
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.csv

from pmmbridge.errors import PmmError, argument
from pmmbridge.io.cells import MISSING, Text, blank, interpret
from pmmbridge.io.disk import MAX_ROWS, check_shape, source
from pmmbridge.io.layout import HEAD_ROWS, find_header, finish
from pmmbridge.io.quotes import OPEN_QUOTE, may_hide_stray_quote, refuse_stray_quote, unquoted
from pmmbridge.io.spelled import Spelled
from pmmbridge.io.table import Column, ReadOptions

_LINE_BYTES = 2**22
_TOO_LONG = f"a line is past the limit of {_LINE_BYTES >> 20} MiB"
_LINE = re.compile(rb"[^\r\n]{0,%d}(?:\r\n?|\n)?" % (_LINE_BYTES + 1))


@dataclass(eq=False)
class TextFile:
    body: pa.Buffer
    width: int
    delimiter: str
    has_byte_order_mark: bool
    decimal: str | None = None
    records: Any = None
    """Which rows hold anything, if some do not."""

    @cached_property
    def fields(self) -> list[pa.Array]:
        """Every cell as it stands in the file, quotes and all. Only a writer needs them."""
        tripled, columns = pa.py_buffer(self.body.to_pybytes().replace(b'"', b'"""')), []
        for column in _split(self, tripled, ()):
            # Tripled, the quotes round a cell come through once, and those within it thrice.
            if pc.any(pc.match_substring(column, '"""')).as_py():
                column = pc.if_else(
                    pc.match_substring_regex(column, '^"([^"]|""")*"$'),
                    pc.replace_substring(column, '"""', '""'),
                    pc.replace_substring(column, '"""', '"'),
                )
            columns.append(column if self.records is None else column.filter(self.records))
        return [column.combine_chunks() for column in columns]


@dataclass(eq=False)
class Fields(Spelled):
    file: TextFile
    place: int
    is_marked: bool
    family = "CSV"

    def text(self) -> pa.Array:
        return unquoted(self.file.fields[self.place])


def read(path: Path, kind: str, options: ReadOptions) -> pd.DataFrame:
    data = pa.input_stream(source(path), compression=None).read_buffer()
    if options.encoding:
        data = pa.py_buffer(str(data, options.encoding).encode())
    top = len(codecs.BOM_UTF8) * (data[:3].to_pybytes() == codecs.BOM_UTF8)
    lines = _first_lines(data[top:], HEAD_ROWS + (options.header or 0))
    delimiter = options.delimiter or _delimiter(lines, kind)
    names, above = _header(lines, delimiter, options.header)
    start = top + len("".join(lines[:above]).encode())
    refuse_stray_quote(data[top:start], delimiter)
    file = TextFile(data[start:], len(names), delimiter, bool(top))

    cells = _records(file)
    if delimiter != " " and f"{delimiter} " in re.sub('"[^"]*"', '"', "".join(lines[above:])):
        cells = list(map(_unspaced, cells))
    quoted = _quoted_columns(lines[above:], delimiter)
    texts = [
        Text(name or f"V{place + 1}", cells[place], place in quoted, keeps_spaces=place in quoted)
        for place, name in enumerate(names)
    ]
    values, file.decimal = interpret(texts, options, is_point_usual=delimiter != ";")
    return finish(
        [
            Column(name, values[place], stored=Fields(file, place, place in quoted))
            for place, name in enumerate(names)
        ]
    )


def _first_lines(data: pa.Buffer, count: int) -> list[str]:
    lines = [line[0] for line in islice(_LINE.finditer(data), count) if line[0]]
    if max(map(len, lines), default=0) > _LINE_BYTES:
        raise PmmError(f"{_TOO_LONG}. Is it a text table?")
    if b"\0" in b"".join(lines):
        raise UnicodeError
    return [line.decode() for line in lines]


def _rows(lines: list[str], delimiter: str) -> Any:
    return csv.reader(lines, delimiter=delimiter, skipinitialspace=True)


def _delimiter(lines: list[str], kind: str) -> str:
    """The mark that gives the most rows one width. csv.Sniffer fails under a title."""

    def agreement(mark: str) -> float:
        widths = Counter(map(len, _rows(lines, mark)))
        return max((n for width, n in widths.items() if width > 1), default=0) / widths.total()

    text = "".join(lines)
    present = [mark for mark in "\t;,|" + " " * (kind == ".txt") if mark in text] or [","]
    return max(present, key=agreement) if present[1:] else present[0]


def _header(lines: list[str], delimiter: str, header: int | None) -> tuple[list[str], int]:
    """The column names, and the number of lines above the data."""
    reader = _rows(lines, delimiter)
    ends = [(row, reader.line_num) for row in reader]
    rows, at = [row for row, _ in ends], header - 1 if header else 0
    names, *below = rows[at : at + 6] or [[]]
    is_short = {len(row) for row in below if row} == {len(names) + 1}
    if is_short and header is not False and (len(names) > 1 or lines[at].startswith('"')):
        # R's write.table has no header cell above the row names.
        rows[at] = ["", *names] if any(row[-1] for row in below if row) else [*names, ""]
    names, first = find_header(rows, header)
    return names, ends[first - 1][1] if first else 0


def _quoted_columns(lines: list[str], delimiter: str) -> set[int]:
    if '"' not in "".join(lines):
        return set()
    rows = _rows([line.replace('"', '"""') for line in lines], delimiter)
    columns = enumerate(zip_longest(*rows, fillvalue=""))
    return {n for n, cells in columns if {c[0] for c in cells if c not in MISSING} == {'"'}}


def _records(file: TextFile) -> list[pa.ChunkedArray]:
    """The rows that hold anything, by column."""
    letters = np.frombuffer(file.body, np.uint8)
    lines = np.count_nonzero(letters == ord("\n")) if len(letters) > MAX_ROWS else 0
    check_shape(int(lines), file.width)
    columns = _split(file, file.body, MISSING)
    if may_hide_stray_quote(file.body, columns):
        refuse_stray_quote(file.body, file.delimiter)
    if file.width > 1 and all(c.null_count for c in columns) and not pc.all(_any(columns)).as_py():
        # A row of NA is a record, but a row of nothing is not.
        file.records = _any(_split(file, file.body, [""]))
        columns = [column.filter(file.records) for column in columns]
    return columns


def _any(columns: list[pa.ChunkedArray]) -> pa.ChunkedArray:
    return reduce(pc.or_, (column.is_valid() for column in columns))


def _unspaced(cells: pa.ChunkedArray) -> pa.ChunkedArray:
    """After a space, Arrow takes quotes and NA for part of the text."""
    plain = unquoted(blank(pc.ascii_trim(cells, " "), MISSING))
    return pc.if_else(pc.starts_with(cells, " "), plain, cells)


def _split(file: TextFile, body: pa.Buffer, missing: Any) -> list[pa.ChunkedArray]:
    """Columns of text, since Arrow's own choice of types would turn 007 into 7."""
    if not body.size:
        return [pa.chunked_array([[]], pa.string())] * file.width
    names, ragged = [str(place) for place in range(file.width)], []

    def on_ragged(row: Any) -> str:
        if not row.text.strip(f" \t\x1a{file.delimiter}"):
            return "skip"
        ragged.append(row)
        return "error"

    try:
        return pyarrow.csv.read_csv(
            pa.BufferReader(body),
            pyarrow.csv.ReadOptions(column_names=names, block_size=_LINE_BYTES),
            pyarrow.csv.ParseOptions(
                delimiter=file.delimiter,
                newlines_in_values=ord('"') in np.frombuffer(body, np.uint8),
                ignore_empty_lines=file.width > 1,  # in a single column, an empty line is a gap
                invalid_row_handler=on_ragged,
            ),
            pyarrow.csv.ConvertOptions(
                check_utf8=False,  # `interpret` checks the columns that are not numbers
                column_types=dict.fromkeys(names, pa.string()),
                null_values=missing,
                strings_can_be_null=True,
                quoted_strings_can_be_null=False,
            ),
        ).columns
    except pa.ArrowInvalid as error:
        if "straddling" in str(error):
            raise PmmError(f"{_TOO_LONG}, or {OPEN_QUOTE}") from error
        if not ragged:
            raise
        raise PmmError(
            f"the line {ragged[0].text[:60]!r} has {ragged[0].actual_columns} fields, not "
            f"{file.width}. If the file is cut short, fetch it again; if that is a note, "
            f"delete it; or else pass {argument('header')} or {argument('delimiter')}."
        ) from error
