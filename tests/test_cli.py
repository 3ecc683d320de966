import json
import os
import re
import shlex
import shutil
import subprocess
import sys
from dataclasses import fields
from inspect import signature
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import pmmbridge as pb
from pmmbridge import io
from pmmbridge.cli import main, options, simulate, tables
from pmmbridge.cli.wording import AS_OPTION, OptionWording
from pmmbridge.errors import argument

EXAMPLES = Path(__file__).parents[1] / "examples"
PROGRAM = [sys.executable, "-m", "pmmbridge"]
DESIGN = pb.Design("Weight", "Stratum", "PSU")
QUICK = ["--learner", "linear", "--jobs", "1"]
JOB = ["impute", "survey.csv", *QUICK, "--weight", "Weight", "--strata", "Stratum"]
JOB += ["--psu", "PSU", "--id", "ID"]
FIGURES = ["estimate", "se", "lower", "upper", "df"]


@pytest.fixture(autouse=True)
def _folder(tmp_path, monkeypatch):
    for name in ("survey.csv", "sample.rds"):
        shutil.copy(EXAMPLES / name, tmp_path)
    monkeypatch.chdir(tmp_path)


@pytest.fixture
def cli(capsys):
    def call(*words, status=0):
        found, (out, err) = main(words), capsys.readouterr()
        assert found == status, err
        return out, err

    return call


@pytest.fixture
def estimates(cli):
    return lambda *words: pd.DataFrame(json.loads(cli(*words, "--json")[0])["estimates"])


def library(targets, function=pb.impute, data="survey.csv", **settings):
    settings = {"design": DESIGN, "id": "ID", "learner": "linear", "n_jobs": 1} | settings
    return function(data, targets, **settings)


def assert_same(found, *expected):
    np.testing.assert_array_equal(found[FIGURES], pd.concat(expected)[FIGURES])


def printed_and_loaded(*words):
    command = [sys.executable, "-X", "importtime", *PROGRAM[1:], *words]
    done = subprocess.run(command, capture_output=True, text=True, check=True)
    loaded = {line.rpartition("|")[2].strip() for line in done.stderr.splitlines()}
    assert "pmmbridge.cli" in loaded
    return done.stdout, loaded


@pytest.mark.parametrize("words", ["--help", "--version", "impute --help", "estimate --help"])
def test_help_loads_no_heavy_library(words):
    printed, loaded = printed_and_loaded(*words.split())
    assert (f"pmmbridge {pb.__version__}" if words == "--version" else "usage:") in printed
    assert not loaded & {"numpy", "pandas", "matplotlib", "scipy"}


@pytest.mark.parametrize(
    ("words", "unused"),
    [
        (["estimate", "sample.rds", "--method", "Naive"], "scipy"),
        ([*JOB, "--target", "Income", "--output", "out.csv"], "scipy.stats"),
    ],
)
def test_a_command_loads_no_library_that_it_does_not_use(words, unused):
    _, loaded = printed_and_loaded(*words)
    assert not loaded & {unused, "sklearn", "xgboost", "matplotlib", "jinja2", "joblib"}


def test_every_argument_of_the_library_has_an_option():
    renamed = {"targets": "target", "predictors": "predictor", "n_jobs": "jobs"}
    names = {name for f in (pb.impute, pb.reweight, pb.read) for name in signature(f).parameters}
    names |= {field.name for field in fields(pb.Design)}
    assert {renamed.get(n, n) for n in names} - set(options.ALL) == {"data", "design", "path"}


def test_estimate_prints_what_f_ml_returns(cli):
    expected = pb.f_ML("sample.rds", "PMM1").estimate
    assert float(cli("estimate", "sample.rds", "--method", "pmm1")[0]) == pytest.approx(expected)
    pb.read("sample.rds").to_csv("saved.csv", index=False, encoding="cp1252", sep=";", decimal=",")
    out, _ = cli("estimate", "saved.csv", "--method", "PMM1", "--decimal", ",", "--json")
    assert json.loads(out)["estimate"] == pytest.approx(expected)


