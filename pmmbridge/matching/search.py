"""The sorted search for the donors nearest in score."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from pmmbridge.arrays import Floats, Ints, runs


@dataclass(frozen=True, eq=False)
class Nearest:
    """Each recipient's groups of equally scored donors, laid end to end."""

    groups: Ints
    sizes: Ints

    @cached_property
    def starts(self) -> Ints:
        return np.cumsum(self.sizes) - self.sizes

    def each(self, per_recipient: np.ndarray) -> np.ndarray:
        """A recipient's value, once for every group in its pool."""
        return per_recipient.repeat(self.sizes, axis=0)

    def reduce(self, operation: np.ufunc, per_group: np.ndarray) -> np.ndarray:
        return operation.reduceat(per_group, self.starts, axis=0)


def nearest_on_line(
    levels: Floats, counts: Ints, scores: Floats, donors: int, slack: float = 0.0
) -> Nearest:
    """The nearest `donors` donors to each score, and all within `slack` of tying with the last.

    `levels` are the donors' distinct scores in ascending order, and `counts` their numbers.
    """
    padded = np.concatenate([[-np.inf], levels, [np.inf]])
    counts = np.concatenate([[0], counts, [0]])
    above = np.searchsorted(padded, scores)
    below = above - 1
    lacking = np.full(len(scores), min(donors, int(counts.sum())))
    radius = np.zeros(len(scores))
    while (short := lacking > 0).any():
        down, up = scores - padded[below], padded[above] - scores
        downward = down <= up
        radius = np.where(short, np.minimum(down, up), radius)
        lacking -= counts[np.where(downward, below, above)]
        below -= short & downward
        above += short & ~downward

    radius += slack
    for edge, step in ((below, -1), (above, 1)):
        tied = np.flatnonzero(np.abs(padded[edge] - scores) <= radius)
        while len(tied):
            edge[tied] += step
            tied = tied[np.abs(padded[edge[tied]] - scores[tied]) <= radius[tied]]

    sizes = above - below - 1
    return Nearest(runs(below, sizes), sizes)
