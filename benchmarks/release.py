"""The released file and the validation, over repeated samples, and the time that a release takes.

    python -m benchmarks.release coverage [--samples 400]
    python -m benchmarks.release domains --data FOLDER [--population consumers]
    python -m benchmarks.release validation [--samples 100]
    python -m benchmarks.release time [--rows 500000] [--nhanes nhanesraw_adults.csv]

`coverage` needs the pinned R. The NHANES file is the adults of the R package's NHANESraw.
"""

import argparse
import tempfile
import time
import warnings
from pathlib import Path

import numpy as np
import pandas as pd
from sklearn.dummy import DummyRegressor

import pmmbridge as pb
from benchmarks.design_studies import REAL, clustered
from benchmarks.report import TARGETS, survey
from benchmarks.timing import print_table
from parity.release import DESIGN, complete, in_r, ours, with_gaps
from pmmbridge.results.release import released

BATCH = 50


def coverage(arguments: argparse.Namespace) -> None:
    population = pb.impute(complete(10**6, clusters=5_000), [], [], DESIGN)
    truth, own, theirs = ours(population)["estimate"], {}, []
    for first in range(0, arguments.samples, BATCH):
        with tempfile.TemporaryDirectory() as folder:
            for seed in range(first, min(first + BATCH, arguments.samples)):
                imp = pb.impute(with_gaps(seed), design=DESIGN, seed=seed, n_jobs=1)
                imp.release(f"{folder}/{seed}.csv")
                own[f"{seed}.csv"] = ours(imp)
            theirs.append(in_r(Path(folder).glob("*.csv")))

    def row(statistic: str) -> list:
        a, b = (pd.concat(tables).xs(statistic, level=1) for tables in (theirs, own))
        covers = [
            100 * ((t.lower <= truth[statistic]) & (truth[statistic] <= t.upper)).mean()
            for t in (a, b)
        ]
        ratio = a.se / b.se
        return [statistic, *covers, ratio.median(), 100 * ratio.between(0.9, 1.1).mean()]

    header = ["Statistic", "R covers, %", "We cover, %", "R's SE over ours", "Within 10%, %"]
    print_table(header, map(row, truth.index))


