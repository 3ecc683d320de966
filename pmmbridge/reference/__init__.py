"""The functions of Chen and Xu (2024), with R's exact results."""

from dataclasses import replace

import numpy as np

from pmmbridge.arrays import Floats
from pmmbridge.errors import PmmError, check_seed, warn
from pmmbridge.matching.single import match_lowest_row
from pmmbridge.parallel import cores
from pmmbridge.pipeline import score
from pmmbridge.reference import differences
from pmmbridge.reference.methods import FOLDS, R_METHODS, method_name, scoring_for
from pmmbridge.reference.result import Result
from pmmbridge.reference.table import sample_from
from pmmbridge.sample import Sample

__all__ = ["R_METHODS", "Result", "fNaive", "fPMM1", "fReg", "f_ML", "method_name"]


def f_ML(
    dat: object,
    modeling_method: object = "GAM",
    seed: int = 123,
    n_jobs: int = -1,
    prune: bool = True,
) -> Result:
    """Estimate the mean of y, giving each nonrespondent the y of the respondent nearest in score.

    Args:
        dat: A path, DataFrame or array. It has columns named y, r (1 if y is observed) and w (the
            weight) beside any numeric predictors, or R's seven columns: y, r, x1 to x4, w.
        modeling_method: Naive, Reg, PMM1, GAM, KNN, SVM or XGBOOST, in any letter case; another
            learner's name; or a scikit-learn estimator.
        seed: The R code fixes it at 123.
        n_jobs: The cores to tune on; -1 is all. It never changes the result.
        prune: Whether to skip candidates that provably cannot win. False fills `tuning` whole.

    Returns:
        A `Result`, which unpacks as R's list: `estimate, scores`.

    Examples:
        >>> round(f_ML("examples/sample.rds", "KNN").estimate, 4)
        4.6153
    """
    name, seed = method_name(modeling_method), check_seed(seed)
    sample = sample_from(dat)
    with cores(n_jobs):
        result = _naive(sample) if name == "Naive" else _fill(sample, modeling_method, seed, prune)
    for note in result.notes:
        warn(note)
    return result


def fNaive(dat: object) -> float:
    """The weighted mean of the respondents.

    Returns:
        The estimate alone, as in R.

    Examples:
        >>> import pandas as pd
        >>> dat = pd.DataFrame({"y": [2, 4, 6, 0], "r": [1, 1, 1, 0], "x": [1, 2, 3, 5], "w": 1})
        >>> fNaive(dat)
        4.0
    """
    return f_ML(dat, "Naive").estimate


def fReg(dat: object) -> Result:
    """Fill each gap with its prediction from weighted least squares.

    Returns:
        A `Result`, as from `f_ML`.

    Examples:
        >>> import pandas as pd
        >>> dat = pd.DataFrame({"y": [2, 4, 6, 0], "r": [1, 1, 1, 0], "x": [1, 2, 3, 5], "w": 1})
        >>> fReg(dat).imputed.round(6).tolist()
        [2.0, 4.0, 6.0, 10.0]
    """
    return f_ML(dat, "Reg")


def fPMM1(dat: object) -> Result:
    """Match on the predictions of weighted least squares.

    Returns:
        A `Result`, as from `f_ML`.

    Examples:
        >>> import pandas as pd
        >>> dat = pd.DataFrame({"y": [2, 4, 6, 0], "r": [1, 1, 1, 0], "x": [1, 2, 3, 5], "w": 1})
        >>> fPMM1(dat).imputed.tolist()
        [2.0, 4.0, 6.0, 6.0]
    """
    return f_ML(dat, "PMM1")


def _naive(sample: Sample) -> Result:
    respondents = np.flatnonzero(sample.observed)
    estimate = _mean(sample.y[respondents], sample.w[respondents])
    return Result("Naive", estimate, np.empty(0), sample.y, np.full(len(sample.y), -1))


def _fill(sample: Sample, method: object, seed: int, prune: bool) -> Result:
    name, scoring = method_name(method), scoring_for(method, seed, prune)
    respondents, gaps = np.flatnonzero(sample.observed), np.flatnonzero(~sample.observed)
    if scoring.learner.tuned and len(respondents) < FOLDS:
        if not len(gaps):
            return replace(_naive(sample), method=name, rules=(differences.NO_GAPS,))
        raise PmmError(
            f"{name} is tuned on {FOLDS} folds, and there are only {len(respondents)} "
            "respondents. Use PMM1 or GAM."
        )
    scores = score(sample, scoring)
    rules = differences.in_fit(sample, scores.fit)
    notes = list(rules)

    imputed, donors = sample.y.copy(), np.full(len(sample.y), -1)
    if not len(gaps):
        rules.append(differences.NO_GAPS)
    elif name == "Reg":
        imputed[gaps] = scores.values[gaps]
    else:
        match = match_lowest_row(
            scores.values[respondents], imputed[respondents], scores.values[gaps]
        )
        donors[gaps] = respondents[match.donors]
        imputed[gaps] = imputed[donors[gaps]]
        notes += differences.tied_scores(sample, match)

    tuning = scores.fit.tuning
    return Result(
        name,
        _mean(imputed, sample.w),
        scores.values,
        imputed,
        donors,
        folds=None if tuning.folds is None else tuning.folds + 1,
        candidates=tuning.table,
        best_params={**tuning.best, **scores.fit.model.chosen},
        notes=tuple(notes),
        rules=tuple(rules),
    )


def _mean(values: Floats, w: Floats) -> float:
    return float((values * w).sum() / w.sum())
