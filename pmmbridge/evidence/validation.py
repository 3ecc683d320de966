"""Hiding known values as the file's own gaps fall, filling them, and comparing with the truth."""

from collections.abc import Hashable, Iterator, Mapping, Sequence
from dataclasses import replace
from numbers import Real

import numpy as np
import pandas as pd

from pmmbridge.algebra import bounded_expit
from pmmbridge.arrays import Bools, Floats, Ints
from pmmbridge.errors import PmmError, argument, some
from pmmbridge.evidence.comparison import NEGLIGIBLE, compare, failures
from pmmbridge.imputation.run import Run, run
from pmmbridge.job.job import Job
from pmmbridge.learners.auto.fit import Fitter
from pmmbridge.learners.auto.search import MOST_ROWS, choose_columns
from pmmbridge.learners.auto.terms import Terms
from pmmbridge.parallel import serial_algebra

HIDE = 0.2
_ENOUGH_CELLS, _MOST_ROUNDS = 1_000, 5
_STEEPEST = 2.0
"""No row is more than this many times as likely to be hidden as the average, so donors remain."""


def check_share(hide: float) -> float:
    if not isinstance(hide, Real) or not 0 < hide <= 0.5:
        raise PmmError(
            f"{argument('hide')} is the share of known values to hide: above 0, and at most 0.5, "
            f"not {hide!r}."
        )
    return hide


