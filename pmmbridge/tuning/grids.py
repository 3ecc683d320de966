"""Latin hypercube grids, as tidymodels draws them."""

import math
from collections.abc import Callable, Mapping, Sequence
from typing import Any

from pmmbridge.rstats.random import MersenneTwister, Stream
from pmmbridge.tuning.protocol import Params

Axis = Callable[[float], Any]
"""Maps the unit interval to a parameter's values."""


def between(low: float, high: float) -> Axis:
    return lambda unit: unit * (high - low) + low


def whole(low: int, high: int) -> Axis:
    return lambda unit: round(between(low, high)(unit))


def power(base: float, low: float, high: float) -> Axis:
    return lambda unit: math.pow(base, between(low, high)(unit))


def one_of(values: Sequence[Any]) -> Axis:
    return lambda unit: values[math.ceil(unit * len(values)) - 1]


def latin_hypercube(axes: Mapping[str, Axis], random: Stream, size: int = 30) -> list[Params]:
    """`size` candidates that fall one in each of `size` equal slices of every axis."""
    random = MersenneTwister(1 + random.index(100_000))
    jitters = [random.uniforms(size) for _ in axes]
    columns = [
        map(axis, ((random.sample(size) + 1 - jitter) / size).tolist())
        for axis, jitter in zip(axes.values(), jitters, strict=True)
    ]
    return [dict(zip(axes, values, strict=True)) for values in zip(*columns, strict=True)]
