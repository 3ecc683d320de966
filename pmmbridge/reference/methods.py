"""The method names of `f_ML`, and the settings that make each equal to R."""

from typing import Any

from pmmbridge.errors import choose
from pmmbridge.learners import LEARNERS, make_learner
from pmmbridge.pipeline import Scoring
from pmmbridge.tuning.protocol import Learner

R_METHODS = ("Naive", "Reg", "PMM1", "GAM", "KNN", "SVM", "XGBOOST")
FOLDS = 10

PAPER_LABELS = {"PMM": "PMM1", "XGB": "XGBOOST"}
_WEIGHTED_LINEAR = ("Reg", "PMM1")
_R_SETTINGS: dict[str, dict[str, Any]] = {
    "KNN": {"ties_as_kknn": True},
    "SVM": {"scale_all_or_none": True},
    "XGBOOST": {"depths": (1, 15), "log10_rates": (-10, -1), "trees": (1, 2000), "centred": False},
}
_NAMES = (*R_METHODS, *PAPER_LABELS, *(name for name in LEARNERS if name.upper() not in R_METHODS))


def method_name(method: object) -> str:
    """The usual spelling of a method's name, or the class name of a learner."""
    if hasattr(method, "fit"):
        return type(method).__name__
    name = choose(method, _NAMES, "method")
    return PAPER_LABELS.get(name, name)


def scoring_for(method: object, seed: int, prune: bool) -> Scoring:
    """The R code's preset: ten folds, in-sample scores, and weights only in the linear fit."""
    name = method_name(method) if isinstance(method, str) else ""
    weighted = name in _WEIGHTED_LINEAR
    learner = _svyglm() if weighted else make_learner(name or method, **_R_SETTINGS.get(name, {}))
    return Scoring(
        learner, seed, weighted, FOLDS, out_of_fold=False, tune_on_subsample=False, prune=prune
    )


def _svyglm() -> Learner:
    from pmmbridge.reference.svyglm import Svyglm  # as any learner, it loads when it is named

    return Svyglm()
