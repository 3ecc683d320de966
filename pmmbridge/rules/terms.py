"""Arithmetic on ranges. A known value is a range of one point, and a gap is a wider one.

Each term gives the range that it can take, and narrows its columns to those values that could
bring it inside a wanted range. This is the HC4 revision of Benhamou and others (1999).
"""

from collections.abc import Callable, Collection, Hashable, Sequence
from dataclasses import dataclass, is_dataclass
from functools import cache, partial
from itertools import accumulate
from typing import Any, Protocol

import numpy as np

from pmmbridge.arrays import Bools, Floats, Ints

Range = tuple[Any, Any]


class Box:
    """The range of each column in some rows. A part of it is read, and written back, on demand.

    A column that is known in every row has one array for both ends.
    """

    def __init__(
        self, rows: Ints, ranges: dict[Hashable, Range], whole: Collection[Hashable]
    ) -> None:
        self.rows, self.ranges, self.whole = rows, ranges, whole
        self.alive = np.ones(len(rows), bool)
        """Whether a row can still be completed."""
        self.error = 0.0
        """What floating point may add to the term that is being narrowed."""
        self.changed: dict[Hashable, None] = {}
        self._parent: Box | None = None
        self._places: Ints | slice = slice(None)

    def __getitem__(self, name: Hashable) -> Range:
        if name not in self.ranges:
            assert self._parent is not None
            low, high = self._parent[name]
            own = low[self._places]
            self.ranges[name] = own, own if low is high else high[self._places]
        return self.ranges[name]

    def __setitem__(self, name: Hashable, bounds: Range) -> None:
        self.ranges[name], self.changed[name] = bounds, None

    def part(self, places: Ints | slice = slice(None)) -> "Box":
        part = Box(self.rows[places], {}, self.whole)
        part._parent, part._places = self, places
        return part

    def commit(self, kept: Bools) -> list[Hashable]:
        """Write some rows of a part back. Returns the columns that this changes."""
        assert self._parent is not None
        assert not isinstance(self._places, slice)
        changed = []
        for name in self.changed:
            (low, high), (old_low, old_high) = self[name], self._parent[name]
            differs = (low != old_low[self._places]) | (high != old_high[self._places])
            if len(moved := np.flatnonzero(differs & kept)):
                places = self._places[moved]
                old_low[places], old_high[places] = low[moved], high[moved]
                self._parent.changed[name] = None
                changed.append(name)
        return changed


class Term(Protocol):
    def range(self, box: Box) -> Range: ...

    def narrow(self, box: Box, low: Any, high: Any) -> None: ...


@dataclass(frozen=True)
class ColumnTerm:
    name: Hashable

    def range(self, box: Box) -> Range:
        return box[self.name]

    def narrow(self, box: Box, low: Any, high: Any) -> None:
        """A range never empties and a known value never moves, whatever the rounding error."""
        old_low, old_high = box[self.name]
        if old_low is old_high:
            return
        if self.name in box.whole:
            low, high = np.ceil(low - box.error), np.floor(high + box.error)
            box.alive &= ~(low > high)
        low = np.minimum(np.fmax(low, old_low), old_high)
        box[self.name] = low, np.maximum(np.fmin(high, old_high), low)


@dataclass(frozen=True)
class LinearTerm:
    terms: Sequence[tuple[float, Term]] = ()
    constant: float = 0.0

    @classmethod
    def of(cls, *parts: tuple[float, Term]) -> "LinearTerm":
        """The sum of some multiples, with like terms gathered."""
        factors, constant = dict[Term, float](), 0.0
        for factor, part in parts:
            inner = part if isinstance(part, LinearTerm) else cls([(1.0, part)])
            constant += factor * inner.constant
            for own, term in inner.terms:
                factors[term] = factors.get(term, 0.0) + factor * own
        return cls(tuple((factor, term) for term, factor in factors.items() if factor), constant)

    def range(self, box: Box) -> Range:
        lows, highs = self._ranges(box)
        return sum(lows, self.constant), sum(highs, self.constant)

    def narrow(self, box: Box, low: Any, high: Any) -> None:
        least, most = (_all_but_each(ends, self.constant) for ends in self._ranges(box))
        for (factor, term), below, above in zip(self.terms, least, most, strict=True):
            term.narrow(box, *_scaled((low - above, high - below), 1 / factor))

    def _ranges(self, box: Box) -> tuple[list, list]:
        ranges = [_scaled(term.range(box), factor) for factor, term in self.terms]
        return [low for low, _ in ranges], [high for _, high in ranges]


