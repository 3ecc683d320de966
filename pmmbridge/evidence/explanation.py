"""One filled value's pool of donors, as it was when the value was drawn."""

from collections.abc import Hashable

import numpy as np
import pandas as pd

from pmmbridge.arrays import Floats, Ints
from pmmbridge.columns import find_column
from pmmbridge.errors import PmmError, argument, row_list, some
from pmmbridge.evidence.sweeps import replayed
from pmmbridge.imputation.completed import How
from pmmbridge.imputation.obeying.compliance import binding_edits
from pmmbridge.imputation.run import Run
from pmmbridge.job.job import Job


def explain(run: Run, completed: pd.DataFrame, label: Hashable, variable: Hashable) -> pd.DataFrame:
    """`completed` is the first file, in the user's rows and types."""
    job, method = run.job, run.settings.traits
    if not method.donates:
        raise PmmError(
            f"{method.title.capitalize()} has no pool of donors to explain. "
            f"{argument('method', 'pmm')} has."
        )
    name, row = target_named(job, variable), _row(job, label)
    fill, column = run.first.fills[name], job.table[name]
    if row not in fill.rows:
        state = "was not asked" if column.missing[row] else "was observed"
        shown = _shown(job, [label])
        raise PmmError(f"{name!r} {state} in the row {shown}, so it was not filled.", name)
    cell, scores = fill[fill.rows == row], run.steps[name].summary
    how, chosen = How(cell.ways[0]), -1 if cell.donors is None else int(cell.donors[0])
    value = completed[name].iloc[job.table.order[row]]

    is_drawn = how in (How.DONATED, How.PRORATED)
    donors, chances = _pool(run, name, row, chosen) if is_drawn else (np.array([chosen]), 1.0)
    if donors[0] < 0:
        pool: dict = {"donor": [None], "value": [value], "score": [np.nan]}
    else:
        positions = job.table.order[donors]
        values = column.source.array.take(positions)
        pool = {"donor": job.labels[positions], "value": values, "score": scores[donors]}
    table = pd.DataFrame(pool | {"probability": chances, "chosen": donors == chosen})
    table = table.sort_values("probability", ascending=False, kind="stable", ignore_index=True)
    table.attrs = {"value": value, "score": float(scores[row]), "how": how.name.lower()}
    table.attrs["edits"] = binding_edits(run, name, row)
    return table


def _pool(run: Run, name: Hashable, row: int, chosen: int) -> tuple[Ints, Floats]:
    *_, draft = replayed(run, watched=name)
    groups, values = run.chain.setup.rules.groups.get(name), run.job.table[name].values
    # One member draws for a whole group, and a draw that proves impossible is made again.
    members = np.flatnonzero(groups.codes == groups.codes[row]) if groups else [row]
    blocks = [(np.isin(rows, members), options) for rows, options in draft.options[name]]
    own, options = next(block for block in reversed(blocks) if block[0].any())
    donors, chances = (table[:, own.argmax()] for table in (options.donors, options.chances))
    donors, chances = donors[chances > 0], chances[chances > 0]
    if chosen not in donors:  # any one donor stood for all that share a level
        halves = np.full(len(donors), 0.5)
        donors = draft.steps[name].name_donors(np.full(len(donors), row), donors, halves)
        donors[values[donors] == values[chosen]] = chosen
    donors, places = np.unique(donors, return_inverse=True)
    return donors, np.bincount(places, chances)


def target_named(job: Job, variable: object) -> Hashable:
    name = find_column(job.table.frame, variable, "target")
    if name not in job.targets:
        raise PmmError(f"{name!r} was not imputed. The targets are {some(job.targets, 12)}.", name)
    return name


def _row(job: Job, label: Hashable) -> int:
    """Its place in the canonical order."""
    found = job.labels.get_indexer(pd.Index([label], tupleize_cols=False))[0]
    if found < 0:
        naming = "label" if job.id is None else repr(job.id)
        examples = _shown(job, job.labels[:3].tolist())
        raise PmmError(f"No row has the {naming} {_shown(job, [label])}. Some have {examples}.")
    return int(np.flatnonzero(job.table.order == found)[0])


def _shown(job: Job, labels: list) -> str:
    """An id is the same to every caller, but R and the command line count rows from 1."""
    return row_list(labels) if job.id is None else some([repr(label) for label in labels])
