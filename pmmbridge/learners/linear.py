"""Weighted least squares, or logistic regression for a probability."""

from dataclasses import dataclass

from pmmbridge.algebra import expit, least_squares, logistic
from pmmbridge.arrays import Floats, standardiser
from pmmbridge.tuning.protocol import Learner, Model, Params, Rows


@dataclass(frozen=True, eq=False)
class LinearModel(Model):
    centre: Floats
    level: float
    slopes: Floats
    logit: bool = False
    notes: tuple[str, ...] = ()

    unpenalised = True

    def predict(self, x: Floats) -> Floats:
        linear = self.level + (x - self.centre) @ self.slopes
        return expit(linear) if self.logit else linear

    def basis(self, x: Floats) -> Floats:
        return x[:, self.slopes != 0]


class Linear(Learner):
    needs_full_rank = True

    def fit(self, rows: Rows, params: Params, seed: int) -> Model:
        return fit_linear(rows, self.probability)


def fit_linear(rows: Rows, probability: bool) -> LinearModel:
    if not probability:
        return LinearModel(*least_squares(rows.x, rows.y, rows.w))
    centre, spread = standardiser(rows.x, rows.w)
    coefficients = logistic((rows.x - centre) / spread, rows.y, rows.w)
    return LinearModel(centre, coefficients[0], coefficients[1:] / spread, logit=True)
