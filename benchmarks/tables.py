"""The time that each statistic takes, beside R's survey with mitools on the same completed files.

python -m benchmarks.tables [--rscript PATH] [--rows N ...]

The Rscript must have survey and mitools. Neither side's time includes imputing or reading, though
ours includes drawing the files again where their models lack a statistic's domains.
The command cannot start from completed files, so its time for a statistic is what that statistic
adds to a run, with printing. "gini alone" is the user's function, called as often as `estimate`
must call it, which no engine can beat. The last table is the whole command, with its start and its
imputing.
"""

import argparse
import io
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from contextlib import redirect_stderr, redirect_stdout
from pathlib import Path
from statistics import median
from unittest.mock import patch

import numpy as np
import pandas as pd

import pmmbridge as pb
from benchmarks.timing import print_table, seconds
from pmmbridge import cli
from pmmbridge.api import Imputation
from pmmbridge.cli import job, questions
from pmmbridge.io import write

FILES = 5
DESIGN = pb.Design("w", "stratum", "psu")
PREDICTORS = ["x", "v", "sex", "age"]
STANDARD = {"age": {"a": 0.4, "b": 0.37, "c": 0.23}}
MODEL = "~ x + age + sex"


def gini(table: pd.DataFrame, weights: np.ndarray, name: str = "y") -> float:
    values = table[name].to_numpy()
    order = np.argsort(values)
    shares = weights[order] / weights.sum()
    ranks = shares.cumsum() - shares / 2
    return 2 * (shares * ranks) @ values[order] / (shares @ values[order]) - 1


# Each in Python, and as options.
STATISTICS = {
    "share": (
        lambda r: r.mean("y >= 6", "sex", "x > -1"),
        ["--mean", "y >= 6", "--by", "sex", "--where", "x > -1"],
    ),
    "standardised": (
        lambda r: r.mean("y", "sex", standardize=STANDARD),
        ["--mean", "y", "--by", "sex", "--standardize", "age=a:0.4,b:0.37,c:0.23"],
    ),
    "ratio": (lambda r: r.ratio("y", "v", "age"), ["--ratio", "y/v", "--by", "age"]),
    "contrast": (lambda r: r.contrast("y", "sex"), ["--contrast", "y", "--by", "sex"]),
    "median": (lambda r: r.quantile("y", 0.5, "age"), ["--quantile", "0.5", "--by", "age"]),
    "linear": (lambda r: r.regression(f"y {MODEL}"), ["--regression", f"y {MODEL}"]),
    "logistic": (
        lambda r: r.regression(f"(y >= 6) {MODEL}", "binomial"),
        ["--regression", f"(y >= 6) {MODEL}", "--family", "binomial"],
    ),
    "poisson": (
        lambda r: r.regression(f"y {MODEL}", "poisson"),
        ["--regression", f"y {MODEL}", "--family", "poisson"],
    ),
    "gini": (lambda r: r.estimate(gini, columns="y"), ["--estimate", f"{__file__}:gini"]),
}


