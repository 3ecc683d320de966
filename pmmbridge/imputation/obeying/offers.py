"""Values that are offered to gaps ahead of their own steps: kept, from a block, or prorated."""

from collections.abc import Callable, Hashable, Mapping, Sequence
from dataclasses import dataclass, field

import numpy as np

from pmmbridge.arrays import Bools, Floats, Ints
from pmmbridge.imputation.completed import Fill, How
from pmmbridge.imputation.methods import Gaps
from pmmbridge.imputation.model.choice import TargetModel
from pmmbridge.imputation.obeying.joint import Matcher, patterns
from pmmbridge.imputation.setup import Setup
from pmmbridge.job.job import Job, Kept
from pmmbridge.matching.pools import Options
from pmmbridge.rules.edits import Sum
from pmmbridge.rules.prospects import Prospects

_SIZES = 10, 160
"""Of a pool, and of the next one if no donor in it is possible."""
_MOST_PATTERNS = 12
"""Of gaps in a sum. Any further ones share one model, and donors who have every part."""
_MOST_USES = 20
"""Of each such donor, on average. With fewer donors, every pattern has its own model after all."""
Gifts = Callable[[Ints, Ints], Mapping[Hashable, Floats]]
"""What some recipients, by their places, would get from donors."""


@dataclass(eq=False)
class Offers:
    """Those of one sweep."""

    job: Job
    setup: Setup
    models: Mapping[Hashable, TargetModel]
    prospects: Prospects
    seen: Mapping[Hashable, list[tuple[Ints, Options]]]
    _made: dict[Hashable, Fill] = field(default_factory=dict)

    def to(self, name: Hashable, gaps: Gaps) -> Fill:
        """For each recipient; NaN where there is none."""
        for total in self.setup.rules.sums:
            if name in total.parts:
                self._prorate(total, name, gaps)
        for block in self.setup.blocks:
            if name in block:
                self._share_donor(block, name, gaps)
        if name not in self._made:
            return Fill.blank(gaps.rows)
        return self._made[name][gaps.rows]

    def keep(self, name: Hashable, kept: Kept) -> None:
        """Those that are still possible are put in at once, so that other gaps allow for them."""
        fill = Fill(*kept, how=np.full(len(kept.rows), How.KEPT))
        if groups := self.setup.rules.groups.get(name):
            values = np.full(len(self.job.table), np.nan)
            values[fill.rows] = fill.values
            fill = fill[~groups.disagreeing(values)[fill.rows]]
        self._make(name, fill[self.prospects.settle(name, fill.rows, fill.values)])

    def _make(self, name: Hashable, fill: Fill) -> None:
        if name not in self._made:
            self._made[name] = Fill.blank(np.arange(len(self.job.table)))
        self._made[name].put(fill.rows, fill)

    def _prorate(self, total: Sum, name: Hashable, gaps: Gaps) -> None:
        rules, prospects = self.setup.rules, self.prospects
        rows = gaps.rows[self._wants(name, gaps.rows) & ~rules.sums[total][gaps.rows]]
        if total.total is not None:
            rows = rows[~prospects.is_open(total.total, rows)]
        rows = rows[rules.questionnaire.applies(total).holds(prospects.box.part(rows))]
        are_open = {part: prospects.is_open(part, rows) for part in total.parts}
        whole = prospects.range(total.total, rows)[0] if total.total is not None else 0.0
        given = sum(np.where(are_open[p], 0, prospects.range(p, rows)[0]) for p in total.parts)
        rests = np.asarray(whole + total.constant - given)
        has_rest = rests > total.rounding + rules.columns.grid(name).negligible
        shared = {part: own & has_rest for part, own in are_open.items()}
        found = sorted(patterns(shared), key=lambda pattern: -len(pattern[1]))
        if rare := [places for _, places in found[_MOST_PATTERNS:]]:
            places = np.concatenate(rare)
            table = np.array([are_open[part][places] for part in total.parts])
            sizes = (rests + given)[places]
            self._share_out(total, total.parts, table, rows[places], rests[places], sizes, gaps)
        for parts, places in found:
            if len(places := places[self._wants(name, rows[places])]):
                table, own = np.ones((len(parts), len(places)), bool), rests[places]
                self._share_out(total, parts, table, rows[places], own, own, gaps)

    def _share_out(
        self,
        total: Sum,
        parts: Sequence[Hashable],
        are_open: Bools,
        rows: Ints,
        rests: Floats,
        sizes: Floats,
        gaps: Gaps,
    ) -> None:
        """From donors of all these `parts`, whose sums in these rows are `sizes`."""
        amounts = [self.job.answers(part) for part in parts]
        matcher = self._matcher(total.parts, gaps)
        has_shares = np.any([amount > 0 for amount in amounts], axis=0)
        donors = matcher.sample(np.flatnonzero(self._donates(parts) & has_shares), len(rows))
        is_mixed = not are_open.all()
        if len(donors) <= is_mixed * len(rows) / _MOST_USES:
            return

        def given(places: Ints, chosen: Ints) -> Floats:
            pairs = zip(amounts, are_open[:, places], strict=True)
            return np.nan_to_num([amount[chosen] * is_open for amount, is_open in pairs])

        def gifts(places: Ints, chosen: Ints) -> dict[Hashable, Floats]:
            own, left, found = given(places, chosen), rests[places], {}
            for place, part in enumerate(parts):
                # Each part is rounded from what the others have left, so the last closes the sum.
                share = own[place] / np.maximum(own[place:].sum(axis=0), 1e-300)
                is_open = are_open[place, places]
                least = left * (is_open & ~are_open[place + 1 :, places].any(axis=0))
                values = self.setup.rules.columns.grid(part).nearest(left * share, least, left)
                found[part], left = np.where(is_open, values, np.nan), (left - values).clip(0)
            return found

        own = np.nan_to_num([amount[donors] for amount in amounts])
        size, hidden = np.log(np.append(own.sum(axis=0), sizes)), [*parts, total.total]
        further, y = np.array([size, np.abs(size - np.median(size))]), own / own.sum(axis=0)
        scores = matcher.scores(np.append(donors, rows), y, self._columns(hidden), further)
        # Donors not matched on the remainder count by their own, which keeps totals unbiased.
        weigh = (lambda places, chosen: given(places, chosen).sum(axis=0)) if is_mixed else None
        self._draw(matcher, donors, rows, scores[:, 1 - len(parts) :], gifts, How.PRORATED, weigh)

    def _share_donor(self, block: Sequence[Hashable], name: Hashable, gaps: Gaps) -> None:
        rows, setup = gaps.rows[self._wants(name, gaps.rows)], self.setup
        later = setup.schedule.order[setup.schedule.order.index(name) :]
        are_open = {
            other: self.job.open_gaps(other)[rows] & self._wants(other, rows)
            for other in block
            if other in later
        }
        for names, places in patterns(are_open):
            matcher = self._matcher(block, gaps)
            donors = matcher.sample(np.flatnonzero(self._donates(names)), len(places))
            donors = donors[~np.isnan(self.job.answers(name)[donors])]
            if not len(donors):
                continue

            def gifts(_: Ints, chosen: Ints, names: list = names) -> dict[Hashable, Floats]:
                return {other: self.job.answers(other)[chosen] for other in names}

            y = gaps.training.inputs.x[setup.layout.places(names)].take(donors, axis=1)
            unknown = [other for each in names for other in [each, *setup.schedule.withheld[each]]]
            scores = matcher.scores(
                np.append(donors, rows[places]), y, self._columns(unknown), None
            )
            self._draw(matcher, donors, rows[places], scores, gifts, How.DONATED)

    def _draw(
        self,
        matcher: Matcher,
        donors: Ints,
        rows: Ints,
        scores: Floats,
        gifts: Gifts,
        how: How,
        weigh: Callable[[Ints, Ints], Floats] | None = None,
    ) -> None:
        places = np.arange(len(rows))
        for size in _SIZES:
            own = np.vstack([scores[: len(donors)], scores[len(donors) + places]])
            near = matcher.nearest(donors, rows[places], own, size)
            chances = matcher.w[near] * (self.job.classes[near] == self.job.classes[rows[places]])
            chances *= weigh(places, near) if weigh else 1
            for name, values in gifts(places, near).items():
                low, high = self.prospects.range(name, rows[places])
                error = self.setup.rules.columns.grid(name).error * 1e3
                chances *= ~((values < low - error) | (values > high + error))
            found = chances.any(axis=0)
            options = Options(near[:, found], chances[:, found] / chances[:, found].sum(axis=0))
            chosen, served = options.draw(matcher.rng.random(found.sum())), rows[places[found]]
            for name, values in gifts(places[found], chosen).items():
                own = ~np.isnan(values)
                self._make(name, Fill(served, values, chosen, how=np.full(len(served), how))[own])
                if name in self.seen:
                    pools = Options(options.donors[:, own], options.chances[:, own])
                    self.seen[name].append((served[own], pools))
            if not len(places := places[~found]):
                return

    def _wants(self, name: Hashable, rows: Ints) -> Bools:
        is_open = self.prospects.is_open(name, rows)
        return is_open & np.isnan(self._made[name].values[rows]) if name in self._made else is_open

    def _donates(self, names: Sequence[Hashable]) -> Bools:
        barred = [
            self.job.open_gaps(name) | self.setup.rules.barred.get(name, False) for name in names
        ]
        return ~np.any(barred, axis=0) & (self.job.table.survey.w > 0)

    def _matcher(self, names: Sequence[Hashable], gaps: Gaps) -> Matcher:
        models, to = [self.models[name] for name in names if name in self.models], gaps.training
        return Matcher(to.inputs, models, to.file_w, self.job.classes, gaps.chance.rng)

    def _columns(self, names: Sequence[Hashable]) -> set[int]:
        layout = self.setup.layout
        return set(layout.places([name for name in names if name in layout.columns]).tolist())
