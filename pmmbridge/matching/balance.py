"""Draws that leave a completed file's weighted totals where the fractions put them."""

import numpy as np

from pmmbridge.arrays import Floats, Ints
from pmmbridge.matching.fractional import Matching

_ROUNDS = 200
_OFFERS = 5_000


def rebalance(
    matching: Matching,
    recipients: Ints,
    donors: Ints,
    values: Floats,
    w: Floats,
    rng: np.random.Generator,
) -> Ints:
    """Redraw a few donors until each column of `values` is within 1 of its expected total.

    Fresh draws that shrink the miss are accepted in random order, for as long as they do. About
    the square root of the recipients change donor, so the fractions stay their probabilities.
    """
    donors, w = donors.copy(), w[recipients]
    miss = w @ (values[donors] - matching.average(values)[recipients])
    for _ in range(_ROUNDS):
        if np.abs(miss).max() <= 1:
            break
        places = rng.choice(len(donors), min(len(donors), _OFFERS), replace=False)
        offers = matching.draw(recipients[places], rng.random((2, len(places))))
        changes = w[places, None] * (values[offers] - values[donors[places]])
        helpful = np.flatnonzero(((miss + changes) ** 2).sum(axis=1) < miss @ miss)
        if len(helpful):
            path = miss + np.cumsum(changes[helpful], axis=0)
            stop = np.argmin((path * path).sum(axis=1))
            donors[places[helpful[: stop + 1]]], miss = offers[helpful[: stop + 1]], path[stop]
    return donors
