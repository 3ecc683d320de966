"""Ridge regression, with one decomposition for all the penalties."""

from collections.abc import Iterator, Sequence
from functools import partial

import numpy as np
from scipy.linalg import lapack

from pmmbridge.arrays import Floats
from pmmbridge.learners.linear import LinearModel
from pmmbridge.learners.penalised.learner import Penalised
from pmmbridge.learners.penalised.losses import Loss, Squares
from pmmbridge.rstats.random import MersenneTwister
from pmmbridge.tuning.protocol import Params, Rows

_TINY = 1e-300
"""Added to a divisor, it makes 0 / 0 zero."""


class Ridge(Penalised):
    """The mean loss plus `penalty` times the sum of the squared standardised slopes."""

    def candidates(self, rows: Rows, random: MersenneTwister) -> list[Params]:
        least = -3 if rows.x.shape[1] > len(rows) else -6
        return [{"penalty": 10 ** (power / 4)} for power in range(4 * least, 4 * 3 + 1)]

    def models(self, loss: Loss, penalties: Sequence[float]) -> Iterator[LinearModel]:
        solve = _least_squares if isinstance(loss, Squares) else _logistic
        columns = loss.design[1:]
        # The slopes lie in the span of the rows, so on wide data the smaller problem is in those.
        wide = columns.shape[0] > columns.shape[1]
        gram = columns.T @ columns if wide else columns @ columns.T
        solutions = solve(loss, gram, wide, 2 * np.array(penalties))  # type: ignore[arg-type]
        slopes = solutions[:, 1:] @ columns.T if wide else solutions[:, 1:]
        for coefficients in np.column_stack([solutions[:, 0], slopes]):
            yield loss.model(coefficients)


def _least_squares(loss: Squares, gram: Floats, wide: bool, ridges: Floats) -> Floats:
    """A tridiagonal form serves every ridge, at a fraction of an eigensolver's cost."""
    right = loss.target if wide else loss.design[1:] @ loss.target
    if len(gram) == 1:
        return np.column_stack([0 * ridges, right / (gram[0] + ridges)])
    room = 64 * len(gram)
    packed, diagonal, beside, scales, _ = lapack.dsytrd(gram.T, lower=1, lwork=room, overwrite_a=1)
    reflectors = np.asfortranarray(packed[1:, :-1])

    def rotated(vectors: Floats, transpose: str) -> Floats:
        rest = lapack.dormqr("L", transpose, reflectors, scales, vectors[1:], room + len(ridges))[0]
        return np.vstack([vectors[:1], rest])

    right = rotated(right[:, None], "T")
    solutions = np.hstack([lapack.dptsv(diagonal + ridge, beside, right)[2] for ridge in ridges])
    return np.column_stack([0 * ridges, rotated(solutions, "N").T])


def _logistic(loss: Loss, gram: Floats, wide: bool, ridges: Floats) -> Floats:
    """Fit on principal components: the penalty does not change under rotation."""
    squares, vectors = np.linalg.eigh(gram)
    kept = squares > 1e-13 * squares[-1]
    lengths, vectors = np.sqrt(squares[kept])[:, None], vectors[:, kept].T
    design = np.vstack([loss.design[0], vectors * lengths if wide else vectors @ loss.design[1:]])
    newton = _Newton(loss, design)
    fits = [np.append(loss.start[0], np.zeros(len(vectors)))] * 3
    for batch in np.split(ridges, range(loss.batch, len(ridges), loss.batch)):
        guess = 3 * (fits[-1] - fits[-2]) + fits[-3]  # on the parabola through the last three
        fits.extend(newton.fit(batch, guess))
    found = np.array(fits[3:])
    return np.column_stack([found[:, 0], found[:, 1:] @ (vectors / lengths if wide else vectors)])


class _Newton:
    """Fits several ridges at once, one in each row."""

    def __init__(self, loss: Loss, design: Floats) -> None:
        self.loss, self.design = loss, design
        self.squares = np.einsum("ij,ij->i", design, design)
        self.rough = design.astype(np.float32)
        """For the Hessian, which only steers."""

    def fit(self, ridges: Floats, guess: Floats) -> Floats:
        fits = np.tile(guess, (len(ridges), 1))
        ridges, going = np.outer(ridges, np.arange(len(self.design)) > 0), np.arange(len(fits))

        def at(trials: Floats) -> tuple[Floats, Floats, Floats]:
            linear = trials @ self.design
            return self.loss.value(linear) + np.vecdot(ridges, trials**2) / 2, trials, linear

        values, now, linear = at(fits.copy())
        for _ in range(100):
            first, second = self.loss.derivatives(linear)
            gradients = first @ self.design.T + ridges * now
            steps = self._steps(second.astype(np.float32), ridges, gradients)
            fits[going] = now - steps
            far = np.vecdot(gradients, steps) >= 1e-11
            if not far.any():
                return fits
            going, ridges, now, steps = going[far], ridges[far], now[far], steps[far]
            ceilings = values[far] * (1 + 1e-14)
            while (worse := (found := at(now - steps))[0] > ceilings).any():
                steps[worse] /= 2
            values, now, linear = found
        fits[going] = now
        return fits

    def _steps(self, second: Floats, ridges: Floats, gradients: Floats) -> Floats:
        """By conjugate gradients, of which a Hessian that is nearly diagonal needs few."""
        dot = partial(np.vecdot, keepdims=True)
        diagonal = self.squares * second.mean(axis=1, keepdims=True) + ridges
        steps, direction, residual = 0 * gradients, 0 * gradients, gradients.copy()
        enough, last = 1e-4 * dot(gradients, gradients), np.ones(1)
        for _ in range(10 * len(self.design)):
            unsolved = dot(residual, residual) > enough
            if not unsolved.any():
                break
            scaled = unsolved * residual / diagonal
            size = dot(residual, scaled)
            direction, last = scaled + size / (last + _TINY) * direction, size
            moved = second * (direction.astype(np.float32) @ self.rough)
            curved = moved @ self.rough.T + ridges * direction
            length = size / (dot(direction, curved) + _TINY)
            steps += length * direction
            residual -= length * curved
        return steps
