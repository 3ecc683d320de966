"""Ridge and the lasso against R's glmnet at a fixed penalty, and stepwise against R's `step`."""

from itertools import product
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from pmmbridge.learners import make_learner
from pmmbridge.r.environment import rscript
from pmmbridge.tuning.protocol import Rows

FAMILIES = ("gaussian", "binomial")
# method, family, predictors, seed
JOBS = [
    *product(("ridge", "lasso"), FAMILIES, (8, 250), range(3)),
    *product(("stepwise",), FAMILIES, (12,), range(10)),
]


def draw(method, family, predictors, seed):
    """Correlated, weighted rows on unequal scales, and a penalty."""
    rng = np.random.default_rng([predictors, seed])
    z = rng.normal(size=(200, predictors)) + 0.6 * rng.normal(size=(200, 1))
    # A proxy for two true predictors enters first and must leave later.
    z[:, 4] = z[:, 0] + z[:, 1] + 0.6 * rng.normal(size=200)
    signal = z[:, :4] @ [1, 1, -0.5, 0.25]
    w = rng.lognormal(0, 0.4, 200)
    if family == "gaussian":
        y = 50 + 7 * (signal + rng.normal(size=200))
    else:
        y = 1.0 * (signal > rng.logistic(size=200))
        # R's binomial likelihood rounds the weights, so `step` is comparable only without them.
        w = np.ones(200) if method == "stepwise" else w
    x = (z + 5) * 10.0 ** rng.integers(-2, 4, predictors)
    penalty = (0.2, 0.1, 0.07)[seed % 3] * (1 if method == "ridge" else y.std())
    return Rows(x, y, w / w.mean()), penalty


@pytest.fixture(scope="module")
def fitted_in_r(tmp_path_factory):
    folder, jobs = tmp_path_factory.mktemp("learners"), []
    for number, job in enumerate(JOBS, 1):
        (method, family, *_), (rows, penalty) = job, draw(*job)
        table = pd.DataFrame(rows.x).add_prefix("x")
        pd.concat([pd.DataFrame({"y": rows.y, "w": rows.w}), table], axis=1).to_csv(
            folder / f"{number}.csv", index=False
        )
        if method == "ridge":
            # glmnet halves the squares and, for least squares, divides them by y's spread.
            spread = np.sqrt(np.cov(rows.y, aweights=rows.w, bias=True))
            penalty *= 2 * (spread if family == "gaussian" else 1)
        jobs.append({"method": method, "family": family, "penalty": penalty})
    pd.DataFrame(jobs).to_csv(folder / "jobs.csv", index=False)
    lines = rscript(Path(__file__).with_name("learners.R"), folder).splitlines()
    return {job: np.array(line.split(), float) for job, line in zip(JOBS, lines, strict=True)}


@pytest.mark.parametrize("job", JOBS, ids=lambda job: "-".join(map(str, job)))
def test_the_fit_equals_rs(job, fitted_in_r):
    (method, family, *_), (rows, penalty) = job, draw(*job)
    settings = {"refit": False} if method == "lasso" else {}
    learner = make_learner(method, probability=family == "binomial", **settings)
    ours = learner.fit(rows, {"penalty": penalty}, 1).predict(rows.x)
    # Our unpenalised logistic fit has a ridge of 0.001, which keeps separated classes finite.
    tolerance = 1e-3 if (method, family) == ("stepwise", "binomial") else 1e-6 * rows.y.std()
    np.testing.assert_allclose(ours, fitted_in_r[job], rtol=0, atol=tolerance)