@dataclass(frozen=True)
class Product:
    left: Term
    right: Term

    def range(self, box: Box) -> Range:
        return _times(self.left.range(box), self.right.range(box))

    def narrow(self, box: Box, low: Any, high: Any) -> None:
        for term, other in ((self.left, self.right), (self.right, self.left)):
            least, most = other.range(box)
            is_free = (least <= 0) & (most >= 0) & (low <= 0) & (high >= 0)
            term.narrow(box, *_unless(is_free, _times((low, high), _inverted((least, most)))))


@dataclass(frozen=True)
class Reciprocal:
    term: Term

    def range(self, box: Box) -> Range:
        return _inverted(self.term.range(box))

    def narrow(self, box: Box, low: Any, high: Any) -> None:
        self.term.narrow(box, *_inverted((low, high)))


@dataclass(frozen=True)
class Rising:
    """A rising function. Where it or its inverse is undefined, that end of a range is open."""

    function: Callable[[Floats], Floats]
    inverse: Callable[[Floats], Floats]
    term: Term

    def range(self, box: Box) -> Range:
        low, high = map(self.function, self.term.range(box))
        return np.fmax(low, -np.inf), np.fmin(high, np.inf)

    def narrow(self, box: Box, low: Any, high: Any) -> None:
        self.term.narrow(
            box, np.fmax(self.inverse(low), -np.inf), np.fmin(self.inverse(high), np.inf)
        )


def constant(value: float) -> Term:
    return LinearTerm((), value)


def multiplied(left: Term, right: Term) -> Term:
    for factor, other in ((left, right), (right, left)):
        if isinstance(factor, LinearTerm) and not factor.terms:
            return LinearTerm.of((factor.constant, other))
    return Product(left, right)


def raised(term: Term, exponent: float) -> Term:
    if isinstance(term, LinearTerm) and not term.terms:
        with np.errstate(all="ignore"):
            return constant(float(np.float64(term.constant) ** exponent))
    if exponent < 0:
        return Reciprocal(raised(term, -exponent))
    if exponent in (0, 1):
        return term if exponent else constant(1.0)
    return Rising(power(exponent), power(1 / exponent), term)


def _signed_power(exponent: float, x: Floats) -> Floats:
    return np.sign(x) * np.abs(x) ** exponent


@cache
def power(exponent: float) -> Callable[[Floats], Floats]:
    """One function for each exponent, so that equal powers are equal terms."""
    return partial(_signed_power, exponent)


def columns_in(node: object) -> dict[Hashable, None]:
    """Those of a term, or of anything that is built from terms."""
    if isinstance(node, ColumnTerm):
        return {node.name: None}
    parts = node if isinstance(node, tuple) else vars(node).values() if is_dataclass(node) else ()
    return {name: None for part in parts for name in columns_in(part)}


def _scaled(ends: Range, factor: float) -> Range:
    if factor == 1:
        return ends
    low, high = ends[0] * factor, ends[1] * factor
    return (low, high) if factor > 0 else (high, low)


def _all_but_each(values: Sequence, start: float) -> list:
    """Sums that leave one out. Subtracting it from the whole would fail on infinity."""
    before = accumulate(values[:-1], initial=start)
    after = [*accumulate(values[:0:-1], initial=0.0)][::-1]
    return [first + last for first, last in zip(before, after, strict=True)][: len(values)]


def _times(left: Range, right: Range) -> Range:
    corners = np.array(np.broadcast_arrays(*(a * b for a in left for b in right)))
    corners[np.isnan(corners)] = 0
    return corners.min(axis=0), corners.max(axis=0)


def _inverted(ends: Range) -> Range:
    low, high = np.asarray(ends[0]) + 0.0, np.asarray(ends[1]) + 0.0
    spans_zero = (low < 0) & (high > 0) | (low == 0) & (high == 0)
    return _unless(spans_zero, (np.where(high == 0, -np.inf, 1 / high), 1 / low))


def _unless(is_open: Bools, ends: Range) -> Range:
    return np.where(is_open, -np.inf, ends[0]), np.where(is_open, np.inf, ends[1])
