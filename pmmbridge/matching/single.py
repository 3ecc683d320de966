"""One donor for each recipient, where the lowest row wins a tie."""

from dataclasses import dataclass

import numpy as np

from pmmbridge.arrays import Floats, Ints
from pmmbridge.matching.search import nearest_on_line


@dataclass(frozen=True, eq=False)
class Match:
    donors: Ints
    lowest: Floats
    """The least value among the donors that tied, or tied but for rounding."""
    highest: Floats


def match_lowest_row(donor_scores: Floats, donor_values: Floats, scores: Floats) -> Match:
    """For each score, the donor whose score is nearest."""
    order = np.argsort(donor_scores, kind="stable")
    ranked, values = donor_scores[order], donor_values[order]
    bounds = np.flatnonzero(np.concatenate([[True], ranked[1:] != ranked[:-1], [True]]))
    firsts = bounds[:-1]
    rounding = 1e-14 * max(abs(ranked[0]), abs(ranked[-1]))
    pools = nearest_on_line(ranked[firsts], np.diff(bounds), scores, 1, rounding)

    rows = order[firsts[pools.groups]]
    distance = np.abs(donor_scores[rows] - pools.each(scores))
    nearest = distance == pools.each(pools.reduce(np.minimum, distance))
    lowest, highest = (
        pools.reduce(extreme, extreme.reduceat(values, firsts)[pools.groups])
        for extreme in (np.minimum, np.maximum)
    )
    return Match(pools.reduce(np.minimum, np.where(nearest, rows, len(order))), lowest, highest)
