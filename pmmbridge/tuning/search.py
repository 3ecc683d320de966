"""Choosing a learner's settings."""

from collections.abc import Sequence
from dataclasses import dataclass

from pmmbridge.arrays import Ints
from pmmbridge.parallel import progress
from pmmbridge.rstats import sums
from pmmbridge.rstats.random import MersenneTwister
from pmmbridge.tuning.crossval import CrossValidation
from pmmbridge.tuning.folds import draw_folds
from pmmbridge.tuning.protocol import Learner, Params, Rows


@dataclass(frozen=True, eq=False)
class Tuning:
    best: Params
    table: Sequence[Params] = ()
    """The sorted candidates, each with its `cv_rmse`, which is NaN where it was pruned."""
    folds: Ints | None = None


def tune(
    learner: Learner,
    rows: Rows,
    fold_count: int,
    seed: int,
    prune: bool = True,
    subsample: bool = False,
) -> Tuning:
    """Pick the candidate with the lowest mean RMSE, with the draws that tidymodels would make."""
    if not learner.tuned:
        return Tuning({})
    if subsample and learner.tuning_rows and len(rows) > learner.tuning_rows:
        rows = rows[MersenneTwister(seed).sample(len(rows), learner.tuning_rows)]
    random = MersenneTwister(seed)
    folds = draw_folds(rows, fold_count, random)
    candidates = learner.candidates(rows, random)
    if len(candidates) == 1:
        return Tuning(candidates[0])

    validation = CrossValidation(learner, rows, folds, candidates, seed)
    with progress("Tuning", validation.errors.size) as advance:
        if prune and not learner.shares_work:
            validation.race(advance)
        else:
            validation.run(advance=advance)

    order = sorted(range(len(candidates)), key=lambda place: tuple(candidates[place].values()))
    candidates, errors = [candidates[place] for place in order], validation.errors[:, order]
    table = [
        {**params, "cv_rmse": error}
        for params, error in zip(candidates, sums.mean(errors).tolist(), strict=True)
    ]
    return Tuning(candidates[learner.choose(candidates, errors)], table, folds)
