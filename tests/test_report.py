import base64
import html
import re
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor, wait
from xml.etree import ElementTree

import matplotlib
import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from sklearn.dummy import DummyRegressor

import pmmbridge as pb
from pmmbridge.report import binning
from pmmbridge.report.data import FEWEST
from pmmbridge.report.gathering import gather
from pmmbridge.report.numbers import rounded
from tests import browser

SECTIONS = ["attention", "estimates", "validation", "edits", "gaps", "values", "scores"]
SECTIONS += ["distances", "reuse", "sweeps", "learners", "methods"]
ODD_NAME = "$a_$ <img src=x onerror=alert(1)> {{7*7}}"
ODD_LEVELS = ["$5 to $10", "<script>x</script>", "A&B \\frac$^$", "日本\x01"]
ROWS = 400


def survey():
    rng = np.random.default_rng(3)
    x = rng.normal(size=ROWS)
    frame = pd.DataFrame(
        {
            "id": [f"person-{row:04}" for row in range(ROWS)],
            "w": np.where(x > 0, 5.0, 1.0),
            "x": x,
            "y": 50 + 10 * x + rng.normal(size=ROWS),
            "job": rng.choice(["clerk", "nurse", "smith"], ROWS),
            "born": pd.Timestamp("1980-01-01") + pd.to_timedelta((2000 * x).round(), "D"),
            ODD_NAME: rng.choice(ODD_LEVELS, ROWS),
        }
    )
    for name in frame.columns[3:]:
        frame[name] = frame[name].mask(rng.random(ROWS) < np.where(x > 0, 0.35, 0.1))
    frame.loc[0, ["y", "job", "born"]] = 187.654, "astronaut", pd.Timestamp("1871-03-17")
    frame.attrs["variable_labels"] = {"y": "<b>Pay</b>"}
    return frame


def run(targets, frame=None, function=pb.impute, **options):
    frame = survey() if frame is None else frame
    return function(frame, targets, ["x"], pb.Design("w"), "id", "linear", n_jobs=1, **options)


def contents_of(result):
    return gather(result._run, result.learner)


class Page:
    def __init__(self, result, folder):
        self.path = folder / "report.html"
        result.report(self.path)
        source = self.path.read_text("utf-8")
        images = re.findall(r'src="data:image/svg\+xml;base64,([^"]*)"', source)
        self.charts = [
            [text.strip() for text in ElementTree.fromstring(base64.b64decode(svg)).itertext()]
            for svg in images
        ]
        self.markup = re.sub(r'base64,[^"]*', "", source)
        self.text = html.unescape(re.sub(r"<[^>]*>", " ", self.markup))
        self.everything = " ".join([html.unescape(self.markup), *map(" ".join, self.charts)])


@pytest.fixture(scope="module")
def imp():
    return run(["y", "job", "born", ODD_NAME])


@pytest.fixture(scope="module")
def page(imp, tmp_path_factory):
    return Page(imp, tmp_path_factory.mktemp("report"))


def test_a_browser_shows_it_wide_and_narrow(page, tmp_path):
    function = """page => ({
      overflow: page.documentElement.scrollWidth - page.documentElement.clientWidth,
      hidden: [...page.querySelectorAll(".table")].map(t => t.scrollWidth - t.clientWidth),
      sections: [...page.querySelectorAll("section")].map(s => s.id),
      drawn: [...page.images].map(image => image.naturalWidth > 0 && image.width),
      columns: new Set([...page.querySelectorAll("#values img")].map(i => i.offsetLeft)).size,
      active: page.querySelectorAll("script, [onerror], link, iframe").length,
      text: page.body.innerText})"""
    narrow, wide = browser.measure(page.path, function, [360, 1300], tmp_path)
    for found in (narrow, wide):
        assert found["sections"] == SECTIONS
        assert found["overflow"] == found["active"] == max(found["hidden"]) == 0
        assert len(found["drawn"]) == len(page.charts) == 12
        assert min(found["drawn"]) > 280
        assert all(text in found["text"] for text in [ODD_NAME, *ODD_LEVELS[:3], "<b>Pay</b>"])
    assert (narrow["columns"], wide["columns"]) == (1, 3)


