"""Estimates where universes, gaps and rare levels meet."""

import numpy as np
import pandas as pd
import pytest

import pmmbridge as pb


def workers(n=80):
    rng = np.random.default_rng(0)
    frame = pd.DataFrame(rng.normal(size=(n, 3)), columns=["x", "pay", "other"])
    frame["pay"] = frame["pay"].mask((frame["x"] < -0.5) | (rng.random(n) < 0.2))
    return frame.assign(other=frame["other"].mask(rng.random(n) < 0.2))


@pytest.mark.filterwarnings("ignore:.*respondents only")
@pytest.mark.parametrize("method", ["pmm", "hotdeck", "aipw", "propensity"])
@pytest.mark.parametrize("name", ["pay", "other"])
def test_a_function_gets_only_the_rows_that_have_its_columns(method, name):
    call, more = (pb.impute, {"m": 2}) if method in ("pmm", "hotdeck") else (pb.reweight, {})
    result = call(workers(), "pay", "x", method=method, universe={"pay": "x >= -0.5"}, **more)
    for source in (result, result.respondents):
        own = source.estimate(lambda table, w: w @ table[name].to_numpy() / w.sum(), columns=name)
        assert own["estimate"].item() == pytest.approx(source.mean(name)["estimate"].item())


def test_a_level_that_some_files_lack_is_named():
    rng = np.random.default_rng(0)
    frame = pd.DataFrame(rng.normal(size=(120, 2)), columns=["x", "y"])
    frame["job"] = rng.choice(["clerk", "cook", "pilot"], 120)
    frame.loc[(frame["job"] == "pilot") & (frame["x"] > 0), "job"] = "cook"
    frame.loc[[*np.flatnonzero(frame["x"] > 0)[:1]], "job"] = None
    imp = pb.impute(frame, "job", "y", m=12, n_jobs=1)
    with pytest.raises(pb.PmmError, match="jobpilot are empty"):
        imp.regression("y ~ job", where="x > 0")
