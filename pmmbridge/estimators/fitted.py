"""A variable's fitted scores, as the estimators see them."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from itertools import islice

import numpy as np

from pmmbridge.arrays import Floats, Ints, side_by_side
from pmmbridge.estimators.working import WorkingModel
from pmmbridge.learners import make_learner
from pmmbridge.pipeline import Fit, Scoring, score
from pmmbridge.sample import Sample

_ROWS_FOR_EACH_COLUMN = 10
_STIFF = 0.95
_KNOTS, _MOST_SPLINES = (0.15, 0.5, 0.85), 6


def kinks(values: Floats, among: Floats) -> Floats:
    """The columns of a coarse linear spline, with its knots at quantiles of `among`."""
    return np.abs(values[:, None] - np.quantile(among, _KNOTS))


@dataclass(frozen=True, eq=False)
class Fitted:
    """One column of `outcomes`, and of each table of scores, for each of `fits`."""

    outcomes: Floats
    """y as numbers (for a category, its indicators); 0 where unknown."""
    w: Floats
    """0 for the rows that did not train."""
    scores: Floats
    """Out of fold for the rows that trained."""
    in_sample: Floats
    fits: Sequence[Fit]
    blocks: Sequence[Floats]
    """The predictors' columns, kept apart so that the targets of one job can share them."""
    regressors: Floats | None = None
    """Further columns for the working model: those of an analysis."""
    _borrowed: dict[int, Fit] = field(default_factory=dict)
    """The default learner's fits, made on first use. Copies share them."""

    @property
    def x(self) -> Floats:
        return side_by_side(self.blocks, len(self.scores))

    @property
    def has_basis(self) -> bool:
        row = np.concatenate([np.empty(0), *(block[0] for block in self.blocks)])
        return self.fits[0].basis(row[None]) is not None

    @cached_property
    def error(self) -> float:
        """The out-of-fold RMSE."""
        return self._error(self.scores)

    @property
    def for_matching(self) -> Floats:
        """Out-of-fold scores, unless the fit is too stiff to have remembered any donor's y.

        In that case leaving folds out only adds noise, which pulls matches to the donors' mean. The
        same goes for least squares, whose residuals do not lean on its own scores.
        """
        plain = all(fit.model.unpenalised and not fit.probability for fit in self.fits)
        stiff = plain or self._error(self.in_sample) >= _STIFF * self.error
        return self.in_sample if stiff else self.scores

    def _error(self, scores: Floats) -> float:
        return float(
            np.sqrt(np.average(((self.outcomes - scores) ** 2).mean(axis=1), weights=self.w))
        )

    @cached_property
    def centred_residuals(self) -> Floats:
        """Out of fold, with a weighted mean of 0; 0 for the rows that did not train."""
        residuals = (self.outcomes - self.scores)[:, 0]
        return (residuals - np.average(residuals, weights=self.w)) * (self.w > 0)

    @property
    def misses(self) -> Floats:
        """Residuals that show a bias: a fit with no basis may have remembered its own rows."""
        return self.outcomes - (self.in_sample if self.has_basis else self.scores)

    def basis(self, dimension: int) -> Floats:
        """The learner's own or, failing that, its score and the default learner's basis."""
        x = self.x
        basis = self.fits[dimension].basis(x)
        if basis is not None:
            return basis
        if dimension not in self._borrowed:
            sample = Sample(x, self.outcomes[:, dimension], self.w > 0, self.w)
            self._borrowed[dimension] = score(sample, Scoring(make_learner("auto"), seed=1)).fit
        basis = self._borrowed[dimension].basis(x)
        assert basis is not None
        return np.column_stack([basis, self.scores[:, dimension]])

    def widened(self, regressors: Floats) -> "Fitted":
        """With a working model fit for slopes, which feel every bend in the score.

        It gains the regressors, and a coarse spline in the predictors closest to the score.
        """
        x, trained = self.x, self.w > 0
        room = min(trained.sum() // (_ROWS_FOR_EACH_COLUMN * len(_KNOTS)), _MOST_SPLINES)
        ranked = (x[:, place] for place in self._by_closeness(x, self.in_sample[:, 0]))
        curved = islice(
            (v for v in ranked if len(np.unique(v[trained][:1000])) > len(_KNOTS)), room
        )
        splines = [kinks(v, v[trained]) for v in curved]
        return replace(self, regressors=np.column_stack([regressors, *splines]))

    @staticmethod
    def _by_closeness(x: Floats, values: Floats) -> Ints:
        z = x - x.mean(axis=0)
        return np.argsort(
            -np.abs((values - values.mean()) @ z) / (np.linalg.norm(z, axis=0) + 1e-300)
        )

    def spans(self, groups: Ints) -> bool:
        """Whether the fit is least squares with a free mean for each group."""
        if not self.has_basis:
            return False
        rows, probe = self.w > 0, np.cos(groups)[:, None]  # any function of the groups would do
        fits = (
            self.working_model(k).projection(self.w[:, None] * probe) for k in range(len(self.fits))
        )
        return all(np.allclose(fit[rows], probe[rows], atol=1e-6) for fit in fits)

    def working_model(self, dimension: int) -> WorkingModel:
        if dimension not in self._working_models:
            basis = self.basis(dimension)
            if self.regressors is not None:
                basis = np.column_stack([basis, self.regressors])
            self._working_models[dimension] = WorkingModel.on(basis, self.w)
        return self._working_models[dimension]

    @cached_property
    def _working_models(self) -> dict[int, WorkingModel]:
        return {}
