"""The values that a column can hold, for those that are computed and not donated."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from pmmbridge.arrays import Floats
from pmmbridge.data.variables import Kind, Variable

_MOST_DECIMALS = 6
_FIRST_LOOK = 100
_DOUBLE, _SINGLE = 4e-15, 2e-7


@dataclass(frozen=True)
class Grid:
    decimals: int | None
    """Those that every answer is rounded to, if there are few."""
    is_whole: bool
    """Whether the column's type holds nothing but whole numbers."""
    ends: tuple[float, float]
    """Of what the type can hold."""
    precision: float
    size: float
    """Of the largest answer."""
    inherited: float = 0.0
    """The error of the columns that it can be deduced from."""

    @classmethod
    def of(cls, variable: Variable) -> "Grid":
        known, dtype = variable.values[~variable.missing], variable.source.dtype
        dtype = getattr(dtype, "numpy_dtype", dtype)
        precision = _SINGLE if dtype == np.float32 else _DOUBLE
        decimals, size = _decimals(known, precision), np.abs(known).max(initial=1e-3)
        is_whole, ends = decimals == 0 and variable.kind is not Kind.NUMBER, (-np.inf, np.inf)
        if variable.is_categorical and len(variable.levels):
            ends = variable.levels[0], variable.levels[-1]
        elif dtype.kind in "bO" and pd.api.types.infer_dtype(variable.source.dropna()) == "boolean":
            is_whole, ends = True, (0, 1)
        elif dtype.kind in "iu":
            limits, is_whole = np.iinfo(dtype), True
            ends = (
                (limits.min, limits.max)
                if limits.bits < 32
                else (-np.inf if limits.min else 0, np.inf)
            )
        return cls(decimals, is_whole, ends, _DOUBLE if decimals == 0 else precision, size)

    @property
    def error(self) -> float:
        """What floating point may have done to a value."""
        return max(self.precision * self.size, self.inherited)

    @property
    def negligible(self) -> float:
        """A difference that the errors of a long computation could explain."""
        return 1e3 * self.error

    @property
    def unit(self) -> float:
        return 0.0 if self.decimals is None else 10.0**-self.decimals

    def nearest(self, values: Floats, low: Floats, high: Floats) -> Floats:
        """Inside the range, and rounded as the answers are if the range has room for that."""
        values = np.clip(values, low, high)
        if self.decimals is None:
            return values
        low, high, rounded = low - self.error, high + self.error, values.round(self.decimals)
        rounded += self.unit * (1.0 * (rounded < low) - (rounded > high))
        rounded = rounded.round(self.decimals) + 0.0
        return np.where((low <= rounded) & (rounded <= high), rounded, values)


def _decimals(known: Floats, precision: float) -> int | None:
    def are_round(values: Floats, decimals: int) -> bool:
        return bool((np.abs(values - values.round(decimals)) <= precision * np.abs(values)).all())

    fitting = (
        decimals
        for decimals in range(_MOST_DECIMALS + 1)
        if are_round(known[:_FIRST_LOOK], decimals) and are_round(known, decimals)
    )
    return next(fitting, None) if len(known) else None
