"""The domains of a question: the combinations of its `by` columns."""

from collections.abc import Callable, Hashable

import numpy as np

from pmmbridge.arrays import Ints
from pmmbridge.errors import PmmError, some
from pmmbridge.estimators.base import Estimator
from pmmbridge.estimators.statistics import Estimates
from pmmbridge.imputation.chain import File
from pmmbridge.imputation.inference import Question

MOST_DOMAINS = 10_000
_RESULT_COLUMNS = ("variable", "level", "estimate", "se", "lower", "upper", "df")


class Domains:
    """They are those of the first file, in the order of their labels. A gap is in none."""

    def __init__(self, question: Question) -> None:
        self._question = question
        self._variables = [question.run.job.table[name] for name in question.others]
        self._shape = [len(variable.levels) for variable in self._variables]
        self._prepared: tuple[File, Estimator, Ints] | None = None
        keys = self._keys(question.run.files[0])
        self._present = np.unique(keys[keys >= 0])
        if not 0 < self.count <= MOST_DOMAINS:
            raise PmmError(
                f"{some([repr(name) for name in question.others])} gives {self.count:,} domains, "
                f"and there must be 1 to {MOST_DOMAINS:,}. Group its values."
            )

    @property
    def count(self) -> int:
        return len(self._present)

    @property
    def labels(self) -> dict[Hashable, list]:
        """A column for each `by`. One that is named like a result column gets the prefix by_."""
        places = np.unravel_index(self._present, self._shape) if self._shape else ()
        return {
            f"by_{v.name}" if v.name in _RESULT_COLUMNS else v.name: v.labels.take(place).tolist()
            for v, place in zip(self._variables, places, strict=True)
        }

    def compute(
        self, statistic: Callable[[Estimator, Ints], Estimates], estimator: Estimator, file: File
    ) -> Estimates:
        if self._prepared is None or self._prepared[0] is not file:
            keys = self._keys(file)
            domains = np.where(
                np.isin(keys, self._present), np.searchsorted(self._present, keys), -1
            )
            self._prepared = file, self._question.within(estimator, domains), domains
        return statistic(*self._prepared[1:]).padded(self.count)

    def _keys(self, file: File) -> Ints:
        if np.prod(self._shape, dtype=float) > 2**62:
            raise PmmError("Those columns cross into too many domains. Group their values.")
        keys = np.zeros(len(self._question.run.job.table), int)
        for variable, size in zip(self._variables, self._shape, strict=True):
            place = variable.labels.index.get_indexer(self._question.values(file, variable.name))
            keys = np.where((keys < 0) | (place < 0), -1, keys * size + place)
        return keys
