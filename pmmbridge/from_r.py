"""The Python half of the R package in r_package/.

Tables cross in R's own serialisation, so they have the types that an .rds file would give them.
"""

import re
import warnings
from collections.abc import Callable, Mapping
from dataclasses import asdict
from io import BytesIO
from typing import Any

import numpy as np
import pandas as pd

from pmmbridge.arrays import Floats
from pmmbridge.design import Design
from pmmbridge.errors import PmmError, PmmWarning, Wording
from pmmbridge.io.losses import Losses
from pmmbridge.io.origin import ORIGIN
from pmmbridge.io.r.parse import parse
from pmmbridge.io.r.read import to_frame
from pmmbridge.io.r.serialise import HEADER
from pmmbridge.io.r.write import serialised

_RENAMED = {
    "lonely_psu": "option survey.lonely.psu",
    "design.method": "type",
    "df": "degf",
    "psu": "svydesign's ids",
    "q": "probs",
}
_PLAIN_NAME = re.compile(
    r"(?!(if|else|repeat|while|function|for|in|next|break|TRUE|FALSE|NULL|Inf|NaN|NA)$)[A-Za-z][\w.]*"
)
_IN_THE_COLUMNS = (ORIGIN, "variable_labels", "value_labels")


class InR(Wording):
    def argument(self, name: str, *value: object) -> str:
        if name == "psu" and value:
            return f"a svydesign with ids = ~{_as_name(str(value[0]))}"
        name = _RENAMED.get(name) or super().argument(name)
        return f"{name} = {_as_code(value[0])}" if value else name

    def example(self, ours: str, in_r: str) -> str:
        return in_r

    def row(self, label: object) -> object:
        return label + 1 if isinstance(label, int) else label


def call(owner: object, name: str, values: list, options: dict | list) -> dict[str, Any]:
    """A function's or an attribute's value, or its refusal, with its warnings in R's terms."""
    wording, outcome = InR(), dict[str, Any]()
    with warnings.catch_warnings(record=True) as caught, wording.in_use():
        warnings.simplefilter("always", PmmWarning)
        try:
            found = getattr(owner, name)
            if callable(found):
                named = _from_r(dict(options))
                if "design" in named:
                    named["design"] = Design(**named["design"])
                found = found(*_from_r(values), **named)
            outcome["value"] = _for_r(found)
        except PmmError as error:
            outcome["refusal"] = {
                "message": wording.word(error.template),
                "argument": error.argument,
                "column": error.column,
                "rows": [wording.row(label) for label in pd.Index(error.rows).tolist()],
            }
    said = (getattr(each.message, "template", str(each.message)) for each in caught)
    return outcome | {"warnings": list(dict.fromkeys(map(wording.word, said)))}


def filled(result: Any, file: int) -> pd.DataFrame:
    """The columns in which a completed file differs from the input. R has the others already."""
    given = result._run.job.table.frame
    frame = result.datasets[file - 1] if file > 1 else result.data
    return frame[[name for name, column in frame.items() if not column.equals(given.get(name))]]


def release(result: Any, layout: str, m: int | None = None) -> dict[str, Any]:
    """What `result.release` would write, with no file between."""
    from pmmbridge.results.release import released

    made = released(result._run, layout, m)
    names = list(made.design.replicates or ()) if layout == "replicates" else []
    return {
        "table": made.table.drop(columns=names),
        "replicates": made.table[names].to_numpy(float),
        "design": made.design,
        "keys": made.keys,
        "flags": list(made.flags.values()),
    }


def estimate(result: Any, function: Callable, name: str, **options: Any) -> pd.DataFrame:
    """`result.estimate` for an R function. A table crosses once for all of its replicates."""
    sent: dict[int, pd.DataFrame] = {}

    def statistic(table: pd.DataFrame, weights: Floats) -> Any:
        domain = table.index[0]
        is_new = not table.equals(sent.get(domain))
        sent[domain] = table
        value = function(str(domain), _serialised(table) if is_new else None, weights)
        return pd.Series(value) if isinstance(value, dict) else value

    statistic.__name__ = name
    return result.estimate(statistic, **options)


def png(figure: Any, width: float) -> bytearray:
    """A figure, `width` pixels wide."""
    image = BytesIO()
    figure.savefig(image, format="png", dpi=width / figure.get_figwidth())
    return bytearray(image.getvalue())


def _from_r(value: Any) -> Any:
    match value:
        case bytearray():
            return to_frame(parse(bytes(value), None)[None])
        case dict():
            return {key: _from_r(item) for key, item in value.items()}
        case list():
            return [_from_r(item) for item in value]
        case float() if value.is_integer():  # R writes m = 5 as a double
            return int(value)
    return value


def _for_r(value: Any) -> Any:
    match value:
        case pd.DataFrame():
            about = {key: item for key, item in value.attrs.items() if key not in _IN_THE_COLUMNS}
            if "covariance" in about:
                about["covariance"] = np.array(about["covariance"])
            return {".Data": _serialised(value), **_for_r(about)}
        case Design():
            return _for_r(asdict(value))
        case Mapping():
            entries = {key: _for_r(item) for key, item in value.items()}
            evidence = getattr(value, "evidence", None)
            return entries if evidence is None else entries | {"evidence": _in_code(evidence)}
        case list() | tuple():
            return [_for_r(item) for item in value]
    return value


def _serialised(frame: pd.DataFrame) -> bytearray:
    return bytearray().join([HEADER, *serialised(frame, Losses())])


def _in_code(evidence: pd.DataFrame) -> Any:
    return _for_r(evidence.assign(value=evidence["value"].map(_as_code)))


def _as_code(value: object) -> str:
    """A value as it is typed in R."""
    match value:
        case dict():
            entries = (f"{_as_name(str(key))} = {_as_code(item)}" for key, item in value.items())
            return f"list({', '.join(entries)})"
        case [item] if not isinstance(item, list):
            return _as_code(item)
        case list():
            is_vector = {isinstance(item, str) for item in value} in ({True}, {False})
            is_vector &= not any(isinstance(item, list) for item in value)
            return f"{'c' if is_vector else 'list'}({', '.join(map(_as_code, value))})"
        case str():
            return _quoted(value, '"')
        case bool():
            return str(value).upper()
    return "NULL" if value is None else str(value)


def _as_name(name: str) -> str:
    return name if _PLAIN_NAME.fullmatch(name) else _quoted(name, "`")


def _quoted(text: str, mark: str) -> str:
    return mark + text.replace("\\", "\\\\").replace(mark, "\\" + mark) + mark
