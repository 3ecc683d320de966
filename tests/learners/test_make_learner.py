import pickle
import subprocess
import sys

import numpy as np
import pytest
from sklearn.compose import TransformedTargetRegressor
from sklearn.ensemble import RandomForestClassifier, RandomForestRegressor, VotingRegressor
from sklearn.linear_model import LinearRegression, LogisticRegression, Ridge
from sklearn.model_selection import GridSearchCV, KFold
from sklearn.neighbors import KNeighborsRegressor
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.svm import SVR, LinearSVC

from pmmbridge import PmmError
from pmmbridge.learners import make_learner
from pmmbridge.tuning.protocol import Rows

_rng = np.random.default_rng(0)
_x = _rng.normal(size=(60, 2))
ROWS = Rows(_x, _x[:, 0] + _rng.normal(size=60), _rng.uniform(0.1, 1.9, 60))
BINARY = Rows(ROWS.x, 1.0 * (ROWS.y > 0), ROWS.w)


class Uncloneable:
    def fit(self, x, y):
        return self


@pytest.mark.parametrize(
    ("learner", "settings", "message"),
    [
        ("laso", {}, "Did you mean 'lasso'"),
        (None, {}, "Unknown learner"),
        ("lasso", {"refitt": False}, "Did you mean 'refit'"),
        ("lasso", {"rule": "best"}, "Choose from: min, 1se"),
        ("lasso", {"refit": "no"}, "True or False"),
        ("forest", {"trees": 3}, "at least 100"),
        ("DNN", {"rates": (0.1, -1)}, "positive numbers"),
        ("DNN", {"networks": ("DNN-3L-50N", "DL-1r")}, "not both"),
        (Ridge, {}, r"write Ridge\(\)"),
        (StandardScaler(), {}, "no predict method"),
        (LinearSVC(), {}, "no predict_proba method"),
        (Uncloneable(), {}, "BaseEstimator"),
    ],
)
def test_refusals(learner, settings, message):
    with pytest.raises(PmmError, match=message):
        make_learner(learner, **settings)


@pytest.mark.parametrize("name", ["pygam", "ridge", "scad", "stepwise", "DNN"])
def test_slow_learners_refuse_huge_jobs_and_accept_a_large_survey(name):
    make_learner(name).check_size(50_000, 20)
    with pytest.raises(PmmError, match="limit"):
        make_learner(name).check_size(1_000_000, 1_000)


def test_later_settings_keep_earlier_ones():
    learner = make_learner(make_learner("LASSO", refit=False), probability=True)
    assert (learner.refit, learner.probability) == (False, True)


def test_a_missing_extra_gives_the_install_command():
    program = (
        "import sys, pmmbridge\n"
        "from pmmbridge.learners import make_learner\n"
        "sys.modules.update(tensorflow=None, pygam=None)\n"
        "for name in ('DNN', 'pygam'):\n"
        "    try: make_learner(name)\n"
        "    except pmmbridge.PmmError as error: print(error)"
    )
    output = subprocess.check_output([sys.executable, "-c", program], text=True)
    assert 'pip install ".[dnn]"' in output
    assert 'pip install ".[pygam]"' in output


def test_an_estimator_is_copied_on_entry_and_never_fitted():
    given = Ridge(alpha=1e-9)
    learner = make_learner(given)
    given.alpha = 1e9
    expected = make_learner("linear").fit(ROWS, {}, 1).predict(ROWS.x)
    np.testing.assert_allclose(learner.fit(ROWS, {}, 1).predict(ROWS.x), expected, atol=1e-8)
    assert not hasattr(given, "coef_")


@pytest.mark.parametrize(
    "estimator",
    [
        make_pipeline(StandardScaler(copy=False), make_pipeline(LinearRegression(copy_X=False))),
        GridSearchCV(make_pipeline(Ridge()), {"ridge__alpha": [1e-9]}),
        TransformedTargetRegressor(LinearRegression(), transformer=StandardScaler()),
        VotingRegressor([("a", LinearRegression()), ("b", "drop")]),
    ],
)
def test_weights_reach_a_wrapped_model(estimator):
    learner, before = make_learner(estimator), ROWS.x.copy()
    model = learner.fit(ROWS, {}, 1)
    expected = make_learner("linear").fit(ROWS, {}, 1).predict(before)
    np.testing.assert_allclose(model.predict(ROWS.x), expected, atol=1e-8)
    assert learner.uses_weights
    assert not model.notes
    assert np.array_equal(ROWS.x, before)


@pytest.mark.parametrize(
    "estimator",
    [
        KNeighborsRegressor(),
        GridSearchCV(KNeighborsRegressor(), {"n_neighbors": [3]}),
        VotingRegressor([("a", LinearRegression()), ("b", KNeighborsRegressor())]),
    ],
)
def test_it_says_when_weights_are_lost(estimator):
    learner = make_learner(estimator)
    assert not learner.uses_weights
    assert "without the weights" in learner.fit(ROWS, {}, 1).notes[0]
    assert not learner.fit(Rows(ROWS.x, ROWS.y, np.ones(60)), {}, 1).notes


@pytest.mark.parametrize(
    "estimator",
    [
        SVR(),
        make_pipeline(StandardScaler(), RandomForestRegressor(5, n_jobs=2)),
        GridSearchCV(RandomForestRegressor(3), {"max_depth": [2, 3]}, cv=KFold(3, shuffle=True)),
    ],
)
def test_nothing_draws_from_the_global_generator(estimator):
    before = pickle.dumps(np.random.get_state())
    first, second = (make_learner(estimator).fit(ROWS, {}, 1).predict(ROWS.x) for _ in range(2))
    assert np.array_equal(first, second)
    assert pickle.dumps(np.random.get_state()) == before


def test_the_users_own_seed_is_kept():
    forest = RandomForestRegressor(5, random_state=3)
    ours = make_learner(forest).fit(ROWS, {}, 1).predict(ROWS.x)
    assert np.array_equal(ours, forest.fit(ROWS.x, ROWS.y, ROWS.w).predict(ROWS.x))


def test_a_classifier_gives_the_probability_of_one():
    learner = make_learner(make_pipeline(LogisticRegression(C=1e6)), probability=True)
    expected = make_learner("linear", probability=True).fit(BINARY, {}, 1).predict(ROWS.x)
    np.testing.assert_allclose(learner.fit(BINARY, {}, 1).predict(ROWS.x), expected, atol=1e-3)


def test_failures_to_fit_are_explained():
    with pytest.raises(PmmError, match="is a classifier"):
        make_learner(RandomForestClassifier()).fit(ROWS, {}, 1)
    with pytest.raises(PmmError, match=r"Ridge could not fit.*alpha"):
        make_learner(Ridge(alpha=-1)).fit(ROWS, {}, 1)
