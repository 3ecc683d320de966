"""The estimates that a job asks for: checked before the long work, and computed after it."""

import runpy
from collections.abc import Callable, Hashable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import pandas as pd

from pmmbridge.cli import names
from pmmbridge.data.table import Reader
from pmmbridge.data.variables import Kind
from pmmbridge.errors import PmmError, choose, warn
from pmmbridge.inference.formula import parse_formula, split
from pmmbridge.inference.quantities import Quantity, Vocabulary
from pmmbridge.inference.regression import FAMILIES
from pmmbridge.results.adjustment import Adjustment

_MOST_LEVELS_UNASKED = 30
_IN_PLACE_OF_DEFAULTS = {"mean", "proportion"}
_STANDARDISED = ("mean", "proportion", "ratio", "contrast")


@dataclass(frozen=True)
class Request:
    statistic: str
    """The name of the result's method."""
    subject: Any
    arguments: Mapping[str, Any] = field(default_factory=dict)
    asked: bool = True
    """False for a default, whose refusal is no error."""


def plan(given: Mapping[str, Any], reader: Reader, targets: Sequence[Hashable]) -> list[Request]:
    vocabulary = Vocabulary(reader.frame, reader.read)
    shared = scope(given, reader)
    by = shared["by"]
    if "standardize" in given:
        shared["standardize"] = _standard(vocabulary, given["standardize"])

    requests = []
    for request in _requests(given, vocabulary, [name for name in targets if name not in by]):
        if request.subject in by:
            raise PmmError(f"{request.subject!r} cannot be estimated by itself. Change --by.")
        arguments = {**shared, **request.arguments}
        if request.statistic not in _STANDARDISED:
            arguments.pop("standardize", None)
        if request.statistic == "regression":
            del arguments["by"]
        asked = request.asked or any(shared.values())
        requests.append(Request(request.statistic, request.subject, arguments, asked))
    return requests


def scope(given: Mapping[str, Any], reader: Reader) -> dict[str, Any]:
    """The domains and the subpopulation, as arguments."""
    vocabulary = Vocabulary(reader.frame, reader.read)
    by = [quantity.name for quantity in _quantities(vocabulary, given.get("by", ()), "domain")]
    if "where" not in given:
        return {"by": by}
    return {"by": by, "where": _tried(vocabulary.quantity(given["where"], "subpopulation")).name}


def _requests(
    given: Mapping[str, Any], vocabulary: Vocabulary, targets: Sequence[Hashable]
) -> Iterator[Request]:
    if not given.keys() & _IN_PLACE_OF_DEFAULTS:
        yield from _defaults(vocabulary, targets)
    for statistic in ("mean", "proportion", "total", "contrast"):
        chosen = statistic == "contrast" and "reference" in given
        arguments = {"reference": _reference(given)} if chosen else {}
        for quantity in _quantities(vocabulary, given.get(statistic, ()), "column"):
            if statistic in ("mean", "contrast"):
                _require_numbers(quantity)
            yield Request(statistic, quantity.name, arguments)
    for name, texts in _quantiles(vocabulary, given.get("quantile", ()), targets):
        yield Request("quantile", name, {"q": [*map(_share, texts)]})
    for text in given.get("ratio", ()):
        if len(sides := split(text, "/")) != 2:
            raise PmmError(f"Write a ratio as in Cost/Area or '(Gas + Oil)/Area', not {text!r}.")
        top, bottom = (_require_numbers(_tried(vocabulary.quantity(side))) for side in sides)
        yield Request("ratio", top.name, {"denominator": bottom.name})
    family = choose(given.get("family", "gaussian"), FAMILIES, "family")
    for formula in given.get("regression", ()):
        parsed = parse_formula(formula, vocabulary)
        for quantity in [parsed.response, *parsed.regressors]:
            _tried(quantity)
        if family != "binomial":
            _require_numbers(parsed.response)
        yield Request("regression", formula, {"family": family})
    for text in given.get("estimate", ()):
        yield Request("estimate", _function(text))


def _defaults(vocabulary: Vocabulary, targets: Sequence[Hashable]) -> Iterator[Request]:
    for variable in map(vocabulary.read, targets):
        if variable.kind is Kind.TIME:
            warn(f"{variable.name!r} holds dates or times, so no estimate of it is printed.")
        elif variable.is_categorical and len(variable.levels) > _MOST_LEVELS_UNASKED:
            count = len(variable.levels)
            warn(f"{variable.name!r} has {count:,} levels. --proportion would print their shares.")
        else:
            statistic = "proportion" if variable.is_categorical else "mean"
            yield Request(statistic, variable.name, asked=False)


