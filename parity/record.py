"""Rewrite the stored R results in tests/data/cases from R.

    python -m parity.record [CASE ...]

With PMMBRIDGE_ORIGINAL set, they come from the authors' own files.
"""

import json
import sys
from pathlib import Path

from pmmbridge import r
from pmmbridge.io import atomic, read
from pmmbridge.r.session import RError
from pmmbridge.reference import R_METHODS

CASES = Path(__file__).parents[1] / "tests" / "data" / "cases"
TUNED = ("KNN", "SVM", "XGBOOST")
MOST_ROWS_TO_TUNE = 1000


def stored_form(table, method):
    try:
        result = r.f_ML(table, method)
    except RError as error:
        return {"error": error.message}
    stored = {"estimate": result.estimate, "scores": result.scores.tolist()}
    if result.folds is not None:
        stored["folds"] = result.folds.tolist()
        stored |= {"candidates": result.candidates, "best": result.best_params}
    return stored


def record(case):
    table = read(case)
    methods = [m for m in R_METHODS if m not in TUNED or len(table) <= MOST_ROWS_TO_TUNE]
    results = {method: stored_form(table, method) for method in methods}
    with atomic(case.with_suffix(".json")) as draft:
        draft.write_text(json.dumps(results, separators=(",", ":"), allow_nan=False))


if __name__ == "__main__":
    for case in [CASES / f"{name}.rds" for name in sys.argv[1:]] or sorted(CASES.glob("*.rds")):
        print(f"Recording {case.stem}", file=sys.stderr)
        record(case)
