"""All that a report can show: counts, shares and settings."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING

if TYPE_CHECKING:  # the process that draws needs no pandas
    from pmmbridge.design import Design

FEWEST = 5
"""No level, bar or pattern of gaps is shown unless this many rows share it."""

Series = Mapping[str, Sequence[float]]


@dataclass(frozen=True)
class Histogram:
    """Groups' weighted shares of the same bins. The first and last bins are open-ended."""

    title: str
    axis: str
    edges: Sequence[float]
    series: Series
    ticks: Mapping[float, str] | None = None


@dataclass(frozen=True)
class Levels:
    """Groups' weighted shares of the same levels."""

    title: str
    labels: Sequence[str]
    series: Series


@dataclass(frozen=True)
class BandShares:
    """For each target, its shares of some ordered bands."""

    title: str
    axis: str
    labels: Sequence[str]
    series: Series


@dataclass(frozen=True)
class Patterns:
    """The commonest patterns of gaps. For each target, its place in `STATES` in each pattern."""

    STATES = ("Observed", "Missing", "Ineligible")

    title: str
    counts: Sequence[int]
    series: Mapping[str, Sequence[int]]
    other_rows: int


@dataclass(frozen=True)
class Lines:
    """Groups of lines over the same x, with a shaded band."""

    title: str
    axis: str
    x: Sequence[float]
    groups: Mapping[str, Sequence[Sequence[float]]]
    band: tuple[str, Sequence[float], Sequence[float]]
    """Its name, and its lower and upper edges."""


Chart = Histogram | Levels | BandShares | Patterns | Lines


@dataclass(frozen=True)
class Section:
    charts: Sequence[Chart] = ()
    remarks: Sequence[str] = ()
    """Among other things, why a chart is absent."""


@dataclass(frozen=True)
class Estimate:
    level: str | None
    """None for a mean."""
    estimate: float
    se: float
    lower: float
    upper: float
    df: float
    nonresponse_share: float
    respondents: float
    respondents_se: float


@dataclass(frozen=True)
class LearnerFit:
    score: str
    learner: str
    weight: float | None
    """A member's weight in a stack; None for the learner as a whole."""
    rmse: float
    r2: float
    settings: str = ""


@dataclass(frozen=True)
class Target:
    name: str
    label: str
    eligible: int
    missing: int
    weighted_share: float
    universe: str | None
    missing_codes: Sequence[str]
    predictors: Sequence[str]
    unused: Mapping[str, str]
    """Columns that did not predict it, with the reason."""
    fits: Sequence[LearnerFit]
    estimates: Sequence[Estimate]
    remark: str
    """What its estimates leave out, and why."""
    ways: Mapping[str, int]
    """How many of its values were filled in each way."""
    pooled_files: int
    """How many completed files its estimates pool; 0 if they do not."""


@dataclass(frozen=True)
class Check:
    """A target's worst statistic in a validation. Its values are left out: a quantile is one."""

    variable: str
    statistic: str
    miss: float
    cells: int
    statistics: int
    passed: bool


@dataclass(frozen=True)
class Validation:
    hide: float
    checks: Sequence[Check]


@dataclass(frozen=True)
class Rule:
    text: str
    source: str
    observed_failures: int
    imputed_failures: int


@dataclass(frozen=True)
class Procedure:
    method: str
    method_name: str
    imputes: bool
    learner: str | None
    propensity: str | None
    donors: int
    m: int
    seed: int
    sweeps: int
    classes: Sequence[str]
    in_bands: bool
    """Whether any target's donors were kept to bands of like spread."""
    design: "Design"
    df: int
    versions: Mapping[str, str]


@dataclass(frozen=True)
class Contents:
    rows: int
    settings: Procedure
    targets: Sequence[Target]
    sections: Mapping[str, Section]
    """gaps, values, scores, distances, reuse and sweeps."""
    notes: Sequence[str]
    source: str | None
    """The input file's name, without its folder."""
    validation: Validation | None
    edits: Sequence[Rule]
    attention: Sequence[str]
