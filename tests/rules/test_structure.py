"""Derived columns, blocks that share a donor, groups that share a value, and kept fills."""

import numpy as np
import pandas as pd
import pytest

import pmmbridge as pb
from pmmbridge.cli import main
from tests.rules.tables import PARTS, SUM, ages, fuels, hide, impute, ways

BMI = "Weight / (Height / 100) ** 2"


def bodies(n=500):
    rng = np.random.default_rng(1)
    x = rng.normal(size=n)
    height = (170 + 6 * x + 6 * rng.normal(size=n)).round(1)
    weight = (height**2 / 400 * np.exp(0.15 * rng.normal(size=n))).round(1)
    return pd.DataFrame({"ID": np.arange(n) + 100, "x": x, "Height": height, "Weight": weight})


def test_a_new_column_is_computed_in_every_file_and_its_estimates_pool():
    gappy = hide(bodies(), ["Height", "Weight"])
    formulas = {"Obese": "BMI >= 30", "BMI": BMI, "Class": "cut(BMI, [25, 30])"}
    imp = impute(gappy, id="ID", derived=formulas, m=3)
    for done in imp.datasets:
        assert np.allclose(done["BMI"], done.eval(BMI))
        assert (done["Obese"] == (done["BMI"] >= 30)).all()
        assert ((done["Class"] == "30 and over") == done["Obese"]).all()
    assert imp.flags["BMI"].equals(gappy.isna().any(axis=1))
    assert set(imp.donors["variable"]) == {"Height", "Weight"}
    own, written_out = imp.mean("BMI"), imp.mean(BMI)
    columns = ["estimate", "se", "n", "imputed", "files"]
    assert np.allclose(own[columns], written_out[columns])
    assert imp.proportion("Class")["estimate"].iloc[-1] == pytest.approx(
        imp.mean("Obese")["estimate"].item()
    )
    assert "BMI" not in gappy


def test_a_level_that_only_filled_rows_reach_is_written():
    frame = bodies().assign(Low=0.0)
    frame.loc[:4, ["Weight", "Low"]] = np.nan, 300
    size = {"Size": "where(Weight >= 300, 'huge', 'usual')"}
    done = impute(frame, "Weight", ["x"], edits=["Weight >= Low"], derived=size).data
    assert done["Size"].tolist() == ["huge"] * 5 + ["usual"] * 495


@pytest.mark.parametrize("decimals", [1, 2, 15])
def test_a_known_derived_value_fixes_its_last_input(decimals):
    whole = bodies().assign(BMI=lambda d: d.eval(BMI).round(decimals))
    gappy = hide(whole, ["Height", "Weight", "BMI"])
    imp = impute(gappy, id="ID", derived={"BMI": BMI})
    assert imp.data["BMI"].where(gappy["BMI"].notna()).equals(gappy["BMI"])
    assert np.allclose(imp.data["BMI"], imp.data.eval(BMI), atol=0.51 * 10.0**-decimals, rtol=1e-9)
    for name, other in (("Weight", "Height"), ("Height", "Weight")):
        rows = gappy[name].isna() & gappy[[other, "BMI"]].notna().all(axis=1)
        assert set(ways(imp, name)[gappy["ID"][rows]]) == {"deduced"}
        assert np.allclose(imp.data[name][rows], whole[name][rows], atol=3 * 10.0**-decimals)
        assert "BMI" not in imp.predictors[name]


def test_a_derived_column_predicts_other_targets_and_decides_a_universe():
    whole = bodies().assign(BMI=lambda d: d.eval(BMI))
    noise = np.random.default_rng(2).normal(size=500)
    whole = whole.assign(
        Sugar=whole["BMI"] + noise, Diet=np.where(whole["BMI"] >= 25, noise, np.nan)
    )
    gappy = hide(whole, ["Weight", "Sugar", "Diet"])
    gappy["BMI"] = gappy.eval(BMI)
    imp = impute(gappy, id="ID", derived={"BMI": BMI}, universe={"Diet": "BMI >= 25"})
    assert imp.data["Diet"].notna().equals(imp.data["BMI"] >= 25)
    assert "BMI" in imp.predictors["Sugar"]


@pytest.mark.parametrize("name", ["Pay", "AnyPay"])
def test_not_asked_is_filled_with_a_constant(name):
    rng = np.random.default_rng(3)
    works = rng.random(400) < 0.6
    pay = np.where(works, rng.integers(100, 900, 400), np.nan)
    gappy = hide(
        pd.DataFrame({"Works": np.where(works, "yes", "no"), "Pay": pay}), ["Works", "Pay"]
    )
    formula = {name: "where(Works == 'yes', Pay, 0)"}
    imp = impute(gappy, universe={"Pay": "Works == 'yes'"}, derived=formula)
    assert (imp.data[name] > 0).equals(imp.data["Works"] == "yes")
    assert imp.data[name].notna().all()
    mean = imp.mean(name).iloc[0]
    assert mean["n"] == 400
    assert abs(mean["estimate"] - np.nan_to_num(pay).mean()) < 2 * mean["se"]


