"""What each gap of a file could still hold, as its gaps are filled one column after another."""

from collections.abc import Collection, Hashable
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from pmmbridge.arrays import Bools, Floats, Ints, runs
from pmmbridge.rules.clauses import linked, propagate
from pmmbridge.rules.rulebook import Rulebook
from pmmbridge.rules.solver import Search
from pmmbridge.rules.terms import Box, Range

_FINE = 0.02
"""The share of a column's largest answer under which a range is no more than rounding."""


class Prospects:
    """All gaps begin open, so that no earlier draw can hold a row where it was."""

    def __init__(self, rules: Rulebook) -> None:
        self.rules, start = rules, rules.start
        ranges = {
            name: (low, high) if low is high else (low.copy(), high.copy())
            for name, (low, high) in start.ranges.items()
        }
        self.box = Box(start.rows, ranges, start.whole)
        self.forced: dict[int, dict[Hashable, None]] = {}
        """For each row, the columns that were given a value although none was possible."""

    def range(self, name: Hashable, rows: Ints) -> Range:
        if not self.rules.binds(name):
            return np.full(len(rows), -np.inf), np.full(len(rows), np.inf)
        low, high = self.box[name]
        return low[rows], high[rows]

    def is_open(self, name: Hashable, rows: Ints) -> Bools:
        low, high = self.range(name, rows)
        return high - low > self.rules.columns.grid(name).negligible

    def is_fixed(self, name: Hashable, rows: Ints) -> Bools:
        """Whether the rules leave one value, up to rounding."""
        fixed = ~self.is_open(name, rows)
        for names in ([*tie.first, tie.last] for tie in self.rules.rounded):
            if name in names:
                low, high = self.range(name, rows)
                others = [self.is_open(other, rows) for other in names if other != name]
                is_fine = high - low <= _FINE * self.rules.columns.grid(name).size
                fixed |= is_fine & ~np.any(others, axis=0)
        return fixed

    def trial(self, name: Hashable, rows: Ints, values: Floats) -> Box:
        """These rows, which may repeat, with these values. It is alive where they are possible."""
        trial = self.box.part(rows)
        if self.rules.binds(name):
            (low, high), error = trial[name], self.rules.columns.grid(name).error
            trial.alive &= (low - error <= values) & (values <= high + error)
            trial[name] = values, values
            propagate(trial, self.rules.clauses_of[name], self.rules.clauses_of)
        return trial

    def settle(self, name: Hashable, rows: Ints, values: Floats) -> Bools:
        """Put in those of the values that are possible, and say which."""
        trial = self.trial(name, rows, values)
        trial.commit(trial.alive)
        return trial.alive

    def force(self, name: Hashable, rows: Ints, values: Floats) -> None:
        for end in self.box[name] if len(rows) else ():
            end[rows] = values
        for row in rows.tolist():
            self.forced.setdefault(row, {})[name] = None

    def mended(self, row: int, held: Collection[Hashable]) -> dict[Hashable, float]:
        """New values, as near as can be, for a row that was forced. The `held` columns stay."""
        rules, table = self.rules, self.rules.columns.table
        names = linked(self.forced[row], rules.clauses_of)
        now = {name: (self.box[name][0][row], self.box[name][1][row]) for name in names}
        before = {name: (rules.start[name][0][row], rules.start[name][1][row]) for name in names}
        ranges = {name: (now if name in held else before)[name] for name in names}
        start = {name: float(np.clip(0, *now[name])) for name in names}
        gaps = [name for name in names if table[name].missing[row]]
        rounded = [name for name in gaps if rules.columns.grid(name).decimals == 0]
        whole = [name for name in gaps if name in self.box.whole]
        clauses = [c for c in rules.clauses if c.binds[row] and c.names[0] in names]
        firm = [clause for clause in clauses if clause.is_firm]
        for kept, numbers in ((clauses, rounded), (clauses, whole), (firm, whole)):
            search = Search(rules.columns, row, start, ranges, numbers)
            if point := search.nearest([clause.condition for clause in kept]):
                return {name: point[name] for name in gaps if point[name] != start[name]}
        return {}


@dataclass(frozen=True, eq=False)
class Limits:
    """One column's recipients. Each is a row, or stands for the `members` of its group."""

    prospects: Prospects
    name: Hashable
    members: Ints
    owners: Ints
    """For each member, its recipient's place. Those follow the order of their first members."""

    @classmethod
    def of(cls, prospects: Prospects, name: Hashable, asked: Bools) -> "Limits":
        rows = np.flatnonzero(asked & prospects.rules.columns.table[name].missing)
        groups = prospects.rules.groups.get(name)
        return cls(
            prospects, name, rows, groups.leaders(rows)[1] if groups else np.arange(len(rows))
        )

    @cached_property
    def range(self) -> Range:
        low, high = self.prospects.range(self.name, self.members)
        if len(low) == len(self._sizes):
            return low, high
        low = np.maximum.reduceat(low[self._order], self._starts)
        return low, np.minimum.reduceat(high[self._order], self._starts).clip(low)

    @cached_property
    def error(self) -> float:
        return self.prospects.rules.columns.grid(self.name).error

    def are_inside(self, places: Ints, values: Floats) -> Bools:
        """A quick test, which some impossible values pass. `values` may have a row for each try."""
        low, high = (end[places] for end in self.range)
        return (low - self.error <= values) & (values <= high + self.error)

    def are_possible(self, places: Ints, values: Floats) -> Bools:
        """Whether each value also leaves its row's other gaps fillable."""
        possible = self.are_inside(places, values)
        tried = np.broadcast_to(places, values.shape)[possible]
        possible[possible] = self._tried(tried, values[possible])[1]
        return possible

    def settle(self, places: Ints, values: Floats) -> Bools:
        trial, possible = self._tried(places, values)
        trial.commit(possible.repeat(self._sizes[places]))
        return possible

    def force(self, places: Ints, values: Floats) -> None:
        self.prospects.force(self.name, self._rows(places), values.repeat(self._sizes[places]))

    def _tried(self, places: Ints, values: Floats) -> tuple[Box, Bools]:
        sizes = self._sizes[places]
        trial = self.prospects.trial(self.name, self._rows(places), values.repeat(sizes))
        failures = np.bincount(np.arange(len(places)).repeat(sizes), ~trial.alive, len(places))
        return trial, failures == 0

    def _rows(self, places: Ints) -> Ints:
        if len(self.members) == len(self._sizes):
            return self.members[places]
        return self.members[self._order[runs(self._starts[places], self._sizes[places])]]

    @cached_property
    def _sizes(self) -> Ints:
        return np.bincount(self.owners)

    @cached_property
    def _starts(self) -> Ints:
        return self._sizes.cumsum() - self._sizes

    @cached_property
    def _order(self) -> Ints:
        return np.argsort(self.owners, kind="stable")
