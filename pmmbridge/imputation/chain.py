"""Chained equations: each variable with gaps is filled in turn from the others.

A pilot file chooses every model once. Each file then draws a start, and sweeps through the
variables, refitting their models and drawing again.
"""

from collections.abc import Container, Hashable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property, partial

import numpy as np

from pmmbridge.arrays import Bools, Floats, Ints
from pmmbridge.imputation.chance import Chance, Purpose
from pmmbridge.imputation.completed import CompletedFile, Fill, FilledColumns
from pmmbridge.imputation.methods import DRAWS, Gaps
from pmmbridge.imputation.model.choice import TargetModel, choose_model
from pmmbridge.imputation.model.predictors import Inputs
from pmmbridge.imputation.model.regression import Training
from pmmbridge.imputation.obeying.deriving import derive
from pmmbridge.imputation.obeying.fill import mended, obeying
from pmmbridge.imputation.obeying.grouped import as_groups, averaged, standing_for
from pmmbridge.imputation.obeying.offers import Offers
from pmmbridge.imputation.refusals import refuse_stranded, refuse_unanswered
from pmmbridge.imputation.settings import Settings
from pmmbridge.imputation.setup import Setup
from pmmbridge.imputation.step import Step
from pmmbridge.job.job import Job
from pmmbridge.learners.auto import Auto
from pmmbridge.learners.linear import Linear
from pmmbridge.matching.pools import Options
from pmmbridge.rules.prospects import Limits, Prospects


@dataclass(eq=False)
class Draft:
    """A file in the making."""

    chance: Chance
    w: Floats
    """The weights that its models are fitted under."""
    inputs: Inputs
    is_shown: bool
    """Whether the user sees this file, and so needs its donors."""
    values: dict[Hashable, Floats] = field(default_factory=dict)
    asked: dict[Hashable, Bools] = field(default_factory=dict)
    fills: dict[Hashable, Fill] = field(default_factory=dict)
    steps: dict[Hashable, Step] = field(default_factory=dict)
    """Each variable's last step, kept for the first file that the user sees."""
    options: dict[Hashable, list[tuple[Ints, Options]]] = field(default_factory=dict)
    """A variable that is entered here gets its recipients' options in its last step."""
    offers: Offers = field(init=False)
    """The sweep's, with what each gap could still hold."""
    has_dead_ends: bool = False


