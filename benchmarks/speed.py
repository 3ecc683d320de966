"""pmmbridge beside each peer, in one run, on the same data and cores.

    pip install miceforest "lightgbm<4.7" statsmodels
    python -m benchmarks.speed [SECTION ...] [--original DIR] [--nhanes CSV]

`--original` is a clone of the authors' code; without it the R peer is r_reference/. `--nhanes` is
the adults of NHANESraw (from the R package NHANES) as CSV.
"""

import argparse
import json
import resource
import subprocess
import sys
import tempfile
import warnings
from collections.abc import Iterator
from concurrent.futures import ProcessPoolExecutor
from dataclasses import asdict, dataclass
from functools import partial
from multiprocessing import get_context
from pathlib import Path
from statistics import median

import numpy as np
import pandas as pd

import pmmbridge as pb
from benchmarks.breadth import DESIGN, survey
from benchmarks.timing import in_r, keep_bytecode, print_table, seconds
from pmmbridge import r
from pmmbridge.io import write
from pmmbridge.r.environment import reference_folder
from pmmbridge.r.methods import original_files
from pmmbridge.reference import R_METHODS
from pmmbridge.simulation.scenarios import scenario

TUNED = ("KNN", "SVM", "XGBOOST")
TARGETS = {"SVM": 100, "KNN": 150, "XGBOOST": 15, "GAM": 4, "Reg": 10, "PMM1": 10}


@dataclass(frozen=True)
class Row:
    job: str
    peer: str
    ours: float
    theirs: float
    target: float | None
    one_core: float | None = None

    def cells(self) -> list:
        ratio = self.theirs / self.ours
        verdict = (
            "" if self.target is None else f"{self.target:g}x" + " (missed)" * (ratio < self.target)
        )
        alone = "" if self.one_core is None else f"{self.theirs / self.one_core:.1f}x"
        return [self.job, self.peer, self.ours, self.theirs, f"{ratio:.1f}x", alone, verdict]


def samples(n: int, count: int) -> list[pd.DataFrame]:
    names = ("M2", "M1", "M3")[:count]
    return [scenario(name, n=n).draw(np.random.default_rng([2027, n])) for name in names]


def against_r(options: argparse.Namespace, n: int, count: int) -> Iterator[Row]:
    """The median over `count` samples. R's time is its own computing time, without start-up."""
    for method in options.method or R_METHODS:
        times = []
        for dat in samples(n, min(count, 2) if method == "XGBOOST" else count):  # R is slow
            matrix, repeats = dat.to_numpy(), 1 if method in TUNED else 9
            theirs = [r.f_ML(matrix, method, original=options.original) for _ in range(repeats)]
            ours, results = [], []
            for jobs in (-1, 1) if method in TUNED else (-1,):
                ours.append(seconds(lambda: results.append(pb.f_ML(dat, method, n_jobs=jobs))))  # noqa: B023
            if abs(results[0].estimate - theirs[0].estimate) > 1e-9:
                raise SystemExit(f"{method} differs from R at {n} rows.")
            times.append([ours[0], median(result.r_seconds for result in theirs), ours[-1]])
        ours, theirs, alone = np.median(times, axis=0).tolist()
        target = TARGETS.get(method) if n == 500 else 3
        yield Row(f"`f_ML` {method}, {n:,} rows", "R", ours, theirs, target, alone)
        if (method, n) == ("SVM", 500):
            default = median(seconds(partial(default_impute, dat)) for dat in samples(n, count))
            yield Row("`impute` and its standard error, 500 rows", "R's SVM", default, theirs, 50)


def default_impute(dat: pd.DataFrame) -> None:
    frame = dat.assign(y=dat["y"].where(dat["r"] == 1)).drop(columns="r")
    pb.impute(frame, "y", design=pb.Design("w")).mean()


def grid(options: argparse.Namespace) -> Iterator[Row]:
    from benchmarks.peers import grid_search

    dat = samples(500, 1)[0]
    for method in TUNED:
        results = []
        ours = seconds(lambda: results.append(pb.f_ML(dat, method)))  # noqa: B023
        if method == TUNED[0]:
            grid_search(dat, results[0])  # starts its workers
        theirs = seconds(partial(grid_search, dat, results[0]))
        yield Row(f"`f_ML` {method}, 500 rows", "`GridSearchCV`", ours, theirs, 2)


def cold(options: argparse.Namespace) -> Iterator[Row]:
    path, files = options.folder / "sample.rds", original_files(options.original)
    write(samples(500, 1)[0], path)
    keep_bytecode(options.folder)
    for method in options.method or R_METHODS:
        command = [sys.executable, "-m", "pmmbridge", "estimate", path, "--method", method]
        whole_run = partial(subprocess.run, command, check=True, capture_output=True)
        whole_run()  # compiles the modules
        ours = seconds(whole_run)
        theirs = seconds(partial(in_r, "cold", reference_folder(), path, method, *files))
        yield Row(f"`pmmbridge estimate` {method}, cold", "`Rscript`", ours, theirs, 3)