def test_a_formula_on_a_column_that_stays_incomplete_is_pointed_out():
    gappy = hide(bodies(), ["Height", "Weight"])
    with pytest.warns(pb.PmmWarning, match="'BMI' stays blank .* 'Height'"):
        done = impute(gappy, "Weight", id="ID", derived={"BMI": BMI}).data
    assert done["BMI"].isna().equals(gappy["Height"].isna())


def test_a_block_shares_one_donor():
    gappy = hide(fuels(), PARTS, 0.4).drop(columns="total")
    imp = impute(gappy, together=[["gas", "oil"]])
    donors = imp.donors.pivot(index="recipient", columns="variable", values="donor")
    both = donors.dropna(subset=["gas", "oil"])
    assert len(both) == gappy[["gas", "oil"]].isna().all(axis=1).sum()
    assert both["gas"].equals(both["oil"])
    assert np.array_equal(
        imp.data.loc[both.index, ["gas", "oil"]], gappy.loc[both["gas"], ["gas", "oil"]]
    )
    assert np.corrcoef(gappy["x"][both.index], gappy["x"][both["gas"]])[0, 1] > 0.8
    pool = imp.explain(both.index[0], "oil")
    assert pool.loc[pool["chosen"], "donor"].item() == both["oil"].iloc[0]


@pytest.mark.parametrize("rule", [{"together": ["y", "z"]}, {"edits": "y + z == total"}])
def test_gaps_that_share_a_donor_follow_the_chosen_learner(rule):
    rng = np.random.default_rng(0)
    x, noise = rng.uniform(-2, 2, 500), 0.2 * rng.normal(size=(2, 500))
    whole = pd.DataFrame({"x": x, "y": 1 + x**2 + noise[0], "z": 6 - x**2 + noise[1]})
    whole["total"] = whole["y"] + whole["z"]
    gaps = rng.random(500) < 0.3
    gappy = whole.assign(y=whole["y"].mask(gaps), z=whole["z"].mask(gaps))
    # A straight line in one predictor would still order the rows, so there are idle ones.
    gappy[["a", "b", "c"]] = rng.normal(size=(500, 3))
    done = pb.impute(gappy, ["y", "z"], ["x", "a", "b", "c"], learner="gam", n_jobs=1, **rule).data
    assert np.corrcoef(done["y"][gaps], whole["y"][gaps])[0, 1] > 0.8


def test_a_block_of_categories_keeps_to_its_class():
    rng = np.random.default_rng(4)
    frame = pd.DataFrame(rng.choice(list("abc"), (400, 3)), columns=["one", "two", "area"])
    gappy = hide(frame, ["one", "two"], 0.5)
    donors = impute(gappy, together=["one", "two"], classes="area").donors
    assert (donors.groupby("recipient")["donor"].nunique() == 1).all()
    assert np.array_equal(frame["area"][donors["donor"]], frame["area"][donors["recipient"]])


def homes(count=250):
    rng = np.random.default_rng(5)
    home, z = np.repeat(range(count), rng.integers(1, 6, count)), rng.normal(size=count)
    rent = (800 + 100 * z + 150 * rng.normal(size=count)).round()[home]
    whole = pd.DataFrame({"home": home, "rooms": z[home], "rent": rent})
    gaps = (rng.random(count) < 0.3)[home] | (rng.random(len(home)) < 0.2)
    return whole, whole.assign(rent=whole["rent"].mask(gaps))


def test_a_group_has_a_members_answer_or_one_donors():
    whole, gappy = homes()
    imp = impute(gappy, design=pb.Design(psu="home"), constant_within={"rent": "home"}, m=2)
    answered = gappy.groupby("home")["rent"].transform("count") > 0
    for done in imp.datasets:
        assert (done.groupby("home")["rent"].nunique() == 1).all()
        assert done["rent"][answered].equals(whole["rent"][answered])
    first = imp.donors.query("file == 1").set_index("recipient")
    assert ((first["how"] == "deduced") == answered[first.index]).all()
    assert (first.groupby(gappy["home"])["donor"].nunique() <= 1).all()
    assert imp.edits.iloc[0].tolist() == ["rent is constant within home", "declared", 0, 0]
    for row in first.index[:6]:
        pool = imp.explain(row, "rent")
        assert pool.loc[pool["chosen"], "value"].item() == imp.data["rent"][row]


