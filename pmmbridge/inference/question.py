"""What a statistic involves, and when the method cannot give it without bias."""

from collections.abc import Hashable, Iterable, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property

from pmmbridge.arrays import Bools
from pmmbridge.errors import PmmError, argument, some
from pmmbridge.imputation.completed import CompletedFile
from pmmbridge.imputation.run import Run
from pmmbridge.inference.quantities import Quantity, WholeRow

_PMM = argument("method", "pmm")


@dataclass(frozen=True, eq=False)
class Question:
    run: Run
    outcomes: Sequence[Quantity]
    by: Sequence[Quantity] = ()
    where: Quantity | None = None
    standard: Quantity | None = None
    """The groups that it is standardised over."""
    population: Mapping | None = None
    """The standard population's size in each of them, by label."""
    regressors: Sequence[Quantity] | None = None
    levels: Sequence[Quantity] = ()
    """Those of the outcomes and regressors that it takes as categories."""
    is_linear: bool = True
    """Whether the statistic depends on its outcomes only through their sums."""

    def __post_init__(self) -> None:
        sides = {quantity.name for quantity in [*self.groupings, *(self.regressors or ())]}
        for outcome in self.outcomes:
            if outcome.name in sides:
                raise PmmError(f"{outcome.name!r} cannot stand on both sides of a statistic.")

    @property
    def groupings(self) -> list[Quantity]:
        return [*self.by, *filter(None, [self.standard])]

    @property
    def given(self) -> list[Quantity]:
        return [*self.groupings, *filter(None, [self.where]), *(self.regressors or ())]

    @property
    def columns(self) -> list[Hashable]:
        return columns_of([*self.outcomes, *self.given])

    @property
    def name(self) -> str:
        return listed([outcome.name for outcome in self.outcomes])

    @cached_property
    def first(self) -> CompletedFile:
        return self.run.first

    def gaps(self, name: Hashable) -> Bools:
        """The rows that were asked, and gave no answer."""
        return self.run.job.table[name].missing & self.first.asked.get(name, True)

    def extrapolates(self, name: Hashable) -> bool:
        return name in self.run.job.extrapolate

    @cached_property
    def filters(self) -> list[Hashable]:
        """The targets with gaps that decide who is in the universe of one of its columns."""
        return self._with_gaps(self._filters_of(self.columns))

    @cached_property
    def incomplete(self) -> list[Hashable]:
        """The targets with gaps that it rests on."""
        return list(dict.fromkeys([*self._with_gaps(self.columns), *self.filters]))

    def varies(self, quantities: Iterable[Quantity]) -> bool:
        """Whether these can differ between completed files."""
        columns = columns_of(quantities)
        return not {*columns, *self._filters_of(columns)}.isdisjoint(self.incomplete)

    @property
    def base(self) -> str:
        """Who is counted, if a universe or `where` narrows that."""
        universes = self.run.job.universes
        narrowing = [q for q in [*self.outcomes, *self.given] if not isinstance(q, WholeRow)]
        rules = [universes[name].text for name in columns_of(narrowing) if name in universes]
        rules = list(dict.fromkeys(rules + ([str(self.where.name)] if self.where else [])))
        return rules[0] if len(rules) == 1 else " and ".join(f"({rule})" for rule in rules)

    def check(self, is_reweighted: bool) -> None:
        method, incomplete = self.run.settings.method, self.incomplete
        if method == "pmm" or not incomplete:
            return
        job = self.run.job
        sources = (s for name in incomplete for s in [name, *job.sources(name)] if s in job.targets)
        incomplete = self._with_gaps(dict.fromkeys(sources)) or incomplete
        if len(incomplete) > 1 or (is_reweighted and self.filters):
            others = incomplete[1:] or incomplete
            is_function = isinstance(self.outcomes[0], WholeRow)
            hint = f" If it uses only one of them, say so with {argument('columns')}."
            raise PmmError(
                f"This statistic of {self.name} rests on {listed(others)}, which has gaps too. "
                f"Only {_PMM} keeps the relations among such variables.{hint * is_function}"
            )
        if method == "regression" and not self._is_linear_in(incomplete):
            raise PmmError(
                f"Regression imputation fills {listed(incomplete)} with predictions. That shrinks "
                "the distribution, so only its means, totals, ratios and linear regressions hold. "
                f"Use {_PMM} or {argument('method', 'residual')}."
            )
        if method == "residual" and self._needs_exact(incomplete):
            raise PmmError(
                f"Residual imputation fills {listed(incomplete)} with new numbers, which are none "
                f"of its levels. Use {_PMM} or {argument('method', 'hotdeck')}."
            )
        if method == "hotdeck" and self.regressors is not None:
            raise PmmError(
                f"The hot deck fills {listed(incomplete)} within cells, which flattens regression "
                f"slopes. Use {_PMM}."
            )

    def _is_linear_in(self, columns: Sequence[Hashable]) -> bool:
        return (
            self.is_linear
            and not (self.filters or self.varies([*self.given, *self.levels]))
            and all(outcome.is_linear_in(columns) for outcome in self.outcomes)
        )

    def _needs_exact(self, columns: Sequence[Hashable]) -> bool:
        as_levels = [*self.groupings, *self.levels]
        return any(q.needs_exact(columns, q in as_levels) for q in [*self.outcomes, *self.given])

    def _filters_of(self, columns: Sequence[Hashable]) -> list[Hashable]:
        job = self.run.job
        limited = [name for name in columns if name in job.universes]
        return [f for f in self.first.values if any(job.depends_on(name, f) for name in limited)]

    def _with_gaps(self, names: Iterable[Hashable]) -> list[Hashable]:
        return [name for name in names if name in self.first.values and self.gaps(name).any()]


def columns_of(quantities: Iterable[Quantity]) -> list[Hashable]:
    return list(dict.fromkeys(name for quantity in quantities for name in quantity.columns))


def listed(names: Sequence[Hashable]) -> str:
    return some([repr(name) for name in names])
