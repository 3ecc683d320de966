"""What could mislead in the estimates, and that the data cannot mend."""

from collections.abc import Hashable, Iterator

import numpy as np

from pmmbridge.errors import argument, worded
from pmmbridge.imputation.audit import learner_notes, response_diagnostics
from pmmbridge.imputation.obeying.compliance import failures
from pmmbridge.imputation.run import Run


def notes(run: Run) -> list[str]:
    """The cautions, and what the learners want known about their fits."""
    return [*map(worded, cautions(run)), *learner_notes(run)]


def cautions(run: Run) -> Iterator[str]:
    job, file = run.job, run.first
    yield from failures(run)
    yield from _blank_formulas(run)
    for name in job.targets:
        variable, fill = job.table[name], file.fills[name]
        answers = variable.values[file.asked[name] & ~variable.missing & (job.table.survey.w > 0)]
        if len(fill.rows) and len(answers) == 1:
            yield f"{name!r} has one observed value, so it has no standard error."
        if (found := response_diagnostics(run, name)).get("floored_share", 0) > 0.01:
            yield (
                f"By the response model, {found['floored']:,} rows had almost no chance of "
                f"answering {name!r}, so the respondents cannot speak for them. If it overfits, "
                f"use fewer predictors or {argument('propensity', 'scad')}. If such rows never "
                "answer, leave them out with a universe."
            )
        if unknown := _unknown_rows(run, name):
            how = "" if run.settings.traits.is_chained else f"use {argument('method', 'pmm')}, and "
            yield (
                f"For {unknown:,} rows it is unknown whether {name!r} was asked, so they are left "
                f"out. To keep them, {how}add the universe's columns to {argument('targets')}."
            )
        negative = (fill.values < 0).sum()
        if negative and run.settings.traits.computes_values and answers.min() >= 0:
            yield (
                f"{negative:,} filled values of {name!r} are negative, and no answer is. "
                f"{argument('method', 'pmm')} and 'hotdeck' donate real values."
            )


def _blank_formulas(run: Run) -> Iterator[str]:
    job = run.job
    for name in job.derived:
        blank = ~run.first.asked[name]
        for other in (other for other in job.sources(name) if other not in job.filled):
            if count := (blank & job.table[other].missing).sum():
                yield (
                    f"{name!r} stays blank in {count:,} rows that lack {other!r}. Add that to "
                    f"{argument('targets')}."
                )


def _unknown_rows(run: Run, name: Hashable) -> int:
    """A row that was not asked a filter question is plainly outside what follows it."""
    job, file = run.job, run.first
    if name not in job.universes:
        return 0
    unknown = np.isnan(job.condition(name, file.values))
    for other in job.filters[name]:
        if other in job.universes:
            unknown &= file.asked[other] | ~job.table[other].missing
    return int(unknown.sum())
