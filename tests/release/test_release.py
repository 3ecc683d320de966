import re

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import pmmbridge as pb
from pmmbridge.results.release import layouts, released
from tests.inference.samples import DESIGN, gappy, imputed, paired_jackknife, plain, whole


def with_replicates(factors, **options):
    def make(frame):
        columns = {f"r{k}": frame["w"] * column for k, column in enumerate(factors(frame))}
        return frame.assign(**columns), pb.Design("w", replicates=list(columns), **options)

    return make


def jackknife(frame):
    cluster = frame["stratum"] * 4 + frame["psu"]
    return [(cluster != k) * 24 / 23 for k in range(24)]


def signs(size, clusters=24):
    def factors(frame):
        drawn = np.random.default_rng(0).choice([-1, 1], (80, clusters))
        return 1 + size * drawn[:, frame.index % clusters]

    return factors


def paired(frame):
    frame, names = paired_jackknife(frame)
    return frame.drop(columns="half"), pb.Design("w", replicates=names, method="jk2")


DESIGNS = {
    "simple": lambda frame: (frame, pb.Design()),
    "clustered": lambda frame: (frame, DESIGN),
    "finite": lambda frame: (frame.assign(N=8), pb.Design("w", "stratum", "psu", "N")),
    "lonely": lambda frame: (
        frame.assign(psu=frame["psu"] * (frame["stratum"] > 0)),
        pb.Design("w", "stratum", "psu", lonely_psu="adjust"),
    ),
    "zero weights": lambda frame: (frame.assign(w=frame["w"] * (frame.index % 7 > 0)), DESIGN),
    "jk1": with_replicates(jackknife, method="jk1"),
    "jk2": paired,
    "brr": with_replicates(signs(1), method="brr"),
    "fay": with_replicates(signs(0.3), method="fay", mse=False),
    "negative": with_replicates(signs(1.5, 480), method="bootstrap", scale=1 / (80 * 1.5**2)),
}


def in_python(path):
    names = {}
    note = path.with_name(f"{path.name}.note.md").read_text("utf-8")
    exec(re.search("```python\n(.*?)```", note, re.DOTALL)[1], names)
    return names["estimate"], names["se"]


@pytest.mark.parametrize("kind", DESIGNS)
def test_replicates_give_rubins_errors_under_every_design(kind):
    frame, design = DESIGNS[kind](gappy("yz").assign(z=lambda f: f["z"].mask(f.index % 5 < 2)))
    imp = imputed(frame, ["y", "z"], design=design, m=20)
    release = released(imp._run)
    table, file = release.table, plain(release.table, release.design)
    for ask in (
        lambda r: r.mean(["y", "z", "x"]),
        lambda r: r.total("z"),
        lambda r: r.regression("z ~ x"),
    ):
        theirs, ours = ask(file), ask(imp)
        np.testing.assert_allclose(theirs["estimate"], ours["estimate"], rtol=1e-9)
        np.testing.assert_allclose(theirs["se"], ours["se"], rtol=0.1)
    # The test would be idle if the imputation added nothing.
    assert imp.mean("z").attrs["nonresponse_share"][0] > 0.2

    weights = table[[release.design.weight, *release.design.replicates]]
    assert (weights >= 0).all(axis=None)
    added = table.groupby("record")[[release.design.weight, "fraction"]].sum()
    np.testing.assert_allclose(added.iloc[:, 0], frame["w"] if design.weight else 1)
    np.testing.assert_allclose(added["fraction"], 1)
    assert not set(design.replicates or ()) & set(table.columns)


def test_a_single_file_is_released_as_the_files_behind_its_estimates():
    imp = imputed(gappy(), m=1)
    release = released(imp._run)
    found = plain(release.table, release.design).mean("y")["estimate"][0]
    assert found == pytest.approx(imp.mean("y")["estimate"][0], rel=1e-12)


def test_a_record_has_one_row_for_each_distinct_completion():
    frame = gappy("y").assign(y=lambda f: (f["y"] > 10).map({True: "hi", False: "lo"}))
    frame["y"] = frame["y"].mask(gappy("y")["y"].isna())
    table = released(imputed(frame, m=20)._run).table
    rows = table.groupby("record").size().to_numpy()
    assert (rows[frame["y"].notna()] == 1).all()
    assert rows.max() == 2
    assert table["y_imputed"].tolist() == frame["y"].isna()[table["record"] - 1].tolist()


@settings(derandomize=True, deadline=None, max_examples=4)
@given(st.integers(0, 99))
def test_row_order_changes_nothing(seed):
    frame = gappy(n=96).assign(key=range(96))
    tables = [
        released(imputed(rows, id="key")._run).table.drop(columns="record")
        for rows in (frame, frame.sample(frac=1, random_state=seed))
    ]
    pd.testing.assert_frame_equal(*(table.sort_values(["key", "y"]) for table in tables))


