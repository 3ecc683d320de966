"""A regression tree, tuned on depth and complexity."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import product
from typing import Any

import numpy as np
from sklearn import config_context
from sklearn.tree import DecisionTreeRegressor

from pmmbridge.arrays import Floats
from pmmbridge.learners.scaling import Scaling
from pmmbridge.rstats.random import MersenneTwister
from pmmbridge.tuning.protocol import Learner, Model, Params, Rows

DEEPEST = 10
COMPLEXITIES = (0.001, 0.003, 0.01, 0.03, 0.1)


class TreeScaling(Scaling):
    """scikit-learn's trees work in single precision, and treat very small differences as none."""

    def x(self, x: Floats) -> Floats:
        return np.ascontiguousarray(super().x(x), np.float32)


def grow(x: Floats, y: Floats, w: Floats, **settings: Any) -> Any:
    """The nodes of a tree. For a 0/1 outcome, squared error splits as the Gini index does."""
    tree = DecisionTreeRegressor(min_samples_leaf=5, **settings)
    with config_context(assume_finite=True, skip_parameter_validation=True):
        return tree.fit(x, y, sample_weight=w, check_input=False).tree_


@dataclass(frozen=True, eq=False)
class TreeModel(Model):
    nodes: Any
    values: Floats
    """The prediction at each node, once the tree is cut back."""
    scaling: TreeScaling

    def predict(self, x: Floats) -> Floats:
        return self.values[self.nodes.apply(self.scaling.x(x))]


class Tree(Learner):
    shares_work = True

    def candidates(self, rows: Rows, random: MersenneTwister) -> list[Params]:
        pairs = product(range(1, DEEPEST + 1), COMPLEXITIES)
        return [{"tree_depth": depth, "cost_complexity": cost} for depth, cost in pairs]

    def fit(self, rows: Rows, params: Params, seed: int) -> TreeModel:
        nodes, values, scaling = _cut_back(rows, [params])
        return TreeModel(nodes, values[0], scaling)

    def predict_grid(
        self, rows: Rows, x: Floats, candidates: Sequence[Params], seeds: Sequence[int]
    ) -> Floats:
        nodes, values, scaling = _cut_back(rows, candidates)
        return values[:, nodes.apply(scaling.x(x))]


def _cut_back(rows: Rows, candidates: Sequence[Params]) -> tuple[Any, Floats, TreeScaling]:
    """Grow one deep tree, and prune it for each candidate.

    A branch stays if it explains `cost_complexity` of y's variance for each leaf that it adds.
    """
    scaling = TreeScaling.of(rows)
    # The seed only settles equal splits. It is fixed so that the candidates can share the tree.
    nodes = grow(scaling.x(rows.x), scaling.y(rows.y), rows.w, max_depth=DEEPEST, random_state=0)
    left, right, levels = nodes.children_left, nodes.children_right, nodes.compute_node_depths()
    parents = [np.flatnonzero((levels == level) & (left > 0)) for level in range(1, levels.max())]
    depths = np.array([[params["tree_depth"]] for params in candidates])
    prices = np.array([[params["cost_complexity"]] for params in candidates])

    costs = nodes.impurity * nodes.weighted_n_node_samples / rows.w.sum() + prices
    splits = np.zeros(costs.shape, bool)
    for at in reversed(parents):
        below = costs[:, left[at]] + costs[:, right[at]]
        splits[:, at] = (below < costs[:, at]) & (levels[at] <= depths)
        costs[:, at] = np.where(splits[:, at], below, costs[:, at])

    values = np.tile(scaling.restore(nodes.value.ravel()), (len(candidates), 1))
    for at, side in product(parents, (left, right)):
        values[:, side[at]] = np.where(splits[:, at], values[:, side[at]], values[:, at])
        splits[:, side[at]] &= splits[:, at]
    return nodes, values, scaling
