"""The thin-plate regression spline of one predictor (Wood 2003)."""

from dataclasses import dataclass, replace
from functools import lru_cache

import numpy as np
from scipy.linalg import rq
from scipy.sparse.linalg import LinearOperator, eigsh

from pmmbridge.arrays import Floats, Ints, block_slices
from pmmbridge.learners.gam import symmetric
from pmmbridge.rstats import sums
from pmmbridge.rstats.random import MersenneTwister

MOST_KNOTS = 2000
_BLOCK = 4096
"""Rows at a time, so that what is made along the way stays in the processor's cache."""


@dataclass(frozen=True, eq=False)
class SmoothTerm:
    """Columns that are each a cubic spline: `radial` weighs the knots, `line` weighs 1 and x."""

    centre: float
    knots: Floats
    radial: Floats
    line: Floats
    penalty: Floats | None = None

    @property
    def width(self) -> int:
        return self.line.shape[1]

    def columns(self, x: Floats) -> Floats:
        """The basis at `x`."""
        pieces = _cubic_pieces(self.knots, self.radial)
        pieces[:2] += self.line[:, None, :]
        columns = np.empty((len(x), self.width))
        for block in block_slices(len(x), _BLOCK):
            values, centred = columns[block], x[block] - self.centre
            piece = np.searchsorted(self.knots, centred, side="right")
            values[:] = pieces[3].take(piece, axis=0)
            for coefficients in pieces[2::-1]:
                values *= centred[:, None]
                values += coefficients.take(piece, axis=0)
        return columns

    def mixed(self, mix: Floats) -> "SmoothTerm":
        penalty = None if self.penalty is None else mix.T @ self.penalty @ mix
        return replace(self, radial=self.radial @ mix, line=self.line @ mix, penalty=penalty)


def make_term(x: Floats, distinct: Floats, rank: int, out: Floats) -> SmoothTerm:
    """A term of `rank - 1` columns that each sum to zero over `x`. They are put in `out`."""
    centre = float(sums.column_means(x))
    if rank == 2:
        slope = np.array([[0], [1 / (x.std() or 1)]])
        term = SmoothTerm(centre, np.empty(0), np.empty((0, 1)), slope)
        out[:] = term.columns(x)
        return term

    knots = distinct[_knot_subset(len(distinct))] - centre
    energy, vectors = _reduced_space(knots, rank)
    # The radial part must be orthogonal to straight lines.
    lines = [symmetric.in_order(knots[:, None] * vectors), symmetric.in_order(vectors)]
    free = rq(np.array(lines))[1].T[:, :-2]
    penalty = np.zeros((rank, rank))
    penalty[:-2, :-2] = free.T @ energy @ free
    radial = np.column_stack([vectors @ free, np.zeros((len(knots), 2))])
    term = SmoothTerm(centre, knots, radial, np.eye(rank)[-2:], penalty)

    columns = term.columns(x)
    scale = 1 / np.sqrt(np.einsum("ij,ij->j", columns, columns) / len(x))
    columns *= scale
    scaled = np.abs(penalty * np.outer(scale, scale))
    norm = max(np.abs(columns[block]).sum(axis=1).max() for block in block_slices(len(x), _BLOCK))
    penalty *= norm**2 / scaled.sum(axis=0).max()
    sum_to_zero = np.linalg.qr(columns.mean(axis=0)[:, None], mode="complete")[0][:, 1:]
    out[:] = columns @ sum_to_zero
    return term.mixed(scale[:, None] * sum_to_zero)


@lru_cache(maxsize=8)
def _knot_subset(count: int) -> Ints | slice:
    if count <= MOST_KNOTS:
        return slice(None)
    return np.sort(MersenneTwister(1).sample(count, MOST_KNOTS))


def _expansion(knots: Floats) -> Floats:
    """The coefficients of (x - knot)³ / 12 on 1, x, x² and x³."""
    square = knots * knots
    return np.array([-square * knots, 3 * square, -3 * knots, np.ones(len(knots))]) / 12


def _cubic_pieces(knots: Floats, radial: Floats) -> Floats:
    """Σ radial · |x - knot|³ / 12 as a cubic on each interval: by power, interval and column.

    Running sums give it in linear time, where a table of distances would be quadratic.
    """
    pieces = np.zeros((4, len(knots) + 1, radial.shape[1]))
    np.cumsum(_expansion(knots)[:, :, None] * radial, axis=1, out=pieces[:, 1:])
    return 2 * pieces - pieces[:, -1:]


def _reduced_space(knots: Floats, rank: int) -> tuple[Floats, Floats]:
    """|knot - knot|³ / 12 within a space of `rank` dimensions, and that space's axes."""
    if len(knots) == rank:  # nothing to leave out, so mgcv keeps the knots' own axes
        return _bending(knots), np.eye(rank)
    exact = len(knots) > 10 and symmetric.is_symmetric(knots)
    values, vectors = (symmetric.leading_eigenpairs if exact else _leading_eigenpairs)(knots, rank)
    return np.diag(values), vectors


def _bending(knots: Floats) -> Floats:
    return np.abs(knots[:, None] - knots) ** 3 / 12


def _leading_eigenpairs(knots: Floats, rank: int) -> tuple[Floats, Floats]:
    """Those of |knot - knot|³ / 12 that are largest in magnitude, in descending order."""
    if len(knots) <= 3 * rank:
        values, vectors = np.linalg.eigh(_bending(knots))
    else:
        span = np.abs(knots).max()
        expansion, powers = _expansion(knots / span), np.vander(knots / span, 4, True).T

        def times(vector: Floats) -> Floats:
            running = (expansion * vector).cumsum(axis=1)
            return ((2 * running - running[:, -1:]) * powers).sum(axis=0)

        operator = LinearOperator((len(knots), len(knots)), times, dtype=float)
        start = np.random.default_rng(0).random(len(knots))
        values, vectors = eigsh(operator, rank, v0=start, ncv=2 * rank + 2, tol=1e-12)
        values *= span**3
    leading = np.argsort(-np.abs(values))[:rank]
    leading = leading[np.argsort(-values[leading])]
    return values[leading], vectors[:, leading]
