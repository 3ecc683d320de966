"""The table of a job: its file, with any others joined on a key."""

import re
import sys
from collections.abc import Collection, Hashable, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from pmmbridge import io
from pmmbridge.arrays import Bools
from pmmbridge.cli import names, options
from pmmbridge.cli.wording import in_options
from pmmbridge.columns import find_column, unused_name
from pmmbridge.errors import PmmError, choose, some, warn
from pmmbridge.io.table import distinct_names


@dataclass(frozen=True)
class Unmatched:
    source: str
    count: int
    columns: Sequence[Hashable]
    """Those that the file brought."""
    flag: Hashable | None
    """If the rows are skipped, a column that is 1 in the others."""

    def __str__(self) -> str:
        return f"{self.count:,} rows are not in {self.source}"

    def among(self, names: Collection[Hashable]) -> list[Hashable]:
        return [name for name in self.columns if name in names]


def load(given: Mapping[str, Any]) -> pd.DataFrame:
    return _read(given["file"], options.pick(given, options.READING), joined=False)


def load_joined(given: Mapping[str, Any]) -> tuple[pd.DataFrame, list[Unmatched]]:
    """The table, and each joined file that lacks some of its rows."""
    way = choose(given.get("unmatched", "fill"), ("fill", "skip"), "way with unmatched rows")
    frame, lacking = load(given), []
    reading = options.pick(given, options.READING)
    reading |= {key: given.get(f"join_{key}") for key in ("name", "header")}
    for path in given.get("join", ()):
        keys = names.columns(frame, given.get("on") or [given["id"]], "key")
        source, width = Path(path).name, frame.shape[1]
        frame, matched = join(frame, _read(path, reading, joined=True), keys, source)
        if not matched.all():
            columns, flag = list(frame.columns[width:]), None
            if way == "skip":
                flag = unused_name("in_" + re.sub(r"\W", "_", source.partition(".")[0]), frame)
                frame[flag] = matched.astype(np.int8)
            lacking.append(Unmatched(source, int((~matched).sum()), columns, flag))
    return frame, lacking


def _read(path: str, reading: Mapping[str, Any], joined: bool) -> pd.DataFrame:
    with in_options(joined):
        content = io.read(path, **reading)
    if not isinstance(content, pd.DataFrame):
        raise PmmError(f"{path} holds a simulation, not one table. In Python, give it to FRES.")
    return content


def join(
    frame: pd.DataFrame, other: pd.DataFrame, keys: Sequence[Hashable], source: str
) -> tuple[pd.DataFrame, Bools]:
    """Every row of `frame`, in order, with the columns of its match in `other`; and who has one."""
    try:
        their_keys = [find_column(other, key, "key") for key in keys]
    except PmmError as error:
        raise PmmError(f"Cannot join {source}: {error.template}") from error
    rows = _matches([frame[key] for key in keys], [other[key] for key in their_keys], source)
    matched, added = rows >= 0, {}
    for name, column in pd.DataFrame(other).drop(columns=their_keys).items():
        if not matched.all() and column.dtype.kind in "iub":
            column = column.convert_dtypes()  # a type that can hold a gap
        values = pd.Series(column.array.take(rows, allow_fill=True), frame.index)
        if name not in frame or not _same(frame[name][matched], values[matched]):
            added[name] = values
    renamed = dict(zip(added, distinct_names([*frame, *added])[frame.shape[1] :], strict=True))
    result = pd.concat([frame, pd.DataFrame(added, frame.index).rename(columns=renamed)], axis=1)
    result = io.carry(io.carry(result, frame), other, rows, names=renamed)

    print(f"Joined {source}: {matched.sum():,} of {len(frame):,} rows match.", file=sys.stderr)
    if unused := len(other) - len(np.unique(rows[matched])):
        warn(f"{unused:,} rows of {source} match no row of the first file, and are left out.")
    return result, matched


def _matches(ours: list[pd.Series], theirs: list[pd.Series], source: str) -> np.ndarray:
    """For each of our rows, the position of theirs with the same key, or -1."""
    named = some([repr(column.name) for column in ours])
    left, right = (
        pd.MultiIndex.from_arrays(side)
        for side in zip(*map(_comparable, ours, theirs), strict=True)
    )
    keyed = np.flatnonzero(right.to_frame().notna().all(axis=1))
    right = right[keyed]
    if right.has_duplicates:
        repeats = theirs[0].iloc[keyed[right.duplicated()]].unique()
        raise PmmError(
            f"Cannot join {source}: {named} repeats in it ({some(repeats, 3)}), so a row would "
            "have several matches. Add another key with --on, or name that file first."
        )
    rows = np.append(keyed, -1)[right.get_indexer(left)]
    if (rows < 0).all():
        raise PmmError(
            f"Cannot join {source}: no value of {named} is in both files. The first has "
            f"{some(ours[0], 3)}, and this has {some(theirs[0], 3)}."
        )
    return rows


def _comparable(ours: pd.Series, theirs: pd.Series) -> list[pd.Series]:
    """Two keys in one type. One file may hold 17 where another holds the text 00017."""
    pair = [key.astype(object) if key.dtype == "category" else key for key in (ours, theirs)]
    if any(key.dtype.kind in "fiu" for key in pair):
        numbers = (pd.to_numeric(k, errors="coerce", dtype_backend="numpy_nullable") for k in pair)
        return [key.convert_dtypes().astype(object) for key in numbers]
    return pair


def _same(ours: pd.Series, theirs: pd.Series) -> bool:
    known = ours.notna()
    return known.equals(theirs.notna()) and ours[known].tolist() == theirs[known].tolist()
