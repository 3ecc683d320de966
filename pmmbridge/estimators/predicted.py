"""Imputation by a model's prediction, with or without a drawn residual (Chen and Xu 2023)."""

from dataclasses import dataclass, replace

import numpy as np

from pmmbridge.arrays import Bools, Floats, Ints
from pmmbridge.errors import PmmError
from pmmbridge.estimators.base import Estimator, Measure
from pmmbridge.estimators.fitted import Fitted
from pmmbridge.variance.survey import Terms

MOST_REFITTED_DOMAINS = 200


@dataclass(frozen=True, eq=False)
class Predicted(Estimator):
    """Each gap holds the prediction. The terms treat the choice of columns as fixed."""

    fitted: Fitted
    completed: Floats

    def filled(self, measure: Measure) -> Floats:
        return measure(self.completed)

    def distribution(self, rows: Bools) -> tuple[Floats, Floats]:
        rows = rows & self.eligible & (self.w > 0)
        return self.completed[rows], self.w[rows]

    def terms(self, measure: Measure, c: Floats, offset: Floats) -> Terms:
        filled, expected = self.filled(measure), self._expected(measure)
        carried, pull = self._carried(measure, (self.w * self.recipients)[:, None] * c)
        leverage = self.fitted.working_model(0).leverage(pull)
        extra = self.per_weight(carried + leverage * self.fitted.centred_residuals[:, None])
        own, drawn = (
            c * ((filled - expected) * rows)[:, None] for rows in (self.donors, self.recipients)
        )
        # A learner that shrinks leaves a bias, which least squares on its residuals measures.
        drift = self.fitted.misses[:, 0] @ leverage if self.fitted.regressors is None else None
        return Terms(c * (filled - offset)[:, None] + extra, extra + drawn, own, drift)

    def check(self, statistic: str) -> None:
        if statistic == "distribution":
            raise PmmError(
                "Regression imputation shrinks the distribution, so its quantiles and proportions "
                "are biased. Use method='pmm' or 'hotdeck', or for quantiles 'residual'."
            )

    def inside(self, domains: Ints, modelled: bool, distribution: bool) -> Estimator | None:
        if modelled and self.fitted.spans(domains):
            return self
        if not modelled or domains.max() >= MOST_REFITTED_DOMAINS:
            return None
        return self._refitted((domains[:, None] == np.arange(domains.max() + 1)).astype(float))

    def for_regression(self, c: Floats) -> tuple[Estimator, Floats]:
        refitted = self._refitted(c)
        return refitted, Estimator.for_regression(refitted, c)[1]

    def _refitted(self, columns: Floats) -> "Predicted":
        """With the part of these columns that the learner shrank or left out put back."""
        fitted = replace(self.fitted, regressors=columns)
        missed = fitted.working_model(0).projection(fitted.w[:, None] * fitted.misses)[:, 0]
        return replace(self, fitted=fitted, completed=self.completed + missed * self.recipients)

    def _expected(self, measure: Measure) -> Floats:
        """Each unit's measure under the model."""
        return self.fitted.scores[:, 0]

    def _carried(self, measure: Measure, amounts: Floats) -> tuple[Floats, Floats]:
        """What respondents carry directly, and how the totals move with each prediction."""
        return np.zeros(amounts.shape), amounts


@dataclass(frozen=True, eq=False)
class WithResidual(Predicted):
    """Each gap holds the prediction plus a respondent's residual."""

    def check(self, statistic: str) -> None:
        pass

    def _expected(self, measure: Measure) -> Floats:
        if measure.level is not None:
            raise PmmError("Residual imputation gives new values, not levels. Use method='pmm'.")
        if measure.bound is None:
            return super()._expected(measure)
        return self._share_below(measure.bound - self.fitted.in_sample[:, 0])

    def _carried(self, measure: Measure, amounts: Floats) -> tuple[Floats, Floats]:
        if measure.bound is None:
            return super()._carried(measure, amounts)
        # A respondent moves the share below the bound both as a residual and through the slopes.
        room, residuals = measure.bound - self.fitted.in_sample[:, 0], self.fitted.centred_residuals
        shares = self.w * self.donors / (self.w @ self.donors)
        order = np.argsort(-room)
        running = np.vstack([np.zeros(amounts.shape[1]), np.cumsum(amounts[order], axis=0)])
        below = running[np.searchsorted(-room[order], -residuals, side="right")]
        width = np.sqrt(shares @ residuals**2) * self.donors.sum() ** -0.2 or 1.0
        density = (self._share_below(room + width) - self._share_below(room - width)) / (2 * width)
        pull = -density[:, None] * amounts
        return shares[:, None] * (below - shares @ below), pull - np.outer(shares, pull.sum(axis=0))

    def _share_below(self, bounds: Floats) -> Floats:
        residuals, w = self.fitted.centred_residuals[self.donors], self.w[self.donors]
        order = np.argsort(residuals)
        shares = np.append(0, np.cumsum(w[order])) / w.sum()
        return shares[np.searchsorted(residuals[order], bounds, side="right")]
