"""The completed files as one table, in the layout that an analyst's program expects."""

from collections.abc import Hashable, Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np
import pandas as pd

from pmmbridge import io
from pmmbridge.columns import find_column, find_columns, unused_name
from pmmbridge.design import Design
from pmmbridge.errors import PmmError, argument, choose, whole_number
from pmmbridge.imputation.run import Run
from pmmbridge.io.disk import MAX_CELLS, PathLike
from pmmbridge.io.readstat.dialects import DIALECTS
from pmmbridge.io.readstat.names import legal_names
from pmmbridge.results import output
from pmmbridge.results.release.relations import warn_of_lost_relations
from pmmbridge.results.release.replicates import DRAW_REPLICATES, Copies, fay_replicates
from pmmbridge.variance.survey import MOST_REPLICATES, Replicated

KEYS = {
    "replicates": ("fraction", "record"),
    "stata": ("imputation", "record"),
    "sas": ("_Imputation_", "record"),
    "mice": (".imp", ".id"),
}
"""For each layout, the columns that tell a record's rows apart, and that tie them together."""
_FEWEST_REPLICATES = 32


@dataclass(frozen=True, eq=False)
class Release:
    table: pd.DataFrame
    design: Design
    """Of the whole table or, where files are stacked, of each file. Any scale is stated."""
    layout: str
    m: int
    df: int
    keys: Sequence[Hashable]
    flags: Mapping[Hashable, Hashable]
    """For each filled column, the column that marks its filled values."""

    def named_for(self, path: PathLike) -> "Release":
        """With the names that the path's format will give its columns."""
        kind, columns = Path(path).suffix.lower(), list(self.table.columns)
        texts = [str(name) for name in columns]
        legal = legal_names(texts, kind) if kind in DIALECTS else texts
        names = dict(zip(columns, legal, strict=True))
        return replace(
            self,
            design=_renamed(self.design, self.table, names),
            keys=[names[key] for key in self.keys],
            flags={names[name]: names[flag] for name, flag in self.flags.items()},
            table=_relabelled(self.table, names),
        )


def check_options(layout: str, m: int | None) -> tuple[str, int | None]:
    return choose(layout, KEYS, "layout"), None if m is None else whole_number(m, "release.m", 2)


def released(run: Run, layout: str = "replicates", m: int | None = None) -> Release:
    """The table and its design. By default its files are those that the estimates pool."""
    layout, m = check_options(layout, m)
    m = m or run.pooled_count
    most_replicates = _room(run, layout, m)
    warn_of_lost_relations(run)
    run = replace(run, files=run.several(m))
    if layout == "replicates":
        return _fractional(run, run.job.table.survey.replicated(most_replicates))
    return _stacked(run, layout)


def _room(run: Run, layout: str, m: int) -> int:
    """The most replicates that may be made for the design, in a file that can be read again."""
    table, survey = run.job.table, run.job.table.survey
    ways = np.ones(len(table))
    for name in run.job.targets:
        ways[run.first.fills[name].rows] *= min(len(table[name].levels), m)
        ways = ways.clip(max=m)
    fewest = 0 if isinstance(survey, Replicated) else _FEWEST_REPLICATES

    def spare_columns(files: int) -> int:
        columns = table.frame.shape[1] + len(run.job.filled) + 3
        if layout != "replicates":
            return MAX_CELLS // (len(table) * (files + 1)) - columns
        rows = int(ways.clip(max=files).sum())
        return MAX_CELLS // rows - columns - fewest - DRAW_REPLICATES - files

    if spare_columns(m) >= 0:
        return min(spare_columns(m) + _FEWEST_REPLICATES, MOST_REPLICATES)
    fitting = next((files for files in range(min(m, 100), 1, -1) if spare_columns(files) >= 0), 0)
    remedy = f"Use {argument('release.m', fitting)}, or drop" if fitting else "Drop"
    raise PmmError(
        f"With {m:,} files, this release would pass the limit of {MAX_CELLS:,} cells. {remedy} the "
        "columns that analysts do not need."
    )


