"""How a job is to be done: its method, learners and seed."""

from collections.abc import Sequence
from dataclasses import dataclass

from pmmbridge.errors import PmmError, check_seed, choose, whole_number
from pmmbridge.learners import make_learner
from pmmbridge.matching.pools import NEIGHBOURS
from pmmbridge.tuning.protocol import Learner


@dataclass(frozen=True)
class Method:
    """What a method is. `methods.py` and `weighting.py` carry it out."""

    title: str
    imputes: bool = True
    """Or else it reweights."""
    donates: bool = False
    """Whether every value is a respondent's own, so that rules can bind it."""
    is_chained: bool = False
    """Whether a filled value goes on to predict the other variables."""
    models_outcome: bool = True
    models_response: bool = False

    @property
    def computes_values(self) -> bool:
        return self.imputes and not self.donates

    @property
    def learner_roles(self) -> list[str]:
        """The arguments that name its learners."""
        return ["learner"] * self.models_outcome + ["propensity"] * self.models_response


METHODS = {
    "pmm": Method("predictive mean matching", donates=True, is_chained=True),
    "regression": Method("regression imputation"),
    "residual": Method("residual imputation"),
    "hotdeck": Method("doubly robust hot deck", donates=True, models_response=True),
    "propensity": Method(
        "propensity weighting", imputes=False, models_outcome=False, models_response=True
    ),
    "aipw": Method("augmented inverse probability weighting", imputes=False, models_response=True),
}
IMPUTING = tuple(name for name, method in METHODS.items() if method.imputes)
WEIGHTING = tuple(name for name, method in METHODS.items() if not method.imputes)
DONATING = tuple(name for name, method in METHODS.items() if method.donates)


@dataclass(frozen=True)
class Settings:
    method: str
    learner: Learner
    propensity: Learner | None
    """None is a logistic regression, on as many columns as there is room for."""
    donors: int = NEIGHBOURS
    seed: int = 1

    @property
    def traits(self) -> Method:
        return METHODS[self.method]

    @property
    def draws_nothing(self) -> bool:
        return self.method == "regression" or (self.method == "pmm" and self.donors == 1)


def make_settings(
    method: str, methods: Sequence[str], learner: object, propensity: object, seed: int, donors: int
) -> Settings:
    if str(method) in METHODS and method not in methods:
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
