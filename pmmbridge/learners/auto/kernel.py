"""Kernel ridge regression of low rank, with the penalty chosen by GCV.

The kernel is a sum: a linear spline in each column, which carries on straight beyond the data,
and a Gaussian kernel over all the columns (by Nyström's method) for their interactions.
"""

from dataclasses import dataclass

import numpy as np
from scipy.linalg import eigh

from pmmbridge.arrays import Floats, Ints
from pmmbridge.learners.auto.trend import Trend, curved_columns
from pmmbridge.tuning.protocol import Model, Rows

LANDMARKS = 50
MOST_SPLINES = 6
_KNOTS = np.linspace(0.06, 0.94, 7)
_SPLINE_PENALTY = 6.0
_PENALTIES = np.geomspace(1e-3, 1e4, 22)


@dataclass(frozen=True, eq=False)
class Features:
    splined: Ints
    knots: Floats
    stretch: Floats
    landmarks: Floats

    def at(self, z: Floats) -> Floats:
        """The Gaussian features, the splines', and then the constant and linear ones."""
        kinks = np.abs(z[:, self.splined] - self.knots)
        return np.column_stack(
            [_gaussian(z * self.stretch, self.landmarks), kinks, np.ones(len(z)), z]
        )

    def roughness(self) -> Floats:
        count, linear = len(self.landmarks), len(self.stretch) + 1
        matrix = np.diag(np.repeat([1e-6, _SPLINE_PENALTY, 1e-2], [count, len(self.knots), linear]))
        matrix[:count, :count] += _gaussian(self.landmarks, self.landmarks)
        return matrix


@dataclass(frozen=True, eq=False)
class Kernel(Model):
    features: Features
    coefficients: Floats

    def predict(self, x: Floats) -> Floats:
        blocks = np.array_split(x, len(x) // 20_000 + 1)
        return np.concatenate([self.features.at(z) @ self.coefficients for z in blocks])


def fit_kernel(rows: Rows, trend: Trend, seed: int) -> Kernel:
    # Distance counts for more along the columns that explain more.
    relevance = np.sqrt(trend.strengths) + 1e-300
    stretch = np.sqrt(relevance / relevance.sum())
    landmarks = rows.x[np.random.default_rng(seed).permutation(len(rows))[:LANDMARKS]] * stretch
    splined = np.flatnonzero(curved_columns(rows.x))[:MOST_SPLINES]
    knots = np.sort(rows.x[:, splined], axis=0)[(_KNOTS * len(rows)).astype(int)].T.ravel()
    features = Features(np.repeat(splined, len(_KNOTS)), knots, stretch, landmarks)

    scaled = features.at(rows.x)
    scaled *= np.sqrt(rows.w)[:, None]
    sizes, directions = eigh(scaled.T @ scaled, features.roughness(), check_finite=False)
    reach = (np.sqrt(rows.w) * rows.y) @ scaled @ directions
    inverse = 1 / (np.maximum(sizes, 0) + _PENALTIES[:, None])
    rss = rows.w @ rows.y**2 - (inverse * (2 - sizes * inverse)) @ reach**2
    # Counting each degree of freedom as 1.4 curbs GCV's occasional overfit.
    spare = np.maximum(len(rows) - 1.4 * inverse @ sizes, 1e-3)
    return Kernel(features, directions @ (reach * inverse[np.argmin(rss / spare**2)]))


def _gaussian(z: Floats, landmarks: Floats) -> Floats:
    exponent = z @ landmarks.T
    exponent -= (z * z).sum(axis=1)[:, None] / 2
    exponent -= (landmarks * landmarks).sum(axis=1) / 2
    return np.exp(np.minimum(exponent, 0, out=exponent), out=exponent)
