"""SPSS, Stata and SAS files, read by pyreadstat."""

import re
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import pyreadstat

from pmmbridge.io.disk import check_shape, source, unpack
from pmmbridge.io.table import Column, Options, assemble
from pmmbridge.io.user_missing import hide

_READERS: dict[str, Any] = {
    ".sav": pyreadstat.read_sav,
    ".zsav": pyreadstat.read_sav,
    ".dta": pyreadstat.read_dta,
    ".sas7bdat": pyreadstat.read_sas7bdat,
    ".xpt": pyreadstat.read_xport,
}
_XPT_DATA = re.compile(rb"HEADER RECORD\*{7}OBS")
_XPT_RECORD = 80


def read(path: Path, kind: str, options: Options) -> pd.DataFrame:
    content = source(path)

    def load(**settings: Any) -> Any:
        if not isinstance(content, str):
            content.seek(0)
        try:
            return _READERS[kind](content, encoding=options.encoding, **settings)
        except pyreadstat.ReadstatError as error:
            if "encoding" in str(error):
                raise UnicodeError from error
            raise

    # pyreadstat allocates as many rows as the header claims.
    meta = load(metadataonly=True)[1]
    check_shape(meta.number_rows or 0, meta.number_columns)
    keeps_codes = {} if kind in (".sas7bdat", ".xpt") else {"user_missing": True}
    raw, meta = load(dates_as_pandas_datetime=True, **keeps_codes)
    if raw.columns.empty:
        raise EOFError("there are no columns")
    if kind == ".xpt":
        _check_whole(unpack(path) if isinstance(content, str) else content.getvalue(), raw, meta)

    columns, user_missing = [], {}
    for name, series in raw.items():
        labels = dict(meta.variable_value_labels.get(name, {}))
        is_text = meta.readstat_variable_types[name] == "string"
        values, found = _text(series, meta) if is_text else _numbers(series, labels, meta)
        if found:
            user_missing[name] = found
        columns.append(Column(name, values, meta.column_names_to_labels.get(name), labels))
    frame = assemble(columns)
    if user_missing:
        frame.attrs["user_missing"] = user_missing
    return frame


def _text(series: pd.Series, meta: Any) -> tuple[Any, None]:
    """These programs have no missing text but the empty one, and SPSS's declared codes."""
    codes = ["", *(span["lo"] for span in meta.missing_ranges.get(series.name, []))]
    return series.mask(series.isin(codes)).array, None


def _numbers(series: pd.Series, labels: dict, meta: Any) -> tuple[Any, dict | None]:
    """The values with every kind of missing as NaN, and what is needed to write them back."""
    ranges = meta.missing_ranges.get(series.name, [])
    tags = {tag: labels.pop(tag) for tag in list(labels) if isinstance(tag, str)}
    if series.name in meta.missing_user_values:
        where = series.isin(meta.missing_user_values[series.name]).to_numpy()
    elif ranges and series.dtype.kind == "f":
        cells = series.to_numpy()
        where = np.any([(cells >= span["lo"]) & (cells <= span["hi"]) for span in ranges], axis=0)
    else:
        is_number = series.dtype == object and pd.api.types.infer_dtype(series) != "time"
        return (series.astype(float) if is_number else series).array, None
    kinds, codes = pd.factorize(series[where])
    values = hide(series.astype(object).mask(where).to_numpy(float), where, kinds)
    return values, {"codes": codes.tolist(), "ranges": ranges, "labels": tags}


def _check_whole(data: bytes, frame: pd.DataFrame, meta: Any) -> None:
    """A transport file states no row count. Its last row must be followed by blanks only."""
    header = _XPT_DATA.search(data)
    size = len(frame) * sum(meta.variable_storage_width.values())
    if not header or len(data) % _XPT_RECORD or data[header.start() + _XPT_RECORD + size :].strip():
        raise EOFError("the last row is incomplete")
