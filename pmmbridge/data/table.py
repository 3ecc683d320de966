"""The user's table in a canonical row order, so that shuffling a file changes nothing."""

from collections.abc import Collection, Hashable, Mapping, Sequence
from dataclasses import dataclass, field, replace

import numpy as np
import pandas as pd

from pmmbridge.arrays import Floats, Ints, row_hashes
from pmmbridge.columns import as_list, find_column, refuse_rows
from pmmbridge.data.variables import Variable, read_variable
from pmmbridge.variance.survey import Clustered, Survey


@dataclass(frozen=True, eq=False)
class Table:
    frame: pd.DataFrame
    """A copy of the input, in the user's order."""
    order: Ints
    """The row of `frame` at each place of the canonical order, which all arrays follow."""
    survey: Survey
    reader: "Reader"
    _variables: dict[Hashable, Variable] = field(default_factory=dict)

    def __len__(self) -> int:
        return len(self.order)

    def __getitem__(self, name: Hashable) -> Variable:
        if name not in self._variables:
            self._variables[name] = self.reader.read(name).take(self.order)
        return self._variables[name]

    def without(self, cells: Mapping[Hashable, Ints]) -> "Table":
        """With gaps in these rows of these columns, and in the same order."""
        variables = dict(self._variables)
        for name, rows in cells.items():
            variables[name] = replace(self[name], values=self[name].values.copy())
            variables[name].values[rows] = np.nan
        return replace(self, _variables=variables)

    def put(self, column: pd.Series, variable: Variable) -> None:
        """Set a column that the job computes, while the table is being made."""
        self.frame[column.name] = self.reader.frame[column.name] = column.array
        self._variables[column.name] = variable

    def restored(self, values: np.ndarray) -> np.ndarray:
        """An array in the user's row order."""
        result = np.empty_like(values)
        result[self.order] = values
        return result


@dataclass(frozen=True, eq=False)
class Reader:
    frame: pd.DataFrame
    codes: Mapping[Hashable, Collection]
    value_labels: Mapping[Hashable, Mapping]
    categorical: Collection[Hashable]

    def read(self, name: Hashable) -> Variable:
        labels, codes = self.value_labels.get(name, {}), [*self.codes.get(name, ())]
        codes += [code for code, label in labels.items() if label in codes]
        return read_variable(self.frame[name], codes, labels, name in self.categorical)


def missing_codes_by_column(
    frame: pd.DataFrame, missing_codes: object, targets: Sequence[Hashable]
) -> dict[Hashable, list]:
    """A plain list of codes applies to every target. An empty one says that all values are real."""
    if missing_codes is None:
        return {}
    if not isinstance(missing_codes, Mapping):
        return dict.fromkeys(targets, as_list(missing_codes))
    return {
        find_column(frame, name, "column with missing codes"): as_list(codes)
        for name, codes in missing_codes.items()
    }


def row_labels(frame: pd.DataFrame, id: Hashable | None) -> pd.Index:
    """What names a row: the id, else the index if it is unique, else the position from 0."""
    if id is None:
        return frame.index.to_flat_index() if frame.index.is_unique else pd.RangeIndex(len(frame))
    faulty = (frame[id].isna() | frame[id].duplicated(keep=False)).to_numpy()
    refuse_rows(frame[id], faulty, "is missing or repeated", "An id must name each row once.")
    return pd.Index(frame[id])


def canonical_table(
    frame: pd.DataFrame, reader: Reader, survey: Survey, variables: Sequence[Variable]
) -> Table:
    """Sort by a hash of what the job uses. Other columns, then the index, settle ties."""
    used: list[Floats] = [np.where(v.missing, np.inf, v.values) for v in variables] + [survey.w]
    if isinstance(survey, Clustered):
        used.append((survey.strata if survey.psus is None else survey.psus).astype(float))
    hashes = row_hashes(np.array(used).T)
    order = np.argsort(hashes)
    repeats = hashes[order][1:] == hashes[order][:-1]
    places = np.flatnonzero(np.append(repeats, False) | np.append(False, repeats))
    if len(places):
        tied = order[places]
        unused = reader.frame.iloc[tied].drop(columns=[variable.name for variable in variables])
        order[places] = tied[
            np.lexsort((_hashed(unused.index.to_frame()), _hashed(unused), hashes[tied]))
        ]
    known = {variable.name: variable.take(order) for variable in variables}
    return Table(frame, order, survey.take(order), reader, known)


def _hashed(frame: pd.DataFrame) -> np.ndarray:
    total = np.zeros(len(frame), np.uint64)
    for _, column in frame.items():
        hashable = column if column.dtype.kind in "fiub" else column.astype(object).map(str)
        total = (
            total * np.uint64(1_000_003)
            + pd.util.hash_pandas_object(hashable, index=False).to_numpy()
        )
    return total
