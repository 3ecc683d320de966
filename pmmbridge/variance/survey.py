"""A design as numbers, and the variance that it gives to any estimator's terms."""

from abc import ABC, abstractmethod
from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Self

import numpy as np
from scipy import sparse
from scipy.special import log_ndtr

from pmmbridge.arrays import Bools, Floats, Ints

Solver = Callable[[Floats, Floats], Floats]
"""Turns totals of terms into changes in the estimates, under a column of weights for each row."""


@dataclass(frozen=True, eq=False)
class Terms:
    """One row for each unit and one column for each estimate, which errs as their weighted sum."""

    values: Floats
    extra: Floats | None = None
    """The part of `values` that respondents carry on behalf of nonrespondents."""
    own: Floats | None = None
    """The part that is a respondent's own residual."""
    drift: Floats | None = None
    """A known miss in each total, whose square is added to the variance."""


@dataclass(frozen=True, eq=False)
class Survey(ABC):
    w: Floats
    stated_df: int | None

    @property
    def clusters(self) -> Ints | None:
        return None

    @cached_property
    def df(self) -> int:
        return self.df_within(self.w > 0)

    def df_within(self, rows: Bools) -> int:
        return self.stated_df or max(self._df(rows & (self.w > 0)), 1)

    def variance(self, terms: Terms, solve: Solver) -> tuple[Floats, Floats]:
        """Each estimate's variance, and the part of it that is due to nonresponse."""
        whole = self._deviations(terms.values, solve)
        unsampled = 1 - self._sampled()
        variance = unsampled @ whole**2
        nonresponse = np.zeros(len(variance))
        if terms.extra is not None:
            extra = self._deviations(terms.extra, solve)
            added = extra * (
                extra + (0 if terms.own is None else self._deviations(terms.own, solve))
            )
            # The finite population correction took a share of this part too: give it back.
            variance += np.maximum(self._sampled() @ added, 0)
            nonresponse += np.maximum(added.sum(axis=0), 0)
        if terms.drift is not None:
            drift = solve(terms.drift[None], self.w[:, None])[0] ** 2
            variance, nonresponse = variance + drift, nonresponse + drift
        return variance, np.minimum(nonresponse, variance)

    def bootstrap_weights(self, rng: np.random.Generator) -> Floats:
        """Weights times exponential multipliers that vary together as the design's do.

        Unlike resampling, this drops no row, so no imputation class loses its donors.
        """
        return self.w * np.maximum(-log_ndtr(self._shocks(rng)), 1e-6)

    @abstractmethod
    def take(self, rows: Ints) -> Self:
        """The same design with its rows in another order."""

    @abstractmethod
    def _df(self, rows: Bools) -> int: ...

    @abstractmethod
    def _deviations(self, values: Floats, solve: Solver) -> Floats:
        """Rows whose squares add up to the variance under sampling with replacement."""

    @abstractmethod
    def _sampled(self) -> Floats:
        """The sampling fraction that goes with each of those rows."""

    @abstractmethod
    def _shocks(self, rng: np.random.Generator) -> Floats:
        """A normal shock for each unit, of variance about 1, with the design's correlations."""


@dataclass(frozen=True, eq=False)
class Clustered(Survey):
    """Linearisation over clusters within strata. Without clusters, each row is one."""

    strata: Ints
    psus: Ints | None
    """Numbered from 0 across all the strata."""
    fractions: Floats
    """By stratum."""
    lonely_psu: str

    @property
    def clusters(self) -> Ints | None:
        return self.psus

    def take(self, rows: Ints) -> Self:
        psus = None if self.psus is None else self.psus[rows]
        return replace(self, w=self.w[rows], strata=self.strata[rows], psus=psus)

    @cached_property
    def stratum_of_psu(self) -> Ints:
        if self.psus is None:
            return self.strata
        strata = np.zeros(self.psus.max() + 1, int)
        strata[self.psus] = self.strata
        return strata

    def _df(self, rows: Bools) -> int:
        psus = rows.sum() if self.psus is None else len(np.unique(self.psus[rows]))
        return int(psus - np.count_nonzero(np.bincount(self.strata[rows])))

    def _deviations(self, values: Floats, solve: Solver) -> Floats:
        totals = (
            self.w[:, None] * values if self.psus is None else _summer(self.psus, self.w) @ values
        )
        return solve(self._centred(totals), self.w[:, None])

    def _sampled(self) -> Floats:
        return self.fractions[self.stratum_of_psu]

    def _shocks(self, rng: np.random.Generator) -> Floats:
        shocks = self._centred(rng.standard_normal((len(self.stratum_of_psu), 1)))[:, 0]
        return shocks if self.psus is None else shocks[self.psus]

    def _centred(self, totals: Floats) -> Floats:
        stratum = self.stratum_of_psu
        counts = np.bincount(stratum)
        means = _summer(stratum, 1 / counts[stratum]) @ totals
        factors = counts / np.maximum(counts - 1, 1)
        lonely = (counts == 1) & (self.fractions < 1)
        if self.lonely_psu == "adjust":
            means[lonely] = totals.mean(axis=0)
        elif self.lonely_psu == "average":
            factors /= 1 - lonely.mean()
        return (totals - means[stratum]) * np.sqrt(factors)[stratum, None]


@dataclass(frozen=True, eq=False)
class Replicated(Survey):
    """Each replicate's weights, applied to the fixed terms."""

    replicates: Floats
    scales: Floats
    mse: bool

    def take(self, rows: Ints) -> Self:
        return replace(self, w=self.w[rows], replicates=self.replicates[rows])

    def _df(self, rows: Bools) -> int:
        inside = self.replicates if rows.all() else self.replicates[rows]
        return int(np.linalg.matrix_rank(inside.T @ inside, rtol=1e-12, hermitian=True)) - 1

    def _deviations(self, values: Floats, solve: Solver) -> Floats:
        changes = solve(self.replicates.T @ values, self.replicates)
        if self.mse:
            changes -= solve((self.w @ values)[None], self.w[:, None])
        else:
            changes -= np.nanmean(changes, axis=0)
        # A replicate that leaves a domain empty says nothing about it, and is left out as in R.
        return np.nan_to_num(changes) * np.sqrt(self.scales)[:, None]

    def _sampled(self) -> Floats:
        return np.zeros(len(self.scales))

    def _shocks(self, rng: np.random.Generator) -> Floats:
        mix = np.sqrt(self.scales) * rng.standard_normal(len(self.scales))
        return self.replicates @ mix / np.where(self.w > 0, self.w, np.inf) - mix.sum()


def _summer(groups: Ints, weights: Floats) -> sparse.csc_array:
    """The matrix that takes weighted sums by group."""
    return sparse.csc_array((weights, groups, np.arange(len(groups) + 1)))
