"""Declared edits: what a completed record obeys, and how each value is accounted for."""

import datetime
import pickle

import numpy as np
import pandas as pd
import pytest
from hypothesis import Phase, example, given, settings
from hypothesis import strategies as st

import pmmbridge as pb
from pmmbridge.imputation.completed import Relations
from pmmbridge.imputation.obeying.compliance import binding_edits
from pmmbridge.results import output
from pmmbridge.rules.expression import Expression
from tests.rules.tables import PARTS, SUM, ages, fuels, hide, impute, ways


@pytest.mark.parametrize("options", [{}, {"m": 3}, {"method": "hotdeck"}, {"donors": 1}])
def test_an_inequality_holds_and_every_value_is_a_donors(options):
    gappy = hide(ages(), ["onset", "age"])
    imp = impute(gappy, edits=["onset <= age"], **options)
    for done in imp.datasets:
        assert (done["onset"] <= done["age"]).all()
    assert set(imp.donors["how"]) == {"donated"}
    own = imp.donors.query("variable == 'onset'").drop_duplicates("recipient")
    assert np.array_equal(imp.data["onset"][own["recipient"]], gappy["onset"][own["donor"]])
    assert imp.edits.iloc[0].tolist() == ["onset <= age", "declared", 0, 0]


def test_pooled_and_redrawn_files_obey_too():
    frame = hide(fuels(), [*PARTS, "total"]).assign(other=np.arange(600) % 3)
    run = impute(frame, predictors=["x"], edits=[SUM])._run
    for relations in (Relations(()), Relations(["gas"], ["other"])):
        files = [output.completed(run, file) for file in run.files_for(relations).pooled]
        assert all(np.allclose(done[PARTS].sum(axis=1), done["total"]) for done in files)
        # A draw that the sum held in place would be the same in every file.
        open_rows = frame["gas"].isna() & frame["oil"].isna() & frame["total"].notna()
        assert np.std([done["gas"][open_rows] for done in files], axis=0).min() > 1


def test_parts_are_deduced_or_take_one_donors_shares():
    whole = fuels()
    gappy = hide(whole, [*PARTS, "total"])
    imp = impute(gappy, edits=[SUM])
    count, known = gappy[PARTS].isna().sum(axis=1), gappy["total"].notna()
    alone = gappy.index[known & (count == 1) & gappy["gas"].isna()]
    assert set(ways(imp, "gas")[alone]) == {"deduced"}
    assert imp.data.loc[alone].equals(whole.loc[alone])
    assert imp.donors.query("how == 'deduced'")["donor"].isna().all()
    prorated = imp.donors.query("how == 'prorated'")
    assert set(prorated["recipient"]) == set(gappy.index[known & (count > 1)])
    for row, own in prorated.groupby("recipient"):
        (donor,), names = set(own["donor"]), list(own["variable"])
        mine, theirs = imp.data.loc[row, names], gappy.loc[donor, names]
        assert np.allclose(mine, theirs * mine.sum() / theirs.sum(), atol=0.011)
    assert imp.data[PARTS].equals(imp.data[PARTS].round(2))
    rows = prorated.query("variable == 'gas'")["recipient"]
    assert np.corrcoef(imp.data["gas"][rows], whole["gas"][rows])[0, 1] > 0.85


def test_a_total_is_shared_out_through_its_missing_subtotal():
    whole = fuels().assign(fossil=lambda d: (d["gas"] + d["oil"]).round(2))
    gappy = whole.copy()
    gappy.loc[:99, [*PARTS, "fossil"]] = np.nan
    imp = impute(gappy, edits=["fossil == gas + oil", "total == fossil + power"])
    assert set(ways(imp, "power")) == {"prorated"}
    assert np.allclose(imp.data["fossil"] + imp.data["power"], whole["total"])
    assert np.allclose(imp.data["gas"] + imp.data["oil"], imp.data["fossil"])


@pytest.mark.parametrize("predictors", [["x"], None])
def test_a_rows_own_bracket_is_met_by_donors_near_in_score(predictors):
    rng = np.random.default_rng(3)
    x = rng.normal(size=3000)
    income = np.exp(x + 0.3 * rng.normal(size=3000))
    edges = np.array([0, 0.2, 0.5, 1, 8, 1000])
    place = np.digitize(income, edges)
    whole = pd.DataFrame({"x": x, "income": income, "low": edges[place - 1], "high": edges[place]})
    gappy = hide(whole, ["income"])
    imp = impute(gappy, "income", predictors, edits=["low <= income <= high"])
    assert imp.data["income"].between(whole["low"], whole["high"]).all()
    assert set(imp.donors["how"]) == {"donated"}
    wide = gappy["income"].isna() & (place == 4)
    assert np.corrcoef(imp.data["income"][wide], income[wide])[0, 1] > 0.6


def test_with_no_possible_donor_the_nearest_possible_value_is_counted():
    frame = ages().assign(limit=100.0)
    frame["onset"] += 5
    frame.loc[:9, ["onset", "limit"]] = np.nan, 3.5
    imp = impute(frame, "onset", ["x"], edits=["onset < limit"])
    assert set(imp.data["onset"][:10]) == {3}
    assert set(imp.donors["how"]) == {"bounded"}
    assert "10 bounded" in repr(imp)


