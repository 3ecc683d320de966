"""Any scikit-learn estimator as a learner."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from sklearn import config_context
from sklearn.base import clone, is_classifier
from sklearn.pipeline import Pipeline
from sklearn.utils.validation import has_fit_parameter

from pmmbridge.arrays import Floats
from pmmbridge.errors import PmmError
from pmmbridge.tuning.protocol import Constant, Learner, Model, Params, Rows


@dataclass(frozen=True, eq=False)
class EstimatorModel(Model):
    estimator: Any
    notes: tuple[str, ...] = ()

    def predict(self, x: Floats) -> Floats:
        x = x.copy()  # a step may be set to work in place
        try:
            if is_classifier(self.estimator):
                return self.estimator.predict_proba(x)[:, 1].astype(float)
            return np.asarray(self.estimator.predict(x), float).reshape(len(x))
        except (TypeError, ValueError) as error:
            raise _failure(self.estimator, "predict", error) from error


@dataclass(frozen=True, kw_only=True)
class Estimator(Learner):
    """A regressor, or for a 0/1 outcome a classifier; either may end a pipeline or a search."""

    estimator: Any

    def __post_init__(self) -> None:
        given = self.estimator
        if isinstance(given, type):
            raise PmmError(f"Pass an estimator, not its class: write {given.__name__}().")
        name = type(given).__name__
        try:
            copy, classifier = clone(given), is_classifier(given)
        except (AttributeError, RuntimeError, TypeError) as error:
            raise PmmError(
                f"{name} is not a scikit-learn estimator that can be cloned. Derive it from "
                f"sklearn.base.BaseEstimator, and store its arguments unchanged. ({error})"
            ) from error
        method = "predict_proba" if classifier else "predict"
        if not hasattr(copy, method):
            raise PmmError(
                f"{name} has no {method} method. Pass a regressor, or a classifier that gives "
                "probabilities; CalibratedClassifierCV adds them to one that does not."
            )
        object.__setattr__(self, "estimator", copy)

    @property
    def uses_weights(self) -> bool:
        return _weight_argument(self.estimator) is not None

    def fit(self, rows: Rows, params: Params, seed: int) -> Model:
        name = type(self.estimator).__name__
        if is_classifier(self.estimator) and not np.isin(rows.y, (0, 1)).all():
            raise PmmError(
                f"{name} is a classifier, and this outcome is a number. Pass a regressor."
            )
        if not np.ptp(rows.y):
            return Constant(float(rows.y[0]))
        estimator = _seeded(self.estimator, seed)
        argument, unequal = _weight_argument(estimator), bool(np.ptp(rows.w))
        weights = {argument: rows.w.copy()} if argument and unequal else {}
        try:
            with config_context(enable_metadata_routing=False):
                estimator.fit(rows.x.copy(), rows.y.copy(), **weights)
        except (TypeError, ValueError) as error:
            raise _failure(estimator, "fit", error) from error
        # Threads would add an ensemble's predictions in an order that varies from run to run.
        for part in _parts(estimator):
            if getattr(part, "n_jobs", None):
                part.n_jobs = 1
        note = f"{name} takes no sample weights, so the model was fitted without the weights."
        return EstimatorModel(estimator, (note,) if unequal and not argument else ())


def _parts(estimator: Any) -> list[Any]:
    """The estimator and every setting within it, which includes its steps and splitters."""
    return [estimator, *estimator.get_params().values()]


def _seeded(template: Any, seed: int) -> Any:
    """A copy in which nothing is left to NumPy's global generator. The user's seeds are kept."""
    estimator = clone(template)
    for part in _parts(estimator):
        if not isinstance(part, type) and getattr(part, "random_state", 0) is None:
            part.random_state = seed
    return estimator


def _weight_argument(estimator: Any) -> str | None:
    """The argument of `fit` that carries weights to the predicting model, if there is one."""
    if isinstance(estimator, Pipeline):
        step, last = estimator.steps[-1]
        argument = _weight_argument(last)
        return argument and f"{step}__{argument}"
    settings = estimator.get_params(deep=False)
    members = [member for _, member in settings.get("estimators", ()) if member != "drop"]
    if members:
        # A vote or a stack hands `sample_weight`, by that name, to every member.
        members += filter(lambda final: final is not None, [settings.get("final_estimator")])
        plain = all(_weight_argument(member) == "sample_weight" for member in members)
        return "sample_weight" if plain else None
    if has_fit_parameter(estimator, "sample_weight"):
        return "sample_weight"
    # A search, or a regressor on a transformed target, hands its arguments on.
    inner = settings.get("estimator", settings.get("regressor"))
    return None if inner is None else _weight_argument(inner)


def _failure(estimator: Any, action: str, error: Exception) -> PmmError:
    return PmmError(
        f"{type(estimator).__name__} could not {action}: {str(error).strip()} Check its settings, "
        "and that it accepts a plain array of numbers, with no column names."
    )
