"""R's .rds format, as laid out in the R Internals manual, for frames and lists of arrays.

rdata's writer cannot hold dates, labels or a factor with gaps, and the layout is short.
"""

import gzip
from collections.abc import Iterable, Iterator
from functools import cache
from pathlib import Path
from struct import pack
from typing import Any

import numpy as np
import pandas as pd

from pmmbridge.arrays import Floats
from pmmbridge.errors import PmmError
from pmmbridge.io.table import ROW_NAME, Column, columns_of, is_categorical, is_date, simplify

_SYMBOL, _PAIR, _CHAR, _END = 1, 2, 9, 254
_LOGICAL, _INTEGER, _REAL, _TEXT, _LIST = 10, 13, 14, 16, 19
_HAS_CLASS, _HAS_ATTRIBUTES, _HAS_TAG, _UTF8, _ASCII = 1 << 8, 1 << 9, 1 << 10, 1 << 15, 1 << 18
_NA_INTEGER, _NA_REAL = -(2**31), 0x7FF00000000007A2
_HEADER = b"X\n" + pack(">iii", 2, 0x040400, 0x020300)  # version 2, which R 2.3 and later read

Attributes = dict[str, bytes]


def write(frame: pd.DataFrame, path: Path, kind: str) -> None:
    columns, index = columns_of(frame), frame.index
    if index.name != ROW_NAME:
        row_names = _integers([_NA_INTEGER, -len(frame)] if len(frame) else [], {})
    elif index.dtype.kind == "i" and _fits_integer(index.to_numpy()):
        row_names = _integers(index, {})
    else:
        row_names = _text(map(str, index))
    attributes = {
        "names": _text(column.name for column in columns),
        "class": _text(["data.frame"]),
        "row.names": row_names,
    }
    _save(_list(map(_column, columns), len(columns), attributes), path)


def write_list(arrays: list[Floats], path: Path) -> None:
    parts = (
        _reals(array.ravel("F"), {"dim": _integers(array.shape, {})} if array.ndim > 1 else {})
        for array in arrays
    )
    _save(_list(parts, len(arrays), {}), path)


def _save(parts: Iterable[bytes], path: Path) -> None:
    # With no name or time in the header, equal tables give equal files.
    with path.open("wb") as file, gzip.GzipFile("", "wb", 3, file, mtime=0) as stream:
        stream.write(_HEADER)
        stream.writelines(parts)


def _column(column: Column) -> bytes:
    values = simplify(column.values)
    extra = {"label": _text([column.label])} if column.label else {}
    if is_categorical(values):
        codes, levels = values.cat.codes.to_numpy(np.int32), list(map(str, values.cat.categories))
        if len(set(levels)) < len(levels):
            raise PmmError(f"two categories of {column.name} are spelled alike. Merge them.")
        extra |= {
            "levels": _text(levels),
            "class": _text(["ordered"] * values.cat.ordered + ["factor"]),
        }
        return _integers(np.where(codes < 0, _NA_INTEGER, codes + 1), extra)
    if values.dtype.kind in "Mm":
        return _times(values, extra)
    if values.dtype.kind == "b":
        return _integers(
            values.astype("Int32").to_numpy(int, na_value=_NA_INTEGER), extra, _LOGICAL
        )
    if values.dtype.kind == "O":
        extra |= _labelled(column, _text, "character")
        return _text(values.to_numpy(object, na_value=None), extra)
    if values.dtype.kind in "iu":
        whole, gaps = values.to_numpy(np.int64, na_value=0), values.isna().to_numpy()
        if _fits_integer(whole) and _fits_integer(_codes(column)):
            extra |= _labelled(column, _integers, "integer")
            return _integers(np.where(gaps, _NA_INTEGER, whole), extra)
        if np.abs(whole).max(initial=0) > 2**53:  # a double would round it; bit64 reads this
            bits = np.where(gaps, np.iinfo(np.int64).min, whole).astype(">i8")
            return _vector(
                _REAL, len(bits), bits.tobytes(), extra | {"class": _text(["integer64"])}
            )
    extra |= _labelled(column, _reals, "double")
    return _reals(values.to_numpy(float, na_value=np.nan), extra)


def _codes(column: Column) -> Floats:
    return np.array(
        [code for code in column.value_labels or {} if not isinstance(code, str)], float
    )


def _fits_integer(values: Any) -> bool:
    return bool(((np.abs(values) < 2**31) & (values % 1 == 0)).all())


def _labelled(column: Column, vector: Any, base: str) -> Attributes:
    """Value labels as the package haven keeps them."""
    labels = {
        code: text
        for code, text in (column.value_labels or {}).items()
        if isinstance(code, str) == (base == "character")
    }
    if not labels:
        return {}
    return {
        "labels": vector(list(labels), {"names": _text(map(str, labels.values()))}),
        # Without haven's further class vctrs_vctr, on which mice fails unless haven is loaded.
        "class": _text(["haven_labelled"]),
    }


def _times(values: pd.Series, extra: Attributes) -> bytes:
    if values.dtype.kind == "m":
        extra |= {"class": _text(["difftime"]), "units": _text(["secs"])}
        return _reals(values.dt.total_seconds(), extra)
    zone = values.dt.tz
    times = (values if zone is None else values.dt.tz_convert(None)).to_numpy("M8[us]")
    seconds = (times - np.datetime64(0, "us")) / np.timedelta64(1, "s")
    if is_date(values):
        return _reals(seconds / 86400, extra | {"class": _text(["Date"])})
    name = getattr(zone, "key", None) or getattr(zone, "zone", None) or "UTC"
    return _reals(seconds, extra | {"class": _text(["POSIXct", "POSIXt"]), "tzone": _text([name])})


def _integers(values: Any, attributes: Attributes, kind: int = _INTEGER) -> bytes:
    return _vector(kind, len(values), np.asarray(values).astype(">i4").tobytes(), attributes)


def _reals(values: Any, attributes: Attributes) -> bytes:
    numbers = np.asarray(values, float)
    bits = np.where(np.isnan(numbers), np.uint64(_NA_REAL), numbers.view(np.uint64))
    return _vector(_REAL, len(bits), bits.astype(">u8").tobytes(), attributes)


def _text(values: Iterable[str | None], attributes: Attributes | None = None) -> bytes:
    cells = list(map(cache(_characters), values))
    return _vector(_TEXT, len(cells), b"".join(cells), attributes or {})


def _characters(text: str | None) -> bytes:
    if text is None:
        return pack(">ii", _CHAR, -1)
    if "\0" in text:
        raise PmmError(f"R cannot hold the null character in {text[:40]!r}. Remove it.")
    encoded = text.encode()
    return pack(">ii", _CHAR | (_ASCII if text.isascii() else _UTF8), len(encoded)) + encoded


def _vector(kind: int, length: int, content: bytes, attributes: Attributes) -> bytes:
    return b"".join(_list([content], length, attributes, kind))


def _list(
    parts: Iterable[bytes], length: int, attributes: Attributes, kind: int = _LIST
) -> Iterator[bytes]:
    flags = kind | _HAS_ATTRIBUTES * bool(attributes) | _HAS_CLASS * ("class" in attributes)
    yield pack(">ii", flags, length)
    yield from parts
    for name, value in attributes.items():
        yield pack(">ii", _PAIR | _HAS_TAG, _SYMBOL) + _characters(name) + value
    if attributes:
        yield pack(">i", _END)
