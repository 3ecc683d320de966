"""The eigenvectors for symmetric knots, such as whole years of age, with mgcv's rounding.

There, an eigenvector's sum is zero but for rounding, and the sign of that residue turns the basis,
rescales the penalty and so moves the search for smoothness. Only the same arithmetic gives the same
sign: Lanczos iteration from mgcv's start, with its BLAS calls and its left-to-right sums.
"""

import numpy as np
from scipy.linalg.blas import daxpy, ddot, dsymv

from pmmbridge.arrays import Floats

_TOLERANCE = np.finfo(float).eps ** 0.7


def is_symmetric(knots: Floats) -> bool:
    return bool(np.ptp(knots + knots[::-1]) <= 1e-9 * np.ptp(knots))


def in_order(terms: Floats) -> Floats:
    """The sum down the first axis, from first to last."""
    return terms.cumsum(axis=0)[-1]


def leading_eigenpairs(knots: Floats, rank: int) -> tuple[Floats, Floats]:
    """Those of |knot - knot|³ / 12 that are largest in magnitude, in descending order."""
    count, squares = len(knots), (knots[:, None] - knots) ** 2
    gamma = np.sqrt(np.pi)
    twelfth = gamma / 0.75 / 16 / gamma
    matrix = (twelfth * squares * np.sqrt(squares)).T
    basis, diagonal, beside = [_start(count)], [], list[Floats]()
    for step in range(count):
        ahead = dsymv(1.0, matrix, basis[-1])
        diagonal.append(in_order(basis[-1] * ahead))
        if step:
            ahead -= diagonal[-1] * basis[-1] + beside[-1] * basis[-2]
            for earlier in basis * 2:
                ahead = daxpy(earlier, ahead, a=-ddot(ahead, earlier))
        else:
            ahead -= diagonal[-1] * basis[-1]
        length = np.sqrt(in_order(ahead * ahead))
        if step == count - 1 or (step >= rank and step % min(count // 10, 10) == 0):
            values, vectors = np.linalg.eigh(np.diag(diagonal) + np.diag(beside, -1))
            values, vectors = values[::-1], vectors[:, ::-1]
            leading = np.sort(np.argsort(-np.abs(values))[:rank])
            errors = length * np.abs(vectors[-1, : np.count_nonzero(values[leading] > 0)])
            if step == count - 1 or errors.max() <= _TOLERANCE * np.abs(values).max():
                break
        beside.append(length)
        basis.append(ahead / length)
    return values[leading], in_order(np.array(basis)[:, :, None] * vectors[:, None, leading])


def _start(count: int) -> Floats:
    states = [1]
    for _ in range(count):
        states.append((106 * states[-1] + 1283) % 6075)
    start = np.array(states[1:]) / 6075 - 0.5
    return start / np.sqrt(in_order(start * start))
