"""Fractional matching: each recipient is shared among a pool of donors."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy import sparse

from pmmbridge.arrays import Bools, Floats, Ints, distinct_rows
from pmmbridge.matching.search import Pools, nearest_in_space, nearest_on_line
from pmmbridge.matching.tilt import tilted_fractions

_OUTERMOST, _INWARD, _SHIFT = 3, 0.5, 1.5


@dataclass(frozen=True, eq=False)
class Matching:
    """Donor j's fraction of recipient i is `(pools @ groups)[i, j]`.

    The product is never formed: donors with equal scores are one group, so that ties cost nothing.
    """

    pools: sparse.csr_array
    groups: sparse.csr_array

    def average(self, values: Floats) -> Floats:
        """Each recipient's average of its donors' values; 0 for other rows."""
        return self.pools @ (self.groups @ values)

    def load(self, amounts: Floats) -> Floats:
        """The recipients' amounts, handed to their donors."""
        return self.groups.T @ (self.pools.T @ amounts)

    def own_fractions(self) -> Floats:
        """Each row's fraction of itself, where donors are recipients too."""
        return self.pools.multiply(self.groups.T).sum(axis=1)

    def draw(self, recipients: Ints, uniforms: Floats) -> Ints:
        """One donor for each recipient, from two rows of uniforms."""
        group = _invert(self.pools, self._running[0], recipients, uniforms[0])
        return _invert(self.groups, self._running[1], group, uniforms[1])

    @cached_property
    def _running(self) -> list[Floats]:
        return [np.append(0, np.cumsum(table.data)) for table in (self.pools, self.groups)]


def joined(parts: Sequence[Matching]) -> Matching:
    """One matching from several that serve different recipients."""
    if len(parts) == 1:
        return parts[0]
    pools = sparse.hstack([part.pools for part in parts], format="csr")
    return Matching(pools, sparse.vstack([part.groups for part in parts], format="csr"))


def match_in_cells(cells: Ints, w: Floats, donors: Bools, recipients: Bools) -> Matching:
    """Share each recipient among all its cell's donors, by weight. Every cell must have one."""
    rows, count = np.flatnonzero(recipients), int(cells.max()) + 1
    pools = sparse.csr_array((np.ones(len(rows)), (rows, cells[rows])), (len(w), count))
    return Matching(pools, _groups(np.flatnonzero(donors), cells[donors], w, count))


def match_on_scores(
    scores: Floats,
    classes: Ints,
    w: Floats,
    donors: Bools,
    recipients: Bools,
    size: int,
    tilt: bool,
    noise: float = 0.0,
) -> Matching:
    """Share each recipient among the `size` donors of its class that are nearest in score.

    `noise` is the residual standard deviation, on whose scale a recipient may aim off its score.
    """
    givers, takers = np.flatnonzero(donors), np.flatnonzero(recipients)
    first, group = distinct_rows(np.column_stack([classes[givers], scores[givers]]))
    order = np.lexsort((scores[givers[first], 0], classes[givers[first]]))
    leaders, group = givers[first[order]], np.argsort(order)[group]
    points, counts, masses = scores[leaders], np.bincount(group), np.bincount(group, w[givers])

    takers = takers[np.argsort(classes[takers], kind="stable")]
    present, starts = np.unique(classes[takers], return_index=True)
    lows, highs = (np.searchsorted(classes[leaders], present, side) for side in ("left", "right"))
    aims = scores.copy()
    found, sizes = [np.empty(0, int)], [np.empty(0, int)]
    for rows, low, high in zip(np.split(takers, starts[1:]), lows, highs, strict=False):
        if scores.shape[1] == 1:
            offered = points[low:high, 0].repeat(np.minimum(counts[low:high], _OUTERMOST))
            aims[rows, 0] = _aims(scores[rows, 0], w[rows], offered, noise)
            pools = nearest_on_line(points[low:high, 0], counts[low:high], aims[rows, 0], size)
        else:
            pools = nearest_in_space(points[low:high], counts[low:high], scores[rows], size)
        found.append(pools.groups + low)
        sizes.append(pools.sizes)
    pools = Pools(np.concatenate(found), np.concatenate(sizes))

    fractions: Floats = masses[pools.groups]
    if tilt:
        offsets = points[pools.groups] - pools.each(aims[takers])
        fractions = tilted_fractions(pools, offsets, fractions)
    else:
        fractions /= pools.each(pools.reduce(np.add, fractions))
    table = sparse.csr_array((fractions, (pools.each(takers), pools.groups)), (len(w), len(points)))
    table.eliminate_zeros()
    return Matching(table, _groups(givers, group, w, len(points)))


def _aims(scores: Floats, w: Floats, offered: Floats, noise: float) -> Floats:
    """The mean score that each recipient's donors should have: its own, but for the extremes.

    Recipients at or beyond the last donor would all take that one value. They aim a little inside
    instead, and the others share what is then missing, so that the total score is kept. Both
    moves are bounded, so that no statistic shifts by much of its standard error.
    """
    if not noise:
        return scores
    low = min(offered[:_OUTERMOST].mean(), offered[0] + _INWARD * noise)
    high = max(offered[-_OUTERMOST:].mean(), offered[-1] - _INWARD * noise, low)
    shortfalls = scores - np.clip(scores, low, high)
    movable, limit = w @ (shortfalls == 0), _SHIFT * noise / np.sqrt(len(scores))
    shift = np.clip(w @ shortfalls / movable, -limit, limit) if movable else 0.0
    return np.clip(scores + shift, low, high)


def _groups(donors: Ints, group: Ints, w: Floats, count: int) -> sparse.csr_array:
    shares = w[donors] / np.bincount(group, w[donors], count)[group]
    return sparse.csr_array((shares, (group, donors)), (count, len(w)))


def _invert(table: sparse.csr_array, running: Floats, rows: Ints, uniforms: Floats) -> Ints:
    """A column of each row of `table`, with the probabilities that the row holds."""
    starts, ends = table.indptr[rows], table.indptr[rows + 1]
    places = np.searchsorted(running, running[starts] + uniforms, side="right") - 1
    return table.indices[np.clip(places, starts, ends - 1)]
