"""Compare Python with R, stage by stage, on many generated samples.

    python -m benchmarks.parity_sweep --original PMM-imputation

R's results are kept in --cache, so a second run checks a change to Python without running R.
"""

import argparse
import hashlib
import pickle
import warnings
from collections import Counter
from pathlib import Path

from platformdirs import user_cache_path

import pmmbridge as pb
from parity.samples import draw
from pmmbridge.r import methods, stages
from pmmbridge.r.session import RError

# Each method's number of samples and range of rows. R needs seconds to minutes to tune a model.
PLAN = {
    "Naive": (300, (60, 3000)),
    "Reg": (300, (60, 3000)),
    "PMM1": (300, (60, 3000)),
    "GAM": (300, (60, 3000)),
    "KNN": (40, (60, 300)),
    "SVM": (40, (60, 300)),
    "XGBOOST": (10, (60, 300)),
}


def r_result(matrix, method, files, cache):
    """R's result or its error, computed once for each sample, R code and set of versions."""
    code = [file.read_bytes() for file in methods.code_files(files)]
    key = repr((matrix.tobytes(), code, methods.versions()["packages"])).encode()
    saved = cache / f"{method}-{hashlib.sha256(key).hexdigest()[:20]}.pickle"
    if not saved.exists():
        try:
            result = methods.run(matrix, method, 123, files)
        except RError as error:
            result = error
        saved.with_suffix(".part").write_bytes(pickle.dumps(result))
        saved.with_suffix(".part").replace(saved)
    return pickle.loads(saved.read_bytes())


def sweep(method, seeds, rows, files, cache):
    """Print each sample that differs, then the counts. True if every difference has a rule."""
    counts, largest = Counter(), 0.0
    for seed in seeds:
        matrix = draw(seed, rows)
        r = r_result(matrix, method, files, cache)
        python = pb.f_ML(matrix, method)
        if isinstance(r, RError):
            found = {"R error": str(r), "estimate": "R has none"}
        else:
            found = stages.differences(python, r)
        if "estimate" not in found:
            counts["equal estimates"] += 1
            largest = max(largest, abs(python.estimate - r.estimate) / max(abs(r.estimate), 1))
        if found:
            first = next(iter(found))
            counts[f"first differ at {first}"] += 1
            counts["differ with no rule"] += not python.rules
            print(f"  {method} seed {seed}: {found}", *python.rules, flush=True)
        else:
            counts["equal at every stage"] += 1
    print(f"{method}: {len(seeds)} samples, {dict(counts)}; equal means within {largest:.1e}")
    return not counts["differ with no rule"]


def main():
    parser = argparse.ArgumentParser(description=__doc__.partition("\n")[0])
    parser.add_argument("--original", help="the authors' clone (default: the bundled R code)")
    parser.add_argument("--method", action="append", choices=PLAN)
    parser.add_argument("--first-seed", type=int, default=1000)
    parser.add_argument("--samples", type=int, help="for each method (default: 10 to 300)")
    parser.add_argument("--cache", type=Path, default=user_cache_path("pmmbridge") / "sweep")
    arguments = parser.parse_args()

    warnings.simplefilter("ignore", pb.PmmWarning)
    arguments.cache.mkdir(parents=True, exist_ok=True)
    files = methods.original_files(arguments.original)
    passed = True
    for method in arguments.method or PLAN:
        count, rows = PLAN[method]
        seeds = range(arguments.first_seed, arguments.first_seed + (arguments.samples or count))
        passed &= sweep(method, seeds, rows, files, arguments.cache)
    return 0 if passed else 1


if __name__ == "__main__":
    raise SystemExit(main())
