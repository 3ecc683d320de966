"""Rerun the study of Chen and Xu (2024), or print the tables of docs/simulation.md.

    python benchmarks/paper_study.py run FOLDER [--method M]... [--scenario S]... [--jobs N]
    python benchmarks/paper_study.py table FOLDER

Each scenario and method has its own checkpoint in FOLDER, so a stopped run resumes, and `table`
shows whatever is saved so far.
"""

import argparse
from pathlib import Path

import numpy as np
import pandas as pd

from pmmbridge.learners.networks.architectures import DNN_NAMES
from pmmbridge.reference import R_METHODS
from pmmbridge.simulation import simulate
from pmmbridge.simulation.checkpoint import Checkpoint
from pmmbridge.simulation.display import number, with_errors
from pmmbridge.simulation.measures import RELATIVE
from pmmbridge.simulation.scenarios import scenario
from pmmbridge.simulation.study import tabulate

SCENARIOS = ("M1", "M2", "M3")
METHODS = ("Complete", *R_METHODS, *DNN_NAMES, "impute")
REPLICATES = 200
# These are slow, and have no figure to meet.
FEWER = {
    (name, network): 50 for name in SCENARIOS for network in DNN_NAMES if network != "DNN-3L-100N"
}


def run(folder: Path, scenarios: list[str], methods: list[str], jobs: int) -> None:
    folder.mkdir(parents=True, exist_ok=True)
    for method in methods:
        for name in scenarios:
            path = folder / f"{name}-{method.replace(':', '-')}.jsonl"
            replicates = FEWER.get((name, method), REPLICATES)
            simulate(name, method, replicates, n_jobs=jobs, checkpoint=path)
            print(f"finished {name} {method}", flush=True)


def saved_rows(folder: Path, name: str) -> pd.DataFrame:
    studies = [Checkpoint(path).read() for path in sorted(folder.glob(f"{name}-*.jsonl"))]
    outcomes = [outcome for _, saved in studies for outcome in saved]
    found = {outcome.method for outcome in outcomes}
    methods = [*(method for method in METHODS if method in found), *sorted(found - set(METHODS))]
    return tabulate(scenario(name), methods, outcomes) if methods else pd.DataFrame()


def gaps(row: pd.Series) -> str:
    """Ours less the paper's, in standard errors of the difference between two runs."""
    if pd.isna(row["paper_RB"]) or row["paper_note"]:
        return "-"
    widening = np.sqrt(1 + row["replicates"] / REPLICATES)
    sizes = [(row[m] - row[f"paper_{m}"]) / (widening * row[f"{m}_mcse"]) for m in RELATIVE]
    return ", ".join(f"{size:+.1f}" for size in sizes)


def markdown(rows: pd.DataFrame) -> str:
    counts = [
        f"{r.replicates}, {r.failed} failed" if r.failed else f"{r.replicates}"
        for r in rows.itertuples()
    ]
    columns = [["Method", *rows["method"]], ["B", *counts]]
    for measure in RELATIVE:
        columns.append([measure, *with_errors(rows, measure)])
        columns.append(["Paper", *(number(100 * value) for value in rows[f"paper_{measure}"])])
    columns.append(["Coverage", *with_errors(rows, "coverage")])
    columns.append(["Gaps", *rows.apply(gaps, axis=1)])
    header, *body = zip(*columns, strict=True)
    rule = ["---", *["--:"] * (len(header) - 1)]
    return "\n".join(f"| {' | '.join(cells)} |" for cells in (header, rule, *body))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.partition("\n")[0])
    parser.add_argument("action", choices=["run", "table"])
    parser.add_argument("folder", type=Path)
    parser.add_argument("--scenario", action="append", choices=SCENARIOS)
    parser.add_argument("--method", action="append")
    parser.add_argument("--jobs", type=int, default=-1)
    arguments = parser.parse_args()
    scenarios = arguments.scenario or SCENARIOS
    if arguments.action == "run":
        run(arguments.folder, scenarios, arguments.method or METHODS, arguments.jobs)
    for name in scenarios:
        if len(rows := saved_rows(arguments.folder, name)):
            print(f"### {name}\n\n{markdown(rows)}\n")


if __name__ == "__main__":
    main()
