"""How an estimate moves if the nonrespondents differ from what their predictors suggest."""

from dataclasses import replace
from functools import cached_property
from numbers import Real

import numpy as np
import pandas as pd

from pmmbridge.arrays import Floats, Ints
from pmmbridge.columns import as_list, find_column
from pmmbridge.data.variables import Variable
from pmmbridge.errors import PmmError
from pmmbridge.evidence.explanation import target_named
from pmmbridge.imputation.completed import (
    CompletedFile,
    EstimateFiles,
    Fill,
    FilledColumns,
    Relations,
)
from pmmbridge.imputation.obeying.deriving import derive
from pmmbridge.imputation.run import Run
from pmmbridge.inference.analysis import Analysis
from pmmbridge.rules.prospects import Limits, Prospects

_USUAL_SHIFTS = np.array([-1, -0.5, 0, 0.5, 1])
"""In log odds, or in about half a standard deviation."""
_LONGEST_ODDS = 50


def shifted_estimates(
    run: Run,
    variable: object,
    shift: object = None,
    by: object = None,
    where: str | None = None,
    of: object = None,
) -> pd.DataFrame:
    target = run.job.table[target_named(run.job, variable)]
    if not is_shiftable(target):
        raise PmmError(
            f"{target.name!r} holds {target.kind.value}, and a shift needs an amount or a "
            "yes-or-no answer.",
            target.name,
        )
    outcome = target if of is None else run.job.table[find_column(run.job.table.frame, of)]
    if outcome is not target and target.name not in run.job.sources(outcome.name):
        raise PmmError(f"{outcome.name!r} is not derived from {target.name!r}.", outcome.name)
    shifted, tables = _Shifted(run, target), []
    for amount in _shifts(shift, target, shifted.is_binary):
        shifted.shift = amount
        if outcome.is_numeric and not (outcome.is_categorical and len(outcome.levels) == 2):
            table = shifted.mean([outcome.name], by, where)
        else:
            table = shifted.proportion([outcome.name], by, where)
            if outcome is target:
                table = table[table["level"] == target.labels[_yes(run, target)]]
        table = pd.DataFrame(table)  # without attrs, which speak of one shift
        table.insert(table.columns.get_loc("estimate"), "shift", amount, True)
        tables.append(table)
    table = pd.concat(tables, ignore_index=True)
    table.attrs["unit"] = "log odds" if shifted.is_binary else f"units of {target.name}"
    return table


def is_shiftable(target: Variable) -> bool:
    return target.is_numeric or (target.is_categorical and len(target.levels) == 2)


def _shifts(shift: object, target: Variable, is_binary: bool) -> list[float]:
    if shift is None:
        unit = 1 if is_binary else float(f"{np.nanstd(target.values) / 2 or 1:.1g}")
        return (unit * _USUAL_SHIFTS).tolist()
    shifts = as_list(shift)
    if not shifts or not all(isinstance(one, Real) and np.isfinite(float(one)) for one in shifts):
        raise PmmError(f"Give the shifts as numbers, such as -0.5, 0 and 0.5, not as {shift!r}.")
    return [float(one) for one in shifts]


def _yes(run: Run, target: Variable) -> float:
    """The level that is spelled so or, failing that, the last."""
    words = run.job.table.reader.value_labels.get(target.name, {})
    spelled = [
        k for k, text in target.labels.items() if str(words.get(text, text)).lower() == "yes"
    ]
    return (spelled or target.labels.index)[-1]


class _Shifted(Analysis):
    """The estimates' own files, with one target's filled values moved."""

    shift = 0.0

    def __init__(self, run: Run, target: Variable) -> None:
        super().__init__(run)
        self._target = target
        self._prospects = Prospects(run.chain.setup.rules)
        self._drawn: EstimateFiles | None = None
        self.is_binary = len(target.levels) == 2 and not run.settings.traits.computes_values

    def _draw(self, relations: Relations) -> EstimateFiles:
        self._drawn = files, undrawn = self._drawn or super()._draw(relations)
        if not self.shift:
            return self._drawn
        rng = np.random.default_rng(self._run.seed)  # the same for every shift
        moved = [self._moved(file, rng) for file in files]
        return EstimateFiles(moved, undrawn and self._moved(undrawn, rng))

    def _moved(self, file: CompletedFile, rng: np.random.Generator) -> CompletedFile:
        job, name = self._run.job, self._target.name
        fill = file.fills[name].underived
        if not len(fill.rows):
            return file
        # Only the row's answers bind. Its other gaps could have been filled to suit.
        limits = Limits.of(self._prospects, name, np.isin(np.arange(len(job.table)), fill.rows))
        leaders = np.unique(limits.owners, return_index=True)[1]
        old = fill.values[leaders]
        new = self._flipped(fill.rows[leaders], old, rng) if self.is_binary else old + self.shift
        if self._prospects.rules.binds(name):
            new = np.clip(new, *limits.range)
            new = np.where(limits.are_possible(np.arange(len(new)), new), new, old)
        fills = {**file.fills, name: Fill(fill.rows, new[limits.owners])}
        sources = {other: own.underived for other, own in fills.items()}
        fills |= derive(job, sources, lambda other: job.eligible(other, file.values))
        given = {other: job.table[other].values for other in file.values}
        return replace(file, values=FilledColumns(given, fills), fills=fills)

    def _flipped(self, rows: Ints, values: Floats, rng: np.random.Generator) -> Floats:
        """Just enough answers change sides for each row's odds to be multiplied."""
        gaining = self._target.levels[(self._target.levels == self._yes) == (self.shift > 0)]
        chances = self._chances[rows] if self.shift > 0 else 1 - self._chances[rows]
        gain = chances * np.expm1(min(abs(self.shift), _LONGEST_ODDS))
        return np.where(rng.random(len(rows)) < gain / (1 + gain), gaining, values)

    @cached_property
    def _yes(self) -> float:
        return _yes(self._run, self._target)

    @cached_property
    def _chances(self) -> Floats:
        """Each row's chance of a yes, by the first file's model."""
        step, (low, high) = self._run.steps[self._target.name], self._target.levels
        is_chance = step.model.regressions[0].logit
        higher = step.summary if is_chance else ((step.summary - low) / (high - low)).clip(0, 1)
        return higher if self._yes == high else 1 - higher
