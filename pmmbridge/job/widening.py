"""A job with more columns than the caller named, where a result would be biased without them."""

from collections.abc import Hashable, Sequence
from dataclasses import replace

from pmmbridge.errors import PmmError
from pmmbridge.job.checks.codes import find_codes
from pmmbridge.job.checks.conditions import all_of, where_asked
from pmmbridge.job.checks.leaks import find_leaks
from pmmbridge.job.checks.responses import Responses
from pmmbridge.job.checks.unanswered import find_unanswered
from pmmbridge.job.found import find_edits
from pmmbridge.job.job import Job
from pmmbridge.job.roles import further_predictors
from pmmbridge.job.universes import filters_first, filters_of
from pmmbridge.rules.columns import Columns
from pmmbridge.rules.expression import Expression
from pmmbridge.rules.questionnaire import Questionnaire


def with_targets(job: Job, names: Sequence[Hashable]) -> Job:
    """These columns are filled too, but never in a group in which nobody answered them."""
    for name in names:
        predictors = [other for other in job.predictors if other != name]
        job = replace(job, targets=[*job.targets, name], predictors=predictors)
        responses = Responses.of(job, name)
        for codes in find_codes(job.table, name, responses.answers):
            raise PmmError(f"The column {name!r} holds numbers and, it seems, codes: {codes}.")
        silent = find_unanswered(_with_every_column(job), [responses])
        conditions = [condition for groups in silent if (condition := where_asked(groups))]
        if len(conditions) < len(silent):
            raise PmmError(f"It cannot be told who was asked {name!r}.")
        if conditions:
            universe = Expression(all_of(conditions), f"universe of {name!r}")
            job = replace(job, universes={**job.universes, name: universe})
            job = replace(job, filters=filters_of(job.table.frame, job.universes, job.derived))
    return replace(job, targets=filters_first(job.targets, job.filters))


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
