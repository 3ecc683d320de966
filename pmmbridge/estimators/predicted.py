"""Imputation by a model's prediction, with or without a drawn residual (Chen and Xu 2023)."""

from dataclasses import dataclass, replace

import numpy as np

from pmmbridge.arrays import Bools, Floats, Ints
from pmmbridge.errors import PmmError
from pmmbridge.estimators.base import Estimator, Measure
from pmmbridge.estimators.fitted import Fitted
from pmmbridge.variance.survey import Terms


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
        extra = self.per_weight(self._carried(measure, (self.w * self.recipients)[:, None] * c))
        values = c * (self.filled(measure) - offset)[:, None] + extra
        return Terms(values, extra, c * self._own(measure)[:, None])

    def check(self, statistic: str) -> None:
        if statistic == "distribution":
            raise PmmError(
                "Regression imputation shrinks the distribution, so its quantiles and proportions "
                "are biased. Use method='pmm', 'residual' or 'hotdeck'."
            )
        self._require_basis()

    def inside(self, domains: Ints, modelled: bool, distribution: bool) -> Estimator | None:
        return self if modelled and self.fitted.spans(domains) else None

    def for_regression(self, c: Floats) -> tuple[Estimator, Floats]:
        """Add the part of any regressor, such as an interaction, that the model left out."""
        fitted = replace(self.fitted, regressors=c)
        leverage = fitted.working_model(0).leverage((self.w * self.recipients)[:, None] * c)
        missed = (fitted.outcomes - fitted.in_sample)[:, 0] @ leverage
        return replace(self, fitted=fitted), super().for_regression(c)[1] + missed

    @property
    def residuals(self) -> Floats:
        return self.fitted.centred_residuals

    def _carried(self, measure: Measure, amounts: Floats) -> Floats:
        working = self.fitted.working_model(0)
        return working.leverage(amounts) * self.residuals[:, None]

    def _own(self, measure: Measure) -> Floats:
        return self.residuals

    def _require_basis(self) -> None:
        if not self.fitted.has_basis:
            raise PmmError(
                "This learner is not a least-squares fit, so imputing its predictions has no valid "
                "standard error. Use method='pmm', reweight with 'aipw', or a learner such as "
                "'auto', 'linear', 'gam', 'lasso' or 'scad'."
            )


@dataclass(frozen=True, eq=False)
class WithResidual(Predicted):
    """Each gap holds the prediction plus a respondent's residual."""

    def check(self, statistic: str) -> None:
        self._require_basis()

    def _carried(self, measure: Measure, amounts: Floats) -> Floats:
        if measure.level is not None:
            raise PmmError("Residual imputation gives new values, not levels. Use method='pmm'.")
        if measure.bound is None:
            return super()._carried(measure, amounts)
        # A respondent moves the share below the bound both as a residual and through the slopes.
        room, residuals = measure.bound - self.fitted.in_sample[:, 0], self.residuals
        shares = self.w * self.donors / (self.w @ self.donors)
        order = np.argsort(-room)
        running = np.vstack([np.zeros(amounts.shape[1]), np.cumsum(amounts[order], axis=0)])
        below = running[np.searchsorted(-room[order], -residuals, side="right")]
        width = np.sqrt(shares @ residuals**2) * self.donors.sum() ** -0.2 or 1.0
        density = (self._share_below(room + width) - self._share_below(room - width)) / (2 * width)
        pull = -density[:, None] * amounts
        through_slopes = super()._carried(measure, pull - np.outer(shares, pull.sum(axis=0)))
        return shares[:, None] * (below - shares @ below) + through_slopes

    def _own(self, measure: Measure) -> Floats:
        if measure.bound is None:
            return self.residuals
        expected = self._share_below(measure.bound - self.fitted.in_sample[:, 0])
        return (measure(self.y) - expected) * self.donors

    def _share_below(self, bounds: Floats) -> Floats:
        residuals, w = self.residuals[self.donors], self.w[self.donors]
        order = np.argsort(residuals)
        shares = np.append(0, np.cumsum(w[order])) / w.sum()
        return shares[np.searchsorted(residuals[order], bounds, side="right")]
