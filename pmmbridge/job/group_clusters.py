"""Rows that share a value, as a household's do its rent, are no independent evidence of it."""

from dataclasses import replace

import numpy as np
import pandas as pd

from pmmbridge.arrays import Ints
from pmmbridge.columns import sorted_codes
from pmmbridge.design import Design
from pmmbridge.errors import PmmError, argument
from pmmbridge.job.stated import group_columns
from pmmbridge.variance.resolve import resolve
from pmmbridge.variance.survey import Clustered


def with_groups_as_clusters(
    design: Design | None, frame: pd.DataFrame, constant_within: object
) -> Design | None:
    """A design with no clusters takes the coarsest groups that lie inside its strata."""
    if not (columns := group_columns(frame, constant_within).values()):
        return design
    stated = Design() if design is None else design
    survey = resolve(stated, frame)
    if not isinstance(survey, Clustered) or stated.psu is not None:
        return design
    counts = {name: _count(sorted_codes(frame[name]), survey.strata) for name in columns}
    inner = [name for name, count in counts.items() if len(survey.fractions) < count < len(frame)]
    if not inner:
        return design
    group = min(inner, key=counts.__getitem__)
    question = (
        f"The design has no clusters, yet the rows of each {group!r} share a value. If those "
        f"groups were sampled whole, give {argument('psu', group)}. If the rows were sampled one "
        f"by one, give a column that names each row as {argument('psu')}."
    )
    # An fpc may count rows or groups, and a few large groups are as likely to be regions.
    if stated.fpc is not None or counts[group] ** 2 < len(frame):
        raise PmmError(question, group)
    clustered = replace(stated, psu=group)
    try:
        resolve(clustered, frame)
    except PmmError as error:
        raise PmmError(f"{question} As clusters: {error.template}", group, error.rows) from error
    return clustered


def _count(groups: Ints, strata: Ints) -> int:
    """How many groups there are; 0 if one crosses strata, and so was not sampled whole."""
    labelled = groups >= 0
    count = len(np.unique(groups[labelled]))
    pairs = np.unique((strata * len(groups) + groups)[labelled])
    return count + int((~labelled).sum()) if len(pairs) == count else 0
