"""Which estimator answers a question, and when none can without bias."""

from collections.abc import Callable, Hashable, Sequence
from dataclasses import dataclass

import numpy as np

from pmmbridge.arrays import Floats, Ints
from pmmbridge.errors import PmmError, some, warn
from pmmbridge.estimators.base import Estimator
from pmmbridge.estimators.statistics import Estimates, pool
from pmmbridge.imputation.chain import File
from pmmbridge.imputation.encoding import MOST_DUMMIES
from pmmbridge.imputation.methods import IMPUTING
from pmmbridge.imputation.run import Run
from pmmbridge.parallel import serial_algebra

_NEGLIGIBLE_SHARE = 0.01
# Who is in a universe bears fully on a total, but on a mean only through the spread of the scores.
_NEGLIGIBLE_FILTER_SHARE = 0.2


@dataclass(frozen=True, eq=False)
class Question:
    """A statistic of one variable, by or on some others."""

    run: Run
    name: Hashable
    others: Sequence[Hashable]
    statistic: str
    """mean, distribution or regression."""
    respondents_only: bool = False
    total: bool = False

    def values(self, file: File, name: Hashable) -> Floats:
        """Another variable as a file has it. A predictor's gaps stay gaps."""
        if name not in self.run.job.targets:
            return self.run.job.table[name].values
        step = file.steps[name]
        return np.where(step.estimator.eligible, step.values, np.nan)

    def answer(self, compute: Callable[[Estimator, File], Estimates]) -> Estimates:
        """`compute` on the one file, or pooled over several."""
        file, table = self.run.files[0], self.run.job.table
        with serial_algebra():
            if self.respondents_only:
                return compute(self._as_observed(table[self.name].values, file), file)
            if self.is_pooled:
                self.require_links()
                return pool([compute(self._completed(each), each) for each in self.run.multiple])
            if self.name not in self.run.job.targets:
                return compute(self._completed(file), file)
            estimator = file.estimator(self.name)
            estimator.check(self.statistic)
            return compute(estimator, file)

    def within(self, estimator: Estimator, domains: Ints) -> Estimator:
        """The estimator to use for these domains, which may match again inside them."""
        if not self.others or type(estimator) is Estimator:
            return estimator
        step = self.run.files[0].steps[self.name]
        modelled = all(map(step.modelled, self.others))
        inside = estimator.inside(domains, modelled, self.statistic == "distribution")
        if inside is None:
            raise PmmError(
                f"{self.name!r} cannot be estimated by {_listed(self.others)} without bias: the "
                "imputation did not use those domains, and they cannot be matched again one by "
                "one. Add the column to the predictors, merge the domains that have no "
                "respondent, or use method='pmm'."
            )
        return inside

    @property
    def is_pooled(self) -> bool:
        """A single file's terms cover one imputed variable. More need several files."""
        if len(self.run.files) > 1:
            return any(map(self._filled_share, [self.name, *self.others]))
        return bool(self._imputed_conditions())

    def _imputed_conditions(self) -> list[Hashable]:
        """The domains, regressors and filter questions with too many filled values to ignore."""
        job, involved = self.run.job, [self.name, *self.others]
        filters = [t for t in job.targets if any(job.depends_on(name, t) for name in involved)]
        limits = dict.fromkeys(
            filters, _NEGLIGIBLE_SHARE if self.total else _NEGLIGIBLE_FILTER_SHARE
        )
        limits |= dict.fromkeys(self.others, _NEGLIGIBLE_SHARE)
        return [
            name
            for name, limit in limits.items()
            if name != self.name and self._filled_share(name) > limit
        ]

    def require_links(self) -> None:
        """Refuse where an imputed variable was filled without regard to another in the question."""
        run, involved = self.run, [self.name, *self.others]
        steps = run.files[0].steps
        if run.settings.method != "pmm" and (imputed := self._imputed_conditions()):
            raise PmmError(
                f"This statistic of {self.name!r} rests on {_listed(imputed)}, which was imputed "
                "too. Only method='pmm' keeps the relations among imputed variables."
            )
        for name in filter(self._filled_share, involved):
            steps[name].estimator.check(self.statistic)
            if type(steps[name].estimator).inside is Estimator.inside:
                continue  # weighting does not depend on which variables are related
            unlinked = [
                other for other in involved if other != name and not self._linked(name, other)
            ]
            if unlinked:
                raise PmmError(
                    f"{name!r} was imputed without a term for {_listed(unlinked)}, so "
                    "their relation is weakened and this estimate would be biased. Impute with "
                    f"{_listed(unlinked)} among the predictors (a category may have up to "
                    f"{MOST_DUMMIES} levels) and method='pmm'."
                )

    def _linked(self, name: Hashable, other: Hashable) -> bool:
        job, steps = self.run.job, self.run.files[0].steps
        return (
            steps[name].modelled(other)
            or other in job.class_columns
            or (other in job.targets and steps[other].modelled(name))
            or other in self.run.schedule.withheld[name]
        )

    def _filled_share(self, name: Hashable) -> float:
        if name not in self.run.job.targets or (
            name != self.name and self.run.settings.method not in IMPUTING
        ):
            return 0.0
        estimator = self.run.files[0].steps[name].estimator
        return estimator.recipients.sum() / estimator.eligible.sum()

    def _completed(self, file: File) -> Estimator:
        return self._as_observed(self.values(file, self.name), file)

    def _as_observed(self, values: Floats, file: File) -> Estimator:
        known = ~np.isnan(values)
        if self.name in self.run.job.targets:
            known &= file.steps[self.name].estimator.eligible
        if not known.any():
            raise PmmError(f"Column {self.name!r} is empty.")
        return Estimator(np.where(known, values, np.nan), self.run.job.table.survey.w, known)


def ask(
    run: Run,
    name: Hashable,
    others: Sequence[Hashable],
    statistic: str,
    respondents_only: bool = False,
    total: bool = False,
) -> Question:
    if name in others:
        raise PmmError(f"{name!r} cannot stand on both sides of a statistic.")
    gaps = run.job.table[name].missing.sum()
    if gaps and name not in run.job.targets and not respondents_only:
        warn(
            f"{name!r} has {gaps:,} gaps and was not a target, so this describes its "
            "respondents only."
        )
    return Question(run, name, others, statistic, respondents_only, total)


def _listed(names: Sequence[Hashable]) -> str:
    return some([repr(name) for name in names])
