"""Neither the workers nor an interruption may change a study's table."""

import json
import os
import socket
import subprocess
import sys
import time
from pathlib import Path

import dask
import pandas as pd
import pytest
from distributed import LocalCluster

import pmmbridge as pb
from pmmbridge.learners import make_learner

STUDY = {"scenario": "M2", "methods": ["GAM", "MI-PMM"], "replicates": 8, "N": 500, "n": 120}


def run(**changes):
    table = pb.simulate(**STUDY | {"n_jobs": 1} | changes)
    return table.drop(columns=["seconds", "seconds_mcse"])


def assert_same(one, other):
    pd.testing.assert_frame_equal(one, other, check_exact=True)


@pytest.fixture
def path(tmp_path):
    return tmp_path / "study.jsonl"


def test_two_cores_give_the_serial_table():
    methods = [*STUDY["methods"], lambda sample, seed: sample.y.median() + seed % 3]
    assert_same(run(methods=methods, n_jobs=2), run(methods=methods))


def test_a_dask_cluster_gives_the_serial_table():
    with LocalCluster(n_workers=2, threads_per_worker=1, dashboard_address=None) as cluster:
        table = run(scheduler=cluster.scheduler_address)
        assert cluster.scheduler.n_tasks > 0
    assert_same(table, run())


def test_an_unreachable_scheduler_is_refused():
    with socket.socket() as deaf, dask.config.set({"distributed.comm.timeouts.connect": "0.2s"}):
        deaf.bind(("127.0.0.1", 0))
        with pytest.raises(pb.PmmError, match="Cannot use the Dask scheduler"):
            run(scheduler=f"tcp://127.0.0.1:{deaf.getsockname()[1]}")


def test_a_killed_study_resumes_to_the_same_table(path):
    options = STUDY | {"replicates": 60, "n_jobs": 1}
    code = "import json, sys, pmmbridge; pmmbridge.simulate(**json.loads(sys.argv[1]))"
    arguments = json.dumps(options | {"checkpoint": str(path)})
    with subprocess.Popen([sys.executable, "-c", code, arguments]) as study:
        while study.poll() is None and not (path.exists() and path.read_text().count("\n") > 6):
            time.sleep(0.005)
        study.kill()
    saved = path.read_text().splitlines()
    assert 6 < len(saved) < 1 + 2 * 60
    assert_same(run(**options, checkpoint=path), run(**options))
    finished = path.read_text().splitlines()
    assert finished[:6] == saved[:6]
    assert len(finished) == 1 + 2 * 60


def test_a_line_cut_short_is_computed_again(path):
    whole = run(checkpoint=path)
    path.write_bytes(path.read_bytes()[:-30])
    assert_same(run(checkpoint=path), whole)
    finished = path.read_bytes()
    assert_same(run(checkpoint=path), whole)
    assert path.read_bytes() == finished


@pytest.mark.parametrize(
    "change", [{"seed": 2}, {"scenario": "M1"}, {"rou": 0.1}, {"replicates": 3}, {"methods": "Reg"}]
)
def test_other_settings_are_refused_and_the_file_is_kept(path, change):
    base = {"methods": "Naive", "replicates": 2, "checkpoint": path}
    run(**base)
    saved = path.read_bytes()
    with pytest.raises(pb.PmmError, match=f"other settings: {next(iter(change))} was"):
        run(**base | change)
    assert path.read_bytes() == saved


def test_a_changed_function_is_refused(path):
    def quantile(level):
        return lambda sample: sample.y.quantile(level)

    assert_same(*(run(methods=quantile(0.5), checkpoint=path) for _ in range(2)))
    with pytest.raises(pb.PmmError, match="no longer gives the result"):
        run(methods=quantile(0.6), checkpoint=path)
    with pytest.raises(pb.PmmError, match="the code of <lambda> was"):
        run(methods=lambda sample: min(sample.y.median(), 99), checkpoint=path)


def test_a_learner_with_other_settings_is_refused(path):
    options = {"replicates": 2, "checkpoint": path}
    run(methods=make_learner("lasso"), **options)
    with pytest.raises(pb.PmmError, match=r"was .*rule='min'.* now .*rule='1se'"):
        run(methods=make_learner("lasso", rule="1se"), **options)


def resume_from_first_release(path, without=None):
    """`without` names the method whose last replicate is still to run."""
    lines = Path(__file__).with_name("saved_by_0.1.0.jsonl").read_text().splitlines(keepends=True)
    path.write_text("".join(line for line in lines if f'2, "method": "{without}"' not in line))
    methods = {"Reg": "Reg", "aipw:linear": "aipw:linear", "mine": make_learner("stepwise")}
    table = run(scenario="M1", methods=methods, replicates=3, N=300, n=80, checkpoint=path)
    saved = pd.DataFrame(map(json.loads, lines[1:])).groupby("method", sort=False)["estimate"]
    return table, saved.mean() - 1


@pytest.mark.filterwarnings("ignore:aipw.linear warned")
@pytest.mark.parametrize("without", [None, "Reg", "mine"])
def test_an_earlier_releases_checkpoint_opens_and_resumes(path, without):
    table, biases = resume_from_first_release(path, without)
    assert table.bias.tolist() == pytest.approx(biases.tolist())
    assert len(path.read_text().splitlines()) == 1 + 3 * 3


def test_one_row_never_mixes_two_releases_estimators(path):
    with pytest.raises(pb.PmmError, match=r"aipw:linear no longer .* since pmmbridge 0\.1\.0"):
        resume_from_first_release(path, without="aipw:linear")


def test_a_worker_that_dies_is_named():
    with pytest.raises(pb.PmmError, match="worker process died"):
        run(methods=lambda sample: os._exit(1), n_jobs=2)


@pytest.mark.parametrize(
    ("change", "message"),
    [({"response": "0.8"}, "response rule"), ({"outcome": "b"}, "population")],
)
def test_a_changed_population_is_refused(path, change, message):
    people = pd.DataFrame({"a": range(50), "b": range(1, 51), "x": 1})
    options = {"outcome": "a", "predictors": "x", "response": "0.9", "n": 20, "checkpoint": path}
    pb.simulate(people, "Naive", 2, n_jobs=1, **options)
    with pytest.raises(pb.PmmError, match=f"{message}'s fingerprint"):
        pb.simulate(people, "Naive", 2, n_jobs=1, **options | change)


def test_a_failure_is_tried_again_on_resuming(path):
    divisor = [0]

    def ratio(sample):
        return 1 / divisor[0]

    with pytest.warns(pb.PmmWarning, match="failed in 8 of 8"):
        run(methods=ratio, checkpoint=path)
    divisor[0] = 1
    assert run(methods=ratio, checkpoint=path).failed[0] == 0


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ('{"format"', "y,r,w", "not a study's checkpoint"),
        ('"version": 1', '"version": 2', "format version 2"),
        ('"settings"', '"s"', "Line 1 .* damaged"),
        ('"replicate": 1,', '"replicate": 77,', "Line 3 .* damaged"),
        ('"replicate": 1,', "", "Line 3 .* damaged"),
    ],
)
def test_a_foreign_or_damaged_file_is_refused_and_kept(path, old, new, message):
    run(methods="Naive", checkpoint=path)
    path.write_text(text := path.read_text().replace(old, new))
    with pytest.raises(pb.PmmError, match=message):
        run(methods="Naive", checkpoint=path)
    assert path.read_text() == text
