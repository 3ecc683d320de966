"""The methods of `impute`: each turns a step into its recipients' values."""

from collections.abc import Callable
from dataclasses import dataclass, replace

import numpy as np

from pmmbridge.algebra import bounded_expit
from pmmbridge.arrays import Floats, Ints, block_slices
from pmmbridge.imputation.chance import Chance
from pmmbridge.imputation.completed import LEAST_CHANCE
from pmmbridge.imputation.model.regression import Training
from pmmbridge.imputation.obeying.possible import Possible, PossiblePools
from pmmbridge.imputation.step import Step
from pmmbridge.matching.balance import balance, spread_evenly
from pmmbridge.matching.pools import Options

BLOCK = 2_048
"""Recipients are served this many at a time, so that their pools stay in the cache."""
_RECIPIENTS_FOR_EACH_SUM = 4
_MOST_BALANCED_COLUMNS = 40
_MEAN_FIRST = 6.0
_FEWEST_TO_BALANCE = 20
"""Fewer recipients would all be given the commonest values."""


@dataclass(frozen=True, eq=False)
class Gaps:
    """One variable's gaps in one step."""

    training: Training
    rows: Ints
    """The recipients to serve."""
    values: Floats
    """The variable as it was given."""
    uniforms: Floats
    """One for each recipient."""
    chance: Chance
    is_last: bool
    possible: Possible | None = None
    seen: list[tuple[Ints, Options]] | None = None
    """If it is a list, it gets each block's recipients and their options."""


Drawn = tuple[Floats, Ints | None]
"""The recipients' values, and their donors if they have any."""


def pmm(step: Step, gaps: Gaps) -> Drawn:
    """Draw each recipient's donor from its options. A single file's draws are balanced too."""
    rows, rng, uniforms = gaps.rows, gaps.chance.rng, gaps.uniforms
    balanced = gaps.chance.is_single and gaps.is_last and len(rows) >= _FEWEST_TO_BALANCE
    if gaps.chance.is_single:
        uniforms = spread_evenly(step.summary[rows], uniforms[0])
    if balanced:
        measures, columns = _sums_to_balance(step, gaps)
        miss = np.zeros((measures.shape[1], len(columns)))
    donors, pools = np.empty(len(rows), int), PossiblePools(step, gaps.values)
    for block in block_slices(len(rows), BLOCK):
        options = step.options(step.places[rows[block]], rng.random(len(rows[block])))
        if gaps.possible is not None:
            options = pools.options(options, rows[block], gaps.possible[block], rng)
        if gaps.seen is not None:
            gaps.seen.append((rows[block], options))
        donors[block] = options.draw(uniforms[block])
        if balanced:
            donors[block], miss = balance(
                options, donors[block], measures, columns[:, block], miss, rng
            )
    return gaps.values[donors], donors


def hotdeck(step: Step, gaps: Gaps) -> Drawn:
    """Draw inside classes of equal weight on the score, by the odds of not responding."""
    training, response = gaps.training, step.model.response
    assert response is not None
    asked = np.append(training.donors, training.recipients)
    responded = np.zeros(len(step.w))
    responded[training.donors] = 1
    everyone = replace(training, donors=asked[step.w[asked] > 0], y=responded)
    chance = bounded_expit(response.drawn(everyone, gaps.chance)[1]).clip(LEAST_CHANCE, 1 - 1e-6)

    shares = np.linspace(0, 1, max(10, round(len(training.donors) ** 0.5)) + 1)[1:-1]
    classes = np.empty(step.places.scores.shape)
    for row, scores in zip(classes, step.places.scores.round(9), strict=True):
        cuts = np.quantile(scores[asked], shares, weights=step.w[asked], method="inverted_cdf")
        row[:] = np.searchsorted(cuts, scores)
    places = replace(step.places, scores=classes)
    return pmm(replace(step, w=step.w * (1 / chance - 1), places=places, by_class=True), gaps)


def residual(step: Step, gaps: Gaps) -> Drawn:
    """The prediction, plus a respondent's centred residual that is drawn by weight."""
    residuals, w = (gaps.values - step.summary)[step.donors], step.w[step.donors]
    order, uniforms = np.argsort(residuals, kind="stable"), gaps.uniforms
    if gaps.chance.is_single:
        uniforms = spread_evenly(step.summary[gaps.rows], uniforms[0])
    running = np.cumsum(w[order])
    drawn = order[np.searchsorted(running[:-1], uniforms * running[-1], "right")]
    values = step.summary[gaps.rows] + residuals[drawn] - np.average(residuals, weights=w)
    return values, step.donors[drawn]


def regression(step: Step, gaps: Gaps) -> Drawn:
    """The prediction itself. The files behind its standard error need their residuals."""
    return (step.summary[gaps.rows], None) if gaps.chance.is_single else residual(step, gaps)


DRAWS: dict[str, Callable[[Step, Gaps], Drawn]] = {
    method.__name__: method for method in (pmm, regression, residual, hotdeck)
}


def _sums_to_balance(step: Step, gaps: Gaps) -> tuple[Floats, Floats]:
    """Functions of the value, and the recipients' weighted columns: the mean, then the slopes."""
    outcome, rows = step.model.outcome, gaps.rows
    measures = [outcome.leaves == leaf for leaf in range(outcome.leaf_count)] * (
        outcome.leaf_count > 1
    )
    if not measures or outcome.nodes[-1].middle is None:
        measures += [outcome.amounts(outcome.numbers), np.abs(outcome.numbers)]
    table = np.array(measures, float)
    table /= table.take(np.sort(step.donors), axis=1).std(axis=1, keepdims=True) + 0.05

    first = step.model.regressions[0] if outcome.nodes else None
    places = np.empty(0, int) if first is None else first.terms.columns
    if first is not None:
        strength = np.abs(first.coefficients[1 : 1 + len(places)])
        room = min(len(rows) // (_RECIPIENTS_FOR_EACH_SUM * len(table)), _MOST_BALANCED_COLUMNS)
        places = places[np.argsort(-strength, kind="stable")[:room]]
    x = gaps.training.inputs.x[places].take(rows, axis=1).clip(-4, 4)
    return table.T.copy(), np.vstack([np.full(len(rows), _MEAN_FIRST), x]) * step.w[rows]