def test_the_files_and_estimates_are_the_librarys(estimates):
    found = estimates(
        *JOB,
        *("--target", "income,SmokesNow", "--target", "Drinks", "--predictor", "Age,Se?,BMI"),
        *("--universe", "SmokesNow=EverSmoked == 'yes'", "--missing-codes", "Drinks=99,-1"),
        *("--classes", "Sex", "--donors", "7", "--seed", "5"),
        *("--output", "out.csv", "--report", "out.html"),
    )
    imp = library(
        ["Income", "SmokesNow", "Drinks"],
        predictors=["Age", "Sex", "BMI"],
        universe={"SmokesNow": "EverSmoked == 'yes'"},
        missing_codes={"Drinks": [99, -1]},
        classes="Sex",
        donors=7,
        seed=5,
    )
    assert_same(found, imp.mean("Income"), imp.proportion("SmokesNow"), imp.mean("Drinks"))
    assert found["nonresponse_share"][0] == imp.mean("Income").attrs["nonresponse_share"][0]
    imp.write("expected.csv")
    assert Path("out.csv").read_bytes() == Path("expected.csv").read_bytes()
    assert "Imputation report" in Path("out.html").read_text("utf-8")


def test_every_kind_of_estimate(cli, estimates):
    words = [*JOB, "--target", "Income", "--by", "Sex", "--mean", "Income", "--total", "Income"]
    words += ["--proportion", "Region", "--quantile", "0.25,0.5", "--regression", "Income ~ Age"]
    imp, found = library("Income"), estimates(*words)
    assert_same(
        found,
        imp.mean(by="Sex"),
        imp.proportion("Region", by="Sex"),
        imp.total(by="Sex"),
        imp.quantile(q=[0.25, 0.5], by="Sex"),
        imp.regression("Income ~ Age"),
    )
    assert found["by"][0] == {"Sex": "female"}
    out, err = cli(*words)
    titles = [block.partition("\n")[0] for block in out.split("\n\n")]
    assert titles == ["Means", "Proportions", "Totals", "Quantiles", "Income ~ Age"]
    assert out.splitlines()[2].split()[:3] == ["Income", "female", f"{found['estimate'][0]:,.0f}"]
    assert "Predictive mean matching" in err


@pytest.mark.parametrize("method", ["regression", "residual", "hotdeck", "propensity", "aipw"])
def test_every_method(estimates, method):
    found = estimates(*JOB, "--target", "Income", "--method", method, "--output", "out.parquet")
    weighting = method in ("propensity", "aipw")
    result = library("Income", pb.reweight if weighting else pb.impute, method=method)
    assert_same(found, result.mean())
    written = pb.read("out.parquet")
    if weighting:
        np.testing.assert_array_equal(written["Income_weight"], result.weights["Income"])
    else:
        np.testing.assert_array_equal(written["Income"], result.data["Income"])


def test_replicates_by_pattern_leave_out_the_weight(estimates):
    frame, rng = pb.read("survey.csv")[["ID", "Weight", "Age", "Income"]], np.random.default_rng(1)
    names = [f"Weight{k}" for k in range(8)]
    for name in names:
        frame[name] = frame["Weight"] * rng.choice([0.3, 1.7], len(frame))
    io.write(frame, "brr.parquet")
    found = estimates(
        *("impute", "brr.parquet", *QUICK, "--target", "Income", "--id", "ID"),
        *("--weight", "Weight", "--replicates", "weight*", "--replicate-method", "fay"),
        *("--rho", "0.3", "--no-mse", "--df", "6"),
    )
    design = pb.Design("Weight", replicates=names, method="fay", rho=0.3, mse=False, df=6)
    assert_same(found, library("Income", data=frame, design=design).mean())


def test_a_job_file_starts_from_its_folder_and_yields_to_options(estimates):
    Path("jobs").mkdir()
    Path("jobs/job.toml").write_text(
        """file = "../survey.csv"
        targets = ["Drinks"]
        id = "ID"
        learner = "linear"
        m = 2
        seed = 9
        output = "out.csv"
        design = { weight = "Weight", strata = "Stratum", psu = "PSU", lonely-psu = "adjust" }
        [universe]
        Drinks = "Age >= 21"
        [missing_codes]
        Drinks = [99]
        """,
        encoding="utf-8-sig",
    )
    found = estimates("impute", "--job", "jobs/job.toml", "--seed", "4")
    settings = {"universe": {"Drinks": "Age >= 21"}, "missing_codes": [99], "m": 2, "seed": 4}
    assert_same(found, library("Drinks", **settings).mean())
    assert set(pb.read("jobs/out.csv")[".imp"]) == {0, 1, 2}


