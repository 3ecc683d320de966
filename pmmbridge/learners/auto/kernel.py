"""Kernel ridge regression of low rank (Nyström), with the penalty chosen by GCV."""

from dataclasses import dataclass

import numpy as np
from scipy.linalg import eigh

from pmmbridge.arrays import Floats
from pmmbridge.learners.auto.trend import Trend
from pmmbridge.tuning.protocol import Model, Rows

LANDMARKS = 80
_PENALTIES = np.geomspace(1e-3, 1e4, 22)


@dataclass(frozen=True, eq=False)
class Kernel(Model):
    stretch: Floats
    landmarks: Floats
    coefficients: Floats

    def predict(self, x: Floats) -> Floats:
        blocks = np.array_split(x * self.stretch, len(x) // 20_000 + 1)
        return np.concatenate([_kernel(z, self.landmarks) @ self.coefficients for z in blocks])


def fit_kernel(rows: Rows, trend: Trend, seed: int) -> Kernel:
    # Distance counts for more along the columns that explain more.
    relevance = np.sqrt(trend.strengths) + 1e-300
    stretch = np.sqrt(relevance / relevance.sum())
    z = rows.x * stretch
    landmarks = z[np.random.default_rng(seed).permutation(len(z))[:LANDMARKS]]
    features = _kernel(z, landmarks)
    features *= np.sqrt(rows.w)[:, None]
    roughness = _kernel(landmarks, landmarks) + 1e-6 * np.eye(len(landmarks))
    sizes, directions = eigh(features.T @ features, roughness, check_finite=False)
    reach = (np.sqrt(rows.w) * rows.y) @ features @ directions

    inverse = 1 / (np.maximum(sizes, 0) + _PENALTIES[:, None])
    rss = rows.w @ rows.y**2 - (inverse * (2 - sizes * inverse)) @ reach**2
    # Counting each degree of freedom as 1.4 curbs GCV's occasional overfit (Kim and Gu 2004).
    spare = np.maximum(len(z) - 1.4 * inverse @ sizes, 1e-3)
    return Kernel(stretch, landmarks, directions @ (reach * inverse[np.argmin(rss / spare**2)]))


def _kernel(z: Floats, landmarks: Floats) -> Floats:
    exponent = z @ landmarks.T
    exponent -= (z * z).sum(axis=1)[:, None] / 2
    exponent -= (landmarks * landmarks).sum(axis=1) / 2
    return np.exp(np.minimum(exponent, 0, out=exponent), out=exponent)
