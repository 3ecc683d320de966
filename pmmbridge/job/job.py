"""A call's arguments, checked and resolved against its table."""

from collections.abc import Hashable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import NamedTuple

import numpy as np
import pandas as pd

from pmmbridge.arrays import Bools, Floats, Ints, distinct_rows
from pmmbridge.columns import find_column, find_columns, refuse_rows
from pmmbridge.data.table import (
    Reader,
    Table,
    canonical_table,
    missing_codes_by_column,
    row_labels,
)
from pmmbridge.design import Design
from pmmbridge.errors import PmmError, argument
from pmmbridge.io import as_frame
from pmmbridge.job.formulas import placed, sources, with_room
from pmmbridge.job.roles import columns_with_gaps, usable_predictors
from pmmbridge.job.stated import Stated
from pmmbridge.job.universes import filters_first, filters_of, read_universes
from pmmbridge.rules.derived import Derived
from pmmbridge.rules.expression import Expression
from pmmbridge.variance.resolve import resolve

IN_DESIGN, THE_ID = RESERVED = "part of the design", "the id"


class Kept(NamedTuple):
    rows: Ints
    values: Floats
    donors: Ints
    """-1 where the donor is gone, or now has another value."""


@dataclass(frozen=True, eq=False)
class Job:
    table: Table
    design: Design
    targets: Sequence[Hashable]
    """A filter question comes before the questions that depend on it."""
    predictors: Sequence[Hashable]
    dropped: Mapping[Hashable, str]
    """Columns that could not be predictors, with the reason."""
    class_columns: Sequence[Hashable]
    classes: Ints
    universes: Mapping[Hashable, Expression]
    filters: Mapping[Hashable, Sequence[Hashable]]
    """The columns in each target's universe."""
    id: Hashable | None
    labels: pd.Index
    extrapolate: Sequence[Hashable] = ()
    """Targets to fill even in a group in which nobody answered."""
    targets_named: bool = True
    predictors_named: bool = False
    derived: Mapping[Hashable, Derived] = field(default_factory=dict)
    """Each comes after those that it uses."""
    stated: Stated = field(default_factory=Stated)
    earlier: Sequence[Mapping[Hashable, Kept]] = ()
    """For each file of an earlier result, the fills to hold."""

    def kept(self, file: int) -> Mapping[Hashable, Kept]:
        """No two files hold the same fills, which would hide their uncertainty."""
        return self.earlier[file] if file < len(self.earlier) else {}

    @cached_property
    def filled(self) -> list[Hashable]:
        """The targets and the derived columns."""
        return list(dict.fromkeys([*self.targets, *self.derived]))

    @cached_property
    def reserved(self) -> list[Hashable]:
        """The design's columns and the id."""
        return find_columns(self.table.reader.frame, self.design.columns) + (
            [] if self.id is None else [self.id]
        )

    def eligible(self, name: Hashable, completed: Mapping[Hashable, Floats]) -> Bools:
        """A variable's universe, given the values imputed so far. An unknown row is outside."""
        return self.condition(name, completed) == 1

    def condition(self, name: Hashable, completed: Mapping[Hashable, Floats]) -> Floats:
        """Whether each row was asked: 1, 0, or NaN for unknown."""
        if name not in self.universes:
            return np.ones(len(self.table))

        def column(label: str) -> pd.Series:
            variable = self.table[find_column(self.table.frame, label)]
            return variable.series(completed.get(variable.name, variable.values))

        truth = self.universes[name].evaluate(column)
        if not np.isin(np.nan_to_num(truth), (0, 1)).all():
            raise PmmError(
                f'The universe of {name!r} must be a condition, as in "Age >= 18".', name
            )
        return np.broadcast_to(truth, len(self.table))

    def open_gaps(self, name: Hashable) -> Bools:
        """The gaps that a file could have to fill, whatever the filter questions turn out to be."""
        if name not in self.universes:
            return self.table[name].missing
        condition = self._conditions[name]
        settled = not any(other in self.targets for other in self.filters[name])
        return self.table[name].missing & (condition == 1 if settled else condition != 0)

    def answers(self, name: Hashable) -> Floats:
        """A column without what it holds for those who were surely not asked."""
        if name not in self.universes:
            return self.table[name].values
        return np.where(self.unasked(name), np.nan, self.table[name].values)

    def unasked(self, name: Hashable) -> Bools:
        """The rows that the answers alone put outside a variable's universe."""
        if name not in self.universes:
            return np.zeros(len(self.table), bool)
        return self._conditions[name] == 0

    @cached_property
    def _conditions(self) -> dict[Hashable, Floats]:
        """By the answers alone."""
        return {name: self.condition(name, {}) for name in self.universes}

    def sources(self, name: Hashable) -> list[Hashable]:
        """The columns that a derived one is computed from, directly or not."""
        return sources(self.derived, name)

    def with_sources(self, names: Sequence[Hashable]) -> list[Hashable]:
        """These columns, and then those that any of them is computed from."""
        return list(dict.fromkeys([*names, *(s for name in names for s in self.sources(name))]))

    def depends_on(self, name: Hashable, other: Hashable) -> bool:
        """Whether `other` decides, directly or not, who is in the universe of `name`."""
        return any(f == other or self.depends_on(f, other) for f in self.filters.get(name, ()))


