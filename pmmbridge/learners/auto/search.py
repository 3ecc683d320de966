"""Choosing a regression's terms: first its columns, then the bends that the data pay for.

The search is unweighted, which gives it the most power. Every fit that uses its terms is weighted.
"""

from copy import copy
from dataclasses import replace

import numpy as np

from pmmbridge.arrays import Floats, Ints
from pmmbridge.learners.auto.selection import Selection, still_paying
from pmmbridge.learners.auto.terms import Bend, BendFactor, Terms, evaluate_bends, make_factors

MOST_ROWS = 20_000
"""More rows than this would choose the same terms."""
MOST_TERMS = 60
_ROWS_FOR_EACH_COLUMN = 4
_KNOTS = np.array([0.05, 0.15, 0.3, 0.5, 0.7, 0.85, 0.95])
_MOST_CURVED, _MOST_PARTNERS, _SHORTLIST = 16, 1_200, 30
_ROUNDS, _HIGHEST_DEGREE, _RIVALS = 5, 4, 4
_ABS_VARIANCE = 0.36
"""That of |z| for a standard normal z."""


def has_room(columns: int, y: Floats, logit: bool) -> bool:
    """Whether the rows can carry every column. For a yes or no, the rarer answer counts."""
    rows = min(y.sum(), len(y) - y.sum()) if logit else len(y)
    return columns <= 1 or columns * _ROWS_FOR_EACH_COLUMN <= rows


def choose_columns(x: Floats, y: Floats, sure: Ints, offered: Ints) -> Ints:
    """The `sure` columns, and those `offered` that earn a place."""
    if not len(offered):
        return sure
    x, y = x[:, :MOST_ROWS], y[:MOST_ROWS]
    selection = Selection(Terms(sure).evaluate(x), y)
    taken = selection.add(x[offered], selection.price(len(offered)), MOST_TERMS)
    return np.append(sure, offered[taken])


def choose_bends(
    x: Floats, y: Floats, w: Floats | None, terms: Terms, offered: Ints
) -> list[Terms]:
    """`terms`, with hinges, steps, powers and products of the `offered` columns.

    If any are taken, there follow the choices that parts of the rows would have made, which show
    how unsure this one is. `w` makes `y` the working response of a logistic fit.
    """
    x, y, w = x[:, :MOST_ROWS], y[:MOST_ROWS], None if w is None else w[:MOST_ROWS]
    selection = Selection(terms.evaluate(x), y, w)
    straight, x = copy(selection), x.astype(np.float32)
    prices, taken = _search(x, selection, y, w, offered)
    if not taken:
        return [terms]
    # With the straight part taken out once, each further choice is a small problem.
    bends, price = list(prices), np.array(list(prices.values()))
    table, left = straight.unexplained(evaluate_bends(bends, x)), straight.residuals
    places = np.array([bends.index(bend) for bend in taken])
    choices = [places[still_paying(table[places], left, price[places])]]
    for part in range(_RIVALS):
        rows = np.flatnonzero(np.arange(len(y)) % _RIVALS != part)
        some = table.take(rows, axis=1)
        places = Selection(np.empty((0, len(rows))), left[rows]).add(some, price, MOST_TERMS)
        choices.append(places[still_paying(some[places], left[rows], price[places])])
    return [replace(terms, bends=[bends[place] for place in choice]) for choice in choices]


