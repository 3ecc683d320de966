"""A call's derived columns, checked and given their place in the table."""

from collections.abc import Callable, Hashable, Mapping, Sequence
from dataclasses import replace
from functools import cached_property
from graphlib import CycleError, TopologicalSorter

import numpy as np
import pandas as pd

from pmmbridge.arrays import Bools, Floats, Ints
from pmmbridge.columns import find_column
from pmmbridge.data.table import Table
from pmmbridge.data.variables import Kind, Variable, read_variable
from pmmbridge.errors import PmmError, argument, some
from pmmbridge.rules.derived import Derived
from pmmbridge.rules.expression import Expression
from pmmbridge.rules.grid import Grid


def with_room(frame: pd.DataFrame, derived: object) -> dict[Hashable, Derived]:
    """The formulas, each after those that it uses. `frame` gains an empty column for a new one."""
    if not isinstance(derived, Mapping | None):
        example = argument("derived", {"BMI": "Weight / Height ** 2"})
        raise PmmError(f"Map each derived column to its formula, as in {example}.")
    spelled = {str(name).strip().casefold() for name in frame.columns}
    for name in derived or {}:
        if str(name).strip().casefold() not in spelled:
            frame[name] = np.nan
    found = {}
    for label, text in (derived or {}).items():
        name = find_column(frame, label, "derived column")
        formula = Expression(text, f"formula of {name!r}")
        role = f"name, in the {formula.what},"
        inputs = {used: find_column(frame, used, role) for used in formula.names}
        found[name] = Derived(name, formula, inputs, bool(frame[name].isna().all()))
        if found[name].is_new and found[name].uses_itself:
            raise PmmError(f"The formula of {name!r} uses that column, which has no values.", name)
    uses = {name: [o for o in own.inputs.values() if o != name] for name, own in found.items()}
    return {n: found[n] for n in needs_first(uses, "The formulas of {} use each other.")}


def needs_first(needs: Mapping[Hashable, Sequence[Hashable]], complaint: str) -> list[Hashable]:
    """The keys, each after those that it needs. The complaint is for those in a circle."""
    try:
        return [name for name in TopologicalSorter(needs).static_order() if name in needs]
    except CycleError as error:
        circle = some([repr(name) for name in error.args[1][1:]])
        raise PmmError(f"{complaint.format(circle)} Drop one.") from error


def sources(formulas: Mapping[Hashable, Derived], name: Hashable) -> list[Hashable]:
    """The columns that a derived one is computed from, directly or not."""
    inputs = [o for o in formulas[name].inputs.values() if o != name] if name in formulas else []
    return list(dict.fromkeys([*inputs, *(s for o in inputs for s in sources(formulas, o))]))


def placed(
    derived: Derived,
    table: Table,
    answers: Callable[[Hashable], Floats],
    gaps: Callable[[Hashable], Bools],
) -> Derived:
    """A new column gets the values that the answers decide."""
    name, labels = derived.name, derived.formula.labels
    has_words = bool(labels) and labels != [False, True]
    if not derived.is_new:
        variable = table[name]
        derived.computed(table, lambda other: table[other].values)
        if variable.is_numeric or (variable.kind is Kind.TIME):
            return _for_numbers(derived, variable)
        return replace(derived, codes=_codes(derived, variable))
    values = derived.computed(table, answers).copy()
    for other in derived.inputs.values():
        values[gaps(other)] = np.nan
    column = pd.Series(table.restored(values), table.frame.index, name=name)
    if has_words:
        dtype = pd.CategoricalDtype(labels, ordered=True)
        codes = column.fillna(-1).to_numpy(int)
        column = pd.Series(pd.Categorical.from_codes(codes, dtype=dtype), column.index, name=name)
        variable = _Labelled(
            pd.Series(labels, dtype=dtype, name=name), Kind.ORDERED, values, table.order
        )
    else:
        column = column.astype("boolean") if labels else column
        variable = read_variable(column).take(table.order)
    table.put(column, variable)
    return derived


class _Labelled(Variable):
    """Its `source` lists its levels, since one of them may come up only in filled rows."""

    @cached_property
    def _distinct(self) -> tuple[Floats, Ints]:
        return np.arange(len(self.source)) * 1.0, np.arange(len(self.source))


def _for_numbers(derived: Derived, variable: Variable) -> Derived:
    labels = derived.formula.labels
    if variable.kind is Kind.TIME or (
        labels and "cut" not in derived.formula.text and labels != [False, True]
    ):
        raise _misfit(derived, variable, "what its formula gives")
    return replace(derived, is_whole=Grid.of(variable).is_whole)


def _codes(derived: Derived, variable: Variable) -> Floats:
    codes = {str(label): code for code, label in variable.labels.items()}
    labels = [str(label) for label in derived.formula.labels]
    if lacking := [label for label in labels if label not in codes]:
        raise _misfit(derived, variable, some([repr(label) for label in lacking]))
    if not labels:
        raise _misfit(derived, variable, "the numbers that its formula gives")
    return np.array([codes[label] for label in labels])


def _misfit(derived: Derived, variable: Variable, what: str) -> PmmError:
    return PmmError(
        f"{derived.name!r} holds {variable.kind.value}, and not {what}. Derive a new column.",
        derived.name,
    )
