"""A stack of any learners: a convex blend, weighted by their out-of-fold predictions."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from scipy.optimize import nnls

from pmmbridge.algebra import triangle_of
from pmmbridge.arrays import Floats
from pmmbridge.errors import PmmError
from pmmbridge.learners import make_learner
from pmmbridge.rstats.random import MersenneTwister
from pmmbridge.tuning.crossval import CrossValidation
from pmmbridge.tuning.folds import draw_folds, rmse
from pmmbridge.tuning.protocol import Learner, Model, Params, Rows
from pmmbridge.tuning.search import tune

FOLDS = 5


@dataclass(frozen=True, eq=False)
class StackModel(Model):
    models: Sequence[Model]
    weights: Floats
    members: Sequence[Params] = ()
    out_of_fold: Floats | None = None
    notes: tuple[str, ...] = ()

    def predict(self, x: Floats) -> Floats:
        return self.weights @ np.array([model.predict(x) for model in self.models])


@dataclass(frozen=True, kw_only=True)
class _Members(Learner):
    """The tuned members, as the candidates `{"member": place}` of one learner."""

    learners: Sequence[Learner]
    settings: Sequence[Params]

    shares_work = True
    """A fold's members share one seed, as do those of the last fit."""

    def fit(self, rows: Rows, params: Params, seed: int) -> Model:
        place = params["member"]
        return self.learners[place].fit(rows, self.settings[place], seed)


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
        """Cross-validate the members, blend them, and refit those that got any weight."""
        learners = self._learners()
        settings = [tune(learner, rows, FOLDS, seed, subsample=True).best for learner in learners]
        members = _Members(learners=learners, settings=settings)
        candidates = [{"member": place} for place in range(len(learners))]
        folds = draw_folds(rows, FOLDS, MersenneTwister(seed))
        validation = CrossValidation(members, rows, folds, candidates, seed)
        validation.run()
        weights = _blend(validation.predictions, rows)
        kept = np.flatnonzero(weights)
        models = [members.fit(rows, candidates[place], seed) for place in kept]
        return StackModel(
            models,
            weights[kept],
            self._described(weights, rmse(validation.predictions, rows)),
            weights[kept] @ validation.predictions[kept],
            tuple(dict.fromkeys(note for model in models for note in model.notes)),
        )

    def _described(self, weights: Floats, errors: Floats) -> list[Params]:
        names = [each if isinstance(each, str) else type(each).__name__ for each in self.members]
        return [
            {"learner": name, "weight": float(weight), "rmse": float(error)}
            for name, weight, error in zip(names, weights, errors, strict=True)
        ]

    def _learners(self) -> list[Learner]:
        return [make_learner(member, probability=self.probability) for member in self.members]


def _blend(predictions: Floats, rows: Rows) -> Floats:
    """The non-negative weights, adding to 1, with the least squared error.

    With weights that add to 1, the blend's error is the same blend of the members' errors. Asking
    only softly for that sum changes the solution's scale and not its direction.
    """
    errors = triangle_of(((predictions - rows.y) * np.sqrt(rows.w)).T)
    errors /= np.linalg.norm(errors, axis=0).min() or np.linalg.norm(errors) or 1
    system = np.vstack([errors, np.ones(len(predictions))])
    weights = nnls(system, np.eye(len(system))[-1])[0]
    return weights / weights.sum()
