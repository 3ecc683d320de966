"""Files for an estimate that rests on a relation which the models lack.

Imputing without a term flattens it. So each file's variables in the question are drawn once more,
from models that have gained the question's columns, domains and regressors.
"""

from collections.abc import Hashable, Iterable, Mapping, Sequence
from dataclasses import dataclass, replace

import numpy as np

from pmmbridge.arrays import Floats, standardiser
from pmmbridge.data.encoding import MOST_DUMMIES, Encoder
from pmmbridge.imputation.chain import Chain, Draft
from pmmbridge.imputation.chance import Chance
from pmmbridge.imputation.completed import CompletedFile, Relations
from pmmbridge.imputation.model.choice import TargetModel
from pmmbridge.imputation.model.predictors import Grouping, Inputs, Part
from pmmbridge.learners.auto.fit import least_squares_fit
from pmmbridge.learners.auto.search import MOST_ROWS
from pmmbridge.matching.pools import NEIGHBOURS

_CLEAR_GAIN = 8
"""In AIC."""


@dataclass(frozen=True, eq=False)
class Gain:
    """What one target's model gains."""

    encoders: Mapping[Hashable, Encoder]
    relations: Relations | None = None
    domain_count: int = 0
    centre: Floats | float = 0.0
    spread: Floats | float = 1.0
    """Of the regressors, in the first file."""
    is_of_columns: bool = True
    """Whether the model lacked a whole column."""
    domains_as_columns: bool = False
    """A group's one value needs each domain's share of its members, and columns are averaged."""

    def added_to(self, inputs: Inputs, chain: Chain, file: CompletedFile) -> Inputs:
        blocks, groups = [inputs.x], dict(inputs.groups)
        for name, encoder in self.encoders.items():
            values = _column(chain, file, name)
            if encoder.many_levels is None:
                blocks.append(encoder.columns(values))
            else:
                groups[name] = Grouping.among(encoder.many_levels, values)
        if self.relations and self.relations.regressors:
            blocks.append(((self.relations.regressors(file) - self.centre) / self.spread).T)
        if self.relations and self.relations.domains:
            codes = (self.relations.domains(file) + 1).clip(max=self.domain_count)
            if self.domains_as_columns:
                blocks.append(codes == np.arange(1, self.domain_count + 1)[:, None])
            else:
                groups[Part.DOMAINS] = Grouping(codes, self.domain_count + 1)
        return Inputs(np.vstack(blocks) if len(blocks) > 1 else inputs.x, groups)

    @property
    def groups(self) -> list[Hashable]:
        many = [name for name, encoder in self.encoders.items() if encoder.many_levels is not None]
        return many + [Part.DOMAINS] * bool(self.domain_count and not self.domains_as_columns)


@dataclass(frozen=True, eq=False)
class Redraw:
    order: Sequence[Hashable]
    """The variables that gain, with those that must be drawn along with them."""
    gains: Mapping[Hashable, Gain]
    models: Mapping[Hashable, TargetModel]

    def file(self, chain: Chain, chance: Chance, start: CompletedFile) -> CompletedFile:
        draft = chain.begin(chance, fills=start.fills)
        chain.reopen(draft, self.order)
        for name in self.order:
            gain = self.gains.get(name)
            inputs = gain.added_to(draft.inputs, chain, chain.finish(draft)) if gain else None
            chain.fill(draft, name, True, self.models.get(name), inputs)
        chain.close(draft)
        return chain.finish(draft)


def redrawing(chain: Chain, draft: Draft, relations: Relations, are_users: bool) -> Redraw | None:
    """How to draw a file again for these relations; None if the models hold them already.

    A column that a model lacks always counts. So does a product or a cut of its columns, unless
    the files are the user's own: those are kept unless the respondents show that it matters.
    """
    file, job = chain.finish(draft), chain.job
    outcomes, given = job.with_sources(relations.outcomes), job.with_sources(relations.given)
    # A filter decides who counts in each domain, so it is an outcome too.
    outcomes += [
        name
        for name in job.targets
        if name not in outcomes + given and any(job.depends_on(later, name) for later in outcomes)
    ]
    relations = replace(relations, outcomes=outcomes)
    named = list(dict.fromkeys([*outcomes, *given]))
    gains, models = {}, {}
    for name in (name for name in named if name in chain.models and name in job.targets):
        gain = _gain(chain, draft, file, name, named, relations)
        if gain is not None:
            model = _gaining(chain, draft, file, name, gain)
            if gain.is_of_columns or not are_users or _fits_better(model, chain.models[name]):
                gains[name], models[name] = gain, model
    return Redraw(_with_dependants(chain, gains), gains, models) if gains else None


def _column(chain: Chain, file: CompletedFile, name: Hashable) -> Floats:
    return file.values[name] if name in file.values else chain.job.table[name].values