def nhanes(options: argparse.Namespace) -> Iterator[Row]:
    from benchmarks import peers

    if not options.nhanes:
        raise SystemExit("The nhanes section needs --nhanes.")
    targets = ["Poverty", "TotChol", "Alcohol12PlusYr"]
    others = [
        "Sex",
        "Age",
        "Race1",
        "Education",
        "MaritalStatus",
        "HomeOwn",
        "Work",
        "BMI",
        "Diabetes",
    ]
    design = pb.Design("WTMEC2YR", "SDMVSTRA", "SDMVPSU")
    frame = pb.read(options.nhanes)[targets + others + design.columns]
    frame = frame.astype(dict.fromkeys(frame.select_dtypes(exclude="number"), "category"))

    def job() -> None:
        result = pb.impute(frame, targets, design=design)
        for by in (None, "Sex", "Race1"):
            result.mean(targets[:2], by), result.proportion(targets[2], by)
        result.quantile(targets[:2]), result.data

    ours = seconds(job, budget=6)
    write(frame, options.folder / "nhanes.rds")
    yield Row(
        "The NHANES job",
        "mice, survey",
        ours,
        float(in_r("nhanes", options.folder / "nhanes.rds")),
        10,
    )
    for name, peer in (("miceforest", peers.miceforest), ("statsmodels", peers.statsmodels_mice)):
        yield Row("The NHANES job", name, ours, seconds(partial(peer, frame[targets + others])), 4)


def replicates(options: argparse.Namespace) -> Iterator[Row]:
    rng, n = np.random.default_rng(2027), 100_000
    w = rng.uniform(50, 150, n)
    weights = pd.DataFrame(w[:, None] * rng.choice([0.3, 1, 1, 1.7], (n, 80))).add_prefix("rep")
    frame = weights.assign(w=w, y=rng.normal(size=n), domain=rng.integers(20, size=n))
    design = pb.Design("w", replicates=weights.columns, method="sdr")
    write(frame, options.folder / "replicates.rds")
    ours = seconds(lambda: pb.impute(frame, "y", design=design).mean(by="domain"))
    theirs = float(in_r("domains", options.folder / "replicates.rds"))
    yield Row("20 domain means, 80 replicates, 100,000 rows", "survey", ours, theirs, 5)


def at_scale(job: str, n: int) -> tuple[float, float]:
    """Seconds, and the process's peak memory in GB, with the table and the libraries."""
    if job == "impute":
        frame = survey(n, 20)
        default_impute(samples(500, 1)[0])

        def work() -> None:
            result = pb.impute(frame, "y", design=DESIGN)
            result.mean(), result.data
    else:
        frame = (
            survey(n, 5)
            .drop(columns=["g", "stratum", "psu"])
            .assign(r=lambda f: f["y"].notna() * 1.0)
        )
        work = partial(pb.f_ML, frame, job)
        pb.f_ML(frame.head(500), job)
    return seconds(work), resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 2**20


def scale(options: argparse.Namespace) -> Iterator[Row]:
    rows = []
    with ProcessPoolExecutor(1, get_context("spawn"), max_tasks_per_child=1) as fresh:
        for job in ("impute", "PMM1", "GAM"):
            small, large = (fresh.submit(at_scale, job, n).result() for n in (100_000, 1_000_000))
            rows.append(
                [
                    job,
                    small[0],
                    large[0],
                    large[0] / small[0],
                    small[1],
                    large[1],
                    large[1] / small[1],
                ]
            )
    print_table(
        [
            "Job",
            "100,000 rows (s)",
            "1,000,000 (s)",
            "Growth",
            "100,000 (GB)",
            "1,000,000 (GB)",
            "Growth",
        ],
        rows,
    )
    return iter(())


SECTIONS = {
    "small": partial(against_r, n=500, count=3),
    "large": partial(against_r, n=5000, count=1),
    **{section.__name__: section for section in (grid, cold, nhanes, replicates, scale)},
}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("sections", nargs="*", help=", ".join(SECTIONS))
    parser.add_argument("--method", action="append", choices=R_METHODS)
    for option in ("--original", "--nhanes"):
        parser.add_argument(option)
    options, rows = parser.parse_args(), []
    warnings.simplefilter("ignore")
    for method in ("GAM", "KNN", "SVM", "xgboost"):  # loads the libraries
        pb.impute(
            samples(40, 1)[0].assign(y=lambda f: f["y"].where(f["r"] == 1)).drop(columns="r"),
            "y",
            learner=method,
        )
    with tempfile.TemporaryDirectory() as folder:
        options.folder = Path(folder)
        for section in options.sections or SECTIONS:
            for row in SECTIONS[section](options):
                print(json.dumps(asdict(row)), file=sys.stderr, flush=True)
                rows.append(row)
    print_table(
        ["Job", "Peer", "Ours (s)", "Peer (s)", "Ratio", "On one core", "Target"],
        map(Row.cells, rows),
    )


if __name__ == "__main__":
    main()
