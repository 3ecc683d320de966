"""What each replicate's squared deviation is multiplied by."""

import numpy as np
import pandas as pd

from pmmbridge.arrays import Floats
from pmmbridge.design import Design
from pmmbridge.errors import PmmError, argument

# Calibration and finite population corrections move a row's own variance, though not this far.
# A bootstrap holds its correction in its weights.
_LEAST, _LEAST_IN_A_BOOTSTRAP, _MOST = 0.6, 0.3, 1.8


def replicate_scales(design: Design, replicates: Floats, w: Floats) -> Floats:
    count = replicates.shape[1]
    if design.scale is None:
        factors = replicates.T.compress(w > 0, axis=1).T
        factors /= w[w > 0, None]
        scales = np.broadcast_to(_by_method(design, factors), count)
        _check_method(design, factors, scales)
        return scales
    scales = np.asarray(pd.to_numeric(np.ravel(design.scale), errors="coerce"), float)
    if scales.shape not in ((1,), (count,)) or not ((scales >= 0) & (scales < np.inf)).all():
        raise PmmError(f"{argument('scale')} must be one number of 0 or more, or {count} of them.")
    return np.broadcast_to(scales, count)


def _by_method(design: Design, factors: Floats) -> Floats | float:
    count = factors.shape[1]
    if design.method == "jkn":
        # Dropping one of a stratum's n clusters multiplies the others by n / (n - 1).
        remedy = (
            f"{argument('scale')}: (n - 1) / n for each replicate of a stratum with n clusters. "
            "If each stratum has only one replicate, the method is jk2"
        )
        raised = _extremes(factors, remedy)[1]
        return 1 - 1 / np.round(raised / (raised - 1))
    if design.method == "fay":
        rho = design.rho
        if rho is None:
            rho = float(np.median(_extremes(factors, argument("rho"))[0]).round(3))
        return 1 / (count * (1 - rho) ** 2)
    fixed = {"brr": 1, "jk1": count - 1, "jk2": count, "bootstrap": count / (count - 1), "sdr": 4}
    return fixed[str(design.method)] / count


def _extremes(factors: Floats, remedy: str) -> tuple[Floats, Floats]:
    """Each replicate's lowest and highest multiple of the weight, if all others are 1."""
    low, high = factors.min(axis=0), factors.max(axis=0)
    nearest = np.minimum(np.minimum(factors - low, high - factors), np.abs(factors - 1))
    if (nearest > 2e-3 * (high - 1)).any() or (high <= 1).any():
        raise PmmError(
            "The replicates are not plain multiples of the weight, as after calibration, so "
            f"their scale cannot be read from them. Set the design's {remedy}."
        )
    return low, high


def _check_method(design: Design, factors: Floats, scales: Floats) -> None:
    """Under every method, a total to which one row gives 1 has a variance of about 1.

    Rows that were taken with certainty have none, and do not count.
    """
    moves = factors - 1
    variances = np.square(moves, out=moves) @ scales
    varied = variances[variances > variances.max() / 20]
    typical = float(np.median(varied)) if len(varied) else 1.0
    least = _LEAST_IN_A_BOOTSTRAP if design.method == "bootstrap" else _LEAST
    if design.method == "brr" and factors.all():
        fault = "no weight is 0, where each replicate should drop half of the sample"
    elif not least < typical < _MOST:
        fault = f"standard errors would be {typical**0.5:.2g} times their true size"
    else:
        return
    stated = "" if design.rho is None else f" with {argument('rho', design.rho)}"
    raise PmmError(
        f"The replicate weights contradict the method {design.method!r}{stated}: {fault}. Weights "
        "that never fall to 0 are fay or sdr, and a jackknife with one replicate for each stratum "
        f"is jk2. If the survey's documentation states a multiplier, give {argument('scale')}."
    )
