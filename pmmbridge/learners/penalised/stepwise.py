"""Stepwise selection by BIC, as R's `step` makes it from the intercept in both directions."""

from dataclasses import replace

import numpy as np
from scipy.linalg import solve_triangular

from pmmbridge.arrays import Floats, Ints
from pmmbridge.learners.linear import LinearModel
from pmmbridge.learners.penalised.learner import check_operations
from pmmbridge.learners.penalised.losses import COLLINEAR, Loss, Squares, loss_for
from pmmbridge.tuning.protocol import Learner, Params, Rows

_SHORTLIST = 3
"""How many additions, and how many removals, a logistic step fits in full."""
_SATURATED = (
    "Stepwise selection stopped at the most predictors that these rows can support, and "
    "probably fits noise. With this many predictors, use 'lasso' or 'scad'."
)


class Stepwise(Learner):
    def check_size(self, rows: int, predictors: int) -> None:
        check_operations(rows, predictors)

    def fit(self, rows: Rows, params: Params, seed: int) -> LinearModel:
        loss = loss_for(rows, self.probability)
        selected = np.array([0])
        bic, coefficients = _judged(loss, selected)
        while len(selected) <= loss.most_selected or len(selected) == len(coefficients):
            trials = [np.setxor1d(selected, move) for move in _moves(loss, selected, coefficients)]
            judged = [(*_judged(loss, trial), trial) for trial in trials]
            best = min(judged, key=lambda trial: trial[0], default=None)
            if best is None or best[0] > bic - 1e-7:
                return loss.model(coefficients)
            bic, coefficients, selected = best
        return replace(loss.model(coefficients), notes=(_SATURATED,))


def _judged(loss: Loss, selected: Ints) -> tuple[float, Floats]:
    """The BIC of a selection, and its coefficients."""
    count = len(loss.rows)
    coefficients = loss.refit(selected)
    value = float(loss.value(coefficients[selected] @ loss.design[selected]))
    # Below the floor a fit is exact, and what is left is rounding.
    misfit = np.log(max(value, 1e-13)) if isinstance(loss, Squares) else 2 * value
    return count * misfit + len(selected) * np.log(count), coefficients


def _moves(loss: Loss, selected: Ints, coefficients: Floats) -> Ints:
    """The columns most worth dropping or adding, by their Wald and score statistics.

    For least squares these are exactly the changes in the sum of squares.
    """
    design = loss.design
    first, second = loss.derivatives(coefficients[selected] @ design[selected])
    root = np.sqrt(np.maximum(second, 1e-12 * second.max()))
    span, triangle = np.linalg.qr((design[selected] * root).T)
    inverse = solve_triangular(triangle, np.eye(len(selected)))
    costs = coefficients[selected] ** 2 / (inverse * inverse).sum(axis=1)

    whole = np.einsum("ij,ij,j->i", design, design, root * root)
    left = whole - ((design @ (span * root[:, None])) ** 2).sum(axis=1)
    new = np.flatnonzero(left > 10 * COLLINEAR * whole)
    gains = (design @ first)[new] ** 2 / left[new]

    count = 1 if isinstance(loss, Squares) else _SHORTLIST
    drops = selected[1:][np.argsort(costs[1:], kind="stable")[:count]]
    return np.append(drops, new[np.argsort(-gains, kind="stable")[:count]])
