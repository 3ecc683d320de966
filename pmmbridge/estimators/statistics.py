"""Means, totals, quantiles and regression coefficients, for any estimator and design."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
from scipy.special import stdtrit

from pmmbridge.algebra import triangle_of
from pmmbridge.arrays import Floats, Ints
from pmmbridge.estimators.base import Estimator, Measure
from pmmbridge.variance.survey import Solver, Survey

_BLOCK_CELLS = 2_000_000


@dataclass(frozen=True, eq=False)
class Estimates:
    estimate: Floats
    variance: Floats
    nonresponse: Floats
    """The part of the variance that is due to nonresponse."""
    df: Floats
    interval: tuple[Floats, Floats] | None = None
    """Where it is not symmetric about the estimate."""

    def placed(self, places: Ints, count: int) -> "Estimates":
        """The first estimates, at `places` among `count` rows. The other rows are NaN."""
        table = np.full((6, count), np.nan)
        figures = [self.estimate, self.variance, self.nonresponse, self.df, *self.bounds()]
        table[:, places[: len(self.df)]] = figures
        return Estimates(table[0], table[1], table[2], table[3], (table[4], table[5]))

    def bounds(self) -> tuple[Floats, Floats]:
        margin = critical_value(self.df) * np.sqrt(self.variance)
        return self.interval or (self.estimate - margin, self.estimate + margin)


def critical_value(df: Floats | float) -> Floats:
    return stdtrit(df, 0.975)


def means(
    estimator: Estimator, survey: Survey, measure: Measure, domains: Ints, total: bool = False
) -> Estimates:
    """The mean or total in each domain. Domains count from 0, and -1 is in none."""
    count, inside = domains.max() + 1, (domains >= 0) & estimator.eligible
    expansion, filled = estimator.expansion, estimator.filled(measure)
    sizes = np.bincount(domains[inside], (survey.w * expansion)[inside], count)
    totals = np.bincount(domains[inside], (survey.w * expansion * filled)[inside], count)
    estimate = totals if total else _divide(totals, sizes)
    offset = np.zeros(len(domains)) if total else np.nan_to_num(estimate)[domains]

    parts = []
    for block in _blocks(count, len(domains)):
        c = ((domains[:, None] == block) & inside[:, None]).astype(float)
        solve = _as_they_are if total else _over_sizes(c * expansion[:, None])
        parts.append(survey.variance(estimator.terms(measure, c, offset), solve))
    df = np.minimum(survey.df, estimator.most_df(domains)).clip(0)
    variance, nonresponse = np.where(df > 0, np.concatenate(parts, axis=1), np.nan) + 0 * estimate
    return Estimates(estimate, variance, nonresponse, df)


def quantiles(estimator: Estimator, survey: Survey, p: float, domains: Ints) -> Estimates:
    """The least value with a share `p` at or below it, and Woodruff's interval, as in R."""
    rows: list[list] = []
    for domain in range(domains.max() + 1):
        inside = (domains == domain) & estimator.eligible
        values, masses = estimator.distribution(inside)
        if not masses.sum() > 0:
            rows.append([np.nan] * 6)
            continue
        order = np.argsort(values, kind="stable")
        values, shares = (
            values[order],
            np.maximum.accumulate(np.cumsum(masses[order]) / masses.sum()),
        )
        estimate = _inverse(values, shares, p)
        share = means(estimator, survey, Measure(bound=estimate), np.where(inside, 0, -1))
        df = min(share.df[0], survey.df if inside.all() else survey.df_within(inside))
        if not df:
            rows.append([estimate, np.nan, np.nan, df, np.nan, np.nan])
            continue
        margin = critical_value(df) * np.sqrt(share.variance[0])
        low, high = (
            _inverse(values, shares, share.estimate[0] + side * margin) for side in (-1, 1)
        )
        variance = ((high - low) / (2 * critical_value(df))) ** 2
        nonresponse = variance * share.nonresponse[0] / (share.variance[0] or 1)
        rows.append([estimate, variance, nonresponse, df, low, high])
    estimates, variances, nonresponses, dfs, lows, highs = np.array(rows).T
    return Estimates(estimates, variances, nonresponses, dfs, (lows, highs))


def coefficients(estimator: Estimator, survey: Survey, regressors: Floats) -> Estimates:
    """Weighted least squares with a sandwich variance. A row of zeros is left out."""
    root = np.sqrt(survey.w * estimator.expansion)
    # Working on orthonormal regressors keeps the normal equations accurate.
    back = np.linalg.inv(triangle_of(regressors * root[:, None]))
    c = regressors @ back
    estimator, solution = estimator.for_regression(c)

    def solve(totals: Floats, weights: Floats) -> Floats:
        grams = np.array([(c.T * (w * estimator.expansion)) @ c for w in weights.T])
        if len(grams) == 1:
            return totals @ np.linalg.inv(grams[0]) @ back.T
        changes = (np.linalg.pinv(grams, hermitian=True) @ totals[:, :, None])[:, :, 0]
        changes[np.linalg.matrix_rank(grams, rtol=1e-12, hermitian=True) < len(back)] = np.nan
        return changes @ back.T

    variance, nonresponse = survey.variance(estimator.terms(Measure(), c, c @ solution), solve)
    return Estimates(back @ solution, variance, nonresponse, np.full(len(back), survey.df))


def pool(files: list[Estimates], corrected: bool) -> Estimates:
    """Rubin's rules, with the degrees of freedom of Barnard and Rubin (1999).

    Those fall to 0 with the variance within files. Where a finite population correction is what
    shrank it (`corrected`), that is no loss of information.
    """
    m, estimates = len(files), np.array([file.estimate for file in files])
    between = (1 + 1 / m) * (estimates - estimates[0]).var(axis=0, ddof=1)
    variance = np.mean([file.variance for file in files], axis=0) + between
    share, complete = between / np.where(variance > 0, variance, 1), files[0].df
    observed = (
        (complete + 1)
        / (complete + 3)
        * complete
        * (1 if corrected else np.maximum(1 - share, 1e-9))
    )
    df = np.where(share > 0, 1 / (share**2 / (m - 1) + 1 / observed), complete)
    return Estimates(estimates.mean(axis=0), variance, between, np.maximum(df, 1))


def _inverse(values: Floats, shares: Floats, p: float) -> float:
    return values[min(int(np.searchsorted(shares, p - 1e-13)), len(values) - 1)]


def _blocks(count: int, rows: int) -> Iterator[Ints]:
    step = max(_BLOCK_CELLS // rows, 1)
    return (np.arange(first, min(first + step, count)) for first in range(0, count, step))


def _as_they_are(totals: Floats, weights: Floats) -> Floats:
    return totals


def _over_sizes(members: Floats) -> Solver:
    return lambda totals, weights: _divide(totals, weights.T @ members)


def _divide(totals: Floats, sizes: Floats) -> Floats:
    return totals / np.where(sizes > 0, sizes, np.nan)
