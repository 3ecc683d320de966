"""Reading a design's columns from a table, and checking them."""

import numpy as np
import pandas as pd

from pmmbridge.arrays import Floats, Ints
from pmmbridge.columns import find_column, find_columns, refuse_rows, sorted_codes
from pmmbridge.design import Design
from pmmbridge.errors import PmmError, argument, some
from pmmbridge.variance.scales import replicate_scales
from pmmbridge.variance.survey import Clustered, Replicated, Survey

_STRAY_SHARE = 0.01


def resolve(design: Design, frame: pd.DataFrame) -> Survey:
    if not isinstance(design, Design):
        raise PmmError(f"design must be a pmmbridge.Design, not {type(design).__name__}.")
    w = None if design.weight is None else _amounts(frame, design.weight, "weight").copy()
    if w is not None and not w.any():
        raise PmmError(f"Every weight in column {design.weight!r} is 0.")
    if w is None or design.replicates is None:
        return _clustered(design, frame, w)
    names = find_columns(frame, design.replicates, "replicate weight")
    replicates = np.array(
        [_amounts(frame, name, "replicate weight", signed=True) for name in names]
    ).T
    if not 0.5 < replicates.sum(axis=0).mean() / w.sum() < 2:
        raise PmmError(
            f"The replicates ({some(names, 3)}) do not add up to about the same as the weight "
            f"{design.weight!r}. If they are multipliers, multiply them by the weight first."
        )
    if replicates[w == 0].sum() > _STRAY_SHARE * replicates.sum():
        raise PmmError(
            f"Rows whose weight {design.weight!r} is 0 still count in the replicates "
            f"({some(names, 3)}), so those belong to another weight. Name this weight's own."
        )
    return Replicated(w, design.df, replicates, replicate_scales(design, replicates, w), design.mse)


def _amounts(frame: pd.DataFrame, name: object, role: str, signed: bool = False) -> Floats:
    """`signed` allows negative values, which some agencies' replicate weights have."""
    column = frame[find_column(frame, name, role)]
    values = pd.to_numeric(column, errors="coerce").to_numpy(float, na_value=np.nan)
    remedy = (
        f"Every row needs a {role}{'' if signed else ' of 0 or more'}: correct or drop those rows."
    )
    refuse_rows(column, ~np.isfinite(values), "is missing, infinite or not a number", remedy)
    refuse_rows(column, (values < 0) & (not signed), "is negative", remedy)
    return values


def _codes(frame: pd.DataFrame, name: object, role: str) -> Ints:
    column = frame[find_column(frame, name, role)]
    codes = sorted_codes(column)
    refuse_rows(column, codes < 0, "is missing", f"Every row needs its {role}.")
    return codes


def _clustered(design: Design, frame: pd.DataFrame, w: Floats | None) -> Clustered:
    strata, psus = np.zeros(len(frame), int), None
    if design.strata is not None:
        strata = _codes(frame, design.strata, "stratum")
    counts = np.bincount(strata)
    if design.psu is not None:
        pairs = strata * len(frame) + _codes(frame, design.psu, "cluster")
        distinct, psus = np.unique(pairs, return_inverse=True)
        counts = np.bincount(distinct // len(frame))
    fractions = (
        np.zeros(len(counts)) if design.fpc is None else _fractions(design, frame, strata, counts)
    )
    if w is None:
        w = np.ones(len(frame)) if design.fpc is None else 1 / fractions[strata]

    lonely = (counts == 1) & (fractions < 1)
    if lonely.any() and design.strata is None:
        raise PmmError("The sample is a single cluster or row, so it has no standard error.")
    if lonely.any() and (
        design.lonely_psu == "fail" or (lonely.all() and design.lonely_psu != "adjust")
    ):
        names = frame[find_column(frame, design.strata)][lonely[strata]].unique()
        raise PmmError(
            f"Stratum {some(names)} of {design.strata!r} has only one cluster, so its variance "
            "is unknown. Merge it with a similar stratum, or set the design's "
            f"{argument('lonely_psu')} to adjust, average, remove or certainty.",
            design.strata,
        )
    return Clustered(w, design.df, strata, psus, fractions, design.lonely_psu)


def _fractions(design: Design, frame: pd.DataFrame, strata: Ints, counts: Ints) -> Floats:
    column = frame[find_column(frame, design.fpc, "fpc")]
    values = _amounts(frame, design.fpc, "population size or sampling fraction")
    by_stratum = np.zeros(len(counts))
    by_stratum[strata] = values
    remedy = "Give each stratum's population size, or its sampling fraction, on all its rows."
    refuse_rows(column, values != by_stratum[strata], "varies within a stratum", remedy)
    refuse_rows(column, values == 0, "is 0", remedy)
    if (values <= 1).all():
        return by_stratum
    refuse_rows(column, values < counts[strata], "is below the stratum's sample size", remedy)
    return counts / by_stratum
