"""The R process: what crosses to it, and how it starts, fails and ends."""

import json
import os
import signal
import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from threading import Timer

import numpy as np
import pandas as pd
import pytest

import pmmbridge as pb
from parity.record import CASES, stored_form
from parity.samples import draw
from pmmbridge import r
from pmmbridge.r import session
from pmmbridge.r.environment import PINNED, installation, reference_folder, rscript

SAMPLE = draw(1, (80, 80), rounded=False)


def r_process():
    return session.call("Sys.getpid")[0][0]


def ends(pid):
    """Whether a process is gone within seconds. An orphan that nobody reaps counts as gone."""
    for _ in range(100):
        state = subprocess.run(["ps", "-o", "stat=", "-p", str(pid)], capture_output=True).stdout
        if state.strip()[:1] in (b"", b"Z"):
            return True
        time.sleep(0.1)
    return False


def test_the_pinned_versions_are_installed():
    assert r.versions()["packages"] == PINNED


def test_doubles_cross_bit_for_bit():
    edges = np.array([0.1, -0.0, 5e-324, np.inf, np.nan, np.finfo(float).max])
    values = edges.tobytes() + np.random.default_rng(0).bytes(8 * 10_000)
    assert session.call("identity", x=values)[0].tobytes() == values


def test_column_names_are_not_code():
    names = ["y", "r", "stop('run')", "a b", "`", "é ~ x", "w"]
    result = r.f_ML(pd.DataFrame(SAMPLE, columns=names), "GAM")
    assert result.estimate == r.f_ML(SAMPLE, "GAM").estimate


def test_r_stays_warm_after_an_error():
    before, few_values = r_process(), SAMPLE.copy()
    few_values[:, 2] = np.arange(len(SAMPLE)) % 3
    with pytest.raises(pb.PmmError, match="fewer unique covariate combinations"):
        r.f_ML(few_values, "GAM")
    assert r_process() == before


def test_r_seconds_leaves_out_start_up():
    session.stop()
    started = time.perf_counter()
    result = r.f_ML(SAMPLE, "GAM")
    assert 0 < result.r_seconds < (time.perf_counter() - started) / 2


def test_threads_get_their_own_answers():
    samples = [draw(seed) for seed in range(8)]
    with ThreadPoolExecutor(4) as pool:
        estimates = list(pool.map(lambda sample: r.f_ML(sample, "Naive").estimate, samples))
    assert estimates == pytest.approx([pb.fNaive(sample) for sample in samples], rel=1e-12)


def test_a_crash_is_an_error_and_the_next_call_works():
    pid = r_process()
    Timer(0.3, os.kill, (pid, signal.SIGKILL)).start()
    with pytest.raises(pb.PmmError, match="R stopped unexpectedly"):
        session.call("Sys.sleep", time=60)
    assert ends(pid)
    assert r_process() != pid


def test_ctrl_c_ends_r_and_the_next_call_works():
    pid, folder = r_process(), session.call("tempdir")[0][0]
    handler = signal.signal(signal.SIGINT, signal.default_int_handler)  # a background job has none
    try:
        Timer(0.3, os.kill, (os.getpid(), signal.SIGINT)).start()
        with pytest.raises(KeyboardInterrupt):
            session.call("Sys.sleep", time=60)
    finally:
        signal.signal(signal.SIGINT, handler)
    assert ends(pid)
    assert not os.path.exists(folder)
    assert r_process() != pid


def test_a_busy_r_does_not_outlive_a_killed_python(tmp_path):
    program = (
        "from pmmbridge.r.session import call;"
        "print(call('Sys.getpid')[0][0], flush=True); call('Sys.sleep', time=60)"
    )
    variables = {**os.environ, "TMPDIR": str(tmp_path)}
    command = [sys.executable, "-c", program]
    with subprocess.Popen(command, stdout=subprocess.PIPE, env=variables) as python:
        pid = int(python.stdout.readline())
        time.sleep(0.3)
        python.kill()
    assert ends(pid)


def test_own_r_is_flagged_where_it_differs_from_the_pins(monkeypatch, capsys):
    monkeypatch.setenv("PMMBRIDGE_R", str(installation().rscript))
    monkeypatch.setitem(PINNED, "mgcv", "1.0.0")
    assert r.compare(SAMPLE, "Naive")["first_difference"].isna().all()
    printed = capsys.readouterr().err.splitlines()
    assert "survey 4.5" in printed
    assert [line for line in printed if "differs" in line] == [
        "mgcv 1.9.4  <- differs from the pinned 1.0.0"
    ]


def test_a_missing_package_is_named():
    with pytest.raises(pb.PmmError, match="lacks the package absent"):
        session.call("loadNamespace", package="absent")


def test_the_reference_runs_in_plain_r(tmp_path):
    script = tmp_path / "plain.R"
    script.write_text(
        "given <- commandArgs(TRUE); source(given[1])\n"
        'cat(sprintf("%.17g", pmm_stages(readRDS(given[2]), "GAM")$estimate))'
    )
    case = CASES / "linear_n500.rds"
    printed = rscript(script, reference_folder() / "reference.R", case)
    assert float(printed) == r.f_ML(case, "GAM").estimate
    with pytest.raises(pb.PmmError, match="cannot open"):
        rscript(script, tmp_path / "absent.R", case)


@pytest.mark.parametrize("method", ["Naive", "Reg", "PMM1", "GAM"])
def test_recording_gives_the_stored_results(method):
    case = CASES / "polynomial_n300_weighted.rds"
    stored = json.loads(case.with_suffix(".json").read_text())[method]
    fresh = stored_form(pb.read(case), method)
    assert fresh == {key: pytest.approx(value, abs=1e-9) for key, value in stored.items()}