@pytest.mark.parametrize(
    ("text", "phrase"),
    [
        ("wieght = 'W'", "Did you mean 'weight'"),
        ("m = 2.5", "m cannot be 2.5"),
        ("weight = ['a', 'b']", "weight cannot be"),
        ("overwrite = 'no'", "true or false"),
        ("target = [{a = 1}]", "target cannot hold"),
        ("target = 'a'\ntargets = 'b'", "set twice"),
        ("target = Income", "line 1"),
    ],
)
def test_a_bad_job_file_is_refused(cli, text, phrase):
    Path("job.toml").write_text(text)
    assert phrase in cli("impute", "--job", "job.toml", status=2)[1]


def test_joining_gives_the_result_of_one_file(cli, estimates):
    frame = pb.read("survey.csv")
    io.write(frame.drop(columns="Cholesterol"), "people.csv")
    lab = frame[["ID", "Sex", "Cholesterol"]].dropna().iloc[::-1]
    lab = lab.assign(ID=lab["ID"].astype(float)).rename(columns={"ID": "id"})
    lab.attrs = {"variable_labels": {"Cholesterol": "mmol/L"}}
    io.write(lab, "lab.sav")
    words = ["impute", "people.csv", *JOB[2:], "--join", "lab.sav", "--target", "Cholesterol"]
    words += ["--unmatched", "fill"]
    assert_same(estimates(*words, "--output", "out.rds"), library("Cholesterol").mean())
    written = pb.read("out.rds")
    assert written["ID"].tolist() == frame["ID"].tolist()
    assert written.attrs["variable_labels"] == {"Cholesterol": "mmol/L"}
    assert f"{len(lab)} of {len(frame)} rows match" in cli(*words)[1]
    assert "ID" not in cli(*[w for w in words if w not in ("--id", "ID")], "--on", "ID")[1]
    assert "'Sex' repeats" in cli(*words, "--on", "Sex", status=2)[1]
    io.write(lab.assign(id=-lab["id"]), "lab.sav")
    assert "no value of 'ID' is in both" in cli(*words, status=2)[1]


def test_rows_that_a_joined_file_lacks_are_filled_or_skipped_only_when_told(cli, estimates):
    frame = pb.read("survey.csv")
    io.write(frame[["ID", "Age", "BMI", *DESIGN.columns]], "people.csv")
    io.write(frame[["ID", "Cholesterol"]][::2], "lab 2.csv")
    source = ["people.csv", "--id", "ID", "--weight", "Weight", "--join", "lab 2.csv"]
    words, target = ["impute", *source, *QUICK], ["--target", "Cholesterol"]
    for more in ([], target):
        assert "give --unmatched skip or a --universe" in cli(*words, *more, status=2)[1]
    no_target = ["--target", "BMI", "--mean", "Cholesterol"]
    assert "describes its respondents only" in cli(*words, *no_target)[1]
    adults = ["--universe", "Cholesterol=Age >= 40"]
    for more, rows in [
        (["--unmatched", "fill"], frame),
        (["--unmatched", "skip"], frame[::2]),
        (adults, frame.query("Age >= 40")),
        ([*adults, "--unmatched", "skip"], frame[::2].query("Age >= 40")),
    ]:
        assert estimates(*words, *target, *more)["n"].item() == len(rows)

    draft = cli("suggest", *source)[0]
    Path("job.toml").write_text(draft.replace('unmatched = "fill"', 'unmatched = "skip"'))
    cli("impute", "--job", "job.toml", *QUICK, "--output", "out.csv")
    written = pb.read("out.csv")
    assert written["Cholesterol"].notna().equals(written["in_lab_2"] == 1)
    Path("job.toml").write_text(cli("suggest", *source, "--unmatched", "skip")[0])
    assert "where in_lab_2 == 1\n" in cli("impute", "--job", "job.toml", *QUICK)[0]


KEYS = st.tuples(st.sampled_from([1, 2, 2**60, 2**60 + 1, None]), st.sampled_from(["a", "b", None]))


