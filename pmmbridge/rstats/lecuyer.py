"""The parallel streams (L'Ecuyer's MRG32k3a) that tidymodels gives to its folds."""

from collections.abc import Sequence
from functools import cache
from itertools import islice

import numpy as np

from pmmbridge.rstats.random import MersenneTwister, Stream, scrambled

_MODULI = (4294967087, 4294944443)
# Each half's next value is this combination of its last three, oldest first.
_RECURRENCES = ((-810728, 1403580, 0), (-1370589, 0, 527612))

State = Sequence[Sequence[int]]


class Lecuyer(Stream):
    def __init__(self, state: State) -> None:
        self._halves = [list(half) for half in state]

    def uniform(self) -> float:
        for half, (a, b, c), modulus in zip(self._halves, _RECURRENCES, _MODULI, strict=True):
            half[:] = half[1], half[2], (a * half[0] + b * half[1] + c * half[2]) % modulus
        difference = (self._halves[0][2] - self._halves[1][2]) % _MODULI[0]
        return (difference or _MODULI[0]) * 2.328306549295727688e-10


def fold_streams(seed: int, count: int) -> list[Lecuyer]:
    """One stream for each fold, as `tune_grid` makes them after `set.seed(seed)`."""
    start = int(MersenneTwister(seed).uniform() * (2**32 - 1))
    words = list(islice((word for word in scrambled(start) if word < _MODULI[1]), 6))
    state = _advanced((words[:3], words[3:]), 76)
    streams = []
    for _ in range(count):
        streams.append(Lecuyer(state))
        state = _advanced(state, 127)
    return streams


def _advanced(state: State, log2_steps: int) -> State:
    return [
        (_jump(half, log2_steps) @ np.array(state[half], object) % _MODULI[half]).tolist()
        for half in (0, 1)
    ]


@cache
def _jump(half: int, log2_steps: int) -> np.ndarray:
    matrix = np.array([(0, 1, 0), (0, 0, 1), _RECURRENCES[half]], object)
    for _ in range(log2_steps):
        matrix = matrix @ matrix % _MODULI[half]
    return matrix
