"""The rules that a caller states, checked and resolved against the table."""

from collections.abc import Hashable, Mapping, Sequence
from dataclasses import dataclass, field

import pandas as pd

from pmmbridge.columns import as_list, find_column, find_columns
from pmmbridge.errors import PmmError, argument
from pmmbridge.rules.edits import Edit


@dataclass(frozen=True, eq=False)
class Stated:
    edits: Sequence[Edit] = ()
    together: Sequence[Sequence[Hashable]] = ()
    constant_within: Mapping[Hashable, Hashable] = field(default_factory=dict)
    finds_edits: bool = False


def stated_rules(
    frame: pd.DataFrame,
    targets: Sequence[Hashable],
    edits: object,
    together: object,
    constant_within: object,
    find_edits: object,
) -> Stated:
    if isinstance(edits, Mapping) or not all(isinstance(text, str) for text in as_list(edits)):
        raise PmmError(f"Edits are conditions, as in {argument('edits', ['Onset <= Age'])}.")
    if find_edits not in (True, False):
        raise PmmError(f"{argument('find_edits')} must be true or false, not {find_edits!r}.")
    groups = group_columns(frame, constant_within)
    blocks = _blocks(frame, together)
    uses = {"constant_within": list(groups), "together": [name for b in blocks for name in b]}
    for use, names in uses.items():
        for name in names:
            if name not in targets and frame[name].isna().any():
                raise PmmError(
                    f"{name!r} is in {argument(use)} but is not a target. "
                    f"Add it to {argument('targets')}.",
                    name,
                )
    return Stated(
        [Edit(text) for text in dict.fromkeys(text.strip() for text in as_list(edits))],
        [[name for name in block if name in targets] for block in blocks],
        groups,
        bool(find_edits),
    )


def group_columns(frame: pd.DataFrame, constant_within: object) -> dict[Hashable, Hashable]:
    if not isinstance(constant_within, Mapping | None):
        example = argument("constant_within", {"Rent": "Household"})
        raise PmmError(f"Map each target to the column that names its group, as in {example}.")
    return {
        find_column(frame, name, "column that is constant"): find_column(frame, group, "group")
        for name, group in (constant_within or {}).items()
    }


def _blocks(frame: pd.DataFrame, together: object) -> list[list[Hashable]]:
    """A plain list of names is one block."""
    given = as_list(together)
    is_flat = given and all(isinstance(item, str) for item in given)
    blocks = [find_columns(frame, b, "column of a block") for b in ([given] if is_flat else given)]
    names = [name for block in blocks for name in block]
    if any(len(block) < 2 for block in blocks):
        example = argument("together", [["Poverty", "Income"]])
        raise PmmError(f"A block has two or more columns, as in {example}.")
    if twice := [name for name in names if names.count(name) > 1]:
        raise PmmError(
            f"{twice[0]!r} is in two blocks of {argument('together')}. Make them one.", twice[0]
        )
    return blocks
