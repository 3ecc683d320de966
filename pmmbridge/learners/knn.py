"""Kernel-weighted nearest neighbours, equal to R's kknn."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from statistics import NormalDist

import numpy as np

from pmmbridge.arrays import Bools, Floats, Ints
from pmmbridge.errors import PmmError
from pmmbridge.learners.neighbours import shortlists
from pmmbridge.rstats import sums
from pmmbridge.rstats.random import MersenneTwister
from pmmbridge.tuning.grids import between, latin_hypercube, one_of, whole
from pmmbridge.tuning.protocol import Learner, Model, Params, Rows

MOST_COMPARISONS = 5e10


def _gaussian(u: Floats) -> Floats:
    z = u * NormalDist().inv_cdf(1 / (2 * u.shape[1] + 2))
    return 0.3989422804014327 * np.exp(-0.5 * z * z)


def _rank(distance: Floats) -> Floats:
    """k + 1 less each distance's rank, with tied ranks averaged."""
    others = distance[:, None, :] - distance[:, :, None]
    return (others > 0).sum(axis=2) + ((others == 0).sum(axis=2) + 1) / 2


# Each takes the distances as shares of the distance to the next neighbour; `rank` takes them raw.
_KERNELS: dict[str, Callable[[Floats], Floats]] = {
    "rectangular": np.ones_like,
    "triangular": lambda u: 1 - u,
    "epanechnikov": lambda u: 0.75 * (1 - u * u),
    "biweight": lambda u: 15 / 8 * (1 - u * u) ** 2,
    "triweight": lambda u: 35 / 16 * (1 - u * u) ** 3,
    "cos": lambda u: np.cos(u * np.pi / 2),
    "inv": lambda u: 1 / u,
    "gaussian": _gaussian,
    "rank": _rank,
}
_AXES = {"neighbors": whole(1, 10), "dist_power": between(1, 2), "weight_func": one_of([*_KERNELS])}


@dataclass(frozen=True, eq=False)
class KnnModel(Model):
    rows: Rows
    params: Params

    def predict(self, x: Floats) -> Floats:
        return _scores(self.rows, x, [self.params])[0][0]

    def undecided(self, x: Floats, folds: Ints | None) -> bool:
        splits = [(self.rows, x)]
        if folds is not None:
            splits += [(self.rows[folds != f], self.rows.x[folds == f]) for f in np.unique(folds)]
        # Exact ties all but require a value that repeats within a predictor.
        repeats = any(len(np.unique(column)) < len(column) for column in self.rows.x.T)
        return repeats and any(_scores(*split, [self.params])[1].any() for split in splits)


class Knn(Learner):
    shares_work = True
    tuning_rows = 5_000

    def check_size(self, rows: int, predictors: int) -> None:
        # A tree spares most comparisons only while the rows far outnumber 5 ** predictors.
        if rows * min(rows, 5 ** min(predictors, 20)) * predictors > MOST_COMPARISONS:
            raise PmmError(
                f"KNN would compare nearly every pair of {rows:,} respondents on {predictors} "
                "predictors, which is past its limit. Use 'auto', or fewer predictors."
            )

    def candidates(self, rows: Rows, random: MersenneTwister) -> list[Params]:
        order = ("neighbors", "weight_func", "dist_power")
        return [{key: drawn[key] for key in order} for drawn in latin_hypercube(_AXES, random)]

    def fit(self, rows: Rows, params: Params, seed: int) -> KnnModel:
        return KnnModel(rows, params)

    def predict_grid(
        self, rows: Rows, x: Floats, candidates: Sequence[Params], seeds: Sequence[int]
    ) -> Floats:
        return _scores(rows, x, candidates)[0]


def _scores(rows: Rows, x: Floats, candidates: Sequence[Params]) -> tuple[Floats, Bools]:
    """Each candidate's scores, and where rows tied for the last neighbour's place."""
    scores = np.empty((len(candidates), len(x)))
    tied = np.zeros(scores.shape, bool)
    varying = (rows.x != rows.x[0]).any(axis=0)
    if not varying.any():
        return np.full_like(scores, np.average(rows.y, weights=rows.w)), ~tied
    spread = sums.sd(rows.x[:, varying])
    train, queries = rows.x[:, varying] / spread, x[:, varying] / spread
    # kknn adds the columns in this order, which decides the last bit and so the ties.
    order = np.argsort(-sums.sd(train), kind="stable")
    counts = [max(min(params["neighbors"], len(rows) - 5), 1) for params in candidates]

    for shortlist in shortlists(train[:, order], queries[:, order], max(counts) + 1):
        for place, (params, k) in enumerate(zip(candidates, counts, strict=True)):
            near, distance = shortlist.nearest(k + 1, params["dist_power"])
            weights = _weights(distance, params["weight_func"]) * rows.w[near[:, :k]]
            top, bottom = sums.total(np.stack([weights * rows.y[near[:, :k]], weights]).T).T
            scores[place, shortlist.queries] = top / np.maximum(bottom, 1e-6)
            tied[place, shortlist.queries] = distance[:, k] == distance[:, k - 1]
    return scores, tied


def _weights(distance: Floats, kernel: str) -> Floats:
    if kernel == "rank":
        return _rank(distance[:, :-1])
    share = distance[:, :-1] / np.maximum(distance[:, -1:], 1e-6)
    return _KERNELS[kernel](np.minimum(np.maximum(share, 1e-6), 1 - 1e-6))
