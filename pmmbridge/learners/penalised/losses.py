"""The mean weighted loss of a linear or logistic fit on standardised columns."""

from abc import ABC, abstractmethod

import numpy as np
from scipy.linalg import lapack

from pmmbridge.algebra import expit
from pmmbridge.arrays import Floats, Ints, standardiser
from pmmbridge.learners.linear import LinearModel, logistic
from pmmbridge.tuning.protocol import Rows

COLLINEAR = 1e-11
"""A column is redundant once others leave less than this share of its variance."""


class Loss(ABC):
    """A function of the linear predictor, `coefficients @ design`, with the intercept first."""

    design: Floats
    """One row for each coefficient, so that a selection of them is contiguous."""
    start: Floats
    """The best coefficients with no slopes."""
    level = 0.0
    unit = 1.0
    """The solvers see (y - level) / unit, so one tolerance serves every scale."""

    def __init__(self, rows: Rows) -> None:
        self.rows, self.share = rows, rows.w / rows.w.sum()
        self.centre, self.spread = standardiser(rows.x, rows.w)
        self.design = np.ones((rows.x.shape[1] + 1, len(rows)))
        np.subtract(rows.x.T, self.centre[:, None], out=self.design[1:])
        self.design[1:] /= self.spread[:, None]
        self.start = np.zeros(len(self.design))

    @abstractmethod
    def value(self, linear: Floats) -> Floats:
        """Here and in `derivatives`, `linear` may hold several fits, one in each row."""

    @abstractmethod
    def derivatives(self, linear: Floats) -> tuple[Floats, Floats]:
        """The first and second, in each element of the linear predictor."""

    @abstractmethod
    def refit(self, selected: Ints) -> Floats:
        """The unpenalised coefficients on these rows of the design, of which 0 is the first."""

    @property
    @abstractmethod
    def most_selected(self) -> int:
        """How many predictors the rows can support."""

    @property
    def batch(self) -> int:
        """How many fits to work on at once: it saves calls, which count only on small designs."""
        return max(250_000 // self.design.size, 1)

    def model(self, coefficients: Floats) -> LinearModel:
        level, slopes = self.level + coefficients[0] * self.unit, coefficients[1:] * self.unit
        return LinearModel(
            self.centre, level, slopes / self.spread, logit=isinstance(self, Deviance)
        )


class Squares(Loss):
    """Half the mean squared error."""

    def __init__(self, rows: Rows) -> None:
        super().__init__(rows)
        self.level, self.unit = (float(part[0]) for part in standardiser(rows.y[:, None], rows.w))
        self.design *= np.sqrt(self.share)
        self.target = np.sqrt(self.share) * (rows.y - self.level) / self.unit
        if len(rows) > 2 * len(self.design):
            # Only the cross-products matter, and a square table has the same ones.
            table = np.vstack([self.design, self.target])
            values, vectors = np.linalg.eigh(table @ table.T)
            vectors[~table.any(axis=1)] = 0  # a constant column stays exactly zero
            table = vectors * np.sqrt(np.maximum(values, 0))
            self.design, self.target = table[:-1], table[-1]
        self._ones = np.ones(len(self.target))

    def value(self, linear: Floats) -> Floats:
        residual = linear - self.target
        return np.vecdot(residual, residual) / 2

    def derivatives(self, linear: Floats) -> tuple[Floats, Floats]:
        return linear - self.target, self._ones

    def refit(self, selected: Ints) -> Floats:
        design = self.design[selected]
        factor, kept = _independent(design)
        coefficients = np.zeros(len(self.design))
        coefficients[selected[kept]] = lapack.dpotrs(factor, (design @ self.target)[kept])[0]
        return coefficients

    @property
    def most_selected(self) -> int:
        rows, predictors = self.rows.x.shape
        return predictors if predictors < rows - 1 else max(rows // 2, 1)


class Deviance(Loss):
    """Minus the mean log likelihood of a 0/1 outcome that takes both values."""

    def __init__(self, rows: Rows) -> None:
        super().__init__(rows)
        self.start[0] = np.log((self.share @ rows.y) / (self.share @ (1 - rows.y)))

    def value(self, linear: Floats) -> Floats:
        softplus = np.maximum(linear, 0) + np.log1p(np.exp(-np.abs(linear)))
        return (softplus - self.rows.y * linear) @ self.share

    def derivatives(self, linear: Floats) -> tuple[Floats, Floats]:
        p = expit(linear)
        return self.share * (p - self.rows.y), self.share * p * (1 - p)

    def refit(self, selected: Ints) -> Floats:
        _, kept = _independent(self.design[selected] * np.sqrt(self.share))
        selected = selected[np.sort(kept)]
        coefficients = np.zeros(len(self.design))
        coefficients[selected] = logistic(self.design[selected[1:]].T, self.rows.y, self.rows.w)
        return coefficients

    @property
    def most_selected(self) -> int:
        """Half the rarer class: not far beyond, noise alone separates the classes."""
        return max(int(min(self.rows.y.sum(), (1 - self.rows.y).sum())) // 2, 1)


def loss_for(rows: Rows, probability: bool) -> Loss:
    """A constant y has no logistic fit, and least squares returns that constant."""
    return Deviance(rows) if probability and np.ptp(rows.y) else Squares(rows)


def _independent(design: Floats) -> tuple[Floats, Ints]:
    """The Cholesky factor of the cross-products of the rows that are not redundant; those rows."""
    factor, order, rank, _ = lapack.dpstrf(design @ design.T, tol=COLLINEAR)
    return factor[:rank, :rank], order[:rank] - 1
