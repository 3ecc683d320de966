"""Building and choosing R, with the download replaced by a stand-in."""

import sys
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pandas as pd
import platformdirs
import pytest

from pmmbridge import PmmError, r
from pmmbridge.r.environment import installation
from pmmbridge.r.methods import ORIGINAL_FILES

STAND_IN = """
import os, pathlib, signal, time

class VirtualPackage:
    detect = list

async def solve(*_, **__):
    return []

async def install(_, prefix, **__):
    prefix.mkdir()  # fails if an earlier attempt is still there
    time.sleep(0.2)
    if os.environ.get("FAULT") == "killed":
        os.kill(os.getpid(), signal.SIGKILL)
    if os.environ.get("FAULT"):
        raise OSError(os.environ["FAULT"])
    with pathlib.Path(__file__).with_name("built").open("a") as log:
        print(prefix, file=log)
"""


@pytest.fixture(autouse=True)
def builds(tmp_path, monkeypatch):
    """A function that lists the folders that were built."""
    (tmp_path / "rattler.py").write_text(STAND_IN)
    (tmp_path / "built").touch()
    monkeypatch.setenv("PYTHONPATH", str(tmp_path))
    monkeypatch.delenv("PMMBRIDGE_R", raising=False)
    monkeypatch.setattr(platformdirs, "user_cache_path", lambda name: tmp_path / name)
    return lambda: (tmp_path / "built").read_text().splitlines()


def test_the_first_use_says_what_goes_where_and_builds_once(builds, capfd):
    assert installation() == installation()
    (prefix,) = builds()
    (message,) = capfd.readouterr().err.splitlines()
    assert "R 4.4.3" in message
    assert prefix in message


def test_concurrent_first_uses_share_one_build(builds):
    with ThreadPoolExecutor(3) as pool:
        found = set(pool.map(lambda _: installation(), range(3)))
    assert (len(found), len(builds())) == (1, 1)


@pytest.mark.parametrize(("fault", "cause"), [("killed", "interrupted"), ("disk full",) * 2])
def test_a_broken_build_is_redone(builds, monkeypatch, fault, cause):
    monkeypatch.setenv("FAULT", fault)
    with pytest.raises(PmmError, match=cause):
        installation()
    monkeypatch.delenv("FAULT")
    assert [str(installation().rscript.parents[1])] == builds()


def test_the_pinned_r_sees_no_other_libraries(monkeypatch):
    monkeypatch.setenv("R_LIBS", "mine")
    monkeypatch.setenv("R_HOME", "mine")
    assert "mine" not in installation().variables().values()


@pytest.mark.parametrize("named", ["", "bin", "bin/R", "bin/Rscript"])
def test_own_r_is_used_without_a_build(builds, tmp_path, monkeypatch, named):
    program = tmp_path / "bin" / "Rscript"
    program.parent.mkdir()
    program.touch(0o755)
    monkeypatch.setenv("PMMBRIDGE_R", str(tmp_path / named))
    own = installation()
    assert (own.rscript, str(own.python), builds()) == (program, sys.executable, [])


def test_own_r_that_is_not_there_is_refused(tmp_path, monkeypatch):
    monkeypatch.setenv("PMMBRIDGE_R", str(tmp_path / "absent"))
    with pytest.raises(PmmError, match="no Rscript"):
        installation()


def test_bad_input_is_refused_before_anything_is_installed(builds, tmp_path):
    table = pd.DataFrame({"y": [1.0, 2, 3], "r": [1, 1, 0], "x": [1.0, 2, 4], "w": 1})
    for name in ORIGINAL_FILES:
        (tmp_path / name).touch()
    refusals = {
        "Unknown R method": lambda: r.f_ML(table, "forest"),
        "no method to compare": lambda: r.compare(table, []),
        "needs a predictor": lambda: r.f_ML(table.drop(columns="x")),
        "Name a clone": lambda: r.f_ML(table, original=tmp_path / "absent"),
        "exactly 4 predictors": lambda: r.f_ML(table, original=tmp_path),
        "always uses seed": lambda: r.f_ML(np.ones((3, 7)), seed=1, original=tmp_path),
    }
    for cause, call in refusals.items():
        with pytest.raises(PmmError, match=cause):
            call()
    assert builds() == []
