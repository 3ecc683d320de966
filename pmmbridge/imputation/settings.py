"""How a job is to be done: its method, learners and seed."""

from collections.abc import Sequence
from dataclasses import dataclass

from pmmbridge.errors import PmmError, check_seed, choose, whole_number
from pmmbridge.learners import make_learner
from pmmbridge.matching.pools import NEIGHBOURS
from pmmbridge.tuning.protocol import Learner

METHOD_NAMES = {
    "pmm": "predictive mean matching",
    "regression": "regression imputation",
    "residual": "residual imputation",
    "hotdeck": "doubly robust hot deck",
    "propensity": "propensity weighting",
    "aipw": "augmented inverse probability weighting",
}
IMPUTING = ("pmm", "regression", "residual", "hotdeck")
WEIGHTING = ("propensity", "aipw")
DONATING = ("pmm", "hotdeck")
LEARNER_ROLES = {
    "pmm": ("learner",),
    "regression": ("learner",),
    "residual": ("learner",),
    "hotdeck": ("learner", "propensity"),
    "propensity": ("propensity",),
    "aipw": ("learner", "propensity"),
}
"""The arguments that name each method's learners: the outcome's, then the response's."""


@dataclass(frozen=True)
class Settings:
    method: str
    learner: Learner
    propensity: Learner | None
    """None is a logistic regression, on as many columns as there is room for."""
    donors: int = NEIGHBOURS
    seed: int = 1

    @property
    def is_chained(self) -> bool:
        """Whether a filled value goes on to predict the other variables."""
        return self.method == "pmm"

    @property
    def computes_values(self) -> bool:
        return self.method in ("regression", "residual")

    @property
    def models_response(self) -> bool:
        return "propensity" in LEARNER_ROLES[self.method]

    @property
    def draws_nothing(self) -> bool:
        return self.method == "regression" or (self.method == "pmm" and self.donors == 1)


def make_settings(
    method: str, methods: Sequence[str], learner: object, propensity: object, seed: int, donors: int
) -> Settings:
    if str(method) in METHOD_NAMES and method not in methods:
        raise PmmError(
            f"{method!r} is a method of {'impute' if method in IMPUTING else 'reweight'}."
        )
    return Settings(
        choose(method, methods, "method"),
        make_learner(learner),
        None if propensity is None else make_learner(propensity, probability=True),
        whole_number(donors, "donors", 1),
        check_seed(seed),
    )
