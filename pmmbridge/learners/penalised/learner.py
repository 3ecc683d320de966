"""What the penalised learners share: one path for each fold, and the choice of a penalty."""

from abc import abstractmethod
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np

from pmmbridge.arrays import Floats
from pmmbridge.errors import PmmError, choose
from pmmbridge.learners.linear import LinearModel
from pmmbridge.learners.penalised.losses import Loss, loss_for
from pmmbridge.tuning.protocol import Learner, Params, Rows

MOST_OPERATIONS = 2e11


def check_operations(rows: int, predictors: int) -> None:
    """Refuse data whose cross-products alone would take minutes over all the fits."""
    if rows * predictors * min(rows, predictors) > MOST_OPERATIONS:
        raise PmmError(
            f"{rows:,} respondents by {predictors:,} predictors is past the limit of the penalised "
            "and stepwise regressions. Use 'xgboost', or fewer predictors."
        )


@dataclass(frozen=True, kw_only=True)
class Penalised(Learner):
    rule: str = "min"
    """`min` takes the lowest error; `1se`, the largest penalty within a standard error of it."""

    shares_work = True

    def __post_init__(self) -> None:
        object.__setattr__(self, "rule", choose(self.rule, ("min", "1se"), "rule"))

    @abstractmethod
    def models(self, loss: Loss, penalties: Sequence[float]) -> Iterator[LinearModel]:
        """The fit at each of these falling penalties."""

    def check_size(self, rows: int, predictors: int) -> None:
        check_operations(rows, predictors)

    def fit(self, rows: Rows, params: Params, seed: int) -> LinearModel:
        return next(self.models(loss_for(rows, self.probability), [params["penalty"]]))

    def predict_grid(
        self, rows: Rows, x: Floats, candidates: Sequence[Params], seeds: Sequence[int]
    ) -> Floats:
        penalties = np.array([params["penalty"] for params in candidates])
        order = np.argsort(-penalties)
        models = self.models(loss_for(rows, self.probability), penalties[order].tolist())
        predictions, last = np.empty((len(candidates), len(x))), None
        for place, model in zip(order, models, strict=True):
            if model is not last:
                scores, last = model.predict(x), model
            predictions[place] = scores
        return predictions

    def choose(self, candidates: Sequence[Params], errors: Floats) -> int:
        """By mean squared error, as glmnet does. The candidates rise, so the last is simplest."""
        squares = errors**2
        means = squares.mean(axis=0)
        best = np.argmin(means)
        bound = means[best]
        if self.rule == "1se":
            bound += squares[:, best].std(ddof=1) / np.sqrt(len(squares))
        near = np.flatnonzero(means <= bound)
        return int(near[-1])
