"""Delimited text as fields, quotes and all, by one call to Arrow.

Quotes tell a code from a number, and Arrow drops them. Tripled first, those round a field come
through once, and all others thrice.
"""

from collections.abc import Sequence
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.csv

from pmmbridge.errors import PmmError, argument

LINE_BYTES = 2**22
TOO_LONG = f"a line is past the limit of {LINE_BYTES >> 20} MiB"
OPEN_QUOTE = "a quotation mark is never closed. Close it, or fetch it again."
_QUOTED = '"([^"]|""")*"'
_CLOSED = rf'^({_QUOTED}$|"([^"\r\n]|""")*"[^"\r\n][^\r\n]*$|[^"]|$)'


def split(
    body: pa.Buffer, width: int, delimiter: str, missing: Sequence[str] = ()
) -> list[pa.ChunkedArray]:
    """Columns of text, since Arrow's own choice of types would turn 007 into 7."""
    if not body.size:
        return [pa.chunked_array([[]], pa.string())] * width
    ends, names, ragged = pa.py_buffer(np.array([0, body.size])), [*map(str, range(width))], []
    text = pa.Array.from_buffers(pa.large_string(), 1, [None, ends, body])
    if has_quotes := ord('"') in np.frombuffer(body, np.uint8):
        body = pc.replace_substring(text, '"', '"""')[0].as_buffer()

    def on_ragged(row: Any) -> str:
        if not row.text.strip(f" \t\x1a{delimiter}"):
            return "skip"
        ragged.append(row)
        return "error"

    try:
        text.validate(full=True)
        table = pyarrow.csv.read_csv(
            pa.BufferReader(body),
            pyarrow.csv.ReadOptions(column_names=names, block_size=LINE_BYTES),
            pyarrow.csv.ParseOptions(
                delimiter=delimiter,
                newlines_in_values=has_quotes,
                ignore_empty_lines=width > 1,  # in a single column, an empty line is a gap
                invalid_row_handler=on_ragged,
            ),
            pyarrow.csv.ConvertOptions(
                check_utf8=False,  # done above, all at once
                column_types=dict.fromkeys(names, pa.string()),
                null_values=missing,
                strings_can_be_null=True,
            ),
        )
    except pa.ArrowInvalid as error:
        if "UTF8" in str(error):
            raise UnicodeError from error
        if not ragged:
            raise PmmError(f"{TOO_LONG}, or {OPEN_QUOTE}") from error
        line = ragged[0].text[:60].replace('"""', '"')
        raise PmmError(
            f"the line {line!r} has {ragged[0].actual_columns} fields, not {width}. If the file is "
            "cut short, fetch it again; if that is a note, delete it; or else pass "
            f"{argument('header')} or {argument('delimiter')}."
        ) from error
    return [_as_written(column) if has_quotes else column for column in table.columns]


def holds(cells: Any, character: str) -> bool:
    """A quick look, in all the text at once."""
    contents = (chunk.buffers()[2] for chunk in getattr(cells, "chunks", [cells]))
    return any(character.encode() in content.to_pybytes() for content in contents if content)


def unquoted(fields: Any) -> tuple[Any, Any]:
    """The fields' text, and which of them were in quotes."""
    quoted = pc.and_(pc.starts_with(fields, '"'), pc.ends_with(fields, '"'))
    inner = pc.utf8_slice_codeunits(fields, 1, -1)
    inner = pc.replace_substring(inner, '""', '"') if holds(inner, '"') else inner
    return pc.if_else(quoted, inner, fields), quoted


def _as_written(column: pa.ChunkedArray) -> pa.ChunkedArray:
    if not holds(column, '"'):
        return column
    # From a stray quote to the next one or the file's end, Arrow takes all lines for one field.
    suspects = column if holds(column, "\n") or holds(column, "\r") else column[-1:]
    for stray in suspects.filter(pc.invert(pc.match_substring_regex(suspects, _CLOSED)))[:1]:
        raise PmmError(f"at {stray.as_py().splitlines()[0][:60]!r}, {OPEN_QUOTE}")
    if not pc.any(pc.match_substring(column, '"""')).as_py():
        return column
    return pc.if_else(
        pc.match_substring_regex(column, f"^{_QUOTED}$"),
        pc.replace_substring(column, '"""', '""'),
        pc.replace_substring(column, '"""', '"'),
    )
