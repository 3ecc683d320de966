"""Sparse fits from the largest penalty down, by Newton steps on the selected columns.

Each penalty is piecewise quadratic, so once the selection is right, one step is exact for least
squares. That needs a few matrix operations for each penalty, and no compiled coordinate descent.
The lasso needs them only for each selection: it leaps over the penalties that share one.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np
from scipy.linalg import lapack

from pmmbridge.arrays import Bools, Floats, Ints
from pmmbridge.learners.penalised.losses import Loss

STEP = 10 ** (1 / 25)
"""The ratio of each penalty on a path to the next."""
TOLERANCE = 1e-8
_MOST_STEPS = 500
_DAMPING = 1e-12  # for collinear columns
_LEAP_STEPS = 10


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


def with_intercept(coefficients: Floats) -> Ints:
    """The places of the intercept and of the slopes that are not zero."""
    return np.concatenate([[0], coefficients[1:].nonzero()[0] + 1])


def path(loss: Loss, strengths: Sequence[float], knee: float, bend: float) -> Iterator[Floats]:
    """The coefficients at each of these falling strengths; `knee` is a multiple of the strength.

    A penalty that bends has many local minima. The one meant is reached by steps of `STEP` from
    the empty fit. Where the fit saturates, the path ends and its last fit serves from there on.
    """
    # Each strength ends a ladder of rungs, which starts just below the strength before it.
    above = np.minimum.accumulate([largest_penalty(loss), *strengths[:-1]])
    counts = np.ceil(np.log(np.maximum(above / strengths, 1)) / np.log(STEP) - 1e-6).astype(int)
    powers = np.repeat(counts.cumsum() - 1, counts) - np.arange(counts.sum())
    rungs = np.repeat(strengths, counts) * STEP**powers / loss.unit
    fits, coefficients = _Solver(loss).descend(rungs, knee, bend), loss.start
    for count in counts.tolist():
        for _ in range(count):
            coefficients = next(fits, coefficients)
        yield coefficients


class _Solver:
    def __init__(self, loss: Loss) -> None:
        self.loss, self.coefficients = loss, loss.start.copy()
        self._most = loss.most_selected
        self._move_to(loss.start @ loss.design)

    def descend(self, rungs: Floats, knee: float, bend: float) -> Iterator[Floats]:
        """The fit at each rung until one saturates, which serves only after an empty fit."""
        # Only a convex penalty has one minimum however it is reached, and a selection lasts for
        # several rungs only if they outnumber the columns.
        reach = self.loss.batch if not bend and len(rungs) > len(self.coefficients) else 1
        while len(rungs):
            if reach > 1 and (fits := self._leap(rungs[:reach, None])):
                yield from fits
                rungs = rungs[len(fits) :]
                continue
            was_empty = not self.coefficients[1:].any()
            saturated = not self._minimise(Penalty(rungs[0], knee * rungs[0], bend))
            if was_empty or not saturated:
                yield self.coefficients.copy()
            if saturated:
                return
            rungs = rungs[1:]

    def _leap(self, strengths: Floats) -> list[Floats]:
        """The lasso's fits down a column of strengths, for as long as one set of signs serves.

        They take their steps together, with one Hessian. For least squares the first is exact.
        """
        design = self.loss.design
        signs, _ = _downhill(self.coefficients, self.gradient, strengths[0])
        free = with_intercept(signs)
        scaled = design[free] * np.sqrt(self.second)
        factor, failed = lapack.dpotrf(scaled @ scaled.T + _DAMPING * np.eye(len(free)))
        if failed or len(free) - 1 > self._most:
            return []
        fits = self.coefficients[None].repeat(len(strengths), axis=0)
        slopes = self.gradient + signs * strengths
        for _ in range(_LEAP_STEPS):
            fits[:, free] -= lapack.dpotrs(factor, slopes[:, free].T)[0].T
            gradients = self.loss.derivatives(fits @ design)[0] @ design.T
            sides, slopes = _downhill(fits, gradients, strengths)
            alike = _leading_rows(sides == signs)
            fits, slopes, strengths = fits[:alike], slopes[:alike], strengths[:alike]
            if (optimal := _leading_rows(np.abs(slopes) <= TOLERANCE)) == alike:
                break
        if optimal:
            self.coefficients = fits[optimal - 1].copy()
            self._move_to(self.coefficients @ design)
        return list(fits[:optimal])

    def _minimise(self, penalty: Penalty) -> bool:
        """Go downhill until the optimality conditions hold. False if the fit saturated."""
        for _ in range(_MOST_STEPS):
            pulls = penalty.slopes(np.abs(self.coefficients))
            signs, slopes = _downhill(self.coefficients, self.gradient, pulls)
            if np.abs(slopes).max() <= TOLERANCE:
                break
            free = with_intercept(signs)
            if not self._step(penalty, free, signs[free], slopes[free]):
                break
            if np.count_nonzero(self.coefficients[1:]) > 1.25 * self._most + 5:
                return False
        return bool(np.count_nonzero(self.coefficients[1:]) <= self._most)

    def _move_to(self, linear: Floats) -> None:
        first, self.second = self.loss.derivatives(linear)
        self.value, self.gradient = float(self.loss.value(linear)), self.loss.design @ first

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
            return float(self.loss.value(linear)) + penalty.total(np.abs(trial[1:])), trial, linear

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


def _downhill(coefficients: Floats, gradient: Floats, pulls: Floats) -> tuple[Floats, Floats]:
    """The side where each coefficient is or would go, and the objective's slope on that side.

    `pulls` are the penalty's slopes. Where they hold a coefficient at zero, both results are 0.
    """
    selected = coefficients != 0
    signs = np.sign(np.where(selected, coefficients, -gradient))
    signs[..., 0] = 0
    slopes = gradient + signs * pulls
    movable = selected | (signs * slopes < -TOLERANCE)
    movable[..., 0] = True
    return signs * movable, slopes * movable


def _leading_rows(holds: Bools) -> int:
    """How many rows come before the first with a false cell."""
    return len(holds) if holds.all() else int(holds.argmin()) // holds.shape[1]


def _direction(
    hessian: Floats, bends: Floats, slopes: Floats, entering: Floats
) -> tuple[Floats, bool]:
    """Newton's direction, and whether it allows for all the penalty's curvature.

    That curvature is scaled down until the objective is convex. An entering coefficient that
    would set out with the wrong sign stays at zero.
    """
    direction, moving, share = np.zeros(len(slopes)), np.arange(len(slopes)), 1.0
    damping = _DAMPING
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