def test_a_groups_value_is_possible_for_every_member():
    whole, gappy = homes()
    gappy["limit"] = whole["rent"] + np.random.default_rng(6).integers(0, 200, len(whole))
    options = {"constant_within": {"rent": "home"}, "edits": ["rent <= limit"]}
    done = impute(gappy, "rent", ["rooms"], pb.Design(psu="home"), **options).data
    assert (done["rent"] <= done["limit"]).all()
    assert (done.groupby("home")["rent"].nunique() == 1).all()


def test_members_who_disagree_are_reported():
    gappy = homes()[1]
    gappy.loc[:1, ["home", "rent"]] = [[-1, 500], [-1, 600]]
    with pytest.warns(pb.PmmWarning) as caught:
        imp = impute(gappy, "rent", ["rooms"], constant_within={"rent": "home"})
    assert "rows 0, 1 break 'rent is constant within home'" in str(caught[0].message)
    assert imp.data["rent"][:2].tolist() == [500, 600]


@pytest.mark.parametrize("design", [{}, {"weight": "w"}, {"weight": "w", "strata": "area"}])
@pytest.mark.parametrize("groups", [{"rent": "home"}, {"rent": "home", "tax": "street"}])
def test_the_coarsest_groups_are_the_clusters_of_a_design_with_none(design, groups):
    gappy = homes()[1].eval("w = 1 + home % 7").eval("street = home // 2").eval("area = home // 50")
    gappy["tax"] = gappy["street"] % 9
    psu = list(groups.values())[-1]
    implied, stated = (
        impute(gappy, "rent", ["rooms"], pb.Design(**own), constant_within=groups, m=3)
        for own in (design, design | {"psu": psu})
    )
    assert implied.design == stated.design
    pd.testing.assert_frame_equal(implied.mean(), stated.mean())


def test_groups_that_cannot_be_clusters_leave_the_design_and_doubtful_ones_are_refused():
    gappy = homes()[1].assign(row=lambda f: f.index, sex=lambda f: f.index % 2, N=5000)
    gappy["region"] = gappy["home"] % 4

    def design_of(groups, frame=gappy, **design):
        return impute(frame, "rent", ["rooms"], pb.Design(**design), constant_within=groups).design

    assert design_of({"rent": "home"}, strata="sex").psu is None
    assert design_of({"N": "region"}, strata="region").psu is None
    assert design_of({"N": "region"}, psu="row").psu == "row"
    unlabelled = gappy.assign(home=gappy["home"].mask(gappy.index == 3))
    for groups, options in [
        ({"N": "region"}, {}),
        ({"rent": "home"}, {"fpc": "N"}),
        ({"rent": "home"}, {"frame": unlabelled}),
    ]:
        with pytest.raises(pb.PmmError, match="sampled whole") as refusal:
            design_of(groups, **options)
        assert refusal.value.argument == "psu"


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"derived": {"a": "b + 1", "b": "a + 1"}}, "use each other"),
        ({"derived": {"a": "Wieght * 2"}}, "Did you mean 'Weight'"),
        ({"derived": {"ID": "x"}}, "cannot be derived: it is the id"),
        ({"derived": {"Height": "where(x > 0, 'tall', 'short')"}}, "Derive a new column"),
        ({"derived": ["BMI"]}, "Map each derived column"),
        ({"together": [["Weight"]]}, "two or more"),
        ({"together": [["Weight", "Height"], ["x", "Height"]]}, "in two blocks"),
        ({"targets": "Height", "together": ["Weight", "Height"]}, "is not a target"),
        ({"constant_within": "x"}, "Map each target"),
        ({"keep": bodies()}, "no column such as 'Height_imputed'"),
        ({"find_edits": "no"}, "true or false"),
    ],
)
def test_a_bad_rule_is_refused(options, message):
    with pytest.raises(pb.PmmError, match=message):
        impute(hide(bodies(), ["Weight", "Height"]), id="ID", **options)


def people():
    frame = ages(300).assign(ID=[f"p{k}" for k in range(300)])
    frame["job"] = np.where(frame["x"] > 0, "desk", "field")
    frame["day"] = pd.Timestamp("2020-01-01") + pd.to_timedelta(frame["age"], "D")
    return hide(frame, ["onset", "job", "day"])


