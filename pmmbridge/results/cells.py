"""Filled values as cells of their column's own type."""

import numpy as np
import pandas as pd

from pmmbridge.arrays import Floats, Ints
from pmmbridge.data.variables import EPOCH, Kind, Variable
from pmmbridge.imputation.completed import Fill


def holders(variable: Variable, fill: Fill) -> Ints:
    """For each filled value, a row whose cell spells it: its donor's if that does. Or else -1."""
    found = np.full(len(fill.rows), -1)
    if fill.donors is not None:
        found = np.where(variable.values[fill.donors] == fill.values, fill.donors, found)
    if len(others := np.flatnonzero(found < 0)):
        levels, first = variable.first_rows
        places = np.searchsorted(levels, fill.values[others]).clip(max=len(levels) - 1)
        found[others] = np.where(levels[places] == fill.values[others], first[places], -1)
    return found


def with_values(column: pd.Series, rows: Ints, values: Floats, variable: Variable) -> pd.Series:
    """The column, with values that no row holds put in at some positions."""
    dtype = column.dtype
    cells = _cells(values, column, variable)
    if isinstance(dtype, pd.CategoricalDtype):
        dtype = column.cat.add_categories(cells[~cells.isin(dtype.categories)].unique()).dtype
    array = column.astype(dtype).array.copy()
    array[rows] = cells.astype(dtype).array
    return pd.Series(array, column.index, dtype, column.name)


def _cells(values: Floats, column: pd.Series, variable: Variable) -> pd.Series:
    if variable.is_categorical and not variable.is_numeric:
        return variable.series(values).astype(object)
    example = column.iloc[variable.rows[np.argmin(variable.missing)]]
    if variable.kind is Kind.TIME:
        spans = pd.Series(pd.to_timedelta(values, "D").round("ms"))
        if column.dtype.kind == "m":
            return spans.dt.round(column.dt.unit)
        times = spans + pd.Timestamp(EPOCH)
        if zone := getattr(example, "tzinfo", None):
            times = times.dt.tz_localize("UTC").dt.tz_convert(zone)
        if column.dtype.kind == "M":
            return times.dt.round(column.dt.unit)
        return times if hasattr(example, "hour") else times.dt.date
    if isinstance(example, str):
        return pd.Series([f"{value:.15g}" for value in values], dtype=object)
    if (
        column.dtype == object
        and (values == values.round()).all()
        and not isinstance(example, float)
    ):
        return pd.Series([type(example)(int(value)) for value in values], dtype=object)
    return pd.Series(values)