def test_an_answer_that_breaks_an_edit_is_reported_kept_and_never_donated():
    frame = hide(ages(200), ["onset"], 0.6)
    frame.loc[:9, ["age", "onset"]] = 20, 20.5
    with pytest.warns(pb.PmmWarning, match="rows 0, 1, 2, 3, 4 and 5 more break 'onset <= age'"):
        imp = impute(frame, edits=["onset <= age"], m=5)
    assert (imp.data["onset"][:10] == 20.5).all()
    assert imp.donors["donor"].min() > 9
    assert imp.edits.iloc[0, 2:].tolist() == [10, 0]


@pytest.mark.parametrize(
    "culprits",
    [
        ["onset < age", "age < onset"],
        ["onset >= 90", "onset + 5 <= age", "age <= 80"],
        ["onset > 90 or onset < 1", "2 <= onset <= 80"],
    ],
)
def test_contradictory_edits_are_refused_by_name(culprits):
    with pytest.raises(pb.PmmError, match="contradict") as refusal:
        impute(hide(ages(), ["onset"]), edits=["x <= 100", *culprits])
    assert all(repr(text) in str(refusal.value) for text in culprits)
    assert "x <= 100" not in str(refusal.value)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"edits": ["onset + age"]}, "must be a condition"),
        ({"edits": ["1 < 2"]}, "must be a condition"),
        ({"edits": ["onset <= aeg"]}, "Did you mean 'age'"),
        ({"edits": ["onset = age"]}, "Cannot read"),
        ({"edits": ["__import__('os').getcwd() == onset"]}, "cannot hold"),
        ({"edits": {"onset": "onset < 3"}}, "Edits are conditions"),
        ({"edits": ["onset <= age"], "method": "regression"}, "needs method='pmm'"),
    ],
)
def test_a_bad_edit_is_refused(options, message):
    with pytest.raises(pb.PmmError, match=message):
        impute(hide(ages(), ["onset"]), **options)


def test_a_question_that_was_not_asked_breaks_nothing_and_adds_nothing():
    whole = fuels()
    uses = np.where(np.random.default_rng(4).random(600) < 0.5, "yes", "no")
    whole = whole.assign(uses=uses, oil=whole["oil"].where(uses == "yes"))
    whole["total"] = whole[PARTS].sum(axis=1)
    gappy = hide(whole, ["uses", "oil", "gas"])
    imp = impute(gappy, universe={"oil": "uses == 'yes'"}, edits=[SUM, "oil >= 1"])
    assert imp.data["oil"].notna().equals(imp.data["uses"] == "yes")
    assert np.allclose(imp.data[PARTS].sum(axis=1), whole["total"])
    assert not imp.edits.iloc[:, 2:].any(axis=None)


@pytest.mark.parametrize("dtype", ["Int64", "Int16", "float32", "Float64", object])
def test_computed_values_take_the_columns_own_type(dtype, tmp_path):
    whole = fuels()[PARTS].round().astype(int).assign(total=lambda d: d.sum(axis=1))
    gappy = hide(whole.astype(dtype), PARTS)
    imp = impute(gappy, edits=[SUM])
    assert imp.data.dtypes.equals(gappy.dtypes)
    assert (imp.data[PARTS].sum(axis=1) == whole["total"]).all()
    imp.write(tmp_path / "done.csv")
    written = pd.read_csv(tmp_path / "done.csv")
    assert np.array_equal(written[PARTS], imp.data[PARTS].astype(float))
    assert written["gas_how"].dropna().tolist() == ways(imp, "gas").tolist()


@pytest.mark.parametrize("kind", ["naive", "zoned", "date"])
def test_dates_are_ordered_and_bounded(kind):
    rng = np.random.default_rng(5)
    start = pd.Timestamp("2020-01-01") + pd.to_timedelta(rng.integers(0, 900, 300), "D")
    frame = pd.DataFrame(
        {"start": start, "end": start + pd.to_timedelta(rng.integers(0, 90, 300), "D")}
    )
    frame.loc[0, ["start", "end"]] = pd.Timestamp("2030-01-01"), pd.NaT
    convert = {
        "naive": lambda c: c,
        "zoned": lambda c: c.dt.tz_localize("Asia/Tokyo"),
        "date": lambda c: c.dt.date,
    }
    gappy = hide(frame, ["end"]).apply(convert[kind])
    done = impute(gappy, edits=["start <= end"]).data
    assert done.dtypes.equals(gappy.dtypes)
    assert (done["start"] <= done["end"]).all()
    assert done["end"][0] == done["start"][0]
    assert isinstance(done["end"][0], datetime.date)


def test_the_edits_that_bind_a_cell_are_named():
    frame = hide(ages(), ["onset"])
    frame.loc[:1, ["age", "onset"]] = [[25, np.nan], [99, np.nan]]
    run = impute(frame, edits=["onset <= age", "x < 9", "onset >= 0"])._run
    young, old = np.argsort(run.job.table.order)[:2]
    assert binding_edits(run, "onset", young) == ["onset <= age"]
    assert binding_edits(run, "onset", old) == []


