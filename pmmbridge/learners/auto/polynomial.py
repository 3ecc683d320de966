"""A few polynomial terms, up to degree 4, chosen from many and fitted by least squares."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cache
from itertools import combinations_with_replacement

import numpy as np

from pmmbridge.arrays import Floats
from pmmbridge.learners.auto.selection import select_terms
from pmmbridge.learners.auto.trend import Trend, curved_columns
from pmmbridge.tuning.protocol import Model, Rows

Monomial = tuple[int, ...]

_COLUMNS_BY_DEGREE = {2: 10, 3: 5, 4: 4}
"""How many of the leading columns may multiply each other."""


@dataclass(frozen=True, eq=False)
class Polynomial(Model):
    monomials: Sequence[Monomial]
    level: float
    coefficients: Floats
    bounds: tuple[Floats, Floats]
    """A polynomial is not trusted far outside the data."""

    def predict(self, x: Floats) -> Floats:
        return self.level + self.basis(x) @ self.coefficients

    def basis(self, x: Floats) -> Floats:
        return _evaluate(np.clip(x, *self.bounds), self.monomials)


def fit_polynomial(rows: Rows, trend: Trend, seed: int) -> Polynomial:
    low, high = rows.x.min(axis=0), rows.x.max(axis=0)
    curved = curved_columns(rows.x)
    monomials = _monomials(tuple(curved.tolist()))
    terms = _evaluate(rows.x, monomials)
    means, level = rows.w @ terms / rows.w.sum(), np.average(rows.y, weights=rows.w)
    terms -= means
    # The linear terms are fitted again, since the new ones shift them.
    forced = len(curved) if 4 * len(curved) <= len(rows) else 0
    chosen, coefficients = select_terms(terms, rows.y - level, rows.w, forced)
    level -= means[chosen] @ coefficients
    return Polynomial([monomials[k] for k in chosen], level, coefficients, (low - 1, high + 1))


@cache
def _monomials(curved: tuple[bool, ...]) -> list[Monomial]:
    """The terms on offer. A column with two values has no powers."""
    columns = range(len(curved))
    terms = [(column,) * degree for degree in range(1, 5) for column in columns]
    for degree, count in _COLUMNS_BY_DEGREE.items():
        terms += combinations_with_replacement(columns[:count], degree)
    return [
        term for term in dict.fromkeys(terms) if all(curved[c] or term.count(c) < 2 for c in term)
    ]


def _evaluate(z: Floats, monomials: Sequence[Monomial]) -> Floats:
    columns, terms = np.ascontiguousarray(z.T), np.empty((len(monomials), len(z)))
    for term, (first, *others) in zip(terms, monomials, strict=True):
        term[:] = columns[first]
        for column in others:
            term *= columns[column]
    return terms.T
