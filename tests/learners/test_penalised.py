from unittest.mock import patch

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from pmmbridge.learners import make_learner
from pmmbridge.learners.penalised.losses import Loss, loss_for
from pmmbridge.learners.penalised.path import _Solver
from pmmbridge.rstats.random import MersenneTwister
from pmmbridge.tuning.protocol import Rows
from pmmbridge.tuning.search import tune

# Each penalty's derivative at a coefficient of size t, from its definition.
SLOPES = {
    "lasso": lambda t, penalty: np.full_like(t, penalty),
    "scad": lambda t, penalty: np.where(t <= penalty, penalty, np.fmax(3.7 * penalty - t, 0) / 2.7),
    "hard": lambda t, penalty: np.fmax(penalty - t, 0),
    "ridge": lambda t, penalty: 2 * penalty * t,
}


def sparse_rows(seed, count, predictors, probability=False, correlation=0.0):
    rng = np.random.default_rng(seed)
    z = np.sqrt(1 - correlation) * rng.normal(size=(count, predictors))
    z += np.sqrt(correlation) * rng.normal(size=(count, 1))
    signal = z[:, :3] @ [1.5, -1.2, 1.0]
    y = (
        1.0 * (signal > rng.logistic(size=count))
        if probability
        else signal + rng.normal(size=count)
    )
    w = rng.lognormal(0, 0.4, count)
    x = (z + rng.normal(0, 10, predictors)) * 10.0 ** rng.integers(-3, 5, predictors)
    return Rows(x, y if probability else 40 + y * 10.0 ** rng.integers(-2, 4), w / w.mean())


def assert_optimal(name, rows, probability, penalty):
    options = {} if name == "ridge" else {"refit": False}
    learner = make_learner(name, probability=probability, **options)
    model = learner.fit(rows, {"penalty": penalty}, 1)
    share = rows.w / rows.w.sum()
    deviations = rows.x - share @ rows.x
    spread = np.sqrt(share @ deviations**2)
    residuals = rows.y - model.predict(rows.x)
    pull, slopes = (share * residuals) @ deviations / spread, model.slopes * spread
    selected, tolerance = slopes != 0, 1e-6 * rows.y.std()
    assert selected.any()
    assert abs(share @ residuals) < tolerance
    held = np.sign(slopes) * SLOPES[name](np.abs(slopes), penalty)
    np.testing.assert_allclose(pull[selected], held[selected], rtol=0, atol=tolerance)
    assert (np.abs(pull[~selected]) <= penalty + tolerance).all()
    if name == "hard":  # anything smaller would be a maximum along its own axis
        assert (np.abs(slopes[selected]) >= penalty - tolerance).all()


@pytest.mark.parametrize("name", SLOPES)
@pytest.mark.parametrize("probability", [False, True])
@settings(max_examples=25, deadline=None, derandomize=True)
@given(
    seed=st.integers(0, 10_000),
    predictors=st.sampled_from([3, 20, 300]),
    correlation=st.sampled_from([0, 0.5, 0.95]),
    share=st.floats(0.55, 0.95),
    repeated=st.booleans(),
)
def test_optimality_conditions(name, probability, seed, predictors, correlation, share, repeated):
    rows = sparse_rows(seed, 200, predictors, probability, correlation)
    if repeated:
        rows = Rows(np.column_stack([rows.x, rows.x[:, 0]]), rows.y, rows.w)
    candidates = make_learner("lasso", probability=probability).candidates(rows, MersenneTwister(1))
    # Wide paths end early, where the fit saturates.
    penalty = candidates[0]["penalty"] * share ** (1 if predictors > 200 else 8)
    assert_optimal(name, rows, probability, share / 10 if name == "ridge" else penalty)


@pytest.mark.parametrize("name", ["lasso", "ridge"])
@pytest.mark.parametrize("probability", [False, True])
@settings(max_examples=15, deadline=None, derandomize=True)
@given(
    seed=st.integers(0, 10_000),
    predictors=st.sampled_from([3, 12, 30]),
    correlation=st.sampled_from([0, 0.5, 0.95]),
    repeated=st.booleans(),
)
def test_penalties_fitted_together_equal_those_fitted_in_turn(
    name, probability, seed, predictors, correlation, repeated
):
    rows = sparse_rows(seed, 300, predictors, probability, correlation)
    if repeated:
        rows = Rows(np.column_stack([rows.x, rows.x[:, 0], np.ones(300)]), rows.y, rows.w)
    learner = make_learner(name, probability=probability)
    grid = (rows, rows.x, learner.candidates(rows, MersenneTwister(1)), [])
    together = learner.predict_grid(*grid)
    with patch.object(Loss, "batch", 1):
        in_turn = learner.predict_grid(*grid)
    np.testing.assert_allclose(together, in_turn, rtol=0, atol=1e-6 * rows.y.std())


