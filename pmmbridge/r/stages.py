"""Where two results part ways. Each check says how its stage differs, or returns None."""

from collections.abc import Callable, Mapping
from math import isclose
from typing import Any

import numpy as np

from pmmbridge.arrays import Floats
from pmmbridge.reference.result import Result

TOLERANCE = 1e-9
"""Relative to the root mean square of y, so that a verdict does not depend on its units."""

GAM_SCORE_TOLERANCE = 1e-6
"""mgcv finds its basis and its smoothness by iteration, and stops short of full precision."""

BY_ROUNDING = "equally near but for rounding"


def folds(python: Result, r: Result) -> str | None:
    if python.folds is None or r.folds is None:
        return None if python.folds is r.folds else "only one side cross-validates"
    return _unequal(python.folds, r.folds, "respondents are in another fold")


def grid(python: Result, r: Result) -> str | None:
    if len(python.candidates) != len(r.candidates):
        return f"Python has {len(python.candidates)} candidates and R has {len(r.candidates)}"
    for number, (ours, theirs) in enumerate(zip(python.candidates, r.candidates, strict=True), 1):
        if difference := _parameters(ours, theirs):
            return f"candidate {number} is {difference}"
    return None


def cv_rmse(python: Result, r: Result) -> str | None:
    ours, theirs = (np.array([row["cv_rmse"] for row in side.candidates]) for side in (python, r))
    if len(ours) != len(theirs):
        return "the grids differ"
    # A pruned candidate has no error to compare. If it should have won, the next stage tells.
    fitted = ~np.isnan(ours)
    return _apart(ours[fitted], theirs[fitted], TOLERANCE * _size(python), "cross-validated errors")


def winner(python: Result, r: Result) -> str | None:
    return _parameters(python.best_params, r.best_params)


def scores(python: Result, r: Result) -> str | None:
    tolerance = GAM_SCORE_TOLERANCE if r.method == "GAM" else TOLERANCE
    return _apart(python.scores, r.scores, tolerance * _size(python), "scores")


def donors(python: Result, r: Result) -> str | None:
    how = _unequal(python.donors, r.donors, "rows have another donor")
    if how and len(python.scores):
        rows = np.flatnonzero(python.donors != r.donors)
        ours, theirs = (python.scores[side.donors[rows]] for side in (python, r))
        margins = abs(abs(ours - python.scores[rows]) - abs(theirs - python.scores[rows]))
        if margins.max() <= 1e-12 * _size(python):
            return f"{how}, {BY_ROUNDING}"
    return how


def estimate(python: Result, r: Result) -> str | None:
    if abs(python.estimate - r.estimate) <= TOLERANCE * _size(python):
        return None
    return f"{python.estimate!r} in Python and {r.estimate!r} in R"


STAGES: dict[str, Callable[[Result, Result], str | None]] = {
    check.__name__: check for check in (folds, grid, cv_rmse, winner, scores, donors, estimate)
}
OUTPUTS = ("scores", "donors", "estimate")
"""The stages that reach the user. The others only lead to them."""


def differences(python: Result, r: Result) -> dict[str, str]:
    """The stages that differ, in order, and how."""
    return {stage: how for stage, check in STAGES.items() if (how := check(python, r))}


def _size(result: Result) -> float:
    return float(np.sqrt(np.nanmean(np.square(result.imputed))))


def _parameters(ours: Mapping[str, Any], theirs: Mapping[str, Any]) -> str | None:
    def same(a: Any, b: Any) -> bool:
        return a == b if isinstance(a, str) else isclose(a, b, rel_tol=1e-12)

    ours, theirs = ({k: v for k, v in side.items() if k != "cv_rmse"} for side in (ours, theirs))
    if ours.keys() == theirs.keys() and all(same(ours[name], theirs[name]) for name in ours):
        return None
    return f"{ours} in Python and {theirs} in R"


def _unequal(ours: np.ndarray, theirs: np.ndarray, phrase: str) -> str | None:
    count = np.count_nonzero(ours != theirs)
    return f"{count} of {len(ours)} {phrase}" if count else None


def _apart(ours: Floats, theirs: Floats, tolerance: float, what: str) -> str | None:
    if len(ours) != len(theirs):
        return f"Python has {len(ours)} {what} and R has {len(theirs)}"
    gaps = np.abs(ours - theirs)
    if missing := np.count_nonzero(np.isnan(gaps)):
        return f"{missing} of {len(gaps)} {what} are missing on one side"
    if count := np.count_nonzero(gaps > tolerance):
        return f"{count} of {len(gaps)} {what} differ, by up to {gaps.max():.3g}"
    return None
