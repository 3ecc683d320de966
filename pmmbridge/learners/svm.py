"""Support vector regression with a radial kernel, equal to R's kernlab."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np
from scipy.spatial.distance import cdist
from sklearn import config_context
from sklearn.svm import SVR

from pmmbridge.arrays import Floats
from pmmbridge.errors import PmmError
from pmmbridge.learners.scaling import Scaling
from pmmbridge.rstats.random import MersenneTwister
from pmmbridge.rstats.sums import centre_and_scale
from pmmbridge.tuning.folds import rmse
from pmmbridge.tuning.grids import between, latin_hypercube, power
from pmmbridge.tuning.protocol import Learner, Model, Params, Rows

MOST_ROWS = 30_000
_KERNEL_CELLS = 4_000_000
# The solver asks for a seed that it never uses; without this it would draw from NumPy's own stream.
_UNUSED_SEEDS = np.random.RandomState(0)
_AXES = {"cost": power(2, -10, 5), "rbf_sigma": power(10, -10, 0), "margin": between(0, 0.2)}


@dataclass(frozen=True, eq=False)
class SvmModel(Model):
    machine: SVR
    scaling: Scaling

    def predict(self, x: Floats) -> Floats:
        return self.scaling.restore(self.machine.predict(self.scaling.x(x)))


@dataclass(frozen=True, kw_only=True)
class Svm(Learner):
    scale_all_or_none: bool = False
    """kernlab's rule: if a predictor is constant in the training rows, nothing is scaled."""

    tuning_rows = 1_500

    def check_size(self, rows: int, predictors: int) -> None:
        if rows > MOST_ROWS:
            raise PmmError(
                f"The exact SVM takes time that grows with the square of the rows, and {rows:,} "
                f"respondents is past its limit of {MOST_ROWS:,}. Use 'auto' or 'gam'."
            )

    def candidates(self, rows: Rows, random: MersenneTwister) -> list[Params]:
        return latin_hypercube(_AXES, MersenneTwister(random.seed))  # the R code seeds afresh

    def fit(self, rows: Rows, params: Params, seed: int) -> SvmModel:
        scaling = self._scaling(rows)
        machine = _solve("rbf", scaling.x(rows.x), scaling.y(rows.y), rows.w, params)
        return SvmModel(machine, scaling)

    def predict_grid(
        self, rows: Rows, x: Floats, candidates: Sequence[Params], seeds: Sequence[int]
    ) -> Floats:
        """The solver spends most of its time on the kernel, which is quicker to compute whole."""
        if len(rows) * (len(rows) + len(x)) > _KERNEL_CELLS:
            return super().predict_grid(rows, x, candidates, seeds)
        scaling, count = self._scaling(rows), len(rows)
        z, y = scaling.x(np.vstack([rows.x, x])), scaling.y(rows.y)
        squares = cdist(z, z[:count], "sqeuclidean")
        predictions = []
        for params in candidates:
            kernel = -params["rbf_sigma"] * squares
            np.exp(kernel, out=kernel)
            machine = _solve(_as_given, kernel[:count], y, rows.w, params)
            terms = kernel[count:, machine.support_] * machine.dual_coef_
            predictions.append(terms.sum(axis=1) + machine.intercept_)
        return scaling.restore(np.array(predictions))

    def error_floors(self, rows: Rows, test: Rows, candidates: Sequence[Params]) -> Floats:
        """A small cost or a wide kernel leaves the fit nearly flat.

        The fit is a constant plus a sum of b_i K(x_i, x), where the b_i add to 0 and |b_i| is at
        most cost * w_i. As |phi(x) - phi(0)| is at most |x| sqrt(2 sigma) in the kernel's space,
        it stays within 2 sigma cost |x| sum(w_i |x_i|) of its value at 0.
        """
        scaling = self._scaling(rows)
        lengths, test_lengths = (np.linalg.norm(scaling.x(r.x), axis=1) for r in (rows, test))
        reach = 2 * (rows.w @ lengths) * np.sqrt(np.average(test_lengths**2, weights=test.w))
        strengths = np.array([params["cost"] * params["rbf_sigma"] for params in candidates])
        flat_error = rmse(float(np.average(test.y, weights=test.w)), test)
        return np.maximum(flat_error - (strengths * reach + 1e-6) * scaling.spread[-1], 0)

    def _scaling(self, rows: Rows) -> Scaling:
        table = np.column_stack([rows.x, rows.y])
        constant = (table == table[0]).all(axis=0)
        if self.scale_all_or_none and constant[:-1].any():
            return Scaling(np.zeros(len(constant)), np.ones(len(constant)))
        centre, scale = centre_and_scale(table)
        return Scaling(centre, np.where(constant, 1.0, scale))


def _as_given(kernel: Floats, _: Floats) -> Floats:
    """Equal to "precomputed", whose checks of the input would hold up the other threads."""
    return kernel


def _solve(kernel: str | Callable, x: Floats, y: Floats, w: Floats, params: Params) -> SVR:
    machine = SVR(
        kernel=kernel, C=params["cost"], gamma=params["rbf_sigma"], epsilon=params["margin"]
    )
    machine.random_state = _UNUSED_SEEDS
    with config_context(assume_finite=True, skip_parameter_validation=True):
        machine.fit(x, y, sample_weight=w)
    machine.random_state = None
    return machine
