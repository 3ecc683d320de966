"""A table from delimited text."""

import codecs
import csv
import re
from collections import Counter
from dataclasses import dataclass
from functools import cached_property, reduce
from itertools import islice
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from pmmbridge.errors import PmmError
from pmmbridge.io.cells import MISSING, Text, blank, interpret
from pmmbridge.io.disk import MAX_ROWS, check_shape, source
from pmmbridge.io.fields import LINE_BYTES, OPEN_QUOTE, TOO_LONG, holds, split, unquoted
from pmmbridge.io.layout import HEAD_ROWS, find_header, finish
from pmmbridge.io.spelled import Spelled
from pmmbridge.io.table import Column, ReadOptions

_LINE = re.compile(rb"[^\r\n]{0,%d}(?:\r\n?|\n)?" % (LINE_BYTES + 1))


@dataclass(eq=False)
class TextFile:
    body: pa.Buffer
    width: int
    delimiter: str
    has_byte_order_mark: bool
    decimal: str | None = None
    kept: Any = None
    """Which rows hold anything, if some do not."""

    @cached_property
    def fields(self) -> list[pa.Array]:
        """With each gap as the file spells it. Only a writer needs them."""
        columns = split(self.body, self.width, self.delimiter)
        return [(c if self.kept is None else c.filter(self.kept)).combine_chunks() for c in columns]


@dataclass(eq=False)
class Fields(Spelled):
    file: TextFile
    place: int
    is_marked: bool
    family = "CSV"

    def text(self) -> pa.Array:
        return unquoted(self.file.fields[self.place])[0]


def read(path: Path, kind: str, options: ReadOptions) -> pd.DataFrame:
    data = pa.input_stream(source(path), compression=None).read_buffer()
    if options.encoding:
        data = pa.py_buffer(str(data, options.encoding).encode())
    top = len(codecs.BOM_UTF8) * (data[:3].to_pybytes() == codecs.BOM_UTF8)
    lines = _first_lines(data[top:], HEAD_ROWS + (options.header or 0))
    delimiter = options.delimiter or _delimiter(lines, kind)
    names, above = _header(lines, delimiter, options.header)
    body = data[top + len("".join(lines[:above]).encode()) :]
    file = TextFile(body, len(names), delimiter, bool(top))
    texts = [_text(names[n] or f"V{n + 1}", fields) for n, fields in enumerate(_records(file))]
    values, file.decimal = interpret(texts, options, is_point_usual=delimiter != ";")
    stored = (Fields(file, place, text.is_marked) for place, text in enumerate(texts))
    return finish([Column(n, v, stored=s) for n, v, s in zip(names, values, stored, strict=True)])


def _first_lines(data: pa.Buffer, count: int) -> list[str]:
    lines = [line[0] for line in islice(_LINE.finditer(data), count) if line[0]]
    if max(map(len, lines), default=0) > LINE_BYTES:
        raise PmmError(f"{TOO_LONG}. Is it a text table?")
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
    if is_short and header is not False and all(names) and (names[1:] or lines[at][0] == '"'):
        # R's write.table has no header cell above the row names.
        rows[at] = ["", *names] if any(row[-1] for row in below if row) else [*names, ""]
    names, first = find_header(rows, header)
    above = ends[first - 1][1] if first else 0
    if above > first and "".join(lines[:above]).count('"') % 2:
        raise PmmError(OPEN_QUOTE)
    return names, above


def _records(file: TextFile) -> list[pa.ChunkedArray]:
    """The rows that hold anything, by column."""
    letters, shape = np.frombuffer(file.body, np.uint8), (file.body, file.width, file.delimiter)
    lines = np.count_nonzero(letters == ord("\n")) if len(letters) > MAX_ROWS else 0
    check_shape(int(lines), file.width)
    columns = split(*shape, MISSING)
    if file.width > 1 and all(c.null_count for c in columns) and not pc.all(_any(columns)).as_py():
        file.kept = _any(split(*shape, [""]))  # a row of NA is a record
        columns = [column.filter(file.kept) for column in columns]
    return columns


def _any(columns: list[pa.ChunkedArray]) -> pa.ChunkedArray:
    return reduce(pc.or_, (column.is_valid() for column in columns))


def _text(name: str, fields: pa.ChunkedArray) -> Text:
    if holds(fields, " "):  # after one, Arrow takes NA for a word
        fields = blank(pc.ascii_trim(fields, " "), MISSING)
    if not holds(fields, '"'):
        return Text(name, fields, is_marked=False)
    cells, quoted = unquoted(fields)
    is_marked = bool(pc.all(quoted).as_py())
    return Text(name, cells, is_marked, keeps_spaces=is_marked)
