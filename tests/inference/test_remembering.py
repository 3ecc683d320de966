"""Files that were drawn for one estimate serve the next, and never change its answer."""

import numpy as np
import pandas as pd
import pytest

import pmmbridge as pb
from pmmbridge.imputation import run


def imputed():
    rng = np.random.default_rng(0)
    frame = pd.DataFrame(rng.normal(size=(200, 4)), columns=["x", "y", "z", "other"])
    frame = frame.assign(y=frame["y"].mask(frame["x"] > 0.5), z=frame["z"].mask(frame["x"] < -1))
    return pb.impute(frame, ["y", "z"], ["x"], m=3, extrapolate=["y", "z"], n_jobs=1)


def test_the_same_relations_are_drawn_once(monkeypatch):
    imp, calls, redrawing = imputed(), [], run.redrawing
    monkeypatch.setattr(run, "redrawing", lambda *a, **k: calls.append(1) or redrawing(*a, **k))
    imp.mean("y", by="other > 0")
    imp.regression("y ~ other")
    imp.regression("y ~ other")
    total = imp.total("y", by="other > 0")
    assert len(calls) == 2
    pd.testing.assert_frame_equal(total, imputed().total("y", by="other > 0"))
    for place in range(run._REMEMBERED):
        imp.mean("y", by=f"other > {place + 1} / 10")
    assert len(imp._run._recent_files) == run._REMEMBERED


@pytest.mark.parametrize("options", [{"method": "regression"}, {"donors": 1}])
def test_one_redraw_serves_the_pooled_files_and_the_undrawn_one(monkeypatch, options):
    frame = pd.DataFrame(np.random.default_rng(0).normal(size=(200, 3)), columns=["x", "y", "z"])
    imp = pb.impute(frame.assign(y=frame["y"].mask(frame.index < 50)), "y", ["x"], **options)
    calls, redrawing = [], run.redrawing
    monkeypatch.setattr(run, "redrawing", lambda *a: calls.append(1) or redrawing(*a))
    pd.testing.assert_frame_equal(imp.mean("y", by="z > 0"), imp.mean("y", by="z > 0"))
    assert len(calls) == 1


def test_domains_that_agree_only_in_the_first_file_are_told_apart():
    imp = imputed()
    values = np.sort(np.concatenate([file["z"][imp.flags["z"]] for file in imp.datasets[1:]]))
    value = next(v for v in values if v not in set(imp.data["z"][imp.flags["z"]]))
    extra = f"other > 0 or (x < -1 and z == {float(value)!r})"
    imp.mean("y", by="other > 0 or (x < -1 and z == 99)")
    imp.mean("y", by=extra)
    assert len(imp._run._recent_files) == 2
