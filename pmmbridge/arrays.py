"""Array types, and the few array operations that several layers share."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

Floats = NDArray[Any]  # NumPy's stubs call some float results integers, weighted counts among them
Ints = NDArray[np.integer]
Bools = NDArray[np.bool_]

LARGEST = 1e100
"""Input past this size is refused: sums of its squares could overflow."""


def row_hashes(x: Floats) -> NDArray[np.uint64]:
    """A 64-bit hash of each row, which is the same on every machine and in every row order."""
    hashes = np.zeros(len(x), np.uint64)
    for column in x.T:
        hashes += (column + 0.0).view(np.uint64)  # adding zero makes -0.0 equal 0.0
        hashes ^= hashes >> np.uint64(32)
        hashes *= np.uint64(0x9E3779B97F4A7C15)
        hashes ^= hashes >> np.uint64(29)
        hashes *= np.uint64(0xBF58476D1CE4E5B9)
    return hashes


def distinct_rows(x: Floats) -> tuple[Ints, Ints]:
    """The first row of each kind, and each row's kind: `x[first][kind]` equals `x`."""
    _, first, kind = np.unique(row_hashes(x), return_index=True, return_inverse=True)
    return first, kind


def copy_numbers(x: Floats) -> Ints:
    """For each row, how many rows before it are the same."""
    kind = distinct_rows(x)[1]
    order, numbers = np.argsort(kind, kind="stable"), np.empty(len(x), int)
    numbers[order] = np.arange(len(x)) - np.searchsorted(kind[order], kind[order])
    return numbers


def runs(starts: Ints, sizes: Ints) -> Ints:
    """Each start and the numbers after it, as many as its size, laid end to end."""
    return np.arange(sizes.sum()) + np.repeat(starts - sizes.cumsum() + sizes, sizes)


def block_slices(count: int, size: int) -> list[slice]:
    """`count` rows, `size` at a time."""
    return [slice(first, first + size) for first in range(0, count, size)]


def standardiser(x: Floats, w: Floats) -> tuple[Floats, Floats]:
    """Weighted column means and standard deviations; 1 for a constant column."""
    share = w / w.sum()
    centre = x[0] + share @ (x - x[0])  # exact for a constant, and accurate far from zero
    spread = np.sqrt(share @ (x - centre) ** 2)
    return centre, np.where(spread > 0, spread, 1.0)