@pytest.mark.parametrize("probability", [False, True])
def test_the_lasso_leaps_over_most_penalties_on_narrow_data(probability):
    rows = sparse_rows(1, 600, 12, probability)
    learner = make_learner("lasso", probability=probability)
    penalties = [params["penalty"] for params in learner.candidates(rows, MersenneTwister(1))]
    with patch.object(_Solver, "_move_to", autospec=True, side_effect=_Solver._move_to) as moves:
        list(learner.models(loss_for(rows, probability), penalties))
    assert moves.call_count < len(penalties) / 3


@pytest.mark.parametrize("name", ["lasso", "scad", "hard"])
@pytest.mark.parametrize("probability", [False, True])
def test_finds_a_sparse_truth_among_more_predictors_than_rows(name, probability):
    rows = sparse_rows(1, 300, 400, probability)
    learner = make_learner(name, probability=probability)
    selected = np.flatnonzero(learner.fit(rows, tune(learner, rows, 5, 1).best, 1).slopes)
    assert {0, 1, 2} <= set(selected)
    assert len(selected) <= 6


@pytest.mark.parametrize(("true_predictors", "shortened"), [(3, True), (120, False)])
def test_the_grid_ends_early_only_where_more_columns_do_harm(true_predictors, shortened):
    rng = np.random.default_rng(1)
    x = rng.normal(size=(400, 150))
    rows = Rows(x, x[:, :true_predictors].sum(axis=1) + rng.normal(size=400), np.ones(400))
    learner = make_learner("lasso")
    tuning = tune(learner, rows, 5, 1)
    assert (len(tuning.table) < 50) == shortened
    assert learner.fit(rows, tuning.best, 1).slopes[:true_predictors].all()


def test_a_saturated_path_ends_at_half_the_rows():
    rows = sparse_rows(1, 60, 200)
    model = make_learner("lasso").fit(rows, {"penalty": 1e-6 * rows.y.std()}, 1)
    assert 20 < np.count_nonzero(model.slopes) <= 30


@pytest.mark.parametrize("name", ["lasso", "scad", "hard", "ridge", "stepwise"])
def test_separated_classes_get_finite_probabilities_on_the_right_side(name):
    rows = sparse_rows(1, 80, 4)
    rows = Rows(rows.x, 1.0 * (rows.x[:, 0] > np.median(rows.x[:, 0])), rows.w)
    learner = make_learner(name, probability=True)
    scores = learner.fit(rows, tune(learner, rows, 5, 1).best, 1).predict(rows.x)
    assert np.mean((scores > 0.5) == rows.y) > 0.95


@pytest.mark.parametrize("name", ["lasso", "scad", "hard", "stepwise"])
def test_collinear_columns_leave_an_exact_fit_exact(name):
    rng = np.random.default_rng(1)
    x = np.column_stack([np.eye(3)[rng.integers(3, size=90)], rng.normal(size=90)])
    rows = Rows(np.column_stack([x, 2 * x[:, 3]]), x @ [1, 3, 7, 2], np.ones(90))
    learner = make_learner(name)
    model = learner.fit(rows, tune(learner, rows, 5, 1).best, 1)
    np.testing.assert_allclose(model.predict(rows.x), rows.y, atol=1e-6)
    assert np.count_nonzero(model.slopes) == 3


def test_the_one_standard_error_rule():
    # Mean squared errors of 2, 1, 1.4 and 1.6; the best has a standard error of 0.5.
    errors = np.sqrt([[2, 0.5, 1.4, 1.6], [2, 1.5, 1.4, 1.6]])
    candidates = [{"penalty": penalty} for penalty in (1, 2, 3, 4)]
    assert make_learner("lasso").choose(candidates, errors) == 1
    assert make_learner("lasso", rule="1SE").choose(candidates, errors) == 2


def test_stepwise_says_when_it_saturates():
    wide, tall = sparse_rows(1, 40, 400), sparse_rows(1, 400, 10)
    assert "use 'lasso'" in make_learner("stepwise").fit(wide, {}, 1).notes[0]
    assert not make_learner("stepwise").fit(tall, {}, 1).notes
