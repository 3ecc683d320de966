"""Sparse fits from the largest penalty down, by Newton steps on the selected columns.

Each penalty is piecewise quadratic, so once the selection is right, one step is exact for least
squares. That needs a few matrix operations for each penalty, and no compiled coordinate descent.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np
from scipy.linalg import lapack

from pmmbridge.arrays import Floats, Ints
from pmmbridge.learners.penalised.losses import Loss

STEP = 10 ** (1 / 25)
"""The ratio of each penalty on a path to the next."""
TOLERANCE = 1e-8
_MOST_STEPS = 500


@dataclass(frozen=True)
class Penalty:
    """A function of |coefficient| with the slope `strength` up to `knee`, then falling to 0."""

    strength: float
    knee: float
    bend: float
    """How fast the slope falls."""

    def total(self, sizes: Floats) -> float:
        if not self.bend:
            return self.strength * float(sizes.sum())
        sizes = np.minimum(sizes, self.knee + self.strength / self.bend)
        beyond = np.maximum(sizes - self.knee, 0)
        return float(self.strength * sizes.sum() - self.bend / 2 * (beyond @ beyond))

    def slopes(self, sizes: Floats) -> Floats:
        return np.maximum(self.strength - self.bend * np.maximum(sizes - self.knee, 0), 0)


def largest_penalty(loss: Loss) -> float:
    """The least penalty at which nothing is selected, in the units of y."""
    first, _ = loss.derivatives(loss.start @ loss.design)
    return float(np.abs(loss.design[1:] @ first).max()) * loss.unit


def path(loss: Loss, strengths: Sequence[float], knee: float, bend: float) -> Iterator[Floats]:
    """The coefficients at each of these falling strengths; `knee` is a multiple of the strength.

    A penalty that bends has many local minima. The one meant is reached by steps of `STEP` from
    the empty fit. Where the fit saturates, the path ends and its last fit serves from there on.
    """
    solver = _Solver(loss)
    coefficients, above, ended = loss.start, largest_penalty(loss), False
    for strength in strengths:
        count = np.ceil(np.log(above / strength) / np.log(STEP) - 1e-6) if above > strength else 0
        for rung in strength * STEP ** np.arange(count)[::-1] / loss.unit:
            if not ended:
                ended = not solver.minimise(Penalty(rung, knee * rung, bend))
                if not ended or not coefficients[1:].any():
                    coefficients = solver.coefficients.copy()
        above = min(above, strength)
        yield coefficients


class _Solver:
    def __init__(self, loss: Loss) -> None:
        self.loss, self.coefficients = loss, loss.start.copy()
        self._most = loss.most_selected
        self._move_to(loss.start @ loss.design)

    def minimise(self, penalty: Penalty) -> bool:
        """Go downhill until the optimality conditions hold. False if the fit saturated."""
        for _ in range(_MOST_STEPS):
            # The objective's slope in each coefficient, on the side where it is or would go.
            sizes = np.abs(self.coefficients)
            signs = np.sign(np.where(sizes > 0, self.coefficients, -self.gradient))
            signs[0] = 0
            slopes = self.gradient + signs * penalty.slopes(sizes)
            movable = (sizes > 0) | (signs * slopes < -TOLERANCE)
            movable[0] = True
            free = np.flatnonzero(movable)
            if np.abs(slopes[free]).max() <= TOLERANCE:
                break
            if not self._step(penalty, free, signs[free], slopes[free]):
                break
            if np.count_nonzero(self.coefficients[1:]) > 1.25 * self._most + 5:
                return False
        return bool(np.count_nonzero(self.coefficients[1:]) <= self._most)

    def _move_to(self, linear: Floats) -> None:
        first, self.second = self.loss.derivatives(linear)
        self.value, self.gradient = self.loss.value(linear), self.loss.design @ first

    def _step(self, penalty: Penalty, free: Ints, signs: Floats, slopes: Floats) -> bool:
        """Move along Newton's direction; a coefficient that would change sign stops at zero."""
        design, start = self.loss.design[free], self.coefficients[free]
        sizes = signs * start
        bent = (sizes > penalty.knee) & (penalty.slopes(sizes) > 0)
        scaled = design * np.sqrt(self.second)
        direction, exact = _direction(
            scaled @ scaled.T, penalty.bend * bent, slopes, np.where(start == 0, signs, 0)
        )
        shrinking = signs * direction < 0
        reach = np.divide(-start, direction, out=np.full(len(free), np.inf), where=shrinking)

        def at(length: float) -> tuple[float, Floats, Floats]:
            trial = np.where(reach <= length, 0, start + length * direction)
            linear = trial @ design
            return self.loss.value(linear) + penalty.total(np.abs(trial[1:])), trial, linear

        ceiling = self.value + penalty.total(sizes[1:]) + 1e-15
        length, first_zero = 1.0, reach.min()
        while (best := at(length))[0] > ceiling:
            if length < 1e-18:
                return False
            # Halve the step, but do not pass over the point where the first coefficient drops out.
            length = max(length / 2, first_zero) if length > first_zero else length / 2
        while not exact and (further := at(2 * length))[0] < best[0] - 1e-15:
            length, best = 2 * length, further
        self.coefficients[free] = best[1]
        self._move_to(best[2])
        return True


def _direction(
    hessian: Floats, bends: Floats, slopes: Floats, entering: Floats
) -> tuple[Floats, bool]:
    """Newton's direction, and whether it allows for all the penalty's curvature.

    That curvature is scaled down until the objective is convex. An entering coefficient that
    would set out with the wrong sign stays at zero.
    """
    direction, moving, share = np.zeros(len(slopes)), np.arange(len(slopes)), 1.0
    damping = 1e-12  # for collinear columns
    while True:
        system = hessian.copy() if len(moving) == len(hessian) else hessian[moving][:, moving]
        system.flat[:: len(moving) + 1] += damping - share * bends[moving]
        _, solution, failed = lapack.dposv(system.T, -slopes[moving], lower=1, overwrite_a=1)
        if failed:
            share, damping = (share / 2 if share > 0.1 else 0), damping * (1 if share else 100)
        elif (wrong := solution * entering[moving] < 0).any():
            moving = moving[~wrong]
        else:
            direction[moving] = solution
            return direction, share == 1
