"""SPSS, Stata and SAS files, read by pyreadstat."""

import mmap
from collections.abc import Callable
from dataclasses import replace
from io import BytesIO
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
import pyreadstat

from pmmbridge.errors import PmmError, argument, some, warn
from pmmbridge.io.disk import check_shape, source
from pmmbridge.io.readstat import stata, transport
from pmmbridge.io.readstat.checks import check_dta, check_sav
from pmmbridge.io.readstat.dialects import DIALECTS
from pmmbridge.io.readstat.user_missing import hide
from pmmbridge.io.readstat.variable import Heading, StoredVariable
from pmmbridge.io.table import Column, ReadOptions, assemble, iconv_name, undecodable

_ROWS_IN_LISTS = 5000
_READERS: dict[str, Any] = {
    ".sav": pyreadstat.read_sav,
    ".zsav": pyreadstat.read_sav,
    ".por": pyreadstat.read_por,
    ".dta": pyreadstat.read_dta,
    ".sas7bdat": pyreadstat.read_sas7bdat,
    ".xpt": pyreadstat.read_xport,
}


def read(path: Path, kind: str, options: ReadOptions) -> pd.DataFrame:
    content, data = _checked(path, kind, options.name)
    raw, meta = _load(content, len(data), kind, options.encoding)

    heading = Heading(meta.file_label or "", meta.notes, meta.table_name)
    storage = meta.readstat_variable_types
    if kind == ".dta":
        heading = replace(heading, characteristics=stata.characteristics(data, meta.notes))
        storage |= dict.fromkeys(stata.long_texts(data, meta.column_names), "strL")
    widths, rows, offset = meta.variable_storage_width, None, 0
    if kind == ".xpt":
        rows = transport.rows_of(data, len(raw[meta.column_names[0]]), sum(widths.values()))
    sets = (meta.mr_sets or {}).values()
    in_sets = {name.casefold() for each in sets for name in each["variable_list"]}
    columns, user_missing = [], {}
    for name in meta.column_names:
        labels = dict(meta.variable_value_labels.get(name, {}))
        missing = {"codes": [], "ranges": meta.missing_ranges.get(name, []), "labels": {}}
        if storage[name] in ("string", "strL"):
            cells = pd.array(raw.pop(name), "string[pyarrow]")
        else:
            missing["labels"] = {t: labels.pop(t) for t in list(labels) if isinstance(t, str)}
            cells, missing["codes"] = _numbers(
                raw.pop(name),
                missing["ranges"],
                name in meta.missing_user_values,
                None if rows is None else rows[:, offset],
            )
        offset += widths[name]
        if any(missing.values()):
            user_missing[name] = missing
        variable = StoredVariable(
            DIALECTS[kind],
            cells,
            storage[name],
            widths[name],
            meta.original_variable_types[name],
            meta.original_variable_informats.get(name),
            meta.variable_measure[name],
            meta.variable_display_width[name],
            meta.variable_to_label.get(name),
            missing=user_missing.get(name, {}),
            is_in_set=name.casefold() in in_sets,
            heading=heading,
        )
        label = meta.column_names_to_labels.get(name)
        columns.append(Column(name, _values(name, variable), label, labels, variable))
    frame = assemble(columns)
    if user_missing:
        frame.attrs["user_missing"] = user_missing
    return frame


def _checked(path: Path, kind: str, table: str | None) -> tuple[str | BytesIO, Any]:
    """What pyreadstat is to open, and its bytes."""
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
    if kind == ".xpt" and (alone := transport.only_table(data, table)):
        data, content = alone, BytesIO(alone)
    return content, data


def _load(content: str | BytesIO, size: int, kind: str, encoding: str | None) -> tuple[dict, Any]:
    fixed: dict[str, Any] = {"disable_datetime_conversion": True}
    if kind not in (".xpt", ".por"):
        fixed["user_missing"] = True
    if encoding and kind != ".por":  # which states its own
        fixed["encoding"] = iconv_name(encoding)

    def load(output_format: str = "dict", **settings: Any) -> Any:
        if not isinstance(content, str):
            content.seek(0)
        try:
            return _READERS[kind](content, output_format=output_format, **fixed, **settings)
        except pyreadstat.ReadstatError as error:
            if encoding and "unsupported character set" in str(error):
                raise PmmError(
                    f"this system cannot decode a {kind} file with "
                    f"{argument('encoding', encoding)}. Save it as UTF-8."
                ) from error
            if "encoding" in str(error):
                raise UnicodeError from error
            raise

    meta = load(metadataonly=True)[1]  # pyreadstat allocates as many rows as the header claims
    check_shape(meta.number_rows or 0, meta.number_columns)
    try:
        # Long lists are slow to turn into arrays, and a wide frame is slow to set up.
        rows = meta.number_rows or size // max(sum(meta.variable_storage_width.values()), 1)
        raw, meta = load("pandas" if rows > _ROWS_IN_LISTS else "dict")
    except UnicodeError as error:
        raise undecodable(_first_undecodable(load, meta.column_names)) from error
    if not meta.column_names:
        raise EOFError("there are no columns")
    return dict(raw.items()), meta


def _first_undecodable(load: Callable, names: list[str]) -> str:
    while len(names) > 1:
        half = len(names) // 2
        try:
            load(usecols=names[:half])
            names = names[half:]
        except UnicodeError:
            names = names[:half]
    load(usecols=[])  # fails if the fault is in no column
    return names[0]


def _numbers(
    cells: Any, ranges: list[dict], has_tags: bool, first_bytes: Any
) -> tuple[Any, list[Any]]:
    """The values with every kind of missing as NaN, and the codes of those kinds."""
    if has_tags:
        mixed = np.array(cells, object)
        where = np.array([isinstance(cell, str) for cell in cells])
        values, found = np.where(where, np.nan, mixed).astype(float), mixed[where]
    elif first_bytes is not None:
        values = _floats(cells)
        where, found = transport.tags(first_bytes, np.isnan(values))
    elif ranges:
        values = _floats(cells)
        where = np.any([(values >= span["lo"]) & (values <= span["hi"]) for span in ranges], axis=0)
        found = values[where]
    else:
        return _floats(cells), []
    if not len(found):
        return values, []
    kinds, codes = pd.factorize(found)
    return hide(values, where, kinds), codes.tolist()


def _floats(cells: Any) -> Any:
    if not isinstance(cells, list):
        return np.array(cells, float)
    # Arrow converts a list several times as fast as NumPy.
    return pa.array(cells, pa.float64()).to_numpy(zero_copy_only=False, writable=True)


def _values(name: str, variable: StoredVariable) -> Any:
    cells = variable.cells
    if variable.is_text:
        # These programs have no missing text but the empty one, and SPSS's declared codes.
        text = cells.__arrow_array__().to_pandas().array
        text[cells.isin(["", *(span["lo"] for span in variable.missing.get("ranges", ()))])] = None
        return text
    if clock := variable.dialect.clock(variable.display):
        wild = np.flatnonzero(clock.outside(cells))
        if not len(wild):
            return clock.times(cells)
        warn(
            f"The column {name!r} is read as numbers, because {cells[wild[0]]:g} is no date or "
            f"time (data rows {some(wild + 1)}). Correct it, or declare it missing."
        )
    is_whole = variable.storage.startswith("int") and not np.isnan(cells).any()
    return cells.astype(np.int64) if is_whole else cells
