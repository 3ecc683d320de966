"""The linear trend, and the columns along which it is most worth bending."""

from dataclasses import dataclass

import numpy as np

from pmmbridge.arrays import Bools, Floats, Ints, standardiser
from pmmbridge.learners.auto.selection import select_terms
from pmmbridge.tuning.protocol import Model, Rows

MOST_TELLING = 16
_ROWS_TO_RANK = 20_000
_ROWS_FOR_EACH_SLOPE = 4
_MOST_PARTNERS = 1_200


@dataclass(frozen=True, eq=False)
class Trend(Model):
    centre: Floats
    spread: Floats
    level: float
    columns: Ints
    slopes: Floats
    ranked: Ints
    strengths: Floats
    """The share of variance that each ranked column explains, alone or in a product."""

    def predict(self, x: Floats) -> Floats:
        return self.level + self.basis(x) @ self.slopes

    def basis(self, x: Floats) -> Floats:
        return self._standardised(x, self.columns)

    def telling(self, x: Floats) -> Floats:
        return self._standardised(x, self.ranked)

    def _standardised(self, x: Floats, columns: Ints) -> Floats:
        z = x.take(columns, axis=1)
        z -= self.centre[columns]
        z /= self.spread[columns]
        return z


def fit_trend(rows: Rows) -> Trend:
    """Least squares on every column or, where rows are scarce, on those that earn a place."""
    centre, spread = standardiser(rows.x, rows.w)
    z, level = (rows.x - centre) / spread, float(np.average(rows.y, weights=rows.w))
    y, width = rows.y - level, z.shape[1]
    roomy = width * _ROWS_FOR_EACH_SLOPE <= len(rows) or width == 1
    columns, slopes = select_terms(z, y, rows.w, forced=width if roomy else 0)

    z, y, w = z[:_ROWS_TO_RANK], y[:_ROWS_TO_RANK], rows.w[:_ROWS_TO_RANK]
    strengths = _curvature(z, y - z[:, columns] @ slopes, w / w.sum())
    strengths[columns] += slopes**2
    ranked = np.argsort(-strengths, kind="stable")[:MOST_TELLING]
    return Trend(centre, spread, level, columns, slopes, ranked, strengths[ranked])


def _curvature(z: Floats, residuals: Floats, share: Floats) -> Floats:
    """For each column, the most residual variance that its cube or one product explains."""
    squares, pull = z * z, share * residuals
    # A column in a product spreads the residuals, which says which to try if there are too many.
    partners: Ints | slice = slice(None)
    if z.shape[1] > _MOST_PARTNERS:
        partners = np.argsort(-(pull * residuals) @ squares, kind="stable")[:_MOST_PARTNERS]
    sizes = np.maximum((squares.T * share) @ squares[:, partners], 0.1)
    products = ((z.T * pull) @ z[:, partners]) ** 2 / sizes
    cubes = z * (squares - share @ (squares * squares))
    return products.max(axis=1) + (pull @ cubes) ** 2 / np.maximum(share @ (cubes * cubes), 0.1)


def curved_columns(z: Floats) -> Bools:
    """Those with more than two values, along which a fit can bend."""
    return ((z != z.min(axis=0)) & (z != z.max(axis=0))).any(axis=0)
