"""How often 95% intervals cover, beside the same intervals with no nonresponse.

python -m benchmarks.intervals [SCENARIO ...] [--replicates N] [--population apipop.csv]
"""

import argparse
import warnings
from dataclasses import replace

import numpy as np
import pandas as pd
from joblib import Parallel, delayed

import pmmbridge as pb
from benchmarks.interval_studies import Study, studies


def estimates(result, statistics: dict) -> np.ndarray:
    """The last row of each statistic's table: estimate, se, lower, upper."""
    columns = ["estimate", "se", "lower", "upper"]
    return np.array([statistic(result)[columns].iloc[-1] for statistic in statistics.values()])


def replicate(study: Study, sample: pd.DataFrame, seed: int) -> np.ndarray:
    targets = [name[2:] for name in sample if name.startswith("p_")]
    # One uniform for y and z makes their gaps overlap.
    luck = np.random.default_rng([seed, 1]).random((2, len(sample)))
    gaps = sample.assign(
        **{t: sample[t].where(luck[int(t == "c")] < sample[f"p_{t}"]) for t in targets}
    )
    options = dict(study.options)
    call = pb.reweight if options.get("method") in ("propensity", "aipw") else pb.impute
    with warnings.catch_warnings(action="ignore"):
        whole = pb.impute(sample, [], [], study.design)
        filled = call(gaps, targets, study.predictors, study.design, seed=seed, n_jobs=1, **options)
        return np.array([estimates(result, study.statistics) for result in (filled, whole)])


def measure(name: str, study: Study, replicates: int, jobs: int, first: int) -> pd.DataFrame:
    population = study.population(np.random.default_rng(0))
    truth = estimates(pb.impute(population, [], []), study.statistics)[:, 0]
    samples = (
        (study.draw(population, np.random.default_rng([seed, 0])), seed)
        for seed in range(first, first + replicates)
    )
    runs = np.array(Parallel(jobs)(delayed(replicate)(study, *sample) for sample in samples))
    estimate, se, lower, upper = np.moveaxis(runs, -1, 0)
    covered = 100 * ((lower <= truth) & (truth <= upper)).mean(axis=0)
    error = estimate[:, 0] - truth
    return pd.DataFrame(
        {
            "scenario": name,
            "statistic": list(study.statistics),
            "replicates": replicates,
            "bias": error.mean(axis=0),
            "bias / sd": error.mean(axis=0) / error.std(axis=0),
            "se / sd": np.sqrt((se[:, 0] ** 2).mean(axis=0)) / error.std(axis=0),
            "rrmse %": 100 * np.sqrt((error**2).mean(axis=0)) / np.abs(truth),
            "coverage": covered[0],
            "no nonresponse": covered[1],
        }
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("scenarios", nargs="*")
    parser.add_argument("--replicates", type=int, default=1000)
    parser.add_argument("--first-seed", type=int, default=1)
    parser.add_argument("--statistic", action="append")
    parser.add_argument("--jobs", type=int, default=-1)
    parser.add_argument("--population", help="the apipop table of R's survey package, as CSV")
    arguments = parser.parse_args()
    found = studies(arguments.population)
    for name in arguments.scenarios or found:
        study = found[name]
        if arguments.statistic:
            kept = {
                key: study.statistics[key] for key in arguments.statistic if key in study.statistics
            }
            study = replace(study, statistics=kept)
        table = measure(name, study, arguments.replicates, arguments.jobs, arguments.first_seed)
        print(table.round(3).to_string(index=False), end="\n\n", flush=True)


if __name__ == "__main__":
    main()
