"""Each feature through Python, the command line and R, on a small and a large survey.

    python -m benchmarks.interfaces [--seed N] [--rows N ...]

The surveys are fresh unless `--seed` repeats a run. Python and R are timed warm, and a call on
`imp` gets a new result, whose making is left out. A command is a whole process: it starts Python,
reads an .rds file and imputes. Each figure is one run.
"""

import argparse
import inspect
import os
import secrets
import shlex
import subprocess
import sys
import warnings
from collections.abc import Iterator
from pathlib import Path
from tempfile import TemporaryDirectory
from time import perf_counter
from typing import NamedTuple

import numpy as np
import pandas as pd

import pmmbridge as pb
from benchmarks.timing import keep_bytecode, print_table
from parity.r_package import Workspace

DESIGN, TARGETS = pb.Design("w", "stratum", "psu"), ["income", "job"]
FILE = "survey.rds --weight w --strata stratum --psu psu"
JOB = f"impute {FILE} --target income,job --overwrite"
BARE = f"{JOB} --mean="
"""Without the targets' own estimates, which the other interfaces would not make."""
WARM_UP_ROWS = 500


class Feature(NamedTuple):
    python: str
    command: str
    r: str


FEATURES = {
    "`f_ML`, GAM": Feature('pb.f_ML(dat, "GAM")', "estimate sample.rds", 'f_ML(dat, "GAM")'),
    "`impute`": Feature(
        "pb.impute(frame, TARGETS, design=DESIGN).data",
        BARE,
        "as.data.frame(impute(design, targets))",
    ),
    "`impute`, with a rule": Feature(
        'pb.impute(frame, TARGETS, design=DESIGN, edits=["income <= 2000 * age"]).data',
        f"{BARE} --edits 'income <= 2000 * age'",
        "as.data.frame(impute(design, targets, edits = ~ income <= 2000 * age))",
    ),
    "`reweight`, with a mean": Feature(
        'pb.reweight(frame, "income", design=DESIGN).mean()',
        f"impute {FILE} --target income --method aipw",
        'mean(reweight(design, "income"))',
    ),
    "`suggest`": Feature("pb.suggest(frame, design=DESIGN)", f"suggest {FILE}", "suggest(design)"),
    "`mean`, by domain": Feature(
        'imp.mean("income", by="mode")',
        f"{JOB} --mean income --by mode",
        "mean(imp, ~income, by = ~mode)",
    ),
    "`quantile`": Feature(
        'imp.quantile("income", 0.5)',
        f"{BARE} --quantile income=0.5",
        "quantile(imp, ~income, 0.5)",
    ),
    "`regression`, logistic": Feature(
        'imp.regression("(income > 3e4) ~ age + job", "binomial")',
        f"{BARE} --regression '(income > 3e4) ~ age + job' --family binomial",
        "regression(imp, income > 3e4 ~ age + job, binomial)",
    ),
    "`estimate`, own function": Feature(
        "imp.estimate(rms)", f"{BARE} --estimate own.py:rms", "estimate(imp, rms)"
    ),
    "`validate`": Feature("imp.validate()", f"{BARE} --validate", "validate(imp)"),
    "`sensitivity`": Feature(
        'imp.sensitivity("income")', f"{BARE} --sensitivity income", "sensitivity(imp, ~income)"
    ),
    "`explain`": Feature(
        'imp.explain(gap, "income")',
        f"{BARE} --explain income={{gap}}",
        "explain(imp, gap, ~income)",
    ),
    "`release`, as Parquet": Feature(
        'imp.release(folder / "public.parquet")',
        f"{BARE} --release public.parquet",
        'release(imp, "public.parquet")',
    ),
    "`write`, as CSV": Feature(
        'imp.write(folder / "completed.csv")',
        f"{BARE} --output completed.csv",
        'write_result(imp, "completed.csv")',
    ),
    "`report`": Feature(
        'imp.report(folder / "report.html")',
        f"{BARE} --report report.html",
        'report(imp, "report.html")',
    ),
}


def rms(table, weights):
    """A quick statistic, so that the time is the library's."""
    return np.sqrt(np.average(table["income"].to_numpy() ** 2, weights=weights))


