"""A design as numbers, and the variance that it gives to any estimate."""

from abc import ABC, abstractmethod
from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Self

import numpy as np
from scipy import sparse
from scipy.linalg import hadamard

from pmmbridge.arrays import Bools, Floats, Ints
from pmmbridge.variance.influence import Influence, by_group, members, summer

MOST_REPLICATES = 256

Refit = Callable[[Floats], Floats]
"""From a column of weights for each replicate, a row of changes in the estimates for each."""


@dataclass(frozen=True, eq=False)
class Extent:
    """How much of the design lies under each estimate."""

    clusters: Floats
    """For replicate weights, as many as the weights tell apart."""
    strata: sparse.csc_array
    """1 where a stratum (row) holds some of an estimate's (column) data."""

    @property
    def df(self) -> Floats:
        return np.maximum(self.clusters - self.strata.sum(axis=0), 0)

    def take(self, estimates: Ints) -> "Extent":
        return Extent(self.clusters[estimates], self.strata[:, estimates])


@dataclass(frozen=True, eq=False)
class Survey(ABC):
    w: Floats
    stated_df: int | None

    @property
    def clusters(self) -> Ints | None:
        return None

    @cached_property
    def df(self) -> int:
        return self.stated_df or max(int(self.extent(np.where(self.w > 0, 0, -1), 1).df[0]), 1)

    @abstractmethod
    def take(self, rows: Ints) -> Self:
        """The same design with its rows in another order."""

    @abstractmethod
    def extent(self, domains: Ints, count: int) -> Extent:
        """Of each domain, as in R's `subset`. A row of weight 0 must be in none, which is -1."""

    @abstractmethod
    def deviations(self, influence: Influence, refit: Refit, extent: Extent) -> Influence:
        """Rows whose squares, times `multipliers`, add up to each estimate's variance."""

    @property
    @abstractmethod
    def multipliers(self) -> Floats:
        """One for each row of `deviations`. Some may be negative."""

    @property
    def sampled(self) -> Floats:
        """Each row's sampling fraction, where the design has a finite population correction."""
        return np.zeros(len(self.w))

    @abstractmethod
    def replicated(self, most: int = MOST_REPLICATES) -> "Replicated":
        """The design as replicate weights: its own, or else at most `most` made for it."""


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

    @property
    def sampled(self) -> Floats:
        return self.fractions[self.strata]

    def extent(self, domains: Ints, count: int) -> Extent:
        inside = by_group((domains >= 0).astype(float), domains, count)
        psus = inside if self.psus is None else self._psu_totals @ inside
        strata = sparse.csc_array(self._stratum_totals @ psus > 0, dtype=float)
        return Extent((psus > 0).sum(axis=0), strata)

    def deviations(self, influence: Influence, refit: Refit, extent: Extent) -> Influence:
        totals = influence.summed(self._psu_totals)
        deviations = totals.summed(self._contrasts)
        if not self._lonely.any():
            return deviations
        # As in R, the rule for lonely clusters sees only the strata that a domain touches.
        if self.lonely_psu == "average":
            touched, usable = extent.strata.sum(axis=0), ~self._lonely @ extent.strata
            return deviations.combined(sparse.diags_array(np.sqrt(touched / np.maximum(usable, 1))))
        if self.lonely_psu == "adjust":
            means = totals.direct.sum(axis=0) / np.maximum(self._counts @ extent.strata, 1)
            centres = sparse.diags_array(1.0 * self._lonely) @ extent.strata * means
            unmoved = sparse.csr_array((len(self.stratum_of_psu), len(means)))
            return replace(deviations, direct=deviations.direct - sparse.vstack([unmoved, centres]))
        return deviations

    @cached_property
    def multipliers(self) -> Floats:
        factors = (1 - self.fractions) * self._inflation
        of_sums = np.where(self._lonely, factors, -factors / self._counts)
        return np.concatenate([factors[self.stratum_of_psu], of_sums])

    def replicated(self, most: int = MOST_REPLICATES) -> "Replicated":
        """Balanced replicates, in which each cluster's weight rises or falls by a pattern of signs.

        They give a total's variance exactly or, where clusters must share patterns, without bias.
        Unlike a jackknife's, they also suit quantiles, and they empty no domain.
        """
        stratum = self.stratum_of_psu
        signs = _sign_patterns(stratum, most) * np.sqrt(1 - self.fractions)[stratum, None]
        count = signs.shape[1]
        means = self._stratum_totals @ signs / self._counts[:, None]
        moves = (signs - means[stratum]) * np.sqrt(self._inflation)[stratum, None]
        if self.lonely_psu == "average":
            moves /= np.sqrt(1 - self._lonely.mean())
        if self.lonely_psu == "adjust":
            alone = self._lonely[stratum]
            moves[alone] = signs[alone]
            moves -= signs[alone].sum(axis=0) / len(stratum)
        shrink = max(2, np.abs(moves).max())  # so that no weight is negative
        weights = (1 + moves / shrink).T.take(self._psu_of_row, axis=1)  # each one contiguous
        weights *= self.w
        scales = np.full(count, shrink**2 / count)
        return Replicated(self.w, min(self.df, count - 1), weights.T, scales, mse=True)

    @property
    def _psu_of_row(self) -> Ints:
        return np.arange(len(self.w)) if self.psus is None else self.psus

    @cached_property
    def _counts(self) -> Ints:
        return np.bincount(self.stratum_of_psu)

    @property
    def _inflation(self) -> Floats:
        """n / (n - 1), for a stratum of n clusters."""
        return self._counts / np.maximum(self._counts - 1, 1)

    @cached_property
    def _lonely(self) -> Bools:
        return (self._counts == 1) & (self.fractions < 1)

    @cached_property
    def _psu_totals(self) -> sparse.csr_array:
        return summer(self._psu_of_row, self.w, len(self.stratum_of_psu))

    @cached_property
    def _stratum_totals(self) -> sparse.csr_array:
        return summer(self.stratum_of_psu, np.ones(len(self.stratum_of_psu)), len(self._counts))

    @cached_property
    def _contrasts(self) -> sparse.csr_array:
        """Each cluster less the smallest in its stratum, and then each stratum's sum of those.

        Centring on the mean would fill a sparse table, and no centring would lose digits.
        """
        stratum, size = self.stratum_of_psu, len(self.stratum_of_psu)
        order = np.lexsort((np.bincount(self._psu_of_row), stratum))
        smallest = order[np.cumsum(self._counts) - self._counts]
        shifted = sparse.eye_array(size) - summer(smallest[stratum], np.ones(size), size).T
        sums = self._stratum_totals @ shifted
        if self.lonely_psu == "adjust":
            sums += sparse.diags_array(1.0 * self._lonely) @ self._stratum_totals
        return sparse.vstack([shifted, sums], format="csr")