def test_it_is_self_contained_and_reproducible(imp, page, tmp_path):
    addresses = re.findall(r'(?:src|href)="([^"]*)"', page.markup)
    assert addresses
    assert all(address.startswith(("#", "data:")) for address in addresses)
    with matplotlib.rc_context({"text.usetex": True, "font.size": 30}):
        assert Page(imp, tmp_path).path.read_bytes() == page.path.read_bytes()
        assert matplotlib.rcParams["font.size"] == 30


def test_reports_in_threads_never_touch_matplotlibs_settings(tmp_path):
    result, before = run("y"), dict(matplotlib.rcParams.copy())
    keys = ["svg.fonttype", "svg.hashsalt"]
    with ThreadPoolExecutor(2) as threads:
        reports = [threads.submit(result.report, tmp_path / f"{k}.html") for k in range(2)]
        while wait(reports, 0.002).not_done:
            assert all(matplotlib.rcParams[key] == before[key] for key in keys)
    assert [report.result() for report in reports] == [None, None]
    assert (tmp_path / "0.html").read_bytes() == (tmp_path / "1.html").read_bytes()


def test_it_opens_with_the_input_and_what_needs_attention(tmp_path):
    assert "every target passed its validation" in Page(run("job"), tmp_path).text
    frame = survey().assign(y=lambda frame: frame["y"].mask(frame.index % 3 == 0))
    frame.to_csv(tmp_path / "wave <b>.csv", index=False)
    result = pb.impute(tmp_path / "wave <b>.csv", "y", ["x"], learner=DummyRegressor())
    spoiled = Page(result, tmp_path)
    opening = spoiled.text.partition("Standard errors (SE)")[0]
    assert "wave <b>.csv" in opening
    assert str(tmp_path) not in spoiled.everything
    assert "Validation failed for y (correlation with x)" in opening
    assert "Much of the weight is missing in y" in opening
    assert len(result._validation) == 5
    for value in result._validation.query("'median' in statistic")["truth"]:
        assert f"{value:.2f}" not in spoiled.text


def test_estimates_are_those_of_the_result(imp, page):
    own, plain = imp.mean("y"), imp.respondents.mean("y")
    se = own["se"][0]
    figures = [rounded(value, se) for value in (own["estimate"][0], se, plain["estimate"][0])]
    share = f"{own.attrs['nonresponse_share'][0]:.0%}"
    assert re.search(".*".join(map(re.escape, [*figures, share])), page.text, re.DOTALL)
    rows = {row.level: row for row in contents_of(imp).targets[1].estimates}
    expected = imp.proportion("job").set_index("level")
    assert rows["nurse"].estimate == expected.loc["nurse", "estimate"]
    alone = imp.respondents.proportion("job").set_index("level")
    assert rows["nurse"].respondents == alone.loc["nurse", "estimate"]


def test_the_charts_are_weighted(imp):
    frame, charts = survey(), contents_of(imp).sections["values"].charts
    for name, rows in (("Observed", frame["y"].notna()), ("Imputed", imp.flags["y"])):
        edges = [-np.inf, *charts[0].edges[1:-1], np.inf]
        expected = np.histogram(imp.data["y"][rows], edges, weights=frame["w"][rows])[0]
        np.testing.assert_allclose(charts[0].series[name], expected / expected.sum())
    filled = imp.data[imp.flags["job"]]
    nurses = np.average(filled["job"] == "nurse", weights=filled["w"])
    assert charts[1].series["Imputed"][charts[1].labels.index("nurse")] == pytest.approx(nurses)


