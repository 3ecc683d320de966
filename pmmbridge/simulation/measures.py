"""How well a method did over the replicates, with the Monte Carlo error of each measure."""

from collections.abc import Iterable, Sequence

import numpy as np
import pandas as pd

from pmmbridge.arrays import Floats
from pmmbridge.simulation.replicates import Attempt

RELATIVE = {"RB": "bias", "RSE": "se", "RRMSE": "rmse"}

Measure = tuple[float, float]  # the value and its Monte Carlo standard error
_UNKNOWN = (np.nan, np.nan)


def summarise(attempts: Iterable[Attempt], methods: Sequence[str], truth: float) -> pd.DataFrame:
    """One row for each method. Sorting makes every sum the same in any order of arrival."""
    ordered = sorted(attempts, key=lambda attempt: attempt.replicate)
    return pd.DataFrame(
        {"method": name, **_row([each for each in ordered if each.method == name], truth)}
        for name in methods
    )


def _row(attempts: list[Attempt], truth: float) -> dict[str, float]:
    good = [attempt for attempt in attempts if attempt.error is None]
    estimates, lower, upper, seconds = (
        np.array([getattr(attempt, name) for attempt in good], float)
        for name in ("estimate", "lower", "upper", "seconds")
    )
    measures = _accuracy(estimates - truth)
    scale = abs(truth) or np.nan
    for relative, absolute in RELATIVE.items():
        value, error = measures[absolute]
        measures[relative] = value / scale, error / scale
    covered = (lower <= truth) & (truth <= upper)
    measures["coverage"] = _UNKNOWN if np.isnan(lower).any() else _mean(covered.astype(float))
    measures["seconds"] = _mean(seconds)

    row = {"replicates": len(good), "failed": len(attempts) - len(good), "true_mean": truth}
    for name, (value, error) in measures.items():
        row |= {name: value, f"{name}_mcse": error}
    return row


def _accuracy(errors: Floats) -> dict[str, Measure]:
    """The delta method gives the errors of se and rmse without assuming normal estimates."""
    if len(errors) < 2:
        return {"bias": _mean(errors), "se": _UNKNOWN, "rmse": _UNKNOWN}
    bias, se = errors.mean(), errors.std(ddof=1)

    def root_of_mean(root: float, squares: Floats) -> Measure:
        return root, _mean(squares)[1] / (2 * root) if root else 0.0

    return {
        "bias": _mean(errors),
        "se": root_of_mean(se, (errors - bias) ** 2),
        "rmse": root_of_mean(np.hypot(bias, se), errors**2),
    }


def _mean(values: Floats) -> Measure:
    if len(values) < 2:
        return (values[0], np.nan) if len(values) else _UNKNOWN
    return values.mean(), values.std(ddof=1) / np.sqrt(len(values))
