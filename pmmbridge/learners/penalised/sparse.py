"""The lasso, SCAD and the hard threshold."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import ClassVar

import numpy as np

from pmmbridge.errors import PmmError
from pmmbridge.learners.linear import LinearModel
from pmmbridge.learners.penalised.learner import Penalised
from pmmbridge.learners.penalised.losses import Loss, loss_for
from pmmbridge.learners.penalised.path import STEP, largest_penalty, path, with_intercept
from pmmbridge.rstats.random import MersenneTwister
from pmmbridge.tuning.folds import draw_folds
from pmmbridge.tuning.protocol import Params, Rows

MANY = 50
SURE = 3
"""The grid ends at a fit with `MANY` columns that is this many standard errors behind the best."""


@dataclass(frozen=True, kw_only=True)
class Sparse(Penalised):
    refit: bool = True
    """Whether to fit the selected columns again, without the penalty."""

    knee: ClassVar[float]
    bend: ClassVar[float]
    """The penalty's slope at t is `penalty - bend * (t - knee * penalty)`, kept in [0, penalty]."""

    def __post_init__(self) -> None:
        super().__post_init__()
        if self.refit not in (True, False):
            raise PmmError(f"refit must be True or False, not {self.refit!r}.")

    def candidates(self, rows: Rows, random: MersenneTwister) -> list[Params]:
        """glmnet's range: down to a hundredth on wide data, and otherwise a ten-thousandth."""
        largest = largest_penalty(loss_for(rows, self.probability)) or 1.0
        count = 51 if rows.x.shape[1] > len(rows) else 101
        penalties = [largest / STEP**place for place in range(count)]
        if rows.x.shape[1] > MANY and len(rows) > 2 * MANY:
            penalties = penalties[: self._worth_trying(rows, penalties, random)]
        return [{"penalty": penalty} for penalty in penalties]

    def _worth_trying(self, rows: Rows, penalties: list[float], random: MersenneTwister) -> int:
        """How far down one trial path goes before it plainly fits noise.

        The fits beyond, with hundreds of columns, would take nearly all the time of every fold.
        """
        held = draw_folds(rows, 5, random) == 0
        test, best = rows[held], None
        models = self.models(loss_for(rows[~held], self.probability), penalties)
        for count, model in enumerate(models, 1):
            errors = test.w * (model.predict(test.x) - test.y) ** 2
            if best is None or errors.sum() < best.sum():
                best = errors
            excess = errors - best
            surely = excess.mean() > SURE * excess.std() / np.sqrt(len(test))
            if surely and np.count_nonzero(model.slopes) > MANY:
                return count
        return len(penalties)

    def models(self, loss: Loss, penalties: Sequence[float]) -> Iterator[LinearModel]:
        last = None
        for coefficients in path(loss, penalties, self.knee, self.bend):
            # A refit changes only when the selection does.
            key = (coefficients[1:] != 0 if self.refit else coefficients).tobytes()
            if key != last:
                fitted = loss.refit(with_intercept(coefficients)) if self.refit else coefficients
                model, last = loss.model(fitted), key
            yield model


class Lasso(Sparse):
    knee, bend = 0, 0


class Scad(Sparse):
    knee, bend = 1, 1 / (3.7 - 1)


@dataclass(frozen=True, kw_only=True)
class Hard(Sparse):
    """It does not shrink what it selects, so its fit already equals the refit."""

    knee, bend = 0, 1