def _search(
    x: Floats, selection: Selection, y: Floats, w: Floats | None, offered: Ints
) -> tuple[dict[Bend, float], list[Bend]]:
    """Every bend that was offered, with its price, and those that were taken.

    Each round offers a step in each column, and the products that promise most, of which a bend
    that is already taken may be one side.
    """
    lines = _lines(x, offered, selection.residuals)
    if not lines:
        return {}, []
    values = evaluate_bends([(line,) for line in lines], x)
    curved = _most_curved(lines, values, y, selection.residuals)
    singles, halves = _shapes(x, curved)
    partners: list[Bend] = [*((line,) for line in lines), *halves]
    values, single_values = (
        np.vstack([values, evaluate_bends(halves, x)]),
        evaluate_bends(singles, x),
    )

    prices = dict.fromkeys(singles, selection.price(len(singles)))
    taken: list[Bend] = []
    for _ in range(_ROUNDS):
        steps = _steps(x, curved, selection.residuals * (1 if w is None else np.sqrt(w)))
        promise = selection.promise(np.vstack([values, evaluate_bends(taken, x)]), values)
        products = _products(promise, partners + taken, partners)
        prices = (
            dict.fromkeys(steps, selection.price(len(curved) * len(y) // 10))
            | dict.fromkeys(products, selection.price(promise.size // 2))
            | prices
        )
        offers = [*singles, *steps, *products]
        table = np.vstack([single_values, evaluate_bends(offers[len(singles) :], x)])
        price = np.array([prices[offer] for offer in offers])
        places = selection.add(table, price, MOST_TERMS - len(taken))
        if not len(places):
            break
        taken += [offers[place] for place in places]
    return prices, taken


def _lines(x: Floats, columns: Ints, residuals: Floats) -> list[BendFactor]:
    """The columns that may enter a product. A polynomial is not trusted far outside the data."""
    if len(columns) > _MOST_PARTNERS:
        # A column in a product spreads the residuals, which says which to try.
        spreading = x[columns] ** 2 @ (residuals**2 - np.mean(residuals**2))
        columns = columns[np.argsort(-spreading, kind="stable")[:_MOST_PARTNERS]]
    table = x[columns]
    return make_factors(x, [*zip(columns, table.min(1) - 1, table.max(1) + 1, strict=True)])


def _most_curved(
    lines: list[BendFactor], values: Floats, y: Floats, residuals: Floats
) -> list[BendFactor]:
    """The columns with more than two values that bear most on y, straight or bent."""
    inner = (values > values.min(axis=1)[:, None]) & (values < values.max(axis=1)[:, None])
    strength = (values @ (y - y.mean())) ** 2 + (np.abs(values) @ residuals) ** 2 / _ABS_VARIANCE
    ranked = np.argsort(-strength, kind="stable")
    return [lines[place] for place in ranked[inner.any(axis=1)[ranked]][:_MOST_CURVED]]


def _shapes(x: Floats, curved: list[BendFactor]) -> tuple[list[Bend], list[Bend]]:
    """Each column's powers and hinges, and the few of them that are offered as partners."""
    bounds, halves = [], []
    for line in curved:
        knots = np.sort(x[line.column])[(_KNOTS * x.shape[1]).astype(int)].tolist()
        bounds += [(line.column, knot, line.high) for knot in dict.fromkeys(knots)]
        halves += [(line.column, knots[3], line.high), (line.column, line.low, knots[3])]
    powers = [(line,) * degree for line in curved for degree in range(2, _HIGHEST_DEGREE + 1)]
    hinges, partners = ([(f,) for f in make_factors(x, some)] for some in (bounds, halves))
    return [*powers, *hinges], [*partners]


def _steps(x: Floats, curved: list[BendFactor], residuals: Floats) -> list[Bend]:
    """For each column, a step at the place that parts the residuals best."""
    if not curved:
        return []
    table, count = x[[line.column for line in curved]], len(residuals)
    order = np.argsort(table, axis=1)
    table = np.take_along_axis(table, order, axis=1)
    below = np.arange(1, count)
    gains = np.cumsum(residuals[order[:, :-1]], axis=1) ** 2 / (below * (count - below))
    places = (gains * (table[:, 1:] > table[:, :-1])).argmax(axis=1)
    bounds = [
        (line.column, row[place], row[place + 1])
        for line, row, place in zip(curved, table, places, strict=True)
    ]
    return [(factor,) for factor in make_factors(x, bounds)]


def _products(promise: Floats, first: list[Bend], second: list[Bend]) -> list[Bend]:
    count = min(2 * _SHORTLIST, promise.size)
    best = np.sort(np.argpartition(-promise, count - 1, axis=None)[:count])
    pairs = zip(*np.unravel_index(best, promise.shape), strict=True)
    products = dict.fromkeys(tuple(sorted(first[i] + second[j])) for i, j in pairs)
    return [product for product in products if len(product) <= _HIGHEST_DEGREE]