def survey(n, seed):
    """Numbers, factors, text and dates, in 16 columns."""
    rng = np.random.default_rng(seed)
    age = rng.integers(18, 90, n)

    def with_gaps(values):
        return pd.Series(values).mask(rng.random(n) < 0.2)

    return pd.DataFrame(
        {
            "stratum": rng.integers(0, 20, n),
            "psu": rng.integers(0, 3, n),
            "w": rng.uniform(50, 150, n),
            "age": age,
            "sex": pd.Categorical(rng.choice(["female", "male"], n)),
            "born": pd.Timestamp("2020-01-01") - pd.to_timedelta(age * 365, "D"),
            "income": with_gaps(np.exp(rng.normal(10 + age / 100, 0.5))),
            "job": with_gaps(pd.Categorical(rng.choice(["none", "part", "full"], n))),
            "town": with_gaps(rng.choice([f"town {k}" for k in range(8)], n)),
            "mode": rng.choice(["web", "phone", "visit"], n),
            **{f"x{k}": rng.normal(size=n) for k in range(6)},
        }
    )


def write_inputs(folder: Path, n: int, seed: int) -> Path:
    folder.mkdir()
    frame = survey(n, seed)
    pb.io.write(frame, folder / "survey.rds")
    sample = frame[["income", "age", "x0", "x1", "x2", "w"]].rename(columns={"income": "y"})
    sample.insert(1, "r", 1.0 * sample["y"].notna())
    pb.io.write(sample, folder / "sample.rds")
    (folder / "own.py").write_text(f"import numpy as np\n{inspect.getsource(rms)}")
    return folder


def first_gap(frame: pd.DataFrame) -> int:
    return int(frame["income"].isna().argmax())


def in_python(folder: Path) -> Iterator[float]:
    frame, dat = pb.read(folder / "survey.rds"), pb.read(folder / "sample.rds")
    names = globals() | {"folder": folder, "frame": frame, "dat": dat, "gap": first_gap(frame)}
    for feature in FEATURES.values():
        if feature.python.startswith("imp."):
            names["imp"] = pb.impute(frame, TARGETS, design=DESIGN)
        started = perf_counter()
        eval(feature.python, names)
        yield perf_counter() - started


def as_commands(folder: Path) -> Iterator[float]:
    gap = first_gap(pb.read(folder / "survey.rds")) + 1
    variables = os.environ | {"PYTHONPATH": str(Path(pb.__file__).parents[1])}
    for feature in FEATURES.values():
        command = [sys.executable, "-m", "pmmbridge", *shlex.split(feature.command.format(gap=gap))]
        started = perf_counter()
        done = subprocess.run(command, cwd=folder, env=variables, capture_output=True, text=True)
        if done.returncode:
            raise SystemExit(done.stderr)
        yield perf_counter() - started


def in_r(workspace: Workspace, folders: list[Path]) -> list[list[float]]:
    """In one session, so that only the first folder pays for starting Python."""
    (workspace.folder / "calls.R").write_text("\n".join(feature.r for feature in FEATURES.values()))
    printed = workspace.script(Path(__file__).with_suffix(".R"), "calls.R", *folders).stdout
    return np.array(printed.split(), float).reshape(len(folders), len(FEATURES)).tolist()


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.partition("\n")[0])
    parser.add_argument("--seed", type=int, default=secrets.randbelow(10**6))
    parser.add_argument("--rows", type=int, nargs="+", default=[1_000, 100_000])
    options = parser.parse_args()
    warnings.simplefilter("ignore", pb.PmmWarning)
    with TemporaryDirectory() as temporary:
        home = Path(temporary)
        keep_bytecode(home)
        sizes = enumerate([WARM_UP_ROWS, *options.rows])
        folders = [write_inputs(home / str(place), n, options.seed) for place, n in sizes]
        times = {
            "Python": [[*in_python(folder)] for folder in folders],
            "command": [[*as_commands(folder)] for folder in folders],
            "R": in_r(Workspace(home).install(), folders),
        }
    columns = {
        f"{n:,} rows, {interface}": times[interface][place]
        for place, n in enumerate(options.rows, 1)
        for interface in times
    }
    first = times["R"][0][0]
    print(f"Seed {options.seed}. R's first call, which starts Python, took {first:.2g} s.\n")
    print_table(["Seconds", *columns], zip(FEATURES, *columns.values(), strict=True))


if __name__ == "__main__":
    main()