def _with_dependants(chain: Chain, gaining: Iterable[Hashable]) -> list[Hashable]:
    """These, their follow-ups, and what would hold them in place if it were not drawn with them."""
    setup, names = chain.setup, list(gaining)
    sets = [*setup.blocks, *([*tie.first, tie.last] for tie in setup.rules.ties)]
    for name in names:
        bound = [other for each in sets if name in each for other in each]
        later = [other for other in chain.job.filters if chain.job.depends_on(other, name)]
        names += [other for other in dict.fromkeys(bound + later) if other not in names]
    return [name for name in setup.schedule.order if name in names]


def _gain(
    chain: Chain,
    draft: Draft,
    file: CompletedFile,
    name: Hashable,
    named: list[Hashable],
    relations: Relations,
) -> Gain | None:
    job, layout, model = chain.job, chain.setup.layout, chain.models[name]
    if not model.regressions:
        return None
    held = set(model.regressions[0].terms.columns.tolist())
    tied = chain.setup.schedule.tied.get(name, ())
    usable = [o for o in named if o != name and o not in tied and not job.depends_on(o, name)]
    lacking = [
        other
        for other in usable
        if other not in layout.encoders
        or not layout.encoders[other].has_every_level
        or not held.issuperset(_varying(draft, layout.places([other]), model))
    ]
    # Domains or regressors that are made from the target itself cannot predict it.
    is_outcome = name in relations.outcomes and set(relations.given) <= set(usable)
    if is_outcome and (relations.domains or relations.regressors):
        gain = _with_terms(relations, file, chain.job.table.survey.w)
        # A fit to normal scores holds no domain's mean: its large values must be its own.
        if lacking or model.outcome.curve or not _is_spanned(chain, model, draft, relations, file):
            others = [other for other in lacking if other not in relations.given]
            encoders = {other: Encoder.of(job.table[other]) for other in others}
            shared = name in chain.setup.rules.groups and gain.domain_count <= MOST_DUMMIES
            return replace(
                gain, encoders=encoders, is_of_columns=bool(lacking), domains_as_columns=shared
            )
        return None
    return Gain({other: Encoder.of(job.table[other]) for other in lacking}) if lacking else None


def _fits_better(gained: TargetModel, model: TargetModel) -> bool:
    """By more than chance would, in any of its regressions."""
    outcome = model.outcome
    return any(
        len(outcome.within(node, outcome.answered)) * (old.error**2 - new.error**2)
        > _CLEAR_GAIN * old.error**2
        for node, new, old in zip(outcome.nodes, gained.regressions, model.regressions, strict=True)
    )


def _varying(draft: Draft, columns: np.ndarray, model: TargetModel) -> list[int]:
    """A column that is the same for every donor cannot enter any model."""
    donors = model.outcome.answered
    return [column for column in columns.tolist() if np.ptp(draft.inputs.x[column, donors])]


def _with_terms(relations: Relations, file: CompletedFile, w: Floats) -> Gain:
    count = int(relations.domains(file).max()) + 1 if relations.domains else 0
    if relations.regressors is None:
        return Gain({}, relations, count)
    return Gain({}, relations, count, *standardiser(relations.regressors(file), w))


def _is_spanned(
    chain: Chain, model: TargetModel, draft: Draft, relations: Relations, file: CompletedFile
) -> bool:
    """Whether the model's terms can already fit any mix of the domains and regressors."""
    some = slice(MOST_ROWS)
    table = model.regressions[0].terms.evaluate(draft.inputs.x[:, some])
    counted, probe = np.ones(table.shape[1], bool), np.zeros(table.shape[1])
    for name in relations.given:
        counted &= ~np.isnan(_column(chain, file, name)[some])
    if relations.domains:
        probe = np.cos(relations.domains(file)[some])
    if relations.regressors:
        regressors = relations.regressors(file)[some]
        counted &= regressors.any(axis=1)
        probe = probe + regressors @ (1 / standardiser(regressors, np.ones(len(probe)))[1])
    if not counted.any():
        return False
    table, probe = table[:, counted], probe[counted]
    fitted = least_squares_fit(table, probe) @ table
    return bool(np.abs(fitted - probe).max() < 1e-3)


def _gaining(
    chain: Chain, draft: Draft, file: CompletedFile, name: Hashable, gain: Gain
) -> TargetModel:
    model = chain.models[name]
    inputs = gain.added_to(draft.inputs, chain, file)
    training = chain.training(name, draft, model, inputs)
    added, outcome, regressions = np.arange(len(draft.inputs.x), len(inputs.x)), model.outcome, []
    for node, regression in zip(outcome.nodes, model.regressions, strict=True):
        own = replace(training, donors=outcome.within(node, training.donors), y=outcome.y(node))
        shrunk = [key for key in regression.effects if key not in gain.groups]
        regressions.append(regression.with_columns(added).settled(own, shrunk, gain.groups))
    model = replace(model, regressions=regressions)
    if Part.DOMAINS not in inputs.groups:
        return model
    # A score can carry a domain's mean, but its shape only its own donors can.
    domains = inputs.groups[Part.DOMAINS]
    large = np.bincount(domains.codes[training.donors], minlength=domains.count) >= 2 * NEIGHBOURS
    return replace(model, domain_cells=np.where(large, np.cumsum(large), 0))
