"""Models of who responds, on only the columns that help."""

from dataclasses import replace

import numpy as np

from pmmbridge.algebra import logistic
from pmmbridge.arrays import Bools, Floats, Ints, standardiser
from pmmbridge.estimators.base import Estimator
from pmmbridge.estimators.fitted import Fitted, kinks
from pmmbridge.estimators.working import WorkingModel
from pmmbridge.learners.auto.selection import select_terms
from pmmbridge.matching.rule import Rule

_ROWS_FOR_EACH_SLOPE = 2
_MOST_ROWS = 40_000
_WIDEST_LOG_ODDS = 2.5
_MOST_WIDENING = 4


def screened(x: Floats, plain: Estimator, outcomes: Floats) -> Bools:
    """Every column or, where so many would separate by chance, those that tell of response or y.

    Selecting on response alone would drop a weak cause of it that bears strongly on y.
    """
    w, keep = plain.w * plain.eligible, np.ones(x.shape[1], bool)
    rarer = min(plain.donors.sum(), plain.recipients.sum())
    if len(keep) * _ROWS_FOR_EACH_SLOPE > rarer:
        chosen = [_telling(x, y, w * plain.donors) for y in outcomes.T]
        keep = np.isin(np.arange(len(keep)), np.hstack([*chosen, _telling(x, plain.donors, w)]))
    return keep


def towards_recipients(rule: Rule, plain: Estimator, fitted: Fitted) -> Rule:
    """Weight donors by their odds of not responding, on predictors that change the spread of y.

    Equal scores give equal means, but not equal quantiles. Under these odds a pool has the
    recipients' mix of those predictors. Odds on any other predictor would only add noise.
    """
    score, w = rule.scores[:, 0], plain.w * plain.eligible
    curve = np.column_stack([score, kinks(score, score[plain.donors][:_MOST_ROWS])])
    sizes, width = np.sqrt(np.abs(fitted.outcomes[:, 0] - score)), curve.shape[1]
    first = np.flatnonzero(w)[:_MOST_ROWS]
    offered = np.column_stack([curve[first], *(block[first] for block in fitted.blocks)])
    chosen = _telling(offered, sizes[first], fitted.w[first], forced=width)
    if not len(chosen := chosen[chosen >= width] - width):
        return rule

    x = fitted.x[:, chosen]
    beyond = x - WorkingModel.on(curve, w).projection(w[:, None] * x)
    z = np.column_stack([curve, beyond])
    centre, spread = standardiser(z, w)
    z = (z - centre) / spread
    slopes = logistic(z[first], plain.recipients[first], w[first] / w[first].mean(), ridge=1)
    log_odds = (z[:, width:] @ slopes[1 + width :])[plain.donors]
    odds = np.exp(log_odds.clip(-_WIDEST_LOG_ODDS, _WIDEST_LOG_ODDS))
    weights = rule.w.copy()
    weights[plain.donors] *= odds
    # Uneven odds leave a pool fewer donors in effect, and too few of the kind that it needs.
    widening = min(np.mean(odds**2) / odds.mean() ** 2, _MOST_WIDENING)
    return replace(rule, w=weights, size=round(rule.size * widening))


def _telling(x: Floats, y: Floats, w: Floats, forced: int = 0) -> Ints:
    """The columns that forward selection takes, on the rows that have a weight."""
    rows = np.flatnonzero(w)[:_MOST_ROWS]
    if len(rows) < 2:
        return np.empty(0, int)
    table = np.column_stack([x[rows], y[rows]])
    centre, spread = standardiser(table, w[rows])
    table = (table - centre) / spread
    return select_terms(table[:, :-1], table[:, -1], w[rows], forced)[0]
