"""Quotes in delimited text. From a stray one to the next, Arrow takes all rows for one cell."""

import re
from collections.abc import Sequence
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from pmmbridge.errors import PmmError

OPEN_QUOTE = "a quotation mark is never closed. Close it, or fetch it again."


def may_hide_stray_quote(body: pa.Buffer, columns: Sequence[pa.ChunkedArray]) -> bool:
    """Whether a cell spans lines, or the last one runs from a quotation mark to the file's end."""
    last = columns[-1][-1].as_buffer() if len(columns[-1]) else None
    if last is not None:
        opened = b'"' + last.to_pybytes().replace(b'"', b'""')
        if body[max(0, body.size - len(opened)) :].to_pybytes() == opened:
            return True
    contents = (chunk.buffers()[2] or b"" for column in columns for chunk in column.chunks)
    return any(ord("\n") in np.frombuffer(content, np.uint8) for content in contents)


def refuse_stray_quote(text: pa.Buffer, delimiter: str) -> None:
    """A quote that starts a cell must close on its line, or else where a cell ends."""
    ends = re.escape(delimiter) + r"\r\n"
    whole = r'"[^"]*(?:""[^"]*)*"'
    on_one_line = rf'(?:"[^"\r\n]*(?:""[^"\r\n]*)*")?[^"{ends}][^{ends}]*'
    cell = rf"(?:{whole}|{on_one_line}|)(?:[{ends}]|\Z)"
    # By the thousand, since the search holds memory for each repeat.
    for found in re.finditer(rf"(?:{cell}){{1,1000}}|([^\r\n]{{1,60}})".encode(), text):
        if found[1]:
            raise PmmError(f"at {found[1].decode(errors='replace')!r}, {OPEN_QUOTE}")


def unquoted(cells: Any) -> Any:
    quoted = pc.and_(pc.starts_with(cells, '"'), pc.ends_with(cells, '"'))
    if not pc.any(quoted).as_py():
        return cells
    inner = pc.replace_substring(pc.utf8_slice_codeunits(cells, 1, -1), '""', '"')
    return pc.if_else(quoted, inner, cells)
