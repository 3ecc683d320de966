"""A job's rulebook: its universes and formulas, and the edits that it states or that are found."""

import ast
from collections.abc import Hashable
from dataclasses import replace

from pmmbridge.arrays import Floats
from pmmbridge.job.found import find_edits
from pmmbridge.job.found.clusters import find_constants
from pmmbridge.job.job import Job
from pmmbridge.rules.columns import Columns
from pmmbridge.rules.edits import Edit
from pmmbridge.rules.groups import Groups
from pmmbridge.rules.questionnaire import Questionnaire
from pmmbridge.rules.review import refuse_contradictions
from pmmbridge.rules.rulebook import Rulebook


def make_rulebook(job: Job) -> Rulebook:
    stated = job.stated
    questionnaire = Questionnaire(Columns(job.table), job.targets, job.universes, job.derived)
    for edit in stated.edits:
        questionnaire.check(edit)
    groups = {
        name: _groups(job, name, job.table[column].values, Edit(_constancy(name, column)))
        for name, column in stated.constant_within.items()
    }
    edits = {_spelling(edit): edit for edit in stated.edits}
    if stated.finds_edits:
        for found in find_edits(job, questionnaire):
            edits[_spelling(found)] = replace(edits.get(_spelling(found), found), tie=found.tie)
        for name, column, clusters, evidence in find_constants(job):
            edit = Edit(_constancy(name, column), "found", evidence)
            groups.setdefault(name, _groups(job, name, clusters, edit))
    rules = Rulebook.of(questionnaire, list(edits.values()), groups)
    refuse_contradictions(rules, [edit for edit in edits.values() if edit.source == "declared"])
    return rules


def _spelling(edit: Edit) -> str:
    return ast.dump(edit.expression.parse())


def _constancy(name: Hashable, column: Hashable) -> str:
    return f"{name} is constant within {column}"


def _groups(job: Job, name: Hashable, labels: Floats, edit: Edit) -> Groups:
    table = job.table
    answers = ~table[name].missing & ~job.unasked(name)
    return Groups.of(edit, labels, answers, table.survey.w)
