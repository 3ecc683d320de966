"""The one choice between the two ways to a standard error: pooled, or linearised."""

from collections.abc import Callable, Hashable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
import pandas as pd

from pmmbridge.arrays import Bools, Floats, Ints
from pmmbridge.errors import PmmError, argument, warn
from pmmbridge.imputation.completed import CompletedFile, EstimateFiles, Relations
from pmmbridge.inference.domains import Domains
from pmmbridge.inference.equations import Solution
from pmmbridge.inference.pooling import Estimates, pool
from pmmbridge.inference.quantities import Quantity
from pmmbridge.inference.question import Question, columns_of
from pmmbridge.inference.records import FileRecords, WeightedRecords
from pmmbridge.inference.support import Support, explain, measure
from pmmbridge.inference.unfilled import unfilled_outcomes

MOST_LEVELS = 2_000

Draw = Callable[[Relations], EstimateFiles]
Equation = Callable[[FileRecords], Solution]


@dataclass(frozen=True, eq=False)
class Sources:
    """What a statistic is computed on. Several files are pooled, and one is linearised."""

    files: Sequence[FileRecords]
    undrawn: FileRecords | None = None

    def estimates(self, equation: Equation, support: Support) -> Estimates:
        estimates = pool(map(equation, self.files), support.df)
        if self.undrawn is not None:
            estimates = estimates.moved_to(equation(self.undrawn).estimate)
        return support.limit(estimates)

    @property
    def drawn(self) -> "Sources":
        return replace(self, undrawn=None)


class Plan:
    """A question's domains, the data under them, and the records that answer it.

    With no `draw`, it describes the respondents alone.
    """

    def __init__(self, question: Question, draw: Draw | None) -> None:
        self.question, self._draw = question, draw
        self._table, file = question.run.job.table, question.first
        self._is_reweighted = not question.run.settings.traits.imputes
        self.is_adjusted = draw is not None and bool(question.incomplete)
        if draw is None:
            answers = {name: self._table[name].values for name in file.values}
            file = CompletedFile(answers, file.asked)
        else:
            question.check(self._is_reweighted)
            self._warn_of_gaps()
        self.first = FileRecords(self._table, file)

        known = self._known(self.first, np.zeros(len(self._table), bool), question.outcomes)
        gaps = [question.gaps(name) for name in columns_of(question.outcomes)]
        self._eligible = np.any([known, *gaps], axis=0)
        self.domains = Domains(
            self.first,
            self._eligible,
            question.by,
            question.where,
            question.standard,
            question.population,
        )
        self._cells = self.domains.cells(self.first)
        self._cells_vary = question.varies([*question.groupings, *filter(None, [question.where])])
        inside = (self._cells >= 0) & (self.first.w > 0)
        self.asked = inside & self._known(self.first, inside, question.regressors or ())
        self.counted = self.asked & self._known(self.first, inside, question.outcomes)
        """The first file's rows that the estimates rest on."""
        self.asked &= self._eligible if self.is_adjusted else self.counted
        """Those, and any nonrespondents that they stand for."""
        self.support, self.extent = measure(
            question,
            self.domains,
            np.where(self.counted, self._cells, -1),
            is_filled=self.is_adjusted and not self._is_reweighted,
        )
        has_stand_ins = self.is_adjusted and question.run.settings.method == "aipw"
        if has_stand_ins and question.extrapolates(question.incomplete[0]):
            self.support = self.support.extrapolated()
        explain(question, self.domains, self.support)

    def sources(self, regressors: Callable[[FileRecords], Floats] | None = None) -> Sources:
        """The records as they are, or reweighted, or in several completed files."""
        question, run = self.question, self.question.run
        if self._draw is None or not self.is_adjusted:
            return Sources([self.first])
        if self._is_reweighted:
            (name,) = question.incomplete
            return Sources(
                [WeightedRecords(self._table, question.first, name, run.weighting(name))]
            )
        files, undrawn = self._draw(self._relations(regressors))
        return Sources([*map(self._records, files)], self._records(undrawn) if undrawn else None)

    def cells(self, records: FileRecords) -> Ints:
        """Each record's cell. They are found once, unless a filled value decides them."""
        return self.domains.cells(records) if self._cells_vary else self._cells[records.rows]

    @property
    def levels(self) -> pd.Series:
        """The labels of its one outcome, by value."""
        (outcome,) = self.question.outcomes
        labels = outcome.labels(outcome.values(self.first, self.counted)[self.counted])
        if len(labels) > MOST_LEVELS:
            raise PmmError(
                f"{outcome.name!r} has {len(labels):,} distinct values, and proportions need 1 to "
                f"{MOST_LEVELS:,}. Use mean or quantile, or group the values."
            )
        return labels

    def _relations(self, regressors: Callable[[FileRecords], Floats] | None) -> Relations:
        """What is made from a filled outcome is left out, or its model would be given itself."""
        question, domains = self.question, self._unfilled_domains
        outcomes = columns_of(question.outcomes)
        if not self._is_apart(question.regressors or ()):
            regressors = None
        return Relations(
            outcomes,
            [name for name in columns_of(question.given) if name not in outcomes],
            None if domains is None else lambda file: domains(self._records(file)),
            None if regressors is None else lambda file: regressors(self._records(file)),
            [quantity.name for quantity in question.given],
        )

    @cached_property
    def _unfilled_domains(self) -> Callable[[FileRecords], Ints] | None:
        question = self.question
        by = [quantity for quantity in question.groupings if self._is_apart([quantity])]
        where = question.where if question.where and self._is_apart([question.where]) else None
        if not (by or where):
            return None
        if by == list(question.by) and where is question.where and not question.standard:
            return self.cells
        return Domains(self.first, self._eligible, by, where).cells

    def _is_apart(self, quantities: Sequence[Quantity]) -> bool:
        outcomes: set[Hashable] = set(columns_of(self.question.outcomes))
        return outcomes.intersection(self.question.incomplete).isdisjoint(columns_of(quantities))

    def _records(self, file: CompletedFile) -> FileRecords:
        return FileRecords(self._table, file)

    @staticmethod
    def _known(records: FileRecords, needed: Bools, quantities: Sequence[Quantity]) -> Bools:
        values = [quantity.values(records, needed) for quantity in quantities]
        return ~np.isnan(sum(values, records.w))

    def _warn_of_gaps(self) -> None:
        for name in unfilled_outcomes(self.question):
            warn(
                f"{name!r} has {self.question.gaps(name).sum():,} gaps and was not a target, so "
                "this describes its respondents only. "
                f"To fill them, add it to {argument('targets')}."
            )
