"""Tables on which imputers commonly fail."""

import datetime
from decimal import Decimal

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import pmmbridge as pb
from tests.imputation.tables import assert_donated, survey


def check(frame, name="y", **options):
    before = frame.copy(deep=True)
    result = pb.impute(frame, [name], **options)
    pd.testing.assert_frame_equal(frame, before)
    assert_donated(result, frame, name)
    others = result.data.drop(columns=[name])
    pd.testing.assert_frame_equal(others, frame.drop(columns=[name]))
    assert "filled" in repr(result)
    return result


@pytest.mark.parametrize("learner", ["auto", "linear", "gam", "knn", "svm", "xgboost"])
def test_eight_rows(learner):
    frame = pd.DataFrame(
        {"y": [1, 2, None, 4, 5, None, 7, 8], "x": range(8), "g": list("aabbaabb")}
    )
    assert check(frame, learner=learner).mean("y")["se"].item() > 0


def test_a_single_gap():
    frame = survey(missing=0)
    frame.loc[7, "y"] = np.nan
    assert check(frame).donors["recipient"].tolist() == [7]


def test_no_gaps_gives_the_plain_estimate():
    frame = survey(missing=0)
    row = check(frame).mean("y").iloc[0]
    assert (row["estimate"], row["se"]) == pytest.approx((frame["y"].mean(), frame["y"].sem()))


def test_one_observed_value():
    with pytest.warns(pb.PmmWarning, match="one observed value"):
        result = check(survey(20).assign(y=[3.5] + [np.nan] * 19))
    assert result.mean("y")["estimate"].item() == pytest.approx(3.5)


def test_rare_unseen_and_unused_levels():
    frame = survey()
    frame.loc[frame["y"].isna().idxmax(), "group"] = "only a recipient"
    frame.loc[frame["y"].notna().idxmax(), "group"] = "only once"
    frame["group"] = pd.Categorical(frame["group"]).add_categories("never")
    with pytest.warns(pb.PmmWarning, match="only a recipient"):
        assert len(check(frame).mean("y", by="group")) == 5
    check(frame.assign(group=frame["group"].mask(frame["x"] > 1)), "group", extrapolate="group")


@pytest.mark.parametrize("learner", ["auto", "linear", "gam"])
def test_redundant_predictors_change_little(learner):
    frame = survey()[["y", "x", "group"]]
    padded = frame.assign(one=1, empty=np.nan, copy=frame["x"], line=2 * frame["x"] + 1)
    plain, result = check(frame, learner=learner).mean(), check(padded, learner=learner)
    assert abs(result.mean()["estimate"] - plain["estimate"]).item() < 0.3 * plain["se"].item()
    reasons = dict(zip(result.dropped["column"], result.dropped["reason"], strict=True))
    assert (reasons["one"], reasons["empty"]) == ("constant", "empty")


def test_more_predictors_than_respondents():
    rng = np.random.default_rng(0)
    frame = pd.DataFrame(rng.normal(size=(120, 300)))
    truth = 3 * frame[5] + rng.normal(size=120)
    result = check(frame.assign(y=truth.mask(np.arange(120) < 40)))
    assert result.data["y"][:40].corr(truth[:40]) > 0.75


@pytest.mark.parametrize("learner", ["auto", "linear", "gam"])
def test_values_near_1e15(learner):
    frame = (survey()[["y", "x"]] * 1000).round()
    plain, shifted = (
        check(table, learner=learner).mean().iloc[0] for table in (frame, frame + 1e15)
    )
    assert shifted["estimate"] - 1e15 == pytest.approx(plain["estimate"], abs=0.4 * plain["se"])
    assert shifted["se"] == pytest.approx(plain["se"], rel=0.15)


@pytest.mark.parametrize("index", [[0, 1, 2] * 100, [f"row {k}" for k in range(300)]])
def test_repeated_or_text_index(index):
    check(survey().set_axis(index))


