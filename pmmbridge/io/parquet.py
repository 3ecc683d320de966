"""Parquet, with labels in the file's metadata and a checksum on every page."""

import json
from pathlib import Path

import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq

from pmmbridge.io.disk import check_shape, check_size, source
from pmmbridge.io.table import Options, columns_of, distinct_names, simplify, with_labels

_LABELS = b"pmmbridge.labels"
# With gaps, these would come as objects, and as floats that round a long identifier.
_NULLABLE = {pa.bool_(): pd.BooleanDtype(), pa.int64(): pd.Int64Dtype()}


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
        elif field.type in _NULLABLE and table[field.name].null_count and field.name in frame:
            frame[field.name] = _NULLABLE[field.type].__from_arrow__(table[field.name])
    variables, values = json.loads(notes.get(_LABELS, "[{}, {}]"))
    return with_labels(frame, variables, {name: dict(pairs) for name, pairs in values.items()})


def write(frame: pd.DataFrame, path: Path, kind: str) -> None:
    columns = columns_of(frame)
    table = pa.table({column.name: _cells(column.values) for column in columns})
    # As pairs, because the keys of a JSON object are text.
    labels = [
        {c.name: c.label for c in columns if c.label},
        {c.name: list(c.value_labels.items()) for c in columns if c.value_labels},
    ]
    notes = {_LABELS: json.dumps(labels, default=lambda code: code.item())}
    pq.write_table(table.replace_schema_metadata(notes), path, write_page_checksum=True)


def _cells(values: pd.Series) -> pa.Array:
    try:
        return pa.array(values, from_pandas=True)
    except (pa.ArrowException, OverflowError):  # such as numbers mixed with text
        return pa.array(simplify(values), from_pandas=True)
