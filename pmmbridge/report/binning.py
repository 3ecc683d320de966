"""Rows into bins, each of which holds enough rows that it gives nobody away."""

from collections.abc import Mapping

import numpy as np

from pmmbridge.arrays import Floats, Ints
from pmmbridge.report.data import FEWEST, Histogram, Levels, Patterns

Groups = Mapping[str, tuple[Floats, Floats]]
"""For each group, its values and their weights."""

MOST_LEVELS = 12
_BINS = (4, 30)
_MOST_PATTERNS = 10
_TAIL = 0.005


def common_levels(values: Floats) -> Floats:
    """The commonest values, among those that enough rows share."""
    levels, counts = np.unique(values, return_counts=True)
    return levels[_commonest(counts, MOST_LEVELS)]


def levels(title: str, labels: Mapping[float, str], groups: Groups) -> Levels:
    """The shares of the labelled values, with all the others pooled."""
    series = {
        name: [float(w[values == level].sum() / w.sum()) for level in labels]
        for name, (values, w) in groups.items()
    }
    if all(np.isin(values, list(labels)).all() for values, _ in groups.values()):
        return Levels(title, list(labels.values()), series)
    series = {name: [*shares, max(1 - sum(shares), 0)] for name, shares in series.items()}
    return Levels(title, [*labels.values(), "(all others)"], series)


def histogram(title: str, axis: str, people: Floats, groups: Groups) -> Histogram | None:
    """Bins with round edges, which each hold at least `FEWEST` of `people`; None if too few."""
    if len(people) < 2 * FEWEST:
        return None
    ordered = np.sort(people)
    smallest = min(len(x) for x, _ in groups.values())
    grid, step = _round_grid(ordered, int(np.clip(1.5 * np.sqrt(smallest), *_BINS)))
    cuts, taken = [], 0
    for cut, below in zip(grid, np.searchsorted(ordered, grid), strict=True):
        if min(below - taken, len(ordered) - below) >= FEWEST:
            cuts.append(cut)
            taken = below
    # The outer edges are only where the drawing stops: they say nothing of the extremes.
    edges = [grid[0] - step, *cuts, grid[-1] + step]
    series = {
        name: (np.bincount(np.searchsorted(cuts, x, "right"), w, len(cuts) + 1) / w.sum()).tolist()
        for name, (x, w) in groups.items()
    }
    return Histogram(title, axis, [float(edge) for edge in edges], series)


def date_ticks(first: float, last: float, epoch: np.datetime64) -> dict[float, str]:
    """A few whole years, months, days or hours between two numbers of days since `epoch`."""
    start, end = (epoch + np.timedelta64(round(days * 86_400), "s") for days in (first, last))
    for unit in "YMDhs":
        span = np.arange(start.astype(f"M8[{unit}]") + 1, end.astype(f"M8[{unit}]") + 1)
        if len(span) >= 3:
            break
    ticks = span[:: max(-(-len(span) // (5 if unit == "Y" else 3)), 1)]
    days = (ticks.astype("M8[s]") - epoch) / np.timedelta64(1, "D")
    texts = np.datetime_as_string(ticks.astype("M8[m]") if unit == "h" else ticks)
    return {float(day): text.replace("T", "\n") for day, text in zip(days, texts, strict=True)}


def patterns(title: str, states: Mapping[str, Ints]) -> Patterns:
    table = np.column_stack(list(states.values())).astype(np.uint8)
    rows = np.ascontiguousarray(table).view(f"V{table.shape[1]}").ravel()
    _, first, counts = np.unique(rows, return_index=True, return_counts=True)
    shown = _commonest(counts, _MOST_PATTERNS)
    series = dict(zip(states, table[first[shown]].T.tolist(), strict=True))
    return Patterns(title, counts[shown].tolist(), series, int(len(table) - counts[shown].sum()))


def _commonest(counts: Ints, limit: int) -> Ints:
    places = np.argsort(-counts, kind="stable")[:limit]
    return places[counts[places] >= FEWEST]


def _round_grid(ordered: Floats, bins: int) -> tuple[Floats, float]:
    """Multiples of a round step, across all but the tails."""
    tail = max(FEWEST - 1, int(_TAIL * len(ordered)))
    low, high = ordered[tail], ordered[-1 - tail]
    span = max(high - low, np.ptp(np.quantile(ordered, [0.25, 0.75]))) or max(abs(low), 1)
    least = max(span / bins, 1 if (ordered % 1 == 0).all() else 0, abs(high) * 1e-12)
    power = 10 ** np.floor(np.log10(least))
    step = next(power * factor for factor in (1, 2, 5, 10, 20) if power * factor >= least)
    first = np.floor(low / step) + 1
    # A hair below each multiple, so that 0.3 falls above the edge 3 * 0.1.
    return (np.arange(first, max(np.floor(high / step), first) + 1) - 1e-9) * step, float(step)
