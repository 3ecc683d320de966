"""The estimates that a job asks for: checked before the long work, and printed after it."""

import json
import math
from collections.abc import Hashable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

import pandas as pd

from pmmbridge.cli import names
from pmmbridge.cli.wording import respelled
from pmmbridge.errors import PmmError, warn
from pmmbridge.imputation.formula import parse_formula
from pmmbridge.imputation.result import Adjustment
from pmmbridge.imputation.table import Reader
from pmmbridge.imputation.variables import Kind
from pmmbridge.report.numbers import level_text, percent, rounded

_MOST_LEVELS_UNASKED = 30
_FIGURES = ("estimate", "se", "lower", "upper", "df")


@dataclass(frozen=True)
class Question:
    statistic: str
    """The name of the result's method."""
    subject: Hashable
    arguments: Mapping[str, Any] = field(default_factory=dict)
    asked: bool = True
    """False for a default, whose refusal is no error."""


def plan(given: Mapping[str, Any], reader: Reader, targets: Sequence[Hashable]) -> list[Question]:
    frame = reader.frame
    by = names.columns(frame, given.get("by", ()), "domain")
    others = [name for name in targets if name not in by]
    questions = [] if given.keys() & {"mean", "proportion"} else [*_defaults(reader, others, by)]
    for statistic in ("mean", "proportion", "total"):
        chosen = names.columns(frame, given.get(statistic, ()), "column")
        questions += [Question(statistic, name, {"by": by}) for name in chosen]
    if "quantile" in given:
        numeric = [name for name in others if reader.read(name).kind is Kind.NUMBER]
        wanted = names.lists_by_column(frame, given["quantile"], numeric, "column")
        if not wanted:
            raise PmmError("No target is numeric. Name the column, as in --quantile Age=0.5.")
        for name, texts in wanted.items():
            questions.append(Question("quantile", name, {"q": [*map(_share, texts)], "by": by}))
    for question in questions:
        if question.subject in by:
            raise PmmError(f"{question.subject!r} cannot be estimated by itself. Change --by.")
        if question.statistic in ("mean", "quantile"):
            _require_numbers(reader, question.subject)
    for formula in given.get("regression", ()):
        _require_numbers(reader, parse_formula(formula, frame).response)
        questions.append(Question("regression", formula))
    return questions


def _defaults(reader: Reader, targets: Sequence[Hashable], by: list) -> Iterator[Question]:
    for variable in map(reader.read, targets):
        if variable.kind is Kind.TIME:
            warn(f"{variable.name!r} holds dates or times, so no estimate of it is printed.")
        elif variable.is_categorical and len(variable.levels) > _MOST_LEVELS_UNASKED:
            count = len(variable.levels)
            warn(f"{variable.name!r} has {count:,} levels. --proportion would print their shares.")
        else:
            statistic = "proportion" if variable.is_categorical else "mean"
            yield Question(statistic, variable.name, {"by": by}, asked=bool(by))


def _share(text: str) -> float:
    try:
        if 0 <= float(text) <= 1:
            return float(text)
    except ValueError:
        pass
    raise PmmError(f"A quantile is between 0 and 1, as in 0.5 or Income=0.25,0.75, not {text!r}.")


def _require_numbers(reader: Reader, name: Hashable) -> None:
    variable = reader.read(name)
    if not variable.is_numeric:
        raise PmmError(
            f"{name!r} holds {variable.kind.value}, so it has no mean, quantile or regression. "
            "Use --proportion; --missing-codes can name stray words among numbers."
        )


def answer(result: Adjustment, questions: Sequence[Question]) -> tuple[list[dict], list[str]]:
    """A record for each estimate, and the refusals of those that were asked for."""
    records, refusals = list[dict](), list[str]()
    for question in questions:
        subject = question.subject if question.statistic == "regression" else [question.subject]
        try:
            table = getattr(result, question.statistic)(subject, **question.arguments)
        except PmmError as error:
            refusal = f"No {question.statistic} of {question.subject!r}: {respelled(str(error))}"
            (refusals.append if question.asked else warn)(refusal)
        else:
            records += _records(question, table)
    return records, refusals


def _records(question: Question, table: pd.DataFrame) -> Iterator[dict]:
    by = question.arguments.get("by", [])
    domains = dict(zip(by, table.columns[1:], strict=False))
    for row, share in zip(table.to_dict("records"), table.attrs["nonresponse_share"], strict=True):
        record = {"statistic": question.statistic, "variable": row.pop("variable")}
        if question.statistic == "regression":
            record["formula"] = question.subject
        if by:
            record["by"] = {name: row.pop(column) for name, column in domains.items()}
        yield record | row | {"nonresponse_share": share}


def as_json(result: Adjustment, records: Sequence[dict]) -> str:
    settings = {key: getattr(result, key) for key in ("method", "learner", "m", "seed")}
    if result.method == "propensity":
        settings["learner"] = None
    return json.dumps(_finite(settings | {"estimates": records}), indent=2, default=str)


def _finite(value: Any) -> Any:
    """JSON has no NaN."""
    if isinstance(value, dict):
        return {key: _finite(item) for key, item in value.items()}
    if isinstance(value, list):
        return [_finite(item) for item in value]
    return None if isinstance(value, float) and not math.isfinite(value) else value


def as_text(records: Sequence[dict], value_labels: Mapping[Hashable, Mapping]) -> str:
    """A table for each kind of statistic, and for each regression."""

    def shown(name: Hashable, level: object) -> str:
        return level_text(level, value_labels.get(name, {}).get(level))

    blocks: dict[str, list[dict]] = {}
    for record in records:
        name, statistic = record["variable"], record["statistic"]
        words: dict[tuple, str] = {("variable",): str(name)}
        words |= {(by, "by"): shown(by, level) for by, level in record.get("by", {}).items()}
        if statistic == "regression":
            words = {("term",): record["term"]}
        elif statistic == "quantile":
            words["q",] = level_text(record["level"])
        elif statistic != "mean":
            words["level",] = shown(name, record["level"]) if "level" in record else ""
        figures = {(key,): rounded(record[key], record["se"]) for key in _FIGURES}
        figures["df",] = f"{record['df']:.0f}"
        figures["nonresponse",] = percent(record["nonresponse_share"], 0)
        title = record.get("formula") or f"{statistic.capitalize()}s"
        blocks.setdefault(title, []).append(words | figures)
    return "\n\n".join(f"{title}\n{_aligned(rows)}" for title, rows in blocks.items())


def _aligned(rows: list[dict]) -> str:
    columns = [[str(key[0]), *(row[key] for row in rows)] for key in rows[0]]
    padded, words = [], len(columns) - len(_FIGURES) - 1
    for place, cells in enumerate(columns):
        if any(cells[1:]):
            pad, width = str.ljust if place < words else str.rjust, max(map(len, cells))
            padded.append([pad(cell, width) for cell in cells])
    return "\n".join("  ".join(line) for line in zip(*padded, strict=True))
