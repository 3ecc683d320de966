"""Draws that leave a single file's sums where the chances put them."""

import numpy as np

from pmmbridge.arrays import Floats, Ints
from pmmbridge.matching.pools import Options

_ROUNDS = 16
_GOLDEN = (5**0.5 - 1) / 2


def spread_evenly(scores: Floats, start: float) -> Floats:
    """A uniform for each recipient, such that any run of like scores covers the whole range."""
    uniforms = np.empty(len(scores))
    uniforms[np.argsort(scores, kind="stable")] = (start + _GOLDEN * np.arange(len(scores))) % 1
    return uniforms


def balance(
    options: Options,
    donors: Ints,
    measures: Floats,
    columns: Floats,
    miss: Floats,
    rng: np.random.Generator,
) -> tuple[Ints, Floats]:
    """Redraw a few donors, so that each sum of a measure times a column nears its expectation.

    `measures` has a column for each function of a value, and `columns` the recipients' predictors.
    `miss` is what earlier recipients left, and comes back with what these leave. Fresh draws that
    shrink it are accepted for as long as they do. Few donors change, so the chances still hold.
    """
    donors, sizes = donors.copy(), np.einsum("ij,ij->j", columns, columns)
    expected = np.einsum("ijk,ij->kj", measures.take(options.donors, axis=0), options.chances)
    miss = miss + (measures.take(donors, axis=0).T - expected) @ columns.T
    for _ in range(_ROUNDS):
        offers = options.draw(rng.random(len(donors)))
        moves = (measures.take(offers, axis=0) - measures.take(donors, axis=0)).T
        growth = np.einsum("ij,ij->j", moves, 2 * miss @ columns + moves * sizes)
        helpful = rng.permutation(np.flatnonzero(growth < 0))[: 10 * int(len(donors) ** 0.5)]
        if len(helpful):
            path = miss + np.cumsum(moves.T[helpful, :, None] * columns.T[helpful, None], axis=0)
            stop = np.einsum("ijk,ijk->i", path, path).argmin()
            donors[helpful[: stop + 1]], miss = offers[helpful[: stop + 1]], path[stop]
    return donors, miss
