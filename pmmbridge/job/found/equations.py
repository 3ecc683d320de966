"""Sums and products that hold exactly, or up to rounding."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import partial

import numpy as np

from pmmbridge.arrays import Floats, Ints
from pmmbridge.data.variables import Kind
from pmmbridge.job.checks.conditions import plain_number
from pmmbridge.job.found.observed import FEWEST_EXPECTED, Finding, Observed
from pmmbridge.job.found.relations import close_relations
from pmmbridge.rules.edits import Tie

_FEWEST_ROWS = 30
"""An equation among varied numbers is far harder to meet by chance than an inequality."""
_ROUNDING_IN_SDS = 0.1


def find_equations(observed: Observed) -> Iterator[Finding]:
    places = np.flatnonzero(observed.of_kind(Kind.NUMBER) & (observed.distinct > 1))
    if len(places) < 2 or not observed.wanted[places].any():
        return
    tables = [observed.sample[places]]
    if any(observed.name(place) in observed.job.universes for place in places.tolist()):
        tables.append(
            np.array([_counted(observed, p)[: tables[0].shape[1]] for p in places.tolist()])
        )
    relations = (factors for table in tables for factors in close_relations(table))
    yield from _independent(observed, places, relations, 1, partial(_sum, observed))

    places = places[(observed.ordered[places, 0] >= 0) & (observed.distinct[places] > 2)]
    if len(places) > 1 and observed.wanted[places].any():
        logs = np.log(np.where(observed.sample[places] > 0, observed.sample[places], np.nan))
        yield from _independent(
            observed, places, close_relations(logs), 2, partial(_product, observed)
        )


def _independent(
    observed: Observed,
    places: Ints,
    relations: Iterable[Floats],
    largest: int,
    checked: Callable[[list[int], Floats], Finding | None],
) -> Iterator[Finding]:
    """Those with small whole factors, the shortest first, less any that follow from others."""
    whole = set()
    for factors in relations:
        for scaled in (factors * times for times in range(1, largest + 1)):
            if np.abs(scaled - scaled.round()).max() < 0.2 and np.abs(scaled).max() < largest + 0.2:
                rounded = scaled.round()
                whole.add(tuple(rounded * np.sign(rounded[np.flatnonzero(rounded)[0]]) + 0.0))
                break
    kept: list[tuple] = []
    for own in sorted(whole, key=lambda own: (np.count_nonzero(own), own)):
        used = np.flatnonzero(own)
        if len(used) < 2 or not observed.wanted[places[used]].any():
            continue
        is_new = np.linalg.matrix_rank([*kept, own]) > len(kept)
        if is_new and (finding := checked(places[used].tolist(), np.array(own)[used])):
            kept.append(own)
            yield finding


def _counted(observed: Observed, place: int) -> Floats:
    """A question that was not asked counts as 0."""
    return np.where(_unasked(observed, place), 0, observed.answers(place))


def _unasked(observed: Observed, place: int) -> np.ndarray:
    return observed.job.unasked(observed.name(place))


def _sum(observed: Observed, places: list[int], signs: Floats) -> Finding | None:
    signs = signs if signs.sum() >= 0 else -signs
    parts, totals = (
        [p for p, s in zip(places, signs, strict=True) if s == side] for side in (1, -1)
    )
    misses = signs @ np.array([_counted(observed, place) for place in places])
    is_idle = np.all([_unasked(observed, part) for part in parts], axis=0)
    is_idle |= np.any([_unasked(observed, total) for total in totals], axis=0)
    rows = np.flatnonzero(~(np.isnan(misses) | is_idle))
    if len(rows) < _FEWEST_ROWS:
        return None
    grids = [observed.columns.grid(observed.name(place)) for place in places]
    constant = plain_number(round(float(np.median(misses[rows])), 6))
    error, units = sum(grid.error for grid in grids), sum(grid.unit for grid in grids) / 2
    rounding = _rounding(observed, places, rows, np.abs(misses[rows] - constant), error, units)
    if rounding is None:
        return None
    left = " + ".join(map(observed.text, parts))
    right = " + ".join(
        [*map(observed.text, totals), *[str(constant)] * bool(constant or not totals)]
    )
    last = totals[0] if totals else parts[-1]
    formula = left if len(totals) == 1 and not constant else None
    return _finding(observed, places, last, (left, right), rounding, len(rows), formula)


def _product(observed: Observed, places: list[int], powers: Floats) -> Finding | None:
    """One column was computed from the others and then rounded, so each is tried as that one."""
    subjects = sorted(np.flatnonzero(np.abs(powers) == 1), key=lambda s: powers.sum() * powers[s])
    tried = (_as_result(observed, places, -powers * powers[s], places[s]) for s in subjects)
    return min(filter(None, tried), key=lambda found: found[0], default=(0, None))[1]


def _as_result(
    observed: Observed, places: list[int], powers: Floats, last: int
) -> tuple[tuple, Finding] | None:
    """The equation, after a key by which the likelier of two sorts first."""
    others = [(place, int(p)) for place, p in zip(places, powers, strict=True) if place != last]
    results, grid = observed.answers(last), observed.columns.grid(observed.name(last))
    with np.errstate(all="ignore"):
        values = np.prod([observed.answers(place) ** power for place, power in others], axis=0)
        ratios = results / values
    rows, ratios = np.flatnonzero(np.isfinite(values + results)), ratios[np.isfinite(ratios)]
    if np.count_nonzero(ratios) < _FEWEST_ROWS:
        return None
    grids = [observed.columns.grid(observed.name(place)) for place in places]
    error = 10 * max(each.precision for each in grids) * grid.size
    # A file may hold a result that was rounded twice, or in some waves more than in others.
    most = 0.6 * max(each.unit for each in grids) * bool(grid.unit)
    ratio = np.median(ratios[ratios != 0])
    for digits in (1, 2, 3, 4, 6, 15):
        factor = float(f"{ratio:.{digits}g}")
        misses = np.abs(results - factor * values)[rows]
        if (rounding := _rounding(observed, [last], rows, misses, error, most)) is not None:
            formula = _formula(observed, factor, others)
            if formula == observed.text(others[0][0]):
                return None  # a copy is found as a sum
            key = rounding / np.nanstd(results), digits
            sides = observed.text(last), formula
            return key, _finding(observed, places, last, sides, rounding, len(rows), formula)
    return None


def _rounding(
    observed: Observed, places: Sequence[int], rows: Ints, misses: Floats, error: float, most: float
) -> float | None:
    """0 for an exact equation. None if rounding cannot explain its misses, or little varies."""
    columns = [np.nan_to_num(observed.answers(place)[rows]) for place in places]
    if max((column != np.median(column[:1_000])).sum() for column in columns) < FEWEST_EXPECTED:
        return None
    largest = misses.max() - error
    if largest <= 0:
        return 0.0
    if largest > min(most, _ROUNDING_IN_SDS * min(column.std() for column in columns)):
        return None
    digit = 10 ** np.floor(np.log10(largest))
    return min(float(f"{np.ceil(largest / digit) * digit:.1g}"), most)


def _formula(observed: Observed, factor: float, powers: Sequence[tuple[int, int]]) -> str:
    terms = [(p > 0, observed.text(place) + " ** 2" * (abs(p) == 2)) for place, p in powers]
    above = [str(plain_number(factor))] * (factor != 1) + [text for is_up, text in terms if is_up]
    return " / ".join([" * ".join(above) or "1", *(text for is_up, text in terms if not is_up)])


def _finding(
    observed: Observed,
    places: Sequence[int],
    last: int,
    sides: tuple[str, str],
    rounding: float,
    rows: int,
    formula: str | None,
) -> Finding:
    left, right = sides
    subtracted = f"({right})" if " + " in right else right
    text = (
        f"abs({left} - {subtracted}) <= {plain_number(rounding)}"
        if rounding
        else f"{left} == {right}"
    )
    tie = Tie(tuple(observed.name(place) for place in places if place != last), observed.name(last))
    return observed.finding(text, rows, places, tie=tie, formula=formula)