def _quantities(vocabulary: Vocabulary, typed: Iterable[str], role: str) -> list[Quantity]:
    """Names and patterns, as for any option, or else expressions."""
    found: list[Quantity] = []
    for text in typed:
        try:
            found += map(vocabulary.quantity, names.columns(vocabulary.frame, [text], role))
        except PmmError:
            if len(parts := split(text, ",")) > 1:
                found += _quantities(vocabulary, parts, role)
            elif text.strip().strip("*?").isidentifier() and text.strip() not in vocabulary.derived:
                raise
            else:
                found.append(_tried(vocabulary.quantity(text.strip(), role)))
    return list({quantity.name: quantity for quantity in found}.values())


def _tried(quantity: Quantity) -> Quantity:
    """An expression's faults show on the table as it came."""
    if quantity.expression:
        variables = quantity.variables
        quantity.expression.evaluate(lambda name: variables[name].series(variables[name].values))
    return quantity


def _quantiles(
    vocabulary: Vocabulary, typed: names.ByColumn, targets: Sequence[Hashable]
) -> Iterable[tuple[Hashable, list[str]]]:
    wanted: dict[Hashable, list[str]] = {}
    for text, shares in map(_keyed, typed):
        if text:
            chosen = [_require_numbers(q).name for q in _quantities(vocabulary, [text], "column")]
        else:
            chosen = [name for name in targets if vocabulary.read(name).kind is Kind.NUMBER]
        if not chosen:
            raise PmmError("No target is numeric. Name the column, as in --quantile Age=0.5.")
        for name in chosen:
            wanted.setdefault(name, []).extend(shares)
    return wanted.items()


def _keyed(entry: str | tuple[str, list[str]]) -> tuple[str, list[str]]:
    if isinstance(entry, str):
        key, _, values = entry.rpartition("=")
        return key, values.split(",")
    return entry


def _standard(vocabulary: Vocabulary, typed: str | Mapping) -> Mapping:
    """From a job's table, or from text such as AgeGroup=young:0.6,old:0.4."""
    try:
        if isinstance(typed, str):
            grouping, *rest = split(typed, "=")
            pairs = (part.rpartition(":") for part in "=".join(rest).split(","))
            typed = {grouping: {label.strip(): float(size) for label, _, size in pairs}}
        ((grouping, shares),) = typed.items()
        shares = dict(shares)
    except (TypeError, ValueError):
        raise PmmError(
            "Standardise over one grouping, as in --standardize AgeGroup=young:0.6,old:0.4."
        ) from None
    return {_tried(vocabulary.quantity(grouping, "grouping")).name: shares}


def _reference(given: Mapping[str, Any]) -> str | list[str]:
    """A label for each --by. A single label may hold commas."""
    is_crossed = sum(len(split(text, ",")) for text in given["by"]) > 1
    return split(given["reference"], ",") if is_crossed else given["reference"]


def _function(text: str) -> Callable:
    path, _, name = text.rpartition(":")
    if not Path(path).is_file() or not callable(function := runpy.run_path(path).get(name)):
        raise PmmError(f"{text!r} is not a Python file and a function in it, as in mine.py:gini.")
    return function


def _share(text: str) -> float:
    try:
        if 0 <= float(text) <= 1:
            return float(text)
    except ValueError:
        pass
    raise PmmError(f"A quantile is between 0 and 1, as in 0.5 or Income=0.25,0.75, not {text!r}.")


def _require_numbers(quantity: Quantity) -> Quantity:
    if not quantity.is_numeric:
        raise PmmError(
            f"{quantity.name!r} holds {quantity.kind}, so it has no mean, quantile or regression. "
            "Use --proportion or a condition; --missing-codes can name stray words among numbers."
        )
    return quantity


def answer(result: Adjustment, requests: Sequence[Request]) -> tuple[list[dict], list[str]]:
    """A record for each estimate, and the refusals of those that were asked for."""
    records, refusals = list[dict](), list[str]()
    for request in requests:
        is_whole = request.statistic in ("regression", "estimate")
        subject = request.subject if is_whole else [request.subject]
        try:
            table = getattr(result, request.statistic)(subject, **request.arguments)
        except PmmError as error:
            name = getattr(request.subject, "__name__", request.subject)
            refusal = f"No {request.statistic} of {name!r}: {error.template}"
            (refusals.append if request.asked else warn)(refusal)
        else:
            records += _records(request, table)
    return records, refusals


def _records(request: Request, table: pd.DataFrame) -> Iterator[dict]:
    by = request.arguments.get("by", [])
    domains = dict(zip(by, table.columns[1:], strict=False))
    context = {}
    if request.statistic == "regression":
        context = {"formula": request.subject, "family": request.arguments["family"]}
    if "reference" in table.attrs:
        context["reference"] = table.attrs["reference"]
    if "standardize" in request.arguments:
        (context["standardized"],) = request.arguments["standardize"]
    for row, share in zip(table.to_dict("records"), table.attrs["nonresponse_share"], strict=True):
        record = {"statistic": request.statistic, "variable": row.pop("variable"), **context}
        if by:
            record["by"] = {name: row.pop(column) for name, column in domains.items()}
        yield record | row | {"nonresponse_share": share}