def validate(original: Run, hide: float) -> pd.DataFrame:
    check_share(hide)
    job, rng = original.job, np.random.default_rng([original.seed, *b"hide"])
    if not job.targets:
        raise PmmError("There is no target to validate.")
    names = [name for name in job.targets if job.open_gaps(name).any()] or job.targets
    known = {name: _may_be_hidden(original, name) for name in names}
    typical = np.median([rows.sum() for rows in known.values()])
    rounds = []
    with serial_algebra():
        chances = {name: _chances_of_a_gap(original, name) for name in names}
        for _ in range(int(np.clip(_ENOUGH_CELLS // (hide * typical + 1), 1, _MOST_ROUNDS))):
            hidden = _hidden(job, known, chances, hide, rng)
            rounds.append(_filled_again(original, hidden, int(rng.integers(2**32))))
        cells = [
            (name, [(hidden[name], files[number]) for hidden, files in rounds])
            for name in names
            for number in range(len(rounds[0][1]))
        ]
        table = compare(job, {}, cells)
    table.attrs["hide"] = hide
    table.attrs["failed"] = list(dict.fromkeys(table["variable"][~table["passed"]]))
    table.attrs["untested"] = [name for name in names if name not in set(table["variable"])]
    return table


def verdicts(table: pd.DataFrame) -> Iterator[str]:
    """What a reader must be told: nothing, if every target passed."""
    if failed := failures(table):
        yield f"Validation failed for {failed}: the filled values differ from the hidden ones."
    if untested := table.attrs["untested"]:
        yield f"Too few values are known, and not fixed by rules, to validate {some(untested, 20)}."


def _may_be_hidden(original: Run, name: Hashable) -> Bools:
    """The answers, but for one in each class, which must keep a donor. A group has one answer."""
    job, table = original.job, original.job.table
    known = job.eligible(name, {}) & ~table[name].missing & (table.survey.w > 0)
    if groups := original.chain.setup.rules.groups.get(name):
        known &= groups.speakers[groups.codes] == np.arange(len(table))
    rows = np.flatnonzero(known)
    known[rows[np.unique(job.classes[rows], return_index=True)[1]]] = False
    return known


def _chances_of_a_gap(original: Run, name: Hashable) -> Floats:
    """Relative to the average, and from the complete columns alone, so that hiding is ignorable."""
    job, setup = original.job, original.chain.setup
    rows = np.flatnonzero(original.first.asked[name])[:MOST_ROWS]
    gaps = job.table[name].missing[rows] * 1.0
    whole = [other for other in job.predictors if not job.table[other].missing.any()]
    if not np.ptp(gaps) or not whole:
        return np.ones(len(job.table))
    x, offered = setup.inputs.x.take(rows, axis=1), setup.layout.places(whole)
    terms = Terms(choose_columns(x, gaps, offered[:0], offered[np.ptp(x[offered], axis=1) > 0]))
    slopes = Fitter(terms.evaluate(x), gaps, np.ones(len(rows)), logit=True).fit()
    chances = bounded_expit(slopes @ terms.evaluate(setup.inputs.x))
    return (chances / gaps.mean()).clip(1 / _STEEPEST**2, _STEEPEST)


def _hidden(
    job: Job,
    known: Mapping[Hashable, Bools],
    chances: Mapping[Hashable, Floats],
    hide: float,
    rng: np.random.Generator,
) -> dict[Hashable, Ints]:
    """Each row that is picked for a target takes on the gaps of one of its nonrespondents.

    Rows that lack the target are picked too. Otherwise a filter would be hidden only where its
    answer led to the follow-up.
    """
    gaps = {name: job.open_gaps(name) for name in known}
    left = {name: rows.copy() for name, rows in known.items()}
    quotas = {name: round(hide * rows.sum()) for name, rows in known.items()}
    for name in sorted(known, key=lambda name: gaps[name].sum()):
        rows = np.argsort(rng.exponential(size=len(job.table)) / chances[name])
        rows = rows[: np.searchsorted(np.append(0, left[name][rows].cumsum()), quotas[name])]
        models = rng.choice(np.flatnonzero(gaps[name]), len(rows)) if gaps[name].any() else None
        for other in [name] if models is None else known:
            taken = rows[left[other][rows] & (models is None or gaps[other][models])]
            # A follow-up that stayed would give its hidden filter away.
            if not any(job.depends_on(other, earlier) for earlier in known):
                taken = taken[: quotas[other]]
            left[other][taken] = False
            quotas[other] -= len(taken)
    return {name: np.flatnonzero(known[name] & ~left[name]) for name in known}


def _with_tellers(original: Run, hidden: Mapping[Hashable, Ints]) -> dict[Hashable, Ints]:
    """With the cells that would give these away: the rest of a group, and derived columns."""
    job, groups, cells = original.job, original.chain.setup.rules.groups, dict(hidden)
    for name in cells.keys() & groups.keys():
        codes = groups[name].codes
        cells[name] = np.flatnonzero(np.isin(codes, codes[cells[name]]))
    for name, derived in job.derived.items():
        inputs = [cells[other] for other in derived.inputs.values() if other in cells]
        if inputs and not derived.uses_itself:
            cells[name] = np.concatenate(inputs)
    return cells


def _filled_again(
    original: Run, hidden: Mapping[Hashable, Ints], seed: int
) -> tuple[dict[Hashable, Ints], Sequence[Mapping[Hashable, Floats]]]:
    """The cells to judge, and files of the kind that the user has, each of which must pass.

    Those of a set take a learner's error with either sign by turns, which partly hides it. So two
    stand for the set, and a file that stands alone shows the learner as it is.
    """
    table = original.job.table.without(_with_tellers(original, hidden))
    job = replace(original.job, table=table, earlier=())
    settings, m = replace(original.settings, seed=seed), min(len(original.files), 2)
    try:
        again = run(job, settings, m, original.n_jobs)
        files = [*again.files, *(again.several(1) if m > 1 else ())]
    except PmmError as error:
        raise PmmError(
            f"With values hidden, the job could not be done. Try a smaller {argument('hide')}. "
            f"{error.template}",
            error.column,
        ) from error
    judged = {name: rows[~_is_given_away(again, name)[rows]] for name, rows in hidden.items()}
    return judged, [file.values for file in files]


def _is_given_away(again: Run, name: Hashable) -> Bools:
    """Where a row's other answers all but fix a value, any model would get it right."""
    rules, variable = again.chain.setup.rules, again.job.table[name]
    if not rules.binds(name):
        return np.zeros(len(variable.values), bool)
    low, high = rules.start[name]
    spread = 0 if variable.is_categorical else np.ptp(np.nanquantile(variable.values, [0.25, 0.75]))
    return high <= low + NEGLIGIBLE * spread + rules.columns.grid(name).negligible
