"""Text as numbers. Arrow converts it, unless that would change a code or could mean two things."""

import re
from collections.abc import Mapping
from contextlib import suppress
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from pmmbridge.errors import PmmError, argument, some, warn

_THOUSANDS = {".": ",", ",": "."}  # under each decimal mark
_NUMBER = {
    mark: re.compile(
        rf"^[+-]?((([0-9]+|[1-9][0-9]{{0,2}}([{group} '][0-9]{{3}})+)([{mark}][0-9]*)?"
        rf"|[{mark}][0-9]+)([eE][+-]?[0-9]+)?|[Ii]nf)$"
    )
    for mark, group in _THOUSANDS.items()
}
_PADS = np.isin(np.arange(256), list(b"0123456789xX"))


class Fractions(dict[str, Any]):
    """A column's values under each decimal mark that fits it."""


def converted(cells: Any, *kinds: pa.DataType) -> Any:
    """The cells as the first of these types that holds them all, or None."""
    for kind in kinds:
        with suppress(pa.ArrowInvalid):
            return cells.cast(kind)
    return None


def bare(cells: pa.ChunkedArray, head: list[str], is_marked: bool) -> Any:
    """Numbers as a program writes them, which is most of any file. None leaves them to `typed`.

    `head` has the first cells, which spare Arrow a conversion that must fail.
    """
    letters = "".join(head)
    mark = "," if "," in letters else "."
    if not all(map(_NUMBER[mark].match, head[:1])) or _is_padded(cells):
        return None
    if mark not in letters and (whole := converted(cells, pa.int64())) is not None:
        return _integers(whole)
    other = _NUMBER[_THOUSANDS[mark]]
    if is_marked or (all(map(other.match, head)) and _all(_fit(cells, other))):
        return None
    pointed = cells if mark == "." else _replaced(cells, (".", "?"), (",", "."))
    if (numbers := converted(pointed, pa.float64())) is None:
        return None
    values = numbers.to_numpy()
    is_exact = np.count_nonzero(np.abs(values) < 2**53) == len(cells) - cells.null_count
    return Fractions({mark: values}) if is_exact else None


def typed(name: str, given: pa.ChunkedArray, is_marked: bool) -> Any:
    """Numbers as people type them, or None if the column must stay text."""
    cells = pc.replace_substring(pc.utf8_normalize(given, "NFKC"), "\u2212", "-")
    cells = pc.replace_substring_regex(cells, r"^\((.*)\)$", r"-\1")
    # No program writes 100000 as 1E5.
    if _is_padded(cells) or (is_marked and pc.any(_fit(cells, "^[0-9]+E[0-9]+$")).as_py()):
        return None
    if _all(_fit(cells, "^-?[0-9]+$")):
        return None if (whole := converted(cells, pa.int64())) is None else _integers(whole)
    fits = {mark: _fit(cells, pattern) for mark, pattern in _NUMBER.items()}
    found = Fractions({mark: _floats(cells, mark) for mark in fits if _all(fits[mark])})
    if not found:
        rows = min((np.flatnonzero(~f.fill_null(True).to_numpy()) for f in fits.values()), key=len)
        warn(
            f"The column {name} is read as text, because it holds {given[rows[0]].as_py()!r} "
            f"among numbers (data rows {some(rows + 1)}). Correct or empty those cells."
        )
    elif is_marked and (twins := same_number(given.combine_chunks(), found[min(found)])):
        warn(f"The column {name} is read as text, since it tells {twins[0]!r} from {twins[1]!r}.")
    else:
        return found if pc.any(_fit(cells, "[.,]")).as_py() else found["."]
    return None


def decimal_mark(columns: Mapping[str, Fractions], is_point_usual: bool) -> str | None:
    """One file has one decimal mark, so a clear column settles an unclear one."""
    clear = {min(found): name for name, found in columns.items() if len(found) == 1}
    if len(clear) == 1 or not columns:
        return next(iter(clear), None)
    # Read with a point, a number is the smaller unless it has a comma.
    doubtful = [n for n, f in columns.items() if clear or (np.abs(f["."]) > np.abs(f[","])).any()]
    if is_point_usual and not doubtful:
        return "."
    name = (doubtful or list(columns))[0]
    cause = (
        f"the columns {' and '.join(clear.values())} use different decimal marks"
        if clear
        else f"in the column {name}, a point or comma may mark either decimals or thousands"
    )
    raise PmmError(f"{cause}. Pass {argument('decimal', '.')} or {argument('decimal', ',')}.", name)


def same_number(cells: pa.Array, numbers: Any) -> list[str]:
    """Spellings of one number, such as 250.0 and 250.00, if there are any."""
    coded = cells.dictionary_encode()
    values = np.full(len(coded.dictionary) + 1, np.nan)
    values[coded.indices.fill_null(-1).to_numpy()] = numbers
    ordered = np.sort(values[:-1])
    repeated = ordered[1:][ordered[1:] == ordered[:-1]]
    return coded.dictionary.filter(values[:-1] == repeated[0]).to_pylist() if len(repeated) else []


def _is_padded(cells: pa.ChunkedArray) -> bool:
    """Whether a cell starts as 007 or 0x1F does. A regular expression takes seven times as long."""
    for chunk in cells.chunks:
        _, offsets, content = chunk.buffers()
        starts = np.frombuffer(offsets, np.int32, len(chunk) + 1, 4 * chunk.offset)
        letters = np.frombuffer(content or b" ", np.uint8)
        rows = (letters.take(starts[:-1], mode="clip") == ord("0")).nonzero()[0]
        seconds = starts[rows] + 1
        if len(rows) and _PADS[letters[seconds[seconds < starts[rows + 1]]]].any():
            return True
    return False


def _integers(whole: pa.ChunkedArray) -> Any:
    values = whole.to_numpy()
    is_rounded = whole.null_count and (np.abs(values) >= 2**53).any()  # gaps have made them floats
    return pd.Int64Dtype().__from_arrow__(whole) if is_rounded else values


def _floats(cells: pa.ChunkedArray, mark: str) -> Any:
    plain = _replaced(cells, (_THOUSANDS[mark], ""), (" ", ""), ("'", ""), (",", "."))
    return plain.cast(pa.float64()).to_numpy()


def _replaced(cells: pa.ChunkedArray, *pairs: tuple[str, str]) -> pa.ChunkedArray:
    for old, new in pairs:
        cells = pc.replace_substring(cells, old, new)
    return cells


def _fit(cells: pa.ChunkedArray, pattern: str | re.Pattern[str]) -> pa.ChunkedArray:
    return pc.match_substring_regex(cells, re.compile(pattern).pattern)


def _all(flags: pa.ChunkedArray) -> bool:
    return bool(pc.all(flags).as_py())
