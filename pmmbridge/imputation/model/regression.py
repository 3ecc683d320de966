"""The one model behind every score: terms, plus the groups' effects, linear or logistic.

Its terms and shrinkage are chosen once. Each step of each file only refits it.
"""

from collections.abc import Hashable, Mapping, Sequence
from dataclasses import dataclass, field, replace

import numpy as np

from pmmbridge.algebra import bounded_expit
from pmmbridge.arrays import Floats, Ints
from pmmbridge.imputation.chance import Chance
from pmmbridge.imputation.model.effects import Effects, GroupMeans
from pmmbridge.imputation.model.learned import Learned
from pmmbridge.imputation.model.predictors import Grouping, Inputs
from pmmbridge.imputation.model.shrinkage import ridges
from pmmbridge.learners.auto.fit import Fitter, least_ridge, working_response
from pmmbridge.learners.auto.terms import Bend, Terms, evaluate_bends

_ROUNDS = 3
_FEW_COLUMNS = 5
"""So few slopes say nothing of their own distribution."""
_FREE = {False: 0.01, True: 0.25}
"""The shrinkage of effects that an estimate rests on, in a linear and in a logistic fit."""


@dataclass(frozen=True, eq=False)
class Training:
    """What a regression is fitted to. `y` and the weights hold every row."""

    inputs: Inputs
    donors: Ints
    y: Floats
    w: Floats
    """The design's weights."""
    file_w: Floats
    """This file's bootstrap of them."""
    recipients: Ints


