"""Estimates that rest on a column with gaps that was no target."""

import pandas as pd
import pytest

import pmmbridge as pb
from tests.inference.samples import gappy, imputed, plain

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


@pytest.fixture(scope="module")
def result():
    return imputed(gappy("yz"), "z", m=10)


@pytest.mark.parametrize("kind", QUESTIONS)
def test_it_describes_the_respondents_and_says_so(result, kind):
    with pytest.warns(pb.PmmWarning, match=r"'y' has .* respondents only.* targets"):
        table = QUESTIONS[kind](result)
    assert table["n"].max() <= gappy("yz")["y"].count()


@pytest.mark.parametrize(
    "question",
    [
        lambda r: r.mean("y.isna()"),
        lambda r: r.mean("where(y.isna(), 0, y)"),
        lambda r: r.mean("y", where="not y.isna()"),
    ],
)
def test_a_question_that_goes_round_the_gaps_gives_no_warning(result, question):
    pd.testing.assert_frame_equal(question(result), question(result.respondents))


def test_an_input_of_a_formula_is_named():
    with pytest.warns(pb.PmmWarning, match="stays blank"):
        narrow = imputed(gappy("yz"), "z", derived={"both": "y + z"}, m=10)
    with pytest.warns(pb.PmmWarning, match=r"'y' has .* respondents only"):
        narrow.total("both")


def test_a_job_that_fills_nothing_describes_the_respondents():
    with pytest.warns(pb.PmmWarning, match="respondents only"):
        assert plain(gappy()).mean("y")["n"][0] == gappy()["y"].count()
