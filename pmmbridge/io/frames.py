"""The one door through which a caller's table, of any type, becomes a DataFrame."""

import os
import sys
from collections.abc import Mapping
from typing import Any

import numpy as np
import pandas as pd

from pmmbridge.errors import PmmError, some
from pmmbridge.io.formats import read
from pmmbridge.io.table import distinct_names


def as_frame(table: Any) -> pd.DataFrame:
    """A pandas frame as it is; a path, Polars frame, array or dict converted to one."""
    if isinstance(table, pd.DataFrame):
        return table
    if isinstance(table, str | os.PathLike):
        content = read(table)
        if isinstance(content, tuple):
            raise PmmError(
                f"{table} holds a simulation, not one table. Give it to FRES, "
                "or take one sample from it: read(path)[0][:, :, 0]."
            )
        return content
    if is_polars(table):
        return _from_polars(table)
    if isinstance(table, np.ndarray):
        return _from_array(table)
    if isinstance(table, Mapping):
        return _from_mapping(table)
    raise PmmError(
        f"Expected a table, not {type(table).__name__}. Pass a file's path, a pandas or Polars "
        "DataFrame, a 2-D array or a dict of columns."
    )


def like(frame: pd.DataFrame, original: Any) -> Any:
    """`frame` as a Polars frame if `original` is one, with the types that its values allow."""
    if not is_polars(original):
        return frame
    polars = sys.modules["polars"]
    result = polars.from_pandas(frame)
    # The trip through pandas turns integers with gaps into floats, dates into times, and so on.
    for name, dtype in original.schema.items():
        if name in result.schema and result.schema[name] != dtype:
            column = result[name]
            restored = column.cast(dtype, strict=False)
            if restored.cast(column.dtype, strict=False).equals(column):
                result = result.with_columns(restored)
    return result


def is_polars(table: Any) -> bool:
    return "polars" in sys.modules and isinstance(table, sys.modules["polars"].DataFrame)


def _from_polars(table: Any) -> pd.DataFrame:
    frame = table.to_pandas()
    for column in table:
        # Integers with gaps arrive as floats, which would round a long identifier.
        if (
            column.dtype.is_integer()
            and column.null_count()
            and (column.cast(float).abs() >= 2.0**53).any()
        ):
            frame[column.name] = pd.array(column.to_list())
    return frame


def _from_array(array: np.ndarray) -> pd.DataFrame:
    if array.dtype.names and array.ndim == 1:
        return pd.DataFrame(array)
    if array.ndim != 2 or array.dtype.names:
        raise PmmError(f"A table has rows and columns, but this array has shape {array.shape}.")
    frame = pd.DataFrame(array, columns=distinct_names([None] * array.shape[1]))
    return frame.infer_objects() if array.dtype == object else frame


def _from_mapping(mapping: Mapping) -> pd.DataFrame:
    tables = {name: item for name, item in mapping.items() if isinstance(item, pd.DataFrame)}
    if len(tables) > 1:  # pyreadr gives every object of a file as a frame, and a vector as a column
        tables = {name: item for name, item in tables.items() if item.shape[1] > 1} or tables
    if len(tables) > 1:
        raise PmmError(f"There are several tables here: {some(tables)}. Pass one of them.")
    if tables:
        return next(iter(tables.values()))
    try:
        return pd.DataFrame(dict(mapping))
    except (TypeError, ValueError) as error:
        raise PmmError(f"A dict must hold columns of equal length: {error}") from error
