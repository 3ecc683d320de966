"""What all of a job's files share: the encoded predictors, the schedule and the start."""

from collections.abc import Hashable, Mapping, Sequence
from dataclasses import dataclass

import numpy as np

from pmmbridge.imputation.model.choice import Offer
from pmmbridge.imputation.model.predictors import (
    Grouping,
    Inputs,
    Layout,
    Part,
    design_groups,
    lay_out,
    log_weights,
)
from pmmbridge.imputation.schedule import Schedule, make_schedule
from pmmbridge.imputation.settings import Settings
from pmmbridge.imputation.start import Start
from pmmbridge.job.job import Job
from pmmbridge.job.rules import make_rulebook
from pmmbridge.learners.auto.fit import least_squares_fit
from pmmbridge.learners.auto.search import choose_columns, has_room
from pmmbridge.learners.auto.terms import Terms
from pmmbridge.rules.expression import Expression
from pmmbridge.rules.follow_ups import follow_up_evidence
from pmmbridge.rules.rulebook import Rulebook


@dataclass(frozen=True, eq=False)
class Setup:
    layout: Layout
    inputs: Inputs
    schedule: Schedule
    start: Start | None
    """None where no filled value predicts another."""
    follow_ups: Mapping[Hashable, Mapping[Hashable, Expression]]
    """For each filter question, the universes that it enters."""
    helpers: Sequence[Hashable]
    """The predictors that are imputed only to serve the targets."""
    rules: Rulebook
    blocks: Sequence[Sequence[Hashable]]
    """The targets that share a donor."""
    derived_from: Mapping[Hashable, Sequence[Hashable]]
    """For a target, the derived columns that change with it, and that a model or universe reads."""

    def offer(self, name: Hashable) -> Offer:
        """The design informs every model. A helper's takes the targets, and selects the rest."""
        layout, schedule = self.layout, self.schedule
        everything = [other for other in layout.encoders if not isinstance(other, Part | FollowUp)]
        names = schedule.inputs.get(name, [other for other in everything if other != name])
        own = [part for part in (Part.WEIGHTS, FollowUp(name)) if part in layout.encoders]
        sure = [o for o in names if o in schedule.order] if name in self.helpers else names
        rest = [o for o in names if o not in schedule.order] if name in self.helpers else []
        flags = np.array([layout.flags[other] for other in names if other in layout.flags], int)
        groups = [key for key in self.inputs.groups if isinstance(key, Part) or key in names]
        return Offer(layout.places([*sure, *own]), np.append(layout.places(rest), flags), groups)


@dataclass(frozen=True)
class FollowUp:
    """Names the column that says who answered a follow-up to this filter question."""

    filter: Hashable


def set_up(job: Job, settings: Settings, with_design: bool = True) -> Setup:
    table, survey = job.table, job.table.survey
    follow_ups = {
        name: found
        for name in job.targets
        if (found := {o: job.universes[o] for o, used in job.filters.items() if name in used})
    }
    evidence = {FollowUp(n): follow_up_evidence(table, n, f) for n, f in follow_ups.items()}
    others: dict[Hashable, np.ndarray] = {k: v for k, v in evidence.items() if v is not None}
    if with_design and np.ptp(survey.w[survey.w > 0]):
        others[Part.WEIGHTS] = log_weights(survey)
    variables = [table[name] for name in [*job.targets, *job.predictors]]
    layout, inputs = lay_out(variables, others, len(table))
    groups = design_groups(survey) if with_design else {}
    if job.class_columns:
        groups[Part.CLASSES] = Grouping.of(job.classes)
    inputs = Inputs(inputs.x, groups | inputs.groups)

    rules = make_rulebook(job)
    schedule, start = make_schedule(job, layout, inputs.x, settings.traits.is_chained, rules), None
    helpers = [name for name in schedule.order if name not in job.targets]
    if schedule.sweeps > 1:
        start = _start(job, layout, inputs, schedule, settings.seed)
    for name in schedule.expected:
        _expect(job, layout, inputs, name)
    read = {*job.predictors, *(name for used in job.filters.values() for name in used)}
    derived_from = {
        n: [d for d in job.derived if d in read and n in job.sources(d)] for n in job.targets
    }
    blocks = job.stated.together
    return Setup(layout, inputs, schedule, start, follow_ups, helpers, rules, blocks, derived_from)


def _start(job: Job, layout: Layout, inputs: Inputs, schedule: Schedule, seed: int) -> Start:
    gaps = np.array([job.open_gaps(name) for name in schedule.order])
    for name, rows in zip(schedule.order, gaps, strict=True):
        inputs.x[layout.flags[name], rows] = 0
    incomplete = layout.places(schedule.order)
    widths = [layout.encoders[name].width for name in schedule.order]
    others = np.setdiff1d(layout.places(list(layout.encoders)), incomplete)
    rng = np.random.default_rng(seed)
    return Start.fit(inputs.x, incomplete, gaps.repeat(widths, axis=0), others, rng)


def _expect(job: Job, layout: Layout, inputs: Inputs, name: Hashable) -> None:
    """Put in a predictor's gaps what the complete columns lead one to expect."""
    x, missing = inputs.x, job.table[name].missing
    complete = layout.places([other for other in layout.encoders if other not in layout.flags])
    known = x.compress(~missing, axis=1)
    for column in layout.places([name]):
        y = known[column]
        roomy = has_room(len(complete), y, logit=False)
        terms = Terms(complete if roomy else choose_columns(known, y, complete[:0], complete))
        slopes = least_squares_fit(terms.evaluate(known), y)
        x[column, missing] = slopes @ terms.evaluate(x.compress(missing, axis=1))
