"""A stack of any learners."""

from collections.abc import Sequence
from dataclasses import dataclass

from pmmbridge.errors import PmmError
from pmmbridge.learners import make_learner
from pmmbridge.learners.stack import FOLDS, Members, StackModel, stack
from pmmbridge.tuning.protocol import Learner, Model, Params, Rows
from pmmbridge.tuning.search import tune


@dataclass(frozen=True, kw_only=True)
class _Tuned(Members):
    labels: Sequence[str]
    learners: Sequence[Learner]
    settings: Sequence[Params]

    @property
    def names(self) -> Sequence[str]:
        return self.labels

    def fit_each(self, rows: Rows, places: Sequence[int], seed: int) -> list[Model]:
        return [self.learners[place].fit(rows, self.settings[place], seed) for place in places]


@dataclass(frozen=True, kw_only=True)
class SuperLearner(Learner):
    members: Sequence[object] = ("linear", "lasso", "gam", "xgboost")
    """Names, learners or scikit-learn estimators."""

    def __post_init__(self) -> None:
        if not self._learners():
            raise PmmError("A super learner needs at least one member.")

    @property
    def uses_weights(self) -> bool:
        return all(learner.uses_weights for learner in self._learners())

    def check_size(self, rows: int, predictors: int) -> None:
        for learner in self._learners():
            learner.check_size(rows, predictors)

    def fit(self, rows: Rows, params: Params, seed: int) -> StackModel:
        learners = self._learners()
        labels = [m if isinstance(m, str) else type(m).__name__ for m in self.members]
        settings = [tune(learner, rows, FOLDS, seed, subsample=True).best for learner in learners]
        return stack(_Tuned(labels=labels, learners=learners, settings=settings), rows, seed)

    def _learners(self) -> list[Learner]:
        return [make_learner(member, probability=self.probability) for member in self.members]
