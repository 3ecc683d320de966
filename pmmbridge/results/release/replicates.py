"""Replicate weights that carry Rubin's variance, for completed files that share one table.

A record has a row for each distinct way in which the m files complete it, and that row's fraction
of the record's weight is the share of the files that do. Rubin's variance, W + (1 + 1/m) B, then
has three parts, and each has its own replicates:

1. The design's variance of the files' average. The design's replicates give it, at fixed fractions.
2. What the average has smoothed away from W: the noise of a single file's draws. In each of these
   replicates, every cluster puts its weight on a file of its own choice.
3. (1 + 1/m) B. In each of these, every record puts its weight on the same file.

Each replicate is then drawn towards the full sample until one Fay coefficient serves them all,
which any survey program can be told, and no weight is negative.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np
from scipy.special import ndtr

from pmmbridge.arrays import Floats, Ints, row_hashes
from pmmbridge.imputation.completed import CompletedFile
from pmmbridge.variance.survey import Replicated

DRAW_REPLICATES = 60


@dataclass(frozen=True, eq=False)
class Copies:
    """The rows of the table, in the user's order of records."""

    records: Ints
    """In the canonical order's numbering."""
    files: Ints
    """The first file that completes the record in this way."""
    fractions: Floats
    row_of: Ints
    """For each file and record, the row that holds it."""

    @classmethod
    def of(cls, files: Sequence[CompletedFile], order: Ints) -> "Copies":
        places = np.argsort(order)
        hashes = np.array([_fingerprints(file, len(order))[places] for file in files])
        first = np.array([(hashes[: k + 1] == own).argmax(axis=0) for k, own in enumerate(hashes)])
        is_new = (first == np.arange(len(files))[:, None]).T
        records, numbers = np.nonzero(is_new)
        rows = is_new.cumsum().reshape(is_new.shape) - 1
        row_of = np.take_along_axis(rows.T, first, axis=0)[:, order]
        return cls(places[records], numbers, np.bincount(row_of.ravel()) / len(files), row_of)

    def all_on(self, files: Ints | int) -> Floats:
        """The fractions when each record puts its whole weight on one file."""
        fractions = np.zeros(len(self.records))
        fractions[self.row_of[files, np.arange(self.row_of.shape[1])]] = 1
        return fractions


def _fingerprints(file: CompletedFile, count: int) -> np.ndarray:
    columns = [np.where(np.isnan(values), np.inf, values) for values in file.values.values()]
    return row_hashes(np.array([np.zeros(count), *columns]).T)


def fay_replicates(survey: Replicated, copies: Copies, seed: int) -> tuple[np.ndarray, float]:
    """A row of weights for each replicate, and their Fay coefficient."""
    w, m, used = survey.w, len(copies.row_of), survey.scales > 0
    moves = survey.replicates.T[used]
    moves -= w if survey.mse else moves.mean(axis=0)
    moves *= np.sqrt(survey.scales[used])[:, None]
    weights, is_complete = w[copies.records], len(copies.records) == len(w)
    between = (m + 1) / (m * (m - 1))

    def deviations() -> Iterator[Floats]:
        """The squares of their totals add up to a total's variance."""
        for move in moves:
            yield move[copies.records] * copies.fractions
        if is_complete:
            return
        own = np.sqrt(np.einsum("ri,ri->i", moves, moves))
        # Under a finite population correction, W holds only a part of the draws' noise.
        sizes = np.minimum(own, w)[copies.records] / np.sqrt(DRAW_REPLICATES)
        rng = np.random.default_rng(seed)
        draws = [
            (rng.standard_normal(len(moves)), rng.permutation(m)) for _ in range(DRAW_REPLICATES)
        ]
        normals, orders = zip(*draws, strict=True)
        # Rows that move together in the design's replicates get one shock, and so one file.
        for shocks, order in zip(np.array(normals) @ moves, orders, strict=True):
            shocks /= np.where(own > 0, own, 1)
            files = order[(m * ndtr(shocks)).astype(int).clip(max=m - 1)]
            yield sizes * (copies.all_on(files) - copies.fractions)
        for file in range(m):
            yield np.sqrt(between) * weights * (copies.all_on(file) - copies.fractions)

    count = len(moves) + (0 if is_complete else DRAW_REPLICATES + m)
    deepest = (-moves.min(axis=0)[w > 0] / w[w > 0]).max()
    least_scale = max(
        deepest**2, 1 / count, 0 if is_complete else max(between, 1 / DRAW_REPLICATES)
    )
    rho = _round_rho(1 / np.sqrt(count * least_scale))
    table, full = np.empty((count, len(weights)), np.float32), weights * copies.fractions
    for row, deviation in zip(table, deviations(), strict=True):
        deviation *= np.sqrt(count) * (1 - rho)
        deviation += full
        row[:] = np.maximum(deviation, 0, out=deviation)
    return table, rho


def _round_rho(reach: float) -> float:
    """A short coefficient, with 1 - rho a little under `reach`, so that no weight falls to 0."""
    decimals = 1 - int(np.floor(np.log10(0.99 * reach)))
    return round(1 - float(np.floor(0.99 * reach * 10**decimals)) / 10**decimals, decimals)