@pytest.mark.parametrize("name", ["net income", "âge [années]", "x<5", 2024])
def test_odd_column_names(name):
    frame = survey().rename(columns={"y": name, "x": "a < b [é]"})
    assert len(check(frame, name).regression(f"`{name}` ~ `a < b [é]`")) == 2


COLUMNS = {
    "nullable integer": lambda y: y.round().astype("Int16"),
    "long integer": lambda y: y.round().astype("Int64") * 1001 + 2**60,
    "nullable boolean": lambda y: (y > 11).astype("boolean").mask(y.isna()),
    "object boolean": lambda y: (y > 11).astype(object).mask(y.isna()),
    "float32": lambda y: y.astype("float32"),
    "ordered": lambda y: pd.cut(y, 4, labels=["low", "fair", "good", "high"]),
    "many levels": lambda y: pd.cut(y, 30, labels=[f"k{k}" for k in range(30)], ordered=False),
    "text": lambda y: pd.cut(y, 3, labels=["x", "y", "z"]).astype("string"),
    "object text": lambda y: pd.cut(y, 3, labels=["x", "y", "z"]).astype(object),
    "arrow integer": lambda y: y.round().astype("int32[pyarrow]"),
    "arrow text": lambda y: pd.cut(y, 2, labels=["x", "y"]).astype(pd.ArrowDtype(pa.string())),
    "decimal": lambda y: y.round(2).map(lambda v: Decimal(str(v)), na_action="ignore"),
    "time": lambda y: pd.to_datetime(y.round(), unit="D", utc=True),
    "date": lambda y: y.map(lambda v: datetime.date(2020, 1, int(v) + 1), na_action="ignore"),
    "duration": lambda y: pd.to_timedelta(y.round(), unit="h"),
}


@pytest.mark.parametrize("kind", COLUMNS)
def test_every_dtype_is_a_target_and_a_predictor(kind):
    frame = survey()[["y", "x", "group"]]
    frame["y"] = COLUMNS[kind](frame["y"])
    check(frame)
    assert "y" in check(frame.assign(x=frame["x"].mask(frame.index % 7 == 0)), "x").predictors["x"]


def test_polars_comes_back_with_its_types():
    frame = pl.from_pandas(survey()).with_columns(pl.col("y").cast(pl.Int16))
    data = pb.impute(frame, "y").data
    assert data.schema == frame.schema
    assert data["y"].null_count() == 0


def test_donors_spread_over_the_recipients_own_cell():
    frame = survey(1200)[["y", "group", "stratum"]]
    donors = check(frame).donors
    cell = frame["group"] + frame["stratum"].astype(str)
    assert cell[donors["recipient"]].tolist() == cell[donors["donor"]].tolist()
    assert donors["donor"].nunique() > 0.7 * len(donors)


def test_a_predictor_with_many_levels_is_used():
    rng = np.random.default_rng(0)
    area = rng.integers(200, size=3000)
    truth = pd.Series(rng.normal(0, 3, 200)[area] + rng.normal(size=3000))
    frame = pd.DataFrame(
        {"y": truth.mask(truth.index < 900), "area": area.astype(str), "x": rng.random(3000)}
    )
    assert check(frame).data["y"][:900].corr(truth[:900]) > 0.75


@pytest.mark.parametrize("predictors", [["x", "group"], ["group"]])
@pytest.mark.parametrize("m", [1, 2])
def test_row_order_and_cores_change_nothing(predictors, m):
    frame = survey().assign(z=lambda f: (f["x"] > 0).astype(float).mask(f.index % 6 == 0), w=1)
    frame["id"] = frame.index
    options = {"predictors": predictors, "design": pb.Design("w", "stratum", "psu"), "m": m}
    first = pb.impute(frame, ["y", "z"], n_jobs=1, **options)
    shuffled = frame.sample(frac=1, random_state=1).reset_index(drop=True)
    second = pb.impute(shuffled, ["y", "z"], n_jobs=2, **options)
    assert second.data.sort_values("id", ignore_index=True).equals(first.data)
    assert second.mean().equals(first.mean())
    assert not pb.impute(frame, ["y", "z"], seed=2, **options).data.equals(first.data)


