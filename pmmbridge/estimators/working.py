"""The error of a fitted score, to first order."""

from dataclasses import dataclass

import numpy as np

from pmmbridge.arrays import Floats, standardiser


@dataclass(frozen=True, eq=False)
class WorkingModel:
    """Weighted least squares on an intercept and a basis, standing in for the learner."""

    design: Floats
    spread: Floats
    w: Floats
    inverse: Floats

    @classmethod
    def on(cls, basis: Floats, w: Floats) -> "WorkingModel":
        """`w` is 0 for the rows that did not train."""
        centre, spread = standardiser(basis[w > 0], w[w > 0])
        design = np.column_stack([np.ones(len(w)), (basis - centre) / spread])
        scaled = design[w > 0] * np.sqrt(w[w > 0])[:, None]
        return cls(design, spread, w, np.linalg.pinv(scaled.T @ scaled, 1e-9, hermitian=True))

    def projection(self, amounts: Floats) -> Floats:
        """The fitted values of `amounts / w`."""
        return self.design @ (self.inverse @ (self.design.T @ amounts))

    def leverage(self, amounts: Floats) -> Floats:
        """How the total of `amounts * score` moves with each training row's y."""
        return self.w[:, None] * self.projection(amounts)

    def slopes(self, values: Floats) -> Floats:
        """Of each column of `values`, on each column of the basis."""
        return (self.inverse @ (self.design.T @ (self.w[:, None] * values)))[1:] / self.spread[
            :, None
        ]
