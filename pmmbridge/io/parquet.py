"""Parquet, with labels in the file's metadata and a checksum on every page."""

import json
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq

from pmmbridge.errors import PmmError
from pmmbridge.io.disk import check_shape, check_size, source
from pmmbridge.io.losses import Losses
from pmmbridge.io.origin import Stored
from pmmbridge.io.table import Column, ReadOptions, assemble, columns_of, distinct_names, simplify

_LABELS = b"pmmbridge.labels"
# With gaps, these would come as objects, and as floats that round a long identifier.
_NULLABLE = {
    pa.bool_(): pd.BooleanDtype(),
    pa.int64(): pd.Int64Dtype(),
    pa.uint64(): pd.UInt64Dtype(),
}


@dataclass(eq=False)
class Typed(Stored):
    cells: pa.ChunkedArray
    family = "Parquet"

    def extras(self, values: Any) -> list[str]:
        kind = self.cells.type
        is_special = pa.types.is_nested(kind) or pa.types.is_decimal(kind) or pa.types.is_time(kind)
        return ["type"] * (is_special or kind in (pa.binary(), pa.large_binary()))


def read(path: Path, kind: str, options: ReadOptions) -> pd.DataFrame:
    with pq.ParquetFile(source(path), page_checksum_verification=True) as file:
        meta = file.metadata
        check_shape(meta.num_rows, meta.num_columns)
        check_size(sum(meta.row_group(i).total_byte_size for i in range(meta.num_row_groups)))
        table = file.read()
    if table.num_rows != meta.num_rows:
        raise EOFError("rows are missing")
    variables, values = json.loads((table.schema.metadata or {}).get(_LABELS, "[{}, {}]"))
    if len(set(table.column_names)) < table.num_columns:
        table = table.rename_columns(distinct_names(table.column_names))
    try:
        table.validate(full=True)
        frame = table.to_pandas(date_as_object=False, split_blocks=True)  # `assemble` copies
    except (pa.ArrowException, ValueError, OverflowError):
        _blame_a_column(table)
        raise
    columns = []
    by_name = dict(zip(table.column_names, table.columns, strict=True))
    for name, column in frame.items():
        cells, labels = by_name[str(name)], dict(values.get(name, ()))
        columns.append(
            Column(name, _values(cells, column), variables.get(name), labels, Typed(cells))
        )
    return assemble(columns, frame.index)


def _blame_a_column(table: pa.Table) -> None:
    for name, cells in zip(table.column_names, table.columns, strict=True):
        try:
            cells.validate(full=True)
            cells.to_pandas(date_as_object=False)
        except (pa.ArrowException, ValueError, OverflowError) as error:
            raise PmmError(f"the column {name!r} holds a bad cell ({error}).", name) from error


def _values(cells: pa.ChunkedArray, column: pd.Series) -> Any:
    if cells.type in _NULLABLE and cells.null_count:
        return _NULLABLE[cells.type].__from_arrow__(cells)
    if not pa.types.is_decimal(cells.type):
        return column.values if column.dtype.kind in "iufb" else column.array
    numbers = column.astype(float)
    if not (numbers.abs() >= 2**53).any():
        return numbers.to_numpy()
    with suppress(pa.ArrowInvalid):  # a double would round these
        return pd.Int64Dtype().__from_arrow__(cells.cast(pa.int64()))
    return cells.cast(pa.string()).to_pandas().array


def write(frame: pd.DataFrame, path: Path, kind: str, losses: Losses) -> None:
    columns = columns_of(frame)
    losses.of_other_families(columns, "Parquet")
    table = pa.table({column.name: _cells(column) for column in columns})
    # As pairs, because the keys of a JSON object are text.
    labels = [
        {c.name: c.label for c in columns if c.label},
        {c.name: list(c.value_labels.items()) for c in columns if c.value_labels},
    ]
    notes = {_LABELS: json.dumps(labels, default=lambda code: code.item())}
    table = table.replace_schema_metadata(notes)
    # A column of distinct numbers gives up its dictionary early, which saves both time and space.
    pq.write_table(table, path, write_page_checksum=True, dictionary_pagesize_limit=2**16)


def _cells(column: Column) -> Any:
    values, stored, cells = column.values, column.stored, None
    with suppress(pa.ArrowException, OverflowError):
        cells = pa.array(values, from_pandas=True)
    if isinstance(stored, Typed):
        old, new = stored.cells, column.places < 0
        # pandas changes some types, and does not tell a NaN from a null.
        is_same = cells is not None and (cells.type, cells.null_count) == (old.type, old.null_count)
        if not is_same and values[new].isna().all():
            return old.take(pa.array(column.places, mask=new))
    # Numbers mixed with text, say, have no type of Arrow's.
    return pa.array(simplify(values), from_pandas=True) if cells is None else cells
