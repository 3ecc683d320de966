"""Matching on predictors that were themselves imputed."""

from collections.abc import Hashable, Mapping
from dataclasses import dataclass, replace

import numpy as np

from pmmbridge.arrays import Bools, Floats, Ints
from pmmbridge.estimators.base import Estimator, Measure
from pmmbridge.estimators.matched import Matched
from pmmbridge.variance.survey import Terms

_MOST_ROUNDS = 12
_NEGLIGIBLE = 1e-4
"""A variable is passed over when its imputed values move the estimate by this share of variance."""


@dataclass(frozen=True, eq=False)
class Link:
    """One variable of the chain."""

    estimator: Matched
    slopes: Mapping[Hashable, Floats]
    """Of this variable's scores (columns) on each other variable's outcomes (rows)."""


@dataclass(frozen=True, eq=False)
class Chained(Estimator):
    """A target's matching, with the error that reaches it through other variables' donors.

    The steps are walked backwards, as in reverse differentiation. Each variable learns how much
    the estimate leans on its imputed values, charges that to its donors, and passes it on. The last
    sweep stands in for the earlier ones and for the start, so the walk ends when nothing is left.
    """

    head: Matched
    name: Hashable
    links: Mapping[Hashable, Link]
    """In the order of imputation."""

    def filled(self, measure: Measure) -> Floats:
        return self.head.filled(measure)

    def distribution(self, rows: Bools) -> tuple[Floats, Floats]:
        return self.head.distribution(rows)

    def inside(self, domains: Ints, modelled: bool, distribution: bool) -> Estimator | None:
        head = self.head.inside(domains, modelled, distribution)
        return replace(self, head=head) if isinstance(head, Matched) else None

    def for_regression(self, c: Floats) -> tuple[Estimator, Floats]:
        head, totals = self.head.for_regression(c)
        assert isinstance(head, Matched)
        links = {
            name: replace(
                link, estimator=replace(link.estimator, fitted=link.estimator.fitted.widened(c))
            )
            for name, link in self.links.items()
        }
        chained = replace(self, head=head, links=links)
        return chained, totals + chained._walk(Measure(), c, 0 * self.w)[1]

    def terms(self, measure: Measure, c: Floats, offset: Floats) -> Terms:
        terms, drift = self._walk(measure, c, offset)
        assert terms.drift is not None
        return replace(terms, drift=terms.drift + drift)

    def _walk(self, measure: Measure, c: Floats, offset: Floats) -> tuple[Terms, Floats]:
        """The terms, and the drift that comes from other variables' matching."""
        terms, pulls = self.head.traced_terms(measure, c, offset)
        assert terms.extra is not None
        floor = _NEGLIGIBLE * ((self.w[:, None] * terms.extra) ** 2).sum(axis=0)
        leaning: dict[Hashable, Floats] = {}
        self._pass_on(self.name, pulls, leaning)
        names = list(self.links)
        earlier_steps = names * _MOST_ROUNDS + names[: names.index(self.name)]
        extra, drift = np.zeros(c.shape), np.zeros(c.shape[1])
        for name in reversed(earlier_steps):
            step, pulls = self.links[name].estimator, []
            for dimension, lean in enumerate(leaning.pop(name, ())):
                residuals = step.residuals(dimension)
                if ((lean**2).sum(axis=0) * np.mean(residuals[step.donors] ** 2) <= floor).all():
                    continue
                amounts = np.zeros(c.shape)
                amounts[step.recipients] = lean
                carried = step.rule.matching.load(amounts)
                through_fit, pull = step.through_fit(dimension, amounts - carried)
                extra += step.per_weight(carried) * residuals + through_fit
                drift += step.rule.scores[:, dimension] @ (amounts - carried)
                pulls.append((dimension, pull))
            self._pass_on(name, pulls, leaning)
        return replace(terms, values=terms.values + extra, extra=terms.extra + extra), drift

    def _pass_on(
        self, name: Hashable, pulls: list[tuple[int, Floats]], leaning: dict[Hashable, Floats]
    ) -> None:
        for other, slopes in self.links[name].slopes.items():
            rows = self.links[other].estimator.recipients
            for dimension, pull in pulls:
                lean = slopes[:, dimension, None, None] * pull[rows]
                leaning[other] = leaning[other] + lean if other in leaning else lean
