"""The validation, sensitivity analyses and explanations that a job asks for."""

from collections.abc import Hashable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import pandas as pd

from pmmbridge.cli import names, questions
from pmmbridge.cli.options import Given
from pmmbridge.cli.printing import Titled
from pmmbridge.data.table import Reader
from pmmbridge.errors import PmmError, some
from pmmbridge.evidence.validation import HIDE, check_share
from pmmbridge.report.numbers import level_text
from pmmbridge.results.imputation import Imputation


@dataclass(frozen=True)
class Wanted:
    hide: float | None
    shifts: Mapping[Hashable, list[float]]
    cells: Sequence[tuple[Hashable, Hashable]]
    """Each one's row and column."""
    spellings: Mapping[Hashable, str]
    """Each row's label, as it is typed."""
    arguments: Mapping[str, Any]
    """Those that all the sensitivity analyses share."""


def plan(given: Given, reader: Reader, id: object, targets: Sequence) -> Wanted:
    """Checked before the long work."""
    frame = reader.frame
    shifts = _shifts(given, frame, targets)
    rows = _by_target("explain", given.get("explain", ()), frame, targets)
    if given.get("explain") and not (rows and all(rows.values())):
        raise PmmError("Name a column and a row's id or number, as in --explain Income=64494.")
    labels = _spellings(frame, id) if rows else {}
    if unknown := [repr(text) for texts in rows.values() for text in texts if text not in labels]:
        raise PmmError(f"No row is called {some(unknown)}. Some are {some(labels, 3)}.")
    further = {key: given.get(f"sensitivity_{key}") for key in ("plot", "of")}
    further["overwrite"] = given.get("overwrite", False)
    return Wanted(
        check_share(given.get("hide", HIDE)) if given.get("validate", "hide" in given) else None,
        shifts,
        [(labels[text], name) for name, texts in rows.items() for text in texts],
        {label: text for text, label in labels.items()},
        questions.scope(given, reader) | further if shifts else {},
    )


def _shifts(given: Given, frame: pd.DataFrame, targets: Sequence) -> dict[Hashable, list[float]]:
    """A target that is named alone gets none, which means the default ones."""
    typed = [
        f"{entry}=" if isinstance(entry, str) and "=" not in entry else entry
        for entry in given.get("sensitivity", ())
    ]
    found = _by_target("sensitivity", typed, frame, targets)
    try:
        shifts = {name: [*map(float, texts)] for name, texts in found.items()}
    except ValueError:
        raise PmmError("Give shifts as numbers, as in --sensitivity Income=-500,0,500.") from None
    if given.keys() & {"sensitivity_plot", "sensitivity_of"} and len(shifts) != 1:
        raise PmmError("--sensitivity-plot and --sensitivity-of go with one --sensitivity.")
    return shifts


def _by_target(
    option: str, typed: names.ByColumn, frame: pd.DataFrame, targets: Sequence
) -> dict[Hashable, list[str]]:
    found = names.lists_by_column(frame, typed, [], "target")
    if strays := [repr(name) for name in found if name not in targets]:
        raise PmmError(f"--{option} needs a target, and {some(strays)} is not one.")
    return found


def _spellings(frame: pd.DataFrame, id: object) -> dict[str, Hashable]:
    """As in a written file: a row's id or, with none, its number from 1."""
    if id is None:
        labels = frame.index if frame.index.is_unique else range(len(frame))
        return {str(number): label for number, label in enumerate(labels, 1)}
    (column,) = names.columns(frame, [str(id)], "id")
    return {level_text(label): label for label in frame[column].tolist()}


def validation(result: Imputation, wanted: Wanted) -> Iterator[Titled]:
    if wanted.hide is not None:
        yield "validation", "Validation", result.validate(wanted.hide)


def others(result: Imputation, wanted: Wanted) -> Iterator[Titled]:
    for name, shifts in wanted.shifts.items():
        table = result.sensitivity(name, shifts or None, **wanted.arguments)
        yield "sensitivity", f"Sensitivity, with shifts in {table.attrs['unit']}", table
    for label, name in wanted.cells:
        table, row = result.explain(label, name), wanted.spellings[label]
        title = f"Pool for {name} in row {row}, whose score is {table.attrs['score']:.6g}"
        title += f". The value was {table.attrs['how']}"
        title += "".join(f"\nBound by {edit}" for edit in table.attrs["edits"])
        table["donor"] = [wanted.spellings.get(donor) for donor in table["donor"]]
        table["how"], table["edits"] = table.attrs["how"], [table.attrs["edits"]] * len(table)
        table.insert(0, "recipient", row)
        table.insert(0, "variable", name)
        yield "explanations", title, table
