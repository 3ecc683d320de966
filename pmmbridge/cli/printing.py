"""A job's estimates, as JSON, as one table or as aligned text."""

import json
import math
from collections.abc import Hashable, Mapping, Sequence
from typing import Any

import numpy as np
import pandas as pd

from pmmbridge.imputation.settings import METHODS
from pmmbridge.inference.tables import FIGURES, by_column
from pmmbridge.report.numbers import level_text, percent, rounded
from pmmbridge.results.adjustment import Adjustment

_NUMBERS = (*FIGURES, "nonresponse_share")
_CONTEXT = ("statistic", "formula", "family", "reference", "standardized", "nonresponse_share")
_RATIOS = {"binomial": "odds ratio", "poisson": "rate ratio"}
_FORMATS: dict[Hashable, str] = {
    "df": ".0f",
    "deff": ".2f",
    "miss": "z.2f",
    "p_value": ".3f",
    "probability": ".3f",
}
_PHRASES = {"reference": "against", "standardized": "standardised over", "base": "where"}


Titled = tuple[str, str, pd.DataFrame]
"""A further table, after its kind and its title."""


def as_json(result: Adjustment, records: Sequence[dict], evidence: Sequence[Titled] = ()) -> str:
    settings = {key: getattr(result, key) for key in ("method", "learner", "m", "seed")}
    if not METHODS[result.method].models_outcome:
        settings["learner"] = None
    tables = {"estimates": list(records)}
    for kind, _, table in evidence:
        tables.setdefault(kind, []).extend(table.to_dict("records"))
    return json.dumps(_finite(settings | tables), indent=2, default=str)


def _finite(value: Any) -> Any:
    """JSON has no NaN."""
    if isinstance(value, dict):
        return {key: _finite(item) for key, item in value.items()}
    if isinstance(value, list):
        return [_finite(item) for item in value]
    return None if isinstance(value, float) and not math.isfinite(value) else value


def as_table(records: Sequence[dict]) -> pd.DataFrame:
    """One row for each estimate. What names it comes first, with a column for each --by."""
    rows = []
    for record in records:
        row = {key: value for key, value in record.items() if key != "by"}
        by = {by_column(name, _CONTEXT): level for name, level in record.get("by", {}).items()}
        rows.append({key: _as_word(key, value) for key, value in (row | by).items()})
    table = pd.DataFrame(rows)
    figures = [key for key in _NUMBERS if key in table]
    return table[[*table.columns.drop(figures), *figures]]


def _as_word(key: Hashable, value: object) -> object:
    """One column may hold the levels of several variables, and a file's column has one type."""
    return value if key in _NUMBERS else level_text(value)


def as_text(
    records: Sequence[dict],
    value_labels: Mapping[Hashable, Mapping],
    evidence: Sequence[Titled] = (),
) -> str:
    """A table for each kind of statistic and base, and for each regression."""

    def shown(name: Hashable, level: object) -> str:
        return level_text(level, value_labels.get(name, {}).get(level))

    blocks: dict[str, list[dict]] = {}
    for record in records:
        name, statistic = record["variable"], record["statistic"]
        words: dict[tuple, str] = {} if statistic == "regression" else {("variable",): str(name)}
        words |= {(by, "by"): shown(by, level) for by, level in record.get("by", {}).items()}
        if statistic == "quantile":
            words["q",] = level_text(record["level"])
        else:
            words["level",] = shown(name, record["level"]) if "level" in record else ""
        words["term",] = str(record.get("term", ""))
        blocks.setdefault(_title(record), []).append(words | _figures(record))
    tables = [*blocks.items(), *((title, _cells(table)) for _, title, table in evidence)]
    return "\n\n".join(f"{title}\n{_aligned(rows)}" for title, rows in tables if rows)


def _cells(table: pd.DataFrame) -> list[dict]:
    def cell(row: dict, key: Hashable) -> tuple[tuple, str]:
        if table[key].dtype.kind not in "fi":
            return (key,), str(row[key])
        is_rounded = key in (*FIGURES[:4], "truth")
        text = (
            rounded(row[key], row["se"])
            if is_rounded
            else format(row[key], _FORMATS.get(key, ".7g"))
        )
        return (key, "figure"), text

    keys = table.columns.drop(["how", "edits"], errors="ignore")  # the title has them
    return [dict(cell(row, key) for key in keys) for row in table.to_dict("records")]


def _title(record: dict) -> str:
    parts = [record.get("formula") or f"{record['statistic'].capitalize()}s"]
    if record.get("family") in _RATIOS:
        parts.append(f"{record['family']} family")
    for key, phrase in _PHRASES.items():
        parts += [f"{phrase} {record[key]}"] if record.get(key) else []
    return ", ".join(parts)


def _figures(record: dict) -> dict[tuple, str]:
    cells = {key: rounded(record[key], record["se"]) for key in FIGURES[:4]}
    cells["df"] = f"{record['df']:.0f}" if math.isfinite(record["df"]) else "-"
    cells["nonresponse"] = percent(record["nonresponse_share"], 0)
    cells |= {key: f"{record[key]:,}" for key in ("n", "imputed")}
    if (p := record.get("p_value")) is not None:
        cells["p_value"] = "-" if math.isnan(p) else "<0.001" if p < 0.001 else f"{p:.3f}"
    if ratio := _RATIOS.get(record.get("family", "")):
        with np.errstate(over="ignore"):
            middle, low, high = np.exp([record[key] for key in ("estimate", "lower", "upper")])
        ends = (rounded(end, middle * record["se"]) for end in (middle, low, high))
        cells[ratio] = "{} ({} to {})".format(*ends)
    return {(key, "figure"): cell for key, cell in cells.items()}


def _aligned(rows: list[dict]) -> str:
    padded = []
    for key in rows[0]:
        cells = [str(key[0]), *(row[key] for row in rows)]
        if any(cells[1:]):
            pad, width = str.rjust if key[1:] == ("figure",) else str.ljust, max(map(len, cells))
            padded.append([pad(cell, width) for cell in cells])
    return "\n".join("  ".join(line) for line in zip(*padded, strict=True))
