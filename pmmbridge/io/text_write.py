"""CSV and TSV, in UTF-8, with every digit that a number needs."""

from contextlib import suppress
from pathlib import Path

import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.csv

from pmmbridge.errors import some, warn
from pmmbridge.io.table import columns_of, is_date, simplify


def write(frame: pd.DataFrame, path: Path, kind: str) -> None:
    table = pa.table({column.name: _cells(column.values) for column in columns_of(frame)})
    formulas = [
        name
        for name, cells in zip(table.column_names, table.columns, strict=True)
        if pa.types.is_large_string(cells.type) and pc.any(pc.starts_with(cells, "=")).as_py()
    ]
    if formulas:
        warn(
            f"Some text in {some(formulas)} starts with =, and CSV cannot mark it as text. "
            "For a spreadsheet, write .xlsx."
        )
    options = pyarrow.csv.WriteOptions(delimiter="\t" if kind.startswith(".tsv") else ",")
    with pa.output_stream(str(path), "gzip" if kind.endswith(".gz") else None) as stream:
        pyarrow.csv.write_csv(table, stream, options)


def _cells(values: pd.Series) -> pa.Array:
    values = simplify(values)
    if values.dtype.kind == "m":
        values = values.dt.total_seconds()
    cells = pa.array(values.array, from_pandas=True)
    if is_date(values):
        return cells.cast(pa.date32())
    if pa.types.is_timestamp(cells.type):
        with suppress(pa.ArrowInvalid):  # no fraction of a second, unless there is one
            return cells.cast(pa.timestamp("s", cells.type.tz))
    if pa.types.is_dictionary(cells.type):
        cells = cells.dictionary_decode()
    return cells.cast(pa.large_string()) if pa.types.is_string(cells.type) else cells