@pytest.mark.parametrize(
    ("name", "layout"),
    [
        ("a.csv", "replicates"),
        ("a.xpt", "replicates"),
        ("a.dta", "stata"),
        ("a.xpt", "sas"),
        ("a.rds", "mice"),
    ],
)
def test_the_notes_python_lines_work_and_no_donor_is_named(name, layout, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    imp = imputed(gappy(n=240).assign(key=lambda f: f.index + 7_000), id="key")
    design = imp.release(name, layout)
    table, ours = pb.read(name), imp.mean("y")
    estimate, se = in_python(tmp_path / name)
    assert estimate == pytest.approx(ours["estimate"][0])
    assert se == pytest.approx(ours["se"][0], rel=0.1 if layout == "replicates" else 1e-9)
    assert set(design.columns) <= set(table.columns)
    assert [c for c in table if table[c].isin(range(7_000, 7_240)).any()] == ["key"]


@pytest.mark.parametrize(
    ("layout", "key", "first"), [("stata", "imputation", 0), ("sas", "_Imputation_", 1)]
)
def test_stacks_are_sorted_and_only_stata_has_the_original(layout, key, first, tmp_path):
    frame = gappy(["y", "group"], n=120)
    frame["y"] = frame["y"].fillna(-9)
    imp = pb.impute(frame, design=DESIGN, m=3, learner="linear", missing_codes={"y": [-9]})
    table = released(imp._run, layout).table
    assert table[key].tolist() == np.repeat(range(first, 4), 120).tolist()
    assert table["record"].tolist() == [*range(1, 121)] * (4 - first)
    assert table["y"].isna().tolist() == ((table[key] == 0) & (table["y_imputed"] == 1)).tolist()
    np.testing.assert_array_equal(table.loc[table[key] == 2, "y"], imp.datasets[1]["y"])
    if layout == "stata":
        imp.release(tmp_path / "a.dta", layout)
        stored = pd.read_stata(tmp_path / "a.dta", convert_categoricals=False)
        assert stored["group"].dtype.kind in "fi"
        assert "imputed(y group)" in (tmp_path / "a.dta.note.md").read_text()


def test_names_that_clash_or_that_a_format_refuses(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    frame = gappy(n=120).drop(columns="z").assign(record=1, repw1=2)
    frame = frame.rename(columns={"w": "final weight"})
    imp = imputed(frame, design=pb.Design("FINAL WEIGHT", "stratum", "psu"))
    with pytest.warns(pb.PmmWarning, match="final_weight"):
        design = imp.release("a.dta")
    table = pb.read("a.dta")
    assert design.weight == "final_weight"
    assert (table[["record", "repw1"]] == [1, 2]).all(axis=None)
    assert in_python(tmp_path / "a.dta")[0] == pytest.approx(imp.mean("y")["estimate"][0])


@pytest.mark.parametrize("layout", ["replicates", "mice"])
def test_an_index_that_names_the_records_is_written(layout, tmp_path):
    frame = gappy(n=60).rename(lambda row: f"p{row + 1}").rename_axis("person")
    imputed(frame).release(tmp_path / "a.parquet", layout)
    table = pb.read(tmp_path / "a.parquet")
    assert table["person"].tolist() == [f"p{row}" for row in table[layouts.KEYS[layout][1]]]


def test_with_no_gaps_it_is_the_designs_own_replicates():
    imp = imputed(whole())
    release = released(imp._run)
    assert (len(release.table), len(release.design.replicates)) == (480, 32)
    found = plain(release.table, release.design).total("y")["se"][0]
    assert found == pytest.approx(imp.total("y")["se"][0], rel=1e-4)


def test_refusals_come_before_any_file(tmp_path, monkeypatch):
    imp = imputed(gappy(n=120))
    (tmp_path / "b.csv.note.md").write_text("mine")
    for options, fault in [
        ({"layout": "spss"}, "Unknown layout"),
        ({"m": 1}, "at least 2"),
        ({"m": 10**8, "layout": "sas"}, "limit of"),
        ({"path": tmp_path / "b.csv", "overwrite": False}, "exists"),
    ]:
        with pytest.raises(pb.PmmError, match=fault):
            imp.release(**{"path": tmp_path / "a.csv"} | options)
    assert [path.name for path in tmp_path.iterdir()] == ["b.csv.note.md"]

    monkeypatch.setattr(layouts, "MAX_CELLS", 50_000)
    with pytest.raises(pb.PmmError, match="limit of") as refusal:
        released(imp._run, m=20)
    fitting = int(re.search(r"m=(\d+)", str(refusal.value))[1])
    assert 35_000 < released(imp._run, m=fitting).table.size <= 50_000


@pytest.mark.parametrize("m", [1, 2])
def test_write_can_leave_out_the_donors(m, tmp_path):
    imputed(gappy(n=60), m=m).write(tmp_path / "a.csv", donors=False)
    assert [name for name in pb.read(tmp_path / "a.csv") if "y_" in name] == ["y_imputed"]


def test_a_release_keeps_the_relations_to_every_column_by_default():
    release = released(pb.impute(gappy(n=1200).drop(columns="z"), "y", design=DESIGN)._run)
    found, truth = plain(release.table, release.design), plain(whole(1200))
    slopes = [r.regression("y ~ x + group")["estimate"][2] for r in (found, truth)]
    assert slopes[0] == pytest.approx(slopes[1], abs=0.15)


@pytest.mark.parametrize("layout", ["replicates", "sas"])
def test_a_release_names_a_column_that_matters_and_was_no_predictor(layout):
    frame = gappy(n=1200).drop(columns="z")
    frame = frame.assign(noise=np.arange(1200) % 7, wild=np.inf, lists=[[k] for k in frame.index])
    with pytest.warns(pb.PmmWarning, match=r"depends on 'group', so .* predictors"):
        released(pb.impute(frame, "y", "x", DESIGN, m=5)._run, layout)


@pytest.mark.parametrize(
    ("size", "strata", "lines"),
    [
        (40, "stratum", ["_TOTAL_ = N;", "data=survey total=fpc;"]),
        (0.1, "stratum", ["_RATE_ = N;", "data=survey rate=fpc;"]),
        (40, None, ["data=survey total=40;"]),
        (0.1, None, ["data=survey rate=0.1;"]),
    ],
)
def test_sas_is_told_the_finite_population_correction(tmp_path, size, strata, lines):
    imp = imputed(gappy().assign(N=size), design=pb.Design("w", strata, "psu", "n"))
    imp.release(tmp_path / "a.csv", "sas")
    assert all(line in (tmp_path / "a.csv.note.md").read_text("utf-8") for line in lines)