@pytest.mark.filterwarnings("ignore::pmmbridge.PmmWarning")
@settings(derandomize=True, deadline=None, max_examples=40)
@given(st.lists(KEYS, max_size=8), st.lists(KEYS, max_size=8, unique=True))
def test_a_join_keeps_every_row_and_never_matches_a_gap(ours, theirs):
    ours, theirs = [(7, "a"), *ours], [*theirs, (7, "a")]
    left, right = (
        pd.DataFrame({"k": pd.array([k for k, _ in keys], "Int64"), "j": [j for _, j in keys]})
        for keys in (ours, theirs)
    )
    joined = tables.join(left, right.assign(v=range(len(right))), ["k", "j"], "right")[0]
    expected = [theirs.index(key) if key in theirs and None not in key else -1 for key in ours]
    assert joined["v"].fillna(-1).tolist() == expected
    pd.testing.assert_frame_equal(joined[["k", "j"]], left)


def test_an_ambiguous_file_names_the_option_that_settles_it(cli):
    rows = [f"0{1 + k % 9}/0{1 + k % 7}/2020,{k if k % 5 else ''}" for k in range(40)]
    Path("dates.csv").write_text("\n".join(["day,y", *rows]))
    words = ["impute", "dates.csv", "--target", "y", *QUICK]
    assert "--date-order dmy" in cli(*words, status=2)[1]
    cli(*words, "--date-order", "mdy", "--output", "out.parquet")
    assert pb.read("out.parquet")["day"].max().month == 9


@pytest.mark.parametrize(
    ("words", "phrase"),
    [
        (["--target", "Incme"], "Did you mean 'Income'"),
        (["--by", "Regoin"], "Did you mean 'Region'"),
        (["--total", "Ag"], "Did you mean 'Age'"),
        (["--regression", "Income ~ Agee"], "Did you mean 'Age'"),
        (["--mean", "Sex"], "--proportion"),
        (["--missing-codes", "Income:99"], "Income=77,99"),
        (["--quantile", "50"], "between 0 and 1"),
        (["--predictor", "z*"], "No column matches"),
        (["--universe", "Age >= 18"], "must name its target"),
        (["--method", "aipv"], "Did you mean 'aipw'"),
        (["--method", "aipw", "--m", "5"], "--m needs"),
        (["--wieght", "W"], "Did you mean '--weight'"),
        (["--weight", "Age"], "takes one value"),
        (["--target", "BMI", "Drinks"], "Repeat an option"),
        (["--seed", "one"], "--seed"),
        (["--replicates", "Age,BMI"], "--replicate-method"),
        (["--fpc", "BMI"], "in rows 1,"),
        (["--join", "absent.csv"], "no such file"),
        (["--output", "out.doc"], "format is unknown"),
        (["--output", "sample.rds"], "add --overwrite"),
        (["--output", "./survey.csv", "--overwrite"], "it is an input"),
        (["--output", "link.csv", "--overwrite"], "it is an input"),
        (["--report", "absent/report.html"], "folder absent does not exist"),
    ],
)
def test_bad_input_gets_one_line_before_the_work(cli, monkeypatch, words, phrase):
    os.link("survey.csv", "link.csv")
    before = {path: path.read_bytes() for path in Path().iterdir()}
    monkeypatch.setattr(sys.modules[pb.impute.__module__], "run", pytest.fail)
    out, err = cli(*JOB, "--target", "Income", *words, status=2)
    assert (out, err.count("\n")) == ("", 1)
    assert phrase in err
    assert {path: path.read_bytes() for path in Path().iterdir()} == before


@pytest.mark.parametrize("words", ["", "imput", "impute", "estimate no.rds"])
def test_an_incomplete_command_exits_2(cli, words):
    assert cli(*words.split(), status=2)[1].startswith("pmmbridge: error: ")


def test_files_are_replaced_only_when_asked(cli):
    Path("report.html").write_text("mine")
    words = [*JOB, "--target", "Income", "--output", "out.csv", "--report", "report.html"]
    cli(*words, status=2)
    assert not Path("out.csv").exists()
    assert Path("report.html").read_text() == "mine"
    cli(*words, "--overwrite")
    assert Path("report.html").stat().st_size > 1000


