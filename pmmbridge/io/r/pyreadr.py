"""The second reader of R files, pyreadr. What it would misread is refused."""

import warnings
from io import BytesIO
from pathlib import Path
from struct import pack

import pandas as pd

from pmmbridge.errors import PmmError, argument, import_extra
from pmmbridge.io.disk import check_shape, unpack
from pmmbridge.io.table import ROW_NAME, Column, ReadOptions, assemble, iconv_name, pick, simplify

_TEXT_VECTOR = 16
# As they stand in the file, after their length.
_MISREAD = {
    b"\x09integer64": "64-bit integers",
    b"\x13haven_labelled_spss": "SPSS missing codes",
}


def _refusal(what: str) -> PmmError:
    return PmmError(f"pyreadr cannot read {what}. Use {argument('engine', 'rdata')}.")


def _has_every_column(data: bytes, table: pd.DataFrame) -> bool:
    """Whether the file counts as many names as were read. Listing them takes a second pass."""
    first = str(next(iter(table), "")).encode()
    at = data.rfind(pack(">i", len(first)) + first)
    return data[at - 12 : at - 4] == pack(">2i", _TEXT_VECTOR, table.shape[1])


def read(path: Path, kind: str, options: ReadOptions) -> pd.DataFrame:
    pyreadr = import_extra("pyreadr", "pyreadr", argument("engine", "pyreadr"))
    data, encoding = unpack(path), options.encoding and iconv_name(options.encoding)
    for mark, what in _MISREAD.items():
        if mark in data:
            raise _refusal(what)
    if not data.endswith(b"\0\0\0\xfe"):  # the end of a table's attributes, or of a workspace
        raise _refusal("a list, an ASCII file or a file that is cut short")
    try:
        with warnings.catch_warnings(action="ignore"):
            objects = pyreadr.read_r(BytesIO(data), encoding=encoding)
    except (pyreadr.LibrdataError, pyreadr.PyreadrError) as error:
        raise _refusal(f"this file ({error})") from error
    # pyreadr gives a vector as a frame of one column, which bears the vector's name.
    tables = {
        name: table
        for name, table in objects.items()
        if isinstance(table, pd.DataFrame) and list(table.columns) != [name]
    }
    if not tables:
        raise _refusal("the objects in this file")
    name = pick(options.name, tables, "table")
    table = tables[name]
    check_shape(*table.shape)
    if not _has_every_column(data, table):
        listed = pyreadr.list_objects(BytesIO(data))
        if any(len(o["columns"]) > table.shape[1] for o in listed if o["object_name"] == name):
            raise _refusal("columns that share a name")
    columns = [
        Column(label if isinstance(label, str) else "", simplify(values).array)
        for label, values in table.items()
    ]
    named = not isinstance(table.index, pd.RangeIndex)
    return assemble(columns, table.index.rename(ROW_NAME) if named else None)
