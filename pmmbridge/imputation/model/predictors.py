"""What the models see: the predictors and the design, as columns and as groups."""

from collections.abc import Hashable, Mapping, Sequence
from dataclasses import dataclass, replace
from enum import Enum

import numpy as np

from pmmbridge.arrays import Floats, Ints, block_slices, distinct_rows
from pmmbridge.data.encoding import Encoder
from pmmbridge.data.variables import Variable
from pmmbridge.variance.survey import Clustered, Replicated, Survey

_LIGHT = 100_000
_PRIME = 2**50 - 27


class Part(Enum):
    """The names of what is not one of the user's variables."""

    STRATA = "strata"
    CLUSTERS = "clusters"
    WEIGHTS = "weights"
    CLASSES = "classes"
    DOMAINS = "domains"


@dataclass(frozen=True, eq=False)
class Grouping:
    codes: Ints
    count: int

    @classmethod
    def of(cls, labels: Floats) -> "Grouping":
        levels, codes = np.unique(labels, return_inverse=True)
        return cls(codes, len(levels))

    @classmethod
    def among(cls, levels: Floats, values: Floats) -> "Grouping":
        """A value that is missing, or none of the sorted levels, is in one further group."""
        places = np.searchsorted(levels, values)
        found = levels.take(places, mode="clip") == values
        return cls(np.where(found, places, len(levels)), len(levels) + 1)


@dataclass(frozen=True, eq=False)
class Repeats:
    """Names the groups of rows that share a value of a numeric column."""

    column: int
    levels: Floats


@dataclass(frozen=True, eq=False)
class Inputs:
    """The predictors as they stand. A file changes its own copy as it fills their gaps."""

    x: Floats
    """One row for each column."""
    groups: dict[Hashable, Grouping]
    are_new: bool = False
    """Whether these are other rows than the models were fitted on."""

    @property
    def are_light(self) -> bool:
        """Whether a fit is over before a second thread could help."""
        return self.x.size < _LIGHT

    def group(self, key: Hashable) -> Grouping:
        if isinstance(key, Repeats):
            return Grouping.among(key.levels, self.x[key.column])
        return self.groups[key]

    def copy(self) -> "Inputs":
        return replace(self, x=self.x.copy(), groups=dict(self.groups))


@dataclass(frozen=True, eq=False)
class Layout:
    """Where each variable stands among the columns."""

    encoders: Mapping[Hashable, Encoder]
    columns: Mapping[Hashable, slice]
    flags: Mapping[Hashable, int]
    """For a variable with gaps, a column that marks those still open."""
    width: int

    @classmethod
    def of(cls, encoders: Mapping[Hashable, Encoder], flagged: Sequence[Hashable]) -> "Layout":
        ends = np.cumsum([0, *(encoder.width for encoder in encoders.values())]).tolist()
        columns = dict(zip(encoders, map(slice, ends, ends[1:]), strict=True))
        flags = {name: ends[-1] + place for place, name in enumerate(flagged)}
        return cls(encoders, columns, flags, ends[-1] + len(flags))

    def places(self, names: Sequence[Hashable]) -> Ints:
        spans = (self.columns[name] for name in names)
        return np.array([place for span in spans for place in range(span.start, span.stop)], int)

    def encode(self, values: Mapping[Hashable, Floats], rows: int) -> Inputs:
        inputs = Inputs(np.empty((self.width, rows)), {})
        for name in self.encoders:
            self.put(inputs, name, values[name])
        return inputs

    def put(
        self, inputs: Inputs, name: Hashable, values: Floats, rows: Ints | slice = slice(None)
    ) -> None:
        """Encode a variable's values, of which only those in `rows` have changed."""
        encoder = self.encoders[name]
        inputs.x[self.columns[name], rows] = encoder.columns(values[rows])
        if name in self.flags:
            inputs.x[self.flags[name], rows] = np.isnan(values[rows])
        if encoder.many_levels is not None:
            inputs.groups[name] = Grouping.among(encoder.many_levels, values)


def lay_out(
    variables: Sequence[Variable], others: Mapping[Hashable, Floats], rows: int
) -> tuple[Layout, Inputs]:
    """The variables, then some `others` that are plain numbers."""
    encoders = {variable.name: Encoder.of(variable) for variable in variables}
    encoders |= {name: Encoder.of_numbers(v[~np.isnan(v)]) for name, v in others.items()}
    layout = Layout.of(encoders, [v.name for v in variables if v.missing.any()])
    return layout, layout.encode({v.name: v.values for v in variables} | dict(others), rows)


def log_weights(survey: Survey) -> Floats:
    return np.log(np.where(survey.w > 0, survey.w, np.nan))


def design_groups(survey: Survey) -> dict[Hashable, Grouping]:
    """The strata, classes of like weight, and the clusters: the coarsest first."""
    labels: dict[Hashable, Floats | None] = {
        Part.STRATA: survey.strata if isinstance(survey, Clustered) else None,
        Part.WEIGHTS: _weight_classes(survey.w),
        Part.CLUSTERS: _hidden_clusters(survey)
        if isinstance(survey, Replicated)
        else survey.clusters,
    }
    groups = {part: Grouping.of(found) for part, found in labels.items() if found is not None}
    return {part: group for part, group in groups.items() if 1 < group.count < len(survey.w)}


def _weight_classes(w: Floats) -> Floats:
    """A weight may stand for a stratum that the file does not name, in no smooth way."""
    most = int(2 * np.sqrt(len(w)))
    ordered = np.sort(w)
    if np.count_nonzero(np.diff(ordered)) < 2 * most:
        return w
    return np.searchsorted(ordered[:: len(w) // most + 1], w)


def _hidden_clusters(survey: Replicated) -> Ints:
    """The rows of a cluster are cut, kept or raised by the same replicates."""

    def changes(rows: slice) -> Floats:
        w = survey.w[rows]
        return (survey.replicates[rows].T / np.where(w > 0, w, np.inf) - 1) * (w > 0)

    least = 0.35 * np.abs(changes(slice(5_000))).max(axis=1, keepdims=True)
    blocks = map(changes, block_slices(len(survey.w), 1_024))
    moves = np.hstack([(change > least).astype(np.int8) - (change < -least) for change in blocks])
    codes = np.zeros(len(survey.w), int)
    for move in np.ascontiguousarray(moves):
        codes = 3 * codes + 1 + move
        codes -= codes // _PRIME * _PRIME  # several times as fast as %
    return distinct_rows(codes[:, None] * 1.0)[1]
