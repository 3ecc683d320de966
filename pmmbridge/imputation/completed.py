"""What imputation hands to inference. Every array is in the table's canonical row order."""

from collections.abc import Callable, Hashable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from enum import IntEnum
from hashlib import sha256
from typing import NamedTuple

import numpy as np

from pmmbridge.arrays import Bools, Floats, Ints

LEAST_CHANCE = 0.01


class How(IntEnum):
    """Where a filled value came from."""

    DONATED, DEDUCED, PRORATED, BOUNDED, KEPT, DERIVED = range(6)


@dataclass(frozen=True, eq=False)
class Fill:
    """What one file put in one variable's gaps."""

    rows: Ints
    values: Floats
    donors: Ints | None = None
    """Kept only for a file that the user sees, as are the distances to them in score."""
    distances: Floats | None = None
    how: Ints | None = None
    """None if all were donated. Otherwise a value that has no donor has -1 for one."""

    @classmethod
    def blank(cls, rows: Ints) -> "Fill":
        count = len(rows)
        values, distances = np.full((2, count), np.nan)
        return cls(rows, values, np.full(count, -1), distances, np.zeros(count, np.int8))

    def __getitem__(self, places: Ints | Bools) -> "Fill":
        return Fill(*(None if each is None else each[places] for each in vars(self).values()))  # type: ignore[arg-type]

    def put(self, places: Ints | slice, other: "Fill") -> None:
        """Into a fill that began as a `blank` one."""
        for part, default in (
            ("values", np.nan),
            ("donors", -1),
            ("distances", np.nan),
            ("how", 0),
        ):
            given = getattr(other, part)
            getattr(self, part)[places] = default if given is None else given

    def measured(self, scores: Floats) -> "Fill":
        """With the distance to each donor."""
        if self.donors is None:
            return self
        distances = np.abs(scores[self.rows] - scores[self.donors])
        return replace(self, distances=np.where(self.donors < 0, np.nan, distances))

    @property
    def ways(self) -> Ints:
        """The `How` of each value."""
        return np.zeros(len(self.rows), int) if self.how is None else self.how

    @property
    def underived(self) -> "Fill":
        return self if self.how is None else self[self.how != How.DERIVED]

    @property
    def matched(self) -> "Fill":
        """The values that have a donor. Its `donors` are None if none has."""
        if self.donors is None or self.how is None:
            return self
        has_donor = self.donors >= 0
        return self[has_donor] if has_donor.any() else Fill(self.rows[:0], self.values[:0])


class FilledColumns(Mapping[Hashable, Floats]):
    """Whole columns, made when they are read, so that many files cost only their gaps."""

    def __init__(self, given: Mapping[Hashable, Floats], fills: Mapping[Hashable, Fill]) -> None:
        self._given, self._fills = given, fills

    def __getitem__(self, name: Hashable) -> Floats:
        values, fill = self._given[name].copy(), self._fills[name]
        values[fill.rows] = fill.values
        return values

    def __contains__(self, name: object) -> bool:
        return name in self._given

    def __iter__(self) -> Iterator[Hashable]:
        return iter(self._given)

    def __len__(self) -> int:
        return len(self._given)


@dataclass(frozen=True, eq=False)
class CompletedFile:
    values: Mapping[Hashable, Floats]
    """Each target and derived column, filled. Outside its universe it is as it was given."""
    asked: Mapping[Hashable, Bools]
    """Each target's universe, which can differ between files if its filter had gaps."""
    fills: Mapping[Hashable, Fill] = field(default_factory=dict)
    """For each target, and each predictor that was imputed to serve them."""
    has_dead_ends: bool = False
    """Whether some gap had no possible value, so that a row may break an edit."""


class EstimateFiles(NamedTuple):
    pooled: Sequence[CompletedFile]
    """For Rubin's rules."""
    undrawn: CompletedFile | None = None
    """Where the method draws nothing, the file that gives the estimate itself."""


@dataclass(frozen=True, eq=False)
class Relations:
    """What an estimate relates its outcomes to, so that their models can be made to hold it."""

    outcomes: Sequence[Hashable]
    given: Sequence[Hashable] = ()
    """The columns that its domains, subpopulation or regressors are made from."""
    domains: Callable[[CompletedFile], Ints] | None = None
    """From 0, and -1 for a row in none."""
    regressors: Callable[[CompletedFile], Floats] | None = None
    """Finite, and 0 in the rows that are left out."""
    wording: Sequence[Hashable] = ()
    """The expressions behind those two. Others could agree with them in one file alone."""

    def key(self, file: CompletedFile) -> Hashable:
        """Equal for two estimates that ask the same of the models."""
        arrays = [made and made(file).tobytes() for made in (self.domains, self.regressors)]
        digests = [each and sha256(each).digest() for each in arrays]
        return tuple(self.outcomes), tuple(self.given), tuple(self.wording), *digests


@dataclass(frozen=True, eq=False)
class Weighting:
    """How the respondents to one target stand for its nonrespondents."""

    asked: Bools
    responded: Bools
    """False for a row of weight 0."""
    chance: Floats
    """Of responding, and at least `LEAST_CHANCE`."""
    basis: Floats | None = None
    """The columns of a logistic response model, whose fit lowers the variance."""
    stand_ins: Floats | None = None
    """For aipw: the answers of each row's pool, in which a respondent never stands for itself."""
    shares: Floats | None = None
    """The share of each stand-in. A row's add up to 1."""
