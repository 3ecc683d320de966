"""An additive model of penalised B-splines, by the pygam package."""

import io
import warnings
from contextlib import redirect_stdout
from dataclasses import dataclass, field
from threading import Lock
from typing import Any

import numpy as np

from pmmbridge.algebra import expit
from pmmbridge.arrays import Floats
from pmmbridge.errors import PmmError, import_extra
from pmmbridge.learners.scaling import Scaling
from pmmbridge.tuning.protocol import Constant, Learner, Model, Params, Rows

pygam: Any = import_extra("pygam", "pygam", "The learner 'pygam'")

SPLINES = 20
MOST_OPERATIONS = 2e10
_SMOOTHINGS = np.logspace(3, -3, 11)
# pygam prints and warns about trial fits that it discards, and silencing that is not thread-safe.
_silencing = Lock()


@dataclass(frozen=True, eq=False)
class PyGamModel(Model):
    gam: Any
    scaling: Scaling
    chosen: Params = field(default_factory=dict)

    def predict(self, x: Floats) -> Floats:
        linear = self.gam.terms.build_columns(self.scaling.x(x)) @ self.gam.coef_
        if isinstance(self.gam, pygam.LogisticGAM):
            return expit(linear)
        return self.scaling.restore(linear)


class PyGam(Learner):
    def check_size(self, rows: int, predictors: int) -> None:
        width = _most_splines(rows, predictors) * predictors
        if not width or (rows + 10 * width) * width**2 > MOST_OPERATIONS:
            raise PmmError(
                f"{rows:,} respondents by {predictors:,} predictors is past the limit of 'pygam'. "
                "Use 'auto', or fewer predictors."
            )

    def fit(self, rows: Rows, params: Params, seed: int) -> Model:
        """One smoothing parameter serves every term, chosen by pygam's own grid search."""
        distinct = [len(np.unique(column)) for column in rows.x.T]
        if not np.ptp(rows.y) or max(distinct) == 1:
            return Constant(float(np.average(rows.y, weights=rows.w)))
        sizes = np.minimum(distinct, _most_splines(*rows.x.shape)).tolist()
        terms = [
            pygam.s(place, n_splines=size) if size > 3 else pygam.l(place)
            for place, size in enumerate(sizes)
            if distinct[place] > 1
        ]
        kind = pygam.LogisticGAM if self.probability else pygam.LinearGAM
        gam = kind(pygam.terms.TermList(*terms))
        scaling = Scaling.of(rows)
        x, y = scaling.x(rows.x), rows.y if self.probability else scaling.y(rows.y)
        with _silencing, redirect_stdout(io.StringIO()), warnings.catch_warnings(action="ignore"):
            if params:
                gam.set_params(lam=params["lam"]).fit(x, y, rows.w)
            else:
                gam.gridsearch(x, y, rows.w, progress=False, lam=_SMOOTHINGS)
        if not hasattr(gam, "statistics_"):
            raise PmmError("pygam could not fit these data with any smoothing. Use 'gam'.")
        return PyGamModel(gam, scaling, {"lam": float(gam.terms[0].lam[0])})


def _most_splines(rows: int, predictors: int) -> int:
    """pygam truncates its solution unless the rows outnumber the coefficients."""
    return min(SPLINES, rows // (2 * predictors))