@dataclass(frozen=True, eq=False)
class Replicated(Survey):
    """Each estimate is made again under each replicate's weights."""

    replicates: Floats
    scales: Floats
    mse: bool

    def take(self, rows: Ints) -> Self:
        replicates = np.ascontiguousarray(self.replicates).take(rows, axis=0)
        return replace(self, w=self.w[rows], replicates=replicates)

    def extent(self, domains: Ints, count: int) -> Extent:
        order = np.argsort(domains, kind="stable")
        ranks = np.array([_rank(self.replicates[rows]) for rows in members(domains, order, count)])
        return Extent(ranks, sparse.csc_array(np.ones((1, count))))

    def deviations(self, influence: Influence, refit: Refit, extent: Extent) -> Influence:
        moved = self.replicates.T @ influence.scores - self.w @ influence.scores
        return self.centred(refit(self.replicates) - moved @ influence.slopes)

    def centred(self, changes: Floats) -> Influence:
        """One that leaves a domain empty (NaN) says nothing about it, and is left out as in R."""
        counted = np.isfinite(changes) & (self.scales > 0)[:, None]
        if not self.mse:
            changes = changes - changes.sum(0, where=counted) / np.maximum(counted.sum(0), 1)
        return Influence.of(np.where(counted, changes, 0))

    @property
    def multipliers(self) -> Floats:
        return self.scales

    def replicated(self, most: int = MOST_REPLICATES) -> "Replicated":
        return self


def _sign_patterns(stratum: Ints, most: int) -> Floats:
    """A row of a Hadamard matrix for each cluster. A stratum's only two share one, as opposites."""
    order = np.argsort(stratum, kind="stable")
    is_paired = np.bincount(stratum)[stratum[order]] == 2
    is_second = is_paired & (np.diff(stratum[order], prepend=-1) == 0)
    pattern = np.cumsum(~is_second) - 1
    patterns = int(pattern[-1]) + 1
    count = 2 ** min(patterns.bit_length(), most.bit_length() - 1)
    flips = np.random.default_rng(0).choice([-1.0, 1.0], patterns)  # for those that must repeat
    sizes = flips[pattern] * np.where(is_paired, np.sqrt(0.5), 1) * np.where(is_second, -1, 1)
    signs = sizes[:, None] * hadamard(count, np.int8)[1 + pattern % (count - 1)]
    return signs[np.argsort(order)]


def _rank(table: Floats) -> int:
    if not len(table):
        return 0
    gram = table.T @ table if len(table) > table.shape[1] else table @ table.T
    return int(np.linalg.matrix_rank(gram, rtol=1e-12, hermitian=True))