def sample(rows: int, targets: int = 1) -> pd.DataFrame:
    """Fifteen strata of two clusters. A third of each target is missing."""
    rng = np.random.default_rng(0)
    x, psu = rng.normal(size=rows), rng.integers(30, size=rows)
    y = np.exp(1.6 + 0.1 * x + rng.normal(0, 0.2, (targets, rows)))
    y[rng.random(y.shape) < 1 / 3] = np.nan
    columns = {"x": x, "v": rng.uniform(1, 3, rows), "w": rng.uniform(50, 200, rows)}
    columns |= {"sex": rng.choice(["f", "m"], rows), "age": rng.choice(list("abc"), rows)}
    columns |= {"psu": psu, "stratum": psu // 2, "area": rng.integers(500, size=rows)}
    return pd.DataFrame(columns | {f"y{k or ''}": column for k, column in enumerate(y)})


def impute(frame: pd.DataFrame, m: int = FILES, predictors: list = PREDICTORS) -> Imputation:
    targets = list(frame.filter(regex="^y"))
    return pb.impute(frame, targets, predictors, DESIGN, learner="linear", m=m)


def command(path: Path) -> list[str]:
    words = ["impute", str(path), "--target", "y", "--predictor", ",".join(PREDICTORS)]
    words += ["--weight", "w", "--strata", "stratum", "--psu", "psu"]
    return [*words, "--learner", "linear", "--m", str(FILES)]


def added_to_the_command(path: Path, result: Imputation, options: list[str]) -> float:
    """The time to answer and print one statistic. Like R's side, it gives no default mean."""
    started, times, answer = [], [], questions.answer

    def timed(_: object, requests: list) -> tuple:
        started.append(time.perf_counter())
        return answer(result, requests)

    with (
        patch.object(job, "impute", return_value=result),
        patch.object(questions, "_defaults", return_value=[]),
        patch.object(questions, "answer", timed),
        redirect_stdout(io.StringIO()),
        redirect_stderr(io.StringIO()) as complaints,
    ):
        for _ in range(3):
            assert cli.main([*command(path), *options]) == 0, complaints.getvalue()
            times.append(time.perf_counter() - started[-1])
    return median(times)


def beside_r(rows: int, rscript: str, folder: Path) -> Iterator[list]:
    frame = sample(rows)
    write(frame, folder / f"{rows}.parquet")
    result = impute(frame)
    write(result.long(), folder / "long.rds")
    impute(frame).mean("y >= 6", "sex")  # imports are no part of a first call, on either side
    script = [rscript, Path(__file__).with_suffix(".R"), folder / "long.rds", *STATISTICS]
    for line in subprocess.run(
        script, stdout=subprocess.PIPE, text=True, check=True
    ).stdout.splitlines():
        name, theirs, estimate = line.split()
        statistic, options = STATISTICS[name]
        first = time.perf_counter()
        row = statistic(result).iloc[-1]
        first = time.perf_counter() - first
        assert abs(row["estimate"] - float(estimate)) < 2 * row["se"], name
        ours = seconds(lambda statistic=statistic: statistic(result), 0.3)
        shell = added_to_the_command(folder / f"{rows}.parquet", result, options)
        peer = float(theirs)
        yield [rows, name, peer, ours, peer / ours, first, peer / first, shell, peer / shell]
        if name == "gini":
            alone = function_alone(result)
            yield [rows, "gini alone", peer, alone, peer / alone, *[""] * 4]


def function_alone(result: Imputation) -> float:
    calls = []
    result.estimate(lambda *given: calls.append(given) or gini(*given), columns="y")
    return seconds(lambda: [gini(*given) for given in calls], 0.3)


def growth() -> Iterator[list]:
    result = impute(sample(100_000), 20, ["x"])
    for name, work in {
        "500 domains' medians, 100,000 rows, 20 files": lambda: result.quantile("y", by="area"),
        "mean, 100,000 rows, 20 files": result.mean,
        "mean, 10,000 rows, 20 files": impute(sample(10_000), 20, ["x"]).mean,
        "mean of 30 targets, 2,000 rows": impute(sample(2_000, 30)).mean,
        "mean of 3 targets, 2,000 rows": impute(sample(2_000, 3)).mean,
    }.items():
        yield [name, seconds(work, 0.5)]


def whole_command(rows: int, folder: Path) -> list:
    options = ["--mean", "y >= 6", "--contrast", "y", "--ratio", "y/v", "--by", "sex"]
    options += ["--regression", f"(y >= 6) {MODEL}", "--family", "binomial"]
    words = [sys.executable, "-m", "pmmbridge", *command(folder / f"{rows}.parquet"), *options]
    return [rows, seconds(lambda: subprocess.run(words, capture_output=True, check=True), 1)]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rscript", default="Rscript")
    parser.add_argument("--rows", type=int, nargs="+", default=[10_000, 100_000])
    parser.add_argument("--no-growth", action="store_true")
    given = parser.parse_args()
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        print_table(
            [
                "Rows",
                "Statistic",
                "R, s",
                "Python, s",
                "x",
                "First call, s",
                "x",
                "Command, s",
                "x",
            ],
            (row for rows in given.rows for row in beside_r(rows, given.rscript, folder)),
        )
        if not given.no_growth:
            print_table(["Job", "Seconds"], growth())
        print_table(
            ["Rows", "Impute, share, contrast, ratio and logistic, s"],
            (whole_command(rows, folder) for rows in given.rows),
        )


if __name__ == "__main__":
    main()