@dataclass(frozen=True, eq=False)
class Chain:
    job: Job
    settings: Settings
    setup: Setup
    models: Mapping[Hashable, TargetModel]

    @classmethod
    def pilot(cls, job: Job, settings: Settings, setup: Setup) -> "Chain":
        """Choose the models on a first file, after a plain sweep has made its values real."""
        models: dict[Hashable, TargetModel] = {}
        chain = cls(job, settings, setup, models)
        draft = chain.begin(Chance(settings.seed, Purpose.PILOT))
        for name in job.targets:
            refuse_unanswered(job, name, chain.asked(name, draft))
        order, plain = setup.schedule.order, replace(settings, learner=Linear())

        def choose_and_fill(given_the_learner: Container[Hashable]) -> None:
            chain.reopen(draft, order)
            for name in order:
                own = settings if name in given_the_learner else plain
                models[name] = chain.choose(name, draft, own)
                if len(order) > 1 and settings.traits.imputes:
                    chain.fill(draft, name)

        if setup.start is not None and not isinstance(settings.learner, Linear):
            choose_and_fill(given_the_learner=())
        # Helpers stay with least squares, unless the learner is the default.
        choose_and_fill(order if isinstance(settings.learner, Auto) else job.targets)
        return chain

    def complete(self, chance: Chance, is_shown: bool) -> Draft:
        """One file, from its start through every sweep."""
        draft = self.begin(chance, is_shown)
        for number in range(1, self.setup.schedule.sweeps + 1):
            self.sweep(draft, number)
        return draft

    def sweep(self, draft: Draft, number: int) -> None:
        schedule = self.setup.schedule
        self.reopen(draft, schedule.order)
        for name in schedule.order:
            self.fill(draft, name, is_last=number == schedule.sweeps)
        if number == schedule.sweeps:
            self.close(draft)

    def reopen(self, draft: Draft, names: Sequence[Hashable]) -> None:
        """Tell the rules that these variables' gaps will be filled again. The others' stay."""
        prospects = Prospects(self.setup.rules)
        draft.offers = Offers(self.job, self.setup, self.models, prospects, draft.options)
        for name, fill in draft.fills.items():
            if name not in names and self._is_ruled(name):
                prospects.settle(name, fill.rows, fill.values)
        if draft.is_shown:
            for name, kept in self.job.kept(draft.chance.file).items():
                draft.offers.keep(name, kept)

    def close(self, draft: Draft) -> None:
        """Mend the rows that met a dead end. Filters and groups' values reach too far to move."""
        prospects, held = draft.offers.prospects, {*self.setup.follow_ups, *self.setup.rules.groups}
        fills = {name: fill for name, fill in draft.fills.items() if self._is_ruled(name)}
        for name, fill in mended(prospects, fills, held):
            self._record(draft, name, fill)
        draft.has_dead_ends = bool(prospects.forced)
        del draft.offers

    def begin(
        self, chance: Chance, is_shown: bool = False, fills: Mapping[Hashable, Fill] | None = None
    ) -> Draft:
        """A draft with a drawn start or, given a file's `fills`, with those."""
        setup = self.setup
        inputs = setup.inputs if setup.start is None else setup.inputs.copy()
        draft = Draft(chance, chance.bootstrap(self.job.table.survey.w), inputs, is_shown)
        if fills is not None:
            for name in setup.schedule.order:
                self._record(draft, name, fills[name].underived)
        elif setup.start is not None:
            setup.start.draw(inputs.x, chance.rng)
        return draft

    def choose(self, name: Hashable, draft: Draft, settings: Settings) -> TargetModel:
        variable, asked, rules = self.job.table[name], self.asked(name, draft), self.setup.rules
        refuse_unanswered(self.job, name, asked)
        w, inputs = self.job.table.survey.w, draft.inputs
        if groups := rules.groups.get(name):
            asked, w = standing_for(groups, asked, variable.missing), groups.sums(w)
            inputs = averaged(groups, inputs)
        asked = rules.without_offenders(name, asked, self.job.classes)
        return choose_model(variable, asked, w, inputs, self.setup.offer(name), settings)

    def training(
        self, name: Hashable, draft: Draft, model: TargetModel, inputs: Inputs | None = None
    ) -> Training:
        asked, table, answered = self.asked(name, draft), self.job.table, model.outcome.answered
        donors = answered[asked[answered]] if name in self.job.universes else answered
        recipients = np.flatnonzero(asked & table[name].missing)
        numbers, w = model.outcome.numbers, table.survey.w
        training = Training(inputs or draft.inputs, donors, numbers, w, draft.w, recipients)
        groups = self.setup.rules.groups.get(name)
        return as_groups(groups, training) if groups else training

    def fill(
        self,
        draft: Draft,
        name: Hashable,
        is_last: bool = False,
        model: TargetModel | None = None,
        inputs: Inputs | None = None,
    ) -> None:
        """One step. Another `model` may stand in, with `inputs` that hold its further columns."""
        model, variable, chance = model or self.models[name], self.job.table[name], draft.chance
        training = self.training(name, draft, model, inputs)
        classes = self._classes(name, training)
        step = Step.fit(model, training, classes, self.settings.donors, chance)
        # Every gap takes a number, asked or not, so that the files' streams stay in step.
        rows, all_gaps = training.recipients, np.flatnonzero(variable.missing)
        uniforms = chance.uniforms(len(all_gaps))
        if len(rows) < len(all_gaps):
            uniforms = uniforms[np.searchsorted(all_gaps, rows)]
        seen = draft.options.get(name) if is_last else None
        gaps = Gaps(training, rows, variable.values, uniforms, chance, is_last, seen=seen)
        is_shown = is_last and draft.is_shown
        draw = partial(self._drawn, step, is_shown)

        if not len(rows):
            fill = Fill(rows, np.empty(0))
        elif self._is_ruled(name):
            limits = Limits.of(draft.offers.prospects, name, self.asked(name, draft))
            fill = obeying(limits, draft.offers.to(name, gaps), gaps, draw)
            fill = replace(fill[limits.owners], rows=limits.members)
        else:
            fill = draw(gaps)
        if is_shown and chance.file == 0:
            draft.steps[name] = step
        fill = fill.measured(step.summary) if is_shown else Fill(fill.rows, fill.values)
        self._record(draft, name, fill)

    def finish(self, draft: Draft) -> CompletedFile:
        """The draft as inference sees it: values and universes, with the derived columns."""
        job, table = self.job, self.job.table
        asked = {name: self.asked(name, draft) for name in job.targets}
        untouched = (name for name in job.targets if name not in draft.fills)
        rows = {name: np.flatnonzero(asked[name] & table[name].missing) for name in untouched}
        fills = draft.fills | {
            n: Fill(gaps, np.full(len(gaps), np.nan)) for n, gaps in rows.items()
        }
        fills |= derive(job, fills, partial(self.asked, draft=draft))
        values = FilledColumns({name: table[name].values for name in job.filled}, fills)
        asked |= {name: ~np.isnan(values[name]) for name in job.derived}
        return CompletedFile(values, asked, fills, draft.has_dead_ends)

    def asked(self, name: Hashable, draft: Draft) -> Bools:
        """A variable's universe, given the filter questions as the draft has them."""
        if name not in self.job.universes:
            return self._everyone
        if name not in draft.asked:
            filters = (other for other in self.job.filters[name] if other in self.job.filled)
            completed = {other: draft.values[other] for other in filters if other in draft.values}
            draft.asked[name] = self.job.eligible(name, completed)
        return draft.asked[name]

    def _drawn(self, step: Step, names_donors: bool, gaps: Gaps) -> Fill:
        values, donors = DRAWS[self.settings.method](step, gaps)
        if names_donors and donors is not None:
            donors = step.name_donors(gaps.rows, donors, gaps.chance.rng.random(len(donors)))
        return Fill(gaps.rows, values, donors)

    def _is_ruled(self, name: Hashable) -> bool:
        job, setup = self.job, self.setup
        has_rule = setup.rules.binds(name) or any(name in block for block in setup.blocks)
        return (
            self.settings.traits.donates and name in job.targets and (has_rule or bool(job.earlier))
        )

    def _record(self, draft: Draft, name: Hashable, fill: Fill) -> None:
        draft.fills[name] = fill
        for follow_up in self.setup.follow_ups.get(name, ()):
            draft.asked.pop(follow_up, None)
        self._put(draft, name, fill)
        if used := self.setup.derived_from.get(name):
            derived = derive(self.job, draft.fills, partial(self.asked, draft=draft))
            for other in used:
                self._put(draft, other, derived[other])
            draft.asked.clear()

    def _put(self, draft: Draft, name: Hashable, fill: Fill) -> None:
        variable, layout = self.job.table[name], self.setup.layout
        draft.values[name] = values = variable.values.copy()
        values[fill.rows] = fill.values
        if self.setup.start is not None and name in layout.encoders:
            layout.put(draft.inputs, name, values, np.flatnonzero(variable.missing))

    def _classes(self, name: Hashable, training: Training) -> Ints:
        if not self.job.class_columns or name not in self.job.targets:
            return self._one_class
        refuse_stranded(self.job, name, training)
        return self.job.classes

    @cached_property
    def _everyone(self) -> Bools:
        return np.ones(len(self.job.table), bool)

    @cached_property
    def _one_class(self) -> Ints:
        return np.zeros(len(self.job.table), int)
