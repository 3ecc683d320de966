"""Choosing a target's model: its splits, and the terms and groups of each regression."""

from collections.abc import Hashable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import partial

import numpy as np

from pmmbridge.arrays import Bools, Floats, Ints
from pmmbridge.data.variables import Kind, Variable
from pmmbridge.errors import PmmError, argument
from pmmbridge.imputation.model.effects import Rates, telling_repeats
from pmmbridge.imputation.model.learned import Learned
from pmmbridge.imputation.model.outcome import Node, Outcome, as_normal_scores, as_number, split_up
from pmmbridge.imputation.model.predictors import Inputs
from pmmbridge.imputation.model.regression import Regression, Training
from pmmbridge.imputation.model.spread import Bands, choose_bands
from pmmbridge.imputation.settings import Method, Settings
from pmmbridge.learners.auto import Auto
from pmmbridge.learners.auto.fit import working_response
from pmmbridge.learners.auto.search import MOST_ROWS, choose_bends, choose_columns, has_room
from pmmbridge.learners.auto.terms import Terms
from pmmbridge.learners.linear import Linear
from pmmbridge.parallel import in_threads
from pmmbridge.pipeline import Scoring
from pmmbridge.tuning.protocol import Learner

_CLEARLY = 0.03


@dataclass(frozen=True, eq=False)
class Offer:
    """What one variable's model may use."""

    columns: Ints
    """All of these, if there is room."""
    optional: Ints
    """Of these, only those that earn a place."""
    groups: Sequence[Hashable]


@dataclass(frozen=True, eq=False)
class TargetModel:
    outcome: Outcome
    regressions: Sequence[Regression]
    """One for each of the outcome's nodes."""
    bands: Bands | None = None
    response: Regression | None = None
    """Of whether a row answered."""
    domain_cells: Ints = field(default_factory=lambda: np.zeros(0, int))
    """For each of an estimate's domains, the cell of its donors."""


def choose_model(
    variable: Variable, asked: Bools, w: Floats, inputs: Inputs, offer: Offer, settings: Settings
) -> TargetModel:
    responded = asked & ~variable.missing & (w > 0)
    outcome = _outcome(variable, np.flatnonzero(responded), inputs, offer, settings)
    recipients, counted = np.flatnonzero(asked & variable.missing), asked & (w > 0)
    rates = {name: Rates.of(inputs.groups[name], responded, counted) for name in offer.groups}
    known_rates = {name: found for name, found in rates.items() if found is not None}

    def fitted(outcome: Outcome, node: Node) -> Regression:
        donors, y = np.sort(outcome.within(node, outcome.answered)), outcome.y(node)
        training = Training(inputs, donors, y, w, w, recipients)
        logit = node.middle is not None or bool(np.isin(y[donors], (0, 1)).all())
        learner = settings.learner if settings.traits.models_outcome else Linear()
        keeps_all = isinstance(learner, Linear) and not logit
        blank = Regression(Terms(offer.columns), logit, _rate_terms(known_rates, training, offer))
        blank = replace(blank, shrinks=isinstance(learner, Auto))
        return _chosen(blank, training, offer, learner, settings.seed, keeps_all, outcome.unit)

    # Any other learner shares out the cores itself, as it is tuned.
    is_shared = isinstance(settings.learner, Auto | Linear) and not inputs.are_light
    each = in_threads if is_shared else map
    regressions, bands = list(each(partial(fitted, outcome), outcome.nodes)), None
    has_pools = settings.traits.is_chained and settings.donors > 1
    if has_pools and outcome.is_amount and not (variable.is_categorical or regressions[-1].logit):
        donors = np.sort(outcome.within(outcome.nodes[-1], outcome.answered))
        # A few huge answers make a fit to the amounts mostly noise, unless it explains them.
        if isinstance(settings.learner, Auto) and (normal := as_normal_scores(outcome)):
            rival = fitted(normal, normal.nodes[-1])
            if not _explains_as_well(regressions[-1], outcome, rival, normal, inputs, donors):
                outcome, regressions[-1] = normal, rival
        offered, scores = np.append(offer.columns, offer.optional), regressions[-1].scores(inputs)
        bands = choose_bands(inputs.x, offered, donors, outcome.numbers, scores)

    response = None
    if settings.traits.models_response:
        training = Training(inputs, np.flatnonzero(counted), responded * 1.0, w, w, recipients)
        response = _response(training, offer, regressions, known_rates, settings)
    return TargetModel(outcome, regressions, bands, response)


def _outcome(
    variable: Variable, rows: Ints, inputs: Inputs, offer: Offer, settings: Settings
) -> Outcome:
    if settings.traits.computes_values:
        if variable.kind is not Kind.NUMBER:
            raise PmmError(
                f"{variable.name!r} holds {variable.kind.value}, and "
                f"{argument('method', settings.method)} computes new numbers. Use "
                f"{argument('method', 'pmm')} or 'hotdeck', which donate real values.",
                variable.name,
            )
        return as_number(variable, rows, centred=False)
    if settings.draws_nothing and (not variable.is_categorical or len(variable.levels) == 2):
        return as_number(variable, rows)
    piles = isinstance(settings.learner, Auto) and settings.traits.is_chained
    return split_up(variable, rows, inputs.x, np.append(offer.columns, offer.optional), piles)


