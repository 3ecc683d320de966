"""The default learner: a stack of a linear trend and three ways to bend it.

Every member contains the trend, so a blend does not shrink the predictors' linear effects, on
which domain means and regressions rest. The cost is linear in the rows.
"""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from pmmbridge.algebra import expit, logistic
from pmmbridge.arrays import Floats, standardiser
from pmmbridge.learners.auto.kernel import fit_kernel
from pmmbridge.learners.auto.polynomial import fit_polynomial
from pmmbridge.learners.auto.trend import Trend, fit_trend
from pmmbridge.learners.boosting import Boosting
from pmmbridge.learners.stack import Members, StackModel, stack
from pmmbridge.tuning.protocol import Learner, Model, Params, Rows

MOST_ROWS_TO_BEND = 40_000


def _fit_boosting(rows: Rows, trend: Trend, seed: int) -> Model:
    trees = int(np.clip(np.sqrt(len(rows)), 25, 50))
    params = {"tree_depth": 3, "learn_rate": 0.25, "trees": trees, "mtry": rows.x.shape[1]}
    return Boosting(bins=32).fit(rows, params | {"min_n": max(5, len(rows) // 200)}, seed)


_BENDS = {"polynomial": fit_polynomial, "kernel": fit_kernel, "boosting": _fit_boosting}


@dataclass(frozen=True, eq=False)
class _Bent(Model):
    """The trend, and a model of its residuals on the most telling columns."""

    trend: Trend
    bend: Model

    def predict(self, x: Floats) -> Floats:
        return self.trend.predict(x) + self.bend.predict(self.trend.telling(x))

    def basis(self, x: Floats) -> Floats | None:
        return self.bend.basis(self.trend.telling(x))


class _Members(Members):
    names = ("linear", *_BENDS)

    def fit_each(self, rows: Rows, places: Sequence[int], seed: int) -> list[Model]:
        trend = fit_trend(rows)
        some = rows[np.arange(0, len(rows), -(-len(rows) // MOST_ROWS_TO_BEND))]
        residuals = Rows(trend.telling(some.x), some.y - trend.predict(some.x), some.w)
        return [
            _Bent(trend, _BENDS[self.names[place]](residuals, trend, seed)) if place else trend
            for place in places
        ]


@dataclass(frozen=True, eq=False)
class AutoModel(Model):
    blend: StackModel
    link: Floats | None
    """For a probability: the intercept and slope of a logistic curve through the blend."""
    members: Sequence[Params] = ()
    out_of_fold: Floats | None = None

    @property
    def unpenalised(self) -> bool:
        return self.link is None and all(isinstance(model, Trend) for model in self.blend.models)

    def predict(self, x: Floats) -> Floats:
        return _linked(self.blend.predict(x), self.link)

    def basis(self, x: Floats) -> Floats:
        """A working basis: the trend's columns, the polynomial's terms and each member's fit."""
        first = self.blend.models[0]
        bent = [model for model in self.blend.models if isinstance(model, _Bent)]
        columns = [(first.trend if isinstance(first, _Bent) else first).basis(x)]
        for model in bent:
            terms = model.basis(x)
            columns.append(model.predict(x)[:, None] if terms is None else terms)
        return np.column_stack(columns)  # type: ignore[arg-type]


class Auto(Learner):
    def fit(self, rows: Rows, params: Params, seed: int) -> AutoModel:
        blend = stack(_Members(), rows, seed, prefer_first=True)
        assert blend.out_of_fold is not None
        link = _logistic_link(blend.out_of_fold, rows) if self.probability else None
        return AutoModel(blend, link, blend.members, _linked(blend.out_of_fold, link))


def _logistic_link(scores: Floats, rows: Rows) -> Floats:
    centre, spread = standardiser(scores[:, None], rows.w)
    intercept, slope = logistic((scores[:, None] - centre) / spread, rows.y, rows.w, ridge=0.1)
    if slope <= 0:  # left-out predictions of pure noise slope the wrong way
        share = np.clip(np.average(rows.y, weights=rows.w), 1e-12, 1 - 1e-12)
        return np.array([np.log(share / (1 - share)), 0])
    return np.array([intercept - slope * centre[0] / spread[0], slope / spread[0]])


def _linked(scores: Floats, link: Floats | None) -> Floats:
    return scores if link is None else expit(link[0] + link[1] * scores)
