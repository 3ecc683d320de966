"""Ridge regression, on principal components: the penalty does not change under rotation."""

from collections.abc import Iterator, Sequence

import numpy as np
from scipy.sparse.linalg import LinearOperator, cg

from pmmbridge.arrays import Floats
from pmmbridge.learners.linear import LinearModel
from pmmbridge.learners.penalised.learner import Penalised
from pmmbridge.learners.penalised.losses import Loss, Squares
from pmmbridge.rstats.random import MersenneTwister
from pmmbridge.tuning.protocol import Params, Rows


class Ridge(Penalised):
    """The mean loss plus `penalty` times the sum of the squared standardised slopes."""

    def candidates(self, rows: Rows, random: MersenneTwister) -> list[Params]:
        least = -3 if rows.x.shape[1] > len(rows) else -6
        return [{"penalty": 10 ** (power / 4)} for power in range(4 * least, 4 * 3 + 1)]

    def models(self, loss: Loss, penalties: Sequence[float]) -> Iterator[LinearModel]:
        columns = loss.design[1:]
        wide = columns.shape[0] > columns.shape[1]
        squares, vectors = np.linalg.eigh(columns.T @ columns if wide else columns @ columns.T)
        kept = squares > 1e-13 * squares[-1]
        squares, vectors = squares[kept], vectors[:, kept].T
        if wide:
            components = vectors * np.sqrt(squares)[:, None]
        else:
            components = vectors @ columns
        design = np.vstack([loss.design[0], components])
        rotated = np.append(loss.start[0], np.zeros(len(squares)))

        for penalty in penalties:
            if isinstance(loss, Squares):
                rotated[1:] = components @ loss.target / (squares + 2 * penalty)
            else:
                rotated = _newton(loss, design, 2 * penalty, rotated)
            slopes = (
                columns @ (rotated[1:] / squares @ components) if wide else rotated[1:] @ vectors
            )
            yield loss.model(np.append(rotated[0], slopes), shrunk=True)


def _newton(loss: Loss, design: Floats, ridge: float, coefficients: Floats) -> Floats:
    ridges = np.append(0, np.full(len(design) - 1, ridge))
    squared = design * design

    def objective(trial: Floats) -> float:
        return loss.value(trial @ design) + float(ridges @ trial**2) / 2

    for _ in range(100):
        first, second = loss.derivatives(coefficients @ design)
        gradient = design @ first + ridges * coefficients
        step = _solve(design, second, ridges, squared @ second + ridges, gradient)
        if gradient @ step < 1e-12:
            return coefficients - step
        current = objective(coefficients)
        while objective(coefficients - step) > current:
            step /= 2
        coefficients = coefficients - step
    return coefficients


def _solve(
    design: Floats, second: Floats, ridges: Floats, diagonal: Floats, gradient: Floats
) -> Floats:
    """The components leave the Hessian nearly diagonal, so conjugate gradients need few steps."""
    shape = (len(design), len(design))
    hessian = LinearOperator(
        shape, lambda v: design @ (second * (v @ design)) + ridges * v, dtype=float
    )
    scaling = LinearOperator(shape, lambda v: v / diagonal, dtype=float)
    return cg(hessian, gradient, rtol=1e-2, M=scaling)[0]
