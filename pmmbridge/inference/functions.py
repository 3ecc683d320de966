"""A user's own statistic, whose variance comes from running it under replicate weights."""

from collections.abc import Callable, Hashable, Sequence
from functools import cache

import numpy as np
import pandas as pd

from pmmbridge.arrays import Floats, Ints
from pmmbridge.errors import PmmError, warn
from pmmbridge.inference.equations import Solution
from pmmbridge.inference.plan import Plan
from pmmbridge.inference.records import FileRecords
from pmmbridge.inference.tables import Block
from pmmbridge.variance.influence import members

Function = Callable[[pd.DataFrame, Floats], float | pd.Series]


class _Statistic:
    """The user's function, giving an array. Its first result says which terms it has."""

    def __init__(self, function: Function) -> None:
        self._function, self._has_run = function, False
        self.terms: pd.Index | None = None

    def __call__(self, table: pd.DataFrame, weights: Floats) -> Floats:
        # A copy, so that a function that sorts or overwrites its table harms no later call.
        result = self._function(table.copy(), weights)
        if not self._has_run and isinstance(result, pd.Series):
            self.terms = result.index
        self._has_run = True
        try:
            if self.terms is None:
                return np.array(result, float).reshape(1)
            return pd.Series(result).reindex(self.terms).to_numpy(float)
        except (TypeError, ValueError) as error:
            raise PmmError(
                "The function must give a number, or a Series of numbers with distinct labels, "
                f"not this {type(result).__name__}."
            ) from error


def replicated(plan: Plan, function: Function, columns: Sequence[Hashable] | None) -> Block:
    survey, count = plan.first.survey.replicated(), plan.domains.count
    statistic = _Statistic(function)

    @cache
    def equation(records: FileRecords) -> Solution:
        cells = plan.cells(records)
        for name in columns or ():
            cells = np.where(np.isnan(records.column(name)), -1, cells)
        rows_of = _members(records, cells, count)
        whole = _table(records, columns)
        tables = {domain: whole.take(rows) for domain, rows in enumerate(rows_of) if len(rows)}

        def under(weights: Floats) -> Floats:
            found = [statistic(table, weights.take(rows_of[d])) for d, table in tables.items()]
            values = np.full(
                (count, 1 if statistic.terms is None else len(statistic.terms)), np.nan
            )
            values[list(tables)] = np.reshape(found, (-1, values.shape[1]))
            return values.ravel()

        estimate = under(records.w)
        others = np.array([under(records.replicate_weights(w)) for w in survey.replicates.T])
        return Solution(estimate, survey, survey.centred(others - estimate))

    sources = plan.sources()
    domain = np.repeat(np.arange(count), len(equation(sources.files[0]).estimate) // count)
    support = plan.support.take(domain).with_at_most(survey.df)
    estimates = sources.estimates(equation, support)
    if np.isnan(estimates.estimate).all():
        raise PmmError("The function gives only NaN. It must deal with any gaps in its table.")
    if not equation(sources.files[0]).variance.any():
        warn("The function's result never changes with its weights, so it has no sampling error.")
    by = {name: [row[place] for place in domain] for name, row in plan.domains.labels.items()}
    keys = {} if statistic.terms is None else {"term": statistic.terms.tolist() * count}
    name = getattr(function, "__name__", type(function).__name__)
    return Block(name, by, keys, estimates, support, plan.question.base, sources, equation)


def _members(records: FileRecords, cells: Ints, count: int) -> Sequence[Ints]:
    """Each domain's records, in the order of the user's rows."""
    cells = np.where(records.w == 0, -1, cells)
    # One sort of whole numbers, which is far quicker than lexsort.
    order = np.sort(records.table.order[records.rows] << 32 | np.arange(len(cells))) & 0xFFFFFFFF
    return members(cells, order[np.argsort(cells[order], kind="stable")], count)


def _table(records: FileRecords, columns: Sequence[Hashable] | None) -> pd.DataFrame:
    """The records in the user's terms. Missing codes, and values outside a universe, are gaps."""
    table = records.table
    frame = pd.DataFrame(table.frame)
    frame = (frame if columns is None else frame[list(columns)]).take(table.order[records.rows])
    for name in {**table.reader.codes, **records.file.values} if columns is None else columns:
        column, given = table[name].series(records.column(name)), table[name].source.dtype
        is_whole = given.kind in "iub" and (column % 1 == 0).all()
        frame[name] = (column.astype(given) if is_whole else column).array
    return frame
