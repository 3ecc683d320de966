"""The contract between an estimator and the statistics."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from pmmbridge.arrays import Bools, Floats, Ints
from pmmbridge.variance.survey import Terms

_FEW_RESPONDENTS = 30


@dataclass(frozen=True, eq=False)
class Measure:
    """What is totalled: y itself, whether y equals a level, or whether y is at most a bound."""

    level: float | None = None
    bound: float | None = None

    @property
    def is_indicator(self) -> bool:
        return self.level is not None or self.bound is not None

    def __call__(self, y: Floats) -> Floats:
        """The measure of each y; 0 where y is unknown."""
        if self.level is not None:
            return (y == self.level).astype(float)
        return np.nan_to_num(y) if self.bound is None else (y <= self.bound).astype(float)


@dataclass(frozen=True, eq=False)
class Estimator:
    """Estimates totals of `c * measure(y)`, for any known multipliers c.

    A domain's indicator and a regressor are both such multipliers. This base class is the plain
    design-based estimator, for a variable with no gaps.
    """

    y: Floats
    """NaN for nonrespondents and outside the universe."""
    w: Floats
    eligible: Bools
    """The universe. Multipliers are 0 outside it."""

    @cached_property
    def donors(self) -> Bools:
        return ~np.isnan(self.y) & (self.w > 0)

    @cached_property
    def recipients(self) -> Bools:
        return np.isnan(self.y) & self.eligible

    @property
    def expansion(self) -> Floats:
        """The factor by which the estimator multiplies each unit's weight."""
        return self.eligible.astype(float)

    def filled(self, measure: Measure) -> Floats:
        """Each unit's measure, or what stands in for it."""
        return measure(self.y)

    def distribution(self, rows: Bools) -> tuple[Floats, Floats]:
        """The values of y in a domain, and the weight that each gets."""
        rows = rows & self.donors
        return self.y[rows], (self.w * self.expansion)[rows]

    def terms(self, measure: Measure, c: Floats, offset: Floats) -> Terms:
        """The linear terms of the totals of `c * (measure(y) - offset)`."""
        return Terms(c * (self.filled(measure) - offset)[:, None])

    def for_regression(self, c: Floats) -> tuple["Estimator", Floats]:
        """The estimator to use with these regressors, and its totals of `c * y`."""
        return self, (self.w * self.expansion * self.filled(Measure())) @ c

    def check(self, statistic: str) -> None:
        """Refuse a statistic (mean, distribution or regression) that this cannot support."""

    def inside(self, domains: Ints, modelled: bool, distribution: bool) -> "Estimator | None":
        """The estimator to use by domain, or None if every one would be biased.

        `modelled` says whether the domain was a predictor.
        """
        return self

    def most_df(self, domains: Ints) -> Floats:
        """A limit on each domain's degrees of freedom, beside the design's."""
        return np.full(domains.max() + 1, np.inf)

    def df_of_respondents(self, domains: Ints) -> Floats:
        """That limit, where a domain with gaps learns its spread from its few respondents alone."""
        donors, gaps = (
            np.bincount(domains + 1, rows)[1:] for rows in (self.donors, self.recipients)
        )
        return np.where((gaps > 0) & (donors <= _FEW_RESPONDENTS), donors - 1, np.inf)

    def bare(self) -> "Estimator":
        """Without the models, which take far more memory than the rest."""
        return Estimator(self.y, self.w, self.eligible)

    def per_weight(self, amounts: Floats) -> Floats:
        """Amounts that donors carry, as multiples of their own weights."""
        return amounts / np.where(self.donors, self.w, np.inf)[:, None]