def make_job(
    data: object,
    targets: object,
    predictors: object = None,
    design: Design | None = None,
    id: Hashable | None = None,
    classes: object = None,
    universe: Mapping[Hashable, str] | None = None,
    missing_codes: object = None,
    categorical: object = None,
    extrapolate: object = None,
    derived: object = None,
) -> Job:
    """With None for `targets`, every column with gaps is one."""
    frame = as_frame(data).copy()
    if not len(frame):
        raise PmmError("The table has no rows.")
    formulas = with_room(frame, derived)
    bare = pd.DataFrame(frame)  # without attrs, which pandas would copy into every column
    design = Design() if design is None else design
    survey = resolve(design, bare)
    id = None if id is None else find_column(bare, id, "id")
    class_columns = find_columns(bare, classes, "class column")
    reserved = _reserved(bare, design, id)
    roles = dict.fromkeys(class_columns, "a class column") | reserved

    # Codes with no column apply to every target, and so to every column that might become one.
    names = [name for name in bare if name not in roles]
    names = names if targets is None else find_columns(bare, targets, "target")
    reader = Reader(
        bare,
        missing_codes_by_column(bare, missing_codes, names),
        frame.attrs.get("value_labels", {}),
        find_columns(bare, categorical, "categorical column"),
    )
    universes = read_universes(bare, universe)
    read = columns_with_gaps(reader, names) if targets is None else {}
    if targets is None:
        names = [name for name in bare if name in read or name in universes]
    names = _modelled(names, formulas, universes, roles)
    filters = filters_of(bare, universes, formulas)

    reserved |= {name: "derived" for name, formula in formulas.items() if formula.is_new}
    usable, dropped = usable_predictors(reader, predictors, names, reserved)
    others = [read.get(n) or reader.read(n) for n in [*names, *class_columns] if n not in usable]
    table = canonical_table(frame, reader, survey, [*others, *usable.values()])
    job = Job(
        table,
        design,
        filters_first(names, filters),
        list(usable),
        dropped,
        class_columns,
        _classes(table, class_columns),
        universes,
        filters,
        id,
        row_labels(bare, id),
        find_columns(bare, extrapolate, "column to extrapolate"),
        targets_named=targets is not None,
        predictors_named=predictors is not None,
    )
    return _with_derived(job, formulas)


def _reserved(frame: pd.DataFrame, design: Design, id: Hashable | None) -> dict[Hashable, str]:
    reserved = dict.fromkeys(find_columns(frame, design.columns), IN_DESIGN)
    return reserved if id is None else reserved | {id: THE_ID}


def _modelled(
    targets: Sequence[Hashable],
    formulas: Mapping[Hashable, Derived],
    universes: Mapping[Hashable, Expression],
    roles: Mapping[Hashable, str],
) -> list[Hashable]:
    """The targets that no formula gives. A column may have only one role."""
    for name in (name for name in [*targets, *formulas] if name in roles):
        use = "derived" if name in formulas else "a target"
        raise PmmError(f"{name!r} cannot be {use}: it is {roles[name]}.", name)
    computed = [name for name, formula in formulas.items() if not formula.uses_itself]
    for name in (name for name in computed if name in universes):
        raise PmmError(f"{name!r} is derived, so its inputs' universes decide its own.", name)
    for name in (name for name in universes if name not in targets):
        raise PmmError(
            f"{name!r} has a universe but is not a target. Add it to {argument('targets')}.", name
        )
    return [name for name in targets if name not in computed]


def _with_derived(job: Job, formulas: Mapping[Hashable, Derived]) -> Job:
    for name, formula in formulas.items():
        column = placed(formula, job.table, job.answers, job.open_gaps)
        job = replace(job, derived={**job.derived, name: column})
    return job


def _classes(table: Table, names: Sequence[Hashable]) -> Ints:
    if not names:
        return np.zeros(len(table), int)
    for name in names:
        missing = table.restored(table[name].missing)
        refuse_rows(table[name].source, missing, "is missing", "Every row needs its class.")
    return distinct_rows(np.column_stack([table[name].values for name in names]))[1]
