"""SPSS, Stata and SAS files, read by pyreadstat."""

import datetime
import mmap
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import pyreadstat

from pmmbridge.io.disk import check_shape, source
from pmmbridge.io.readstat_checks import check_dta, check_sav, check_xpt
from pmmbridge.io.table import Column, Options, assemble
from pmmbridge.io.user_missing import hide

_READERS: dict[str, Any] = {
    ".sav": pyreadstat.read_sav,
    ".zsav": pyreadstat.read_sav,
    ".dta": pyreadstat.read_dta,
    ".sas7bdat": pyreadstat.read_sas7bdat,
    ".xpt": pyreadstat.read_xport,
}


def read(path: Path, kind: str, options: Options) -> pd.DataFrame:
    content = source(path)
    if isinstance(content, str):
        with path.open("rb") as file:
            data: Any = mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ)
    else:
        data = content.getvalue()
    if kind in (".sav", ".zsav"):
        check_sav(data)
    if kind == ".dta":
        check_dta(data)

    def load(**settings: Any) -> Any:
        if not isinstance(content, str):
            content.seek(0)
        try:
            return _READERS[kind](
                content, encoding=options.encoding, output_format="dict", **settings
            )
        except pyreadstat.ReadstatError as error:
            if "encoding" in str(error):
                raise UnicodeError from error
            raise

    meta = load(metadataonly=True)[1]  # pyreadstat allocates as many rows as the header claims
    check_shape(meta.number_rows or 0, meta.number_columns)
    raw, meta = load() if kind in (".sas7bdat", ".xpt") else load(user_missing=True)
    if not raw:
        raise EOFError("there are no columns")
    if kind == ".xpt":
        check_xpt(data, len(raw[meta.column_names[0]]), sum(meta.variable_storage_width.values()))

    columns, user_missing = [], {}
    for name in meta.column_names:
        labels = dict(meta.variable_value_labels.get(name, {}))
        ranges = meta.missing_ranges.get(name, [])
        if meta.readstat_variable_types[name] == "string":
            # These programs have no missing text but the empty one, and SPSS's declared codes.
            gaps = {"", *(span["lo"] for span in ranges)}
            values = pd.Index([None if cell in gaps else cell for cell in raw.pop(name)]).array
        else:
            tags = {tag: labels.pop(tag) for tag in list(labels) if isinstance(tag, str)}
            values, codes = _numbers(raw.pop(name), ranges, name in meta.missing_user_values)
            if ranges or codes:
                user_missing[name] = {"codes": codes, "ranges": ranges, "labels": tags}
        columns.append(Column(name, values, meta.column_names_to_labels.get(name), labels))
    frame = assemble(columns)
    if user_missing:
        frame.attrs["user_missing"] = user_missing
    return frame


def _numbers(cells: list[Any], ranges: list[dict], has_tags: bool) -> tuple[Any, list[Any]]:
    """The values with every kind of missing as NaN, and the codes of those kinds."""
    first = next((cell for cell in cells if not isinstance(cell, str | None)), None)
    if isinstance(first, datetime.date | datetime.time):
        times = [None if isinstance(cell, str) else cell for cell in cells]
        is_day = isinstance(first, datetime.date)
        return pd.to_datetime(times).array if is_day else np.array(times, object), []
    if has_tags:
        mixed = np.array(cells, object)
        where = np.array([isinstance(cell, str) for cell in cells])
        values, found = np.where(where, np.nan, mixed).astype(float), mixed[where]
    else:
        values = np.array(cells, float)
        if not ranges:
            is_whole = isinstance(first, int) and not np.isnan(values).any()
            return values.astype(np.int64) if is_whole else values, []
        where = np.any([(values >= span["lo"]) & (values <= span["hi"]) for span in ranges], axis=0)
        found = values[where]
    kinds, codes = pd.factorize(found)
    return hide(values, where, kinds), codes.tolist()
