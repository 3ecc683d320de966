"""Fractional imputation from matched donors (Yang and Kim 2020)."""

from dataclasses import dataclass, replace

import numpy as np

from pmmbridge.algebra import least_squares
from pmmbridge.arrays import Bools, Floats, Ints
from pmmbridge.errors import PmmError
from pmmbridge.estimators.base import Estimator, Measure
from pmmbridge.estimators.fitted import Fitted
from pmmbridge.matching.rule import Rule
from pmmbridge.variance.survey import Terms


@dataclass(frozen=True, eq=False)
class Donated(Estimator):
    """Any estimator in which a recipient takes fractions of its donors' values."""

    rule: Rule

    def filled(self, measure: Measure) -> Floats:
        values = measure(self.y)
        return values + self.rule.matching.average(values)

    def distribution(self, rows: Bools) -> tuple[Floats, Floats]:
        masses = self.w * rows * self.donors + self.rule.matching.load(self.w * rows)
        return self.y[masses > 0], masses[masses > 0]

    def bare(self) -> Estimator:
        return Donated(self.y, self.w, self.eligible, replace(self.rule))

    def carries(self, domains: Ints, modelled: bool, distribution: bool) -> bool:
        """Whether the matching serves these domains as it is."""
        return False

    def inside(self, domains: Ints, modelled: bool, distribution: bool) -> Estimator | None:
        if self.carries(domains, modelled, distribution):
            return self
        rule = self.rule.inside(domains)
        # A row in no domain, or with no weight, counts for nothing and needs no donor.
        rule = replace(rule, recipients=rule.recipients & (domains >= 0) & (self.w > 0))
        return None if rule.stranded().any() else replace(self, rule=rule)

    def terms_about(
        self, centre: Floats, values: Floats, c: Floats, offset: Floats, carried: Floats
    ) -> Terms:
        """The terms with the matching held fixed, given each unit's expected value `centre`."""
        residuals = ((values - centre) * self.donors)[:, None]
        own, extra = c * residuals, self.per_weight(carried) * residuals
        return Terms(c * (centre - offset)[:, None] + own + extra, extra, own)


@dataclass(frozen=True, eq=False)
class HotDeck(Donated):
    """Donors from the same class of scores, in proportion to their odds of not responding."""

    def terms(self, measure: Measure, c: Floats, offset: Floats) -> Terms:
        values, carried = measure(self.y), self.rule.matching.load(self.w[:, None] * c)
        return self.terms_about(self.rule.local_mean(values), values, c, offset, carried)

    def most_df(self, domains: Ints) -> Floats:
        return self.df_of_respondents(domains)

    def check(self, statistic: str) -> None:
        if statistic == "regression":
            raise PmmError(
                "The hot deck matches on coarse classes, which flattens regression slopes. "
                "Use method='pmm' or 'residual', or reweight with 'aipw'."
            )


@dataclass(frozen=True, eq=False)
class Matched(Donated):
    """Predictive mean matching.

    Matching balances the score between recipients and donors, but not the predictors. Where they
    differ, as within a domain, an error in the score reaches the estimate: each respondent carries
    that too, through its leverage on the fit.
    """

    fitted: Fitted

    def terms(self, measure: Measure, c: Floats, offset: Floats) -> Terms:
        return self.traced_terms(measure, c, offset)[0]

    def traced_terms(
        self, measure: Measure, c: Floats, offset: Floats
    ) -> tuple[Terms, list[tuple[int, Floats]]]:
        """The terms, and how the totals move with each unit's scores, net of refitting."""
        values, fitted, donors = measure(self.y), self.fitted, self.donors
        origin, level, slopes = self._line(values)
        misfit = (level + (fitted.outcomes - origin) @ slopes - values)[donors]
        expected = level + (fitted.scores - origin) @ slopes
        if np.abs(misfit).max() <= 1e-9 * np.ptp(values[donors]):
            centre = self._centred_in_classes(expected, values)
        else:
            centre = self.rule.local_mean(values)

        amounts = (self.w * self.rule.recipients)[:, None] * c
        carried = self.rule.matching.load(amounts)
        terms = self.terms_about(centre, values, c, offset, carried)
        assert terms.extra is not None
        imbalance, through_fit, pulls = amounts - carried, np.zeros(c.shape), []
        for dimension in np.flatnonzero(np.abs(slopes) > 1e-9 * np.abs(slopes).max()).tolist():
            extra, pull = self.through_fit(dimension, slopes[dimension] * imbalance)
            through_fit += extra
            pulls.append((dimension, pull))
        # How far the donors' scores fall short, where recipients lie beyond all of them. A
        # regression puts that back, but only by trusting the score out there, so it counts too.
        drift = ((self.rule.scores - origin) @ slopes) @ imbalance
        if fitted.regressors is None and not fitted.has_basis:
            # So does the learner's own bias, as least squares on its residuals measures it.
            for dimension, pull in pulls:
                leverage = slopes[dimension] * imbalance - pull
                drift += (fitted.outcomes - self.rule.scores)[:, dimension] @ leverage
        return Terms(terms.values + through_fit, terms.extra + through_fit, terms.own, drift), pulls

    def through_fit(self, dimension: int, imbalance: Floats) -> tuple[Floats, Floats]:
        """What respondents carry by their leverage on one score, and the imbalance left."""
        leverage = self.fitted.working_model(dimension).leverage(imbalance)
        return self.per_weight(leverage) * self.residuals(dimension), imbalance - leverage

    def residuals(self, dimension: int) -> Floats:
        return (self.fitted.outcomes - self.fitted.scores)[:, [dimension]] * self.donors[:, None]

    def carries(self, domains: Ints, modelled: bool, distribution: bool) -> bool:
        # A score can carry a domain's mean, but not the shape of its distribution.
        return modelled and not distribution and self.fitted.spans(domains)

    def for_regression(self, c: Floats) -> tuple[Estimator, Floats]:
        """Put back what matching flattens: an interaction that the score lacks, or its far ends."""
        estimator = replace(self, fitted=self.fitted.widened(c))
        amounts = (self.w * self.rule.recipients)[:, None] * c
        imbalance, scores = amounts - self.rule.matching.load(amounts), self.rule.scores
        leverage = estimator.fitted.working_model(0).leverage(imbalance)
        missed = scores.T @ imbalance + (self.fitted.outcomes - scores).T @ leverage
        return estimator, super().for_regression(c)[1] + self._line(self.y)[2] @ missed

    def _line(self, values: Floats) -> tuple[Floats, float, Floats]:
        """Least squares of some values on the outcomes that the scores predict."""
        return least_squares(
            self.fitted.outcomes[self.donors], values[self.donors], self.w[self.donors]
        )

    def _centred_in_classes(self, expected: Floats, values: Floats) -> Floats:
        """Add the mean residual of a unit's fellow donors, which the score may not have seen."""
        groups, w = self.rule.finest, self.w * self.donors
        if groups.min() == groups.max():
            return expected
        misses = w * (values - expected)
        fellows = np.bincount(groups, w)[groups] - w
        sums = np.bincount(groups, misses)[groups] - misses
        return expected + sums / np.where(fellows > 1e-9 * w, fellows, np.inf)