def test_gaps_and_reuse_match_the_result(imp):
    sections = contents_of(imp).sections
    counts = imp.flags[imp.targets].value_counts()
    patterns = sections["gaps"].charts[0]
    assert list(patterns.counts) == counts[counts >= FEWEST].tolist()[:10]
    assert sum(patterns.counts) + patterns.other_rows == ROWS
    uses = imp.donor_use.query("variable == 'y'")["uses"]
    assert sections["reuse"].charts[0].series["y"][0] == (uses == 1).sum() / uses.sum()


def test_it_holds_no_id_rare_level_or_extreme(page):
    assert "nurse" in page.everything
    for secret in ("person-", "astronaut", "187.65", "187.7", "1871"):
        assert secret not in page.everything


@pytest.mark.parametrize(
    "values", [[4321.0, None, None], [4321.0, *[0.0] * 20, None], [4321.0, *range(40), None]]
)
def test_a_mean_that_would_reveal_one_value_is_withheld(values, tmp_path):
    frame = survey().assign(y=np.nan)
    frame.loc[: len(values) - 1, "y"] = np.array(values, float)
    result = run("y", frame)
    assert not contents_of(result).targets[0].estimates
    text = Page(result, tmp_path).everything
    assert "Withheld" in text
    assert "No value was missing" not in text
    assert not re.search("4,?321", text)


def test_a_universe_that_names_an_id_is_not_quoted(tmp_path):
    result = run("y", universe={"y": "id != 'person-0007'"})
    assert "person-" not in Page(result, tmp_path).everything


def test_users_text_stays_text_in_the_figures(imp, page):
    assert "<script>" not in page.markup
    assert "49" not in re.findall(r"<figcaption>.*?alert.*?</figcaption>", page.markup)[0]
    assert any(all(level in chart for level in ODD_LEVELS[:3]) for chart in page.charts)
    with pytest.warns(UserWarning, match="Glyph"):  # as a formula, "$a_$" would raise
        assert imp.plot("values", ODD_NAME)._repr_png_().startswith(b"\x89PNG")


@pytest.mark.parametrize(
    ("function", "options", "phrases"),
    [
        (pb.impute, {"method": "regression"}, ["This method uses no donors", "(2023)"]),
        (pb.impute, {"method": "residual"}, ["nobody is matched", "most uses"]),
        (pb.impute, {"method": "hotdeck"}, ["Probability of responding", "most uses"]),
        (
            pb.impute,
            {"m": 3, "seed": 7},
            ["Rubin's rules", "nothing to settle", "first of the 3 files", "seed 7"],
        ),
        (pb.reweight, {"method": "propensity"}, ["Reweighted", "probability of responding"]),
        (pb.reweight, {"propensity": "lasso"}, ["Reweighting report", "“lasso”"]),
    ],
)
def test_every_method_has_every_section(function, options, phrases, tmp_path):
    result = run("y", function=function, **options)
    page = Page(result, tmp_path)
    assert re.findall(r'<section id="(\w+)"', page.markup) == SECTIONS
    assert all(phrase in page.everything for phrase in phrases)
    assert f"pmmbridge {pb.__version__}" in page.text
    estimate, se = result.mean("y").loc[0, ["estimate", "se"]]
    assert rounded(estimate, se) in page.text


def test_a_refused_estimate_is_explained(tmp_path):
    frame = survey().assign(x=lambda frame: frame["x"].mask(np.arange(len(frame)) % 3 == 0))
    result = pb.impute(frame, ["x", "y"], [], method="regression", universe={"y": "x > -1"})
    with pytest.raises(pb.PmmError, match="has gaps too") as refusal:
        result.mean("y")
    assert f"Not estimated. {refusal.value}" in Page(result, tmp_path).text


def test_the_paragraph_tells_of_an_imputed_universe(tmp_path):
    frame = survey().assign(x=lambda frame: frame["x"] > 0)
    result = run(["job", "y"], frame, universe={"y": "job == 'nurse'"})
    text = Page(result, tmp_path).text
    assert f"pool {result.mean('y')['files'].item()} completed files" in text
    assert rounded(*result.mean("y").loc[0, ["estimate", "se"]]) in text


