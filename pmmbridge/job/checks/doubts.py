"""Everything that the checks find in a job. `impute` refuses it, and `suggest` settles it."""

from collections.abc import Hashable
from dataclasses import dataclass, field

from pmmbridge.job.checks.codes import Codes, find_codes
from pmmbridge.job.checks.conditions import other_than, where_asked
from pmmbridge.job.checks.leaks import Leak, find_leaks
from pmmbridge.job.checks.responses import Responses
from pmmbridge.job.checks.unanswered import Unanswered, find_unanswered
from pmmbridge.job.job import Job


@dataclass
class Doubts:
    empty: list[Hashable] = field(default_factory=list)
    """Targets with no answer to learn from."""
    codes: list[Codes] = field(default_factory=list)
    unanswered: list[Unanswered] = field(default_factory=list)
    leaks: list[Leak] = field(default_factory=list)


def find_doubts(job: Job) -> Doubts:
    doubts, targets = Doubts(), []
    for name in job.targets:
        responses = Responses.of(job, name)
        if not (responses.answers.any() or _may_be_answered(job, name)):
            doubts.empty.append(name)
        # A code hides a gap from the other checks.
        for codes in find_codes(job.table, name, responses.answers):
            doubts.codes.append(codes)
            responses = (responses.without if codes.not_asked else responses.blanked)(codes.rows)
        targets.append(responses)
    doubts.unanswered = find_unanswered(
        job, [t for t in targets if t.target not in job.extrapolate]
    )
    if not job.targets_named:  # a column whose gaps are all coded would be a target too
        for name in job.predictors:
            doubts.codes += find_codes(job.table, name, ~job.table[name].missing)
    if not job.predictors_named:
        doubts.leaks = list(find_leaks(job, targets))
    return doubts


def narrowing(doubt: Codes | Unanswered) -> str | None:
    """The condition that keeps a doubt's rows out of the target's universe, if there is one."""
    if isinstance(doubt, Unanswered):
        return where_asked(doubt)
    numbers = [value for value in doubt.values if not isinstance(value, str)]
    return other_than(doubt.column, numbers) if doubt.not_asked and numbers else None


def _may_be_answered(job: Job, name: Hashable) -> bool:
    """Whether filling a filter question could bring an answer into the universe."""
    table = job.table
    return bool((~job.unasked(name) & ~table[name].missing)[table.survey.w > 0].any())
