"""Exponential tilting: fractions under which a pool's mean score is its recipient's."""

import numpy as np

from pmmbridge.arrays import Floats
from pmmbridge.matching.search import Pools

_BLOCK = 5_000
_RIDGE = 0.02
"""In several dimensions a score often lies outside its pool, so the tilt is held back."""


def tilted_fractions(pools: Pools, offsets: Floats, weights: Floats) -> Floats:
    """Fractions proportional to weight * exp(t . offset), with t such that the offsets cancel.

    `offsets` (donor's score less recipient's) and `weights` have one row for each pooled group.
    """
    fractions = np.empty(len(weights))
    starts = pools.starts
    for first in range(0, len(starts), _BLOCK):
        sizes = pools.sizes[first : first + _BLOCK]
        span = slice(starts[first], starts[first] + sizes.sum())
        present = np.arange(sizes.max()) < sizes[:, None]
        padded = np.zeros((*present.shape, offsets.shape[1]))
        log_weights = np.full(present.shape, -np.inf)
        padded[present], log_weights[present] = offsets[span], np.log(weights[span])
        fractions[span] = _solve(padded, log_weights)[present]
    return fractions


def _solve(offsets: Floats, log_weights: Floats) -> Floats:
    """Newton's method on log Σ weight * exp(t . offset), for all the pools at once."""
    count, _, dimensions = offsets.shape
    widest = np.abs(offsets).max(axis=(1, 2), keepdims=True)
    offsets = offsets / np.where(widest > 0, widest, 1)
    ridge, active = _RIDGE, np.arange(count)
    if dimensions == 1:
        line = offsets[:, :, 0]
        inside = (line.min(axis=1) < 0) & (line.max(axis=1) > 0)
        # A recipient outside its pool's range takes the nearest score alone.
        distance = np.where(np.isfinite(log_weights), np.abs(line), np.inf)
        farther = distance > distance.min(axis=1, keepdims=True)
        log_weights = np.where(farther & ~inside[:, None], -np.inf, log_weights)
        ridge, active = 0.0, np.flatnonzero(inside)

    tilt, stride = np.zeros((count, dimensions)), np.ones(count)
    fractions, objective = _softmax(log_weights)
    for _ in range(100):
        pool, shares = offsets[active], fractions[active]
        mean = np.einsum("ij,ijk->ik", shares, pool)
        gradient = mean + ridge * tilt[active]
        unsolved = np.abs(gradient).max(axis=1) > 1e-9
        if not unsolved.any():
            break
        active, pool, shares = active[unsolved], pool[unsolved], shares[unsolved]
        centred = pool - mean[unsolved, None]
        hessian = (centred.transpose(0, 2, 1) * shares[:, None]) @ centred
        hessian += (ridge + 1e-14) * np.eye(dimensions)
        step = np.linalg.solve(hessian, gradient[unsolved, :, None])[:, :, 0]
        # No step more than doubles a large tilt, or it could land where nothing slopes.
        longest = 4 + np.abs(tilt[active]).max(axis=1)
        length = stride[active] * np.minimum(1, longest / np.abs(step).max(axis=1))
        trial = tilt[active] - length[:, None] * step
        shares, value = _softmax(log_weights[active] + np.einsum("ijk,ik->ij", pool, trial))
        value += ridge / 2 * (trial * trial).sum(axis=1)
        better = value <= objective[active] + 1e-13
        moved = active[better]
        tilt[moved], fractions[moved], objective[moved] = (
            trial[better],
            shares[better],
            value[better],
        )
        stride[active] = np.where(better, 1, stride[active] / 2)
    return fractions


def _softmax(exponents: Floats) -> tuple[Floats, Floats]:
    top = exponents.max(axis=1, keepdims=True)
    terms = np.exp(exponents - top)
    totals = terms.sum(axis=1, keepdims=True)
    return terms / totals, (np.log(totals) + top)[:, 0]
