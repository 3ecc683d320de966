"""Who may give to whom, and the matchings that follow from it."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from pmmbridge.arrays import Bools, Floats, Ints, distinct_rows
from pmmbridge.matching.fractional import Matching, joined, match_in_cells, match_on_scores

NEIGHBOURS = 20


@dataclass(frozen=True, eq=False)
class Rule:
    scores: Floats
    """One row for each unit, and one column for each dimension of the score."""
    w: Floats
    donors: Bools
    recipients: Bools
    classes: Ints
    """Donors never cross a class."""
    cells: Ints | None = None
    """A recipient whose cell has donors takes them all, whatever the scores."""
    size: int = NEIGHBOURS
    noise: float = 0.0
    """The residual standard deviation; 0 keeps every recipient to its own score."""
    bound: Bools | None = None
    """Recipients marked here take only donors that are marked too, if their class has any."""

    @cached_property
    def matching(self) -> Matching:
        return self._match(self.recipients, self.size, tilt=True)

    @cached_property
    def finest(self) -> Ints:
        """The smallest groups that matching keeps apart."""
        return self.classes if self.cells is None else crossed(self.classes, self.cells)

    def stranded(self) -> Bools:
        """The recipients whose class has no donor."""
        return self.recipients & ~_has_donor(self.classes, self.donors)

    def inside(self, domains: Ints) -> "Rule":
        return replace(self, classes=crossed(self.classes, domains))

    def local_mean(self, values: Floats) -> Floats:
        """Each unit's weighted mean of `values` over its nearest donors, leaving itself out."""
        neighbours, scale, own = self._smoother
        return scale * neighbours.average(values) - own * values

    def local_load(self, amounts: Floats) -> Floats:
        """The transpose of `local_mean`."""
        neighbours, scale, own = self._smoother
        return neighbours.load(scale * amounts) - own * amounts

    @cached_property
    def _smoother(self) -> tuple[Matching, Floats, Floats]:
        neighbours = self._match(self.donors | self.recipients, NEIGHBOURS + 1, tilt=False)
        own = neighbours.own_fractions()
        own[own > 1 - 1e-9] = 0  # a donor with no neighbour has only itself
        return neighbours, 1 / (1 - own), own / (1 - own)

    def _match(self, takers: Bools, size: int, tilt: bool) -> Matching:
        parts = []
        if self.bound is not None and tilt:
            givers = self.donors & self.bound
            tied = takers & self.bound & _has_donor(self.classes, givers)
            if tied.any():
                parts.append(
                    match_on_scores(self.scores, self.classes, self.w, givers, tied, size, tilt)
                )
                takers = takers & ~tied
        if self.cells is not None:
            # A donor alone in its cell shows no spread there, so it looks to the scores.
            at_home = takers & (np.bincount(self.finest, self.donors)[self.finest] > self.donors)
            parts.append(match_in_cells(self.finest, self.w, self.donors, at_home))
            takers = takers & ~at_home
        if takers.any() or not parts:
            parts.append(
                match_on_scores(
                    self.scores,
                    self.classes,
                    self.w,
                    self.donors,
                    takers,
                    size,
                    tilt,
                    self.noise * tilt,
                )
            )
        return joined(parts)


def crossed(first: Ints, second: Ints) -> Ints:
    return distinct_rows(np.column_stack([first, second]).astype(float))[1]


def _has_donor(groups: Ints, donors: Bools) -> Bools:
    return np.bincount(groups, donors)[groups] > 0
