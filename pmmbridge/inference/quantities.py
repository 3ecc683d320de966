"""What a user names wherever a variable goes: a column, or an expression of columns."""

import re
from collections.abc import Callable, Collection, Hashable, Mapping
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pandas as pd

from pmmbridge.arrays import LARGEST, Bools, Floats
from pmmbridge.columns import find_column
from pmmbridge.data.variables import Variable
from pmmbridge.errors import PmmError, argument, example, some
from pmmbridge.inference.records import FileRecords
from pmmbridge.rules.expression import Expression

_SIGN_OF_AN_EXPRESSION = re.compile(r"[-+*/<>=!~&|(`]|\b(and|or|not|in)\s")


@dataclass(frozen=True, eq=False)
class Quantity:
    name: Hashable
    variables: Mapping[Hashable, Variable]
    """Its columns, under the names that it uses for them."""
    expression: Expression | None = None

    @property
    def columns(self) -> list[Hashable]:
        return [variable.name for variable in self.variables.values()]

    @property
    def operand(self) -> str:
        return f"({self.name})" if self.expression else str(self.name)

    @property
    def is_condition(self) -> bool:
        return self._fixed_labels == [False, True]

    @property
    def is_categorical(self) -> bool:
        if self.expression is None:
            return self.variables[self.name].is_categorical
        return bool(self._fixed_labels) and not self.is_condition

    @property
    def is_numeric(self) -> bool:
        if self.expression is None:
            return self.variables[self.name].is_numeric
        return not self.is_categorical

    @property
    def kind(self) -> str:
        return "categories" if self.expression else self.variables[self.name].kind.value

    def require_numbers(self, statistic: str) -> None:
        if not self.is_numeric:
            labels = self.labels(np.empty(0))
            raise PmmError(
                f"{self.name!r} holds {self.kind} ({some(labels, 3)}), so it has no {statistic}. "
                "Use proportion or a condition, or make it numeric; "
                f"{argument('missing_codes')} can name stray words."
            )

    def is_linear_in(self, columns: Collection[Hashable]) -> bool:
        return self.expression is None or self.expression.is_linear_in(self._spelled(columns))

    def needs_exact(self, columns: Collection[Hashable], as_levels: bool) -> bool:
        """Whether it tells these columns' values apart, however close they are."""
        spelled = self._spelled(columns)
        if as_levels and spelled and not self._fixed_labels:
            return True
        return self.expression is not None and self.expression.tests_equality_of(spelled)

    def values(self, records: FileRecords, needed: Bools | bool = True) -> Floats:
        """NaN where it is unknown. It is refused if undefined in a record that is `needed`."""
        if self.expression is None:
            return records.column(self.name)
        columns = {name: records.column(variable.name) for name, variable in self.variables.items()}
        values = self.expression.evaluate(lambda name: self.variables[name].series(columns[name]))
        values = np.broadcast_to(values, len(records.w))
        usable = np.abs(values) <= LARGEST
        if usable.all():
            return values
        if (needed & ~usable & ~np.isnan([*columns.values()]).any(axis=0)).any():
            raise PmmError(
                f"{self.name!r} is infinite or undefined in some rows, as after a division by 0 "
                f"or the logarithm of 0. Leave them out with {argument('where')}, or choose with "
                f"{example('where(c, a, b)', 'ifelse(c, a, b)')}."
            )
        return np.where(usable, values, np.nan)

    def labels(self, values: Floats) -> pd.Series:
        """Each level as the user knows it, in order, indexed by value. It covers `values`."""
        if self._fixed_labels:
            return pd.Series(self._fixed_labels, np.arange(len(self._fixed_labels), dtype=float))
        present = pd.Index(values).unique().dropna()
        if self.expression is None:
            labels = self.variables[self.name].labels
            if present.isin(labels.index).all():
                return labels
        return present.sort_values().to_series()

    @cached_property
    def _fixed_labels(self) -> list:
        return [] if self.expression is None else self.expression.labels

    def _spelled(self, columns: Collection[Hashable]) -> list[str]:
        return [str(name) for name, variable in self.variables.items() if variable.name in columns]


class WholeRow(Quantity):
    """The outcome of a function that may use any of these columns. It leaves no row out."""

    def values(self, records: FileRecords, needed: Bools | bool = True) -> Floats:
        return np.zeros(len(records.w))


@dataclass(frozen=True, eq=False)
class Vocabulary:
    """The columns that a quantity may use."""

    frame: pd.DataFrame
    read: Callable[[Hashable], Variable]
    derived: Collection[Hashable] = ()
    """Those that `read` knows and the frame may lack."""

    def quantity(self, text: object, role: str = "column") -> Quantity:
        """A column's name wins over what it would mean as an expression."""
        try:
            name = self._column(text, role)
        except PmmError as unknown:
            if not isinstance(text, str) or not _SIGN_OF_AN_EXPRESSION.search(text):
                raise
            if text in self.frame.columns:
                raise
            expression = Expression(text, f"{role} {text!r}")
            try:
                used = expression.names
            except PmmError as unreadable:
                raise PmmError(f"{unknown.template} {unreadable.template}") from None
        else:
            return Quantity(name, {name: self.read(name)})
        variables: dict[Hashable, Variable] = {
            name: self.read(self._column(name, "name")) for name in used
        }
        if len(used) == 1 and re.fullmatch(r"[\s(]*(`[^`]*`|\w+)[\s)]*", text):
            return self.quantity(variables[used[0]].name)
        return Quantity(text, variables, expression)

    def _column(self, name: object, role: str) -> Hashable:
        return find_column(self._headings, name, role)

    @cached_property
    def _headings(self) -> pd.DataFrame:
        added = [name for name in self.derived if name not in self.frame.columns]
        return pd.DataFrame(columns=[*self.frame.columns, *added]) if added else self.frame
