"""Time a study of SVM and of KNN on one core and on two. Run it on a quiet machine.

    python -m benchmarks.study_speed [--replicates 200] [--scenario M2]

Each run is a new process, so its time includes Python's start and the workers'. The exit status
is 1 if a run takes 3 minutes for 200 replicates, two cores give under 1.7 times the speed of
one, or the tables differ.
"""

import argparse
import json
import subprocess
import sys
import time
from pathlib import Path
from tempfile import TemporaryDirectory

from benchmarks.timing import keep_bytecode, print_table

LIMIT_PER_REPLICATE = 180 / 200
LEAST_SPEEDUP = 1.7


def timed(scenario: str, method: str, replicates: int, jobs: int) -> tuple[float, dict]:
    options = {"scenario": scenario, "method": method, "replicates": replicates, "jobs": jobs}
    command = [sys.executable, "-m", "pmmbridge", "simulate", "--json"]
    command += [f"--{name}={value}" for name, value in options.items()]
    start = time.perf_counter()
    printed = subprocess.run(command, check=True, stdout=subprocess.PIPE).stdout
    seconds = time.perf_counter() - start
    [row] = json.loads(printed)
    return seconds, {name: value for name, value in row.items() if "seconds" not in name}


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__.partition("\n")[0])
    parser.add_argument("--replicates", type=int, default=200)
    parser.add_argument("--scenario", default="M2")
    arguments = parser.parse_args()
    rows, met = [], True
    for method in ("SVM", "KNN"):
        timed(arguments.scenario, method, 2, 2)  # compiles the modules
        one, serial = timed(arguments.scenario, method, arguments.replicates, 1)
        two, parallel = timed(arguments.scenario, method, arguments.replicates, 2)
        same = serial == parallel
        rows.append([method, one, two, one / two, same])
        quick = max(one, two) < LIMIT_PER_REPLICATE * arguments.replicates
        met &= same and quick and one / two >= LEAST_SPEEDUP and not serial["failed"]
    print_table(["Method", "One core, s", "Two cores, s", "Speed-up", "Same table"], rows)
    return 0 if met else 1


if __name__ == "__main__":
    with TemporaryDirectory() as folder:
        keep_bytecode(Path(folder))
        sys.exit(main())
