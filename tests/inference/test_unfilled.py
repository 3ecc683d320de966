"""Estimates that rest on a column with gaps that was no target."""

import numpy as np
import pandas as pd
import pytest

import pmmbridge as pb
from tests.inference.samples import DESIGN, gappy, imputed, plain, whole

pytestmark = pytest.mark.filterwarnings("error::pmmbridge.PmmWarning")
QUESTIONS = {
    "mean": lambda r: r.mean("y"),
    "share": lambda r: r.mean("y > 11", by="group"),
    "total": lambda r: r.total("y", where="x > -1"),
    "median": lambda r: r.quantile("y"),
    "ratio": lambda r: r.ratio("z", "y"),
    "contrast": lambda r: r.contrast("y", by="group"),
    "regression": lambda r: r.regression("y ~ group"),
    "function": lambda r: r.estimate(lambda table, w: w @ table["y"], columns="y"),
}


def assert_near(found, expected):
    assert found["n"].equals(expected["n"])
    assert (abs(found["estimate"] - expected["estimate"]) < 0.6 * expected["se"]).all()
    np.testing.assert_allclose(found["se"], expected["se"], rtol=0.3)


@pytest.fixture(scope="module")
def results():
    return [imputed(gappy("yz"), targets, m=10) for targets in ("z", ["z", "y"])]


@pytest.mark.parametrize("kind", QUESTIONS)
def test_an_outcome_is_filled_as_a_target_would_be(results, kind):
    assert_near(*map(QUESTIONS[kind], results))
    assert results[0].data["y"].isna().any()


@pytest.mark.parametrize("method", ["hotdeck", "regression", "aipw"])
def test_every_method_removes_the_respondents_bias(method):
    call = pb.reweight if method == "aipw" else pb.impute
    result, truth = call(gappy("yz"), "z", design=DESIGN, method=method), plain(whole()).mean("y")
    miss = [
        abs(r.mean("y")["estimate"] - truth["estimate"])[0] for r in (result, result.respondents)
    ]
    assert miss[0] < 0.12 < 0.25 < miss[1]


@pytest.mark.parametrize(
    "question",
    [
        lambda r: r.mean("y.isna()"),
        lambda r: r.mean("where(y.isna(), 0, y)"),
        lambda r: r.mean("y", where="not y.isna()"),
    ],
)
def test_a_question_that_goes_round_the_gaps_fills_nothing(results, question):
    pd.testing.assert_frame_equal(question(results[0]), question(results[0].respondents))


def test_only_the_gaps_that_an_expression_leaves_open_are_filled():
    frame = gappy("yz").assign(gift=np.where(np.arange(480) % 2, 100, np.nan))
    total = imputed(frame, "z").mean("y + where(gift.isna(), 0, gift)")
    assert total["estimate"][0] == pytest.approx(60, abs=4)


@pytest.mark.parametrize("gaps", ["yz", "z"])
def test_a_group_that_was_not_asked_stays_out_even_if_its_column_is_no_predictor(gaps):
    frame = gappy(gaps).assign(works=np.arange(480) % 5 > 0)
    frame["y"] = frame["y"].where(frame["works"])
    mean = imputed(frame, "z").mean("y").iloc[0]
    assert (mean["n"], mean["base"]) == (384, "works == 1")


def test_an_input_of_a_formula_is_filled():
    options = {"derived": {"both": "y + z"}, "m": 10}
    with pytest.warns(pb.PmmWarning, match="stays blank"):
        narrow = imputed(gappy("yz"), "z", **options)
    assert_near(narrow.total("both"), imputed(gappy("yz"), ["z", "y"], **options).total("both"))
    shifted = narrow.sensitivity("z", 0, of="both")
    assert shifted["estimate"][0] == narrow.mean("both")["estimate"][0]


def test_a_column_that_cannot_be_filled_is_refused():
    frame = gappy("yz")
    frame.loc[:20, "y"] = 999
    result = imputed(frame, "z")
    with pytest.raises(pb.PmmError, match=r"Add that to targets.* where='not y.isna\(\)'"):
        result.mean("y")


def test_a_job_that_fills_nothing_describes_the_respondents():
    with pytest.warns(pb.PmmWarning, match="respondents only"):
        assert plain(gappy()).mean("y")["n"][0] == gappy()["y"].count()
