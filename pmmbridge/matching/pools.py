"""Each recipient's pool of donors, and the chance of each.

1. The pool is the donors of the recipient's cell that are nearest in score.
2. A donor's chance follows its weight, and falls once it is further off than the residual noise.
3. The chances are tilted until the pool's mean value has moved by what its mean score lacks. So a
   recipient beyond every donor still gets the expected value, and always a real one.

Step 3 is the bias correction of Abadie and Imbens (2011), made by exponential tilting.
"""

from dataclasses import dataclass
from functools import cached_property
from itertools import pairwise

import numpy as np

from pmmbridge.arrays import Floats, Ints

NEIGHBOURS = 20
_TILTS = 8


@dataclass(frozen=True, eq=False)
class Options:
    """A column for each recipient: its possible donors, in order of value, and their chances."""

    donors: Ints
    chances: Floats

    @cached_property
    def _running(self) -> Floats:
        running = self.chances.copy()
        for above, row in pairwise(running):  # many times as fast as cumsum down the columns
            row += above
        return running

    def draw(self, uniforms: Floats) -> Ints:
        """A donor for each recipient. A higher uniform never gives a lower value."""
        places = (self._running[:-1] <= uniforms * self._running[-1]).sum(axis=0)
        return self.donors[places, np.arange(len(places))]


class Pools:
    """Donors, sorted by cell and score so that a pool is a window."""

    def __init__(
        self, donors: Ints, scores: Floats, values: Floats, w: Floats, cells: Ints, noise: float
    ) -> None:
        """`donors` are rows, in order of value. The other arrays hold every row.

        With a `noise` of 0, only the nearest score counts, and nothing is tilted.
        """
        own = scores[donors]
        row_bits = len(scores).bit_length()
        self._bits = min(62 - row_bits - int(cells.max() + 1).bit_length(), 36)
        self._low, self._range, self.noise = own.min(), np.ptp(own) or 1.0, noise
        # One sort of whole numbers, in which the row settles a tie and its value has no say.
        packed = np.sort(self._keys(own, cells[donors]) << row_bits | donors)
        self.keys, self.rows = packed >> row_bits, packed & ((1 << row_bits) - 1)
        rank = np.empty(len(scores), int)
        rank[donors] = np.arange(len(donors))
        self._by_value = rank[self.rows] << 32 | np.arange(len(donors))
        # Side by side, because fetching a donor from memory takes longer than all its arithmetic.
        self._facts = np.column_stack([scores, values, w]).take(self.rows, axis=0)
        self._known_middles: dict[int, Ints] = {}

    def options(
        self, scores: Floats, cells: Ints, rows: Ints, size: int, uniforms: Floats
    ) -> Options:
        """The pools of some recipients, whose cells must have donors. No row gives to itself."""
        places, sampled = self._windows(self._keys(scores, cells), cells, size, uniforms)
        places = np.bitwise_and(np.sort(self._by_value.take(places)).T, 0xFFFFFFFF, order="C")
        theirs, values, chances = np.moveaxis(self._facts.take(places, axis=0), 2, 0).copy()
        donors, lacking = self.rows.take(places), scores - theirs
        chances[:, sampled] = 1
        chances[donors == rows] *= 1e-100
        nearness = lacking / max(self.noise, 1e-9 * self._range)
        nearness *= nearness
        nearness += 1
        chances /= nearness * nearness
        chances /= chances.sum(axis=0)
        if self.noise and len(places) > 1:
            chances = _tilted(chances, values, _means(chances, lacking))
        return Options(donors, chances)

    def window(self, scores: Floats, cells: Ints, size: int, uniforms: Floats) -> Ints:
        """A row of the nearest donors for each recipient, in no order."""
        return self.rows[self._windows(self._keys(scores, cells), cells, size, uniforms)[0]]

    def _keys(self, scores: Floats, cells: Ints) -> Ints:
        """Scores are rounded, so that identical rows tie whatever a matrix product's last bit."""
        shares = ((scores - self._low) / self._range).clip(0, 1)
        return cells << self._bits | np.rint(shares * ((1 << self._bits) - 1)).astype(int)

    def _windows(self, keys: Ints, cells: Ints, size: int, uniforms: Floats) -> tuple[Ints, Ints]:
        """Each recipient's places, and the recipients whose places were sampled by weight."""
        known, size = self.keys, min(size, len(self.keys))
        low, high = np.searchsorted(known, [cells << self._bits, cells + 1 << self._bits])
        order, start = np.argsort(keys), np.empty(len(keys), int)
        start[order] = np.searchsorted(self._middles(size), 2 * keys[order])  # quickest in order
        start = np.maximum(np.minimum(start, high - size), low)
        places = start[:, None] + np.arange(size)

        # Where the cell is smaller than a pool or the tied donors are more, all get their chance.
        small = high - low < size
        sampled = np.flatnonzero(small | (known[start] == known.take(places[:, -1], mode="clip")))
        if len(sampled):
            tie = known[start[sampled]]
            ends = np.searchsorted(known, [tie, tie + 1])
            low, high = np.where(small[sampled], [low[sampled], high[sampled]], ends)[:, :, None]
            shares = (np.arange(size) + uniforms[sampled, None]) / size
            marks = self._mass[low] + shares * (self._mass[high] - self._mass[low])
            places[sampled] = (np.searchsorted(self._mass, marks, "right") - 1).clip(low, high - 1)
        return places, sampled

    def _middles(self, size: int) -> Ints:
        if size not in self._known_middles:
            self._known_middles[size] = self.keys[:-size] + self.keys[size:]
        return self._known_middles[size]

    @cached_property
    def _mass(self) -> Floats:
        return np.append(0, np.cumsum(self._facts[:, 2]))


def _means(chances: Floats, values: Floats) -> Floats:
    return np.einsum("ij,ij->j", chances, values)


def _tilted(chances: Floats, values: Floats, shifts: Floats, tilts: int = _TILTS) -> Floats:
    """Chances under which each pool's mean moves by its shift, or as far as its values allow.

    One linear tilt is exact unless it would take a chance to 0. Those pools are tilted again.
    """
    deviations = values - _means(chances, values)
    slopes = shifts / (_means(chances, deviations * deviations) + 1e-12)
    limited = np.minimum(
        1, 0.8 / (-np.minimum(slopes * deviations[0], slopes * deviations[-1])).clip(1e-300)
    )
    chances = chances * (1 + limited * slopes * deviations)
    chances /= chances.sum(axis=0)
    short = np.flatnonzero(limited < 1)
    if len(short) and tilts > 1:
        left = shifts[short] * (1 - limited[short])
        chances[:, short] = _tilted(chances[:, short], values[:, short], left, tilts - 1)
    return chances
