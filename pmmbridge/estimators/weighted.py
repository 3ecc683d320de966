"""Weighting by the inverse of the response propensity, plain or augmented."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from pmmbridge.arrays import Bools, Floats, Ints
from pmmbridge.estimators.base import Estimator, Measure
from pmmbridge.estimators.fitted import Fitted
from pmmbridge.estimators.working import WorkingModel
from pmmbridge.matching.rule import Rule
from pmmbridge.variance.survey import Terms

FLOOR = 0.01


@dataclass(frozen=True, eq=False)
class Propensity:
    """Each unit's fitted probability of responding."""

    fitted: Fitted
    cross_fitted: bool

    @cached_property
    def raw(self) -> Floats:
        return (self.fitted.scores if self.cross_fitted else self.fitted.in_sample)[:, 0]

    @cached_property
    def values(self) -> Floats:
        return np.maximum(self.raw, FLOOR)

    def diagnostics(self, w: Floats, responded: Bools) -> dict[str, float]:
        """The range, how often the floor binds, and Kish's effective number of respondents."""
        raw, expanded = self.raw[w > 0], (w / self.values)[responded]
        return {
            "min": float(raw.min()),
            "max": float(raw.max()),
            "floored": int((raw < FLOOR).sum()),
            "floored_share": float((raw < FLOOR).mean()),
            "respondents": int(responded.sum()),
            "effective_sample_size": float(expanded.sum() ** 2 / (expanded @ expanded)),
        }


@dataclass(frozen=True, eq=False)
class Weighted(Estimator):
    """Respondents stand for 1 / propensity units each, and means divide by those weights."""

    propensity: Propensity

    @property
    def expansion(self) -> Floats:
        return self.donors / self.propensity.values

    def most_df(self, domains: Ints) -> Floats:
        return self.df_of_respondents(domains)

    def terms(self, measure: Measure, c: Floats, offset: Floats) -> Terms:
        own = c * ((measure(self.y) - offset) * self.donors)[:, None]
        p = self.propensity.values
        extra = own * (1 / p - 1)[:, None]
        if not self.propensity.cross_fitted:
            # Estimating a logistic propensity takes out what its columns explain.
            information = self.w * self.eligible * np.maximum(p * (1 - p), 1e-12)
            working = WorkingModel.on(self.propensity.fitted.basis(0), information)
            explained = working.projection((self.w * (p > FLOOR))[:, None] * extra)
            extra = extra - ((self.donors - p) * self.eligible)[:, None] * explained
        return Terms(own + extra, extra, own)


@dataclass(frozen=True, eq=False)
class Augmented(Estimator):
    """The prediction for everyone, corrected by the respondents' weighted residuals (AIPW)."""

    propensity: Propensity
    rule: Rule
    numeric: bool
    """Whether the score predicts y itself."""

    def filled(self, measure: Measure) -> Floats:
        centre = self._centre(measure)
        return centre + (measure(self.y) - centre) * self.donors / self.propensity.values

    def distribution(self, rows: Bools) -> tuple[Floats, Floats]:
        w = self.w * rows * self.eligible
        expanded = w * self.donors / self.propensity.values
        return self.y[self.donors], (expanded + self.rule.local_load(w - expanded))[self.donors]

    def terms(self, measure: Measure, c: Floats, offset: Floats) -> Terms:
        own = c * ((measure(self.y) - self._centre(measure)) * self.donors)[:, None]
        extra = own * (1 / self.propensity.values - 1)[:, None]
        return Terms(super().terms(measure, c, offset).values, extra, own)

    def _centre(self, measure: Measure) -> Floats:
        if self.numeric and not measure.is_indicator:
            return self.rule.scores[:, 0]
        return self.rule.local_mean(measure(self.y))
