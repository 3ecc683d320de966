"""Least squares on weighted rows, and the logistic link. Both spare the import of SciPy."""

import numpy as np

from pmmbridge.arrays import Bools, Floats


def triangle_of(x: Floats) -> Floats:
    """R from the QR decomposition."""
    return np.asarray(np.linalg.qr(x, mode="r"))


def centred_triangle(x: Floats, w: Floats) -> tuple[Floats, Floats]:
    """The weighted column means, and R from the QR decomposition of the weighted deviations."""
    deviations = x - x[0]  # exact for a constant, and accurate far from zero
    shift = w @ deviations / w.sum()
    deviations -= shift
    deviations *= np.sqrt(w)[:, None]
    return x[0] + shift, triangle_of(deviations)


def independent_columns(triangle: Floats) -> Bools:
    """Which columns are not combinations of earlier ones, as in R's `lm`."""
    least = 1e-10 * np.sqrt((triangle * triangle).sum(axis=0))
    if len(triangle) >= len(least) and (np.abs(triangle.diagonal()) > least).all():
        return np.ones(len(least), bool)
    keep = np.zeros(len(least), bool)
    span = np.zeros((len(least), len(triangle)))
    for place, column in enumerate(triangle.T):
        known = span[: keep.sum()]
        for _ in range(2):  # the second pass removes what rounding left
            column = column - (known @ column) @ known
        length = np.linalg.norm(column)
        if length > least[place]:
            span[len(known)], keep[place] = column / length, True
    return keep


def least_squares(x: Floats, y: Floats, w: Floats) -> tuple[Floats, float, Floats]:
    """The centre, the value there and the slopes. A collinear column gets the slope 0."""
    centre, triangle = centred_triangle(np.column_stack([x, y]), w)
    keep = independent_columns(triangle[:, :-1])
    if not keep.all():
        triangle = triangle_of(triangle[:, np.append(keep, True)])
    rank = keep.sum()
    slopes = np.zeros(len(keep))
    slopes[keep] = np.linalg.solve(triangle[:rank, :rank], triangle[:rank, -1])
    return centre[:-1], float(centre[-1]), slopes


def expit(log_odds: Floats) -> Floats:
    with np.errstate(over="ignore"):
        return 1 / (1 + np.exp(-log_odds))


def bounded_expit(log_odds: Floats) -> Floats:
    """Never quite 0 or 1, so that a chance and its complement always have a logarithm."""
    return expit(log_odds.clip(-30, 30))


def logit(chance: Floats) -> Floats:
    """Infinite at 0 and 1, and NaN beyond them."""
    with np.errstate(divide="ignore", invalid="ignore"):
        return np.log(np.divide(chance, 1 - chance))
