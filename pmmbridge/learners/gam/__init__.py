"""An additive model of thin-plate splines, equal to the default fit of R's mgcv."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import pairwise

import numpy as np

from pmmbridge.arrays import Floats
from pmmbridge.errors import PmmError
from pmmbridge.learners.gam.basis import SmoothTerm, make_term
from pmmbridge.learners.gam.smoothness import fit_by_gcv
from pmmbridge.learners.linear import fit_linear
from pmmbridge.tuning.protocol import Learner, Model, Params, Rows

RANK = 10
MOST_SMOOTHS = 100


@dataclass(frozen=True, eq=False)
class GamModel(Model):
    terms: Sequence[SmoothTerm]
    coefficients: Floats
    notes: tuple[str, ...] = ()

    row_wise = True

    def predict(self, x: Floats) -> Floats:
        scores, start = np.full(len(x), self.coefficients[0]), 1
        for term, column in zip(self.terms, x.T, strict=True):
            coefficients = self.coefficients[start : start + term.width, None]
            scores += term.mixed(coefficients).columns(column)[:, 0]
            start += term.width
        return scores


class Gam(Learner):
    needs_full_rank = True

    def fit(self, rows: Rows, params: Params, seed: int) -> Model:
        knots = [np.unique(column) for column in rows.x.T]
        ranks = _ranks(np.array([len(distinct) for distinct in knots]), len(rows))
        smooths = int((ranks > 2).sum())
        if smooths > MOST_SMOOTHS:
            raise PmmError(
                f"The GAM takes at most {MOST_SMOOTHS} smooth terms, and this one would have "
                f"{smooths}. Use 'auto' or 'lasso', or fewer predictors."
            )
        notes = (_reduced_note(ranks),) if (ranks < RANK).any() else ()
        if not smooths:
            return replace(fit_linear(rows, self.probability), notes=notes)

        # The intercept, each term's columns and y, in the order that LAPACK decomposes in place.
        places = [slice(*ends) for ends in pairwise(np.cumsum([1, *(ranks - 1)]))]
        table = np.empty((len(rows), places[-1].stop + 1), order="F")
        table[:, 0], table[:, -1] = 1, rows.y
        terms = [*map(make_term, rows.x.T, knots, ranks.tolist(), (table[:, at] for at in places))]
        table *= np.sqrt(rows.w)[:, None]
        penalties = [
            (at, term.penalty)
            for at, term in zip(places, terms, strict=True)
            if term.penalty is not None
        ]
        return GamModel(terms, fit_by_gcv(table, penalties), notes)


def _ranks(distinct: np.ndarray, rows: int) -> np.ndarray:
    """Each term's basis size: 10 where the data allow; 2 is a linear term."""
    ranks = np.clip(distinct, 2, RANK)
    if 1 + (ranks - 1).sum() > rows:
        # Leave spare rows, or the fit could pass through every point.
        while ranks.max() > 2 and 1 + (ranks - 1).sum() > 0.75 * rows:
            ranks = np.minimum(ranks, ranks.max() - 1)
    return ranks


def _reduced_note(ranks: np.ndarray) -> str:
    return (
        f"The GAM uses a smaller basis, or a linear term, for {(ranks < RANK).sum()} of its "
        f"{len(ranks)} predictors: there are too few distinct values or respondents for {RANK}."
    )