def test_threads_change_nothing_in_a_table_large_enough_for_them(monkeypatch):
    monkeypatch.setattr("pmmbridge.imputation.model.predictors._LIGHT", 0)
    frame = survey()
    frame["z"] = pd.qcut(frame["x"] + frame.index % 3, 5, list("abcde")).mask(frame.index % 6 == 0)
    one, two = (pb.impute(frame, ["y", "z"], ["x", "group"], m=3, n_jobs=n) for n in (1, 2))
    assert one.long().equals(two.long())
    assert one.mean("y", by="z").equals(two.mean("y", by="z"))


def test_global_random_state_is_left_alone():
    np.random.seed(5)
    pb.impute(survey(), "y", learner="svm")
    assert np.random.random() == np.random.RandomState(5).random()


@pytest.mark.parametrize(
    ("change", "options", "message"),
    [
        ({"y": np.nan}, {}, "'y' has no observed value"),
        (
            {"y": lambda f: f["y"].mask(f["group"] == "c")},
            {"classes": "group", "extrapolate": "y"},
            "class group = c",
        ),
        ({"psu": lambda f: f["psu"].mask(f["stratum"] == 3, 0)}, {}, "Stratum 3 of 'stratum'"),
        ({"w": lambda f: f["w"].mask(f.index == 4)}, {}, "'w' is missing.* rows 4"),
        ({"w": lambda f: f["w"].mask(f.index == 9, -1)}, {}, "'w' is negative in rows 9"),
        ({"x": lambda f: f["x"].mask(f.index == 2, np.inf)}, {}, "'x' is infinite.* in rows 2"),
        ({}, {"predictors": ["grupo"]}, "Did you mean 'group'"),
        ({}, {"id": "group"}, "'group' is missing or repeated"),
        ({}, {"learner": "foest"}, "Did you mean 'forest'"),
        ({}, {"method": "aipw"}, "method of reweight"),
        ({}, {"donors": 0}, "donors must be"),
    ],
)
def test_refusals_name_the_cause(change, options, message):
    with pytest.raises(pb.PmmError, match=message):
        pb.impute(
            survey().assign(**change), "y", design=pb.Design("w", "stratum", "psu"), **options
        )


@settings(max_examples=60)
@given(st.data())
@pytest.mark.filterwarnings("error::RuntimeWarning", "ignore::pmmbridge.PmmWarning")
def test_any_small_table_is_completed(data):
    n = data.draw(st.integers(3, 14))

    def column(values):
        cells = data.draw(st.lists(st.none() | values, min_size=n - 1, max_size=n - 1))
        return [data.draw(values), *cells]

    frame = pd.DataFrame(
        {
            "a": pd.array(column(st.integers(-3, 3)), "Int64"),
            "b": np.array(column(st.floats(-1e6, 1e6, width=32)), float),
            "c": column(st.sampled_from("xyz")),
            "d": pd.array(column(st.booleans()), "boolean"),
        }
    )
    result = pb.impute(frame, ["a", "b", "c"], missing_codes={"a": [], "b": []}, n_jobs=1)
    for name in "abc":
        assert_donated(result, frame, name)
    for table in (result.mean("a"), result.quantile("b"), result.proportion("c")):
        assert np.isfinite(table["estimate"]).all()
        assert (np.isfinite(table["se"]) == (table["n"] - table["imputed"] > 1)).all()


def test_a_product_is_found_among_thousands_of_predictors():
    rng = np.random.default_rng(1)
    frame = pd.DataFrame(rng.normal(size=(300, 2500))).add_prefix("x")
    y = 2 * frame["x7"] * frame["x2400"] + rng.normal(size=300)
    result = pb.impute(frame.assign(y=y.mask(y.index < 30)), "y")
    assert result.learners["r2"][0] > 0.6