@pytest.mark.parametrize("ending", [None, "csv", "rds", "dta", "xlsx"])
@pytest.mark.parametrize("m", [1, 2])
def test_fills_are_kept_where_they_are_still_gaps_and_still_possible(ending, m, tmp_path):
    gappy, options = people(), {"id": "ID", "edits": ["onset <= age"], "m": m}
    keep = before = impute(gappy, **options)
    if ending:
        before.write(keep := tmp_path / f"before.{ending}")
    answered, younger = gappy.index[gappy["onset"].isna() & (before.data["onset"] > 20)][:2]
    gappy.loc[answered, "onset"], gappy.loc[younger, "age"] = 1, 19
    after = impute(gappy[1:].sample(frac=1, random_state=0), keep=keep, seed=2, **options)
    for old, new in zip(before.datasets, after.datasets, strict=True):
        assert new.sort_index().drop([answered, younger]).equals(old[1:].drop([answered, younger]))
        assert new["onset"][answered] == 1
        assert new["onset"][younger] <= 19
    first = after.donors.drop_duplicates(["variable", "recipient"])
    assert first.loc[first["how"] != "kept", "recipient"].tolist() == [gappy["ID"][younger]]
    assert first["donor"].notna().mean() > 0.95


def test_keeping_fills_leaves_the_standard_errors_alone():
    gappy = people()
    before = impute(gappy, id="ID", seed=5)
    assert (
        impute(gappy, id="ID", keep=before)
        .mean("onset")
        .equals(impute(gappy, id="ID").mean("onset"))
    )
    several = impute(gappy, id="ID", keep=before, m=3).datasets
    assert [done.equals(before.data) for done in several] == [True, False, False]


def test_without_an_id_only_the_same_rows_are_kept():
    gappy = people().drop(columns="ID")
    before = impute(gappy)
    assert impute(gappy, keep=before, seed=2).data.equals(before.data)
    for other in (gappy[1:], gappy.sample(frac=1, random_state=0)):
        with pytest.raises(pb.PmmError, match="Match them with id"):
            impute(other, keep=before)


def test_every_rule_has_its_option_and_its_line_in_a_job(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    whole, gappy = homes(100)
    parts = hide(fuels(len(whole)), PARTS).assign(a=whole["rooms"] ** 2, b=np.sin(whole.index))
    pd.concat([gappy, hide(parts, ["a", "b"], seed=1)], axis=1).to_csv("homes.csv", index=False)
    typed = ["--edits", SUM, "--derived", "share=gas / total", "--together", "a,b", "--psu", "home"]
    typed += ["--constant-within", "rent=home", "--no-find-edits", "--mean", "x"]
    assert main(["impute", "homes.csv", *typed, "--output", "typed.csv"]) == 0
    (tmp_path / "job.toml").write_text(
        f'file = "homes.csv"\npsu = "home"\nedits = ["{SUM}"]\ntogether = [["a", "b"]]\n'
        'mean = "x"\nfind_edits = false\n'
        '[derived]\nshare = "gas / total"\n[constant_within]\nrent = "home"\n'
    )
    assert main(["impute", "--job", "job.toml", "--output", "job.csv"]) == 0
    again = ["--seed", "2", "--keep", "job.csv", "--output", "kept.csv"]
    assert main(["impute", "--job", "job.toml", *again]) == 0
    done, same, kept = (pd.read_csv(f"{name}.csv") for name in ("typed", "job", "kept"))
    assert done.equals(same)
    assert np.allclose(done[[*PARTS, "rent", "a", "share"]], kept[[*PARTS, "rent", "a", "share"]])
    assert np.allclose(done["share"], done["gas"] / done[PARTS].sum(axis=1))
    assert (done.groupby("home")["rent"].nunique() == 1).all()
    both = done[done["a_imputed"] & done["b_imputed"]]
    assert both["a_donor"].equals(both["b_donor"])


def test_the_hot_deck_refuses_a_formula_of_two_incomplete_columns():
    imp = impute(
        hide(bodies(), ["Height", "Weight"]), id="ID", derived={"BMI": BMI}, method="hotdeck"
    )
    with pytest.raises(pb.PmmError, match="has gaps too"):
        imp.mean("BMI")


@pytest.mark.parametrize("layout", ["replicates", "mice"])
def test_a_release_and_a_report_hold_computed_values(layout, tmp_path):
    imp = impute(hide(fuels(200), PARTS), edits=[SUM], derived={"share": "gas / total"})
    imp.release(tmp_path / "public.csv", layout, m=3)
    public = pd.read_csv(tmp_path / "public.csv").dropna()
    assert np.allclose(public[PARTS].sum(axis=1), public["total"])
    assert np.allclose(public["share"], public["gas"] / public["total"])
    assert public["share_imputed"].equals(public["gas_imputed"])
    imp.report(tmp_path / "report.html")


def test_an_edit_on_a_rounded_derived_column_holds_for_its_exact_values():
    whole = bodies().assign(BMI=lambda d: d.eval(BMI).round())
    gappy = hide(whole.assign(Top=whole["BMI"]), ["Weight"], 0.5)
    gappy["BMI"] = gappy["BMI"].mask(gappy["Weight"].isna())
    done = impute(gappy, id="ID", derived={"BMI": BMI}, edits=["BMI <= Top"]).data
    assert (done["BMI"] <= done["Top"] + 1e-9).all()
