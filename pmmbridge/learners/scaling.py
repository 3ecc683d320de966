"""Standardising the predictors and y for a fit, and undoing that for its predictions."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from pmmbridge.arrays import Floats, standardiser
from pmmbridge.tuning.protocol import Rows


@dataclass(frozen=True, eq=False)
class Scaling:
    """A centre and a spread for each predictor, then for y."""

    centre: Floats
    spread: Floats

    @classmethod
    def of(cls, rows: Rows) -> Self:
        return cls(*standardiser(np.column_stack([rows.x, rows.y]), rows.w))

    def x(self, x: Floats) -> Floats:
        return (x - self.centre[:-1]) / self.spread[:-1]

    def y(self, y: Floats) -> Floats:
        return (y - self.centre[-1]) / self.spread[-1]

    def restore(self, y: Floats) -> Floats:
        return y * self.spread[-1] + self.centre[-1]