def test_no_gaps(tmp_path):
    result = run("y", survey().dropna())
    assert "No value was missing, so nothing was imputed" in Page(result, tmp_path).text
    with pytest.raises(pb.PmmError, match="nothing to plot"):
        result.plot("reuse")


def test_plot_picks_charts(imp, tmp_path):
    titles = [axes.get_title() for axes in imp.plot(["values", "scores"], ["y", "BORN"]).axes]
    assert titles == ["y", "born", "y: score", "born: score"]
    assert len(imp.plot().axes) == 11
    with pytest.raises(pb.PmmError, match="Did you mean 'scores'"):
        imp.plot("score")
    with pytest.raises(pb.PmmError, match="Only targets"):
        imp.plot(variable="x")


def test_drawing_does_not_load_pyplot():
    code = (
        "import sys; from pmmbridge.report import data, figures;"
        "chart = data.Levels('t', ['a'], {'Observed': [1.0]});"
        "figures.figure([chart])._repr_png_();"
        "sys.exit('matplotlib.pyplot' in sys.modules)"
    )
    assert subprocess.run([sys.executable, "-c", code]).returncode == 0


def test_a_report_is_the_same_on_any_number_of_cores(tmp_path):
    rng = np.random.default_rng(0)
    frame = pd.DataFrame(rng.normal(size=(200, 3)).cumsum(axis=1), columns=["x", "y", "z"])
    frame[["y", "z"]] = frame[["y", "z"]].mask(rng.random((200, 2)) < 0.2)
    one, two = (pb.impute(frame, m=2, n_jobs=n) for n in (1, 2))
    pages = [Page(imp, tmp_path).markup for imp in (one, two)]
    assert 'id="sweeps"' in pages[0]
    assert pages[0] == pages[1]


def test_a_report_that_is_refused_leaves_no_process_and_no_noise(tmp_path, capfd, monkeypatch):
    started, popen = [], subprocess.Popen
    monkeypatch.setattr(
        subprocess, "Popen", lambda *a, **k: started.append(popen(*a, **k)) or started[-1]
    )
    with pytest.raises(pb.PmmError, match="no target"):
        pb.impute(pd.DataFrame({"x": range(9)}), []).report(tmp_path / "a.html")
    assert [process.returncode is not None for process in started] == [True]
    assert capfd.readouterr().err == ""


def test_a_bad_path_is_refused(imp, tmp_path):
    kept = tmp_path / "kept.html"
    kept.write_text("mine")
    for path, fault in [(kept, "exists"), (tmp_path / "a.csv", "html"), ("no/a.html", "folder")]:
        with pytest.raises(pb.PmmError, match=fault):
            imp.report(path, overwrite=False)
    assert list(tmp_path.iterdir()) == [kept]
    assert kept.read_text() == "mine"


@settings(derandomize=True, deadline=None, max_examples=150)
@given(st.lists(st.floats(-1e12, 1e12) | st.integers(0, 3), min_size=10, max_size=200))
def test_every_bar_holds_enough_people(values):
    x = np.array(values, float)
    chart = binning.histogram("", "", x, {"all": (x, np.ones(len(x)))})
    counts = np.round(np.array(chart.series["all"]) * len(x))
    assert counts.min() >= FEWEST
    assert counts.sum() == len(x)
    assert (np.diff(chart.edges) > 0).all()


@pytest.mark.parametrize("days", [1e-4, 0.5, 10, 200, 4000, 3e6])
def test_date_ticks_lie_inside_any_span(days):
    ticks = binning.date_ticks(100.3, 100.3 + days, np.datetime64("2000-01-01"))
    assert 2 <= len(ticks) <= 5
    assert all(100.3 - 1e-4 <= day <= 100.3 + days + 1e-4 for day in ticks)
