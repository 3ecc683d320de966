"""One donor for several gaps of a row: its answers to a block, or its shares of a total.

Rows with the same gaps are matched on the predictions of all of them at once. Those come from the
terms or learners of the columns' own models, without the columns that these rows lack.
"""

from collections.abc import Hashable, Iterator, Mapping, Sequence
from dataclasses import dataclass

import numpy as np

from pmmbridge.arrays import Bools, Floats, Ints, distinct_rows
from pmmbridge.imputation.model.choice import TargetModel
from pmmbridge.imputation.model.predictors import Inputs
from pmmbridge.learners.auto.terms import Terms

_FEWEST_TRIED, _TRIED_FOR_EACH = 1_000, 5
_MOST_FITTED = 20_000
_MOST_SCORES = 3
_RIDGE = 2.0


@dataclass(frozen=True, eq=False)
class Matcher:
    inputs: Inputs
    models: Sequence[TargetModel]
    w: Floats
    classes: Ints
    rng: np.random.Generator

    def sample(self, donors: Ints, recipients: int) -> Ints:
        """Enough donors for these many recipients, so that rare patterns of gaps cost little."""
        count = max(_FEWEST_TRIED, _TRIED_FOR_EACH * recipients) * (self.classes.max() + 1)
        if count >= len(donors):
            return donors
        # The table's order is that of a hash, so a run of rows is a random sample.
        return donors.take(self.rng.integers(len(donors)) + np.arange(count), mode="wrap")

    def scores(self, rows: Ints, y: Floats, hidden: set[int], further: Floats | None) -> Floats:
        """A point for each row. The donors come first, and `y` holds their answers."""
        z, count = self._table(rows, hidden, further), min(y.shape[1], _MOST_FITTED)
        w = self.w[rows[:count]] / self.w[rows[:count]].mean()
        z -= (z[:, :count] @ w / count)[:, None]
        z /= np.sqrt(z[:, :count] ** 2 @ w / count)[:, None] + 1e-9
        weighted = z[:, :count] * w
        gram = weighted @ z[:, :count].T + _RIDGE * np.eye(len(z))
        predictions = np.linalg.solve(gram, weighted @ y[:, :count].T).T @ z
        some = predictions[:, :count]
        axes = np.linalg.eigh(some @ some.T)[1][:, -_MOST_SCORES:]
        return predictions.T @ axes

    def nearest(self, donors: Ints, rows: Ints, scores: Floats, size: int) -> Ints:
        """A column of donors for each row. Chance parts equal scores, and classes lie far apart."""
        from scipy.spatial import KDTree

        reach = np.ptp(scores) or 1.0
        points = scores + 1e-7 * reach * self.rng.random(scores.shape)
        points[:, -1] += 4 * reach * self.classes[np.append(donors, rows)]
        tree = KDTree(points[: len(donors)], balanced_tree=False, compact_nodes=False)
        places = tree.query(points[len(donors) :], np.arange(min(size, len(donors))) + 1)[1]
        return donors[places.T]

    def _table(self, rows: Ints, hidden: set[int], further: Floats | None) -> Floats:
        fits = [fit for model in self.models for fit in model.regressions]
        trends = [fit.doubted or fit.terms for fit in fits]
        columns = sorted({column for trend in trends for column in trend.columns.tolist()} - hidden)
        bends = {bend: None for trend in trends for bend in trend.bends}
        kept = [bend for bend in bends if hidden.isdisjoint(factor.column for factor in bend)]
        table = [Terms(np.array(columns, int), kept).evaluate(self.inputs.x.take(rows, axis=1))]
        for fit in fits:
            table += [e.values[self.inputs.group(n).codes[rows]] for n, e in fit.effects.items()]
        table += self._learned(rows, hidden)
        return np.vstack(table if further is None else [*table, further])

    def _learned(self, rows: Ints, hidden: set[int]) -> list[Floats]:
        """Another learner's scores, with every row's hidden columns at their centre."""
        fits = [fit.learned for model in self.models for fit in model.regressions if fit.learned]
        if not fits:
            return []
        blind = self.inputs.copy()
        blind.x[sorted(hidden)] = 0
        return [fit.offset(blind)[rows] for fit in fits]


def patterns(are_open: Mapping[Hashable, Bools]) -> Iterator[tuple[list[Hashable], Ints]]:
    """Each set of two or more open columns, with the places of the rows that have just those."""
    table = np.array(list(are_open.values()))
    several = np.flatnonzero(table.sum(axis=0) > 1)
    first, kinds = distinct_rows(table[:, several].T * 1.0)
    for kind, place in enumerate(several[first]):
        yield [name for name in are_open if are_open[name][place]], several[kinds == kind]