@dataclass(frozen=True, eq=False)
class Regression:
    terms: Terms
    logit: bool
    rates: Mapping[Hashable, Floats] = field(default_factory=dict)
    """Further terms, with a column for each group: its rate of response."""
    learned: Learned | None = None
    """Another learner's score, to which the terms and effects are added."""
    doubted: Terms | None = None
    """With such a learner: the trend, whose fit to its residuals measures its error."""
    rivals: Sequence[Sequence[Bend]] = ()
    """The bends that other rows would have chosen. Files take these and the terms' own in turn."""
    coefficients: Floats = field(default_factory=lambda: np.zeros(1))
    effects: Mapping[Hashable, Effects] = field(default_factory=dict)
    shrinks: bool = False
    ridges: Floats = field(default_factory=lambda: np.zeros(0))
    """For the first of the terms' columns. Those that an estimate adds later have none."""
    noise: float = 1.0
    """The variance of a residual on the score's scale."""
    error: float = np.nan
    """The RMSE to expect on new rows."""

    def table(self, inputs: Inputs) -> Floats:
        rates = [(name, term) for name, terms in self.rates.items() for term in terms]
        table = self.terms.evaluate(inputs.x, spare=len(rates))
        for row, (name, term) in zip(table[len(self.terms) :], rates, strict=True):
            row[:] = term[inputs.group(name).codes]
        return table

    def scores(self, inputs: Inputs) -> Floats:
        """Expected values or, for a logistic fit, log odds."""
        trend = self.coefficients @ self.table(inputs) + self._offset(inputs)
        return trend + self._grouped(self._groups(inputs))

    def with_columns(self, columns: Ints) -> "Regression":
        """With further terms, and still to be settled."""
        terms = replace(self.terms, columns=np.append(self.terms.columns, columns))
        return replace(self, terms=terms, shrinks=False)

    def settled(
        self, to: Training, shrunk: Sequence[Hashable], free: Sequence[Hashable] = ()
    ) -> "Regression":
        """Fitted from nothing, with each grouping's shrinkage found from the data."""
        donors, inputs = to.donors, to.inputs
        z, y, w = self.table(inputs).take(donors, axis=1), to.y[donors], to.w[donors]
        offset = self._offset(inputs)[donors]
        groups = {name: inputs.group(name) for name in [*free, *shrunk]}
        codes = {name: group.codes[donors] for name, group in groups.items()}
        fitter = Fitter(z, y, w, self.logit)
        coefficients = fitter.fit(offset)
        effects: dict[Hashable, Effects] = {}
        # Terms and groupings are fitted in turn. `spent` is each grouping's degrees of freedom.
        grouped, spent = np.zeros(len(y)), dict.fromkeys(codes, 0.0)
        for _ in range(_ROUNDS if codes else 0):
            trend = offset + coefficients @ z
            for name, code in codes.items():
                old = effects.pop(name).values[code] if name in effects else 0.0
                grouped -= old
                count = groups[name].count
                found = self._group_means(code, count, y, w, trend + grouped, old)
                shrinkage = _FREE[self.logit]
                if name not in free:
                    spare = len(y) - len(z) - sum(spent.values()) + spent[name]
                    shrinkage = self._shrinkage(code, count, y, w, trend + grouped, spare)
                spent[name] = 0.0
                if shrinkage < np.inf:
                    effects[name] = Effects(found.means, shrinkage).expected(found)
                    grouped += effects[name].values[code]
                    spent[name] = effects[name].trust(found).sum()
            if not effects:
                break
            coefficients = fitter.fit(offset + grouped, coefficients)

        score = offset + grouped + coefficients @ z
        squares = np.average((y - (bounded_expit(score) if self.logit else score)) ** 2, weights=w)
        left = max(1 - (len(z) + sum(spent.values())) / len(y), 1 / len(y))
        noise = 1.0 if self.logit else squares / left
        fit = replace(
            self, coefficients=coefficients, effects=effects, noise=noise, error=squares**0.5 / left
        )
        return fit._with_ridges(fitter, score, w)

    def drawn(self, to: Training, chance: Chance) -> tuple["Regression", Floats]:
        """One file's fit and every row's score: the effects are drawn, then the terms refitted."""
        if not len(to.donors):
            return self, self.scores(to.inputs)
        if not self.logit:
            # Rows are fetched far faster in order. A split's donors come so, leaf by leaf.
            to = replace(to, donors=np.sort(to.donors))
        donors, inputs = to.donors, to.inputs
        fit, dropped = self._with_bends_of(chance.file)
        table, offset = fit.table(inputs), self._offset(inputs)
        if self.effects:
            groups, trend = self._groups(inputs), offset + fit.coefficients @ table
            if dropped:
                trend += [*dropped.values()] @ evaluate_bends([*dropped], inputs.x)
            fit = replace(fit, effects=self._drawn_effects(to, groups, trend[donors], chance))
            offset = offset + fit._grouped(groups)
        y, w = to.y[donors], to.file_w[donors]
        ridge, centre = self._prior(len(table), chance)
        z = table.take(donors, axis=1)
        fitter = Fitter(z, y, w, self.logit, ridge)
        coefficients = centre + fitter.fit(offset[donors] + centre @ z, fit.coefficients - centre)
        scores = offset + coefficients @ table
        if self.doubted is not None and not chance.is_single:
            # Files take the learner's error with either sign, so a poor one gives a wide interval.
            table = self.doubted.evaluate(inputs.x)
            fitter = Fitter(table.take(donors, axis=1), y, w, self.logit)
            error = fitter.fit(scores[donors], np.zeros(len(table)))
            scores += (-1) ** chance.file * (error @ table)
        return replace(fit, coefficients=coefficients), scores

    def _with_ridges(self, fitter: Fitter, score: Floats, w: Floats) -> "Regression":
        """With the shrinkage that its slopes call for, if it shrinks them."""
        if not self.shrinks or len(self.terms.columns) <= _FEW_COLUMNS:
            return self
        error = self.noise * np.mean(w**2) / w.mean() ** 2
        columns = slice(1, 1 + len(self.terms.columns))
        found = ridges(fitter.information(score), self.coefficients, error, columns)
        return replace(self, ridges=found)

    def _prior(self, count: int, chance: Chance) -> tuple[Floats, Floats]:
        """Each term's ridge, and the slope that it pulls towards, which several files draw."""
        ridge, centre = np.full(count, least_ridge(self.logit)), np.zeros(count)
        shrunk = slice(1, 1 + len(self.ridges))
        ridge[shrunk] += self.ridges
        if len(self.ridges) and not chance.is_single:
            spread = np.sqrt(self.noise * self.ridges) / ridge[shrunk]
            centre[shrunk] = spread * chance.normals(len(self.ridges))
        return ridge, centre

    def _with_bends_of(self, file: int) -> tuple["Regression", dict[Bend, float]]:
        """With this file's bends, of which any new one starts at 0; and the dropped slopes."""
        turn = file % (1 + len(self.rivals))
        if not turn:
            return self, {}
        bends, first, last = self.rivals[turn - 1], 1 + len(self.terms.columns), len(self.terms)
        known = dict(zip(self.terms.bends, self.coefficients[first:last], strict=True))
        slopes = [known.pop(bend, 0.0) for bend in bends]
        start = np.concatenate([self.coefficients[:first], slopes, self.coefficients[last:]])
        return replace(self, terms=replace(self.terms, bends=bends), coefficients=start), known

    def _drawn_effects(
        self, to: Training, groups: Mapping[Hashable, Grouping], trend: Floats, chance: Chance
    ) -> dict[Hashable, Effects]:
        """From their posterior, so that a group's recipients stay as alike as its donors are."""
        effects, y, w = dict(self.effects), to.y[to.donors], to.w[to.donors]
        codes = {name: groups[name].codes[to.donors] for name in effects}
        score = trend + sum(effects[name].values[code] for name, code in codes.items())
        for name, code in codes.items():
            count, old = groups[name].count, effects[name].values[code]
            score = score - old
            found = self._group_means(code, count, y, w, score, old)
            variances = effects[name].variances(found, self.noise)
            if effects[name].shrinkage == _FREE[self.logit]:
                variances *= found.evidence > 0
            errors = np.sqrt(variances) * chance.normals(count)
            if chance.is_single:
                errors = _without_shift(errors, variances, groups[name].codes, to)
            effects[name] = replace(
                effects[name], values=effects[name].expected(found).values + errors
            )
            score = score + effects[name].values[code]
        return effects

    def _group_means(
        self, codes: Ints, count: int, y: Floats, w: Floats, others: Floats, own: Floats | float
    ) -> GroupMeans:
        residuals, information = working_response(y, others + own, self.logit)
        return GroupMeans.of(codes, count, residuals + own, w, information)

    def _shrinkage(
        self, codes: Ints, count: int, y: Floats, w: Floats, others: Floats, spare: float
    ) -> float:
        found = self._group_means(codes, count, y, w, others, 0.0)
        if self.logit:
            variance = found.variance(1.0, includes_groups=False)
            return 1 / min(variance, 3) if variance else np.inf
        total = np.average((y - others) ** 2, weights=w) * len(y) / max(spare, 1)
        variance = found.variance(total)
        return max(total / variance - 1, 2 * _FREE[False]) if variance else np.inf

    def _groups(self, inputs: Inputs) -> dict[Hashable, Grouping]:
        return {name: inputs.group(name) for name in self.effects}

    def _grouped(self, groups: Mapping[Hashable, Grouping]) -> Floats | float:
        return sum(self.effects[name].values[group.codes] for name, group in groups.items())

    def _offset(self, inputs: Inputs) -> Floats:
        return np.zeros(inputs.x.shape[1]) if self.learned is None else self.learned.offset(inputs)


def _without_shift(errors: Floats, variances: Floats, codes: Ints, to: Training) -> Floats:
    """The errors, given that they move the recipients' mean no more than the donors'."""
    recipients, donors = (
        np.bincount(codes[rows], to.w[rows], len(errors)) / (to.w[rows].sum() or 1)
        for rows in (to.recipients, to.donors)
    )
    contrast = recipients - donors
    return errors - variances * contrast * (contrast @ errors) / (variances @ contrast**2 or 1)
