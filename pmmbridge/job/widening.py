"""A job with more predictors than the caller named, where a result would be biased without them."""

from dataclasses import replace

from pmmbridge.job.checks.leaks import find_leaks
from pmmbridge.job.checks.responses import Responses
from pmmbridge.job.found import find_edits
from pmmbridge.job.job import Job
from pmmbridge.job.roles import further_predictors
from pmmbridge.rules.columns import Columns
from pmmbridge.rules.questionnaire import Questionnaire


def with_other_predictors(job: Job) -> Job:
    """With those that the caller left out, unless they seem to be computed from a target."""
    wide = _with_every_column(job)
    others = [name for name in wide.predictors if name not in job.predictors]
    if not others:
        return job
    leaks = find_leaks(wide, [Responses.of(wide, name) for name in job.targets])
    computed = {leak.column for leak in leaks}
    questionnaire = Questionnaire(Columns(wide.table), job.targets, job.universes, job.derived)
    computed.update(*(found.names for found in find_edits(wide, questionnaire) if found.tie))
    others = [name for name in others if name not in computed]
    return replace(wide, predictors=[*job.predictors, *others]) if others else job


def _with_every_column(job: Job) -> Job:
    if not job.predictors_named:
        return job
    taken = {*job.filled, *job.predictors, *job.reserved, *job.dropped}
    others = further_predictors(job.table.reader, [n for n in job.table.frame if n not in taken])
    predictors = [*job.predictors, *(variable.name for variable in others)]
    return replace(job, table=job.table.with_variables(others), predictors=predictors)
