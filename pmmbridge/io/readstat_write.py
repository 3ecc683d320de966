"""SPSS and Stata files, written by pyreadstat, within each program's rules for names and labels."""

import re
from dataclasses import dataclass
from itertools import count
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import pyreadstat

from pmmbridge.errors import PmmError, some, warn
from pmmbridge.io.table import Column, columns_of, filled, is_categorical, is_date, simplify
from pmmbridge.io.user_missing import reveal


@dataclass(frozen=True)
class _Rules:
    illegal: str  # characters of a name
    reserved: str
    name_bytes: int
    label_bytes: int
    value_label_bytes: int
    date_format: str


_RULES = {
    ".sav": _Rules(
        r"[^\w.@#$]|\.$", "(?i)all|and|by|eq|ge|gt|le|lt|ne|not|or|to|with", 64, 255, 120, "DATE11"
    ),
    ".dta": _Rules(
        r"\W", r"byte|double|float|if|in|int|long|str\d+|strL|using|with", 32, 320, 32000, "%td"
    ),
}


def write(frame: pd.DataFrame, path: Path, kind: str) -> None:
    rules, columns = _RULES[kind], columns_of(frame)
    names = _legal_names([column.name for column in columns], kind)
    data, labels, value_labels, missing, formats, cut = {}, {}, {}, {}, {}, []
    for column, name in zip(columns, names, strict=True):
        values, codes = _storable(column, kind)
        if is_date(values):
            formats[name] = rules.date_format
            if kind == ".dta":  # Stata counts days from 1960
                values = (values - pd.Timestamp("1960-01-01")).dt.days.astype(float)
        wanted = dict(codes)
        codes = {
            code: _clip(text, rules.value_label_bytes)
            for code, text in codes.items()
            if kind == ".sav" or (not isinstance(code, str) and code % 1 == 0 and abs(code) < 2**31)
        }
        parts = [column.name] * (name != column.name) + [column.label or ""]
        label = ": ".join(filter(None, parts))
        labels[name] = _clip(label[:80] if kind == ".dta" else label, rules.label_bytes) or None
        if codes != wanted or (labels[name] or "") != label:
            cut.append(column.name)
        hidden = frame.attrs.get("user_missing", {}).get(column.name)
        if hidden and values.dtype.kind == "f" and bool(hidden["ranges"]) == (kind == ".sav"):
            missing[name] = hidden["ranges"] or sorted({*hidden["codes"], *hidden["labels"]})
            codes |= hidden["labels"]
            if hidden["codes"]:
                values = pd.Series(reveal(values.to_numpy(float), hidden["codes"]))
        data[name] = values.array
        if codes:
            value_labels[name] = codes
    if cut:
        warn(f"A {kind} file cannot hold all the labels of {some(cut)} in full; .rds can.")
    _refuse_shared_label_sets(list(value_labels), kind)
    settings: Any = {
        "column_labels": labels,
        "variable_value_labels": value_labels,
        "variable_format": formats,
    }
    table = pd.DataFrame(data, copy=False)
    if kind == ".sav":
        pyreadstat.write_sav(table, path, missing_ranges=missing, **settings)
    else:
        pyreadstat.write_dta(table, path, version=14, missing_user_values=missing, **settings)


def _storable(column: Column, kind: str) -> tuple[pd.Series, dict[Any, str]]:
    """A column in a type that pyreadstat writes faithfully, and its value labels."""
    values, labels = column.values, column.value_labels or {}
    if is_categorical(values):
        levels = values.cat.categories
        if levels.dtype.kind in "iuf":
            values = values.astype(object)
        else:
            labels = {code: labels.get(level, str(level)) for code, level in enumerate(levels, 1)}
            values = (values.cat.codes.astype(float) + 1).where(values.notna())
    values = simplify(values, 2**53)
    if values.dtype.kind == "m":
        values = values.dt.total_seconds()
    if values.dtype.kind == "M":
        return values.dt.tz_localize(None).dt.as_unit("us"), {}
    if values.dtype.kind == "O":
        return values.fillna(""), {str(code): str(text) for code, text in labels.items()}
    numbers = filled(values, float, np.nan)
    if (np.abs(numbers) > 8.988e307).any():  # both programs keep that end for missing values
        raise PmmError(f"{column.name} holds an infinite value, which {kind} cannot. Write .rds.")
    small = values.dtype.kind != "f" and not labels and (np.abs(numbers) < 2e9).all()
    labels = {float(c): str(text) for c, text in labels.items() if not isinstance(c, str)}
    if values.dtype != np.float64:
        values = pd.Series(numbers.astype(np.int32) if small else numbers, copy=False)
    return values, labels


def _clip(text: str, size: int) -> str:
    return text.encode()[:size].decode(errors="ignore")


def _legal_names(names: list[str], kind: str) -> list[str]:
    """Names that the program accepts. One that is legal already never changes."""
    rules, fold = _RULES[kind], str.casefold if kind == ".sav" else str

    def legal(name: str, mark: str = "") -> str:
        name = re.sub(rules.illegal, "_", name)
        if not name[:1].isalpha() and not re.fullmatch(r"_\w+" * (kind == ".dta") or "!", name):
            name = name.lstrip("._") if name.lstrip("._")[:1].isalpha() else f"v{name}"
        if re.fullmatch(rules.reserved + "|_(?:all|b|coef|cons|n|N|pi|pred|rc|se|skip)", name):
            name += "_"
        if len((name + mark).encode()) > rules.name_bytes:  # the end tells a flag from a donor
            mark = name[-8:].encode()[-8:].decode(errors="ignore") + mark
        return _clip(name, rules.name_bytes - len(mark.encode())) + mark

    owners = {fold(name): name for name in reversed(names) if legal(name) == name}
    result = []
    for name in names:
        options = (legal(name, f"_{n}" if n > 1 else "") for n in count(1))
        result.append(next(new for new in options if owners.setdefault(fold(new), name) == name))
    changes = [f"{old} is now {new}" for old, new in zip(names, result, strict=True) if old != new]
    if changes:
        warn(f"To suit a {kind} file, {some(changes)}. The variable labels keep the old names.")
    return result


def _refuse_shared_label_sets(labelled: list[str], kind: str) -> None:
    """pyreadstat names a label set by column and count, so q11 + 0 and q1 + 10 would merge."""
    owners: dict[str, str] = {}
    for place, name in enumerate(labelled):
        if kind == ".dta" and (other := owners.setdefault(f"{name}{place}", name)) != name:
            raise PmmError(f"the labels of {other} and {name} would be mixed up. Rename one.")
