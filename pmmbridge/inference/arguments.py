"""An estimate's arguments, read as the quantities of a question."""

from collections.abc import Mapping, Sequence
from typing import Any

import pandas as pd

from pmmbridge.columns import as_list
from pmmbridge.errors import PmmError, argument
from pmmbridge.imputation.run import Run
from pmmbridge.inference.quantities import Quantity, Vocabulary, WholeRow
from pmmbridge.inference.question import Question

Standard = Mapping[Any, Mapping[Any, float]]


class Arguments:
    def __init__(self, run: Run) -> None:
        self._run, table = run, run.job.table
        self.vocabulary = Vocabulary(table.frame, table.__getitem__, run.first.values)

    def outcomes(self, variables: object) -> list[Quantity]:
        """By default, the targets."""
        texts = self._run.job.targets if variables is None else as_list(variables)
        if not texts:
            raise PmmError("Name the column to estimate.")
        return self._distinct(texts, "column")

    def numbers(self, variables: object, statistic: str) -> list[Quantity]:
        outcomes = self.outcomes(variables)
        for outcome in outcomes:
            outcome.require_numbers(statistic)
        return outcomes

    def whole_table(self) -> list[Quantity]:
        table = self._run.job.table
        return [WholeRow("the table", {name: table[name] for name in self._run.first.values})]

    def question(
        self,
        outcomes: Sequence[Quantity],
        by: object,
        where: str | None,
        standardize: Standard | None,
        **kind: Any,
    ) -> Question:
        standard, population = (None, None) if standardize is None else self._standard(standardize)
        domains = self._distinct(as_list(by), "domain")
        subset = None if where is None else self.vocabulary.quantity(where, "subpopulation")
        return Question(self._run, outcomes, domains, subset, standard, population, **kind)

    def _standard(self, standardize: Standard) -> tuple[Quantity, dict]:
        entries = list(standardize.items()) if isinstance(standardize, Mapping) else []
        if len(entries) != 1 or not isinstance(entries[0][1], Mapping | pd.Series):
            example = argument("standardize", {"AgeGroup": {"young": 0.6, "old": 0.4}})
            raise PmmError(f"Standardise over one grouping, as in {example}.")
        ((grouping, population),) = entries
        return self.vocabulary.quantity(grouping, "grouping"), dict(population)

    def _distinct(self, texts: Sequence[object], role: str) -> list[Quantity]:
        quantities = (self.vocabulary.quantity(text, role) for text in texts)
        return list({quantity.name: quantity for quantity in quantities}.values())
