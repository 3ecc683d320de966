"""A variable's fitted scores, as the estimators see them."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from pmmbridge.arrays import Floats
from pmmbridge.estimators.working import WorkingModel
from pmmbridge.pipeline import Fit

_ROWS_FOR_EACH_COLUMN = 10


@dataclass(frozen=True, eq=False)
class Fitted:
    """One column of `outcomes`, and of each table of scores, for each of `fits`."""

    outcomes: Floats
    """y as numbers (for a category, its indicators); 0 where unknown."""
    scores: Floats
    """Out of fold for the rows that trained."""
    in_sample: Floats
    fits: Sequence[Fit]
    blocks: Sequence[Floats]
    """The predictors' columns, kept apart so that the targets of one job can share them."""

    @property
    def x(self) -> Floats:
        return np.column_stack([np.empty((len(self.scores), 0)), *self.blocks])

    @property
    def has_basis(self) -> bool:
        row = np.concatenate([np.empty(0), *(block[0] for block in self.blocks)])
        return self.fits[0].basis(row[None]) is not None

    def working_model(self, dimension: int, w: Floats) -> WorkingModel:
        """On the learner's own basis or, failing that, on the score and its closest predictors."""
        x, score = self.x, self.in_sample[:, dimension]
        basis = self.fits[dimension].basis(x)
        if basis is None:
            z = x - x.mean(axis=0)
            closeness = np.abs((score - score.mean()) @ z) / (np.linalg.norm(z, axis=0) + 1e-300)
            closest = np.argsort(-closeness)[: np.count_nonzero(w) // _ROWS_FOR_EACH_COLUMN]
            basis = np.column_stack([x[:, closest], score])
        return WorkingModel.on(basis, w)
