"""The terms of a regression: some columns as they are, and bends made from them.

Here and wherever terms are used, a table has one row for each column, so that a column is
contiguous.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np

from pmmbridge.arrays import Floats, Ints


class BendFactor(NamedTuple):
    """A column, clipped and standardised. Its bounds make it a line, a hinge or a step."""

    column: int
    low: float
    high: float
    centre: float
    spread: float


Bend = tuple[BendFactor, ...]
"""A product of factors, in which a repeated one is a power."""


@dataclass(frozen=True, eq=False)
class Terms:
    columns: Ints
    bends: Sequence[Bend] = ()

    def __len__(self) -> int:
        return 1 + len(self.columns) + len(self.bends)

    @property
    def used(self) -> set[int]:
        return {*self.columns.tolist(), *(factor.column for bend in self.bends for factor in bend)}

    def evaluate(self, x: Floats, spare: int = 0) -> Floats:
        """The intercept, the columns and the bends, then `spare` rows for the caller to fill."""
        z, first = np.empty((len(self) + spare, x.shape[1]), x.dtype), 1 + len(self.columns)
        z[0] = 1
        x.take(self.columns, axis=0, out=z[1:first], mode="clip")
        if self.bends:
            factors, places = self._distinct_factors
            values = evaluate_factors(factors, x)
            for row, (one, *others) in zip(z[first : len(self)], places, strict=True):
                row[:] = values[one]
                for other in others:
                    row *= values[other]
        return z

    @cached_property
    def _distinct_factors(self) -> tuple[Floats, list[list[int]]]:
        places: dict[BendFactor, int] = {}
        products = [[places.setdefault(f, len(places)) for f in bend] for bend in self.bends]
        return np.array(list(places)), products


def evaluate_factors(factors: Floats, x: Floats) -> Floats:
    """`factors` has the fields of one `BendFactor` in each row."""
    column, low, high, centre, spread = factors.T[:, :, None].astype(x.dtype)
    values = x[column[:, 0].astype(int)]
    np.minimum(np.maximum(values, low, out=values), high, out=values)
    values -= centre
    values /= spread
    return values


def make_factors(x: Floats, bounds: Sequence[tuple[int, float, float]]) -> list[BendFactor]:
    """A factor for each column and pair of bounds, standardised on these rows."""
    factors = np.array([(*bound, 0, 1) for bound in bounds]).reshape(-1, 5)
    values = evaluate_factors(factors, x)
    factors[:, 3] = values.mean(axis=1)
    values -= factors[:, 3:4]
    factors[:, 4] = np.sqrt(np.einsum("ij,ij->i", values, values) / x.shape[1])
    return [BendFactor(int(column), *rest) for column, *rest in factors.tolist() if rest[-1] > 1e-5]


def evaluate_bends(bends: Sequence[Bend], x: Floats) -> Floats:
    return Terms(np.empty(0, int), bends).evaluate(x)[1:]
