"""A table as the variables of SPSS, Stata or SAS, within that program's rules."""

from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from pmmbridge.errors import PmmError, some, warn
from pmmbridge.io.losses import Losses
from pmmbridge.io.readstat import spss_sas, stata
from pmmbridge.io.readstat.dialects import DIALECTS, SAS, SPSS, STATA, Dialect
from pmmbridge.io.readstat.names import clip, legal_names
from pmmbridge.io.readstat.variable import Heading, StoredVariable
from pmmbridge.io.table import Column, columns_of, filled, is_categorical, is_date, simplify

_WRITERS = {".sav": spss_sas.write_sav, ".dta": stata.write, ".xpt": spss_sas.write_xpt}


def write(frame: pd.DataFrame, path: Path, kind: str, losses: Losses) -> None:
    dialect, columns = DIALECTS[kind], columns_of(frame)
    losses.of_other_families(columns, dialect.family)
    names = legal_names([column.name for column in columns], kind)
    user_missing, variables, cut = frame.attrs.get("user_missing", {}), {}, []
    for column, name in zip(columns, names, strict=True):
        variable = _variable(column, dialect)
        if variable.is_in_set:
            losses.add(column, "multiple response set")
        if dialect is SAS and not variable.is_text and _underflows(variable.cells):
            losses.add(column, "numbers nearest to 0")
        wanted = variable.value_labels
        labels = {
            code: clip(text, dialect.value_label_bytes)
            for code, text in wanted.items()
            if _can_label(code, dialect)
        }
        full = ": ".join(filter(None, [column.name] * (name != column.name) + [column.label or ""]))
        label = clip(full[:80] if dialect is STATA else full, dialect.label_bytes)
        is_told = dialect is SAS and column.stored is not None  # among the losses
        if (labels != wanted and not is_told) or label != full:
            cut.append(column.name)
        missing = user_missing.get(column.name, {})
        if not _suits(missing, variable):
            missing = {}
        labels |= missing.get("labels", {})
        variables[name] = replace(variable, label=label, value_labels=labels, missing=missing)
    if cut:
        warn(f"A {kind} file cannot hold all the labels of {some(cut)} in full; .rds can.")
    headings = [c.stored.heading for c in columns if isinstance(c.stored, StoredVariable)]
    _WRITERS[kind](variables, headings[0] if headings else Heading(), path)


def _variable(column: Column, dialect: Dialect) -> StoredVariable:
    values, labels = _storable(column, dialect)
    stored = column.stored
    if isinstance(stored, StoredVariable) and stored.dialect is dialect:
        if stored.is_text:
            cells = _text(values)
        elif (clock := dialect.clock(stored.display)) and values.dtype.kind in "Mm":
            cells = clock.counts(values)
        else:  # a number is its own stored cell, and its NaN holds its missing code
            return replace(stored, cells=_numbers(values, dialect), value_labels=labels)
        kept = column.places >= 0
        cells[kept] = stored.cells[column.places[kept]]
        return replace(stored, cells=cells, value_labels=labels)
    if values.dtype.kind == "O":
        return StoredVariable(dialect, _text(values), "string", value_labels=labels)
    if values.dtype.kind in "Mm":
        moment = dialect.date if is_date(values) else dialect.time
        if clock := dialect.duration if values.dtype.kind == "m" else moment:
            return StoredVariable(dialect, clock.counts(values), display=clock.usual_format)
        values = values.dt.total_seconds()
    storage = {"b": "int8", "f": "double"}.get(values.dtype.kind, "int32")
    display = "F8.0" if dialect is SPSS and storage != "double" else None
    numbers = _numbers(values, dialect)
    return StoredVariable(dialect, numbers, storage, display=display, value_labels=labels)


def _storable(column: Column, dialect: Dialect) -> tuple[pd.Series, dict[Any, str]]:
    """A column as numbers, times without a zone or text, and the value labels that suit it."""
    values, labels = column.values, column.value_labels or {}
    if is_categorical(values):
        levels = values.cat.categories
        if levels.dtype.kind in "iuf" or dialect is SAS:  # which has no value labels in a file
            values = values.astype(object)
        else:
            labels = {code: labels.get(level, str(level)) for code, level in enumerate(levels, 1)}
            values = (values.cat.codes.astype("Int32") + 1).where(values.notna())
    values = simplify(values, 2**53)
    if values.dtype.kind == "O":
        return values, {str(code): str(text) for code, text in labels.items()}
    if values.dtype.kind == "M":
        values = values.dt.tz_localize(None)
    return values, {float(c): str(text) for c, text in labels.items() if not isinstance(c, str)}


def _text(values: pd.Series) -> Any:
    return values.astype("string[pyarrow]").array.fillna("").copy()


def _numbers(values: pd.Series, dialect: Dialect) -> Any:
    numbers = filled(values, float, np.nan)
    if (np.abs(numbers) > dialect.largest).any():  # that end is kept for missing values
        raise PmmError(
            f"{values.name} holds an infinite or enormous value, which {dialect.family} cannot. "
            "Write .rds.",
            values.name,
        )
    return numbers


def _underflows(numbers: Any) -> bool:
    """A transport file holds IBM's floats, which end at 16 ** -65."""
    return bool(((np.abs(numbers) < 16.0**-65) & (numbers != 0)).any())


def _can_label(code: Any, dialect: Dialect) -> bool:
    if dialect is STATA:
        return not isinstance(code, str) and code % 1 == 0 and -(2**31) < code < 2_147_483_621
    return dialect is SPSS


def _suits(missing: dict, variable: StoredVariable) -> bool:
    """Whether these missing codes are of the variable's program and type."""
    if not missing:
        return False
    if ranges := missing["ranges"]:
        return variable.dialect is SPSS and isinstance(ranges[0]["lo"], str) == variable.is_text
    tag = [*missing["codes"], *missing["labels"]][0]
    return not variable.is_text and variable.dialect is (STATA if tag.islower() else SAS)