def domains(arguments: argparse.Namespace) -> None:
    """Contrasts from the released file alone, on clustered samples of a real population."""
    make, columns = REAL[arguments.population]
    population, design = make(arguments.data), pb.Design("w", "h", "c")
    levels = population[columns[3]]
    population = population.assign(low=(levels <= levels.sort_values().iloc[len(levels) // 3]) * 1)

    def contrasts(result: object) -> pd.DataFrame:
        tables = {by: result.contrast("y", by=by) for by in ("g", "low", "x >= 50")}
        tables["g among x >= 50"] = result.contrast("y", by="g", where="x >= 50")
        return pd.concat(tables).droplevel(1)[["estimate", "se", "lower", "upper"]]

    truth, found = contrasts(pb.impute(population, [], []))["estimate"], {}
    for seed in range(arguments.samples):
        rng = np.random.default_rng(seed)
        sample = clustered(population, rng)
        frame = sample[["y", *columns, "low", *design.columns]]
        found["no gaps", seed] = contrasts(pb.impute(frame, [], [], design))
        frame = frame.assign(y=frame["y"].where(rng.random(len(frame)) < sample["p_y"]))
        for name, predictors in {"all columns": None, "x alone": ["x"]}.items():
            imp = pb.impute(frame, "y", predictors, design, seed=seed, n_jobs=1, extrapolate="y")
            with warnings.catch_warnings(action="ignore", category=pb.PmmWarning):
                release = released(imp._run)
            found[name, seed] = contrasts(pb.impute(release.table, [], [], release.design))

    def row(key: tuple, table: pd.DataFrame) -> list:
        covers = (table.lower <= truth[key[1]]) & (truth[key[1]] <= table.upper)
        return [*key, truth[key[1]], table.estimate.mean(), table.se.mean(), 100 * covers.mean()]

    rows = (row(*each) for each in pd.concat(found).groupby(level=[0, 2], sort=False))
    print_table(["Predictors", "Contrast", "Truth", "Mean estimate", "SE", "Covers, %"], rows)


def questions(seed: int, targets: int, rows: int = 600) -> pd.DataFrame:
    """Numbers and yes-or-no answers, linear in two complete columns and a shared trait."""
    rng = np.random.default_rng(seed)
    x, z, trait = rng.normal(size=(3, rows))
    frame = pd.DataFrame({"x": x, "z": z, "w": rng.lognormal(0, 0.4, rows)})
    frame = frame.assign(stratum=np.arange(rows) % 10, psu=np.arange(rows) % 30)
    effect = rng.normal(0, 0.3, 30)[frame["psu"]]
    for number in range(targets):
        y = x + rng.normal(0, 0.5) * z + 0.5 * trait + effect + rng.normal(size=rows)
        answers = pd.Series(np.where(y > 0.5, "yes", "no") if number % 2 else y)
        frame[f"y{number}"] = answers.mask(rng.random(rows) < 0.2 + 0.1 * np.tanh(x))
    return frame


def validation(arguments: argparse.Namespace) -> None:
    def row(learner: object, targets: int, m: int) -> list:
        samples, flagged = max(arguments.samples // max(targets // 10, 1), 1), 0
        for seed in range(samples):
            frame = questions(seed, targets)
            imp = pb.impute(frame, design=DESIGN, learner=learner, m=m, seed=seed, n_jobs=1)
            flagged += bool(imp.validate().attrs["failed"])
        return [imp.learner, targets, m, f"{flagged} of {samples}"]

    warnings.filterwarnings("ignore", "Validation failed")
    jobs = [("auto", 1, 1), ("auto", 1, 5), ("auto", 6, 1), ("auto", 60, 1)]
    jobs += [(DummyRegressor(), 1, 1), (DummyRegressor(), 1, 5), (DummyRegressor(), 6, 1)]
    print_table(["Learner", "Targets", "m", "Jobs flagged"], (row(*job) for job in jobs))


def timing(arguments: argparse.Namespace) -> None:
    """From a finished imputation, so it includes making the files for pooling."""

    def row(name: str, imp: object, ending: str, m: int | None = None) -> list:
        with tempfile.TemporaryDirectory() as folder:
            path, wall, cpu = Path(folder, f"a{ending}"), time.perf_counter(), time.process_time()
            replicates = len(imp.release(path, m=m).replicates)
            wall, cpu = time.perf_counter() - wall, time.process_time() - cpu
            rows = path.with_name(f"{path.name}.note.md").read_text().split(" in ")[1].split()[0]
            return [name, ending, rows, replicates, wall, cpu, round(path.stat().st_size / 1e6)]

    def rows():
        for ending in (".csv", ".parquet") if arguments.nhanes else ():
            design = pb.Design("WTINT2YR", "SDMVSTRA", "SDMVPSU")
            universe = {"SmokeNow": "Smoke100 == 'Yes'"}
            imp = pb.impute(arguments.nhanes, design=design, id="ID", universe=universe)
            yield row(f"NHANES, {len(imp.targets)} targets", imp, ending)
        design = pb.Design("weight", "stratum", "psu")
        imp = pb.impute(survey(arguments.rows), TARGETS, design=design)
        yield row(f"{arguments.rows:,} records, m = 10", imp, ".parquet", m=10)

    print_table(["Table", "Format", "Rows", "Replicates", "Seconds", "Of CPU", "MB"], rows())


def main() -> None:
    studies = {"coverage": coverage, "domains": domains, "validation": validation, "time": timing}
    parser = argparse.ArgumentParser(description=__doc__.partition("\n")[0])
    parser.add_argument("study", choices=studies)
    parser.add_argument("--samples", type=int, default=100)
    parser.add_argument("--data", type=Path)
    parser.add_argument("--population", choices=REAL, default="government")
    parser.add_argument("--rows", type=int, default=500_000)
    parser.add_argument("--nhanes", type=Path)
    arguments = parser.parse_args()
    studies[arguments.study](arguments)


if __name__ == "__main__":
    main()
