import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from sklearn.linear_model import Ridge

import pmmbridge as pb
from pmmbridge.sample import Sample
from pmmbridge.simulation import baselines
from pmmbridge.simulation.methods import methods_from
from pmmbridge.simulation.scenarios import scenario

SAMPLE = scenario("M1", N=2000, n=200, id_design=2).draw(np.random.default_rng(3))
BLANKED = SAMPLE.assign(y=SAMPLE.y.where(SAMPLE.r == 1))
SURVEY = {"predictors": ["x1", "x2", "x3", "x4"], "seed": 7}


def apply(method, sample=SAMPLE):
    return methods_from(method)[0](sample, 7)


def test_names_take_their_usual_spelling():
    typed = ["xgb", "pmm", "mi-norm", "AIPW: SCAD", "Hotdeck", "IMPUTE", Ridge(), len]
    shown = ["XGBOOST", "PMM1", "MI-Norm", "aipw:scad", "hotdeck", "impute", "Ridge", "len"]
    assert [method.name for method in methods_from(typed)] == shown


@pytest.mark.parametrize(
    ("methods", "message"),
    [
        ("MI_PMM", "Did you mean 'MI-PMM'"),
        ("aipw:scud", "Did you mean 'scad'"),
        ("ipw:scad", "Unknown estimator"),
        ("residual:lasso:scad", "Write residual:learner"),
        (["PMM", "pmm1"], "More than one method is called PMM1"),
        ([], "no method"),
    ],
)
def test_bad_methods_are_refused(methods, message):
    with pytest.raises(pb.PmmError, match=message):
        methods_from(methods)


@pytest.mark.parametrize(
    ("name", "function", "options"),
    [
        ("impute", "impute", {}),
        ("residual:lasso", "impute", {"method": "residual", "learner": "lasso"}),
        ("regression:knn", "impute", {"method": "regression", "learner": "knn"}),
        ("regression:linear", "impute", {"method": "regression", "learner": "linear"}),
        (
            "hotdeck:gam:linear",
            "impute",
            {"method": "hotdeck", "learner": "gam", "propensity": "linear"},
        ),
        ("propensity:linear", "reweight", {"method": "propensity", "propensity": "linear"}),
        (
            "aipw:linear",
            "reweight",
            {"method": "aipw", "learner": "linear", "propensity": "linear"},
        ),
    ],
)
@pytest.mark.filterwarnings("ignore::pmmbridge.PmmWarning")
def test_an_estimator_is_the_public_call(name, function, options):
    result = getattr(pb, function)(BLANKED, "y", design=pb.Design(weight="w"), **SURVEY, **options)
    assert apply(name) == tuple(result.mean("y")[["estimate", "lower", "upper"]].iloc[0])


@pytest.mark.parametrize(
    ("returned", "expected"),
    [
        (np.float32(2), (2, None, None)),
        ((2, 1, 3), (2, 1, 3)),
        ({"upper": 3, "estimate": 2, "lower": 1}, (2, 1, 3)),
        (pd.DataFrame({"se": [9], "estimate": 2, "lower": 1, "upper": 3}), (2, 1, 3)),
    ],
)
def test_what_a_function_may_return(returned, expected):
    assert apply(lambda sample: returned) == expected


@pytest.mark.parametrize("returned", [None, np.nan, (2, 0.5), (2, 1, np.inf)])
def test_what_a_function_may_not_return(returned):
    with pytest.raises(pb.PmmError, match="The method returned"):
        apply(lambda sample: returned)


def test_mi_mean_is_the_respondents_mean():
    assert apply("MI-Mean", SAMPLE.assign(w=1.0))[0] == pytest.approx(BLANKED.y.mean())


@pytest.mark.parametrize("name", baselines.FILLERS)
def test_without_gaps_multiple_imputation_gives_the_complete_mean(name):
    whole = SAMPLE.assign(r=1.0)
    assert apply(name, whole) == pytest.approx(apply("Complete", whole), rel=1e-4)


def test_mi_norm_draws_from_the_posterior_predictive_distribution():
    rng = np.random.default_rng(0)
    x, y = rng.normal(size=(21, 2)), rng.normal(size=21)
    x[20] = 3, -4
    design = np.column_stack([np.ones(21), x])
    slopes, [rss], *_ = np.linalg.lstsq(design[:20], y[:20])
    leverage = design[20] @ np.linalg.solve(design[:20].T @ design[:20], design[20])
    with_repeat = Sample(x[:, [0, 0, 1]], y, np.arange(21) < 20, np.ones(21))
    draws = np.concatenate([baselines.fill_norm(with_repeat, rng) for _ in range(1500)])
    assert draws.mean() == pytest.approx(design[20] @ slopes, abs=0.08)
    assert draws.var() == pytest.approx(rss / (17 - 2) * (1 + leverage), rel=0.07)


@settings(max_examples=40, deadline=None, derandomize=True)
@given(st.integers(1, 30), st.integers(0, 2**32))
def test_mi_pmm_draws_among_the_five_nearest(count, seed):
    rng = np.random.default_rng(seed)
    scores, target = rng.normal(size=count), 2 * rng.normal()
    drawn = baselines._draw_neighbour(scores, np.full(200, target), rng)
    assert set(drawn) == set(np.argsort(abs(scores - target))[:5])


def test_multiple_imputation_in_the_linear_scenario():
    table = pb.simulate("M1", ["MI-Norm", "MI-PMM", "MI-Mean"], 200, n_jobs=1, N=500)
    assert table.coverage[0] == pytest.approx(0.95, abs=0.03)
    # R's mice on these same samples: matching undercovers where respondents are sparse.
    assert table.loc[1, ["bias", "se", "coverage"]].tolist() == pytest.approx(
        [0.041, 0.136, 0.86], abs=0.02
    )
    assert table.coverage[2] == 0


def test_a_saturated_linear_model_is_refused():
    with pytest.raises(pb.PmmError, match="residual:lasso"):
        apply("MI-Norm", scenario("S1", n=40, p=50).draw(np.random.default_rng(0)))
