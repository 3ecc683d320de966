"""R's sums: in extended precision, from first to last.

A solver's path and the breaking of a tie both depend on the last bit, so NumPy's pairwise sums
will not do. Each function works down the first axis.
"""

import numpy as np

from pmmbridge.arrays import Floats


def _extended_sum(values: Floats) -> Floats:
    return values.cumsum(axis=0, dtype=np.longdouble)[-1]


def total(values: Floats) -> Floats:
    """`sum`."""
    return _extended_sum(values).astype(float)


def mean(values: Floats) -> Floats:
    """`mean`, which corrects its first pass with a second."""
    first = _extended_sum(values) / len(values)
    return (first + _extended_sum(values - first) / len(values)).astype(float)


def column_means(values: Floats) -> Floats:
    """`colMeans`, which takes one pass."""
    return (_extended_sum(values) / len(values)).astype(float)


def sd(values: Floats) -> Floats:
    """`sd`."""
    deviations = values.astype(np.longdouble) - mean(values)
    return np.sqrt((_extended_sum(deviations * deviations) / (len(values) - 1)).astype(float))


def centre_and_scale(values: Floats) -> tuple[Floats, Floats]:
    """What `scale` subtracts and divides by. Both can differ from `mean` and `sd` in one bit."""
    centre = column_means(values)
    return centre, np.sqrt(total((values - centre) ** 2) / max(len(values) - 1, 1))


def relative_weights(w: Floats) -> Floats:
    """Positive weights over their mean, as `svyglm` has them after a trip through probabilities."""
    w = 1 / (1 / w)
    return w / mean(w)
