"""Time the HTML report on a large survey, and print its size.

    python -m benchmarks.report [--rows 500000] [--learner linear] [--keep report.html]

The time runs from a finished imputation to the written file. It includes the estimates and the
first import of matplotlib.
"""

import argparse
import tempfile
import time
from pathlib import Path

import numpy as np
import pandas as pd

import pmmbridge as pb

TARGETS = ["income", "pressure", "smokes"]


def survey(rows: int) -> pd.DataFrame:
    rng = np.random.default_rng(1)
    age, region = rng.integers(18, 90, rows), rng.integers(0, 5, rows)
    bmi = rng.normal(26, 4, rows)
    frame = pd.DataFrame(
        {
            "stratum": rng.integers(0, 100, rows),
            "psu": rng.integers(0, 4, rows),
            "weight": rng.lognormal(5, 0.5, rows),
            "age": age,
            "region": pd.Categorical.from_codes(region, list("ABCDE")),
            "bmi": bmi,
            "income": np.exp(9 + age / 60 + region / 10 + rng.normal(0, 0.5, rows)),
            "pressure": 80 + age / 2 + bmi / 2 + rng.normal(0, 12, rows),
            "smokes": np.where(rng.random(rows) < 0.5 - age / 250, "yes", "no"),
        }
    )
    for name in TARGETS:
        frame[name] = frame[name].mask(rng.random(rows) < age / 300)
    return frame


def main() -> None:
    parser = argparse.ArgumentParser(description="Time the HTML report.")
    parser.add_argument("--rows", type=int, default=500_000)
    parser.add_argument("--learner", default="linear")
    parser.add_argument("--keep", type=Path, help="write the report here")
    arguments = parser.parse_args()

    design = pb.Design("weight", "stratum", "psu")
    result = pb.impute(survey(arguments.rows), TARGETS, design=design, learner=arguments.learner)
    with tempfile.TemporaryDirectory() as folder:
        path = arguments.keep or Path(folder) / "report.html"
        wall, cpu = time.perf_counter(), time.process_time()
        result.report(path)
        wall, cpu = time.perf_counter() - wall, time.process_time() - cpu
        print(
            f"{arguments.rows:,} rows, {len(TARGETS)} targets, learner {arguments.learner}: "
            f"{wall:.1f} s ({cpu:.1f} s of CPU), {path.stat().st_size / 1e6:.2f} MB"
        )


if __name__ == "__main__":
    main()
