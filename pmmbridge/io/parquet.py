"""Parquet, with labels in the file's metadata and a checksum on every page."""

import json
from pathlib import Path

import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq

from pmmbridge.io.disk import check_shape, check_size, source
from pmmbridge.io.table import Options, columns_of, distinct_names, simplify, with_labels

_LABELS = b"pmmbridge.labels"


def read(path: Path, kind: str, options: Options) -> pd.DataFrame:
    with pq.ParquetFile(source(path), page_checksum_verification=True) as file:
        meta = file.metadata
        check_shape(meta.num_rows, meta.num_columns)
        check_size(sum(meta.row_group(i).total_byte_size for i in range(meta.num_row_groups)))
        table = file.read()
    if table.num_rows != meta.num_rows:
        raise EOFError("rows are missing")
    table.validate(full=True)
    notes = table.schema.metadata or {}
    if len(set(table.column_names)) < table.num_columns:
        table = table.rename_columns(distinct_names(table.column_names))
    frame = table.to_pandas(date_as_object=False)
    for field in table.schema:
        if pa.types.is_decimal(field.type):
            frame[field.name] = frame[field.name].astype(float)
        elif pa.types.is_integer(field.type) and field.name in frame:
            cells = table[field.name]
            if cells.null_count and frame[field.name].dtype.kind == "f":  # floats would round ids
                frame[field.name] = pd.Int64Dtype().__from_arrow__(cells)
    variables, values = json.loads(notes.get(_LABELS, "[{}, {}]"))
    return with_labels(frame, variables, {name: dict(pairs) for name, pairs in values.items()})


def write(frame: pd.DataFrame, path: Path, kind: str) -> None:
    columns = columns_of(frame)
    bare = pd.DataFrame({c.name: _storable(c.values).array for c in columns}, copy=False)
    table = pa.Table.from_pandas(bare, preserve_index=False)
    # As pairs, because the keys of a JSON object are text.
    labels = [
        {c.name: c.label for c in columns if c.label},
        {c.name: list(c.value_labels.items()) for c in columns if c.value_labels},
    ]
    notes = table.schema.metadata | {_LABELS: json.dumps(labels, default=lambda code: code.item())}
    pq.write_table(table.replace_schema_metadata(notes), path, write_page_checksum=True)


def _storable(values: pd.Series) -> pd.Series:
    if values.dtype == object:
        try:
            pa.array(values, from_pandas=True)
        except (pa.ArrowException, OverflowError):  # such as numbers mixed with text
            return simplify(values)
    return values
