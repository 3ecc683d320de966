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

from pmmbridge.reference import R_METHODS
from pmmbridge.simulation import simulate
from pmmbridge.simulation.checkpoint import Checkpoint
from pmmbridge.simulation.measures import RELATIVE
from pmmbridge.simulation.scenarios import scenario
from pmmbridge.simulation.study import tabulate

SCENARIOS = ("M1", "M2", "M3")
METHODS = ("Complete", *R_METHODS, "DNN-3L-100N", "impute")
REPLICATES = 200
FEWER = {("M3", "XGBOOST"): 40}  # it is slow, and M3 has no figure to meet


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


def gap(row: pd.Series, measure: str) -> float:
    """Ours less the paper's, in standard errors of the difference between two runs."""
    error = row[f"{measure}_mcse"] * np.sqrt(1 + row["replicates"] / REPLICATES)
    return (row[measure] - row[f"paper_{measure}"]) / error


def markdown(rows: pd.DataFrame) -> str:
    lines = [["Method", "B", "RB", "Paper", "RSE", "Paper", "RRMSE", "Paper", "Coverage", "Gaps"]]
    lines.append(["---", *["--:"] * (len(lines[0]) - 1)])
    for _, row in rows.iterrows():
        failed = f", {row['failed']} failed" if row["failed"] else ""
        cells = [row["method"], f"{row['replicates']}{failed}"]
        for measure in RELATIVE:
            cells += [with_error(row, measure), percent(row[f"paper_{measure}"])]
        comparable = pd.notna(row["paper_RB"]) and not row["paper_note"]
        gaps = ", ".join(f"{gap(row, measure):+.1f}" for measure in RELATIVE) if comparable else ""
        lines.append([*cells, with_error(row, "coverage"), gaps])
    return "\n".join(f"| {' | '.join(cells)} |" for cells in lines)


def percent(value: float) -> str:
    return "" if np.isnan(value) else f"{100 * value:.1f}"


def with_error(row: pd.Series, measure: str) -> str:
    return percent(row[measure]) and f"{percent(row[measure])} ({percent(row[f'{measure}_mcse'])})"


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
        print(f"### {name}\n\n{markdown(saved_rows(arguments.folder, name))}\n")


if __name__ == "__main__":
    main()
