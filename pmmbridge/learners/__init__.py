"""The table of learners. A learner's module, and its library, load only when it is named."""

from dataclasses import replace
from importlib import import_module
from typing import Any

from pmmbridge.errors import choose
from pmmbridge.tuning.protocol import Learner

# name: (module, class, settings)
LEARNERS: dict[str, tuple[str, str, dict[str, Any]]] = {
    "auto": ("auto", "Auto", {}),
    "superlearner": ("superlearner", "SuperLearner", {}),
    "linear": ("linear", "Linear", {}),
    "gam": ("gam", "Gam", {}),
    "knn": ("knn", "Knn", {}),
    "svm": ("svm", "Svm", {}),
    "xgboost": ("boosting", "Boosting", {}),
}


def make_learner(learner: object, **settings: Any) -> Learner:
    """The learner that the user named or passed, with any settings changed."""
    if isinstance(learner, Learner):
        return replace(learner, **settings)
    module, kind, defaults = LEARNERS[choose(learner, LEARNERS, "learner")]
    return getattr(import_module(f"{__name__}.{module}"), kind)(**defaults | settings)