def _explains_as_well(
    one: Regression, its: Outcome, rival: Regression, rivals: Outcome, inputs: Inputs, donors: Ints
) -> bool:
    """Whether it leaves less of its own scale's variance, and not by fitting a few answers."""
    some, left, ranking = donors[:MOST_ROWS], [], []
    for regression, outcome in ((one, its), (rival, rivals)):
        ranks = np.argsort(np.argsort([regression.scores(inputs)[some], outcome.numbers[some]]))
        left.append(regression.error / outcome.numbers[donors].std())
        ranking.append(np.corrcoef(*ranks)[0, 1])
    return left[0] < left[1] and ranking[0] > ranking[1] - _CLEARLY


def _response(
    training: Training,
    offer: Offer,
    outcomes: Sequence[Regression],
    rates: Mapping[Hashable, Rates],
    settings: Settings,
) -> Regression:
    learner, y = settings.propensity, training.y[training.donors]
    keeps_all = isinstance(learner, Linear)
    if learner is None:
        # Choosing on response alone would drop a weak cause of it that bears strongly on y.
        learner, keeps_all = Linear(), True
        if not has_room(len(offer.columns) // 2, y, logit=True):
            telling = np.array(sorted(set().union(*(_trend(r).used for r in outcomes))), int)
            if not has_room(len(telling), y, logit=True):
                telling = telling[:0]
            others = np.setdiff1d(np.append(offer.columns, offer.optional), telling)
            offer = replace(offer, columns=telling, optional=others)
    terms = {name: found.terms(extrapolated=False) for name, found in rates.items()}
    blank = Regression(Terms(offer.columns), True, terms)
    return _chosen(blank, training, offer, learner, settings.seed, keeps_all, 1.0)


def _rate_terms(
    rates: Mapping[Hashable, Rates], to: Training, offer: Offer
) -> dict[Hashable, Floats]:
    some, terms = to.donors[:MOST_ROWS], {}
    for name, found in rates.items():
        terms[name] = found.terms(extrapolated=False)
        if (found.rates[to.inputs.group(name).codes[to.recipients]] >= found.lowest).all():
            continue
        y, codes = to.y[some], to.inputs.group(name).codes[some]
        columns = offer.columns if has_room(len(offer.columns), y, False) else offer.columns[:0]
        x = np.vstack([to.inputs.x[columns].take(some, axis=1), found.terms(True)[:, codes]])
        chosen = choose_columns(x, y, np.arange(len(x) - 1), np.array([len(x) - 1]))
        terms[name] = found.terms(extrapolated=len(chosen) == len(x))
    return terms


def _trend(regression: Regression) -> Terms:
    return regression.doubted or regression.terms


def _chosen(
    blank: Regression,
    training: Training,
    offer: Offer,
    learner: Learner,
    seed: int,
    keeps_all: bool,
    unit: float,
) -> Regression:
    inputs, donors, logit = training.inputs, training.donors, blank.logit
    some, offered = donors[:MOST_ROWS], np.append(offer.columns, offer.optional)
    x, y = inputs.x.take(some, axis=1), training.y[some]
    varies = np.ptp(x, axis=1) > 0
    sure = offer.columns[varies[offer.columns] | (len(donors) > MOST_ROWS)]
    if not (keeps_all or has_room(len(sure), training.y[donors], logit)):
        sure = sure[:0]
    varies[sure] = False
    trend = Terms(choose_columns(x, y, sure, offered[varies[offered]]))

    if not isinstance(learner, Auto | Linear):
        scoring = Scoring(replace(learner, probability=logit), seed)
        learned = Learned.train(
            scoring, inputs, offered, donors, training.y, training.w, 1.0 if logit else unit
        )
        added = replace(blank, terms=Terms(sure[:0]), learned=learned, doubted=trend)
        return added.settled(training, offer.groups)

    regression = replace(blank, terms=trend).settled(training, offer.groups)
    if isinstance(learner, Linear):
        return regression
    score = regression.scores(inputs)[some]
    residuals, information = working_response(y, score, logit)
    own = regression.coefficients[: len(trend)] @ trend.evaluate(x)
    terms, *rivals = choose_bends(x, own + residuals, information, trend, offered)
    if terms.bends:
        regression = replace(blank, terms=terms).settled(training, offer.groups)
        residuals, information = working_response(y, regression.scores(inputs)[some], logit)
    if repeats := telling_repeats(x, offered, residuals, information):
        regression = regression.settled(training, [*offer.groups, *repeats])
    return replace(regression, rivals=[rival.bends for rival in rivals])


def used_columns(model: TargetModel, method: Method) -> set[int]:
    regressions = [*model.regressions] if method.models_outcome else []
    used: set[int] = set() if model.bands is None else set(model.bands.columns.tolist())
    for regression in regressions + ([model.response] if model.response else []):
        learned = regression.learned
        used |= (
            set(learned.columns[learned.fit.used].tolist()) if learned else regression.terms.used
        )
    return used