def test_the_order_of_rows_changes_nothing():
    gappy = hide(fuels(), [*PARTS, "total"])
    edits = [SUM, "gas <= 5000"]
    shuffled = impute(gappy.sample(frac=1, random_state=0), edits=edits).data
    assert shuffled.sort_index().equals(impute(gappy, edits=edits).data)


def random_edit(rng):
    a, b, c = rng.permutation(list("abcd"))[:3]
    level, k, factor = rng.choice(list("pqr")), rng.integers(2, 9), rng.integers(2, 4)
    return rng.choice(
        [
            f"{a} <= {b}",
            f"{a} < {b} + {k - 4}",
            f"{a} + {b} == {c}",
            f"{a} + {b} + {c} == {10 + k}",
            f"{a} + {b} <= {c} + {k}",
            f"{factor} * {a} - {b} == {c}",
            f"abs({a} - {b}) >= {factor}",
            f"{a} != {k}",
            f"{a} <= {k} or {b} >= {c}",
            f"g != '{level}' or {a} == {k}",
            f"g == '{level}' or {a} > {b}",
            f"g in ['p', 'q'] or {a} + {b} <= {k}",
        ]
    )


def check_random_edits(seed):
    """The rows are drawn from all that obey the edits, so each can be completed."""
    rng = np.random.default_rng(seed)
    rows = pd.DataFrame(rng.integers(0, 12, (40_000, 4)), columns=list("abcd"))
    rows, edits = rows.assign(g=pd.Categorical(rng.choice(list("pqr"), len(rows)))), []
    for text in (str(random_edit(rng)) for _ in range(rng.integers(2, 7))):
        obeying = rows[Expression(text, "edit").evaluate(rows.__getitem__) == 1]
        if len(obeying) >= 60 and obeying[:60].nunique().min() > 2:
            rows, edits = obeying, [*edits, text]
    whole = rows[:60].astype(dict.fromkeys("abcd", rng.choice(["Int64", "float"])))
    gappy = hide(whole, whole.columns, 0.4, seed)
    options = {"extrapolate": list(whole), "missing_codes": dict.fromkeys("abcd", ())}
    if gappy["g"].nunique() < 3:
        return
    imp = impute(gappy, edits=edits, seed=seed, m=2, learner="linear", **options)
    for done in imp.datasets:
        assert done.notna().all(axis=None)
        assert done.mask(gappy.isna()).equals(gappy)
        for text in edits:
            assert Expression(text, "edit").evaluate(done.__getitem__).all(), (text, edits)
    assert not imp.edits.iloc[:, 2:].any(axis=None)


@settings(max_examples=40, deadline=None, derandomize=True, phases=[Phase.explicit, Phase.generate])
@given(st.integers(0, 10**6))
@example(2044)  # these two meet a dead end, and are mended
@example(2260)
def test_no_feasible_set_of_edits_is_ever_broken(seed):
    check_random_edits(seed)


def test_an_edit_may_name_a_rare_level_but_not_be_endless():
    frame = hide(ages(), ["onset"]).assign(kind=["usual"] * 599 + ["rare"])
    frame.loc[599, "onset"] = np.nan
    assert impute(frame, edits=["kind != 'rare' or onset == 7"]).data["onset"][599] == 7
    with pytest.raises(pb.PmmError, match="too deep"):
        impute(frame, edits=[" + ".join(["x"] * 600) + " <= onset"])


def test_what_rounding_leaves_over_is_no_amount():
    whole = fuels().assign(gas=0.0, oil=0.0, total=lambda d: d["power"] + 0.01)
    whole = pd.concat([whole[:100], fuels()], ignore_index=True)
    imp = impute(hide(whole, ["gas", "oil"], 0.5), edits=["abs(gas + oil + power - total) <= 0.01"])
    assert not imp.data[["gas", "oil"]][:100].any(axis=None)


def test_a_result_with_rules_can_be_pickled():
    edits = [SUM, "sqrt(gas) <= oil ** 2"]
    imp = impute(hide(fuels(100), PARTS), edits=edits, derived={"big": "cut(gas, [100])"})
    assert pickle.loads(pickle.dumps(imp)).mean("gas").equals(imp.mean("gas"))


def test_many_parts_are_shared_out_without_bias():
    rng, names = np.random.default_rng(7), list("abcdefgh")
    logs = np.linspace(2, 6, 8) + np.linspace(1, 0.3, 8) * rng.normal(size=(4000, 8))
    whole = pd.DataFrame(np.exp(logs).round(), columns=names).assign(total=lambda d: d.sum(axis=1))
    imp = impute(hide(whole, names), edits=[" + ".join(names) + " == total"])
    assert (imp.data[names].sum(axis=1) == whole["total"]).all()
    assert set(imp.donors["how"]) == {"prorated", "deduced"}
    assert (imp.donors.groupby("recipient")["donor"].nunique() <= 1).all()
    errors = imp.data[names] - whole[names]
    assert (errors.mean().abs() < 4 * errors.sem()).all()
