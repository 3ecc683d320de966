"""What is known of a questionnaire, and the conditions that follow from it."""

import ast
from collections.abc import Hashable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace

import numpy as np

from pmmbridge.data.variables import Kind
from pmmbridge.errors import PmmError
from pmmbridge.rules.columns import Columns
from pmmbridge.rules.conditions import ALWAYS, Condition, either, every, known
from pmmbridge.rules.derived import Derived
from pmmbridge.rules.edits import Edit, Sum
from pmmbridge.rules.expression import Expression
from pmmbridge.rules.terms import ColumnTerm, LinearTerm, constant
from pmmbridge.rules.translation import Translation


@dataclass(frozen=True, eq=False)
class Questionnaire:
    columns: Columns
    targets: Sequence[Hashable]
    universes: Mapping[Hashable, Expression]
    derived: Mapping[Hashable, Derived]
    _asked: dict[Hashable, Condition] = field(default_factory=dict)

    def asked(self, name: Hashable) -> Condition:
        if name not in self.universes:
            return ALWAYS
        if name not in self._asked:

            def is_settled(other: Hashable) -> bool:
                return other == name or not self.is_filled(other)

            def has_value(other: Hashable) -> Condition:
                answered = known(~self.columns.table[other].missing)
                return answered if is_settled(other) else either([answered, self.asked(other)])

            universe = Translation(self.universes[name], self.columns, has_value, is_settled)
            self._asked[name] = universe.surely(universe.expression.parse(), True)
        return self._asked[name]

    def is_filled(self, name: Hashable) -> bool:
        is_ours = name in self.targets or name in self.derived
        return is_ours and bool(self.columns.table[name].missing.any())

    def translation(self, expression: Expression) -> Translation:
        def is_settled(name: Hashable) -> bool:
            return name not in self.universes and not self.columns.table[name].missing.any()

        return Translation(expression, self.columns, self.asked, is_settled)

    def of_edit(self, edit: Edit) -> Condition:
        """An edit holds unless it is false, so a question that was not asked never breaks it."""
        return self.translation(edit.expression).surely(edit.expression.parse(), False).negated()

    def applies(self, total: Sum) -> Condition:
        """A sum holds wherever its total and one of its parts were asked."""
        return every([self.asked(total.total), either(map(self.asked, total.parts))])

    def of_sum(self, total: Sum) -> Condition:
        signs = [(1, part) for part in total.parts] + [(-1, total.total)] * (
            total.total is not None
        )
        term = LinearTerm.of(*((sign, ColumnTerm(name)) for sign, name in signs))
        ends = total.constant - total.rounding, total.constant + total.rounding
        adds_up = self.columns.within(term, *ends)
        return either([self.applies(total).negated(), adds_up])

    def unasked_parts(self, total: Sum) -> Iterator[Condition]:
        """A part that was not asked counts as 0."""
        for part in total.parts:
            yield either([self.asked(part), self.columns.within(ColumnTerm(part), 0, 0)])

    def of_formula(self, derived: Derived, rounding: float) -> Condition:
        translation = replace(self.translation(derived.formula), words=derived.formula.labels)
        tests, is_given = [], known(~self.columns.table[derived.name].missing)
        for when, term in translation.cases(derived.formula.parse()):
            if derived.codes is not None:
                term = constant(derived.codes[int(LinearTerm.of((1, term)).constant)])
            difference = LinearTerm.of((1, ColumnTerm(derived.name)), (-1, term))
            close, exact = (self.columns.within(difference, -gap, gap) for gap in (rounding, 0))
            tests.append(either([when.negated(), close]))
            # A value that we compute is not rounded, unless its type demands that.
            if rounding and not derived.is_whole:
                tests.append(either([when.negated(), is_given, exact]))
        return every(tests)

    def of_follow_ups(self) -> Iterator[Condition]:
        """Whoever answered a question was asked it, so its filters must say so."""
        for name, universe in self.universes.items():
            answered = ~self.columns.table[name].missing
            filters = (self.columns.find(other, universe.what) for other in universe.names)
            if any(self.is_filled(f.name) and (f.missing & answered).any() for f in filters):
                yield either([known(~answered), self.asked(name)])

    def check(self, edit: Edit) -> None:
        """Refuse what is no condition on columns."""
        expression = edit.expression
        variables = {name: self.columns.find(name, expression.what) for name in expression.names}
        is_condition = expression.labels == [False, True]
        if not any(variable.kind is Kind.TIME for variable in variables.values()):
            # Rows that hold every level, since a level that they lacked would be refused.
            tried = {
                n: v.levels if v.is_categorical else v.values[:100] for n, v in variables.items()
            }
            count = max(map(len, tried.values()), default=0)
            values = expression.evaluate(lambda n: variables[n].series(np.resize(tried[n], count)))
            is_flag = isinstance(expression.parse(), ast.Name)
            is_condition |= is_flag and bool(np.isin(np.nan_to_num(values), (0, 1)).all())
        if not (variables and is_condition):
            raise PmmError(
                f"The {expression.what} must be a condition on columns, as in 'Onset <= Age'."
            )
        with expression.within_limits():
            self.of_edit(edit)
