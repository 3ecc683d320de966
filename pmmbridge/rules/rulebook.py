"""A job's rules, ready to be asked about any row. They know nothing of models."""

from collections.abc import Hashable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field

import numpy as np

from pmmbridge.arrays import Bools, Floats, Ints
from pmmbridge.rules.clauses import Clause, impose
from pmmbridge.rules.columns import Columns
from pmmbridge.rules.conditions import Condition, Whole, split
from pmmbridge.rules.derived import Derived
from pmmbridge.rules.edits import Edit, Equation, Sum, Tie
from pmmbridge.rules.groups import Groups
from pmmbridge.rules.questionnaire import Questionnaire
from pmmbridge.rules.terms import Box, ColumnTerm, LinearTerm, columns_in

_MOST_SUMS = 200


@dataclass(eq=False)
class Rulebook:
    questionnaire: Questionnaire
    groups: Mapping[Hashable, Groups]
    """For each target that has one value in each group."""
    start: Box
    """What the answers alone leave possible."""
    edits: list[Edit] = field(default_factory=list)
    clauses: list[Clause] = field(default_factory=list)
    clauses_of: dict[Hashable, list[Clause]] = field(default_factory=dict)
    ties: list[Tie] = field(default_factory=list)
    sums: dict[Sum, Bools] = field(default_factory=dict)
    """Those whose gaps can share out a remainder, each with the rows that do not add up."""
    rounded: list[Tie] = field(default_factory=list)
    """The equations that hold only up to rounding."""
    counts: dict[Hashable, None] = field(default_factory=dict)
    """The columns that an equation could make fractions of."""
    barred: dict[Hashable, Bools] = field(default_factory=dict)
    """For a column, the rows that break one of its edits, and so do not donate it."""

    @classmethod
    def of(
        cls, questionnaire: Questionnaire, edits: Sequence[Edit], groups: Mapping[Hashable, Groups]
    ) -> "Rulebook":
        """Where a row cannot meet every rule, the earlier ones here prevail."""
        book = cls(questionnaire, groups, questionnaire.columns.box([]))
        equations = {e: Equation.of(questionnaire.translation(e.expression)) for e in edits}
        for equation in filter(None, equations.values()):
            if Sum.of(equation.zero, equation.rounding):
                book.columns.share_errors(list(columns_in(equation.zero)))
        for name, own in groups.items():
            book._share_answers(name, own)
        book._add(questionnaire.of_follow_ups())
        for edit in (edit for edit in edits if edit.source == "declared"):
            book._add_edit(edit, equations[edit])
        formulas = [each for each in questionnaire.derived.values() if not each.uses_itself][::-1]
        formulas = book._add_formulas(formulas)
        for edit in (edit for edit in edits if edit.source == "found"):
            book._add_edit(edit, equations[edit])
        book._add_formulas(formulas)
        book._add_domains()
        book._expand_sums()
        return book

    @property
    def columns(self) -> Columns:
        return self.questionnaire.columns

    def binds(self, name: Hashable) -> bool:
        return name in self.start.ranges

    def waived(self, edit: Edit) -> Bools:
        """The rows whose own answers break an edit."""
        own = [clause.is_waived for clause in self.clauses if clause.edit is edit]
        return np.any([np.zeros(len(self.start.rows), bool), *own], axis=0)

    def without_offenders(self, name: Hashable, asked: Bools, classes: Ints) -> Bools:
        """The asked rows, less those that may not donate, in each class that has other donors."""
        if name not in self.barred:
            return asked
        table = self.columns.table
        answers = asked & ~table[name].missing & (table.survey.w > 0)
        has_others = np.bincount(classes, answers & ~self.barred[name]) > 0
        return asked & ~(answers & self.barred[name] & has_others[classes])

    def _include(self, names: Iterable[Hashable]) -> None:
        more = self.columns.box([name for name in names if not self.binds(name)])
        self.start.ranges |= more.ranges
        self.start.whole = {*self.start.whole, *more.whole}

    def _share_answers(self, name: Hashable, groups: Groups) -> None:
        self._include([name])
        self.clauses_of.setdefault(name, [])
        variable = self.columns.table[name]
        answers: Floats = variable.values[groups.speakers][groups.codes]
        rows: Ints = np.flatnonzero(variable.missing & (groups.speakers >= 0)[groups.codes])
        for end in self.start[name] if len(rows) else ():
            end[rows] = answers[rows]

    def _add(self, conditions: Iterable[Condition], edit: Edit | None = None) -> None:
        table = self.columns.table
        for condition in (part for each in conditions for part in split(each)):
            names = list(columns_in(condition))
            self._include(names)
            # Only a declared edit need be tried on rows that have no gap.
            rows = np.full(len(table), edit is not None and edit.source == "declared")
            for name in names:
                rows |= table[name].missing
            self.clauses.append(Clause(condition, names, edit, rows, np.zeros(len(rows), bool)))
            impose(self.start, self.clauses[-1], self.clauses_of)

    def _add_edit(self, edit: Edit, equation: Equation | None) -> None:
        questionnaire = self.questionnaire
        translation = questionnaire.translation(edit.expression)
        self.edits.append(edit)
        if equation and (total := Sum.of(equation.zero, equation.rounding)):
            self._add(questionnaire.unasked_parts(total))
            self._add([questionnaire.of_sum(total)], edit)
            self.sums[total] = self.waived(edit)
        else:
            self._add([questionnaire.of_edit(edit)], edit)
        self.ties += filter(None, [edit.tie or (equation.tie if equation else None)])
        self.rounded += [equation.tie] if equation and equation.rounding else []
        self.counts |= dict.fromkeys(equation.multiples if equation else ())
        if edit.source == "declared" and (broken := self.waived(edit)).any():
            for name in (translation.variable(name).name for name in edit.expression.names):
                self.barred[name] = broken | self.barred.get(name, False)

    def _add_formulas(self, formulas: Sequence[Derived]) -> list[Derived]:
        """Returns the new columns that no rule has needed so far."""
        idle = []
        for derived in formulas:
            if derived.is_new and not self.binds(derived.name):
                idle.append(derived)
            else:
                with derived.formula.within_limits():
                    self._add_formula(derived)
        return idle

    def _add_formula(self, derived: Derived) -> None:
        """A known result binds its inputs, as closely as it was rounded."""
        rounding = 0.0 if derived.formula.labels else self._rounding(derived)
        edit = Edit(f"{derived.name} == {derived.formula.text}")
        self.edits.append(edit)
        self._add([self.questionnaire.of_formula(derived, rounding)], edit)
        tie = Tie(list(derived.inputs.values()), derived.name)
        self.ties.append(tie)
        if derived.formula.labels:
            return
        self.rounded += [tie] * bool(rounding)
        cases = self.questionnaire.translation(derived.formula).cases(derived.formula.parse())
        total = Sum.of(LinearTerm.of((1, cases[0][1]), (-1, ColumnTerm(derived.name))), rounding)
        if total and len(cases) == 1:
            self.sums[total] = self.waived(edit)

    def _rounding(self, derived: Derived) -> float:
        """How far rounding has moved a column's own values from its formula."""
        table, grid = self.columns.table, self.columns.grid(derived.name)
        computed = derived.computed(table, lambda name: table[name].values)
        misses = np.abs(computed - table[derived.name].values)
        misses = misses[~np.isnan(misses)]
        if not derived.is_whole and (misses > grid.negligible).sum() <= len(misses) / 2:
            return 0.0
        names = [derived.name, *derived.inputs.values()]
        slight = misses[misses <= sum(self.columns.grid(name).unit for name in names)]
        return slight.max(initial=grid.unit / 2)

    def _add_domains(self) -> None:
        """What an equation gives is whole, or not negative, if answers are. A code is a level."""
        table, columns = self.columns.table, self.columns
        tied = {name: None for tie in self.ties for name in [*tie.first, tie.last]}
        for name in (name for name in tied if table[name].missing.any()):
            variable = table[name]
            if variable.is_numeric and not (variable.is_categorical or (variable.values < 0).any()):
                self._add([columns.within(ColumnTerm(name), 0, np.inf)])
        for name in (name for name in self.counts if columns.grid(name).decimals == 0):
            self._add([Whole(ColumnTerm(name), columns.grid(name).negligible)])
        for name in list(self.start.ranges):
            variable = table[name]
            if variable.is_categorical and (np.diff(variable.levels) != 1).any():
                self._add([columns.at_a_level(variable)])

    def _expand_sums(self) -> None:
        """A known total is shared out even where its subtotals have gaps."""
        sums, plain = list(self.sums), list(self.sums)
        for outer in sums:
            for inner in plain:
                found = outer.expanded(inner)
                is_new = found and all(set(found.parts) != set(known.parts) for known in sums)
                if found and is_new and len(sums) < _MOST_SUMS:
                    sums.append(found)
                    self.sums[found] = self.sums[outer] | self.sums[inner]
        self.ties += [total.tie for total in sums[len(plain) :]]
        table = self.columns.table
        self.sums = {
            total: self.sums[total]
            for total in sorted(sums, key=lambda total: len(total.parts))
            if not any((table[part].values < 0).any() for part in total.parts)
        }