def _fractional(run: Run, survey: Replicated) -> Release:
    job, m = run.job, len(run.files)
    source, copies = job.table.frame, Copies.of(run.files, job.table.order)
    rows, flags = job.table.order[copies.records], _flag_names(run)
    parts = []
    for number, file in enumerate(run.files):
        marks = output.flags(run, file)[list(flags)].astype(np.int8).rename(columns=flags)
        both = (pd.DataFrame(part) for part in (output.completed(run, file), marks))
        parts.append(pd.concat([part.iloc[rows[copies.files == number]] for part in both], axis=1))
    frame = pd.concat(parts).iloc[np.argsort(np.argsort(copies.files, kind="stable"))]
    frame = frame.drop(columns=find_columns(source, job.design.replicates))

    weights, rho = fay_replicates(survey, copies, run.seed)
    keys = [unused_name(key, frame) for key in KEYS["replicates"]]
    stated = job.design.weight
    weight = unused_name("weight", frame) if stated is None else find_column(source, stated)
    stem = "repw"
    while any(str(name).casefold().startswith(stem) for name in frame.columns):
        stem += "_"
    names = [f"{stem}{number}" for number in range(1, len(weights) + 1)]
    frame[weight] = survey.w[copies.records] * copies.fractions
    added = pd.DataFrame({keys[1]: rows + 1, keys[0]: copies.fractions}, frame.index)
    replicates = pd.DataFrame(weights.T, frame.index, names, copy=False)
    frame = pd.concat([frame, added, replicates], axis=1)

    cells = {name: np.where(frame[flag], -1, rows) for name, flag in flags.items()}
    kept = {name: name for name in source.columns if name in frame.columns and name != weight}
    frame = io.carry(frame, source, rows, cells=cells, names=kept)
    df = _degrees_of_freedom(run, survey.df)
    scale = 1 / (len(names) * (1 - rho) ** 2)
    design = Design(weight, replicates=names, method="fay", rho=rho, scale=scale, df=df)
    return Release(frame, design, "replicates", m, df, keys, flags)


def _degrees_of_freedom(run: Run, complete: int) -> int:
    """One figure must serve every estimate, so it is Rubin's for the target with most gaps."""
    first, w = run.first, run.job.table.survey.w
    shares = (w[first.fills[n].rows].sum() / (w @ first.asked[n]) for n in run.job.targets)
    return max(round(1 / (max(shares, default=0) ** 2 / (len(run.files) - 1) + 1 / complete)), 1)


def _stacked(run: Run, layout: str) -> Release:
    job, survey, flags = run.job, run.job.table.survey, _flag_names(run)
    source = job.table.frame
    keys = [unused_name(key, source) for key in KEYS[layout]]
    long = output.long(run, audited_too=True, donors=False)
    rows = np.arange(len(job.table) * (layout == "sas"), len(long))
    frame = pd.DataFrame(long).iloc[rows].set_axis([*keys, *long.columns[2:]], axis=1)
    frame = frame[[*keys, *source.columns, *flags.values()]]
    frame = frame.astype(dict.fromkeys(flags.values(), "Int8"))
    frame.index = source.index[rows % len(source)]
    if layout == "stata":
        # Stata imputes only numbers, and a category is written as numbers with labels.
        texts = [name for name in flags if job.table[name].is_categorical]
        frame = frame.astype({name: "category" for name in texts if frame[name].dtype.kind == "O"})
    design = job.design
    if isinstance(survey, Replicated):
        design = replace(design, scale=tuple(survey.scales.tolist()))
    frame = io.carry(frame, long, rows)
    return Release(frame, design, layout, len(run.files), survey.df, keys, flags)


def _flag_names(run: Run) -> dict[Hashable, Hashable]:
    return {name: unused_name(f"{name}_imputed", run.job.table.frame) for name in run.job.filled}


def _renamed(design: Design, table: pd.DataFrame, names: Mapping[Hashable, str]) -> Design:
    def new(name: Hashable) -> Hashable:
        return None if name is None else names[find_column(table, name)]

    return replace(
        design,
        weight=new(design.weight),
        strata=new(design.strata),
        psu=new(design.psu),
        fpc=new(design.fpc),
        replicates=design.replicates and [new(name) for name in design.replicates],
    )


def _relabelled(table: pd.DataFrame, names: Mapping[Hashable, str]) -> pd.DataFrame:
    """A column that loses its name keeps it as its label, unless it has one."""
    changed = {new: str(old) for old, new in names.items() if str(old) != new}
    renamed = pd.DataFrame(table).set_axis(list(names.values()), axis=1)
    renamed.attrs["variable_labels"] = changed
    return io.carry(renamed, table, names=names)
