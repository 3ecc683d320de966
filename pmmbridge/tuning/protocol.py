"""The contract between a learner and the rest of the package."""

from abc import ABC, abstractmethod
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from types import MappingProxyType
from typing import Any, ClassVar

import numpy as np

from pmmbridge.arrays import Bools, Floats, Ints
from pmmbridge.rstats import sums
from pmmbridge.rstats.random import MersenneTwister

Params = Mapping[str, Any]


@dataclass(frozen=True, eq=False)
class Rows:
    """Training rows: finite, with positive weights near 1 on average.

    `x` has at least one column. Within a fold, any column or `y` may be constant.
    """

    x: Floats
    y: Floats
    w: Floats

    def __len__(self) -> int:
        return len(self.y)

    def __getitem__(self, rows: Bools | Ints) -> "Rows":
        return Rows(self.x[rows], self.y[rows], self.w[rows])


class Model(ABC):
    """A fitted learner. It pickles."""

    row_wise: ClassVar[bool] = False
    """Whether a score depends on its own row alone, to the last bit. A matrix product's may not."""

    notes: tuple[str, ...] = ()
    """What the user should know about this fit."""
    chosen: Params = MappingProxyType({})
    """Settings that the fit picked for itself, outside cross-validation."""
    members: Sequence[Params] = ()
    """For a stack: each member's `learner`, `weight` and out-of-fold `rmse`."""
    out_of_fold: Floats | None = None
    """Predictions for the training rows, if the fit already cross-validated them."""

    @abstractmethod
    def predict(self, x: Floats) -> Floats:
        """A score for each row: the expected y, which for a 0/1 outcome is a probability."""


@dataclass(frozen=True, kw_only=True)
class Learner(ABC):
    """A family of models. Only `fit` is required; the other methods tune it or speed that up."""

    probability: bool = False
    """Whether y is 0 or 1. A learner with no model for probabilities treats it as a number."""

    needs_full_rank: ClassVar[bool] = False
    """Whether collinear predictors must be dropped first."""
    shares_work: ClassVar[bool] = False
    """Whether `predict_grid` should get all the candidates of a fold at once, with one seed."""
    tuning_rows: ClassVar[int | None] = None
    """How many rows suffice to tune on, for presets that allow a subsample."""

    @property
    def tuned(self) -> bool:
        return type(self).candidates is not Learner.candidates

    @property
    def uses_weights(self) -> bool:
        return True

    def check_size(self, rows: int, predictors: int) -> None:  # noqa: B027
        """Refuse a job that could not finish, and name a faster learner."""

    def candidates(self, rows: Rows, random: MersenneTwister) -> list[Params]:
        """The settings to choose among, with the same keys and sortable values."""
        return [{}]

    @abstractmethod
    def fit(self, rows: Rows, params: Params, seed: int) -> Model:
        """Fit on one thread, or through `parallel.in_threads`; `seed` is below 2**31."""

    def predict_grid(
        self, rows: Rows, x: Floats, candidates: Sequence[Params], seeds: Sequence[int]
    ) -> Floats:
        """One row of predictions at `x` for each candidate. An override must equal this loop."""
        pairs = zip(candidates, seeds, strict=True)
        return np.array([self.fit(rows, params, seed).predict(x) for params, seed in pairs])

    def error_floors(self, rows: Rows, test: Rows, candidates: Sequence[Params]) -> Floats:
        """For each candidate, a value that its RMSE on `test` provably cannot go below."""
        return np.zeros(len(candidates))

    def choose(self, candidates: Sequence[Params], errors: Floats) -> int:
        """The winner, given RMSEs by fold and candidate (NaN if pruned). The first wins a tie."""
        return int(np.nanargmin(sums.mean(errors)))


@dataclass(frozen=True)
class Constant(Model):
    """The model when there is nothing to learn."""

    value: float

    def predict(self, x: Floats) -> Floats:
        return np.full(len(x), self.value)
