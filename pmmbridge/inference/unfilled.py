"""The columns with gaps that an estimate rests on, and that the job was not asked to fill.

They are never filled unasked: only the caller knows whether their gaps are nonresponse or skips.
"""

from collections.abc import Hashable, Iterator, Sequence

import numpy as np

from pmmbridge.arrays import Bools
from pmmbridge.inference.question import Question
from pmmbridge.inference.records import FileRecords
from pmmbridge.job.job import Job


def unfilled_outcomes(question: Question) -> list[Hashable]:
    """The columns whose gaps leave an outcome unknown, in a row that would count."""
    job = question.run.job
    if not _open(job, job.with_sources(question.columns)):
        return []
    records, found = FileRecords(job.table, question.first), list[tuple[Hashable, Bools]]()
    counted = _inside(question, records)
    for outcome in question.outcomes:
        unknown = np.isnan(outcome.values(records, needed=False))
        causes = dict(_causes(job, job.with_sources(outcome.columns), unknown))
        counted &= np.any([~unknown, *causes.values()], axis=0)
        found += causes.items()
    return list(dict.fromkeys(name for name, rows in found if (rows & counted).any()))


def _causes(job: Job, columns: list[Hashable], unknown: Bools) -> Iterator[tuple[Hashable, Bools]]:
    """With its rows. One that the expression goes round, as by `isna`, is no cause."""
    lacking = sum(job.table[name].missing * 1 for name in columns)
    for name in _open(job, columns):
        missing = job.table[name].missing
        alone = missing & (lacking == 1)
        if unknown[alone].any() or not alone.any():
            yield name, missing & unknown


def _inside(question: Question, records: FileRecords) -> Bools:
    """The rows in some domain."""
    rows = records.w > 0
    for quantity in question.given:
        values = quantity.values(records, needed=False)
        rows &= values == 1 if quantity is question.where else ~np.isnan(values)
    return rows


def _open(job: Job, names: Sequence[Hashable]) -> list[Hashable]:
    return [name for name in names if name not in job.filled and job.table[name].missing.any()]
