"""A run's values, put back into the user's rows and dtypes."""

from collections.abc import Hashable, Sequence

import numpy as np
import pandas as pd

from pmmbridge import io
from pmmbridge.arrays import Bools, Ints
from pmmbridge.columns import unused_name
from pmmbridge.imputation.completed import CompletedFile, Fill, How
from pmmbridge.imputation.run import Run
from pmmbridge.results.cells import holders, with_values

_WAYS = [how.name.lower() for how in How]


def completed(run: Run, file: CompletedFile) -> pd.DataFrame:
    table = run.job.table
    frame = table.frame.copy()
    for name in run.job.filled:
        fill, source = file.fills[name], table.frame[name]
        if not len(fill.rows):
            continue
        if run.settings.traits.donates:
            held = holders(table[name], fill)
            cells = _positions(run, fill.rows, held)
            values = source.array.take(np.where(cells < 0, np.arange(len(cells)), cells))
            column, new = pd.Series(values, frame.index, source.dtype), fill[held < 0]
            if len(new.rows):
                column = with_values(column, table.order[new.rows], new.values, table[name])
            frame[name] = column
        else:
            given = pd.to_numeric(source, errors="coerce").to_numpy(float, na_value=np.nan)
            values = np.where(_filled(run, file, name), table.restored(file.values[name]), given)
            # A prediction is no whole number, so an integer column becomes one of floats.
            dtype = source.dtype if source.dtype.kind == "f" else float
            frame[name] = pd.Series(values, frame.index).astype(dtype)
    return frame


def flags(run: Run, file: CompletedFile) -> pd.DataFrame:
    table = run.job.table
    marks = np.zeros(table.frame.shape, bool)
    for name in run.job.filled:
        marks[table.order[file.fills[name].rows], table.frame.columns.get_loc(name)] = True
    return pd.DataFrame(marks, table.frame.index, table.frame.columns)


def donors(run: Run) -> pd.DataFrame:
    job, parts = run.job, []
    for number, file in enumerate(run.files, 1):
        for name in job.targets:
            fill = file.fills[name].underived
            if fill.donors is None or fill.distances is None:
                continue
            order = np.argsort(job.table.order[fill.rows])
            given = _donor_rows(run, file, name)[job.table.order[fill.rows[order]]]
            part = {
                "variable": [name] * len(order),
                "recipient": job.labels[job.table.order[fill.rows[order]]],
                "donor": _labels(run).take(given, allow_fill=True)
                if (given < 0).any()
                else job.labels[given],
                "distance": fill.distances[order],
            }
            part |= {"file": number} if len(run.files) > 1 else {}
            parts.append(pd.DataFrame(part | {"how": _ways(fill)[order]}))
    if not parts:
        return pd.DataFrame(columns=["variable", "recipient", "donor", "distance", "how"])
    return pd.concat(parts, ignore_index=True)


def audited(run: Run, file: CompletedFile | None, donors: bool = True) -> pd.DataFrame:
    """A completed file, or the input if None, with flag and donor columns."""
    job = run.job
    frame = _with_gaps(run) if file is None else completed(run, file)
    # Without an id, a file's reader knows a row by its number.
    labels = pd.array(np.arange(1, len(frame) + 1)) if job.id is None else _labels(run)
    added = {}
    for name in job.filled:
        if file is None:
            # mice reads a file's own cell only where the input has a gap, so a flag on which
            # the files agree is given here, and any other is left open.
            marks = np.array([_filled(run, each, name) for each in run.files])
            agreed = (marks == marks[0]).all(axis=0)
            filled = marks[0] if agreed.all() else pd.arrays.BooleanArray(marks[0], ~agreed)
            donor = np.full(len(frame), -1)
        else:
            filled, donor = _filled(run, file, name), _donor_rows(run, file, name)
        added[unused_name(f"{name}_imputed", frame)] = filled
        if donors and name in job.targets:
            added[unused_name(f"{name}_donor", frame)] = labels.take(donor, allow_fill=True)
        if name in job.targets and any(np.any(each.fills[name].how) for each in run.files):
            ways = np.full(len(frame), None)
            if file is not None:
                ways[job.table.order[file.fills[name].rows]] = _ways(file.fills[name])
            added[unused_name(f"{name}_how", frame)] = pd.Categorical(ways, _WAYS)
    return _carried(pd.concat([frame, pd.DataFrame(added, frame.index)], axis=1), run, [file])


def long(run: Run, audited_too: bool, donors: bool = True) -> pd.DataFrame:
    if audited_too:
        frames = [audited(run, file, donors) for file in (None, *run.files)]
    else:
        frames = [_with_gaps(run), *(completed(run, file) for file in run.files)]
    rows = len(frames[0])
    keys = {
        ".imp": np.repeat(np.arange(len(frames)), rows),
        ".id": np.tile(np.arange(1, rows + 1), len(frames)),
    }
    stacked = pd.concat([pd.DataFrame(keys), pd.concat(frames, ignore_index=True)], axis=1)
    return _carried(stacked, run, [None, *run.files])


def adjusted_weights(run: Run) -> pd.DataFrame:
    table, columns = run.job.table, {}
    for name in run.job.targets:
        weighting = run.weighting(name)
        columns[name] = table.restored(table.survey.w * weighting.responded / weighting.chance)
    return pd.DataFrame(columns, table.frame.index)


def _with_gaps(run: Run) -> pd.DataFrame:
    """The input with its targets' missing codes blanked, so that mice sees them as gaps."""
    frame = run.job.table.frame.copy()
    for name in run.job.filled:
        frame[name] = frame[name].mask(_filled(run, None, name))
    return frame


def _filled(run: Run, file: CompletedFile | None, name: Hashable) -> Bools:
    """The rows of the user's table that this file fills, or that any does."""
    files = run.files if file is None else [file]
    filled = np.any([each.asked[name] for each in files], axis=0) & run.job.table[name].missing
    return run.job.table.restored(filled)


def _donor_rows(run: Run, file: CompletedFile, name: Hashable) -> Ints:
    """Each row's donor by position in the user's table; -1 where there is none."""
    fill = file.fills[name]
    return _positions(
        run, fill.rows, np.full(len(fill.rows), -1) if fill.donors is None else fill.donors
    )


def _positions(run: Run, rows: Ints, others: Ints) -> Ints:
    """For each row of the user's table, the position of the row that it is paired with, or -1."""
    order = run.job.table.order
    positions = np.full(len(order), -1)
    positions[order[rows]] = np.where(others < 0, -1, order[others])
    return positions


def _labels(run: Run) -> pd.api.extensions.ExtensionArray:
    """In a type that can also say that there is none."""
    return run.job.labels.to_series().convert_dtypes().array


def _ways(fill: Fill) -> np.ndarray:
    return np.array(_WAYS, object)[fill.ways]


def _carried(frame: pd.DataFrame, run: Run, files: Sequence[CompletedFile | None]) -> pd.DataFrame:
    """Files, one below another, tied to the input. A filled cell is its donor's stored cell."""
    own = np.arange(len(run.job.table))

    def cells(file: CompletedFile | None, name: Hashable) -> Ints:
        fill = None if file is None else file.fills[name]
        held = (
            -1 if fill is None else _positions(run, fill.rows, holders(run.job.table[name], fill))
        )
        return np.where(_filled(run, file, name), held, own)

    taken = {name: np.concatenate([cells(f, name) for f in files]) for name in run.job.filled}
    return io.carry(frame, run.job.table.frame, np.tile(own, len(files)), cells=taken)
