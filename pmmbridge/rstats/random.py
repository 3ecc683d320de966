"""R's default generator (Mersenne Twister) and its way of sampling."""

from abc import ABC, abstractmethod
from collections.abc import Iterator
from functools import lru_cache
from itertools import islice

import numpy as np

from pmmbridge.arrays import Floats, Ints


def scrambled(seed: int) -> Iterator[int]:
    """The words from which `set.seed` fills a generator's state."""
    for step in range(2**32):
        seed = (69069 * seed + 1) % 2**32
        if step >= 50:
            yield seed


class Stream(ABC):
    """Sampling as R does it, from any source of uniforms."""

    @abstractmethod
    def uniform(self) -> float: ...

    def uniforms(self, count: int) -> Floats:
        return np.array([self.uniform() for _ in range(count)])

    def index(self, n: int) -> int:
        """A draw from 0 to n - 1, by rejection."""
        bits = (n - 1).bit_length()
        while True:
            value = 0
            for _ in range(bits // 16 + 1):
                value = value << 16 | int(65536 * self.uniform())
            value &= (1 << bits) - 1
            if value < n:
                return value

    def sample(self, n: int, size: int | None = None) -> Ints:
        """`sample.int(n, size) - 1`: a permutation, or its first `size` items."""
        left = list(range(n))
        drawn = []
        for _ in range(n if size is None else size):
            place = self.index(len(left))
            drawn.append(left[place])
            left[place] = left[-1]
            left.pop()
        return np.array(drawn, dtype=np.intp)

    def fit_seed(self) -> int:
        """The seed that R hands to a compiled learner."""
        return 1 + self.index(2**31 - 1)


class MersenneTwister(Stream):
    """The stream that follows `set.seed(seed)`."""

    def __init__(self, seed: int) -> None:
        self.seed = seed
        self._uniforms = self._generate()

    def uniform(self) -> float:
        return next(self._uniforms)

    def _generate(self) -> Iterator[float]:
        key = np.fromiter(islice(scrambled(self.seed), 1, 625), np.uint32)
        twister = np.random.MT19937(0)
        twister.state = {"bit_generator": "MT19937", "state": {"key": key, "pos": 624}}
        while True:
            yield from (twister.random_raw(624) * 2.3283064365386963e-10).tolist()


@lru_cache
def first_fit_seed(seed: int) -> int:
    """The seed of a fit that follows `set.seed(seed)`."""
    return MersenneTwister(seed).fit_seed()
