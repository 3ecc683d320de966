"""Who was asked each target, and the order in which that lets them be filled."""

from collections.abc import Hashable, Mapping, Sequence

import pandas as pd

from pmmbridge.columns import find_column, find_columns
from pmmbridge.errors import PmmError, argument
from pmmbridge.job.formulas import needs_first, sources
from pmmbridge.rules.derived import Derived
from pmmbridge.rules.expression import Expression


def read_universes(frame: pd.DataFrame, universe: object) -> dict[Hashable, Expression]:
    if not isinstance(universe, Mapping | None):
        example = argument("universe", {"Job": "Age >= 16"})
        raise PmmError(f"A universe maps each target to its condition, as in {example}.")
    texts = {
        find_column(frame, label, "column with a universe"): text
        for label, text in (universe or {}).items()
    }
    return {name: Expression(text, f"universe of {name!r}") for name, text in texts.items()}


def filters_of(
    frame: pd.DataFrame,
    universes: Mapping[Hashable, Expression],
    formulas: Mapping[Hashable, Derived],
) -> dict[Hashable, list[Hashable]]:
    """The other columns in each universe, and any that those are derived from."""
    filters = {}
    for name, universe in universes.items():
        used = [o for o in find_columns(frame, universe.names, "universe column") if o != name]
        filters[name] = used + [source for other in used for source in sources(formulas, other)]
    return filters


def filters_first(
    targets: Sequence[Hashable], filters: Mapping[Hashable, Sequence[Hashable]]
) -> list[Hashable]:
    needs = {name: filters.get(name, ()) for name in targets}
    return needs_first(needs, "The universes of {} depend on each other.")
