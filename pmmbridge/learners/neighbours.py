"""One neighbour search that serves every Minkowski power from 1 to 2."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
from scipy.spatial import KDTree

from pmmbridge.arrays import Floats, Ints, copy_numbers

_BLOCK_CELLS = 2_000_000


@dataclass(frozen=True, eq=False)
class Shortlist:
    """For some queries, the training rows that could be among their nearest."""

    queries: Ints
    rows: Ints
    """By query, in order of Euclidean distance."""
    euclidean: Floats
    gaps: Floats
    """Absolute differences, by column, query and row."""

    def nearest(self, count: int, power: float) -> tuple[Ints, Floats]:
        """The `count` nearest rows and their distances. The lowest row wins a tie."""
        powered = np.empty(self.rows.shape)
        powered[:, :count] = _column_sum(self.gaps[:, :, :count] ** power)
        # No Minkowski distance is below the Euclidean one, so only rows this close can get in.
        radius = powered[:, :count].max(axis=1) ** (1 / power) * (1 + 1e-9)
        close = self.euclidean <= radius[:, None]
        width = max(int(close.sum(axis=1).max()), count)
        powered, close = powered[:, :width], close[:, count:width]
        powered[:, count:] = np.inf
        powered[:, count:][close] = _column_sum(self.gaps[:, :, count:width][:, close] ** power)
        order = np.lexsort((self.rows[:, :width], powered))[:, :count]
        query = np.arange(len(order))[:, None]
        return self.rows[query, order], powered[query, order] ** (1 / power)


def shortlists(train: Floats, queries: Floats, count: int) -> Iterator[Shortlist]:
    """Shortlists that cover every query's `count` nearest rows, in blocks of bounded size."""
    usable = np.flatnonzero(copy_numbers(train) < count)  # later copies lose every tie
    tree = KDTree(train[usable])
    pending, width = np.arange(len(queries)), 10 * count
    while len(pending):
        width = min(width, len(usable))
        blocks = -(-len(pending) * width * train.shape[1] // _BLOCK_CELLS)
        unsettled = []
        for block in np.array_split(pending, min(blocks, len(pending))):
            euclidean, found = tree.query(queries[block], k=np.arange(1, width + 1))
            rows = usable[found]
            gaps = np.abs(train.T[:, rows] - queries.T[:, block, None])
            # No Minkowski distance is above the Manhattan one.
            radius = np.partition(gaps.sum(axis=0), count - 1)[:, count - 1] * (1 + 1e-9)
            settled = (euclidean[:, -1] > radius) | (width == len(usable))
            unsettled.append(block[~settled])
            if settled.any():
                gaps = np.ascontiguousarray(gaps[:, settled])
                yield Shortlist(block[settled], rows[settled], euclidean[settled], gaps)
        pending, width = np.concatenate(unsettled), 3 * width


def _column_sum(terms: Floats) -> Floats:
    """Add in column order, as R does; NumPy may add pairwise."""
    total = terms[0].copy()
    for term in terms[1:]:
        total += term
    return total
