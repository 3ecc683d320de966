"""Smoothing parameters by generalised cross-validation (Wood 2004).

The score has several local minima, so the start, the steps and the stopping rule are mgcv's:
another optimiser would often settle on another fit.
"""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from scipy.linalg.lapack import dgeqrf, dgesdd, dpstrf, dtpqrt, dtrtri

from pmmbridge.arrays import Floats

Penalty = tuple[slice, Floats]
"""A term's columns, and its penalty matrix."""

_EPS = float(np.finfo(float).eps)
_TOLERANCE = 1e-7


@dataclass(frozen=True, eq=False)
class _Fit:
    """A fit, in coordinates where the penalised normal matrix is the identity."""

    log_smoothing: Floats
    gcv: float
    rss: float
    residual_df: float
    design: Floats
    solution: Floats
    to_coefficients: Floats


class _Problem:
    def __init__(self, table: Floats, penalties: Sequence[Penalty]) -> None:
        self.rows, self.penalties = len(table), penalties
        width = table.shape[1] - 1
        packed = dgeqrf(table, lwork=64 * (width + 1), overwrite_a=True)[0]
        triangle = np.triu(np.ascontiguousarray(packed[: width + 1]))
        self.triangle, self.y = triangle[:width, :width], triangle[:width, width]
        self.upper = np.triu(np.ones((width, width)))
        self.unexplained = float((triangle[width:, width] ** 2).sum())

    def fit(self, log_smoothing: Floats) -> _Fit:
        width = self.triangle.shape[1]
        total = np.zeros((width, width))
        for weight, (columns, penalty) in zip(np.exp(log_smoothing), self.penalties, strict=True):
            total[columns, columns] = weight * penalty
        factor, pivots, rank, _ = dpstrf(total)
        root = np.zeros((rank, width), order="F")
        root[:, pivots - 1] = factor[:rank] * self.upper[:rank]
        design, back = self._whitened(root)
        solution = self.y @ design
        residuals = self.y - design @ solution
        rss = self.unexplained + residuals @ residuals
        residual_df = max(self.rows - float(np.vdot(design, design)), _EPS)
        gcv = self.rows * rss / residual_df**2
        return _Fit(log_smoothing, gcv, rss, residual_df, design, solution, back)

    def _whitened(self, root: Floats) -> tuple[Floats, Floats]:
        """The design in the coordinates of a `_Fit`, and the way back from them."""
        inverse, singular = dtrtri(dtpqrt(0, min(8, len(self.y)), self.triangle, root)[0])
        # These norms bound the condition number. Most fits are far from losing a direction, and a
        # triangle then serves as well as the much slower singular value decomposition.
        size = np.vdot(self.triangle, self.triangle) + np.vdot(root, root)
        if not singular and size * np.vdot(inverse, inverse) < 1 / _EPS:
            return self.triangle @ inverse, inverse
        left, values, right, _ = dgesdd(np.vstack([self.triangle, root]), full_matrices=False)
        kept = int((values >= values[0] * _EPS**0.5).sum())
        return left[: len(self.y), :kept], right[:kept].T / values[:kept]

    def derivatives(self, fit: _Fit) -> tuple[Floats, Floats]:
        """The exact gradient and Hessian of the score in the log smoothing parameters."""
        back, gram = fit.to_coefficients, fit.design.T @ fit.design
        pulls = np.array([back[cols].T @ penalty @ back[cols] for cols, penalty in self.penalties])
        pulls *= np.exp(fit.log_smoothing)[:, None, None]
        moves, slack = pulls @ fit.solution, fit.solution - gram @ fit.solution

        rss_1 = 2 * moves @ slack
        cross = moves @ (pulls @ slack).T
        rss_2 = 2 * (moves @ gram @ moves.T - cross - cross.T) + np.diag(rss_1)
        pulled = pulls @ gram
        df_1 = np.trace(pulled, axis1=1, axis2=2)
        df_2 = np.diag(df_1) - 2 * pulls.reshape(len(pulls), -1) @ pulled.reshape(len(pulls), -1).T

        scale, rss, df = self.rows / fit.residual_df**2, fit.rss, fit.residual_df
        mixed = np.outer(rss_1, df_1)
        curvature = 6 * rss * np.outer(df_1, df_1) / df**2 - 2 * (mixed + mixed.T + rss * df_2) / df
        return scale * (rss_1 - 2 * rss * df_1 / df), scale * (rss_2 + curvature)

    def start(self) -> Floats:
        """Log smoothing parameters that leave each term about 40% of its freedom."""
        sizes = (self.triangle**2).sum(axis=0)
        data, pull, smoothing = [], [], []
        for columns, penalty in self.penalties:
            penalised = penalty.diagonal() > _EPS**0.8 * np.abs(penalty).max()
            data.append(sizes[columns][penalised])
            smoothing.append(data[-1].mean() / penalty.diagonal()[penalised].mean())
            pull.append(smoothing[-1] * penalty.diagonal()[penalised])
        ratios, factor = np.concatenate(pull) / np.concatenate(data), 1.0
        while np.mean(1 / (1 + factor * ratios)) > 0.4:
            factor *= 10
        while np.mean(1 / (1 + factor * ratios)) < 0.4:
            factor /= 10
        return np.log(factor * np.array(smoothing))


def fit_by_gcv(table: Floats, penalties: Sequence[Penalty]) -> Floats:
    """The coefficients of the last column of `table` on the others. It is overwritten."""
    problem = _Problem(table, penalties)
    fit = problem.fit(problem.start())
    gradient, hessian = problem.derivatives(fit)
    for steps in range(1, 400):
        better = _descend(problem, fit, gradient, hessian)
        if better is None:
            break
        settled = (
            steps >= 3
            and fit.gcv - better.gcv <= _TOLERANCE * (1 + better.gcv)
            and np.linalg.norm(gradient) <= _TOLERANCE ** (1 / 3) * (1 + better.gcv)
        )
        fit = better
        gradient, hessian = problem.derivatives(fit)
        if settled:
            break

    # The score flattens where a term tends to a straight line, so stride on along each axis.
    for stride in np.diag(np.where(gradient < 0, 2.0, -2.0)):
        for _ in range(5):
            trial = problem.fit(fit.log_smoothing + stride)
            if not trial.gcv < fit.gcv:
                break
            fit = trial
    return fit.to_coefficients @ fit.solution


def _descend(problem: _Problem, fit: _Fit, gradient: Floats, hessian: Floats) -> _Fit | None:
    """The first fit with a lower score along Newton's direction, then the steepest one."""
    if not gradient.any():
        return None
    values, vectors = np.linalg.eigh(hessian)
    steps = []
    if values[0] > 0:
        newton = -vectors @ (gradient @ vectors / values)
        newton /= max(np.abs(newton).max() / 5, 1)
        steps = [newton, newton / 2, newton / 4]
    steepest = -gradient / np.abs(gradient).max()
    steps += [steepest / 2**halvings for halvings in range(14 - len(steps))]
    trials = (problem.fit(fit.log_smoothing + step) for step in steps)
    return next((trial for trial in trials if trial.gcv < fit.gcv), None)
