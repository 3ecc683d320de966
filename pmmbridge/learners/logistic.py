"""The default model of who responds."""

from dataclasses import replace

import numpy as np

from pmmbridge.learners import make_learner
from pmmbridge.learners.linear import LinearModel, fit_linear
from pmmbridge.tuning.protocol import Learner, Model, Params, Rows
from pmmbridge.tuning.search import tune

_ROWS_FOR_EACH_SLOPE = 2
_FOLDS = 5


class Logistic(Learner):
    """Logistic regression on every column or, where that would separate by chance, on SCAD's."""

    def fit(self, rows: Rows, params: Params, seed: int) -> Model:
        rarer, width = min(rows.y.sum(), (1 - rows.y).sum()), rows.x.shape[1]
        if not params and (width * _ROWS_FOR_EACH_SLOPE <= rarer or rarer < _FOLDS):
            return fit_linear(rows, probability=True)
        scad = make_learner("scad", probability=True)
        scad.check_size(*rows.x.shape)
        chosen = params or tune(scad, rows, _FOLDS, seed).best
        model = scad.fit(rows, chosen, seed)
        assert isinstance(model, LinearModel)
        note = (
            f"The response model kept {np.count_nonzero(model.slopes)} of {width:,} columns, "
            "chosen by SCAD: there are too few rows for all of them."
        )
        return replace(model, chosen=chosen, notes=(note,))
