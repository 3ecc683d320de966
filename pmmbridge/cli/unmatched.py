"""Rows that a joined file lacks. They may be nonrespondents, or people who were never asked."""

from collections.abc import Hashable, Iterable, Iterator, Sequence

from pmmbridge.cli.options import Given
from pmmbridge.cli.tables import Unmatched
from pmmbridge.errors import PmmError, argument, some
from pmmbridge.job.checks.conditions import all_of, column_text


def universes(
    files: Iterable[Unmatched], targets: Sequence[Hashable], call: Given
) -> dict[Hashable, str]:
    """The call's own, narrowed to the rows that are not skipped."""
    rules = dict(call["universe"])
    modelled = [name for name in targets if name not in call.get("derived", ())]
    for file in (file for file in files if file.flag is not None):
        for name in file.among(modelled):
            own = [rules[name]] if name in rules else []
            rules[name] = all_of([*own, f"{column_text(file.flag)} == 1"])
    return rules


def in_doubt(
    files: Iterable[Unmatched], filled: Iterable[Hashable], given: Given, call: Given
) -> Iterator[tuple[Unmatched, list[Hashable]]]:
    """Each file with the columns to fill for which nothing says who was asked."""
    settled = {*call.get("universe", ()), *call.get("derived", ())}
    unsettled = set() if "unmatched" in given else set(filled) - settled
    return ((file, names) for file in files if (names := file.among(unsettled)))


def refuse(doubts: Iterable[tuple[Unmatched, list[Hashable]]]) -> None:
    for file, names in doubts:
        raise PmmError(
            f"{file}, so they lack {some([repr(name) for name in names])}. If they were never "
            f"asked, give {argument('unmatched', 'skip')} or a {argument('universe')}. If they "
            f"did not respond, give {argument('unmatched', 'fill')}.",
            names[0],
        )
