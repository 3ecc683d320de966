"""What `f_ML` returns, whichever language computed it."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

import pandas as pd

from pmmbridge.arrays import Floats, Ints


@dataclass(frozen=True, eq=False, repr=False)
class Result:
    """An estimate with every stage behind it. It unpacks as R's list: `estimate, scores`."""

    method: str
    estimate: float
    scores: Floats
    """The model's prediction for every row; empty for Naive."""
    imputed: Floats
    """The completed y. Naive fills nothing, so its gaps are NaN."""
    donors: Ints
    """Each row's donor, counted from 0; -1 where there is none."""
    folds: Ints | None = None
    """Each respondent's fold, counted from 1, if the method is tuned."""
    candidates: Sequence[Mapping[str, Any]] = ()
    """The rows of `tuning`."""
    best_params: Mapping[str, Any] = field(default_factory=dict)
    notes: tuple[str, ...] = ()
    """The warnings that were given."""
    rules: tuple[str, ...] = ()
    """The deliberate differences from the R code that applied to this sample."""

    @property
    def tuning(self) -> pd.DataFrame:
        """The candidates in tidymodels' order; `cv_rmse` is NaN where one was pruned."""
        return pd.DataFrame(list(self.candidates))

    def __iter__(self) -> Iterator[Any]:
        return iter((self.estimate, self.scores))

    def __getitem__(self, position: int) -> Any:
        return (self.estimate, self.scores)[position]

    def __len__(self) -> int:
        return 2

    def __repr__(self) -> str:
        tuned = f", best_params={dict(self.best_params)}" if self.best_params else ""
        return f"Result(method={self.method!r}, estimate={self.estimate!r}{tuned})"