def test_a_refused_estimate_loses_no_work(cli):
    words = ["--target", "Income", "--method", "regression", "--quantile", "0.5"]
    out, err = cli(*JOB, *words, "--output", "out.csv", status=2)
    assert out.startswith("Means")
    assert "error: No quantile of 'Income'" in err
    assert "--method pmm" in err
    assert pb.read("out.csv")["Income"].notna().all()


def test_a_pipe_gets_no_progress_bar():
    done = subprocess.run([*PROGRAM, *JOB, "--target", "Income", "--json"], capture_output=True)
    assert done.returncode == 0
    assert json.loads(done.stdout)["method"] == "pmm"
    assert done.stderr.decode().strip() == repr(library("Income"))


def test_a_terminal_gets_a_progress_bar_and_a_closed_pipe_no_traceback():
    import pty
    import termios

    ours, theirs = pty.openpty()
    termios.tcsetwinsize(theirs, (24, 100))
    command, shown = [*PROGRAM, *JOB, "--target", "Income"], b""
    with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=theirs) as process:
        os.close(theirs)
        process.stdout.close()
        try:
            while chunk := os.read(ours, 4096):
                shown += chunk
        except OSError:  # Linux's way of saying that the other end has closed
            pass
    os.close(ours)
    assert process.returncode == 141
    assert b"Imputing:   0%|" in shown
    assert b"Traceback" not in shown
    assert b"BrokenPipe" not in shown


def test_a_refusals_options_can_be_pasted(cli, estimates):
    words = ["impute", "survey.csv", *QUICK, "--id", "ID"]
    err = cli(*words, status=2)[1]
    offers = [shlex.split(text) for text in re.findall(r"give (--.*)\.$", err, re.M)]
    codes, real, universe, extrapolate = offers
    assert (codes, real) == (["--missing-codes", "Drinks=99"], ["--missing-codes", "Drinks="])
    settled = estimates(*words, *codes, *universe).set_index("variable")
    assert {"Income", "Drinks", "SmokesNow"} <= set(settled.index)
    forced = estimates(*words, *real, *extrapolate, "--mean", "Drinks")
    assert settled["estimate"]["Drinks"] < 12 < forced["estimate"][0]


def test_a_column_named_as_an_argument_keeps_its_name(cli):
    pd.DataFrame({"n_jobs": [1, np.inf, 3], "y": [1, None, 2]}).to_parquet("odd.parquet")
    err = cli("impute", "odd.parquet", status=2)[1]
    assert "'n_jobs' is infinite or enormous in rows 2." in err
    assert "--missing-codes" in err


@given(st.text(st.characters(codec="utf-8"), min_size=1).filter(lambda text: text[0] != "-"))
def test_any_value_is_quoted_for_a_shell(text):
    assert shlex.split(OptionWording().word(argument("universe", {text: text}))) == [
        "--universe",
        f"{text}={text}",
    ]


def test_every_argument_that_a_message_names_is_an_option():
    source = "".join(path.read_text("utf-8") for path in Path(pb.__file__).parent.rglob("*.py"))
    named = set(re.findall(r"(?<![\w.])argument\(['\"]([\w.]+)", source))
    flags = {flag.removeprefix("--").replace("-", "_") for flag in simulate._SETTINGS}
    unknown = {name for name in named if AS_OPTION.get(name, name) not in {*options.ALL, *flags}}
    assert len(named) > 20
    assert unknown == {"columns"}  # of a function given to `estimate`, which only Python has


@pytest.mark.parametrize(
    ("name", "value", "typed"),
    [
        ("predictors", ["a", "b"], "--predictor a,b"),
        ("predictors", ["a,b", "c"], "--predictor a,b --predictor c"),
        ("predictors", [], "--predictor ''"),
        ("missing_codes", [-9, -8], "--missing-codes=-9,-8"),
        ("standardize", {"g": {"a": 0.6, "b": 0.4}}, "--standardize g=a:0.6,b:0.4"),
        ("design.method", "fay", "--replicate-method fay"),
        ("header", False, "--header none"),
    ],
)
def test_an_argument_is_worded_as_its_option(name, value, typed):
    assert OptionWording().word(argument(name, value)) == typed
