"""An estimate that rests on a column whose gaps the job left open.

Its respondents alone would give a biased figure, so the job is done again with it as a target.
"""

from collections.abc import Hashable, Iterator, Sequence

import numpy as np

from pmmbridge.arrays import Bools
from pmmbridge.errors import PmmError, argument
from pmmbridge.imputation.run import Run, run
from pmmbridge.inference.question import Question, listed
from pmmbridge.inference.records import FileRecords
from pmmbridge.job.checks.conditions import column_text
from pmmbridge.job.job import Job
from pmmbridge.job.widening import with_targets


def unfilled_columns(question: Question) -> list[Hashable]:
    """A job with no targets was told to fill nothing."""
    return unfilled_outcomes(question) if question.run.job.targets else []


def also_filling(first: Run, names: Sequence[Hashable]) -> Run:
    """The refusal quotes no cause, which could put rows or values into a report."""
    try:
        return run(with_targets(first.job, names), first.settings, len(first.files), first.n_jobs)
    except PmmError as error:
        answered = " and ".join(f"not {column_text(name)}.isna()" for name in names)
        raise PmmError(
            f"This estimate rests on {listed(names)}, whose gaps could not be filled. Add that to "
            f"{argument('targets')} to see why, or give {argument('where', answered)} for its "
            "respondents alone.",
            names[0],
        ) from error


def unfilled_outcomes(question: Question) -> list[Hashable]:
    """The columns whose gaps leave an outcome unknown, in a row that would count."""
    job = question.run.job
    if not _open(job, _with_sources(job, question.columns)):
        return []
    records, found = FileRecords(job.table, question.first), list[tuple[Hashable, Bools]]()
    counted = _inside(question, records)
    for outcome in question.outcomes:
        unknown = np.isnan(outcome.values(records, needed=False))
        causes = dict(_causes(job, _with_sources(job, outcome.columns), unknown))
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


def _with_sources(job: Job, names: Sequence[Hashable]) -> list[Hashable]:
    return list(dict.fromkeys([*names, *(other for name in names for other in job.sources(name))]))


def _open(job: Job, names: Sequence[Hashable]) -> list[Hashable]:
    return [name for name in names if name not in job.filled and job.table[name].missing.any()]
