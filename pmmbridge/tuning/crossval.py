"""The one cross-validation loop."""

from collections.abc import Callable, Sequence

import numpy as np

from pmmbridge.arrays import Bools, Floats, Ints
from pmmbridge.parallel import in_threads
from pmmbridge.rstats.lecuyer import fold_streams
from pmmbridge.tuning.folds import rmse
from pmmbridge.tuning.protocol import Learner, Params, Rows


class CrossValidation:
    """A table of fits, by fold and candidate, that is filled in on request."""

    def __init__(
        self, learner: Learner, rows: Rows, folds: Ints, candidates: Sequence[Params], seed: int
    ) -> None:
        self.learner, self.rows, self.folds, self.candidates = learner, rows, folds, candidates
        streams = fold_streams(seed, int(folds.max()) + 1)
        self.errors = np.full((len(streams), len(candidates)), np.nan)
        draws = range(1 if learner.shares_work else len(candidates))
        seeds = [[stream.fit_seed() for _ in draws] for stream in streams]
        self._seeds = np.broadcast_to(seeds, self.errors.shape)
        self.predictions = np.full((len(candidates), len(rows)), np.nan)

    def run(
        self, wanted: Bools | bool = True, advance: Callable[[int], object] | None = None
    ) -> None:
        """Fit the wanted cells that are still empty."""

        def fill(task: tuple[int, Ints]) -> None:
            fold, chosen = task
            train, test = self._split(fold)
            candidates = [self.candidates[place] for place in chosen]
            seeds = self._seeds[fold, chosen].tolist()
            predictions = self.learner.predict_grid(train, test.x, candidates, seeds)
            self.predictions[np.ix_(chosen, self.folds == fold)] = predictions
            self.errors[fold, chosen] = np.nan_to_num(rmse(predictions, test), nan=np.inf)
            if advance:
                advance(len(chosen))

        tasks = []
        for fold, cells in enumerate(wanted & np.isnan(self.errors)):
            chosen = np.flatnonzero(cells)
            if len(chosen):
                batches = chosen[None, :] if self.learner.shares_work else chosen[:, None]
                tasks += [(fold, batch) for batch in batches]
        in_threads(fill, tasks)

    def race(self, advance: Callable[[int], object]) -> None:
        """Fit only what could still win.

        A candidate stops once its finished folds, with floors for the rest, exceed the best
        total. The rounds are fixed, so the same cells are fitted on any number of cores.
        """
        count = len(self.errors)
        floors = np.array(
            [self.learner.error_floors(*self._split(f), self.candidates) for f in range(count)]
        )
        alive = floors.sum(axis=0) <= np.quantile(floors.sum(axis=0), 0.25)
        for reach in (1, *range(1, count + 1)):
            self.run(alive & (np.arange(count) < reach)[:, None], advance)
            leader = np.nanargmin(self.errors[:reach].sum(axis=0))
            self.run(np.arange(len(alive)) == leader, advance)
            least = np.where(np.isnan(self.errors), floors, self.errors).sum(axis=0)
            alive = least <= np.nanmin(self.errors.sum(axis=0)) * (1 + 1e-9)

    def _split(self, fold: int) -> tuple[Rows, Rows]:
        return self.rows[self.folds != fold], self.rows[self.folds == fold]


def out_of_fold(learner: Learner, rows: Rows, folds: Ints, params: Params, seed: int) -> Floats:
    """Each row's prediction from a fit that left out its fold."""
    table = CrossValidation(learner, rows, folds, [params], seed)
    table.run()
    return table.predictions[0]
